//! Writes the difference between a client's history and the log's, as one batch.

use serde::{Deserialize, Serialize};

use super::align::{Alignment, Trim};
use super::exchange::{Ids, exchanges};
use super::history::History;
use super::mark::Mark;
use super::outline::{OPENING, Outline, last_marks};
use super::pins::{self, Opening};
use crate::effect::Io;
use crate::error::Result;
use crate::json::{Json, Object};
use crate::log::entry::{Audience, CompactionEntry, Draft, Kind};
use crate::model::check;
use crate::model::item::Origin;
use crate::model::message::{Message, PartKind, Role, ToolResult};
use crate::model::word::words;
use crate::provider::{self, dialect};
use crate::request::harness::without_additions;
use crate::session::context::message_of;
use crate::session::{Session, append, secrets};

/// The most that is pinned on a guess, if the window in tokens is not less: about a quarter of that window.
const GUESSED_CONTEXT_BYTES_MAX: u64 = 32 << 10;
/// How far back a restated message is looked for, so that the transcript does not show it twice.
const RECALLED_ENTRIES: u64 = 4096;

words! {
    /// What `sync` did to the conversation.
    pub enum SyncChange {
        /// The log had it all.
        None = "none",
        /// Messages were added at its end.
        Appended = "appended",
        /// Its last messages were undone, and any new ones added.
        Rewound = "rewound",
        /// The client has dropped or summarised older messages, which a compaction now records.
        Replaced = "replaced",
    }
}

impl SyncChange {
    /// What a batch of these entries does.
    pub(crate) fn of<'a>(entries: impl Iterator<Item = &'a Kind>) -> Self {
        entries.fold(Self::None, |change, kind| match (change, kind) {
            (_, Kind::Compaction(_)) => Self::Replaced,
            (_, Kind::Rewind { .. }) => Self::Rewound,
            (Self::None, Kind::Message(_)) => Self::Appended,
            _ => change,
        })
    }
}

/// The outcome of `sync`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Synced {
    /// What was done.
    pub change: SyncChange,
    /// The log's last entry.
    pub seq: u64,
}

/// Makes the log agree with `history`, and records what `settings` change. On `None` the log has changed: align again.
pub async fn commit(
    session: &mut Session,
    io: &Io,
    history: &History,
    outline: &Outline,
    alignment: &Alignment,
    settings: &Json,
) -> Result<Option<Synced>> {
    let (head, recorded) = (session.log.head(), session.settings(io).await?);
    let settings = secrets::settings(io, Some(session), &recorded.0, settings).await?;
    let (settings, changed) = recorded.apply(&settings)?;
    let window = session.target(&settings).ok().and_then(|target| target.profile.window);
    let room_bytes = window.unwrap_or(u64::MAX).min(GUESSED_CONTEXT_BYTES_MAX) as usize;
    let mut batch =
        Batch { session, io, history, outline, alignment, room_bytes, entries: changed.into_iter().collect() };
    match batch.must_restate()? {
        true => batch.restate().await?,
        false => batch.continue_log().await?,
    }
    let change = SyncChange::of(batch.entries.iter());
    let drafts = batch.entries.into_iter().map(Draft::from).collect();
    let has_landed = session.log.head() == head && session.commit(io, drafts).await?.is_some();
    Ok(has_landed.then(|| Synced { change, seq: session.log.head() }))
}

struct Batch<'a> {
    session: &'a mut Session,
    io: &'a Io,
    history: &'a History,
    outline: &'a Outline,
    alignment: &'a Alignment,
    room_bytes: usize,
    entries: Vec<Kind>,
}

impl Batch<'_> {
    /// Whether the client's history takes the place of all of the log's, which then stays in view for search.
    fn must_restate(&self) -> Result<bool> {
        let Self { history, outline, alignment, .. } = *self;
        if let Some(Trim { held, given }) = alignment.trim {
            // A compaction has only text to say what comes before the kept messages.
            let was_said = |mark: &Mark| mark.replies() && outline.marks.iter().any(|held| held.words == mark.words);
            let has_steps = history.marks[..given].iter().any(|mark| !mark.calls.is_empty() || was_said(mark));
            return Ok(has_steps || outline.marks[held].seq == 0);
        }
        let Some(cut) = alignment.cut else { return Ok(false) };
        // A rewind would undo the client's last compaction too.
        if outline.marks[cut].seq < outline.compaction {
            return Ok(true);
        }
        // A harness may put the same question before each of its summaries.
        let may_be_made_up = outline.compaction > 0 && !alignment.shares_reply() && alignment.brought_replies() > 0;
        let repeats_question = alignment.repeats_question() && !may_be_made_up;
        let has_news = alignment.new < history.marks.len() && !repeats_question;
        Ok(match (alignment.shares_reply(), alignment.dropped_replies()) {
            (_, 0) | (true, 1) => false,
            (false, 2..) => {
                has_news && (alignment.brought_replies() < alignment.dropped_replies() || self.has_summary()?)
            }
            _ => has_news && self.has_summary()?,
        })
    }

    fn has_summary(&self) -> Result<bool> {
        self.history.speaks_of_summary(self.alignment.new)
    }

    async fn restate(&mut self) -> Result<()> {
        let Self { history, outline, alignment, .. } = *self;
        let pins = self.session.log.branch().pins.clone();
        let first_reply = alignment.held[0].reply.start;
        let is_restated = |at, mark: &Mark| at < first_reply || mark.role == Role::System || mark.context != 0;
        self.entries.extend(pins::unpin(&outline.marks, &pins, is_restated));
        self.add_compaction(None, "", &[]);
        let mut is_repeated = vec![false; history.marks.len()];
        is_repeated[alignment.trim.map_or(0, |trim| trim.given)..alignment.new].fill(true);
        // A client may take back what it had dropped, which lies before its last compaction.
        let known = last_marks(&self.session.log, self.io, RECALLED_ENTRIES).await?;
        let known = [&known[..], &outline.marks[..]];
        let replies = known.map(exchanges).concat();
        for given in &alignment.given {
            if replies.iter().any(|held| held.is_surely(given, Ids::MayChange)) {
                is_repeated[given.reply.clone()].fill(true);
            }
        }
        // The last message is new whatever it says, since a user may say one thing twice.
        for (at, mark) in history.marks.iter().enumerate().take(history.marks.len() - 1) {
            is_repeated[at] |= match mark.role {
                Role::User | Role::System => known.into_iter().flatten().any(|held| is_same(held, mark)),
                Role::Tool => at > 0 && at < alignment.new && is_repeated[at - 1],
                Role::Assistant => false,
            };
        }
        self.add_messages(0, &|at| is_repeated[at]).await
    }

    async fn continue_log(&mut self) -> Result<()> {
        let Self { io, history, outline, alignment, .. } = *self;
        let log = &self.session.log;
        let to = if alignment.is_from_scratch { Some(1) } else { alignment.cut.map(|cut| outline.marks[cut].seq - 1) };
        let mut branch = log.branch().clone();
        if let Some(to) = to {
            let rewind = log.rewind(io, to).await?;
            if let Kind::Rewind { restores, .. } = &rewind {
                branch = (**restores).clone();
            }
            self.entries.push(rewind);
        }
        if let Some(Trim { held, given }) = alignment.trim {
            let (first_kept, opening) = (outline.marks[held].seq, &history.marks[..given]);
            // Our own compaction has dropped more already, and making it again would cost a summary for each request.
            let is_covered = branch.first_kept >= first_kept && branch.compaction > outline.compaction;
            let is_known = |mark: &Mark| outline.marks.iter().any(|held| is_same(held, mark));
            if !(is_covered && opening.iter().all(is_known)) {
                let mut texts = Vec::new();
                for (message, mark) in history.parse(&history.messages[..given])?.iter().zip(opening) {
                    let is_pinned = |held: &Mark| is_same(held, mark) && branch.whole_pins().contains(&held.seq);
                    texts.extend((!outline.marks.iter().any(is_pinned)).then(|| without_additions(message.text())));
                }
                self.add_compaction(Some(first_kept), texts.join("\n\n").trim(), opening);
            }
        }
        // Only a user's message may follow the context, since results must follow their calls.
        if history.marks.get(alignment.new).is_some_and(|mark| mark.role == Role::User && !mark.has_results()) {
            let standing = &outline.marks[..alignment.cut.unwrap_or(outline.marks.len())];
            self.entries.extend(pins::renewed_context(history, standing, alignment, &branch.pins)?);
        }
        self.add_messages(alignment.new, &|_| false).await
    }

    /// With no `first_kept`, it stands for all before it.
    fn add_compaction(&mut self, first_kept: Option<u64>, text: &str, opening: &[Mark]) {
        // The client sends in full what it has kept, so our masks are lifted.
        if self.session.log.branch().mask > self.outline.compaction {
            self.entries.push(Kind::Mask(Object::new().json()));
        }
        let payload = Object::new().flag("restated", text.is_empty()).field("text", text).field("source", "provider");
        let first_kept = first_kept.unwrap_or(self.session.log.head() + self.entries.len() as u64 + 2);
        self.entries
            .push(Kind::Compaction(CompactionEntry { first_kept, payload: payload.field(OPENING, opening).json() }));
    }

    /// Adds the history from `start` on. The transcript does not show again what `is_repeated`.
    async fn add_messages(&mut self, start: usize, is_repeated: &dyn Fn(usize) -> bool) -> Result<()> {
        let Self { io, history, .. } = *self;
        let first_reply = history.marks.iter().position(Mark::replies).unwrap_or(history.marks.len());
        let last_question = history.marks[..first_reply].iter().rposition(|mark| !mark.words.is_empty());
        let renamed = if start > 0 { self.renamed_calls().await? } else { Vec::new() };
        let is_response = |one: &Mark, next: &Mark| {
            provider::rules(history.dialect).has_items && (one.role, next.role) == (Role::Assistant, Role::Assistant)
        };
        let mut at = start;
        for run in history.marks[start..].chunk_by(is_response) {
            let raw = match &history.messages[at..at + run.len()] {
                [only] => only.clone(),
                items => Json::of(&items.iter().flat_map(items_of).collect::<Vec<_>>()),
            };
            check::within_message_limit("The message", &raw)?;
            let mut message = dialect::parse(history.dialect, &raw)?;
            if self.alignment.given[self.alignment.given_at].inputs.contains(&at) {
                message = with_results_renamed(message, &renamed);
            }
            let mut entry = append::message_entry(self.session, io, &message, Origin::default()).await?;
            let has_sequel = last_question.is_some_and(|last| at < last);
            let opening = (at < first_reply).then_some(Opening { has_sequel, room_bytes: &mut self.room_bytes });
            pins::pin_context(&mut entry, &message, opening);
            entry.audience = is_repeated(at).then_some(Audience::Model);
            self.entries.push(entry.into());
            at += run.len();
        }
        Ok(())
    }

    /// The client's id and the log's for each call of the last shared reply, if the client has rewritten them.
    async fn renamed_calls(&self) -> Result<Vec<(String, String)>> {
        let Self { io, history, outline, alignment, .. } = *self;
        let Some((held, given)) =
            alignment.held[..alignment.held_at].last().zip(alignment.given[..alignment.given_at].last())
        else {
            return Ok(Vec::new());
        };
        if held.has_ids_of(given) != Some(false) {
            return Ok(Vec::new());
        }
        let mut stored = Vec::new();
        for mark in outline.marks[held.reply.clone()].iter().filter(|mark| mark.seq > 0) {
            stored.extend(message_of(&*self.session.log.entry(io, mark.seq).await?, history.dialect));
        }
        let ids = |messages: &[Message]| -> Vec<_> {
            messages.iter().flat_map(Message::calls).map(|(_, call)| call.id.clone()).collect()
        };
        Ok(ids(&history.parse(&history.messages[given.reply.clone()])?).into_iter().zip(ids(&stored)).collect())
    }
}

fn is_same(held: &Mark, given: &Mark) -> bool {
    (held.role, held.whole, held.calls, held.call_ids) == (given.role, given.whole, given.calls, given.call_ids)
}

/// A response may have been given as one list already.
fn items_of(raw: &Json) -> Vec<Json> {
    if raw.is_array() { raw.items().collect() } else { vec![raw.clone()] }
}

fn with_results_renamed(message: Message, renamed: &[(String, String)]) -> Message {
    let mut parts = message.parts.clone();
    for part in &mut parts {
        if let PartKind::Result(result) = &part.kind
            && let Some((_, id)) = renamed.iter().find(|(given, _)| *given == result.call_id)
        {
            let result = PartKind::Result(ToolResult { call_id: id.clone(), ..result.clone() });
            *part = dialect::edit(message.dialect, message.role, part, result);
        }
    }
    if parts == message.parts { message } else { dialect::with_parts(&message, &parts) }
}
