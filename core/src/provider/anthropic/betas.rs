//! The beta headers that a request needs for what it holds.

use crate::error::{Error, Result};
use crate::json::Json;
use crate::model::message::{MediaSource, Part, PartKind};
use crate::provider::envelope::Features;

const SUMMARY: Features = 1;
const SIGNED_SUMMARY: Features = 1 << 1;
const CLEARING: Features = 1 << 2;
const FILES: Features = 1 << 3;
const BINDING: Features = 1 << 4;
const MCP_IMAGES: Features = 1 << 5;
const MCP_LISTING: Features = 1 << 6;
const MCP: Features = 1 << 7;
const INLINE_TOOLS: Features = 1 << 8;
const TOOL_CHANGES: Features = 1 << 9;
const CLEAR_AT: Features = 1 << 10;
const EFFORT: Features = 1 << 11;
const DEFAULT_FALLBACK: Features = 1 << 12;
const FALLBACK: Features = 1 << 13;
const ADVISOR: Features = 1 << 14;
/// Needs no beta, but bears on where a cache marker may go.
pub const CALLS_FROM_CODE: Features = 1 << 15;

/// Each beta, the features that call for it, and how those start that stand in for it. Versions of one beta exclude
/// each other, so the newest comes first.
const BETAS: [(&str, Features, &str); 15] = [
    ("compact-2026-01-12", SUMMARY, "compact-2026-01-12"),
    ("compact-2026-09-04", SIGNED_SUMMARY, "compact-2026-09-04"),
    ("context-management-2025-06-27", CLEARING, "context-management"),
    ("files-api-2025-04-14", FILES, "files-api"),
    ("thinking-binding-controls-2026-08-01", BINDING, "thinking-binding-controls"),
    ("mcp-client-2026-11-21", MCP_IMAGES, "mcp-client"),
    ("mcp-client-2026-09-15", MCP_LISTING, "mcp-client"),
    ("mcp-client-2025-11-20", MCP, "mcp-client"),
    ("inline-tools-2026-09-15", INLINE_TOOLS, "inline-tools"),
    ("mid-conversation-tool-changes-2026-07-01", TOOL_CHANGES, "inline-tools"),
    ("mid-conversation-system-clear-at-2026-08-21", CLEAR_AT, "mid-conversation-system-clear-at"),
    ("mid-conversation-output-config-2026-07-01", EFFORT, "mid-conversation-output-config"),
    ("server-side-fallback-2026-07-01", DEFAULT_FALLBACK, "server-side-fallback"),
    ("server-side-fallback-2026-06-01", FALLBACK, "server-side-fallback"),
    ("advisor-tool-2026-03-01", ADVISOR, "advisor-tool"),
];

fn when(is_used: bool, features: Features) -> Features {
    if is_used { features } else { 0 }
}

/// The features of a message as it is sent.
pub fn needed(message: &Json, parts: &[Part]) -> Features {
    let of_part = |part: &Part| match &part.kind {
        PartKind::Summary(_) => {
            let [signature, changes] = part.raw.fields(["signature", "tool_changes"]);
            let own = if signature.is_null() { SUMMARY } else { SIGNED_SUMMARY };
            changes.items().fold(own, |features, change| features | INLINE_TOOLS | of_block(&change))
        }
        PartKind::Media(media) => when(matches!(media.source, MediaSource::FileId(_)), FILES),
        PartKind::Call(_) => when(is_from_code(&part.raw), CALLS_FROM_CODE),
        PartKind::Result(result) => needed(message, &result.content),
        PartKind::Opaque if part.raw.is_null() => {
            let [clear_at, config] = message.fields(["clear_at", "output_config"]);
            when(!clear_at.is_null(), CLEAR_AT) | when(!config.is_null(), EFFORT)
        }
        PartKind::Opaque => of_block(&part.raw),
        _ => 0,
    };
    parts.iter().fold(0, |features, part| features | of_part(part))
}

/// Whether the model's code made the call, and not the model itself.
pub fn is_from_code(call: &Json) -> bool {
    call.get("caller").get("type").text().starts_with("code_execution")
}

fn of_block(block: &Json) -> Features {
    let [kind, name, tool, content] = block.fields(["type", "name", "tool", "content"]);
    match &*kind.text() {
        "container_upload" => FILES,
        "fallback" => FALLBACK,
        "advisor_tool_result" => ADVISOR,
        "server_tool_use" => when(name.is("advisor"), ADVISOR),
        "mcp_tool_listing" => MCP_LISTING,
        "tool_addition" | "tool_removal" => match tool.get("definition").present() {
            Some(definition) => INLINE_TOOLS | when(definition.get("type").is("mcp_toolset"), MCP_LISTING),
            None => TOOL_CHANGES,
        },
        kind if kind.starts_with("mcp_") => {
            MCP | when(content.items().any(|block| block.get("type").is("image")), MCP_IMAGES)
        }
        _ => 0,
    }
}

/// What the settings say of betas.
#[derive(Debug)]
pub struct Betas {
    listed: Vec<String>,
    features: Features,
}

impl Betas {
    pub fn of(params: &Json) -> Result<Self> {
        let [betas, management, compaction, thinking, servers, fallbacks] =
            params.fields(["betas", "context_management", "compaction", "thinking", "mcp_servers", "fallbacks"]);
        let edits = |prefix| management.get("edits").items().any(|edit| edit.get("type").text().starts_with(prefix));
        let features = when(edits("compact_"), SUMMARY)
            | when(!compaction.is_null(), SIGNED_SUMMARY)
            | when(edits("clear_"), CLEARING)
            | when(!thinking.get("block_binding").is_null(), BINDING)
            | when(!servers.is_null(), MCP)
            | when(fallbacks.is_string(), DEFAULT_FALLBACK)
            | when(fallbacks.is_array(), FALLBACK);
        let names: Option<Vec<_>> = betas.items().map(|name| as_header_value(&name)).collect();
        let listed = names.filter(|_| betas.is_null() || betas.is_array()).ok_or_else(|| {
            Error::invalid_argument("extra.betas must be a list of names made of letters, digits, '-', '_' and '.'.")
        })?;
        Ok(Self { listed, features })
    }

    /// The header's value: the listed betas, and those that the settings and the messages' `features` need besides.
    pub fn header(&self, features: Features) -> Option<String> {
        let mut all: Vec<_> = self.listed.iter().map(String::as_str).collect();
        for (beta, feature, stand_in) in BETAS {
            let is_needed = (features | self.features) & feature != 0;
            if is_needed && !all.iter().any(|own| *own == beta || own.starts_with(stand_in)) {
                all.push(beta);
            }
        }
        (!all.is_empty()).then(|| all.join(","))
    }
}

/// The string, if it is plain enough to go into a header.
pub fn as_header_value(value: &Json) -> Option<String> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    value.as_string().filter(|text| !text.is_empty() && text.bytes().all(is_plain))
}
