//! A history as a client has sent it.

use super::mark::Mark;
use crate::effect::Io;
use crate::error::{Error, Result};
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::message::{Message, Part, PartKind, Role};
use crate::provider::dialect;
use crate::request::harness::without_additions;
use crate::session::{Session, secrets};

/// What clients call the text that stands for the messages which they have dropped.
const SUMMARY_WORDS: [&str; 3] = ["summar", "compact", "snapshot"];

pub struct History {
    pub dialect: Dialect,
    /// The system messages that it begins with. They are its prompt, and no part of the conversation.
    pub leading: Vec<Json>,
    /// The others. Only those that are new are read in full.
    pub messages: Vec<Json>,
    pub marks: Vec<Mark>,
}

impl History {
    pub fn read(dialect: Dialect, mut all: Vec<Json>, mark_of: &mut dyn FnMut(&Json) -> Result<Mark>) -> Result<Self> {
        let mut marks = Vec::with_capacity(all.len());
        for (at, raw) in all.iter().enumerate() {
            marks.push(
                mark_of(raw).map_err(|error| Error::new(error.code, format!("Message {at} of the list: {error}")))?,
            );
        }
        let count = marks.iter().take_while(|mark| mark.role == Role::System).count();
        marks.drain(..count);
        Ok(Self { dialect, messages: all.split_off(count), leading: all, marks })
    }

    /// The history as `session` would store it, if that has the setting `secrets`.
    pub async fn screened(&self, session: &mut Session, io: &Io) -> Result<Option<Self>> {
        if !secrets::may_be_on(session, io) {
            return Ok(None);
        }
        let mut all = [self.parse(&self.leading)?, self.parse(&self.messages)?].concat();
        secrets::screen(session, io, &mut |pass| all.iter_mut().for_each(|message| pass.message(message))).await?;
        let all = all.into_iter().map(|message| message.raw).collect();
        Self::read(self.dialect, all, &mut |raw| Mark::read(self.dialect, raw)).map(Some)
    }

    /// The history before `start`, and the results that follow there, with nothing beside them. `None` if none do.
    pub fn up_to_results(&self, start: usize) -> Result<Option<Self>> {
        let end = start + self.marks[start..].iter().take_while(|mark| mark.has_results()).count();
        let (mut messages, mut marks) = (self.messages[..start].to_vec(), self.marks[..start].to_vec());
        for mut message in self.parse(&self.messages[start..end])? {
            let is_result = |part: &&Part| matches!(part.kind, PartKind::Result(_));
            let results: Vec<_> = message.parts.iter().filter(is_result).cloned().collect();
            if results.len() < message.parts.len() {
                message = dialect::with_parts(&message, &results);
            }
            marks.push(Mark::of(&message));
            messages.push(message.raw);
        }
        Ok((end > start).then(|| Self { dialect: self.dialect, leading: Vec::new(), messages, marks }))
    }

    pub fn parse(&self, messages: &[Json]) -> Result<Vec<Message>> {
        messages.iter().map(|raw| dialect::parse(self.dialect, raw)).collect()
    }

    pub fn system(&self) -> Result<Option<String>> {
        Ok(system_of(&self.parse(&self.leading)?))
    }

    /// Whether the user's words, from the message `start` on and before the next reply, speak of a summary.
    pub fn speaks_of_summary(&self, start: usize) -> Result<bool> {
        let end = start + self.marks[start..].iter().take_while(|mark| !mark.replies()).count();
        let speaks = |message: &Message| {
            let words = without_additions(message.text()).to_ascii_lowercase();
            message.role == Role::User && SUMMARY_WORDS.iter().any(|word| words.contains(word))
        };
        Ok(self.parse(&self.messages[start..end])?.iter().any(speaks))
    }
}

/// The text of leading system messages, unless they have none.
pub fn system_of(messages: &[Message]) -> Option<String> {
    let texts = messages.iter().map(Message::text).filter(|text| !text.trim().is_empty());
    texts.reduce(|all, next| all + "\n\n" + &next)
}
