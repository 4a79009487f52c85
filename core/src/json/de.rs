//! Reads Rust types from a [`Json`] with serde.
//!
//! serde_json would do, but for three things. A `Json` field must share the text that it lies in, since a message may
//! have megabytes. An error must name its field. And a key that no field takes must be reported.

use std::cell::RefCell;
use std::fmt;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Visitor};

use super::{Entries, Items, Json, ToJson, clip_chars, raw};
use crate::error::Error;
use crate::limits::WHOLE_NUMBER_MAX;

const QUOTED_CHARS_MAX: usize = 60;

/// A key that no field of its struct takes.
#[derive(Debug)]
pub struct UnknownKey {
    pub key: String,
    /// Where the struct lies, such as `settings.tools[1]`. Empty for the outermost.
    pub within: String,
    /// The object that has the key.
    pub object: Json,
    /// The struct's name.
    pub owner: &'static str,
    pub fields: &'static [&'static str],
}

/// Reads a `T`. A field that is `null` counts as absent, and of repeated keys the first counts.
///
/// The unknown keys are given even if the reading fails, because a misspelt key may be why.
pub fn read<T: DeserializeOwned>(json: &Json) -> (Result<T, Error>, Vec<UnknownKey>) {
    let noticed = Noticed::default();
    let reader = JsonDeserializer { json: json.clone(), path: Path::Root, noticed: &noticed };
    let attempt = || T::deserialize(&reader).map_err(|mismatch| reader.locate(mismatch));
    let (mut value, unknown) = (attempt(), noticed.unknown.take());
    // serde does not say what a missing field should hold. Given `null` in a second attempt, its type does.
    if noticed.missing.borrow().is_some() {
        value = attempt().and(value);
    }
    (value, unknown)
}

#[derive(Default)]
struct Noticed {
    unknown: RefCell<Vec<UnknownKey>>,
    /// Where the struct lies that lacks a field, and that field.
    missing: RefCell<Option<(String, &'static str)>>,
}

/// The error for a value at `path` that is not what it should be.
pub fn mismatch(path: &str, expected: &str, got: &Json) -> Error {
    Error::invalid_argument(match path {
        "" => format!("Expected {expected}, not {}.", clip_chars(got.raw(), QUOTED_CHARS_MAX)),
        _ if got.is_null() => format!("`{path}` is missing. Pass {expected}."),
        _ => format!("`{path}` must be {expected}, not {}.", clip_chars(got.raw(), QUOTED_CHARS_MAX)),
    })
}

/// Whether [`read`] failed on a value that is none of an enum's words.
pub fn is_unknown_word(error: &Error) -> bool {
    error.message.contains("` must be one of ")
}

#[derive(Clone, Copy)]
enum Path<'a> {
    Root,
    Field(&'a Path<'a>, &'a str),
    Item(&'a Path<'a>, usize),
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => Ok(()),
            Self::Field(Self::Root, key) => formatter.write_str(key),
            Self::Field(parent, key) => write!(formatter, "{parent}.{key}"),
            Self::Item(parent, index) => write!(formatter, "{parent}[{index}]"),
        }
    }
}

/// What a type says is wrong. It does not know where it lies, so the reader adds that.
#[derive(Debug)]
enum Mismatch {
    /// What the value should have been. A type's custom message is read this way too.
    Expected(String),
    MissingField(&'static str),
    UnknownField(String, &'static [&'static str]),
    Located(Error),
}

impl de::Error for Mismatch {
    fn custom<T: fmt::Display>(expected: T) -> Self {
        Self::Expected(expected.to_string())
    }

    fn invalid_type(_: de::Unexpected, expected: &dyn de::Expected) -> Self {
        Self::custom(expected)
    }

    fn invalid_value(_: de::Unexpected, expected: &dyn de::Expected) -> Self {
        Self::custom(expected)
    }

    fn unknown_variant(_: &str, words: &'static [&'static str]) -> Self {
        Self::Expected(format!("one of {}", words.join(", ")))
    }

    fn unknown_field(key: &str, fields: &'static [&'static str]) -> Self {
        Self::UnknownField(key.into(), fields)
    }

    fn missing_field(field: &'static str) -> Self {
        Self::MissingField(field)
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a value does not fit its type")
    }
}

impl std::error::Error for Mismatch {}

struct JsonDeserializer<'a> {
    json: Json,
    path: Path<'a>,
    noticed: &'a Noticed,
}

impl JsonDeserializer<'_> {
    fn locate(&self, found: Mismatch) -> Error {
        match found {
            Mismatch::Located(error) => error,
            Mismatch::Expected(expected) => mismatch(&self.path.to_string(), &expected, &self.json),
            Mismatch::MissingField(field) => {
                self.noticed.missing.replace(Some((self.path.to_string(), field)));
                mismatch(&Path::Field(&self.path, field).to_string(), "a value for it", &Json::NULL)
            }
            Mismatch::UnknownField(key, fields) => {
                let key = Path::Field(&self.path, &key).to_string().to_json();
                Error::invalid_argument(format!("There is no option {key}. Use one of {}.", fields.join(", ")))
            }
        }
    }

    // JavaScript engines compile a function when it is first called. Inlined, a cold start would pay for the reader of
    // every option, and not just of those that were given.
    #[inline(never)]
    fn read_child<'de, S: DeserializeSeed<'de>>(&self, seed: S, json: Json, path: Path) -> Result<S::Value, Mismatch> {
        let child = JsonDeserializer { json, path, noticed: self.noticed };
        seed.deserialize(&child).map_err(|mismatch| Mismatch::Located(child.locate(mismatch)))
    }

    fn fields(&self, owner: Option<(&'static str, &'static [&'static str])>) -> Result<Fields<'_>, Mismatch> {
        expect(self.json.is_object().then_some(()), "an object")?;
        Ok(Fields { reader: self, entries: self.json.entries(), owner, seen: Vec::new(), current: Default::default() })
    }
}

fn expect<T>(value: Option<T>, expected: &str) -> Result<T, Mismatch> {
    value.ok_or_else(|| Mismatch::Expected(expected.into()))
}

/// Forwards each of the first methods to the last.
macro_rules! forward {
    ($($method:ident)* => $target:ident) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
            self.$target(visitor)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for &JsonDeserializer<'_> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self.json.first_byte() {
            b'n' => visitor.visit_unit(),
            b't' | b'f' => self.deserialize_bool(visitor),
            b'"' => self.deserialize_str(visitor),
            b'[' => self.deserialize_seq(visitor),
            b'{' => self.deserialize_map(visitor),
            _ => match (self.json.as_u64(), self.json.raw().parse()) {
                (Some(whole), _) => visitor.visit_u64(whole),
                (_, Ok(negative)) => visitor.visit_i64(negative),
                _ => self.deserialize_f64(visitor),
            },
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_bool(expect(self.json.as_bool(), "true or false")?)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        let whole = expect(self.json.as_u64(), "a whole number")?;
        visitor.visit_u64(expect((whole <= WHOLE_NUMBER_MAX).then_some(whole), "a whole number below 2^53")?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_f64(expect(self.json.as_f64(), "a number")?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_string(expect(self.json.as_string(), "a string")?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        if self.json.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Result<V::Value, Mismatch> {
        raw::offer(name, &self.json);
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        expect(self.json.is_array().then_some(()), "a list")?;
        visitor.visit_seq(List { reader: self, items: self.json.items().enumerate() })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_map(self.fields(None)?)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        visitor.visit_map(self.fields(Some((name, fields)))?)
    }

    /// Only enums that are one word. Tagged and untagged ones do not come this way.
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        visitor.visit_enum(StrDeserializer::new(&self.json.text()))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_unit()
    }

    forward!(deserialize_u8 deserialize_u16 deserialize_u32 => deserialize_u64);
    forward!(deserialize_f32 => deserialize_f64);
    forward!(deserialize_string deserialize_identifier => deserialize_str);

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 char bytes byte_buf unit unit_struct tuple tuple_struct
    }
}

struct List<'a> {
    reader: &'a JsonDeserializer<'a>,
    items: std::iter::Enumerate<Items<'a>>,
}

impl<'de> de::SeqAccess<'de> for List<'_> {
    type Error = Mismatch;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Mismatch> {
        let Some((index, item)) = self.items.next() else { return Ok(None) };
        self.reader.read_child(seed, item, Path::Item(&self.reader.path, index)).map(Some)
    }
}

struct Fields<'a> {
    reader: &'a JsonDeserializer<'a>,
    entries: Entries<'a>,
    /// The name and fields of the struct. A map has none, and takes every key.
    owner: Option<(&'static str, &'static [&'static str])>,
    seen: Vec<&'static str>,
    current: (std::borrow::Cow<'a, str>, Json),
}

impl Fields<'_> {
    /// Moves to the next key that counts. False at the end.
    fn advance(&mut self) -> bool {
        for (key, value) in &mut self.entries {
            if let Some((owner, fields)) = self.owner {
                match fields.iter().find(|field| **field == key) {
                    Some(field) if value.is_null() || self.seen.contains(field) => continue,
                    Some(field) => self.seen.push(field),
                    None => {
                        let (key, within) = (key.to_string(), self.reader.path.to_string());
                        let unknown = UnknownKey { key, within, object: self.reader.json.clone(), owner, fields };
                        self.reader.noticed.unknown.borrow_mut().push(unknown);
                    }
                }
            }
            self.current = (key, value);
            return true;
        }
        let missing =
            self.reader.noticed.missing.borrow_mut().take_if(|(within, _)| *within == self.reader.path.to_string());
        missing.map(|(_, field)| self.current = (field.into(), Json::NULL)).is_some()
    }
}

impl<'de> de::MapAccess<'de> for Fields<'_> {
    type Error = Mismatch;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Mismatch> {
        self.advance().then(|| seed.deserialize(StrDeserializer::new(&self.current.0))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Mismatch> {
        let (key, value) = std::mem::take(&mut self.current);
        self.reader.read_child(seed, value, Path::Field(&self.reader.path, &key))
    }
}
