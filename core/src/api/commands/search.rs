use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::model::check;
use crate::session::Handle;
use crate::session::recall::{self, Wanted};
pub use crate::session::recall::{HitRole, SearchHit, SearchResult};

pub(super) const HITS_DEFAULT: usize = 50;

/// Finds text in the whole log, compacted parts included.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct SearchSession {
    /// It is matched literally, in any case, unless the search is `ranked`.
    #[cfg_attr(feature = "schema", schemars(length(min = 1), pattern(r"\S")))]
    #[setters(skip)]
    pub text: String,
    /// Takes the text as words or a question, and gives the best hits first. There is then only one page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ranked: Option<bool>,
    /// Only hits with this role.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<HitRole>,
    /// The most hits on one page: 50 by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(range(min = 1, max = crate::limits::PAGE_ROWS_MAX)))]
    pub limit: Option<u64>,
    /// Only entries with a lower `seq`, in a ranked search too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<u64>,
}

impl SearchSession {
    /// Searches for this text.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ranked: None, role: None, limit: None, before: None }
    }
}

impl Command for SearchSession {
    const NAME: &'static str = "search";
    type Output = SearchResult;
}

impl SessionCommand for SearchSession {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<SearchResult> {
        let wanted =
            Wanted { limit: check::page_size(self.limit, HITS_DEFAULT)?, before: self.before, role: self.role };
        recall::search(handle, io, &self.text, self.ranked == Some(true), wanted).await
    }
}
