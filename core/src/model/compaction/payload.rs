//! The structured part of a compaction, as it is stored and handed to users.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::json::{Json, Object, ToJson};
use crate::model::word::words;

words! {
    /// A list of lines in a payload. They are stored in this order.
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

/// The part of a compaction that code computes from the log.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CompactionPayload {
    /// The pinned messages, by `seq`. They stay in the context.
    pub pins: Vec<u64>,
    /// The messages of the user's current request, by `seq`. Like pins, they stay in the context.
    pub request: Vec<u64>,
    /// The open items of the latest to-do list.
    pub todos: Vec<PayloadLine>,
    /// The user's first request, and the words that say most about what they want. One line for each message.
    pub user: Vec<PayloadLine>,
    /// The files that were changed.
    pub changed: Vec<PayloadLine>,
    /// What failed, and was not seen to succeed since.
    pub failures: Vec<PayloadLine>,
    /// The assistant's last words of each turn that no summary covers.
    pub assistant: Vec<PayloadLine>,
    /// Commands and other calls, with their outcomes.
    pub commands: Vec<PayloadLine>,
    /// The files that were read.
    pub read: Vec<PayloadLine>,
    /// Names that the user or a call's arguments used often and lately, best first.
    pub identifiers: Vec<String>,
    /// What did not fit, by section.
    pub omitted: BTreeMap<String, OmittedLines>,
}

/// One fact of a payload, with the entry that it comes from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PayloadLine {
    /// The entry that it comes from.
    pub seq: u64,
    /// One line, with no control characters or base64.
    pub text: String,
    /// How a call ended, or `system` for a system message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<String>,
}

/// The lines of one section that found no room.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct OmittedLines {
    /// How many there are.
    pub count: u64,
    /// The `seq` of the oldest.
    pub from: u64,
    /// The `seq` of the newest.
    pub to: u64,
}

impl CompactionPayload {
    /// In the order of [`Topic::ALL`].
    fn sections(&self) -> [&Vec<PayloadLine>; Topic::ALL.len()] {
        [&self.todos, &self.user, &self.changed, &self.failures, &self.assistant, &self.commands, &self.read]
    }

    pub(crate) fn lines_mut(&mut self, topic: Topic) -> &mut Vec<PayloadLine> {
        match topic {
            Topic::Todos => &mut self.todos,
            Topic::User => &mut self.user,
            Topic::Changed => &mut self.changed,
            Topic::Failures => &mut self.failures,
            Topic::Assistant => &mut self.assistant,
            Topic::Commands => &mut self.commands,
            Topic::Read => &mut self.read,
        }
    }

    /// Passes over what it cannot read, since a stored payload must never keep a session from compacting again.
    pub(super) fn from_json(json: &Json) -> Self {
        let [pins, request, identifiers, omitted] = json.fields(["pins", "request", "identifiers", "omitted"]);
        let omitted = |topic: &&str| Some((topic.to_string(), OmittedLines::from_json(&omitted.get(topic))?));
        let mut payload = Self {
            pins: pins.numbers(),
            request: request.numbers(),
            identifiers: identifiers.items().filter_map(|name| name.as_string()).collect(),
            omitted: Topic::WORDS.iter().filter_map(omitted).collect(),
            ..Self::default()
        };
        for &topic in Topic::ALL {
            let lines = json.get(topic.as_str());
            *payload.lines_mut(topic) = lines.items().filter_map(|line| PayloadLine::from_json(&line)).collect();
        }
        payload
    }
}

impl ToJson for CompactionPayload {
    fn write_json(&self, out: &mut String) {
        let mut object = Object::new().field("pins", &self.pins).field("request", &self.request);
        let mut omitted = Object::new();
        for (&topic, lines) in Topic::WORDS.iter().zip(self.sections()) {
            object = object.field(topic, lines);
            omitted = omitted.optional(topic, &self.omitted.get(topic));
        }
        object.field("identifiers", &self.identifiers).field("omitted", &omitted).write_json(out);
    }
}

impl PayloadLine {
    fn from_json(json: &Json) -> Option<Self> {
        let [seq, text, outcome] = json.fields(["seq", "text", "outcome"]);
        Some(Self { seq: seq.as_u64()?, text: text.as_string()?, outcome: outcome.as_string() })
    }
}

impl ToJson for PayloadLine {
    fn write_json(&self, out: &mut String) {
        let line = Object::new().field("seq", &self.seq).field("text", &self.text);
        line.optional("outcome", &self.outcome).write_json(out);
    }
}

impl OmittedLines {
    /// `omitted` and one more line, from entry `seq`.
    pub(crate) fn with(omitted: Option<Self>, seq: u64) -> Option<Self> {
        let Self { count, from, to } = omitted.unwrap_or(Self { count: 0, from: seq, to: seq });
        Some(Self { count: count.saturating_add(1), from: from.min(seq), to: to.max(seq) })
    }

    pub(super) fn from_json(json: &Json) -> Option<Self> {
        let [count, from, to] = json.fields(["count", "from", "to"]);
        Some(Self { count: count.as_u64()?, from: from.as_u64()?, to: to.as_u64()? })
    }
}

impl ToJson for OmittedLines {
    fn write_json(&self, out: &mut String) {
        Object::new().field("count", &self.count).field("from", &self.from).field("to", &self.to).write_json(out);
    }
}
