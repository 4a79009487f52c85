//! Tool declarations.

use super::calls::fit_name;
use super::repair::{self, Repair};
use crate::json::{Json, Object, ToJson, clip_chars};
use crate::model::dialect::Dialect;
use crate::model::error::{Error, Result};

struct Function {
    name: String,
    description: Option<Json>,
    parameters: Json,
}

impl Function {
    fn read(tool: &Json) -> Self {
        let schemas = tool.fields([
            "parameters",
            "input_schema",
            "parametersJsonSchema",
            "parameters_json_schema",
            "inputSchema",
        ]);
        let no_parameters = || Json::trusted(r#"{"type":"object","properties":{}}"#.into());
        let mut parameters = schemas.into_iter().find(Json::is_object).unwrap_or_else(no_parameters);
        if parameters.get("type").is_null() {
            parameters = parameters.with("type", "object");
        } else if parameters.get("type").is("OBJECT") {
            parameters = with_small_types(&parameters);
        }
        Self { name: tool.get("name").text().into(), description: tool.get("description").present(), parameters }
    }

    fn write(&self, dialect: Dialect) -> Json {
        let start =
            if dialect == Dialect::OpenAiResponses { Object::new().field("type", "function") } else { Object::new() };
        let named = start.field("name", &self.name).optional("description", &self.description);
        match dialect {
            Dialect::Anthropic => named.field("input_schema", &self.parameters),
            Dialect::OpenAiChat => {
                Object::new().field("type", "function").field("function", &named.field("parameters", &self.parameters))
            }
            // Strict mode is this API's default, and refuses most schemas.
            Dialect::OpenAiResponses => named.field("parameters", &self.parameters).field("strict", &false),
            // Google's SDK rewrites `parameters` in place, and that field takes only a part of JSON Schema.
            Dialect::Gemini => named.field("parametersJsonSchema", &self.parameters),
            Dialect::AiSdk => named.field("inputSchema", &self.parameters),
        }
        .json()
    }
}

/// Gemini's own schemas spell their types in capitals, which JSON Schema does not allow.
fn with_small_types(schema: &Json) -> Json {
    let mut text = schema.raw().to_owned();
    for at in memchr::memmem::find_iter(schema.raw().as_bytes(), br#""type":""#) {
        let rest = &mut text[at + r#""type":""#.len()..];
        let length = rest.bytes().take_while(u8::is_ascii_uppercase).count();
        rest[..length].make_ascii_lowercase();
    }
    Json::trusted(text)
}

/// The dialect that a `native` tool is written in, which its shape gives away.
fn dialect_of(native: &Json) -> Dialect {
    let [kind, name, schema, function, custom, sdk_schema] =
        native.fields(["type", "name", "input_schema", "function", "custom", "inputSchema"]);
    let kind = kind.text();
    let is_dated =
        kind.rsplit('_').next().is_some_and(|end| end.len() == 8 && end.bytes().all(|byte| byte.is_ascii_digit()));
    match () {
        () if function.is_object() || custom.is_object() => Dialect::OpenAiChat,
        () if schema.is_object() || is_dated || kind == "mcp_toolset" || kind.starts_with("tool_search_tool") => {
            Dialect::Anthropic
        }
        () if sdk_schema.is_object() || kind.starts_with("provider") => Dialect::AiSdk,
        () if kind.is_empty() && name.is_null() => Dialect::Gemini,
        () => Dialect::OpenAiResponses,
    }
}

/// The plain functions that a native tool of another dialect declares.
fn functions_of(native: &Json) -> Vec<Function> {
    let [kind, function, camel, snake] =
        native.fields(["type", "function", "functionDeclarations", "function_declarations"]);
    let is_function = kind.is("function")
        || (!native.get("name").is_null() && (kind.is_null() || !native.get("input_schema").is_null()));
    let own = function.present().or_else(|| is_function.then(|| native.clone()));
    own.into_iter().chain(camel.items()).chain(snake.items()).map(|tool| Function::read(&tool)).collect()
}

fn check_name(dialect: Dialect, name: &str, earlier: &[String]) -> Result<()> {
    let problem = if earlier.iter().any(|own| own == name) {
        "is declared twice. Give each tool a name of its own".to_owned()
    } else if name.is_empty() || (dialect != Dialect::AiSdk && fit_name(dialect, name) != name) {
        format!("has a name that {} refuses. Call it {}, say", dialect.as_str(), fit_name(dialect, name).to_json())
    } else {
        return Ok(());
    };
    Err(Error::invalid_argument(format!("The tool {} {problem}.", clip_chars(name, 140).to_json())))
}

/// The `tools` field for the tools of the settings; `null` if there are none.
pub fn declare(dialect: Dialect, tools: &Json, repairs: &mut Vec<Repair>) -> Result<Json> {
    let (mut declared, mut gemini_functions, mut names) = (Vec::new(), Vec::new(), Vec::new());
    for tool in tools.items() {
        let functions = match tool.get("native").present() {
            None => vec![Function::read(&tool)],
            Some(native) if dialect_of(&native) == dialect => {
                declared.push(native);
                continue;
            }
            Some(native) => functions_of(&native),
        };
        if functions.is_empty() {
            repairs.push(repair::FOREIGN_TOOL.at(0, dialect));
        }
        for function in functions {
            check_name(dialect, &function.name, &names)?;
            if dialect == Dialect::Gemini { &mut gemini_functions } else { &mut declared }
                .push(function.write(dialect));
            names.push(function.name);
        }
    }
    if !gemini_functions.is_empty() {
        declared.insert(0, Object::new().field("functionDeclarations", &gemini_functions).json());
    }
    let by_name = |all: Object, tool: &Json| all.field(&tool.get("name").text(), &tool.retain(|key| key != "name"));
    Ok(match dialect {
        _ if declared.is_empty() => Json::NULL,
        Dialect::AiSdk => declared.iter().fold(Object::new(), by_name).json(),
        _ => Json::of(&declared),
    })
}
