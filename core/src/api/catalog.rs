//! A caller's catalog of models and hosts, and how it reaches a command.

use std::cell::RefCell;

use serde::{Serialize, Serializer};

use crate::effect::Io;
use crate::error::{Error, Result};
use crate::json::{Json, mismatch};
use crate::model::catalog::{Catalog, Prices};
use crate::model::dialect::Dialect;
use crate::model::profile::ProfileOverrides;
use crate::provider::catalog::{self, Listing};
use crate::transfer::Decoder;

impl Catalog {
    /// The option under which a driver passes a catalog to a command that needs no open session. A session keeps the
    /// one that it was opened with.
    pub const OPTION: &str = "$catalog";

    /// Reads the content of a catalog's file, in UTF-8 or UTF-16.
    pub fn parse(content: impl AsRef<[u8]>) -> Result<Self> {
        let mut bytes = Vec::new();
        let decoded = Decoder::default().push(content.as_ref(), true, &mut bytes);
        let text = decoded.ok().and_then(|()| String::from_utf8(bytes).ok());
        catalog::read(&text.ok_or_else(|| Error::invalid_argument("The catalog is not text. Save it as UTF-8."))?)
    }

    /// The prices for a request with `input_tokens`, cached ones included, since some models charge more for a long one.
    pub fn prices(&self, dialect: Dialect, model: &str, input_tokens: u64) -> Option<Prices> {
        Listing::of(self, dialect, model, &ProfileOverrides::default()).ok()?.prices(input_tokens)
    }
}

/// The value of [`Catalog::OPTION`]: the caller's text as a string, or `null`.
impl Serialize for Catalog {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.0.as_ref().map(|own| &own.text).serialize(serializer)
    }
}

/// Moves the catalog from a command's options into `io`. `last` saves checking the same one for each session.
pub(super) fn take(args: Json, last: &RefCell<Catalog>, io: &mut Io) -> Result<Json> {
    let Some(given) = args.get(Catalog::OPTION).present() else { return Ok(args) };
    let text = given.as_str().ok_or_else(|| mismatch("catalog", "JSON text", &given))?;
    let mut last = last.borrow_mut();
    if last.0.as_ref().is_none_or(|own| own.text != text) {
        *last = catalog::read(&text)?;
    }
    // A handle that was evicted has been warned already.
    if let Some(warning) = last.0.as_ref().and_then(|own| own.warning.as_ref()).filter(|_| args.get("reopen").is_null())
    {
        io.warn(warning);
    }
    io.catalog = last.clone();
    Ok(args.retain(|key| key != Catalog::OPTION))
}
