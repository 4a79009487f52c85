//! JSON Schemas of the commands, from which the TypeScript declarations and the OpenAPI document are made.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde_json::{Map, Value};

use super::command::Command;
use super::commands::COMMANDS;
use crate::error::Code;
use crate::limits::WHOLE_NUMBER_MAX;
use crate::model::compaction::CompactionPlan;
use crate::model::event::Event;

/// The whole API. A type refers to another by [`Schemas::REFERENCE_PREFIX`] and its name.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Schemas {
    /// Every command.
    pub commands: Vec<CommandSchema>,
    /// The types that callers pass, by name. A field that may be left out may also be `null`, which is not stated.
    pub options: Map<String, Value>,
    /// The other types that callers get, by name. A type that is both is among the options, where it is wider.
    pub results: Map<String, Value>,
}

impl Schemas {
    /// Where an OpenAPI document has its types.
    pub const REFERENCE_PREFIX: &str = "#/components/schemas/";
}

/// What a command takes and gives.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct CommandSchema {
    /// The command's name.
    pub name: &'static str,
    /// Its options.
    pub options: Schema,
    /// Its result.
    pub result: Schema,
}

/// Describes every command, the events, the codes of errors and the arguments of callbacks.
pub fn schemas() -> Schemas {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .with_transform(RecursiveTransform(join_words))
        .with_transform(RecursiveTransform(bound_whole_numbers))
        .with_transform(RecursiveTransform(drop_null_where_optional));
    let mut options = settings.clone().for_deserialize().into_generator();
    let mut results = settings.for_serialize().into_generator();
    let commands = COMMANDS.iter().map(|command| (command.describe)(&mut options, &mut results)).collect();
    results.subschema_for::<Event>();
    results.subschema_for::<Code>();
    results.subschema_for::<CompactionPlan>();
    let (options, mut results) = (options.take_definitions(true), results.take_definitions(true));
    results.retain(|name, _| !options.contains_key(name));
    Schemas { commands, options, results }
}

/// schemars gives each documented word a schema of its own, and generators of clients then fail to see an enum.
fn join_words(schema: &mut Schema) {
    let Some(variants) = schema.get("oneOf").and_then(Value::as_array) else { return };
    let (mut words, mut description) = (Vec::new(), text(schema.get("description")).to_owned() + "\n");
    for variant in variants {
        match (variant.get("const").and_then(Value::as_str), variant.get("enum").and_then(Value::as_array)) {
            (Some(word), _) => {
                words.push(word.into());
                description += &format!("\n- `{word}`: {}", text(variant.get("description")).replace('\n', " "));
            }
            (_, Some(undocumented)) => words.extend_from_slice(undocumented),
            _ => return,
        }
    }
    schema.remove("oneOf");
    schema.insert("type".into(), "string".into());
    schema.insert("enum".into(), words.into());
    schema.insert("description".into(), description.trim().into());
}

fn bound_whole_numbers(schema: &mut Schema) {
    if matches!(text(schema.get("format")), "uint" | "uint64") && schema.get("maximum").is_none() {
        schema.insert("maximum".into(), WHOLE_NUMBER_MAX.into());
    }
}

fn text(value: Option<&Value>) -> &str {
    value.and_then(Value::as_str).unwrap_or_default()
}

/// schemars lets every `Option` be `null`, but one that a result may leave out never is.
fn drop_null_where_optional(schema: &mut Schema) {
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let Some(Value::Object(fields)) = schema.get_mut("properties") else { return };
    for (_, field) in fields.iter_mut().filter(|(name, _)| !required.iter().any(|other| other == *name)) {
        let Value::Object(field) = field else { continue };
        field.remove("default");
        if let Some(Value::Array(types)) = field.get_mut("type") {
            types.retain(|name| name != "null");
            if let [only] = types.as_mut_slice() {
                field["type"] = only.take();
            }
        }
        if let Some(Value::Array(words)) = field.get_mut("enum") {
            words.retain(|word| !word.is_null());
        }
        if let Some(Value::Array(forms)) = field.get_mut("anyOf") {
            forms.retain(|form| form["type"] != "null");
            if let [Value::Object(only)] = forms.as_mut_slice() {
                let only = std::mem::take(only);
                field.remove("anyOf");
                // The field's own description says more than that of its type.
                for (key, value) in only {
                    field.entry(key).or_insert(value);
                }
            }
        }
    }
}

pub type Describe = fn(&mut SchemaGenerator, &mut SchemaGenerator) -> CommandSchema;

pub trait Listable: Command {
    fn describe(options: &mut SchemaGenerator, results: &mut SchemaGenerator) -> CommandSchema;
}

impl<C: Command<Output: JsonSchema> + JsonSchema> Listable for C {
    fn describe(options: &mut SchemaGenerator, results: &mut SchemaGenerator) -> CommandSchema {
        CommandSchema {
            name: C::NAME,
            options: options.subschema_for::<C>(),
            result: results.subschema_for::<C::Output>(),
        }
    }
}
