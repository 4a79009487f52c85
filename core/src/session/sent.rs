//! What ties a response or a refusal to the request that it answers.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::once;
use crate::json::{Json, Object, ToJson};
use crate::log::entry::{Basis, Remedy};
use crate::model::dialect::Dialect;

/// Names one request. A caller gets it as the request's opaque `basis`, and hands it back with the response.
#[derive(Debug, Clone, PartialEq)]
pub struct RequestRef {
    pub log_id: String,
    pub basis: Basis,
    pub dialect: Dialect,
    pub model: String,
    pub issuer: String,
    /// The request's size, from which a refusal as too large derives a limit.
    pub tokens: u64,
    pub bytes: u64,
    /// The remedies that it tries, which its response is to record.
    pub trial: Vec<Remedy>,
    /// The settings that held for it alone, or `null`.
    pub once: Json,
    /// The estimate of its `context`, before calibration, and whether that held media.
    pub transient: u64,
    pub has_transient_media: bool,
    /// It went to another model than the session's.
    pub is_elsewhere: bool,
    /// It had a prompt, a mask or a compaction of its own, so the provider's count says nothing of the history.
    pub is_rewritten: bool,
}

/// The last request that a handle made.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sent {
    pub request: RequestRef,
    pub is_answered: bool,
}

impl RequestRef {
    /// Whether the session's next request extends the one before this.
    pub fn is_detour(&self) -> bool {
        self.is_elsewhere || self.is_rewritten
    }

    pub fn from_json(json: &Json) -> Option<Self> {
        let [log_id, dialect, model, issuer, tokens, bytes] =
            json.fields(["log", "dialect", "model", "issuer", "tokens", "bytes"]);
        Some(Self {
            log_id: log_id.as_string()?,
            basis: Basis::from_json(json)?,
            dialect: Dialect::from_json(&dialect)?,
            model: model.as_string()?,
            issuer: issuer.as_string()?,
            // A caller can hand back anything, and sums of these must not overflow.
            tokens: tokens.as_u64()?.min(u32::MAX.into()),
            bytes: bytes.as_u64()?.min(u32::MAX.into()),
            trial: Remedy::list(&json.get("trial")),
            once: once::checked(&json.get("once")).ok()?,
            transient: json.get("transient").as_u64().unwrap_or_default().min(u32::MAX.into()),
            has_transient_media: json.get("transientMedia").is_true(),
            is_elsewhere: json.get("elsewhere").is_true(),
            is_rewritten: json.get("rewritten").is_true(),
        })
    }
}

// It begins with the basis as the log stores it.
impl ToJson for RequestRef {
    fn write_json(&self, out: &mut String) {
        Object::new()
            .spread(&Json::of(&self.basis))
            .field("log", &self.log_id)
            .field("dialect", &self.dialect)
            .field("model", &self.model)
            .field("issuer", &self.issuer)
            .field("tokens", &self.tokens)
            .field("bytes", &self.bytes)
            .list("trial", &self.trial)
            .optional("once", &self.once.clone().present())
            .optional("transient", &(self.transient > 0).then_some(self.transient))
            .flag("transientMedia", self.has_transient_media)
            .flag("elsewhere", self.is_elsewhere)
            .flag("rewritten", self.is_rewritten)
            .write_json(out);
    }
}

impl Serialize for RequestRef {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Json::of(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for RequestRef {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_json(&Json::deserialize(deserializer)?).ok_or_else(|| de::Error::custom("the `basis` of a request"))
    }
}
