//! Anthropic's cache markers.
//!
//! A marker never changes the shape of a message, so that a request still extends the last one when markers are set
//! aside. A last message that is a plain string is therefore marked by the request's own `cache_control`.

use crate::json::{Json, Object, Raw};
use crate::model::dialect::Dialect;
use crate::model::repair::Repair;
use crate::provider::envelope::{Layout, RenderedMessage, Unfinished};
use crate::provider::history::Fix;
use crate::provider::profile::Profile;

const KEY: &str = "cache_control";
pub const MARKER: Raw = Raw(r#"{"type":"ephemeral"}"#);
/// No model caches fewer than 512 tokens.
pub const CACHED_BYTES_MIN: usize = 2048;
pub const MARKERS_MAX: usize = 4;
/// A marker finds an earlier one's cache entry up to 20 blocks back.
pub const LOOK_BACK_BLOCKS: usize = 18;

/// The markers on the tools, the system prompt and the request itself.
#[derive(Debug, Clone, Copy, Default)]
pub struct Fixed {
    count: usize,
    /// One on the tools or the system prompt lasts five minutes, so none after it may last an hour.
    has_short: bool,
    /// The user has set the request's own marker.
    is_automatic: bool,
}

impl Fixed {
    /// Counts the next marker, unless it is one too many or out of order.
    fn admits(&mut self, marker: &Json) -> bool {
        let fits = self.count < MARKERS_MAX && !(self.has_short && is_long(marker));
        self.count += usize::from(fits);
        self.has_short |= fits && !is_long(marker);
        fits
    }
}

pub fn may_hold_marker(json: &Json) -> bool {
    memchr::memmem::find(json.raw().as_bytes(), b"\"cache_control\":{").is_some()
}

fn is_long(marker: &Json) -> bool {
    marker.get("ttl").is("1h")
}

/// The message or block with the markers that `keep` accepts, which sees them in their order.
fn filter(holder: &Json, keep: &mut dyn FnMut(&Json) -> bool) -> Json {
    let [content, marker] = holder.fields(["content", KEY]);
    let mut holder = holder.clone();
    if content.is_array() && may_hold_marker(&content) {
        holder = holder.with("content", &content.items().map(|block| filter(&block, keep)).collect::<Vec<_>>());
    }
    if marker.is_object() && !keep(&marker) { holder.retain(|key| key != KEY) } else { holder }
}

/// Counts the user's markers on the tools and the system prompt. If there is none and `adds` is set, marks their end,
/// which outlives every compaction.
pub fn mark_params(mut params: Json, adds: bool, repairs: &mut Vec<Repair>) -> (Json, Fixed) {
    let is_automatic = params.get(KEY).is_object();
    let mut fixed = Fixed { count: usize::from(is_automatic), has_short: false, is_automatic };
    for key in ["tools", "system"] {
        let blocks = params.get(key);
        if blocks.is_array() && may_hold_marker(&blocks) {
            let kept: Vec<_> = blocks.items().map(|block| filter(&block, &mut |marker| fixed.admits(marker))).collect();
            if Json::of(&kept) != blocks {
                repairs.push(Fix::CacheMarker.at(0, Dialect::Anthropic));
                params = params.with(key, &kept);
            }
        }
    }
    let [tools, system] = params.fields(["tools", "system"]);
    if !adds || fixed.count > 0 || tools.raw().len() + system.raw().len() < CACHED_BYTES_MIN {
        return (params, fixed);
    }
    let (key, mut blocks): (_, Vec<_>) = match system {
        system if system.is_string() => {
            ("system", vec![Object::new().field("type", "text").field("text", &system).json()])
        }
        system if system.is_array() => ("system", system.items().collect()),
        _ => ("tools", tools.items().collect()),
    };
    let Some(last) = blocks.iter_mut().rfind(|block| !block.get("defer_loading").is_true()) else {
        return (params, fixed);
    };
    *last = last.with(KEY, &MARKER);
    (params.with(key, &blocks), Fixed { count: 1, has_short: true, is_automatic })
}

/// For a dialect whose system prompt is the message `system`: marks its end, unless the user has placed a marker.
pub fn mark_system(system: &mut RenderedMessage, layout: &Layout, fixed: Fixed) -> Fixed {
    let is_marked = fixed.count == 0 && layout.marked.is_empty() && mark(system, true);
    if is_marked { Fixed { count: 1, has_short: true, ..fixed } } else { fixed }
}

/// Keeps the newest of the user's markers that fit and are in order. Gives their number.
fn limit(messages: &mut [RenderedMessage], marked: &[usize], fixed: Fixed, repairs: &mut Vec<Repair>) -> usize {
    let mut lengths = Vec::new();
    for &at in marked {
        filter(&messages[at].json, &mut |marker| {
            lengths.push(is_long(marker));
            true
        });
    }
    let (mut kept, mut long_follows) = (0, false);
    let mut keeps = Vec::new();
    for is_long in lengths.into_iter().rev() {
        let keep = fixed.count + kept < MARKERS_MAX && if is_long { !fixed.has_short } else { !long_follows };
        long_follows |= keep && is_long;
        kept += usize::from(keep);
        keeps.push(keep);
    }
    if kept < keeps.len() {
        for &at in marked {
            let json = filter(&messages[at].json, &mut |_| keeps.pop().unwrap_or(false));
            if json != messages[at].json {
                repairs.push(Fix::CacheMarker.at(messages[at].seq, Dialect::Anthropic));
                messages[at].set_json(json);
            }
        }
    }
    kept
}

/// Marks the first or the last block of the message that can bear a marker.
fn mark(message: &mut RenderedMessage, last: bool) -> bool {
    let mut blocks: Vec<_> = message.json.get("content").items().collect();
    let can_bear = |block: &&mut Json| {
        matches!(&*block.get("type").text(), "text" | "image" | "document" | "tool_use" | "tool_result")
    };
    let mut bearers = blocks.iter_mut().filter(can_bear);
    let Some(block) = (if last { bearers.next_back() } else { bearers.next() }) else { return false };
    *block = block.with(KEY, &MARKER);
    message.set_json(message.json.with("content", &blocks));
    true
}

/// Keeps the user's markers within the rules, and places those that are free if the profile asks for that.
pub fn place(request: &mut Unfinished, layout: &Layout, fixed: Fixed, profile: &Profile) {
    let Unfinished { messages, repairs, fields, .. } = request;
    let mut free = MARKERS_MAX.saturating_sub(fixed.count + limit(messages, layout.marked, fixed, repairs));
    let Some(last) = messages.len().checked_sub(1).filter(|_| profile.cache_markers) else { return };
    let last_of_user = layout.marked.last().copied();
    if free > 0 && !fixed.is_automatic && last_of_user != Some(last) {
        if !profile.request_marker {
            // The nearest block stands in for a plain string.
            let unmarked = last_of_user.map_or(0, |at| at + 1);
            messages[unmarked..].iter_mut().rev().any(|message| mark(message, true));
        } else if !mark(&mut messages[last], true) {
            fields.extend(["\"", KEY, "\":", MARKER.0, ","]);
        }
        free -= 1;
    }
    let start = layout.step_start;
    if free > 0
        && !fixed.is_automatic
        && layout.step_blocks > LOOK_BACK_BLOCKS
        && last_of_user.is_none_or(|at| at < start)
    {
        let step = messages.get_mut(start..last).unwrap_or_default();
        step.iter_mut().any(|message| mark(message, false));
    }
}
