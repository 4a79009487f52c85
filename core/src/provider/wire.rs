//! A request as a client has written it: which API it is for, and what its fields are.

use super::anthropic::markers;
use crate::json::Json;
use crate::model::dialect::Dialect;

/// The fields that hold the system prompt and the tools, in any dialect.
pub const SYSTEM_FIELDS: [&str; 4] = ["system", "instructions", "systemInstruction", "system_instruction"];
pub const TOOL_FIELDS: [&str; 2] = ["tools", "functions"];
/// Each names history that the provider keeps, or has it keep this.
const STATE_FIELDS: [&str; 6] =
    ["previous_response_id", "conversation", "prompt", "thread", "cachedContent", "cached_content"];

/// An API that takes a conversation.
pub struct Api {
    pub dialect: Dialect,
    /// The model, where the path names it.
    pub model: Option<String>,
}

impl Api {
    /// `path` has no query.
    pub fn at(path: &str) -> Option<Self> {
        let path = path.trim_end_matches('/');
        let dialect = *Dialect::ALL.iter().find(|dialect| super::of(**dialect).is_at(path))?;
        Some(Self { dialect, model: super::of(dialect).model_in(path).map(str::to_owned) })
    }

    /// Whether the provider may answer with the status 200, and then refuse the request in its stream.
    pub fn refuses_in_stream(&self, body: &Json) -> bool {
        super::of(self.dialect).refuses_in_stream() && body.get("stream").is_true()
    }
}

/// Whether the request leaves a part of its conversation with the provider.
pub fn keeps_state(fields: &Json, messages: &[Json]) -> bool {
    let is_reference = |item: &Json| {
        let [kind, role] = item.fields(["type", "role"]);
        kind.is("item_reference") || (kind.is_null() && role.is_null() && item.has("id"))
    };
    !fields.first_of(&STATE_FIELDS).is_null() || fields.get("background").is_true() || messages.iter().any(is_reference)
}

/// Whether the request's last item asks the provider for a summary in place of an answer.
pub fn asks_for_compaction(last: &Json) -> bool {
    last.get("type").is("compaction_trigger")
}

/// The tools that a leading system item declares.
pub fn tools_in(item: &Json) -> Json {
    if item.get("type").is("additional_tools") { item.get("tools") } else { Json::NULL }
}

/// A tool that the provider runs may hold the credentials for its server.
pub fn without_credentials(tool: Json) -> Json {
    let is_secret = |key: &str| matches!(key, "authorization" | "authorization_token" | "headers" | "api_key");
    let is_clean = !tool.entries().any(|(key, _)| is_secret(&key));
    if is_clean { tool } else { tool.retain(|key| !is_secret(key)) }
}

/// Gives `messages` the cache markers of `client`, as far from the end as they are there, and no others.
///
/// The log has each marker that was ever on a new message, and a provider takes only four.
pub fn with_markers_of(client: &[Json], messages: &mut [Json]) {
    let mut client = client.iter().rev();
    for message in messages.iter_mut().rev() {
        *message = markers::carry_over(client.next().unwrap_or(const { &Json::NULL }), message);
    }
}
