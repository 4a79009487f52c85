//! The system prompt: that of the settings, in any dialect's form, and the system messages that join it.

use std::rc::Rc;

use crate::json::Json;
use crate::model::item::Item;
use crate::model::message::PartKind;
use crate::model::repair::Repair;
use crate::provider::Target;
use crate::provider::dialect::is_blank;
use crate::provider::history::Fix;

pub struct SystemText {
    pub text: String,
    /// The user's cache marker at its end, in Anthropic's form, or `null`.
    pub marker: Json,
}

/// The marker on a block, a message or a tool, where Anthropic, the AI SDK or Bedrock has it.
pub fn marker_on(holder: &Json) -> Option<Json> {
    let [own, options, point] = holder.fields(["cache_control", "providerOptions", "cachePoint"]);
    if point.is_object() {
        return Some(point.with("type", "ephemeral"));
    }
    let of_providers = options.entries().map(|(_, option)| option.first_of(&["cacheControl", "cache_control"]));
    std::iter::once(own).chain(of_providers).find(Json::is_object)
}

/// Moves the holder's marker to the end of the texts so far.
fn mark(texts: &mut [SystemText], holder: &Json) {
    if let Some((last, marker)) = texts.last_mut().zip(marker_on(holder)) {
        last.marker = marker;
    }
}

fn read(system: &Json, texts: &mut Vec<SystemText>) {
    if system.is_object() {
        system.fields(["text", "parts", "content", "guardContent"]).iter().for_each(|inner| read(inner, texts));
        mark(texts, system);
    } else if system.is_array() {
        system.items().for_each(|block| read(&block, texts));
    } else if !is_blank(system) {
        texts.push(SystemText { text: system.text().into_owned(), marker: Json::NULL });
    }
}

/// The system prompt in the target's form, unless it has no words.
pub fn prompt(target: &Target, hoisted: &[Rc<Item>], repairs: &mut Vec<Repair>) -> Option<Json> {
    let (dialect, provider, system) = (target.dialect, target.provider(), &target.system);
    let mut texts = Vec::new();
    read(system, &mut texts);
    for item in hoisted {
        let message = &item.message;
        repairs.push(Fix::SystemHoisted.at(item.seq, dialect));
        if message.parts.iter().any(|part| !matches!(part.kind, PartKind::Text(_))) {
            repairs.push(Fix::SystemSetting.at(item.seq, dialect));
        }
        if message.raw.get("content").items().any(|block| marker_on(&block).is_some()) {
            read(&message.raw, &mut texts);
        } else {
            read(&Json::of(&message.text()), &mut texts);
            mark(&mut texts, &message.raw);
        }
    }
    if texts.is_empty() {
        return None;
    } else if hoisted.is_empty() && provider.is_own_system(system) {
        return Some(system.clone());
    } else if hoisted.is_empty() && system.is_string() {
        // The string itself, so that a lone surrogate in it is reported.
        return Some(provider.write_system(system.clone()));
    }
    if texts.iter().any(|text| !text.marker.is_null()) {
        match provider.write_marked_system(target, &texts) {
            None => repairs.push(Fix::UnreadMarker.at(0, dialect)),
            marked => return marked,
        }
    }
    let texts: Vec<_> = texts.into_iter().map(|text| text.text).collect();
    Some(provider.write_system(Json::of(&texts.join("\n\n"))))
}

/// Whether the system prompt is a list of `{ type: "text", text }`, none of them blank.
pub fn is_text_blocks(system: &Json) -> bool {
    system.is_array() && system.items().all(|block| block.get("type").is("text") && !is_blank(&block.get("text")))
}
