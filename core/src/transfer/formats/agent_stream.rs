//! The streams of events that agent programs print while they run.

use super::pi_message::{parts, plain_id};
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::message::{Call, Part, PartKind, Role, ToolResult, join_text};
use crate::model::word::words;
use crate::provider::DEFAULT_DIALECT;
use crate::provider::dialect;

/// Every agent's messages are stored in this dialect, which can mark a result as an error.
pub const DIALECT: Dialect = DEFAULT_DIALECT;

words! {
    /// What an agent program prints.
    pub enum AgentStream {
        /// The events of `claude --output-format stream-json`.
        Claude = "claude",
        /// The events of `codex exec --json`.
        Codex = "codex",
        /// The events of `pi --mode json`.
        Pi = "pi",
        /// The whole output is the answer.
        Text = "text",
    }
}

/// What one line of a stream says.
#[derive(Default)]
pub struct StreamEvent {
    /// The id of the agent's session, if the line shows it.
    pub id: Json,
    pub messages: Vec<Json>,
    /// The answer so far.
    pub text: Option<String>,
    /// Whether the agent has now come to a result, good or bad.
    pub has_result: Option<bool>,
    /// `null` withdraws an earlier error.
    pub error: Option<Json>,
    /// A later event repeats this one in full, so it is not stored.
    pub is_redundant: bool,
}

impl AgentStream {
    pub(crate) fn read(self, event: &Json) -> StreamEvent {
        let mut parsed = StreamEvent::default();
        let kind = event.get("type");
        match self {
            Self::Claude => parsed.claude(&kind.text(), event),
            Self::Codex => parsed.codex(&kind.text(), event),
            Self::Pi => parsed.pi(&kind.text(), event),
            Self::Text => {}
        }
        parsed
    }
}

impl StreamEvent {
    fn claude(&mut self, kind: &str, event: &Json) {
        let [subtype, message, parent, result, errors] =
            event.fields(["subtype", "message", "parent_tool_use_id", "result", "errors"]);
        match kind {
            "system" if subtype.is("init") => self.id = event.get("session_id"),
            // What Claude Code tells itself in the user's role must not pass for the user's words.
            "user" if !message.get("content").items().any(|block| block.get("type").is("tool_result")) => {}
            // A sub-agent's messages are no part of this conversation.
            "assistant" | "user" if parent.is_null() => {
                self.messages.push(message.retain(|name| matches!(name, "role" | "content")));
            }
            "result" if event.get("is_error").is_true() => {
                // A session that cannot be found is reported as a result of no turns.
                self.has_result = Some(event.get("num_turns").as_u64() != Some(0));
                self.fail(result.present().or(errors.items().next()).unwrap_or(subtype));
            }
            "result" => {
                self.text = result.as_string();
                self.succeed();
            }
            _ => self.is_redundant = kind == "stream_event" || subtype.is("thinking_tokens"),
        }
    }

    fn codex(&mut self, kind: &str, event: &Json) {
        match kind {
            "thread.started" => self.id = event.get("thread_id"),
            "item.completed" => self.codex_item(&event.get("item")),
            "turn.completed" => self.succeed(),
            "turn.failed" => {
                self.has_result = Some(true);
                self.fail(event.get("error").get("message"));
            }
            "error" => self.fail(event.get("message")),
            _ => self.is_redundant = kind == "item.updated",
        }
    }

    fn codex_item(&mut self, item: &Json) {
        let [kind, id, text, status] = item.fields(["type", "id", "text", "status"]);
        if kind.is("agent_message") {
            self.text = text.as_string();
            self.add_message(Role::Assistant, &[Part::text(&text.text())]);
        } else if matches!(&*kind.text(), "command_execution" | "file_change" | "mcp_tool_call" | "web_search") {
            let input =
                item.retain(|name| ["command", "changes", "server", "tool", "arguments", "query"].contains(&name));
            let call = Call { id: id.text().into(), name: kind.text().into(), input, parses: true, route: None };
            self.add_message(Role::Assistant, &[Part::new(PartKind::Call(call))]);
            let outputs = item.fields(["aggregated_output", "error", "result", "status"]);
            let output = outputs.iter().find(|output| !output.is_null()).unwrap_or(&kind);
            let content = vec![Part::text(&output.as_str().unwrap_or(output.raw().into()))];
            self.add_result(&id, content, status.is("failed") || status.is("declined"));
        }
    }

    fn pi(&mut self, kind: &str, event: &Json) {
        match kind {
            "session" => self.id = event.get("id"),
            "message_end" => self.pi_message(&event.get("message")),
            _ => {
                let is_step = ["message_", "turn_", "tool_execution_"].iter().any(|step| kind.starts_with(step));
                self.is_redundant = is_step || kind == "agent_end";
            }
        }
    }

    fn pi_message(&mut self, message: &Json) {
        let [role, content, stop] = message.fields(["role", "content", "stopReason"]);
        let mut parts = parts(&content);
        // Reasoning is sealed by whichever provider pi called, and the stored dialect cannot carry that.
        parts.retain(|part| !matches!(part.kind, PartKind::Reasoning(_)));
        match &*role.text() {
            "assistant" => {
                self.text = Some(join_text(&parts, ""));
                self.add_message(Role::Assistant, &parts);
                self.succeed();
                self.has_result = Some(!stop.is("toolUse"));
                if stop.is("error") || stop.is("aborted") {
                    self.fail(message.get("errorMessage").present().unwrap_or(stop));
                }
            }
            "toolResult" => self.add_result(&message.get("toolCallId"), parts, message.get("isError").is_true()),
            role => self.is_redundant = role == "user",
        }
    }

    fn add_message(&mut self, role: Role, parts: &[Part]) {
        self.messages.extend(dialect::compose(DIALECT, role, parts));
    }

    fn add_result(&mut self, id: &Json, content: Vec<Part>, is_error: bool) {
        // pi's calls are read with this id too.
        let call_id = plain_id(id);
        self.add_message(
            Role::Tool,
            &[Part::new(PartKind::Result(ToolResult { call_id, name: None, content, is_error }))],
        );
    }

    fn succeed(&mut self) {
        (self.has_result, self.error) = (Some(true), Some(Json::NULL));
    }

    fn fail(&mut self, error: Json) {
        self.error = Some(if error.is_string() { error } else { Json::of("The agent reported a failure.") });
    }
}
