//! Whether an error that no phrase explains could concern the history at all.

use serde::{Deserialize, Serialize};

use super::phrases::{CROWDED, EXHAUSTED, LENGTH_GATES, NOT_THE_HISTORY, NOT_THERE, OUTAGES, THROTTLED};
use super::{ProviderError, Words, wait};

/// The weakest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Suspicion {
    /// A wrong key, a spent quota, a content filter, a response that ended badly, or no answer at all.
    Never,
    /// A rate limit or an outage, unless it quotes a field or a place of the request, or its size.
    IfQuoted,
    /// A fault of the server's, which may pass. The history is suspected once the same request has failed again.
    IfRepeated,
    Likely,
}

impl Suspicion {
    pub(super) fn of(error: &ProviderError, words: &Words) -> Self {
        let is_answer = error.status.is_some() || !error.body.is_null();
        // Servers give one `type` to every error of a status, so only the message tells of an outage.
        let message = Words::of(&ProviderError { message: error.said(), ..ProviderError::default() });
        let is_outage = message.has(OUTAGES);
        let asks_to_wait = wait::retry_after_ms(error, &words.all).is_some();
        match error.status {
            _ if !is_answer || error.is_bug() || error.is_incidental => Self::Never,
            Some(401 | 402) => Self::Never,
            _ if words.has(LENGTH_GATES) => Self::Likely,
            _ if words.has(EXHAUSTED) || words.has(NOT_THE_HISTORY) => Self::Never,
            _ if asks_to_wait || words.has(THROTTLED) || words.has(CROWDED) => Self::IfQuoted,
            Some(404) if words.has(NOT_THERE) => Self::IfQuoted,
            Some(403 | 405..=409 | 423..=430 | 432..=499 | 503..) => Self::IfQuoted,
            None | Some(500..) if is_outage => Self::IfQuoted,
            Some(500..) if !error.has_words() => Self::IfQuoted,
            Some(500..) => Self::IfRepeated,
            None if words.has(&["server_error", "api_error"]) => Self::IfQuoted,
            _ => Self::Likely,
        }
    }
}
