//! Tool calls in the context: where each stands, and writing its result.

use std::rc::Rc;

use crate::effect::Io;
use crate::json::{Json, Object, ToJson};
use crate::log::entry::{CallResult, Draft, Kind, MessageEntry, Outcome, Verdict};
use crate::model::args;
use crate::model::error::{Code, Error, Result};
use crate::model::item::{CallRef, Item, Origin};
use crate::model::message::{Call, Message, PartKind, Role};
use crate::model::settings::Decision;
use crate::model::word::words;
use crate::provider::dialect;
use crate::request::render;
use crate::session::settings::StoredSettings;

use super::context::{Context, item_of};
use super::{Handle, Session, seq_result};

pub const INTERRUPTED: &str = "The call was interrupted before its result was recorded, so its outcome is unknown. \
                               It may have taken effect: check before you repeat it.";
const OVERTAKEN: &str = "The call was not run: it needed approval, and the user sent a new message instead.";
pub const NOT_RUN: &str = "The call was not run.";
/// How far before the context the call of a late result is looked for.
const COMPACTED_ENTRIES_MAX: u64 = 4096;

words! {
    pub enum CallState {
        New = "new",
        NeedsApproval = "needs-approval",
        Approved = "approved",
        /// Its run began, and no result is recorded.
        Interrupted = "interrupted",
    }
}

/// A call, with the message that made it.
#[derive(Clone)]
pub struct Located {
    pub place: CallRef,
    /// The provider's, or one made from the place where the dialect gives none.
    pub id: String,
    pub call: Call,
    pub asked: Rc<Item>,
    pub state: CallState,
    /// The latest admission entry, with its `seq`.
    pub verdict: Option<(u64, Verdict)>,
    /// The user wrote again instead of approving it.
    pub is_overtaken: bool,
}

impl Located {
    pub fn describe(&self) -> Object {
        Object::new().field("id", &self.id).field("name", &self.call.name).field("input", &self.call.input)
    }

    pub fn describe_with_state(&self) -> Object {
        self.describe().field("state", &self.state)
    }

    pub fn result_message(&self, content: &Json, outcome: Outcome) -> Result<Message> {
        let asked = &self.asked.message;
        dialect::result_message(asked.dialect, asked, self.place.position, content, outcome != Outcome::Success)
    }

    /// A result in the engine's own words.
    pub fn closed(&self, outcome: Outcome, text: &str) -> Result<Kind> {
        let entry = MessageEntry::new(&self.result_message(&Json::of(text), outcome)?, Origin::default());
        Ok(MessageEntry { result: Some(CallResult { call: self.place, outcome, display: Json::NULL }), ..entry }.into())
    }
}

pub fn call_id(call: &Call, place: CallRef) -> String {
    if call.id.is_empty() { format!("call-{}-{}", place.seq, place.position) } else { call.id.clone() }
}

/// The calls of one context.
pub struct Calls {
    /// Those of the last step that have no result, in call order.
    pub open: Vec<Located>,
    items: Rc<Vec<Rc<Item>>>,
}

impl Calls {
    pub fn of(session: &Session, settings: &StoredSettings, context: &Context) -> Self {
        let mut calls = Self { open: Vec::new(), items: context.items.clone() };
        let open = render::open_calls(&context.items);
        if open.is_empty() {
            return calls;
        }
        let window = session.log.loaded_window();
        let entries = window.into_iter().flat_map(|window| window.entries.iter().rev());
        let mut users =
            entries.filter(|entry| entry.message().is_some_and(|it| it.role == Role::User && it.audience.is_none()));
        let last_user = users.next().map_or(0, |entry| entry.seq);
        for place in open {
            let Some(call) = calls.locate(place) else { continue };
            let verdict = window.and_then(|window| window.verdict(place));
            let has_opaque_parts = call.asked.message.parts.iter().any(|part| part.kind == PartKind::Opaque);
            let asks = settings.tool(&call.call.name).is_some_and(|tool| tool.gate == Decision::Ask);
            let is_gated = call.call.parses && (asks || (has_opaque_parts && calls.lacks_inline_approval(&call)));
            let state = match verdict.map(|(_, verdict)| verdict) {
                Some(Verdict::Started) => CallState::Interrupted,
                Some(Verdict::Approved) => CallState::Approved,
                Some(Verdict::Asked) => CallState::NeedsApproval,
                _ if is_gated => CallState::NeedsApproval,
                _ => CallState::New,
            };
            let is_overtaken =
                state == CallState::NeedsApproval && last_user > verdict.map_or(place.seq, |(seq, _)| seq);
            calls.open.push(Located { state, verdict, is_overtaken, ..call });
        }
        calls
    }

    /// Some dialects write requests for approval, and their answers, as parts of their messages.
    fn lacks_inline_approval(&self, call: &Located) -> bool {
        let step = self.items.iter().skip_while(|item| item.seq != call.place.seq);
        dialect::lacks_approval(step.map(|item| &item.message), &call.id)
    }

    fn locate(&self, place: CallRef) -> Option<Located> {
        let asked = self.items.iter().rev().find(|item| item.seq == place.seq)?.clone();
        let call = asked.message.calls().find(|(position, _)| *position == place.position)?.1.clone();
        Some(Located {
            place,
            id: call_id(&call, place),
            call,
            asked,
            state: CallState::New,
            verdict: None,
            is_overtaken: false,
        })
    }

    pub fn open_at(&self, place: CallRef) -> Option<&Located> {
        self.open.iter().find(|call| call.place == place)
    }

    /// The earliest open call with that id, or else the latest that has been closed. Ids repeat, so it must have the
    /// `name` of `given`, if any, and one with its `input` comes first. Those in `taken` come last.
    pub fn find(&self, id: &str, given: &Json, taken: &[CallRef]) -> Result<Located> {
        let [name, input] = given.fields(["name", "input"]);
        let mut best: Option<([bool; 3], CallRef)> = None;
        for item in self.items.iter().rev() {
            for (position, call) in item.message.calls() {
                let place = CallRef { seq: item.seq, position };
                if call_id(call, place) != id || (name.is_string() && !name.is(&call.name)) {
                    continue;
                }
                let is_open = self.open_at(place).is_some();
                let rank = [taken.contains(&place), !input.is_null() && !input.means(&call.input), !is_open];
                if best.is_none_or(|(least, other)| rank < least || (rank == least && is_open && place < other)) {
                    best = Some((rank, place));
                }
            }
        }
        best.and_then(|(_, place)| self.open_at(place).cloned().or_else(|| self.locate(place))).ok_or_else(|| {
            let open: Vec<_> = self.open.iter().map(|call| &call.id).collect();
            let message = format!(
                "No such call in the context has the id {id}. The open calls are {open}.",
                id = id.to_json(),
                open = open.to_json()
            );
            Error::new(Code::UnknownCall, message).with_details(Object::new().field("callId", id))
        })
    }
}

/// A result for each open call, since no request may hold one without.
pub fn closing_results(
    session: &Session,
    settings: &StoredSettings,
    context: &Context,
    overtakes: bool,
) -> Result<Vec<Kind>> {
    let open = Calls::of(session, settings, context).open;
    let waits = |call: &&Located| call.state == CallState::NeedsApproval && !call.is_overtaken && !overtakes;
    let waiting: Vec<_> = open.iter().filter(waits).collect();
    if let Some(call) = waiting.first() {
        let (name, id) = (&call.call.name, &call.id);
        let message = format!(
            "The call {id} to {name} waits for approval. Approve or deny it, or append a user message.",
            id = id.to_json(),
            name = name.to_json()
        );
        let calls: Vec<_> = waiting.iter().map(|call| call.describe()).collect();
        return Err(Error::new(Code::ApprovalPending, message).with_details(Object::new().field("calls", &calls)));
    }
    let close = |call: &Located| match call.state {
        CallState::NeedsApproval => call.closed(Outcome::NotRun, OVERTAKEN),
        _ if matches!(call.verdict, Some((_, Verdict::Approved | Verdict::Denied))) => {
            call.closed(Outcome::NotRun, NOT_RUN)
        }
        // A harness that runs its own tools leaves no admission, so a call without one may have run too.
        _ => call.closed(Outcome::Interrupted, INTERRUPTED),
    };
    open.iter().map(close).collect()
}

pub async fn pending(handle: &Rc<Handle>, io: &Io) -> Result<Vec<Object>> {
    let mut session = handle.synced(io).await?;
    let calls = session.calls(io).await?;
    session.runs_ended_by = session.log.head();
    session.admitted = Default::default();
    let listed = calls.open.iter().filter(|call| !call.is_overtaken && !session.running.contains(&call.place));
    Ok(listed.map(Located::describe_with_state).collect::<Vec<_>>())
}

pub async fn append_tool_result(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Object> {
    let [content, display] = args.fields(["content", "display"]);
    let args = &args.retain(|name| name != "content" && name != "display");
    let id = args::required_string(args, "callId")?;
    let outcome = if args::is_set(args, "isError")? { Outcome::Error } else { Outcome::Success };
    let mut session = handle.synced(io).await?;
    loop {
        let calls = session.calls(io).await?;
        let call = match calls.find(&id, args, &[]) {
            Ok(call) => call,
            Err(_) => {
                let items = Rc::new(Box::pin(session.compacted_with_call(io, &id)).await?);
                Calls { items, ..calls }.find(&id, args, &[])?
            }
        };
        if let Some(seq) = session.try_result(io, &call, &content, outcome, &display).await? {
            return Ok(seq_result(seq));
        }
    }
}

impl Session {
    pub(super) async fn calls(&mut self, io: &Io) -> Result<Calls> {
        let settings = self.settings(io).await?;
        let context = self.context(io, &settings).await?;
        Ok(Calls::of(self, &settings, &context))
    }

    /// The compacted messages that have a call with `id`. A slow tool's result can come after a compaction.
    async fn compacted_with_call(&self, io: &Io, id: &str) -> Result<Vec<Rc<Item>>> {
        let end = self.log.branch().first_kept;
        let from = end.saturating_sub(COMPACTED_ENTRIES_MAX).max(1);
        let (mut scan, mut items) = (self.log.reader.scan(self.log.state().standing(from, end)), Vec::new());
        while let Some(entry) = scan.next(io).await? {
            let has_id = |item: &Item| {
                item.message.calls().any(|(position, call)| call_id(call, CallRef { seq: item.seq, position }) == id)
            };
            items.extend(item_of(&entry).filter(|item| entry.kind.is_context() && has_id(item)).map(Rc::new));
        }
        Ok(items)
    }

    /// Stores a result, unless the very same one is stored. After the call has been closed, it is a later message.
    pub(super) async fn try_result(
        &mut self,
        io: &Io,
        call: &Located,
        content: &Json,
        outcome: Outcome,
        display: &Json,
    ) -> Result<Option<u64>> {
        args::within_message_limit("The result", content)?;
        args::within_message_limit("`display`", display)?;
        let entry = self.message_entry(io, &call.result_message(content, outcome)?, Origin::default()).await?;
        let entry = MessageEntry {
            result: Some(CallResult { call: call.place, outcome, display: display.clone() }),
            // The tool did run, so the transcript says so, but the model has been told that the call never was.
            left_out: self.log.state().is_rewound(call.place.seq),
            ..entry
        };
        let later = self.log.loaded_window().into_iter().flat_map(|window| window.entries.iter().rev());
        let mut later = later.take_while(|stored| stored.seq != call.place.seq);
        let is_same = |stored: &MessageEntry| stored.result == entry.result && stored.message == entry.message;
        if let Some(same) = later.find(|stored| stored.message().is_some_and(is_same)) {
            return Ok(Some(same.seq));
        }
        Ok(self.commit(io, vec![Draft::from(Kind::from(entry))]).await?.map(|_| self.log.head()))
    }
}
