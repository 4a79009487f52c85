//! pi's session files: a list in the first generation, a tree since.

use super::compose::dialect_of;
use super::links::Links;
use super::pi_message::{read_harness_message, read_message, read_usage};
use super::pi_prompt::Versions;
use super::{FormatReader, set_text};
use crate::json::Json;
use crate::log::entry::Audience;
use crate::model::calendar::time_ms;
use crate::transfer::contents::{Contents, Details, Position};

/// The steps that one line gave.
#[derive(Default, Clone, Copy)]
struct Span {
    start: Position,
    end: Position,
    /// The version of the settings after it.
    settings: u32,
}

#[derive(Default)]
pub struct Pi {
    links: Links<Span>,
    /// Where each line since the header starts. The first generation points at lines by their index.
    starts: Vec<Position>,
    first_kept: Position,
    settings: Versions,
    /// Where the last response starts, while only its results follow it.
    last_response: Option<Position>,
    /// The last response that was taken back, with its results.
    omitted: Span,
}

impl FormatReader for Pi {
    fn value(&mut self, line: Json, out: &mut Contents) {
        let [kind, id, parent, time, message] = line.fields(["type", "id", "parentId", "timestamp", "message"]);
        let kind = kind.text();
        out.stamp.time_ms = time_ms(&time);
        if kind == "session" {
            return self.header(&id, line, out);
        }
        self.follow(&id, &parent, &line, out);
        let start = out.position();
        if id.is_null() {
            self.starts.push(start);
        }
        let role = message.get("role");
        let is_system = kind == "message" && role.is("system");
        if matches!(&*kind, "message" | "custom_message" | "branch_summary" | "compaction") && !role.is("toolResult") {
            self.last_response = role.is("assistant").then_some(start);
        }
        let is_read = match &*kind {
            _ if is_system => {
                self.settings.apply(&message, false, out.header());
                false
            }
            "context_edit" => {
                self.edit(&line, out);
                false
            }
            "message" => read_message(&message, Details::default(), out),
            "custom_message" => read_harness_message("custom", &line, out),
            "branch_summary" => read_harness_message("branchSummary", &line, out),
            "compaction" => self.compaction(&line, out),
            "model_change" => {
                set_model(&line, out);
                false
            }
            "session_info" => {
                set_text(&mut out.header().title, &line.get("name"));
                false
            }
            _ => false,
        };
        if !is_read {
            if let Some(role) = role.as_str().filter(|_| !is_system) {
                out.unknown_message(if kind == "message" { &role } else { &kind });
            }
            out.keep(&kind, line);
        }
        self.settings.follow_model(out.header());
        self.links.insert(&id, Span { start, end: out.position(), settings: self.settings.current }, out);
    }

    fn lost(&mut self, out: &mut Contents) {
        self.starts.push(out.position());
    }
}

impl Pi {
    fn header(&mut self, id: &Json, line: Json, out: &mut Contents) {
        if out.header().source.as_ref().is_some_and(|source| !id.is(source)) {
            *self = Self::default();
            out.start_next();
        }
        set_text(&mut out.header().source, id);
        set_text(&mut out.header().title, &line.get("title"));
        set_model(&line, out);
        self.starts = vec![out.position()];
        out.keep("session", line);
    }

    fn follow(&mut self, id: &Json, parent: &Json, line: &Json, out: &mut Contents) {
        let from = if !parent.is_null() {
            self.links.parent(parent, out)
        } else {
            let is_new_root = !id.is_null() && !self.links.is_empty() && line.has("parentId");
            is_new_root.then_some(Span::default())
        };
        if let Some(from) = from.filter(|from| from.end != out.position()) {
            out.branch(from.end);
            self.settings.return_to(from.settings, out.header());
            self.last_response = None;
        }
    }

    /// pi takes back a response that failed or overflowed before it tries again. Entries never change, so an
    /// extension's edit of anything else cannot be followed.
    fn edit(&mut self, line: &Json, out: &mut Contents) {
        let omitted = self.links.get(&line.get("targetId")).filter(|_| line.get("replacement").is_null());
        match omitted.map(|span| span.start) {
            Some(start) if self.last_response.take_if(|last| *last == start).is_some() => {
                self.omitted = Span { start, end: out.position(), ..Span::default() };
                out.branch(start);
            }
            Some(start) if (self.omitted.start..self.omitted.end).contains(&start) => {}
            _ => out.note("This edit of an earlier message is kept, but the message is sent as it was."),
        }
    }

    fn compaction(&mut self, line: &Json, out: &mut Contents) -> bool {
        let [summary, id, index, tail, tokens] =
            line.fields(["summary", "firstKeptEntryId", "firstKeptEntryIndex", "retainedTail", "tokensBefore"]);
        let Some(summary) = summary.as_string() else {
            out.damaged("This compaction has no summary, so the messages before it stay in the context.");
            return false;
        };
        let by_index = || self.starts.get(usize::try_from(index.as_u64()?).ok()?).copied();
        let by_id = self.links.get(&id).map(|span| span.start);
        let keeps_none = tail.is_array() || (id.is_string() && id == line.get("id"));
        match keeps_none.then(|| out.position()).or(by_id).or_else(by_index) {
            Some(first_kept) => self.first_kept = first_kept,
            None => out.damaged("The first entry that this compaction keeps is missing, so it keeps them all."),
        }
        out.compaction(summary, self.first_kept, tokens.as_u64());
        out.bill_compaction(read_usage(&line.get("usage")));
        if let Some(checkpoint) = line.get("systemMessage").present() {
            self.settings.apply(&checkpoint, true, out.header());
        }
        for message in tail.items() {
            read_message(&message, Details::derived(Some(Audience::Model)), out);
        }
        true
    }
}

fn set_model(line: &Json, out: &mut Contents) {
    let [provider, model] = line.fields(["provider", "modelId"]);
    if model.is_string() {
        set_text(&mut out.header().model, &model);
        out.header().dialect = Some(dialect_of(&provider.text()));
    }
}
