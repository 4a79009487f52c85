//! The histories that the Messages API takes.

use super::Anthropic;
use super::betas::is_from_code;
use super::response::PYTHON;
use crate::json::Json;
use crate::model::message::{Call, Media, MediaSource, Message, Part, PartKind, Reasoning, Role, ToolResult};
use crate::provider::Target;
use crate::provider::dialect::is_blank;
use crate::provider::dialect::shared::{PDF, typed};
use crate::provider::envelope::undeclared_tool;
use crate::provider::history::{
    AssistantSide, FieldRule, Fix, IdKind, Ids, Links, MendHistory, Outgoing, only_fields, with_input,
};
use crate::provider::profile::ReasoningContent;

impl MendHistory for Anthropic {
    fn rule_number(&self, fix: Fix) -> Option<&'static str> {
        Some(match fix {
            Fix::UnansweredCall | Fix::CutOffCall | Fix::MisplacedCall => "A1",
            Fix::OrphanResult => "A2",
            Fix::MovedResult => "A3",
            Fix::RepeatedResult => "A4",
            Fix::RepeatedId => "A5",
            Fix::RefusedId => "A6",
            Fix::CallName | Fix::CallInput => "A7",
            Fix::UndeclaredTool | Fix::EmptyResult | Fix::ResultMedia | Fix::ResultShape => "A8",
            Fix::ServerTool => "A9",
            Fix::Opener => "A12",
            Fix::EndsWithAssistant => "A13",
            Fix::PrefillSpace => "A14",
            Fix::EmptyMessage | Fix::EmptyUser => "A15",
            Fix::BlankText => "A16",
            Fix::SystemHoisted | Fix::SystemAsUser | Fix::Filler | Fix::SpentItem => "A17",
            Fix::Fields | Fix::ForeignPart => "A18",
            Fix::Surrogate => "A19",
            Fix::ForeignReasoning | Fix::UnsignedReasoning => "A21",
            Fix::DanglingReasoning => "A22",
            Fix::StaleReasoning | Fix::TransientReasoning => "A24",
            Fix::SetAside => "A26",
            Fix::Fallback => "A28",
            Fix::UnreadableSummary | Fix::SummaryAsText => "A29",
            Fix::Covered => "A30",
            Fix::MediaType | Fix::MediaRefused => "A33",
            Fix::MediaExcess => "A34",
            Fix::CacheMarker => "A36",
            Fix::NineId => "C10",
            _ => return None,
        })
    }

    fn field_rules(&self) -> &'static [FieldRule] {
        &[known_fields, system_settings, python_names]
    }

    fn takes_file(&self, _: &Target, media: &Media, is_native: bool) -> bool {
        media.mime == PDF || (is_native && !matches!(media.source, MediaSource::Base64(_)))
    }

    fn respell_arguments(&self, _: &Target, block: &Json, call: &Call) -> Option<Json> {
        with_input(block, call)
    }

    /// An asynchronous tool reports again in later turns.
    fn knows_call(&self, _: &Target, part: &Part, result: &ToolResult, step: &AssistantSide, ids: &Ids) -> bool {
        (part.raw.get("status").is_string() || ids.awaits(&result.call_id))
            && ids.has(IdKind::Call, &result.call_id)
            && step.messages.iter().any(|message| !message.parts.is_empty())
            && step.calls.iter().all(|sent| sent.call.id != result.call_id)
    }

    fn leaves_call_open(&self, result: &Json) -> bool {
        result.get("status").is("running")
    }

    fn refuses_reasoning(&self, target: &Target, _: &Part, reasoning: &Reasoning) -> Option<Fix> {
        // DeepSeek speaks this dialect too, signs nothing, and wants its reasoning back.
        let needs_seal = target.profile.reasoning_content != ReasoningContent::Required;
        (needs_seal && is_blank(&reasoning.seal)).then_some(Fix::UnsignedReasoning)
    }

    /// Leaves out a server tool's result that has no call, and its call if that can no longer be answered.
    fn link_parts(&self, messages: &mut [Outgoing], links: &mut Links) {
        let opaque = messages.iter().flat_map(|message| &message.parts).filter(|part| part.kind == PartKind::Opaque);
        let answered: Vec<_> = opaque.filter_map(|part| part.raw.get("tool_use_id").as_string()).collect();
        for message in messages {
            let count = message.parts.len();
            message.parts.retain(|part| {
                if part.kind != PartKind::Opaque {
                    return true;
                }
                let [kind, id, call_id] = part.raw.fields(["type", "id", "tool_use_id"]);
                match call_id.as_str() {
                    Some(call_id) => links.ids.has(IdKind::ServerCall, &call_id),
                    None if kind.text().ends_with("_tool_use") => {
                        let id = id.text().into_owned();
                        (links.may_continue || answered.contains(&id)) && links.ids.claim(IdKind::ServerCall, &id)
                    }
                    None => true,
                }
            });
            if message.parts.len() < count {
                links.report(message.item.seq, Fix::ServerTool);
            }
        }
    }

    fn holds_turn_open(&self, message: &Message) -> bool {
        let blocks = || message.parts.iter().map(|part| &part.raw);
        let is_answered = |call: &Json| blocks().any(|block| block.get("tool_use_id") == call.get("id"));
        blocks().any(|block| {
            is_from_code(block) || (block.get("type").text().ends_with("_tool_use") && !is_answered(block))
        })
    }

    fn cites_by_place(&self, part: &Part) -> bool {
        part.raw.get("citations").items().any(|cited| cited.has("document_index") || cited.has("search_result_index"))
    }

    fn precedes_takeover(&self, message: &Message, position: usize) -> bool {
        message.parts.iter().skip(position + 1).any(|part| is_opaque(part, "fallback"))
    }

    fn is_provisional(&self, part: &Part) -> bool {
        matches!(part.kind, PartKind::Reasoning(_)) || is_opaque(part, "connector_text")
    }

    fn stands_anywhere(&self, target: &Target, message: &Message) -> bool {
        target.profile.effort_messages && !message.raw.get("output_config").get("effort").is_null()
    }

    /// A change of tools must name one that is declared, or that an earlier change has defined.
    fn is_dead_reference(&self, target: &Target, part: &Part, ids: &mut Ids) -> bool {
        let [kind, name, definition] = part.raw.get("tool").fields(["type", "name", "definition"]);
        if let Some(defined) = definition.get("name").as_str() {
            ids.claim(IdKind::Tool, &defined);
        }
        kind.is("tool_reference")
            && !ids.has(IdKind::Tool, &name.text())
            && undeclared_tool(target, &typed("tool_reference").field("tool_name", &name).json()).is_some()
    }

    fn is_signed_summary(&self, part: &Part) -> bool {
        matches!(part.kind, PartKind::Summary(_)) && !part.raw.get("signature").is_null()
    }
}

fn is_opaque(part: &Part, kind: &str) -> bool {
    part.kind == PartKind::Opaque && part.raw.get("type").is(kind)
}

/// A dump may also have been appended as a message.
fn python_names(_: &Target, role: Role, message: &Json) -> Option<(Json, Fix)> {
    let is_dumped =
        |block: Json| block.entries().any(|(key, value)| key == "from_" || key == "caller" && value.is_null());
    let is_refused = role == Role::Assistant && message.get("content").items().any(is_dumped);
    is_refused.then(|| (PYTHON.undo(message.clone()), Fix::Fields))
}

/// A message that is shown for one turn only may hold nothing but text.
fn system_settings(target: &Target, role: Role, message: &Json) -> Option<(Json, Fix)> {
    if role != Role::System {
        return None;
    }
    let [content, clear_at, config] = message.fields(["content", "clear_at", "output_config"]);
    let keeps_config = target.profile.effort_messages && !config.is_null();
    let is_text = !keeps_config && content.items().all(|block| block.get("type").is("text"));
    let kept = message.retain(|key| match key {
        "output_config" => keeps_config,
        "clear_at" => clear_at.is("never") || (is_text && !clear_at.is_null()),
        _ => true,
    });
    (kept != *message).then_some((kept, Fix::SystemSetting))
}

fn known_fields(_: &Target, role: Role, message: &Json) -> Option<(Json, Fix)> {
    only_fields(
        message,
        if role == Role::System { &["role", "content", "clear_at", "output_config"] } else { &["role", "content"] },
    )
}
