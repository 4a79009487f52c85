//! Writing each of the caller's ids once, so that a retry is safe.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Session, secrets};
use crate::effect::{Io, seldom};
use crate::error::{Code, Error, Result};
use crate::json::ToJson;
use crate::log::entry::{Draft, Entry, Kind};
use crate::model::written::WrittenOnce;

/// The id of the item at `at` in a list that was given one id.
pub fn id_in_list(id: &str, at: usize) -> String {
    if at == 0 { id.to_owned() } else { format!("{id}#{at}") }
}

/// Appends the drafts whose ids are new. The same id with the same content changes nothing.
pub async fn append_once(session: &mut Session, io: &Io, drafts: Vec<Draft>) -> Result<WrittenOnce> {
    append_unless_repeated(session, io, drafts, None).await
}

/// Like [`append_once`], for drafts that have their ids from [`id_in_list`]. A list may repeat the stored one or its
/// start, and may not go on after it.
pub async fn append_list_once(session: &mut Session, io: &Io, drafts: Vec<Draft>) -> Result<WrittenOnce> {
    let id = drafts.first().and_then(|first| first.id.clone());
    append_unless_repeated(session, io, drafts, id.as_deref()).await
}

async fn append_unless_repeated(
    session: &mut Session,
    io: &Io,
    mut drafts: Vec<Draft>,
    list_id: Option<&str>,
) -> Result<WrittenOnce> {
    let (mut is_synced, mut is_screened) = (false, false);
    loop {
        let mut sorted = sort_out_repeats(session, io, &drafts, u64::MAX).await;
        if let (Some(id), Ok((fresh, Some(last)))) = (list_id, &sorted)
            && !fresh.is_empty()
        {
            sorted = Err(id_conflict(id, &format!("a shorter list up to entry {}", last.seq)));
        }
        match sorted {
            // A repeat or a conflict appends nothing, so the store cannot tell us that we are behind. Catch up and look
            // again.
            Ok((_, Some(_))) if !is_synced => session.sync(io).await?,
            Err(error) if error.code == Code::IdConflict && !is_synced => session.sync(io).await?,
            // The first attempt was stored without its secrets.
            Err(error) if error.code == Code::IdConflict && !std::mem::replace(&mut is_screened, true) => {
                secrets::screen(session, io, &mut |pass| pass.drafts(&mut drafts)).await?
            }
            Err(error) => return Err(error),
            Ok((fresh, repeat)) => {
                if let Some(entries) = session.commit(io, fresh).await? {
                    let repeat = repeat.map(|entry| WrittenOnce { repeated: true, ..written(&entry) });
                    let nothing = WrittenOnce { seq: session.log.head(), id: None, repeated: false };
                    return Ok(entries.last().map(|entry| written(entry)).or(repeat).unwrap_or(nothing));
                }
            }
        }
        is_synced = true;
    }
}

/// The drafts that are new, and the last entry that one of the others repeats. Ids from `freed_from` on are free.
pub async fn sort_out_repeats(
    session: &mut Session,
    io: &Io,
    drafts: &[Draft],
    freed_from: u64,
) -> Result<(Vec<Draft>, Option<Rc<Entry>>)> {
    let (mut fresh, mut repeat) = (Vec::with_capacity(drafts.len()), None);
    let mut in_batch = FxHashMap::<&str, &Draft>::default();
    for draft in drafts {
        let Some(id) = &draft.id else {
            fresh.push(draft.clone());
            continue;
        };
        if let Some(earlier) = in_batch.get(id.as_str()) {
            match same_content(&earlier.kind, &draft.kind) {
                true => continue,
                false => return Err(id_conflict(id, "an earlier item of this list")),
            }
        }
        in_batch.insert(id, draft);
        match seldom(session.log.find(io, id)).await? {
            Some(entry) if entry.seq >= freed_from && !entry.kind.survives_rewind() => fresh.push(draft.clone()),
            Some(entry) if same_content(&entry.kind, &draft.kind) => repeat = Some(entry),
            Some(entry) => return Err(id_conflict(id, &format!("entry {}", entry.seq))),
            None => fresh.push(draft.clone()),
        }
    }
    Ok((fresh, repeat))
}

fn same_content(stored: &Kind, given: &Kind) -> bool {
    match (stored, given) {
        (Kind::Message(stored), Kind::Message(given)) => {
            stored.message == given.message && stored.audience == given.audience
        }
        _ => stored == given,
    }
}

fn id_conflict(id: &str, holder: &str) -> Error {
    let message = format!(
        "The id {id} belongs to {holder}, whose content differs. Use a new id, or amend or rewind.",
        id = id.to_json()
    );
    Error::new(Code::IdConflict, message).with_details(serde_json::json!({ "id": id }))
}

pub fn written(entry: &Entry) -> WrittenOnce {
    WrittenOnce { seq: entry.seq, id: Some(entry.id.clone()), repeated: false }
}
