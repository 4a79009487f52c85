//! Items: messages, and the calls, results and reasoning that stand beside them.

use rustc_hash::FxHashSet;

use super::OpenAiResponses;
use crate::json::{Json, Object};
use crate::model::dialect::Dialect;
use crate::model::message::{Call, Media, MediaSource, Message, Part, PartKind, Reasoning, Role, Route, ToolResult};
use crate::provider::dialect::shared::{self, ANY_AUDIO, ANY_IMAGE, ANY_VIDEO, PDF, typed, typed_if_new, updated};
use crate::provider::dialect::{Claim, Codec};

/// The provider's own tools that the harness runs, and the field that holds the arguments of each.
const BUILT_IN_CALLS: [(&str, &str); 5] = [
    ("computer_call", "action"),
    ("local_shell_call", "action"),
    ("shell_call", "action"),
    ("apply_patch_call", "operation"),
    ("tool_search_call", "arguments"),
];

/// How the types of calls end that the provider runs itself, although they may have a `call_id` and no `execution`.
const HOSTED_CALLS: [&str; 8] =
    ["search", "clock", "mcp", "code_interpreter", "code_execution", "image_generation", "view_image", "view_x_video"];
/// The fields of a call that are not its arguments.
const CALL_LABELS: [&str; 8] = ["type", "id", "call_id", "name", "namespace", "status", "execution", "caller"];

/// A computer call can be answered with a screenshot only, so one pixel stands in where there is none.
const NO_SCREENSHOT: &str = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";

fn built_in_field(kind: &str) -> Option<&'static str> {
    BUILT_IN_CALLS.iter().find(|(name, _)| *name == kind).map(|(_, field)| *field)
}

/// Whether the harness runs `tool`, which is known only from this call or result of it.
fn is_run_by_client(tool: &str, item: &Json) -> bool {
    let [id, execution] = item.fields(["call_id", "execution"]);
    let is_unhosted = |tool: &str| !HOSTED_CALLS.iter().any(|end| tool.ends_with(end));
    id.is_string()
        && (execution.is("client") || execution.is_null() && tool.strip_suffix("_call").is_some_and(is_unhosted))
}

fn is_function(kind: &Json) -> bool {
    kind.is_any(&["function_call", "custom_tool_call"])
}

fn read_call(kind: &str, item: &Json) -> Option<Call> {
    let [id, name, arguments, input, execution, namespace, caller, is_async] =
        item.fields(["call_id", "name", "arguments", "input", "execution", "namespace", "caller", "async"]);
    let call = match kind {
        "function_call" => shared::call_with_arguments(&id, &name, arguments),
        "custom_tool_call" => shared::call(&id, &name, input),
        "tool_search_call" if !execution.is("client") => return None,
        _ if built_in_field(kind).is_none() => {
            let has_result = || !item.first_of(&["output", "outputs", "result", "results"]).is_null();
            if kind.ends_with("_output") || !is_run_by_client(kind, item) || has_result() {
                return None;
            }
            let input = arguments.or(input).or(item.get("action")).or(item.retain(|key| !CALL_LABELS.contains(&key)));
            shared::call(&id, &name.or(Json::of(kind.trim_end_matches("_call"))), input)
        }
        _ => {
            let input = item.get(built_in_field(kind)?).present().unwrap_or_else(|| item.get("actions"));
            shared::call(&id, &Json::of(kind.strip_suffix("_call")?), input)
        }
    };
    let namespace = namespace.as_string().filter(|name| !name.is_empty());
    Some(call.routed(Route { namespace, toolset: None, caller: shared::program(caller), is_async: is_async.is_true() }))
}

fn read_screenshot(output: &Json) -> Part {
    match OpenAiResponses.read_content(output) {
        // A file's id is good only in a part of this dialect.
        Some(PartKind::Media(media)) if matches!(media.source, MediaSource::FileId(_)) => {
            Part { raw: write_media(&media), kind: PartKind::Media(media) }
        }
        kind => Part::new(kind.unwrap_or(PartKind::Opaque)),
    }
}

fn read_result(kind: &str, item: &Json) -> Option<ToolResult> {
    let [call_id, id, output, tools, execution] = item.fields(["call_id", "id", "output", "tools", "execution"]);
    let content = match kind {
        "tool_search_output" if execution.is("client") => vec![Part::text(tools.raw())],
        "computer_call_output" => vec![read_screenshot(&output)],
        "function_call_output" | "custom_tool_call_output" => shared::read_output(&OpenAiResponses, &output),
        _ => {
            kind.strip_suffix("_output")
                .filter(|call| built_in_field(call).is_some() || is_run_by_client(call, item))?;
            vec![Part::new(PartKind::Text(shared::as_text(&output)))]
        }
    };
    Some(ToolResult { call_id: call_id.or(id).text().into(), name: None, content, is_error: false })
}

fn read_item(item: &Json) -> Option<(Role, Vec<Part>)> {
    let [kind, role, content] = item.fields(["type", "role", "content"]);
    let role = if role.is("developer") { Some(Role::System) } else { Role::from_json(&role) };
    if kind.is_null() || kind.is("message") {
        let role = role.filter(|role| *role == Role::Assistant || (*role != Role::Tool && !content.is_null()))?;
        return Some((role, shared::read_contents(&OpenAiResponses, &content)?));
    }
    let kind = kind.as_str()?;
    // What another agent says is input, as a user's words are.
    if kind == "agent_message" && content.is_array() {
        return Some((Role::User, shared::read_contents(&OpenAiResponses, &content)?));
    }
    let (role, kind) = if let Some(call) = read_call(&kind, item) {
        (Role::Assistant, PartKind::Call(call))
    } else if let Some(result) = read_result(&kind, item) {
        (Role::Tool, PartKind::Result(result))
    } else {
        match &*kind {
            "reasoning" => {
                let text =
                    shared::joined(&if content.items().next().is_some() { content } else { item.get("summary") });
                (Role::Assistant, PartKind::Reasoning(Reasoning { text, seal: item.get("encrypted_content") }))
            }
            "compaction" | "compaction_summary" => (Role::Assistant, PartKind::Summary(Json::NULL)),
            "mcp_approval_response" | "compaction_trigger" | "configuration_update" => (Role::User, PartKind::Opaque),
            // Content parts are no items.
            "text" | "input_text" | "output_text" | "input_image" | "input_file" => return None,
            _ => (role.unwrap_or(Role::Assistant), PartKind::Opaque),
        }
    };
    Some((role, vec![Part { kind, raw: item.clone() }]))
}

/// The items of one response. A call that is answered among them was run by the provider. A message of another role
/// is one that the provider's compaction has kept, and means something only beside that.
fn split(list: &Json) -> Option<Vec<Message>> {
    let (mut items, mut answered) = (Vec::new(), FxHashSet::default());
    for raw in list.items() {
        let (role, parts) = read_item(&raw)?;
        match &parts[..] {
            [Part { kind: PartKind::Result(result), .. }] => answered.extend([result.call_id.clone()]),
            [Part { kind: PartKind::Opaque, .. }] if raw.get("type").text().ends_with("_call_output") => {
                answered.extend(raw.get("call_id").as_string());
            }
            _ => {}
        }
        items.push(Message { dialect: Dialect::OpenAiResponses, raw, role, parts });
    }
    let has_summary = items.iter().flat_map(|item| &item.parts).any(|part| matches!(part.kind, PartKind::Summary(_)));
    for item in &mut items {
        let is_kept = has_summary && item.role != Role::Assistant;
        if is_kept || item.role == Role::Tool || item.calls().any(|(_, call)| answered.contains(&call.id)) {
            item.role = Role::Assistant;
            item.parts = vec![Part { kind: PartKind::Opaque, raw: item.raw.clone() }];
        }
    }
    Some(items)
}

fn write_media(media: &Media) -> Json {
    let (part, url_key) = match media.mime.split('/').next() {
        Some("image") => (typed("input_image").field("detail", "auto"), Some("image_url")),
        Some("audio") => (typed("input_audio"), Some("audio_url")),
        _ => (typed("input_file"), None),
    };
    match &media.source {
        MediaSource::FileId(id) => part.field("file_id", id),
        _ if let Some(key) = url_key => part.field(key, &shared::url(media)),
        MediaSource::Url(url) => part.field("file_url", url),
        MediaSource::Base64(_) => {
            part.field("filename", shared::file_name(media)).field("file_data", &shared::url(media))
        }
    }
    .json()
}

/// Sets what a result says, in the form that its type of item asks for.
fn with_output(item: Object, old: &Json, result: &ToolResult) -> Object {
    let text = || shared::write_text(&result.content, "\n");
    match &*old.get("type").text() {
        "tool_search_output" => {
            let tools = Json::parse(result.text()).ok().filter(Json::is_array).unwrap_or(Json::trusted("[]".into()));
            item.field("execution", "client").field("tools", &tools)
        }
        "computer_call_output" => {
            let (key, image) = match result.content.iter().find_map(Part::media) {
                Some(Media { source: MediaSource::FileId(id), .. }) => ("file_id", id.clone()),
                media => ("image_url", media.map_or_else(|| NO_SCREENSHOT.into(), shared::url)),
            };
            item.field("output", &typed("computer_screenshot").field(key, &image))
        }
        "shell_call_output" => {
            let outcome = typed("exit").field("exit_code", &u32::from(result.is_error));
            item.field(
                "output",
                &[Object::new().field("stdout", &text()).field("stderr", "").field("outcome", &outcome)],
            )
        }
        "apply_patch_call_output" if old.get("status").is_null() => {
            item.field("status", if result.is_error { "failed" } else { "completed" }).field("output", &text())
        }
        "apply_patch_call_output" | "local_shell_call_output" => item.field("output", &text()),
        // The output of a tool that is not known here has a shape of its own, which only the harness can give it.
        kind if !matches!(kind, "" | "function_call_output" | "custom_tool_call_output") => {
            item.field("output", &Json::parse(result.text()).ok().filter(Json::is_object).unwrap_or_else(text))
        }
        _ => item.field("output", &shared::write_blocks(&OpenAiResponses, Role::Tool, &result.content)),
    }
}

impl Codec for OpenAiResponses {
    fn shape(&self) -> &'static str {
        "which is { role, content: a string or a list of parts } or an item with a type, such as \"function_call\""
    }

    fn read(&self, message: &Json) -> Option<(Role, Vec<Part>)> {
        if !message.is_array() {
            return read_item(message);
        }
        let mut parts = Vec::new();
        split(message)?.iter_mut().for_each(|item| parts.append(&mut item.parts));
        Some((Role::Assistant, parts))
    }

    fn read_content(&self, block: &Json) -> Option<PartKind> {
        let [kind, text, id, name] = block.fields(["type", "text", "file_id", "filename"]);
        let media =
            |location: Json, mime: &str| shared::media_at(&location, mime, &name).or(shared::file_id(&id, mime, &name));
        let known = match &*kind.as_str()? {
            "input_text" | "output_text" | "text" => Some(PartKind::Text(shared::as_text(&text))),
            "refusal" => Some(PartKind::Text(shared::as_text(&block.get("refusal")))),
            "input_image" | "computer_screenshot" => media(block.get("image_url"), ANY_IMAGE),
            "input_file" => media(block.first_of(&["file_data", "file_url"]), PDF),
            "input_audio" if block.get("input_audio").is_object() => shared::sound(&block.get("input_audio")),
            "input_audio" => {
                let mime = block.get("format").get("type");
                media(block.get("audio_url"), &mime.as_str().unwrap_or(ANY_AUDIO.into()))
            }
            "input_video" => media(shared::url_in(block.get("video_url")), ANY_VIDEO),
            _ => None,
        };
        Some(known.unwrap_or(PartKind::Opaque))
    }

    fn write_content(&self, role: Role, kind: &PartKind) -> Json {
        match kind {
            PartKind::Text(text) if role == Role::Assistant => {
                typed("output_text").field("text", text).field("annotations", &[Json::NULL; 0]).json()
            }
            PartKind::Text(text) => typed("input_text").field("text", text).json(),
            PartKind::Media(media) => write_media(media),
            PartKind::Reasoning(Reasoning { text, seal }) => {
                let summary = (!text.text().is_empty()).then(|| typed("summary_text").field("text", text));
                let item = typed("reasoning").field("summary", summary.as_slice());
                item.optional("encrypted_content", &seal.clone().present()).json()
            }
            _ => Json::NULL,
        }
    }

    fn write_call(&self, call: &Call, old: &Json, same_input: bool) -> Json {
        let (item, kind) = (typed_if_new(old, "function_call").field("call_id", &call.id), old.get("type"));
        // The arguments of a built-in tool have a fixed shape, which a replacement would not have.
        if !kind.is_null() && !is_function(&kind) {
            return updated(old, item);
        }
        let item = item.field("name", &call.name);
        let item = match same_input {
            true => item,
            false if kind.is("custom_tool_call") => item.field("input", &shared::as_text(&call.input)),
            false => item.field("arguments", &shared::write_arguments(call)),
        };
        updated(old, item)
    }

    fn write_result(&self, result: &ToolResult, old: &Json, same_content: bool) -> Json {
        let item = typed_if_new(old, "function_call_output").field("call_id", &result.call_id);
        updated(old, if same_content { item } else { with_output(item, old, result) })
    }

    fn write_new_result(&self, result: &ToolResult, call: &Json, _: Option<&Json>) -> Json {
        let kind = match call.get("type").as_string() {
            Some(kind) if kind == "tool_search_call" => "tool_search_output".to_owned(),
            Some(kind) => kind + "_output",
            None => "function_call_output".to_owned(),
        };
        // A call that says who runs it wants to hear that again, and a status if it has one.
        let [execution, status] = call.fields(["execution", "status"]);
        let says_who = execution.is_string() && built_in_field(&call.get("type").text()).is_none();
        let item = typed(&kind).optional("execution", &says_who.then_some(execution));
        let item = item.optional("status", &(says_who && status.is_string()).then_some("completed"));
        self.write_result(result, &item.json(), false)
    }

    fn echo(&self, result: &Json, call: &Json) -> Option<Json> {
        let caller = shared::program(call.get("caller")).filter(|caller| !caller.means(&result.get("caller")))?;
        Some(result.with("caller", &caller))
    }

    fn declares_group(&self, native: &Json, route: &Route) -> bool {
        native.get("type").is("namespace") && route.namespace.as_ref().is_some_and(|name| native.get("name").is(name))
    }

    fn has_proper_output(&self, result: &Json) -> bool {
        let is_built_in = !result.get("type").is_any(&["function_call_output", "custom_tool_call_output"]);
        is_built_in || shared::is_text_or_blocks(&result.get("output"))
    }

    fn write_message(&self, role: Role, parts: &[Part], old: &Json) -> Json {
        let kind = old.get("type");
        let is_message = !old.is_null() && (kind.is_null() || kind.is_any(&["message", "agent_message"]));
        let content = match parts {
            [part] if !is_message && self.stands_alone(part) => return shared::block(self, role, part),
            texts if role == Role::Assistant && shared::is_new_text(texts) => shared::write_text(texts, ""),
            parts => shared::write_blocks(self, role, parts),
        };
        shared::with_content(old, role, &content)
    }

    fn stands_alone(&self, part: &Part) -> bool {
        !matches!(part.kind, PartKind::Text(_) | PartKind::Media(_))
    }

    fn split(&self, list: &Json) -> Option<Vec<Message>> {
        split(list)
    }

    fn takes_text_blocks_as_output(&self) -> bool {
        false
    }

    /// An item has a type where a message has a role. With `parts` for its content, it is Gemini's.
    fn claims_field(&self, key: &str, value: &Json, item: &Json) -> bool {
        key == "type" && value.is_string() && {
            let [role, parts, content] = item.fields(["role", "parts", "content"]);
            role.is_null() && !(parts.is_array() && content.is_null())
        }
    }

    fn claims_block(&self, kind: &str, _: &Json) -> Claim {
        match kind {
            "input_text" | "output_text" | "input_image" | "input_file" | "input_audio" | "refusal" => Claim::Certain,
            _ => Claim::None,
        }
    }
}
