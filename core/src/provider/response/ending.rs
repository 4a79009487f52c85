//! The words with which providers say why a response ended.

use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::item::Stop;
use crate::provider;

/// Stands for the stop reason of a stream that ended properly without one.
pub const UNKNOWN_REASON: &str = "none";

/// What a provider's stop reason means. Every dialect is asked, since a gateway passes on the word of whichever
/// provider is behind it.
pub fn stop(dialect: Dialect, reason: &str) -> Stop {
    let dialects = [dialect].into_iter().chain(Dialect::ALL.iter().copied());
    let mut reasons = dialects.flat_map(|dialect| provider::of(dialect).stop_reasons());
    reasons.find(|(_, words)| words.iter().any(|word| is_same(word, reason))).map_or(Stop::Other, |(stop, _)| *stop)
}

/// False for what hosts write where they have no reason to give, or none yet.
pub fn is_reason(reason: &Json) -> bool {
    reason.as_str().is_some_and(|word| !["", "null", UNKNOWN_REASON].iter().any(|none| is_same(none, &word)))
}

/// Whether `reason` is known to say that the response is not all there.
pub fn is_early(dialect: Dialect, reason: &Json) -> bool {
    is_reason(reason) && matches!(stop(dialect, &reason.text()), Stop::Length | Stop::Refused | Stop::Error)
}

/// Hosts write one word as `end_turn`, `END_TURN`, `endTurn` or `end-turn`.
fn is_same(one: &str, other: &str) -> bool {
    fn letters(word: &str) -> impl Iterator<Item = u8> {
        word.bytes().filter(|byte| !b"_- ".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}
