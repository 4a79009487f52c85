//! The requests that were made for a summary.

use serde::{Deserialize, Serialize};

use crate::json::{Object, ToJson};
use crate::model::item::Usage;
use crate::model::word::words;

words! {
    /// How a model was shown what it was to summarise.
    pub enum SummaryForm {
        /// As the session's last request plus one instruction, which the provider's cache serves.
        Extension = "extension",
        /// As plain text, in a request of its own.
        Transcript = "transcript",
    }
}

/// One request for a summary, whether or not its answer was used.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SummaryRequest {
    /// The model that it was for.
    pub model: String,
    /// What it held.
    pub form: SummaryForm,
    /// Its size by Turnlog's estimate.
    pub tokens: u64,
    /// The provider's count, if the summariser returned a response that had one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

impl ToJson for SummaryRequest {
    fn write_json(&self, out: &mut String) {
        let request = Object::new().field("model", &self.model).field("form", &self.form);
        request.field("tokens", &self.tokens).optional("usage", &self.usage).write_json(out);
    }
}
