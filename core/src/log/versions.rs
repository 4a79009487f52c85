//! What a rewind or a switch records of the alternatives at one place of the conversation.
//!
//! The log is a tree. An entry follows the one before it, unless it is a rewind or a switch, which follows its `to`.
//! The entries that stand are the path to the head. Versions are messages that follow the same message.

use super::state::{Range, flat, pairs};
use crate::json::{Json, Object};

/// A message that once stood at some place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Version {
    pub seq: u64,
    /// The head when it was last left. 0 if another message was written in its stead, so that it is no alternative.
    pub tip: u64,
}

/// The versions that have been left at one place. Of two with the same `seq`, the one that is met first counts.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Versions {
    pub listed: Vec<Version>,
    /// The entry whose own list goes on from here.
    pub earlier: Option<u64>,
}

/// The path that a switch takes up again. Its entry holds all of it, so that the fold never has to look back.
#[derive(Debug, Clone, PartialEq)]
pub struct Switch {
    /// The message that stands again.
    pub version: u64,
    /// The message before it, or 0. The path is the same up to there.
    pub after: u64,
    /// What the state's lists of these names had beyond `after`, when the version was left.
    pub rewound: Vec<Range>,
    pub switched: Vec<(u64, u64)>,
}

impl Versions {
    pub fn write(&self, header: Object) -> Object {
        let listed: Vec<_> = self.listed.iter().flat_map(|version| [version.seq, version.tip]).collect();
        header.field("versions", &listed).optional("earlier", &self.earlier)
    }

    /// From the fields of the entry at `seq`, which can only point back.
    pub fn read(seq: u64, listed: &Json, earlier: &Json) -> Option<Self> {
        let listed = pairs(&listed.clone().present()?).into_iter().map(|(seq, tip)| Version { seq, tip });
        Some(Self {
            listed: listed.filter(|version| version.seq < seq && version.tip < seq).collect(),
            earlier: earlier.as_u64().filter(|earlier| *earlier < seq),
        })
    }

    /// Takes the versions that `is_replaced` picks out of the alternatives.
    pub fn withdraw(&mut self, is_replaced: &dyn Fn(&Version) -> bool) {
        self.listed.iter_mut().filter(|version| is_replaced(version)).for_each(|version| version.tip = 0);
    }
}

impl Switch {
    pub fn write(&self, header: Object) -> Object {
        let header = header.field("version", &self.version).field("after", &self.after);
        header.list("rewound", &flat(&self.rewound)).list("switched", &flat(&self.switched))
    }

    /// Whether this is a path that ends at `to`. The fold relies on the order of its ranges.
    pub fn leads_to(&self, to: u64) -> bool {
        let mut last = self.after;
        let is_in_order =
            self.rewound.iter().all(|&(from, end)| std::mem::replace(&mut last, end) < from && from <= end);
        is_in_order && last <= to && self.after < self.version && self.version <= to
    }
}
