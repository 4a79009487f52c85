//! What SQLite and Postgres have in common.

use anyhow::Result;
use turnlog_core::protocol::Replacement;
use turnlog_core::{Address, Code, Error};

use crate::listing::{Listing, Place, foreign_cursor};
use crate::request::Range;

const SCHEMA_VERSION: i64 = 1;

pub fn check_version(version: i64) -> Result<()> {
    if version > SCHEMA_VERSION {
        let message = format!(
            "The database has Turnlog's schema version {version}; this release knows {SCHEMA_VERSION}. Upgrade Turnlog."
        );
        return Err(Error::new(Code::FormatTooNew, message).into());
    }
    Ok(())
}

/// A part of an address as its column holds it. SQL text cannot hold NUL, so U+0001 escapes it.
pub fn column(part: Option<&str>) -> String {
    part.unwrap_or_default().replace('\u{1}', "\u{1}1").replace('\0', "\u{1}0")
}

/// The tenant that a column holds.
pub fn tenant(column: &str) -> Option<String> {
    (!column.is_empty()).then(|| column.replace("\u{1}0", "\0").replace("\u{1}1", "\u{1}"))
}

pub fn head_after(replacement: &Replacement) -> i64 {
    integer(replacement.records.last().map_or(0, |(seq, _)| *seq).max(replacement.head))
}

pub fn columns(address: &Address) -> [String; 3] {
    [address.tenant.as_deref(), address.workspace.as_deref(), Some(&address.thread)].map(column)
}

pub fn integer(number: u64) -> i64 {
    i64::try_from(number).unwrap_or(i64::MAX)
}

/// The `seq` before the range, and its last.
pub fn bounds(range: &Range) -> (i64, i64) {
    let before = integer(range.from - 1);
    (before, before.saturating_add(range.count.into()))
}

/// The time and the row id that a page of a listing lies below.
pub fn ceiling(listing: &Listing) -> Result<(i64, i64)> {
    let Some(after) = listing.after()? else { return Ok((i64::MAX, 0)) };
    Ok((integer(after.time), row_id(&after)?))
}

pub fn check_cursor(cursor: &str) -> Result<(), Error> {
    row_id(&Place::parse(cursor)?).map(drop)
}

fn row_id(place: &Place) -> Result<i64, Error> {
    place.id.parse().map_err(|_| foreign_cursor())
}
