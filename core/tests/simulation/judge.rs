//! The providers' rules for a history, written with no code of the core's.

use std::collections::BTreeSet;

use serde_json::Value;

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A message as the rules see it, in either dialect: its results, whether it says more, and its calls.
fn pieces(message: &Value) -> (Vec<&Value>, bool, Vec<&Value>) {
    let blocks = list(&message["content"]);
    let of_type = |name: &'static str| blocks.iter().filter(move |block| block["type"] == name);
    let texts: Vec<_> =
        of_type("text").map(|block| &block["text"]).chain([&message["content"]]).filter_map(Value::as_str).collect();
    assert!(texts.iter().all(|text| !text.trim().is_empty()), "blank text in {message}");
    if message["role"] == "tool" {
        return (vec![&message["tool_call_id"]], false, Vec::new());
    }
    let results: Vec<_> = of_type("tool_result").map(|block| &block["tool_use_id"]).collect();
    assert!(
        blocks[..results.len()].iter().all(|block| block["type"] == "tool_result"),
        "results are not first in {message}"
    );
    let calls: Vec<_> = of_type("tool_use").chain(list(&message["tool_calls"])).map(|call| &call["id"]).collect();
    assert!(texts.len() + results.len() + calls.len() > 0, "empty message {message}");
    (results, !texts.is_empty(), calls)
}

pub fn assert_valid(messages: &[Value]) {
    assert!(!messages.is_empty());
    let (mut open, mut seen, mut may_add_calls) = (Vec::new(), BTreeSet::new(), false);
    for message in messages {
        let (results, says_more, calls) = pieces(message);
        for result in results {
            let at =
                open.iter().position(|call| *call == result).unwrap_or_else(|| panic!("{result} answers no open call"));
            open.remove(at);
        }
        // Anthropic joins neighbours of one role before it looks.
        let is_joined = may_add_calls && message["role"] == "assistant";
        assert!(
            open.is_empty() || is_joined || !(says_more || message["role"] == "assistant"),
            "{open:?} lack results"
        );
        assert!(calls.iter().all(|call| seen.insert(call.as_str())), "a call's id repeats in {message}");
        may_add_calls = message["role"] == "assistant" && message["tool_calls"].is_null();
        open.extend(calls);
    }
    assert!(open.is_empty(), "{open:?} lack results");
}

/// What the provider's cache compares: no markers, and a string as the one text block that it stands for.
pub fn as_cached(mut message: Value) -> Value {
    if let Some(text) = message["content"].as_str() {
        message["content"] = serde_json::json!([{ "type": "text", "text": text }]);
    }
    for block in message["content"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
        block.remove("cache_control");
    }
    message
}
