//! The dialects' messages, written and read with no code of the core's. A shape that is not known here panics.

use serde_json::{Value, json};

use crate::media::File;

pub enum Content {
    Text(String),
    File(&'static File),
}

#[derive(Debug)]
pub struct Message<'a> {
    pub json: &'a Value,
    /// The dialect's own word, but `assistant` for all that the model wrote and `tool` for an item that is a result.
    pub role: &'a str,
    pub parts: Vec<Part<'a>>,
}

#[derive(Debug)]
pub enum Part<'a> {
    Text(&'a str),
    Media { mime: &'a str, data: &'a str },
    Reasoning { text: &'a str, is_signed: bool },
    Call { id: &'a str, name: &'a str, is_signed: bool },
    Result { id: &'a str, name: Option<&'a str>, is_error: bool, content: Vec<Part<'a>> },
}

impl<'a> Part<'a> {
    pub fn text(&self) -> Option<&'a str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn media(&self) -> Option<(&'a str, &'a str)> {
        if let Self::Media { mime, data } = self { Some((mime, data)) } else { None }
    }
}

/// The parts, and those within results.
pub fn flat<'a, 'b>(parts: &'b [Part<'a>]) -> impl Iterator<Item = &'b Part<'a>> {
    parts.iter().flat_map(|part| {
        let within = if let Part::Result { content, .. } = part { &content[..] } else { &[] };
        [part].into_iter().chain(within)
    })
}

pub fn messages_key(dialect: &str) -> &'static str {
    match dialect {
        "openai-responses" => "input",
        "gemini" => "contents",
        _ => "messages",
    }
}

pub fn user_message(dialect: &str, content: &[Content]) -> Value {
    let blocks = content.iter().map(|content| match (content, dialect) {
        (Content::Text(text), "gemini" | "bedrock-converse") => json!({ "text": text }),
        (Content::Text(text), "openai-responses") => json!({ "type": "input_text", "text": text }),
        (Content::Text(text), _) => json!({ "type": "text", "text": text }),
        (Content::File(file), _) => file_block(dialect, file),
    });
    match (content, dialect) {
        (_, "gemini") => json!({ "role": "user", "parts": blocks.collect::<Value>() }),
        ([Content::Text(text)], _) if dialect != "bedrock-converse" => json!({ "role": "user", "content": text }),
        _ => json!({ "role": "user", "content": blocks.collect::<Value>() }),
    }
}

fn file_block(dialect: &str, File { mime, base64, .. }: &File) -> Value {
    let (is_image, url) = (mime.starts_with("image/"), format!("data:{mime};base64,{base64}"));
    match dialect {
        "anthropic" => {
            let source = json!({ "type": "base64", "media_type": mime, "data": base64 });
            json!({ "type": if is_image { "image" } else { "document" }, "source": source })
        }
        "openai-chat" if is_image => json!({ "type": "image_url", "image_url": { "url": url } }),
        "openai-chat" => json!({ "type": "file", "file": { "filename": "a.pdf", "file_data": url } }),
        "openai-responses" if is_image => json!({ "type": "input_image", "image_url": url }),
        "openai-responses" => json!({ "type": "input_file", "filename": "a.pdf", "file_data": url }),
        "gemini" => json!({ "inlineData": { "mimeType": mime, "data": base64 } }),
        "bedrock-converse" if is_image => json!({ "image": { "format": "png", "source": { "bytes": base64 } } }),
        "bedrock-converse" => {
            json!({ "document": { "format": "pdf", "name": "a.pdf", "source": { "bytes": base64 } } })
        }
        _ if is_image => json!({ "type": "image", "mediaType": mime, "image": base64 }),
        _ => json!({ "type": "file", "mediaType": mime, "data": base64 }),
    }
}

/// Text, or MCP's content, which a tool may return in any dialect.
pub fn tool_output(content: &[Content]) -> Value {
    let blocks = content.iter().map(|content| match content {
        Content::Text(text) => json!({ "type": "text", "text": text }),
        Content::File(File { mime: "image/png", base64, .. }) => {
            json!({ "type": "image", "mimeType": "image/png", "data": base64 })
        }
        Content::File(File { mime, base64, .. }) => {
            json!({ "type": "resource", "resource": { "uri": "file:///a.pdf", "mimeType": mime, "blob": base64 } })
        }
    });
    if let [Content::Text(text)] = content { json!(text) } else { blocks.collect() }
}

#[track_caller]
fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("promise 2: {value} is no string"))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn media<'a>(mime: &'a Value, data: &'a Value) -> Part<'a> {
    Part::Media { mime: string(mime), data: string(data) }
}

fn data_url(url: &Value) -> Part<'_> {
    let (mime, data) =
        string(url).strip_prefix("data:").and_then(|rest| rest.split_once(";base64,")).expect("a data URL");
    Part::Media { mime, data }
}

fn call<'a>(id: &'a Value, name: &'a Value, input: &Value) -> Part<'a> {
    assert!(input.is_object(), "promise 2: the arguments {input}");
    Part::Call { id: string(id), name: string(name), is_signed: false }
}

fn arguments(text: &Value) -> Value {
    serde_json::from_str(string(text)).expect("arguments that are JSON")
}

fn result<'a>(id: &'a Value, content: Vec<Part<'a>>) -> Part<'a> {
    Part::Result { id: string(id), name: None, is_error: false, content }
}

pub fn read<'a>(dialect: &str, json: &'a Value) -> Message<'a> {
    let mut role = json["role"].as_str().unwrap_or_default();
    let parts = match (dialect, json["type"].as_str().unwrap_or("message"), role) {
        ("gemini", _, "user" | "model") => {
            role = if role == "model" { "assistant" } else { role };
            list(&json["parts"]).iter().map(gemini_part).collect()
        }
        ("bedrock-converse", _, "user" | "assistant") => bedrock_parts(role, &json["content"]),
        ("openai-chat", _, "tool") => vec![result(&json["tool_call_id"], blocks(dialect, role, &json["content"]))],
        ("openai-chat", _, "assistant") => {
            let reasoning = json["reasoning_content"].as_str().map(|text| Part::Reasoning { text, is_signed: false });
            let calls = list(&json["tool_calls"]).iter();
            let calls =
                calls.map(|it| call(&it["id"], &it["function"]["name"], &arguments(&it["function"]["arguments"])));
            reasoning.into_iter().chain(blocks(dialect, role, &json["content"])).chain(calls).collect()
        }
        ("openai-responses", "reasoning", _) => {
            role = "assistant";
            let is_signed = json["encrypted_content"].is_string();
            vec![Part::Reasoning { text: string(&json["summary"][0]["text"]), is_signed }]
        }
        ("openai-responses", "function_call", _) => {
            role = "assistant";
            vec![call(&json["call_id"], &json["name"], &arguments(&json["arguments"]))]
        }
        ("openai-responses", "function_call_output", _) => {
            role = "tool";
            vec![result(&json["call_id"], blocks(dialect, role, &json["output"]))]
        }
        ("ai-sdk", _, "tool")
        | ("anthropic" | "openai-chat" | "openai-responses" | "ai-sdk", "message", "user" | "assistant")
        | ("openai-chat", _, "system" | "developer") => blocks(dialect, role, &json["content"]),
        _ => panic!("promise 2: {dialect} has no message like {json}"),
    };
    Message { json, role, parts }
}

fn blocks<'a>(dialect: &str, role: &str, content: &'a Value) -> Vec<Part<'a>> {
    match content {
        Value::String(text) => vec![Part::Text(text)],
        _ => list(content).iter().map(|one| block(dialect, role, one)).collect(),
    }
}

fn block<'a>(dialect: &str, role: &str, block: &'a Value) -> Part<'a> {
    match (dialect, string(&block["type"]), role) {
        ("anthropic" | "openai-chat" | "ai-sdk", "text", _)
        | ("openai-responses", "output_text", "assistant")
        | ("openai-responses", "input_text", "user" | "tool") => Part::Text(string(&block["text"])),

        ("anthropic", kind @ ("image" | "document"), "user") => {
            let (mime, data) = (&block["source"]["media_type"], &block["source"]["data"]);
            assert_eq!(kind == "image", string(mime).starts_with("image/"), "promise 2: {mime} as {kind}");
            media(mime, data)
        }
        ("anthropic", "thinking", "assistant") => {
            Part::Reasoning { text: string(&block["thinking"]), is_signed: block["signature"].is_string() }
        }
        ("anthropic", "tool_use", "assistant") => call(&block["id"], &block["name"], &block["input"]),
        ("anthropic", "tool_result", "user") => Part::Result {
            id: string(&block["tool_use_id"]),
            name: None,
            is_error: block["is_error"] == true,
            content: blocks(dialect, role, &block["content"]),
        },

        ("openai-chat", "image_url", "user" | "tool") => data_url(&block["image_url"]["url"]),
        ("openai-chat", "document_url", "user") => data_url(&block["document_url"]),
        ("openai-chat", "file", "user" | "tool") if block["file"]["filename"].is_string() => {
            data_url(&block["file"]["file_data"])
        }

        ("openai-responses", "input_image", "user" | "tool") => data_url(&block["image_url"]),
        ("openai-responses", "input_file", "user" | "tool") if block["filename"].is_string() => {
            data_url(&block["file_data"])
        }

        ("ai-sdk", "image", "user") => media(&block["mediaType"], &block["image"]),
        ("ai-sdk", "file", "user") | ("ai-sdk", "image-data" | "file-data", "result") => {
            media(&block["mediaType"], &block["data"])
        }
        ("ai-sdk", "reasoning", "assistant") => Part::Reasoning { text: string(&block["text"]), is_signed: false },
        ("ai-sdk", "tool-call", "assistant") => call(&block["toolCallId"], &block["toolName"], &block["input"]),
        ("ai-sdk", "tool-result", "tool") => {
            let (kind, value) = (string(&block["output"]["type"]), &block["output"]["value"]);
            assert!(matches!((kind, value), ("text" | "error-text", Value::String(_)) | ("content", Value::Array(_))));
            let (id, name) = (string(&block["toolCallId"]), Some(string(&block["toolName"])));
            Part::Result { id, name, is_error: kind == "error-text", content: blocks(dialect, "result", value) }
        }
        _ => panic!("promise 2: in {dialect}, {role} has no part like {block}"),
    }
}

fn bedrock_parts<'a>(role: &str, content: &'a Value) -> Vec<Part<'a>> {
    let read = |block: &'a Value| {
        let (kind, own) = block.as_object().filter(|block| block.len() == 1)?.iter().next()?;
        Some(match (&**kind, role) {
            ("text", _) => Part::Text(string(own)),
            ("image", "user") if own["format"] == "png" => {
                Part::Media { mime: "image/png", data: string(&own["source"]["bytes"]) }
            }
            ("document", "user") if own["format"] == "pdf" => {
                Part::Media { mime: "application/pdf", data: string(&own["source"]["bytes"]) }
            }
            ("reasoningContent", "assistant") => {
                let own = &own["reasoningText"];
                Part::Reasoning { text: string(&own["text"]), is_signed: own["signature"].is_string() }
            }
            ("toolUse", "assistant") => call(&own["toolUseId"], &own["name"], &own["input"]),
            ("toolResult", "user") => {
                let (id, is_error) = (string(&own["toolUseId"]), own["status"] == "error");
                Part::Result { id, name: None, is_error, content: bedrock_parts(role, &own["content"]) }
            }
            _ => return None,
        })
    };
    let blocks = list(content).iter().filter(|block| block.get("cachePoint").is_none());
    blocks
        .map(|block| read(block).unwrap_or_else(|| panic!("promise 2: in Bedrock, {role} has no part like {block}")))
        .collect()
}

/// The event as it stands in a body: server-sent, or in AWS's binary stream.
pub fn frame(dialect: &str, event: &Value) -> Vec<u8> {
    if dialect != "bedrock-converse" {
        return format!("data: {event}\n\n").into();
    }
    let (name, payload) = event.as_object().unwrap().iter().next().unwrap();
    let key: &[u8] = if name.ends_with("Exception") { b":exception-type" } else { b":event-type" };
    let (header, payload) =
        ([&[key.len() as u8], key, &[7, 0, name.len() as u8], name.as_bytes()].concat(), payload.to_string());
    let mut frame =
        [header.len() + payload.len() + 16, header.len()].map(|length| (length as u32).to_be_bytes()).concat();
    for next in [&[][..], &[&header, payload.as_bytes()].concat()] {
        frame.extend(next);
        frame.extend(crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(&frame).to_be_bytes());
    }
    frame
}

fn gemini_part(part: &Value) -> Part<'_> {
    let is_signed = part["thoughtSignature"].is_string();
    if let Some(call) = part.get("functionCall").filter(|call| call["args"].is_object()) {
        Part::Call { id: call["id"].as_str().unwrap_or_default(), name: string(&call["name"]), is_signed }
    } else if let Some(result) = part.get("functionResponse") {
        let texts = result["response"].as_object().expect("an object").values().map(string).map(Part::Text);
        let content = texts.chain(list(&result["parts"]).iter().map(gemini_part)).collect();
        let (id, is_error) = (result["id"].as_str().unwrap_or_default(), result["response"]["error"].is_string());
        Part::Result { id, name: Some(string(&result["name"])), is_error, content }
    } else if let Some(inline) = part.get("inlineData") {
        media(&inline["mimeType"], &inline["data"])
    } else if part["thought"] == true {
        Part::Reasoning { text: string(&part["text"]), is_signed }
    } else {
        Part::Text(string(&part["text"]))
    }
}
