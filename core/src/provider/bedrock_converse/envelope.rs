//! All of a request but its messages. The SDK's parameters name the model, and the body leaves that to the path.

use super::BedrockConverse;
use super::codec::tagged;
use super::markers::{self, Fixed};
use crate::error::{Error, Result};
use crate::json::{Json, Object};
use crate::model::dialect::Dialect;
use crate::model::message::{Part, PartKind};
use crate::model::repair::Repair;
use crate::model::request::Piece;
use crate::provider::Target;
use crate::provider::dialect::shared::without;
use crate::provider::dialect::{Claim, is_blank};
use crate::provider::envelope::{
    self, Completed, Declaration, Features, Finish, Layout, OutputFields, SchemaForm, SystemText, Unfinished,
    WriteEnvelope, merge,
};
use crate::provider::history::Fix;
use crate::provider::profile::Family;

/// The SDK drops these without a word if they stand at the top, where other dialects have them.
const INFERENCE_FIELDS: [&str; 4] = ["maxTokens", "temperature", "topP", "stopSequences"];
const MODEL_FIELDS: [&str; 3] = ["thinking", "anthropic_beta", "top_k"];

const HAS_TOOL_BLOCKS: Features = 1;
/// Bedrock refuses calls and results in a request that declares no tool, and cannot be told to call none.
const STAND_IN_TOOL: &str = r#""toolConfig":{"tools":[{"toolSpec":{"name":"no_tool","description":"No tool is available now. Never call this one.","inputSchema":{"json":{"type":"object","properties":{}}}}}]},"#;

impl WriteEnvelope for BedrockConverse {
    fn path(&self, target: &Target) -> String {
        let model = target.extra.get("modelId").as_string().unwrap_or_else(|| target.model.clone());
        let action = if target.extra.get("stream").is_true() { "converse-stream" } else { "converse" };
        format!("/model/{}/{action}", envelope::path_segment(&model))
    }

    fn output_fields(&self) -> OutputFields {
        OutputFields {
            limits: &["inferenceConfig.maxTokens", "maxTokens"],
            budgets: &["additionalModelRequestFields.thinking.budget_tokens", "thinking.budget_tokens"],
        }
    }

    fn is_own_system(&self, system: &Json) -> bool {
        let is_own = |block: Json| {
            !block.has("type")
                && (!is_blank(&block.get("text")) || block.has("guardContent") || markers::is_point(&block))
        };
        system.is_array() && system.items().all(is_own)
    }

    fn write_system(&self, text: Json) -> Json {
        Json::of(&[tagged("text", &text)])
    }

    fn write_marked_system(&self, _: &Target, texts: &[SystemText]) -> Option<Json> {
        let mut blocks = Vec::new();
        for SystemText { text, marker } in texts {
            blocks.push(tagged("text", text));
            blocks.extend(marker.is_object().then(|| markers::point_for(marker)));
        }
        Some(Json::of(&blocks))
    }

    fn schema_form(&self, _: &str) -> SchemaForm {
        SchemaForm::Wrapped
    }

    fn claims_tool(&self, native: &Json) -> Claim {
        if native.first_of(&["toolSpec", "systemTool", "cachePoint"]).is_object() {
            Claim::Certain
        } else {
            Claim::None
        }
    }

    fn write_tools(&self, tools: &[Declaration]) -> Json {
        let write = |tool: &Declaration| {
            tool.write(|function| {
                let spec = function.fields("inputSchema").json();
                // An empty description is refused.
                let spec = if is_blank(&spec.get("description")) { without(&spec, "description") } else { spec };
                Object::new().field("toolSpec", &spec.with("inputSchema", &tagged("json", &spec.get("inputSchema"))))
            })
        };
        let point = |tool: &Declaration| match tool {
            Declaration::Function(function) => function.marker.as_ref().map(markers::point_for),
            Declaration::Native(_) => None,
        };
        Json::of(&tools.iter().flat_map(|tool| std::iter::once(write(tool)).chain(point(tool))).collect::<Vec<_>>())
    }

    fn stand_in_tool(&self) -> Option<&'static str> {
        Some(STAND_IN_TOOL)
    }

    fn params(&self, target: &Target, system: Option<Json>, tools: Option<Json>) -> Json {
        // Claude counts its limit against the window, and needs it above the thinking budget. For other models
        // Bedrock's own default is safer than ours, which may be more than they can write.
        let is_claude = target.profile.family == Family::Claude && target.profile.output_max.is_some();
        let has_limit = is_claude || target.max_output.is_some() || target.thinking_budget().is_some();
        let limit = has_limit.then(|| tagged("maxTokens", &target.output_reserve()));
        let params = Object::new().field("modelId", &target.model).optional("inferenceConfig", &limit);
        params.optional("system", &system).optional("toolConfig", &tools.map(|tools| tagged("tools", &tools))).json()
    }

    fn shape_extra(&self, extra: &Json) -> Json {
        let mut shaped = extra.retain(|key| key != "stream");
        for (place, keys) in
            [("inferenceConfig", &INFERENCE_FIELDS[..]), ("additionalModelRequestFields", &MODEL_FIELDS)]
        {
            let loose = extra.retain(|key| keys.contains(&key));
            if loose.entries().next().is_some() {
                shaped = shaped.retain(|key| !keys.contains(&key)).with(place, &merge(&loose, &extra.get(place)));
            }
        }
        shaped
    }

    fn system_and_tools(&self, params: &Json) -> [Json; 2] {
        [params.get("system"), params.get("toolConfig").get("tools")]
    }

    fn complete(&self, target: &Target, params: Json, repairs: &mut Vec<Repair>) -> Result<Completed> {
        // A URL would take dots alone for a step up its path.
        if params.get("modelId").text().chars().all(|character| character == '.') {
            return Err(Error::invalid_argument("The model must be the id or the ARN of one that Bedrock serves."));
        }
        let [system, tools] = self.system_and_tools(&params);
        let mut fixed = Fixed::default();
        let mut tools = fixed.admit(tools, &target.profile, repairs);
        let mut system = fixed.admit(system, &target.profile, repairs);
        let has_tools = !tools.first_item().is_null();
        let with_lists = |system: &Json, tools: &Json| {
            let params = if system.is_null() { params.clone() } else { params.with("system", system) };
            let config = params.get("toolConfig").with("tools", tools);
            if has_tools { params.with("toolConfig", &config) } else { without(&params, "toolConfig") }
        };
        let plain = with_lists(&system, &tools);
        let is_marked = fixed.mark_end([&mut system, &mut tools], &target.profile);
        let unmarked = is_marked.then(|| [&plain, &without(&plain, "modelId")].map(envelope::left_open));
        let params = with_lists(&system, &tools);
        let finish = Box::new(ToolsAndPoints { fixed, unmarked, has_tools });
        Ok(Completed { body: without(&params, "modelId"), params, finish: Some(finish) })
    }

    fn features(&self, _: &Json, parts: &[Part]) -> Features {
        let is_call = |part: &Part| part.is_call() || part.kind == PartKind::Opaque && part.raw.has("toolUse");
        if parts.iter().any(is_call) { HAS_TOOL_BLOCKS } else { 0 }
    }

    fn may_bear_marker(&self, target: &Target, message: &Json) -> bool {
        let points = target.profile.cache_points;
        target.profile.cache_markers && message.get("content").items().any(|block| markers::can_bear(&block, points))
    }

    fn may_hold_marker(&self, message: &Json) -> bool {
        markers::may_hold_point(message) && message.get("content").items().any(|block| markers::is_point(&block))
    }
}

#[derive(Debug)]
struct ToolsAndPoints {
    fixed: Fixed,
    unmarked: Option<[Piece; 2]>,
    has_tools: bool,
}

impl Finish for ToolsAndPoints {
    fn finish(&self, target: &Target, layout: &Layout, request: &mut Unfinished) {
        if layout.features & HAS_TOOL_BLOCKS != 0 && !self.has_tools {
            request.fields.push_str(STAND_IN_TOOL);
            request.repairs.push(Fix::StandInTool.at(0, Dialect::BedrockConverse));
        }
        markers::place(request, layout, self.fixed, self.unmarked.as_ref(), &target.profile);
    }
}
