//! The fold: everything that follows from the entries so far, as counts and pointers.

use std::collections::BTreeMap;

use super::entry::{Entry, Kind, Remedy};
use super::facts::Facts;
use super::index::Keys;
use super::tally::Tally;
use crate::json::{Json, Object, ToJson};
use crate::model::message::Role;
use crate::model::passage::{PartPins, Passages};

// Skipping a stretch that holds nothing for the model costs one more read, which pays from this length on.
const GAP_BYTES_MIN: u64 = 256 << 10;
// Later remedies widen earlier ones, so the oldest can go.
const REMEDIES_MAX: usize = 64;
const DAMAGED_MAX: usize = 100;
// Each request reports them, and must not grow with the history.
const REPORTED_REWINDS_MAX: usize = 16;

/// Both ends included.
pub type Range = (u64, u64);

#[derive(Debug, Clone, Default, PartialEq)]
pub struct State {
    pub head: u64,
    /// An import or fork is under way, or was killed.
    pub copying: bool,
    /// The number of entries that a copy must have to be finished, as its first entry says. 0 for any other log.
    pub copies: u64,
    /// For each setting, the entry that last changed it.
    pub settings: BTreeMap<String, u64>,
    pub title: Option<String>,
    pub facts: Facts,
    /// If the tools have changed since a request was last answered: the entry that had set them then, or 0 for none.
    pub answered_tools: Option<u64>,
    /// Each with its `seq`, oldest first.
    pub remedies: Vec<(u64, Remedy)>,
    /// What rewinds have undone, in order. Each range ends with its rewind or switch.
    pub rewound: Vec<Range>,
    /// Each standing message that a switch has gone back to, with the latest such switch. In order.
    pub switched: Vec<(u64, u64)>,
    /// The log holds a switch, whether or not it stands.
    pub has_switch: bool,
    /// The latest redaction, or 0. Whatever was read before it may hold text that has been erased.
    pub redaction: u64,
    pub damaged: Vec<u64>,
    /// Stretches that the live context can skip.
    pub gaps: Vec<Range>,
    /// The last entry that belongs in the window, and the bytes of the records after it.
    pub last_wanted: u64,
    pub gap_bytes: u64,
    pub keys: Keys,
    pub tally: Tally,
    pub branch: Branch,
}

/// The part of the state that a rewind takes back.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Branch {
    pub turn: Turn,
    pub rows: u64,
    pub asides: u64,
    pub compactions: u64,
    /// System messages that came before all others. They outlive compaction.
    pub preamble: Vec<u64>,
    /// Where the live context starts; 0 before its first message.
    pub first_kept: u64,
    /// Each of these is a `seq`, or 0 for none.
    pub compaction: u64,
    pub mask: u64,
    /// The last entry that pinned or unpinned.
    pub pins_changed: u64,
    pub last_message: u64,
    pub last_response: u64,
    /// The newest message that a response has answered.
    pub answered: u64,
    /// The messages that are pinned, whole or in part. A release that knows no `part_pins` keeps them all whole.
    pub pins: Vec<u64>,
    pub part_pins: PartPins,
    /// The user's messages that the latest compaction keeps word for word.
    pub request: Vec<u64>,
    /// Sub-agent results that no delivery lists.
    pub inbox: Vec<u64>,
    /// Admissions of live calls that lie in a rewound range. A call that has run must not look new again.
    pub admissions: Vec<u64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Turn {
    /// From 1; 0 before the first.
    pub index: u64,
    pub open: bool,
}

impl Turn {
    /// The user, or a delivery, begins a turn once the last one is over. Anything else goes on with the last one.
    pub fn apply(&mut self, kind: &Kind) {
        let (begins, open) = match kind {
            Kind::Message(message) if message.is_context() && message.role != Role::System => {
                (message.role == Role::User, message.ends.is_none())
            }
            Kind::Delivery { .. } => (true, true),
            Kind::TurnEnd(_) => {
                self.open = false;
                return;
            }
            Kind::Rewind { restores, .. } => {
                *self = restores.turn;
                return;
            }
            _ => return,
        };
        *self = Self { index: self.index.saturating_add(u64::from(begins && !self.open)).max(1), open };
    }
}

impl State {
    pub fn apply(&mut self, entry: &Entry) {
        let seq = entry.seq;
        self.head = seq;
        self.keys.add(entry);
        self.tally.apply(entry);
        self.facts.apply(entry, self.is_copy(seq));
        self.track_gaps(entry);
        self.branch.apply(entry);
        match &entry.kind {
            Kind::Start { copies, .. } => self.copies = *copies,
            Kind::Copy { .. } => self.copying = true,
            Kind::Ready { source } => {
                self.copying = false;
                // A copy can end with fewer entries than its first entry promised. The number says which copy has
                // ended.
                if source.get("copies").as_u64() == Some(self.copies) {
                    self.copies = 0;
                }
            }
            Kind::Settings { changed, .. } => {
                if changed.has("tools") && self.branch.last_response > 0 {
                    self.answered_tools.get_or_insert(self.settings.get("tools").copied().unwrap_or_default());
                }
                self.settings.extend(changed.entries().map(|(name, _)| (name.into_owned(), seq)));
            }
            Kind::Message(message) if message.basis.is_some() => self.answered_tools = None,
            Kind::Title(title) => self.title = Some(title.clone()),
            Kind::Remedy(remedy) => {
                if let Remedy::Unlearn { seqs } = remedy {
                    self.remedies.retain(|(seq, _)| !seqs.contains(seq));
                }
                self.remedies.drain(..(self.remedies.len() + 1).saturating_sub(REMEDIES_MAX));
                self.remedies.push((seq, remedy.clone()));
            }
            Kind::Compaction(compaction) => self.gaps.retain(|(_, to)| *to >= compaction.first_kept),
            Kind::Rewind { to, switch: Some(switch), .. } => {
                self.has_switch = true;
                self.rewound.retain(|(_, end)| *end <= switch.after);
                self.rewound.extend(switch.rewound.iter().copied().chain([(to + 1, seq)]));
                self.switched.retain(|(version, _)| *version <= switch.after);
                self.switched.push((switch.version, seq));
                self.switched.extend(&switch.switched);
            }
            Kind::Rewind { to, .. } => {
                self.switched.retain(|(version, _)| version <= to);
                let mut from = to.saturating_add(1).min(seq);
                while let Some((earlier, _)) = self.rewound.pop_if(|(_, end)| *end + 1 >= from) {
                    from = from.min(earlier);
                }
                self.rewound.push((from, seq));
            }
            Kind::Redaction { .. } => self.redaction = seq,
            Kind::Damaged if self.damaged.len() < DAMAGED_MAX => self.damaged.push(seq),
            _ => {}
        }
    }

    /// Whether an import or a fork is writing the entry at `seq`, which comes after the head.
    pub(super) fn is_copy(&self, seq: u64) -> bool {
        self.copying || seq <= self.copies
    }

    fn track_gaps(&mut self, entry: &Entry) {
        if !super::window::belongs(&entry.kind) {
            self.gap_bytes += entry.record.raw().len() as u64;
            return;
        }
        if self.gap_bytes >= GAP_BYTES_MIN {
            self.gaps.push((self.last_wanted + 1, entry.seq - 1));
        }
        (self.last_wanted, self.gap_bytes) = (entry.seq, 0);
    }

    /// Whether a long stretch since the start of the live context holds nothing for the model.
    pub(super) fn has_gap(&self) -> bool {
        !self.gaps.is_empty() || self.gap_bytes >= GAP_BYTES_MIN
    }

    /// The rewound range that `seq` lies in.
    pub fn rewound_range(&self, seq: u64) -> Option<Range> {
        containing(&self.rewound, seq)
    }

    /// The rewound ranges that lie after the entry `after` and end before the entry `before`.
    pub fn rewound_between(&self, after: u64, before: u64) -> &[Range] {
        let later = &self.rewound[self.rewound.partition_point(|(_, end)| *end <= after)..];
        &later[..later.partition_point(|(_, end)| *end < before)]
    }

    pub fn is_rewound(&self, seq: u64) -> bool {
        self.rewound_range(seq).is_some()
    }

    /// Whether `entry` still counts, which it does unless a rewind has undone it.
    pub fn is_in_force(&self, entry: &Entry) -> bool {
        entry.kind.survives_rewind() || !self.is_rewound(entry.seq)
    }

    /// The runs from `from` to `to` that no rewind has undone.
    pub fn standing(&self, from: u64, to: u64) -> Vec<Range> {
        without(&[(from, to)], &self.rewound)
    }

    /// The same runs, and the entry that ends each rewound range among them.
    pub fn standing_with_rewinds(&self, from: u64, to: u64) -> Vec<Range> {
        let later = &self.rewound[self.rewound.partition_point(|(_, end)| *end < from)..];
        let undone = later.iter().filter(|(from, end)| from < end).map(|(from, end)| (*from, end - 1));
        without(&[(from, to)], &undone.collect::<Vec<_>>())
    }

    /// As [`standing`](Self::standing), but of the rewinds before the live context only the latest count.
    pub fn standing_lately(&self, from: u64, to: u64) -> Vec<Range> {
        let compacted = self.rewound.partition_point(|(_, end)| *end < self.branch.first_kept);
        without(&[(from, to)], &self.rewound[compacted.saturating_sub(REPORTED_REWINDS_MAX)..])
    }

    /// The runs that hold the live context.
    pub fn live(&self) -> Vec<Range> {
        match self.branch.first_kept {
            0 => Vec::new(),
            first_kept => {
                let mut live = without(&self.standing(first_kept, self.last_wanted), &self.gaps);
                live.extend(runs(&self.branch.admissions));
                live.sort_unstable();
                live
            }
        }
    }
}

/// Sorted `seqs` as runs of neighbours.
pub fn runs(seqs: &[u64]) -> Vec<Range> {
    seqs.chunk_by(|left, right| left + 1 == *right).map(|run| (run[0], run[run.len() - 1])).collect()
}

/// How a list of pairs is stored.
pub fn flat(pairs: &[(u64, u64)]) -> Vec<u64> {
    pairs.iter().flat_map(|(first, second)| [*first, *second]).collect()
}

pub fn pairs(json: &Json) -> Vec<(u64, u64)> {
    json.numbers().chunks_exact(2).map(|pair| (pair[0], pair[1])).collect()
}

fn containing(ranges: &[Range], seq: u64) -> Option<Range> {
    ranges.get(ranges.partition_point(|(_, to)| *to < seq)).copied().filter(|(from, _)| *from <= seq)
}

/// Both lists are in order.
fn without(ranges: &[Range], holes: &[Range]) -> Vec<Range> {
    let mut runs = Vec::new();
    for &(mut from, to) in ranges {
        let later_holes = &holes[holes.partition_point(|(_, end)| *end < from)..];
        for &(hole_from, hole_to) in later_holes.iter().take_while(|(start, _)| *start <= to) {
            runs.extend((from < hole_from).then(|| (from, hole_from - 1)));
            from = hole_to.saturating_add(1);
        }
        runs.extend((from <= to).then_some((from, to)));
    }
    runs
}

impl Branch {
    fn apply(&mut self, entry: &Entry) {
        let seq = entry.seq;
        self.turn.apply(&entry.kind);
        self.rows = self.rows.saturating_add(u64::from(entry.kind.is_row()));
        let may_lead = entry.message().is_some_and(|message| message.role == Role::System && !message.injected);
        if entry.kind.is_context() {
            self.last_message = seq;
            match self.first_kept {
                0 if may_lead => self.preamble.push(seq),
                0 => self.first_kept = seq,
                _ => {}
            }
        }
        match &entry.kind {
            Kind::Message(message) => {
                self.asides = self.asides.max(message.aside.unwrap_or_default());
                if message.is_context() && message.pinned {
                    self.pins.push(seq);
                    self.part_pins.set(seq, &message.passages);
                }
                if message.is_context() && message.role == Role::Assistant {
                    self.last_response = seq;
                    self.answered = self.answered.max(message.basis.map_or(seq - 1, |basis| basis.last));
                }
            }
            Kind::Compaction(compaction) => {
                (self.compaction, self.first_kept) = (seq, compaction.first_kept.clamp(1, seq + 1));
                self.request = compaction.payload.get("payload").get("request").numbers();
                self.request.retain(|seq| *seq < self.first_kept);
                self.compactions = self.compactions.saturating_add(1);
                self.admissions.retain(|admission| *admission >= compaction.first_kept);
            }
            Kind::Mask(_) => self.mask = seq,
            Kind::Pin { target, pinned, passages } => {
                self.pins_changed = seq;
                self.pins.retain(|pin| pin != target);
                self.pins.extend(pinned.then_some(*target));
                self.pins.sort_unstable();
                self.part_pins.set(*target, &if *pinned { passages.clone() } else { Passages::default() });
            }
            Kind::SubagentResult(_) => self.inbox.push(seq),
            Kind::Delivery { results, .. } => self.inbox.retain(|pending| !results.contains(pending)),
            Kind::Rewind { restores, .. } => *self = (**restores).clone(),
            _ => {}
        }
    }

    /// The messages that are pinned whole.
    pub fn whole_pins(&self) -> Vec<u64> {
        self.pins.iter().copied().filter(|seq| self.part_pins.of(*seq).is_none()).collect()
    }

    /// The messages that stay in view when all around them are compacted, in order.
    pub fn kept_verbatim(&self) -> Vec<u64> {
        let mut seqs = [self.pins.as_slice(), &self.request].concat();
        seqs.sort_unstable();
        seqs.dedup();
        seqs
    }

    pub fn from_json(json: &Json) -> Self {
        let number = |key| json.get(key).as_u64().unwrap_or_default();
        Self {
            turn: Turn { index: number("turn"), open: json.get("turnOpen").is_true() },
            rows: number("rows"),
            asides: number("asides"),
            compactions: number("compactions"),
            preamble: json.get("preamble").numbers(),
            first_kept: number("firstKept"),
            compaction: number("compaction"),
            mask: number("mask"),
            pins_changed: number("pinsChanged"),
            last_message: number("lastMessage"),
            last_response: number("lastResponse"),
            answered: number("answered"),
            pins: json.get("pins").numbers(),
            part_pins: PartPins::from_json(&json.get("passages")),
            request: json.get("request").numbers(),
            inbox: json.get("inbox").numbers(),
            admissions: json.get("admissions").numbers(),
        }
    }
}

impl ToJson for Branch {
    fn write_json(&self, out: &mut String) {
        let numbers = [
            ("turn", self.turn.index),
            ("rows", self.rows),
            ("asides", self.asides),
            ("compactions", self.compactions),
            ("firstKept", self.first_kept),
            ("compaction", self.compaction),
            ("mask", self.mask),
            ("pinsChanged", self.pins_changed),
            ("lastMessage", self.last_message),
            ("lastResponse", self.last_response),
            ("answered", self.answered),
        ];
        let set = numbers.iter().filter(|(_, number)| *number > 0);
        set.fold(Object::new(), |object, (key, number)| object.field(key, number))
            .flag("turnOpen", self.turn.open)
            .list("preamble", &self.preamble)
            .list("pins", &self.pins)
            .optional("passages", &(!self.part_pins.is_empty()).then_some(&self.part_pins))
            .list("request", &self.request)
            .list("inbox", &self.inbox)
            .list("admissions", &self.admissions)
            .write_json(out);
    }
}
