//! A session's settings, as a caller gives them.

use super::word::words;

words! {
    /// From the most lenient to the strictest.
    pub enum Decision {
        Allow = "allow",
        Ask = "ask",
        Deny = "deny",
    }
}

/// The name of every setting that is recorded.
pub const NAMES: &[&str] = &[
    "dialect",
    "model",
    "window",
    "maxOutput",
    "system",
    "tools",
    "extra",
    "compaction",
    "recall",
    "profile",
    "issuer",
    "parent",
];
