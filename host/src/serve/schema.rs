//! What each operation takes and gives, as JSON Schema: the core's commands, and the few of the server's own.

use std::sync::LazyLock;

use serde_json::{Value, json};
use turnlog::api::{self, Schemas};

pub static SCHEMAS: LazyLock<Schemas> = LazyLock::new(api::schemas);

pub struct Operation {
    pub name: &'static str,
    /// The name of its options' type.
    pub type_name: &'static str,
    pub description: &'static str,
    pub fields: Vec<Field>,
    pub result: Value,
}

#[derive(Clone)]
pub struct Field {
    pub name: &'static str,
    pub schema: Value,
    pub required: bool,
}

/// The type that `schema` refers to, with its name.
pub fn referent(schema: &Value) -> Option<(&'static str, &'static Value)> {
    let name = schema["$ref"].as_str()?.strip_prefix(Schemas::REFERENCE_PREFIX)?;
    let found = SCHEMAS.options.get_key_value(name).or_else(|| SCHEMAS.results.get_key_value(name));
    found.map(|(name, schema)| (name.as_str(), schema))
}

pub fn reference(name: &str) -> Value {
    json!({ "$ref": format!("{}{name}", Schemas::REFERENCE_PREFIX) })
}

pub fn command(name: &'static str) -> Operation {
    let command = SCHEMAS.commands.iter().find(|command| command.name == name).expect("every command is listed");
    let (type_name, options) = referent(command.options.as_value()).expect("a command is a named struct");
    let is_required = |name: &str| options["required"].as_array().is_some_and(|names| names.iter().any(|n| n == name));
    let fields = options["properties"].as_object().into_iter().flatten();
    Operation {
        name,
        type_name,
        description: options["description"].as_str().unwrap_or_default(),
        fields: fields
            .map(|(name, schema)| Field { name, schema: schema.clone(), required: is_required(name) })
            .collect(),
        result: command.result.clone().to_value(),
    }
}

pub fn workspace() -> Field {
    optional(
        "workspace",
        json!({ "type": "string", "minLength": 1, "description": "A group of threads within the tenant." }),
    )
}

/// A query holds an object as its JSON.
pub fn as_json_text(schema: &Value) -> Value {
    json!({ "type": "string", "contentMediaType": "application/json", "description": schema["description"] })
}

pub fn follow() -> Operation {
    let after = "Only what lies after this seq. A Last-Event-ID header overrides it.";
    let log_id = "From `open`. Refuses a session that was made anew since.";
    let description = "Follows the log. Each `entry` event has a record as its data, and its seq as its id. The events \
                       of a live answer have a FollowEvent as their data, and no id.";
    Operation {
        fields: vec![
            optional("after", json!({ "type": "integer", "minimum": 0, "description": after })),
            optional("logId", json!({ "type": "string", "description": log_id })),
        ],
        ..own("follow", description, json!({ "type": "string" }))
    }
}

pub fn health() -> Operation {
    own("health", "Tells that the server is up.", reference("Health"))
}

pub fn ready() -> Operation {
    own("ready", "Tells that the store answers.", reference("Health"))
}

pub fn metrics() -> Operation {
    own("metrics", "Gives Prometheus metrics.", json!({ "type": "string" }))
}

pub fn openapi() -> Operation {
    own("openapi", "Gives this document.", json!({}))
}

fn own(name: &'static str, description: &'static str, result: Value) -> Operation {
    Operation { name, type_name: "", description, fields: Vec::new(), result }
}

fn optional(name: &'static str, schema: Value) -> Field {
    Field { name, schema, required: false }
}
