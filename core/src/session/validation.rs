//! Has a tool's own validator check a call's input, before any policy or person sees the call.
//!
//! A validator may fill in defaults and transform values, and need not give the same twice. So the first result that a
//! caller is shown stands, and is recorded with the call's admission.

use super::admission::{Ruling, verdict_entry};
use super::calls::{LocatedCall, NOT_RUN};
use super::settings::StoredSettings;
use super::{Handle, Session};
use crate::effect::{Callback, FailureKind, Guard, Io};
use crate::error::Result;
use crate::json::{Json, clip_chars};
use crate::limits::MESSAGE_BYTES_MAX;
use crate::log::entry::{Draft, ToolOutcome, Verdict};
use crate::model::call::{CallState, PendingCall};
use crate::model::item::CallRef;
use crate::model::settings::Decision;

const ISSUES_MAX: usize = 20;
const ISSUE_CHARS_MAX: usize = 400;
const CHANGED: &str = "The tool now reads this input differently from when the call was first checked, so the call was \
                       not run. Make the call again.";

/// Whether this handle has a validator for the call's tool.
pub fn applies(handle: &Handle, settings: &StoredSettings, call: &LocatedCall) -> bool {
    let names = &handle.functions.validate;
    !names.is_empty() && call.call.parses && call.declared_name(settings).is_some_and(|name| names.contains(&name))
}

/// Sets the call's `checked` input, or gives the ruling that refuses it.
pub async fn validate(io: &Io, settings: &StoredSettings, call: &mut LocatedCall) -> std::result::Result<(), Ruling> {
    let invalid = |text: String| Err(Ruling::Refuse(ToolOutcome::InvalidInput, text));
    let unchecked = |why: &str| {
        let why = clip_chars(why, ISSUE_CHARS_MAX);
        invalid(format!("The call's input could not be checked, so it was not run: {why}"))
    };
    let name = call.declared_name(settings).unwrap_or_default();
    call.is_validated = true;
    let question = call.for_validator(&name);
    let timeout_ms = settings.tool(&name).and_then(|tool| tool.timeout_ms);
    let answer = match io.call(Callback::NeedsApproval, question, None, timeout_ms).await {
        Ok(json) => json.and_then(|json| Json::parse(json).ok()).unwrap_or_default(),
        Err(failure) if failure.kind == FailureKind::Aborted => {
            return Err(Ruling::Refuse(ToolOutcome::NotRun, NOT_RUN.into()));
        }
        Err(failure) => return unchecked(&failure.message),
    };
    let [issues, value] = answer.fields(["issues", "value"]);
    match (value.present(), &call.checked) {
        _ if !answer.is_object() => unchecked("its validator gave no answer"),
        _ if !issues.is_null() => invalid(explanation(&issues)),
        (Some(value), Some(earlier)) if !value.means(earlier) => invalid(CHANGED.into()),
        (Some(value), None) if value.bytes() > MESSAGE_BYTES_MAX as u64 => unchecked("it is too large to be stored"),
        (value, earlier) => {
            call.checked = earlier.clone().or(value);
            Ok(())
        }
    }
}

/// What the model is told of `[{ path?, message }]`.
fn explanation(issues: &Json) -> String {
    let mut text = String::from("The call's input is not valid, so it was not run.");
    for issue in issues.items().take(ISSUES_MAX) {
        let [path, message] = issue.fields(["path", "message"]);
        let mut line = String::new();
        for key in path.items() {
            line += &match key.as_str() {
                Some(key) if line.is_empty() => key.into_owned(),
                Some(key) => format!(".{key}"),
                None => format!("[{}]", key.raw()),
            };
        }
        line += if line.is_empty() { "" } else { ": " };
        line += &message.text();
        text += &format!("\n- {}", clip_chars(&line, ISSUE_CHARS_MAX));
    }
    if let more @ 1.. = issues.items().skip(ISSUES_MAX).count() {
        text += &format!("\n- and {more} more");
    }
    text + "\nCorrect the input and make the call again."
}

/// The pending calls with their checked input. One that is not valid is listed as new, so that nobody is asked to
/// approve it, and `runTools` refuses it.
pub async fn pending(handle: &Handle, io: &Io, mut session: Guard<'_, Session>) -> Result<Vec<PendingCall>> {
    // Each call that has been put to its validator, with whether it passed.
    let mut seen: Vec<(LocatedCall, bool)> = Vec::new();
    loop {
        let (settings, mut calls) = (session.settings(io).await?, session.pending_calls(io).await?);
        let (mut entries, mut shown, mut is_stale) = (Vec::new(), Vec::<(CallRef, Json)>::new(), false);
        for call in calls.iter_mut().filter(|call| call.state != CallState::Interrupted) {
            if call.checked.is_none() && applies(handle, &settings, call) {
                let Some((validated, is_valid)) = seen.iter().find(|(own, _)| own.place == call.place) else {
                    let is_valid = session.unlocked(io, validate(io, &settings, call)).await.is_ok();
                    seen.push((call.clone(), is_valid));
                    is_stale = true;
                    continue;
                };
                call.checked.clone_from(&validated.checked);
                if !is_valid {
                    call.state = CallState::New;
                } else if call.checked.is_some() && waits_for_a_person(&settings, call) {
                    // The approval may be given in another process, and must be of what is shown here.
                    entries.push(Draft::from(verdict_entry(call, Verdict::Asked, None)));
                }
            }
            shown.extend(call.checked.clone().map(|input| (call.place, input)));
        }
        if !is_stale && (entries.is_empty() || session.commit(io, entries).await?.is_some()) {
            session.own.shown_inputs = shown;
            return Ok(calls.iter().map(|call| call.listed_by(&session)).collect());
        }
    }
}

/// False for a call whose approval a framework asks for, in parts of its messages.
fn waits_for_a_person(settings: &StoredSettings, call: &LocatedCall) -> bool {
    let tool = call.declared_name(settings).and_then(|name| settings.tool(&name));
    call.state == CallState::NeedsApproval
        && (call.verdict.is_some() || tool.is_some_and(|tool| tool.gate == Decision::Ask))
}
