//! The remedies for a refusal of the tools.

use super::{Loss, Search, Suspect};
use crate::json::{Json, ToJson};
use crate::log::entry::Remedy;
use crate::session::learnt;
use crate::session::recover::evidence::{Evidence, is_identifier};

impl Search<'_> {
    pub(super) fn tools(&mut self) {
        let (case, head) = (self.case, self.case.rendered.head());
        let mut tools: Vec<_> =
            case.candidate.inputs.target.tools.items().map(|tool| (learnt::tool_name(&tool), tool)).collect();
        // An error counts them as they were declared.
        tools.sort_by_cached_key(|(name, _)| head.find(&format!(r#""name":{}"#, name.to_json())).unwrap_or(usize::MAX));
        let is_quoted =
            |at: usize, name: &str| case.clues.tool_index == Some(at) || is_identifier(name) && case.clues.names(name);
        let is_new = |tool: &Json| case.accepted_tools.as_ref().is_some_and(|old| !old.items().any(|old| old == *tool));
        let evidence = |at: usize, (name, tool): &(String, Json)| match () {
            () if is_quoted(at, name) => Evidence::Quoted,
            () if case.clues.names(name) && (case.accepted == 0 || is_new(tool)) => Evidence::Hinted,
            () if is_new(tool) => Evidence::New,
            () => Evidence::Accepted,
        };
        let weighed: Vec<_> = tools.iter().enumerate().map(|(at, tool)| (evidence(at, tool), tool)).collect();
        let Some(strongest) = weighed.iter().map(|(evidence, _)| *evidence).min() else { return };

        let has_new = case.accepted == 0 || strongest <= Evidence::New;
        if let Some(suspect) = self.add_rule("toolSchemas", &"basic", Loss::Detail, Some(has_new)) {
            suspect.evidence = suspect.evidence.min(strongest);
        }
        // Tools that the model has accepted stay. If it has accepted nothing, to send none is the last resort.
        if has_new {
            let blamed = weighed.iter().filter(|(evidence, _)| *evidence == strongest);
            let remedies = blamed.map(|(_, (name, tool))| Remedy::Tool {
                model: self.model(),
                name: name.clone(),
                hash: learnt::tool_hash(tool),
            });
            self.found.push(Suspect { remedies: remedies.collect(), loss: Loss::Tools, evidence: strongest });
        }
    }
}
