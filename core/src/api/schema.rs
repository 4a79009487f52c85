//! JSON Schemas of the commands, from which the TypeScript declarations and the OpenAPI document are made.

use schemars::{JsonSchema, Schema, SchemaGenerator};

use super::command::Command;
use super::commands::COMMANDS;

/// What a command takes and gives.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CommandSchema {
    /// The command's name.
    pub name: &'static str,
    /// Its options.
    pub options: Schema,
    /// Its result.
    pub result: Schema,
}

/// The schemas of every command. The types that they refer to are left in the two generators, of which the first
/// should describe what is deserialised, and the second what is serialised.
pub fn schemas(options: &mut SchemaGenerator, results: &mut SchemaGenerator) -> Vec<CommandSchema> {
    COMMANDS.iter().map(|command| (command.describe)(options, results)).collect()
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
