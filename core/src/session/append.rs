//! Appending the caller's messages and custom entries.

use std::rc::Rc;

use super::context::message_of;
use super::pin::{self, Choice, Pinned};
use super::{Handle, Session, repeats, secrets};
use crate::effect::{Io, seldom};
use crate::error::{Code, Error, Result};
use crate::json::{Json, mismatch};
use crate::log::entry::{Audience, Draft, Entry, Kind, MessageEntry};
use crate::model::check;
use crate::model::dialect::Dialect;
use crate::model::item::Origin;
use crate::model::message::{Message, Role};
use crate::model::written::{Appended, WrittenOnce};
use crate::provider::dialect;

/// How messages are appended. The command `append` describes each option.
#[derive(Default)]
pub struct AppendOptions {
    pub id: Option<String>,
    pub dialect: Option<Dialect>,
    pub audience: Option<Audience>,
    pub pin: Option<Choice>,
    pub meta: Json,
    pub drops_duplicate: bool,
}

/// Appends one message, or a list of them as one write.
pub async fn messages(handle: &Handle, io: &Io, messages: Json, options: AppendOptions) -> Result<Appended> {
    let AppendOptions { id, dialect, audience, pin, meta, drops_duplicate } = options;
    let messages = if messages.is_array() { messages.items().collect() } else { vec![messages] };
    check::within_message_limit("`meta`", &meta)?;
    if pin.is_some() && audience == Some(Audience::User) {
        return Err(Error::invalid_argument("A message that the model never sees cannot be pinned. Drop one option."));
    }
    if pin.as_ref().is_some_and(|choice| !choice.is_whole()) && messages.len() != 1 {
        let message = "`pinnedParts` and `pinnedText` name parts of one message. Append that one by itself.";
        return Err(Error::invalid_argument(message));
    }
    // A plain append needs no read first: if the handle is behind, the store refuses it.
    let is_plain = !(drops_duplicate || messages.is_empty() || handle.legacy.is_some());
    let mut session = if is_plain { handle.lock(io).await } else { handle.synced(io).await? };
    let parsed = match parse(&mut session, io, dialect, &messages).await {
        Ok(parsed) => parsed,
        Err(_) => {
            session.sync(io).await?;
            parse(&mut session, io, dialect, &messages).await?
        }
    };
    let mut drafts = Vec::with_capacity(parsed.len());
    for (at, message) in parsed.iter().enumerate() {
        let Pinned { pinned, passages } =
            pin.as_ref().map(|choice| Pinned::default().with(choice, message)).transpose()?.unwrap_or_default();
        let entry = message_entry(&mut session, io, message, Origin::default()).await?;
        let id = id.as_ref().map(|id| repeats::id_in_list(id, at));
        drafts.push(Draft {
            id,
            time: None,
            kind: MessageEntry { audience, pinned, passages, meta: meta.clone(), ..entry }.into(),
        });
    }
    match parsed.first().filter(|_| drops_duplicate) {
        Some(first) => seldom(append_over_duplicate(&mut session, io, first, drafts)).await,
        None => Ok(Appended::new(repeats::append_list_once(&mut session, io, drafts).await?, false)),
    }
}

/// Appends the caller's own values under `name`, as one write. Each may have an id.
pub async fn custom(handle: &Handle, io: &Io, name: &str, items: Vec<(Option<String>, Json)>) -> Result<WrittenOnce> {
    let mut drafts = Vec::new();
    for (id, data) in items {
        check::within_message_limit("`data`", &data)?;
        drafts.push(Draft { id, time: None, kind: Kind::Custom { name: name.into(), data } });
    }
    let mut session = if drafts.is_empty() { handle.synced(io).await? } else { handle.lock(io).await };
    repeats::append_once(&mut session, io, drafts).await
}

/// Drafts for a list of messages that the caller kept elsewhere.
pub(super) async fn history(session: &mut Session, io: &Io, messages: &Json) -> Result<Vec<Draft>> {
    if !(messages.is_array() || messages.is_null()) {
        return Err(mismatch("history", "a list of messages", messages));
    }
    let mut drafts = Vec::new();
    for json in messages.items() {
        let one = std::slice::from_ref(&json);
        // Such a history holds the dialect of each provider that the conversation has been through.
        let parsed = match parse(session, io, None, one).await {
            Err(error) if error.code == Code::InvalidMessage => parse(session, io, dialect::detect(one), one).await?,
            parsed => parsed?,
        };
        for message in parsed {
            drafts.push(Kind::from(message_entry(session, io, &message, Origin::default()).await?).into());
        }
    }
    Ok(drafts)
}

async fn parse(session: &mut Session, io: &Io, stated: Option<Dialect>, messages: &[Json]) -> Result<Vec<Message>> {
    let settings = session.settings(io).await?;
    let mut parsed = Vec::with_capacity(messages.len());
    for (at, json) in messages.iter().enumerate() {
        check::within_message_limit("The message", json)?;
        let detected = || dialect::detect(std::slice::from_ref(json));
        let current =
            stated.or(settings.dialect()).or_else(detected).map_or_else(|| settings.required_dialect(), Ok)?;
        let message = match session.own.opened_dialect.filter(|opened| stated.is_none() && *opened != current) {
            Some(opened) if detected() == Some(opened) => dialect::parse(opened, json),
            Some(opened) => dialect::parse(current, json).or_else(|error| dialect::parse(opened, json).or(Err(error))),
            None => dialect::parse(current, json),
        };
        parsed.push(message.map_err(|error| match messages.len() {
            1 => error,
            _ => Error::new(error.code, format!("Message {at} of the list: {error}")),
        })?);
    }
    Ok(parsed)
}

/// The entry for `message`, once its media is durable.
pub async fn message_entry(session: &mut Session, io: &Io, message: &Message, origin: Origin) -> Result<MessageEntry> {
    Ok(MessageEntry { message: session.log.store_media(io, message).await?, ..MessageEntry::new(message, origin) })
}

/// Appends `drafts` in place of the last message, if that is the host's own copy of `incoming`, their first.
async fn append_over_duplicate(
    session: &mut Session,
    io: &Io,
    incoming: &Message,
    mut drafts: Vec<Draft>,
) -> Result<Appended> {
    let mut incoming = incoming.clone();
    let mut values = |pass: &mut secrets::Pass| {
        pass.message(&mut incoming);
        pass.drafts(&mut drafts);
    };
    secrets::screen(session, io, &mut values).await?;
    loop {
        let Some(stored) = trailing_duplicate(session, io, &incoming, drafts[0].id.as_deref()).await? else {
            return Ok(Appended::new(repeats::append_list_once(session, io, drafts).await?, false));
        };
        if let ([draft], Kind::Message(old)) = (&drafts[..], &stored.kind)
            && draft.id.as_ref().is_none_or(|id| *id == stored.id)
            && draft.kind == Kind::from(MessageEntry { turn: 0, ..(**old).clone() })
        {
            return Ok(Appended::new(repeats::written(&stored), true));
        }
        let rewind = session.log.rewind(io, stored.seq - 1).await?;
        let mut batch = vec![rewind.replacing(&|version| version.seq == stored.seq).into()];
        batch.extend(repeats::sort_out_repeats(session, io, &drafts, stored.seq).await?.0);
        if let Some(Draft { kind: Kind::Message(replacement), .. }) = batch.get_mut(1) {
            pin::carry_over(session.log.branch(), &stored, replacement);
        }
        if let Some(last) = session.commit(io, batch).await?.as_deref().and_then(<[_]>::last) {
            return Ok(Appended::new(repeats::written(last), true));
        }
    }
}

async fn trailing_duplicate(
    session: &Session,
    io: &Io,
    incoming: &Message,
    id: Option<&str>,
) -> Result<Option<Rc<Entry>>> {
    let seq = session.log.branch().last_message;
    if seq == 0 || incoming.role != Role::User {
        return Ok(None);
    }
    let stored = session.log.entry(io, seq).await?;
    let is_users = stored.message().is_some_and(|message| message.role == Role::User);
    let text = incoming.text();
    let same_text = || message_of(&stored, incoming.dialect).is_some_and(|message| message.text() == text);
    let is_duplicate = is_users && (id == Some(&stored.id) || (!text.trim().is_empty() && same_text()));
    Ok(is_duplicate.then_some(stored))
}
