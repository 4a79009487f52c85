//! Keeps the addresses in a command's options within one tenant, or one of its workspaces.

use crate::error::{Code, Error, Result};
use crate::json::{Json, Object, ToJson};
use crate::model::address::part;

/// The option under which a driver lists the scopes, the narrowest first.
const WITHIN: &str = "$within";
const PARTS: [&str; 2] = ["tenant", "workspace"];
/// The commands that, given no `scope`, would reach other sessions than those of the caller's.
const OVER_A_SCOPE: &[&str] =
    &["copy", "deleteAll", "prune", "list", "totalUsage", "redactAll", "searchTenant", "reindex"];
/// The commands that take no `scope`, and must know the one that their caller is held to. They get it as [`HELD_TO`].
const WITHIN_A_SCOPE: &[&str] = &["delete", "tenants"];
const HELD_TO: &str = "$heldTo";

/// `args` with each address completed from the scopes that it lists. An address outside one of them is an error.
pub fn confine(command: &str, args: Json) -> Result<Json> {
    let Some(scopes) = args.get(WITHIN).present() else { return Ok(args) };
    let mut args = args.retain(|name| name != WITHIN);
    if args.get("ephemeral").is_true() && args.get("address").is_null() {
        args = args.with("address", &Object::new());
    }
    if OVER_A_SCOPE.contains(&command) && args.get("scope").is_null() {
        args = args.with("scope", &Object::new());
    }
    if WITHIN_A_SCOPE.contains(&command) {
        args = args.with(HELD_TO, &Object::new());
    }
    for scope in scopes.items() {
        check(&scope)?;
        for name in ["address", "parent", "scope", HELD_TO] {
            args = with_confined(&args, name, &scope)?;
        }
        if let Some(settings) = args.get("settings").present() {
            args = args.with("settings", &with_confined(&settings, "parent", &scope)?);
        }
    }
    Ok(args)
}

fn check(scope: &Json) -> Result<()> {
    // A tenant that is `undefined` by mistake would put everyone's sessions in one place.
    if part("tenant", &scope.get("tenant"))?.is_none() || scope.entries().any(|(name, _)| !PARTS.contains(&&*name)) {
        let message = format!("A scope is {{ tenant, workspace? }}, and needs its tenant. This is {}.", scope.raw());
        return Err(Error::new(Code::InvalidAddress, message));
    }
    part("workspace", &scope.get("workspace")).map(drop)
}

/// What is no address at all is left for the command to refuse.
fn with_confined(options: &Json, name: &str, scope: &Json) -> Result<Json> {
    let mut address = match options.get(name) {
        thread if thread.is_string() => Object::new().field("thread", &thread).json(),
        parts if parts.is_object() => parts,
        _ => return Ok(options.clone()),
    };
    for (part, own) in scope.entries().filter(|(_, own)| !own.is_null()) {
        let given = address.get(&part);
        if !given.is_null() && !given.means(&own) {
            let message = format!(
                "The {part} {} lies outside this scope, whose {part} is {}. Leave it out, or use another scope.",
                given.to_json(),
                own.to_json()
            );
            return Err(Error::new(Code::InvalidAddress, message));
        }
        address = address.with(&part, &own);
    }
    Ok(options.with(name, &address))
}
