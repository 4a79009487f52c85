//! Cache points. Each is a block of its own, and marks all that comes before it.

use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::repair::Repair;
use crate::model::request::Piece;
use crate::provider::anthropic::markers::{CACHED_BYTES_MIN, LOOK_BACK_BLOCKS, MARKERS_MAX};
use crate::provider::envelope::{Layout, RenderedMessage, Unfinished};
use crate::provider::history::Fix;
use crate::provider::profile::{CachePoints, Profile};

const KEY: &str = "cachePoint";

fn point() -> Json {
    Json::trusted(r#"{"cachePoint":{"type":"default"}}"#.into())
}

/// The point that stands for a marker in Anthropic's form.
pub fn point_for(marker: &Json) -> Json {
    point().with(KEY, &marker.with("type", "default"))
}

pub fn is_point(block: &Json) -> bool {
    block.has(KEY)
}

fn is_long(point: &Json) -> bool {
    point.get(KEY).get("ttl").is("1h")
}

pub fn may_hold_point(json: &Json) -> bool {
    memchr::memmem::find(json.raw().as_bytes(), b"\"cachePoint\":").is_some()
}

/// `blocks`, with each point of the `old` ones whose block is still there.
pub fn carry_over(old: &Json, mut blocks: Vec<Json>) -> Vec<Json> {
    let old: Vec<_> = old.items().collect();
    let mut start = 0;
    for two in old.windows(2).filter(|two| is_point(&two[1])) {
        if let Some(at) = blocks[start..].iter().position(|block| *block == two[0]) {
            blocks.insert(start + at + 1, two[1].clone());
            start += at + 2;
        }
    }
    blocks
}

/// Whether a point may follow the block. Bedrock makes the point a field of that block, which only some can have.
pub fn can_bear(block: &Json, points: CachePoints) -> bool {
    let [text, point, reasoning, document] = block.fields(["text", KEY, "reasoningContent", "document"]);
    match points {
        CachePoints::Never => false,
        CachePoints::AfterText => text.is_string(),
        CachePoints::Anywhere => {
            point.is_null() && reasoning.is_null() && (document.is_null() || document.get("format").is("pdf"))
        }
    }
}

/// The list with the points that may stand where they do and that `keep` accepts, which sees them in their order.
fn filter(list: &Json, points: CachePoints, keep: &mut dyn FnMut(&Json) -> bool) -> Json {
    let mut kept: Vec<Json> = Vec::new();
    for block in list.items() {
        if !is_point(&block) || (kept.last().is_some_and(|last| can_bear(last, points)) && keep(&block)) {
            kept.push(block);
        }
    }
    Json::of(&kept)
}

/// The user's points on the tools and the system prompt.
#[derive(Debug, Clone, Copy, Default)]
pub struct Fixed {
    count: usize,
    /// One lasts five minutes, so none after it may last an hour.
    has_short: bool,
}

impl Fixed {
    /// Counts the user's points in the tools or the system prompt, and gives the list with those that fit.
    pub fn admit(&mut self, list: Json, profile: &Profile, repairs: &mut Vec<Repair>) -> Json {
        if !list.is_array() || !may_hold_point(&list) {
            return list;
        }
        let kept = filter(&list, profile.cache_points, &mut |point| {
            let fits = self.count < MARKERS_MAX && !(self.has_short && is_long(point));
            self.count += usize::from(fits);
            self.has_short |= fits && !is_long(point);
            fits
        });
        if kept != list {
            repairs.push(Fix::CacheMarker.at(0, Dialect::BedrockConverse));
        }
        kept
    }

    /// Marks the end of the system prompt or the tools, which outlives every compaction, if the user has not.
    pub fn mark_end(self, [system, tools]: [&mut Json; 2], profile: &Profile) -> bool {
        if !profile.cache_markers || self.count > 0 || system.raw().len() + tools.raw().len() < CACHED_BYTES_MIN {
            return false;
        }
        let list = if system.first_item().is_null() { tools } else { system };
        marked(list, profile.cache_points, true).map(|marked| *list = marked).is_some()
    }
}

/// The list with a point after the first or the last block that can bear one.
fn marked(list: &Json, points: CachePoints, last: bool) -> Option<Json> {
    let mut blocks: Vec<_> = list.items().collect();
    let mut bearers = (0..blocks.len()).filter(|at| can_bear(&blocks[*at], points));
    let at = if last { bearers.next_back() } else { bearers.next() }?;
    blocks.insert(at + 1, point());
    Some(Json::of(&blocks))
}

fn mark(message: &mut RenderedMessage, points: CachePoints, last: bool) -> bool {
    let content = marked(&message.json.get("content"), points, last);
    content.map(|content| message.set_json(message.json.with("content", &content))).is_some()
}

/// Keeps the newest of the user's points that fit and are in order. Gives their number, and whether one lasts an hour.
fn limit(request: &mut Unfinished, marked: &[usize], fixed: Fixed, points: CachePoints) -> (usize, bool) {
    let mut lengths = Vec::new();
    for &at in marked {
        filter(&request.messages[at].json.get("content"), points, &mut |point| {
            lengths.push(is_long(point));
            true
        });
    }
    let (mut kept, mut long_follows, mut keeps) = (0, false, Vec::new());
    for is_long in lengths.into_iter().rev() {
        let keep = fixed.count + kept < MARKERS_MAX && if is_long { !fixed.has_short } else { !long_follows };
        long_follows |= keep && is_long;
        kept += usize::from(keep);
        keeps.push(keep);
    }
    for &at in marked {
        let message = &mut request.messages[at];
        let old = message.json.get("content");
        let content = filter(&old, points, &mut |_| keeps.pop().unwrap_or(false));
        if content != old {
            request.repairs.push(Fix::CacheMarker.at(message.seq, Dialect::BedrockConverse));
            message.set_json(message.json.with("content", &content));
        }
    }
    (kept, long_follows)
}

/// Keeps the user's points within the rules, and places those that are free. If the envelope has one of ours,
/// `unmarked` are the parameters and the body without it.
pub fn place(
    request: &mut Unfinished,
    layout: &Layout,
    fixed: Fixed,
    unmarked: Option<&[Piece; 2]>,
    profile: &Profile,
) {
    let points = profile.cache_points;
    let (kept, has_long) = limit(request, layout.marked, fixed, points);
    let mut free = MARKERS_MAX.saturating_sub(fixed.count + kept);
    match unmarked {
        Some(unmarked) if free == 0 || has_long => [request.params, request.body] = unmarked.clone(),
        Some(_) => free -= 1,
        None => {}
    }
    if !profile.cache_markers {
        return;
    }
    // Ours follow the user's, which may last longer.
    let first = layout.marked.last().map_or(0, |last| last + 1);
    let mut end = layout.transient_start.unwrap_or(request.messages.len());
    if free > 0 {
        // For a model that takes no point after a result, that is the last text.
        let unmarked = request.messages.get_mut(first..layout.bearers_end).unwrap_or_default();
        end = first + unmarked.iter_mut().rposition(|message| mark(message, points, true)).unwrap_or(0);
        free -= 1;
    }
    if free > 0 && layout.step_blocks > LOOK_BACK_BLOCKS && first <= layout.step_start {
        let step = request.messages.get_mut(layout.step_start..end).unwrap_or_default();
        step.iter_mut().any(|message| mark(message, points, false));
    }
}
