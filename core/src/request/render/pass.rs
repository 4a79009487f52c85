//! What the rules of this module work with, and the one way by which a message enters the output.

use xxhash_rust::xxh3::xxh3_64;

use super::fields;
use super::outline::Outline;
use super::output::{Output, Progress, extend_prefix};
use crate::json::Json;
use crate::model::item::Stop;
use crate::model::message::{Part, Role};
use crate::provider::envelope::RenderedMessage;
use crate::provider::history::{Fix, Outgoing};
use crate::provider::rules::{Rules, SystemRole};
use crate::provider::{Provider, Target, dialect};

const OPENER: &str = "(The conversation begins.)";
const USER_FILLER: &str = "(Continue.)";
const ASSISTANT_FILLER: &str = "(No reply.)";

/// One run over the steps that are not rendered yet.
pub struct Pass<'a> {
    pub target: &'a Target,
    pub provider: &'static dyn Provider,
    pub rules: &'static Rules,
    pub outline: &'a Outline,
    pub output: &'a mut Output,
    /// The `seq` of each item of the current step that has been sent in some form.
    pub shown: Vec<u64>,
}

impl<'a> Pass<'a> {
    pub fn new(target: &'a Target, outline: &'a Outline, output: &'a mut Output) -> Self {
        Self { target, provider: target.provider(), rules: target.rules(), outline, output, shown: Vec::new() }
    }

    pub fn report(&mut self, seq: u64, fix: Fix) {
        fix.report(seq, self.target.dialect, &mut self.output.repairs);
    }

    pub fn emit(&mut self, message: &Outgoing) {
        let seq = message.item.seq;
        self.output.progress.step_blocks += message.parts.len();
        self.make_way(seq, message.role);
        let progress = &mut self.output.progress;
        let leads_on = |part: &Part| part.is_call() || self.rules.has_items && part.is_reasoning();
        progress.is_mid_response =
            message.role == Role::Assistant && (progress.is_mid_response || message.parts.iter().any(leads_on));
        for json in message.write(self.target.dialect) {
            let (json, fix) = self.mend_fields(message.role, json);
            if let Some(fix) = fix.filter(|_| message.source.is_some()) {
                self.report(seq, fix);
            }
            let mut fixes = Vec::new();
            let json = self.provider.mend_blocks(self.target, json, &mut self.output.ids, &mut fixes);
            fixes.into_iter().for_each(|fix| self.report(seq, fix));
            self.output.progress.features |= self.provider.features(&json, &message.parts);
            self.push(seq, message.role, json);
        }
        self.output.progress.is_paused = message.item.origin.stop == Some(Stop::Paused);
        self.shown.push(seq);
    }

    /// Sends a message that is no turn, so that the rules of order see past it.
    pub fn emit_between_turns(&mut self, message: &Outgoing) {
        let Progress { last_role, is_paused, .. } = self.output.progress;
        self.emit(message);
        (self.output.progress.last_role, self.output.progress.is_paused) = (last_role, is_paused);
    }

    pub fn open_with_user(&mut self, seq: u64) {
        self.report(seq, Fix::Opener);
        self.push_text(seq, Role::User, OPENER);
    }

    /// Ends the assistant's turn, so that its next message is not joined to the last.
    pub fn interrupt(&mut self, seq: u64) {
        self.report(seq, Fix::Filler);
        self.push_text(seq, Role::User, USER_FILLER);
    }

    /// Puts a filler between two messages that may not be neighbours. Joining them would change an earlier request.
    fn make_way(&mut self, seq: u64, role: Role) {
        let profile = &self.target.profile;
        let results_take_turn = profile.alternate_roles && self.rules.results.in_user_message;
        let filler = match (self.output.progress.last_role, role) {
            (_, Role::Assistant) if self.output.progress.is_mid_response => return,
            (Some(Role::Assistant), Role::Assistant) if profile.alternate_roles => (Role::User, USER_FILLER),
            (Some(Role::User), Role::User) if profile.alternate_roles => (Role::Assistant, ASSISTANT_FILLER),
            (Some(Role::Tool), Role::User) if !profile.user_after_result || results_take_turn => {
                (Role::Assistant, ASSISTANT_FILLER)
            }
            (Some(Role::System), Role::User) if self.rules.turns.system_role == SystemRole::BeforeAssistant => {
                (Role::Assistant, ASSISTANT_FILLER)
            }
            _ => return,
        };
        self.report(seq, Fix::Filler);
        self.push_text(seq, filler.0, filler.1);
    }

    /// The message with the fields that the target takes, and the last rule that changed it.
    fn mend_fields(&self, role: Role, message: Json) -> (Json, Option<Fix>) {
        let rules = self.provider.field_rules().iter();
        rules.fold((message, None), |(message, last), rule| match rule(self.target, role, &message) {
            Some((mended, fix)) => (mended, Some(fix)),
            None => (message, last),
        })
    }

    fn push_text(&mut self, seq: u64, role: Role, text: &str) {
        let json = dialect::text_message(self.target.dialect, role, text).raw;
        self.push(seq, role, self.mend_fields(role, json).0);
    }

    pub fn push(&mut self, seq: u64, role: Role, json: Json) {
        let json = json.mend_surrogates().inspect(|_| self.report(seq, Fix::Surrogate)).unwrap_or(json);
        let omitted = fields::without(&json, &self.target.profile.omit_fields);
        let json = omitted.inspect(|_| self.report(seq, Fix::Fields)).unwrap_or(json);
        if self.provider.may_hold_marker(&json) {
            self.output.marked.push(self.output.messages.len());
        }
        if self.provider.may_bear_marker(self.target, &json) {
            self.output.progress.bearers_end = self.output.messages.len() + 1;
        }
        let (progress, key) = (&mut self.output.progress, xxh3_64(json.raw().as_bytes()));
        progress.prefix = extend_prefix(progress.prefix, key);
        progress.last_role = Some(role);
        progress.has_user |= role == Role::User;
        self.output.messages.push(RenderedMessage { seq, json, key, prefix: progress.prefix });
    }
}
