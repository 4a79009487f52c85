//! Makes one level of a schema valid by draft 2020-12, from older drafts, Gemini's own form and common slips.

use super::keywords::{Shape, TYPES, distinct, empty, listed, one_or_list, shape_of, told};
use crate::json::{Json, Object};
use crate::provider::dialect::shared::without;

pub fn valid(schema: &Json) -> Json {
    if !schema.is_object() {
        // A type's name often stands where its schema should.
        let typed = type_name(schema).map(|name| Object::new().field("type", &name).json());
        return if schema.as_bool().is_some() { schema.clone() } else { typed.unwrap_or_else(empty) };
    }
    let mut mended = upgraded(schema);
    for (keyword, value) in mended.clone().entries() {
        match shape_of(&keyword).map(|shape| in_shape(&keyword, shape, &value)) {
            None => {}
            Some(Some(own)) if own == value => {}
            Some(Some(own)) => mended = mended.with(&keyword, &own),
            Some(None) if value.is_null() || value.as_bool().is_some() || keyword.starts_with('$') => {
                mended = without(&mended, &keyword)
            }
            Some(None) => mended = told(&mended, &keyword),
        }
    }
    mended
}

/// With what older drafts spell otherwise.
fn upgraded(schema: &Json) -> Json {
    let [items, properties, low, high] = schema.fields(["items", "properties", "exclusiveMinimum", "exclusiveMaximum"]);
    let mut schema = schema.clone();
    if items.is_array() {
        let rest = schema.get("additionalItems");
        schema = without(&schema, "additionalItems").with("items", &rest).with("prefixItems", &items);
    }
    for (flag, exclusive, bound) in [(low, "exclusiveMinimum", "minimum"), (high, "exclusiveMaximum", "maximum")] {
        if flag.is_true() {
            schema = without(&schema, bound).with(exclusive, &schema.get(bound));
        }
    }
    let marked = properties.entries().filter(|(_, property)| property.get("required").is_true());
    let marked: Vec<_> = marked.map(|(name, _)| Json::of(&name)).collect();
    if marked.is_empty() {
        return schema;
    }
    schema.with("required", &schema.get("required").items().chain(marked).collect::<Vec<_>>())
}

/// The value as its keyword must have it, if it can be read so.
fn in_shape(keyword: &str, shape: Shape, value: &Json) -> Option<Json> {
    let unquoted = || value.as_string().and_then(|text| Json::parse(text).ok()).unwrap_or(value.clone());
    match shape {
        Shape::Data => Some(value.clone()),
        _ if value.is_null() => None,
        Shape::Schema => (value.is_object() || value.as_bool().is_some() || value.is_string()).then(|| value.clone()),
        // PHP writes an empty object as a list.
        Shape::Map if value.raw() == "[]" => Some(empty()),
        Shape::Map => value.is_object().then(|| value.clone()),
        Shape::List => value.items().next().map(|_| value.clone()),
        Shape::Count => Some(unquoted()).filter(|count| count.as_f64().is_some_and(|n| n >= 0.0 && n.fract() == 0.0)),
        Shape::Number => {
            Some(unquoted()).filter(|own| own.as_f64().is_some_and(|n| n > 0.0 || keyword != "multipleOf"))
        }
        Shape::Flag => Some(unquoted()).filter(|flag| flag.as_bool().is_some()),
        Shape::Text if keyword == "$id" && value.text().trim_end_matches('#').contains('#') => None,
        Shape::Text => value.is_string().then(|| value.clone()),
        Shape::Values if keyword == "enum" => value.items().next().map(|_| value.clone()),
        Shape::Values => Some(Json::of(&listed(value))),
        Shape::Names if value.as_bool().is_some() => None,
        Shape::Names => Some(Json::of(&distinct(&mut listed(value).into_iter().filter(Json::is_string)))),
        Shape::Type if value.is_any(&TYPES) => Some(value.clone()),
        Shape::Type => {
            let names: Vec<_> = listed(value).iter().map(type_name).collect::<Option<_>>()?;
            let names = distinct(&mut names.into_iter());
            (!names.is_empty()).then(|| if value.is_array() { Json::of(&names) } else { one_or_list(&names) })
        }
    }
}

fn type_name(name: &Json) -> Option<Json> {
    let name = name.as_str()?.to_ascii_lowercase();
    Some(Json::of(match name.as_str() {
        "str" => "string",
        "int" | "long" => "integer",
        "float" | "double" => "number",
        "bool" => "boolean",
        "dict" | "map" => "object",
        "list" => "array",
        name => TYPES.into_iter().find(|own| *own == name)?,
    }))
}
