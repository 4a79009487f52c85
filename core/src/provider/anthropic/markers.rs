//! Anthropic's cache markers.
//!
//! A marker never changes the shape of a message, so that a request still extends the last one when markers are set
//! aside. A last message that is a plain string is therefore marked by the request's own `cache_control`. Only where
//! `context` follows does the string become a text block, which is the same to the provider's cache.
//!
//! The user's markers are judged first, as if there were no others. Ours take the places that they leave.

use super::betas::{CALLS_FROM_CODE, is_from_code};
use crate::json::{Json, Raw};
use crate::model::dialect::Dialect;
use crate::model::repair::Repair;
use crate::provider::dialect::is_blank;
use crate::provider::dialect::shared::text_block;
use crate::provider::envelope::{Layout, RenderedMessage, SystemText, Unfinished};
use crate::provider::history::Fix;
use crate::provider::profile::Profile;

const KEY: &str = "cache_control";
pub const MARKER: Raw = Raw(r#"{"type":"ephemeral"}"#);
const LONG_MARKER: Raw = Raw(r#"{"type":"ephemeral","ttl":"1h"}"#);
/// No model caches fewer than 512 tokens.
pub const CACHED_BYTES_MIN: usize = 2048;
pub const MARKERS_MAX: usize = 4;
/// A marker finds an earlier one's cache entry up to 20 blocks back.
pub const LOOK_BACK_BLOCKS: usize = 18;

/// The user's markers that are sent.
#[derive(Debug, Clone, Copy, Default)]
pub struct Kept {
    count: usize,
    /// One on the tools or the system prompt lasts five minutes, so none after it may last an hour.
    has_short: bool,
    /// One on a message, or the request's own, lasts an hour, so none before it may last five minutes.
    has_long: bool,
    /// The user has set the request's own marker.
    is_automatic: bool,
    /// The index of the last message that has one.
    last_message: Option<usize>,
}

impl Kept {
    /// Counts the next marker on the tools or the system prompt, unless it is one too many or out of order.
    fn admits(&mut self, marker: &Json) -> bool {
        let fits = self.count < MARKERS_MAX && !if is_long(marker) { self.has_short } else { self.has_long };
        self.count += usize::from(fits);
        self.has_short |= fits && !is_long(marker);
        fits
    }

    pub fn is_empty(self) -> bool {
        self.count == 0
    }

    /// Whether a marker of ours may stand before them all.
    pub fn leave_room_ahead(self) -> bool {
        self.count < MARKERS_MAX && !self.has_long
    }
}

pub fn may_hold_marker(json: &Json) -> bool {
    memchr::memmem::find(json.raw().as_bytes(), b"\"cache_control\":{").is_some()
}

fn is_long(marker: &Json) -> bool {
    marker.get("ttl").is("1h")
}

/// Whether the block or tool is never cached, so that a marker on it is an error.
fn refuses_marker(holder: &Json) -> bool {
    let [kind, text, deferred, config] = holder.fields(["type", "text", "defer_loading", "default_config"]);
    kind.is_any(&["thinking", "redacted_thinking", "fallback", "mcp_tool_listing"])
        || (kind.is("text") && is_blank(&text))
        || deferred.or(config.get("defer_loading")).is_true()
}

/// Whether the message is shown for one turn only, and so is never cached.
fn is_turn_scoped(message: &Json) -> bool {
    message.get("clear_at").is("next_user_message")
}

/// The message, block or tool with the markers that `keep` accepts. It sees those that may stand, in their order.
fn filter(holder: &Json, keep: &mut dyn FnMut(&Json) -> bool) -> Json {
    if !may_hold_marker(holder) {
        return holder.clone();
    } else if holder.is_array() {
        return Json::of(&holder.items().map(|block| filter(&block, keep)).collect::<Vec<_>>());
    }
    let mut never = |_: &Json| false;
    let keep = if is_turn_scoped(holder) || refuses_marker(holder) { &mut never } else { keep };
    let mut holder = holder.clone();
    for key in ["content", "source", "tool", "definition"] {
        let inner = holder.get(key);
        if may_hold_marker(&inner) {
            holder = holder.with(key, &filter(&inner, keep));
        }
    }
    let marker = holder.get(KEY);
    if marker.is_object() && !keep(&marker) { holder.retain(|key| key != KEY) } else { holder }
}

/// `message` with the last marker of `model` at its end, and with no other.
pub fn carry_over(model: &Json, message: &Json) -> Json {
    let mut last = None;
    filter(model, &mut |marker| {
        last = Some(marker.clone());
        true
    });
    let json = filter(message, &mut |_| false);
    let Some(marker) = last else { return json };
    let blocks = match json.get("content") {
        text if text.is_string() => vec![text_block(&text)],
        blocks => blocks.items().collect(),
    };
    let mut marked = RenderedMessage { seq: 0, json, key: 0, prefix: 0 };
    mark_among(blocks, &mut marked, true, &[], &Raw(marker.raw()));
    marked.json
}

/// The texts of a system prompt as blocks, each with its marker.
pub fn system_blocks(texts: &[SystemText]) -> Json {
    let block = |SystemText { text, marker }: &SystemText| {
        let block = text_block(&Json::of(text));
        if marker.is_null() { block } else { block.with(KEY, marker) }
    };
    Json::of(&texts.iter().map(block).collect::<Vec<_>>())
}

/// Keeps the user's markers on the tools, the system prompt and the request itself within the rules.
pub fn limit_params(mut params: Json, repairs: &mut Vec<Repair>) -> (Json, Kept) {
    let own = params.get(KEY);
    let is_automatic = own.is_object();
    let mut kept = Kept { count: is_automatic.into(), has_long: is_long(&own), is_automatic, ..Kept::default() };
    for key in ["tools", "system"] {
        let blocks = params.get(key);
        let limited = filter(&blocks, &mut |marker| kept.admits(marker));
        if limited != blocks {
            repairs.push(Fix::CacheMarker.at(0, Dialect::Anthropic));
            params = params.with(key, &limited);
        }
    }
    (params, kept)
}

/// The parameters with a marker at the end of the tools and the system prompt, which outlives every compaction, and
/// in the same shape without it. `None` if they are too short to be cached.
pub fn mark_params(params: &Json) -> Option<[Json; 2]> {
    let [tools, system] = params.fields(["tools", "system"]);
    if tools.raw().len() + system.raw().len() < CACHED_BYTES_MIN {
        return None;
    }
    let (key, mut blocks): (_, Vec<_>) = match system {
        system if !is_blank(&system) => ("system", vec![text_block(&system)]),
        system if system.items().next().is_some() => ("system", system.items().collect()),
        _ => ("tools", tools.items().collect()),
    };
    let unmarked = params.with(key, &blocks);
    let last = blocks.iter_mut().rfind(|block| !refuses_marker(block))?;
    *last = last.with(KEY, &MARKER);
    Some([params.with(key, &blocks), unmarked])
}

/// Keeps the newest of the user's markers on messages that fit and are in order, and adds them to those `kept`.
pub fn limit_messages(request: &mut Unfinished, layout: &Layout, mut kept: Kept) -> Kept {
    let Unfinished { messages, repairs, .. } = request;
    for &at in layout.marked.iter().rev() {
        let json = &messages[at].json;
        let mut markers = Vec::new();
        filter(json, &mut |marker| {
            markers.push(is_long(marker));
            true
        });
        // The request's own marker goes on its last block, and may not disagree with one that is there.
        let ends_long = || json.get("content").items().last().is_some_and(|block| is_long(&block.get(KEY)));
        let mut disagrees = kept.is_automatic && !kept.has_long && at + 1 == messages.len() && ends_long();
        let mut keeps = Vec::new();
        for is_long in markers.into_iter().rev() {
            let is_in_order = !if is_long { kept.has_short } else { kept.has_long };
            let keep = !std::mem::take(&mut disagrees) && kept.count < MARKERS_MAX && is_in_order;
            if keep {
                kept.count += 1;
                kept.has_long |= is_long;
                kept.last_message.get_or_insert(at);
            }
            keeps.push(keep);
        }
        let limited = filter(json, &mut |_| keeps.pop().unwrap_or(false));
        if limited != *json {
            repairs.push(Fix::CacheMarker.at(messages[at].seq, Dialect::Anthropic));
            messages[at].set_json(limited);
        }
    }
    kept
}

/// Marks the first or the last block of the message that can bear a marker. Neither the calls in `unseen` nor their
/// results can.
pub fn mark(message: &mut RenderedMessage, last: bool, unseen: &[Json]) -> bool {
    mark_among(message.json.get("content").items().collect(), message, last, unseen, &MARKER)
}

fn mark_among(mut blocks: Vec<Json>, message: &mut RenderedMessage, last: bool, unseen: &[Json], marker: &Raw) -> bool {
    let can_bear = |block: &&mut Json| match &*block.get("type").text() {
        "tool_use" | "tool_result" => unseen.is_empty() || !unseen.contains(&block.first_of(&["id", "tool_use_id"])),
        "text" => !is_blank(&block.get("text")),
        kind => matches!(kind, "image" | "document"),
    };
    let mut bearers = blocks.iter_mut().filter(can_bear);
    let Some(block) = (if last { bearers.next_back() } else { bearers.next() }) else { return false };
    *block = block.with(KEY, marker);
    message.set_json(message.json.with("content", &blocks));
    true
}

/// Marks the end of the history, and the start of a long last step, as far as the user's markers leave room.
/// `marks_head` says that one of ours is on the tools or the system prompt.
pub fn place(request: &mut Unfinished, layout: &Layout, kept: Kept, marks_head: bool, profile: &Profile) {
    let Unfinished { messages, fields, .. } = request;
    let (has_context, end) = (layout.transient_start.is_some(), layout.transient_start.unwrap_or(messages.len()));
    let messages = &mut messages[..end];
    let mut free = MARKERS_MAX.saturating_sub(kept.count + usize::from(marks_head));
    let is_cached = |message: &RenderedMessage| {
        let [content, clear_at] = message.json.fields(["content", "clear_at"]);
        !(clear_at.is("next_user_message") || content.is_null() || content.raw() == "[]")
    };
    // The request's own marker falls on the `context`, where no later request finds it.
    let Some(last) = messages.iter().rposition(is_cached).filter(|_| !kept.is_automatic || has_context) else { return };
    let start = layout.step_start.min(last);
    // The model never sees a call that its code made, nor the result.
    let first = if profile.request_marker && !has_context { start } else { 0 };
    let step = if layout.features & CALLS_FROM_CODE == 0 { &[] } else { &messages[first..] };
    let contents: Vec<_> = step.iter().map(|message| message.json.get("content")).collect();
    let unseen: Vec<_> =
        contents.iter().flat_map(Json::items).filter(is_from_code).map(|call| call.get("id")).collect();
    let marker = if kept.is_automatic && kept.has_long && !kept.has_short { LONG_MARKER } else { MARKER };
    let mark = |message: &mut RenderedMessage, last: bool| {
        let blocks = match message.json.get("content") {
            text if text.is_string() && last && has_context && profile.request_marker => vec![text_block(&text)],
            blocks => blocks.items().collect(),
        };
        is_cached(message) && mark_among(blocks, message, last, &unseen, &marker)
    };
    if free > 0 && kept.last_message.is_none_or(|at| at < last) {
        if !profile.request_marker || has_context {
            // The nearest block stands in for what cannot bear a marker.
            let unmarked = &mut messages[kept.last_message.map_or(0, |at| at + 1)..=last];
            unmarked.iter_mut().rev().any(|message| mark(message, true));
        } else if !mark(&mut messages[last], true) {
            fields.extend(["\"", KEY, "\":", MARKER.0, ","]);
        }
        free -= 1;
    }
    if free > 0 && layout.step_blocks > LOOK_BACK_BLOCKS && kept.last_message.is_none_or(|at| at < start) {
        messages[start..last].iter_mut().any(|message| mark(message, false));
    }
}
