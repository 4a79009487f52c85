//! Tells whether a request extends the last one, and if not, where and why.

use crate::effect::Io;
use crate::json::Object;
use crate::log::entry::{Basis, Kind};
use crate::model::error::Result;
use crate::request::render::Rendered;

use super::Session;
use super::context::rewrites;
use super::prepare::RequestRef;

/// The last request that this handle made.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Sent {
    pub request: RequestRef,
    pub is_answered: bool,
}

impl Session {
    /// `{ stable }`, and for a change `at` (such as `tools[1].description`), `reason` and the `seq` that records it.
    pub(super) async fn prefix_report(
        &mut self,
        io: &Io,
        asked: &RequestRef,
        rendered: &Rendered,
        dry_run: bool,
    ) -> Result<Object> {
        let messages: Vec<_> = rendered.messages.iter().map(|message| (message.seq, message.prefix)).collect();
        let has = |prefix: u64| messages.iter().rev().any(|(_, own)| *own == prefix);
        let sent = self.own.last_request.as_ref().filter(|sent| !self.is_overtaken(sent));
        let previous = sent.map(|sent| sent.request.basis).or_else(|| self.answered_bases().pop());
        // With no request on record, the messages so far are taken to have been sent as they were appended.
        let since = previous.map_or(self.log.branch().last_message, |basis| basis.seq);
        let stable = previous.map_or_else(|| self.cause_since(since).is_none(), |basis| has(basis.prefix));
        let mut report = Object::new().field("stable", &stable);
        if !stable {
            let (cause, bases) = (self.cause_since(since), self.answered_bases());
            let kept = match sent.map(|_| &self.caches.sent_messages).filter(|sent| !sent.is_empty()) {
                Some(sent) => sent.iter().zip(&messages).take_while(|(old, new)| old.1 == new.1).count(),
                None => messages
                    .iter()
                    .rposition(|(_, own)| bases.iter().any(|basis| basis.prefix == *own))
                    .map_or(0, |at| at + 1),
            };
            let mut at = format!("messages[{kept}]");
            if let Some((seq, "settings")) = cause
                && let Kind::Settings { differs_at: Some(path), .. } = &self.log.pointed(io, seq).await?.kind
            {
                at.clone_from(path);
            }
            let reason = cause.map_or(if dry_run { "dry-run" } else { "unrecorded" }, |(_, reason)| reason);
            report = report.field("at", &at).field("reason", reason).optional("seq", &cause.map(|(seq, _)| seq));
        }
        if !dry_run {
            self.own.last_request = Some(Sent { request: asked.clone(), is_answered: false });
            self.caches.sent_messages = messages;
        }
        Ok(report)
    }

    /// Whether the last response answers a later request than `sent`, which another handle must have made.
    fn is_overtaken(&self, sent: &Sent) -> bool {
        let seq = sent.request.basis.seq;
        let entries = self.log.loaded_window().into_iter().flat_map(|window| window.entries.iter().rev());
        let last = entries.take_while(|entry| entry.seq > seq).find_map(|entry| entry.message()?.basis);
        last.is_some_and(|basis| basis.seq > seq)
    }

    /// The requests that live responses answered, oldest first.
    fn answered_bases(&self) -> Vec<Basis> {
        let entries = self.log.loaded_window().into_iter().flat_map(|window| &window.entries);
        entries.filter_map(|entry| entry.message()?.basis).collect()
    }

    /// The entry after `since` that changed the prefix. Settings come first, since they lie furthest forward in it.
    fn cause_since(&self, since: u64) -> Option<(u64, &'static str)> {
        let state = self.log.state();
        let target =
            ["dialect", "model", "profile", "issuer", "extra"].into_iter().filter_map(|name| state.settings.get(name));
        let rewind = state.rewound.last().map(|(_, seq)| (*seq, "rewind"));
        // A smaller limit can clip a message that was sent whole.
        let limits =
            ["window", "maxOutput", "compaction", "recall"].into_iter().filter_map(|name| state.settings.get(name));
        let lesser = limits.map(|seq| (*seq, "settings")).chain(state.remedies.iter().map(|(seq, _)| (*seq, "remedy")));
        let causes = rewrites(state).chain(target.map(|seq| (*seq, "settings"))).chain(rewind);
        let newest = causes.filter(|(seq, _)| *seq > since).max_by_key(|(seq, reason)| (*reason == "settings", *seq));
        // A response to a still older request takes its place before what was sent since.
        let entries = self.log.loaded_window().into_iter().flat_map(|window| &window.entries);
        let mut responses =
            entries.filter(|entry| entry.seq > since).filter_map(|entry| Some((entry.seq, entry.message()?.basis?)));
        let overtaken = responses.find(|(_, basis)| basis.seq < since).map(|(seq, _)| (seq, "response"));
        newest.or(overtaken).or_else(|| lesser.filter(|(seq, _)| *seq > since).max())
    }
}
