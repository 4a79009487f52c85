//! What an error points to in any language: the fields, places and numbers in it.

use rustc_hash::FxHashSet;

use super::phrases::{OUTPUT_LIMITS, PARAMETERS, PROMPT_WORDS, SIZE_WORDS, TOOL_PATHS};
use super::{ProviderError, Words};

/// Numbers and names that say nothing of the request are kept in fields whose names hold one of these.
pub(super) const LABELS: &[&str] = &["code", "status", "_id", "time", "created", "retry"];
/// The values of `param` that point into the history or the tools start with one of these.
const OWN_PARAMS: &[&str] = &["message", "input", "content", "tools", "function", "arguments", "system", "prompt"];

#[derive(Debug, Clone, Default)]
pub struct Clues {
    /// Every word in ASCII but the names of output limits, in lower case. `_` and `-` join words.
    words: FxHashSet<String>,
    pub numbers: Vec<u64>,
    /// The place among the request's messages or tools.
    pub message_index: Option<usize>,
    pub tool_index: Option<usize>,
    /// It speaks of tokens or of length.
    pub speaks_of_size: bool,
    /// It names the limit on output, and not the prompt.
    pub blames_output_limit: bool,
    /// The field of the request that the error's `param` names, unless that is part of the history or the tools.
    pub parameter: Option<String>,
}

impl Clues {
    pub fn of(error: &ProviderError) -> Self {
        let all = Words::of(error);
        let is_of_word = |letter: char| letter.is_ascii_alphanumeric() || "_-$".contains(letter);
        let words = all.said.split(|letter| !is_of_word(letter));
        let is_label = |number: &u64| {
            Some(*number) == error.status.map(u64::from) || error.code.as_deref() == Some(&number.to_string())
        };
        let param = error.body.get("error").or(error.body.clone()).get("param").as_string();
        // Some hosts put a sentence there.
        let param = param.filter(|param| !param.contains(' '));
        let is_other = |name: &&str| !name.is_empty() && !OUTPUT_LIMITS.contains(name);
        Self {
            words: words.filter(is_other).map(str::to_owned).collect(),
            numbers: numbers(&all.said).filter(|number| !is_label(number)).collect(),
            message_index: all.message_index(),
            tool_index: all.number_after(TOOL_PATHS).and_then(|index| index.try_into().ok()),
            speaks_of_size: all.has(SIZE_WORDS),
            blames_output_limit: all.has(OUTPUT_LIMITS) && !all.has(PROMPT_WORDS),
            parameter: param
                .filter(|param| is_other(&param.as_str()) && !OWN_PARAMS.iter().any(|own| param.starts_with(own))),
        }
    }

    /// Whether `name` is a word of the error, in any case.
    pub fn names(&self, name: &str) -> bool {
        self.words.contains(&name.to_ascii_lowercase())
    }

    /// Whether the error has the first part of a name such as `image_url`, or its plural.
    pub fn hints_at(&self, name: &str) -> bool {
        let stem = name.split(['_', '/']).next().unwrap_or(name);
        stem.len() > 2 && (self.names(stem) || self.names(&format!("{stem}s")))
    }

    /// Whether it names a parameter that many providers have, in snake or camel case.
    pub fn names_usual_parameter(&self) -> bool {
        PARAMETERS.iter().any(|name| self.names(name) || self.names(&name.replace('_', "")))
    }
}

/// The numbers that stand alone, as people write them: `16000`, `16,000`, `16.000` or `16k`.
fn numbers(text: &str) -> impl Iterator<Item = u64> {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && !",._-".contains(letter));
    words.flat_map(|word| {
        let word = word.trim_matches([',', '.']);
        let is_grouped = word.split([',', '.']).skip(1).all(|group| group.len() == 3);
        let parts = if is_grouped { word.replace([',', '.'], "") } else { word.to_owned() };
        let number = |part: &str| match part.strip_suffix('k') {
            Some(thousands) => thousands.parse::<u32>().ok().map(|count| u64::from(count) * 1000),
            None => part.parse::<u32>().ok().map(u64::from),
        };
        parts.split(',').filter_map(number).collect::<Vec<_>>()
    })
}
