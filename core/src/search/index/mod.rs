//! What a full-text index holds, for a search of many logs.
//!
//! A stretch of a log is cut into [words](words), and each word is listed once with the entries that have it. The lists
//! are packed into rows of a few hundred bytes. A database finds a row by its [`Keys`], which are hashes of how its
//! words begin. The query then judges the words themselves, by the rules that it has for a text. So a common word costs
//! a row for each stretch, and not one for each entry.

mod keys;
mod numbers;
mod outline;
mod postings;
mod vocabulary;
pub(super) mod words;

pub use keys::Keys;
pub use outline::{Outline, Shape};
pub use postings::Postings;
pub use vocabulary::Vocabulary;

/// Stands for the words of an entry that has too many to list. Every search finds it, and reads that entry.
const UNLISTED: &[u8] = b"!";
/// A word's count in one entry stops here, as its worth does.
const COUNT_MAX: u64 = 6;
/// The number of values of a [sequel](words::sequel).
const SEQUELS: u8 = 56;
/// A word's sequels in one entry are the digits of a number, each counted from 1. Zero stands for too many to list.
const SEQUELS_BASE: u64 = SEQUELS as u64 + 1;

#[cfg(test)]
mod tests;
