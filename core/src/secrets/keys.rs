//! The table of rules, which scripts/secrets/build.mjs writes, and the search with it.
//!
//! Each rule has three characters at a known place near its start, and is tried only where those stand.

use std::sync::LazyLock;

use super::pattern::{Attempt, Step};
use super::{Found, Hit};
use crate::json::Json;

const SLOT_BITS: u32 = 12;

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    Table::read(&Json::parse(include_str!("rules.json")).expect("a script writes the table, and tests use each line"))
});

struct Rule {
    name: String,
    /// For each character. Below this it is a placeholder.
    entropy_bits_min: u64,
    /// It knows a key only by a service's name before it, so a plain word must not do.
    is_assigned: bool,
    /// From the start of a match.
    anchor_offset: usize,
    steps: Vec<Step>,
}

struct Anchor {
    triple: u32,
    rule: usize,
    /// The number of the next anchor in its slot.
    next: u16,
}

struct Table {
    rules: Vec<Rule>,
    /// They are numbered from 1, so that 0 is none.
    anchors: Vec<Anchor>,
    /// The number of the first anchor, by the hash of its triple.
    slots: Vec<u16>,
}

/// The last three bytes, without regard to case.
fn shifted(triple: u32, byte: u8) -> u32 {
    (triple << 8 | u32::from(byte | 0x20)) & 0xff_ffff
}

fn slot(triple: u32) -> usize {
    (triple.wrapping_mul(0x9e37_79b1) >> (32 - SLOT_BITS)) as usize
}

impl Table {
    fn read(json: &Json) -> Self {
        let mut table = Self { rules: Vec::new(), anchors: Vec::new(), slots: vec![0; 1 << SLOT_BITS] };
        let assignment: Vec<_> = json.get("assignment").items().map(|step| Step::from_json(&step)).collect();
        for row in json.get("rules").items() {
            let mut fields = row.items();
            let [name, entropy, offset, triples, given] = [(); 5].map(|()| fields.next().unwrap_or_default());
            for triple in triples.text().as_bytes().chunks(3) {
                let triple = triple.iter().copied().fold(0, shifted);
                let next = std::mem::replace(&mut table.slots[slot(triple)], table.anchors.len() as u16 + 1);
                table.anchors.push(Anchor { triple, rule: table.rules.len(), next });
            }
            let (mut steps, mut is_assigned) = (Vec::new(), false);
            for step in given.items() {
                if step.is(":") {
                    is_assigned = true;
                    steps.extend_from_slice(&assignment);
                } else {
                    steps.push(Step::from_json(&step));
                }
            }
            let (name, anchor_offset) = (name.text().into(), offset.count() as usize);
            table.rules.push(Rule { name, entropy_bits_min: entropy.count(), is_assigned, anchor_offset, steps });
        }
        table
    }
}

impl Rule {
    fn is_key(&self, secret: &[u8]) -> bool {
        let mut counts = [0u32; 256];
        secret.iter().for_each(|byte| counts[usize::from(*byte)] += 1);
        let shares = counts.iter().filter(|count| **count > 0).map(|count| f64::from(*count) / secret.len() as f64);
        let bits = -shares.map(|share| share * share.ln()).sum::<f64>() / std::f64::consts::LN_2;
        // The margin keeps a tie from going by how a platform rounds.
        bits + 1e-9 >= self.entropy_bits_min as f64 && !(self.is_assigned && secret.iter().all(u8::is_ascii_alphabetic))
    }
}

pub fn find(text: &[u8]) -> Found {
    let (Table { rules, anchors, slots }, mut found, mut triple) = (&*TABLE, Found::default(), 0);
    // Where the last match of each rule has ended. None is tried again within that.
    let mut ends = Vec::new();
    for (at, byte) in text.iter().enumerate() {
        triple = shifted(triple, *byte);
        let mut number = slots[slot(triple)];
        while number > 0 {
            let anchor = &anchors[usize::from(number) - 1];
            let rule = &rules[anchor.rule];
            number = anchor.next;
            let Some(start) = at.checked_sub(rule.anchor_offset + 2) else { continue };
            if anchor.triple != triple || ends.get(anchor.rule).is_some_and(|end| start < *end) {
                continue;
            }
            let mut attempt = Attempt::new(text, start);
            let is_match = attempt.matches(&rule.steps, start);
            if attempt.has_met_end {
                found.unfinished = Some(start.min(found.unfinished.unwrap_or(start)));
            }
            if is_match {
                ends.resize(rules.len(), 0);
                ends[anchor.rule] = attempt.secret.end;
                let is_key = rule.is_key(&text[attempt.secret.clone()]);
                found.hits.extend(is_key.then_some(Hit { name: &rule.name, start, secret: attempt.secret }));
            }
        }
    }
    found
}
