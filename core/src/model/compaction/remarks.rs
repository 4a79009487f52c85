//! The user's words as a compaction hands them to the next one. They are more than its digest shows, so that a digest
//! which was short of room loses nothing for good.

use super::OmittedLines;
use crate::json::{Json, Object, ToJson};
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

impl Remarks {
    /// Passes over what it cannot read, as a payload does.
    pub(super) fn from_json(json: &Json) -> Self {
        let [kept, dropped] = json.fields(["kept", "dropped"]);
        let kept = kept.items().filter_map(|remark| Remark::from_json(&remark)).collect();
        Self { kept, dropped: OmittedLines::from_json(&dropped) }
    }
}

impl ToJson for Remarks {
    fn write_json(&self, out: &mut String) {
        Object::new().field("kept", &self.kept).optional("dropped", &self.dropped).write_json(out);
    }
}

impl Remark {
    fn from_json(json: &Json) -> Option<Self> {
        let [seq, at, more, system, buried, rank, lead, text] =
            json.fields(["seq", "at", "more", "system", "buried", "rank", "lead", "text"]);
        Some(Self {
            seq: seq.as_u64()?,
            at: at.count(),
            is_last: !more.is_true(),
            is_system: system.is_true(),
            is_buried: buried.is_true(),
            rank: Rank::from_json(&rank)?,
            lead: lead.as_u64(),
            text: text.as_string()?,
        })
    }
}

impl ToJson for Remark {
    fn write_json(&self, out: &mut String) {
        Object::new()
            .field("seq", &self.seq)
            .optional("at", &(self.at > 0).then_some(self.at))
            .flag("more", !self.is_last)
            .flag("system", self.is_system)
            .flag("buried", self.is_buried)
            .field("rank", &self.rank)
            .optional("lead", &self.lead)
            .field("text", &self.text)
            .write_json(out);
    }
}
