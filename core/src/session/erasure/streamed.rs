//! Finds a text that was streamed into a row, and so lies in the `append`s of several amendments.

use std::collections::BTreeMap;
use std::ops::Range;

use super::needle::Needle;

/// How many rows may be streamed into side by side.
const ROWS_MAX: usize = 64;

/// What is to go of one amendment's text.
struct Cut {
    /// The text that `places` lie in. Another redaction may have changed it since.
    text: String,
    /// Each with whether the erased text begins there.
    places: Vec<(Range<usize>, bool)>,
}

pub struct Streamed {
    /// The most that the text can take, with its escapes.
    span_bytes: usize,
    /// For each row, its latest amendments by `seq`.
    recent: BTreeMap<u64, Vec<(u64, String)>>,
    cuts: BTreeMap<u64, Cut>,
    /// Counts the places. When it grows, entries that have been passed must be taken again.
    pub found: usize,
}

impl Streamed {
    pub fn new(text_bytes: usize) -> Self {
        Self { span_bytes: 6 * text_bytes, recent: BTreeMap::new(), cuts: BTreeMap::new(), found: 0 }
    }

    /// Takes the text that the amendment at `seq` adds to `row`.
    pub fn add(&mut self, needle: &Needle, row: u64, seq: u64, text: &str) {
        if self.recent.len() >= ROWS_MAX && !self.recent.contains_key(&row) {
            self.recent.pop_first();
        }
        let pieces = self.recent.entry(row).or_default();
        // A pass that starts again meets them anew.
        pieces.retain(|(earlier, _)| *earlier < seq);
        let mut bytes = 0;
        let needed = pieces.iter().rev().take_while(|(_, piece)| {
            bytes += piece.len();
            bytes - piece.len() < self.span_bytes
        });
        pieces.drain(..pieces.len() - needed.count());
        pieces.push((seq, text.to_owned()));
        let joined: String = pieces.iter().map(|(_, piece)| piece.as_str()).collect();
        let border = joined.len() - text.len();
        for place in needle.places(&joined).into_iter().filter(|place| place.start < border && border < place.end) {
            let mut start = 0;
            for (seq, piece) in pieces.iter() {
                let own = place.start.saturating_sub(start)..place.end.saturating_sub(start).min(piece.len());
                if !own.is_empty() {
                    let blank = || Cut { text: piece.clone(), places: Vec::new() };
                    let (cut, own) = (self.cuts.entry(*seq).or_insert_with(blank), (own, place.start >= start));
                    if cut.text != *piece {
                        *cut = blank();
                    }
                    self.found += usize::from(!cut.places.contains(&own));
                    cut.places.extend((!cut.places.contains(&own)).then_some(own));
                }
                start += piece.len();
            }
        }
    }

    /// The text of the amendment at `seq` without its share. `with` stands in the first of those amendments.
    pub fn cut(&self, seq: u64, text: &str, with: &str) -> Option<String> {
        let cut = self.cuts.get(&seq).filter(|cut| cut.text == text)?;
        let mut left = String::new();
        for (at, character) in text.char_indices() {
            if cut.places.iter().any(|(place, begins)| *begins && place.start == at) {
                left += with;
            }
            left.extend(cut.places.iter().all(|(place, _)| !place.contains(&at)).then_some(character));
        }
        Some(left)
    }
}
