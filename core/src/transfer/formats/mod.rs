//! One reader for each format, and the choice between them.

mod claude;
mod codex;
mod gemini_chat;
mod gemini_cli;
mod held;
mod links;
mod list;
mod pi;
mod pi_prompt;
mod request;

pub use self::pi::parts as pi_parts;
use super::imported::Imported;
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::word::words;

/// The fields under which a document holds its messages.
pub const LIST_KEYS: [&str; 6] = ["messages", "contents", "input", "history", "traj", "items"];

words! {
    pub enum Format {
        Pi = "pi",
        ClaudeCode = "claude-code",
        ClaudeStream = "claude-stream-json",
        Codex = "codex",
        GeminiCli = "gemini-cli",
        Messages = "messages",
        Request = "request",
        Export = "turnlog",
        Log = "turnlog-log",
    }
}

pub trait Reader {
    fn value(&mut self, value: Json, out: &mut Imported);

    /// A list starts: alone, or as the last field so far of the object `head`.
    fn open(&mut self, _head: Json, _out: &mut Imported) {}

    /// The list ends, before the fields of `tail`.
    fn close(&mut self, _tail: Json, _out: &mut Imported) {}

    /// A value could not be read.
    fn lost(&mut self, _out: &mut Imported) {}

    /// Gives up whatever was held back.
    fn finish(&mut self, _out: &mut Imported) {}
}

impl Format {
    /// The format that this value belongs to, if it shows one. Any line may be the first: files get cut.
    pub fn of(value: &Json) -> Option<Self> {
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
            _ if list::is_message(value) => Self::Messages,
            _ if value.is_array() => return list::is_message(&value.first_item()).then_some(Self::Messages),
            _ if request::body(value).is_some() => Self::Request,
            _ => return None,
        })
    }

    /// Whether each value is a record, so that a field such as `messages` means nothing special.
    pub fn is_records(self) -> bool {
        !matches!(self, Self::GeminiCli | Self::Messages | Self::Request)
    }

    /// `None` for Turnlog's own formats, whose records are copied and not read.
    pub fn reader(self, dialect: Option<Dialect>) -> Option<Box<dyn Reader>> {
        Some(match self {
            Self::Pi => Box::<pi::Pi>::default(),
            Self::ClaudeCode | Self::ClaudeStream => Box::<claude::Claude>::default(),
            Self::Codex => Box::<codex::Codex>::default(),
            Self::GeminiCli => Box::<gemini_cli::GeminiCli>::default(),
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
