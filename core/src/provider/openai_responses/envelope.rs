//! All of a request but its messages.

use super::OpenAiResponses;
use crate::error::Result;
use crate::json::Json;
use crate::model::repair::Repair;
use crate::provider::Target;
use crate::provider::dialect::Claim;
use crate::provider::dialect::shared::typed;
use crate::provider::envelope::{self, Breakpoints, Completed, Declaration, WriteEnvelope};

impl WriteEnvelope for OpenAiResponses {
    fn path(&self, _: &Target) -> String {
        "/v1/responses".into()
    }

    fn is_at(&self, path: &str) -> bool {
        path.ends_with("/responses")
    }

    fn refuses_in_stream(&self) -> bool {
        true
    }

    /// `instructions` is always a string.
    fn is_own_system(&self, _: &Json) -> bool {
        false
    }

    fn is_strict_by_default(&self) -> bool {
        true
    }

    /// Its built-in tools have no shape in common, so it takes what no other dialect claims.
    fn claims_tool(&self, _: &Json) -> Claim {
        Claim::Possible
    }

    /// Strict mode is this API's default, and refuses most schemas.
    fn write_tools(&self, tools: &[Declaration]) -> Json {
        let write = |tool: &Declaration| {
            tool.write(|function| {
                let fields = function.fields_without_strict("parameters").json();
                typed("function").spread(&fields).field("strict", &function.strict.unwrap_or(false))
            })
        };
        Json::of(&tools.iter().map(write).collect::<Vec<_>>())
    }

    fn params(&self, target: &Target, system: Option<Json>, tools: Option<Json>) -> Json {
        let params = envelope::with_model(target).optional("max_output_tokens", &target.max_output);
        params.optional("instructions", &system).optional("tools", &tools).json()
    }

    fn system_and_tools(&self, params: &Json) -> [Json; 2] {
        params.fields(["instructions", "tools"])
    }

    fn complete(&self, target: &Target, params: Json, _: &mut Vec<Repair>) -> Result<Completed> {
        Ok(Completed {
            body: params.clone(),
            params,
            finish: Breakpoints::on_the_wire("input_text").for_target(target),
        })
    }
}
