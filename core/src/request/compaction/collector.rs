//! What code can tell about the messages that a compaction covers. It takes them one at a time, in bounded memory, and
//! continues from the payload of the compaction before.

use super::action::{Action, ToolOutput};
use super::facts::{Facts, Section};
use super::identifiers::Identifiers;
use super::options::ToolHints;
use super::remarks::{Ledger, is_routine};
use super::text;
use crate::json::Json;
use crate::model::compaction::{PayloadLine, Remarks, StoredCompaction, Topic};
use crate::model::item::{CallRef, Item};
use crate::model::message::{Message, PartKind, Role, ToolResult};
use crate::request::harness::without_additions;

pub const PROSE_BYTES_MAX: usize = 4000;
const OUTCOME_BYTES: usize = 160;
const OPEN_CALLS_MAX: usize = 256;
/// Of a finished turn only the assistant's last words are kept; of the turn under way, this many.
const PROGRESS_LINES_MAX: usize = 2;
/// A shorter answer with no call only acknowledges a message.
const WORK_BYTES_MIN: usize = 200;
/// How harnesses tell the model that the user stopped it.
const INTERRUPTIONS: &[&str] = &["[Request interrupted by user", "<turn_aborted>"];

pub struct FactCollector {
    pub facts: Facts,
    pub ledger: Ledger,
    pub identifiers: Identifiers,
    hints: ToolHints,
    open_calls: Vec<OpenCall>,
    /// The assistant's latest words in the turn under way.
    progress: Vec<PayloadLine>,
}

struct OpenCall {
    place: CallRef,
    id: String,
    name: String,
    action: Action,
}

impl FactCollector {
    /// `tokens` is the size of the payload.
    pub fn new(earlier: Option<&StoredCompaction>, hints: &ToolHints, tokens: u64) -> Self {
        let mut facts = Facts::from(earlier.and_then(StoredCompaction::payload).unwrap_or_default());
        let (said, names) = (std::mem::take(facts.section_mut(Topic::User)), std::mem::take(&mut facts.identifiers));
        let (ledger, names) = match earlier.and_then(|compaction| compaction.remarks(&said.lines)) {
            Some(remarks) => (Ledger::new(remarks, tokens), names),
            // The first release handed on only its lines, and took most of its names from tool output.
            None => (ledger_of(said, tokens), Vec::new()),
        };
        let (identifiers, hints) = (Identifiers::from_ranking(names), hints.clone());
        Self { facts, ledger, identifiers, hints, open_calls: Vec::new(), progress: Vec::new() }
    }

    pub fn feed(&mut self, item: &Item) {
        let (seq, message) = (item.seq, &item.message);
        for (_, result) in message.results() {
            self.close_call(item, result);
        }
        match message.role {
            Role::Assistant => self.feed_assistant(item),
            Role::User if item.is_relayed => {
                let outcome = Some(text::quoted(&message.text(), 2 * OUTCOME_BYTES));
                self.section(Topic::Commands).push(PayloadLine { seq, text: "sub-agent report".into(), outcome });
            }
            Role::User | Role::System => self.feed_user(item),
            Role::Tool => {}
        }
    }

    /// Counts the names in `message`. That costs more than all the rest, so of a long backlog only the newest
    /// messages are indexed.
    pub fn index(&mut self, item: &Item) {
        self.identifiers.next_message();
        if item.message.role == Role::User && !item.is_relayed {
            self.identifiers.scan(&own_words(&item.message));
        }
        for (_, call) in item.message.calls() {
            self.identifiers.scan(&strings_of(&call.input));
        }
    }

    pub fn finish(&mut self) {
        for call in std::mem::take(&mut self.open_calls) {
            self.note_call(call, None);
        }
        for line in std::mem::take(&mut self.progress) {
            self.section(Topic::Assistant).push(line);
        }
        let said = &mut self.section(Topic::Assistant).lines;
        said.iter_mut().for_each(|line| line.text = text::line(&line.text, PROSE_BYTES_MAX));
        self.ledger.finish();
    }

    fn section(&mut self, topic: Topic) -> &mut Section {
        self.facts.section_mut(topic)
    }

    fn feed_user(&mut self, item: &Item) {
        let whole = item.message.text();
        if INTERRUPTIONS.iter().any(|notice| whole.starts_with(notice)) {
            self.ledger.note_interruption();
        }
        let mut words = as_typed(without_additions(whole));
        if item.message.parts.iter().any(|part| matches!(part.kind, PartKind::Media(_))) {
            words.push_str(if words.is_empty() { "[attachment]" } else { " [attachment]" });
        }
        if words.is_empty() {
            return;
        }
        if let Some(answer) = std::mem::take(&mut self.progress).pop() {
            self.section(Topic::Assistant).push(answer);
        }
        self.ledger.add(item.seq, &words, item.message.role == Role::System);
    }

    fn feed_assistant(&mut self, item: &Item) {
        let words = rough(&item.message.text());
        if item.message.calls().next().is_some() {
            self.ledger.note_call();
        } else if words.len() >= WORK_BYTES_MIN {
            self.ledger.note_answer();
        }
        if !words.is_empty() && !is_routine(&words) {
            if self.progress.len() == PROGRESS_LINES_MAX {
                self.progress.remove(0);
            }
            self.progress.push(PayloadLine { seq: item.seq, text: words, outcome: None });
        }
        for (position, call) in item.message.calls() {
            let (place, action) = (CallRef { seq: item.seq, position }, Action::of(call, &self.hints));
            self.open_calls.push(OpenCall { place, id: call.id.clone(), name: call.name.clone(), action });
            if self.open_calls.len() > OPEN_CALLS_MAX {
                let oldest = self.open_calls.remove(0);
                self.note_call(oldest, None);
            }
        }
    }

    fn close_call(&mut self, item: &Item, result: &ToolResult) {
        let answers = |call: &OpenCall| match item.answers {
            Some(place) => call.place == place,
            None => result.names(&call.id, &call.name),
        };
        let latest_step = self.open_calls.iter().rfind(|call| answers(call)).map(|call| call.place.seq);
        let at = self.open_calls.iter().position(|call| Some(call.place.seq) == latest_step && answers(call));
        if let Some(call) = at.map(|at| self.open_calls.remove(at)) {
            self.note_call(call, Some((item.seq, ToolOutput::of(result, item.is_error))));
        }
    }

    /// A line has the `seq` that a reader would look up: that of the result, or for a change that of the call, which
    /// holds the new content.
    fn note_call(&mut self, call: OpenCall, result: Option<(u64, ToolOutput)>) {
        let label = call.action.line();
        let Action { reads, changes, todos, is_command, .. } = call.action;
        let Some((seq, outcome)) = result else {
            // It may have taken effect, which matters unless it only read.
            let line = PayloadLine { seq: call.place.seq, text: label, outcome: Some("no result".into()) };
            if reads.is_empty() {
                self.section(Topic::Commands).put(line);
            }
            return;
        };
        if outcome.failed {
            let cause = Some(text::quoted(outcome.cause(), OUTCOME_BYTES));
            self.section(Topic::Commands).remove(&label);
            return self.section(Topic::Failures).put(PayloadLine { seq, text: label, outcome: cause });
        }
        let recovered = self.section(Topic::Failures).remove(&label);
        if reads.is_empty() && changes.is_empty() && todos.is_none() {
            let outcome = match (recovered, is_command) {
                (true, _) => "ok, after failing".to_owned(),
                (false, true) => "ok".to_owned(),
                (false, false) => text::quoted(&outcome.text, OUTCOME_BYTES),
            };
            self.section(Topic::Commands).put(PayloadLine { seq, text: label, outcome: Some(outcome) });
        }
        for path in changes {
            self.section(Topic::Read).remove(&path);
            self.section(Topic::Changed).put(PayloadLine { seq: call.place.seq, text: path, outcome: None });
        }
        for path in reads {
            if !self.section(Topic::Changed).lines.iter().any(|line| line.text == path) {
                self.section(Topic::Read).put(PayloadLine { seq, text: path, outcome: None });
            }
        }
        if let Some(todos) = todos {
            let section = self.section(Topic::Todos);
            *section = Section::default();
            todos.into_iter().for_each(|text| section.push(PayloadLine { seq: call.place.seq, text, outcome: None }));
        }
    }
}

fn ledger_of(said: Section, tokens: u64) -> Ledger {
    let mut ledger = Ledger::new(Remarks { kept: Vec::new(), dropped: said.omitted }, tokens);
    for line in said.lines {
        ledger.add(line.seq, &line.text, line.outcome.is_some());
        ledger.note_call();
    }
    ledger
}

/// Shortens prose without cleaning it. Most lines of a long backlog are dropped again, so only those that remain are
/// cleaned, by [`FactCollector::finish`].
fn rough(prose: &str) -> String {
    text::head_and_tail(prose.trim(), 2 * PROSE_BYTES_MAX, " … ")
}

/// A user message's text without what its harness added.
pub fn own_words(message: &Message) -> String {
    without_additions(message.text())
}

/// A slash command as the user typed it, where the harness wrote its name and arguments in tags.
fn as_typed(words: String) -> String {
    let inside = |tag: &str| Some(words.split_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>"))?.0);
    match words.trim_start().starts_with("<command-name>").then(|| inside("command-name")).flatten() {
        Some(name) => format!("{name} {}", inside("command-args").unwrap_or_default()).trim().to_owned(),
        None => words.trim().to_owned(),
    }
}

/// Visits the words, arguments and results of a message; never its reasoning or media.
pub fn each_text(message: &Message, visit: &mut dyn FnMut(&str)) {
    for part in &message.parts {
        match &part.kind {
            PartKind::Text(words) | PartKind::Summary(words) => visit(&words.text()),
            PartKind::Call(call) => visit(&strings_of(&call.input)),
            PartKind::Result(result) => visit(&ToolOutput::of(result, false).text),
            PartKind::Media(_) | PartKind::Reasoning(_) | PartKind::Opaque => {}
        }
    }
}

fn strings_of(value: &Json) -> String {
    let mut strings = String::new();
    push_strings(value, &mut strings);
    strings
}

fn push_strings(value: &Json, out: &mut String) {
    if let Some(text) = value.as_str() {
        out.push_str(&text);
        out.push('\n');
    }
    value.items().for_each(|item| push_strings(&item, out));
    value.entries().for_each(|(_, field)| push_strings(&field, out));
}

#[test]
fn the_users_words_go_on_from_a_payload_of_the_first_release() {
    use super::digest::{Preface, write};

    let said = r#"[{"seq":2,"text":"Count the herons."},{"seq":9,"text":"Never feed them."}]"#;
    let omitted = r#"{"user":{"count":2,"from":4,"to":6}}"#;
    let body = format!(r#"{{"payload":{{"user":{said},"omitted":{omitted},"identifiers":["fromOutput"]}}}}"#);
    let earlier = StoredCompaction { seq: 12, first_kept: 10, body: Json::trusted(body) };
    let mut collector = FactCollector::new(Some(&earlier), &ToolHints::new(), 1000);
    collector.finish();
    let preface = Preface { to: 9, summary: None, recall: false, visible_names: &Default::default() };
    let expected = "## Conversation (2 more in #4-6)\n- #2 user: Count the herons.\n- #9 user: Never feed them.\n</";
    assert!(write(&collector, &preface, 1000).text.contains(expected));
}
