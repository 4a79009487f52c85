//! The histories that `generateContent` takes.

use super::Gemini;
use crate::json::Json;
use crate::model::message::{Media, Message, Part, Role};
use crate::provider::Target;
use crate::provider::dialect::is_blank;
use crate::provider::dialect::seals::STAND_IN;
use crate::provider::dialect::shared::PDF;
use crate::provider::history::{FieldRule, Fix, MendHistory, is_plain, only_fields};

impl MendHistory for Gemini {
    fn rule_number(&self, fix: Fix) -> Option<&'static str> {
        Some(match fix {
            Fix::Fields | Fix::SystemHoisted | Fix::SystemAsUser => "G1",
            Fix::MisplacedCall | Fix::Opener | Fix::Filler => "G2",
            Fix::OrphanResult => "G3",
            Fix::UnansweredCall | Fix::CutOffCall | Fix::RepeatedResult | Fix::MovedResult => "G4",
            Fix::ResultShape | Fix::CallInput => "G5",
            Fix::EndsWithAssistant => "G6",
            Fix::UnsignedCall => "G8",
            Fix::ForeignReasoning | Fix::StaleReasoning | Fix::TransientReasoning | Fix::SetAside => "G9",
            Fix::BlankText | Fix::EmptyMessage | Fix::EmptyUser | Fix::DanglingReasoning | Fix::ForeignPart => "G11",
            Fix::ResultMedia => "G12",
            Fix::CallName => "G13",
            Fix::MediaType | Fix::MediaRefused | Fix::MediaExcess => "G14",
            Fix::Surrogate => "A19",
            Fix::EmptyResult => "C9",
            Fix::NineId => "C10",
            _ => return None,
        })
    }

    fn field_rules(&self) -> &'static [FieldRule] {
        &[role_and_parts]
    }

    fn takes_file(&self, target: &Target, media: &Media, is_native: bool) -> bool {
        let is_known =
            media.mime == PDF || ["text/", "audio/", "video/"].iter().any(|kind| media.mime.starts_with(kind));
        is_native || (target.profile.reads_files && is_known)
    }

    fn keeps_blank(&self, _: &Target, message: &Message, part: &Part, _: bool) -> bool {
        let has = |key| !part.raw.get(key).is_null();
        let is_whole_turn = message.role != Role::System && message.parts.len() == 1 && has("text");
        is_whole_turn || has("thoughtSignature") || has("thought_signature")
    }

    /// A name may also hold `.` and `:`, but must start with a letter or `_`.
    fn spell_name(&self, name: &str) -> String {
        let fit = |character| if is_plain(character) || matches!(character, '.' | ':') { character } else { '_' };
        let start = match name.chars().next() {
            None => "unnamed",
            Some('0'..='9' | '-' | '.' | ':') => "_",
            Some(_) => "",
        };
        start.chars().chain(name.chars().map(fit)).collect()
    }

    fn sign_call(&self, part: &Json, _: Option<&Message>) -> Option<Json> {
        let is_unsigned = part.fields(["thoughtSignature", "thought_signature"]).iter().all(is_blank);
        is_unsigned.then(|| part.retain(|key| key != "thought_signature").with("thoughtSignature", STAND_IN))
    }
}

fn role_and_parts(_: &Target, role: Role, message: &Json) -> Option<(Json, Fix)> {
    let (own, wanted) = (message.get("role"), if role == Role::Assistant { "model" } else { "user" });
    if own.is(wanted) || own.is_null() {
        return only_fields(message, &["role", "parts"]);
    }
    Some((message.retain(|key| key == "parts").with("role", wanted), Fix::Fields))
}
