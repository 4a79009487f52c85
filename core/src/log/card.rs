//! A session's card: what a store keeps beside the log, so that a listing opens no session.
//!
//! A card with every message would swell a log file. So while a log ends with a message, its card leaves that time to
//! the one which the store keeps for listings. Any other card names the listing's time as `at`, and is out of date once
//! that has moved. So is a card with no `createdAt`, as version 0.1.0 writes it.

use std::rc::Rc;

use super::entry::{Entry, Kind};
use super::facts::{Facts, STEP_MS};
use super::{Log, Place, State};
use crate::effect::{CardChange, Io, StoreCall, seldom};
use crate::error::Result;
use crate::json::{Json, Object};
use crate::model::address::Address;

#[derive(Debug, Clone)]
pub struct Card {
    pub address: Address,
    pub title: Option<String>,
    pub parent: Option<Address>,
    pub meta: Json,
    /// The listing's.
    pub time: u64,
    pub created_at: u64,
    pub last_message_at: u64,
    /// Otherwise only the log knows the meta and the times, and the listing's time stands in for what is missing.
    pub is_current: bool,
    /// As the store holds it.
    pub text: Json,
}

impl Card {
    /// `None` if it is damaged.
    pub fn read(text: String, time: u64) -> Option<Self> {
        let text = Json::parse(text).ok()?;
        let [address, title, parent, meta, created_at, last_message_at, at] =
            text.fields(["address", "title", "parent", "meta", "createdAt", "lastMessageAt", "at"]);
        let is_current = created_at.as_u64().is_some() && (at.is_null() || at.as_u64() == Some(time));
        Some(Self {
            address: Address::parse(&address).ok()?,
            title: title.as_string(),
            parent: Address::parse(&parent).ok(),
            meta: if meta.is_object() { meta } else { Object::new().json() },
            time,
            created_at: created_at.as_u64().unwrap_or(time),
            last_message_at: last_message_at.as_u64().filter(|_| is_current).unwrap_or(time),
            is_current,
            text,
        })
    }

    /// This card as its log now has it. `None` if the session is gone.
    pub async fn reread(&self, io: &Io, scope: &Place) -> Result<Option<Reread>> {
        let place = scope.at(self.address.clone());
        let Some(mut log) = Log::open(io, &place).await? else { return Ok(None) };
        let was_lost = log.state.facts.is_lost;
        log.facts(io).await?;
        let facts = log.state.facts.clone();
        let at = (!facts.ends_with_message || facts.last_message_at() != self.time).then_some(self.time);
        let card = Self::read(log.card_text(io, &[], &facts, at).await?, self.time);
        Ok(card.map(|card| Reread { card, log, old_card: self.text.clone(), was_lost }))
    }
}

pub struct Reread {
    pub card: Card,
    pub log: Log,
    old_card: Json,
    was_lost: bool,
}

impl Reread {
    /// Spares later listings the work, as far as the store allows. Both writes are caches, so neither can fail.
    pub async fn remember(mut self, io: &Io) -> Card {
        if self.was_lost {
            self.log.replace_snapshot(io).await;
        }
        let (log_id, head) = (self.log.reader.stored_id.to_string(), self.log.head());
        let (old_card, card) = (self.old_card.raw().into(), self.card.text.raw().into());
        let call = StoreCall::SetCard(CardChange { log_id, head, old_card, card });
        let _ = self.log.reader.place.call::<Json>(io, "set a card", call).await;
        self.card
    }
}

impl Log {
    /// Facts that were lost are folded again, from the whole log.
    pub async fn facts(&mut self, io: &Io) -> Result<&Facts> {
        if self.state.facts.is_lost {
            let (mut state, mut scan) = (State::default(), self.reader.scan_conversation(vec![(1, self.head())]));
            while let Some(entry) = scan.next(io).await? {
                state.apply(&entry);
            }
            self.state.facts = state.facts;
        }
        Ok(&self.state.facts)
    }

    /// The time that listings are to show once `entries` are appended, and the card, if they change it.
    pub(super) async fn card(&mut self, io: &Io, entries: &[Rc<Entry>]) -> Result<(u64, Option<String>)> {
        let (before, now) = (&self.state.facts, io.now_ms());
        let (mut after, mut is_edited) = (before.clone(), false);
        for entry in entries {
            after.apply(entry, self.state.is_copy(entry.seq));
            is_edited |= match &entry.kind {
                Kind::Start { .. } | Kind::Title(_) => true,
                Kind::Settings { changed, .. } => changed.has("parent"),
                kind => Facts::meta_in(kind).is_some(),
            };
        }
        let is_message = after.ends_with_message && now.abs_diff(after.written_at) < STEP_MS;
        let is_due = match after.is_lost {
            // No append reads the whole log. It only sees to it that no wrong card passes for current.
            true => before.ends_with_message && !is_message,
            false => !(before.ends_with_message && is_message && before.created_at == after.created_at),
        };
        let time = if is_message { after.written_at } else { now };
        if !is_edited && !is_due {
            return Ok((time, None));
        }
        Ok((time, Some(seldom(self.card_text(io, entries, &after, (!is_message).then_some(time))).await?)))
    }

    /// The card of the folded state, for a write that leaves the listing's time as it is. Where the entries do not tell
    /// that time, the card is out of date, and the next listing reads the log.
    pub(super) async fn current_card(&mut self, io: &Io) -> Result<String> {
        let facts = self.state.facts.clone();
        self.card_text(io, &[], &facts, Some(facts.written_at)).await
    }

    async fn card_text(&mut self, io: &Io, entries: &[Rc<Entry>], facts: &Facts, at: Option<u64>) -> Result<String> {
        let (mut title, mut parent) = (None, None);
        for entry in entries {
            match &entry.kind {
                Kind::Title(text) => title = Some(text.clone()),
                Kind::Settings { changed, .. } if changed.has("parent") => parent = Some(changed.get("parent")),
                _ => {}
            }
        }
        let parent = match parent {
            Some(parent) => parent,
            None => self.setting(io, "parent").await?,
        };
        let card = Object::new().field("address", &self.reader.place.address);
        let card = card.field("title", &title.or(self.state.title.clone())).optional("parent", &parent.present());
        if facts.is_lost {
            return Ok(card.text());
        }
        let card = card.optional("meta", &facts.meta.clone().present()).field("createdAt", &facts.created_at);
        Ok(card.optional("lastMessageAt", &at.map(|_| facts.last_message_at())).optional("at", &at).text())
    }
}
