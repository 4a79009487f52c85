//! The parts of the AI SDK's `fullStream`.

use super::content::from_content;
use super::response::{EARLIER_USAGE, finish_reason};
use crate::json::{Json, Object};
use crate::model::call::INTERRUPTED;
use crate::model::dialect::Dialect;
use crate::provider::dialect;
use crate::provider::response::ending;
use crate::provider::response::partial::Partial;
use crate::provider::response::stream::{Live, Stream, UNKNOWN_REASON, newest};

#[derive(Default)]
pub struct Events {
    /// Of the steps that have finished.
    messages: Vec<Json>,
    /// Of the step that is running. Text and reasoning go by their kind and id.
    content: Vec<(Json, Partial)>,
    response: Json,
    usage: Json,
    earlier_usage: Vec<Json>,
    reason: Json,
    raw_reason: Json,
    metadata: Json,
    has_ended: bool,
}

impl Stream for Events {
    fn take(&mut self, part: &Json, live: &mut Live) -> bool {
        let [kind, id, name, by_provider] = part.fields(["type", "id", "toolName", "providerExecuted"]);
        match &*kind.text() {
            "text-start" | "text-delta" | "text-end" => live.text(&self.add_text("text", part)),
            "reasoning-start" | "reasoning-delta" | "reasoning-end" => {
                live.reasoning(&self.add_text("reasoning", part))
            }
            "tool-input-start" if !by_provider.is_true() => live.call(&id, &name),
            "tool-call" => {
                if !by_provider.is_true() {
                    live.call(&part.get("toolCallId"), &name);
                }
                self.content.push((Json::NULL, part.clone().into()));
            }
            "tool-result"
            | "tool-error"
            | "tool-output-denied"
            | "tool-approval-request"
            | "tool-approval-response"
            | "file"
            | "reasoning-file"
            | "custom" => self.content.push((Json::NULL, part.clone().into())),
            "steering-message" => self.messages.push(part.get("message")),
            "start" => {}
            // What came before the first step are the results of calls that were approved earlier.
            "start-step" => {
                self.end_step();
                // Each step is a response of its own.
                (self.reason, self.raw_reason) = Default::default();
            }
            "finish-step" => {
                self.end_step();
                self.earlier_usage.extend(self.usage.clone().present());
                [self.response, self.usage, self.metadata] = part.fields(["response", "usage", "providerMetadata"]);
                self.take_reason(part, Json::NULL);
            }
            "finish" => {
                let [total, usage] = part.fields(["totalUsage", "usage"]);
                self.take_reason(part, self.raw_reason.clone());
                self.usage = self.usage.clone().or(usage).or(total);
                self.has_ended = true;
            }
            _ => return false,
        }
        true
    }

    fn has_ended(&self, _: bool) -> bool {
        self.has_ended
    }

    fn whole(&self) -> Json {
        let reason = self.reason.clone().or(Json::of(UNKNOWN_REASON));
        let whole = Object::new().field("responseMessages", &[&self.messages[..], &self.step_messages()].concat());
        let whole = whole.field("rawFinishReason", &self.raw_reason).field("providerMetadata", &self.metadata);
        let whole = whole.list(EARLIER_USAGE, &self.earlier_usage);
        whole.field("response", &self.response).field("usage", &self.usage).field("finishReason", &reason).json()
    }

    fn finished_steps(&self) -> Option<(Vec<Json>, String)> {
        let mut content: Vec<_> = self.content.iter().map(|(_, part)| part.json()).collect();
        let is_result = |part: &&Json| part.get("type").is_any(&["tool-result", "tool-error", "tool-output-denied"]);
        let results = content.iter().filter(is_result).filter(|part| !part.get("preliminary").is_true());
        let mut answered: Vec<_> = results.map(|part| part.get("toolCallId")).collect();
        // By its end the SDK has given the result of every tool that it ran.
        for call in self.started_calls().into_iter().filter(|_| !self.has_ended) {
            if !answered.contains(&call.get("toolCallId")) {
                answered.push(call.get("toolCallId"));
                let named = call.retain(|key| matches!(key, "toolCallId" | "toolName"));
                content.push(named.with("type", "tool-error").with("error", INTERRUPTED));
            }
        }
        content.retain(|part| match &*part.get("type").text() {
            "text" | "reasoning" => true,
            _ => answered.contains(&part.get("toolCallId")),
        });
        let mut messages = [self.messages.clone(), from_content(&content)].concat();
        let last = messages.iter().rposition(|message| message.get("role").is("tool"))?;
        let mut text = String::new();
        for message in messages.split_off(last + 1).iter().filter(|message| message.get("role").is("assistant")) {
            text += &dialect::read(Dialect::AiSdk, message).map(|message| message.text()).unwrap_or_default();
        }
        Some((messages, text))
    }
}

impl Events {
    /// `known_raw` stands in for the provider's own word if the part lacks it.
    fn take_reason(&mut self, part: &Json, known_raw: Json) {
        let [reason, raw] = part.fields(["finishReason", "rawFinishReason"]);
        let raw = raw.or(known_raw);
        if ending::update(Dialect::AiSdk, &mut self.reason, finish_reason(reason, raw.clone())) {
            self.raw_reason = raw;
        }
    }

    /// Gives the text that `part` adds.
    fn add_text(&mut self, kind: &str, part: &Json) -> Json {
        let [event, id, text, delta, metadata] = part.fields(["type", "id", "text", "delta", "providerMetadata"]);
        let key = Json::of(&[Json::of(kind), id]);
        if event.text().ends_with("-start") || newest(&mut self.content, &key).is_none() {
            self.content.push((key.clone(), Object::new().field("type", kind).field("text", "").json().into()));
        }
        let text = text.or(delta);
        if let Some(own) = newest(&mut self.content, &key) {
            own.field("text").append(&text);
            if metadata.is_object() {
                own.set("providerMetadata", &metadata);
            }
        }
        text
    }

    /// The SDK may start a tool as soon as its call is whole, unless that needs approval.
    fn started_calls(&self) -> Vec<Json> {
        let of_type = |kind| self.content.iter().map(|(_, part)| part).filter(move |part| part.get("type").is(kind));
        let ids = |kind| of_type(kind).map(|part| part.get("toolCall").get("toolCallId"));
        let approved: Vec<_> = ids("tool-approval-response").collect();
        let waiting: Vec<_> = ids("tool-approval-request").filter(|id| !approved.contains(id)).collect();
        let calls = of_type("tool-call").map(Partial::json);
        calls
            .filter(|call| !call.get("providerExecuted").is_true() && !waiting.contains(&call.get("toolCallId")))
            .collect()
    }

    fn step_messages(&self) -> Vec<Json> {
        from_content(&self.content.iter().map(|(_, part)| part.json()).collect::<Vec<_>>())
    }

    fn end_step(&mut self) {
        self.messages.extend(self.step_messages());
        self.content.clear();
    }
}
