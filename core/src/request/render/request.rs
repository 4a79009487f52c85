//! A finished render, and the request that is made of it.

use std::rc::Rc;

use super::envelope::Envelope;
use super::repair::{self, Repair};
use super::view::View;
use super::{Target, markers};
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::message::Role;
use crate::model::request::{Piece, Request};

#[derive(Debug, Clone, PartialEq)]
pub struct RenderedMessage {
    /// The entry that it comes from, or stands next to. 0 for a system prompt that is sent as a message.
    pub seq: u64,
    pub json: Json,
    /// The hash of `json`.
    pub key: u64,
    /// The hash of the system prompt, the tools and all messages up to this one, without the markers that were added.
    pub prefix: u64,
}

#[derive(Debug, Clone)]
pub struct Rendered {
    pub messages: Vec<RenderedMessage>,
    pub repairs: Vec<Repair>,
    /// The entries of which nothing is sent.
    pub left_out: Vec<u64>,
    pub path: String,
    pub headers: Vec<(String, String)>,
    envelope: Rc<Envelope>,
    messages_key: &'static str,
    /// What follows the envelope's own fields, up to the first message.
    opening: String,
}

impl Rendered {
    pub(super) fn new(target: &Target, envelope: &Rc<Envelope>, view: &View) -> Self {
        let (mut messages, mut repairs) = (view.messages.clone(), view.repairs.clone());
        let mut headers = vec![("content-type".to_owned(), "application/json".to_owned())];
        let mut opening = String::new();
        if target.dialect == Dialect::Anthropic {
            headers.push(("anthropic-version".into(), "2023-06-01".into()));
            headers.extend(
                view.state.betas.header(&envelope.betas, &target.extra).map(|betas| ("anthropic-beta".into(), betas)),
            );
            if markers::place(&mut messages, view, envelope.markers, target.profile.cache_markers, &mut repairs) {
                opening.extend(["\"", markers::KEY, "\":", markers::MARKER.0, ","]);
            }
        }
        let messages_key = target.dialect.messages_key();
        opening.extend(["\"", messages_key, "\":["]);
        if let Some(last) = messages.last().filter(|_| view.state.last_role == Some(Role::Assistant))
            && !target.profile.prefill
            && !view.state.is_paused
            && !last.json.get("prefix").is_true()
        {
            repairs.push(repair::ENDS_WITH_ASSISTANT.at(last.seq, target.dialect));
        }
        Self {
            messages,
            repairs,
            left_out: view.left_out.clone(),
            path: envelope.path.clone(),
            headers,
            envelope: Rc::clone(envelope),
            messages_key,
            opening,
        }
    }

    /// The length of the body, with each blob's marker at its own length.
    pub fn body_bytes(&self) -> u64 {
        let frame = self.opening.len() + self.messages.len().saturating_sub(1) + Request::CLOSING.len();
        let messages: u64 = self.messages.iter().map(|message| message.json.bytes()).sum();
        self.envelope.body.text.bytes() + frame as u64 + messages
    }

    pub fn into_request(self, info: String) -> Request {
        let mut messages = Vec::with_capacity(self.messages.len());
        for RenderedMessage { key, json, .. } in self.messages {
            messages.push(Piece { key, text: json });
        }
        Request {
            info,
            params: self.envelope.params.clone(),
            fields: self.envelope.body.clone(),
            opening: self.opening,
            messages_key: self.messages_key.to_owned(),
            messages,
        }
    }
}
