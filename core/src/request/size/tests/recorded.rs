//! Tests the estimate against the recorded requests in ../shared.

use std::rc::Rc;

use crate::json::{Json, Object};
use crate::model::dialect::Dialect;
use crate::model::item::Item;
use crate::model::message::PartKind;
use crate::model::profile::ToolSchemas;
use crate::provider::dialect;
use crate::provider::response;
use crate::provider::response::tests::recordings;
use crate::request::size::{Meter, Sizing};

struct Request {
    dialect: Dialect,
    model: String,
    system: Json,
    tools: Json,
    items: Vec<Rc<Item>>,
    counted: u64,
}

/// With these the provider adds text that the request does not show.
const HIDDEN: &[&str] = &[
    "previous_response_id",
    "conversation",
    "cachedContent",
    "mcp_servers",
    "response_format",
    "\"format\"",
    "responseJsonSchema",
    "responseSchema",
    "defer_loading",
    "web_search_options",
    "context_management",
    "task_budget",
    "container",
];

/// The recorded requests that show all of their prompt: text, calls, results and plain functions.
fn requests() -> Vec<Request> {
    let read = |(dialect, call): (Dialect, Json)| {
        let request = call.get("request");
        let [messages, input, contents] = request.fields(["messages", "input", "contents"]);
        let messages = [messages, input, contents].into_iter().find(Json::is_array)?;
        let messages: Vec<_> =
            messages.items().map(|message| dialect::parse(dialect, &message).ok()).collect::<Option<_>>()?;
        let is_shown = |kind: &PartKind| match kind {
            PartKind::Result(result) => result.content.iter().all(|part| matches!(part.kind, PartKind::Text(_))),
            kind => matches!(kind, PartKind::Text(_) | PartKind::Call(_)),
        };
        let is_hidden = HIDDEN.iter().any(|word| request.raw().contains(word));
        if is_hidden || !messages.iter().flat_map(|message| &message.parts).all(|part| is_shown(&part.kind)) {
            return None;
        }
        let system =
            request.fields(["system", "instructions", "systemInstruction"]).into_iter().find_map(Json::present);
        Some(Request {
            dialect,
            model: call.get("model").as_string()?,
            system: system.unwrap_or_default(),
            tools: functions(&request.get("tools"))?,
            items: (1..).zip(messages).map(|(seq, message)| Rc::new(Item::new(seq, message))).collect(),
            counted: response::usage(dialect, &call.get("usage"))?.input,
        })
    };
    recordings::calls().into_iter().filter_map(read).collect()
}

/// The tools as the settings would hold them, if all are plain functions.
fn functions(tools: &Json) -> Option<Json> {
    let declarations = tools.items().flat_map(|tool| match tool.fields(["functionDeclarations", "function"]) {
        [list, _] if list.is_array() => list.items().collect(),
        [_, function] => vec![function.present().unwrap_or(tool)],
    });
    let tools = declarations.map(|tool| {
        let keys = ["input_schema", "parameters", "parametersJsonSchema", "parameters_json_schema"];
        let parameters = tool.fields(keys).into_iter().find_map(Json::present)?;
        Some(
            Object::new()
                .spread(&tool.retain(|key| matches!(key, "name" | "description")))
                .field("parameters", &parameters),
        )
    });
    Some(Json::of(&tools.collect::<Option<Vec<_>>>()?))
}

fn quantile(mut values: Vec<f64>, percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() * percent / 100]
}

#[test]
fn a_request_with_no_usage_yet_is_sized_on_the_high_side() {
    let requests = requests();
    for family in ["claude", "gpt", "gemini"].into_iter().filter(|_| !requests.is_empty()) {
        let excess = |request: &Request| {
            let Request { dialect, model, system, tools, items, counted } = request;
            let sizing = Sizing {
                dialect: *dialect,
                model,
                counting: super::counting(*dialect, model),
                system,
                tools,
                schemas: ToolSchemas::Standard,
                rewritten_at: 0,
                prior: None,
            };
            Meter::default().measure(&sizing, items).tokens as f64 - *counted as f64
        };
        // These requests are a few hundred tokens long, so this is a test of the framing.
        let excesses: Vec<f64> =
            requests.iter().filter(|request| request.model.starts_with(family)).map(excess).collect();
        let [low, median, high] = [10, 50, 90].map(|percent| quantile(excesses.clone(), percent));
        println!("{family}: {} requests, too high by {low}, {median} and {high} tokens", excesses.len());
        assert!(low > -40.0 && median > 0.0 && high < 350.0, "{family}: {low}, {median}, {high}");
    }
}
