//! What a provider's error means.

use super::word::words;

words! {
    /// Why a provider refused a request.
    pub enum RefusalKind {
        /// It does not fit the window.
        TooManyTokens = "too_many_tokens",
        /// Its body is too large, or has too many images.
        TooManyBytes = "too_many_bytes",
        /// The provider does not take some part of a message.
        RefusedItem = "refused_item",
        /// There were too many requests.
        Throttled = "throttled",
        /// Anything else.
        Other = "other",
    }
}
