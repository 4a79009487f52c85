//! A finished render, and the request that is made of it.

use super::output::{Checkpoint, Output};
use crate::model::message::Role;
use crate::model::repair::Repair;
use crate::model::request::{Piece, Request};
use crate::provider::Target;
use crate::provider::envelope::{Envelope, RenderedMessage, Unfinished};
use crate::provider::history::Fix;

#[derive(Debug, Clone)]
pub struct Rendered {
    pub messages: Vec<RenderedMessage>,
    /// How many of those come before the conversation: the system prompt, and leading system messages.
    pub leading: usize,
    /// The hash of all that comes before the request's own `context`, which is what a later request can extend.
    pub prefix: u64,
    pub repairs: Vec<Repair>,
    /// The entries of which nothing is sent.
    pub left_out: Vec<u64>,
    pub path: String,
    pub headers: Vec<(String, String)>,
    params: Piece,
    body: Piece,
    messages_key: &'static str,
    /// What follows the envelope's own fields, up to the first message.
    opening: String,
}

impl Rendered {
    pub(super) fn new(target: &Target, envelope: &Envelope, output: &Output, history: Option<&Checkpoint>) -> Self {
        let layout = output.layout(history);
        let lasting = &output.messages[..layout.transient_start.unwrap_or(output.messages.len())];
        let mut request = Unfinished {
            params: envelope.params.clone(),
            body: envelope.body.clone(),
            messages: output.messages.clone(),
            repairs: output.repairs.clone(),
            headers: vec![("content-type".to_owned(), "application/json".to_owned())],
            fields: String::new(),
        };
        if let Some(finish) = &envelope.finish {
            finish.finish(target, &layout, &mut request);
        }
        let Unfinished { params, body, messages, mut repairs, headers, fields: mut opening } = request;
        let messages_key = target.rules().messages_key;
        opening.extend(["\"", messages_key, "\":["]);
        if let Some(last) = messages.last().filter(|_| output.progress.last_role == Some(Role::Assistant))
            && !target.profile.prefill
            && !output.progress.is_paused
            && !target.provider().asks_to_continue(&last.json)
        {
            repairs.push(Fix::EndsWithAssistant.at(last.seq, target.dialect));
        }
        Self {
            messages,
            leading: output.leading,
            prefix: lasting.last().map_or(0, |last| last.prefix),
            repairs,
            left_out: output.left_out.clone(),
            path: envelope.path.clone(),
            headers,
            params,
            body,
            messages_key,
            opening,
        }
    }

    /// The body's text before its messages: the system prompt, the tools and the parameters.
    pub fn head(&self) -> String {
        [self.body.text.raw(), &self.opening].concat()
    }

    /// The length of the body, with each blob's marker at its own length.
    pub fn body_bytes(&self) -> u64 {
        let punctuation = self.opening.len() + self.messages.len().saturating_sub(1) + Request::CLOSING.len();
        let messages: u64 = self.messages.iter().map(|message| message.json.bytes()).sum();
        self.body.text.bytes() + punctuation as u64 + messages
    }

    pub fn into_request(self, info: String) -> Request {
        let mut messages = Vec::with_capacity(self.messages.len());
        for RenderedMessage { key, json, .. } in self.messages {
            messages.push(Piece { key, text: json });
        }
        Request {
            info,
            params: self.params,
            fields: self.body,
            opening: self.opening,
            messages_key: self.messages_key.to_owned(),
            messages,
        }
    }
}
