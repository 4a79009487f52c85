//! A history as a list of exchanges, which stay the same when a client joins or splits messages.

use std::ops::Range;

use super::mark::{Mark, Source, Words};
use crate::model::message::Role;

/// A reply of this many bytes does not come twice by chance.
const TELLING_BYTES: u32 = 48;

/// What equal calls with different ids mean.
#[derive(Clone, Copy, PartialEq)]
pub enum Ids {
    /// The client has rewritten them for another provider.
    MayChange,
    /// They are of two runs that did the same.
    Distinguish,
}

/// All that the model was given since its last reply, and its next reply.
#[derive(Debug, Clone, Default)]
pub struct Exchange {
    /// Indexes of marks. The reply follows the inputs.
    pub inputs: Range<usize>,
    pub reply: Range<usize>,
    /// The user's words. Results, system messages and the harness's context do not count, since clients rewrite them.
    pub question: Words,
    pub context: u64,
    /// Hashes of the system messages with the results' reminders, and of the results. Each is 0 if there are none.
    pub notes: u64,
    pub results: u64,
    pub answer: Words,
    pub calls: Words,
    pub call_ids: Words,
    pub is_broken: bool,
    pub is_response: bool,
    has_unique_id: bool,
    is_input_redacted: bool,
    is_question_redacted: bool,
    is_reply_redacted: bool,
}

/// The last one has no reply, and may have no inputs either. All others have a reply.
pub fn exchanges(marks: &[Mark]) -> Vec<Exchange> {
    let (mut all, mut open) = (Vec::new(), Exchange::default());
    for run in marks.chunk_by(|one, next| (one.role == Role::Assistant) == (next.role == Role::Assistant)) {
        let end = open.inputs.end + run.len();
        if run.iter().any(Mark::replies) {
            open.reply = open.inputs.end..end;
            run.iter().for_each(|mark| open.add_reply(mark));
            all.push(std::mem::take(&mut open));
            open.inputs = end..end;
        } else {
            open.inputs.end = end;
            run.iter().filter(|mark| !mark.is_engines()).for_each(|mark| open.add_input(mark));
        }
    }
    open.reply = marks.len()..marks.len();
    all.push(open);
    all
}

impl Exchange {
    fn add_input(&mut self, mark: &Mark) {
        self.question = self.question.then(mark.words);
        self.context = self.context.wrapping_add(mark.context);
        self.notes = self.notes.wrapping_add(if mark.role == Role::System { mark.whole } else { mark.reminders });
        self.results = self.results.wrapping_add(mark.results);
        self.is_input_redacted |= mark.source == Source::Redacted;
        self.is_question_redacted |= mark.source == Source::Redacted && !mark.words.is_empty();
    }

    fn add_reply(&mut self, mark: &Mark) {
        self.answer = self.answer.then(mark.words);
        self.calls = self.calls.then(mark.calls);
        self.call_ids = self.call_ids.then(mark.call_ids);
        self.is_response |= mark.is_response;
        self.has_unique_id |= mark.has_unique_id;
        self.is_broken |= mark.source == Source::Broken;
        self.is_reply_redacted |= mark.source == Source::Redacted;
    }

    pub fn has_reply(&self) -> bool {
        !self.reply.is_empty()
    }

    /// This and the next methods are called on the log's exchange.
    pub fn has_question_of(&self, given: &Self) -> bool {
        // One harness loses the user's words on resume, where they share a message with its context.
        let has_lost_words = given.question.is_empty() && given.context != 0 && self.has_reply_of(given);
        self.question == given.question || self.is_question_redacted || has_lost_words
    }

    pub fn has_reply_of(&self, given: &Self) -> bool {
        let is_same = match self.is_reply_redacted {
            true => self.calls.bytes == given.calls.bytes,
            false => (self.answer, self.calls) == (given.answer, given.calls),
        };
        self.has_reply() && given.has_reply() && is_same
    }

    /// `None` unless both have ids. A client may give ids to calls that came without.
    pub fn has_ids_of(&self, given: &Self) -> Option<bool> {
        (!self.call_ids.is_empty() && !given.call_ids.is_empty()).then_some(self.call_ids == given.call_ids)
    }

    /// Whether both have calls with ids that no other conversation has. Only the provider's count, since an app may
    /// write one call into the history of every user.
    pub fn has_unique_ids_of(&self, given: &Self) -> bool {
        self.has_ids_of(given) == Some(true) && self.has_unique_id && self.is_response
    }

    /// Whether it has results, system messages or context that `given` lacks.
    pub fn has_other_inputs_than(&self, given: &Self) -> bool {
        let lacks = |own: u64, other: u64| own != 0 && own != other && !self.is_input_redacted;
        lacks(self.context, given.context) || lacks(self.notes, given.notes) || self.has_other_results_than(given)
    }

    pub fn has_other_results_than(&self, given: &Self) -> bool {
        self.results != 0 && given.results != 0 && self.results != given.results && !self.is_input_redacted
    }

    /// Whether its reply is unlikely to come twice by chance.
    pub fn is_telling(&self) -> bool {
        !self.calls.is_empty() || self.answer.bytes >= TELLING_BYTES
    }

    /// Whether both have one reply, and not just two that read alike, as "Done." does.
    pub fn is_surely(&self, given: &Self, ids: Ids) -> bool {
        let is_telling = self.is_telling() || (!self.question.is_empty() && self.question == given.question);
        let is_exact = (self.answer, self.calls) == (given.answer, given.calls);
        let by_ids = self.has_ids_of(given).filter(|are_same| *are_same || ids == Ids::Distinguish);
        self.has_reply_of(given) && by_ids.unwrap_or(is_exact && is_telling)
    }
}
