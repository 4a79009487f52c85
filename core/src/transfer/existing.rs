//! What a session holds before an import, so that a second run adds only what is new.
//!
//! A file always gives the same steps in the same order. Each imported entry has a hash of its step in its id, so the
//! steps are matched against the log one by one, and the first that is not there is where the import goes on.

use std::collections::BTreeMap;
use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::contents::ImportStepKind;
use crate::effect::Io;
use crate::error::Result;
use crate::json::Json;
use crate::log::Log;
use crate::log::bill::Bill;
use crate::log::entry::{Entry, Kind, MessageEntry, ToolOutcome};
use crate::model::message::{Message, Role};
use crate::model::trace::RequestPurpose;
use crate::provider::dialect;
use crate::session::reconcile::likeness::senses;

/// Why the importer wrote an entry. It is kept in the entry's id.
#[derive(Clone, Copy)]
pub enum EntryPurpose {
    /// For the step with this hash.
    Step(u32),
    /// A copy of the step at this `seq`, made to return to a branch that had been left.
    Copy(u32),
    /// The file no longer has the steps from this `seq` on.
    Replaces(u32),
    /// Settings, a title or a rewind that is no step.
    Other,
}

impl EntryPurpose {
    /// The log's random ids never hold an `i`, so these cannot be mistaken for them. Both end in their `seq`, and so
    /// need no index.
    pub fn id(self, seq: u64) -> String {
        let (letter, number) = match self {
            Self::Step(hash) => ('s', hash),
            Self::Copy(original) => ('c', original),
            Self::Replaces(from) => ('r', from),
            Self::Other => ('o', 0),
        };
        format!("i{letter}{number:08x}.{seq}")
    }

    fn of(entry: &Entry) -> Option<Self> {
        let number = u32::from_str_radix(entry.id.get(2..10)?, 16).ok()?;
        let purpose = match entry.id.as_bytes()[..2] {
            [b'i', b's'] => Self::Step(number),
            [b'i', b'c'] => Self::Copy(number),
            [b'i', b'r'] => Self::Replaces(number),
            [b'i', b'o'] => Self::Other,
            _ => return None,
        };
        (entry.id.get(10..)?.strip_prefix('.')?.parse() == Ok(entry.seq)).then_some(purpose)
    }
}

fn hash(text: &str) -> u32 {
    crate::model::hash::hash(text) as u32
}

pub fn step_hash(step: &ImportStepKind) -> u32 {
    match step {
        ImportStepKind::Message(parsed) => hash(parsed.message.raw.raw()),
        ImportStepKind::Compaction { summary, .. } => hash(summary),
        ImportStepKind::Branch(from) => hash(&from.to_string()),
        ImportStepKind::Kept { line, .. } => hash(line.raw()),
    }
}

/// What the step's entry will account for.
pub fn step_bill(step: &ImportStepKind) -> Option<Bill> {
    match step {
        ImportStepKind::Message(parsed) if parsed.details.origin.usage.is_some() => {
            let entry = MessageEntry::new(&parsed.message, parsed.details.origin.clone());
            Some(Bill::of_response(&MessageEntry { audience: parsed.details.audience, ..entry }, true))
        }
        ImportStepKind::Compaction { request: Some(request), .. } => {
            Some(Bill::new(RequestPurpose::Summary, None, vec![request.clone()]))
        }
        _ => None,
    }
}

fn tokens(bill: Option<Bill>) -> u64 {
    let counts = bill.iter().flat_map(|bill| &bill.requests).filter_map(|request| request.usage);
    counts.fold(0, |sum: u64, usage| sum.saturating_add(usage.input).saturating_add(usage.output))
}

#[derive(Default)]
struct LoggedStep {
    seq: u64,
    hash: u32,
    /// A message that was appended, not imported. The file may hold it, but need not.
    is_appended: bool,
    is_branch: bool,
    /// The tokens that are counted for an imported step, and the entry that says so: its own, or a correction.
    billed: (u64, u64),
    /// Of an appended message: whether it is the assistant's, and what it says.
    is_answer: bool,
    senses: Vec<u64>,
}

pub enum Match {
    At(u64),
    New,
    /// The log has another step in this place, at this `seq`.
    Differs(u64),
}

#[derive(Default)]
pub struct Existing {
    unmatched: VecDeque<LoggedStep>,
    has_imported: bool,
    /// The id that the harness gave the session that was imported.
    pub source: Option<String>,
    /// The last standing message that was appended and not imported, or 0.
    pub last_appended_message: u64,
    /// The latest copy of each step that has one, by the `seq` of the original.
    pub copies: FxHashMap<u64, u64>,
    /// The settings, and the `title`, that imports have recorded.
    pub imported: BTreeMap<String, Json>,
    /// The names of those that the user set. An import leaves them alone.
    pub chosen: FxHashSet<String>,
    /// Of each billed step that the file no longer has: its `seq`, and the entry that states its bill.
    pub replaced_bills: Vec<(u64, u64)>,
    /// The same for the step that was matched last, if the file now counts more for it.
    recounted: Option<(u64, u64)>,
}

impl Existing {
    pub async fn read(io: &Io, log: &Log) -> Result<Self> {
        let mut existing = Self::default();
        let mut scan = log.reader.scan(vec![(1, log.head())]);
        while let Some(entry) = scan.next(io).await? {
            existing.add(&entry, log.state().is_rewound(entry.seq));
        }
        Ok(existing)
    }

    fn add(&mut self, entry: &Entry, is_rewound: bool) {
        let seq = entry.seq;
        match (EntryPurpose::of(entry), &entry.kind) {
            (Some(EntryPurpose::Step(hash)), _) => {
                self.has_imported = true;
                let is_branch = match &entry.kind {
                    // A return to a branch that had been left ends in this entry.
                    Kind::Custom { name, data } => name.ends_with(":branch") && data.is_null(),
                    kind => matches!(kind, Kind::Rewind { .. }),
                };
                let billed = (tokens(Bill::of(entry)), seq);
                self.unmatched.push_back(LoggedStep { seq, hash, is_branch, billed, ..LoggedStep::default() });
            }
            (Some(_), Kind::Usage(bill)) => {
                if let Ok(at) = self.unmatched.binary_search_by_key(&bill.corrects, |logged| Some(logged.seq)) {
                    self.unmatched[at].billed = (tokens(Bill::of(entry)), seq);
                }
            }
            (Some(EntryPurpose::Copy(original)), _) => _ = self.copies.insert(original.into(), seq),
            (Some(EntryPurpose::Replaces(from)), _) => {
                while self.unmatched.pop_back_if(|logged| logged.seq >= from.into()).is_some() {}
            }
            (_, Kind::Copy { source }) => self.source = source.get("session").as_string().or(self.source.take()),
            (purpose, Kind::Title(title)) => self.set("title", Json::of(title), purpose),
            (purpose, Kind::Settings { changed, .. }) => {
                changed.entries().for_each(|(name, value)| self.set(&name, value, purpose))
            }
            (None, Kind::Message(message)) if !is_rewound => {
                // `prepare` closes a call whose result the harness had yet to write.
                if message.result.as_ref().is_none_or(|result| result.outcome != ToolOutcome::Interrupted) {
                    self.last_appended_message = seq;
                }
                let read = dialect::read(message.dialect, &message.message);
                self.unmatched.push_back(LoggedStep {
                    seq,
                    hash: hash(message.message.raw()),
                    is_appended: true,
                    is_branch: false,
                    billed: (0, 0),
                    is_answer: read.as_ref().is_some_and(|read| read.role == Role::Assistant),
                    senses: read.as_ref().map(senses).unwrap_or_default(),
                });
            }
            _ => {}
        }
    }

    fn set(&mut self, name: &str, value: Json, purpose: Option<EntryPurpose>) {
        if purpose.is_some() {
            self.imported.insert(name.into(), value);
        } else {
            self.chosen.insert(name.to_owned());
        }
    }

    /// Matches the file's next step.
    pub fn next(&mut self, step: &ImportStepKind, hash: u32) -> Match {
        if let ImportStepKind::Message(parsed) = step
            && self.unmatched.front().is_some_and(|logged| logged.is_appended && logged.hash != hash)
            && let Some(found) = self.next_appended(&parsed.message)
        {
            return found;
        }
        if self.has_imported && self.unmatched.front().is_some_and(|logged| logged.hash != hash) {
            while self.unmatched.pop_front_if(|logged| logged.is_appended).is_some() {}
        }
        match self.unmatched.pop_front() {
            None => Match::New,
            Some(LoggedStep { seq, hash: own, is_appended, billed, .. }) if own == hash => {
                // A harness may write a response's count well after the response.
                self.recounted = (!is_appended && tokens(step_bill(step)) > billed.0).then_some((seq, billed.1));
                Match::At(seq)
            }
            Some(logged) => {
                let seq = logged.seq;
                self.unmatched.push_front(logged);
                self.forget_unmatched();
                Match::Differs(seq)
            }
        }
    }

    pub fn take_recounted(&mut self) -> Option<(u64, u64)> {
        self.recounted.take()
    }

    fn forget_unmatched(&mut self) {
        let billed = self.unmatched.drain(..).filter(|logged| logged.billed.0 > 0);
        self.replaced_bills = billed.map(|logged| (logged.seq, logged.billed.1)).collect();
    }

    /// Matches a client's copy of appended messages, which it may have respelt, joined or split into items.
    fn next_appended(&mut self, message: &Message) -> Option<Match> {
        let (said, first) = (senses(message), self.unmatched.front()?);
        let (seq, are_answers) = (first.seq, first.is_answer && message.role == Role::Assistant);
        let held = self.unmatched.iter().take_while(|logged| logged.is_appended).flat_map(|logged| &logged.senses);
        if !held.take(said.len()).eq(&said) || (said.is_empty() && !are_answers) {
            // A harness's own session may go on beside this one. A list with another answer here is another history.
            let differs = are_answers && self.source.is_none() && !self.is_ahead();
            return differs.then_some(Match::Differs(seq));
        }
        let mut left = said.len();
        while left > 0 {
            let senses = &mut self.unmatched.front_mut()?.senses;
            left -= senses.drain(..left.min(senses.len())).count();
            self.unmatched.pop_front_if(|logged| logged.senses.is_empty());
        }
        Some(Match::At(seq))
    }

    /// Forgets the imported steps beyond those read from the file if they start with a rewind, and gives its `seq`.
    pub fn take_rewind_ahead(&mut self) -> Option<u64> {
        let seq = self.unmatched.iter().find(|logged| !logged.is_appended).filter(|logged| logged.is_branch)?.seq;
        self.forget_unmatched();
        Some(seq)
    }

    /// Whether the session has imported steps beyond those read from the file so far.
    pub fn is_ahead(&self) -> bool {
        self.unmatched.iter().any(|logged| !logged.is_appended)
    }
}
