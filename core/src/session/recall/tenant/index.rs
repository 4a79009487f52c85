//! Keeps the store's index up to date. Only a search does that, so no append pays for it.

use std::cell::RefCell;

use super::{Listed, text_of};
use crate::effect::{IndexPart, IndexedLog, Io, StoreCall, join_all};
use crate::error::{Code, Result};
use crate::json::Json;
use crate::log::{Log, Place, store};
use crate::model::address::Address;
use crate::search::Simplifier;
use crate::search::index::{Keys, Outline, Vocabulary};

/// The core lists the words of one while the store reads or writes for the others.
const SESSIONS_AT_ONCE: usize = 4;
/// The records of one write. A search that is killed loses no more work than this.
const PART_BYTES: usize = 1 << 20;

/// What the index has of a session.
pub struct Indexed {
    pub id: u64,
    pub log_id: String,
    pub outline: Outline,
    is_behind: bool,
}

/// `None` if the store has no index.
pub async fn sessions(io: &Io, scope: &Place) -> Result<Option<Vec<Listed>>> {
    let logs: Option<Vec<IndexedLog>> = scope.call(io, "open its search index", StoreCall::IndexedLogs {}).await?;
    let listed = |IndexedLog { id, workspace, thread, log_id, head, time, indexed, outline }| {
        let outline = if indexed == 0 { Some(Outline::default()) } else { Outline::parse(&outline, indexed) };
        let indexed = outline.filter(|_| indexed <= head).map(|outline| Indexed {
            id,
            log_id,
            outline,
            is_behind: indexed < head,
        });
        Listed { address: Address { tenant: scope.address.tenant.clone(), workspace, thread }, time, indexed }
    };
    Ok(logs.map(|logs| logs.into_iter().map(listed).collect()))
}

/// Whatever is still behind afterwards, also after an error, is left to be read.
pub async fn catch_up(io: &Io, scope: &Place, sessions: &mut [Listed]) -> Result<()> {
    let is_behind = |session: &Listed| session.indexed.as_ref().is_some_and(|own| own.is_behind);
    let waiting = RefCell::new(sessions.iter_mut().filter(|session| is_behind(session)));
    let (keys, outcome) = (RefCell::new(Keys::new(scope.address.tenant.as_deref())), RefCell::new(Ok(())));
    let next = || waiting.borrow_mut().next().filter(|_| outcome.borrow().is_ok());
    let work = |_| async {
        while let Some(Listed { address, indexed: Some(indexed), .. }) = next() {
            match extend(io, &scope.at(address.clone()), indexed, &keys).await {
                // Reading the session will meet these again, and say what needs saying.
                Err(error) if matches!(error.code, Code::SessionGone | Code::LogDamaged | Code::FormatTooNew) => {}
                Err(error) => *outcome.borrow_mut() = Err(error),
                Ok(()) => {}
            }
        }
    };
    join_all((0..SESSIONS_AT_ONCE).map(work)).await;
    sessions.iter_mut().filter(|session| is_behind(session)).for_each(|session| session.indexed = None);
    outcome.into_inner()
}

/// It gives up once a write is refused, as when another search was first or the log has been rewritten.
async fn extend(io: &Io, place: &Place, indexed: &mut Indexed, keys: &RefCell<Keys>) -> Result<()> {
    let Indexed { log_id, outline, is_behind, .. } = indexed;
    let Some(log) = Log::open(io, place).await?.filter(|log| log.head() > outline.records()) else { return Ok(()) };
    outline.standing = super::scanned::standing(&log);
    let mut scan = log.reader.scan_conversation(vec![(outline.records() + 1, log.head())]);
    let mut simplifier = Simplifier::new();
    while outline.records() < log.head() {
        let (after, mut vocabulary, mut bytes) = (outline.records(), Vocabulary::new(), 0);
        while bytes < PART_BYTES && !vocabulary.is_full() && outline.records() < log.head() {
            let Some(entry) = scan.next(io).await? else {
                outline.extend_to(log.head(), None);
                break;
            };
            bytes += entry.record.raw().len();
            let shape = text_of(&entry, &mut simplifier).map(|(text, shape)| {
                vocabulary.add(entry.seq, &text);
                shape
            });
            outline.extend_to(entry.seq, shape);
        }
        outline.parts += 1;
        let rows = vocabulary.rows(&mut keys.borrow_mut());
        let part = IndexPart { log_id: log_id.clone(), after, head: outline.records(), outline: outline.text(), rows };
        let added: Option<Json> = place.call(io, "add to its search index", StoreCall::AddToIndex(part)).await?;
        if !added.is_some_and(|added| added.is_true()) {
            return Ok(());
        }
    }
    *is_behind = false;
    Ok(())
}

/// Throws the scope's index away, and builds it again. Gives the number of sessions that it then holds.
pub async fn rebuild(io: &Io, scope: &Place) -> Result<u64> {
    let lacks = |callback| store::lacks(callback, "a search index");
    scope
        .call::<Json>(io, "clear its search index", StoreCall::ClearIndex {})
        .await?
        .ok_or_else(|| lacks("clearIndex"))?;
    let mut sessions = sessions(io, scope).await?.ok_or_else(|| lacks("indexedLogs"))?;
    catch_up(io, scope, &mut sessions).await?;
    Ok(sessions.iter().filter(|session| session.indexed.is_some()).count() as u64)
}
