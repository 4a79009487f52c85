//! What ties a response or a refusal to the request that it answers.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::one_off::OneOff;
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
    pub one_off: OneOff,
}

/// The last request that a handle made.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sent {
    pub request: RequestRef,
    pub is_answered: bool,
}

impl RequestRef {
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
            one_off: OneOff::read(json)?,
        })
    }
}

// It begins with the basis as the log stores it.
impl ToJson for RequestRef {
    fn write_json(&self, out: &mut String) {
        let fields = Object::new()
            .spread(&Json::of(&self.basis))
            .field("log", &self.log_id)
            .field("dialect", &self.dialect)
            .field("model", &self.model)
            .field("issuer", &self.issuer)
            .field("tokens", &self.tokens)
            .field("bytes", &self.bytes)
            .list("trial", &self.trial);
        self.one_off.write(fields).write_json(out);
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
