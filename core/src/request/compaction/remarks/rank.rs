//! Ranks the passages of one message by what they say about the user's wishes.

use super::cues::Cues;
use super::passages::{Passage, sentences};
use super::repeats::Repeats;
use super::script::{has_foreign_letters, length};
use super::sorted;
use crate::model::compaction::Rank;

/// Less than this is a word or two, which mean nothing without what they answered.
const STATEMENT_LENGTH_MIN: usize = 12;
const WORD_LENGTH_MAX: usize = 5;
const LEANING_LENGTH_MAX: usize = 20;
const TAG_LENGTH_MAX: usize = 7;
/// Up to this much prose, a message was most likely typed, and every sentence of it is meant.
const TYPED_LENGTH_MAX: usize = 700;
/// How much of one message may hold a rank, so that a pasted manual cannot push out all that the user said before.
const ALLOWANCE: usize = 400;
/// The same for a message that is mostly rules.
const RULES_ALLOWANCE: usize = 2000;
/// What harnesses write in the user's role with no tag around it.
const HARNESS_STARTS: &[&str] = &["[Request interrupted", "Caveat: The messages below", "This is the Gemini CLI."];

/// Whether the message says nothing by itself: assent, a greeting, a bare slash command or a harness's notice.
pub fn is_routine(message: &str) -> bool {
    let mut words = message.split_whitespace();
    let command = words.next().and_then(|first| first.strip_prefix('/'));
    let is_command =
        command.is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_:".contains(&byte)));
    let arguments: usize = words.take(STATEMENT_LENGTH_MIN).map(length).sum();
    (is_command && arguments < 2 * STATEMENT_LENGTH_MIN && !Cues::of(message).is_rule)
        || HARNESS_STARTS.iter().any(|start| message.starts_with(start))
        || (message.len() < 200 && !Cues::of(message).has_substance)
}

/// The rank of each passage, and whether it is buried in a long text that the user may not have written. A message that
/// `interrupts` the assistant corrects it, whatever its words.
pub fn ranks(passages: &[Passage], interrupts: bool) -> (Vec<Rank>, Vec<bool>) {
    let (mut ranks, requests): (Vec<_>, Vec<_>) = passages.iter().map(own_rank).unzip();
    if let ([passage], [rank]) = (passages, &mut ranks[..]) {
        if length(&passage.text) <= WORD_LENGTH_MAX {
            *rank = Rank::Aside.max(*rank);
        } else if interrupts && passage.is_prose {
            *rank = Rank::Wish.min(*rank);
        }
        return (ranks, vec![false]);
    }
    let mut repeats = Repeats::default();
    for (passage, rank) in passages.iter().zip(&mut ranks).filter(|(_, rank)| **rank < Rank::Pasted) {
        *rank = rank.lowered(repeats.is_repeat(&passage.text).into());
    }
    inherit(passages, &mut ranks);

    let length_down_to = |least: Rank| -> usize {
        passages.iter().zip(&ranks).filter(|(_, rank)| **rank <= least).map(|(it, _)| length(&it.text)).sum()
    };
    let (prose, rules) = (length_down_to(Rank::Detail), length_down_to(Rank::Rule));
    let stands_out = standing_out(passages, &requests);
    for (rank, stands_out) in ranks.iter_mut().zip(&stands_out) {
        // Any long text has a "not" or a "should" here and there.
        if prose > TYPED_LENGTH_MAX && *rank > Rank::Rule && !stands_out {
            *rank = rank.lowered(if *rank == Rank::Wish { 1 } else { 2 });
        }
    }
    let is_own = prose <= TYPED_LENGTH_MAX || 2 * rules >= prose;
    let allowance = if is_own { RULES_ALLOWANCE } else { ALLOWANCE };
    let from_ends = |at: usize| at.min(passages.len() - 1 - at) as u64;
    // The passages that stand out have an allowance of their own.
    let mut taken = [0; 2];
    for at in sorted(passages.len(), &|at| [ranks[at] as u64, from_ends(at), 0]) {
        let taken = &mut taken[usize::from(stands_out[at])];
        ranks[at] = ranks[at].max(Rank::Rule.lowered(*taken / allowance));
        *taken += length(&passages[at].text);
    }
    let is_buried =
        ranks.iter().zip(stands_out).map(|(rank, stands_out)| *rank == Rank::Rule && !is_own && !stands_out);
    let is_buried = is_buried.collect();
    (ranks, is_buried)
}

/// The rank of a passage's best sentence, and whether that asks for something.
fn own_rank(passage: &Passage) -> (Rank, bool) {
    match sentences(&passage.text).into_iter().map(sentence_rank).min() {
        Some(best) if passage.is_prose => best,
        Some((Rank::Rule, _)) => (Rank::Detail, false),
        _ => (Rank::Pasted, false),
    }
}

fn sentence_rank(sentence: &str) -> (Rank, bool) {
    let sentence = sentence.trim_end();
    let (sentence, is_question) = match sentence.strip_suffix(['?', '？', '؟']) {
        // A tag such as ", okay?" does not make a question of what comes before it.
        Some(asked) => match asked.rsplit_once([',', '，', '、']) {
            Some((said, tag)) if length(tag) <= TAG_LENGTH_MAX => (said, false),
            _ => (asked, true),
        },
        None => (sentence, false),
    };
    let cues = Cues::of(sentence);
    let rank = match cues {
        Cues { has_substance: false, .. } => Rank::Routine,
        Cues { is_rule: true, .. } => Rank::Rule,
        _ if cues.is_wish || is_shouted(sentence) || has_reference(sentence) => Rank::Wish,
        _ if length(sentence) < STATEMENT_LENGTH_MIN => Rank::Aside,
        _ => Rank::Statement,
    };
    let only_asks = is_question && !cues.is_request;
    (if only_asks { rank.lowered(2).min(Rank::Aside).max(rank) } else { rank }, cues.is_request)
}

/// An order's number, a telephone number or a mail address cannot be worked out again.
fn has_reference(text: &str) -> bool {
    let is_number = |run: &[u8]| run.iter().all(u8::is_ascii_digit);
    let is_address = |run: &[u8]| run[1] == b'@' && run[0].is_ascii_alphanumeric() && run[2].is_ascii_alphabetic();
    text.as_bytes().windows(5).any(|run| is_number(run) || is_address(run))
}

fn is_shouted(text: &str) -> bool {
    text.ends_with("!!") || (!text.contains(char::is_lowercase) && text.matches(char::is_uppercase).nth(11).is_some())
}

/// Gives a list's items the rank of the line that introduces them, and a sentence that was cut the rank of its best
/// piece, as far as the pieces next to that.
fn inherit(passages: &[Passage], ranks: &mut [Rank]) {
    let own = ranks.to_vec();
    let mut heading = Rank::Routine;
    for (at, passage) in passages.iter().enumerate() {
        if passage.is_list_item && heading <= Rank::Wish {
            ranks[at] = ranks[at].min(heading);
        } else if !passage.continues {
            let introduces = passage.text.starts_with('#') || passage.text.trim_end().ends_with([':', '：']);
            heading = if introduces { own[at] } else { Rank::Routine };
        }
        // "Never delete it." means nothing without the sentence before it.
        if own[at] == Rank::Rule && at > 0 && passages[at - 1].is_prose && length(&passage.text) < LEANING_LENGTH_MAX {
            ranks[at - 1] = Rank::Rule;
        }
        if passage.continues && at > 0 {
            // A cue near a cut speaks of what follows it more often than of what precedes it.
            ranks[at] = ranks[at].min(own[at - 1]);
            ranks[at - 1] =
                ranks[at - 1].min(if passage.text.starts_with(char::is_uppercase) { own[at - 1] } else { own[at] });
        }
    }
}

/// Whether each passage is likely to be the user's own among what they pasted: it opens or closes the prose, asks for
/// something, is a sentence amid a log, or is in another language than the rest.
fn standing_out(passages: &[Passage], requests: &[bool]) -> Vec<bool> {
    let is_sentence = |passage: &Passage| passage.is_prose && length(&passage.text) >= 2 * STATEMENT_LENGTH_MIN;
    let (first, last) = (passages.iter().position(is_sentence), passages.iter().rposition(is_sentence));
    let is_foreign: Vec<_> = passages.iter().map(|passage| has_foreign_letters(&passage.text)).collect();
    let foreign_is_rare = 3 * is_foreign.iter().filter(|it| **it).count() < passages.len();
    let is_pasted = |at: usize| passages.get(at).is_some_and(|passage| !passage.is_prose);
    let stands_out = |at: usize| {
        let is_amid_log = is_sentence(&passages[at]) && is_pasted(at.wrapping_sub(1)) && is_pasted(at + 1);
        [first, last].contains(&Some(at)) || requests[at] || is_amid_log || (foreign_is_rare && is_foreign[at])
    };
    (0..passages.len()).map(stands_out).collect()
}
