//! All of a request but its messages.

use super::OpenAiChat;
use crate::error::Result;
use crate::json::{Json, Object};
use crate::model::message::Role;
use crate::model::repair::Repair;
use crate::provider::Target;
use crate::provider::anthropic::markers::{self, CACHED_BYTES_MIN, Kept};
use crate::provider::dialect::Claim;
use crate::provider::dialect::shared::{text_block, typed};
use crate::provider::envelope::{
    self, Breakpoints, Completed, Declaration, Finish, Layout, SystemText, Unfinished, WriteEnvelope,
};
use crate::provider::profile::{Family, SystemMessages};

impl WriteEnvelope for OpenAiChat {
    fn path(&self, _: &Target) -> String {
        "/v1/chat/completions".into()
    }

    fn is_at(&self, path: &str) -> bool {
        path.ends_with("/chat/completions")
    }

    /// Azure names a deployment.
    fn model_in<'a>(&self, path: &'a str) -> Option<&'a str> {
        Some(path.strip_suffix("/chat/completions")?.rsplit_once("/deployments/")?.1)
    }

    /// Blocks with cache markers were written for Anthropic.
    fn is_own_system(&self, system: &Json) -> bool {
        envelope::is_text_blocks(system) && !markers::may_hold_marker(system)
    }

    fn write_marked_system(&self, target: &Target, texts: &[SystemText]) -> Option<Json> {
        target.profile.reads_markers().then(|| markers::system_blocks(texts))
    }

    fn system_message(&self, target: &Target, system: &Json) -> Option<(Role, Json)> {
        let role = if target.profile.system_messages == SystemMessages::Never { Role::User } else { Role::System };
        // Only a block can bear a marker.
        let content =
            if system.is_string() && marks_system(target) { Json::of(&[text_block(system)]) } else { system.clone() };
        Some((role, Object::new().field("role", &role).field("content", &content).json()))
    }

    fn claims_tool(&self, native: &Json) -> Claim {
        if native.fields(["function", "custom"]).iter().any(Json::is_object) { Claim::Certain } else { Claim::None }
    }

    fn write_tools(&self, tools: &[Declaration]) -> Json {
        let write = |tool: &Declaration| {
            tool.write(|function| {
                typed("function")
                    .field("function", &function.fields("parameters"))
                    .optional("cache_control", &function.marker)
            })
        };
        Json::of(&tools.iter().map(write).collect::<Vec<_>>())
    }

    fn params(&self, target: &Target, _: Option<Json>, tools: Option<Json>) -> Json {
        let (family, extra) = (target.profile.family, &target.extra);
        // OpenAI's reasoning models refuse the older name, and many other hosts know no other.
        let limit_key = if family == Family::Gpt { "max_completion_tokens" } else { "max_tokens" };
        let is_set = extra.fields(["max_tokens", "max_completion_tokens"]).iter().any(|limit| !limit.is_null());
        // Without this a stream reports no usage. Mistral always does, and refuses the field.
        let asks_for_usage = extra.get("stream").is_true() && family != Family::Mistral;
        envelope::with_model(target)
            .optional(limit_key, &target.max_output.filter(|_| !is_set))
            .optional("tools", &tools)
            .optional("stream_options", &asks_for_usage.then(|| Object::new().field("include_usage", &true)))
            .json()
    }

    fn system_and_tools(&self, params: &Json) -> [Json; 2] {
        params.fields(["system", "tools"])
    }

    fn complete(&self, target: &Target, params: Json, repairs: &mut Vec<Repair>) -> Result<Completed> {
        if !target.profile.cache_markers {
            return Ok(Completed {
                body: params.clone(),
                params,
                finish: Breakpoints::on_the_wire("text").for_target(target),
            });
        }
        let (params, kept) = markers::limit_params(params, repairs);
        Ok(Completed { body: params.clone(), params, finish: Some(Box::new(Markers(kept))) })
    }

    fn may_hold_marker(&self, message: &Json) -> bool {
        markers::may_hold_marker(message)
    }
}

fn marks_system(target: &Target) -> bool {
    target.profile.cache_markers && target.system.raw().len() + target.tools.raw().len() >= CACHED_BYTES_MIN
}

/// Gateways pass Anthropic's markers on, and cache nothing of Claude's without them.
#[derive(Debug)]
struct Markers(Kept);

impl Finish for Markers {
    fn finish(&self, target: &Target, layout: &Layout, request: &mut Unfinished) {
        let kept = markers::limit_messages(request, layout, self.0);
        let system = request.messages.first_mut().filter(|first| first.seq == 0 && marks_system(target));
        let marks_head = kept.is_empty() && system.is_some_and(|system| markers::mark(system, true, &[]));
        markers::place(request, layout, kept, marks_head, &target.profile);
    }
}
