//! Streams the assistant's turns of the recorded requests as a provider would, in random pieces.

use fastrand::Rng;

use super::recordings;
use super::streams::{from_events, from_pieces};
use super::{describe, json};
use crate::json::{Json, Object};
use crate::model::dialect::Dialect::{self, Anthropic, Gemini, OpenAiChat, OpenAiResponses};
use crate::provider::response::read;

fn pieces(text: &str, random: &mut Rng) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    characters
        .chunks(random.usize(1..=characters.len() / 3 + 1).max(characters.len() / 20))
        .map(String::from_iter)
        .collect()
}

fn anthropic_events(message: &Json, random: &mut Rng) -> Vec<Json> {
    let mut events = vec![json("{'type':'message_start','message':{'content':[]}}")];
    for (index, block) in message.get("content").items().enumerate() {
        let event = |kind: &str| Object::new().field("type", kind).field("index", &index);
        let [text, thinking, input] = block.fields(["text", "thinking", "input"]);
        let (start, kind, key, whole) = match () {
            () if text.is_string() => (block.with("text", ""), "text_delta", "text", text.text()),
            () if thinking.is_string() => (block.with("thinking", ""), "thinking_delta", "thinking", thinking.text()),
            () if input.is_object() => {
                (block.with("input", &Object::new()), "input_json_delta", "partial_json", input.raw().into())
            }
            () => (block.clone(), "", "", "".into()),
        };
        events.push(event("content_block_start").field("content_block", &start).json());
        let delta = |piece| {
            event("content_block_delta").field("delta", &Object::new().field("type", kind).field(key, &piece)).json()
        };
        events.extend(pieces(&whole, random).into_iter().map(delta));
    }
    events.push(json("{'type':'message_delta','delta':{'stop_reason':'end_turn'}}"));
    events
}

fn chat_events(message: &Json, random: &mut Rng) -> Vec<Json> {
    let mut deltas = Vec::new();
    for (key, value) in message.entries().filter(|(key, _)| key != "tool_calls" && key != "role") {
        match value.as_str().filter(|text| !text.is_empty()) {
            Some(text) => deltas.extend(pieces(&text, random).iter().map(|piece| Object::new().field(&key, piece))),
            None => deltas.push(Object::new().field(&key, &value)),
        }
    }
    for (index, call) in message.get("tool_calls").items().enumerate() {
        let function = call.get("function");
        let rest = pieces(&function.get("arguments").text(), random).into_iter();
        let rest = rest.map(|piece| Json::NULL.with("function", &Object::new().field("arguments", &piece)));
        let calls = [call.with("function", &function.with("arguments", ""))].into_iter().chain(rest);
        deltas.extend(calls.map(|call| Object::new().field("tool_calls", &[call.with("index", &index)])));
    }
    let chunks = deltas.iter().map(|delta| Json::NULL.with("choices", &[Object::new().field("delta", delta)]));
    chunks.chain([json("{'choices':[{'finish_reason':'stop'}]}")]).collect()
}

fn responses_events(item: &Json) -> Vec<Json> {
    let event = |kind| json(&format!("{{'type':'response.output_item.{kind}','output_index':0}}"));
    let begun = item.retain(|key| matches!(key, "type" | "id" | "call_id" | "name"));
    vec![event("added").with("item", &begun), event("done").with("item", item), json("{'type':'response.completed'}")]
}

fn gemini_events(message: &Json, random: &mut Rng) -> Vec<Json> {
    let parts = message.get("parts");
    let parts = parts.items().flat_map(|part| match part.retain(|key| key != "text" && key != "thought").raw() {
        "{}" => pieces(&part.get("text").text(), random).iter().map(|piece| part.with("text", piece)).collect(),
        _ => vec![part],
    });
    let chunk =
        |part| Json::NULL.with("candidates", &[Object::new().field("content", &Object::new().field("parts", &[part]))]);
    parts.map(chunk).chain([json("{'candidates':[{'finishReason':'STOP'}]}")]).collect()
}

fn has_adjacent_texts(value: &Json) -> bool {
    let texts: Vec<_> = value.items().map(|part| part.get("text").is_string().then(|| part.with("text", ""))).collect();
    let mut inner = value.items().chain(value.entries().map(|(_, field)| field));
    texts.windows(2).any(|pair| pair[0].is_some() && pair[0] == pair[1]) || inner.any(|own| has_adjacent_texts(&own))
}

/// Each turn as a whole response and as events.
fn recorded_turns() -> Vec<(Dialect, Json, Vec<Json>)> {
    let mut random = Rng::with_seed(1);
    let mut turns = Vec::new();
    for (dialect, call) in recordings::calls().into_iter().filter(|(_, call)| call.get("usage").is_object()) {
        let messages = call.get("request").fields(["messages", "input", "contents"]).into_iter().find(Json::is_array);
        for message in messages.unwrap_or_default().items() {
            let role = message.get("role");
            let (whole, events) = match (dialect, &*role.text()) {
                // A stream cannot show where one plain text ends and the next begins.
                (Gemini | OpenAiChat, _) if has_adjacent_texts(&message) => continue,
                (Anthropic, "assistant") => (message.clone(), anthropic_events(&message, &mut random)),
                (OpenAiChat, "assistant") => (message.clone(), chat_events(&message, &mut random)),
                (OpenAiResponses, "assistant" | "") => (Json::of(&[&message]), responses_events(&message)),
                (Gemini, "model") => (message.clone(), gemini_events(&message, &mut random)),
                _ => continue,
            };
            turns.push((dialect, whole, events));
        }
    }
    turns
}

/// The same whatever the order of keys and the spelling of escapes, and without what a stream does not say.
fn meaning(value: &Json) -> Json {
    if let Some(text) = value.as_str() {
        Json::of(&text)
    } else if value.is_array() {
        Json::of(&value.items().map(|item| meaning(&item)).filter(|item| item.raw() != "{}").collect::<Vec<_>>())
    } else if value.is_object() {
        let is_said = |(key, field): &(_, Json)| key != "index" && !matches!(field.raw(), "null" | "\"\"" | "[]");
        let mut fields: Vec<_> = value.entries().map(|(key, field)| (key, meaning(&field))).filter(is_said).collect();
        fields.sort_by(|one, other| one.0.cmp(&other.0));
        fields.iter().fold(Object::new(), |object, (key, field)| object.field(key, field)).json()
    } else {
        value.clone()
    }
}

#[test]
fn a_streamed_turn_equals_the_whole_one_however_its_bytes_are_cut() {
    let mut random = Rng::with_seed(2);
    for (dialect, whole, events) in recorded_turns() {
        let mut assembler = crate::provider::response::Assembler::new(dialect);
        events.iter().for_each(|event| drop(assembler.event(event).unwrap()));
        let (mut streamed, mut whole) = (assembler.finish().unwrap(), read(dialect, &whole).unwrap());
        for response in [&mut streamed, &mut whole] {
            response.messages = response.messages.iter().map(meaning).collect();
        }
        assert_eq!(describe(&streamed), describe(&whole));

        let body = events.iter().fold(String::new(), |body, event| body + "data: " + event.raw() + "\r\n\r\n");
        let pieces: Vec<&[u8]> = body.as_bytes().chunks(random.usize(1..200)).collect();
        assert_eq!(from_pieces(dialect, &pieces), from_events(dialect, &events));
    }
}

/// `value` with one value somewhere inside it replaced by one of another type.
fn damage(value: &Json, random: &mut Rng) -> Json {
    let (fields, mut items): (Vec<_>, Vec<_>) = (value.entries().collect(), value.items().collect());
    if fields.len() + items.len() == 0 || random.u8(..6) == 0 {
        json(["null", "-1", "1e99", "''", r"'\ud800'", "[]", "[[]]", "{}", "true"][random.usize(..9)])
    } else if let Some((key, field)) = random.choice(&fields) {
        value.with(key, &damage(field, random))
    } else {
        let at = random.usize(..items.len());
        items[at] = damage(&items[at], random);
        Json::of(&items)
    }
}

#[test]
fn damaged_and_shuffled_events_give_valid_json_or_an_error() {
    let mut random = Rng::with_seed(3);
    for (dialect, _, events) in recorded_turns() {
        let mut events: Vec<Json> = events
            .iter()
            .map(|event| if random.u8(..4) == 0 { damage(event, &mut random) } else { event.clone() })
            .collect();
        let (one, other) = (random.usize(..events.len()), random.usize(..events.len()));
        events.swap(one, other);
        let mut assembler = crate::provider::response::Assembler::new(dialect);
        events.iter().for_each(|event| drop(assembler.event(event)));
        for message in assembler.finish().iter().flat_map(|response| &response.messages) {
            assert!(Json::parse(message.raw()).is_ok(), "{message:?}");
        }
    }
}
