//! The options of `generateText` and `streamText`, without the messages and the model.

use super::AiSdk;
use super::markers::{self, Markers, OPTIONS_KEY};
use crate::error::Result;
use crate::json::{Json, Object};
use crate::model::repair::Repair;
use crate::provider::Target;
use crate::provider::dialect::Claim;
use crate::provider::envelope::{Completed, Declaration, Finish, SystemText, WriteEnvelope};

impl WriteEnvelope for AiSdk {
    fn path(&self, _: &Target) -> String {
        String::new()
    }

    fn is_own_system(&self, system: &Json) -> bool {
        system.get("role").is("system") || system.items().any(|message| message.get("role").is("system"))
    }

    /// The SDK's other providers pass over Anthropic's option.
    fn write_marked_system(&self, _: &Target, texts: &[SystemText]) -> Option<Json> {
        let message = |SystemText { text, marker }: &SystemText| {
            let message = Object::new().field("role", "system").field("content", text);
            message.optional(OPTIONS_KEY, &(!marker.is_null()).then(|| markers::as_options(marker)))
        };
        Some(Json::of(&texts.iter().map(message).collect::<Vec<_>>()))
    }

    fn claims_tool(&self, native: &Json) -> Claim {
        let [kind, schema] = native.fields(["type", "inputSchema"]);
        if schema.is_object() || kind.text().starts_with("provider") { Claim::Likely } else { Claim::None }
    }

    /// The SDK leaves names to the provider behind it.
    fn checks_tool_names(&self) -> bool {
        false
    }

    /// An object with each tool under its name.
    fn write_tools(&self, tools: &[Declaration]) -> Json {
        let written = tools.iter().map(|tool| {
            tool.write(|function| {
                function.fields("inputSchema").optional(OPTIONS_KEY, &function.marker.as_ref().map(markers::as_options))
            })
        });
        let by_name = |all: Object, tool: Json| all.field(&tool.get("name").text(), &tool.retain(|key| key != "name"));
        written.fold(Object::new(), by_name).json()
    }

    fn params(&self, target: &Target, system: Option<Json>, tools: Option<Json>) -> Json {
        let params = Object::new().optional("maxOutputTokens", &target.max_output);
        params.optional("instructions", &system).optional("tools", &tools).json()
    }

    fn system_and_tools(&self, params: &Json) -> [Json; 2] {
        params.fields(["instructions", "tools"])
    }

    fn complete(&self, target: &Target, params: Json, _: &mut Vec<Repair>) -> Result<Completed> {
        let finish = Markers::of(target, &params).map(|markers| Box::new(markers) as Box<dyn Finish>);
        Ok(Completed {
            body: params.clone(),
            params,
            finish: finish.or_else(|| markers::BREAKPOINTS.for_target(target)),
        })
    }

    fn may_hold_marker(&self, message: &Json) -> bool {
        markers::count(message) > 0
    }
}
