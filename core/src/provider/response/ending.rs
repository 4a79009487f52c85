//! The words with which providers say why a response ended.

use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::item::Stop;
use crate::provider;

/// Stands for the stop reason of a stream that ended properly without one.
pub const UNKNOWN_REASON: &str = "none";

/// Parts of the words that hosts make up for an end that was not the model's choice.
const FAILURES: &[&str] = &["error", "fail", "timeout", "abort", "overload", "refus", "filter", "block"];

/// What a provider's stop reason means. Every dialect is asked, since a gateway passes on the word of whichever
/// provider is behind it.
pub fn stop(dialect: Dialect, reason: &str) -> Stop {
    let dialects = [dialect].into_iter().chain(Dialect::ALL.iter().copied());
    let mut reasons = dialects.flat_map(|dialect| provider::of(dialect).stop_reasons());
    reasons.find(|(_, words)| words.iter().any(|word| is_same(word, reason))).map_or(Stop::Other, |(stop, _)| *stop)
}

/// False for what hosts write where they have no reason to give, or none yet. What is no string is a reason, though not a
/// known one.
pub fn is_reason(reason: &Json) -> bool {
    !reason.is_null() && !["", "null", UNKNOWN_REASON].iter().any(|none| is_same(none, &reason.plain()))
}

/// Whether `reason` says that the response is not all there, or is not known.
pub fn is_bad(dialect: Dialect, reason: &Json) -> bool {
    is_reason(reason) && !matches!(stop(dialect, &reason.plain()), Stop::Complete | Stop::Calls | Stop::Paused)
}

/// Whether `reason` says that the response is not all there: as a known word, or as one that names a failure.
pub fn is_early(dialect: Dialect, reason: &Json) -> bool {
    let names_failure = |word: String| FAILURES.iter().any(|failure| word.contains(failure));
    is_bad(dialect, reason)
        && (stop(dialect, &reason.plain()) != Stop::Other || names_failure(reason.text().to_ascii_lowercase()))
}

/// Takes a stream's `next` reason in place of the one `kept`, and says whether it did. A bad one stays, since some
/// gateways close every stream with `stop`, however it had ended.
pub fn update(dialect: Dialect, kept: &mut Json, next: Json) -> bool {
    let is_taken = is_reason(&next) && !is_bad(dialect, kept);
    if is_taken {
        *kept = next;
    }
    is_taken
}

/// Hosts write one word as `end_turn`, `END_TURN`, `endTurn` or `end-turn`.
fn is_same(one: &str, other: &str) -> bool {
    fn letters(word: &str) -> impl Iterator<Item = u8> {
        word.bytes().filter(|byte| !b"_- ".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}
