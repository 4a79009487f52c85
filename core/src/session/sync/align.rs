//! Finds what a client's history shares with the log's.
//!
//! Up to the last reply that both have, only the user's words and the replies are compared, so a client may shorten,
//! mark and reword the rest. After that reply every message is compared in full, since the model is yet to answer it.

use rustc_hash::FxHashSet;

use super::exchange::{Exchange, Ids, exchanges};
use super::mark::{Mark, Source};
use crate::model::message::Role;

/// How many of the places are tried at which a client's history has the log's last reply.
const TRIM_CANDIDATES_MAX: usize = 8;

/// The client has dropped a part of the history, or put a summary in its place.
#[derive(Debug, Clone, Copy)]
pub struct Trim {
    /// The index of the first message of the part that it has kept, in each list.
    pub held: usize,
    pub given: usize,
}

#[derive(Debug, Clone, Default)]
pub struct Alignment {
    pub held: Vec<Exchange>,
    pub given: Vec<Exchange>,
    /// The index in each of those of the first exchange after the last shared reply.
    pub held_at: usize,
    pub given_at: usize,
    /// The index of the log's first mark that has to go, if one has to.
    pub cut: Option<usize>,
    /// The index of the client's first message that is new.
    pub new: usize,
    pub trim: Option<Trim>,
    /// The log's messages between the last shared reply and the next are all in the client's history.
    pub keeps_inputs: bool,
    /// The log's leading system messages go too.
    pub is_from_scratch: bool,
    pub proof: Proof,
    /// The model was given other things after the last shared reply, and nothing shows that they are the same user's.
    pub is_anothers: bool,
}

/// What shows that a history is of this log.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Proof {
    #[default]
    Name,
    /// The provider gave a call an id that both have. That vouches for what came before the call, but not for the inputs
    /// of this many shared exchanges after it, since two users may go on from one conversation.
    CallId {
        later: usize,
    },
    None,
}

impl Alignment {
    /// For a history that is known to be of this log.
    pub fn of(held_marks: &[Mark], given_marks: &[Mark]) -> Self {
        Self::new(held_marks, given_marks, Ids::MayChange, false)
    }

    /// For one that may be of another conversation, which has had the same questions and replies so far.
    pub fn of_unnamed(held_marks: &[Mark], given_marks: &[Mark], ids: Ids) -> Self {
        let alignment = Self::new(held_marks, given_marks, ids, true);
        let strict =
            alignment.has_unanswered_difference().then(|| alignment.at_first_difference(held_marks, given_marks));
        strict.flatten().unwrap_or(alignment)
    }

    /// A client rewrites only what it has had an answer to. So a history is another's if it has none of the provider's
    /// replies after a difference, or after other results only those that any user gets, such as "Done."
    fn has_unanswered_difference(&self) -> bool {
        let mut unanswered = self.shared().take_while(|(own, _)| !own.is_response);
        let mut barely_answered = self.shared().take_while(|(own, _)| !(own.is_response && own.is_telling()));
        unanswered.any(|(own, copy)| own.has_other_inputs_than(copy))
            || barely_answered.any(|(own, copy)| own.has_other_results_than(copy))
    }

    fn new(held_marks: &[Mark], given_marks: &[Mark], ids: Ids, is_unnamed: bool) -> Self {
        let (held, given) = (exchanges(held_marks), exchanges(given_marks));
        let known = HeldIds::of(&held);
        let shared = shared_start(&held, &given, ids, &known);
        let mut alignment = Self { held, given, held_at: shared, given_at: shared, ..Self::default() };
        alignment.find_trim(held_marks, given_marks, ids, &known);
        if is_unnamed {
            let later = alignment.shared().position(|(own, copy)| own.has_unique_ids_of(copy));
            alignment.proof = later.map_or(Proof::None, |later| Proof::CallId { later });
        }
        alignment.compare_ends(held_marks, given_marks);
        alignment
    }

    /// How many of the newest shared exchanges may have had another user's inputs.
    pub fn unproven(&self) -> usize {
        match self.proof {
            Proof::Name => 0,
            Proof::CallId { later } => later,
            Proof::None => self.shared().count(),
        }
    }

    /// The alignment that ends at the first unproven exchange with other inputs, if that is before this one ends. The
    /// client may have rewritten them since, or it may be another user's.
    pub fn at_first_difference(&self, held_marks: &[Mark], given_marks: &[Mark]) -> Option<Self> {
        let mut unproven = self.held_at - self.unproven()..self.held_at;
        let at = unproven.find(|at| self.trim.is_none() && self.held[*at].has_other_inputs_than(&self.given[*at]))?;
        let mut strict = Self { held_at: at, given_at: at, proof: Proof::None, ..self.clone() };
        strict.compare_ends(held_marks, given_marks);
        Some(strict)
    }

    /// The log's exchange and the client's for each shared reply, the newest first.
    pub fn shared(&self) -> impl Iterator<Item = (&Exchange, &Exchange)> {
        self.held[..self.held_at].iter().rev().zip(self.given[..self.given_at].iter().rev())
    }

    pub fn from_scratch() -> Self {
        Self { held: exchanges(&[]), given: exchanges(&[]), is_from_scratch: true, ..Self::default() }
    }

    pub fn shares_reply(&self) -> bool {
        self.held_at > 0
    }

    /// Whether the client has a reply that it got by way of this log. An app may give every user the same examples.
    pub fn shares_response(&self) -> bool {
        let has_other_ids = self.shares_reply() && self.held[self.held_at].is_response && self.repeats_reply();
        has_other_ids || self.shared().any(|(own, _)| own.is_response)
    }

    /// Whether the client has more than the log between the last shared reply and the next.
    pub fn adds_inputs(&self) -> bool {
        self.new < self.given[self.given_at].inputs.end
    }

    /// How many whole replies of the log's the client lacks, after the last that it has.
    pub fn dropped_replies(&self) -> usize {
        let is_dropped = |own: &&Exchange| own.has_reply() && !own.is_broken && self.cut.is_some();
        self.held[self.held_at..].iter().filter(is_dropped).count()
    }

    /// How many replies the client has after that, which the log lacks.
    pub fn brought_replies(&self) -> usize {
        self.given.len() - 1 - self.given_at
    }

    /// Whether the first exchanges that are not shared have the same question.
    pub fn repeats_question(&self) -> bool {
        self.held[self.held_at].has_question_of(&self.given[self.given_at])
    }

    pub fn repeats_reply(&self) -> bool {
        self.held[self.held_at].has_reply_of(&self.given[self.given_at])
    }

    /// Looks for the end of the log at an earlier place of the client's history. The client may lack the last reply.
    fn find_trim(&mut self, held_marks: &[Mark], given_marks: &[Mark], ids: Ids, known: &HeldIds) {
        let (held, given, shared) = (&self.held, &self.given, self.held_at);
        for last in (shared..held.len() - 1).rev().take(2) {
            // If the client has the reply with its own ids, no other that is like it will do.
            let has_ids = given.iter().any(|copy| held[last].has_ids_of(copy) == Some(true));
            let ids = if has_ids { Ids::Distinguish } else { ids };
            let is_last = |copy: &Exchange| held[last].is_surely(copy, ids) && !known.tell_apart(&held[last], copy);
            let places = (shared..given.len().min(last + 1)).rev().filter(|at| is_last(&given[*at]));
            let run_up_to = |at: usize| {
                let goes_back = |back: &usize| {
                    held[last - back].has_question_of(&given[at - back])
                        && held[last - back - 1].has_reply_of(&given[at - back - 1])
                };
                (0..at).take_while(goes_back).count()
            };
            let longest = places.take(TRIM_CANDIDATES_MAX).map(|at| (run_up_to(at), at)).max();
            let Some((run, at)) = longest else { continue };
            let (first, copy) = (&held[last - run], &given[at - run]);
            let pairs =
                held_marks[first.inputs.clone()].iter().rev().zip(given_marks[copy.inputs.clone()].iter().rev());
            let inputs = pairs.take_while(|(held, given)| may_be_copy(held, given)).count();
            // At the same place, something before it was edited.
            if at < last || (copy.inputs.is_empty() && !first.inputs.is_empty()) {
                self.trim = Some(Trim { held: first.reply.start - inputs, given: copy.reply.start - inputs });
                let shared = 1 + shared_start(&held[last + 1..], &given[at + 1..], ids, known);
                (self.held_at, self.given_at) = (last + shared, at + shared);
            }
            return;
        }
    }

    fn compare_ends(&mut self, held_marks: &[Mark], given_marks: &[Mark]) {
        let (held, given) = (&self.held[self.held_at], &self.given[self.given_at]);
        self.is_anothers = match self.proof {
            Proof::Name => false,
            // The retry of a step may come with a new reminder.
            Proof::CallId { later: 0 } if held.question.is_empty() => held.has_other_results_than(given),
            Proof::CallId { .. } | Proof::None => held.has_other_inputs_than(given),
        };
        let (mut kept, mut new) = (held.inputs.start, given.inputs.start);
        while kept < held.inputs.end {
            let (own, copy) = (&held_marks[kept], given_marks[..given.inputs.end].get(new));
            match copy {
                Some(copy) if self.is_anothers && own.results != copy.results => break,
                Some(copy) if is_copy(own, copy) || (given.has_reply() && are_results(own, copy)) => new += 1,
                // A result that has come after all replaces the one that said there was none.
                _ if own.is_engines() && !(own.has_results() && copy.is_some_and(Mark::has_results)) => {}
                _ => break,
            }
            kept += 1;
        }
        self.keeps_inputs = kept == held.inputs.end;
        if self.keeps_inputs && new == given.inputs.end {
            // One reply may be the start of the other, as the words are that a client asks the model to continue.
            let pairs = held_marks[held.reply.clone()].iter().zip(&given_marks[given.reply.clone()]);
            let is_same = |(held, given): &(&Mark, &Mark)| (held.words, held.calls) == (given.words, given.calls);
            let same: Vec<_> = pairs.take_while(is_same).collect();
            let count = same.iter().rposition(|(held, _)| held.replies()).map_or(0, |at| at + 1);
            if !held.has_reply_of(given) && (count == held.reply.len() || count == given.reply.len()) {
                (kept, new) = (kept + count, new + count);
            }
        }
        (self.cut, self.new) = ((kept < held_marks.len()).then_some(kept), new);
    }
}

/// The call ids of each of the log's replies.
struct HeldIds(FxHashSet<u64>);

impl HeldIds {
    fn of(held: &[Exchange]) -> Self {
        Self(held.iter().map(|own| own.call_ids.hash).collect())
    }

    /// Whether `given` is another of the log's steps than `held`, however alike the two are.
    fn tell_apart(&self, held: &Exchange, given: &Exchange) -> bool {
        held.has_ids_of(given) == Some(false) && self.0.contains(&given.call_ids.hash)
    }
}

/// The number of exchanges with which both begin.
fn shared_start(held: &[Exchange], given: &[Exchange], ids: Ids, known: &HeldIds) -> usize {
    let pairs = || held.iter().zip(given);
    let is_alike = |held: &Exchange, given: &Exchange| {
        held.has_question_of(given) && held.has_reply_of(given) && !known.tell_apart(held, given)
    };
    let alike = pairs().take_while(|(held, given)| is_alike(held, given)).count();
    if ids == Ids::MayChange {
        return alike;
    }
    // An id that both have vouches for all before it.
    let verdicts: Vec<_> = pairs().take(alike).map(|(held, given)| held.has_ids_of(given)).collect();
    let vouched = verdicts.iter().rposition(|verdict| *verdict == Some(true)).unwrap_or(0);
    (vouched..alike).find(|at| verdicts[*at] == Some(false)).unwrap_or(alike)
}

fn is_copy(held: &Mark, given: &Mark) -> bool {
    let is_shortened = !held.is_engines() && held.is_longer_than(given) && given.result_head == held.result_head;
    held.role == given.role && (held.whole == given.whole || held.source == Source::Redacted) || is_shortened
}

/// Whether both hold real results, with the same words beside them.
fn are_results(held: &Mark, given: &Mark) -> bool {
    held.has_results() && given.has_results() && held.words == given.words && !held.is_engines()
}

/// For messages that the model has answered.
fn may_be_copy(held: &Mark, given: &Mark) -> bool {
    is_copy(held, given)
        || are_results(held, given)
        || ((held.role, given.role) == (Role::User, Role::User) && held.words == given.words)
}
