//! Takes from one level of a schema what the target refuses, and adds what it insists on.

use rustc_hash::FxHashSet;

use super::Refusal;
use super::keywords::{
    TYPES, distinct, empty, has_type, is_bookkeeping, is_constraint, is_plain_key, listed, may_be, noted, one_or_list,
    told, values_of,
};
use super::rules::SchemaRules;
use crate::json::{Json, Object, ToJson, clip_chars};
use crate::provider::dialect::shared::{typed, without};

/// Arguments are always an object.
pub fn top(schema: &Json, rules: &SchemaRules) -> Result<Json, Refusal> {
    if !may_be(schema, "object") && !rules.is_basic {
        let kind = schema.get("type");
        return Err(format!(
            "has parameters of the type {kind}, and they must be an object. Make them a property of one"
        ));
    }
    let mut top = if schema.get("type").is("object") { schema.clone() } else { schema.with("type", "object") };
    if rules.flat_top {
        top = ["enum", "const", "not"].iter().fold(top, |top, keyword| told(&top, keyword));
    }
    let properties = top.get("properties");
    if rules.is_basic && properties.entries().any(|(name, _)| !is_plain_key(&name)) {
        let others = properties.retain(|name| !is_plain_key(name));
        top = noted(&top.with("properties", &properties.retain(is_plain_key)), "further properties", &others);
    }
    Ok(top)
}

/// The schema with the constraints that the target refuses told in its description.
pub fn loosened(schema: &Json, rules: &SchemaRules) -> Json {
    let mut schema = match schema.as_bool() {
        Some(_) if rules.takes_booleans => return schema.clone(),
        Some(true) => empty(),
        Some(false) => Object::new().field("description", "Leave this out.").json(),
        None => schema.clone(),
    };
    if rules.is_basic {
        schema = basic(&schema);
    }
    for (keyword, value) in schema.clone().entries() {
        let is_refused = match &*keyword {
            "enum" => !value.items().all(|value| (rules.takes_value)(&value)),
            "pattern" => rules.plain_patterns && !is_plain_pattern(&value.text()),
            "format" => rules.formats.is_some_and(|formats| !value.is_any(formats)),
            "minItems" => value.count() > rules.min_items_max,
            keyword => rules.told.contains(&keyword),
        };
        if is_refused {
            schema = told(&with_type_of_values(&schema), &keyword);
        }
    }
    if rules.requires_listed { with_listed_required(schema) } else { schema }
}

fn with_listed_required(schema: Json) -> Json {
    let [properties, required] = schema.fields(["properties", "required"]);
    let names: FxHashSet<_> = properties.entries().map(|(name, _)| name.into_owned()).collect();
    let (known, unknown): (Vec<_>, Vec<_>) = required.items().partition(|name| names.contains(&*name.text()));
    if unknown.is_empty() {
        return schema;
    }
    let rest = if known.is_empty() { without(&schema, "required") } else { schema.with("required", &known) };
    noted(&rest, "required", &Json::of(&unknown))
}

fn is_plain_pattern(pattern: &str) -> bool {
    let has_lookaround = ["(?=", "(?!", "(?<"].iter().any(|start| pattern.contains(start));
    let unescaped = pattern.replace(r"\\", "");
    let mut escapes = unescaped.split('\\').skip(1);
    !has_lookaround && !escapes.any(|rest| rest.starts_with(|letter| matches!(letter, 'p' | 'P' | 'k' | '1'..='9')))
}

/// With the types of the values that it lists, if it names none.
fn with_type_of_values(schema: &Json) -> Json {
    let Some(values) = values_of(schema).filter(|_| !schema.has("type")) else { return schema.clone() };
    let type_of = |value: &Json| match value.raw().as_bytes().first() {
        Some(b'"') => "string",
        Some(b'{') => "object",
        Some(b'[') => "array",
        Some(b'n') => "null",
        Some(b't' | b'f') => "boolean",
        _ => "number",
    };
    schema.with("type", &one_or_list(&distinct(&mut values.iter().map(|value| Json::of(type_of(value))))))
}

/// With the type that its values, properties or items imply.
fn with_implied_type(schema: &Json) -> Json {
    let schema = with_type_of_values(schema);
    let implied = [("properties", "object"), ("items", "array")].into_iter().find(|(keyword, _)| schema.has(keyword));
    implied.filter(|_| !schema.has("type")).map_or(schema.clone(), |(_, name)| schema.with("type", name))
}

/// Some hosts want one type for everything, so of a choice only the first is declared and the rest is told.
fn basic(schema: &Json) -> Json {
    let mut schema = with_implied_type(&schema.retain(|word| !is_bookkeeping(word)));
    let types = listed(&schema.get("type"));
    let kind = types.iter().find(|name| !name.is("null")).cloned().unwrap_or(Json::of("string"));
    if types != [kind.clone()] {
        schema = noted(&schema, "type", &if types.is_empty() { Json::of("any") } else { Json::of(&types) });
    }
    schema = schema.with("type", &kind);
    if let Some(values) = values_of(&schema).filter(|_| kind.is("string")) {
        let values: Vec<_> = values.into_iter().filter(|value| !value.is_null()).collect();
        schema = schema.retain(|keyword| keyword != "const").with("enum", &values);
    }
    let is_kept = |keyword: &str, value: &Json| match keyword {
        "type" | "description" => true,
        "properties" | "required" => kind.is("object"),
        "items" => kind.is("array"),
        "enum" => kind.is("string") && value.items().next().is_some(),
        _ => false,
    };
    // A model adds no properties unasked, so that needs no telling.
    if schema.get("additionalProperties").as_bool() == Some(false) {
        schema = without(&schema, "additionalProperties");
    }
    let others = schema.entries().filter(|(keyword, value)| !is_kept(keyword, value));
    others.fold(schema.clone(), |schema, (keyword, _)| told(&schema, &keyword))
}

/// A basic schema with nothing within it.
pub fn leaf(schema: &Json) -> Json {
    let leaf = schema.retain(|keyword| matches!(keyword, "type" | "description"));
    match &*leaf.get("type").text() {
        "object" => leaf.with("properties", &empty()),
        "array" => leaf.with("items", &typed("string")),
        _ => leaf,
    }
}

/// The schema with the keywords that the target insists on.
pub fn completed(schema: &Json, rules: &SchemaRules, is_top: bool) -> Result<Json, Refusal> {
    let mut schema = schema.clone();
    if rules.needs_type && schema.fields(["type", "anyOf", "$ref"]).iter().all(Json::is_null) {
        schema = with_implied_type(&schema);
        if !schema.has("type") && rules.closes_objects {
            return Err(not_strict("has a value of no type"));
        } else if !schema.has("type") {
            let constraints = schema.entries().filter(|(keyword, _)| is_constraint(keyword));
            let bare = constraints.fold(schema.clone(), |bare, (keyword, _)| told(&bare, &keyword));
            schema = bare.with("anyOf", &TYPES[..6].iter().map(|name| typed(name)).collect::<Vec<_>>());
        }
    }
    if has_type(&schema, "object") {
        if rules.closes_objects {
            schema = closed(&schema, rules, is_top)?;
        }
        let is_map = || !is_top && !rules.closes_objects && schema.has("additionalProperties");
        if rules.needs_properties && !schema.has("properties") && !is_map() {
            schema = schema.with("properties", &empty());
        }
    }
    // Where no boolean is taken at all, the walk replaces this one like any other.
    if let Some(takes_more) = schema.get("items").as_bool().filter(|_| rules.needs_items && rules.takes_booleans) {
        let length = schema.get("prefixItems").items().count() as u64;
        if !takes_more && schema.get("maxItems").as_u64().is_none_or(|most| most > length) {
            schema = schema.with("maxItems", &length);
        }
        schema = schema.with("items", &empty());
    }
    let has_items = || schema.has("items") || (rules.takes_bare_tuples && schema.has("prefixItems"));
    if rules.needs_items && has_type(&schema, "array") && !has_items() {
        schema = schema.with("items", &empty());
    }
    Ok(schema)
}

fn closed(schema: &Json, rules: &SchemaRules, is_top: bool) -> Result<Json, Refusal> {
    let [properties, required, more] = schema.fields(["properties", "required", "additionalProperties"]);
    let is_closed = more.as_bool() == Some(false);
    if !is_closed && (!more.is_null() || (properties.is_null() && !is_top)) {
        return Err(not_strict("has an object that takes any keys"));
    }
    let required: FxHashSet<_> = required.items().map(|name| name.text().into_owned()).collect();
    match properties.entries().find(|(name, _)| rules.refuses_optional && !required.contains(&**name)) {
        Some((name, _)) => Err(not_strict(&format!("does not require {}", clip_chars(&name, 80).to_json()))),
        None if is_closed => Ok(schema.clone()),
        None => Ok(schema.with("additionalProperties", &false)),
    }
}

pub fn not_strict(cause: &str) -> Refusal {
    format!("is strict, but its schema {cause}, which this model's strict mode refuses. Change that, or drop `strict`")
}
