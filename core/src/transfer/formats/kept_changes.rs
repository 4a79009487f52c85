//! What the lines that an import keeps say of changes to the harness's own prompt.

use crate::json::Json;
use crate::model::hash::hash;
use crate::model::usage::MissCause;

/// Reads the custom entries of one log, in order.
#[derive(Default)]
pub struct KeptChanges {
    /// Hashes of what Codex last wrote.
    instructions: Option<u64>,
    effort: Option<u64>,
}

impl KeptChanges {
    /// What the entry changed of the requests after it, and the words for that.
    pub fn read(&mut self, name: &str, line: &Json) -> Option<(MissCause, &'static str)> {
        const EFFORT: (MissCause, &str) = (MissCause::Unknown, "the level of reasoning was changed");
        const SYSTEM: (MissCause, &str) = (MissCause::System, "the system prompt changed");
        let has_changed = |last: &mut Option<u64>, value: Json| {
            !value.is_null() && last.replace(hash(value.raw())).is_some_and(|last| last != hash(value.raw()))
        };
        match name {
            "claude-code:system/microcompact_boundary" => Some((MissCause::Mask, "old tool output was cleared")),
            "pi:thinking_level_change" => Some(EFFORT),
            "pi:message" => {
                let [role, added, removed] = line.get("message").fields(["role", "toolsAdded", "toolsRemoved"]);
                let has_tools = !added.first_item().or(removed.first_item()).is_null();
                role.is("system").then_some(if has_tools { (MissCause::Tools, "the tools changed") } else { SYSTEM })
            }
            "codex:session_meta" => {
                let instructions = line.get("payload").first_of(&["base_instructions", "instructions"]);
                has_changed(&mut self.instructions, instructions).then_some(SYSTEM)
            }
            "codex:turn_context" => has_changed(&mut self.effort, line.get("payload").get("effort")).then_some(EFFORT),
            _ => None,
        }
    }
}
