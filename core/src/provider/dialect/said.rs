//! Text or parts that a caller gives without a message around them.

use super::result::is_bare_text;
use super::{block, is_blank, read};
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::message::{Message, Part, PartKind, Role};
use crate::provider;

/// The items of `content`, which is text or a list, without any blank text. No later request has them, so a cache
/// marker on one would only take the place of the history's.
pub fn said_items(content: &Json) -> Vec<Json> {
    let items: Vec<_> = if content.is_array() { content.items().collect() } else { vec![content.clone()] };
    let is_marker = |key: &str| matches!(key, "cache_control" | "prompt_cache_breakpoint");
    let items = items.into_iter().filter(|item| !item.has("cachePoint"));
    let items = items.map(|item| if item.is_object() { item.retain(|key| !is_marker(key)) } else { item });
    let items = items.map(|item| if is_bare_text(&item) { item.get("text") } else { item });
    items.filter(|item| !(item.is_string() && is_blank(item))).collect()
}

/// A user message of these strings and content parts. `None` if one of them is neither text nor media in `dialect`.
pub fn user_message(dialect: Dialect, items: &[Json]) -> Option<Message> {
    let part = |item: &Json| match item.is_string() {
        true if items.len() == 1 => Part::new(PartKind::Text(item.clone())),
        true => {
            Part { raw: block(dialect, Role::User, &Part::new(PartKind::Text(item.clone()))), kind: PartKind::Opaque }
        }
        false => Part { raw: item.clone(), kind: PartKind::Opaque },
    };
    let parts: Vec<_> = items.iter().map(part).collect();
    let message = read(dialect, &provider::of(dialect).write_message(Role::User, &parts, &Json::NULL))?;
    let is_content = |part: &Part| match &part.kind {
        PartKind::Text(text) => text.is_string(),
        kind => matches!(kind, PartKind::Media(_)),
    };
    (message.parts.len() == items.len() && message.parts.iter().all(is_content)).then_some(message)
}
