//! A difference between what is stored and what is sent.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

/// One change made to a request so that the provider accepts it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Repair {
    /// The entry that was changed, or 0 for the system prompt and the tools.
    pub seq: u64,
    /// What was changed.
    pub kind: Cow<'static, str>,
    /// The provider's rule, as named in docs/providers.md. Empty where the dialect has no numbered rule for it.
    pub rule: Cow<'static, str>,
    /// The change in words.
    pub message: Cow<'static, str>,
}
