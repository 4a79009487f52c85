//! Lenient readings of other programs' JSON, which has several names and types for one thing.

use std::borrow::Cow;

use super::Json;

impl Json {
    /// This value, or `other` if it is `null`.
    pub fn or(self, other: Self) -> Self {
        if self.is_null() { other } else { self }
    }

    /// The value of the earliest of `keys` that has one.
    pub fn first_of(&self, keys: &[&str]) -> Self {
        let (mut found, mut better) = (Self::NULL, keys);
        for (name, value) in self.entries() {
            if let Some(rank) = better.iter().position(|key| *key == name).filter(|_| !value.is_null()) {
                (found, better) = (value, &better[..rank]);
            }
        }
        found
    }

    /// An array's first item, or `null`.
    pub fn first_item(&self) -> Self {
        self.items().next().unwrap_or_default()
    }

    /// Whether the object has the field, even as `null`.
    pub fn has(&self, key: &str) -> bool {
        self.entries().any(|(name, _)| name == key)
    }

    /// Whether this is one of these strings.
    pub fn is_any(&self, words: &[&str]) -> bool {
        self.as_str().is_some_and(|word| words.contains(&&*word))
    }

    /// A string's text, and any other value's JSON.
    pub fn plain(&self) -> Cow<'_, str> {
        self.as_str().unwrap_or(self.raw().into())
    }

    /// A whole number, or else 0.
    pub fn count(&self) -> u64 {
        self.as_u64().unwrap_or(0)
    }
}
