//! Makes the JSON Schema of a tool one that the target takes.
//!
//! A constraint that the target would refuse is told in the description instead, so the model still knows it.

mod draft;
mod keywords;
mod merge;
mod restrict;
mod rules;
mod walk;

pub use self::keywords::described;
use self::rules::{BASIC, SchemaRules};
use self::walk::Walk;
use crate::json::{Json, ToJson, clip_chars};
use crate::model::profile::ToolSchemas;

/// Why a schema cannot be mended, and what to do about it. It goes on from "The tool X".
pub type Refusal = String;

/// The schema as the target takes it, in its own bytes if it already is.
pub fn mend(schema: &Json, target: ToolSchemas, is_strict: bool) -> Result<Json, Refusal> {
    let Some(rules) = SchemaRules::of(target, is_strict) else { return Ok(schema.clone()) };
    if rules.refuses_recursion && Walk::new(schema, &BASIC).finds_recursion() {
        return Err(restrict::not_strict("refers to itself"));
    }
    let mut walk = Walk::new(schema, rules);
    let mended = walk.run();
    let mended = if walk.has_loosened() { walk.again().run() } else { mended }?;
    match mended.get("properties").entries().find(|(key, _)| rules.plain_top_keys && !keywords::is_plain_key(key)) {
        Some((key, _)) => Err(format!(
            "has the parameter {}, and this model takes only names of 1 to 64 letters, digits, _, . and -. \
             Rename it, or set profile.toolSchemas to \"basic\"",
            clip_chars(&key, 80).to_json()
        )),
        None => Ok(mended),
    }
}
