//! Whole responses, usage, stop reasons and refusals.

use super::AiSdk;
use super::content;
use super::stream::Events;
use crate::json::{Json, Object, Raw};
use crate::model::item::{Stop, Usage};
use crate::model::usage::Charge;
use crate::provider::anthropic::Anthropic;
use crate::provider::response::shared::{LONG_WRITES, container, count};
use crate::provider::response::{Pieces, ReadResponse, Refusals, StopReasons, Stream};

/// Where the result that a stream is folded into has the usage of each step but the last.
pub(super) const EARLIER_USAGE: &str = "earlierUsage";

const STOP_REASONS: StopReasons = &[
    (Stop::Complete, &["stop"]),
    (Stop::Calls, &["tool-calls"]),
    (Stop::Length, &["length", "interrupted"]),
    (Stop::Refused, &["content-filter"]),
    (Stop::Aborted, &["aborted"]),
    (Stop::Error, &["error"]),
];

/// The SDK has one word for all that it does not know, and then the provider's own counts.
pub(super) fn finish_reason(reason: Json, raw: Json) -> Json {
    let (raw, reason) = (reason.get("raw").or(raw), reason.get("unified").or(reason));
    if reason.is_any(&["other", "unknown"]) { raw.or(reason) } else { reason }
}

impl ReadResponse for AiSdk {
    fn response_key(&self) -> &'static str {
        "steps"
    }

    /// The result of `generateText`, one of its steps, or a list of response messages.
    fn unpack(&self, result: &Json) -> Option<Pieces> {
        let steps: Vec<Json> = result.get("steps").items().collect();
        // From version 7 the result's own usage is the sum of its steps.
        let last = steps.last().unwrap_or(result);
        let [usage, reason, raw_reason, response] =
            last.fields(["usage", "finishReason", "rawFinishReason", "response"]);
        let mut messages = content::new_messages(result, &steps)?;
        if messages.is_empty() {
            messages.push(Object::new().field("role", "assistant").field("content", &Raw("[]")).json());
        }
        let is_open_call = |part: Json| part.get("type").is("tool-call") && !part.get("providerExecuted").is_true();
        Some(Pieces {
            has_calls: messages.last().is_some_and(|message| message.get("content").items().any(is_open_call)),
            messages,
            model: response.get("modelId"),
            usage,
            reason: finish_reason(reason, raw_reason),
            is_refusal: false,
        })
    }

    fn usage(&self, usage: &Json) -> Option<Usage> {
        // The SDK's Anthropic adapter adds up the rounds, a compaction included.
        let raw = usage.get("raw");
        if raw.get("iterations").is_array()
            && let Some(usage) = Anthropic.usage(&raw)
        {
            return Some(usage);
        }
        let cached = ["inputTokenDetails.cacheReadTokens", "inputTokens.cacheRead", "cachedInputTokens"];
        let reasoning = ["outputTokenDetails.reasoningTokens", "outputTokens.reasoning", "reasoningTokens"];
        Some(Usage {
            input: count(usage, &["inputTokens", "inputTokens.total", "promptTokens"])?,
            output: count(usage, &["outputTokens", "outputTokens.total", "completionTokens"]).unwrap_or(0),
            cached: count(usage, &cached).unwrap_or(0),
            reasoning: count(usage, &reasoning).unwrap_or(0),
            cache_write: count(usage, &["inputTokenDetails.cacheWriteTokens", "inputTokens.cacheWrite"]).unwrap_or(0),
            cache_write_1h: count(&raw, &[LONG_WRITES]).unwrap_or(0),
        })
    }

    /// The steps before the last, and the rounds within each.
    fn rounds(&self, result: &Json, usage: &Json) -> Vec<Charge> {
        let mut earlier: Vec<_> = result.get("steps").items().map(|step| step.get("usage")).collect();
        earlier.pop();
        earlier.extend(result.get(EARLIER_USAGE).items());
        let within = |usage: &Json| Anthropic.rounds(&Json::NULL, &usage.get("raw"));
        let of_step = |usage| within(usage).into_iter().chain([Charge { model: None, usage: self.usage(usage) }]);
        earlier.iter().flat_map(of_step).chain(within(usage)).collect()
    }

    fn stop_reasons(&self) -> StopReasons {
        STOP_REASONS
    }

    /// The SDK passes on the words of the provider behind it.
    fn refusals(&self) -> Refusals {
        &[]
    }

    fn stream(&self) -> Box<dyn Stream> {
        Box::<Events>::default()
    }

    fn container(&self, result: &Json) -> Json {
        let last = result.get("steps").items().last().unwrap_or_else(|| result.clone());
        container(&last.get("providerMetadata").get("anthropic").get("container"))
    }

    fn container_path(&self) -> &'static [&'static str] {
        &["providerOptions", "anthropic", "container", "id"]
    }
}
