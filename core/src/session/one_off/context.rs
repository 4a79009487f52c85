//! The option `context`: text or parts for one request.

use std::rc::Rc;

use crate::error::{Error, Result};
use crate::json::{Json, mismatch};
use crate::model::check;
use crate::model::dialect::Dialect;
use crate::model::item::Item;
use crate::model::message::Role;
use crate::provider::{Target, dialect};
use crate::request::Transient;
use crate::request::size::Meter;

/// The `seq` that reports give for `context`, which is no entry.
pub const CONTEXT_SEQ: u64 = 0;

#[derive(Clone, Default)]
pub enum GivenContext {
    #[default]
    None,
    /// Strings and content parts. There is at least one.
    Items(Rc<[Json]>),
    /// That of a request which has been sent, of which only the size was kept.
    Sent { tokens: u64 },
}

impl GivenContext {
    /// Blank text and an empty list are no context, since a search may find nothing.
    pub fn read(given: &Json) -> Result<Self> {
        if given.is_null() {
            return Ok(Self::None);
        } else if !given.is_string() && !given.is_array() {
            return Err(mismatch("context", "text, or a list of content parts", given));
        }
        check::within_message_limit("`context`", given)?;
        let items = dialect::said_items(given);
        Ok(if items.is_empty() { Self::None } else { Self::Items(items.into()) })
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    /// Its parts may be in the request's dialect or in the session's `own`, so that a fallback can be given the same.
    pub fn for_target(&self, target: &Target, own: Option<Dialect>) -> Result<Option<Transient>> {
        let (message, tokens) = match self {
            Self::None => return Ok(None),
            Self::Sent { tokens } => (dialect::text_message(target.dialect, Role::User, "…"), Some(*tokens)),
            Self::Items(items) => {
                let mut dialects = [target.dialect].into_iter().chain(own);
                let message = dialects.find_map(|dialect| dialect::user_message(dialect, items));
                (message.ok_or_else(|| not_content(target.dialect, items))?, None)
            }
        };
        let item = Rc::new(Item::new(CONTEXT_SEQ, message));
        let tokens = tokens.unwrap_or_else(|| Meter::estimate_once(&target.profile.counting, &item));
        Ok(Some(Transient { item, tokens }))
    }
}

fn not_content(dialect: Dialect, items: &[Json]) -> Error {
    let is_wrong = |item: &&Json| dialect::user_message(dialect, std::slice::from_ref(item)).is_none();
    let expected = format!("text, or a part with text or media in the {} dialect", dialect.as_str());
    mismatch("context[]", &expected, items.iter().find(is_wrong).unwrap_or(&Json::NULL))
}
