//! The lines of a log file, which docs/stores.md describes. Every line but the first starts with its line feed.

use std::io::Write;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::request::Batch;

const FILE_VERSION: u32 = 1;
pub const HEADER_BYTES_MAX: u64 = 1024;
pub const COMMIT_START: &[u8] = b"\n{\"commit\":[";
pub const COMMIT_BYTES_MAX: u64 = 160;
pub const CARD_START: &[u8] = b"\n{\"card\":";
// What JavaScript's numbers hold exactly. Sums of such numbers cannot overflow.
const NUMBER_MAX: u64 = 1 << 53;

/// The line that ends a batch.
#[derive(Clone, Copy)]
pub struct Commit {
    /// The batch's first `seq`, and its last.
    pub seq: u64,
    pub last: u64,
    /// The offset that the batch was written for, and its length without this line.
    pub at: u64,
    pub bytes: u64,
    pub time: u64,
    /// The offset of the log's latest card.
    pub card: u64,
    /// Tells apart equal batches of two writers.
    pub nonce: u32,
    /// Where this line was found.
    pub start: u64,
    pub end: u64,
}

impl Commit {
    /// Whether the batch lies at the offset that it was written for. Then it lost no race, so it counts whatever
    /// precedes it.
    pub fn is_in_place(&self) -> bool {
        self.at + self.bytes == self.start
    }

    fn line(&self) -> String {
        let Self { seq, last, at, bytes, time, card, nonce, .. } = self;
        let count = last + 1 - seq;
        let signed = format!("\n{{\"commit\":[{seq},{count},{at},{bytes},{time},{card},\"{nonce:08x}");
        format!("{signed}{:08x}\"]}}", checksum(&signed))
    }

    /// `text` was found at the offset `start`. What follows the line in it does not matter.
    pub fn parse(text: &[u8], start: u64) -> Option<Self> {
        let list = text.get(COMMIT_START.len() - 1..)?;
        let (seq, count, at, bytes, time, card, tag): (u64, u64, u64, u64, u64, u64, &str) = leading_json(list)?.0;
        if seq == 0 || count == 0 || [seq, count, at, bytes, card].iter().any(|number| *number > NUMBER_MAX) {
            return None;
        }
        let nonce = u32::from_str_radix(tag.get(..8)?, 16).ok()?;
        let commit = Self { seq, last: seq + count - 1, at, bytes, time, card, nonce, start, end: start };
        let line = commit.line();
        text.starts_with(line.as_bytes()).then_some(Self { end: start + line.len() as u64, ..commit })
    }
}

/// The JSON value that `text` starts with, and its length.
fn leading_json<'a, T: Deserialize<'a>>(text: &'a [u8]) -> Option<(T, u64)> {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter();
    Some((values.next()?.ok()?, values.byte_offset() as u64))
}

/// FNV-1a. Records carry checksums of their own.
fn checksum(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// The log's id and the header's length, if `text` starts with a header.
pub fn parse_header(text: &[u8]) -> Result<Option<(String, u64)>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Header {
        turnlog_file: u32,
        log_id: Option<String>,
    }
    let Some((Header { turnlog_file: version, log_id }, length)) = leading_json(text) else { return Ok(None) };
    ensure!(
        version <= FILE_VERSION,
        "The file has Turnlog's layout version {version}; this release knows {FILE_VERSION}. Upgrade Turnlog."
    );
    Ok(log_id.filter(|_| version == FILE_VERSION).map(|log_id| (log_id, length)))
}

/// The card in a line that is given without its line feed.
pub fn parse_card(line: &[u8]) -> Option<String> {
    serde_json::from_slice(line.strip_prefix(&CARD_START[1..])?.trim_ascii_end().strip_suffix(b"}")?).ok()
}

pub fn is_record(line: &[u8]) -> bool {
    !line.is_empty() && !line.starts_with(&COMMIT_START[1..]) && !line.starts_with(&CARD_START[1..])
}

/// Tells a log whose header was cut or edited from somebody else's file.
pub fn resembles_log(start: &[u8]) -> bool {
    const MARK: &[u8] = br#"{"turnlogFile""#;
    memchr::memmem::find(start, MARK).is_some() || MARK.starts_with(start)
}

pub fn encode_header(log_id: &str) -> Result<Vec<u8>> {
    Ok(format!("{{\"turnlogFile\":{FILE_VERSION},\"logId\":{}}}", serde_json::to_string(log_id)?).into_bytes())
}

/// A new file. Its first record is a batch by itself, so that a file cut anywhere after that is still a log.
pub fn encode_log(batch: &Batch) -> Result<Vec<u8>> {
    let mut file = encode_header(&batch.log_id)?;
    let (records, rest) = batch.records.split_at(batch.records.len().min(1));
    let (bytes, commit) = BatchLines { records, ..BatchLines::of(batch) }.encode(file.len() as u64, 0)?;
    file.extend(bytes);
    if !rest.is_empty() {
        let second = BatchLines { seq: 2, records: rest, card: None, ..BatchLines::of(batch) };
        file.extend(second.encode(commit.end, commit.card)?.0);
    }
    Ok(file)
}

/// A batch as it goes into the file.
pub struct BatchLines<'a> {
    pub seq: u64,
    pub records: &'a [String],
    pub card: Option<&'a str>,
    pub time: u64,
    /// The batch keeps the place of its records, and has no line for them.
    pub is_lost: bool,
}

impl<'a> BatchLines<'a> {
    pub fn of(batch: &'a Batch) -> Self {
        Self { seq: batch.seq, records: &batch.records, card: batch.card.as_deref(), time: batch.time, is_lost: false }
    }

    pub fn encode(&self, at: u64, card_at: u64) -> Result<(Vec<u8>, Commit)> {
        let records_bytes: usize = self.records.iter().map(|record| record.len() + 1).sum();
        let mut out = Vec::with_capacity(records_bytes + COMMIT_BYTES_MAX as usize);
        if let Some(card) = self.card {
            write!(out, "\n{{\"card\":{}}}", serde_json::to_string(card)?)?;
        }
        for record in self.records.iter().filter(|_| !self.is_lost) {
            ensure!(is_record(record.as_bytes()), "A batch is one or more lines of records.");
            out.push(b'\n');
            out.extend(record.as_bytes());
        }
        let bytes = out.len() as u64;
        let commit = Commit {
            seq: self.seq,
            last: self.seq + self.records.len() as u64 - 1,
            at,
            bytes,
            time: self.time.min(NUMBER_MAX),
            card: if self.card.is_some() { at } else { card_at },
            nonce: fastrand::u32(..),
            start: at + bytes,
            end: 0,
        };
        out.extend(commit.line().as_bytes());
        let end = at + out.len() as u64;
        Ok((out, Commit { end, ..commit }))
    }
}
