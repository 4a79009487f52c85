//! The user's words, ranked by what they say about what the user wants.
//!
//! A message is split into passages, each passage gets a rank, and the [`Ledger`] keeps the best of them from one
//! compaction to the next. A digest quotes as many as it has room for.

mod cues;
mod first_request;
mod ledger;
mod passages;
mod quotes;
mod rank;
mod repeats;
mod script;
mod sequels;
#[cfg(test)]
mod tests;

pub use ledger::Ledger;
pub use quotes::Quotes;
pub use rank::is_routine;

/// The positions below `count`, by their keys and then by themselves.
fn sorted(count: usize, key: &dyn Fn(usize) -> [u64; 3]) -> Vec<usize> {
    let mut keyed: Vec<_> = (0..count).map(|at| (key(at), at)).collect();
    keyed.sort_unstable();
    keyed.into_iter().map(|(_, at)| at).collect()
}
