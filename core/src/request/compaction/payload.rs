//! The structured part of a compaction, as it is stored and handed to users.

use crate::json::{Json, Object, ToJson};
use crate::model::word::words;

const SECTION_LINES_MAX: usize = 200;

words! {
    /// In the order in which spare room is given out.
    pub enum Topic {
        Todos = "todos",
        User = "user",
        Changed = "changed",
        Failures = "failures",
        Assistant = "assistant",
        Commands = "commands",
        Read = "read",
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line {
    pub seq: u64,
    pub text: String,
    pub outcome: Option<String>,
}

/// The lines of one topic, oldest first, and a count of those that found no room.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Section {
    pub lines: Vec<Line>,
    pub omitted: Option<Omitted>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Omitted {
    pub count: u64,
    pub from: u64,
    pub to: u64,
}

#[derive(Debug, Clone, Default)]
pub struct Payload {
    /// Pins and the current request stay in the view as the messages that they are, so only their `seq` is here.
    pub pins: Vec<u64>,
    pub request: Vec<u64>,
    sections: [Section; Topic::ALL.len()],
    /// Best first.
    pub identifiers: Vec<String>,
}

impl Section {
    pub fn push(&mut self, line: Line) {
        self.lines.push(line);
        // The very first line stays: for the user's words it is the task.
        if self.lines.len() > SECTION_LINES_MAX {
            let old = self.lines.remove(1);
            self.omit(old.seq);
        }
    }

    /// Adds the line in place of any earlier one with the same text.
    pub fn put(&mut self, line: Line) {
        self.remove(&line.text);
        self.push(line);
    }

    pub fn remove(&mut self, text: &str) -> bool {
        self.lines.iter().position(|line| line.text == text).map(|at| self.lines.remove(at)).is_some()
    }

    pub fn omit(&mut self, seq: u64) {
        let Omitted { count, from, to } = self.omitted.unwrap_or(Omitted { count: 0, from: seq, to: seq });
        self.omitted = Some(Omitted { count: count.saturating_add(1), from: from.min(seq), to: to.max(seq) });
    }
}

impl Payload {
    pub fn section(&self, topic: Topic) -> &Section {
        &self.sections[topic as usize]
    }

    pub fn section_mut(&mut self, topic: Topic) -> &mut Section {
        &mut self.sections[topic as usize]
    }

    /// Whether the view shows this message itself, so that quoting it would repeat it.
    pub fn holds(&self, seq: u64) -> bool {
        self.request.contains(&seq) || self.pins.contains(&seq)
    }

    pub fn from_json(json: &Json) -> Self {
        let [pins, request, identifiers, omitted] = json.fields(["pins", "request", "identifiers", "omitted"]);
        let mut payload = Self {
            pins: pins.numbers(),
            request: request.numbers(),
            identifiers: identifiers.items().filter_map(|name| name.as_string()).collect::<Vec<_>>(),
            ..Self::default()
        };
        for &topic in Topic::ALL {
            let lines: Vec<_> = json.get(topic.as_str()).items().filter_map(|line| Line::from_json(&line)).collect();
            *payload.section_mut(topic) = Section { lines, omitted: Omitted::from_json(&omitted.get(topic.as_str())) };
        }
        payload
    }
}

impl ToJson for Payload {
    fn write_json(&self, out: &mut String) {
        let mut object = Object::new().field("pins", &self.pins).field("request", &self.request);
        let mut omitted = Object::new();
        for &topic in Topic::ALL {
            let section = self.section(topic);
            object = object.field(topic.as_str(), &section.lines);
            omitted = omitted.optional(topic.as_str(), &section.omitted);
        }
        object.field("identifiers", &self.identifiers).field("omitted", &omitted).write_json(out);
    }
}

impl Line {
    fn from_json(json: &Json) -> Option<Self> {
        let [seq, text, outcome] = json.fields(["seq", "text", "outcome"]);
        Some(Self { seq: seq.as_u64()?, text: text.as_string()?, outcome: outcome.as_string() })
    }
}

impl ToJson for Line {
    fn write_json(&self, out: &mut String) {
        let line = Object::new().field("seq", &self.seq).field("text", &self.text);
        line.optional("outcome", &self.outcome).write_json(out);
    }
}

impl Omitted {
    fn from_json(json: &Json) -> Option<Self> {
        let [count, from, to] = json.fields(["count", "from", "to"]);
        Some(Self { count: count.as_u64()?, from: from.as_u64()?, to: to.as_u64()? })
    }
}

impl ToJson for Omitted {
    fn write_json(&self, out: &mut String) {
        Object::new().field("count", &self.count).field("from", &self.from).field("to", &self.to).write_json(out);
    }
}
