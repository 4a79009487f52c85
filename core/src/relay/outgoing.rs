//! What goes to the provider: the client's own bytes, or its request with other messages.

use std::rc::Rc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Handling;
use super::conversation::{Conversation, stated_settings};
use super::incoming::Incoming;
use super::placement::{Shared, Visit, VisitKind};
use crate::effect::{Io, seldom};
use crate::error::{Code, Result};
use crate::json::{self, Json};
use crate::log::Log;
use crate::log::entry::{MessageEntry, Remedy};
use crate::model::hash::hash;
use crate::model::item::{Item, Origin};
use crate::model::prepared::{Purpose, RequestInfo};
use crate::model::request::{Piece, Request};
use crate::provider::envelope::left_open;
use crate::provider::{self, Target, dialect, wire};
use crate::request::render::{Rendered, Renderer};
use crate::session::job::{Client, Job};
use crate::session::sent::RequestRef;
use crate::session::sync::Outline;
use crate::session::{Session, learnt, prepare};

/// Repairs that many hosts do not need, or that hide something from the model. They wait for a refusal.
const PRECAUTIONS: [&str; 8] = [
    "dangling-reasoning",
    "empty-result",
    "fields",
    "foreign-part",
    "media",
    "result-shape",
    "system-message",
    "unsigned-reasoning",
];
const PROSE_BYTES_PER_TOKEN: u64 = 4;
/// A client that has given up this many requests in a row while they were fitted cannot wait for a summary.
const ABANDONED_MAX: u8 = 2;

pub struct Outgoing {
    pub request: Request,
    pub handling: Handling,
    /// The log's account of it, if it was made from the log or measured there.
    pub sent: Option<RequestRef>,
    /// A wary attempt would not have taken it.
    pub risk: Option<Risk>,
}

/// Why the provider may refuse a request that was left as the client wrote it.
#[derive(Clone, Copy, PartialEq)]
pub enum Risk {
    /// It has what [`PRECAUTIONS`] would change.
    Form,
    /// By our estimate, which is cautious, its question would have to be clipped.
    Size,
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
        Ok(Self { request, handling, sent: None, risk: None })
    }

    /// The next attempt, with the remedies of `trial`.
    pub async fn of(
        io: &Io,
        incoming: &Rc<Incoming>,
        visit: &Visit,
        trial: Vec<Remedy>,
        is_wary: bool,
    ) -> Result<Self> {
        let Visit { conversation, kind, revisions, .. } = visit;
        let (is_shortened, agreed) = match kind {
            _ if incoming.observes => return Self::as_it_came(incoming, Handling::Unchanged),
            VisitKind::Side { shared: None } => return Self::as_it_came(incoming, Handling::Unchanged),
            VisitKind::Side { shared: Some(shared) } => {
                return seldom(side(io, incoming, visit, *shared, is_wary)).await;
            }
            VisitKind::Turn { is_shortened, agreed, .. } => (*is_shortened, *agreed),
        };
        let mut session = conversation.handle.lock(io).await;
        conversation.pass_parameters(&mut session, io, incoming).await?;
        let settings = session.settings(io).await?;
        let (target, outline) = (session.target(&settings)?, Outline::of(&mut session, io).await?);

        let reserve = incoming.output_limit().map_or(u64::MAX, |(_, tokens)| tokens).min(target.output_reserve());
        let room = target.profile.window.unwrap_or_default().saturating_sub(reserve);
        let is_untaught = trial.is_empty() && session.log.state().remedies.is_empty();
        if is_untaught && !is_rewritten(&session.log, &outline) {
            // No token is shorter than a byte, so this request fits, however large the log's copy is.
            if is_shortened && incoming.bytes as u64 <= room {
                return conversation.draft.borrow_mut().repaired(incoming, &target, is_wary);
            }
            if !is_wary && incoming.is_one_long_question(room) {
                let outgoing = conversation.draft.borrow_mut().repaired(incoming, &target, is_wary)?;
                return Ok(Self { risk: Some(Risk::Size), ..outgoing });
            }
        }

        let (can_call_model, revisions) = (conversation.abandoned.get() < ABANDONED_MAX, revisions.clone());
        let job = Job { can_call_model, client: Some(incoming.clone()), revisions, trial, ..Job::default() };
        let fitted = prepare::rendered(&conversation.handle, io, session, &job).await;
        let is_abandoned = fitted.as_ref().is_err_and(|error| error.code == Code::Aborted);
        conversation.abandoned.update(|count| if is_abandoned { count.saturating_add(1) } else { 0 });
        let (rendered, _, sent) = fitted?;
        let mut session = conversation.handle.lock(io).await;
        let outline = Outline::of(&mut session, io).await?;
        let mut added = outline.marks.iter().rev().take_while(|mark| mark.seq > agreed.last);
        if session.log.state().is_rewound(agreed.last) || added.any(|mark| !mark.is_engines()) {
            // Another request has changed the conversation meanwhile, and its messages are not this client's.
            drop(session);
            let shared = Shared { to: agreed.seq, new: incoming.history.messages.len() };
            return seldom(side(io, incoming, visit, shared, is_wary)).await;
        }
        let outgoing = if job.trial.is_empty() && !is_rewritten(&session.log, &outline) {
            conversation.draft.borrow_mut().repaired(incoming, &target, is_wary)?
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
        Ok(Self { request, handling: Handling::Fitted, sent: None, risk: None })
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
async fn side(
    io: &Io,
    incoming: &Incoming,
    visit: &Visit,
    Shared { to, new }: Shared,
    is_wary: bool,
) -> Result<Outgoing> {
    let (io, place) = (&io.as_of(to), visit.conversation.handle.lock(io).await.log.reader.place.clone());
    let earlier = Conversation::new(io, Session::new(Log::open_existing(io, &place).await?));
    let mut session = earlier.handle.lock(io).await;
    earlier.pass_parameters(&mut session, io, incoming).await?;
    let added = incoming.history.parse(&incoming.history.messages[new..])?;
    let assumed = added.iter().map(|message| MessageEntry::new(message, Origin::default()).into()).collect();
    let overrides = stated_settings(incoming, &session.settings(io).await?);
    let job = Job { overrides, assumed, revisions: visit.revisions.clone(), rewrites_last: true, ..Job::dry_run() };
    let (fitted, _) = prepare::fit_with_media(&earlier.handle, io, &mut session, &job).await?;
    let outline = Outline::of(&mut session, io).await?;
    if !fitted.has_assumed && !is_rewritten(&session.log, &outline) {
        return Draft::default().repaired(incoming, &fitted.inputs.target, is_wary);
    }
    Outgoing::fitted(incoming, &fitted.rendered)
}

impl Draft {
    fn repaired(&mut self, incoming: &Incoming, target: &Target, is_wary: bool) -> Result<Outgoing> {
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
        let mut repairs =
            rendered.repairs.iter().filter(|repair| repair.seq > 0 && repair.kind != "covered").peekable();
        let differs = repairs.peek().is_some() && messages != history.messages;
        if !differs || (!is_wary && repairs.all(|repair| PRECAUTIONS.contains(&&*repair.kind))) {
            return Ok(Outgoing {
                risk: differs.then_some(Risk::Form),
                ..Outgoing::as_it_came(incoming, Handling::Unchanged)?
            });
        }
        let request = incoming.with_messages(&incoming.fields, messages, incoming.info("/")?);
        Ok(Outgoing { request, handling: Handling::Repaired, sent: None, risk: None })
    }
}

/// Without the system prompt, which the client has in its own words.
fn conversation_of(rendered: &Rendered) -> Vec<Json> {
    rendered.messages[rendered.leading..].iter().map(|message| message.json.clone()).collect()
}

impl Incoming {
    /// Whether it is mostly the user's words that the model has yet to see, and would nearly fill `room` as plain prose.
    fn is_one_long_question(&self, room: u64) -> bool {
        // The last message may be the start of the answer.
        let (last, others) = self.history.marks.split_last().expect("a relayed history has a message");
        let unseen = others.iter().rev().take_while(|mark| !mark.replies()).chain([last]);
        let is_question = unseen.map(|mark| mark.words.bytes as usize).sum::<usize>() > self.bytes / 2;
        is_question && (room / 2..=room).contains(&(self.bytes as u64 / PROSE_BYTES_PER_TOKEN))
    }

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
        // One summary is enough, however many answers the client asks for.
        self.with_messages(&fields.retain(|key| key != "n"), messages, info)
    }
}

/// `path` has dots between its keys.
fn with_at(object: &Json, path: &str, value: u64) -> Json {
    match path.split_once('.') {
        Some((key, rest)) => object.with(key, &with_at(&object.get(key), rest, value)),
        None => object.with(path, &value),
    }
}
