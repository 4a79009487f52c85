//! The catalog of models and hosts, as data. `provider::catalog` reads and searches it.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// What is known of models and hosts: the built-in catalog, and the caller's over it if there is one.
///
/// The default is the built-in one alone. docs/models.md describes the format.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Catalog(pub(crate) Option<Arc<OwnCatalog>>);

/// A caller's catalog, once it has been checked.
#[derive(PartialEq, Eq)]
pub(crate) struct OwnCatalog {
    /// As it was given.
    pub text: String,
    /// These two are laid out as in the built-in catalog, one to a line.
    pub rules: String,
    pub models: String,
    /// Names what this release does not know.
    pub warning: Option<String>,
}

impl fmt::Debug for Catalog {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Catalog").finish_non_exhaustive()
    }
}

/// A model's list prices, in US dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Prices {
    /// Of input that is neither read from the cache nor written to it.
    pub input: f64,
    /// Of input that is read from the cache, if that has a price of its own.
    pub cached: Option<f64>,
    /// Of input that is written to the cache, if that has a price of its own.
    pub cache_write: Option<f64>,
    /// Of output, reasoning included.
    pub output: f64,
}
