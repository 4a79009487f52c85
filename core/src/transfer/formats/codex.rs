//! Codex's rollouts.

use super::pending::{PENDING_BYTES_MAX, PartialResponse, Pending};
use super::{FormatReader, content_text, counts, set_text};
use crate::json::{Json, ToJson, clip_chars};
use crate::log::entry::Audience;
use crate::model::calendar::time_ms;
use crate::model::dialect::Dialect;
use crate::model::item::{Origin, Usage};
use crate::transfer::contents::{Contents, Details, ImportStep, Position};

const DIALECT: Dialect = Dialect::OpenAiResponses;
const REPLIES_KEPT: usize = 3;
const REPLY_CHARS_MAX: usize = 1200;

/// A response stays pending with its outputs, because its usage comes before, between or after them, by version.
#[derive(Default)]
pub struct Codex {
    pending: Pending,
    /// A system message that comes first outlives every compaction, and Codex's developer message must not: its
    /// compactions write a new one. So it waits for the message after it.
    opening: Option<ImportStep>,
    has_messages: bool,
    is_response_over: bool,
    /// Usage that came before its response.
    early_usage: Option<Usage>,
    /// Codex repeats its token counts. Only one with a new total is new.
    last_total: Json,
    last_user_item: Position,
    prompts: Vec<Position>,
    /// While just one event has announced the last prompt: whether that was `item_completed`.
    announced_as_item: Option<bool>,
    /// The assistant's last words in each of the latest turns, by the place of the turn's prompt.
    replies: Vec<(Position, String)>,
}

impl FormatReader for Codex {
    fn value(&mut self, line: Json, out: &mut Contents) {
        let [kind, time, payload] = line.fields(["type", "timestamp", "payload"]);
        out.stamp.time_ms = time_ms(&time);
        let kind = kind.text();
        self.pending.bytes += line.raw().len();
        if self.pending.bytes > PENDING_BYTES_MAX {
            self.release(out);
        }
        match &*kind {
            "response_item" => return self.item(payload, line, out),
            "event_msg" => return self.event(&payload, line, out),
            "compacted" => return self.compaction(&payload, out),
            "session_meta" => {
                let [id, base, plain] = payload.fields(["id", "base_instructions", "instructions"]);
                let header = out.header();
                header.source = header.source.take().or(id.as_string());
                if let Some(system) = [base.get("text"), base, plain].iter().find(|text| text.is_string()) {
                    header.system = system.detached();
                }
            }
            "turn_context" => {
                self.release(out);
                self.early_usage = None;
                set_text(&mut out.header().model, &payload.get("model"));
            }
            _ => {}
        }
        self.keep(&kind, line, out);
    }

    fn finish(&mut self, out: &mut Contents) {
        self.release(out);
        if let Some(step) = self.opening.take() {
            out.push(step);
        }
    }
}

impl Codex {
    fn release(&mut self, out: &mut Contents) {
        self.pending.release(DIALECT, out);
        self.is_response_over = false;
    }

    fn keep(&mut self, kind: &str, line: Json, out: &mut Contents) {
        self.pending.after.push(out.kept(kind, line));
        if self.pending.response.is_none() {
            self.release(out);
        }
    }

    fn item(&mut self, item: Json, line: Json, out: &mut Contents) {
        let [kind, role] = item.fields(["type", "role"]);
        let kind = kind.text();
        if role.is_string() && !matches!(&*kind, "message" | "") && !item.get("content").is_null() {
            out.unknown_message(&kind);
            self.keep(&format!("response_item/{kind}"), line, out);
        } else if role.is("assistant") || kind == "reasoning" || kind.ends_with("_call") {
            if self.is_response_over {
                self.release(out);
            }
            let response = self.pending.response.get_or_insert_with(|| {
                let origin =
                    Origin { model: out.header().model.clone(), usage: self.early_usage.take(), ..Origin::default() };
                PartialResponse {
                    parts: Vec::new(),
                    stamp: out.stamp,
                    details: Details { origin, ..Details::default() },
                }
            });
            response.parts.push(item.clone());
            if role.is("assistant") {
                self.replies.pop_if(|(prompt, _)| *prompt == self.last_user_item);
                self.replies.drain(..self.replies.len().saturating_sub(REPLIES_KEPT - 1));
                let words = content_text(&item.get("content"));
                self.replies.push((self.last_user_item, clip_chars(&words, REPLY_CHARS_MAX).into()));
            }
        } else if kind.ends_with("_output") {
            self.pending.after.push(out.checked(out.stamp, DIALECT, item, Details::default()));
            self.is_response_over = true;
        } else if role.is_string() || kind == "compaction" {
            self.release(out);
            if role.is("user") {
                self.last_user_item = out.position();
            }
            let audience = is_injected(&item).then_some(Audience::Model);
            let step = out.checked(out.stamp, DIALECT, item, Details::shown_to(audience));
            if !std::mem::replace(&mut self.has_messages, true) && role.is("developer") {
                self.opening = Some(step);
            } else {
                out.push(step);
                self.finish(out);
            }
        } else {
            self.keep(&format!("response_item/{kind}"), line, out);
        }
    }

    fn event(&mut self, event: &Json, line: Json, out: &mut Contents) {
        let kind = event.get("type");
        match &*kind.text() {
            "token_count" => return self.count(&event.get("info"), out),
            // These repeat items for the display.
            "user_message" => return self.count_prompt(false),
            "item_completed" if event.get("item").get("type").is("UserMessage") => self.count_prompt(true),
            "agent_message" | "agent_reasoning" | "agent_reasoning_raw_content" => return,
            "thread_name_updated" => set_text(&mut out.header().title, &event.get("thread_name")),
            "thread_rolled_back" => {
                self.release(out);
                let turns = event.get("num_turns").count().min(self.prompts.len() as u64) as usize;
                if let Some(first_undone) = self.prompts.drain(self.prompts.len() - turns..).next() {
                    self.replies.clear();
                    out.branch(first_undone);
                }
            }
            _ => {}
        }
        self.keep(&format!("event_msg/{}", kind.text()), line, out);
    }

    /// Paginated rollouts announce a prompt in another event than older ones, and some in both.
    fn count_prompt(&mut self, as_item: bool) {
        if self.announced_as_item.take() != Some(!as_item) || self.prompts.last() != Some(&self.last_user_item) {
            self.prompts.push(self.last_user_item);
            self.announced_as_item = Some(as_item);
        }
    }

    fn count(&mut self, info: &Json, out: &mut Contents) {
        let [total, last, window] = info.fields(["total_token_usage", "last_token_usage", "model_context_window"]);
        let [input, output, cached, reasoning] =
            counts(&last, ["input_tokens", "output_tokens", "cached_input_tokens", "reasoning_output_tokens"]);
        if input == 0 || (total == self.last_total && !total.is_null()) {
            return;
        }
        self.last_total = total;
        out.header().window = window.as_u64().or(out.header().window);
        let usage = Some(Usage { input, output, cached, reasoning });
        match &mut self.pending.response {
            Some(PartialResponse { details, .. }) if details.origin.usage.is_none() => details.origin.usage = usage,
            _ => self.early_usage = usage,
        }
        self.is_response_over = self.pending.response.is_some();
    }

    fn compaction(&mut self, payload: &Json, out: &mut Contents) {
        self.release(out);
        self.early_usage = None;
        let [summary, history] = payload.fields(["message", "replacement_history"]);
        // A history that replaces the context holds the summary too, if there is one.
        let summary = summary.as_string().filter(|summary| !summary.is_empty() && !history.is_array());
        let mut summary =
            summary.unwrap_or_else(|| "Codex compacted the earlier turns into the messages that follow.".into());
        // Any other provider cannot read an encrypted summary, and would see only prompts that look unanswered.
        if history.items().any(|item| item.get("encrypted_content").is_string()) && !self.replies.is_empty() {
            summary += " The assistant's replies to them are left out. The latest were:";
            self.replies.iter().for_each(|(_, words)| summary += &format!("\n- {}", words.to_json()));
        }
        let first_kept = out.position();
        out.compaction(summary, first_kept, None);
        for item in history.items().filter(|item| !item.get("type").is("ghost_snapshot")) {
            out.message(DIALECT, item, Details::derived(Some(Audience::Model)));
        }
    }
}

/// Codex gives the model its surroundings in messages that nobody typed.
fn is_injected(item: &Json) -> bool {
    const OPENINGS: [&str; 3] = ["\"<environment_context>", "\"<user_instructions>", "\"# AGENTS.md instructions"];
    let [role, content] = item.fields(["role", "content"]);
    let text = content.first_item().get("text");
    role.is("developer") || OPENINGS.iter().any(|opening| text.raw().starts_with(opening))
}
