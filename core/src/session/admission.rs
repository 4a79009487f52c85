//! The gate before a tool runs: policy, approval, and the durable start that keeps a call from running twice.

use super::calls::{Calls, LocatedCall, NOT_RUN};
use super::settings::StoredSettings;
use super::{Handle, Session, validation};
use crate::effect::{Callback, FailureKind, Io, seldom};
use crate::error::Result;
use crate::json::{Json, ToJson};
use crate::log::entry::{AdmissionEntry, Draft, Kind, ToolOutcome, Verdict};
use crate::model::call::CallState;
use crate::model::call::INTERRUPTED;
use crate::model::message::Call;
use crate::model::settings::Decision;

/// What the gate says of a call.
#[derive(Clone)]
pub enum Ruling {
    Run,
    Ask(Option<String>),
    /// The call gets this result instead of running.
    Refuse(ToolOutcome, String),
}

/// What came of committing a ruling.
pub enum Admitted {
    Started {
        seq: u64,
    },
    Waiting(Box<LocatedCall>),
    Closed {
        outcome: ToolOutcome,
        text: String,
        seq: u64,
    },
    /// Another handle has started, answered or ruled on it meanwhile.
    Taken,
}

pub fn denied(reason: Option<&str>) -> Ruling {
    Ruling::Refuse(
        ToolOutcome::Denied,
        format!(
            "The call was denied, and was not run.{}",
            reason.map(|reason| format!(" {reason}")).unwrap_or_default()
        ),
    )
}

pub fn unknown_tool(call: &Call) -> Ruling {
    let group = call.route.as_ref().and_then(|route| route.namespace.as_ref().or(route.toolset.as_ref()));
    let name = group.map_or(call.name.clone(), |group| format!("{group}.{}", call.name));
    Ruling::Refuse(
        ToolOutcome::UnknownTool,
        format!("There is no tool named {name} that can be run here. The call was not run.", name = name.to_json()),
    )
}

pub fn verdict_entry(call: &LocatedCall, verdict: Verdict, reason: Option<String>) -> Kind {
    let input = call.checked.clone().filter(|checked| match verdict {
        Verdict::Asked | Verdict::Approved => true,
        Verdict::Started => !checked.means(&call.call.input),
        Verdict::Denied => false,
    });
    Kind::Admission(AdmissionEntry { call: call.place, verdict, reason, input })
}

/// The ruling of the tool's validator alone, which gives the call its checked input.
pub async fn check_input(handle: &Handle, io: &Io, settings: &StoredSettings, call: &mut LocatedCall) -> Ruling {
    if !validation::applies(handle, settings, call) {
        return Ruling::Run;
    }
    seldom(validation::validate(io, settings, call)).await.err().unwrap_or(Ruling::Run)
}

/// Checks the input, then asks the tool's rules and the caller's functions. The strictest answer holds, and an approval
/// lifts only `ask`.
pub async fn rule(handle: &Handle, io: &Io, settings: &StoredSettings, call: &mut LocatedCall) -> Ruling {
    let Some(name) = &call.declared_name(settings) else { return unknown_tool(&call.call) };
    let Some(tool) = settings.tool(name) else { return unknown_tool(&call.call) };
    if call.state == CallState::Interrupted && !tool.repeatable {
        return Ruling::Refuse(ToolOutcome::Interrupted, INTERRUPTED.into());
    }
    if !call.call.parses {
        let text = "The call's input is not valid JSON, so it was not run. Make the call again with valid JSON.";
        return Ruling::Refuse(ToolOutcome::InvalidInput, text.into());
    }
    match check_input(handle, io, settings, call).await {
        Ruling::Run => {}
        // Its first run may be the very reason that the input no longer passes.
        _ if call.state == CallState::Interrupted => {
            return Ruling::Refuse(ToolOutcome::Interrupted, INTERRUPTED.into());
        }
        refusal => return refusal,
    }
    // A rewind can remove the result of a denied call. The denial itself stands until someone approves the call.
    if call.state == CallState::New && matches!(call.verdict, Some((_, Verdict::Denied))) {
        return denied(None);
    }
    let asked_before = matches!(call.verdict, Some((_, Verdict::Asked)));
    let (mut decision, mut reason) = (if asked_before { Decision::Ask } else { tool.gate }, None);
    let gates = [
        (Callback::Policy, handle.functions.policy),
        (Callback::NeedsApproval, handle.functions.needs_approval.contains(name) && call.state != CallState::Approved),
    ];
    for (callback, _) in gates.into_iter().filter(|(_, applies)| *applies && tool.gate != Decision::Deny) {
        let args = call.for_driver(if callback == Callback::Policy { &call.call.name } else { name });
        let (own, own_reason) = match io.call(callback, args, None, None).await {
            Ok(json) => read_decision(callback, &json.and_then(|json| Json::parse(json).ok()).unwrap_or_default()),
            Err(failure) if failure.kind == FailureKind::Aborted => {
                return Ruling::Refuse(ToolOutcome::NotRun, NOT_RUN.into());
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
            Ruling::Refuse(ToolOutcome::NotRun, NOT_RUN.into())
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

/// Whether the call's run began here, or on another handle since this one last asked what is pending.
pub fn is_under_way(session: &Session, call: &LocatedCall) -> bool {
    session.own.running.contains(&call.place)
        || matches!(call.verdict, Some((seq, Verdict::Started))
            if seq > session.own.runs_ended_by || session.own.admitted.contains(&call.place))
}

/// Writes `ruling`, provided that the call still stands where it stood when it was judged.
pub async fn commit_ruling(session: &mut Session, io: &Io, judged: &LocatedCall, ruling: &Ruling) -> Result<Admitted> {
    loop {
        let calls = session.calls(io).await?;
        if let Some(admitted) = try_ruling(session, io, &calls, judged, ruling).await? {
            return Ok(admitted);
        }
    }
}

/// One attempt at [`commit_ruling`], with the `calls` as they stand. `None` if the log has changed.
pub async fn try_ruling(
    session: &mut Session,
    io: &Io,
    calls: &Calls,
    judged: &LocatedCall,
    ruling: &Ruling,
) -> Result<Option<Admitted>> {
    let Some(call) = calls.open_at(judged.place).filter(|call| call.verdict == judged.verdict) else {
        return Ok(Some(Admitted::Taken));
    };
    let is_asked =
        matches!(call.verdict, Some((_, Verdict::Asked))) && (call.checked.is_some() || judged.checked.is_none());
    let call = &LocatedCall { checked: judged.checked.clone(), ..call.clone() };
    let entries = match ruling {
        Ruling::Run => vec![verdict_entry(call, Verdict::Started, None)],
        Ruling::Ask(_) if is_asked => Vec::new(),
        Ruling::Ask(reason) => vec![verdict_entry(call, Verdict::Asked, reason.clone())],
        Ruling::Refuse(outcome @ (ToolOutcome::Interrupted | ToolOutcome::NotRun), text) => {
            vec![call.closed(*outcome, text)?]
        }
        Ruling::Refuse(outcome, text) => {
            vec![verdict_entry(call, Verdict::Denied, Some(text.clone())), call.closed(*outcome, text)?]
        }
    };
    let committed = session.commit(io, entries.into_iter().map(Draft::from).collect()).await?;
    Ok(committed.map(|_| match ruling.clone() {
        Ruling::Run => Admitted::Started { seq: session.log.head() },
        Ruling::Ask(_) => Admitted::Waiting(Box::new(LocatedCall { state: CallState::NeedsApproval, ..call.clone() })),
        Ruling::Refuse(outcome, text) => Admitted::Closed { outcome, text, seq: session.log.head() },
    }))
}
