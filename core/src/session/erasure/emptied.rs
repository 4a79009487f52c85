//! An entry with all of its content taken out, and its shape kept so that the session stays valid.

use super::rewrite::{map_fields, rewrite_without_data};
use crate::json::{Json, Object};
use crate::log::entry::Kind;
use crate::provider::dialect;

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
    let mut kind = kind.clone();
    match &mut kind {
        Kind::Message(entry) => {
            entry.meta = Json::NULL;
            entry.result.iter_mut().for_each(|result| result.display = Json::NULL);
            if let Some(message) = dialect::read(entry.dialect, &entry.message) {
                entry.message = dialect::replace_media(&message, &|_| Some(with.to_owned())).raw;
            }
        }
        Kind::Amendment { change, .. } => *change = Object::new().field("replace", with).json(),
        _ => {}
    }
    rewrite_without_data(&kind, &mut |_| Some(with.to_owned())).unwrap_or(kind)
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
