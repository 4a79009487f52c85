//! The storage effects, checked once and shaped so that each can be passed on whole.

use anyhow::{Result, bail, ensure};
use turnlog_core::Address;
use turnlog_core::protocol::Effect;

use crate::listing::{Listing, Place};

pub enum Request {
    Query(Query),
    Change(Change),
}

pub enum Query {
    Read(Range),
    Get { address: Address, name: String },
    List(Listing),
}

pub enum Change {
    Append(Batch),
    Put(Value),
    Delete(Address),
}

pub struct Range {
    pub address: Address,
    pub from: u64,
    pub count: u32,
    pub max_bytes: u32,
}

pub struct Batch {
    pub address: Address,
    pub log_id: String,
    pub seq: u64,
    pub records: Vec<String>,
    pub time: u64,
    pub card: Option<String>,
}

pub struct Value {
    pub address: Address,
    pub log_id: String,
    pub name: String,
    pub text: String,
    pub durable: bool,
}

impl Range {
    /// Whether a page of this size has room for one more record.
    pub fn wants_more(&self, records: usize, bytes: usize) -> bool {
        records < self.count as usize && bytes <= self.max_bytes as usize
    }
}

impl TryFrom<Effect> for Request {
    type Error = anyhow::Error;

    fn try_from(effect: Effect) -> Result<Self> {
        Ok(match effect {
            Effect::Read { address, from, count, max_bytes } => {
                Self::Query(Query::Read(Range { address, from: from.max(1), count, max_bytes }))
            }
            Effect::Get { address, name } => Self::Query(Query::Get { address, name: checked_name(name)? }),
            Effect::List { tenant, workspace, limit, cursor } => {
                let after = cursor.as_deref().filter(|cursor| !cursor.is_empty()).map(Place::parse).transpose()?;
                Self::Query(Query::List(Listing { tenant, workspace, limit, after }))
            }
            Effect::Append { address, log_id, seq, records, time, card } => {
                let is_line =
                    |record: &String| !record.is_empty() && memchr::memchr(b'\n', record.as_bytes()).is_none();
                ensure!(!records.is_empty() && records.iter().all(is_line), "A batch is one or more lines.");
                Self::Change(Change::Append(Batch { address, log_id, seq, records, time, card }))
            }
            Effect::Put { address, log_id, name, value, durable } => {
                Self::Change(Change::Put(Value { address, log_id, name: checked_name(name)?, text: value, durable }))
            }
            Effect::Delete { address } => Self::Change(Change::Delete(address)),
            _ => bail!("A store performs storage effects only."),
        })
    }
}

/// A value's name becomes a file's, and it comes from a sandbox.
fn checked_name(name: String) -> Result<String> {
    let is_plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    ensure!(is_plain && (1..=100).contains(&name.len()), "A value's name must match [a-z0-9-]{{1,100}}.");
    Ok(name)
}

/// Stored bytes as the text of a reply. Damage is passed on, for the core to find and name by its checksum.
pub fn text_of(bytes: &[u8]) -> String {
    // The lossy conversion is several times slower on sound text.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes).into_owned(), str::to_owned)
}
