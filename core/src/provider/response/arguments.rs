//! Mends streamed arguments that are no JSON when their pieces are joined.
//!
//! Some hosts send all the arguments so far in each piece, repeat them whole at the end, or send `{}` until they
//! come. In mid-stream none of that can be told from honest pieces, so the text is judged once the call has ended.
//! Nothing is ever added to it: an object stands only if the host sent it whole, and it accounts for all the rest.

use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::message::{Call, Message, Part, PartKind};
use crate::provider::dialect;

/// What hosts send for arguments that have not come yet, or have come already.
const STAND_INS: [&str; 3] = ["{}", "null", "\"\""];

/// The message, with the arguments of each call mended where they can be.
pub fn with_mended_calls(dialect: Dialect, raw: Json) -> Json {
    let is_broken = |message: &Message| message.calls().any(|(_, call)| !call.parses);
    let Some(message) = dialect::read(dialect, &raw).filter(is_broken) else { return raw };
    let mend = |part: &Part| match &part.kind {
        PartKind::Call(call) if !call.parses => one_object(&call.input.text()).map(|input| {
            dialect::edit(dialect, message.role, part, PartKind::Call(Call { input, parses: true, ..call.clone() }))
        }),
        _ => None,
    };
    let rebuild = |item: &Message| {
        let parts: Vec<Part> = item.parts.iter().map(|part| mend(part).unwrap_or_else(|| part.clone())).collect();
        if parts == item.parts { item.raw.clone() } else { dialect::rebuild(item, &parts) }
    };
    if raw.is_array() {
        Json::of(&dialect::split(&message).iter().map(rebuild).collect::<Vec<_>>())
    } else {
        rebuild(&message)
    }
}

/// The arguments that `joined` stands for, if it stands for one object.
pub fn one_object(joined: &str) -> Option<Json> {
    <[Json; 1]>::try_from(objects(joined)).ok().map(|[object]| object)
}

/// The different objects in `joined`, in order. None, if some of it is neither one of them nor the start of one.
pub fn objects(joined: &str) -> Vec<Json> {
    let mut rest = joined.trim();
    while let Some(after) = STAND_INS.iter().find_map(|stand_in| rest.strip_prefix(stand_in)) {
        rest = after.trim_start();
    }
    if rest.is_empty() {
        return vec![Json::trusted("{}".into())];
    }
    // From the end, since the last version of an object is the whole one.
    let mut found: Vec<Json> = Vec::new();
    while !found.last().is_some_and(|later| is_starts_of(rest, later)) {
        if let Some(before) = STAND_INS.iter().find_map(|stand_in| rest.strip_suffix(stand_in)) {
            rest = before.trim_end();
            continue;
        }
        let Some((before, object)) = split_last_object(rest) else { return Vec::new() };
        if !found.last().is_some_and(|later| is_draft_of(&object, later)) {
            found.push(object);
        }
        rest = before.trim_end();
    }
    found.reverse();
    found
}

fn split_last_object(text: &str) -> Option<(&str, Json)> {
    let bytes = text.as_bytes();
    let is_escaped = |at: usize| bytes[..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
    let (mut depth, mut is_in_string) = (0, false);
    let start = (0..bytes.len()).rev().find(|at| {
        match bytes[*at] {
            b'"' if !is_escaped(*at) => is_in_string = !is_in_string,
            b'}' if !is_in_string => depth += 1,
            b'{' if !is_in_string => depth -= 1,
            _ => {}
        }
        depth <= 0
    })?;
    let (before, object) = text.split_at_checked(start)?;
    Some((before, Json::parse(object).ok().filter(Json::is_object)?))
}

/// Whether `draft` is `whole` again, or a start of it that the host closed to make it valid.
fn is_draft_of(draft: &Json, whole: &Json) -> bool {
    let open = draft.raw().trim_end_matches(['}', ']']);
    let goes_on = match open.strip_suffix('"') {
        Some(in_string) => whole.raw().starts_with(in_string),
        // 1 is no draft of 12.
        None => {
            whole.raw().strip_prefix(open).is_some_and(|rest| !rest.starts_with(|next: char| next.is_ascii_digit()))
        }
    };
    goes_on || draft.means(whole)
}

/// Whether `text` is made of nothing but starts of `whole`, white space aside.
///
/// It is if each of its bytes ends such a start, which Knuth, Morris and Pratt's table tells in one pass.
fn is_starts_of(text: &str, whole: &Json) -> bool {
    fn tokens(text: &str) -> impl Iterator<Item = u8> {
        text.bytes().filter(|byte| !byte.is_ascii_whitespace())
    }
    let whole: Vec<u8> = tokens(whole.raw()).collect();
    let extend = |borders: &[usize], mut length: usize, byte: u8| {
        while length > 0 && whole.get(length) != Some(&byte) {
            length = borders[length - 1];
        }
        length + usize::from(whole.get(length) == Some(&byte))
    };
    let mut borders = vec![0];
    for (at, byte) in whole.iter().skip(1).enumerate() {
        borders.push(extend(&borders, borders[at], *byte));
    }
    tokens(text).try_fold(0, |length, byte| Some(extend(&borders, length, byte)).filter(|length| *length > 0)).is_some()
}
