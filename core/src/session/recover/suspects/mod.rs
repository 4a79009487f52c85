//! The remedies that could mend a refused request, other than making it smaller.

mod media;
mod tools;

use super::evidence::{Case, Evidence};
use crate::json::{Json, Object, ToJson};
use crate::log::State;
use crate::log::entry::Remedy;
use crate::log::remedy::FOR_GOOD;
use crate::model::item::{Item, SetAside};
use crate::model::message::{Part, PartKind};
use crate::model::profile::ReasoningContent;
use crate::provider::envelope::RenderedMessage;
use crate::request::render;
use crate::session::learnt;

/// Rules that reorder or rename, and lose nothing.
const FORM_RULES: &[&str] = &[
    r#"{"systemMessages":"first"}"#,
    r#"{"developerRole":false}"#,
    r#"{"userAfterResult":false}"#,
    r#"{"mediaInResults":false}"#,
    r#"{"filesInResults":false}"#,
    r#"{"assistantFirst":false}"#,
    r#"{"resultStatus":false}"#,
    r#"{"checksItemIds":true}"#,
    r#"{"fitsCallNames":true}"#,
    r#"{"callIds":"plain"}"#,
];

/// What the model goes without if a remedy is adopted, the least first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    Nothing,
    /// Reasoning, fields, cache markers, or the detail of a schema.
    Detail,
    Media,
    Tools,
    History,
}

pub struct Suspect {
    pub remedies: Vec<Remedy>,
    pub loss: Loss,
    pub evidence: Evidence,
}

struct Search<'a> {
    case: &'a Case<'a>,
    state: &'a State,
    found: Vec<Suspect>,
}

/// Each would change the request. Of two with the same loss, the milder comes first.
pub fn find(case: &Case, state: &State) -> Vec<Suspect> {
    let mut search = Search { case, state, found: Vec::new() };
    search.form();
    search.reasoning();
    search.fields();
    search.media();
    search.tools();
    search.markers();
    search.found
}

impl<'a> Search<'a> {
    fn add(&mut self, remedy: Remedy, loss: Loss, is_new: Option<bool>) -> Option<&mut Suspect> {
        let evidence = self.case.weigh(&remedy, is_new)?;
        self.found.push(Suspect { remedies: vec![remedy], loss, evidence });
        self.found.last_mut()
    }

    fn add_rule(&mut self, name: &str, value: &dyn ToJson, loss: Loss, is_new: Option<bool>) -> Option<&mut Suspect> {
        self.add(self.rules(Object::new().field(name, value).json()), loss, is_new)
    }

    fn rules(&self, rules: Json) -> Remedy {
        Remedy::Rules { model: self.model(), rules }
    }

    fn model(&self) -> String {
        self.case.refused.model.clone()
    }

    fn items(&self) -> impl Iterator<Item = &'a Item> + use<'a> {
        self.case.candidate.items().iter().map(|item| &**item)
    }

    /// For the messages from the first to the last that `has` the parts. `None` if none has.
    fn set_aside(&self, parts: SetAside, has: &dyn Fn(&Item) -> bool) -> Option<Remedy> {
        let mut seqs = self.items().filter(|item| has(item)).map(|item| item.seq);
        let from = seqs.next()?;
        Some(Remedy::SetAside { from, to: seqs.last().unwrap_or(from), parts, model: Some(self.model()) })
    }

    /// Whether this model has refused such parts before.
    fn has_refused(&self, parts: SetAside) -> bool {
        learnt::in_force(self.state).any(|(_, remedy)| {
            matches!(remedy, Remedy::SetAside { parts: own, .. } if *own == parts)
                && remedy.model() == Some(&self.case.refused.model)
        })
    }

    fn form(&mut self) {
        for rule in FORM_RULES {
            self.add(self.rules(Json::trusted((*rule).into())), Loss::Nothing, None);
        }
        // A host may take two messages of one role in a row, and not of the other.
        let repeats_role = |role: &&str| {
            let is_repeat = |pair: &&[RenderedMessage]| pair.iter().all(|message| message.json.get("role").is(role));
            self.case.rendered.messages.windows(2).find(is_repeat).is_some_and(|pair| pair[1].seq > self.case.accepted)
        };
        let is_new = ["user", "assistant"].iter().any(repeats_role).then_some(true);
        self.add_rule("alternateRoles", &true, Loss::Nothing, is_new);
        // An id that is too long becomes nine letters and digits, which every host takes.
        let accepted = self.items().filter(|item| item.seq <= self.case.accepted).flat_map(|item| item.message.calls());
        match accepted.map(|(_, call)| call.id.len() as u64).max() {
            Some(length) => self.add_rule("callIdLengthMax", &length.max(9), Loss::Nothing, None),
            None => self.add_rule("callIds", &"nine", Loss::Nothing, None),
        };
        for rare in ["signedCalls", "itemStatus"] {
            self.add_rule(rare, &true, Loss::Nothing, Some(false));
        }
        for form in ["string", "not-blank"] {
            self.add_rule("messageContent", &form, Loss::Detail, None);
        }
        // It is more than a change of form, since a system prompt in a user's message has less weight.
        if self.case.rendered.messages.first().is_some_and(|first| first.json.get("role").is("system")) {
            self.add_rule("systemMessages", &"never", Loss::Detail, None);
        }
    }

    /// Nearly every request has markers, so they alone are no reason for a trial unless the error points to them.
    fn markers(&mut self) {
        let is_alone = self.found.is_empty();
        self.add_rule("requestMarker", &false, Loss::Nothing, Some(self.case.accepted == 0));
        self.add_rule("cacheBreakpoints", &false, Loss::Detail, Some(self.case.accepted == 0));
        self.add_rule("cacheMarkers", &false, Loss::Detail, Some(self.case.accepted == 0));
        self.found.retain(|suspect| !is_alone || suspect.evidence < Evidence::New);
    }

    fn reasoning(&mut self) {
        let parts = SetAside { reasoning: true, ..SetAside::default() };
        if self.add_rule("reasoningContent", &"never", Loss::Detail, None).is_none() {
            // A hole in a run of signed reasoning voids what follows it, so it goes all at once.
            let to = if self.has_refused(parts) { FOR_GOOD } else { self.case.refused.basis.seq };
            // A signature can expire, so to have been accepted does not clear it.
            self.add(Remedy::SetAside { from: 1, to, parts, model: Some(self.model()) }, Loss::Detail, Some(true));
        }
        // The hosts that want reasoning back want it with calls.
        let target = &self.case.candidate.inputs.target;
        let has_own = |item: &Item| target.is_native(item) && item.message.parts.iter().any(Part::is_reasoning);
        let lacks = |item: &&Item| item.message.calls().next().is_some() && !has_own(item);
        let is_new = self.items().find(lacks).is_some_and(|item| item.seq > self.case.accepted);
        let is_known_to_refuse = target.profile.reasoning_content == ReasoningContent::Never;
        if !is_known_to_refuse || self.case.clues.names("reasoning_content") {
            self.add_rule("reasoningContent", &"required", Loss::Detail, Some(is_new));
        }
    }

    fn fields(&mut self) {
        let parts = SetAside { extras: true, ..SetAside::default() };
        let rebuilt = Remedy::SetAside { from: 1, to: self.case.refused.basis.seq, parts, model: Some(self.model()) };
        let plain = self.case.with(&rebuilt).map(|plain| plain.messages).unwrap_or_default();
        for field in render::optional_fields(&self.case.rendered.messages, &plain) {
            // `reasoning` has looked after these.
            if !["reasoning_content", "thought"].contains(&&*field) {
                self.add_rule("omitFields", &[field].as_slice(), Loss::Detail, None);
            }
        }
        let is_rare = |part: &Part| matches!(part.kind, PartKind::Opaque | PartKind::Summary(_));
        let (accepted, placed) = (self.case.accepted, self.case.placed());
        let has_new_parts =
            |item: &Item| (item.seq > accepted || placed == Some(item.seq)) && item.message.parts.iter().any(is_rare);
        if let Some(remedy) = self.set_aside(parts, &has_new_parts) {
            self.add(remedy, Loss::Detail, None);
        }
        // The last resort, unless a message is named that nothing else would change.
        let is_mended = self.found.iter().any(|suspect| suspect.evidence <= Evidence::Placed);
        if let Some(suspect) = self.add(rebuilt, Loss::Detail, None)
            && (is_mended || placed.is_none() && suspect.evidence != Evidence::Quoted)
        {
            suspect.evidence = Evidence::Accepted;
        }
    }
}
