//! Tool calls in the context: where each one stands.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::Session;
use super::reconcile::Step;
use super::secrets::inputs;
use super::settings::StoredSettings;
use crate::error::{Code, Error, Result};
use crate::json::{Json, ToJson};
use crate::log::entry::{CallResult, Kind, MessageEntry, ToolOutcome, Verdict};
use crate::model::call::{CallName, CallState, INTERRUPTED, PendingCall, STILL_RUNNING, ToolCall};
use crate::model::item::{CallRef, Item, Origin};
use crate::model::message::{Call, Message, PartKind, Role};
use crate::model::settings::Decision;
use crate::provider::dialect;
use crate::request::Context;
use crate::request::render;

pub const OVERTAKEN: &str = "The call was not run: it needed approval, and the user sent a new message instead.";
pub const NOT_RUN: &str = "The call was not run.";

/// A call, with the message that made it.
#[derive(Clone)]
pub struct LocatedCall {
    pub place: CallRef,
    /// The provider's, or one made from the place where the dialect gives none.
    pub id: String,
    pub call: Call,
    pub made_in: Rc<Item>,
    pub state: CallState,
    /// The latest admission entry, with its `seq`.
    pub verdict: Option<(u64, Verdict)>,
    /// The user wrote again instead of approving it.
    pub is_overtaken: bool,
    /// Its input as its tool's validator gave it. Once a caller has seen this, it does not change.
    pub checked: Option<Json>,
    /// This command has put it to the validator.
    pub is_validated: bool,
}

/// What a driver needs to call one of a tool's functions.
#[derive(Serialize)]
pub struct DriverCall {
    #[serde(flatten)]
    call: ToolCall,
    /// The declared name, if it differs.
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<String>,
    /// Under this the driver keeps the validator's value for the rest of the command, since JSON may not hold all of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    validate: bool,
    /// What the validator gave before. The driver holds its new value to that.
    #[serde(skip_serializing_if = "Option::is_none")]
    checked: Option<Json>,
}

impl LocatedCall {
    pub fn tool_call(&self) -> ToolCall {
        let input = self.checked.as_ref().unwrap_or(&self.call.input).clone();
        ToolCall { input, ..ToolCall::new(self.id.clone(), &self.call) }
    }

    /// Whether `input` is what the model wrote, what the log has of that, or what the validator made of it.
    pub fn has_input(&self, input: &Json) -> bool {
        let stored = self.made_in.message.calls().filter(|(position, _)| *position == self.place.position);
        let mut own = stored.map(|(_, call)| &call.input).chain([&self.call.input]).chain(&self.checked);
        own.any(|own| input.means(own))
    }

    pub fn pending_call(&self) -> PendingCall {
        let ToolCall { id, name, input, namespace, toolset, caller, is_async } = self.tool_call();
        PendingCall { id, name, input, namespace, toolset, caller, is_async, state: self.state }
    }

    /// As `pending` lists it, which has left the handle only the admitted calls that still count as running.
    pub fn listed_by(&self, session: &Session) -> PendingCall {
        let is_running = self.state == CallState::Interrupted && session.own.admitted.contains(&self.place);
        PendingCall { state: if is_running { CallState::Running } else { self.state }, ..self.pending_call() }
    }

    /// The name under which its tool is declared, which for a member is that of its namespace or toolset.
    pub fn declared_name(&self, settings: &StoredSettings) -> Option<String> {
        settings.declared_name(self.made_in.message.dialect, &self.call)
    }

    pub fn for_driver(&self, declared_name: &str) -> DriverCall {
        DriverCall {
            call: self.tool_call(),
            tool: (declared_name != self.call.name).then(|| declared_name.to_owned()),
            key: self.is_validated.then(|| format!("{}-{}", self.place.seq, self.place.position)),
            validate: false,
            checked: None,
        }
    }

    /// A validator always gets what the model wrote, since it may not take its own output.
    pub fn for_validator(&self, declared_name: &str) -> DriverCall {
        let call = ToolCall::new(self.id.clone(), &self.call);
        DriverCall { call, validate: true, checked: self.checked.clone(), ..self.for_driver(declared_name) }
    }

    /// Whether no request can be made while it is open.
    pub fn holds_up(&self) -> bool {
        let is_denied = matches!(self.verdict, Some((_, Verdict::Denied)));
        !self.call.is_async() || self.state == CallState::NeedsApproval || is_denied
    }

    pub fn result_message(&self, content: &Json, outcome: ToolOutcome) -> Result<Message> {
        let message = &self.made_in.message;
        dialect::result_message(message.dialect, message, self.place.position, content, outcome != ToolOutcome::Success)
    }

    /// A result in the engine's own words.
    pub fn closed(&self, outcome: ToolOutcome, text: &str) -> Result<Kind> {
        let entry = MessageEntry::new(&self.result_message(&Json::of(text), outcome)?, Origin::default());
        Ok(MessageEntry { result: Some(CallResult { call: self.place, outcome, display: Json::NULL }), ..entry }.into())
    }
}

pub fn call_id(call: &Call, place: CallRef) -> String {
    if call.id.is_empty() { format!("call-{}-{}", place.seq, place.position) } else { call.id.clone() }
}

/// The calls of one context.
pub struct Calls {
    /// Those of the last step and the async ones that have no result, in call order.
    pub open: Vec<LocatedCall>,
    /// The index in `open` of each.
    open_by_place: FxHashMap<CallRef, usize>,
    items: Rc<Vec<Rc<Item>>>,
}

impl Calls {
    pub fn of(session: &Session, settings: &StoredSettings, context: &Context) -> Self {
        let mut calls = Self { open: Vec::new(), open_by_place: FxHashMap::default(), items: context.items.clone() };
        let open = render::open_calls(&context.items);
        if open.is_empty() {
            return calls;
        }
        let window = session.log.loaded_window();
        let entries = window.into_iter().flat_map(|window| window.entries.iter().rev());
        let mut users =
            entries.filter(|entry| entry.message().is_some_and(|it| it.role == Role::User && it.audience.is_none()));
        let last_user = users.next().map_or(0, |entry| entry.seq);
        let first = open.iter().map(|place| place.seq).min().unwrap_or_default();
        let verdicts = window.map(|window| window.verdicts_after(first)).unwrap_or_default();
        let open: Vec<_> = open.into_iter().filter_map(|place| calls.locate(place)).collect();
        // No dialect with async calls asks for approval inline, so the steps since an old one need not be read.
        let of_last_step = open.iter().filter(|own| !own.call.is_async()).map(|own| own.place.seq).min();
        let unapproved = of_last_step.map(|seq| lacking_inline_approval(&context.items, seq)).unwrap_or_default();
        for mut call in open {
            let place = call.place;
            let admission = verdicts.get(&place);
            let verdict = admission.map(|(seq, admission)| (*seq, admission.verdict));
            // What waits for a person stands only as it is recorded.
            let shown = session.own.shown_inputs.iter().filter(|_| !matches!(verdict, Some((_, Verdict::Asked))));
            let shown = shown.filter(|(own, _)| *own == place).map(|(_, input)| input);
            let mut checked =
                admission.and_then(|(_, own)| own.input.as_ref()).into_iter().chain(shown).next().cloned();
            for input in checked.iter_mut().chain([&mut call.call.input]) {
                inputs::restore(&session.own.written_inputs, place, input);
            }
            let tool = call.declared_name(settings).and_then(|name| settings.tool(&name));
            let asks = tool.is_some_and(|tool| tool.gate == Decision::Ask);
            let is_gated = call.call.parses && (asks || unapproved.contains(&call.id));
            let state = match verdict.map(|(_, verdict)| verdict) {
                Some(Verdict::Started) => CallState::Interrupted,
                Some(Verdict::Approved) => CallState::Approved,
                Some(Verdict::Asked) => CallState::NeedsApproval,
                _ if is_gated => CallState::NeedsApproval,
                _ => CallState::New,
            };
            let is_overtaken =
                state == CallState::NeedsApproval && last_user > verdict.map_or(place.seq, |(seq, _)| seq);
            calls.open_by_place.insert(place, calls.open.len());
            calls.open.push(LocatedCall { state, verdict, is_overtaken, checked, ..call });
        }
        calls
    }

    /// These open calls, among other messages.
    pub fn among(self, items: Vec<Rc<Item>>) -> Self {
        Self { items: Rc::new(items), ..self }
    }

    fn item(&self, seq: u64) -> Option<&Rc<Item>> {
        self.items.iter().rev().find(|item| item.seq == seq)
    }

    fn locate(&self, place: CallRef) -> Option<LocatedCall> {
        let made_in = self.item(place.seq)?.clone();
        let PartKind::Call(call) = made_in.message.parts.get(place.position)?.kind.clone() else { return None };
        Some(LocatedCall {
            place,
            id: call_id(&call, place),
            call,
            made_in,
            state: CallState::New,
            verdict: None,
            is_overtaken: false,
            checked: None,
            is_validated: false,
        })
    }

    pub fn open_at(&self, place: CallRef) -> Option<&LocatedCall> {
        self.open.get(*self.open_by_place.get(&place)?)
    }

    /// The call that `given` names: the earliest open one with its id, or else the latest that has been closed.
    /// Ids repeat, so it must be to the given tool, and one with the given input is preferred.
    pub fn find(&self, given: &CallName) -> Result<LocatedCall> {
        Ok(self.find_each(std::slice::from_ref(given))?.remove(0))
    }

    /// Like [`find`](Self::find) for each name. Two names get the same call only if there is no other.
    pub fn find_each(&self, given: &[CallName]) -> Result<Vec<LocatedCall>> {
        let mut by_id: FxHashMap<_, Vec<_>> = given.iter().map(|name| (name.id.as_str(), Vec::new())).collect();
        for item in self.items.iter().rev() {
            for (position, call) in item.message.calls() {
                let place = CallRef { seq: item.seq, position };
                if let Some(candidates) = by_id.get_mut(call_id(call, place).as_str()) {
                    candidates.push((place, call));
                }
            }
        }
        let (mut found, mut taken) = (Vec::new(), FxHashSet::default());
        for name in given {
            let call = self.choose(name, &by_id[name.id.as_str()], &taken)?;
            taken.insert(call.place);
            found.push(call);
        }
        Ok(found)
    }

    /// `candidates` have the id of `given`, and those of later messages come first.
    fn choose(
        &self,
        given: &CallName,
        candidates: &[(CallRef, &Call)],
        taken: &FxHashSet<CallRef>,
    ) -> Result<LocatedCall> {
        let CallName { id, name, input } = given;
        let mut best: Option<([bool; 4], CallRef)> = None;
        for &(place, call) in candidates.iter().filter(|(_, call)| name.as_ref().is_none_or(|name| *name == call.name))
        {
            let open = self.open_at(place);
            let has_input = || open.map_or_else(|| input.means(&call.input), |open| open.has_input(input));
            let is_open = open.is_some();
            // One call's checked input may be what the model wrote in another.
            let is_shown_otherwise = open.and_then(|open| open.checked.as_ref()).is_some_and(|own| !own.means(input));
            let is_named = !input.is_null();
            let rank = [taken.contains(&place), is_named && !has_input(), !is_open, is_named && is_shown_otherwise];
            if best.is_none_or(|(least, other)| rank < least || (rank == least && is_open && place < other)) {
                best = Some((rank, place));
            }
        }
        best.and_then(|(_, place)| self.open_at(place).cloned().or_else(|| self.locate(place))).ok_or_else(|| {
            let open: Vec<_> = self.open.iter().map(|call| &call.id).collect();
            let message = format!(
                "No such call in the context has the id {id}. The open calls are {open}.",
                id = id.to_json(),
                open = open.to_json()
            );
            Error::new(Code::UnknownCall, message).with_details(serde_json::json!({ "callId": id }))
        })
    }
}

/// The ids of the calls from the entry `first` on whose approval is asked for, and not given, in parts of messages.
fn lacking_inline_approval(items: &[Rc<Item>], first: u64) -> FxHashSet<String> {
    let step = items[items.iter().rposition(|item| item.seq == first).unwrap_or(0)..].iter().map(|item| &item.message);
    let may_ask = step.clone().flat_map(|message| &message.parts).any(|part| part.kind == PartKind::Opaque);
    let calls = if may_ask { Step::of(step).calls } else { Vec::new() };
    calls.into_iter().filter(|own| !own.may_run()).map(|own| own.id).collect()
}

/// Fails with `approval_pending` if there are any such calls.
pub fn refuse_if_waiting(calls: Vec<ToolCall>) -> Result<()> {
    let Some(ToolCall { id, name, .. }) = calls.first() else { return Ok(()) };
    let message = format!(
        "The call {id} to {name} waits for approval. Approve or deny it, or append a user message.",
        id = id.to_json(),
        name = name.to_json()
    );
    Err(Error::new(Code::ApprovalPending, message).with_details(std::collections::BTreeMap::from([("calls", calls)])))
}

/// A result for each open call, since no request may hold one without.
pub fn closing_results(
    session: &Session,
    settings: &StoredSettings,
    context: &Context,
    overtakes: bool,
) -> Result<Vec<Kind>> {
    let mut open = Calls::of(session, settings, context).open;
    open.retain(LocatedCall::holds_up);
    let waits = |call: &&LocatedCall| call.state == CallState::NeedsApproval && !call.is_overtaken && !overtakes;
    refuse_if_waiting(open.iter().filter(waits).map(LocatedCall::tool_call).collect())?;
    let close = |call: &LocatedCall| match call.state {
        CallState::NeedsApproval => call.closed(ToolOutcome::NotRun, OVERTAKEN),
        // Waiting for it could take for ever, since the tool itself may be the one that asks for this request.
        _ if session.own.running.contains(&call.place) => call.closed(ToolOutcome::Interrupted, STILL_RUNNING),
        _ if matches!(call.verdict, Some((_, Verdict::Approved | Verdict::Denied))) => {
            call.closed(ToolOutcome::NotRun, NOT_RUN)
        }
        // A harness that runs its own tools leaves no admission, so a call without one may have run too.
        _ => call.closed(ToolOutcome::Interrupted, INTERRUPTED),
    };
    open.iter().map(close).collect()
}
