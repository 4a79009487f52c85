//! The user's words as a compaction hands them to the next one. They are more than its digest shows, so that a digest
//! which was short of room loses nothing for good.

use super::{OmittedLines, PayloadLine};
use crate::json::{Json, Object};
use crate::model::word::words;

words! {
    /// How much a passage says about what the user wants, from most to least.
    #[derive(PartialOrd, Ord)]
    pub enum Rank {
        /// A standing instruction, a prohibition or a preference.
        Rule = "rule",
        /// A correction, a requirement or a fact about the user.
        Wish = "wish",
        /// Anything else that the user took the trouble to type.
        Statement = "statement",
        /// A question, or a word or two.
        Aside = "aside",
        /// The bulk of a long message.
        Detail = "detail",
        /// A log, code or data.
        Pasted = "pasted",
        /// An "ok", a greeting or a slash command.
        Routine = "routine",
    }
}

impl Rank {
    /// Only its kind makes a passage `Pasted` or `Routine`, so none sinks below `Detail`.
    pub fn lowered(self, steps: usize) -> Self {
        Self::ALL[(self as usize + steps).min(Self::Detail as usize)].max(self)
    }
}

/// A short message, or a sentence or a line of a long one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Remark {
    pub seq: u64,
    /// How many passages of its message come before it.
    pub at: u64,
    pub is_last: bool,
    pub is_system: bool,
    /// It lies deep in a long text, and comes after others of its rank.
    pub is_buried: bool,
    pub rank: Rank,
    /// In the first request, the bytes of its message that are to be quoted sooner than it.
    pub lead: Option<u64>,
    /// It ends with a space if one came between it and the next.
    pub text: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Remarks {
    /// In the order of the log.
    pub kept: Vec<Remark>,
    /// The messages of which nothing is kept.
    pub dropped: Option<OmittedLines>,
}

/// A remark that is all of its message's line in the payload is stored without its text.
fn line_at(lines: &[PayloadLine], seq: u64) -> Option<&String> {
    lines.get(lines.partition_point(|line| line.seq < seq)).filter(|line| line.seq == seq).map(|line| &line.text)
}

impl Remarks {
    /// Passes over what it cannot read, as a payload does.
    pub(super) fn read(json: &Json, lines: &[PayloadLine]) -> Self {
        let [kept, dropped] = json.fields(["kept", "dropped"]);
        let kept = kept.items().filter_map(|remark| Remark::read(&remark, lines)).collect();
        Self { kept, dropped: OmittedLines::from_json(&dropped) }
    }

    pub(super) fn stored(&self, lines: &[PayloadLine]) -> Object {
        let kept: Vec<_> = self.kept.iter().map(|remark| remark.stored(lines)).collect();
        Object::new().field("kept", &kept).optional("dropped", &self.dropped)
    }
}

impl Remark {
    fn read(json: &Json, lines: &[PayloadLine]) -> Option<Self> {
        let [seq, at, more, system, buried, rank, lead, text] =
            json.fields(["seq", "at", "more", "system", "buried", "rank", "lead", "text"]);
        let seq = seq.as_u64()?;
        Some(Self {
            seq,
            at: at.count(),
            is_last: !more.is_true(),
            is_system: system.is_true(),
            is_buried: buried.is_true(),
            rank: Rank::from_json(&rank)?,
            lead: lead.as_u64(),
            text: text.as_string().or_else(|| line_at(lines, seq).cloned())?,
        })
    }

    fn stored(&self, lines: &[PayloadLine]) -> Json {
        Object::new()
            .field("seq", &self.seq)
            .optional("at", &(self.at > 0).then_some(self.at))
            .flag("more", !self.is_last)
            .flag("system", self.is_system)
            .flag("buried", self.is_buried)
            .field("rank", &self.rank)
            .optional("lead", &self.lead)
            .optional("text", &Some(self.text.as_str()).filter(|_| line_at(lines, self.seq) != Some(&self.text)))
            .json()
    }
}
