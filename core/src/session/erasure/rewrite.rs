//! Where each kind of entry holds what a user, a model or a tool wrote, and what depends on those words.

use super::walk::{Edit, Walk, Zone, without};
use crate::json::Json;
use crate::log::entry::{Kind, MessageEntry};
use crate::model::message::{MediaSource, Role};
use crate::provider::dialect::{self, seals};

/// The fields of a compaction that Turnlog reads back as words of its own.
const COMPACTION_FACTS: &[&str] = &["trigger", "source", "reason", "model", "requests", "extensionPaused"];

/// The entry with each of its texts put through `edit`, or `None` if that changes none.
///
/// Ids, roles, the names of tools, and media are no text. A changed message loses its signatures.
pub fn rewrite(kind: &Kind, edit: Edit) -> Option<Kind> {
    rewrite_by(kind, &mut Walk { edit, kept: Vec::new(), keeps_names: false, empties_data: false })
}

/// Like [`rewrite`], but tools' inputs and other data become empty, since their keys may tell as much as their values.
pub fn rewrite_without_data(kind: &Kind, edit: Edit) -> Option<Kind> {
    rewrite_by(kind, &mut Walk { edit, kept: Vec::new(), keeps_names: false, empties_data: true })
}

fn rewrite_by(old: &Kind, walk: &mut Walk) -> Option<Kind> {
    let mut kind = old.clone();
    match &mut kind {
        Kind::Message(entry) => message(entry, walk),
        Kind::Title(words) | Kind::Redaction { with: words, .. } => text(words, walk),
        Kind::Settings { changed, .. } => *changed = settings(changed, walk),
        Kind::Amendment { change, .. } => json(change, walk, Zone::Message),
        Kind::Compaction(compaction) => {
            compaction.payload = map_fields(&compaction.payload, &mut |name, value| {
                (!COMPACTION_FACTS.contains(&name)).then(|| walk.value(value, Zone::Frame)).flatten()
            });
        }
        Kind::Admission(admission) => {
            admission.reason.iter_mut().for_each(|reason| text(reason, walk));
            admission.input.iter_mut().for_each(|input| json(input, walk, Zone::Data));
        }
        Kind::SubagentResult(value) | Kind::Delivery { text: value, .. } => json(value, walk, Zone::Frame),
        Kind::Custom { data, .. } => json(data, walk, Zone::Data),
        Kind::Start { .. }
        | Kind::Copy { .. }
        | Kind::Ready { .. }
        | Kind::Mask(_)
        | Kind::Pin { .. }
        | Kind::Remedy(_)
        | Kind::TurnEnd(_)
        | Kind::Rewind { .. }
        | Kind::Usage(_)
        | Kind::Receipt(_)
        | Kind::Ignorable
        | Kind::Damaged => {}
    }
    (kind != *old).then_some(kind)
}

fn text(text: &mut String, walk: &mut Walk) {
    if let Some(edited) = walk.text(text) {
        *text = edited;
    }
}

fn json(value: &mut Json, walk: &mut Walk, zone: Zone) {
    if let Some(edited) = walk.value(value, zone) {
        *value = edited;
    }
}

/// `object` with each field for which `edit` gives a new value.
pub fn map_fields(object: &Json, edit: &mut dyn FnMut(&str, &Json) -> Option<Json>) -> Json {
    object.entries().fold(object.clone(), |all, (name, value)| match edit(&name, &value) {
        Some(edited) => all.with(&name, &edited),
        None => all,
    })
}

/// The other settings are numbers and names, and the session would not open if one of those changed.
fn settings(changed: &Json, walk: &mut Walk) -> Json {
    walk.keeps_names = true;
    map_fields(changed, &mut |name, value| match name {
        "system" | "tools" | "extra" | "instructions" => walk.value(value, Zone::Frame),
        _ => Some(settings(value, walk)).filter(|edited| edited != value),
    })
}

fn message(entry: &mut MessageEntry, walk: &mut Walk) {
    json(&mut entry.meta, walk, Zone::Data);
    entry.result.iter_mut().for_each(|result| json(&mut result.display, walk, Zone::Data));
    let old = dialect::read(entry.dialect, &entry.message);
    if let Some(old) = &old {
        walk.keeps_names = matches!(old.role, Role::Assistant | Role::Tool) || old.results().next().is_some();
        walk.kept = seals::of_message(old);
        walk.kept.extend(old.media().map(|media| match &media.source {
            MediaSource::Base64(_) => media.written_in.clone(),
            MediaSource::Url(location) | MediaSource::FileId(location) => Json::of(location),
        }));
    }
    let Some(edited) = walk.value(&entry.message, Zone::Message) else { return };
    entry.message = edited;
    let Some((old, new)) = old.zip(dialect::read(entry.dialect, &entry.message)) else { return };
    entry.passages = entry.passages.moved(&old, &new, &mut |passage| walk.text(passage));
    // A signature no longer fits changed words, and it holds the reasoning that led to them, though encrypted.
    let mut gone = seals::of_message(&new);
    // These spell the old words out, a token at a time.
    gone.extend(new.parts.iter().map(|part| part.raw.get("logprobs")).filter(|tokens| tokens.items().next().is_some()));
    entry.message = without(&entry.message, &gone);
}
