//! Puts the messages of one step in an order that the target takes.

use std::rc::Rc;

use super::pair::{is_assistant, link};
use super::pass::Pass;
use super::replies::{self, SentResult, UserSide};
use super::{assistant, calls, results};
use crate::model::item::Item;
use crate::model::message::{Part, PartKind, Role, join_text};
use crate::provider::Target;
use crate::provider::dialect::is_blank;
use crate::provider::history::{AssistantSide, Fix, Outgoing};
use crate::provider::profile::SystemMessages;
use crate::provider::rules::{Opener, ResultPlace, SystemRole};

pub fn write_step(pass: &mut Pass, step: &[Rc<Item>]) {
    (pass.output.progress.step_start, pass.output.progress.step_blocks) = (pass.output.messages.len(), 0);
    let (spoken, rest) = step.split_at(step.iter().take_while(|item| is_assistant(item)).count());
    let mut said = assistant::mend(pass, spoken, &link(step));
    assistant::arrange(pass, &mut said, rest);
    let replies = replies::mend(pass, step, spoken.len(), &said);
    lay_out(pass, said, replies);
    pass.output.progress.reasoning.is_left_out &= rest.iter().all(|item| item.message.role == Role::Tool);
    pass.shown.sort_unstable();
    let unsent = step.iter().map(|item| item.seq).filter(|seq| pass.shown.binary_search(seq).is_err());
    pass.output.left_out.extend(unsent);
    pass.shown.clear();
}

fn lay_out<'a>(pass: &mut Pass, mut said: AssistantSide<'a>, mut replies: UserSide<'a>) {
    let is_in_place = are_in_place(pass, &said, &replies);
    let last_result = replies.results.last().map(|result| result.item);
    let results = if is_in_place { Vec::new() } else { gather(pass, &said, &mut replies) };
    let mut results = results.into_iter().peekable();
    if pass.rules.results.place == ResultPlace::AfterEachMessage {
        for (index, message) in said.messages.chunks_mut(1).enumerate() {
            emit_said(pass, message);
            let is_own = |result: &SentResult| said.calls.get(result.call).is_some_and(|sent| sent.message == index);
            emit_results(pass, std::iter::from_fn(|| results.next_if(is_own)).collect());
        }
    } else if pass.rules.turns.joins_response {
        let sent = said.messages.iter().filter(|message| !message.parts.is_empty());
        pass.shown.extend(sent.map(|message| message.item.seq));
        let mut joined = join_response(pass, said.messages);
        emit_said(pass, &mut joined);
    } else {
        emit_said(pass, &mut said.messages);
    }
    emit_results(pass, results.collect());
    let with_results = replies.messages.iter().rposition(|message| message.parts.iter().any(Part::is_result));
    let spilled = last_result.map(|item| Outgoing { item, role: Role::User, source: None, parts: replies.spilled });
    if let Some(spilled) = spilled {
        replies.messages.insert(with_results.map_or(0, |last| last + 1), spilled);
    }
    for message in replies.messages.iter().filter(|message| !message.parts.is_empty()) {
        if message.role == Role::System { emit_system(pass, message) } else { pass.emit(message) }
    }
}

/// Whether the results were stored just as the target wants them.
fn are_in_place(pass: &Pass, said: &AssistantSide, replies: &UserSide) -> bool {
    let is_stored = |result: &SentResult| result.item.answers.is_none() && pass.target.is_native(result.item);
    said.calls.iter().all(|sent| sent.answered.is_some() || sent.may_stay_open())
        && replies.results.iter().all(is_stored)
        && {
            let messages_with_results =
                replies.messages.iter().filter(|message| message.parts.iter().any(Part::is_result)).count();
            let is_in_order = replies.results.is_sorted_by_key(|result| result.call);
            let has_ids = said.calls.iter().all(|sent| !sent.call.id.is_empty());
            let are_together = pass.rules.results.place != ResultPlace::OneMessage || messages_with_results <= 1;
            let can_be_paired = !pass.rules.pairs_by_name || is_in_order || has_ids;
            are_together && can_be_paired && come_first(pass, said, replies)
        }
}

/// Whether nothing stands between the calls and their results.
fn come_first(pass: &Pass, said: &AssistantSide, replies: &UserSide) -> bool {
    let is_of_results = |message: &Outgoing, part: &Part| match message.role {
        Role::Tool => true,
        Role::User => part.is_result() && pass.rules.results.in_user_message && pass.target.profile.user_after_result,
        Role::System | Role::Assistant => false,
    };
    let parts = replies.messages.iter().flat_map(|message| message.parts.iter().map(move |part| (message, part)));
    let mut rest = parts.skip_while(|(message, part)| is_of_results(message, part));
    let last_said = said.messages.iter().rposition(|message| !message.parts.is_empty());
    let is_adjacent = pass.rules.results.place != ResultPlace::AfterEachMessage
        || said.calls.iter().all(|sent| Some(sent.message) == last_said);
    is_adjacent && !rest.any(|(_, part)| part.is_result())
}

/// Takes the results out of their messages, closes the calls that have none, and sorts them as the calls are.
fn gather<'a>(pass: &mut Pass, said: &AssistantSide<'a>, replies: &mut UserSide<'a>) -> Vec<SentResult<'a>> {
    let are_split = pass.rules.results.place == ResultPlace::OneMessage
        && replies.results.windows(2).any(|two| two[0].item.seq != two[1].item.seq);
    let are_misplaced = are_split || !come_first(pass, said, replies);
    let mut results = std::mem::take(&mut replies.results);
    // A result that the engine wrote, or one that is being translated, does not count as moved.
    if let Some(result) = results
        .iter()
        .rfind(|result| are_misplaced && result.item.answers.is_none() && pass.target.is_native(result.item))
    {
        pass.report(result.item.seq, Fix::MovedResult);
    }
    for message in &mut replies.messages {
        message.parts.retain(|part| !part.is_result());
    }
    for (call, sent) in
        said.calls.iter().enumerate().filter(|(_, sent)| sent.answered.is_none() && !sent.may_stay_open())
    {
        results.push(SentResult { item: sent.item, part: results::close(pass, sent), call });
    }
    results.sort_by_key(|result| result.call);
    results
}

fn emit_said(pass: &mut Pass, messages: &mut [Outgoing]) {
    calls::sign_first_call(pass, messages);
    for message in messages.iter().filter(|message| !message.parts.is_empty()) {
        if !pass.output.progress.has_user && needs_opener(pass, message) {
            pass.open_with_user(message.item.seq);
        }
        if pass.target.profile.text_with_calls { pass.emit(message) } else { emit_apart(pass, message) }
    }
}

/// Gives the message's text a turn of its own, before its calls.
fn emit_apart(pass: &mut Pass, message: &Outgoing) {
    let (text, rest): (Vec<_>, Vec<_>) =
        message.parts.iter().cloned().partition(|part| matches!(part.kind, PartKind::Text(_)));
    if text.is_empty() || !rest.iter().any(Part::is_call) {
        return pass.emit(message);
    }
    pass.report(message.item.seq, Fix::TextBeforeCalls);
    let with = |parts| Outgoing { item: message.item, role: message.role, source: None, parts };
    pass.emit(&with(text));
    pass.interrupt(message.item.seq);
    pass.emit(&with(rest));
}

fn needs_opener(pass: &Pass, message: &Outgoing) -> bool {
    let is_translated = message.source.is_none() && pass.output.progress.last_role.is_none();
    match pass.rules.turns.opener {
        _ if !pass.target.profile.assistant_first => true,
        Opener::Never => false,
        Opener::IfTranslated => is_translated,
        Opener::IfTranslatedOrCalling => is_translated || message.parts.iter().any(Part::is_call),
        Opener::IfRolesAlternate => pass.target.profile.alternate_roles,
    }
}

fn emit_results(pass: &mut Pass, results: Vec<SentResult>) {
    let provider = pass.provider;
    for run in results.chunk_by(|result, _| !provider.stands_alone(&result.part)) {
        let parts: Vec<_> = run.iter().map(|result| result.part.clone()).collect();
        pass.shown.extend(run.iter().map(|result| result.item.seq));
        pass.emit(&Outgoing { item: run[0].item, role: Role::Tool, source: None, parts });
    }
}

/// Whether the parts of a system message say nothing, so that it only sets something, such as the effort.
fn is_setting(parts: &[Part]) -> bool {
    parts.iter().all(|part| match &part.kind {
        PartKind::Text(text) => is_blank(text),
        kind => *kind == PartKind::Opaque && part.raw.is_null(),
    })
}

pub fn is_taken_setting(target: &Target, item: &Item) -> bool {
    is_setting(&item.message.parts)
        && target.is_native(item)
        && target.provider().stands_anywhere(target, &item.message)
}

fn emit_system(pass: &mut Pass, message: &Outgoing) {
    let only_sets = is_setting(&message.parts) && message.parts.iter().any(|part| part.kind == PartKind::Opaque);
    if only_sets && pass.provider.stands_anywhere(pass.target, &message.item.message) {
        return pass.emit_between_turns(message);
    }
    let role = pass.rules.turns.system_role;
    let may_stand = match (pass.target.profile.system_messages, pass.output.progress.last_role) {
        _ if role == SystemRole::Absent || only_sets => false,
        (SystemMessages::Never, _) => false,
        (_, None) => role != SystemRole::BeforeAssistant,
        (SystemMessages::Anywhere, _) | (SystemMessages::AfterUser, Some(Role::User | Role::System)) => true,
        (SystemMessages::AfterUser, Some(Role::Tool)) => role == SystemRole::BeforeAssistant,
        _ => false,
    };
    if may_stand {
        return pass.emit(message);
    }
    let text = join_text(&message.parts, "\n");
    if message.parts.iter().any(|part| part.kind == PartKind::Opaque) {
        pass.report(message.item.seq, Fix::SystemSetting);
    }
    if !text.is_empty() {
        pass.report(message.item.seq, Fix::SystemAsUser);
        let parts = vec![Part::text(&format!("<system>\n{text}\n</system>"))];
        pass.emit(&Outgoing { item: message.item, role: Role::User, source: None, parts });
    }
}

/// Joins the translated messages of a response that has calls, since other dialects spread one over several.
fn join_response<'a>(pass: &mut Pass, messages: Vec<Outgoing<'a>>) -> Vec<Outgoing<'a>> {
    let has_calls = messages.iter().any(|message| message.parts.iter().any(Part::is_call));
    let mut joined: Vec<Outgoing> = Vec::new();
    for message in messages.into_iter().filter(|message| !message.parts.is_empty()) {
        match joined.last_mut() {
            Some(last) if has_calls && last.source.is_none() && message.source.is_none() => {
                last.parts.extend(message.parts)
            }
            Some(last) if has_calls && pass.provider.joins_own_messages() => {
                pass.report(message.item.seq, Fix::JoinedResponse);
                last.source = None;
                last.parts.extend(message.parts)
            }
            _ => joined.push(message),
        }
    }
    joined
}
