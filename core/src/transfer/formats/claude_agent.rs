//! The turns of one agent in a session of Claude Code: the main agent, or a sub-agent.

use super::links::Links;
use super::pending::{PENDING_BYTES_MAX, PartialResponse, Pending};
use super::{content_text, set_text};
use crate::json::{Json, Object};
use crate::log::entry::Audience;
use crate::model::dialect::Dialect;
use crate::model::item::{Origin, Stop};
use crate::model::message::{Part, PartKind};
use crate::provider::response;
use crate::transfer::contents::{Contents, Details, ImportStepKind, Position};

/// What is remembered of a line, for the lines that name it as their parent.
#[derive(Default, Clone, Copy)]
pub struct Link {
    pub agent: u32,
    /// How many of the agent's turns had started by the end of this line.
    pub turns: u32,
    /// Tells a line that a resumed session wrote again from one that only shares its id.
    pub digest: u32,
}

/// A prompt, a compaction, or a response with its results.
struct Turn {
    start: Position,
    is_response: bool,
    /// It holds no message.
    is_rewind: bool,
    /// The number of turns that it continues from.
    after: u32,
}

#[derive(Default)]
pub struct Agent {
    turns: Vec<Turn>,
    pub pending: Pending,
    /// The id of the pending response.
    response_id: Json,
    /// The metadata of a compaction whose summary has not come yet.
    pub boundary: Option<Json>,
}

impl Agent {
    pub fn turn_count(&self) -> u32 {
        self.turns.len() as u32
    }

    fn start_turn(&mut self, is_response: bool, out: &mut Contents) {
        self.pending.release(Dialect::Anthropic, out);
        self.turns.push(Turn { start: out.position(), is_response, is_rewind: false, after: self.turn_count() });
    }

    pub fn release_if_due(&mut self, bytes: usize, out: &mut Contents) {
        self.pending.bytes += bytes;
        if self.pending.response.is_none() || self.pending.bytes > PENDING_BYTES_MAX {
            self.pending.release(Dialect::Anthropic, out);
        }
    }

    pub fn response(&mut self, message: &Json, is_api_error: bool, from: Option<u32>, out: &mut Contents) {
        let [id, model, content, usage, stop] = message.fields(["id", "model", "content", "usage", "stop_reason"]);
        // Claude Code writes some replies itself, under a model named `<synthetic>`.
        let model = if model.raw().starts_with("\"<") { Json::NULL } else { model };
        if id.is_null() || self.pending.response.is_none() || self.response_id != id {
            // Without ids, the lines of one response cannot be told from a second response.
            let from = from.filter(|_| !id.is_null() && !is_api_error);
            let replaced = from.and_then(|from| self.replaced(from, true));
            self.start_turn(true, out);
            self.branch(replaced, out);
            (self.boundary, self.response_id) = (None, id);
            set_text(&mut out.header().model, &model);
        }
        let partial = self.pending.response.get_or_insert_with(|| {
            let origin = Origin { model: model.as_string(), ..Origin::default() };
            let details = Details { origin, ..Details::shown_to(is_api_error.then_some(Audience::User)) };
            PartialResponse { parts: Vec::new(), stamp: out.stamp, details }
        });
        // Each line repeats the usage so far, so the last one counts.
        let origin = &mut partial.details.origin;
        origin.usage = response::usage(Dialect::Anthropic, &usage).filter(|usage| usage.input > 0).or(origin.usage);
        let stop = stop.as_str().map(|stop| response::stop(Dialect::Anthropic, &stop));
        origin.stop = is_api_error.then_some(Stop::Error).or(stop).or(origin.stop);
        if content.is_string() {
            partial.parts.push(Object::new().field("type", "text").field("text", &content).json());
        }
        partial.parts.extend(content.items());
    }

    pub fn user(&mut self, message: Json, is_meta: bool, from: Option<u32>, out: &mut Contents) {
        let details = Details::shown_to(is_meta.then_some(Audience::Model));
        let step = out.checked(out.stamp, Dialect::Anthropic, message, details);
        let is_result = match &step.kind {
            ImportStepKind::Message(parsed) => {
                matches!(parsed.message.parts[..], [Part { kind: PartKind::Result(_), .. }, ..])
            }
            ImportStepKind::Kept { line, .. } => line.get("content").first_item().get("type").is("tool_result"),
            _ => false,
        };
        // A result normally follows its call. It starts a branch only if another terminal wrote to the file in between.
        let returns = |from: &u32| {
            self.turns.get(*from as usize).is_some_and(|next| next.after != *from) && !self.descends_from(*from)
        };
        let replaced = from.filter(|from| !is_result || returns(from)).and_then(|from| self.replaced(from, false));
        if replaced.is_some() || !(is_result || is_meta) {
            self.start_turn(false, out);
        }
        self.branch(replaced, out);
        self.pending.after.push(step);
    }

    fn descends_from(&self, turns: u32) -> bool {
        let mut at = self.turn_count();
        while at > turns {
            at = self.turns[at as usize - 1].after;
        }
        at == turns
    }

    /// The user went back to the end of the first `turns` turns, and has said nothing there yet.
    pub fn rewind(&mut self, turns: u32, out: &mut Contents) {
        let is_done = self.turns.last().is_some_and(|last| last.is_rewind && last.after == turns);
        if let Some(start) = self.turns.get(turns as usize).map(|next| next.start).filter(|_| !is_done) {
            self.start_turn(false, out);
            self.branch(Some((start, turns)), out);
            if let Some(turn) = self.turns.last_mut() {
                turn.is_rewind = true;
            }
        }
    }

    /// Makes the turn that just started take the place of an earlier one.
    fn branch(&mut self, replaced: Option<(Position, u32)>, out: &mut Contents) {
        if let (Some((start, after)), Some(turn)) = (replaced, self.turns.last_mut()) {
            out.branch(start);
            turn.after = after;
        }
    }

    /// If a new turn after the first `turns` turns takes the place of an earlier one: where that one starts, and `turns`.
    fn replaced(&self, turns: u32, is_response: bool) -> Option<(Position, u32)> {
        let next = self.turns.get(turns as usize)?;
        (next.is_response == is_response || next.after != turns).then_some((next.start, turns))
    }

    pub fn compaction(&mut self, message: &Json, links: &mut Links<Link>, out: &mut Contents) {
        self.start_turn(false, out);
        let [tokens, stream_tokens, preserved] =
            self.boundary.take().unwrap_or_default().fields(["preTokens", "pre_tokens", "preservedSegment"]);
        let head = links.get(&preserved.get("headUuid")).filter(|head| head.agent as usize == out.current);
        let first_kept = head.and_then(|head| self.turns.get((head.turns as usize).checked_sub(1)?));
        let first_kept = first_kept.map_or(out.position(), |turn| turn.start);
        // The preserved lines move behind the summary, so whatever names the last of them follows the compaction.
        let tail = preserved.get("tailUuid");
        if let Some(node) = links.get(&tail).filter(|node| node.agent as usize == out.current) {
            links.insert(&tail, Link { turns: self.turn_count(), ..node }, out);
        }
        out.counts.user_messages += 1;
        out.compaction(content_text(&message.get("content")), first_kept, tokens.as_u64().or(stream_tokens.as_u64()));
    }

    pub fn other(&mut self, kind: &str, subtype: &str, line: Json, out: &mut Contents) {
        match (kind, subtype) {
            ("system", "compact_boundary") => {
                self.boundary = Some(line.first_of(&["compactMetadata", "compact_metadata"]))
            }
            ("system", "init") => set_text(&mut out.header().model, &line.get("model")),
            ("custom-title", _) => set_text(&mut out.header().title, &line.get("customTitle")),
            ("ai-title" | "summary", _) if !out.kept.contains_key("custom-title") => {
                set_text(&mut out.header().title, &line.first_of(&["aiTitle", "summary"]));
            }
            ("attachment", _) => {
                // What the user types while a tool runs reaches the model this way, and has no line of its own.
                let [kind, prompt] = line.get("attachment").fields(["type", "prompt"]);
                if kind.is("queued_command") && !prompt.is_null() {
                    let message = Object::new().field("role", "user").field("content", &prompt).json();
                    self.pending.after.push(out.checked(
                        out.stamp,
                        Dialect::Anthropic,
                        message,
                        Details::derived(None),
                    ));
                }
            }
            ("user" | "assistant", _) => out.damaged("It has no message."),
            _ => {}
        }
        let name = if subtype.is_empty() { kind.to_owned() } else { format!("{kind}/{subtype}") };
        self.pending.after.push(out.kept(&name, line));
    }
}
