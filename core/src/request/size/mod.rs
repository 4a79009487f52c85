//! The one measure of size: the provider's last count, plus a calibrated estimate of what came since.

mod anchor;
mod calibration;
mod estimate;
#[cfg(test)]
mod tests;
mod truncation;

use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use truncation::Count;

use self::anchor::Size;
use self::calibration::Ratio;
use self::estimate::Estimate;
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::item::{Item, same_start};
use crate::model::message::Role;
use crate::model::profile::ToolSchemas;
use crate::provider;
use crate::provider::tokens::{self, Counting};

/// Estimates that no item uses any more are dropped once there are this many.
const STALE_ESTIMATES_MAX: usize = 1024;

/// What a request holds beside its messages, and what is known of earlier counts.
#[derive(Debug, Clone, Copy)]
pub struct Sizing<'a> {
    pub dialect: Dialect,
    pub model: &'a str,
    pub counting: Counting,
    /// As in the settings.
    pub system: &'a Json,
    pub tools: &'a Json,
    /// What the tools' schemas are mended to.
    pub schemas: ToolSchemas,
    /// Responses up to this `seq` counted a context that has since been rewritten.
    pub rewritten_at: u64,
    /// The `ratio` that this model had when the context was last rewritten.
    pub prior: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Measure {
    /// The whole prompt: `fixed` plus all `items`.
    pub tokens: u64,
    /// The system prompt and the tools.
    pub fixed: u64,
    pub items: Vec<u64>,
    /// What estimates of text are multiplied by.
    pub ratio: f64,
    /// `tokens` rests on a count of the provider's.
    pub anchored: bool,
}

/// A cache of estimates. A new one gives the same measures.
#[derive(Default)]
pub struct Meter {
    /// The last dialect and model, and how they count.
    counting: Option<(Dialect, String, Counting)>,
    estimates: FxHashMap<u64, Estimate>,
    /// The system prompt, the tools, the rules for their schemas, and their estimate.
    fixed: Option<(Json, Json, ToolSchemas, u64)>,
    /// The last items' keys and sizes, and the `rewritten_at` that those were worked out for.
    keys: Vec<u64>,
    sizes: Vec<Size>,
    rewritten_at: u64,
}

/// A text's size for a model of which nothing is known, which is on the high side for most.
pub fn text_tokens(text: &str) -> u64 {
    tokens::UNKNOWN.text_tokens(text)
}

impl Meter {
    pub fn measure(&mut self, sizing: &Sizing, items: &[Rc<Item>]) -> Measure {
        let counting = self.counting(sizing);
        let fixed = self.fixed(&counting, sizing);
        let sizes = self.sizes(&counting, sizing, items);
        let fixed = fixed + stand_in_tokens(sizing, sizes);
        let (samples, anchor) = anchor::find(fixed, sizes);
        let ratio = Ratio::from_samples(&samples, sizing.prior);

        let turn = sizes.iter().rposition(|size| size.starts_turn).unwrap_or(0);
        let tokens_of = |(at, size): (usize, &Size)| {
            ratio.scale(size.estimated) + size.known + if at >= turn { size.reasoning } else { 0 }
        };
        let mut items: Vec<u64> = sizes.iter().enumerate().map(tokens_of).collect();
        let mut fixed = ratio.scale(fixed);
        if let Some(anchor) = &anchor {
            let gone = ratio.scale(anchor.transient) + if turn > anchor.at { anchor.reasoning } else { 0 };
            spread(anchor.prompt.saturating_sub(gone), &mut fixed, &mut items[..anchor.at]);
        }
        let tokens = fixed + items.iter().sum::<u64>();
        Measure { tokens, fixed, items, ratio: ratio.as_f64(), anchored: anchor.is_some() }
    }

    /// The size of one message that need not be in the request, given the `ratio` of that request's measure.
    pub fn size_of(&mut self, sizing: &Sizing, item: &Item, ratio: f64) -> u64 {
        let counting = self.counting(sizing);
        let estimate = self.estimates.entry(item.key).or_insert_with(|| Estimate::of_message(&counting, &item.message));
        (estimate.text as f64 * ratio).ceil() as u64 + estimate.media
    }

    /// The size of a message that no later request holds, before calibration.
    pub fn estimate_once(counting: &Counting, item: &Item) -> u64 {
        let estimate = Estimate::of_message(counting, &item.message);
        // The renderer may put a filler before it.
        estimate.text + estimate.media + counting.framing.message
    }

    fn counting(&mut self, sizing: &Sizing) -> Counting {
        let is_last = |(dialect, model, counting): &(Dialect, String, Counting)| {
            *dialect == sizing.dialect && model == sizing.model && *counting == sizing.counting
        };
        if !self.counting.as_ref().is_some_and(is_last) {
            *self = Self { counting: Some((sizing.dialect, sizing.model.into(), sizing.counting)), ..Self::default() };
        }
        sizing.counting
    }

    fn fixed(&mut self, counting: &Counting, sizing: &Sizing) -> u64 {
        self.fixed.take_if(|(system, tools, schemas, _)| {
            system != sizing.system || tools != sizing.tools || *schemas != sizing.schemas
        });
        let estimate = || Estimate::of_fixed(counting, sizing);
        self.fixed.get_or_insert_with(|| (sizing.system.clone(), sizing.tools.clone(), sizing.schemas, estimate())).3
    }

    fn sizes(&mut self, counting: &Counting, sizing: &Sizing, items: &[Rc<Item>]) -> &[Size] {
        let is_stale = self.estimates.len() > 2 * items.len() + STALE_ESTIMATES_MAX;
        let stale = if is_stale { std::mem::take(&mut self.estimates) } else { FxHashMap::default() };
        // Comparing names is slow, and neighbours nearly always have the same one.
        let mut compared = (sizing.model, true);
        let is_current = !is_stale && self.rewritten_at == sizing.rewritten_at;
        let same = if is_current { same_start(&self.keys, items) } else { 0 };
        self.rewritten_at = sizing.rewritten_at;
        self.keys.truncate(same);
        self.sizes.truncate(same);
        let mut follows_results = same > 0 && items[same - 1].message.role == Role::Tool;
        for item in &items[same..] {
            let estimate = self.estimates.entry(item.key).or_insert_with(|| {
                stale.get(&item.key).copied().unwrap_or_else(|| Estimate::of_message(counting, &item.message))
            });
            let model = item.origin.model.as_deref().unwrap_or(sizing.model);
            if model != compared.0 {
                compared = (model, tokens::is_same_model(model, sizing.model));
            }
            let mut size = Size::of(counting, sizing, item, estimate, item.origin.usage.filter(|_| compared.1));
            // Words that follow a tool's results join the running turn.
            size.starts_turn &= !follows_results;
            follows_results = item.message.role == Role::Tool;
            self.keys.push(item.key);
            self.sizes.push(size);
        }
        &self.sizes
    }
}

/// The size of the tool that is declared only so that the provider takes the calls in the history.
fn stand_in_tokens(sizing: &Sizing, sizes: &[Size]) -> u64 {
    let is_sent = |_: &&str| sizing.tools.items().next().is_none() && sizes.iter().any(|size| size.has_calls);
    let (tool, counting) = (provider::of(sizing.dialect).stand_in_tool().filter(is_sent), &sizing.counting);
    tool.map_or(0, |tool| counting.framing.tools + counting.framing.tool + counting.text_tokens(tool))
}

/// Makes `fixed` and `items` add up to `total`. What the estimates miss goes to the items, which compaction can shed.
fn spread(total: u64, fixed: &mut u64, items: &mut [u64]) {
    let share = |part: u64, whole: u64, of: u64| of.saturating_mul(part) / whole.max(1);
    let estimated: u64 = items.iter().sum();
    *fixed = if estimated == 0 { total } else { share(*fixed, *fixed + estimated, total).min(*fixed) };
    let (mut passed, mut given) = (0, 0);
    for item in items {
        passed += *item;
        *item = share(passed, estimated, total - *fixed) - given;
        given += *item;
    }
}
