//! What `recover` gives.

use serde::{Deserialize, Serialize};

use super::refusal::RefusalKind;

/// What a provider's error meant, and whether to prepare and send again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Recovery {
    /// Why the provider refused.
    pub kind: RefusalKind,
    /// Whether a new request may succeed: a remedy was recorded, or the fault may pass.
    pub retry: bool,
    /// How long the provider asks you to wait first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
}
