//! Finds the versions at a place of the conversation, and the way back to one.
//!
//! The latest rewind or switch at a place lists all that were left there. A rewind lies just before the message that
//! took the place. A switch lies further on, so the state points to it.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Log;
use super::entry::{Entry, Kind};
use super::reader::PAGE_RECORDS;
use super::seal::seal;
use super::state::State;
use super::unread::Unread;
use super::versions::{Switch, Version, Versions};
use crate::effect::Io;
use crate::error::Result;
use crate::json::Object;

// A longer list goes on in an earlier entry, or each regeneration would write more than the last.
const LISTED_MAX: usize = 32;
const FIRST_READ_ENTRIES: u64 = 8;
// Below this, reading a range again costs no more than reading what was saved of it.
const SAVED_RANGE_ENTRIES_MIN: u64 = 16;

/// A place for a message on the standing path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Slot {
    /// The message before it, or 0.
    pub after: u64,
    /// The message in it. A rewind that nothing has followed leaves none.
    pub held: Option<u64>,
}

/// Reads versions, and no entry twice.
pub struct Slots<'a> {
    log: &'a Log,
    io: &'a Io,
    /// Rewinds and switches.
    known: FxHashMap<u64, Rc<Entry>>,
}

impl<'a> Slots<'a> {
    pub fn new(log: &'a Log, io: &'a Io, rewinds: Vec<Rc<Entry>>) -> Self {
        let mut known = FxHashMap::default();
        for entry in rewinds {
            known.insert(entry.seq, entry);
        }
        Self { log, io, known }
    }

    /// The slot of the first standing message from `seq` on.
    pub async fn at(&self, seq: u64) -> Result<Slot> {
        let held = self.nearest(Unread::new(seq, self.log.head()), true).await?;
        Ok(Slot { after: self.before(seq).await?, held })
    }

    /// The last standing message before `seq`, or 0.
    pub async fn before(&self, seq: u64) -> Result<u64> {
        Ok(self.nearest(Unread::new(1, seq.saturating_sub(1)), false).await?.unwrap_or_default())
    }

    async fn nearest(&self, mut unread: Unread, is_forward: bool) -> Result<Option<u64>> {
        let (mut found, mut count) = (None, FIRST_READ_ENTRIES);
        while found.is_none()
            && let Some(read) = unread.take(&self.log.state, count, is_forward)
        {
            let mut scan = self.log.scan_conversation(vec![read]);
            while !(is_forward && found.is_some())
                && let Some(entry) = scan.next(self.io).await?
            {
                found = entry.kind.takes_slot().then_some(entry.seq).or(found);
            }
            count = (count * 2).min(PAGE_RECORDS.into());
        }
        Ok(found)
    }

    async fn entry(&mut self, seq: u64) -> Result<Rc<Entry>> {
        if let Some(entry) = self.known.get(&seq) {
            return Ok(entry.clone());
        }
        let entry = self.log.entry(self.io, seq).await?;
        self.known.insert(seq, entry.clone());
        Ok(entry)
    }

    async fn listed_in(&mut self, seq: u64) -> Result<Versions> {
        Ok(match &self.entry(seq).await?.kind {
            Kind::Rewind { versions: Some(versions), .. } => (**versions).clone(),
            _ => Versions::default(),
        })
    }

    /// The start of the list for `slot`.
    async fn latest(&mut self, slot: Slot) -> Result<Versions> {
        let state = &self.log.state;
        if let Ok(at) = state.switched.binary_search_by_key(&slot.held, |(version, _)| Some(*version)) {
            return Ok(Versions { listed: Vec::new(), earlier: Some(state.switched[at].1) });
        }
        let mut listed = Vec::new();
        for &(from, end) in state.rewound_between(slot.after, slot.held.unwrap_or(u64::MAX)).iter().rev() {
            let entry = self.entry(end).await?;
            match &entry.kind {
                Kind::Rewind { versions: None, .. } => listed.extend(self.unlisted(from, &entry).await?),
                Kind::Rewind { switch: None, .. } => return Ok(Versions { listed, earlier: Some(end) }),
                // A switch only happens to lie here, and a damaged entry tells nothing.
                _ => {}
            }
        }
        Ok(Versions { listed, earlier: None })
    }

    /// Version 0.1.0 wrote rewinds with no list. For those it is read off what they undid, which begins at `from`.
    async fn unlisted(&self, from: u64, rewind: &Entry) -> Result<Vec<Version>> {
        let (reader, end) = (&self.log.reader, rewind.seq);
        let (name, is_saved) = (format!("versions-{end}"), end - from >= SAVED_RANGE_ENTRIES_MIN);
        if is_saved && let Some(saved) = reader.place.get_cached(self.io, &name).await {
            let [log_id, id, listed, earlier] = saved.fields(["log", "id", "versions", "earlier"]);
            let is_ours = log_id.is(&reader.log_id) && id.is(&rewind.id);
            if let Some(versions) = Versions::read(end, &listed, &earlier).filter(|_| is_ours) {
                return Ok(versions.listed);
            }
        }
        let (mut found, mut held) = (Versions::default(), None);
        let mut scan = reader.scan_conversation(vec![(from, end)]);
        while let Some(entry) = scan.next(self.io).await? {
            if let Kind::Rewind { to, versions, .. } = &entry.kind
                && let Some(seq) = held.take_if(|held| *to < *held)
            {
                let own = versions.iter().flat_map(|versions| &versions.listed).find(|version| version.seq == seq);
                found.listed.push(own.copied().unwrap_or(Version { seq, tip: entry.seq - 1 }));
            }
            held = held.or(entry.kind.takes_slot().then_some(entry.seq));
        }
        if is_saved {
            let text = seal(found.write(Object::new().field("log", &reader.log_id).field("id", &rewind.id)));
            reader.put_cached(self.io, &name, &text).await;
        }
        Ok(found.listed)
    }

    /// All versions of `slot`, oldest first. The one that it holds has the head for its tip.
    pub async fn versions(&mut self, slot: Slot) -> Result<Vec<Version>> {
        let Versions { listed, mut earlier } = self.latest(slot).await?;
        let mut all: Vec<_> = self.standing(slot).into_iter().chain(listed).collect();
        while let Some(seq) = earlier {
            let more = self.listed_in(seq).await?;
            all.extend(more.listed);
            earlier = more.earlier;
        }
        let mut versions = Vec::<Version>::new();
        for version in all {
            if let Err(at) = versions.binary_search_by_key(&version.seq, |known| known.seq) {
                versions.insert(at, version);
            }
        }
        versions.retain(|version| version.tip >= version.seq);
        Ok(versions)
    }

    fn standing(&self, slot: Slot) -> Option<Version> {
        slot.held.map(|seq| Version { seq, tip: self.log.head() })
    }

    /// The list for an entry that leaves what `slot` holds.
    pub async fn leaving(&mut self, slot: Slot) -> Result<Versions> {
        let mut versions = self.latest(slot).await?;
        if let Some(seq) = versions.earlier {
            let more = self.listed_in(seq).await?;
            if more.listed.len() < LISTED_MAX {
                versions.listed.extend(more.listed);
                versions.earlier = more.earlier;
            }
        }
        versions.listed.retain(|version| Some(version.seq) != slot.held);
        versions.listed.extend(self.standing(slot));
        Ok(versions)
    }

    /// The slot that has `seq` among its versions, with all of those.
    pub async fn find(&mut self, seq: u64) -> Result<Option<(Slot, Vec<Version>)>> {
        // A version lies just before the message that stands in its place, unless a switch went back to an older one.
        let passed =
            self.log.state.switched.iter().rev().filter(|(version, switch)| (*version..*switch).contains(&seq));
        for near in [seq].into_iter().chain(passed.map(|(version, _)| *version)) {
            let slot = self.at(near).await?;
            let versions = self.versions(slot).await?;
            if versions.iter().any(|version| version.seq == seq) {
                return Ok(Some((slot, versions)));
            }
        }
        Ok(None)
    }

    /// The entry that puts `version` back into `slot`. `None` if damage has made the way to it unreadable.
    pub async fn switch(&mut self, slot: Slot, version: Version) -> Result<Option<Kind>> {
        let (log, io, after) = (self.log, self.io, slot.after);
        let mut then = State { branch: log.branch_at(io, after).await?, ..State::default() };
        let (mut scan, mut ends_in_switch) = (log.reader.scan_conversation(vec![(after + 1, version.tip)]), false);
        while let Some(entry) = scan.next(io).await? {
            then.apply(&entry);
            ends_in_switch = matches!(entry.kind, Kind::Rewind { switch: Some(_), .. });
        }
        // Going to and fro must not leave a range each time.
        let to = then.rewound.pop_if(|_| ends_in_switch).map_or(version.tip, |(from, _)| from - 1);
        let is_reached = !then.is_rewound(version.seq);
        let State { mut rewound, mut switched, branch: mut restores, .. } = then;
        rewound.retain(|(from, _)| *from > after);
        switched.retain(|(other, _)| *other > version.seq);
        let switch = Switch { version: version.seq, after, rewound, switched };
        if !is_reached || !switch.leads_to(to) {
            return Ok(None);
        }
        log.add_survivors(io, &mut restores, version.tip, after).await?;
        let versions = Some(Box::new(self.leaving(slot).await?));
        Ok(Some(Kind::Rewind { to, restores: Box::new(restores), versions, switch: Some(Box::new(switch)) }))
    }
}
