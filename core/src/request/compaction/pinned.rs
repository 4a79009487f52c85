//! A message that is pinned in part, divided into its excerpt, which stays, and the rest, which may go.

use std::rc::Rc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::shown::standalone;
use super::text;
use crate::json::{Json, ToJson};
use crate::model::item::Item;
use crate::model::message::{Message, Part, PartKind, Role, ToolResult};
use crate::model::passage::{Passages, words};
use crate::provider::dialect;

/// Shorter pins are common words, which a summary may well use.
pub const ECHOED_PIN_BYTES_MIN: usize = 12;
/// What stands between two passages of one part.
pub const GAP: &str = "\n[…]\n";

/// What stands for a pinned passage in the rest, which could mean the opposite without it.
const CUT: &str = " [pinned] ";

/// Differs whenever the item or its passages do.
pub fn key(item: &Item, passages: &Passages) -> u64 {
    xxh3_64_with_seed(passages.to_json().as_bytes(), item.key)
}

/// A message of the pinned parts alone, which pairs with no call or result.
pub fn excerpt(item: &Item, passages: &Passages) -> Rc<Item> {
    let old = &item.message;
    let mut parts = Vec::new();
    for (position, part) in old.parts.iter().enumerate().filter(|(position, _)| passages.touches(*position)) {
        let text = || Part::text(&passages.divide(position, &words(part)).0.join(GAP));
        match (&part.kind, passages.covers(position)) {
            (PartKind::Result(result), true) => {
                let content = result.content.iter().filter(|part| part.kind != PartKind::Opaque);
                parts.extend(content.map(|part| Part::new(part.kind.clone())));
            }
            (_, true) => parts.push(part.clone()),
            (PartKind::Text(_), false) => parts.push(dialect::edit(old.dialect, old.role, part, text().kind)),
            (_, false) => parts.push(text()),
        }
    }
    let is_plain = matches!(old.role, Role::User | Role::System);
    let message = if is_plain { dialect::with_parts(old, &parts) } else { Message { parts, ..old.clone() } };
    standalone(Rc::new(Item { key: key(item, passages), message, ..item.clone() }))
}

/// The item without what is pinned, for a digest or a summariser. Only its `parts` are changed, so it cannot be sent.
/// Each part keeps its place, and each call stays, so that results still find theirs.
pub fn rest(item: &Item, passages: &Passages) -> Item {
    let mut rest = item.clone();
    for (position, part) in rest.message.parts.iter_mut().enumerate().filter(|(at, _)| passages.touches(*at)) {
        let words = words(part);
        let gaps = passages.divide(position, &words).1;
        let is_all_pinned = gaps.iter().all(|gap| gap.trim().is_empty());
        let left = PartKind::Text(Json::of(&if is_all_pinned { String::new() } else { gaps.join(CUT) }));
        *part = Part::new(match &part.kind {
            PartKind::Call(_) => continue,
            PartKind::Result(result) => {
                PartKind::Result(ToolResult { content: vec![Part::new(left)], ..result.clone() })
            }
            _ => left,
        });
    }
    rest
}

/// A compaction's text with a reference wherever it repeats a pinned `passage` of entry `seq`. It may have been written
/// before the pin, and then its quotation of that entry may hold pieces of the passage too.
pub fn without_echoes(compacted: &str, seq: u64, passage: &str) -> String {
    let (passage, reference) = (passage.trim(), format!("[see entry #{seq}]"));
    let as_quoted = text::single_spaced(&text::clean(passage));
    if as_quoted.len() < ECHOED_PIN_BYTES_MIN {
        return compacted.to_owned();
    }
    let (compacted, label) =
        (compacted.replace(passage, &reference).replace(&as_quoted, &reference), format!("- #{seq} "));
    let lines = compacted.split('\n').map(|line| match line.split_once(": ").filter(|_| line.starts_with(&label)) {
        Some((speaker, quotation)) => {
            let pieces = quotation.split('…').map(|piece| without_overlap(piece.trim(), &as_quoted));
            let left = pieces.filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join(" … ");
            format!("{speaker}: {}", if left.is_empty() { &reference } else { &left })
        }
        None => line.to_owned(),
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// What is left of one unbroken `piece` of a message, if it lies within `passage`, or begins or ends there.
fn without_overlap<'a>(piece: &'a str, passage: &str) -> &'a str {
    let is_long = |shared: &str| shared.len() >= ECHOED_PIN_BYTES_MIN;
    if is_long(piece) && passage.contains(piece) {
        return "";
    }
    let places = || piece.char_indices().map(|(at, _)| at);
    let start = places().rfind(|at| is_long(&piece[..*at]) && passage.ends_with(&piece[..*at])).unwrap_or(0);
    let end = places().find(|at| *at >= start && is_long(&piece[*at..]) && passage.starts_with(&piece[*at..]));
    piece[start..end.unwrap_or(piece.len())].trim()
}
