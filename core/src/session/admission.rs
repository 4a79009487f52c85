//! The gate before a tool runs: policy, approval, and the durable start that keeps a call from running twice.

use std::rc::Rc;

use crate::effect::{Callback, FailureKind, Io};
use crate::json::{Json, Object, ToJson};
use crate::log::entry::{Admission, Draft, Kind, Outcome, Verdict};
use crate::model::args;
use crate::model::error::{Code, Error, Result};
use crate::model::settings::Decision;
use crate::session::settings::StoredSettings;

use super::calls::{CallState, INTERRUPTED, Located, NOT_RUN};
use super::{Handle, Session, seq_result};

/// What the gate says of a call.
#[derive(Clone)]
pub enum Ruling {
    Run,
    Ask(Option<String>),
    /// The call gets this result instead of running.
    Refuse(Outcome, String),
}

/// What came of recording a ruling.
pub enum Admitted {
    Started,
    Waiting(Box<Located>),
    Closed {
        outcome: Outcome,
        text: String,
        seq: u64,
    },
    /// Another handle has started, answered or ruled on it meanwhile.
    Taken,
}

fn denied(reason: Option<&str>) -> Ruling {
    Ruling::Refuse(
        Outcome::Denied,
        format!(
            "The call was denied, and was not run.{}",
            reason.map(|reason| format!(" {reason}")).unwrap_or_default()
        ),
    )
}

pub fn unknown_tool(name: &str) -> Ruling {
    Ruling::Refuse(
        Outcome::UnknownTool,
        format!("There is no tool named {name} that can be run here. The call was not run.", name = name.to_json()),
    )
}

fn admission(call: &Located, verdict: Verdict, reason: Option<String>) -> Kind {
    Kind::Admission(Admission { call: call.place, verdict, reason })
}

/// Asks the tool's rules and the caller's functions. The strictest answer holds, and an approval lifts only `ask`.
pub async fn rule(handle: &Handle, io: &Io, settings: &StoredSettings, call: &Located) -> Ruling {
    let name = &call.call.name;
    let Some(tool) = settings.tool(name) else { return unknown_tool(name) };
    if call.state == CallState::Interrupted && !tool.repeatable {
        return Ruling::Refuse(Outcome::Interrupted, INTERRUPTED.into());
    }
    if !call.call.parses {
        let text = "The call's input is not valid JSON, so it was not run. Make the call again with valid JSON.";
        return Ruling::Refuse(Outcome::InvalidInput, text.into());
    }
    // A rewind undoes the result of a denial, but only an approval undoes the denial.
    if call.state == CallState::New && matches!(call.verdict, Some((_, Verdict::Denied))) {
        return denied(None);
    }
    let asked_before = matches!(call.verdict, Some((_, Verdict::Asked)));
    let (mut decision, mut reason) = (if asked_before { Decision::Ask } else { tool.gate }, None);
    let gates = [
        (Callback::Policy, handle.has_function("policy")),
        (Callback::NeedsApproval, handle.has_tool_function("needsApproval", name) && call.state != CallState::Approved),
    ];
    for (callback, _) in gates.into_iter().filter(|(_, is_held)| *is_held && tool.gate != Decision::Deny) {
        let (own, own_reason) = match io.call(callback, call.describe(), None, None).await {
            Ok(json) => read_decision(callback, &json.and_then(|json| Json::parse(json).ok()).unwrap_or_default()),
            Err(failure) if failure.kind == FailureKind::Aborted => {
                return Ruling::Refuse(Outcome::NotRun, NOT_RUN.into());
            }
            Err(failure) => (Decision::Deny, Some(format!("The policy check failed: {}", failure.message))),
        };
        if own as u8 >= decision as u8 {
            (decision, reason) = (own, own_reason.or(reason));
        }
    }
    match decision {
        _ if tool.gate == Decision::Deny => denied(None),
        Decision::Deny => denied(reason.as_deref()),
        Decision::Ask if call.state != CallState::Approved && call.is_overtaken => {
            Ruling::Refuse(Outcome::NotRun, NOT_RUN.into())
        }
        Decision::Ask if call.state != CallState::Approved => Ruling::Ask(reason),
        _ => Ruling::Run,
    }
}

/// A gate that answers nonsense denies: the mistake must not let a call through.
fn read_decision(callback: Callback, json: &Json) -> (Decision, Option<String>) {
    let word = if json.is_object() { json.get("decision") } else { json.clone() };
    match (Decision::from_json(&word), callback, json.as_bool()) {
        (_, Callback::NeedsApproval, Some(true)) => (Decision::Ask, None),
        (_, Callback::NeedsApproval, Some(false)) => (Decision::Allow, None),
        (Some(decision), ..) => (decision, json.get("reason").as_string()),
        _ if json.is_null() => (Decision::Allow, None),
        _ => (Decision::Deny, Some("The policy check answered neither allow, deny nor ask.".into())),
    }
}

/// The policy check and its audit entry, for a harness that runs the tool itself.
pub async fn admit(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Object> {
    let id = args::required_string(args, "callId")?;
    let decided = |decision: Decision, reason: Option<&str>| {
        Object::new().field("decision", &decision).optional("reason", &reason)
    };
    loop {
        let mut session = handle.synced(io).await?;
        let (settings, calls) = (session.settings(io).await?, session.calls(io).await?);
        let call = calls.find(&id, args, &[])?;
        if calls.open_at(call.place).is_none() {
            return Ok(decided(Decision::Deny, Some("The call has a result already.")));
        }
        if session.is_under_way(&call) {
            return Ok(decided(Decision::Deny, Some("The call has been started already.")));
        }
        drop(session);
        let ruling = rule(handle, io, &settings, &call).await;
        session = handle.lock(io).await;
        return Ok(match session.record_ruling(io, &call, &ruling).await? {
            Admitted::Started => {
                session.admitted.insert(call.place);
                decided(Decision::Allow, None)
            }
            Admitted::Waiting(_) => {
                decided(Decision::Ask, if let Ruling::Ask(reason) = &ruling { reason.as_deref() } else { None })
            }
            Admitted::Closed { text, .. } => decided(Decision::Deny, Some(&text)),
            Admitted::Taken => continue,
        });
    }
}

pub async fn approve(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Object> {
    let reason = args::string(args, "reason")?;
    let mut session = handle.synced(io).await?;
    loop {
        let call = session.undecided(io, args).await?;
        if let Some((seq, Verdict::Approved)) = call.verdict {
            return Ok(seq_result(seq));
        }
        if session.commit(io, vec![admission(&call, Verdict::Approved, reason.clone()).into()]).await?.is_some() {
            return Ok(seq_result(session.log.head()));
        }
    }
}

pub async fn deny(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Object> {
    let ruling = denied(args::string(args, "reason")?.as_deref());
    let mut session = handle.synced(io).await?;
    loop {
        let call = session.undecided(io, args).await?;
        if let Admitted::Closed { seq, .. } = session.record_ruling(io, &call, &ruling).await? {
            return Ok(seq_result(seq));
        }
    }
}

impl Session {
    /// Whether the call's run began here, or on another handle since this one last asked what is pending.
    pub(super) fn is_under_way(&self, call: &Located) -> bool {
        self.running.contains(&call.place)
            || matches!(call.verdict, Some((seq, Verdict::Started)) if seq > self.runs_ended_by)
    }

    /// The call named by `callId`, if a person's word can still decide it.
    async fn undecided(&mut self, io: &Io, args: &Json) -> Result<Located> {
        let id = args::required_string(args, "callId")?;
        let calls = self.calls(io).await?;
        let call = calls.find(&id, args, &[])?;
        let why = match calls.open_at(call.place) {
            None => "has a result already",
            Some(call) if call.is_overtaken => "was overtaken by a newer user message",
            Some(call) if call.state == CallState::Interrupted => "has been started already",
            Some(_) if args.has("input") && !args.get("input").means(&call.call.input) => "has other input now",
            Some(_) => return Ok(call),
        };
        let message = format!(
            "The call {id} {why}, so it does not wait for approval. Let the model call again.",
            id = id.to_json()
        );
        Err(Error::new(Code::StaleApproval, message).with_details(Object::new().field("callId", &id)))
    }

    /// Writes `ruling`, provided that the call still stands where it stood when it was judged.
    pub(super) async fn record_ruling(&mut self, io: &Io, judged: &Located, ruling: &Ruling) -> Result<Admitted> {
        loop {
            let calls = self.calls(io).await?;
            let Some(call) = calls.open_at(judged.place).filter(|call| call.verdict == judged.verdict) else {
                return Ok(Admitted::Taken);
            };
            let entries = match ruling {
                Ruling::Run => vec![admission(call, Verdict::Started, None)],
                Ruling::Ask(_) if matches!(call.verdict, Some((_, Verdict::Asked))) => Vec::new(),
                Ruling::Ask(reason) => vec![admission(call, Verdict::Asked, reason.clone())],
                Ruling::Refuse(outcome @ (Outcome::Interrupted | Outcome::NotRun), text) => {
                    vec![call.closed(*outcome, text)?]
                }
                Ruling::Refuse(outcome, text) => {
                    vec![admission(call, Verdict::Denied, Some(text.clone())), call.closed(*outcome, text)?]
                }
            };
            if self.commit(io, entries.into_iter().map(Draft::from).collect::<Vec<_>>()).await?.is_some() {
                return Ok(match ruling.clone() {
                    Ruling::Run => Admitted::Started,
                    Ruling::Ask(_) => {
                        Admitted::Waiting(Box::new(Located { state: CallState::NeedsApproval, ..call.clone() }))
                    }
                    Ruling::Refuse(outcome, text) => Admitted::Closed { outcome, text, seq: self.log.head() },
                });
            }
        }
    }
}
