//! Storing a tool's result.

use std::rc::Rc;

use super::calls::{LocatedCall, call_id};
use super::context::item_of;
use super::{Session, append, secrets};
use crate::effect::{Io, seldom};
use crate::error::Result;
use crate::json::Json;
use crate::log::entry::{CallResult, Draft, Kind, MessageEntry, ToolOutcome};
use crate::model::call::CallName;
use crate::model::check;
use crate::model::item::{CallRef, Item, Origin};

/// How far before the context the call of a late result is looked for.
const COMPACTED_ENTRIES_MAX: u64 = 4096;

/// The call that a result is for, which a compaction may have taken out of the context.
pub async fn find_call(session: &mut Session, io: &Io, name: &CallName) -> Result<LocatedCall> {
    let calls = session.calls(io).await?;
    if let Ok(call) = calls.find(name) {
        return Ok(call);
    }
    calls.among(seldom(compacted_with_call(session, io, &name.id)).await?).find(name)
}

/// The compacted messages that have a call with `id`. A slow tool's result can come after a compaction.
async fn compacted_with_call(session: &Session, io: &Io, id: &str) -> Result<Vec<Rc<Item>>> {
    let end = session.log.branch().first_kept;
    let from = end.saturating_sub(COMPACTED_ENTRIES_MAX).max(1);
    let (mut scan, mut items) =
        (session.log.reader.scan_conversation(session.log.state().standing(from, end)), Vec::new());
    while let Some(entry) = scan.next(io).await? {
        let has_id = |item: &Item| {
            item.message.calls().any(|(position, call)| call_id(call, CallRef { seq: item.seq, position }) == id)
        };
        items.extend(item_of(&entry).filter(|item| entry.kind.is_context() && has_id(item)).map(Rc::new));
    }
    Ok(items)
}

/// Stores a result, unless the very same one is stored. After the call has been closed, it is a later message.
///
/// `open_at` is a head at which the call is known to have had no result, or 0. Gives its `seq`, or `None` if the log has changed.
pub async fn try_store(
    session: &mut Session,
    io: &Io,
    call: &LocatedCall,
    open_at: u64,
    content: &Json,
    outcome: ToolOutcome,
    display: &Json,
) -> Result<Option<u64>> {
    check::within_message_limit("The result", content)?;
    check::within_message_limit("`display`", display)?;
    let entry = append::message_entry(session, io, &call.result_message(content, outcome)?, Origin::default()).await?;
    let mut entry = MessageEntry {
        result: Some(CallResult { call: call.place, outcome, display: display.clone() }),
        // The model was already told that the call did not run. The transcript still shows the real result.
        left_out: session.log.state().is_rewound(call.place.seq),
        ..entry
    };
    let head = session.log.head();
    secrets::screen(session, io, &mut |pass| pass.entry(&mut entry)).await?;
    if session.log.head() != head {
        return Ok(None);
    }
    let later = session.log.loaded_window().into_iter().flat_map(|window| window.entries.iter().rev());
    let mut later = later.take_while(|stored| stored.seq != call.place.seq && stored.seq > open_at);
    let is_same = |stored: &MessageEntry| stored.result == entry.result && stored.message == entry.message;
    if let Some(same) = later.find(|stored| stored.message().is_some_and(is_same)) {
        return Ok(Some(same.seq));
    }
    Ok(session.commit(io, vec![Draft::from(Kind::from(entry))]).await?.map(|_| session.log.head()))
}
