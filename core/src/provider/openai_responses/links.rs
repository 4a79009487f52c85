//! The ids that tie a reasoning item to the items that it leads to.
//!
//! OpenAI refuses reasoning without the item that followed it, and an item that names its id without its reasoning.

use crate::json::Json;
use crate::model::message::{Message, Part, PartKind};
use crate::provider::history::{Fix, IdKind, Links, Outgoing};

const ITEM_ID_LENGTH_MAX: usize = 64;

/// Keeps or removes each reasoning item together with the ids of the items that it leads to.
pub fn link_items(links: &mut Links, items: &mut [Outgoing]) {
    if links.checks_item_ids {
        drop_refused_ids(links, items);
    }
    drop_dangling_reasoning(links, items);
    unlink_after_missing_reasoning(links, items);
}

/// Reasoning may keep its id only if the item that it leads to has one.
pub fn unlinked_reasoning(item: &Message, later: &[&Message]) -> Option<Json> {
    let is_reasoning = |item: &Message| item.parts.iter().any(Part::is_reasoning);
    let has_id = |item: &Message| item.raw.get("id").is_string();
    let leads_on = || later.iter().find(|next| !is_reasoning(next)).is_some_and(|next| has_id(next));
    (is_reasoning(item) && has_id(item) && !leads_on()).then(|| item.raw.retain(|key| key != "id"))
}

fn drop_refused_ids(links: &mut Links, items: &mut [Outgoing]) {
    for item in items.iter_mut().filter(|item| !item.parts.is_empty()) {
        let Some(id) = id_of(item) else { continue };
        let is_call = item.parts.iter().any(|part| part.raw.get("type").is("function_call"));
        let is_well_formed = id.len() <= ITEM_ID_LENGTH_MAX && (!is_call || id.starts_with("fc"));
        let is_understood = item.parts.iter().all(|part| !matches!(part.kind, PartKind::Opaque | PartKind::Summary(_)));
        if is_understood && !(is_well_formed && links.ids.claim(IdKind::Item, &id)) {
            detach(links, item, Fix::ItemId);
        }
    }
}

fn drop_dangling_reasoning(links: &mut Links, items: &mut [Outgoing]) {
    for at in (0..items.len()).rev() {
        let (own, next) = (&items[at], items.get(at + 1).filter(|next| !next.parts.is_empty()));
        if !own.parts.iter().any(Part::is_reasoning) {
            continue;
        }
        let is_of_response = |next: &Outgoing| next.item.seq == own.item.seq || !own.broke_off();
        let needs_id = id_of(own).is_some_and(|id| id.starts_with("rs_"));
        if !next.is_some_and(|next| is_of_response(next) && (!needs_id || id_of(next).is_some())) {
            links.report(own.item.seq, Fix::DanglingReasoning);
            items[at].parts.clear();
        }
    }
}

fn unlink_after_missing_reasoning(links: &mut Links, items: &mut [Outgoing]) {
    let mut last_seq = None;
    for own in items {
        let starts_response = last_seq.replace(own.item.seq) != Some(own.item.seq) && own.item.origin.prefix.is_some();
        if starts_response {
            *links.lacks_reasoning = false;
        }
        let was_reasoning = own.source.as_ref().is_some_and(|source| source.parts.iter().any(Part::is_reasoning));
        let is_summary = own.parts.iter().any(|part| matches!(part.kind, PartKind::Summary(_)));
        if was_reasoning {
            *links.lacks_reasoning = own.parts.is_empty();
        } else if *links.lacks_reasoning && !is_summary && !own.parts.is_empty() && id_of(own).is_some() {
            detach(links, own, Fix::UnlinkedItem);
        }
    }
}

/// Sends the item without its id, or leaves it out if it is nothing without one.
fn detach(links: &mut Links, own: &mut Outgoing, fix: Fix) {
    let is_server_tool = |part: &Part| part.kind == PartKind::Opaque && !part.raw.get("id").is_null();
    if own.parts.iter().any(Part::is_reasoning) {
        links.report(own.item.seq, fix);
        own.parts.clear();
    } else if own.parts.iter().any(is_server_tool) {
        links.report(own.item.seq, Fix::ServerTool);
        own.parts.clear();
    } else {
        links.report(own.item.seq, fix);
        remove_id(own);
    }
}

fn id_of(item: &Outgoing) -> Option<String> {
    item.source.as_ref()?.raw.get("id").as_string()
}

fn remove_id(item: &mut Outgoing) {
    let Some(source) = &mut item.source else { return };
    let without_id = |raw: &Json| raw.retain(|key| key != "id");
    for part in source.parts.iter_mut().chain(&mut item.parts).filter(|part| !part.raw.get("call_id").is_null()) {
        part.raw = without_id(&part.raw);
    }
    source.raw = without_id(&source.raw);
}
