//! A session's card: what a store keeps beside the log, so that a listing opens no session.

use std::rc::Rc;

use super::Log;
use super::entry::{Entry, Kind};
use crate::effect::{Io, seldom};
use crate::error::Result;
use crate::json::Object;

impl Log {
    /// The card to store with `entries`, if they change it.
    pub(super) async fn card(&mut self, io: &Io, entries: &[Rc<Entry>]) -> Result<Option<String>> {
        let changes_it = |entry: &Rc<Entry>| match &entry.kind {
            Kind::Start { .. } | Kind::Title(_) => true,
            Kind::Settings { changed, .. } => changed.has("parent"),
            _ => false,
        };
        if !entries.iter().any(changes_it) {
            return Ok(None);
        }
        seldom(self.card_after(io, entries)).await.map(Some)
    }

    /// The card of the folded state, for a write that leaves the listing's time as it is.
    pub(super) async fn current_card(&mut self, io: &Io) -> Result<String> {
        self.card_after(io, &[]).await
    }

    async fn card_after(&mut self, io: &Io, entries: &[Rc<Entry>]) -> Result<String> {
        let (mut title, mut parent) = (None, None);
        for entry in entries {
            match &entry.kind {
                Kind::Title(text) => title = Some(text.clone()),
                Kind::Settings { changed, .. } => {
                    parent = changed.entries().find(|(name, _)| name == "parent").or(parent)
                }
                _ => {}
            }
        }
        let parent = match parent {
            Some((_, parent)) => parent,
            None => self.setting(io, "parent").await?,
        };
        let card = Object::new().field("address", &self.reader.place.address);
        Ok(card.field("title", &title.or(self.state.title.clone())).optional("parent", &parent.present()).text())
    }
}
