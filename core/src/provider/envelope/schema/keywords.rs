//! The keywords of JSON Schema, and the small edits that all rules are made of.

use crate::json::{Json, Object, clip_chars};
use crate::provider::dialect::shared::without;
use crate::provider::history::is_plain;

/// Of one constraint that is told in a description.
const TOLD_CHARS_MAX: usize = 2000;

pub const TYPES: [&str; 7] = ["string", "number", "boolean", "object", "array", "null", "integer"];

/// What a keyword's value is.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Schema,
    /// Schemas by name.
    Map,
    /// At least one schema.
    List,
    Count,
    Number,
    Text,
    Flag,
    /// A list of data.
    Values,
    Names,
    Type,
    /// Any data, which is never looked into.
    Data,
}

/// `None` for a word that JSON Schema does not know.
pub fn shape_of(keyword: &str) -> Option<Shape> {
    Some(match keyword {
        "items"
        | "additionalProperties"
        | "contains"
        | "not"
        | "if"
        | "then"
        | "else"
        | "propertyNames"
        | "unevaluatedItems"
        | "unevaluatedProperties" => Shape::Schema,
        "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => Shape::Map,
        "anyOf" | "oneOf" | "allOf" | "prefixItems" => Shape::List,
        "minItems" | "maxItems" | "minLength" | "maxLength" | "minProperties" | "maxProperties" | "minContains"
        | "maxContains" => Shape::Count,
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => Shape::Number,
        "description" | "title" | "pattern" | "format" | "$ref" | "$id" | "$schema" | "$comment" => Shape::Text,
        "uniqueItems" | "deprecated" | "readOnly" | "writeOnly" => Shape::Flag,
        "enum" | "examples" => Shape::Values,
        "required" => Shape::Names,
        "type" => Shape::Type,
        "const" | "default" | "dependentRequired" | "dependencies" | "nullable" => Shape::Data,
        _ => return None,
    })
}

/// Whether the word only names or files a schema, and says nothing of the input.
pub fn is_bookkeeping(word: &str) -> bool {
    shape_of(word).is_none() || matches!(word, "title" | "definitions") || (word.starts_with('$') && word != "$ref")
}

/// Whether the word rules out any input.
pub fn is_constraint(word: &str) -> bool {
    !is_bookkeeping(word) && !matches!(word, "description" | "default" | "examples" | "deprecated" | "nullable")
}

pub fn is_plain_key(key: &str) -> bool {
    (1..=64).contains(&key.len()) && key.chars().all(|character| is_plain(character) || character == '.')
}

pub fn empty() -> Json {
    Object::new().json()
}

/// The items of a list, or the one value that stands for them.
pub fn listed(value: &Json) -> Vec<Json> {
    if value.is_array() { value.items().collect() } else { value.clone().present().into_iter().collect() }
}

/// The opposite of [`listed`].
pub fn one_or_list(values: &[Json]) -> Json {
    if let [only] = values { only.clone() } else { Json::of(values) }
}

pub fn distinct(values: &mut dyn Iterator<Item = Json>) -> Vec<Json> {
    let mut seen = rustc_hash::FxHashSet::default();
    values.filter(|value| seen.insert(value.raw().to_owned())).collect()
}

pub fn has_type(schema: &Json, name: &str) -> bool {
    let types = schema.get("type");
    types.is(name) || types.items().any(|own| own.is(name))
}

pub fn may_be(schema: &Json, name: &str) -> bool {
    has_type(schema, name) || schema.get("type").is_null()
}

/// The only values that the schema takes, if it lists them.
pub fn values_of(schema: &Json) -> Option<Vec<Json>> {
    if schema.has("const") {
        return Some(vec![schema.get("const")]);
    }
    schema.get("enum").present().map(|values| values.items().collect())
}

/// The schema with `text` at the end of its description.
pub fn described(schema: &Json, text: &str) -> Json {
    let own = schema.get("description");
    schema.with("description", format!("{} {text}", own.text()).trim_start())
}

pub fn noted(schema: &Json, keyword: &str, value: &Json) -> Json {
    described(schema, &format!("({keyword}: {})", clip_chars(value.raw(), TOLD_CHARS_MAX)))
}

/// The schema with the keyword moved into its description.
pub fn told(schema: &Json, keyword: &str) -> Json {
    if !schema.has(keyword) {
        return schema.clone();
    }
    let rest = noted(&without(schema, keyword), keyword, &schema.get(keyword));
    // These keywords cover what the first leaves over, so without it they would cover more.
    match keyword {
        "prefixItems" => told(&rest, "items"),
        "patternProperties" if !rest.get("additionalProperties").is_true() => told(&rest, "additionalProperties"),
        "minContains" => told(&rest, "contains"),
        "if" => told(&told(&rest, "then"), "else"),
        _ => rest,
    }
}
