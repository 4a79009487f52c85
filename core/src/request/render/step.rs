//! Puts the messages of one step in an order that the target takes.

use std::rc::Rc;

use super::assistant::Said;
use super::pair::{is_assistant, link};
use super::repair;
use super::replies::{Answer, Replies, is_result};
use super::view::{Draft, Writer};
use crate::model::dialect::Dialect;
use crate::model::item::Item;
use crate::model::message::{Part, PartKind, Role, join_text};
use crate::provider::profile::{Family, SystemMessages};

fn is_call(part: &Part) -> bool {
    matches!(part.kind, PartKind::Call(_))
}

impl Writer<'_> {
    pub(super) fn write_step(&mut self, step: &[Rc<Item>]) {
        let dialect = self.target.dialect;
        (self.view.state.step_start, self.view.state.step_blocks) = (self.view.messages.len(), 0);
        let (spoken, rest) = step.split_at(step.iter().take_while(|item| is_assistant(item)).count());
        let mut said = self.draft_assistant(spoken, &link(step));
        if dialect == Dialect::Anthropic {
            let only_results = !said.calls.is_empty() && rest.iter().all(|item| item.message.role == Role::Tool);
            self.pair_server_tools(&mut said.drafts, rest.is_empty() || only_results);
        }
        if dialect == Dialect::OpenAiResponses {
            self.link_items(&mut said.drafts);
        } else {
            self.drop_dangling_reasoning(&mut said.drafts);
        }
        if dialect == Dialect::Anthropic && self.target.profile.prefill && rest.is_empty() && said.calls.is_empty() {
            self.trim_prefill(&mut said.drafts);
        }
        if dialect == Dialect::OpenAiChat && self.target.profile.family == Family::Gpt {
            self.spread_calls(&mut said);
        }
        let replies = self.draft_replies(step, spoken.len(), &said);
        self.lay_out(said, replies);
        self.view.state.reasoning.is_unlinked &= rest.iter().all(|item| item.message.role == Role::Tool);
        self.shown.sort();
        let unsent = step.iter().map(|item| item.seq).filter(|seq| self.shown.binary_search(seq).is_err());
        self.view.left_out.extend(unsent);
        self.shown.clear();
    }

    fn lay_out<'a>(&mut self, mut said: Said<'a>, mut replies: Replies<'a>) {
        let is_in_place = self.are_in_place(&said, &replies);
        let last_answer = replies.answers.last().map(|answer| answer.item);
        let mut answers = Vec::new();
        if !is_in_place {
            answers = self.gather(&said, &mut replies);
        }
        let mut answers = answers.into_iter().peekable();
        match self.target.dialect {
            // Each chat message with calls needs its own results straight after it.
            Dialect::OpenAiChat => {
                for (index, draft) in said.drafts.chunks_mut(1).enumerate() {
                    self.emit_said(draft);
                    let is_own =
                        |answer: &Answer| said.calls.get(answer.call).is_some_and(|asked| asked.draft == index);
                    self.emit_answers(std::iter::from_fn(|| answers.next_if(is_own)).collect::<Vec<_>>());
                }
            }
            Dialect::Gemini => {
                self.shown
                    .extend(said.drafts.iter().filter(|draft| !draft.parts.is_empty()).map(|draft| draft.item.seq));
                self.emit_said(&mut join_model_turns(said.drafts));
            }
            _ => self.emit_said(&mut said.drafts),
        }
        self.emit_answers(answers.collect::<Vec<_>>());
        let with_answers = replies.drafts.iter().rposition(|draft| draft.parts.iter().any(is_result));
        let spilled = last_answer.map(|item| Draft { item, role: Role::User, source: None, parts: replies.spilled });
        if let Some(spilled) = spilled {
            replies.drafts.insert(with_answers.map_or(0, |last| last + 1), spilled);
        }
        for draft in replies.drafts.iter().filter(|draft| !draft.parts.is_empty()) {
            if draft.role == Role::System { self.emit_system(draft) } else { self.emit(draft) }
        }
    }

    /// Whether the results were stored just as the target wants them.
    fn are_in_place(&self, said: &Said, replies: &Replies) -> bool {
        let is_stored = |answer: &Answer| answer.item.answers.is_none() && self.target.is_native(answer.item);
        said.calls.iter().all(|asked| asked.answered.is_some()) && replies.answers.iter().all(is_stored) && {
            let holders = replies.drafts.iter().filter(|draft| draft.parts.iter().any(is_result)).count();
            let is_in_order = replies.answers.is_sorted_by_key(|answer| answer.call);
            let has_ids = said.calls.iter().all(|asked| !asked.call.id.is_empty());
            let suits_dialect = self.target.dialect != Dialect::Gemini || (holders <= 1 && (is_in_order || has_ids));
            suits_dialect && self.come_first(said, replies)
        }
    }

    /// Whether nothing stands between the calls and their results.
    fn come_first(&self, said: &Said, replies: &Replies) -> bool {
        let dialect = self.target.dialect;
        let is_answer = |draft: &Draft, part: &Part| match draft.role {
            Role::Tool => true,
            Role::User => is_result(part) && dialect != Dialect::AiSdk,
            Role::System | Role::Assistant => false,
        };
        let parts = replies.drafts.iter().flat_map(|draft| draft.parts.iter().map(move |part| (draft, part)));
        let mut rest = parts.skip_while(|(draft, part)| is_answer(draft, part));
        let last_said = said.drafts.iter().rposition(|draft| !draft.parts.is_empty());
        let is_adjacent =
            dialect != Dialect::OpenAiChat || said.calls.iter().all(|asked| Some(asked.draft) == last_said);
        is_adjacent && !rest.any(|(_, part)| is_result(part))
    }

    /// Takes the results out of their messages, closes the calls that have none, and sorts them as the calls are.
    fn gather<'a>(&mut self, said: &Said<'a>, replies: &mut Replies<'a>) -> Vec<Answer<'a>> {
        let are_split = self.target.dialect == Dialect::Gemini
            && replies.answers.windows(2).any(|two| two[0].item.seq != two[1].item.seq);
        let are_misplaced = are_split || !self.come_first(said, replies);
        let mut answers = std::mem::take(&mut replies.answers);
        // What the engine wrote, or what is being translated, has no place of its own to be moved from.
        if let Some(answer) = answers
            .iter()
            .rfind(|answer| are_misplaced && answer.item.answers.is_none() && self.target.is_native(answer.item))
        {
            self.report(answer.item.seq, repair::MOVED_RESULT);
        }
        for draft in &mut replies.drafts {
            draft.parts.retain(|part| !is_result(part));
        }
        for (call, asked) in said.calls.iter().enumerate().filter(|(_, asked)| asked.answered.is_none()) {
            answers.push(Answer { item: asked.item, part: self.close(asked), call });
        }
        answers.sort_by_key(|answer| answer.call);
        answers
    }

    fn emit_said(&mut self, drafts: &mut [Draft]) {
        self.sign_first_call(drafts);
        for draft in drafts.iter().filter(|draft| !draft.parts.is_empty()) {
            if !self.view.state.has_user && self.needs_opener(draft) {
                self.open_with_user(draft.item.seq);
            }
            self.emit(draft);
        }
    }

    /// Providers accept a greeting of the assistant's as the first message, but do not promise to.
    fn needs_opener(&self, draft: &Draft) -> bool {
        let is_translated = draft.source.is_none() && self.view.state.last_role.is_none();
        match self.target.dialect {
            Dialect::Anthropic | Dialect::AiSdk => is_translated,
            Dialect::Gemini => is_translated || draft.parts.iter().any(is_call),
            Dialect::OpenAiChat => self.target.profile.alternate_roles,
            Dialect::OpenAiResponses => false,
        }
    }

    fn emit_answers(&mut self, answers: Vec<Answer>) {
        let stand_alone = matches!(self.target.dialect, Dialect::OpenAiChat | Dialect::OpenAiResponses);
        for run in answers.chunk_by(|_, _| !stand_alone) {
            let parts: Vec<_> = run.iter().map(|answer| answer.part.clone()).collect();
            self.shown.extend(run.iter().map(|answer| answer.item.seq));
            self.emit(&Draft { item: run[0].item, role: Role::Tool, source: None, parts });
        }
    }

    fn emit_system(&mut self, draft: &Draft) {
        let is_anthropic = self.target.dialect == Dialect::Anthropic;
        let may_stand = match (self.target.profile.system_messages, self.view.state.last_role) {
            _ if self.target.dialect == Dialect::Gemini => false,
            (SystemMessages::Never, _) => false,
            (_, None) => !is_anthropic,
            (SystemMessages::Anywhere, _) | (SystemMessages::AfterUser, Some(Role::User | Role::System)) => true,
            (SystemMessages::AfterUser, Some(Role::Tool)) => is_anthropic,
            _ => false,
        };
        if may_stand {
            return self.emit(draft);
        }
        let text = join_text(&draft.parts, "\n");
        if draft.parts.iter().any(|part| part.kind == PartKind::Opaque) {
            self.report(draft.item.seq, repair::FOREIGN_PART);
        }
        if !text.is_empty() {
            self.report(draft.item.seq, repair::SYSTEM_AS_USER);
            let parts = vec![Part::text(&format!("<system>\n{text}\n</system>"))];
            self.emit(&Draft { item: draft.item, role: Role::User, source: None, parts });
        }
    }
}

/// Gemini wants calls straight after a user's turn, and other dialects spread one response over several messages.
fn join_model_turns(drafts: Vec<Draft>) -> Vec<Draft> {
    let has_calls = drafts.iter().any(|draft| draft.parts.iter().any(is_call));
    let mut joined: Vec<Draft> = Vec::new();
    for draft in drafts.into_iter().filter(|draft| !draft.parts.is_empty()) {
        match joined.last_mut() {
            Some(last) if has_calls && last.source.is_none() && draft.source.is_none() => {
                last.parts.extend(draft.parts)
            }
            _ => joined.push(draft),
        }
    }
    joined
}
