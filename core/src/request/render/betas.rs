//! The beta headers that an Anthropic request needs for what it holds.

use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::error::{Error, Result};
use crate::model::message::{MediaSource, Part, PartKind};

#[derive(Debug, Clone, Copy, Default)]
pub struct Needed {
    summary: bool,
    signed_summary: bool,
    files: bool,
    mcp: bool,
}

impl Needed {
    pub fn note(&mut self, dialect: Dialect, parts: &[Part]) {
        for part in parts.iter().filter(|_| dialect == Dialect::Anthropic) {
            match &part.kind {
                PartKind::Summary(_) if part.raw.get("signature").is_null() => self.summary = true,
                PartKind::Summary(_) => self.signed_summary = true,
                PartKind::Media(media) => self.files |= matches!(media.source, MediaSource::FileId(_)),
                PartKind::Result(result) => self.note(dialect, &result.content),
                PartKind::Opaque => {
                    self.mcp |= part.raw.get("type").text().starts_with("mcp_");
                    self.files |= part.raw.get("type").is("container_upload");
                }
                _ => {}
            }
        }
    }

    /// The header's value: `listed`, and what the messages and `extra` need besides.
    pub fn header(self, listed: &[String], extra: &Json) -> Option<String> {
        let [management, compaction, thinking, servers] =
            extra.fields(["context_management", "compaction", "thinking", "mcp_servers"]);
        let edits = |prefix| management.get("edits").items().any(|edit| edit.get("type").text().starts_with(prefix));
        let needed = [
            (self.summary || edits("compact_"), "compact-2026-01-12"),
            (self.signed_summary || !compaction.is_null(), "compact-2026-09-04"),
            (edits("clear_"), "context-management-2025-06-27"),
            (self.files, "files-api-2025-04-14"),
            (!thinking.get("block_binding").is_null(), "thinking-binding-controls-2026-08-01"),
            // Two versions of this beta exclude each other.
            (
                (self.mcp || !servers.is_null()) && !listed.iter().any(|beta| beta.starts_with("mcp-client")),
                "mcp-client-2025-11-20",
            ),
        ];
        let added = needed.into_iter().filter(|(is_needed, beta)| *is_needed && !listed.iter().any(|own| own == beta));
        let all: Vec<_> = listed.iter().map(String::as_str).chain(added.map(|(_, beta)| beta)).collect();
        (!all.is_empty()).then(|| all.join(","))
    }
}

/// The names in `extra.betas`. They go into a header, so they must be plain.
pub fn listed(extra: &Json) -> Result<Vec<String>> {
    let betas = extra.get("betas");
    let is_plain = |name: &String| {
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    let names: Option<Vec<_>> = betas.items().map(|name| name.as_string().filter(is_plain)).collect();
    names.filter(|_| betas.is_null() || betas.is_array()).ok_or_else(|| {
        Error::invalid_argument("extra.betas must be a list of names made of letters, digits, '-', '_' and '.'.")
    })
}
