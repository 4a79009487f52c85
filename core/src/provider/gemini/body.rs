//! The HTTP body that Google's SDK makes of its `config`.

use crate::json::{Json, Object};
use crate::provider::envelope::merge;

/// The fields of `config` that lie at the top of the body, and those that only the SDK reads. The others
/// make up `generationConfig`.
const TOP_FIELDS: [&str; 12] = [
    "systemInstruction",
    "tools",
    "toolConfig",
    "safetySettings",
    "cachedContent",
    "labels",
    "serviceTier",
    "modelArmorConfig",
    "continuationToken",
    "store",
    "cacheControl",
    "outputConfig",
];
const SDK_FIELDS: [&str; 4] = ["httpOptions", "abortSignal", "automaticFunctionCalling", "automaticContinuation"];

pub fn body(config: &Json) -> Json {
    let spelt = config.entries().filter(|(key, value)| !value.is_null() && !SDK_FIELDS.contains(&&**key));
    let (mut body, mut generation) = (Object::new(), Object::new());
    for (key, value) in spelt {
        let (key, value) = spell_out(&key, value, config);
        if TOP_FIELDS.contains(&key) {
            body = body.field(key, &value);
        } else {
            generation = generation.field(key, &value);
        }
    }
    let generation = Some(generation.json()).filter(|generation| generation.entries().next().is_some());
    merge(&body.optional("generationConfig", &generation).json(), &config.get("httpOptions").get("extraBody"))
}

/// The field as the API has it, where the SDK has another name or takes a shorter form.
fn spell_out<'a>(key: &'a str, value: Json, config: &Json) -> (&'a str, Json) {
    let within = |key: &str, value: &Json| Object::new().field(key, value).json();
    match key {
        "generationOutputConfig" => ("outputConfig", value),
        "modelSelectionConfig" => ("modelConfig", value),
        "systemInstruction" if !value.get("parts").is_array() => {
            let parts = if value.is_array() { value.items().collect() } else { vec![value] };
            let parts = parts.into_iter().map(|part| if part.is_string() { within("text", &part) } else { part });
            (key, Object::new().field("role", "user").field("parts", &parts.collect::<Vec<_>>()).json())
        }
        "speechConfig" if value.is_string() => {
            (key, within("voiceConfig", &within("prebuiltVoiceConfig", &within("voiceName", &value))))
        }
        "cachedContent" if !value.text().contains('/') => (key, Json::of(&format!("cachedContents/{}", value.text()))),
        "responseSchema" if value.has("$schema") && config.get("responseJsonSchema").is_null() => {
            ("responseJsonSchema", value)
        }
        "responseSchema" => (key, own_schema(&value, 0)),
        _ => (key, value),
    }
}

/// Below this a schema is left as it is, so that no input can exhaust the stack.
const SCHEMA_DEPTH_MAX: usize = 64;

/// A schema in Gemini's own form, which has types in capitals, `nullable` for `null`, and no `additionalProperties`.
fn own_schema(schema: &Json, depth: usize) -> Json {
    if !schema.is_object() || depth == SCHEMA_DEPTH_MAX {
        return schema.clone();
    }
    let inner = |schema: &Json| own_schema(schema, depth + 1);
    let mut own = schema.retain(|key| key != "additionalProperties");
    let [kind, any_of, items, properties] = schema.fields(["type", "anyOf", "items", "properties"]);
    if items.is_object() {
        own = own.with("items", &inner(&items));
    }
    if properties.is_object() {
        let each =
            properties.entries().fold(Object::new(), |all, (name, property)| all.field(&name, &inner(&property)));
        own = own.with("properties", &each);
    }
    if kind.is_string() {
        own = own.with("type", &kind.text().to_ascii_uppercase());
    }
    let types = kind.items().map(|kind| Object::new().field("type", &kind).json());
    let (nulls, others): (Vec<_>, Vec<_>) = any_of.items().chain(types).partition(|one| one.get("type").is("null"));
    if kind.is_array() {
        own = own.retain(|key| key != "type");
    }
    own = match &others[..] {
        [] => own,
        [only] if kind.is_array() => merge(&own, &inner(only)),
        [only] if !nulls.is_empty() => inner(only),
        several => own.with("anyOf", &several.iter().map(inner).collect::<Vec<_>>()),
    };
    if nulls.is_empty() { own } else { own.with("nullable", &true) }
}
