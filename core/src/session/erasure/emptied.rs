//! An entry with all of its content taken out, and its shape kept so that the session stays valid.

use super::rewrite::{map_fields, rewrite_without_data};
use crate::json::{Json, Object};
use crate::log::entry::{Kind, MessageEntry};
use crate::model::message::{Part, PartKind};
use crate::provider::dialect;

const WIRE_WORD_BYTES_MAX: usize = 32;

/// Whether an entry of this kind has content that can go as a whole.
pub fn has_content(kind: &Kind) -> bool {
    matches!(
        kind,
        Kind::Message(_)
            | Kind::Title(_)
            | Kind::Amendment { .. }
            | Kind::Compaction(_)
            | Kind::Admission(_)
            | Kind::SubagentResult(_)
            | Kind::Delivery { .. }
            | Kind::Custom { .. }
            | Kind::Damaged
    )
}

pub fn emptied(kind: &Kind, with: &str) -> Kind {
    match kind {
        Kind::Message(entry) => message(entry, with),
        Kind::Amendment { target, .. } => {
            Kind::Amendment { target: *target, change: Object::new().field("replace", with).json() }
        }
        _ => rewrite_without_data(kind, &mut |_| Some(with.to_owned())).unwrap_or_else(|| kind.clone()),
    }
}

fn message(entry: &MessageEntry, with: &str) -> Kind {
    let (mut entry, mut said) = (MessageEntry { meta: Json::NULL, ..entry.clone() }, Vec::new());
    entry.result.iter_mut().for_each(|result| result.display = Json::NULL);
    if let Some(message) = dialect::read(entry.dialect, &entry.message) {
        push_texts(&message.parts, &mut said);
        entry.message = dialect::replace_media(&message, &|_| Some(with.to_owned())).raw;
    }
    let kind = Kind::from(entry);
    let is_content = |text: &str| !is_wire_word(text) || said.iter().any(|own| own.is(text));
    rewrite_without_data(&kind, &mut |text| is_content(text).then(|| with.to_owned())).unwrap_or(kind)
}

fn push_texts(parts: &[Part], texts: &mut Vec<Json>) {
    for part in parts {
        match &part.kind {
            PartKind::Text(text) | PartKind::Summary(text) => texts.push(text.clone()),
            PartKind::Reasoning(reasoning) => texts.push(reasoning.text.clone()),
            PartKind::Call(call) => texts.push(call.input.clone()),
            PartKind::Result(result) => push_texts(&result.content, texts),
            PartKind::Media(_) | PartKind::Opaque => {}
        }
    }
}

/// Whether a string in a field that we do not know looks like one of a provider's own words, such as `final_answer`,
/// `OUTCOME_OK` or `1h`. A provider would refuse any other in its place.
fn is_wire_word(text: &str) -> bool {
    let is_all = |case: fn(&u8) -> bool| text.bytes().all(|byte| case(&byte) || b"_-".contains(&byte));
    let is_word = is_all(u8::is_ascii_lowercase) || is_all(u8::is_ascii_uppercase);
    text.len() <= 2 || (is_word && text.len() <= WIRE_WORD_BYTES_MAX)
}

/// The body of a compaction, with `with` for each line that its digest took from one of the entries `seqs`.
pub fn without_lines(body: &Json, seqs: &[u64], with: &str) -> Json {
    if body.is_array() {
        return body.items().map(|item| without_lines(&item, seqs, with)).collect::<Vec<_>>().into();
    }
    let is_line = body.get("seq").as_u64().is_some_and(|seq| seqs.contains(&seq));
    map_fields(body, &mut |name, value| match name {
        "text" | "outcome" if is_line && !value.is("system") => Some(with.into()),
        "text" => Some(without_rows(&value.as_str()?, seqs, with).into()).filter(|new: &Json| !new.means(value)),
        _ => Some(without_lines(value, seqs, with)).filter(|new| new != value),
    })
}

fn without_rows(digest: &str, seqs: &[u64], with: &str) -> String {
    let row = |line: &str| {
        let (seq, _) = line.strip_prefix("- #")?.split_once(' ')?;
        seqs.contains(&seq.parse().ok()?).then(|| format!("- #{seq} {with}"))
    };
    digest.split('\n').map(|line| row(line).unwrap_or_else(|| line.to_owned())).collect::<Vec<_>>().join("\n")
}
