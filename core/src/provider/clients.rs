//! What coding agents say of a request besides its messages: which conversation it is of, and whether it is a turn.

use std::collections::BTreeMap;

use crate::json::Json;
use crate::model::hash::hash;

/// The narrowest first: sub-agents may share their parent's session, but not its thread.
const ID_HEADERS: [&str; 10] = [
    "x-claude-code-session-id",
    "thread-id",
    "thread_id",
    "x-session-affinity",
    "x-opencode-session-id",
    "x-opencode-session",
    "x-session-id",
    "session-id",
    "session_id",
    "agent-session-id",
];
const PARENT_HEADERS: [&str; 2] = ["x-codex-parent-thread-id", "x-parent-session-id"];
const ID_BYTES_MAX: usize = 200;

/// The names are in lower case.
pub type Headers = BTreeMap<String, String>;

#[derive(Default)]
pub struct Identity {
    /// It is plain ASCII, and so can stand in a header.
    pub id: Option<String>,
    /// The id of the conversation that started this one as a sub-agent.
    pub parent: Option<String>,
    /// The id of the conversation whose history this one began with.
    pub forked_from: Option<String>,
    /// Its key for the cache, and its user. Conversations may share them, but one conversation keeps them.
    pub group: Json,
    /// It is for a title, a summary or the like, and its answer does not join the conversation.
    pub is_side_request: bool,
    /// If it has no tools, it is one too.
    pub turns_have_tools: bool,
    /// It is the first request after the client's own compaction.
    pub follows_compaction: bool,
}

impl Identity {
    /// `fields` are those of the body.
    pub fn of(headers: &Headers, fields: &Json) -> Self {
        let header = |name: &str| headers.get(name).map(|value| value.trim()).filter(|value| !value.is_empty());
        let first = |names: &[&str]| names.iter().find_map(|name| header(name)).map(str::to_owned);
        let [metadata, client] = fields.fields(["metadata", "client_metadata"]);
        let [key, user, safety] = fields.fields(["prompt_cache_key", "user", "safety_identifier"]);
        let group = Json::of(&[key, user, safety, metadata.get("user_id")]);
        let turn = client.get("x-codex-turn-metadata").as_string().or_else(|| first(&["x-codex-turn-metadata"]));
        let turn = turn.and_then(|text| Json::parse(text).ok()).unwrap_or_default();

        let thread = first(&ID_HEADERS[..3]).or_else(|| client.get("thread_id").as_string());
        let session = thread.or_else(|| first(&ID_HEADERS)).or_else(|| session_in(&metadata.get("user_id").text()));
        let of_agent = |name: &str| Some(format!("{}-{}", session.as_ref()?, header(name)?));
        let (id, parent) = match of_agent("x-claude-code-agent-id") {
            Some(id) => (Some(id), of_agent("x-claude-code-parent-agent-id").or(session)),
            None => (session, first(&PARENT_HEADERS)),
        };
        let [id, parent, forked_from] = [id, parent, turn.get("forked_from_thread_id").as_string()].map(plain);
        Self {
            forked_from: forked_from.or(parent.clone()),
            parent: parent.filter(|parent| Some(parent) != id.as_ref()),
            id,
            group,
            is_side_request: turn.get("request_kind").is_any(&["prewarm", "compaction", "memory"])
                || matches!(header("x-claude-code-request-class"), Some("compaction" | "auxiliary")),
            turns_have_tools: first(&["x-opencode-session-id", "x-opencode-session"]).is_some(),
            follows_compaction: header("x-claude-code-context-compacted").is_some(),
        }
    }
}

/// The window that a header asks for.
pub fn window_in(headers: &Headers) -> Option<u64> {
    headers.get("anthropic-beta").filter(|betas| betas.contains("context-1m")).map(|_| 1_000_000)
}

/// Claude Code writes its session into the user's id, as JSON or at the end.
fn session_in(user_id: &str) -> Option<String> {
    let as_json = Json::parse(user_id).ok().and_then(|user| user.get("session_id").as_string());
    as_json.or_else(|| Some(user_id.rsplit_once("_session_")?.1.to_owned()))
}

fn plain(id: Option<String>) -> Option<String> {
    let id = id.filter(|id| !id.is_empty())?;
    let is_plain = id.len() <= ID_BYTES_MAX && id.bytes().all(|byte| byte.is_ascii_graphic());
    Some(if is_plain { id } else { format!("{:016x}", hash(&id)) })
}
