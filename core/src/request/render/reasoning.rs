//! Which reasoning may be replayed, and what depends on it.

use xxhash_rust::xxh3::xxh3_64;

use super::output::extend_prefix;
use super::pass::Pass;
use crate::model::item::Item;
use crate::model::message::{Part, Reasoning};
use crate::provider::dialect::is_blank;
use crate::provider::history::{Fix, Outgoing};
use crate::provider::rules::ReasoningScope;

/// What the reasoning so far means for that which follows.
#[derive(Debug, Clone, Copy, Default)]
pub struct Chain {
    /// Some reasoning has been replayed.
    has_begun: bool,
    /// Signed reasoning has been left out after that.
    has_hole: bool,
    /// The last recorded prefix that was still the true one. One response can be several messages.
    verified: Option<u64>,
    /// The message just before is a reasoning item that is being replayed.
    pub leads_on: bool,
    /// The current response's reasoning is left out, which its dialect's `link_parts` tracks.
    pub is_left_out: bool,
}

/// Whether the item's reasoning was made under another prefix than it has now. `messages` are still to be sent.
pub fn is_stale(pass: &mut Pass, item: &Item, messages: &[Outgoing]) -> bool {
    if !pass.target.profile.binds_reasoning {
        return false;
    }
    if item.origin.transient > 0 {
        return true;
    }
    let Some(recorded) = item.origin.prefix else {
        return item.prefix_rewritten || pass.output.progress.reasoning.has_hole;
    };
    let unsent = messages
        .iter()
        .filter(|message| !message.parts.is_empty())
        .flat_map(|message| message.write(pass.target.dialect));
    let prefix =
        unsent.fold(pass.output.progress.prefix, |prefix, json| extend_prefix(prefix, xxh3_64(json.raw().as_bytes())));
    let chain = &mut pass.output.progress.reasoning;
    // What follows the provider's own summary in one response was reasoned from that summary.
    let holds = recorded == prefix || chain.verified == Some(recorded) || pass.outline.summary == Some(item.seq);
    chain.verified = holds.then_some(recorded);
    !holds
}

/// Whether native reasoning is replayed; if not, the reason is reported.
pub fn keeps_reasoning(pass: &mut Pass, item: &Item, part: &Part, reasoning: &Reasoning, is_stale: bool) -> bool {
    let lacks_seal = is_blank(&reasoning.seal);
    let fix = if item.set_aside.reasoning {
        Some(Fix::SetAside)
    } else {
        let stale = if item.origin.transient > 0 { Fix::TransientReasoning } else { Fix::StaleReasoning };
        pass.provider.refuses_reasoning(pass.target, part, reasoning).or(is_stale.then_some(stale))
    };
    let chain = &mut pass.output.progress.reasoning;
    chain.has_hole |= chain.has_begun && fix.is_some() && !lacks_seal;
    chain.has_begun |= fix.is_none();
    fix.inspect(|fix| pass.report(item.seq, *fix)).is_none()
}

/// Leaves out the reasoning that nothing follows.
pub fn drop_dangling_reasoning(pass: &mut Pass, messages: &mut [Outgoing]) {
    let spans_messages = pass.rules.turns.reasoning_scope == ReasoningScope::Turn;
    let mut is_followed = false;
    for message in messages.iter_mut().rev() {
        let said = message.parts.iter().rposition(|part| !part.is_reasoning()).map(|last| last + 1);
        let kept = match said {
            _ if spans_messages && is_followed && !message.broke_off() => message.parts.len(),
            Some(said) if pass.target.profile.reasoning_must_lead_on => said,
            Some(_) => message.parts.len(),
            None => 0,
        };
        if kept < message.parts.len() {
            message.parts.truncate(kept);
            pass.report(message.item.seq, Fix::DanglingReasoning);
        }
        is_followed |= kept > 0;
    }
}
