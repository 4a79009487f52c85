//! What a log file holds, from its bytes alone. wasm/ts/stores/file/log.ts reads it by the same rules.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;

use anyhow::{Result, ensure};
use turnlog_core::protocol::Page;

use super::lines::{BatchLines, CARD_START, Commit, HEADER_BYTES_MAX, is_record, parse_card, parse_header};
use super::scanner::{Anchor, CHUNK_BYTES, Found, Scanner};
use super::seal::Seal;
use crate::request::{Range, text_of};

const CARD_BYTES_MAX: u64 = 128 << 10;
const SALVAGE_BYTES_MAX: u64 = 128 << 20;
const CUT_AT_START: &str = "The file is cut or damaged inside its first batch.";
const MOVED: &str =
    "A batch is not at the offset that it was written for: the file was edited, or a write was cut short.";

type Lines = HashMap<u64, String>;

/// A file, and all that an append or a read of what is new needs to know of it.
#[derive(Clone)]
pub struct Log<'a> {
    pub file: Scanner<'a>,
    pub id: String,
    header_end: u64,
    /// The last batch that counts. Without one the log is unusable.
    pub commit: Option<Commit>,
    /// The end of the last commit line of any kind.
    pub end: u64,
    /// Set if the last batch closes the file.
    pub seal: Option<Seal>,
    damage: Damage,
}

impl<'a> Log<'a> {
    pub fn of(file: &'a File) -> Result<Self> {
        let (file, damage) = (Scanner::new(file)?, Damage::default());
        let mut log = Self { file, id: String::new(), header_end: 0, commit: None, end: 0, seal: None, damage };
        if let Some(header) = parse_header(&file.bytes(0, HEADER_BYTES_MAX)?)? {
            (log.id, log.header_end) = header;
            log.commit = file.last_in_place()?;
            log.end = log.commit.map_or(log.header_end, |commit| commit.end);
            for found in file.batches(log.tail()) {
                let found = found?;
                log.damage.inspect(&found);
                log.commit = if found.counts() { Some(found.commit) } else { log.commit };
                log.end = found.commit.end;
            }
            log.damage.stray(log.end, file.size);
        }
        match log.commit {
            Some(commit) => log.seal = Seal::read(file, commit)?,
            None => log.damage = Damage(vec![CUT_AT_START.into()]),
        }
        Ok(log)
    }

    pub fn tail(&self) -> Anchor {
        Anchor { offset: self.end, head: self.commit.map_or(0, |commit| commit.last) }
    }

    /// What a listing shows.
    pub fn time(&self) -> u64 {
        self.commit.map_or(0, |commit| commit.time)
    }

    /// Adds a batch to a file that is open for appending. It may not count.
    pub fn write(&self, lines: &BatchLines) -> Result<Commit> {
        let (bytes, commit) = lines.encode(self.file.size, self.commit.map_or(0, |last| last.card))?;
        let mut file = self.file.file;
        // A second write for the rest could land after another process's batch.
        ensure!(file.write(&bytes)? == bytes.len(), "Only part of a batch fitted in the file. Free some disk space.");
        Ok(commit)
    }

    /// Whether the batch that was just written counts.
    pub fn has_won(&self, commit: Commit) -> Result<bool> {
        let now = Scanner::new(self.file.file)?;
        if now.size == commit.end {
            return Ok(true);
        }
        let winner = now.batches(self.tail()).find(|found| found.as_ref().map_or(true, Found::counts));
        Ok(winner.transpose()?.is_some_and(|winner| winner.commit.nonce == commit.nonce))
    }

    pub fn page(mut self, range: &Range) -> Result<Page> {
        let head = self.tail().head;
        let mut run = Run { range, head, records: Vec::new(), bytes: 0 };
        if !run.is_full() {
            for found in self.file.batches(self.locate(range.from)?) {
                let found = found?;
                let reach = if found.counts() { found.commit.last } else { found.after.head + 1 };
                if reach < range.from {
                    continue;
                }
                self.damage.inspect(&found);
                if found.counts() {
                    let lines = self.intact_lines(&found, &run)?.map_or_else(|| self.salvaged_lines(&found), Ok)?;
                    run.take(found.commit.last, lines);
                }
                if run.is_full() {
                    break;
                }
            }
            run.take(head, Lines::new());
        }
        Ok(Page { log_id: self.id, head, records: run.records, damage: self.damage.0 })
    }

    /// The latest card that can be read.
    pub fn card(&self) -> Result<Option<String>> {
        let mut card = self.card_at(self.commit.map_or(0, |commit| commit.card))?;
        if card.is_none() {
            for found in self.file.batches(Anchor { offset: self.header_end, head: 0 }) {
                let found @ Found { commit, after } = found?;
                if found.counts() && commit.card == commit.at {
                    let start = commit.start.saturating_sub(commit.bytes);
                    card = self.card_at(start)?.or(self.card_at(after.offset)?).or(card);
                }
            }
        }
        Ok(card)
    }

    fn card_at(&self, offset: u64) -> Result<Option<String>> {
        for length in [HEADER_BYTES_MAX, CARD_BYTES_MAX] {
            let bytes = self.file.bytes(offset, offset + length)?;
            let mut lines = bytes.split(|byte| *byte == b'\n').skip(1);
            if let (Some(line), Some(_)) = (lines.next(), lines.next()) {
                return Ok(parse_card(line));
            }
        }
        Ok(None)
    }

    /// A point shortly before the record `seq`. Interpolation is quick; bisection in between bounds the worst case.
    fn locate(&self, seq: u64) -> Result<Anchor> {
        let (mut low, mut high) = (Anchor { offset: self.header_end, head: 0 }, self.tail());
        for round in 0.. {
            let span = high.offset.saturating_sub(low.offset);
            if span <= CHUNK_BYTES || low.head + 1 >= seq {
                break;
            }
            let records = high.head.saturating_sub(low.head).max(1);
            let share = if round % 3 == 2 { 0.5 } else { (seq - 1 - low.head) as f64 / records as f64 };
            let probe = low.offset + ((share.min(1.0) * span as f64) as u64).saturating_sub(CHUNK_BYTES / 8);
            match self.file.in_place(probe, high.offset).next().transpose()? {
                None => high.offset = probe,
                Some(commit) if commit.last < seq => low = Anchor { offset: commit.end, head: commit.last },
                Some(commit) if commit.seq < seq => return Ok(Anchor { offset: commit.at, head: commit.seq - 1 }),
                Some(commit) => high = Anchor { offset: probe.min(commit.at), head: commit.seq - 1 },
            }
        }
        Ok(low)
    }

    /// Those of the batch's records that `run` has room for, by `seq`, if its lines are where its commit says.
    fn intact_lines(&self, Found { commit, after }: &Found, run: &Run) -> Result<Option<Lines>> {
        if commit.start < after.offset + commit.bytes || commit.seq != after.head + 1 {
            return Ok(None);
        }
        let body = self.file.bytes(commit.start - commit.bytes, commit.start)?;
        let records = split(&body).skip(usize::from(body.starts_with(CARD_START)));
        let (mut lines, mut bytes, mut last) = (Lines::new(), run.bytes, after.head);
        for record in records {
            last += 1;
            // An import's batch can be larger than a page.
            if last >= run.next_seq() && run.range.wants_more(run.records.len() + lines.len(), bytes) {
                bytes += record.len();
                lines.insert(last, text_of(record));
            }
        }
        Ok((body.starts_with(b"\n") && last == commit.last).then_some(lines))
    }

    /// A record that names its `seq` goes there, so that one broken line does not displace all that follow it.
    fn salvaged_lines(&self, Found { commit, after }: &Found) -> Result<Lines> {
        let body = self.file.bytes(after.offset.max(commit.start.saturating_sub(SALVAGE_BYTES_MAX)), commit.start)?;
        let (mut lines, mut seq) = (Lines::new(), after.head);
        for line in split(&body).map(|line| line.strip_suffix(b"\r").unwrap_or(line)).filter(|line| is_record(line)) {
            let named = named_seq(line).filter(|named| (after.head + 1..=commit.last).contains(named));
            seq = named.unwrap_or(seq + 1);
            if named.is_some() || !lines.contains_key(&seq) {
                lines.insert(seq, text_of(line));
            }
        }
        Ok(lines)
    }
}

fn split(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = bytes.strip_prefix(b"\n").unwrap_or(bytes);
    std::iter::from_fn(move || {
        let line = &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())];
        let is_line = !rest.is_empty();
        rest = rest.get(line.len() + 1..).unwrap_or_default();
        is_line.then_some(line)
    })
}

fn named_seq(line: &[u8]) -> Option<u64> {
    let rest = line.strip_prefix(b"{\"seq\":")?;
    let digits = &rest[..memchr::memchr(b',', rest)?];
    str::from_utf8(digits).ok().filter(|_| digits.iter().all(u8::is_ascii_digit))?.parse().ok()
}

/// The records of a page so far.
struct Run<'a> {
    range: &'a Range,
    head: u64,
    records: Vec<String>,
    bytes: usize,
}

impl Run<'_> {
    fn next_seq(&self) -> u64 {
        self.range.from + self.records.len() as u64
    }

    fn is_full(&self) -> bool {
        self.next_seq() > self.head || !self.range.wants_more(self.records.len(), self.bytes)
    }

    fn take(&mut self, up_to: u64, mut lines: Lines) {
        while !self.is_full() && self.next_seq() <= up_to {
            let record = lines.remove(&self.next_seq()).unwrap_or_default();
            self.bytes += record.len().max(1);
            self.records.push(record);
        }
    }
}

#[derive(Clone, Default)]
struct Damage(Vec<String>);

impl Damage {
    fn inspect(&mut self, found: &Found) {
        self.stray(found.after.offset, found.commit.start.saturating_sub(found.commit.bytes));
        if found.counts() && !found.commit.is_in_place() {
            self.add(MOVED.into());
        }
    }

    fn stray(&mut self, start: u64, end: u64) {
        if end > start {
            self.add(format!(
                "Offsets {start} to {end} belong to no whole batch: a write was cut short, or the file was cut or edited."
            ));
        }
    }

    fn add(&mut self, message: String) {
        if !self.0.contains(&message) {
            self.0.push(message);
        }
    }
}
