//! The provider's sandbox, which a request must name to continue a response that ran code in it.

use std::rc::Rc;

use crate::json::Json;
use crate::model::item::Stop;
use crate::model::message::Role;
use crate::request::Inputs;

/// Adds the container to the target's `extra` while the model waits in mid-turn, unless it has expired.
pub fn continue_in(inputs: &mut Inputs, now_ms: u64) {
    let (target, path) = (&inputs.target, inputs.target.provider().container_path());
    if path.is_empty() {
        return;
    }
    let responses = inputs.context.items.iter().rev().filter(|item| item.message.role == Role::Assistant);
    // A response that ran no code names no container, although an earlier one of its turn may still wait in one.
    let mut unfinished = responses.take_while(|item| matches!(item.origin.stop, Some(Stop::Calls | Stop::Paused)));
    let Some(item) = unfinished.find(|item| !item.origin.container.is_null()) else { return };
    let [id, expires_at] = item.origin.container.fields(["id", "expiresAt"]);
    if target.is_native(item) && expires_at.as_u64().is_none_or(|expires_at| now_ms < expires_at) {
        Rc::make_mut(&mut inputs.target).extra = with_default(&inputs.target.extra, path, &id);
    }
}

/// `extra` with `id` at `path`, unless the user has set or removed that.
fn with_default(extra: &Json, path: &[&str], id: &Json) -> Json {
    match path {
        [] if extra.is_null() => id.clone(),
        // The user's container may only list skills.
        [] if extra.is_object() && !extra.has("id") => extra.with("id", id),
        [] => extra.clone(),
        _ if !extra.is_null() && !extra.is_object() => extra.clone(),
        [key, ..] if extra.has(key) && extra.get(key).is_null() => extra.clone(),
        [key, rest @ ..] => extra.with(key, &with_default(&extra.get(key), rest, id)),
    }
}
