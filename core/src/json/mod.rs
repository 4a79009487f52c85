//! JSON as text, read in place.
//!
//! A parsed tree would sort keys, round large numbers and refuse lone surrogates. A [`Json`] is a view of shared,
//! checked text instead, so whatever is not looked at comes out as it went in.

mod check;
mod de;
mod pick;
mod raw;
mod scan;
mod string;
mod write;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use de::{UnknownKey, is_unknown_word, mismatch, read};
pub use raw::Verbatim;
pub use scan::{BLOCK_BYTES, block, places};
pub use string::{clip_chars, escaped_char, floor_boundary};
pub use write::{Object, Raw, ToJson};

use crate::error::{Code, Error, Result};
use crate::limits::WHOLE_NUMBER_MAX;

/// The last parameter in the head of a `data:` URL that a driver wrote for bytes.
pub const BYTES_TAG: &str = ";bytes";

/// Writes `value` as JSON. A [`Json`] within it keeps its text.
pub fn encode(value: &(impl Serialize + ?Sized)) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::invalid_argument(format!("The value is not JSON: {error}.")))
}

/// One valid JSON value, kept as text: its key order, large numbers and escapes stay as they came.
///
/// Cloning and looking inside copy no text. With serde, it works under serde_json alone.
#[derive(Clone, Default)]
pub struct Json {
    /// `None` is `null`, which is also what a missing field reads as. A request takes it to a driver's other threads.
    source: Option<Arc<Source>>,
    start: u32,
    end: u32,
}

struct Source {
    text: String,
    long_strings: scan::LongStrings,
}

impl Json {
    /// `null`.
    pub const NULL: Self = Self { source: None, start: 0, end: 0 };

    /// Checks `text` and removes the whitespace between its tokens.
    pub fn parse(text: impl Into<String>) -> Result<Self> {
        let text = text.into();
        if u32::try_from(text.len()).is_err() {
            return Err(Error::new(Code::LimitExceeded, "JSON is limited to 4 GB. Pass it in parts."));
        }
        let outline = check::check(&text)?;
        if outline.has_whitespace {
            return Ok(Self::trusted(scan::minify(&text)));
        }
        Ok(Self::new(text, outline.long_strings))
    }

    /// The JSON of any value that serde can write.
    pub fn from_value(value: &(impl Serialize + ?Sized)) -> Result<Self> {
        Self::parse(encode(value)?)
    }

    /// Bytes for a tool's result, alone or within other JSON. They reach the model as media, as text or as a note.
    pub fn from_bytes(bytes: impl AsRef<[u8]>) -> Self {
        Self::of(&format!("data:{BYTES_TAG};base64,{}", BASE64_STANDARD.encode(bytes)))
    }

    /// Reads this as a `T`. A field that is `null` counts as absent, and an error names its field.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        read(self).0
    }

    /// For text that this crate wrote, or whose checksum held. Anything else reads as nonsense, but never panics.
    pub(crate) fn trusted(text: String) -> Self {
        Self::new(text, scan::LongStrings::default())
    }

    fn new(text: String, long_strings: scan::LongStrings) -> Self {
        Self { start: 0, end: text.len() as u32, source: Some(Arc::new(Source { text, long_strings })) }
    }

    pub(crate) fn of(value: &(impl ToJson + ?Sized)) -> Self {
        Self::trusted(value.to_json())
    }

    /// The value's own JSON text.
    pub fn raw(&self) -> &str {
        let text = self.source.as_ref().and_then(|source| source.text.get(self.start as usize..self.end as usize));
        text.unwrap_or("null")
    }

    /// The first byte of [`raw`](Self::raw), which tells its type.
    #[inline(always)]
    fn first_byte(&self) -> u8 {
        match &self.source {
            Some(source) if (self.start as usize) < source.text.len() => source.text.as_bytes()[self.start as usize],
            _ => b'n',
        }
    }

    /// The length of [`raw`](Self::raw), without touching the text.
    pub(crate) fn bytes(&self) -> u64 {
        if self.source.is_some() { self.end.saturating_sub(self.start).into() } else { "null".len() as u64 }
    }

    /// Where `inner` lies in [`raw`](Self::raw), if it was read from this value.
    pub(crate) fn range_of(&self, inner: &Self) -> Option<std::ops::Range<usize>> {
        let is_within = Arc::ptr_eq(self.source.as_ref()?, inner.source.as_ref()?)
            && self.start <= inner.start
            && inner.end <= self.end;
        is_within.then(|| (inner.start - self.start) as usize..(inner.end - self.start) as usize)
    }

    /// A copy that does not keep the surrounding text alive.
    pub(crate) fn detached(&self) -> Self {
        if self.is_null() { Self::NULL } else { Self::trusted(self.raw().to_owned()) }
    }

    /// Whether this is `null`.
    pub fn is_null(&self) -> bool {
        self.first_byte() == b'n'
    }

    pub(crate) fn is_string(&self) -> bool {
        self.first_byte() == b'"'
    }

    pub(crate) fn is_array(&self) -> bool {
        self.first_byte() == b'['
    }

    pub(crate) fn is_object(&self) -> bool {
        self.first_byte() == b'{'
    }

    pub(crate) fn is_true(&self) -> bool {
        self.first_byte() == b't'
    }

    /// Whether this is the string `text`.
    pub(crate) fn is(&self, text: &str) -> bool {
        self.as_str().is_some_and(|own| own == text)
    }

    /// `None` for `null`.
    pub(crate) fn present(self) -> Option<Self> {
        (!self.is_null()).then_some(self)
    }

    pub(crate) fn as_bool(&self) -> Option<bool> {
        self.raw().parse().ok()
    }

    /// Also reads `26.0`, which is how Python writes a whole number that it has computed.
    pub(crate) fn as_u64(&self) -> Option<u64> {
        let is_whole = |number: &f64| number.fract() == 0.0 && (0.0..=WHOLE_NUMBER_MAX as f64).contains(number);
        self.raw().parse().ok().or_else(|| self.as_f64().filter(is_whole).map(|whole| whole as u64))
    }

    pub(crate) fn as_f64(&self) -> Option<f64> {
        // Most fields that are asked for are absent, and need no parser.
        if self.is_null() {
            return None;
        }
        self.raw().parse().ok().filter(|number: &f64| number.is_finite())
    }

    /// The whole numbers in an array.
    pub(crate) fn numbers(&self) -> Vec<u64> {
        self.items().filter_map(|item| item.as_u64()).collect()
    }

    /// The string's text, with U+FFFD for each lone surrogate.
    pub fn as_str(&self) -> Option<Cow<'_, str>> {
        let raw = self.raw();
        if let [b'"', .., b'"'] = raw.as_bytes() { Some(string::decode(&raw[1..raw.len() - 1])) } else { None }
    }

    pub(crate) fn as_string(&self) -> Option<String> {
        self.as_str().map(Cow::into_owned)
    }

    /// The string's text, or nothing if this is no string.
    pub(crate) fn text(&self) -> Cow<'_, str> {
        self.as_str().unwrap_or_default()
    }

    /// The field's value: `null` if it is missing or this is no object. Of repeated keys, the first counts.
    pub fn get(&self, key: &str) -> Self {
        let mut value = [Self::NULL];
        self.read_fields(&[key], &mut value);
        let [value] = value;
        value
    }

    /// The value at a path of keys, such as `generationConfig.maxOutputTokens`.
    pub(crate) fn get_path(&self, path: &str) -> Self {
        path.split('.').fold(self.clone(), |object, key| object.get(key))
    }

    /// Several fields in one pass.
    pub(crate) fn fields<const N: usize>(&self, keys: [&str; N]) -> [Self; N] {
        let mut values = [Self::NULL; N];
        self.read_fields(&keys, &mut values);
        values
    }

    fn read_fields(&self, keys: &[&str], values: &mut [Self]) {
        let (mut entries, mut missing) = (self.entries(), keys.len());
        while missing > 0
            && let Some(name) = entries.key()
            && let Some(span) = entries.0.next_span()
        {
            let (name, mut at): (&str, _) = (&name, 0);
            // Comparing lengths first saves a call for nearly every key.
            while at < keys.len() && !(keys[at].len() == name.len() && keys[at] == name) {
                at += 1;
            }
            if at < values.len() && values[at].source.is_none() {
                (values[at], missing) = (self.part(span), missing - 1);
            }
        }
    }

    /// An object's fields in their order; none for any other value.
    pub(crate) fn entries(&self) -> Entries<'_> {
        Entries(self.children(self.is_object()))
    }

    /// An array's items; none for any other value.
    pub(crate) fn items(&self) -> Items<'_> {
        self.children(self.is_array())
    }

    /// This object with the field set: in its old place, or last if it is new.
    pub(crate) fn with(&self, key: &str, value: &(impl ToJson + ?Sized)) -> Self {
        self.with_text(key, &Raw(&value.to_json()))
    }

    fn with_text(&self, key: &str, value: &Raw) -> Self {
        let mut object = Object::new();
        let mut found = false;
        for (name, old) in self.entries() {
            found |= name == key;
            object = if name == key { object.field(key, value) } else { object.field(&name, &old) };
        }
        if found { object.json() } else { object.field(key, value).json() }
    }

    /// This object with only the fields that `keep` accepts.
    pub(crate) fn retain(&self, keep: impl Fn(&str) -> bool) -> Self {
        self.filtered(&keep)
    }

    fn filtered(&self, keep: &dyn Fn(&str) -> bool) -> Self {
        let kept = self.entries().filter(|(name, _)| keep(name));
        kept.fold(Object::new(), |object, (name, value)| object.field(&name, &value)).json()
    }

    pub(crate) fn has_lone_surrogate(&self) -> bool {
        string::lone_surrogates(self.raw()).next().is_some()
    }

    /// This value with U+FFFD for each lone surrogate, if it has any.
    pub(crate) fn mend_surrogates(&self) -> Option<Self> {
        let mut mended = None;
        for at in string::lone_surrogates(self.raw()) {
            mended.get_or_insert_with(|| self.raw().to_owned()).replace_range(at..at + 6, "\\ufffd");
        }
        mended.map(Self::trusted)
    }

    fn children(&self, is_container: bool) -> Items<'_> {
        let text = match &self.source {
            Some(source) if is_container => &source.text,
            _ => "",
        };
        Items { parent: self, text, at: self.start as usize + 1 }
    }

    /// The value between these offsets of the source.
    fn part(&self, (start, end): (usize, usize)) -> Self {
        Self { source: self.source.clone(), start: start as u32, end: end as u32 }
    }
}

pub struct Items<'a> {
    parent: &'a Json,
    /// All of the source, so that a block may reach past the value. Empty if there are no items to read.
    text: &'a str,
    at: usize,
}

impl Items<'_> {
    #[inline(always)]
    fn has_ended(&self) -> bool {
        self.at + 1 >= self.parent.end as usize || self.text.is_empty()
    }

    fn next_span(&mut self) -> Option<(usize, usize)> {
        let (Some(source), false) = (&self.parent.source, self.has_ended()) else { return None };
        let (start, end) = (self.at, scan::value_end(self.text.as_bytes(), self.at, &source.long_strings));
        self.at = end + 1;
        (end <= self.parent.end as usize).then_some((start, end))
    }
}

impl Iterator for Items<'_> {
    type Item = Json;

    fn next(&mut self) -> Option<Json> {
        Some(self.parent.part(self.next_span()?))
    }
}

pub struct Entries<'a>(Items<'a>);

impl<'a> Entries<'a> {
    /// The next key alone. Follow it with [`value`](Self::value) or [`last_value`](Self::last_value).
    pub(crate) fn key(&mut self) -> Option<Cow<'a, str>> {
        let Items { text, at, .. } = self.0;
        if !self.0.has_ended()
            && let Some(end) = scan::word_end(text.as_bytes(), at)
        {
            self.0.at = end + 1;
            return text.get(at + 1..end - 1).map(Cow::Borrowed);
        }
        let (start, end) = self.0.next_span()?;
        Some(string::decode(text.get(start + 1..end.saturating_sub(1))?))
    }

    pub(crate) fn value(&mut self) -> Option<Json> {
        self.0.next()
    }

    /// The value, known to end `trailing_bytes` before the object does, without scanning it.
    pub(crate) fn last_value(self, trailing_bytes: usize) -> Json {
        let Items { parent, at, .. } = self.0;
        parent.part((at, (parent.end as usize).saturating_sub(trailing_bytes)))
    }
}

impl<'a> Iterator for Entries<'a> {
    type Item = (Cow<'a, str>, Json);

    fn next(&mut self) -> Option<Self::Item> {
        Some((self.key()?, self.value()?))
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        // Caches compare a value with itself on every step.
        std::ptr::eq(self.raw(), other.raw()) || self.raw() == other.raw()
    }
}

impl Eq for Json {}

impl fmt::Debug for Json {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.raw())
    }
}

impl fmt::Display for Json {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.raw())
    }
}

/// A JSON string with this text. [`Json::parse`] reads text that is JSON already.
impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::of(text)
    }
}

/// A JSON string with this text.
impl From<String> for Json {
    fn from(text: String) -> Self {
        Self::of(&text)
    }
}

/// A JSON array of these values.
impl<T: Into<Json>> From<Vec<T>> for Json {
    fn from(values: Vec<T>) -> Self {
        Self::of(&values.into_iter().map(Into::into).collect::<Vec<Json>>())
    }
}

impl From<serde_json::Value> for Json {
    fn from(value: serde_json::Value) -> Self {
        Self::trusted(value.to_string())
    }
}

#[cfg(test)]
mod tests;
