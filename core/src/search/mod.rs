//! Matching and ranking text. It knows no log: the caller hands it texts, in the order in which they were said.
//!
//! A literal search needs only a [`Phrase`]. A ranked one has two rounds. A [`Query`] skims the raw JSON of every entry,
//! and a [`Shortlist`] keeps the most promising. The query then reads the text of those few, and gives each a [`Rank`].

mod accents;
mod finder;
pub mod index;
mod phrase;
mod plain;
mod query;
mod reading;
mod score;
mod shortlist;
mod stem;
mod terms;

pub use phrase::{Phrase, contains, position};
pub use plain::Simplifier;
pub use query::{Exactness, Query};
pub use score::{Rank, Rarity, Voice};
pub use shortlist::{Candidate, Shortlist};

#[cfg(test)]
mod tests;
