//! All of a request but its messages.

use super::markers::{self, Fixed};
use super::{Anthropic, betas};
use crate::error::Result;
use crate::json::Json;
use crate::model::message::Part;
use crate::model::repair::Repair;
use crate::provider::Target;
use crate::provider::dialect::Claim;
use crate::provider::envelope::{self, Completed, Declaration, Features, Finish, Layout, Unfinished, WriteEnvelope};

impl WriteEnvelope for Anthropic {
    fn path(&self, _: &Target) -> String {
        "/v1/messages".into()
    }

    fn is_own_system(&self, system: &Json) -> bool {
        envelope::is_text_blocks(system)
    }

    /// The type of a built-in tool ends in a date.
    fn claims_tool(&self, native: &Json) -> Claim {
        let [kind, schema] = native.fields(["type", "input_schema"]);
        let kind = kind.text();
        let is_date = |end: &str| end.len() == 8 && end.bytes().all(|byte| byte.is_ascii_digit());
        let is_built_in = kind.rsplit('_').next().is_some_and(is_date)
            || kind == "mcp_toolset"
            || kind.starts_with("tool_search_tool");
        if schema.is_object() || is_built_in { Claim::Likely } else { Claim::None }
    }

    fn write_tools(&self, tools: &[Declaration]) -> Json {
        let write = |tool: &Declaration| tool.write(|function| function.fields("input_schema"));
        Json::of(&tools.iter().map(write).collect::<Vec<_>>())
    }

    fn params(&self, target: &Target, system: Option<Json>, tools: Option<Json>) -> Json {
        let params = envelope::with_model(target).field("max_tokens", &target.output_reserve());
        params.optional("system", &system).optional("tools", &tools).json()
    }

    fn system_and_tools(&self, params: &Json) -> [Json; 2] {
        params.fields(["system", "tools"])
    }

    fn complete(&self, target: &Target, params: Json, repairs: &mut Vec<Repair>) -> Result<Completed> {
        let (params, fixed) = markers::mark_params(params, target.profile.cache_markers, repairs);
        let finish = HeadersAndMarkers { fixed, listed_betas: betas::listed(&params)? };
        Ok(Completed { body: params.retain(|key| key != "betas"), params, finish: Some(Box::new(finish)) })
    }

    fn features(&self, parts: &[Part]) -> Features {
        betas::needed(parts)
    }

    fn may_hold_marker(&self, message: &Json) -> bool {
        markers::may_hold_marker(message)
    }
}

#[derive(Debug)]
struct HeadersAndMarkers {
    fixed: Fixed,
    listed_betas: Vec<String>,
}

impl Finish for HeadersAndMarkers {
    fn finish(&self, target: &Target, layout: &Layout, request: &mut Unfinished) {
        request.headers.push(("anthropic-version".into(), "2023-06-01".into()));
        let betas = betas::header(layout.features, &self.listed_betas, &target.extra);
        request.headers.extend(betas.map(|betas| ("anthropic-beta".into(), betas)));
        markers::place(request, layout, self.fixed, &target.profile);
    }
}
