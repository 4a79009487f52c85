//! The beta headers that a request needs for what it holds.

use crate::error::{Error, Result};
use crate::json::Json;
use crate::model::message::{MediaSource, Part, PartKind};
use crate::provider::envelope::Features;

const SUMMARY: Features = 1;
const SIGNED_SUMMARY: Features = 1 << 1;
const FILES: Features = 1 << 2;
const MCP: Features = 1 << 3;

/// The features among `parts` that need a beta.
pub fn needed(parts: &[Part]) -> Features {
    let of_part = |part: &Part| match &part.kind {
        PartKind::Summary(_) if part.raw.get("signature").is_null() => SUMMARY,
        PartKind::Summary(_) => SIGNED_SUMMARY,
        PartKind::Media(media) if matches!(media.source, MediaSource::FileId(_)) => FILES,
        PartKind::Result(result) => needed(&result.content),
        PartKind::Opaque if part.raw.get("type").text().starts_with("mcp_") => MCP,
        PartKind::Opaque if part.raw.get("type").is("container_upload") => FILES,
        _ => 0,
    };
    parts.iter().fold(0, |features, part| features | of_part(part))
}

/// The header's value: `listed`, and what the messages and `extra` need besides.
pub fn header(features: Features, listed: &[String], extra: &Json) -> Option<String> {
    let has = |feature| features & feature != 0;
    let [management, compaction, thinking, servers] =
        extra.fields(["context_management", "compaction", "thinking", "mcp_servers"]);
    let edits = |prefix| management.get("edits").items().any(|edit| edit.get("type").text().starts_with(prefix));
    let needed = [
        (has(SUMMARY) || edits("compact_"), "compact-2026-01-12"),
        (has(SIGNED_SUMMARY) || !compaction.is_null(), "compact-2026-09-04"),
        (edits("clear_"), "context-management-2025-06-27"),
        (has(FILES), "files-api-2025-04-14"),
        (!thinking.get("block_binding").is_null(), "thinking-binding-controls-2026-08-01"),
        // Two versions of this beta exclude each other.
        (
            (has(MCP) || !servers.is_null()) && !listed.iter().any(|beta| beta.starts_with("mcp-client")),
            "mcp-client-2025-11-20",
        ),
    ];
    let added = needed.into_iter().filter(|(is_needed, beta)| *is_needed && !listed.iter().any(|own| own == beta));
    let all: Vec<_> = listed.iter().map(String::as_str).chain(added.map(|(_, beta)| beta)).collect();
    (!all.is_empty()).then(|| all.join(","))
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
