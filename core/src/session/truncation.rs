//! Notices that a host has cut the prompt without an error, and brings the session under what that host takes.

use super::Session;
use super::sent::RequestRef;
use crate::effect::Io;
use crate::error::Result;
use crate::log::entry::{Kind, MessageEntry, Remedy};
use crate::provider::Target;
use crate::provider::response::{Response, edits_context};
use crate::request::size::Count;

/// Half of the smallest window that hosts set by default.
const COUNT_MIN: u64 = 1024;

pub struct Cut {
    warning: String,
    remedy: Option<Remedy>,
}

/// Marks the count in `entries` if it is not of the whole request. Gives what is to be done if the prompt was cut.
pub async fn judge_count(
    session: &mut Session,
    io: &Io,
    response: &Response,
    request: Option<&RequestRef>,
    entries: &mut [MessageEntry],
) -> Result<Option<Cut>> {
    // The count of several steps is of a later request than ours.
    let (Some(request), Some(usage), [entry]) = (request, response.usage, entries) else { return Ok(None) };
    if !(COUNT_MIN..request.tokens).contains(&usage.input)
        || response.is_edited
        || request.one_off.is_detour()
        || !request.one_off.is_measurable()
    {
        return Ok(None);
    }
    let settings = session.settings(io).await?;
    let context = session.context(io, &settings).await?;
    let last = context.items.iter().rev().find_map(|item| item.origin.usage).map_or(u64::MAX, |usage| usage.input);
    // Nearly every count has grown about as much as its request, and needs no closer look.
    let has_grown = last < usage.input && usage.input >= last.midpoint(request.tokens);
    let target = session.target(&settings).ok().filter(|target| !has_grown && !edits_context(&target.extra));
    let Some(target) = target else { return Ok(None) };
    let state = session.log.state();
    let changes = state.settings.values().chain(state.remedies.iter().map(|(seq, _)| seq));
    let since = changes.fold(context.rewritten_at, |since, seq| since.max(*seq));
    if state.branch.last_message != request.basis.last || state.is_rewound(request.basis.last) {
        return Ok(None);
    }
    let items = [&context.preamble[..], &context.messages()].concat();
    let count = session.caches.request.judge_count(&target, &items, since, usage);
    // By our own measure, or by the caller's `countTokens`, the request itself has shrunk.
    if matches!(count, Count::Cut { taken, .. } if request.tokens < taken - taken / 10) {
        return Ok(None);
    }
    entry.origin.is_undercounted = count != Count::Whole;
    let Count::Cut { taken, fixed, is_repeated } = count else { return Ok(None) };
    // A limit that no request can meet would end the conversation for good.
    let can_fit = fixed < taken * 3 / 4 && session.caches.options(&settings)?.enabled;
    let outcome = if can_fit && !is_repeated {
        // One wrong count is a glitch, and a limit learnt from it would never be put to the test again.
        "If the next count falls short too, requests will be made smaller.".to_owned()
    } else if can_fit {
        format!("Requests to it are now kept under {taken} tokens. Set `window` to overrule that.")
    } else {
        "Compaction is off or cannot help: give the model a larger context at the host, or send less.".to_owned()
    };
    let warning = format!(
        "The host of {} counted {} tokens in a request of about {}, so it seems to have cut the prompt. {outcome}",
        request.model, usage.input, request.tokens
    );
    Ok(Some(Cut { warning, remedy: (can_fit && is_repeated).then(|| limit(&target, taken)) }))
}

/// The window that leaves `taken` tokens for the prompt.
fn limit(target: &Target, taken: u64) -> Remedy {
    let mut smaller = target.clone();
    smaller.profile.window = Some(taken);
    let window = Some(taken.saturating_add(smaller.output_reserve()));
    Remedy::Tokens { model: target.model.clone(), window, tokens_max: taken }
}

impl Cut {
    /// The response is stored by now, so nothing may fail its command. The next count would show the cut again.
    pub async fn report(self, session: &mut Session, io: &Io) {
        io.warn(self.warning);
        if let Some(remedy) = self.remedy
            && let Err(error) = session.commit_one(io, Kind::Remedy(remedy)).await
        {
            io.warn(format!("The lower limit could not be recorded: {}", error.message));
        }
    }
}
