//! All of a request but its messages.

use super::Anthropic;
use super::betas::{self, Betas};
use super::markers::{self, Kept};
use crate::error::{Error, Result};
use crate::json::Json;
use crate::model::message::Part;
use crate::model::repair::Repair;
use crate::model::request::Piece;
use crate::provider::Target;
use crate::provider::dialect::Claim;
use crate::provider::envelope::{
    self, Completed, Declaration, Features, Finish, Layout, SystemText, Unfinished, WriteEnvelope,
};

/// The parameters that the SDK sends as headers, beside `betas`.
const HEADER_PARAMS: [(&str, &str); 2] =
    [("user_profile_id", "anthropic-user-profile-id"), ("workspace_id", "anthropic-workspace-id")];

impl WriteEnvelope for Anthropic {
    fn path(&self, _: &Target) -> String {
        "/v1/messages".into()
    }

    fn is_at(&self, path: &str) -> bool {
        path.ends_with("/messages")
    }

    fn is_own_system(&self, system: &Json) -> bool {
        envelope::is_text_blocks(system)
    }

    fn write_marked_system(&self, _: &Target, texts: &[SystemText]) -> Option<Json> {
        Some(markers::system_blocks(texts))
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
        let write = |tool: &Declaration| {
            tool.write(|function| function.fields("input_schema").optional("cache_control", &function.marker))
        };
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
        let (params, kept) = markers::limit_params(params, repairs);
        let (betas, headers) = (Betas::of(&params)?, headers(&params)?);
        let marked = (target.profile.cache_markers && kept.is_empty()).then(|| markers::mark_params(&params)).flatten();
        let (params, unmarked) = marked.map_or((params, None), |[marked, unmarked]| (marked, Some(unmarked)));
        let unmarked = unmarked.map(|params| [&params, &body(&params)].map(envelope::left_open));
        let finish = HeadersAndMarkers { headers, betas, kept, unmarked };
        Ok(Completed { body: body(&params), params, finish: Some(Box::new(finish)) })
    }

    fn features(&self, message: &Json, parts: &[Part]) -> Features {
        betas::needed(message, parts)
    }

    fn may_hold_marker(&self, message: &Json) -> bool {
        markers::may_hold_marker(message)
    }
}

fn body(params: &Json) -> Json {
    params.retain(|key| key != "betas" && HEADER_PARAMS.iter().all(|(param, _)| key != *param))
}

fn headers(params: &Json) -> Result<Vec<(String, String)>> {
    let mut headers = vec![("anthropic-version".into(), "2023-06-01".into())];
    for (param, header) in HEADER_PARAMS {
        let Some(value) = params.get(param).present() else { continue };
        let value = betas::as_header_value(&value).ok_or_else(|| {
            Error::invalid_argument(format!("extra.{param} must be an id made of letters, digits, '-', '_' and '.'."))
        })?;
        headers.push((header.into(), value));
    }
    Ok(headers)
}

#[derive(Debug)]
struct HeadersAndMarkers {
    headers: Vec<(String, String)>,
    betas: Betas,
    kept: Kept,
    /// The parameters and the body without our marker, if the envelope has one.
    unmarked: Option<[Piece; 2]>,
}

impl Finish for HeadersAndMarkers {
    fn finish(&self, target: &Target, layout: &Layout, request: &mut Unfinished) {
        request.headers.extend_from_slice(&self.headers);
        request.headers.extend(self.betas.header(layout.features).map(|betas| ("anthropic-beta".into(), betas)));
        let kept = markers::limit_messages(request, layout, self.kept);
        let marks_head = self.unmarked.is_some() && kept.leave_room_ahead();
        if let Some(unmarked) = self.unmarked.as_ref().filter(|_| !marks_head) {
            [request.params, request.body] = unmarked.clone();
        }
        if target.profile.cache_markers {
            markers::place(request, layout, kept, marks_head, &target.profile);
        }
    }
}
