//! Makes untrusted text short and safe to quote.

use crate::json::floor_boundary;
use crate::model::request::MEDIA_MARKER_PREFIX;
use crate::request::size::text_tokens;

/// The tags that enclose what Turnlog writes for a model. No quoted text may hold one.
pub const DIGEST_TAG: &str = "earlier-conversation";
pub const SUMMARY_TAG: &str = "summary";
pub const TRANSCRIPT_TAG: &str = "transcript";

const DATA_BYTES_MIN: usize = 60;

/// The longest end of `text` that has at most `bytes` bytes and splits no character.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// About `bytes` of a longer `text`: most from its start, and the rest from its end.
pub fn ends(text: &str, bytes: usize) -> Option<(&str, &str)> {
    (text.len() > bytes).then(|| (floor_boundary(text, bytes - bytes / 3), tail(text, bytes / 3)))
}

/// `text`, or its [`ends`] around `gap`.
pub fn head_and_tail(text: &str, bytes: usize, gap: &str) -> String {
    ends(text, bytes).map_or_else(|| text.to_owned(), |(head, tail)| [head, gap, tail].concat())
}

/// As much of both ends of `text` as fits `tokens`. Density varies along a text, so one division is not enough.
pub fn shrink(text: &str, tokens: u64, gap: &str) -> String {
    let mut bytes = text.len();
    loop {
        let shorter = head_and_tail(text, bytes, gap);
        let cost = text_tokens(&shorter);
        if cost <= tokens || bytes == 0 {
            return shorter;
        }
        bytes = (bytes as u64 * tokens / (cost + cost / 64 + 1)) as usize;
    }
}

/// Shortens a line to about `bytes`, between words where it has any. Its end stays, because requests tend to be there.
pub fn shorten(line: &str, bytes: usize) -> String {
    const WORD_BYTES_MAX: usize = 24;
    if line.len() <= bytes {
        return line.to_owned();
    }
    let tail_bytes = if bytes >= 160 { bytes / 4 } else { 0 };
    let head = floor_boundary(line, bytes.saturating_sub(tail_bytes + " … ".len()));
    let head = head.rsplit_once(' ').filter(|(_, cut)| cut.len() < WORD_BYTES_MAX).map_or(head, |(whole, _)| whole);
    let tail = tail(line, tail_bytes);
    let tail = tail.split_once(' ').filter(|(cut, _)| cut.len() < WORD_BYTES_MAX).map_or(tail, |(_, whole)| whole);
    format!("{head} … {tail}").trim().to_owned()
}

/// The largest cap on each size under which their sum stays within `total`.
pub fn even_share(mut sizes: Vec<u64>, mut total: u64) -> u64 {
    sizes.sort_unstable();
    for (at, size) in sizes.iter().enumerate() {
        let share = total / (sizes.len() - at) as u64;
        if *size > share {
            return share;
        }
        total -= size;
    }
    u64::MAX
}

/// `text` as one clean line of about `bytes`. With no line break, it cannot start an item or a heading of its own.
pub fn line(text: &str, bytes: usize) -> String {
    shorten(&single_spaced(&clean(&head_and_tail(text, bytes * 3 + 1024, " … "))), bytes)
}

pub fn single_spaced(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        line.push_str(if line.is_empty() { "" } else { " " });
        line.push_str(word);
    }
    line
}

/// A tool's words as one line in quotation marks that it cannot close.
pub fn quoted(text: &str, bytes: usize) -> String {
    format!("\"{}\"", line(text, bytes).replace('"', "'"))
}

/// `text` without control characters, terminal escapes, base64 or Turnlog's own tags.
pub fn clean(text: &str) -> String {
    defuse_tags(&drop_data(&drop_controls(text)))
}

pub fn drop_controls(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut rest = text;
    loop {
        let (bytes, mut plain) = (rest.as_bytes(), 0);
        while plain < bytes.len() && matches!(bytes[plain], b' '..=b'~' | b'\n' | b'\t') {
            plain += 1;
        }
        out.push_str(&rest[..plain]);
        let mut characters = rest[plain..].chars();
        let Some(character) = characters.next() else { return out };
        rest = characters.as_str();
        match character {
            '\u{1b}' if matches!(rest.as_bytes(), [b'[', ..]) => rest = after_terminal_escape(&rest[1..]),
            '\r' if matches!(rest.as_bytes(), [b'\n', ..]) => {}
            '\r' | '\u{b}' | '\u{c}' | '\u{85}' | '\u{2028}' | '\u{2029}' => out.push('\n'),

            // Invisible characters and direction overrides can hide text from a person who reads the digest.
            '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' => {}
            '\u{e0000}'..='\u{e007f}' => {}
            _ if character.is_control() => {}
            _ => out.push(character),
        }
    }
}

/// Passes over the parameters, and the letter that ends them.
fn after_terminal_escape(text: &str) -> &str {
    let parameters = text.bytes().take_while(|byte| matches!(byte, b' '..=b'?')).count();
    let has_end = matches!(text.as_bytes().get(parameters), Some(b'@'..=b'~'));
    &text[parameters + usize::from(has_end)..]
}

fn drop_data(text: &str) -> String {
    let text = text.replace(MEDIA_MARKER_PREFIX, "media:");
    let (bytes, mut out, mut kept_from, mut at) = (text.as_bytes(), String::with_capacity(text.len()), 0, 0);
    while at < bytes.len() {
        let start = at;
        while at < bytes.len()
            && matches!(bytes[at], b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'+' | b'/' | b'=' | b'_' | b'-')
        {
            at += 1;
        }
        if at - start >= DATA_BYTES_MIN && is_data(&bytes[start..at]) {
            out = out + &text[kept_from..start] + "[data]";
            kept_from = at;
        }
        at += 1;
    }
    out + &text[kept_from..]
}

/// Whether a run of base64's characters is encoded data, and not a path, a hash or a long name.
fn is_data(run: &[u8]) -> bool {
    let count = |class: fn(&u8) -> bool| run.iter().filter(|byte| class(byte)).count();
    let mixed = count(u8::is_ascii_uppercase) > run.len() / 4 && count(u8::is_ascii_lowercase) > run.len() / 8;
    mixed || (run.len() >= 200 && count(|byte| b"/_-".contains(byte)) < run.len() / 16)
}

fn defuse_tags(text: &str) -> String {
    let mut pieces = text.split('<');
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let name = piece.trim_start_matches(|character: char| character == '/' || character.is_whitespace());
        let starts_with = |tag: &str| name.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag));
        out.push(if [DIGEST_TAG, SUMMARY_TAG, TRANSCRIPT_TAG].into_iter().any(starts_with) { '‹' } else { '<' });
        out.push_str(piece);
    }
    out
}

#[test]
fn cleaning_leaves_only_what_a_reader_can_see() {
    let data = "aBC+".repeat(20);
    let text = format!("\u{1b}[1;31mé\u{1b}[0m\r\na\rb\t\0\u{202e}<summary> {data}, c\u{1b}[");
    assert_eq!(clean(&text), "é\na\nb\t‹summary> [data], c");
}
