//! The record that closes a file while its successor is made. docs/stores.md describes the steps.

use std::io::Result;

use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

use super::lines::Commit;
use super::scanner::Scanner;

/// Any entry's record is longer, so an append seldom has to look.
const SEAL_BYTES_MAX: u64 = 115;

#[derive(Clone, Deserialize)]
pub struct Seal {
    /// The `seq` of the log's last own record.
    pub head: u64,
    /// Names the file that says what changes.
    pub plan: String,
    /// Names the successor, once it is whole. Empty until then.
    pub next: String,
}

impl Seal {
    /// With a record's checksum, a release that knows no seals refuses the log, and does not append after it.
    pub fn encode(&self, seq: u64) -> String {
        let Self { head, plan, next } = self;
        let text = format!(r#"{{"seq":{seq},"type":"replacing","head":{head},"plan":"{plan}","next":"{next}""#);
        format!(r#"{text},"sum":"{:08x}"}}"#, xxh3_64(text.as_bytes()) as u32)
    }

    /// The seal that is the batch of `commit`, if it is one.
    pub fn read(file: Scanner, commit: Commit) -> Result<Option<Self>> {
        if commit.bytes > SEAL_BYTES_MAX.min(commit.start) {
            return Ok(None);
        }
        let line = file.bytes(commit.start - commit.bytes, commit.start)?;
        Ok(serde_json::from_slice(&line).ok().filter(|seal: &Self| {
            let are_tokens = is_token(&seal.plan) && (seal.next.is_empty() || is_token(&seal.next));
            are_tokens && seal.head < commit.seq && line.trim_ascii() == seal.encode(commit.seq).as_bytes()
        }))
    }
}

/// Eight random hex digits.
pub fn token() -> String {
    format!("{:08x}", fastrand::u32(..))
}

fn is_token(text: &str) -> bool {
    text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
