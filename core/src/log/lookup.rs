//! Look-ups that reach beyond the live context: by `seq`, by id, amendments, and earlier states.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::entry::{Entry, Kind};
use super::index::{Key, SEGMENT_ENTRIES, seq_in_id};
use super::reader::Reader;
use super::slots::{Slot, Slots};
use super::state::{Branch, Range, State};
use super::tally::Tally;
use super::{Log, record, snapshot};
use crate::effect::{Io, seldom};
use crate::error::Result;
use crate::json::{Json, Object};

/// The start of what a rewind undoes.
#[derive(Default)]
pub(super) struct Passed {
    first_message: Option<u64>,
    /// Those before that message.
    rewinds: Vec<Rc<Entry>>,
}

impl Passed {
    fn note(&mut self, entry: Entry, state: &State) {
        if matches!(entry.kind, Kind::Rewind { .. }) {
            self.rewinds.push(Rc::new(entry));
        } else if entry.kind.takes_slot() && !state.is_rewound(entry.seq) {
            self.first_message = Some(entry.seq);
        }
    }
}

impl Log {
    /// The entry at `seq`, from memory if it is there.
    pub async fn entry(&self, io: &Io, seq: u64) -> Result<Rc<Entry>> {
        let in_window = || self.window.as_ref()?.entries.iter().rev().find(|entry| entry.seq == seq);
        match self.pointed.get(&seq).or_else(in_window) {
            Some(entry) => Ok(entry.clone()),
            None => {
                let found = seldom(self.scan(vec![(seq, seq)]).next(io)).await?;
                Ok(found.unwrap_or_else(|| Rc::new(record::damaged(seq))))
            }
        }
    }

    /// An entry that the state points to. It is cached until the state stops pointing to it.
    pub async fn pointed(&mut self, io: &Io, seq: u64) -> Result<Rc<Entry>> {
        if let Some(entry) = self.pointed.get(&seq) {
            return Ok(entry.clone());
        }
        let entry = self.entry(io, seq).await?;
        self.remember(entry.clone());
        Ok(entry)
    }

    pub(super) fn remember(&mut self, entry: Rc<Entry>) {
        let State { settings, branch, .. } = &self.state;
        self.pointed.retain(|seq, _| {
            [branch.compaction, branch.mask].contains(seq)
                || settings.values().any(|setting| setting == seq)
                || branch.preamble.binary_search(seq).is_ok()
                || branch.pins.binary_search(seq).is_ok()
                || branch.request.contains(seq)
        });
        self.pointed.insert(entry.seq, entry);
    }

    /// The recorded value of one setting, or `null`.
    pub async fn setting(&mut self, io: &Io, name: &str) -> Result<Json> {
        let Some(&seq) = self.state.settings.get(name) else { return Ok(Json::NULL) };
        Ok(match &self.pointed(io, seq).await?.kind {
            Kind::Settings { changed, .. } => changed.get(name),
            _ => Json::NULL,
        })
    }

    /// Every recorded setting, as one object.
    pub async fn settings(&mut self, io: &Io) -> Result<Json> {
        let mut settings = Object::new();
        for name in self.state.settings.clone().keys() {
            settings = settings.optional(name, &self.setting(io, name).await?.present());
        }
        Ok(settings.json())
    }

    /// The entry that has `id`, unless a rewind has freed it.
    pub async fn find(&mut self, io: &Io, id: &str) -> Result<Option<Rc<Entry>>> {
        let indexed = self.index.find(io, &self.reader, &self.state, Key::id(id), 0).await?;
        let mut is_freed = false;
        for seq in indexed.into_iter().chain(seq_in_id(id)).filter(|seq| (1..=self.state.head).contains(seq)) {
            // The newest comes first, and could take the id only if all before it had been undone. So an older one counts
            // only if a switch has brought it back.
            if is_freed && self.state.is_rewound(seq) {
                continue;
            }
            let entry = self.entry(io, seq).await?;
            if entry.id == id && self.state.is_in_force(&entry) {
                return Ok(Some(entry));
            }
            is_freed |= entry.id == id;
        }
        Ok(None)
    }

    /// The standing amendments to the entries from `from` to `to`, as target and change, oldest first.
    /// `None` if they have more than `bytes_max`.
    pub async fn amendments(
        &mut self,
        io: &Io,
        (from, to): Range,
        mut bytes_max: u64,
    ) -> Result<Option<Vec<(u64, Json)>>> {
        let mut seqs = Vec::new();
        for key in Key::amendments_to(from, to).take_while(|_| self.state.keys.has_amendments()) {
            seqs.extend(self.index.find(io, &self.reader, &self.state, key, from).await?);
        }
        seqs.retain(|seq| !self.state.is_rewound(*seq));
        seqs.sort_unstable();
        seqs.dedup();

        let (mut amendments, mut scan) = (Vec::new(), self.scan(super::runs(&seqs)));
        while let Some(entry) = scan.next(io).await? {
            match &entry.kind {
                Kind::Amendment { target, change } if (from..=to).contains(target) => {
                    let Some(left) = bytes_max.checked_sub(change.bytes()) else { return Ok(None) };
                    bytes_max = left;
                    amendments.push((*target, change.clone()));
                }
                _ => {}
            }
        }
        Ok(Some(amendments))
    }

    /// The entry that undoes everything after `to`, which must not itself be rewound.
    pub async fn rewind(&self, io: &Io, to: u64) -> Result<Kind> {
        let mut restores = self.branch_at(io, to).await?;
        let Passed { first_message, rewinds } = self.add_survivors(io, &mut restores, to, to).await?;
        let mut slots = Slots::new(self, io, rewinds);
        // Where the slot begins matters only if an earlier rewind may lie in it.
        let after = if self.state.rewound_between(0, to + 1).is_empty() { to } else { slots.before(to + 1).await? };
        let versions = slots.leaving(Slot { after, held: first_message }).await?;
        Ok(Kind::Rewind { to, restores: Box::new(restores), versions: Some(Box::new(versions)), switch: None })
    }

    /// Adds to `restores`, the branch at `to`, what has come since and outlives a rewind. Calls after `shared` are gone.
    pub(super) async fn add_survivors(&self, io: &Io, restores: &mut Branch, to: u64, shared: u64) -> Result<Passed> {
        let mut passed = Passed::default();
        // A rewind undoes deliveries but not sub-agents' results, so every result after `to` is pending again.
        // Admissions stand too. Each earlier rewind has listed both for its own range, which need not be read again.
        let mut ranges = self.state.standing_with_rewinds(to + 1, self.head());
        let mut admissions = FxHashMap::default();
        while !ranges.is_empty() {
            let mut scan = self.reader.scan_conversation(std::mem::take(&mut ranges));
            while let Some(entry) = scan.next(io).await? {
                let undone = self.state.rewound_range(entry.seq).filter(|(_, end)| *end == entry.seq);
                let undone = undone.map(|(from, end)| from.max(to + 1)..end);
                match (&entry.kind, undone) {
                    (Kind::Rewind { restores: earlier, .. }, Some(undone)) => {
                        restores.inbox.extend(earlier.inbox.iter().filter(|seq| undone.contains(seq)));
                        let listed = earlier.admissions.iter().filter(|seq| undone.contains(seq));
                        ranges.extend(super::runs(&listed.copied().collect::<Vec<_>>()));
                    }
                    // That rewind's entry is damaged.
                    (_, Some(undone)) => ranges.push((undone.start, undone.end - 1)),
                    (Kind::SubagentResult(_), _) => restores.inbox.push(entry.seq),
                    (Kind::Admission(admission), _) if admission.call.seq <= shared => {
                        let latest = admissions.entry(admission.call).or_default();
                        *latest = entry.seq.max(*latest);
                    }
                    _ => {}
                }
                if passed.first_message.is_none() {
                    passed.note(entry, &self.state);
                }
            }
        }
        restores.admissions.extend(admissions.into_values());
        restores.admissions.sort_unstable();
        restores.inbox.sort_unstable();
        Ok(passed)
    }

    /// The branch after the first `seq` entries, folded from the nearest rewind or checkpoint.
    pub(super) async fn branch_at(&self, io: &Io, seq: u64) -> Result<Branch> {
        let mut state = State::default();
        if let Some((_, end)) = self.state.rewound.iter().rfind(|(_, end)| *end <= seq)
            && let Kind::Rewind { restores, .. } = &self.entry(io, *end).await?.kind
        {
            (state.head, state.branch, state.tally) = (*end, (**restores).clone(), Tally::lost());
        }
        let segments = state.head / SEGMENT_ENTRIES + 1..=seq / SEGMENT_ENTRIES;
        for head in segments.rev().map(|segments| segments * SEGMENT_ENTRIES) {
            if let Some(found) = checkpoint(io, &self.reader, head).await {
                state = found;
                break;
            }
        }
        let mut scan = self.scan_conversation(vec![(state.head + 1, seq)]);
        while let Some(entry) = scan.next(io).await? {
            state.apply(&entry);
            if entry.seq % SEGMENT_ENTRIES == 0 {
                save_checkpoint(io, &self.reader, &entry.id, &state).await;
            }
        }
        Ok(state.branch)
    }
}

fn checkpoint_name(head: u64) -> String {
    format!("checkpoint-{head}")
}

pub(super) async fn checkpoint(io: &Io, reader: &Reader, head: u64) -> Option<State> {
    let found = snapshot::decode(&reader.place.get_cached(io, &checkpoint_name(head)).await?)?;
    (*found.log_id == *reader.log_id && found.state.head == head).then_some(found.state)
}

/// A snapshot of the branch and the totals alone, kept at the end of each segment for rewinds and sums to start from.
pub(super) async fn save_checkpoint(io: &Io, reader: &Reader, head_id: &str, state: &State) {
    let checkpoint =
        State { head: state.head, branch: state.branch.clone(), tally: state.tally.clone(), ..State::default() };
    let text = snapshot::encode(&reader.log_id, head_id, &checkpoint);
    reader.put_cached(io, &checkpoint_name(state.head), &text).await;
}
