//! The settings in a request's body.

use rustc_hash::FxHashSet;

use super::{LIST_KEYS, content_text, set_text};
use crate::json::{Json, Object};
use crate::model::dialect::Dialect;
use crate::transfer::contents::{Contents, Header};

/// The body and its messages. The body is `value` itself, or a field of it in a recording or a batch file.
pub fn body(value: &Json) -> Option<(Json, Json)> {
    let with_messages = |body: &Json| {
        let list = body.fields(LIST_KEYS).iter().find(|list| list.is_array()).cloned();
        let prompt = || {
            Some(body.first_of(&["input", "contents"]))
                .filter(|prompt| prompt.is_string() && body.get("model").is_string())
        };
        Some((body.clone(), list.or_else(prompt)?))
    };
    with_messages(value).or_else(|| value.fields(["request", "body", "params"]).iter().find_map(with_messages))
}

/// What the fields around the messages say of their dialect.
pub fn dialect(body: &Json) -> Option<Dialect> {
    let [contents, input, system, version, tools, model] =
        body.fields(["contents", "input", "system", "anthropic_version", "tools", "model"]);
    let tool = tools.first_item();
    if !contents.is_null() {
        Some(Dialect::Gemini)
    } else if !input.is_null() && body.get("messages").is_null() {
        Some(Dialect::OpenAiResponses)
    } else if !body.first_of(&["modelId", "inferenceConfig", "toolConfig"]).is_null() {
        Some(Dialect::BedrockConverse)
    } else if tool.get("function").is_object() {
        Some(Dialect::OpenAiChat)
    } else {
        let has_own_field =
            !version.is_null() || tool.get("input_schema").is_object() || (model.is_string() && !system.is_null());
        (has_own_field || model.text().starts_with("claude")).then_some(Dialect::Anthropic)
    }
}

/// Reads the fields around the messages.
pub fn read_fields(body: &Json, out: &mut Contents) {
    read_settings(body, out.header());
    for field in ["previous_response_id", "conversation", "cachedContent", "cached_content"] {
        let earlier = body.get(field).or(body.get("config").get(field));
        if earlier.get("id").or(earlier).is_string() {
            out.note(&format!("The provider holds the history that `{field}` names, so the session lacks it."));
        }
    }
}

fn read_settings(body: &Json, header: &mut Header) {
    let [model, title, config, session] = body.fields(["model", "title", "config", "session"]);
    set_text(&mut header.model, &model.or(body.get("modelId")));
    set_text(&mut header.title, &title);
    // Gemini's SDK takes under `config` what its body has at the top. The first Codex had a `session`.
    for fields in [body, &config, &session] {
        let system = fields.first_of(&["system", "instructions", "systemInstruction", "system_instruction"]);
        if system.is_object() {
            let content = system.first_of(&["parts", "content", "text"]);
            header.system = Json::of(&content_text(&content.get("text").or(content)));
        } else if system.is_string() || system.is_array() {
            header.system = system.detached();
        }
        let tools = fields.first_of(&["tools", "functions"]).or(fields.get("toolConfig").get("tools"));
        header.tools = read_tools(&tools).or(header.tools.clone());
    }
}

/// From a list, from one of Gemini's tools, or from the AI SDK's object of tools by name. `null` if there are none.
pub fn read_tools(given: &Json) -> Json {
    let mut tools: Vec<Json> = given.items().map(|tool| declare(&tool)).collect();
    if given.first_of(&["functionDeclarations", "function_declarations"]).is_array() {
        tools.push(declare(given));
    } else {
        let named = given.entries().filter(|(_, tool)| tool.is_object());
        tools.extend(named.map(|(name, tool)| declare(&tool.with("name", &*name))));
    }
    let mut names = FxHashSet::default();
    tools.retain(|tool| match tool.get("name").as_str() {
        Some(name) => !name.is_empty() && names.insert(name.into_owned()),
        None => tool.get("native").is_object(),
    });
    if tools.is_empty() { Json::NULL } else { Json::of(&tools) }
}

/// A tool in a dialect's own form is `native`, so that this dialect is sent it unchanged and others a translation.
fn declare(tool: &Json) -> Json {
    if let Some(spec) = tool.get("toolSpec").present() {
        return declaration(&spec.with("inputSchema", &spec.get("inputSchema").get("json")))
            .field("native", tool)
            .json();
    }
    let [kind, name, function, snake_schema, camel_schema] =
        tool.fields(["type", "name", "function", "input_schema", "inputSchema"]);
    let has_schema = snake_schema.is_object() || camel_schema.is_object();
    let is_function =
        !function.is_null() || (name.is_string() && (kind.is_null() || kind.is("function") || has_schema));
    let is_native = !is_function || has_schema || !kind.is_null() || !function.is_null();
    let declared = if is_function { declaration(&function.or(tool.clone())) } else { Object::new() };
    declared.optional("native", &is_native.then_some(tool)).json()
}

fn declaration(function: &Json) -> Object {
    let [name, description] = function.fields(["name", "description"]);
    let schema = function.first_of(&[
        "parameters",
        "input_schema",
        "inputSchema",
        "parametersJsonSchema",
        "parameters_json_schema",
    ]);
    let declaration = Object::new().field("name", &name).optional("description", &description.present());
    declaration.optional("parameters", &Some(schema).filter(Json::is_object))
}
