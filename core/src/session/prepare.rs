//! The next request.

use std::fmt::Write;
use std::rc::Rc;

use crate::effect::{Guard, Io};
use crate::json::{Json, Object};
use crate::log::entry::{Basis, Draft, Kind, MessageEntry, Remedy, TurnStatus};
use crate::model::args;
use crate::model::dialect::Dialect;
use crate::model::error::{Code, Error, Result};
use crate::model::item::{Item, Origin, Stop};
use crate::model::message::Role;
use crate::model::request::Request;
use crate::provider::Target;
use crate::provider::dialect;
use crate::request::compaction::{Fitted, fit};
use crate::session::settings::{self, StoredSettings};

use super::context::Context;
use super::{Handle, Session, calls, media};

/// No server's limit is this low, so a refusal that led below it was a stray one, and holds until the next response.
const LASTING_BYTES_MIN: u64 = 32 << 10;

/// What a caller asks of a request.
#[derive(Clone, Default)]
pub struct Job {
    /// Settings for this request. Unless it is a dry run, they are recorded before it is fitted.
    pub overrides: Json,
    /// A user message to add first.
    pub say: Option<String>,
    /// Write nothing and call no model.
    pub dry_run: bool,
    /// The operation has `send`'s function, which can also summarise.
    pub can_call_model: bool,
    /// In a dry run, a remedy to treat as recorded.
    pub trial: Option<Remedy>,
}

/// Everything that a request is made from, as of one head.
#[derive(Clone)]
pub struct Frame {
    pub settings: StoredSettings,
    pub target: Rc<Target>,
    /// In a dry run, it ends with what a real run would have appended, numbered from the head on.
    pub context: Context,
    /// The target's window and body limit, or the smaller ones that the provider has since stated.
    pub window: u64,
    pub bytes_max: u64,
    /// A cap on this request's tokens, after the provider refused a larger one.
    pub tokens_max: Option<u64>,
}

/// The request that a response answers, as the caller hands it back.
#[derive(Clone)]
pub struct RequestRef {
    pub log_id: String,
    pub basis: Basis,
    pub dialect: Dialect,
    pub model: String,
    pub issuer: String,
    pub tokens: u64,
    pub bytes: u64,
}

impl Job {
    pub fn from_args(args: &Json) -> Result<Self> {
        let overrides = args.retain(|name| settings::OVERRIDES.contains(&name) && !args.get(name).is_null());
        Ok(Self {
            overrides: if overrides.raw() == "{}" { Json::NULL } else { settings::validate(&overrides)? },
            say: args::string(args, "say")?,
            dry_run: args::is_set(args, "dryRun")?,
            ..Self::default()
        })
    }
}

impl serde::Serialize for RequestRef {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.json().json().serialize(serializer)
    }
}

impl<'de> serde::Deserialize<'de> for RequestRef {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Self::from_json(&Json::deserialize(deserializer)?)
            .ok_or_else(|| serde::de::Error::custom("a request's `basis`"))
    }
}

impl RequestRef {
    fn json(&self) -> Object {
        let target = Object::new().spread(&Json::of(&self.basis)).field("log", &self.log_id);
        let target = target.field("dialect", &self.dialect).field("model", &self.model).field("issuer", &self.issuer);
        target.field("tokens", &self.tokens).field("bytes", &self.bytes)
    }

    pub fn from_json(json: &Json) -> Option<Self> {
        let [log_id, dialect, model, issuer, tokens, bytes] =
            json.fields(["log", "dialect", "model", "issuer", "tokens", "bytes"]);
        Some(Self {
            log_id: log_id.as_string()?,
            basis: Basis::from_json(json)?,
            dialect: Dialect::from_json(&dialect)?,
            model: model.as_string()?,
            issuer: issuer.as_string()?,
            tokens: tokens.as_u64()?,
            bytes: bytes.as_u64()?,
        })
    }
}

pub async fn prepare(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Request> {
    Ok(request(handle, io, &Job::from_args(args)?).await?.0)
}

pub async fn request(handle: &Rc<Handle>, io: &Io, job: &Job) -> Result<(Request, RequestRef)> {
    let mut session = handle.synced(io).await?;
    if !job.dry_run {
        // Settings that no request can fit must fail this call alone, and not be left for every later one.
        if !job.overrides.is_null() && session.would_change_settings(io, job).await? {
            (session, _) = Box::pin(fit(handle, io, session, &Job { dry_run: true, ..job.clone() })).await?;
        }
        session.record_preliminaries(io, job).await?;
    }
    let (fitted, blob_bytes) = loop {
        let head = session.log.head();
        let (fitted, blob_bytes);
        (session, fitted, blob_bytes) = fit_with_media(handle, io, session, job).await?;
        if session.log.head() == head || session.has_recorded_all(io, job).await? {
            break (fitted, blob_bytes);
        }
        session.record_preliminaries(io, &Job { say: None, ..job.clone() }).await?;
    };
    let Fitted { frame, rendered, tokens, report, .. } = fitted;
    let target = &frame.target;
    let asked = RequestRef {
        log_id: session.log.reader.log_id.to_string(),
        basis: Basis {
            seq: session.log.head(),
            last: session.log.branch().last_message,
            prefix: rendered.messages.last().map_or(0, |message| message.prefix),
        },
        dialect: target.dialect,
        model: target.model.clone(),
        issuer: target.profile.issuer.clone(),
        tokens,
        bytes: rendered.body_bytes() + blob_bytes,
    };
    let mut damage = session.log.damage();
    damage.extend(session.caches.missing_media.iter().map(|sha256| {
        crate::model::damage::Damage::new(format!("The store has lost the media {sha256}, so it is left out."))
    }));
    let prefix = session.prefix_report(io, &asked, &rendered, job.dry_run).await?;
    let report = report.field("repairs", &rendered.repairs).field("prefix", &prefix).field("damage", &damage);
    let info = request_info(&session.log.reader.place.address.thread, target, &rendered, tokens, "turn")
        .field("window", &frame.window);
    let info = info.field("report", &report).field("basis", &asked.json());
    Ok((rendered.into_request(info.text()), asked))
}

/// Also gives the bytes that media adds to the body. Media that the store has lost must not kill the conversation.
pub async fn fit_with_media<'a>(
    handle: &'a Rc<Handle>,
    io: &Io,
    mut session: Guard<'a, Session>,
    job: &Job,
) -> Result<(Guard<'a, Session>, Fitted, u64)> {
    loop {
        let fitted;
        (session, fitted) = fit(handle, io, session, job).await?;
        let messages = || fitted.items.iter().filter(|item| item.may_send_media()).map(|item| &item.message);
        let known = session.caches.missing_media.len();
        let missing = media::load(io, &session.log.reader, messages()).await?;
        for sha256 in missing {
            if !session.caches.missing_media.contains(&sha256) {
                session.caches.missing_media.push(sha256);
            }
        }
        if session.caches.missing_media.len() == known {
            let bytes = messages().flat_map(|message| media::blobs([message])).map(|blob| blob.bytes).sum();
            return Ok((session, fitted, bytes));
        }
    }
}

/// Percent-encodes what a header cannot hold, so that any thread id is safe in one.
fn header_value(text: &str) -> String {
    text.bytes().fold(String::new(), |mut value, byte| {
        match byte {
            b'!'..=b'~' if byte != b'%' => value.push(char::from(byte)),
            _ => drop(write!(value, "%{byte:02X}")),
        }
        value
    })
}

/// What every request says of itself, whatever its purpose.
pub fn request_info(
    thread: &str,
    target: &Target,
    rendered: &crate::request::render::Rendered,
    tokens: u64,
    purpose: &str,
) -> Object {
    let headers = rendered.headers.iter().fold(Object::new(), |headers, (name, value)| headers.field(name, value));
    Object::new()
        .field("dialect", &target.dialect)
        .field("model", &target.model)
        .field("path", &rendered.path)
        .field("headers", &headers.field("agent-session-id", &header_value(thread)))
        .field("tokens", &tokens)
        .field("purpose", purpose)
}

impl Session {
    /// The settings for `job`, and the entries that must come before its request.
    async fn preliminaries(&mut self, io: &Io, job: &Job) -> Result<(StoredSettings, Context, Vec<Kind>)> {
        let (settings, change) = self.settings(io).await?.apply(&job.overrides)?;
        let dialect = self.target(&settings)?.dialect;
        let context = self.context(io, &settings).await?;
        let mut entries: Vec<_> = change.into_iter().collect();
        let is_overtaken = job.say.is_some();
        entries.extend(calls::closing_results(self, &settings, &context, is_overtaken || job.dry_run)?);
        if let Some(text) = &job.say
            && !Box::pin(self.is_said_again(io, &context, text)).await?
        {
            entries
                .push(MessageEntry::new(&dialect::text_message(dialect, Role::User, text), Origin::default()).into());
        } else if context.items.is_empty() && context.preamble.is_empty() && context.compaction.is_none() {
            return Err(Error::new(Code::EmptyContext, "The session has no message for the model. Append one first."));
        }
        Ok((settings, context, entries))
    }

    /// Whether the user's last message is `text`, and its turn failed or was cancelled with no answer but calls: the
    /// same call is made again.
    async fn is_said_again(&self, io: &Io, context: &Context, text: &str) -> Result<bool> {
        let is_same = |item: &&Rc<Item>| item.message.role == Role::User && item.message.text() == text;
        let is_passed_over =
            |item: &Item| item.is_relayed || item.message.role == Role::Tool || item.origin.stop == Some(Stop::Calls);
        let Some(last) = context.items.iter().rfind(|item| !is_passed_over(item)).filter(is_same) else {
            return Ok(false);
        };
        let mut scan = self.log.reader.scan(self.log.state().standing(last.seq, self.log.head()));
        while let Some(entry) = scan.next(io).await? {
            match entry.kind {
                Kind::Message(said) if entry.seq == last.seq && said.audience.is_some() => break,
                Kind::TurnEnd(status) => return Ok(status != TurnStatus::Completed),
                _ => {}
            }
        }
        Ok(false)
    }

    /// Other writers may add calls or change settings while a request is fitted. What the request then closed or
    /// overrode by itself would change the prefix with no entry to say why.
    async fn has_recorded_all(&mut self, io: &Io, job: &Job) -> Result<bool> {
        let (_, change) = self.settings(io).await?.apply(&job.overrides)?;
        Ok(change.is_none() && self.calls(io).await?.open.is_empty())
    }

    /// A backlog is not streamed twice to find out whether the new settings fit.
    async fn would_change_settings(&mut self, io: &Io, job: &Job) -> Result<bool> {
        let (settings, change) = self.settings(io).await?.apply(&job.overrides)?;
        Ok(change.is_some() && self.context(io, &settings).await?.evicted == 0)
    }

    async fn record_preliminaries(&mut self, io: &Io, job: &Job) -> Result<()> {
        loop {
            let entries = self.preliminaries(io, job).await?.2;
            if self.commit(io, entries.into_iter().map(Draft::from).collect::<Vec<_>>()).await?.is_some() {
                return if job.overrides.is_null() {
                    Ok(())
                } else {
                    Box::pin(super::open::store_settings(self, io)).await
                };
            }
        }
    }

    /// What a request for `job` is made from, as of the head that this handle knows.
    pub async fn frame(&mut self, io: &Io, job: &Job) -> Result<Frame> {
        let (settings, context) = if job.dry_run {
            let (settings, mut context, entries) = self.preliminaries(io, job).await?;
            for (seq, kind) in (self.log.head() + 1..).zip(entries) {
                let Kind::Message(entry) = kind else { continue };
                let item = Item::new(seq, dialect::parse(entry.dialect, &entry.message)?);
                let (answers, is_error) = (entry.result.as_ref().map(|result| result.call), entry.is_error());
                Rc::make_mut(&mut context.items).push(Rc::new(Item { answers, is_error, ..item }));
            }
            (settings, context)
        } else {
            // Applied again, since another handle may have recorded others while a summariser ran.
            let settings = self.settings(io).await?.apply(&job.overrides)?.0;
            let context = self.context(io, &settings).await?;
            (settings, context)
        };
        let target = self.target(&settings)?;
        let (window, bytes_max) = (target.profile.window.unwrap_or_default(), target.profile.body_bytes_max);
        let mut frame = Frame { settings, target, context, window, bytes_max, tokens_max: None };
        let state = self.log.state();
        // Whoever sets the window or the profile anew knows better than an older refusal.
        let set_at = ["window", "profile"].iter().filter_map(|name| state.settings.get(*name)).max();
        let trial = job.trial.clone().map(|remedy| (u64::MAX, remedy));
        for (seq, remedy) in state.remedies.iter().chain(&trial).filter(|(seq, _)| Some(seq) > set_at) {
            match remedy {
                Remedy::Tokens { model, window, tokens_max } if *model == frame.target.model => {
                    frame.window = frame.window.min(window.unwrap_or(u64::MAX));
                    frame.tokens_max = (*seq > state.branch.last_response).then_some(*tokens_max);
                }
                Remedy::Bytes { model, bytes_max } if *model == frame.target.model => {
                    let is_recent = *seq > state.branch.last_response && !state.is_rewound(*seq);
                    if *bytes_max >= LASTING_BYTES_MIN || is_recent {
                        frame.bytes_max = frame.bytes_max.min(*bytes_max);
                    }
                }
                Remedy::Images { model, images_max } if *model == frame.target.model => {
                    let profile = &mut Rc::make_mut(&mut frame.target).profile;
                    profile.images_max = profile.images_max.min(*images_max);
                }
                _ => {}
            }
        }
        if frame.window < window {
            // The room kept for output follows the window.
            Rc::make_mut(&mut frame.target).profile.window = Some(frame.window);
        }
        Ok(frame)
    }
}

/// `prepare`, for an operation whose model function is there only to write summaries.
pub async fn prepare_step(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Request> {
    Ok(request(handle, io, &Job { can_call_model: true, ..Job::from_args(args)? }).await?.0)
}
