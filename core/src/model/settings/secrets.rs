//! The values of the setting `secrets`.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::json::Json;

const FUNCTION: &str = "function";

/// What replaces secrets before they are stored. In JSON it is `true`, `false` or `"function"`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Secrets {
    /// The built-in rules, or nothing.
    Enabled(bool),
    /// A function of the caller's, which each handle that writes must be given.
    Function,
}

impl From<bool> for Secrets {
    fn from(is_on: bool) -> Self {
        Self::Enabled(is_on)
    }
}

impl Serialize for Secrets {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Enabled(is_on) => serializer.serialize_bool(*is_on),
            Self::Function => serializer.serialize_str(FUNCTION),
        }
    }
}

impl<'de> Deserialize<'de> for Secrets {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Json::deserialize(deserializer)?;
        let secrets = json.as_bool().map(Self::Enabled).or(json.is(FUNCTION).then_some(Self::Function));
        secrets.ok_or_else(|| {
            de::Error::invalid_type(de::Unexpected::Other("another value"), &"true, false or a function")
        })
    }
}

#[cfg(feature = "schema")]
impl schemars::JsonSchema for Secrets {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Secrets".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "anyOf": [{ "type": "boolean" }, { "type": "string", "enum": [FUNCTION] }] })
    }
}
