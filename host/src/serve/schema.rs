//! The words in which routes describe their fields, as JSON Schema.

use serde_json::{Map, Value, json};

#[derive(Clone)]
pub struct Field {
    pub name: &'static str,
    pub schema: Value,
    pub required: bool,
    pub about: &'static str,
}

pub fn required(name: &'static str, schema: Value) -> Field {
    Field { name, schema, required: true, about: "" }
}

/// In a body or a result, it may also be null.
pub fn optional(name: &'static str, schema: Value) -> Field {
    Field { required: false, ..required(name, schema) }
}

impl Field {
    pub fn about(self, about: &'static str) -> Self {
        Self { about, ..self }
    }
}

pub fn any() -> Value {
    json!({})
}

pub fn string() -> Value {
    json!({ "type": "string" })
}

pub fn integer() -> Value {
    json!({ "type": "integer", "minimum": 0 })
}

pub fn boolean() -> Value {
    json!({ "type": "boolean" })
}

pub fn words(words: &[&str]) -> Value {
    json!({ "type": "string", "enum": words })
}

pub fn list(items: Value) -> Value {
    json!({ "type": "array", "items": items })
}

pub fn either<const N: usize>(schemas: [Value; N]) -> Value {
    json!({ "anyOf": schemas.as_slice() })
}

/// An object that may have other fields too.
pub fn object(fields: &[Field]) -> Value {
    let property = |field: &Field| {
        let schema = field.schema.clone();
        let mut schema = if field.required { schema } else { either([schema, json!({ "type": "null" })]) };
        if !field.about.is_empty() {
            schema["description"] = field.about.into();
        }
        (field.name.to_owned(), schema)
    };
    let required: Vec<_> = fields.iter().filter(|field| field.required).map(|field| field.name).collect();
    json!({ "type": "object", "properties": fields.iter().map(property).collect::<Map<_, _>>(), "required": required })
}

/// An object that has no other fields.
pub fn exactly(fields: &[Field]) -> Value {
    let mut schema = object(fields);
    schema["additionalProperties"] = false.into();
    schema
}
