//! Claude Code's session files and its stream-json output.
//!
//! A response is spread over a line for each block, with results in between, so it is held until the next one starts.
//! Parallel calls fork the parent links, so only a prompt or a response in the place of an earlier one is a branch.

use super::held::{HELD_BYTES_MAX, Held, Response};
use super::links::Links;
use super::{Reader, content_text, set_text};
use crate::json::{Json, Object};
use crate::log::entry::Audience;
use crate::model::calendar::time_ms;
use crate::model::dialect::Dialect;
use crate::model::hash::hash;
use crate::model::item::{Origin, Stop};
use crate::model::message::{Part, PartKind};
use crate::provider::response;
use crate::transfer::imported::{Details, Imported, Position, StepKind};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

#[derive(Default, Clone, Copy)]
struct Node {
    agent: u32,
    /// How many of the agent's turns had started by the end of this line.
    turns: u32,
    /// Tells a line that a resumed session wrote again from one that only shares its id.
    digest: u32,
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
struct Agent {
    turns: Vec<Turn>,
    held: Held,
    /// Of the held response.
    response_id: Json,
    /// The metadata of a compaction whose summary has not come yet.
    boundary: Option<Json>,
}

#[derive(Default)]
pub struct Claude {
    links: Links<Node>,
    /// By the number of their conversation.
    agents: BTreeMap<usize, Agent>,
    named: FxHashMap<u64, usize>,
    /// The file is one sub-agent's own.
    is_sidechain_file: bool,
    has_conversation: bool,
    last_sidechain: Option<usize>,
    /// The session that the main agent's latest message names.
    session: Json,
}

impl Reader for Claude {
    fn value(&mut self, line: Json, out: &mut Imported) {
        let [
            kind,
            subtype,
            id,
            parent,
            time,
            message,
            sidechain,
            agent_id,
            caller,
            session,
            stream_session,
            meta,
            summary,
            error,
        ] = line.fields([
            "type",
            "subtype",
            "uuid",
            "parentUuid",
            "timestamp",
            "message",
            "isSidechain",
            "agentId",
            "parent_tool_use_id",
            "sessionId",
            "session_id",
            "isMeta",
            "isCompactSummary",
            "isApiErrorMessage",
        ]);
        let digest = hash(message.raw()) as u32;
        if !id.is_null() && self.links.get(&id).is_some_and(|earlier| earlier.digest == digest) {
            return out.note("It repeats an earlier line, and is imported once.");
        }
        out.stamp.time_ms = time_ms(&time);
        let kind = kind.text();
        let from = parent.clone().present().and_then(|parent| self.links.parent(&parent, out));
        let name = if sidechain.is_true() { Some(agent_id) } else { caller.present() };
        let restarts = name.is_none() && self.restarts(&line, &kind, &parent, &session);
        self.choose_agent(name, &id, from, parent.is_null() && kind == "user", out);
        if out.header().source.is_none() {
            set_text(&mut out.header().source, &session.or(stream_session));
        }
        let from = from.filter(|from| from.agent as usize == out.current).map(|from| from.turns);
        let from = from.or(restarts.then_some(0));
        let agent = self.agents.entry(out.current).or_default();
        let bytes = line.raw().len();
        let is_message = message.is_object() && matches!(&*kind, "user" | "assistant");
        match &*kind {
            "assistant" if is_message => agent.response(&message, error.is_true(), from, out),
            "user" if is_message && (summary.is_true() || agent.boundary.is_some()) => {
                agent.compaction(&message, &mut self.links, out);
            }
            "user" if is_message => agent.user(message, meta.is_true(), from, out),
            _ => {
                if message.get("role").is_string() {
                    out.unknown_message(&kind);
                }
                if kind == "last-prompt"
                    && line.get("rewound").is_true()
                    && let Some(leaf) = self.links.get(&line.get("leafUuid"))
                    && leaf.agent as usize == out.current
                {
                    agent.rewind(leaf.turns, out);
                }
                agent.other(&kind, &subtype.text(), line, out);
            }
        }
        agent.release_if_due(bytes, out);
        let turns = from.filter(|_| !is_message).unwrap_or(agent.turns.len() as u32);
        self.links.insert(&id, Node { agent: out.current as u32, turns, digest }, out);
    }

    fn finish(&mut self, out: &mut Imported) {
        while let Some((number, mut agent)) = self.agents.pop_last() {
            out.current = number;
            agent.held.release(Dialect::Anthropic, out);
        }
    }
}

impl Claude {
    /// Whether a line of the main agent is a first prompt again. Streams have no links, and joined files have several
    /// sessions, so neither starts over.
    fn restarts(&mut self, line: &Json, kind: &str, parent: &Json, session: &Json) -> bool {
        if !matches!(kind, "user" | "assistant") {
            return false;
        }
        let is_same_session = std::mem::replace(&mut self.session, session.clone()) == *session;
        kind == "user" && is_same_session && parent.is_null() && line.has("parentUuid")
    }

    /// `name` is `None` for the main agent, and null for a sub-agent of version 1, which only links tell apart.
    fn choose_agent(&mut self, name: Option<Json>, id: &Json, from: Option<Node>, is_root: bool, out: &mut Imported) {
        if !self.has_conversation && !id.is_null() {
            (self.has_conversation, self.is_sidechain_file) = (true, name.is_some());
        }
        let Some(name) = name.filter(|_| !self.is_sidechain_file) else {
            out.current = 0;
            return;
        };
        let linked = from.map(|from| from.agent as usize).filter(|agent| *agent != 0);
        let known = match name.as_str() {
            Some(name) => self.named.get(&hash(&name)).copied(),
            None => linked.or(self.last_sidechain.filter(|_| !is_root)),
        };
        match known {
            Some(number) => out.current = number,
            None => {
                let name = name.as_string().unwrap_or_else(|| (out.started + 1).to_string());
                out.start_subagent(&name);
                self.named.insert(hash(&name), out.current);
            }
        }
        self.last_sidechain = Some(out.current);
    }
}

impl Agent {
    fn start_turn(&mut self, is_response: bool, out: &mut Imported) {
        self.held.release(Dialect::Anthropic, out);
        self.turns.push(Turn { start: out.position(), is_response, is_rewind: false, after: self.turns.len() as u32 });
    }

    fn release_if_due(&mut self, bytes: usize, out: &mut Imported) {
        self.held.bytes += bytes;
        if self.held.response.is_none() || self.held.bytes > HELD_BYTES_MAX {
            self.held.release(Dialect::Anthropic, out);
        }
    }

    fn response(&mut self, message: &Json, is_api_error: bool, from: Option<u32>, out: &mut Imported) {
        let [id, model, content, usage, stop] = message.fields(["id", "model", "content", "usage", "stop_reason"]);
        // Claude Code writes some replies itself, under a model named `<synthetic>`.
        let model = if model.raw().starts_with("\"<") { Json::NULL } else { model };
        if id.is_null() || self.held.response.is_none() || self.response_id != id {
            // Without ids, the lines of one response cannot be told from a second response.
            let from = from.filter(|_| !id.is_null() && !is_api_error);
            let replaced = from.and_then(|from| self.replaced(from, true));
            self.start_turn(true, out);
            self.branch(replaced, out);
            (self.boundary, self.response_id) = (None, id);
            set_text(&mut out.header().model, &model);
        }
        let held = self.held.response.get_or_insert_with(|| {
            let origin = Origin { model: model.as_string(), ..Origin::default() };
            let details = Details { origin, ..Details::shown_to(is_api_error.then_some(Audience::User)) };
            Response { pieces: Vec::new(), stamp: out.stamp, details }
        });
        // Each line repeats the usage so far, so the last one counts.
        let origin = &mut held.details.origin;
        origin.usage = response::usage(Dialect::Anthropic, &usage).filter(|usage| usage.input > 0).or(origin.usage);
        let stop = stop.as_str().map(|stop| response::stop(Dialect::Anthropic, &stop));
        origin.stop = is_api_error.then_some(Stop::Error).or(stop).or(origin.stop);
        if content.is_string() {
            held.pieces.push(Object::new().field("type", "text").field("text", &content).json());
        }
        held.pieces.extend(content.items());
    }

    fn user(&mut self, message: Json, is_meta: bool, from: Option<u32>, out: &mut Imported) {
        let details = Details::shown_to(is_meta.then_some(Audience::Model));
        let step = out.checked(out.stamp, Dialect::Anthropic, message, details);
        let is_result = match &step.kind {
            StepKind::Message(read) => matches!(read.message.parts[..], [Part { kind: PartKind::Result(_), .. }, ..]),
            StepKind::Kept { line, .. } => line.get("content").first_item().get("type").is("tool_result"),
            _ => false,
        };
        // A result starts a branch only to return to its call, after another terminal has written to the same file.
        let returns = |from: &u32| {
            self.turns.get(*from as usize).is_some_and(|next| next.after != *from) && !self.descends_from(*from)
        };
        let replaced = from.filter(|from| !is_result || returns(from)).and_then(|from| self.replaced(from, false));
        if replaced.is_some() || !(is_result || is_meta) {
            self.start_turn(false, out);
        }
        self.branch(replaced, out);
        self.held.after.push(step);
    }

    fn descends_from(&self, turns: u32) -> bool {
        let mut at = self.turns.len() as u32;
        while at > turns {
            at = self.turns[at as usize - 1].after;
        }
        at == turns
    }

    /// The user went back to the end of the first `turns` turns, and has said nothing there yet.
    fn rewind(&mut self, turns: u32, out: &mut Imported) {
        let is_done = self.turns.last().is_some_and(|last| last.is_rewind && last.after == turns);
        if let Some(start) = self.turns.get(turns as usize).map(|next| next.start).filter(|_| !is_done) {
            self.start_turn(false, out);
            self.branch(Some((start, turns)), out);
            self.turns.last_mut().into_iter().for_each(|turn| turn.is_rewind = true);
        }
    }

    /// Makes the turn that just started take the place of an earlier one.
    fn branch(&mut self, replaced: Option<(Position, u32)>, out: &mut Imported) {
        if let (Some((start, after)), Some(turn)) = (replaced, self.turns.last_mut()) {
            out.branch(start);
            turn.after = after;
        }
    }

    /// Where the turn of this kind starts that already follows the first `turns` turns, if one does, and `turns`.
    fn replaced(&self, turns: u32, is_response: bool) -> Option<(Position, u32)> {
        let next = self.turns.get(turns as usize)?;
        (next.is_response == is_response || next.after != turns).then_some((next.start, turns))
    }

    fn compaction(&mut self, message: &Json, links: &mut Links<Node>, out: &mut Imported) {
        self.start_turn(false, out);
        let [tokens, stream_tokens, preserved] =
            self.boundary.take().unwrap_or_default().fields(["preTokens", "pre_tokens", "preservedSegment"]);
        let head = links.get(&preserved.get("headUuid")).filter(|head| head.agent as usize == out.current);
        let first_kept = head.and_then(|head| self.turns.get((head.turns as usize).checked_sub(1)?));
        let first_kept = first_kept.map_or(out.position(), |turn| turn.start);
        // The preserved lines move behind the summary, so whatever names the last of them follows the compaction.
        let tail = preserved.get("tailUuid");
        if let Some(node) = links.get(&tail).filter(|node| node.agent as usize == out.current) {
            links.insert(&tail, Node { turns: self.turns.len() as u32, ..node }, out);
        }
        out.counts.user_messages += 1;
        out.compaction(content_text(&message.get("content")), first_kept, tokens.as_u64().or(stream_tokens.as_u64()));
    }

    fn other(&mut self, kind: &str, subtype: &str, line: Json, out: &mut Imported) {
        match (kind, subtype) {
            ("system", "compact_boundary") => {
                self.boundary = Some(line.first_of(&["compactMetadata", "compact_metadata"]))
            }
            ("system", "init") => set_text(&mut out.header().model, &line.get("model")),
            ("custom-title", _) => set_text(&mut out.header().title, &line.get("customTitle")),
            ("ai-title" | "summary", _) if out.kept.get("custom-title").is_none() => {
                set_text(&mut out.header().title, &line.first_of(&["aiTitle", "summary"]));
            }
            ("attachment", _) => {
                // What the user types while a tool runs reaches the model this way, and has no line of its own.
                let [kind, prompt] = line.get("attachment").fields(["type", "prompt"]);
                if kind.is("queued_command") && !prompt.is_null() {
                    let message = Object::new().field("role", "user").field("content", &prompt).json();
                    self.held.after.push(out.checked(out.stamp, Dialect::Anthropic, message, Details::derived(None)));
                }
            }
            ("user" | "assistant", _) => out.damaged("It has no message."),
            _ => {}
        }
        self.held
            .after
            .push(out.kept(&if subtype.is_empty() { kind.to_owned() } else { format!("{kind}/{subtype}") }, line));
    }
}
