//! Finds what the user said later on the subject of a rule. It may take the rule back, so it must last as long.

use super::script::is_unspaced;
use crate::model::compaction::{Rank, Remark};
use crate::model::hash::hash;

/// A longer rule has no one subject.
const RULE_STEMS_MAX: usize = 8;
const RULES_MAX: usize = 100;

/// For each of the newest rules, the position of the first later remark that uses most of its words.
pub fn sequels(remarks: &[Remark]) -> Vec<usize> {
    let stems: Vec<_> =
        remarks.iter().map(|it| if it.rank <= Rank::Statement { stems(&it.text) } else { Vec::new() }).collect();
    let is_rule = |at: &usize| remarks[*at].rank == Rank::Rule && stems[*at].len() <= RULE_STEMS_MAX;
    let sequel = |rule: usize| {
        (rule + 1..remarks.len()).filter(|later| remarks[*later].seq > remarks[rule].seq).find(|later| {
            let shared = stems[rule].iter().filter(|stem| stems[*later].contains(stem)).count();
            shared >= 2 && 3 * shared >= 2 * stems[rule].len()
        })
    };
    (0..remarks.len()).rev().filter(is_rule).take(RULES_MAX).filter_map(sequel).collect()
}

/// The first four letters of each word that has so many, and each character of a script without spaces.
fn stems(text: &str) -> Vec<u64> {
    let lower = text.to_lowercase();
    let words = lower.split(|character: char| !character.is_alphanumeric() || is_unspaced(character));
    let starts = words.filter_map(|word| word.char_indices().nth(3).map(|(at, last)| &word[..at + last.len_utf8()]));
    starts.chain(lower.matches(is_unspaced)).map(hash).collect()
}
