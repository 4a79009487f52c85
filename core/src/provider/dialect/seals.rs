//! Signatures that stand on a text or a call, and seal the reasoning that led to it.
//!
//! Gemini writes them, and every dialect that can reach Gemini has a field for them.

use super::is_blank;
use crate::json::Json;
use crate::model::message::{Message, Part, PartKind};

/// What Google documents as the signature of a call that Gemini did not make.
pub const STAND_IN: &str = "skip_thought_signature_validator";

/// Whether Gemini has signed the part, through its own API or its compatible one.
pub fn is_signed(part: &Part) -> bool {
    let [camel, snake, extra] = part.raw.fields(["thoughtSignature", "thought_signature", "extra_content"]);
    [camel, snake, extra.get("google").get("thought_signature")].iter().any(|seal| !is_blank(seal))
}

/// The part's signature, wherever its dialect keeps it.
pub fn signature(part: &Json) -> Option<Json> {
    let [camel_case, snake_case, options, extra] =
        part.fields(["thoughtSignature", "thought_signature", "providerOptions", "extra_content"]);
    let nested = options.or(extra).get("google").first_of(&["thoughtSignature", "thought_signature"]);
    Some(camel_case.or(snake_case).or(nested)).filter(Json::is_string)
}

/// The part without the signatures that some dialects keep on text and calls.
pub fn unsealed(part: Part) -> Part {
    const SEALS: [&str; 4] = ["thoughtSignature", "thought_signature", "extra_content", "providerOptions"];
    if part.raw.fields(SEALS).iter().all(Json::is_null) || matches!(part.kind, PartKind::Summary(_)) {
        return part;
    }
    Part { raw: part.raw.retain(|key| !SEALS.contains(&key)), ..part }
}

/// The values by which a provider knows the message as it wrote it: signatures, and the ids of its own stored copies.
pub fn of_message(message: &Message) -> Vec<Json> {
    let of_part = |part: &Part| {
        let copy = part.raw.get("providerOptions").entries().find_map(|(_, own)| own.get("itemId").present());
        match &part.kind {
            PartKind::Reasoning(reasoning) => [reasoning.seal.clone().present(), copy.or(part.raw.get("id").present())],
            PartKind::Text(_) | PartKind::Call(_) => [signature(&part.raw), copy],
            _ => [signature(&part.raw), None],
        }
    };
    message.parts.iter().flat_map(of_part).flatten().collect()
}
