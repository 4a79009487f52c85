//! Appending the caller's messages and custom entries, each id once.

use std::rc::Rc;

use crate::effect::Io;
use crate::json::{Json, Object, ToJson};
use crate::log::entry::{Audience, Draft, Entry, Kind, MessageEntry};
use crate::model::args;
use crate::model::dialect::Dialect;
use crate::model::error::{Code, Error, Result};
use crate::model::hash::hash;
use crate::model::item::Origin;
use crate::model::message::{Message, Role};
use crate::provider::dialect;
use rustc_hash::FxHashMap;

use super::context::message_of;
use super::{Handle, Session};

pub async fn append(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Object> {
    let [messages, meta] = args.fields(["messages", "meta"]);
    // The options are read from a copy without the messages, which are long to scan past.
    let args = &args.retain(|name| name != "messages" && name != "meta");
    let messages: Vec<_> = if messages.is_array() { messages.items().collect::<Vec<_>>() } else { vec![messages] };
    let id = args::id(args)?;
    let audience = args::word(args, "audience", Audience::WORDS, Audience::from_json)?;
    let dialect = args::word(args, "dialect", Dialect::WORDS, Dialect::from_json)?;
    let (pinned, drops_duplicate) = (args::is_set(args, "pinned")?, args::is_set(args, "dropTrailingDuplicate")?);
    args::within_message_limit("`meta`", &meta)?;
    if pinned && audience == Some(Audience::User) {
        return Err(Error::invalid_argument("A message that the model never sees cannot be pinned. Drop one option."));
    }
    // A plain append needs no read first: if the handle is behind, the store refuses it.
    let is_plain = !(drops_duplicate || messages.is_empty() || handle.legacy.is_some());
    let mut session = if is_plain { handle.lock(io).await } else { handle.synced(io).await? };
    let parsed = match session.parse(io, dialect, &messages).await {
        Ok(parsed) => parsed,
        Err(_) => {
            session.sync(io).await?;
            session.parse(io, dialect, &messages).await?
        }
    };
    let mut drafts = Vec::with_capacity(parsed.len());
    for (at, message) in parsed.iter().enumerate() {
        let entry = session.message_entry(io, message, Origin::default()).await?;
        let id = id.as_ref().map(|id| if at == 0 { id.clone() } else { format!("{id}#{at}") });
        drafts.push(Draft {
            id,
            time: None,
            kind: MessageEntry { audience, pinned, meta: meta.clone(), ..entry }.into(),
        });
    }
    let appended = match parsed.first().filter(|_| drops_duplicate) {
        Some(first) => Box::pin(session.append_over_duplicate(io, first, drafts)).await?,
        None => session.append_once(io, drafts).await?,
    };
    Ok(appended.result().field("dropped", &appended.dropped))
}

pub async fn append_custom(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Object> {
    let name = args::required_string(args, "name")?;
    let items =
        args.get("items").present().map_or_else(|| vec![args.clone()], |items| items.items().collect::<Vec<_>>());
    let mut drafts = Vec::new();
    for item in items {
        let data = item.get("data");
        args::within_message_limit("`data`", &data)?;
        drafts.push(Draft { id: args::id(&item)?, time: None, kind: Kind::Custom { name: name.clone(), data } });
    }
    let mut session = if drafts.is_empty() { handle.synced(io).await? } else { handle.lock(io).await };
    Ok(session.append_once(io, drafts).await?.result())
}

/// Drafts for a list of messages that the caller kept elsewhere.
pub(super) async fn history(session: &mut Session, io: &Io, messages: &Json) -> Result<Vec<Draft>> {
    if !(messages.is_array() || messages.is_null()) {
        return Err(args::wrong("history", "a list of messages", messages));
    }
    let mut drafts = Vec::new();
    for json in messages.items() {
        let one = std::slice::from_ref(&json);
        // Such a history holds the dialect of each provider that the conversation has been through.
        let parsed = match session.parse(io, None, one).await {
            Err(error) if error.code == Code::InvalidMessage => session.parse(io, dialect::detect(one), one).await?,
            parsed => parsed?,
        };
        for message in parsed {
            drafts.push(Kind::from(session.message_entry(io, &message, Origin::default()).await?).into());
        }
    }
    Ok(drafts)
}

#[derive(Default)]
pub(super) struct Appended {
    /// Of the last entry.
    seq: u64,
    id: Option<String>,
    repeated: bool,
    dropped: bool,
}

impl Appended {
    fn of(entry: &Entry) -> Self {
        Self { seq: entry.seq, id: Some(entry.id.clone()), ..Self::default() }
    }

    pub(super) fn result(&self) -> Object {
        Object::new().field("seq", &self.seq).field("id", &self.id).field("repeated", &self.repeated)
    }
}

fn same_content(stored: &Kind, given: &Kind) -> bool {
    match (stored, given) {
        (Kind::Message(stored), Kind::Message(given)) => {
            stored.message == given.message && stored.audience == given.audience
        }
        _ => stored == given,
    }
}

fn id_conflict(id: &str, holder: &str) -> Error {
    let message = format!(
        "The id {id} belongs to {holder}, whose content differs. Use a new id, or amend or rewind.",
        id = id.to_json()
    );
    Error::new(Code::IdConflict, message).with_details(Object::new().field("id", id))
}

impl Session {
    async fn parse(&mut self, io: &Io, stated: Option<Dialect>, messages: &[Json]) -> Result<Vec<Message>> {
        let settings = self.settings(io).await?;
        let mut parsed = Vec::with_capacity(messages.len());
        for (at, json) in messages.iter().enumerate() {
            args::within_message_limit("The message", json)?;
            let detected = || dialect::detect(std::slice::from_ref(json));
            let current =
                stated.or(settings.dialect()).or_else(detected).map_or_else(|| settings.required_dialect(), Ok)?;
            let message = match self.opened_dialect.filter(|opened| stated.is_none() && *opened != current) {
                Some(opened) if detected() == Some(opened) => dialect::parse(opened, json),
                Some(opened) => {
                    dialect::parse(current, json).or_else(|error| dialect::parse(opened, json).or(Err(error)))
                }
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
    pub(super) async fn message_entry(&self, io: &Io, message: &Message, origin: Origin) -> Result<MessageEntry> {
        Ok(MessageEntry { message: self.log.store_media(io, message).await?, ..MessageEntry::new(message, origin) })
    }

    /// Appends the drafts whose ids are new. The same id with the same content changes nothing.
    pub(super) async fn append_once(&mut self, io: &Io, drafts: Vec<Draft>) -> Result<Appended> {
        let mut is_synced = false;
        loop {
            match self.sort_out_repeats(io, &drafts, u64::MAX).await {
                // What rests on an entry alone, with no append for the store to check, needs the current head.
                Ok((_, Some(_))) if !is_synced => self.sync(io).await?,
                Err(error) if error.code == Code::IdConflict && !is_synced => self.sync(io).await?,
                Err(error) => return Err(error),
                Ok((fresh, repeat)) => {
                    if let Some(entries) = self.commit(io, fresh).await? {
                        let repeat = repeat.map(|entry| Appended { repeated: true, ..Appended::of(&entry) });
                        let nothing = Appended { seq: self.log.head(), ..Appended::default() };
                        return Ok(entries.last().map(|entry| Appended::of(entry)).or(repeat).unwrap_or(nothing));
                    }
                }
            }
            is_synced = true;
        }
    }

    /// The drafts that are new, and the last entry that one of the others repeats. Ids from `freed_from` on are free.
    pub(super) async fn sort_out_repeats(
        &mut self,
        io: &Io,
        drafts: &[Draft],
        freed_from: u64,
    ) -> Result<(Vec<Draft>, Option<Rc<Entry>>)> {
        let (mut fresh, mut repeat) = (Vec::with_capacity(drafts.len()), None);
        let mut in_batch = FxHashMap::<u64, &Draft>::default();
        for draft in drafts {
            let Some(id) = &draft.id else {
                fresh.push(draft.clone());
                continue;
            };
            if let Some(earlier) = in_batch.get(&hash(id)).filter(|earlier| earlier.id == draft.id) {
                match same_content(&earlier.kind, &draft.kind) {
                    true => continue,
                    false => return Err(id_conflict(id, "an earlier item of this list")),
                }
            }
            in_batch.insert(hash(id), draft);
            match Box::pin(self.log.find(io, id)).await? {
                Some(entry) if entry.seq >= freed_from && !entry.kind.survives_rewind() => fresh.push(draft.clone()),
                Some(entry) if same_content(&entry.kind, &draft.kind) => repeat = Some(entry),
                Some(entry) => return Err(id_conflict(id, &format!("entry {}", entry.seq))),
                None => fresh.push(draft.clone()),
            }
        }
        Ok((fresh, repeat))
    }

    /// Appends `drafts` in place of the last message, if that is the host's own copy of `incoming`, their first.
    async fn append_over_duplicate(&mut self, io: &Io, incoming: &Message, drafts: Vec<Draft>) -> Result<Appended> {
        loop {
            let Some(stored) = self.trailing_duplicate(io, incoming, drafts[0].id.as_deref()).await? else {
                return self.append_once(io, drafts).await;
            };
            if let ([draft], Kind::Message(old)) = (&drafts[..], &stored.kind)
                && draft.id.as_ref().is_none_or(|id| *id == stored.id)
                && draft.kind == Kind::from(MessageEntry { turn: 0, ..(**old).clone() })
            {
                return Ok(Appended { dropped: true, ..Appended::of(&stored) });
            }
            let mut batch = vec![self.log.rewind(io, stored.seq - 1).await?.into()];
            batch.extend(self.sort_out_repeats(io, &drafts, stored.seq).await?.0);
            if let Some(Draft { kind: Kind::Message(replacement), .. }) = batch.get_mut(1) {
                replacement.pinned |= self.log.branch().pins.contains(&stored.seq);
            }
            if let Some(last) = self.commit(io, batch).await?.as_deref().and_then(<[_]>::last) {
                return Ok(Appended { dropped: true, ..Appended::of(last) });
            }
        }
    }

    async fn trailing_duplicate(&self, io: &Io, incoming: &Message, id: Option<&str>) -> Result<Option<Rc<Entry>>> {
        let seq = self.log.branch().last_message;
        if seq == 0 || incoming.role != Role::User {
            return Ok(None);
        }
        let stored = self.log.entry(io, seq).await?;
        let is_users = stored.message().is_some_and(|message| message.role == Role::User);
        let text = incoming.text();
        let same_text = || message_of(&stored, incoming.dialect).is_some_and(|message| message.text() == text);
        let is_duplicate = is_users && (id == Some(&stored.id) || (!text.trim().is_empty() && same_text()));
        Ok(is_duplicate.then_some(stored))
    }
}
