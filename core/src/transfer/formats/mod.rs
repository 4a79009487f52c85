//! One reader for each format, and the choice between them.

pub mod agent_stream;
mod claude;
mod claude_agent;
mod claude_compaction;
mod claude_order;
mod claude_turns;
mod cline;
mod cline_calls;
mod cline_heading;
mod codex;
mod codex_item;
mod compose;
mod gemini_chat;
mod gemini_cli;
pub mod kept_changes;
mod links;
mod list;
mod opencode;
mod opencode_message;
mod pending;
mod pi;
mod pi_message;
mod pi_prompt;
pub mod request;

use super::contents::Contents;
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::word::words;

/// The fields under which a document holds its messages.
pub const LIST_KEYS: [&str; 6] = ["messages", "contents", "input", "history", "traj", "items"];

/// For the error that refuses any other input.
pub const KNOWN_FORMATS: &str = "Turnlog reads pi, Claude Code, Cline, Codex, Gemini CLI and opencode sessions, lists \
                                 of messages, request bodies and its own exports, as JSON or JSON Lines";

words! {
    /// A kind of input that `import` reads. docs/import.md describes each.
    pub enum ImportFormat {
        /// A session file of pi.
        Pi = "pi",
        /// A session file of Claude Code.
        ClaudeCode = "claude-code",
        /// The output of Claude Code with `--output-format stream-json`.
        ClaudeStream = "claude-stream-json",
        /// A rollout of Codex.
        Codex = "codex",
        /// A chat of Gemini CLI.
        GeminiCli = "gemini-cli",
        /// A list of messages in any dialect, or one message a line.
        Messages = "messages",
        /// A request's body in any dialect.
        Request = "request",
        /// What `export` wrote.
        Export = "turnlog",
        /// A log file of the file store.
        Log = "turnlog-log",
        /// The history of a task of Cline.
        Cline = "cline",
        /// What `opencode export` prints.
        Opencode = "opencode",
    }
}

/// Turns the values of one format into the steps of conversations.
pub trait FormatReader {
    fn value(&mut self, value: Json, out: &mut Contents);

    /// A list starts: alone, or as the last field so far of the object `head`.
    fn open(&mut self, _head: Json, _out: &mut Contents) {}

    /// The list ends, before the fields of `tail`.
    fn close(&mut self, _tail: Json, _out: &mut Contents) {}

    /// A value could not be read.
    fn lost(&mut self, _out: &mut Contents) {}

    /// The input has ended: writes out whatever is still pending.
    fn finish(&mut self, _out: &mut Contents) {}
}

impl ImportFormat {
    /// The format that this value belongs to, if it shows one. Any line may be the first: files get cut.
    pub(crate) fn of(value: &Json) -> Option<Self> {
        let [kind, message, payload, role] = value.fields(["type", "message", "payload", "role"]);
        let has = |key| value.has(key);
        let kind = kind.text();
        let has_message = matches!(&*kind, "user" | "assistant") && message.is_object();
        Some(match &*kind {
            "turnlog-export" => Self::Export,
            _ if has("turnlogFile") || (has("seq") && has("sum")) => Self::Log,
            "summary" | "last-prompt" if has("leafUuid") => Self::ClaudeCode,
            "file-history-snapshot" => Self::ClaudeCode,
            "session" if has("cwd") || has("version") || has("timestamp") => Self::Pi,
            "message" if message.is_object() && role.is_null() => Self::Pi,
            "session_meta" | "response_item" | "event_msg" | "turn_context" if payload.is_object() => Self::Codex,
            _ if has("parentUuid") => Self::ClaudeCode,
            _ if has("session_id") && (has_message || kind == "system") => Self::ClaudeStream,
            _ if has_message => Self::ClaudeCode,
            "" if has("sessionId") && (has("projectHash") || has("startTime")) => Self::GeminiCli,
            "user" | "gemini" if has("content") && has("timestamp") && role.is_null() => Self::GeminiCli,
            _ if opencode::is_own(value) => Self::Opencode,
            _ if cline::is_document(value) || cline::is_message(&value.first_item().or(value.clone())) => Self::Cline,
            _ if list::is_message(value) => Self::Messages,
            _ if value.is_array() => return list::is_message(&value.first_item()).then_some(Self::Messages),
            _ if request::body(value).is_some() => Self::Request,
            _ => return None,
        })
    }

    /// Whether each value is a record, so that a field such as `messages` means nothing special.
    pub(crate) fn is_records(self) -> bool {
        !matches!(self, Self::GeminiCli | Self::Cline | Self::Opencode | Self::Messages | Self::Request)
    }

    /// `None` for Turnlog's own formats, whose records are copied and not read.
    pub(crate) fn reader(self, dialect: Option<Dialect>) -> Option<Box<dyn FormatReader>> {
        Some(match self {
            Self::Pi => Box::<pi::Pi>::default(),
            Self::ClaudeCode | Self::ClaudeStream => Box::<claude::Claude>::default(),
            Self::Cline => Box::<cline::Cline>::default(),
            Self::Codex => Box::<codex::Codex>::default(),
            Self::GeminiCli => Box::<gemini_cli::GeminiCli>::default(),
            Self::Opencode => Box::<opencode::Opencode>::default(),
            Self::Messages | Self::Request => Box::new(list::Lists::new(dialect)),
            Self::Export | Self::Log => return None,
        })
    }
}

/// Replaces `field` if `value` is text that is not empty.
fn set_text(field: &mut Option<String>, value: &Json) {
    if let Some(text) = value.as_str().filter(|text| !text.is_empty() && field.as_deref() != Some(text)) {
        *field = Some(text.into_owned());
    }
}

/// Four counts of a usage object.
fn counts(usage: &Json, keys: [&str; 4]) -> [u64; 4] {
    usage.fields(keys).map(|count| count.count())
}

/// The text of content that is a string, or a list of parts in any dialect.
fn content_text(content: &Json) -> String {
    let part_text = |part: Json| part.as_string().or_else(|| part.get("text").as_string());
    content.as_string().unwrap_or_else(|| content.items().filter_map(part_text).collect::<Vec<_>>().join("\n"))
}
