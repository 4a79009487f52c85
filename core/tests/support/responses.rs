//! One response in the shapes of all dialects, whole or streamed.

use serde_json::{Value, json};

#[derive(Default)]
pub struct Response {
    pub reasoning: Option<String>,
    pub text: String,
    pub calls: Vec<Call>,
    /// In the dialect's own shape.
    pub usage: Value,
}

pub struct Call {
    pub id: String,
    pub name: &'static str,
    pub input: Value,
}

pub fn usage(dialect: &str, input: u64, output: u64) -> Value {
    let cached = input / 2;
    match dialect {
        "anthropic" => {
            json!({ "input_tokens": input - cached, "cache_read_input_tokens": cached, "output_tokens": output })
        }
        "openai-chat" => {
            json!({ "prompt_tokens": input, "prompt_tokens_details": { "cached_tokens": cached }, "completion_tokens": output })
        }
        "openai-responses" => {
            json!({ "input_tokens": input, "input_tokens_details": { "cached_tokens": cached }, "output_tokens": output })
        }
        "gemini" => {
            json!({ "promptTokenCount": input, "cachedContentTokenCount": cached, "candidatesTokenCount": output })
        }
        "bedrock-converse" => {
            json!({ "inputTokens": input - cached, "cacheReadInputTokens": cached, "outputTokens": output })
        }
        _ => json!({ "inputTokens": input, "cachedInputTokens": cached, "outputTokens": output }),
    }
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

impl Response {
    /// The whole response, and the events of its stream.
    pub fn shapes(&self, dialect: &str) -> (Value, Vec<Value>) {
        match dialect {
            "anthropic" => self.anthropic(),
            "openai-chat" => self.chat(),
            "openai-responses" => self.responses(),
            "gemini" => self.gemini(),
            "bedrock-converse" => self.bedrock(),
            _ => self.ai_sdk(),
        }
    }

    fn stop(&self, complete: &'static str, with_calls: &'static str) -> &'static str {
        if self.calls.is_empty() { complete } else { with_calls }
    }

    fn anthropic(&self) -> (Value, Vec<Value>) {
        let mut content = Vec::new();
        let start = json!({ "role": "assistant", "content": [], "usage": self.usage });
        let mut events = vec![json!({ "type": "message_start", "message": start })];
        let mut add = |block: Value, empty: Value, deltas: [Value; 2]| {
            let index = content.len();
            content.push(block);
            events.push(json!({ "type": "content_block_start", "index": index, "content_block": empty }));
            events.extend(deltas.map(|delta| json!({ "type": "content_block_delta", "index": index, "delta": delta })));
            events.push(json!({ "type": "content_block_stop", "index": index }));
        };
        if let Some(text) = &self.reasoning {
            let signature = json!({ "type": "signature_delta", "signature": "c2lnbmVk" });
            add(
                json!({ "type": "thinking", "thinking": text, "signature": "c2lnbmVk" }),
                json!({ "type": "thinking", "thinking": "" }),
                [json!({ "type": "thinking_delta", "thinking": text }), signature],
            );
        }
        let deltas = halves(&self.text).map(|text| json!({ "type": "text_delta", "text": text }));
        add(json!({ "type": "text", "text": self.text }), json!({ "type": "text", "text": "" }), deltas);
        for Call { id, name, input } in &self.calls {
            let block = |input| json!({ "type": "tool_use", "id": id, "name": name, "input": input });
            let deltas = halves(&input.to_string()).map(|it| json!({ "type": "input_json_delta", "partial_json": it }));
            add(block(input), block(&json!({})), deltas);
        }
        let stop = self.stop("end_turn", "tool_use");
        events.push(json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": self.usage }));
        events.push(json!({ "type": "message_stop" }));
        (json!({ "role": "assistant", "content": content, "stop_reason": stop, "usage": self.usage }), events)
    }

    fn chat(&self) -> (Value, Vec<Value>) {
        let mut message = json!({ "role": "assistant", "content": self.text });
        let mut deltas = vec![json!({ "role": "assistant" })];
        if let Some(text) = &self.reasoning {
            message["reasoning_content"] = json!(text);
            deltas.push(json!({ "reasoning_content": text }));
        }
        deltas.extend(halves(&self.text).map(|text| json!({ "content": text })));
        let mut calls = Vec::new();
        for (index, Call { id, name, input }) in self.calls.iter().enumerate() {
            let arguments = input.to_string();
            calls.push(json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments } }));
            let start = json!({ "index": index, "id": id, "type": "function", "function": { "name": name } });
            let rest = halves(&arguments).map(|half| json!({ "index": index, "function": { "arguments": half } }));
            deltas.extend([start].iter().chain(&rest).map(|call| json!({ "tool_calls": [call] })));
        }
        message["tool_calls"] = calls.into();
        let stop = self.stop("stop", "tool_calls");
        let mut events: Vec<_> = deltas.iter().map(|it| json!({ "choices": [{ "index": 0, "delta": it }] })).collect();
        events.push(json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": stop }] }));
        events.push(json!({ "choices": [], "usage": self.usage }));
        (json!({ "choices": [{ "message": message, "finish_reason": stop }], "usage": self.usage }), events)
    }

    fn responses(&self) -> (Value, Vec<Value>) {
        let (mut output, mut events) = (Vec::new(), Vec::new());
        let mut add = |item: Value, kind: &str, text: &str| {
            let (index, kind) = (output.len(), format!("response.{kind}.delta"));
            let empty =
                json!({ "type": item["type"], "id": item["id"], "call_id": item["call_id"], "name": item["name"] });
            events.push(json!({ "type": "response.output_item.added", "output_index": index, "item": empty }));
            events.extend(halves(text).map(|delta| json!({ "type": kind, "output_index": index, "delta": delta })));
            events.push(json!({ "type": "response.output_item.done", "output_index": index, "item": item }));
            output.push(item);
        };
        let own_id = self.text.split(' ').next().unwrap_or_default();
        if let Some(text) = &self.reasoning {
            let (id, summary) = (format!("rs_{own_id}"), json!([{ "type": "summary_text", "text": text }]));
            let item = json!({ "type": "reasoning", "id": id, "summary": summary, "encrypted_content": "c2lnbmVk" });
            add(item, "reasoning_summary_text", text);
        }
        let content = json!([{ "type": "output_text", "text": self.text, "annotations": [] }]);
        let message =
            json!({ "type": "message", "id": format!("msg_{own_id}"), "role": "assistant", "content": content });
        add(message, "output_text", &self.text);
        for Call { id, name, input } in &self.calls {
            let (item_id, arguments) = (format!("fc_{id}"), input.to_string());
            let item =
                json!({ "type": "function_call", "id": item_id, "call_id": id, "name": name, "arguments": arguments });
            add(item, "function_call_arguments", &arguments);
        }
        events.push(json!({ "type": "response.completed", "response": { "output": [], "usage": self.usage } }));
        (json!({ "status": "completed", "output": output, "usage": self.usage }), events)
    }

    fn gemini(&self) -> (Value, Vec<Value>) {
        let mut parts: Vec<_> = self.reasoning.iter().map(|text| json!({ "text": text, "thought": true })).collect();
        parts.extend(halves(&self.text).map(|text| json!({ "text": text })));
        let call =
            |Call { id, name, input }: &Call| json!({ "functionCall": { "id": id, "name": name, "args": input } });
        parts.extend(self.calls.iter().map(call));
        if self.reasoning.is_some() {
            let signed = parts.len() - self.calls.len().max(1);
            parts[signed]["thoughtSignature"] = json!("c2lnbmVk");
        }
        let response = |parts: &[Value], reason: Option<&str>| {
            let candidate = json!({ "content": { "role": "model", "parts": parts }, "finishReason": reason });
            json!({ "candidates": [candidate], "usageMetadata": self.usage })
        };
        let events = parts.chunks(1).map(|part| response(part, None)).chain([response(&[], Some("STOP"))]);
        (response(&parts, Some("STOP")), events.collect())
    }

    fn bedrock(&self) -> (Value, Vec<Value>) {
        let (mut content, mut events) = (Vec::new(), vec![json!({ "messageStart": { "role": "assistant" } })]);
        let mut add = |block: Value, start: Option<Value>, deltas: [Value; 2]| {
            let index = content.len();
            content.push(block);
            events.extend(
                start.map(|start| json!({ "contentBlockStart": { "contentBlockIndex": index, "start": start } })),
            );
            events.extend(
                deltas.map(|delta| json!({ "contentBlockDelta": { "contentBlockIndex": index, "delta": delta } })),
            );
            events.push(json!({ "contentBlockStop": { "contentBlockIndex": index } }));
        };
        if let Some(text) = &self.reasoning {
            let deltas = [json!({ "text": text }), json!({ "signature": "c2lnbmVk" })];
            let block = json!({ "reasoningContent": { "reasoningText": { "text": text, "signature": "c2lnbmVk" } } });
            add(block, None, deltas.map(|delta| json!({ "reasoningContent": delta })));
        }
        add(json!({ "text": self.text }), None, halves(&self.text).map(|text| json!({ "text": text })));
        for Call { id, name, input } in &self.calls {
            let start = json!({ "toolUse": { "toolUseId": id, "name": name } });
            let deltas = halves(&input.to_string()).map(|half| json!({ "toolUse": { "input": half } }));
            add(json!({ "toolUse": { "toolUseId": id, "name": name, "input": input } }), Some(start), deltas);
        }
        let stop = self.stop("end_turn", "tool_use");
        events.push(json!({ "messageStop": { "stopReason": stop } }));
        events.push(json!({ "metadata": { "usage": self.usage } }));
        let output = json!({ "message": { "role": "assistant", "content": content } });
        (json!({ "output": output, "stopReason": stop, "usage": self.usage }), events)
    }

    fn ai_sdk(&self) -> (Value, Vec<Value>) {
        let (mut content, mut events) = (Vec::new(), vec![json!({ "type": "start" }), json!({ "type": "start-step" })]);
        for (kind, text) in self.reasoning.iter().map(|text| ("reasoning", text)).chain([("text", &self.text)]) {
            content.push(json!({ "type": kind, "text": text }));
            events.push(json!({ "type": format!("{kind}-start"), "id": "0" }));
            events.extend(halves(text).map(|text| json!({ "type": format!("{kind}-delta"), "id": "0", "text": text })));
            events.push(json!({ "type": format!("{kind}-end"), "id": "0" }));
        }
        for Call { id, name, input } in &self.calls {
            let call = json!({ "type": "tool-call", "toolCallId": id, "toolName": name, "input": input });
            content.push(call.clone());
            events.push(call);
        }
        let stop = self.stop("stop", "tool-calls");
        events.push(json!({ "type": "finish-step", "finishReason": stop, "usage": self.usage }));
        events.push(json!({ "type": "finish", "finishReason": stop }));
        let messages = json!([{ "role": "assistant", "content": content }]);
        (json!({ "response": { "messages": messages }, "finishReason": stop, "usage": self.usage }), events)
    }
}
