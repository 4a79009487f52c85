use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::json::Json;
use crate::limits::PAGE_BYTES_MAX;
use crate::log::Reader;
use crate::log::entry::Kind;
use crate::model::check;
use crate::provider::DEFAULT_DIALECT;
use crate::session::context::message_of;
use crate::session::{Handle, media};

const ENTRIES_DEFAULT: usize = 1000;

/// The log's own records, rewound ones included, for following a session or reading custom entries back.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct ReadEntries {
    /// Only entries with a higher `seq`.
    pub after: Option<u64>,
    /// The most entries in the page. The default is 1,000. A page also ends at 32 MB.
    #[cfg_attr(feature = "schema", schemars(range(min = 1, max = crate::limits::PAGE_ROWS_MAX)))]
    pub limit: Option<u64>,
    /// Only entries of this type.
    #[serde(rename = "type")]
    #[setters(into)]
    pub kind: Option<String>,
    /// Only custom entries of this name.
    #[setters(into)]
    pub name: Option<String>,
}

impl Command for ReadEntries {
    const NAME: &'static str = "entries";
    type Output = Entries;
}

impl SessionCommand for ReadEntries {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Entries> {
        let (limit, mut after) = (check::page_size(self.limit, ENTRIES_DEFAULT)?, self.after.unwrap_or_default());
        let session = handle.synced(io).await?;
        let (reader, head) = (session.log.reader.clone(), session.log.head());
        drop(session);
        let is_filtered = self.kind.is_some() || self.name.is_some();
        let end = if is_filtered { head } else { head.min(after + limit as u64) };
        let may_want_settings = self.name.is_none() && self.kind.as_ref().is_none_or(|kind| kind == "settings");
        let scan = if may_want_settings { Reader::scan } else { Reader::scan_conversation };
        let mut scan = scan(&reader, vec![(after + 1, end)]);
        let (mut records, mut messages, mut bytes) = (Vec::new(), Vec::new(), 0_u64);
        while records.len() < limit {
            let Some(entry) = scan.next(io).await? else {
                after = after.max(end);
                break;
            };
            let record = entry.shown_record();
            let has =
                |field, wanted: &Option<String>| wanted.as_ref().is_none_or(|wanted| record.get(field).is(wanted));
            // A damaged record may have been one of those wanted.
            if entry.kind == Kind::Damaged || (has("type", &self.kind) && has("name", &self.name)) {
                bytes = bytes.saturating_add(media::restored_bytes(&entry));
                if bytes > PAGE_BYTES_MAX && !records.is_empty() {
                    break;
                }
                messages.extend(message_of(&entry, DEFAULT_DIALECT));
                records.push(record);
            }
            after = entry.seq;
        }
        media::load_or_warn(io, &reader, &messages).await?;
        Ok(Entries { entries: records, after, head })
    }
}

/// A page of the log, rewound entries included.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Entries {
    /// Oldest first.
    #[cfg_attr(feature = "schema", schemars(with = "Vec<EntryShape>"))]
    pub entries: Vec<Json>,
    /// Pass it on for the next page. There is none yet if it equals `head`.
    pub after: u64,
    /// The `seq` of the log's last entry.
    pub head: u64,
}

/// A record of the log, as docs/format.md describes it.
#[cfg(feature = "schema")]
#[derive(schemars::JsonSchema)]
#[schemars(rename = "Entry", extend("additionalProperties" = true))]
#[expect(dead_code, reason = "only its schema is used")]
struct EntryShape {
    seq: u64,
    /// Absent if the record is damaged.
    #[schemars(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    /// Milliseconds since 1970. Absent if the record is damaged.
    #[schemars(skip_serializing_if = "Option::is_none")]
    time: Option<u64>,
    r#type: String,
}
