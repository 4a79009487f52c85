//! The rendered messages so far, and what later steps need to know of them.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::outline::Outline;
use super::repair::{self, Fix, Repair};
use super::{RenderedMessage, Target, betas, fields};
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::item::{Item, Stop};
use crate::model::message::{Message, Part, Role};
use crate::provider::dialect;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

const OPENER: &str = "(The conversation begins.)";
const USER_FILLER: &str = "(Continue.)";
const ASSISTANT_FILLER: &str = "(No reply.)";

/// All that one step hands to the next, besides the ids in use.
#[derive(Debug, Clone, Copy, Default)]
pub struct State {
    pub prefix: u64,
    pub last_role: Option<Role>,
    pub has_user: bool,
    /// The last message is a response that the provider wants back as it is.
    pub is_paused: bool,
    /// Whether an assistant message has said anything, be it sent or not.
    pub has_history: bool,
    pub images: u64,
    pub pages: u64,
    pub reasoning: super::reasoning::Chain,
    pub betas: betas::Needed,
    /// The index of the first message of the last step, and the number of blocks from there on.
    pub step_start: usize,
    pub step_blocks: usize,
}

#[derive(Default)]
pub struct View {
    pub state: State,
    pub messages: Vec<RenderedMessage>,
    pub repairs: Vec<Repair>,
    pub left_out: Vec<u64>,
    /// The messages that hold cache markers of the user's.
    pub marked: Vec<usize>,
    /// The hashes of the ids in use, in the order in which they came.
    ids: IndexSet<u64, FxBuildHasher>,
}

/// A point that a view can be taken back to.
#[derive(Debug, Clone, Copy)]
pub struct Checkpoint {
    state: State,
    lengths: [usize; 5],
}

/// Ids of different kinds do not clash.
#[derive(Clone, Copy)]
pub enum IdKind {
    Call,
    ServerCall,
    Item,
}

impl View {
    pub fn checkpoint(&self) -> Checkpoint {
        let lengths = [self.messages.len(), self.repairs.len(), self.left_out.len(), self.marked.len(), self.ids.len()];
        Checkpoint { state: self.state, lengths }
    }

    pub fn restore(&mut self, checkpoint: Checkpoint) {
        let [messages, repairs, left_out, marked, ids] = checkpoint.lengths;
        self.state = checkpoint.state;
        self.messages.truncate(messages);
        self.repairs.truncate(repairs);
        self.left_out.truncate(left_out);
        self.marked.truncate(marked);
        self.ids.truncate(ids);
    }

    pub fn id_count(&self) -> u64 {
        self.ids.len() as u64
    }

    pub fn has_id(&self, kind: IdKind, id: &str) -> bool {
        self.ids.contains(&xxh3_64_with_seed(id.as_bytes(), kind as u64))
    }

    /// False if the id is taken.
    pub fn claim_id(&mut self, kind: IdKind, id: &str) -> bool {
        self.ids.insert(xxh3_64_with_seed(id.as_bytes(), kind as u64))
    }
}

/// A message on its way to the target.
pub struct Draft<'a> {
    pub item: &'a Item,
    pub role: Role,
    /// The stored message, if it is of the target's own kind. It is sent as it is unless `parts` differ from its own.
    pub source: Option<Message>,
    /// Each has the target's bytes as its `raw`, or none.
    pub parts: Vec<Part>,
}

impl Draft<'_> {
    pub fn write(&self, dialect: Dialect) -> Vec<Json> {
        match &self.source {
            Some(source) if source.parts == self.parts => vec![source.raw.clone()],
            Some(source) => vec![dialect::rebuild(source, &self.parts)],
            None => dialect::compose(dialect, self.role, &self.parts),
        }
    }
}

/// Adds to a view. The rules are spread over this module's siblings, as methods.
pub struct Writer<'a> {
    pub target: &'a Target,
    pub outline: &'a Outline,
    pub view: &'a mut View,
    /// The `seq` of each item of the current step that has been sent in some form.
    pub shown: Vec<u64>,
}

pub fn extend_prefix(prefix: u64, key: u64) -> u64 {
    xxh3_64_with_seed(&key.to_le_bytes(), prefix)
}

impl Writer<'_> {
    pub fn report(&mut self, seq: u64, fix: &Fix) {
        let repair = fix.at(seq, self.target.dialect);
        if !self.view.repairs.iter().rev().take_while(|earlier| earlier.seq == seq).any(|earlier| *earlier == repair) {
            self.view.repairs.push(repair);
        }
    }

    pub fn emit(&mut self, draft: &Draft) {
        let seq = draft.item.seq;
        self.view.state.step_blocks += draft.parts.len();
        self.view.state.betas.note(self.target.dialect, &draft.parts);
        self.make_way(seq, draft.role);
        for json in draft.write(self.target.dialect) {
            let (json, fix) = fields::mend(self.target, draft.role, json);
            if let Some(fix) = fix.filter(|_| draft.source.is_some()) {
                self.report(seq, fix);
            }
            self.push(seq, draft.role, json);
        }
        self.view.state.is_paused = draft.item.origin.stop == Some(Stop::Paused);
        self.shown.push(seq);
    }

    pub fn open_with_user(&mut self, seq: u64) {
        self.report(seq, repair::OPENER);
        self.push_text(seq, Role::User, OPENER);
    }

    /// Parts two messages that may not be neighbours. Joining them would change one that was sent before.
    fn make_way(&mut self, seq: u64, role: Role) {
        let profile = &self.target.profile;
        let filler = match (self.view.state.last_role, role) {
            (Some(Role::Assistant), Role::Assistant) if profile.alternate_roles => (Role::User, USER_FILLER),
            (Some(Role::User), Role::User) if profile.alternate_roles => (Role::Assistant, ASSISTANT_FILLER),
            (Some(Role::Tool), Role::User) if !profile.user_after_result => (Role::Assistant, ASSISTANT_FILLER),
            (Some(Role::System), Role::User) if self.target.dialect == Dialect::Anthropic => {
                (Role::Assistant, ASSISTANT_FILLER)
            }
            _ => return,
        };
        self.report(seq, repair::FILLER);
        self.push_text(seq, filler.0, filler.1);
    }

    fn push_text(&mut self, seq: u64, role: Role, text: &str) {
        let json = dialect::text_message(self.target.dialect, role, text).raw;
        self.push(seq, role, fields::mend(self.target, role, json).0);
    }

    pub fn push(&mut self, seq: u64, role: Role, json: Json) {
        let json = json.mend_surrogates().inspect(|_| self.report(seq, repair::SURROGATE)).unwrap_or(json);
        if self.target.dialect == Dialect::Anthropic && super::markers::may_hold_marker(&json) {
            self.view.marked.push(self.view.messages.len());
        }
        let (state, key) = (&mut self.view.state, xxh3_64(json.raw().as_bytes()));
        state.prefix = extend_prefix(state.prefix, key);
        state.last_role = Some(role);
        state.has_user |= role == Role::User;
        self.view.messages.push(RenderedMessage { seq, json, key, prefix: state.prefix });
    }
}
