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
