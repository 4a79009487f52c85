//! Cuts a text into everything that a term could match: the pieces of names, runs of those, and runs of characters.

use super::SEQUELS;
use crate::limits::QUERY_BYTES_MAX;
use crate::search::finder::{NAME_BYTES_MAX, begins_piece, byte_at, is_word_byte, next_piece, piece_end};
use crate::search::terms::{characters_per_term, is_unspaced};

/// A longer name is taken as several.
const PIECES_MAX: usize = 256;
/// The most parts between separators that are joined, unless they are the whole name. A UUID has five.
const PARTS_MAX: usize = 8;
/// A term is looked for by this many bytes, among which a separator counts.
const OPENING_BYTES: usize = 3;

/// `plain` is in plain form. `found` gets each word in small letters, as often as it occurs, with the bytes after it.
pub fn each(plain: &str, found: &mut dyn FnMut(&[u8], &[u8])) {
    let (bytes, mut at) = (plain.as_bytes(), 0);
    let (mut pieces, mut word) = (Vec::new(), Vec::new());
    while at < bytes.len() {
        if is_word_byte(bytes[at]) {
            pieces.clear();
            let mut next = Some(at);
            while let Some(start) = next
                && pieces.len() < PIECES_MAX
            {
                at = piece_end(bytes, start);
                pieces.push((start, at));
                next = next_piece(bytes, at);
            }
            each_of_name(bytes, &pieces, &mut word, found);
            continue;
        }
        if bytes[at] >= 0xe0 {
            each_of_characters(&plain[at..], found);
        }
        at += 1;
    }
}

/// A hash of the next two letters or digits in `after`, if there are two. It rules out most entries that have the words
/// of a phrase, but not side by side.
pub fn sequel(mut after: &[u8]) -> Option<u8> {
    let mut first = None;
    while let [byte, rest @ ..] = after {
        after = rest;
        let letter = match byte {
            0xc0..=0xdf => byte_at(rest, 0),
            _ if is_word_byte(*byte) => byte.to_ascii_lowercase(),
            _ => continue,
        };
        if let Some(first) = first.replace(u32::from(letter)) {
            return Some(((first * 31 + u32::from(letter)) % u32::from(SEQUELS)) as u8);
        }
    }
    None
}

fn each_of_name(bytes: &[u8], pieces: &[(usize, usize)], word: &mut Vec<u8>, found: &mut dyn FnMut(&[u8], &[u8])) {
    // The pieces of a hash are short and many, and runs of them mean nothing.
    let count = pieces.len();
    let is_wordy = count <= 6 || (count <= 12 && pieces[count - 1].1 - pieces[0].0 >= 3 * count);
    let ends_part = |piece: usize| piece + 1 == count || pieces[piece].1 < pieces[piece + 1].0;
    let mut join_from = |first: usize, mut from: usize, begins_part: bool| {
        word.clear();
        let (mut piece, mut parts) = (first, 0);
        while piece < count && (piece == first || is_wordy || begins_part) {
            let (start, end) = pieces[piece];
            from = if word.len() < OPENING_BYTES { from } else { start };
            if word.len() + end - from > if piece == first { QUERY_BYTES_MAX } else { NAME_BYTES_MAX + 2 } {
                return;
            }
            while from < end {
                word.push(bytes[from].to_ascii_lowercase());
                from += 1;
            }
            parts += usize::from(ends_part(piece));
            let is_whole = first == 0 && piece + 1 == count;
            if piece == first || is_wordy || is_whole || (ends_part(piece) && parts <= PARTS_MAX) {
                found(word, &bytes[end..]);
            }
            piece += 1;
        }
    };
    let mut first = 0;
    while first < count {
        let (start, end) = pieces[first];
        join_from(first, start, first == 0 || ends_part(first - 1));
        // The first letter may be the end of an escape, such as `\n` or a terminal's `[31m`.
        let may_be_escaped = start > 0 && matches!(bytes[start - 1], b'\\' | b'0'..=b'9');
        if may_be_escaped && bytes[start].is_ascii_lowercase() && start + 1 < end && begins_piece(bytes, start + 1) {
            join_from(first, start + 1, true);
        }
        first += 1;
    }
}

/// The first character of `rest`, the first two, and so on, as far as a term goes. These tell their order themselves.
fn each_of_characters(rest: &str, found: &mut dyn FnMut(&[u8], &[u8])) {
    let wanted = rest.chars().next().map_or(0, characters_per_term);
    for (at, character) in rest.char_indices().take(wanted).take_while(|(_, own)| is_unspaced(*own)) {
        found(&rest.as_bytes()[..at + character.len_utf8()], &[]);
    }
}
