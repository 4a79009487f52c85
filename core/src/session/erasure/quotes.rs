//! Finds what a digest, a summary or an excerpt has kept of some texts, though it has cut, split or respaced them.
//!
//! It compares words, in any case. A run of words that follow each other in a source is a quotation if it is unlikely
//! to be chance.

use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::limits::REDACTED_BYTES_MIN;
use crate::model::hash::hash;

/// So many words in a row are a quotation wherever they stand.
const WORDS_MIN: usize = 4;
/// So many bytes of letters are one beside a cut.
const CLIPPED_BYTES_MIN: usize = 4;

#[derive(Default)]
pub struct Quotes {
    /// Each source as its words, with a space between two.
    sources: Vec<String>,
    /// The hash of each word, and of each two that follow each other.
    known: FxHashSet<u64>,
    /// The hash of each source.
    wholes: FxHashSet<u64>,
    /// Each word once, in which to look for a part of one.
    vocabulary: String,
}

struct Word {
    place: Range<usize>,
    lowered: String,
}

/// Scripts that have no spaces count each character as a word.
fn words(text: &str) -> impl Iterator<Item = Word> {
    let stands_alone = |character: char| matches!(character, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}');
    let mut characters = text.char_indices().peekable();
    std::iter::from_fn(move || {
        let (start, first) = characters.find(|(_, character)| character.is_alphanumeric())?;
        let goes_on =
            |(_, next): &(usize, char)| next.is_alphanumeric() && !stands_alone(first) && !stands_alone(*next);
        while characters.next_if(goes_on).is_some() {}
        let place = start..characters.peek().map_or(text.len(), |(end, _)| *end);
        Some(Word { lowered: text[place.clone()].to_lowercase(), place })
    })
}

fn pair_hash(first: &str, second: &str) -> u64 {
    hash(first).rotate_left(1) ^ hash(second)
}

fn has_ellipsis(gap: &str) -> bool {
    gap.contains('…') || gap.contains("...")
}

/// A code, a key or a name in a program.
fn is_distinctive(word: &str) -> bool {
    let has_hump = word.as_bytes().windows(2).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    word.len() >= REDACTED_BYTES_MIN && (has_hump || word.bytes().any(|byte| byte.is_ascii_digit()))
}

impl Quotes {
    pub fn add_source(&mut self, text: &str) {
        let (mut source, mut last) = (String::new(), String::new());
        for Word { lowered, .. } in words(text) {
            if self.known.insert(hash(&lowered)) {
                self.vocabulary.extend([&lowered, " "]);
            }
            self.known.insert(pair_hash(&last, &lowered));
            source.extend([if last.is_empty() { "" } else { " " }, &lowered]);
            last = lowered;
        }
        self.wholes.insert(hash(&source));
        self.sources.push(source);
    }

    pub fn places(&self, text: &str) -> Vec<Range<usize>> {
        let words: Vec<_> = words(text).collect();
        // What lies before the word at `at`, or after the last.
        let gap = |at: usize| {
            let start = at.checked_sub(1).map_or(0, |before| words[before].place.end);
            &text[start..words.get(at).map_or(text.len(), |word| word.place.start)]
        };
        let is_edge = |at: usize| at == 0 || at == words.len() || gap(at).contains('\n');
        let is_cut = |at: usize| is_edge(at) || has_ellipsis(gap(at));
        let is_whole = |at: usize| self.known.contains(&hash(&words[at].lowered));
        let is_part = |at: usize| (is_cut(at) || is_cut(at + 1)) && self.vocabulary.contains(&words[at].lowered);
        let follows = |at: usize| {
            let is_pair = self.known.contains(&pair_hash(&words[at - 1].lowered, &words[at].lowered));
            let ends_in_part = is_cut(at + 1) && is_part(at) && self.has_neighbours(&words[at - 1..=at]);
            let starts_in_part = is_cut(at - 1) && is_part(at - 1) && self.has_neighbours(&words[at - 1..=at]);
            is_pair || ends_in_part || starts_in_part
        };
        let (mut places, mut start) = (Vec::new(), 0);
        while start < words.len() {
            if !is_whole(start) && !is_part(start) {
                start += 1;
                continue;
            }
            let end = (start + 1..words.len()).find(|at| !follows(*at)).unwrap_or(words.len());
            let is_joined = |at: usize| !is_cut(at) && !gap(at).contains(char::is_whitespace);
            let run = Run {
                text,
                words: &words[start..end],
                is_name: end - start > 1 && (start + 1..end).all(is_joined) && !is_joined(start) && !is_joined(end),
                is_clipped: has_ellipsis(gap(start)) || has_ellipsis(gap(end)),
                starts_line: is_edge(start),
                ends_line: is_edge(end),
            };
            places.extend(self.is_quotation(&run).then(|| words[start].place.start..words[end - 1].place.end));
            start = end;
        }
        places
    }

    fn has_neighbours(&self, pair: &[Word]) -> bool {
        let joined = joined(pair);
        self.sources.iter().any(|source| source.contains(&joined))
    }

    fn is_quotation(&self, run: &Run) -> bool {
        let (said, bytes) = (joined(run.words), run.words.iter().map(|word| word.lowered.len()).sum::<usize>());
        // A line that was cut with no mark ends with the start of a source, or starts with its end.
        let is_cut_off = |source: &String| {
            (run.ends_line && source.starts_with(&said)) || (run.starts_line && source.ends_with(&said))
        };
        run.words.len() >= WORDS_MIN
            || run.words.iter().any(|word| is_distinctive(&run.text[word.place.clone()]))
            || (bytes >= REDACTED_BYTES_MIN && (run.is_name || self.wholes.contains(&hash(&said))))
            || (bytes >= CLIPPED_BYTES_MIN && (run.is_clipped || self.sources.iter().any(is_cut_off)))
    }
}

/// Words of `text` that follow each other in a source.
struct Run<'a> {
    text: &'a str,
    words: &'a [Word],
    /// They are all of one name, such as a path or an address.
    is_name: bool,
    /// An ellipsis stands beside them.
    is_clipped: bool,
    starts_line: bool,
    ends_line: bool,
}

fn joined(words: &[Word]) -> String {
    words.iter().map(|word| word.lowered.as_str()).collect::<Vec<_>>().join(" ")
}
