//! The order and the cursors of listings.

use turnlog_core::protocol::{Card, Cards};
use turnlog_core::{Address, Code, Error};

/// The sessions that a listing asks for.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Listing {
    /// `None` means the sessions that have no tenant, never every tenant's.
    pub tenant: Option<String>,
    /// `None` means all of the tenant's workspaces.
    pub workspace: Option<String>,
    /// The most sessions wanted.
    pub limit: u32,
    /// The `cursor` of the page before.
    pub cursor: Option<String>,
}

impl Listing {
    /// Whether the session at `address` belongs in this listing.
    pub fn covers(&self, address: &Address) -> bool {
        address.tenant == self.tenant && (self.workspace.is_none() || address.workspace == self.workspace)
    }

    /// The place that the page before ended at.
    pub(crate) fn after(&self) -> Result<Option<Place>, Error> {
        self.cursor.as_deref().map(Place::parse).transpose()
    }

    /// The first `limit` of sessions that are already in order. One more than that shows that a page follows.
    pub(crate) fn first_page(&self, mut sessions: Vec<Listed>) -> Cards {
        let is_last = sessions.len() <= self.limit as usize;
        sessions.truncate(self.limit as usize);
        let cursor = sessions.last().filter(|_| !is_last).map(|last| format!("{}.{}", last.place.time, last.place.id));
        let cards = sessions.into_iter().map(|Listed { place, card }| Card { card, time: place.time }).collect();
        Cards { cards, cursor }
    }

    /// The requested page of sessions that are in any order.
    pub(crate) fn page_of(&self, mut sessions: Vec<Listed>) -> Result<Cards, Error> {
        if let Some(after) = self.after()? {
            sessions.retain(|session| session.place < after);
        }
        sessions.sort_by(|left, right| right.place.cmp(&left.place));
        Ok(self.first_page(sessions))
    }
}

/// A place in a listing, which runs from the greatest place down.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub time: u64,
    pub id: String,
}

impl Place {
    pub fn parse(cursor: &str) -> Result<Self, Error> {
        let (time, id) = cursor.split_once('.').ok_or_else(foreign_cursor)?;
        Ok(Self { time: time.parse().map_err(|_| foreign_cursor())?, id: id.to_owned() })
    }
}

pub struct Listed {
    pub place: Place,
    pub card: String,
}

pub fn foreign_cursor() -> Error {
    Error::new(Code::InvalidArgument, "The cursor is not one that this store gave. List again without it.")
}
