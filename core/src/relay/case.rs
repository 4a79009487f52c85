//! The rules by which a request belongs to a thread. docs/proxy.md lists them.

use super::incoming::Incoming;
use super::placement::Naming;
use crate::error::Result;
use crate::session::settings::StoredSettings;
use crate::session::sync::{Alignment, History, Mark, Outline, Proof};

/// A request beside one thread.
pub struct Case<'a> {
    pub incoming: &'a Incoming,
    pub history: &'a History,
    /// The thread's.
    pub settings: &'a StoredSettings,
    pub outline: &'a Outline,
    pub alignment: &'a Alignment,
}

impl Case<'_> {
    fn has_tools(&self) -> bool {
        !self.settings.get("tools").is_null()
    }

    fn keeps(&self, name: &str) -> Result<bool> {
        self.incoming.keeps(self.settings, name)
    }

    pub fn is_side_request(&self, naming: Naming) -> Result<bool> {
        let Self { incoming, history, alignment, .. } = self;
        if incoming.is_side_request() || incoming.has_tools() {
            return Ok(incoming.is_side_request());
        }
        // The client has gone on from an answer, which was therefore a turn. Or it wants the last answer of a loop.
        let is_result = |mark: &Mark| mark.has_results() && mark.words.is_empty();
        let ends_loop = alignment.shares_reply() && history.marks.last().is_some_and(is_result);
        let goes_on = (alignment.brought_replies() > 0 || ends_loop) && alignment.cut.is_none();
        let is_of_thread = naming != Naming::Content || alignment.shares_reply() || incoming.asks_for_data();
        if self.has_tools() || incoming.identity.turns_have_tools {
            return Ok(is_of_thread && !goes_on);
        }
        // A chat asks for its title with another prompt and no history.
        let stands_alone = alignment.given.len() == 1 && alignment.dropped_replies() > 0;
        Ok(naming == Naming::Thread && stands_alone && !alignment.repeats_question() && !self.keeps("system")?)
    }

    /// An id is trusted, unless the request is of another conversation that goes on beside the thread's.
    pub fn belongs_by_id(&self) -> Result<bool> {
        let Self { incoming, alignment, .. } = self;
        let dropped = alignment.dropped_replies();
        if alignment.cut.is_none() || alignment.trim.is_some() {
            return Ok(true);
        }
        if alignment.shares_reply() || alignment.repeats_question() {
            let may_compact_again = self.outline.compaction > 0 && !alignment.shares_reply();
            return Ok(dropped <= 1
                || alignment.brought_replies() == 0
                || (may_compact_again && self.follows_compaction()?));
        }
        // The request for a title may come before the first turn.
        let follows_title = dropped <= 1 && incoming.has_tools() && !self.has_tools();
        Ok(follows_title || self.follows_compaction()?)
    }

    /// For a history that shares no reply with the thread's. A sub-agent has other tools or another prompt, and begins
    /// with no reply and no summary.
    fn follows_compaction(&self) -> Result<bool> {
        let Self { incoming, history, outline, alignment, .. } = self;
        let is_held = |mark: &Mark| !mark.words.is_empty() && outline.marks.iter().any(|held| held.words == mark.words);
        let has_past = self.has_tools() && alignment.brought_replies() > 0;
        let has_summary = history.speaks_of_summary(0)? && (self.keeps("system")? || history.marks.iter().any(is_held));
        Ok(incoming.identity.follows_compaction || (self.keeps("tools")? && (has_past || has_summary)))
    }

    /// With no id, only the last step may be undone. `may_be_retry` is false if a repeated first request is surely
    /// another run's.
    pub fn belongs_by_content(&self, may_be_retry: bool) -> Result<bool> {
        let (alignment, brought) = (self.alignment, self.alignment.brought_replies());
        let is_proven = alignment.proof != Proof::None;
        let is_retry = brought == 0 && (alignment.keeps_inputs || (is_proven && alignment.repeats_question()));
        // A reply is undone only for the client that it was given to.
        let is_of_step = matches!(alignment.proof, Proof::CallId { later: 0 });
        let is_repeat = is_retry && (is_of_step || (!alignment.adds_inputs() && self.keeps("system")?));
        Ok(match (alignment.shares_response(), alignment.dropped_replies()) {
            _ if alignment.is_anothers => false,
            _ if self.outline.marks.is_empty() || alignment.trim.is_some() => true,
            (false, 0) if alignment.cut.is_none() && brought > 0 => true,
            // After a failure, a client may fall back to another model.
            (false, 0) => is_retry && may_be_retry && self.keeps("system")?,
            (false, 1) => is_repeat && may_be_retry && self.keeps("model")?,
            (true, 0) => alignment.keeps_inputs || alignment.repeats_question(),
            // A client may reword its last message or the last reply, and then brings the other again.
            (true, 1) => is_repeat || (brought > 0 && (alignment.repeats_question() || alignment.repeats_reply())),
            _ => false,
        })
    }

    /// With no id, the history may be another user's. Its new thread may then begin as a copy of this one, up to the
    /// entry `to`, only if the client has every word of that.
    pub fn has_all_up_to(&self, to: u64) -> Result<bool> {
        let Self { history, outline, .. } = self;
        let mut given = history.marks.iter();
        let mut held = outline.marks.iter().filter(|mark| mark.seq <= to && !mark.is_engines());
        let has_all = held.all(|own| own.replies() || given.any(|copy| copy.is_same_as(own)));
        Ok(has_all && outline.compaction == 0 && self.keeps("system")?)
    }

    /// Whether the client's results are much shorter than the log's, so that the log overstates its request.
    pub fn is_shortened(&self) -> bool {
        let Self { history, outline, alignment, .. } = self;
        let bytes = |marks: &[Mark]| marks.iter().map(|mark| mark.result_bytes).sum::<u64>();
        let held = bytes(&outline.marks[..alignment.cut.unwrap_or(outline.marks.len())]);
        bytes(&history.marks[..alignment.new]) < held - held / 10
    }
}
