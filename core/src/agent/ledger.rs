//! The agent sessions that this machine started: a JSON list of `{ agent, id, readOnly? }`, oldest first.

use crate::json::{Json, Object, ToJson};
use crate::model::args;
use crate::model::error::Result;

const SESSIONS_MAX: usize = 500;
const ID_BYTES_MAX: usize = 100;
const ID_SHAPE: &str = "a letter, digit or underscore, then up to 99 more or hyphens";

/// Such an id is no flag and no path.
pub fn is_id(json: &Json) -> bool {
    let id = json.text();
    (1..=ID_BYTES_MAX).contains(&id.len())
        && !id.starts_with('-')
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
}

pub fn required_id(args: &Json, name: &str) -> Result<Json> {
    let id = args.get(name);
    if is_id(&id) { Ok(id) } else { Err(args::wrong(name, ID_SHAPE, &id)) }
}

/// The sessions in the text `args.ledger`: none if that is missing or damaged.
pub fn sessions(args: &Json) -> Result<Vec<Json>> {
    let list = Json::parse(args::string(args, "ledger")?.unwrap_or_default()).unwrap_or_default();
    let is_whole = list.items().all(|session| session.fields(["agent", "id"]).iter().all(is_id));
    Ok(list.items().filter(|_| is_whole).collect::<Vec<_>>())
}

/// The ledger's new text, with the session as its newest.
pub async fn remember(args: &Json) -> Result<Object> {
    let key = [required_id(args, "agent")?, required_id(args, "id")?];
    let session = Object::new().field("agent", &key[0]).field("id", &key[1]);
    let mut sessions = sessions(args)?;
    sessions.retain(|old| old.fields(["agent", "id"]) != key);
    sessions.push(session.flag("readOnly", args::is_set(args, "readOnly")?).json());
    Ok(Object::new().field("ledger", &sessions[sessions.len().saturating_sub(SESSIONS_MAX)..].to_json()))
}
