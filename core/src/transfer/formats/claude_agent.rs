//! The turns of one agent in a session of Claude Code: the main agent, or a sub-agent.

use rustc_hash::FxHashMap;

use super::claude_compaction::compact;
use super::claude_turns::{Link, TurnKind, Turns};
use super::links::Links;
use super::pending::{PENDING_BYTES_MAX, PartialResponse, Pending};
use super::set_text;
use crate::json::{Json, Object};
use crate::log::entry::Audience;
use crate::model::dialect::Dialect;
use crate::model::hash::hash;
use crate::model::item::{Origin, Stop, Usage};
use crate::model::message::{Part, PartKind};
use crate::model::usage::Charge;
use crate::provider::{self, response};
use crate::transfer::contents::{Contents, Details, ImportStepKind};

#[derive(Default)]
pub struct Agent {
    pub turns: Turns,
    pub pending: Pending,
    /// The id of the pending response.
    response_id: Json,
    /// The output of each earlier response, by a hash of its id and its input. A file may hold one in several places.
    billed: FxHashMap<u64, u64>,
    /// What that had for the pending response when it began.
    billed_before: Option<u64>,
    /// The line of a compaction whose summary has not come yet.
    pub boundary: Option<Json>,
}

impl Agent {
    fn start_turn(&mut self, kind: TurnKind, from: Option<u32>, out: &mut Contents) {
        self.pending.release(Dialect::Anthropic, out);
        self.turns.start(kind, from, out);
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
            let from = from.filter(|_| !id.is_null() && !is_api_error && self.response_id != id);
            self.start_turn(TurnKind::Messages, from, out);
            (self.boundary, self.response_id) = (None, id.clone());
            set_text(&mut out.header().model, &model);
        }
        let partial = self.pending.response.get_or_insert_with(|| {
            let origin = Origin { model: model.as_string(), ..Origin::default() };
            let details = Details { origin, ..Details::shown_to(is_api_error.then_some(Audience::User)) };
            PartialResponse { parts: Vec::new(), stamp: out.stamp, details }
        });
        // Each line repeats the usage so far, so the last one counts.
        let origin = &mut partial.details.origin;
        if let Some(own) = response::usage(Dialect::Anthropic, &usage).filter(|usage| usage.input > 0) {
            let key = hash(id.raw()) ^ own.input;
            if origin.usage.replace(own).is_none() {
                self.billed_before = self.billed.get(&key).copied().filter(|_| !id.is_null());
            }
            self.billed.insert(key, own.output.max(self.billed_before.unwrap_or(0)));
            origin.is_copy = self.billed_before.is_some();
            origin.rounds = match self.billed_before {
                None => provider::of(Dialect::Anthropic).rounds(message, &usage),
                Some(before) if before >= own.output => Vec::new(),
                Some(before) => vec![Charge::of(Usage { output: own.output - before, ..Usage::default() })],
            };
        }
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
        let last = self.turns.last();
        let returns = |from: u32| self.turns.get(from + 1).after != from && !self.turns.descends(last, from);
        let from = from.filter(|from| *from != last && (!is_result || returns(*from)));
        if from.is_some() || !(is_result || is_meta) {
            self.start_turn(TurnKind::Messages, from, out);
        }
        self.pending.after.push(step);
    }

    /// The user went back to the end of that turn, and has said nothing there yet.
    pub fn rewind(&mut self, to: u32, out: &mut Contents) {
        let (to, last) = (self.turns.behind_summary(to), self.turns.get(self.turns.last()));
        if to != self.turns.last() && !(last.kind == TurnKind::Rewind && last.after == to) {
            self.start_turn(TurnKind::Rewind, Some(to), out);
        }
    }

    pub fn compaction(&mut self, summary: Json, links: &mut Links<Link>, out: &mut Contents) {
        self.pending.release(Dialect::Anthropic, out);
        compact(&self.boundary.take().unwrap_or_default(), summary, &mut self.turns, links, out);
    }

    pub fn other(&mut self, kind: &str, subtype: &str, line: Json, out: &mut Contents) {
        match (kind, subtype) {
            ("system", "compact_boundary") => self.boundary = Some(line.clone()),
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
