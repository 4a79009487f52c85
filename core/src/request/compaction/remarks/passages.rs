//! Divides a message into the passages that can be quoted alone, and tells prose from what was pasted.

use super::script::{is_unspaced, length};
use crate::request::compaction::text::single_spaced;

/// A message up to this length is one passage, since its sentences lean on each other.
const WHOLE_LENGTH_MAX: usize = 320;
const SENTENCE_LENGTH_MAX: usize = 480;
const ASIDE_BYTES_MAX: usize = 160;
const PIECE_LENGTH: usize = 120;
/// A line of this length with no full stop may have been wrapped by an editor.
const WRAPPED_LENGTH_MIN: usize = 50;

#[derive(Debug, Default)]
pub struct Passage {
    pub text: String,
    pub is_prose: bool,
    /// It goes on with the sentence of the passage before it.
    pub continues: bool,
    pub is_list_item: bool,
    /// It lies between tags on lines of their own, where harnesses put what they add to a request.
    pub is_enclosed: bool,
}

pub fn split(message: &str) -> Vec<Passage> {
    if message.len() <= 3 * WHOLE_LENGTH_MAX && length(message) <= WHOLE_LENGTH_MAX {
        // A path or a number alone is an answer, and no paste.
        let is_prose = message.lines().any(is_prose) || !(message.contains('\n') || is_log_line(message));
        return vec![Passage { text: single_spaced(message), is_prose, ..Passage::default() }];
    }
    let (mut passages, mut open_tag, mut may_wrap) = (Vec::<Passage>::new(), None, false);
    let mut lines = message.lines().map(str::trim).peekable();
    while let Some(line) = lines.next() {
        open_tag = open_tag.or_else(|| opened_tag(line).map(|name| (format!("</{name}>"), passages.len())));
        let is_list_item = list_marker(line).is_some();
        let is_log = is_log_line(line);
        let mut continues = may_wrap && !is_log && line.starts_with(char::is_lowercase);
        let spaced = single_spaced(line);
        // A program's line, or a quoted one, keeps its mark by staying whole. But people type on after a paste.
        let is_divided = !is_log || (lines.peek().is_none() && !line.starts_with('>'));
        for (at, sentence) in
            if is_divided { sentences(&spaced) } else { vec![spaced.as_str()] }.into_iter().enumerate()
        {
            for (piece, is_cut) in pieces(sentence) {
                let is_prose = (!is_log || at > 0) && is_prose(piece);
                let continues = std::mem::take(&mut continues) || is_cut;
                passages.push(Passage { text: piece.into(), is_prose, continues, is_list_item, is_enclosed: false });
            }
        }
        let Some(last) = passages.last_mut() else { continue };
        may_wrap = last.is_prose
            && (WRAPPED_LENGTH_MIN..=2 * WRAPPED_LENGTH_MIN).contains(&length(line))
            && line.ends_with(|last: char| last.is_alphanumeric() || last == ',');
        last.text.push_str(if last.text.ends_with(' ') { "" } else { " " });
        if let Some((_, start)) = open_tag.take_if(|(closing, _)| line.ends_with(closing.as_str())) {
            passages[start..].iter_mut().for_each(|passage| passage.is_enclosed = true);
        }
    }
    passages
}

fn opened_tag(line: &str) -> Option<&str> {
    let name = line.strip_prefix('<')?.split(['>', ' ']).next()?;
    let holds_request = ["query", "task", "request", "message", "prompt"].iter().any(|end| name.ends_with(end));
    (name.starts_with(char::is_alphabetic) && !holds_request).then_some(name)
}

/// What follows the bullet or the number of a list's item.
fn list_marker(line: &str) -> Option<&str> {
    let (marker, rest) = line.split_once(' ')?;
    let number = marker.strip_suffix(['.', ')']).filter(|number| (1..=3).contains(&number.len()));
    let is_number = number.is_some_and(|number| number.bytes().all(|byte| byte.is_ascii_digit()));
    (is_number || ["-", "*", "•"].contains(&marker)).then_some(rest)
}

pub fn sentences(line: &str) -> Vec<&str> {
    let (mut found, mut start, mut word_start) = (Vec::new(), 0, 0);
    // Where the brackets close that the scan is in.
    let mut aside_end = 0;
    for (at, character) in line.char_indices() {
        if character == '(' {
            aside_end =
                line[at..].bytes().take(ASIDE_BYTES_MAX).position(|byte| byte == b')').map_or(0, |length| at + length);
        }
        let end = at + character.len_utf8();
        let is_end = match character {
            '。' | '！' | '？' => !line[end..].starts_with([' ', '」', '”']),
            ' ' => ends_sentence(&line[std::mem::replace(&mut word_start, end)..at]),
            _ => false,
        };
        if is_end && at >= aside_end {
            found.push(&line[std::mem::replace(&mut start, end)..end]);
        }
    }
    found.extend(Some(&line[start..]).filter(|rest| !rest.is_empty()));
    found
}

fn ends_sentence(word: &str) -> bool {
    let word = word.trim_end_matches(['"', ')', '*', '”']);
    let Some(stem) = word.strip_suffix('.') else {
        return word.ends_with(['!', '?', '؟', '।', '。', '！', '？']);
    };
    let is_number = stem.len() <= 2 && stem.bytes().all(|byte| byte.is_ascii_digit());
    let is_abbreviation = stem.len() == 1 || stem.as_bytes().iter().rev().nth(1) == Some(&b'.');
    !(is_number || is_abbreviation || ["vs", "Mr", "Mrs", "Ms", "Dr"].contains(&stem))
}

/// A sentence, or the pieces of one that is too long to quote, each with whether it was cut off the one before.
fn pieces(sentence: &str) -> Vec<(&str, bool)> {
    if length(sentence) <= SENTENCE_LENGTH_MAX {
        return vec![(sentence, false)];
    }
    let (mut found, mut start, mut taken, mut previous) = (Vec::new(), 0, 0, ' ');
    for (at, character) in sentence.char_indices() {
        let is_gap = previous == ' ' || is_unspaced(character);
        // Where the full stops are missing, a capital most likely starts the next sentence.
        let is_capital = previous == ' ' && character.is_uppercase();
        if (is_capital && taken >= PIECE_LENGTH / 3)
            || (is_gap && taken >= PIECE_LENGTH)
            || taken >= SENTENCE_LENGTH_MAX
        {
            found.push((&sentence[start..at], start > 0));
            (start, taken) = (at, 0);
        }
        (taken, previous) = (taken + length(character.encode_utf8(&mut [0; 4])), character);
    }
    found.push((&sentence[start..], start > 0));
    found
}

/// Whether the text is mostly plain words, and neither starts nor ends as code does.
fn is_prose(text: &str) -> bool {
    let text = text.trim();
    let text = list_marker(text).unwrap_or(text);
    let (mut plain, mut other, mut leading) = (0, 0, 0);
    for word in text.split_whitespace() {
        let core = word.trim_matches(|edge: char| !edge.is_alphanumeric() && !"{}[]<>=$|\\/".contains(edge));
        let is_plain = |letter: char| letter.is_ascii_alphabetic() || "'-".contains(letter) || letter >= 'À';
        match core.chars().filter(|character| is_unspaced(*character)).count() {
            0 if core.is_empty() || !core.chars().all(is_plain) => other += 1,
            unspaced => plain += unspaced.div_ceil(2).max(1),
        }
        leading = if other == 0 { plain } else { leading };
    }
    // "Never touch a.ts, b.ts or c.ts" is mostly names, and starts as a sentence.
    (plain > other || (leading >= 2 && 2 * plain >= other))
        && !text.ends_with([';', '{', '}', '(', '['])
        && !is_log_line(text)
}

/// Whether a program most likely wrote the line: it starts with a time, a level, a place in a file or a symbol.
fn is_log_line(line: &str) -> bool {
    const STARTS: &[&str] = &[">", "//", "/*", "$ ", "+", "|", "@@", "{", "}", "npm ERR", "File \"", "Traceback"];
    const LEVELS: &[&str] = &["INFO", "WARN", "WARNING", "DEBUG", "TRACE", "ERROR", "FATAL", "FAIL", "PASS", "FAILED"];
    let line = line.trim_start();
    let first = line.split_whitespace().next().unwrap_or_default();
    let is_key = first.ends_with("\":") || (first.ends_with(':') && line.ends_with(','));
    let is_frame =
        first == "at" && line.contains(':') && line.ends_with(|last: char| last == ')' || last.is_ascii_digit());
    let is_place = first.is_ascii() && first.contains([':', '[']) && first.bytes().any(|byte| byte.is_ascii_digit());
    let is_date = first.len() >= 10 && first.bytes().all(|byte| byte.is_ascii_digit() || b"-/".contains(&byte));
    let is_fault = ["rror:", "arning:", "xception:"].iter().any(|end| first.ends_with(end));
    is_key
        || is_frame
        || is_place
        || is_date
        || is_fault
        || first.contains('→')
        || STARTS.iter().any(|start| line.starts_with(start))
        || LEVELS.contains(&first.trim_matches(['[', ']', ':']))
}
