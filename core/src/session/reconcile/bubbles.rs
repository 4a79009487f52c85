//! The transcript as a chat shows it: a bubble is a user's message, or a run of the assistant's and its tools'.

use crate::effect::Io;
use crate::error::Result;
use crate::json::Json;
use crate::model::message::{Message, Role};
use crate::provider::dialect;
use crate::session::row::{Row, RowKind};
use crate::session::{Handle, transcript};

const FIRST_PAGE_ROWS: usize = 16;
const PAGE_ROWS: usize = 200;
/// Begins the id under which an adapter resumes a reply that has no entry yet.
const STAND_IN_PREFIX: &str = "turnlog-live-";

pub struct Bubble {
    /// That of its first row.
    pub seq: u64,
    /// The client's, or else that of its first row.
    pub id: String,
    /// That of its first row.
    entry_id: String,
    /// Whether the log has been told the client's id for it.
    is_named: bool,
    pub role: Role,
    pub messages: Vec<Message>,
    /// False if only the client vouches for it.
    pub is_sent: bool,
    /// As [`words`] gives them, but with the text that the transcript shows.
    pub shown_words: String,
}

/// What the user or the model said in `messages`, whatever has become of its calls.
pub fn words(messages: &[Message]) -> String {
    messages.iter().map(|message| words_with(message, message.text())).collect()
}

fn words_with(message: &Message, text: String) -> String {
    match message.role {
        Role::Tool => String::new(),
        _ => message.calls().fold(text, |words, (_, call)| words + "call " + &call.id + "."),
    }
}

/// An adapter keeps the client's view of a bubble in the `meta` of its first row.
fn client_view(row: &Row) -> Option<Json> {
    Some(row.meta.get("ui")).filter(|view| view.get("rows").as_u64().is_some_and(|rows| rows > 0))
}

fn is_of_reply(row: &Row) -> bool {
    matches!(row.role, Some(Role::Assistant | Role::Tool))
}

impl Bubble {
    /// Whether a client may know it as `id`, which is not its own. One that resumed it came before it was named.
    pub fn may_go_by(&self, id: &str) -> bool {
        !self.is_named || id == self.entry_id || id.starts_with(STAND_IN_PREFIX)
    }

    fn of(rows: &[Row]) -> Option<Self> {
        let first = rows.first()?;
        let client_id = client_view(first).and_then(|view| view.get("id").as_string());
        let (mut messages, mut shown_words) = (Vec::new(), String::new());
        for row in rows {
            let Some(message) = row.dialect.and_then(|dialect| dialect::read(dialect, &row.message)) else { continue };
            shown_words += &words_with(&message, row.text.clone());
            messages.push(message);
        }
        Some(Self {
            seq: first.seq,
            entry_id: first.id.clone(),
            is_named: client_id.is_some(),
            id: client_id.unwrap_or_else(|| first.id.clone()),
            role: if is_of_reply(first) { Role::Assistant } else { first.role? },
            messages,
            is_sent: rows.iter().rfind(|row| row.role != Some(Role::Tool)).is_none_or(|row| row.audience.is_none()),
            shown_words,
        })
    }
}

/// Reads bubbles from the newest backwards, a page of rows at a time.
#[derive(Default)]
pub struct Bubbles {
    /// Those that are read and in no bubble yet, oldest first.
    rows: Vec<Row>,
    /// Where the next page ends. `None` before the first.
    before: Option<u64>,
    is_exhausted: bool,
}

impl Bubbles {
    pub async fn next(&mut self, handle: &Handle, io: &Io) -> Result<Option<Bubble>> {
        loop {
            if let Some(start) = self.start().or(self.is_exhausted.then_some(0)) {
                return Ok(Bubble::of(&self.rows.split_off(start)));
            }
            let limit = if self.before.is_none() { FIRST_PAGE_ROWS } else { PAGE_ROWS };
            let page = transcript::page(handle, io, limit, self.before, None).await?;
            (self.before, self.is_exhausted) = (page.before, page.before.is_none());
            self.rows.splice(..0, page.rows.into_iter().filter(|row| row.kind == RowKind::Message && !row.left_out));
        }
    }

    /// The index of the first row of the newest bubble, if the rows reach back far enough to tell.
    fn start(&self) -> Option<usize> {
        let at = self.rows.iter().rposition(|row| !is_of_reply(row) || client_view(row).is_some())?;
        Some(if is_of_reply(&self.rows[at]) || at + 1 == self.rows.len() { at } else { at + 1 })
    }
}
