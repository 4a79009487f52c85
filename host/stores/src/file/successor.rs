//! Writes the file that takes the place of a sealed one.

use std::fs::File;
use std::io::Write;

use anyhow::Result;
use turnlog_core::Address;
use turnlog_core::protocol::Replacement;

use super::lines::{BatchLines, encode_header, is_record};
use super::log::Log;
use crate::Range;

const PAGE_BYTES: u32 = 4 << 20;
/// To read one record is to read its batch.
const BATCH_BYTES: usize = 16 << 10;

/// The new file so far. Only what counts in the old one is copied.
pub struct Successor<'a> {
    old: &'a Log<'a>,
    /// The `seq` of the old log's last own record.
    head: u64,
    changes: &'a [(u64, String)],
    card: String,
    file: &'a File,
    seq: u64,
    end: u64,
    card_at: u64,
}

impl<'a> Successor<'a> {
    /// With its plan lost, the log is written again as it was, which opens it.
    pub fn begin(mut file: &'a File, old: &'a Log, head: u64, plan: Option<&'a Replacement>) -> Result<Self> {
        let (log_id, changes, card) = match plan {
            Some(plan) => (&plan.new_log_id, &plan.records[..], plan.card.clone()),
            None => (&old.id, &[][..], old.card()?.unwrap_or_default()),
        };
        let header = encode_header(log_id)?;
        file.write_all(&header)?;
        Ok(Self { old, head, changes, card, file, seq: 1, end: header.len() as u64, card_at: 0 })
    }

    /// False once there is no page left.
    pub fn write_page(&mut self) -> Result<bool> {
        let count = (self.head + 1).saturating_sub(self.seq).try_into().unwrap_or(u32::MAX);
        let range = Range { address: Address::from(""), from: self.seq, count, max_bytes: PAGE_BYTES };
        let mut records = if count == 0 { Vec::new() } else { self.old.clone().page(&range)?.records };
        for (seq, record) in self.changes.iter().filter(|(seq, _)| *seq >= self.seq) {
            let index = (seq - self.seq) as usize;
            match records.get_mut(index) {
                Some(old) => old.clone_from(record),
                None if count == 0 && index == 0 => records.push(record.clone()),
                None => break,
            }
        }
        let mut rest = &records[..];
        while !rest.is_empty() {
            let batch;
            (batch, rest) = rest.split_at(self.batch_length(rest));
            self.write_batch(batch)?;
        }
        Ok(!records.is_empty())
    }

    /// The log's first record is a batch by itself, and so is each run of lost ones.
    fn batch_length(&self, records: &[String]) -> usize {
        let mut room = if self.seq == 1 { 0 } else { BATCH_BYTES };
        let joins = |pair: &&[String]| {
            room = room.saturating_sub(pair[0].len());
            room > 0 && is_record(pair[0].as_bytes()) == is_record(pair[1].as_bytes())
        };
        1 + records.windows(2).take_while(joins).count()
    }

    fn write_batch(&mut self, records: &[String]) -> Result<()> {
        let (card, is_lost) = ((self.seq == 1).then_some(&*self.card), !is_record(records[0].as_bytes()));
        let lines = BatchLines { seq: self.seq, records, card, time: self.old.time(), is_lost };
        let (bytes, commit) = lines.encode(self.end, self.card_at)?;
        (self.seq, self.end, self.card_at) = (commit.last + 1, commit.end, commit.card);
        Ok(self.file.write_all(&bytes)?)
    }
}
