//! The answered messages that a client has since taken back or changed. The log keeps them as the model saw them.

use super::align::Alignment;
use super::exchange::Exchange;
use super::history::History;
use super::mark::{Mark, Source};
use crate::error::Result;
use crate::model::message::Role;
use crate::provider::dialect;
use crate::session::job::Revision;

/// In the order of `seq`. A result that was only cut is not among them: a request is fitted from the whole one.
pub fn revisions(held: &[Mark], history: &History, alignment: &Alignment) -> Result<Vec<Revision>> {
    let mut found = Vec::new();
    let first_kept = alignment.trim.map_or(0, |trim| trim.held);
    // A changed result would not pair with the log's call.
    let has_other_ids = alignment.shared().any(|(own, copy)| own.has_ids_of(copy) == Some(false));
    let unproven = alignment.unproven();
    let kept = alignment.shared().take_while(|(own, _)| own.inputs.start >= first_kept);
    for (age, (own, copy)) in kept.enumerate() {
        let (owns, copies) = (&held[own.inputs.clone()], &history.marks[copy.inputs.clone()]);
        if owns.len() == copies.len() && owns.iter().zip(copies).all(|(own, copy)| is_copy(own, copy)) {
            continue;
        }
        // A short result may be another user's, unless the exchange is proven or the result says that it is cut.
        let is_cut = |own: &Mark, copy: &Mark| own.is_longer_than(copy) && (copy.says_cut || age >= unproven);
        let (owns, copies) = unmatched(held, own, &history.marks, copy);
        for is_system in [true, false] {
            let owns: Vec<_> = owns.iter().filter(|mark| (mark.role == Role::System) == is_system).collect();
            let copies: Vec<_> =
                copies.iter().filter(|at| (history.marks[**at].role == Role::System) == is_system).collect();
            // A context that has changed is added anew, which costs the cache nothing.
            let is_renewed = !is_system && own.inputs.start == 0 && copy.context != 0;
            for (at, mark) in owns.iter().enumerate().filter(|(_, mark)| mark.source == Source::Client && mark.seq > 0)
            {
                let given = copies.get(at).filter(|_| is_system || owns.len() == copies.len());
                let message = match given.map(|at| (&history.marks[**at], &history.messages[**at])) {
                    _ if is_renewed => continue,
                    Some((given, _)) if is_cut(mark, given) || (mark.has_results() && has_other_ids) => continue,
                    Some((_, raw)) => Some(dialect::parse(history.dialect, &raw.detached())?),
                    None if mark.words.is_empty() && !mark.has_results() => None,
                    None => continue,
                };
                found.push(Revision { seq: mark.seq, message });
            }
        }
    }
    found.sort_unstable_by_key(|revision| revision.seq);
    Ok(found)
}

/// The inputs of each that the other lacks: the log's marks, and the indexes of the client's.
fn unmatched(held: &[Mark], own: &Exchange, given: &[Mark], copy: &Exchange) -> (Vec<Mark>, Vec<usize>) {
    let (mut owns, mut copies) = (Vec::new(), copy.inputs.clone().collect::<Vec<_>>());
    for mark in held[own.inputs.clone()].iter().filter(|mark| !mark.is_engines()) {
        match copies.iter().position(|at| is_copy(mark, &given[*at])) {
            Some(at) => _ = copies.remove(at),
            None => owns.push(*mark),
        }
    }
    (owns, copies)
}

/// A reminder that the client has added to an old result is not worth a break of the cache.
fn is_copy(own: &Mark, copy: &Mark) -> bool {
    copy.whole == own.whole && [0, copy.reminders].contains(&own.reminders)
}
