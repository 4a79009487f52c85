use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::json::{Json, Object, mismatch};
use crate::limits::META_BYTES_MAX;
use crate::log::entry::Kind;
use crate::log::facts::META_ENTRY;
use crate::model::check;
use crate::model::written::Written;
use crate::session::Handle;

#[cfg(feature = "schema")]
pub(super) type MetaShape = std::collections::BTreeMap<String, Json>;

/// Sets the object of your own that listings show and filter by. It replaces the one before.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SetMeta {
    /// At most 8,192 bytes of JSON. An empty object clears it.
    #[serde(default)]
    #[cfg_attr(feature = "schema", schemars(with = "MetaShape", !default))]
    pub meta: Json,
}

impl SetMeta {
    /// Sets this object.
    pub fn new(meta: impl Into<Json>) -> Self {
        Self { meta: meta.into() }
    }
}

impl Command for SetMeta {
    const NAME: &'static str = "setMeta";
    type Output = Written;
}

impl SessionCommand for SetMeta {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Written> {
        let Self { meta } = self;
        if !meta.is_object() {
            return Err(mismatch("meta", "an object", &meta));
        }
        if meta.raw().len() > META_BYTES_MAX {
            let remedy = "Keep larger values in custom entries";
            return Err(check::too_large("The meta", meta.bytes(), META_BYTES_MAX, "bytes", remedy));
        }
        let kind = Kind::Custom { name: META_ENTRY.into(), data: meta };
        Ok(Written { seq: handle.lock(io).await.commit_durably(io, kind).await? })
    }
}

/// The object that `setMeta` last set.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ReadMeta {}

/// The outcome of `meta`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SessionMeta {
    /// Empty if none was set.
    #[cfg_attr(feature = "schema", schemars(with = "MetaShape"))]
    pub meta: Json,
}

impl Command for ReadMeta {
    const NAME: &'static str = "meta";
    type Output = SessionMeta;
}

impl SessionCommand for ReadMeta {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<SessionMeta> {
        let mut session = handle.synced(io).await?;
        let meta = &session.durable(io).await?.log.facts(io).await?.meta;
        Ok(SessionMeta { meta: Object::new().spread(meta).json() })
    }
}
