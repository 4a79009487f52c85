//! Lenient readings of other programs' JSON, which has several names and types for one thing.

use std::borrow::Cow;

use super::Json;

impl Json {
    /// This value, or `other` if it is `null`.
    pub(crate) fn or(self, other: Self) -> Self {
        if self.is_null() { other } else { self }
    }

    /// The value of the earliest of `keys` that has one.
    pub(crate) fn first_of(&self, keys: &[&str]) -> Self {
        let (mut found, mut better) = (Self::NULL, keys);
        for (name, value) in self.entries() {
            if let Some(rank) = better.iter().position(|key| *key == name).filter(|_| !value.is_null()) {
                (found, better) = (value, &better[..rank]);
            }
        }
        found
    }

    /// An array's first item, or `null`.
    pub(crate) fn first_item(&self) -> Self {
        self.items().next().unwrap_or_default()
    }

    /// Whether the object has the field, even as `null`.
    pub(crate) fn has(&self, key: &str) -> bool {
        self.entries().any(|(name, _)| name == key)
    }

    /// Whether this is one of these strings.
    pub(crate) fn is_any(&self, words: &[&str]) -> bool {
        self.as_str().is_some_and(|word| words.contains(&&*word))
    }

    /// A string's text, and any other value's JSON.
    pub(crate) fn plain(&self) -> Cow<'_, str> {
        self.as_str().unwrap_or(self.raw().into())
    }

    /// A whole number, or else 0.
    pub(crate) fn count(&self) -> u64 {
        self.as_u64().unwrap_or(0)
    }

    /// Whether the values are equal once parsed, as they are after a trip through JavaScript, which rounds numbers.
    pub(crate) fn means(&self, other: &Self) -> bool {
        let is_as_long =
            || self.items().count() == other.items().count() && self.entries().count() == other.entries().count();
        match (self.as_f64(), other.as_f64()) {
            _ if self == other => true,
            (Some(own), Some(other)) => (own - other).abs() <= own.abs() * 1e-15,
            _ if self.is_string() => self.as_str() == other.as_str(),
            _ if self.is_array() && other.is_array() => {
                is_as_long() && self.items().zip(other.items()).all(|(own, other)| own.means(&other))
            }
            _ if self.is_object() && other.is_object() => {
                is_as_long() && self.entries().all(|(key, own)| own.means(&other.get(&key)))
            }
            _ => false,
        }
    }
}
