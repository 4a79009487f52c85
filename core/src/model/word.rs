//! Enums that are written as one word, spelt the same in the log, the npm package and the host.

/// Declares an enum with `as_str`, `from_word`, `from_json`, `WORDS` and a `ToJson` that writes the word.
macro_rules! words {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum $name { $($(#[$variant_meta])* $variant,)* }

        #[allow(dead_code, reason = "not every enum is both read and written")]
        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];
            pub const WORDS: &[&str] = &[$($word,)*];

            pub fn as_str(self) -> &'static str {
                Self::WORDS[self as usize]
            }

            pub fn from_word(word: &str) -> Option<Self> {
                $crate::model::word::position(Self::WORDS, word).map(|at| Self::ALL[at])
            }

            pub fn from_json(json: &$crate::json::Json) -> Option<Self> {
                Self::from_word(&json.as_str()?)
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

pub fn position(words: &[&str], word: &str) -> Option<usize> {
    words.iter().position(|own| *own == word)
}
