//! A summary request that is the last request plus one instruction, so that the provider's cache serves it.
//!
//! A cache holds for the same model, tools, system prompt and messages, and at some providers only for the same choice
//! of tools and settings for thinking. So nothing is taken away: the tools stay declared, and only words forbid a call.

use std::rc::Rc;

use super::plan::Limits;
use super::prompt::Brief;
use super::shown::{Shown, blob_bytes};
use super::span::Span;
use crate::model::item::Item;
use crate::model::message::{Part, Role};
use crate::model::settings::Summarizer;
use crate::provider::cache::PromptCache;
use crate::provider::{Target, allows_free_text, dialect};
use crate::request::Inputs;
use crate::request::render::{Rendered, Renderer};

/// For the instruction's framing, and a filler that the renderer may put before it.
const FRAMING_TOKENS: u64 = 20;
const FRAMING_BLOCKS: usize = 2;

/// The last request that the provider answered, and so has in its cache.
#[derive(Debug, Clone, Copy)]
pub struct Served {
    /// The log's head when it was made.
    pub head: u64,
    /// The hash of its system prompt, tools and messages.
    pub prefix: u64,
    /// The time since its response.
    pub age_ms: u64,
}

/// What the caller wants of a summary by the session's own model.
pub struct Order<'a> {
    pub span: &'a Span,
    pub served: Served,
    pub summarizer: &'a Summarizer,
    pub instructions: Option<&'a str>,
}

pub struct Extension {
    pub target: Target,
    pub items: Vec<Rc<Item>>,
    pub rendered: Rendered,
    pub tokens: u64,
    /// The price of its input, in tokens that no cache serves.
    pub cost: f64,
}

impl Extension {
    /// `None` if the cache would not serve it, if it does not fit, or if it could not give a summary of all the span.
    pub fn new(inputs: &Inputs, shown: &Shown, limits: Limits, order: &Order) -> Option<Self> {
        let (own, Order { span, served, summarizer, instructions }) = (&*inputs.target, order);
        // Only a transcript has what a digest or the provider's own summary stands for, and what is not in memory.
        let is_in_view = span.reread_tokens == 0 && inputs.context.evicted == 0 && shown.covered.is_empty();
        let is_own_field = |(name, value): (std::borrow::Cow<str>, _)| own.extra.get(&name).means(&value);
        let has_own_extra = summarizer.extra.iter().all(|extra| extra.entries().all(is_own_field));
        if !is_in_view || shown.repinned.is_some() || !has_own_extra || !allows_free_text(&own.extra) {
            return None;
        }

        // The span may end after the last request did, with the response to it.
        let count_up_to = |seq: u64| shown.items.iter().rposition(|item| item.seq <= seq).map_or(0, |at| at + 1);
        let sent = count_up_to(served.head);
        let items = &shown.items[..sent.max(count_up_to(span.to()))];
        let fixed = shown.measure.fixed - shown.transient_tokens;
        let size_of = |count: usize| fixed + shown.measure.items[..count].iter().sum::<u64>();
        let cache = PromptCache::of(own, size_of(sent))?;
        if served.age_ms >= cache.life_ms.min(inputs.options.idle_ms.unwrap_or(u64::MAX)) {
            return None;
        }

        // The request holds each pin already, and must hold it once.
        let earlier = span.earlier.as_ref().map(|earlier| &*earlier.text);
        let mut brief = Brief { earlier, pins: "", instructions: *instructions, summary_tokens: span.budget.summary };
        let asking = own.profile.counting.text_tokens(&brief.instruction()) as f64 * shown.measure.ratio.max(1.0);
        let tokens = size_of(items.len()) + asking as u64 + FRAMING_TOKENS;
        let window = (limits.tokens + limits.reserve).min(summarizer.window.unwrap_or(u64::MAX));
        let target = with_room_to_answer(own, summarizer, span.budget.summary, window.checked_sub(tokens)?)?;
        brief.summary_tokens = span.budget.summary.min(answer_tokens(&target) / 2);

        let instruction = Item::new(0, dialect::text_message(own.dialect, Role::User, &brief.instruction()));
        let items = [items, &[Rc::new(instruction)]].concat();
        let rendered = Renderer::default().render(&target, &items).ok()?;
        let bytes = rendered.body_bytes() + items.iter().map(|item| blob_bytes(item)).sum::<u64>();
        if bytes > limits.bytes || !rendered.messages.iter().any(|message| message.prefix == served.prefix) {
            return None;
        }

        let unchanged = if own.profile.counting.keeps_reasoning { sent } else { before_reasoning(&items[..sent]) };
        let blocks: usize = items[unchanged..].iter().map(|item| item.message.parts.len()).sum();
        let cached = size_of(if blocks + FRAMING_BLOCKS <= cache.reach_blocks { unchanged } else { 0 });
        let cost = cached as f64 * cache.read_price + (tokens - cached) as f64 * cache.write_price;
        Some(Self { target, items, rendered, tokens, cost })
    }
}

fn answer_tokens(target: &Target) -> u64 {
    target.output_reserve().saturating_sub(target.thinking_budget().unwrap_or(0))
}

/// The session's own target, with a higher limit on output if a summary needs that. No cache depends on the limit.
/// `room` is what the window has left.
fn with_room_to_answer(own: &Target, summarizer: &Summarizer, summary_tokens: u64, room: u64) -> Option<Target> {
    let ample = own.thinking_budget().unwrap_or(0).saturating_add(2 * summary_tokens);
    let raised = ample.min(room).min(own.profile.output_max.unwrap_or(u64::MAX));
    let needed = (answer_tokens(own) < summary_tokens).then_some(raised);
    let target = Target { max_output: summarizer.max_output.or(needed).or(own.max_output), ..own.clone() };
    (answer_tokens(&target) >= summary_tokens && target.output_reserve() <= room).then_some(target)
}

/// How many items come before the first reasoning of the last turn. The instruction ends that turn, so the provider
/// drops its reasoning, and all that follows is new to the cache.
fn before_reasoning(items: &[Rc<Item>]) -> usize {
    let begins_turn = |item: &Rc<Item>| item.message.role == Role::User && item.message.results().next().is_none();
    let turn = items.iter().rposition(begins_turn).unwrap_or(0);
    turn + items[turn..].iter().take_while(|item| !item.message.parts.iter().any(Part::is_reasoning)).count()
}
