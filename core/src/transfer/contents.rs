//! What a file holds, in terms that all formats share.

use std::collections::BTreeMap;

use super::counts::{ImportCounts, OpenCalls};
use super::doubts::{Doubts, note_empty_summary};
use super::findings::{Findings, LISTED_MAX, Notes};
use crate::json::{Json, Object, ToJson, clip_chars};
use crate::log::entry::{Audience, Entry, Kind};
use crate::model::catalog::Catalog;
use crate::model::dialect::Dialect;
use crate::model::item::{Origin, Usage};
use crate::model::message::Message;
use crate::model::usage::Charge;
use crate::provider::dialect;
use crate::provider::profile::Profile;

/// A place in a conversation: the number of steps before it.
pub type Position = u32;

pub struct ImportStep {
    pub stamp: Stamp,
    pub kind: ImportStepKind,
}

pub enum ImportStepKind {
    Message(Box<ParsedMessage>),
    Compaction {
        summary: String,
        first_kept: Position,
        tokens_before: Option<u64>,
        /// The messages that follow it are the whole context, the summary included.
        is_restated: bool,
        /// The request for the summary, if the file counts it.
        request: Option<Charge>,
    },
    /// The conversation goes on from an earlier place.
    Branch(Position),
    /// A line that is no part of the model's context.
    Kept {
        kind: String,
        line: Json,
    },
}

pub struct ParsedMessage {
    pub message: Message,
    pub details: Details,
}

#[derive(Default)]
pub struct Details {
    pub origin: Origin,
    pub audience: Option<Audience>,
    pub meta: Json,
    /// The importer made it from something else, such as a shell escape or a compaction's copy, so it is not counted.
    pub is_derived: bool,
}

/// Where and when something was written.
#[derive(Default, Clone, Copy)]
pub struct Stamp {
    pub line: u64,
    pub time_ms: Option<u64>,
}

/// A conversation's settings and names, each as the file last gave it.
#[derive(Default, Clone)]
pub struct Header {
    /// The harness's own id for the session.
    pub source: Option<String>,
    pub title: Option<String>,
    pub dialect: Option<Dialect>,
    pub model: Option<String>,
    pub window: Option<u64>,
    pub system: Json,
    pub tools: Json,
}

#[derive(Default)]
pub struct Conversation {
    /// What is added to the thread's id; nothing for the file's main conversation.
    pub suffix: String,
    pub is_subagent: bool,
    pub header: Header,
    /// Read, and not yet taken.
    pub steps: Vec<ImportStep>,
    pub has_ended: bool,
    position: Position,
    open_calls: OpenCalls,
    doubts: Doubts,
}

/// Readers write to the current conversation, and the importer takes from all of them.
#[derive(Default)]
pub struct Contents {
    pub conversations: BTreeMap<usize, Conversation>,
    /// The number of the conversation that steps go to.
    pub current: usize,
    /// How many conversations have started, beside the first.
    pub started: usize,
    pub stamp: Stamp,
    pub counts: ImportCounts,
    /// Whether any step so far is a message.
    pub has_messages: bool,
    /// How many lines of each kind are no messages.
    pub kept: BTreeMap<String, u64>,
    pub damage: Findings,
    pub notes: Notes,
    pub catalog: Catalog,
    issuer: LastIssuer,
}

/// The issuer of the last model that was looked up, which says who can read that model's signed reasoning. It goes by
/// model, because a file may hold several providers' responses in one dialect.
#[derive(Default)]
struct LastIssuer {
    model: Option<(Dialect, String)>,
    issuer: String,
}

impl LastIssuer {
    fn of(&mut self, catalog: &Catalog, dialect: Dialect, model: &str) -> Option<String> {
        if self.model.as_ref().is_none_or(|(last_dialect, last_model)| *last_dialect != dialect || last_model != model)
        {
            self.issuer = Profile::of(catalog, dialect, model, &Json::NULL).ok()?.issuer;
            self.model = Some((dialect, model.into()));
        }
        Some(self.issuer.clone())
    }
}

impl Contents {
    fn conversation(&mut self) -> &mut Conversation {
        self.conversations.entry(self.current).or_default()
    }

    pub fn header(&mut self) -> &mut Header {
        &mut self.conversation().header
    }

    pub fn position(&mut self) -> Position {
        self.conversation().position
    }

    /// Starts a conversation of its own for a sub-agent, and makes it the current one.
    pub fn start_subagent(&mut self, name: &str) {
        self.start(format!("/agent-{}", clip_chars(name, 64)), true);
    }

    /// Ends every conversation so far, and starts the file's next one.
    pub fn start_next(&mut self) {
        self.end_all();
        self.start(format!("-{}", self.started + 2), false);
    }

    fn start(&mut self, suffix: String, is_subagent: bool) {
        self.started += 1;
        self.current = self.started;
        self.conversations.insert(self.current, Conversation { suffix, is_subagent, ..Conversation::default() });
    }

    pub fn end_all(&mut self) {
        for conversation in self.conversations.values_mut().rev().take_while(|known| !known.has_ended) {
            conversation.has_ended = true;
            self.counts.unanswered_calls += std::mem::take(&mut conversation.open_calls).count();
            std::mem::take(&mut conversation.doubts).finish(&mut self.notes);
        }
    }

    /// What there is to write of each conversation, by its number. Those that have ended are then forgotten.
    pub fn take_batch(&mut self, dialect: Option<Dialect>) -> Vec<(usize, Conversation)> {
        let mut batch = Vec::new();
        for (&number, own) in self.conversations.iter_mut().filter(|(_, own)| own.has_ended || !own.steps.is_empty()) {
            own.header.dialect = dialect.or(own.header.dialect);
            let (suffix, header, steps) = (own.suffix.clone(), own.header.clone(), std::mem::take(&mut own.steps));
            let (open_calls, doubts) = Default::default();
            batch.push((number, Conversation { suffix, header, steps, open_calls, doubts, ..*own }));
        }
        self.conversations.retain(|_, conversation| !conversation.has_ended);
        batch
    }

    pub fn message(&mut self, dialect: Dialect, json: Json, details: Details) {
        let step = self.checked(self.stamp, dialect, json, details);
        self.push(step);
    }

    /// The step for a message, to push later.
    pub fn checked(&mut self, stamp: Stamp, dialect: Dialect, json: Json, details: Details) -> ImportStep {
        let kind = match dialect::parse(dialect, &json) {
            Ok(message) => ImportStepKind::Message(Box::new(ParsedMessage { message, details })),
            Err(error) => {
                self.damage.at_line(stamp.line, &error.message);
                ImportStepKind::Kept { kind: "unreadable".into(), line: json }
            }
        };
        ImportStep { stamp, kind }
    }

    pub fn compaction(&mut self, summary: String, first_kept: Position, tokens_before: Option<u64>) {
        self.step(ImportStepKind::Compaction { summary, first_kept, tokens_before, is_restated: false, request: None });
    }

    /// A compaction whose harness writes the new context out in full. Those messages must follow.
    pub fn restating_compaction(&mut self, summary: String) {
        let first_kept = self.position();
        self.step(ImportStepKind::Compaction {
            summary,
            first_kept,
            tokens_before: None,
            is_restated: true,
            request: None,
        });
    }

    /// Gives the count of the request that the compaction just added was made with.
    pub fn bill_compaction(&mut self, usage: Option<Usage>) {
        let Conversation { header, steps, .. } = self.conversation();
        if let Some(ImportStep { kind: ImportStepKind::Compaction { request, .. }, .. }) = steps.last_mut() {
            *request = usage.map(|usage| Charge::of(usage).or_model(header.model.as_deref()));
        }
    }

    pub fn branch(&mut self, from: Position) {
        self.step(ImportStepKind::Branch(from));
    }

    pub fn keep(&mut self, kind: &str, line: Json) {
        let step = self.kept(kind, line);
        self.push(step);
    }

    /// The step for a line that is no message, to push later.
    pub fn kept(&mut self, kind: &str, line: Json) -> ImportStep {
        let kind = if kind.is_empty() { "other".into() } else { clip_chars(kind, 64) };
        if let Some(count) = self.kept.get_mut(&*kind) {
            *count += 1;
        } else {
            let name = if self.kept.len() < LISTED_MAX { &kind } else { "other" };
            *self.kept.entry(name.into()).or_default() += 1;
        }
        ImportStep { stamp: self.stamp, kind: ImportStepKind::Kept { kind: kind.into(), line } }
    }

    /// Counts one of Turnlog's own entries.
    pub fn count(&mut self, entry: &Entry) {
        match &entry.kind {
            Kind::Message(stored) => {
                let Some(message) = dialect::read(stored.dialect, &stored.message) else { return };
                let details = Details { origin: stored.origin.clone(), ..Details::default() };
                let main = self.conversations.entry(0).or_default();
                self.counts.add(&message, &details, &mut main.open_calls);
            }
            Kind::Compaction(_) => self.counts.compactions += 1,
            Kind::Rewind { .. } => self.counts.branches += 1,
            _ => {}
        }
    }

    pub fn damaged(&mut self, message: &str) {
        self.damage.at_line(self.stamp.line, message);
    }

    /// A new kind of line is no damage, unless the model may be missing words because of it.
    pub fn unknown_message(&mut self, kind: &str) {
        let kind = clip_chars(kind, 64).to_json();
        self.damaged(&format!("It holds a message of the unknown kind {kind}, which is kept but not sent."));
    }

    /// Tells the user what the session will lack or say otherwise than this line does. Equal notes are counted.
    pub fn note(&mut self, message: &str) {
        self.notes.add(Some(self.stamp.line), message);
    }

    /// For a summary that does not become a compaction as it is.
    pub fn note_if_empty(&mut self, summary: &str) {
        note_empty_summary(summary, self.stamp.line, &mut self.notes);
    }

    fn step(&mut self, kind: ImportStepKind) {
        self.push(ImportStep { stamp: self.stamp, kind });
    }

    pub fn push(&mut self, mut step: ImportStep) {
        let conversation = self.conversations.entry(self.current).or_default();
        match &mut step.kind {
            ImportStepKind::Message(parsed) => {
                parsed.details.origin.issuer = parsed
                    .details
                    .origin
                    .model
                    .as_ref()
                    .and_then(|model| self.issuer.of(&self.catalog, parsed.message.dialect, model));
                let Details { origin, is_derived, .. } = &mut parsed.details;
                // The file has this response, and its count, in another place too.
                if *is_derived && origin.usage.is_some() {
                    (origin.is_copy, origin.rounds) = (true, Vec::new());
                }
                self.has_messages = true;
                let earlier_orphans = self.counts.orphan_results;
                self.counts.add(&parsed.message, &parsed.details, &mut conversation.open_calls);
                let orphans = self.counts.orphan_results - earlier_orphans;
                conversation.doubts.add(parsed, orphans, step.stamp.line, &mut self.notes);
                conversation.header.dialect.get_or_insert(parsed.message.dialect);
            }
            ImportStepKind::Compaction { summary, .. } => {
                self.counts.compactions += 1;
                note_empty_summary(summary, step.stamp.line, &mut self.notes);
            }
            ImportStepKind::Branch(_) => self.counts.branches += 1,
            ImportStepKind::Kept { .. } => {}
        }
        conversation.position = conversation.position.saturating_add(1);
        conversation.steps.push(step);
    }
}

impl Header {
    /// What the file says of the session's settings.
    pub fn settings(&self, catalog: &Catalog) -> Json {
        // A recorded window stays after a change of model, so the file's is left out if it is the model's own.
        let known = self
            .dialect
            .zip(self.model.as_ref())
            .and_then(|(dialect, model)| Profile::of(catalog, dialect, model, &Json::NULL).ok()?.window);
        let settings = Object::new().optional("dialect", &self.dialect).optional("model", &self.model);
        let settings = settings.optional("window", &self.window.filter(|window| *window > 0 && known != Some(*window)));
        settings
            .optional("system", &self.system.clone().present())
            .optional("tools", &self.tools.clone().present())
            .json()
    }
}

impl Details {
    pub fn shown_to(audience: Option<Audience>) -> Self {
        Self { audience, ..Self::default() }
    }

    pub fn derived(audience: Option<Audience>) -> Self {
        Self { audience, is_derived: true, ..Self::default() }
    }
}
