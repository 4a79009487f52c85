//! The order and the cursors of listings.

use anyhow::{Context, Result};
use turnlog_core::Address;
use turnlog_core::protocol::{Card, Cards};

pub const FOREIGN_CURSOR: &str = "The cursor is not one that this store gave. List again without it.";

/// A place in a listing, which runs from the greatest place down.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub time: u64,
    pub id: String,
}

impl Place {
    pub fn parse(cursor: &str) -> Result<Self> {
        let (time, id) = cursor.split_once('.').context(FOREIGN_CURSOR)?;
        Ok(Self { time: time.parse().ok().context(FOREIGN_CURSOR)?, id: id.to_owned() })
    }
}

pub struct Listed {
    pub place: Place,
    pub card: String,
}

pub struct Listing {
    pub tenant: Option<String>,
    pub workspace: Option<String>,
    pub limit: u32,
    pub after: Option<Place>,
}

impl Listing {
    pub fn covers(&self, address: &Address) -> bool {
        address.tenant == self.tenant && (self.workspace.is_none() || address.workspace == self.workspace)
    }

    /// The first `limit` of sessions that are already in order. One more than that shows that a page follows.
    pub fn first_page(&self, mut sessions: Vec<Listed>) -> Cards {
        let is_last = sessions.len() <= self.limit as usize;
        sessions.truncate(self.limit as usize);
        let cursor = sessions.last().filter(|_| !is_last).map(|last| format!("{}.{}", last.place.time, last.place.id));
        let cards = sessions.into_iter().map(|Listed { place, card }| Card { card, time: place.time }).collect();
        Cards { cards, cursor }
    }

    /// The requested page of sessions that are in any order.
    pub fn page_of(&self, mut sessions: Vec<Listed>) -> Cards {
        sessions.retain(|session| self.after.as_ref().is_none_or(|after| session.place < *after));
        sessions.sort_by(|left, right| right.place.cmp(&left.place));
        self.first_page(sessions)
    }
}
