//! Finds well-known keys and card numbers, in texts that it is handed. It knows no log.

mod answers;
mod card;
mod keys;
mod pattern;

use std::ops::Range;

pub use answers::Answers;

/// A replacement can uncover the edge of a key that stood right beside the secret.
const PASSES_MAX: usize = 4;

/// A place in a text that a rule has matched.
struct Hit {
    name: &'static str,
    /// Where the match begins, which may be at a word before the secret.
    start: usize,
    secret: Range<usize>,
}

#[derive(Default)]
struct Found {
    hits: Vec<Hit>,
    /// Where the first match begins that more text could complete or lengthen.
    unfinished: Option<usize>,
}

fn find(text: &str) -> Found {
    let mut found = keys::find(text.as_bytes());
    found.hits.extend(card::find(text));
    found
}

/// `text` with `[redacted NAME]` for each secret. `None` if it has none.
pub fn replace(text: &str) -> Option<String> {
    std::iter::successors(replace_once(text), |replaced| replace_once(replaced)).take(PASSES_MAX).last()
}

fn replace_once(text: &str) -> Option<String> {
    let mut hits = find(text).hits;
    hits.first()?;
    hits.sort_unstable_by_key(|hit| (hit.secret.start, usize::MAX - hit.secret.end, hit.name));
    let (mut replaced, mut copied) = (String::with_capacity(text.len()), 0);
    for Hit { name, secret, .. } in hits {
        // Secrets that overlap become one.
        if let Some(kept) = text.get(copied..secret.start) {
            replaced.extend([kept, "[redacted ", name, "]"]);
        }
        copied = copied.max(secret.end);
    }
    Some(replaced + &text[copied..])
}

/// For a text that may go on: how much of it can be replaced now, with the same outcome as when it is whole.
pub fn settled_bytes(text: &str) -> usize {
    let word_start =
        |at: usize| text[..at].trim_end_matches(|own: char| own.is_ascii() && !own.is_ascii_whitespace()).len();
    let Found { hits, unfinished } = find(text);
    let mut end = word_start(card::unfinished(text).min(unfinished.unwrap_or(text.len())));
    while let Some(split) = hits.iter().rfind(|hit| hit.start < end && end < hit.secret.end) {
        end = word_start(split.start);
    }
    end
}
