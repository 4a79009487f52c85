//! Enums that are written as one word, spelt the same in the log, the npm package and the host.

/// Declares an enum that is read and written as its word: by serde, by `ToJson`, and as plain text.
macro_rules! words {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:literal,)* }) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[non_exhaustive]
        $(#[$meta])*
        pub enum $name { $($(#[$variant_meta])* #[serde(rename = $word)] $variant,)* }

        #[allow(dead_code, reason = "not every enum is both read and written")]
        impl $name {
            /// Every value, in the order of its declaration.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];
            pub(crate) const WORDS: &[&str] = &[$($word,)*];

            /// Its word.
            pub fn as_str(self) -> &'static str {
                Self::WORDS[self as usize]
            }

            pub(crate) fn from_word(word: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|value| value.as_str() == word)
            }

            pub(crate) fn from_json(json: &$crate::json::Json) -> Option<Self> {
                Self::from_word(&json.as_str()?)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::error::Error;

            fn from_str(word: &str) -> std::result::Result<Self, $crate::error::Error> {
                $crate::json::Json::of(word).decode()
            }
        }

        impl $crate::json::ToJson for $name {
            fn write_json(&self, out: &mut String) {
                self.as_str().write_json(out);
            }
        }
    };
}

pub(crate) use words;
