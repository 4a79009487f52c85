//! A [`Json`] as a field of a serde type: its text passes through unchanged, in both directions.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, DeserializeOwned, IgnoredAny, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_json::value::RawValue;

use super::Json;

/// The name under which a field asks the reader for its own text.
const OWN_TEXT: &str = "turnlog::OwnText";

thread_local! {
    /// serde's data model has no way to pass a shared buffer, so the reader leaves it here for the visitor.
    static OFFERED: Cell<Option<Json>> = const { Cell::new(None) };
}

pub(super) fn offer(name: &str, json: &Json) {
    if name == OWN_TEXT {
        OFFERED.set(Some(json.clone()));
    }
}

/// A value with the text that it was read from, for what is stored exactly as it was given.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Verbatim<T> {
    pub json: Json,
    pub value: T,
}

struct VerbatimVisitor<T>(PhantomData<T>);

impl<'de, T: DeserializeOwned> Visitor<'de> for VerbatimVisitor<T> {
    type Value = Verbatim<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON text")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        if let Some(json) = OFFERED.take() {
            return Ok(Verbatim { json, value: T::deserialize(deserializer)? });
        }
        // Any other deserializer is taken to be serde_json's.
        let json = Json::parse(Box::<RawValue>::deserialize(deserializer)?.get()).map_err(de::Error::custom)?;
        Ok(Verbatim { value: json.decode().map_err(de::Error::custom)?, json })
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Verbatim<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(OWN_TEXT, VerbatimVisitor(PhantomData))
    }
}

impl<T> Serialize for Verbatim<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(serializer)
    }
}

/// A field that is absent reads as `null`.
impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Option::<Verbatim<IgnoredAny>>::deserialize(deserializer)?.map(|read| read.json).unwrap_or_default())
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<&RawValue>(self.raw()).map_err(ser::Error::custom)?.serialize(serializer)
    }
}

#[cfg(feature = "schema")]
mod schema {
    use std::borrow::Cow;

    use schemars::{JsonSchema, Schema, SchemaGenerator};

    use super::{Json, Verbatim};

    impl JsonSchema for Json {
        fn inline_schema() -> bool {
            true
        }

        fn schema_name() -> Cow<'static, str> {
            "Json".into()
        }

        fn json_schema(_: &mut SchemaGenerator) -> Schema {
            true.into()
        }
    }

    impl<T: JsonSchema> JsonSchema for Verbatim<T> {
        fn inline_schema() -> bool {
            true
        }

        fn schema_name() -> Cow<'static, str> {
            T::schema_name()
        }

        fn json_schema(generator: &mut SchemaGenerator) -> Schema {
            generator.subschema_for::<T>()
        }
    }
}
