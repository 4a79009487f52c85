//! The remedies that could mend a refused request, other than making it smaller.

use super::evidence::{Case, Evidence, is_identifier};
use crate::json::{Json, Object, ToJson};
use crate::log::State;
use crate::log::entry::Remedy;
use crate::log::remedy::FOR_GOOD;
use crate::media;
use crate::model::item::{Item, SetAside};
use crate::model::message::{Media, MediaSource, Part, PartKind};
use crate::model::profile::ReasoningContent;
use crate::request::render;
use crate::session::learnt;

/// Rules that reorder or rename, and lose nothing.
const FORM_RULES: &[&str] = &[
    r#"{"systemMessages":"first"}"#,
    r#"{"developerRole":false}"#,
    r#"{"alternateRoles":true}"#,
    r#"{"userAfterResult":false}"#,
    r#"{"mediaInResults":false}"#,
    r#"{"filesInResults":false}"#,
    r#"{"assistantFirst":false}"#,
    r#"{"resultStatus":false}"#,
    r#"{"callIds":"plain"}"#,
];
/// Every host that takes images takes one of this size and format.
const USUAL_MEDIA_BYTES_MAX: u64 = 1_000_000;
const USUAL_SIDE_MAX: u32 = 2000;
const USUAL_TYPES: &[&str] = &["image/png", "image/jpeg", "application/pdf"];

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
    search.found
}

/// Whether the media is inline, well formed and of a size and type that give no host a reason to refuse it.
fn is_usual(media: &Media) -> bool {
    let MediaSource::Base64(data) = &media.source else { return false };
    let facts = media::facts(data);
    let is_whole = facts.pages.is_some() || facts.width.max(facts.height).is_some_and(|side| side <= USUAL_SIDE_MAX);
    is_whole
        && facts.base64_bytes <= USUAL_MEDIA_BYTES_MAX
        && facts.mime.is_some_and(|mime| USUAL_TYPES.contains(&mime))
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
        // An id that is too long becomes nine letters and digits, which every host takes.
        let accepted = self.items().filter(|item| item.seq <= self.case.accepted).flat_map(|item| item.message.calls());
        match accepted.map(|(_, call)| call.id.len() as u64).max() {
            Some(length) if length > 9 => self.add_rule("callIdLengthMax", &length, Loss::Nothing, None),
            _ => self.add_rule("callIds", &"nine", Loss::Nothing, None),
        };
        self.add_rule("signedCalls", &true, Loss::Nothing, Some(false));
        for form in ["string", "not-blank"] {
            self.add_rule("messageContent", &form, Loss::Detail, None);
        }
        // It is more than a change of form, since a system prompt in a user's message has less weight.
        if self.case.rendered.messages.first().is_some_and(|first| first.json.get("role").is("system")) {
            self.add_rule("systemMessages", &"never", Loss::Detail, None);
        }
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
        let lacks =
            |item: &&Item| item.message.calls().next().is_some() && !item.message.parts.iter().any(Part::is_reasoning);
        let is_new = self.items().find(lacks).is_some_and(|item| item.seq > self.case.accepted);
        let is_known_to_refuse = self.case.candidate.inputs.target.profile.reasoning_content == ReasoningContent::Never;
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
        self.add_rule("cacheMarkers", &false, Loss::Detail, Some(self.case.accepted == 0));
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
            && (is_mended || placed.is_none())
        {
            suspect.evidence = Evidence::Accepted;
        }
    }

    fn media(&mut self) {
        let (parts, accepted) = (SetAside { media: true, ..SetAside::default() }, self.case.accepted);
        let sent = self.items().filter(|item| item.may_send_media());
        let all = sent.flat_map(|item| item.message.media().map(|media| (item.seq > accepted, media)));
        let (new, old): (Vec<_>, Vec<_>) = all.partition(|(is_new, _)| *is_new);
        let images = |media: &[(bool, &Media)]| media.iter().filter(|(_, media)| media.is_image()).count() as u64;
        let (old_images, all_images) = (images(&old), images(&old) + images(&new));
        let is_odd = |media: &Media| !is_usual(media);

        // The provider may be unable to read one file, and a link or an upload can expire after it was accepted.
        let placed = self.case.placed();
        let has_odd = |item: &Item| {
            let may_expire = |media: &Media| !matches!(media.source, MediaSource::Base64(_));
            item.message.media().any(|media| if item.seq > accepted { is_odd(media) } else { may_expire(media) })
        };
        let is_placed = |item: &Item| Some(item.seq) == placed && item.message.media().next().is_some();
        let is_first_sight = old.is_empty() && (self.has_refused(parts) || !new.iter().any(|(_, media)| is_odd(media)));
        let odd = self.set_aside(parts, &is_placed).or_else(|| self.set_aside(parts, &has_odd));
        if let Some(remedy) = odd.filter(|_| !is_first_sight) {
            self.add(remedy, Loss::Media, Some(true));
        }
        // It may take only so many.
        let stated =
            self.case.clues.numbers.iter().copied().filter(|count| (old_images.max(1)..all_images).contains(count));
        let images_max = stated.max().filter(|_| placed.is_none()).unwrap_or(old_images.max(1));
        if images_max < all_images {
            self.add(Remedy::Images { model: self.model(), images_max }, Loss::Media, Some(true));
        }
        // It may take none of their kind.
        let has_only = |is_image| new.iter().all(|(_, media)| media.is_image() == is_image);
        let none = if is_first_sight && has_only(true) {
            Some(Remedy::Images { model: self.model(), images_max: 0 })
        } else if is_first_sight && has_only(false) && !new.iter().any(|(_, media)| is_odd(media)) {
            Some(self.rules(Object::new().field("pdfPagesMax", &0_u64).json()))
        } else {
            self.set_aside(parts, &|item| item.seq > accepted && item.message.media().next().is_some())
        };
        none.and_then(|remedy| self.add(remedy, Loss::Media, Some(true)));
        if let Some(remedy) = self.set_aside(parts, &|item| item.may_send_media()).filter(|_| !old.is_empty()) {
            self.add(remedy, Loss::Media, Some(false));
        }
    }

    fn tools(&mut self) {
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
