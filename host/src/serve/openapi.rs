//! The OpenAPI document, made from the table that the router is made from.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::routes::{Action, ROUTES, Route};
use super::schema::{self, Field, object, optional, required, string};

pub static DOCUMENT: LazyLock<String> = LazyLock::new(|| document().to_string());

const REFUSALS: [(&str, &str); 11] = [
    ("400", "The request is malformed."),
    ("401", "The token is missing or unknown."),
    ("403", "The Host, the Origin or the tenant is foreign."),
    ("404", "There is no such session, entry or call."),
    ("408", "The body stopped arriving."),
    ("409", "The session's state does not allow it."),
    ("413", "Something is beyond a limit."),
    ("422", "The model's window is unknown, or the request cannot fit in it."),
    ("429", "The tenant has asked too much. Wait for Retry-After."),
    ("500", "The session's instance trapped or overran. It reopens from the store."),
    ("503", "The store failed, or other writers won every attempt. Try again."),
];

fn document() -> Value {
    let mut paths = json!({});
    for route in ROUTES.iter() {
        paths[&route.path][route.method.as_str().to_ascii_lowercase()] = operation(route);
    }
    let error = object(&[
        required("code", string()).about("Stable, and the same as in the npm package."),
        required("message", string()).about("The cause and the remedy."),
        optional("details", object(&[])),
    ]);
    let mut responses = json!({});
    for (status, description) in REFUSALS {
        let schema = json!({ "$ref": "#/components/schemas/Error" });
        responses[status] = json!({ "description": description, "content": content("application/json", schema) });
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
            "schemas": { "Error": object(&[required("error", error)]) },
            "responses": responses,
        },
    })
}

fn operation(route: &Route) -> Value {
    let mut parameters: Vec<_> = route.query.iter().map(|field| parameter(field, "query")).collect();
    if route.path.contains("{thread}") {
        let thread = required("thread", json!({ "type": "string", "minLength": 1, "examples": ["thread-1"] }));
        parameters.insert(0, parameter(&thread.about("The conversation: any text, percent-encoded."), "path"));
    }
    let media_type = match route.action {
        Action::Export => "application/x-ndjson",
        Action::Follow => "text/event-stream",
        Action::Metrics => "text/plain",
        _ => "application/json",
    };
    let mut responses =
        json!({ "200": { "description": "Done.", "content": content(media_type, route.result.clone()) } });
    let is_public = matches!(route.action, Action::Health | Action::OpenApi);
    for (status, _) in REFUSALS.into_iter().filter(|(status, _)| !is_public || *status == "403") {
        responses[status] = json!({ "$ref": format!("#/components/responses/{status}") });
    }
    let mut operation = json!({ "operationId": route.name, "summary": route.summary, "parameters": parameters, "responses": responses });
    if is_public {
        operation["security"] = json!([]);
    }
    if route.action == Action::Import {
        let file = json!({ "type": "string", "format": "binary" });
        operation["requestBody"] = json!({ "required": true, "content": content("application/octet-stream", file) });
    } else if !route.body.is_empty() {
        operation["requestBody"] = json!({
            "required": route.body.iter().any(|field| field.required),
            "content": content("application/json", schema::exactly(&route.body)),
        });
    }
    operation
}

fn parameter(Field { name, schema, required, about }: &Field, place: &str) -> Value {
    json!({ "name": name, "in": place, "required": required, "description": about, "schema": schema })
}

fn content(media_type: &str, schema: Value) -> Value {
    json!({ media_type: { "schema": schema } })
}
