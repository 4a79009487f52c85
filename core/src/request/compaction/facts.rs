//! A payload while it is being collected and trimmed.

use super::action::is_same;
use crate::model::compaction::{CompactionPayload, OmittedLines, PayloadLine, Topic};

const SECTION_LINES_MAX: usize = 200;

/// The lines of one topic, oldest first, and a count of those that found no room.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Section {
    pub lines: Vec<PayloadLine>,
    pub omitted: Option<OmittedLines>,
}

#[derive(Debug, Clone, Default)]
pub struct Facts {
    /// Pins and the current request stay in the context as the messages that they are, so only their `seq` is here.
    pub pins: Vec<u64>,
    pub request: Vec<u64>,
    sections: [Section; Topic::ALL.len()],
    /// Best first.
    pub identifiers: Vec<String>,
}

impl Section {
    pub fn push(&mut self, line: PayloadLine) {
        self.lines.push(line);
        if self.lines.len() > SECTION_LINES_MAX {
            let old = self.lines.remove(0);
            self.omit(old.seq);
        }
    }

    /// Adds the line in place of any earlier one with the same text.
    pub fn put(&mut self, line: PayloadLine) {
        self.remove(&line.text);
        self.push(line);
    }

    /// Removes the lines of that file or command, and tells whether there were any.
    pub fn remove(&mut self, text: &str) -> bool {
        let count = self.lines.len();
        self.lines.retain(|line| !is_same(&line.text, text));
        self.lines.len() < count
    }

    pub fn omit(&mut self, seq: u64) {
        self.omitted = OmittedLines::with(self.omitted, seq);
    }
}

impl Facts {
    pub fn section(&self, topic: Topic) -> &Section {
        &self.sections[topic as usize]
    }

    pub fn section_mut(&mut self, topic: Topic) -> &mut Section {
        &mut self.sections[topic as usize]
    }

    /// Whether the request holds this message itself, so that quoting it would repeat it.
    pub fn is_kept_verbatim(&self, seq: u64) -> bool {
        self.request.contains(&seq) || self.pins.contains(&seq)
    }
}

impl From<CompactionPayload> for Facts {
    fn from(mut payload: CompactionPayload) -> Self {
        let sections = std::array::from_fn(|at| Section {
            lines: std::mem::take(payload.lines_mut(Topic::ALL[at])),
            omitted: payload.omitted.remove(Topic::WORDS[at]),
        });
        Self { pins: payload.pins, request: payload.request, sections, identifiers: payload.identifiers }
    }
}

impl From<Facts> for CompactionPayload {
    fn from(Facts { pins, request, sections, identifiers }: Facts) -> Self {
        let mut payload = Self { pins, request, identifiers, ..Self::default() };
        for (&topic, Section { lines, omitted }) in Topic::ALL.iter().zip(sections) {
            *payload.lines_mut(topic) = lines;
            payload.omitted.extend(omitted.map(|omitted| (topic.as_str().to_owned(), omitted)));
        }
        payload
    }
}
