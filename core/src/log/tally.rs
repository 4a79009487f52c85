//! The running totals of what a log was billed, and the totals of any period.
//!
//! The fold keeps them, so each snapshot and checkpoint has those up to its `seq`. A period's are the difference of the
//! totals at its two ends, and each of those is a checkpoint's plus the entries up to the next.

use super::bill::Bill;
use super::entry::Entry;
use super::index::SEGMENT_ENTRIES;
use super::sums::{SIZE_STEPS, Sums};
use super::{Log, Reader, State, lookup};
use crate::effect::Io;
use crate::error::Result;
use crate::json::{Json, Object, ToJson};
use crate::model::usage::Period;

/// Bounds the snapshot of a session that goes through models without end.
const SUMS_MAX: usize = 128;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Tally {
    pub sums: Sums,
    /// The entry that ended the last fork, or 0. What lies before it was billed to another session.
    after: u64,
    /// The earliest and the latest time of a bill.
    times: Option<(u64, u64)>,
    /// The most by which a bill's time was behind that of one before it. Clocks differ, and imports have their own.
    lag_ms: u64,
    /// There were too many sums to keep.
    is_full: bool,
    /// It went on from a snapshot that had none, as those of earlier releases.
    is_lost: bool,
}

impl Tally {
    pub(super) fn lost() -> Self {
        Self { is_lost: true, ..Self::default() }
    }

    pub(super) fn apply(&mut self, entry: &Entry) {
        if entry.ends_fork() {
            *self = Self { after: entry.seq, ..Self::default() };
        }
        let Some(bill) = Bill::of(entry).filter(|_| !self.is_lost) else { return };
        let (earliest, latest) = self.times.unwrap_or((entry.time, entry.time));
        self.times = Some((earliest.min(entry.time), latest.max(entry.time)));
        self.lag_ms = self.lag_ms.max(latest.saturating_sub(entry.time));
        self.sums.add(&bill, &SIZE_STEPS);
        if self.is_full || self.sums.0.len() > SUMS_MAX {
            (self.sums, self.is_full) = (Sums::default(), true);
        }
    }

    fn latest(&self) -> Option<u64> {
        self.times.map(|(_, latest)| latest)
    }

    pub(super) fn from_json(json: &Json) -> Self {
        let [sums, after, times, lag, full] = json.fields(["sums", "after", "times", "lag", "full"]);
        let Some(sums) = Sums::from_json(&sums).filter(|_| json.is_object()) else { return Self::lost() };
        let times = <[u64; 2]>::try_from(times.numbers()).ok().map(Into::into);
        Self { sums, after: after.count(), times, lag_ms: lag.count(), is_full: full.is_true(), is_lost: false }
    }
}

impl ToJson for Tally {
    fn write_json(&self, out: &mut String) {
        let set = |number: u64| (number > 0).then_some(number);
        let tally = Object::new().list("sums", &self.sums.0).optional("after", &set(self.after));
        let tally = tally.optional("times", &self.times.map(<[u64; 2]>::from)).optional("lag", &set(self.lag_ms));
        (!self.is_lost).then(|| tally.flag("full", self.is_full)).write_json(out);
    }
}

/// A log's totals at one head. It holds no state of the session, so reading on needs no lock.
pub struct Account {
    reader: Reader,
    head: u64,
    tally: Tally,
}

impl Log {
    /// Totals that were lost are folded again and saved, so that only the first call reads the whole log.
    pub async fn account(&mut self, io: &Io) -> Result<Account> {
        if self.state.tally.is_lost {
            let (mut state, mut scan) = (State::default(), self.reader.scan_conversation(vec![(1, self.head())]));
            while let Some(entry) = scan.next(io).await? {
                state.apply(&entry);
                if entry.seq % SEGMENT_ENTRIES == 0 {
                    lookup::save_checkpoint(io, &self.reader, &entry.id, &state).await;
                }
            }
            self.state.tally = state.tally;
            self.replace_snapshot(io).await;
        }
        Ok(Account { reader: self.reader.clone(), head: self.head(), tally: self.state.tally.clone() })
    }
}

impl Account {
    pub async fn sums(&self, io: &Io, period: Period) -> Result<Sums> {
        if self.tally.is_full {
            return self.recount(io, period, &SIZE_STEPS).await;
        }
        Ok(self.before(io, period.until).await?.without(self.before(io, period.since).await?))
    }

    /// Reads the whole log, to keep requests apart at other `steps` in size.
    pub async fn recount(&self, io: &Io, period: Period, steps: &[u64]) -> Result<Sums> {
        let mut sums = Sums::default();
        let mut scan = self.reader.scan_conversation(vec![(self.tally.after + 1, self.head)]);
        while let Some(entry) = scan.next(io).await? {
            if let Some(bill) = Bill::of(&entry).filter(|_| period.contains(entry.time)) {
                sums.add(&bill, steps);
            }
        }
        Ok(sums)
    }

    async fn before(&self, io: &Io, time: u64) -> Result<Sums> {
        match self.tally.times {
            Some((earliest, latest)) if earliest < time && time <= latest => {}
            Some((earliest, _)) if earliest < time => return Ok(self.tally.sums.clone()),
            _ => return Ok(Sums::default()),
        }
        let (mut seq, mut sums) = self.checkpoint_before(io, time).await;
        while seq < self.head {
            let end = self.head.min((seq / SEGMENT_ENTRIES + 1) * SEGMENT_ENTRIES);
            let mut scan = self.reader.scan_conversation(vec![(seq + 1, end)]);
            while let Some(entry) = scan.next(io).await? {
                match Bill::of(&entry) {
                    Some(bill) if entry.time < time => sums.add(&bill, &SIZE_STEPS),
                    Some(_) if entry.time - time >= self.tally.lag_ms => return Ok(sums),
                    _ => {}
                }
            }
            seq = end;
        }
        Ok(sums)
    }

    /// The `seq` and the sums of a checkpoint with only bills before `time`: the last one, unless some are missing.
    async fn checkpoint_before(&self, io: &Io, time: u64) -> (u64, Sums) {
        let mut found = (self.tally.after, Sums::default());
        let (mut low, mut high) = (self.tally.after / SEGMENT_ENTRIES, self.head / SEGMENT_ENTRIES);
        while low < high {
            let middle = high - (high - low) / 2;
            match lookup::checkpoint(io, &self.reader, middle * SEGMENT_ENTRIES).await {
                Some(State { head, tally, .. }) if !tally.is_lost && tally.latest() < Some(time) => {
                    (low, found) = (middle, (head, tally.sums));
                }
                _ => high = middle - 1,
            }
        }
        found
    }
}
