//! Commands on the store as a whole. Neither opens a session.

use crate::effect::{Effect, Failure, Io, Reply};
use crate::json::{Json, Object};
use crate::log::{Place, store};
use crate::model::address;
use crate::model::args;
use crate::model::error::Result;

const CARDS_DEFAULT: usize = 100;

pub async fn list(io: &Io, args: &Json) -> Result<Object> {
    store::limits(args.get("limits").decode()?)?;
    let scope = args.get("scope");
    if !(scope.is_null() || scope.is_object()) {
        return Err(args::wrong("scope", "{ tenant?, workspace? }", &scope));
    }
    args::only(&scope, "part of a scope", &["tenant", "workspace"])?;
    let effect = Effect::List {
        tenant: address::part("tenant", &scope.get("tenant"))?,
        workspace: address::part("workspace", &scope.get("workspace"))?,
        limit: args::limit(args, CARDS_DEFAULT)? as u32,
        cursor: args::string(args, "cursor")?,
    };
    let Reply::Cards(page) = io.perform(effect).await.map_err(|failure| store::failed("list", failure))? else {
        return Err(store::failed("list", Failure::unexpected_reply()));
    };
    let readable = page.cards.iter().filter_map(|card| {
        let json = Json::parse(card.card.as_str()).ok().filter(|json| json.get("address").is_object())?;
        Some(Object::new().spread(&json).field("time", &card.time))
    });
    let sessions: Vec<_> = readable.collect();
    let listing = Object::new().field("sessions", &sessions).field("cursor", &page.cursor);
    Ok(listing.field("damaged", &(page.cards.len() - sessions.len())))
}

pub async fn delete(io: &Io, args: &Json) -> Result<Object> {
    Ok(Object::new().field("deleted", &Place::from_args(args)?.delete(io).await?))
}
