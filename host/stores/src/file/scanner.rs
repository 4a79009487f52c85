//! Finds the batches in a file. It reads only up to the size that it first saw, because those bytes never change.

use std::fs::File;
use std::io::{Read, Result, Seek, SeekFrom};

use memchr::memmem;

use super::lines::{COMMIT_BYTES_MAX, COMMIT_START, Commit};

pub const CHUNK_BYTES: u64 = 64 << 10;

/// A point between batches, and the last `seq` before it.
#[derive(Clone, Copy)]
pub struct Anchor {
    pub offset: u64,
    pub head: u64,
}

pub struct Found {
    pub commit: Commit,
    pub after: Anchor,
}

impl Found {
    /// False for the loser of a race, whose `seq` an earlier batch holds.
    pub fn counts(&self) -> bool {
        self.commit.seq > self.after.head
    }
}

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    pub file: &'a File,
    pub size: u64,
}

impl<'a> Scanner<'a> {
    pub fn new(file: &'a File) -> Result<Self> {
        Ok(Self { file, size: file.metadata()?.len() })
    }

    pub fn bytes(mut self, start: u64, end: u64) -> Result<Vec<u8>> {
        let length = end.min(self.size).saturating_sub(start);
        let mut bytes = Vec::with_capacity(length as usize);
        if length > 0 {
            self.file.seek(SeekFrom::Start(start))?;
            self.file.take(length).read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }

    /// The sound commit lines that start in a range.
    fn commits(self, start: u64, end: u64) -> impl Iterator<Item = Result<Commit>> {
        (start..end).step_by(CHUNK_BYTES as usize).flat_map(move |offset| {
            let length = CHUNK_BYTES.min(end - offset);
            match self.bytes(offset, offset + length + COMMIT_BYTES_MAX) {
                Err(error) => vec![Err(error)],
                Ok(chunk) => memmem::find_iter(&chunk, COMMIT_START)
                    .take_while(|at| (*at as u64) < length)
                    .filter_map(|at| Commit::parse(&chunk[at..], offset + at as u64).map(Ok))
                    .collect(),
            }
        })
    }

    pub fn batches(self, mut after: Anchor) -> impl Iterator<Item = Result<Found>> {
        self.commits(after.offset, self.size).map(move |commit| {
            let found = Found { commit: commit?, after };
            after =
                Anchor { offset: found.commit.end, head: if found.counts() { found.commit.last } else { after.head } };
            Ok(found)
        })
    }

    pub fn in_place(self, start: u64, end: u64) -> impl Iterator<Item = Result<Commit>> {
        self.commits(start, end).filter(|commit| commit.as_ref().map_or(true, Commit::is_in_place))
    }

    pub fn last_in_place(self) -> Result<Option<Commit>> {
        let (mut end, mut length) = (self.size, COMMIT_BYTES_MAX);
        while end > 0 {
            let start = end.saturating_sub(length);
            if let Some(commit) = self.in_place(start, end).last() {
                return commit.map(Some);
            }
            (end, length) = (start, CHUNK_BYTES);
        }
        Ok(None)
    }
}
