//! The histories that the AI SDK takes, and the provider behind it.

use super::AiSdk;
use crate::json::Json;
use crate::model::message::{Call, Media, Message, Part, Role};
use crate::provider::Target;
use crate::provider::dialect::is_blank;
use crate::provider::dialect::shared::PDF;
use crate::provider::history::{FieldRule, Fix, MendHistory, with_input};
use crate::provider::profile::Family;

impl MendHistory for AiSdk {
    fn rule_number(&self, fix: Fix) -> Option<&'static str> {
        Some(match fix {
            Fix::EmptyMessage | Fix::EmptyUser => "V1",
            Fix::SystemHoisted | Fix::SystemAsUser => "V2",
            Fix::MisplacedCall | Fix::Fields | Fix::ForeignPart | Fix::MediaType | Fix::MediaRefused => "V3",
            Fix::UnansweredCall | Fix::CutOffCall | Fix::OrphanResult | Fix::RepeatedResult | Fix::MovedResult => "V4",
            Fix::ResultShape | Fix::CallName | Fix::CallInput => "V5",
            Fix::BlankText => "V7",
            Fix::ForeignReasoning | Fix::Covered | Fix::UnreadableSummary | Fix::SummaryAsText => "V8",
            Fix::Opener => "A12",
            Fix::EndsWithAssistant => "A13",
            Fix::Surrogate => "A19",
            Fix::DanglingReasoning => "A22",
            Fix::StaleReasoning | Fix::TransientReasoning => "A24",
            Fix::MediaExcess => "A34",
            Fix::EmptyResult => "C9",
            Fix::NineId => "C10",
            Fix::Filler => "C12",
            _ => return None,
        })
    }

    fn field_rules(&self) -> &'static [FieldRule] {
        &[]
    }

    fn takes_file(&self, target: &Target, media: &Media, is_native: bool) -> bool {
        let is_known = match target.profile.family {
            Family::Gemini => !media.mime.is_empty(),
            _ => media.mime == PDF || media.mime.starts_with("text/"),
        };
        is_native || (target.profile.reads_files && is_known)
    }

    fn keeps_blank(&self, target: &Target, message: &Message, part: &Part, _: bool) -> bool {
        message.role == Role::Assistant
            && target.profile.family != Family::Claude
            && !part.raw.get("providerOptions").is_null()
    }

    fn respell_arguments(&self, _: &Target, part: &Json, call: &Call) -> Option<Json> {
        with_input(part, call)
    }

    /// OpenAI's summaries are encrypted, and Anthropic's are text.
    fn reads_summary(&self, target: &Target, _: &Part, text: &Json) -> bool {
        match target.profile.family {
            Family::Gpt => text.is_null(),
            Family::Claude => !is_blank(text),
            _ => false,
        }
    }
}
