//! Reads the tools of the settings, which may be written in any dialect, for the target to declare.

use std::cmp::Reverse;

use super::system::marker_on;
use super::{native, schema};
use crate::error::{Error, Result};
use crate::json::{Json, Object, ToJson, clip_chars};
use crate::model::dialect::Dialect;
use crate::model::profile::ToolSchemas;
use crate::model::repair::Repair;
use crate::model::settings::native_name;
use crate::provider::history::Fix;
use crate::provider::{self, Target};

/// Azure and others refuse a longer description of a tool.
const BASIC_DESCRIPTION_CHARS_MAX: usize = 1024;

/// Where the dialects have a function's schema.
pub(super) const SCHEMA_KEYS: [&str; 5] =
    ["parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema", "inputSchema"];

pub enum Declaration {
    /// Written in the target's own dialect, and sent in that form.
    Native(Json),
    Function(Function),
}

impl Declaration {
    /// The native declaration, or what `write` makes of the function.
    pub fn write(&self, write: impl FnOnce(&Function) -> Object) -> Json {
        match self {
            Self::Native(native) => native.clone(),
            Self::Function(function) => write(function).json(),
        }
    }
}

pub struct Function {
    name: String,
    pub(super) description: Option<Json>,
    /// A JSON Schema.
    pub(super) parameters: Json,
    pub strict: Option<bool>,
    /// The user's cache marker, in Anthropic's form, if the target reads such.
    pub marker: Option<Json>,
}

impl Function {
    pub(super) fn read(tool: &Json) -> Self {
        let schemas = tool.fields(SCHEMA_KEYS);
        let no_parameters = || Json::trusted(r#"{"type":"object","properties":{}}"#.into());
        let mut parameters = schemas.into_iter().find(Json::is_object).unwrap_or_else(no_parameters);
        if parameters.get("type").is_null() {
            parameters = parameters.with("type", "object");
        } else if parameters.get("type").is("OBJECT") {
            // Gemini's own form of a schema is translated, which is no repair.
            parameters = schema::mend(&parameters, ToolSchemas::Standard, false).unwrap_or(parameters);
        }
        let [name, description] = tool.fields(["name", "description"]);
        Self {
            name: name.text().into(),
            description: description.present(),
            parameters,
            strict: None,
            marker: marker_on(tool),
        }
    }

    /// Providers differ in the schemas that they take as strict, so only the caller's own choice is passed on.
    fn plain(tool: &Json) -> Self {
        Self { strict: tool.get("strict").as_bool(), ..Self::read(tool) }
    }

    /// Makes the declaration one that the target takes, and says whether that changed it.
    pub(super) fn mend(&mut self, rules: ToolSchemas) -> Result<bool> {
        let mended = schema::mend(&self.parameters, rules, self.strict == Some(true));
        let mut parameters = mended.map_err(|problem| refusal(&self.name, &problem))?;
        let mut is_changed = false;
        if rules == ToolSchemas::Basic {
            is_changed = self.strict.take() == Some(true);
            let description = self.description.as_ref().map(|text| text.text().into_owned()).unwrap_or_default();
            if let Some((limit, _)) = description.char_indices().nth(BASIC_DESCRIPTION_CHARS_MAX) {
                let (start, rest) = description.split_at(description[..limit].rfind([' ', '\n']).unwrap_or(limit));
                parameters = schema::described(&parameters, rest.trim_start());
                self.description = Some(Json::of(start));
            }
        }
        is_changed |= parameters != self.parameters;
        self.parameters = parameters;
        Ok(is_changed)
    }

    pub(super) fn repair(&self, dialect: Dialect) -> Repair {
        let name = self.name.to_json();
        let message = format!("The declaration of the tool {name} is changed to one that the provider takes.");
        Repair { message: message.into(), ..Fix::ToolSchema.at(0, dialect) }
    }

    /// The name, the description, the parameters under `schema_key`, and `strict` if the caller chose.
    pub fn fields(&self, schema_key: &str) -> Object {
        self.fields_without_strict(schema_key).optional("strict", &self.strict)
    }

    pub fn fields_without_strict(&self, schema_key: &str) -> Object {
        let named = Object::new().field("name", &self.name).optional("description", &self.description);
        named.field(schema_key, &self.parameters)
    }
}

/// The dialect that a `native` tool is written in, which its shape gives away.
pub(super) fn dialect_of(native: &Json) -> Option<Dialect> {
    Dialect::ALL.iter().copied().max_by_key(|dialect| {
        let provider = provider::of(*dialect);
        (provider.claims_tool(native), Reverse(provider.rules().precedence))
    })
}

/// The plain functions that a native tool of another dialect declares.
fn functions_of(native: &Json) -> Vec<Function> {
    if let Some(spec) = native.get("toolSpec").present() {
        return vec![Function::read(&spec.with("inputSchema", &spec.get("inputSchema").get("json")))];
    }
    let [kind, function, camel, snake] =
        native.fields(["type", "function", "functionDeclarations", "function_declarations"]);
    let is_function = kind.is("function")
        || (!native.get("name").is_null() && (kind.is_null() || !native.get("input_schema").is_null()));
    let own = function.present().or_else(|| is_function.then(|| native.clone()));
    own.into_iter().chain(camel.items()).chain(snake.items()).map(|tool| Function::read(&tool)).collect()
}

fn check_name(target: &Target, name: &str, earlier: &[String]) -> Result<()> {
    let fitting = target.fit_name(name);
    let problem = if earlier.iter().any(|own| own == name) {
        "is declared twice. Give each tool a name of its own".to_owned()
    } else if name.is_empty() || (target.provider().checks_tool_names() && fitting != name) {
        format!("has a name that {} refuses. Call it {}, say", target.dialect, fitting.to_json())
    } else {
        return Ok(());
    };
    Err(refusal(name, &problem))
}

fn refusal(name: &str, problem: &str) -> Error {
    Error::invalid_argument(format!("The tool {} {problem}.", clip_chars(name, 140).to_json()))
}

/// The value of the request's tools, if there are any.
pub fn declare(target: &Target, repairs: &mut Vec<Repair>) -> Result<Option<Json>> {
    let (dialect, tools) = (target.dialect, &target.tools);
    let (mut declared, mut names) = (Vec::new(), Vec::new());
    let is_own = |native: &Json| native.is_object() && dialect_of(native) == Some(dialect);
    let own_natives = tools.items().map(|tool| tool.get("native")).filter(is_own);
    let native_names: Vec<_> = own_natives.map(|native| native_name(&native)).collect();
    for tool in tools.items() {
        let functions = match tool.get("native").present() {
            None => vec![Function::plain(&tool)],
            Some(native) if is_own(&native) => {
                declared.push(Declaration::Native(native::mended(target, &native, repairs)));
                continue;
            }
            Some(native) => functions_of(&native),
        };
        if functions.is_empty() {
            repairs.push(Fix::ForeignTool.at(0, dialect));
        }
        // A function with the name of one of the provider's own tools stands in for it with other providers.
        for mut function in functions.into_iter().filter(|own| !native_names.iter().any(|name| name.is(&own.name))) {
            check_name(target, &function.name, &names)?;
            if function.mend(target.profile.tool_schemas)? {
                repairs.push(function.repair(dialect));
            }
            function.marker.take_if(|_| !target.profile.reads_markers());
            names.push(function.name.clone());
            declared.push(Declaration::Function(function));
        }
    }
    let tools_max = target.profile.tools_max;
    if let Some(name) = names.get(tools_max as usize) {
        let problem = format!("is one more than the {tools_max} that this model takes. Declare fewer");
        return Err(refusal(name, &format!("{problem}, or raise profile.toolsMax if your host takes more")));
    }
    Ok((!declared.is_empty()).then(|| provider::of(dialect).write_tools(&declared)))
}

/// What is sent for a tool of the settings, in their form, as far as its size goes. Writing out references can make a
/// schema many times larger. Other mending changes its size little, and is not worth doing twice.
pub fn sized_as(tool: Json, dialect: Dialect, rules: ToolSchemas) -> Vec<Json> {
    let functions = match tool.get("native").present() {
        _ if !tool.raw().contains("$ref") => return vec![tool],
        None => vec![Function::plain(&tool)],
        Some(native) if dialect_of(&native) == Some(dialect) => return vec![tool],
        Some(native) => functions_of(&native),
    };
    let mended = |mut function: Function| {
        // A schema that cannot be mended is refused when it is declared.
        let _ = function.mend(rules);
        function.fields("parameters").json()
    };
    functions.into_iter().map(mended).collect()
}

/// The name of the tool that a block of a result points to, if the target's tools lack it.
///
/// A session that declares no tools is not judged, since its caller may add them to the request.
pub fn undeclared_tool(target: &Target, block: &Json) -> Option<Json> {
    let [kind, name] = block.fields(["type", "tool_name"]);
    let lacks = |text: &str| [&target.tools, &target.extra].iter().all(|own| !own.raw().contains(text));
    let is_undeclared =
        kind.is("tool_reference") && target.tools.first_item().is_object() && lacks(name.raw()) && lacks("mcp_toolset");
    is_undeclared.then_some(name)
}
