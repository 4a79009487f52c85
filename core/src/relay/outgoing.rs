//! What goes to the provider: the client's own bytes, or its request with other messages.

use std::rc::Rc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Handling;
use super::conversation::{Conversation, stated_settings};
use super::incoming::Incoming;
use super::placement::{Shared, Visit, VisitKind};
use crate::effect::{Io, seldom};
use crate::error::Result;
use crate::json::{self, Json};
use crate::log::Log;
use crate::log::entry::{MessageEntry, Remedy};
use crate::model::hash::hash;
use crate::model::item::{Item, Origin};
use crate::model::prepared::{Purpose, RequestInfo};
use crate::model::repair::Repair;
use crate::model::request::{Piece, Request};
use crate::provider::envelope::left_open;
use crate::provider::{self, Target, dialect, wire};
use crate::request::render::{Rendered, Renderer};
use crate::session::job::{Client, Job};
use crate::session::sent::RequestRef;
use crate::session::sync::Outline;
use crate::session::{Session, learnt, prepare};

pub struct Outgoing {
    pub request: Request,
    pub handling: Handling,
    /// The log's account of it, if it was made from the log or measured there.
    pub sent: Option<RequestRef>,
}

/// The client's own messages as they were last read and rendered, which shows whether they need repair.
#[derive(Default)]
pub struct Draft {
    items: Vec<Rc<Item>>,
    renderer: Renderer,
}

impl Outgoing {
    pub fn as_it_came(incoming: &Incoming, handling: Handling) -> Result<Self> {
        let (info, empty) = (incoming.info("")?, Piece::new(String::new()));
        let (opening, messages_key, messages) = Default::default();
        let request = Request { info, params: empty.clone(), fields: empty, opening, messages_key, messages };
        Ok(Self { request, handling, sent: None })
    }

    /// The next attempt, with the remedies of `trial`.
    pub async fn of(io: &Io, incoming: &Rc<Incoming>, visit: &Visit, trial: Vec<Remedy>) -> Result<Self> {
        let Visit { conversation, kind, .. } = visit;
        let (is_shortened, agreed) = match kind {
            _ if incoming.observes => return Self::as_it_came(incoming, Handling::Unchanged),
            VisitKind::Side { shared: None } => return Self::as_it_came(incoming, Handling::Unchanged),
            VisitKind::Side { shared: Some(shared) } => return seldom(side(io, incoming, conversation, *shared)).await,
            VisitKind::Turn { is_shortened, agreed, .. } => (*is_shortened, *agreed),
        };
        let mut session = conversation.handle.lock(io).await;
        conversation.pass_parameters(&mut session, io, incoming).await?;
        let settings = session.settings(io).await?;
        let (target, outline) = (session.target(&settings)?, Outline::of(&mut session, io).await?);

        // No token is shorter than a byte, so this request fits, however large the log's copy is.
        let room = target.profile.window.unwrap_or_default().saturating_sub(target.output_reserve());
        let is_untaught = trial.is_empty() && session.log.state().remedies.is_empty();
        if is_shortened && is_untaught && incoming.bytes as u64 <= room && !is_rewritten(&session.log, &outline) {
            return conversation.draft.borrow_mut().repaired(incoming, &target);
        }

        let job = Job { can_call_model: true, client: Some(incoming.clone()), trial, ..Job::default() };
        let (rendered, _, sent) = prepare::rendered(&conversation.handle, io, session, &job).await?;
        let mut session = conversation.handle.lock(io).await;
        let outline = Outline::of(&mut session, io).await?;
        let mut added = outline.marks.iter().rev().take_while(|mark| mark.seq > agreed.last);
        if session.log.state().is_rewound(agreed.last) || added.any(|mark| !mark.is_engines()) {
            // Another request has changed the conversation meanwhile, and its messages are not this client's.
            drop(session);
            let shared = Shared { to: agreed.seq, new: incoming.history.messages.len() };
            return seldom(side(io, incoming, conversation, shared)).await;
        }
        let outgoing = if job.trial.is_empty() && !is_rewritten(&session.log, &outline) {
            conversation.draft.borrow_mut().repaired(incoming, &target)?
        } else {
            conversation.draft.take();
            Self::fitted(incoming, &rendered)?
        };
        Ok(Self { sent: Some(sent), ..outgoing })
    }

    fn fitted(incoming: &Incoming, rendered: &Rendered) -> Result<Self> {
        let mut messages = conversation_of(rendered);
        wire::with_markers_of(&incoming.history.messages, &mut messages);
        let request = incoming.with_messages(&incoming.fields, messages, incoming.info("/")?);
        Ok(Self { request, handling: Handling::Fitted, sent: None })
    }

    /// Differs if the body does.
    pub fn key(&self) -> u64 {
        self.request.messages.iter().fold(0, |all, piece| xxh3_64_with_seed(&piece.key.to_le_bytes(), all))
    }
}

/// Whether the log has decided anything about its messages that the client does not know of.
fn is_rewritten(log: &Log, outline: &Outline) -> bool {
    let changes_messages =
        |remedy: &Remedy| matches!(remedy, Remedy::SetAside { .. } | Remedy::Rules { .. } | Remedy::Images { .. });
    log.branch().mask.max(log.branch().compaction) > outline.compaction
        || learnt::in_force(log.state()).any(|(_, remedy)| changes_messages(remedy))
}

/// A side request that begins with the conversation is given that as the turns were, and stores nothing.
async fn side(io: &Io, incoming: &Incoming, own: &Conversation, Shared { to, new }: Shared) -> Result<Outgoing> {
    let (io, place) = (&io.as_of(to), own.handle.lock(io).await.log.reader.place.clone());
    let earlier = Conversation::new(io, Session::new(Log::open_existing(io, &place).await?));
    let mut session = earlier.handle.lock(io).await;
    earlier.pass_parameters(&mut session, io, incoming).await?;
    let added = incoming.history.parse(&incoming.history.messages[new..])?;
    let assumed = added.iter().map(|message| MessageEntry::new(message, Origin::default()).into()).collect();
    let overrides = stated_settings(incoming, &session.settings(io).await?);
    let job = Job { overrides, assumed, rewrites_last: true, ..Job::dry_run() };
    let (fitted, _) = prepare::fit_with_media(&earlier.handle, io, &mut session, &job).await?;
    let outline = Outline::of(&mut session, io).await?;
    if !fitted.has_assumed && !is_rewritten(&session.log, &outline) {
        return Outgoing::as_it_came(incoming, Handling::Unchanged);
    }
    Outgoing::fitted(incoming, &fitted.rendered)
}

impl Draft {
    fn repaired(&mut self, incoming: &Incoming, target: &Target) -> Result<Outgoing> {
        let (history, earlier) = (&incoming.history, std::mem::take(&mut self.items));
        for (at, raw) in history.messages.iter().enumerate() {
            self.items.push(match earlier.get(at).filter(|item| item.message.raw == *raw) {
                Some(item) => item.clone(),
                None => {
                    // The ids of its calls are taken to be the model's own.
                    let origin = Origin { model: Some(target.model.clone()), ..Origin::default() };
                    let message = dialect::parse(history.dialect, &raw.detached())?;
                    Rc::new(Item { origin, ..Item::new(at as u64 + 1, message) })
                }
            });
        }
        let rendered = self.renderer.render(target, &self.items)?;
        let messages = conversation_of(&rendered);
        // The provider passes over what its own summary covers.
        let is_needless = |repair: &Repair| repair.seq == 0 || repair.kind == "covered";
        if rendered.repairs.iter().all(is_needless) || messages == history.messages {
            return Outgoing::as_it_came(incoming, Handling::Unchanged);
        }
        let request = incoming.with_messages(&incoming.fields, messages, incoming.info("/")?);
        Ok(Outgoing { request, handling: Handling::Repaired, sent: None })
    }
}

/// Without the system prompt, which the client has in its own words.
fn conversation_of(rendered: &Rendered) -> Vec<Json> {
    rendered.messages[rendered.leading..].iter().map(|message| message.json.clone()).collect()
}

impl Incoming {
    fn info(&self, path: &str) -> Result<String> {
        json::encode(&RequestInfo {
            dialect: self.api.dialect,
            model: self.settings.get("model").text().into(),
            path: path.into(),
            headers: Default::default(),
            tokens: 0,
            purpose: Purpose::Turn,
            window: 0,
            report: Default::default(),
            basis: Json::NULL,
        })
    }

    fn with_messages(&self, fields: &Json, messages: Vec<Json>, info: String) -> Request {
        let (fields, key) = (left_open(fields), provider::rules(self.api.dialect).messages_key);
        let messages = self.history.leading.iter().cloned().chain(messages);
        let messages = messages.map(|text| Piece { key: hash(text.raw()), text }).collect();
        Request {
            info,
            params: fields.clone(),
            fields,
            opening: format!("\"{key}\":["),
            messages_key: key.into(),
            messages,
        }
    }
}

impl Client for Incoming {
    fn extension(&self, target: &Target, rendered: Rendered, info: String) -> Request {
        let mut messages = conversation_of(&rendered);
        // The provider has cached the request that the instruction follows.
        let before_instruction = messages.len().saturating_sub(1);
        wire::with_markers_of(&self.history.messages, &mut messages[..before_instruction]);
        let fields = match self.output_limit().filter(|(_, tokens)| *tokens < target.output_reserve()) {
            Some((path, _)) => with_at(&self.fields, path, target.output_reserve()),
            None => self.fields.clone(),
        };
        self.with_messages(&fields, messages, info)
    }
}

/// `path` has dots between its keys.
fn with_at(object: &Json, path: &str, value: u64) -> Json {
    match path.split_once('.') {
        Some((key, rest)) => object.with(key, &with_at(&object.get(key), rest, value)),
        None => object.with(path, &value),
    }
}
