//! What a store is asked to read and write.

use turnlog_core::Address;

/// The records that a read asks for.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Range {
    /// The session.
    pub address: Address,
    /// The `seq` of the first record wanted. A log's first is 1.
    pub from: u64,
    /// The most records wanted.
    pub count: u32,
    /// Stop once the records pass this size. The first is given whatever its size.
    pub max_bytes: u32,
}

impl Range {
    /// Whether a page of this size has room for one more record.
    pub fn wants_more(&self, records: usize, bytes: usize) -> bool {
        records < self.count as usize && bytes <= self.max_bytes as usize
    }
}

/// Records to append, all or none.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Batch {
    /// The session.
    pub address: Address,
    /// The batch lands only on the log with this id.
    pub log_id: String,
    /// The batch lands only if this is the log's next `seq`. 1 creates the log.
    pub seq: u64,
    /// One or more lines of JSON.
    pub records: Vec<String>,
    /// Milliseconds since 1970, for listings.
    pub time: u64,
    /// What listings show from this batch on. The first batch always has one.
    pub card: Option<String>,
}

/// A named text beside a log, such as a snapshot or a part of an image.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Value {
    /// The session.
    pub address: Address,
    /// The value is kept only for the log with this id.
    pub log_id: String,
    /// Matches `[a-z0-9-]{1,100}`.
    pub name: String,
    /// What to keep.
    pub text: String,
    /// False for a cache, which need not be synced.
    pub durable: bool,
}

/// Stored bytes as the text of a reply. Damage is passed on, for the core to find and name by its checksum.
#[allow(dead_code, reason = "only the stores behind some features read bytes")]
pub fn text_of(bytes: &[u8]) -> String {
    // The lossy conversion is several times slower on sound text.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes).into_owned(), str::to_owned)
}
