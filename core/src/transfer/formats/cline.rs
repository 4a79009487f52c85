//! Cline's task histories: Anthropic's messages with fields of Cline's own, whichever provider it called.
//!
//! The extension writes a list, and the command line a document around one. A response waits for the message after it,
//! because only the results there show which of its words were calls.

use super::cline_calls::{self, Answers, is_injected, text_of};
use super::{FormatReader, counts, set_text};
use crate::json::{Json, Object};
use crate::log::entry::Audience;
use crate::model::calendar::time_ms;
use crate::model::dialect::Dialect;
use crate::model::hash::hash;
use crate::model::item::{Origin, Stop, Usage};
use crate::provider::dialect::shared::text_block;
use crate::transfer::contents::{Contents, Details, Stamp};

#[derive(Default)]
pub struct Cline {
    response: Option<Response>,
    /// It comes from the command line, whose results are never text.
    is_document: bool,
    /// The size of the last request, since the last summary.
    last_input: u64,
    /// Cline has dropped turns from its requests, so its counts no longer measure this history.
    is_truncated: bool,
    has_messages: bool,
}

struct Response {
    blocks: Vec<Json>,
    stamp: Stamp,
    origin: Origin,
}

pub fn is_document(value: &Json) -> bool {
    let [session, updated, messages] = value.fields(["sessionId", "updated_at", "messages"]);
    session.is_string() && updated.is_string() && messages.is_array()
}

/// Whether a message has more than one of Cline's marks, or the one that nothing else has.
pub fn is_message(value: &Json) -> bool {
    let [role, content, time, model] = value.fields(["role", "content", "ts", "modelInfo"]);
    let has = |opening| content.items().any(|block| text_of(&block).starts_with(opening));
    let marks = [time.as_u64().is_some(), has("<task>"), has("<environment_details>")];
    (role.is("user") && marks.into_iter().filter(|mark| *mark).count() > 1)
        || (role.is("assistant") && model.is_object())
}

impl FormatReader for Cline {
    fn value(&mut self, value: Json, out: &mut Contents) {
        let messages = value.get("messages").or(value.clone());
        if messages.is_array() {
            self.open(value, out);
            messages.items().for_each(|message| self.message(message, out));
        } else {
            self.message(value, out);
        }
    }

    fn open(&mut self, head: Json, out: &mut Contents) {
        if self.has_messages {
            self.finish(out);
            out.start_next();
        }
        *self = Self { is_document: head.is_object(), ..Self::default() };
        self.close(head, out);
    }

    fn close(&mut self, fields: Json, out: &mut Contents) {
        let [session, system] = fields.fields(["sessionId", "system_prompt"]);
        set_text(&mut out.header().source, &session);
        if system.is_string() {
            out.header().system = system.detached();
        }
    }

    fn finish(&mut self, out: &mut Contents) {
        let Some(response) = self.response.take() else { return };
        let results = cline_calls::shown_to_user(&response.blocks);
        response.write(out);
        write_user(&results, Details::derived(Some(Audience::Model)), out);
    }
}

impl Cline {
    fn message(&mut self, message: Json, out: &mut Contents) {
        let [role, content, time, model, metrics, is_summary] =
            message.fields(["role", "content", "ts", "modelInfo", "metrics", "isSummary"]);
        out.stamp.time_ms = time_ms(&time);
        if !std::mem::replace(&mut self.has_messages, true) {
            // A list has no id. Its first message holds the time, and Cline rewrites later ones when a task resumes.
            out.header().source.get_or_insert_with(|| format!("{:016x}", hash(message.raw())));
        }
        if is_summary.is_true() {
            out.note("The messages that this summary stands for are sent too.");
        }
        let blocks: Vec<Json> =
            if content.is_string() { vec![text_block(&content)] } else { content.items().map(cleaned).collect() };
        let is_readable = content.is_string() || content.is_array();
        if role.is("user") && is_readable {
            return self.user(blocks, out);
        }
        if let Some(response) = self.response.take() {
            response.write(out);
        }
        if role.is("assistant") && is_readable {
            let origin = Origin {
                model: set_model(&model, out),
                usage: self.usage(&metrics, out),
                is_undercounted: self.is_truncated,
                stop: stop(&blocks),
                ..Origin::default()
            };
            self.response = Some(Response { blocks, stamp: out.stamp, origin });
        } else {
            out.message(Dialect::Anthropic, message, Details::default());
        }
    }

    fn user(&mut self, mut blocks: Vec<Json>, out: &mut Contents) {
        if let Some(mut response) = self.response.take() {
            let Answers { results, summary, rest } =
                cline_calls::pair(&mut response.blocks, blocks, self.is_document, out);
            response.write(out);
            write_user(&results, Details::default(), out);
            if let Some(summary) = summary {
                let first_kept = out.position();
                out.compaction(
                    summary,
                    first_kept,
                    Some(std::mem::take(&mut self.last_input)).filter(|input| *input > 0),
                );
                self.is_truncated = false;
            }
            blocks = rest;
        }
        let is_typed = !blocks.iter().all(is_injected);
        write_user(&blocks, if is_typed { Details::default() } else { Details::derived(Some(Audience::Model)) }, out);
    }

    fn usage(&mut self, metrics: &Json, out: &mut Contents) -> Option<Usage> {
        let [prompt, output, cached, _] = counts(&metrics.get("tokens"), ["prompt", "completion", "cached", ""]);
        // Cline adds the two to get a request's size.
        let input = Some(prompt.saturating_add(cached)).filter(|input| *input > 0)?;
        if input < std::mem::replace(&mut self.last_input, input) / 3 * 2 && !self.is_truncated {
            self.is_truncated = true;
            out.note(
                "Cline's request shrinks here, so it left out older turns. Another file says which, and Turnlog sends \
                 them all until it compacts.",
            );
        }
        Some(Usage { input, output, cached, ..Usage::default() })
    }
}

impl Response {
    fn write(self, out: &mut Contents) {
        let message = Object::new().field("role", "assistant").field("content", &self.blocks).json();
        let step =
            out.checked(self.stamp, Dialect::Anthropic, message, Details { origin: self.origin, ..Details::default() });
        out.push(step);
    }
}

fn write_user(blocks: &[Json], details: Details, out: &mut Contents) {
    if !blocks.is_empty() {
        out.message(Dialect::Anthropic, Object::new().field("role", "user").field("content", blocks).json(), details);
    }
}

/// Without the fields that Cline takes off before it sends a block, and that Anthropic refuses.
fn cleaned(block: Json) -> Json {
    let own: &[&str] = match &*block.get("type").text() {
        "thinking" | "redacted_thinking" => &["call_id", "summary"],
        "tool_result" => &["call_id", "name"],
        _ => &["call_id", "reasoning_details", "signature"],
    };
    if block.entries().any(|(key, _)| own.contains(&&*key)) { block.retain(|key| !own.contains(&key)) } else { block }
}

fn stop(blocks: &[Json]) -> Option<Stop> {
    let text = text_of(blocks.last()?);
    let (_, cause) = text.strip_suffix(']')?.rsplit_once("[Response interrupted by ")?;
    [("user", Stop::Aborted), ("API Error", Stop::Error)].iter().find(|(own, _)| *own == cause).map(|(_, stop)| *stop)
}

/// Makes the response's model the session's, and gives it.
fn set_model(info: &Json, out: &mut Contents) -> Option<String> {
    let model = info.first_of(&["modelId", "id"]).as_string().filter(|model| !model.is_empty())?;
    out.header().dialect = Some(match &*info.first_of(&["providerId", "provider"]).text() {
        "anthropic" | "claude-code" => Dialect::Anthropic,
        "" | "bedrock" | "vertex" if model.contains("claude") => Dialect::Anthropic,
        "gemini" | "vertex" => Dialect::Gemini,
        "openai-native" | "openai-codex" => Dialect::OpenAiResponses,
        _ => Dialect::OpenAiChat,
    });
    out.header().model = Some(model.clone());
    Some(model)
}
