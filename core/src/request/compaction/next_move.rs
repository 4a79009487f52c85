//! Chooses the next move towards a request that fits: the one that loses least, among those that help.

use std::rc::Rc;

use super::cut::Cut;
use super::digest::DIGEST_TOKENS_MIN;
use super::mask;
use super::options::Budget;
use super::plan::{Limits, Plan};
use super::selection::Selection;
use super::shown::{Measurer, Shown};
use crate::model::compaction::Masks;
use crate::model::item::Item;

/// What must happen before a request can go.
pub enum NextMove {
    /// Nothing is due, or nothing would help.
    Send,
    /// The request can go, but a summary will soon be needed.
    SummarizeSoon,
    /// First record these masks.
    Mask(Masks),
    /// First replace the messages before this cut.
    Compact(Cut),
}

/// With `is_cold` the provider's cache has expired, so what would soon be due is done now.
pub fn next_move(
    measurer: &mut Measurer,
    selection: &Selection,
    shown: &Shown,
    limits: Limits,
    can_summarize: bool,
    is_cold: bool,
) -> NextMove {
    // Most requests are far from any limit, and must not pay for a plan.
    let options = measurer.options;
    let Budget { trigger, background, .. } = options.budget(limits.window, limits.tokens, shown.measure.fixed);
    let near = background.filter(|_| can_summarize).unwrap_or(trigger).min(trigger);
    let is_far = shown.measure.tokens <= near && !limits.is_heavy(shown) && selection.evicted == 0;
    if (is_far && !is_cold) || !options.enabled {
        return NextMove::Send;
    }
    choose(&Plan::new(options, selection, shown, limits), measurer, can_summarize, is_cold)
}

fn choose(plan: &Plan, measurer: &mut Measurer, can_summarize: bool, is_cold: bool) -> NextMove {
    let (tokens, budget, has_backlog) = (plan.tokens(), &plan.budget, plan.selection.evicted > 0);
    let is_due = plan.is_due();
    // These shrink what a compaction would have to keep, so they come before it.
    if (is_due || plan.limits.is_heavy(plan.shown))
        && let Some(masks) = [shed_media, clip_request, clip_unseen].iter().find_map(|shrink| shrink(plan, measurer))
    {
        return NextMove::Mask(masks);
    }
    let is_near = can_summarize && budget.background.is_some_and(|background| tokens > background);
    if !is_due && !is_near && !is_cold {
        return NextMove::Send;
    }

    // Stubs keep the whole conversation in view. Where they will do, no summary is started, not even early.
    let cut = plan.cut();
    let mut masks = with_media_hidden(plan, plan.first_kept(cut));
    masks.output_before = masks.output_before.max(plan.first_kept(cut));
    let masked = (measurer.options.mask && !has_backlog).then(|| try_masks(plan, measurer, &masks).measure.tokens);
    if let Some(masked) = masked.filter(|masked| *masked <= budget.landing) {
        // Even where they cost no cache, stubs must save enough to be worth what they hide.
        let is_wanted = is_due || (is_cold && masked + budget.working() / 20 < tokens);
        return if is_wanted && masks != plan.selection.masks { NextMove::Mask(masks) } else { NextMove::Send };
    }

    if is_due && (tokens > budget.limit || has_backlog) {
        // The request cannot go as it is, so it gives up as much of its tail as it must.
        let fits_after = |cut: &Cut| budget.fixed + plan.tail_tokens(*cut) + DIGEST_TOKENS_MIN <= budget.limit;
        let cuts = [cut, plan.cut_before_unseen(), plan.cut_at_end()];
        return cuts.into_iter().find(fits_after).map_or(NextMove::Send, NextMove::Compact);
    }
    // The request already fits. A compaction loses the prompt cache, so it must free at least a tenth of the room.
    let replacement = (budget.payload + if can_summarize { budget.summary } else { 0 }).max(DIGEST_TOKENS_MIN);
    match plan.replaced_tokens(cut) > replacement + budget.working() / 10 {
        true if is_due || (is_cold && tokens > budget.landing) => NextMove::Compact(cut),
        true if is_near => NextMove::SummarizeSoon,
        _ => NextMove::Send,
    }
}

/// Hides the oldest media until the body is half its limit. What the model has yet to see is hidden only if the body
/// is still over the limit, and the media of the user's request last of all.
fn shed_media(plan: &Plan, measurer: &mut Measurer) -> Option<Masks> {
    if !plan.limits.is_heavy(plan.shown) {
        return None;
    }
    let (limit, first_unseen) = (plan.limits.bytes, plan.first_kept(plan.cut_before_unseen()));
    let (mut bytes, mut before) = (plan.shown.bytes, 0);
    let has_media = |item: &&Rc<Item>| !plan.is_protected(item.seq) && item.message.media().next().is_some();
    for item in plan.sized().map(|(item, _)| item).filter(has_media) {
        if bytes <= if item.seq < first_unseen { limit / 2 } else { limit } {
            break;
        }
        bytes = bytes.saturating_sub(plan.unpinned_bytes(item));
        before = before.max(item.seq + 1);
    }
    let masks = if bytes > limit {
        Masks { spared: Vec::new(), ..with_media_hidden(plan, plan.first_kept(plan.cut_at_end())) }
    } else {
        with_media_hidden(plan, before)
    };
    (try_masks(plan, measurer, &masks).bytes < plan.shown.bytes).then_some(masks)
}

/// The user's request is clipped only when it could not fit even if all else were compacted. It then gets two thirds
/// of the room, so that there is some left to work in.
fn clip_request(plan: &Plan, measurer: &mut Measurer) -> Option<Masks> {
    let Budget { fixed, limit, .. } = plan.budget;
    let others = plan.tokens().saturating_sub(fixed).min(DIGEST_TOKENS_MIN);
    let is_clippable = |seq: u64| plan.request.contains(&seq) && !plan.selection.pins.contains(&seq);
    let request: Vec<_> =
        plan.sized().filter(|(item, _)| is_clippable(item.seq)).map(|(item, size)| (&**item, size)).collect();
    let size: u64 = request.iter().map(|(_, size)| size).sum();
    let room = limit.checked_sub(fixed - size + others).filter(|room| size > *room)?;
    let mut masks = with_clips(plan, &request, size - room * 2 / 3);
    let mut saved = saving(plan, measurer, &masks);
    if saved < size - room {
        let media_before = masks.media_before.max(plan.request.last()? + 1);
        masks = Masks { media_before, spared: Vec::new(), ..masks };
        saved = saving(plan, measurer, &masks);
    }
    (saved >= size - room && masks != plan.selection.masks).then_some(masks)
}

/// What the model has yet to see cannot be compacted, so it is clipped if it would crowd out all else. A clip that
/// saves little is not worth what it hides.
fn clip_unseen(plan: &Plan, measurer: &mut Measurer) -> Option<Masks> {
    let (unseen, budget) = (plan.cut_before_unseen(), &plan.budget);
    let room = budget.limit.saturating_sub(budget.fixed + DIGEST_TOKENS_MIN);
    let (size, allowed) = (plan.tail_tokens(unseen), budget.clip.min(room - room / 8));
    if size <= allowed + allowed / 8 || room == 0 || plan.tokens() <= budget.trigger {
        return None;
    }
    let mut masks = with_clips(plan, &plan.tail(unseen), size - allowed);
    let mut saved = saving(plan, measurer, &masks);
    if size.saturating_sub(saved) > room {
        masks = Masks { clips: masks.clips, ..with_media_hidden(plan, plan.first_kept(plan.cut_at_end())) };
        saved = saving(plan, measurer, &masks);
    }
    let helps = saved > budget.working() / 20 && size.saturating_sub(saved) <= room;
    (helps && masks != plan.selection.masks).then_some(masks)
}

fn try_masks(plan: &Plan, measurer: &mut Measurer, masks: &Masks) -> Shown {
    measurer.measure(&plan.selection.masked(masks.clone(), plan.shown.measure.ratio))
}

/// The tokens that `masks` would save.
fn saving(plan: &Plan, measurer: &mut Measurer, masks: &Masks) -> u64 {
    plan.tokens().saturating_sub(try_masks(plan, measurer, masks).measure.tokens)
}

/// The masks in force, without the clips of messages that have been compacted.
fn current_masks(selection: &Selection) -> Masks {
    let mut masks = selection.masks.clone();
    masks.clips.retain(|(place, _)| selection.messages.iter().any(|item| item.seq == place.seq));
    masks
}

/// The user's request keeps what media it still shows.
fn with_media_hidden(plan: &Plan, before: u64) -> Masks {
    let selection = plan.selection;
    let spared = plan.request.iter().copied().filter(|seq| selection.hide(*seq).is_none()).collect();
    Masks { media_before: before.max(selection.masks.media_before), spared, ..current_masks(selection) }
}

fn with_clips(plan: &Plan, items: &[(&Item, u64)], excess: u64) -> Masks {
    let mut masks = current_masks(plan.selection);
    for (place, tokens) in mask::clips(plan.selection, items, excess) {
        masks.clip(place, tokens);
    }
    masks
}
