//! All of a request but its messages. The SDK takes `{ model, contents, config }`, and the body has another shape.

use super::Gemini;
use super::body::body;
use crate::error::Result;
use crate::json::{Json, Object};
use crate::model::repair::Repair;
use crate::provider::Target;
use crate::provider::dialect::Claim;
use crate::provider::envelope::{self, Completed, Declaration, SchemaForm, WriteEnvelope, merge};

impl WriteEnvelope for Gemini {
    fn path(&self, target: &Target) -> String {
        let (collection, name) = match target.model.split_once('/') {
            Some((collection @ ("models" | "tunedModels"), name)) => (collection, name),
            _ => ("models", &*target.model),
        };
        let path = format!("/v1beta/{collection}/{}", envelope::path_segment(name));
        path + if target.extra.get("stream").is_true() { ":streamGenerateContent?alt=sse" } else { ":generateContent" }
    }

    fn is_at(&self, path: &str) -> bool {
        self.model_in(path).is_some()
    }

    fn model_in<'a>(&self, path: &'a str) -> Option<&'a str> {
        let (_, last) = path.rsplit_once('/')?;
        let (model, method) = last.rsplit_once(':').or_else(|| last.rsplit_once("%3A"))?;
        matches!(method, "generateContent" | "streamGenerateContent").then_some(model)
    }

    fn is_own_system(&self, system: &Json) -> bool {
        system.get("parts").is_array()
    }

    fn write_system(&self, text: Json) -> Json {
        // Decoding replaces a lone surrogate.
        Object::new().field("parts", &[Object::new().field("text", &Json::of(&text.text()))]).json()
    }

    fn schema_form(&self, key: &str) -> SchemaForm {
        if key == "parameters" { SchemaForm::Own } else { SchemaForm::Plain }
    }

    /// A tool is an object with one field, such as `googleSearch`.
    fn claims_tool(&self, native: &Json) -> Claim {
        let [kind, name] = native.fields(["type", "name"]);
        if kind.text().is_empty() && name.is_null() { Claim::Likely } else { Claim::None }
    }

    /// All functions make up one tool, which comes first.
    fn write_tools(&self, tools: &[Declaration]) -> Json {
        let (mut written, mut functions) = (Vec::new(), Vec::new());
        for tool in tools {
            match tool {
                Declaration::Native(native) => written.push(native.clone()),
                // Google's SDK rewrites `parameters` in place, and that field takes only a part of JSON Schema.
                Declaration::Function(function) => {
                    functions.push(function.fields_without_strict("parametersJsonSchema"))
                }
            }
        }
        if !functions.is_empty() {
            written.insert(0, Object::new().field("functionDeclarations", &functions).json());
        }
        Json::of(&written)
    }

    fn params(&self, target: &Target, system: Option<Json>, tools: Option<Json>) -> Json {
        let config = Object::new().optional("maxOutputTokens", &target.max_output);
        let config = config.optional("systemInstruction", &system).optional("tools", &tools);
        envelope::with_model(target).field("config", &config).json()
    }

    /// `extra` may have the shape of the parameters or that of the body.
    fn shape_extra(&self, extra: &Json) -> Json {
        let loose = extra.retain(|key| !matches!(key, "model" | "config" | "generationConfig" | "stream"));
        let config =
            extra.fields(["generationConfig", "config"]).iter().fold(loose, |config, more| merge(&config, more));
        extra.retain(|key| key == "model").with("config", &config)
    }

    fn system_and_tools(&self, params: &Json) -> [Json; 2] {
        params.get("config").fields(["systemInstruction", "tools"])
    }

    fn complete(&self, _: &Target, params: Json, _: &mut Vec<Repair>) -> Result<Completed> {
        Ok(Completed { body: body(&params.get("config")), params, finish: None })
    }
}
