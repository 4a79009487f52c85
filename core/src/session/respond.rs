//! Storing a provider's response.

use std::rc::Rc;

use crate::effect::Io;
use crate::json::{Json, Object};
use crate::log::entry::{Draft, Entry, Kind, MessageEntry};
use crate::model::args;
use crate::model::dialect::Dialect;
use crate::model::error::{Code, Error, Result};
use crate::model::item::{Origin, Stop, Usage};
use crate::model::message::Role;
use crate::provider::dialect;
use crate::provider::response::{self, Response};

use super::calls::Calls;
use super::prepare::RequestRef;
use super::{Handle, STORE_ATTEMPTS_MAX, Session};

/// What a caller learns of a stored response.
pub struct Responded {
    pub calls: Vec<Object>,
    pub text: String,
    pub stop: Stop,
    /// `None` if it was aborted before it said anything.
    pub seq: Option<u64>,
    pub usage: Option<Usage>,
    pub turn: u64,
    pub left_out: bool,
}

impl Responded {
    pub fn result(self) -> Object {
        let said = Object::new().field("calls", &self.calls).field("text", &self.text).field("stop", &self.stop);
        said.field("seq", &self.seq)
            .field("usage", &self.usage)
            .field("turn", &self.turn)
            .field("leftOut", &self.left_out)
    }
}

pub async fn append_response(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Object> {
    let [response, basis] = args.fields(["response", "basis"]);
    args::within_message_limit("The response", &response)?;
    let mut session = handle.synced(io).await?;
    let asked = session.asked(&basis)?;
    let dialect = match &asked {
        Some(asked) => asked.dialect,
        None => session.settings(io).await?.required_dialect()?,
    };
    let response = response::read(dialect, &response)?;
    Ok(session.store_response(io, dialect, &response, asked.as_ref()).await?.result())
}

impl Session {
    /// The request that the caller names, or else this handle's last, if nothing has answered that.
    pub(super) fn asked(&self, basis: &Json) -> Result<Option<RequestRef>> {
        if basis.is_null() {
            return Ok(self.last_request.as_ref().filter(|sent| !sent.is_answered).map(|sent| sent.request.clone()));
        }
        let is_ours =
            |asked: &RequestRef| *asked.log_id == *self.log.reader.log_id && asked.basis.seq <= self.log.head();
        match RequestRef::from_json(basis) {
            Some(asked) if is_ours(&asked) || self.legacy.is_some() => Ok(Some(asked)),
            _ => Err(Error::invalid_argument("`request` is not one that this session prepared. Pass that, or none.")),
        }
    }

    /// The entries of `response`, with its usage and stop reason on the assistant's last message, and its text.
    pub(super) async fn response_entries(
        &mut self,
        io: &Io,
        dialect: Dialect,
        response: &Response,
        asked: Option<&RequestRef>,
    ) -> Result<(Vec<MessageEntry>, String)> {
        let invalid = |error: Error| Error::new(Code::InvalidResponse, error.message.clone());
        let messages = response.messages.iter().map(|json| dialect::parse(dialect, json).map_err(invalid));
        let messages = messages.collect::<Result<Vec<_>>>()?;
        let settings = self.settings(io).await?;
        let target = self.target(&settings).ok();
        // The name that was asked for: providers answer an alias with a dated name, which would look like a switch.
        let model =
            asked.map(|asked| asked.model.clone()).or(settings.get("model").as_string()).or(response.model.clone());
        let issuer = asked.map(|asked| asked.issuer.clone()).or(target.map(|target| target.profile.issuer.clone()));
        let last = messages.iter().rposition(|message| message.role == Role::Assistant);
        let (mut entries, mut text) = (Vec::new(), String::new());
        for (at, message) in messages.iter().enumerate() {
            args::within_message_limit("The response", &message.raw)?;
            let mut origin = Origin::default();
            if message.role == Role::Assistant {
                origin = Origin { model: model.clone(), issuer: issuer.clone(), ..origin };
                text += &message.text();
            }
            if Some(at) == last {
                (origin.usage, origin.stop) = (response.usage, Some(response.stop));
            }
            entries.push(self.message_entry(io, message, origin).await?);
        }
        Ok((entries, text))
    }

    /// The entries of this very response, if an attempt that seemed to fail has stored them.
    fn landed_since(&self, seq: u64, entries: &[MessageEntry]) -> Option<Vec<Rc<Entry>>> {
        let newer = self.log.loaded_window()?.entries.iter().filter(|entry| entry.seq > seq);
        let is_ours = |stored: &MessageEntry| entries.iter().any(|entry| entry.message == stored.message);
        let landed: Vec<_> = newer.filter(|entry| entry.message().is_some_and(is_ours)).cloned().collect();
        (!landed.is_empty()).then_some(landed)
    }

    pub(super) async fn store_response(
        &mut self,
        io: &Io,
        dialect: Dialect,
        response: &Response,
        asked: Option<&RequestRef>,
    ) -> Result<Responded> {
        let (entries, text) = self.response_entries(io, dialect, response, asked).await?;
        // Read before the write, so that nothing can fail once the response is stored.
        let settings = self.settings(io).await?;
        let (began_at, mut failures) = (self.log.head(), 0);
        let (stored, left_out) = loop {
            self.context(io, &settings).await?;
            if let Some(landed) = self.landed_since(began_at, &entries).filter(|_| failures > 0) {
                break (landed, false);
            }
            let basis = asked.filter(|asked| *asked.log_id == *self.log.reader.log_id).map(|asked| asked.basis);
            let left_out = basis.is_some_and(|basis| {
                self.log.state().is_rewound(basis.last) || self.log.branch().answered >= basis.last.max(1)
            });
            // Each later message of a response follows the one before it, wherever that was placed.
            let drafts = entries.iter().enumerate().map(|(at, entry)| {
                let basis = basis.filter(|_| at == 0);
                Draft::from(Kind::from(MessageEntry { basis, left_out, ..entry.clone() }))
            });
            match self.commit(io, drafts.collect::<Vec<_>>()).await {
                Ok(Some(stored)) => break (stored, left_out),
                Ok(None) => {}
                // Only a response that is sent on can be recognised if the failed attempt lands after all.
                Err(error)
                    if error.code == Code::StoreFailed
                        && basis.is_some()
                        && !left_out
                        && failures + 1 < STORE_ATTEMPTS_MAX =>
                {
                    failures += 1
                }
                Err(error) => return Err(error),
            }
        };
        if let Some(sent) =
            self.last_request.as_mut().filter(|sent| asked.is_some_and(|asked| asked.basis == sent.request.basis))
        {
            sent.is_answered = true;
        }
        let context = self.context(io, &settings).await?;
        let open = Calls::of(self, &settings, &context).open;
        let own = open.iter().filter(|call| stored.iter().any(|entry| entry.seq == call.place.seq));
        Ok(Responded {
            calls: own.map(|call| call.describe()).collect::<Vec<_>>(),
            text,
            stop: response.stop,
            seq: stored.last().map(|entry| entry.seq),
            usage: response.usage,
            turn: self.log.branch().turn.index,
            left_out,
        })
    }
}
