//! The histories that Chat Completions takes, at OpenAI and at the hosts that imitate it.

use super::OpenAiChat;
use crate::json::{Json, Object};
use crate::model::message::{Call, Media, MediaSource, Message, Part, Reasoning, Role};
use crate::provider::Target;
use crate::provider::dialect::is_blank;
use crate::provider::dialect::seals::STAND_IN;
use crate::provider::dialect::shared::{self, PDF, typed};
use crate::provider::history::{FieldRule, Fix, MendHistory, developer_role, only_fields};
use crate::provider::profile::{Family, MessageContent, ReasoningContent};

impl MendHistory for OpenAiChat {
    fn rule_number(&self, fix: Fix) -> Option<&'static str> {
        Some(match fix {
            Fix::UnansweredCall | Fix::MisplacedCall | Fix::MovedResult => "C1",
            Fix::OrphanResult | Fix::RepeatedResult => "C2",
            Fix::RepeatedId | Fix::RefusedId => "C3",
            Fix::EmptyCalls | Fix::ManyCalls => "C4",
            Fix::BlankText | Fix::EmptyMessage | Fix::EmptyUser | Fix::DanglingReasoning => "C5",
            Fix::ResultMedia | Fix::ResultShape => "C6",
            Fix::CallName => "C7",
            Fix::MediaType | Fix::MediaRefused | Fix::MediaExcess => "C8",
            Fix::EmptyResult => "C9",
            Fix::NineId => "C10",
            Fix::SystemAsUser | Fix::Filler => "C12",
            Fix::EndsWithAssistant => "C13",
            Fix::Fields | Fix::ForeignReasoning | Fix::ForeignPart => "C14",
            Fix::ReasoningField => "C15",
            Fix::SystemHoisted | Fix::Opener => "C16",
            Fix::CutOffCall | Fix::CallInput => "C17",
            Fix::UnsignedCall => "C19",
            Fix::Surrogate => "A19",
            Fix::StaleReasoning | Fix::TransientReasoning => "A24",
            _ => return None,
        })
    }

    fn field_rules(&self) -> &'static [FieldRule] {
        &[developer_role, empty_calls, mistral_refusal, mistral_fields, reasoning_content, content_form]
    }

    fn takes_file(&self, target: &Target, media: &Media, is_native: bool) -> bool {
        let (family, is_pdf) = (target.profile.family, media.mime == PDF);
        let is_inline = matches!(media.source, MediaSource::Base64(_));
        let is_audio = matches!(&*media.mime, "audio/wav" | "audio/mpeg" | "audio/mp3");
        if is_native {
            is_pdf || is_audio || !is_inline || family != Family::Gpt
        } else if !target.profile.reads_files {
            false
        } else if is_audio {
            is_inline && (family == Family::Gemini || target.model.contains("audio"))
        } else {
            is_pdf && (is_inline || family == Family::Mistral)
        }
    }

    fn special_media(&self, target: &Target, media: &Media) -> Option<Json> {
        let is_mistral_document = target.profile.family == Family::Mistral && media.mime == PDF;
        is_mistral_document.then(|| typed("document_url").field("document_url", &shared::url(media)).json())
    }

    /// The `function` role and `function_call` came before calls had ids.
    fn is_outdated(&self, message: &Message) -> bool {
        message.calls().any(|(position, _)| message.parts[position].raw.is_null())
            || (message.role == Role::Tool && message.raw.get("role").is("function"))
    }

    fn keeps_blank(&self, _: &Target, message: &Message, part: &Part, _: bool) -> bool {
        part.raw.is_null() && message.calls().next().is_some()
    }

    fn refuses_input(&self, call: &Call, is_native: bool) -> bool {
        if is_native { !call.parses } else { !call.input.is_object() }
    }

    /// Arguments must be a string that is not blank. Mistral also takes an object.
    fn respell_arguments(&self, target: &Target, block: &Json, call: &Call) -> Option<Json> {
        let function = block.get("function").present()?;
        let arguments = function.get("arguments");
        let is_taken = (arguments.is_string() && !is_blank(&arguments))
            || (arguments.is_object() && target.profile.family == Family::Mistral);
        (!is_taken).then(|| block.with("function", &function.with("arguments", call.input.raw())))
    }

    fn sign_call(&self, block: &Json, source: Option<&Message>) -> Option<Json> {
        // OpenRouter keeps the signature in `reasoning_details`.
        let is_unsigned = block.get("extra_content").is_null()
            && source.is_none_or(|source| source.raw.get("reasoning_details").is_null());
        is_unsigned.then(|| {
            let google = Object::new().field("thought_signature", STAND_IN);
            block.with("extra_content", &Object::new().field("google", &google))
        })
    }

    fn refuses_reasoning(&self, target: &Target, part: &Part, _: &Reasoning) -> Option<Fix> {
        // Reasoning is a field of the message, or else one of Mistral's thinking chunks.
        let is_foreign = if part.raw.is_null() {
            target.profile.reasoning_content == ReasoningContent::Never
        } else {
            target.profile.family != Family::Mistral
        };
        is_foreign.then_some(Fix::ForeignReasoning)
    }
}

fn empty_calls(target: &Target, role: Role, message: &Json) -> Option<(Json, Fix)> {
    let is_refused =
        role == Role::Assistant && target.profile.family != Family::Mistral && message.get("tool_calls").raw() == "[]";
    is_refused.then(|| (message.retain(|key| key != "tool_calls"), Fix::EmptyCalls))
}

/// Mistral has no field for a refusal, so its words become the content.
fn mistral_refusal(target: &Target, role: Role, message: &Json) -> Option<(Json, Fix)> {
    if target.profile.family != Family::Mistral || role != Role::Assistant {
        return None;
    }
    let [content, refusal] = message.fields(["content", "refusal"]);
    let is_empty = content.is_null() || content.is("") || content.raw() == "[]";
    (is_empty && refusal.is_string()).then(|| (message.with("content", &refusal), Fix::Fields))
}

fn mistral_fields(target: &Target, role: Role, message: &Json) -> Option<(Json, Fix)> {
    match role {
        _ if target.profile.family != Family::Mistral => None,
        Role::Assistant => only_fields(message, &["role", "content", "tool_calls", "prefix"]),
        Role::Tool => only_fields(message, &["role", "content", "tool_call_id", "name"]),
        Role::System | Role::User => only_fields(message, &["role", "content"]),
    }
}

fn reasoning_content(target: &Target, role: Role, message: &Json) -> Option<(Json, Fix)> {
    const KEY: &str = "reasoning_content";
    let lacks_reasoning =
        || message.fields([KEY, "reasoning", "reasoning_details"]).iter().all(|field| field.is_null() || field.is(""));
    match target.profile.reasoning_content {
        ReasoningContent::Required if role == Role::Assistant && !message.get(KEY).is_string() => {
            Some((message.with(KEY, ""), Fix::ReasoningField))
        }
        // Moonshot counts an empty one as missing.
        ReasoningContent::WithCalls if message.get("tool_calls").is_array() && lacks_reasoning() => {
            Some((message.with(KEY, " "), Fix::ReasoningField))
        }
        ReasoningContent::Never if message.entries().any(|(key, _)| key == KEY) => {
            Some((message.retain(|key| key != KEY), Fix::ForeignReasoning))
        }
        _ => None,
    }
}

fn content_form(target: &Target, _: Role, message: &Json) -> Option<(Json, Fix)> {
    let is_text = |part: Json| part.get("type").is("text");
    let mended = match target.profile.message_content {
        MessageContent::String => {
            let content = Some(message.get("content")).filter(|content| !content.is_string())?;
            let texts = content.items().map(|part| part.get("text").text().into_owned());
            content.items().all(is_text).then(|| Json::of(&texts.collect::<Vec<_>>().join("\n")))?
        }
        MessageContent::NotBlank => {
            let [content, calls] = message.fields(["content", "tool_calls"]);
            (content.is_string() && is_blank(&content) && calls.is_array()).then_some(Json::NULL)?
        }
        MessageContent::Any => return None,
    };
    Some((message.with("content", &mended), Fix::Fields))
}
