//! What one session's models cost: by its setting `prices`, or else by the catalog.

use std::cell::RefCell;
use std::rc::Rc;

use crate::effect::Io;
use crate::error::Result;
use crate::json::Json;
use crate::log::Log;
use crate::model::catalog::{Catalog, Prices};
use crate::model::dialect::Dialect;
use crate::model::profile::ProfileOverrides;
use crate::provider::DEFAULT_DIALECT;
use crate::provider::catalog::Listing;

const LISTINGS_MAX: usize = 256;

/// A model in a dialect, at the host that the settings state.
type Key = (String, Dialect, Option<String>);
type Listings = Vec<(Key, Option<Rc<Listing>>)>;

#[derive(Clone, Default)]
pub struct PriceList {
    catalog: Catalog,
    /// Shared by the lists of several sessions, since a look-up tests every rule of the catalog.
    listings: Rc<RefCell<Listings>>,
    own: Json,
    dialect: Option<Dialect>,
    host: Option<String>,
}

impl PriceList {
    pub fn new(catalog: &Catalog) -> Self {
        Self { catalog: catalog.clone(), ..Self::default() }
    }

    /// With the settings of `log`. Each is a read of the store, so the dialect is left out unless it matters.
    pub async fn of(&self, log: &mut Log, io: &Io) -> Result<Self> {
        let host = log.setting(io, "profile").await?.get("host").as_string();
        let dialect = if host.is_some() { Dialect::from_json(&log.setting(io, "dialect").await?) } else { None };
        Ok(Self { own: log.setting(io, "prices").await?, dialect, host, ..self.clone() })
    }

    /// For a request with `input` tokens.
    pub fn prices(&self, model: &str, dialect: Option<Dialect>, input: u64) -> Option<Prices> {
        match self.own.get(model).present() {
            Some(own) => own.decode().ok(),
            None => self.listing(model, dialect)?.prices(input),
        }
    }

    /// The sizes of a prompt above which the prices change.
    pub fn steps(&self, model: &str, dialect: Option<Dialect>) -> Vec<u64> {
        let listing = self.listing(model, dialect).filter(|_| !self.own.has(model));
        listing.map(|listing| listing.price_steps()).unwrap_or_default()
    }

    fn listing(&self, model: &str, dialect: Option<Dialect>) -> Option<Rc<Listing>> {
        let dialect = dialect.or(self.dialect).unwrap_or(DEFAULT_DIALECT);
        // A profile belongs to one dialect.
        let host = self.host.clone().filter(|_| self.dialect == Some(dialect));
        let (key, mut listings) = ((model.to_owned(), dialect, host.clone()), self.listings.borrow_mut());
        if let Some((_, listing)) = listings.iter().find(|(own, _)| *own == key) {
            return listing.clone();
        }
        let listing = Listing::of(&self.catalog, dialect, model, &ProfileOverrides { host, ..Default::default() });
        // Another model's window is a fair guess, and its price is not.
        let listing = listing.ok().filter(|listing| listing.stand_in.is_none()).map(Rc::new);
        listings.truncate(LISTINGS_MAX - 1);
        listings.push((key, listing.clone()));
        listing
    }
}
