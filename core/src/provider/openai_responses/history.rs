//! The histories that the Responses API takes.

use super::response::PYTHON;
use super::{OpenAiResponses, links};
use crate::json::Json;
use crate::model::message::{Call, Media, Message, Part, Reasoning, Role, ToolResult};
use crate::provider::Target;
use crate::provider::dialect::is_blank;
use crate::provider::dialect::shared::PDF;
use crate::provider::history::{AssistantSide, FieldRule, Fix, Ids, Links, MendHistory, Outgoing, developer_role};
use crate::provider::profile::Family;

impl MendHistory for OpenAiResponses {
    fn rule_number(&self, fix: Fix) -> Option<&'static str> {
        Some(match fix {
            Fix::UnansweredCall | Fix::CutOffCall | Fix::MisplacedCall | Fix::MovedResult => "R1",
            Fix::OrphanResult => "R2",
            Fix::RepeatedResult | Fix::RepeatedId | Fix::RefusedId => "R3",
            Fix::ItemId => "R4",
            Fix::DanglingReasoning => "R5",
            Fix::UnlinkedItem | Fix::ServerTool => "R6",
            Fix::UnsignedReasoning => "R7",
            Fix::Fields => "R8",
            Fix::ForeignReasoning | Fix::SetAside | Fix::Covered | Fix::UnreadableSummary | Fix::SummaryAsText => "R9",
            Fix::StaleReasoning | Fix::TransientReasoning => "R11",
            Fix::TextType => "R12",
            Fix::ResultShape => "R13",
            Fix::CallName => "R14",
            Fix::SpentItem => "R15",
            Fix::Surrogate => "A19",
            Fix::MediaType | Fix::MediaRefused | Fix::MediaExcess => "C8",
            Fix::EmptyResult => "C9",
            Fix::NineId => "C10",
            Fix::CallInput => "C17",
            _ => return None,
        })
    }

    fn field_rules(&self) -> &'static [FieldRule] {
        &[developer_role, python_names, reasoning_summary, text_types, item_status]
    }

    fn takes_file(&self, target: &Target, media: &Media, is_native: bool) -> bool {
        is_native || (target.profile.reads_files && (media.mime == PDF || media.mime.starts_with("text/")))
    }

    fn keeps_blank(&self, _: &Target, message: &Message, part: &Part, follows_reasoning: bool) -> bool {
        part.raw.is_null() || (message.parts.len() == 1 && follows_reasoning)
    }

    fn refuses_input(&self, call: &Call, is_native: bool) -> bool {
        if is_native { !call.parses } else { !call.input.is_object() }
    }

    fn respell_arguments(&self, _: &Target, item: &Json, call: &Call) -> Option<Json> {
        let lacks_string = item.get("type").is("function_call") && is_blank(&item.get("arguments"));
        lacks_string.then(|| item.with("arguments", call.input.raw()))
    }

    /// A request that goes on from a stored response may start with the results of that response's calls.
    fn knows_call(&self, target: &Target, _: &Part, result: &ToolResult, step: &AssistantSide, ids: &Ids) -> bool {
        let is_chained = target.extra.fields(["previous_response_id", "conversation"]).iter().any(|id| !id.is_null());
        (is_chained && step.messages.is_empty()) || ids.awaits(&result.call_id)
    }

    /// OpenAI finds reasoning that is not encrypted by its id, and only in what it has stored.
    fn refuses_reasoning(&self, target: &Target, part: &Part, reasoning: &Reasoning) -> Option<Fix> {
        let is_stored = || stores(target) && part.raw.get("id").is_string();
        let is_lost = is_blank(&reasoning.seal) && target.profile.family == Family::Gpt && !is_stored();
        is_lost.then_some(Fix::UnsignedReasoning)
    }

    fn link_parts(&self, items: &mut [Outgoing], links: &mut Links) {
        links::link_items(links, items);
    }

    fn unlinked(&self, item: &Message, later: &[&Message]) -> Option<Json> {
        links::unlinked_reasoning(item, later)
    }

    fn restates_history(&self, message: &Message) -> bool {
        message.raw.items().any(|item| item.get("role").is("user"))
    }

    fn is_one_time_request(&self, part: &Part) -> bool {
        part.raw.get("type").is("compaction_trigger")
    }

    fn is_dead_reference(&self, target: &Target, part: &Part, _: &mut Ids) -> bool {
        part.raw.get("type").is("item_reference") && !stores(target)
    }
}

fn stores(target: &Target) -> bool {
    target.extra.get("store").as_bool() != Some(false)
}

/// A dump may also have been appended as a message.
fn python_names(_: &Target, _: Role, item: &Json) -> Option<(Json, Fix)> {
    // OpenAI takes a call whose status is `null`, and no other such item.
    let is_refused = |key: &str, value: Json| {
        key.ends_with('_') || key == "status" && value.is_null() && !item.get("type").is("function_call")
    };
    item.entries().any(|(key, value)| is_refused(&key, value)).then(|| (PYTHON.undo(item.clone()), Fix::Fields))
}

fn reasoning_summary(_: &Target, _: Role, item: &Json) -> Option<(Json, Fix)> {
    let lacks_summary = item.get("type").is("reasoning") && !item.get("summary").is_array();
    lacks_summary.then(|| (item.with("summary", &[Json::NULL; 0]), Fix::Fields))
}

fn text_types(_: &Target, role: Role, item: &Json) -> Option<(Json, Fix)> {
    // The messages that a compaction has kept come inside the assistant's response.
    let role = if item.get("role").is_any(&["user", "system", "developer"]) { Role::User } else { role };
    let (wanted, other) =
        if role == Role::Assistant { ("output_text", "input_text") } else { ("input_text", "output_text") };
    let is_wrong = |part: &Json| part.get("type").as_str().is_some_and(|kind| kind == "text" || kind == other);
    let key = if role == Role::Tool { "output" } else { "content" };
    let parts = item.get(key);
    if !parts.items().any(|part| is_wrong(&part)) {
        return None;
    }
    let retype =
        |part: Json| if is_wrong(&part) { part.retain(|key| key == "text").with("type", wanted) } else { part };
    Some((item.with(key, &parts.items().map(retype).collect::<Vec<_>>()), Fix::TextType))
}

fn item_status(target: &Target, role: Role, item: &Json) -> Option<(Json, Fix)> {
    let is_needed = target.profile.item_status && matches!(role, Role::Assistant | Role::Tool);
    (is_needed && item.get("status").is_null()).then(|| (item.with("status", "completed"), Fix::Fields))
}
