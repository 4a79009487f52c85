//! Codex's rollouts.

use super::codex_item::{agent_message, as_sent, is_injected};
use super::compose::add_context;
use super::pending::{PENDING_BYTES_MAX, PartialResponse, Pending};
use super::{FormatReader, content_text, counts, set_text};
use crate::json::{Json, ToJson, clip_chars};
use crate::log::entry::Audience;
use crate::model::calendar::time_ms;
use crate::model::dialect::Dialect;
use crate::model::item::{Origin, Usage};
use crate::model::usage::Charge;
use crate::transfer::contents::{Contents, Details, Position};

const DIALECT: Dialect = Dialect::OpenAiResponses;
/// The items that Codex sends, beside messages, reasoning, calls and their outputs.
const OTHER_ITEMS: [&str; 5] =
    ["agent_message", "compaction", "compaction_summary", "configuration_update", "context_compaction"];
const UNSENT_ITEMS: [&str; 3] = ["ghost_snapshot", "compaction_trigger", "other"];
/// Bounds what one response accounts for, in a file of nothing but counts.
const UNANSWERED_MAX: usize = 1000;
const REPLIES_KEPT: usize = 3;
const REPLY_CHARS_MAX: usize = 1200;

/// A response stays pending with its outputs, because its usage comes before, between or after them, by version.
#[derive(Default)]
pub struct Codex {
    pending: Pending,
    /// The `ordinal` that would follow the last line's. A fork goes on with the numbers of its base.
    next_ordinal: Option<u64>,
    is_response_over: bool,
    /// Usage that came before its response.
    early_usage: Option<Usage>,
    /// Counts whose responses left no item. The next response accounts for them.
    unanswered: Vec<Charge>,
    /// What a `token_usage_record` counted, until a `token_count` repeats it. None does for a remote compaction.
    recorded: Option<Usage>,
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
        let [kind, time, payload, ordinal] = line.fields(["type", "timestamp", "payload", "ordinal"]);
        let ordinal = ordinal.as_u64().map(|ordinal| ordinal.saturating_add(1));
        let expected_ordinal = std::mem::replace(&mut self.next_ordinal, ordinal);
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
            "inter_agent_communication" => return self.item(agent_message(&payload), line, out),
            "session_meta" => read_meta(&payload, expected_ordinal, out),
            "turn_context" => {
                self.drop_early_usage(out);
                self.release(out);
                set_text(&mut out.header().model, &payload.get("model"));
            }
            "token_usage_record" => self.recorded = read_usage(&payload.get("usage")),
            _ => {}
        }
        self.keep(&kind, line, out);
    }

    fn finish(&mut self, out: &mut Contents) {
        self.drop_early_usage(out);
        self.release(out);
    }
}

impl Codex {
    fn release(&mut self, out: &mut Contents) {
        self.pending.release(DIALECT, out);
        self.is_response_over = false;
    }

    /// No response will claim it, but it was billed.
    fn drop_early_usage(&mut self, out: &mut Contents) {
        let charge = self.early_usage.take().map(|usage| Charge::of(usage).or_model(out.header().model.as_deref()));
        let pending = self.pending.response.as_mut().map(|response| &mut response.details.origin.rounds);
        let list = pending.unwrap_or(&mut self.unanswered);
        list.extend(charge.filter(|_| list.len() < UNANSWERED_MAX));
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
            return self.keep(&format!("response_item/{kind}"), line, out);
        }
        let audience = is_injected(&item).then_some(Audience::Model);
        let Some(item) = as_sent(&item, out.header()) else { return self.keep("base_instructions", line, out) };
        if role.is("assistant") || kind == "reasoning" || kind.ends_with("_call") {
            if self.is_response_over {
                self.release(out);
            }
            let response = self.pending.response.get_or_insert_with(|| {
                let (usage, rounds) = (self.early_usage.take(), std::mem::take(&mut self.unanswered));
                let origin = Origin { model: out.header().model.clone(), usage, rounds, ..Origin::default() };
                // The transcript shows a summary once, as its compaction.
                let audience = line.get("metadata").get("compaction_output").is_true().then_some(Audience::Model);
                let details = Details { origin, ..Details::shown_to(audience) };
                PartialResponse { parts: Vec::new(), stamp: out.stamp, details }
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
        } else if role.is_string() || OTHER_ITEMS.contains(&&*kind) {
            self.release(out);
            if role.is("user") || kind == "agent_message" {
                self.last_user_item = out.position();
            }
            // A rollback counts another agent's message as a turn, and no event announces it.
            if kind == "agent_message" {
                self.prompts.push(self.last_user_item);
            }
            out.message(DIALECT, item, Details::shown_to(audience));
        } else {
            if !UNSENT_ITEMS.contains(&&*kind) {
                out.note(&format!("An item of the kind {} is kept, but not sent.", clip_chars(&kind, 64).to_json()));
            }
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
            "task_started" => set_window(event, out),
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
        set_window(info, out);
        let [total, last] = info.fields(["total_token_usage", "last_token_usage"]);
        let usage = read_usage(&last);
        if usage.is_none() || (total == self.last_total && !total.is_null()) {
            return;
        }
        (self.last_total, self.recorded) = (total, None);
        self.drop_early_usage(out);
        match &mut self.pending.response {
            Some(PartialResponse { details, .. }) if details.origin.usage.is_none() => details.origin.usage = usage,
            _ => self.early_usage = usage,
        }
        self.is_response_over = self.pending.response.is_some();
    }

    fn compaction(&mut self, payload: &Json, out: &mut Contents) {
        let usage = self.early_usage.take().or(self.recorded.take());
        self.release(out);
        let [summary, history] = payload.fields(["message", "replacement_history"]);
        if history.items().next().is_none() {
            out.note_if_empty(&summary.as_string().unwrap_or_default());
        }
        let summary = summary.as_string().filter(|summary| !summary.trim().is_empty());
        let summary = summary.unwrap_or_else(|| "Codex compacted the earlier turns.".into());
        if !history.is_array() {
            let first_kept = out.position();
            out.compaction(summary, first_kept, None);
            return out.bill_compaction(usage);
        }
        out.restating_compaction(summary);
        out.bill_compaction(usage);
        // Any other provider cannot read an encrypted summary, and would see only prompts that look unanswered.
        let is_encrypted = history.items().any(|item| item.get("encrypted_content").is_string());
        let mut replies = (is_encrypted && !self.replies.is_empty()).then(|| {
            let opening = "The assistant's replies to the messages that follow are left out. The latest were:";
            self.replies.iter().fold(opening.to_owned(), |text, (_, words)| text + "\n- " + &words.to_json())
        });
        for item in history.items().filter(|item| !item.get("type").is_any(&UNSENT_ITEMS)) {
            if let Some(replies) = replies.take_if(|_| !item.get("role").is("developer")) {
                add_context(&replies, out);
            }
            if let Some(item) = as_sent(&item, out.header()) {
                out.message(DIALECT, item, Details::derived(Some(Audience::Model)));
            }
        }
    }
}

fn read_usage(usage: &Json) -> Option<Usage> {
    let [input, output, cached, reasoning] =
        counts(usage, ["input_tokens", "output_tokens", "cached_input_tokens", "reasoning_output_tokens"]);
    let cache_write = usage.get("cache_write_input_tokens").count();
    (input > 0).then_some(Usage { input, output, cached, reasoning, cache_write, cache_write_1h: 0 })
}

fn read_meta(meta: &Json, expected_ordinal: Option<u64>, out: &mut Contents) {
    let [id, prompt, plain, base] = meta.fields(["id", "base_instructions", "instructions", "history_base"]);
    let [base_id, end] = base.fields(["thread_id", "end_ordinal_exclusive"]);
    let follows_base =
        out.header().source.is_some() && (expected_ordinal.is_none() || expected_ordinal == end.as_u64());
    if base.is_object() && !follows_base {
        out.note(&format!(
            "The earlier history of this forked or reverted session lies in another file, and is missing here: the \
             lines of the rollout {} whose ordinal is below {}. Put those before this line, or import the file with \
             the turnlog binary from Codex's own folder. History cannot be put before a session's start, so choose \
             another thread then, or delete this session first.",
            clip_chars(base_id.raw(), 80),
            end.count()
        ));
    }
    let header = out.header();
    header.source = header.source.take().or(id.as_string());
    if let Some(system) = [prompt.get("text"), prompt, plain].iter().find(|text| text.is_string()) {
        header.system = system.detached();
    }
}

/// Codex keeps to a smaller window than the API allows.
fn set_window(fields: &Json, out: &mut Contents) {
    let header = out.header();
    header.window = fields.get("model_context_window").as_u64().or(header.window);
}
