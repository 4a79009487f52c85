use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::json::Json;
use crate::model::naming::EntryId;
use crate::model::written::WrittenOnce;
use crate::session::{Handle, append};

/// Stores JSON of your own under a name. Neither the model nor the transcript shows it.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct AppendCustom {
    /// What kind of value it is. `entries` can select by it.
    #[setters(skip)]
    pub name: String,
    /// Any JSON.
    #[serde(default)]
    #[setters(skip)]
    pub data: Json,
    /// Makes a retry safe: the same id with the same content changes nothing, and with other content is `id_conflict`.
    #[setters(into)]
    pub id: Option<EntryId>,
    /// Several values as one write, in place of `data` and `id`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    #[setters(skip)]
    items: Option<Vec<CustomItem>>,
}

impl AppendCustom {
    /// Stores `data` under `name`.
    pub fn new(name: impl Into<String>, data: impl Into<Json>) -> Self {
        Self { name: name.into(), data: data.into(), id: None, items: None }
    }
}

impl Command for AppendCustom {
    const NAME: &'static str = "appendCustom";
    type Output = WrittenOnce;
}

impl SessionCommand for AppendCustom {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<WrittenOnce> {
        let items = self.items.unwrap_or_else(|| vec![CustomItem { data: self.data, id: self.id }]);
        let items = items.into_iter().map(|item| Ok((item.id.as_ref().map(EntryId::checked).transpose()?, item.data)));
        append::custom(handle, io, &self.name, items.collect::<Result<_>>()?).await
    }
}

/// One of several values that are stored together.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct CustomItem {
    /// Any JSON.
    #[serde(default)]
    data: Json,
    /// Makes a retry safe.
    id: Option<EntryId>,
}
