//! The histories that the Converse API takes.

use super::blocks::Mender;
use super::codec::{is_server_call, tagged};
use super::{BedrockConverse, media, response};
use crate::json::Json;
use crate::model::message::{Call, Media, MediaSource, Message, Part, PartKind, Reasoning, Role};
use crate::provider::Target;
use crate::provider::dialect::is_blank;
use crate::provider::history::{FieldRule, Fix, IdKind, Ids, Links, MendHistory, Outgoing, is_plain, only_fields};
use crate::provider::profile::ReasoningContent;

impl MendHistory for BedrockConverse {
    fn rule_number(&self, fix: Fix) -> Option<&'static str> {
        Some(match fix {
            Fix::Opener | Fix::Filler | Fix::SystemHoisted | Fix::SystemAsUser | Fix::EndsWithAssistant => "B1",
            Fix::EmptyMessage | Fix::EmptyUser | Fix::Fields | Fix::ForeignPart => "B2",
            Fix::BlankText | Fix::EmptyResult | Fix::PrefillSpace => "B3",
            Fix::UnansweredCall | Fix::CutOffCall | Fix::MisplacedCall | Fix::ServerTool => "B4",
            Fix::OrphanResult | Fix::RepeatedResult | Fix::MovedResult | Fix::JoinedResponse => "B4",
            Fix::TextBeforeCalls => "B12",
            Fix::RepeatedId | Fix::RefusedId | Fix::NineId | Fix::CallName | Fix::CallInput => "B5",
            Fix::StandInTool => "B6",
            Fix::ResultShape | Fix::ResultMedia => "B7",
            Fix::ForeignReasoning | Fix::UnsignedReasoning | Fix::DanglingReasoning => "B8",
            Fix::StaleReasoning | Fix::TransientReasoning | Fix::SetAside => "B8",
            Fix::MediaType | Fix::MediaRefused | Fix::MediaExcess => "B9",
            Fix::DocumentName | Fix::BareDocument => "B10",
            Fix::CacheMarker => "B11",
            Fix::Surrogate => "A19",
            _ => return None,
        })
    }

    fn cites_by_place(&self, part: &Part) -> bool {
        part.raw.has("citationsContent")
    }

    fn field_rules(&self) -> &'static [FieldRule] {
        &[|_, _, message| only_fields(message, &["role", "content"]), list_of_blocks]
    }

    fn mend_blocks(&self, target: &Target, message: Json, ids: &mut Ids, fixes: &mut Vec<Fix>) -> Json {
        Mender { target, ids, fixes }.message(message)
    }

    fn joins_own_messages(&self) -> bool {
        true
    }

    fn takes_id(&self, id: &str) -> bool {
        id.chars().all(|character| is_plain(character) || matches!(character, '.' | ':'))
    }

    fn takes_file(&self, target: &Target, own: &Media, is_native: bool) -> bool {
        let has_format = media::format_of(&own.mime).is_some();
        match media::kind_of(&own.mime) {
            "video" => target.profile.video && has_format,
            "audio" => is_native,
            _ => target.profile.reads_files && (has_format || is_native && own.mime.is_empty()),
        }
    }

    /// Bedrock fetches from S3 alone. It takes a result's document from there for any model.
    fn reaches(&self, target: &Target, role: Role, media: &Media) -> bool {
        let (MediaSource::Url(uri) | MediaSource::FileId(uri)) = &media.source else { return true };
        uri.starts_with("s3://") && (target.profile.bucket_media || role == Role::Tool && !media.is_image())
    }

    /// A cache point cannot follow a document that is no PDF, so clients put a line break between them.
    fn keeps_blank(&self, _: &Target, message: &Message, part: &Part, _: bool) -> bool {
        let follows_document = |two: &[Part]| two[0].raw.has("document") && two[1] == *part;
        part.raw.get("text").is("\n") && message.parts.windows(2).any(follows_document)
    }

    fn respell_arguments(&self, _: &Target, block: &Json, call: &Call) -> Option<Json> {
        let own = block.get("toolUse");
        own.get("input").is_null().then(|| tagged("toolUse", &own.with("input", &call.input)))
    }

    /// The models that do not sign their reasoning do not need it back, and some refuse it.
    fn refuses_reasoning(&self, target: &Target, _: &Part, reasoning: &Reasoning) -> Option<Fix> {
        if is_blank(&reasoning.seal) {
            return Some(Fix::UnsignedReasoning);
        }
        (target.profile.reasoning_content == ReasoningContent::Never).then_some(Fix::ForeignReasoning)
    }

    /// A tool that Bedrock runs has its call and its result in one response. Half of that is left out.
    fn link_parts(&self, messages: &mut [Outgoing], links: &mut Links) {
        let id_in = |part: &Part, key| {
            (part.kind == PartKind::Opaque).then(|| part.raw.get(key).get("toolUseId").as_string()).flatten()
        };
        for message in messages {
            let answered: Vec<_> = message.parts.iter().filter_map(|part| id_in(part, "toolResult")).collect();
            let count = message.parts.len();
            message.parts.retain(|part| match (id_in(part, "toolUse"), id_in(part, "toolResult")) {
                (Some(id), _) if is_server_call(&part.raw.get("toolUse")) => {
                    answered.contains(&id) && links.ids.claim(IdKind::ServerCall, &id)
                }
                (_, Some(id)) => links.ids.has(IdKind::ServerCall, &id),
                _ => true,
            });
            if message.parts.len() < count {
                links.report(message.item.seq, Fix::ServerTool);
            }
        }
    }
}

/// The content must be a list, of blocks as the wire has them. One of the SDK's may have been appended.
fn list_of_blocks(_: &Target, _: Role, message: &Json) -> Option<(Json, Fix)> {
    let content = message.get("content");
    let blocks = if content.is_string() {
        vec![tagged("text", &content)]
    } else if content.items().any(|block| block.has(response::UNKNOWN)) {
        content.items().map(response::as_on_wire).collect()
    } else {
        return None;
    };
    Some((message.with("content", &blocks), Fix::Fields))
}
