//! The OpenAPI document, made from the table of routes and the core's types.

use std::sync::LazyLock;

use serde_json::{Map, Value, json};

use super::routes::{Action, ROUTES, Route};
use super::schema::{Field, SCHEMAS, reference, referent};
use super::{observe, warnings};

pub static DOCUMENT: LazyLock<String> = LazyLock::new(|| document().to_string());

const REFUSALS: [(&str, &str); 12] = [
    ("400", "The request is malformed."),
    ("401", "The token is missing or unknown."),
    ("403", "The Host, the Origin or the tenant is foreign."),
    ("404", "There is no such session, entry or call."),
    ("408", "The body stopped arriving."),
    ("409", "The session's state does not allow it."),
    ("413", "Something is beyond a limit."),
    ("415", "The body is compressed."),
    ("422", "The model's window is unknown, or the request cannot fit in it."),
    ("429", "The tenant has asked too much, or holds all its memory. Wait for Retry-After."),
    ("500", "The session's instance trapped or overran. It reopens from the store."),
    ("503", "The store failed or gave no answer, or other writers won every attempt. Try again."),
];

fn document() -> Value {
    let mut paths = json!({});
    let mut types = own_types();
    for route in ROUTES.iter() {
        paths[&route.path][route.method.as_str().to_ascii_lowercase()] = operation(route);
        if !route.body.is_empty() {
            types.insert(route.operation.type_name.into(), body_type(route));
        }
    }
    add_referents(&json!([paths, types]), &mut types);
    let mut responses = json!({});
    for (status, description) in REFUSALS {
        let content = content("application/json", reference("Error"));
        responses[status] = json!({ "description": description, "content": content });
    }
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Turnlog",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Turnlog keeps an agent's conversation and hands back the next request.",
        },
        "paths": paths,
        "security": [{ "token": [] }, {}],
        "components": {
            "securitySchemes": {
                "token": { "type": "http", "scheme": "bearer", "description": "Needed if the server has --tokens." },
            },
            "headers": {
                "RequestId": {
                    "description": "The request's own X-Request-Id, or one that the server made. The log has it too.",
                    "schema": { "type": "string" },
                },
                "Warning": {
                    "description": "What went wrong without failing the call, percent-encoded. It may repeat.",
                    "schema": { "type": "string" },
                },
            },
            "schemas": types,
            "responses": responses,
        },
    })
}

fn own_types() -> Map<String, Value> {
    let text = |description: &str| json!({ "type": "string", "description": description });
    let object = |properties: Value, required: &[&str]| json!({ "type": "object", "properties": properties, "required": required });
    let error = json!({
        "code": text("Stable, and the same as in the npm package."),
        "message": text("The cause and the remedy."),
        "details": { "description": "An object with the figures and ids that the message mentions." },
        "requestId": text("As in the header X-Request-Id."),
    });
    // The core describes a request, and the server adds the request itself.
    let mut request = SCHEMAS.results["RequestInfo"].clone();
    request["properties"]["body"] = json!({ "description": "What to send to the provider." });
    request["required"].as_array_mut().expect("a request has required fields").push("body".into());
    Map::from_iter([
        ("PreparedRequest".into(), request),
        ("Error".into(), object(json!({ "error": reference("ErrorInfo") }), &["error"])),
        ("ErrorInfo".into(), object(error, &["code", "message"])),
        ("Health".into(), object(json!({ "status": text("Always `ok`.") }), &["status"])),
    ])
}

/// The command's options, less those that the server sets.
fn body_type(Route { body, operation, .. }: &Route) -> Value {
    let properties: Map<_, _> = body.iter().map(|field| (field.name.into(), field.schema.clone())).collect();
    let required: Vec<_> = body.iter().filter(|field| field.required).map(|field| field.name).collect();
    allowing_null(json!({
        "description": operation.description,
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    }))
}

/// An option that may be left out may also be null, and so may each value of a map.
fn allowing_null(mut object: Value) -> Value {
    let required = object["required"].as_array().cloned().unwrap_or_default();
    let fields = object.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
    for (_, field) in fields.filter(|(name, _)| !required.iter().any(|other| other == *name)) {
        let Some(schema) = field.as_object_mut() else { continue };
        let description = schema.remove_entry("description");
        if let Some(values) = schema.get_mut("additionalProperties").filter(|values| values.is_object()) {
            *values = json!({ "anyOf": [values.take(), { "type": "null" }] });
        }
        // An empty schema allows anything.
        if !schema.is_empty() {
            *schema = Map::from_iter([("anyOf".into(), json!([schema, { "type": "null" }]))]);
        }
        schema.extend(description);
    }
    object
}

/// Adds the core's types that `value` refers to, directly or through others.
fn add_referents(value: &Value, types: &mut Map<String, Value>) {
    if let Some((name, schema)) = referent(value).filter(|(name, _)| !types.contains_key(*name)) {
        let is_option = SCHEMAS.options.contains_key(name);
        let mut own = if is_option { allowing_null(schema.clone()) } else { schema.clone() };
        name_variants(name, &mut own, types);
        types.insert(name.into(), own);
        add_referents(schema, types);
    }
    let fields = value.as_object().into_iter().flat_map(Map::values);
    for child in fields.chain(value.as_array().into_iter().flatten()) {
        add_referents(child, types);
    }
}

/// Makes each variant of a tagged enum a whole type with a name, such as `CompactionResultApplied`.
fn name_variants(name: &str, schema: &mut Value, types: &mut Map<String, Value>) {
    for variant in schema.get_mut("oneOf").and_then(Value::as_array_mut).into_iter().flatten() {
        let mut fields = variant["properties"].as_object().into_iter().flatten();
        let Some((key, tag)) = fields.find_map(|(key, field)| Some((key.clone(), field["const"].as_str()?.to_owned())))
        else {
            continue;
        };
        let mut whole = variant.clone();
        if let Some((_, content)) = referent(variant) {
            whole = content.clone();
            whole["description"] = variant["description"].clone();
            whole["properties"][&key] = variant["properties"][&key].clone();
            whole["required"].as_array_mut().into_iter().for_each(|required| required.push(key.as_str().into()));
        }
        let capitalised = |word: &str| word[..1].to_uppercase() + &word[1..];
        let own_name = format!("{name}{}", tag.split(['-', '_']).map(capitalised).collect::<String>());
        *variant = reference(&own_name);
        types.insert(own_name, whole);
    }
}

fn operation(route: &Route) -> Value {
    let mut parameters: Vec<_> = route.query.iter().map(|field| parameter(field, "query")).collect();
    if route.path.contains("{thread}") {
        let description = "The conversation: any text, percent-encoded.";
        let schema = json!({ "type": "string", "minLength": 1, "examples": ["thread-1"], "description": description });
        parameters.insert(0, parameter(&Field { name: "thread", schema, required: true }, "path"));
    }
    parameters.extend(super::retry::parameter(route));
    let result = match route.action {
        Action::Export => content("application/x-ndjson", json!({ "type": "string" })),
        Action::Follow => content("text/event-stream", route.operation.result.clone()),
        Action::Metrics => content("text/plain", route.operation.result.clone()),
        _ => content("application/json", route.operation.result.clone()),
    };
    let headers = json!({
        warnings::HEADER.as_str(): { "$ref": "#/components/headers/Warning" },
        observe::REQUEST_ID.as_str(): { "$ref": "#/components/headers/RequestId" },
    });
    let mut responses = json!({ "200": { "description": "Done.", "headers": headers, "content": result } });
    let is_public = matches!(route.action, Action::Health | Action::Ready | Action::OpenApi);
    let may_answer = |status: &str| match route.action {
        Action::Health => false,
        Action::Ready => status == "503",
        Action::OpenApi => status == "403",
        _ => true,
    };
    for (status, _) in REFUSALS.into_iter().filter(|(status, _)| may_answer(status)) {
        responses[status] = json!({ "$ref": format!("#/components/responses/{status}") });
    }
    // Later paragraphs are for those who write a driver.
    let description = route.operation.description.split("\n\n").next().unwrap_or_default().replace('\n', " ");
    let mut operation = json!({
        "operationId": route.name(),
        "summary": description.split(". ").next().unwrap_or_default().trim_end_matches('.'),
        "description": description,
        "parameters": parameters,
        "responses": responses,
    });
    if is_public {
        operation["security"] = json!([]);
    }
    if route.action == Action::Import {
        let file = json!({ "type": "string", "format": "binary" });
        operation["requestBody"] = json!({ "required": true, "content": content("application/octet-stream", file) });
    } else if !route.body.is_empty() {
        let mut schema = reference(route.operation.type_name);
        // Repeated here, so that a reader of the operation alone can make a request.
        schema["required"] = body_type(route)["required"].take();
        let is_required = route.body.iter().any(|field| field.required);
        operation["requestBody"] = json!({ "required": is_required, "content": content("application/json", schema) });
    }
    operation
}

fn parameter(Field { name, schema, required }: &Field, place: &str) -> Value {
    let description = schema["description"].as_str().unwrap_or_default();
    json!({ "name": name, "in": place, "required": required, "description": description, "schema": schema })
}

fn content(media_type: &str, schema: Value) -> Value {
    json!({ media_type: { "schema": schema } })
}
