//! A client's request, taken apart.

use super::{Arrival, Relay};
use crate::effect::{Effect, Io, Reply};
use crate::error::{Code, Error, Result};
use crate::json::{Json, Object};
use crate::model::message::Role;
use crate::provider::clients::{self, Identity};
use crate::provider::wire::{self, Api, SYSTEM_FIELDS, TOOL_FIELDS};
use crate::provider::{self, allows_free_text, dialect};
use crate::session::one_off::once::without;
use crate::session::settings::StoredSettings;
use crate::session::sync::History;
use crate::transfer::read_tools;

const THREAD_HEADER: &str = "x-turnlog-thread";
/// For a server that has one model, and needs no name for it.
const UNNAMED_MODEL: &str = "unnamed";

pub struct Incoming {
    pub api: Api,
    /// The body without its messages.
    pub fields: Json,
    pub history: History,
    pub bytes: usize,
    pub identity: Identity,
    /// The thread that the client has named.
    pub thread: Option<String>,
    /// What the log records: the dialect, the model, the window, the system prompt and the tools.
    pub settings: Json,
    pub observes: bool,
}

impl Incoming {
    /// `None` if it holds no whole conversation.
    pub async fn read(relay: &Relay, io: &Io, arrival: Arrival) -> Result<Option<Self>> {
        let Arrival { path, headers, window, observes } = arrival;
        let Some(api) = Api::at(&path) else { return Ok(None) };
        let body = String::from_utf8(read_input(io).await?).ok().and_then(|text| Json::parse(text).ok());
        let Some(body) = body else { return Ok(None) };

        let (rules, mut fields, mut list) = (provider::rules(api.dialect), Object::new(), None);
        for (key, value) in body.entries() {
            if key != rules.messages_key {
                fields = fields.field(&key, &value);
            } else if list.replace(value).is_some() {
                // Providers differ on which of the two counts.
                return Ok(None);
            }
        }
        let (fields, list) = (fields.json(), list.unwrap_or_default());
        let messages: Vec<_> = match list.as_str() {
            Some(text) if rules.has_items => vec![dialect::text_message(api.dialect, Role::User, &text).raw],
            _ => list.items().collect(),
        };
        if wire::keeps_state(&fields, &messages) {
            return Ok(None);
        }
        let history = History::read(api.dialect, messages, &mut |raw| relay.mark_of(api.dialect, raw))?;
        if history.marks.is_empty() {
            return Ok(None);
        }

        let model = api.model.clone().or(fields.get("model").as_string()).filter(|model| !model.trim().is_empty());
        let settings = Object::new()
            .field("dialect", &api.dialect)
            .field("model", model.as_deref().unwrap_or(UNNAMED_MODEL))
            .field("window", &window.or_else(|| clients::window_in(&headers)))
            .field("system", &system_of(&fields, &history)?)
            .field("tools", &tools_of(&fields, &history));
        Ok(Some(Self {
            identity: Identity::of(&headers, &fields),
            thread: headers.get(THREAD_HEADER).filter(|thread| !thread.is_empty()).cloned(),
            settings: settings.json(),
            bytes: body.raw().len(),
            api,
            fields,
            history,
            observes,
        }))
    }

    pub fn has_tools(&self) -> bool {
        !self.settings.get("tools").is_null()
    }

    /// The client's limit on output, and the path of its field.
    pub fn output_limit(&self) -> Option<(&'static str, u64)> {
        self.limit_paths().iter().find_map(|path| Some((*path, self.fields.get_path(path).as_u64()?)))
    }

    /// Whether the request leaves this one of a thread's settings as it is.
    pub fn keeps(&self, settings: &StoredSettings, name: &str) -> Result<bool> {
        Ok(settings.apply(&self.settings)?.0.get(name) == settings.get(name))
    }

    fn limit_paths(&self) -> &'static [&'static str] {
        provider::of(self.api.dialect).output_fields().limits
    }

    /// The fields that are neither recorded nor a limit on output.
    pub fn parameters(&self) -> Json {
        let is_recorded = |key: &str| key == "model" || SYSTEM_FIELDS.contains(&key) || TOOL_FIELDS.contains(&key);
        self.limit_paths().iter().fold(self.fields.retain(|key| !is_recorded(key)), |rest, path| without(&rest, path))
    }

    /// Whether its answer is no part of any conversation, whatever the log holds.
    pub fn is_side_request(&self) -> bool {
        // Clients keep the provider's cache warm by repeating a request with room for one token.
        self.identity.is_side_request
            || self.output_limit().is_some_and(|(_, tokens)| tokens <= 1)
            || self.history.messages.last().is_some_and(wire::asks_for_compaction)
    }

    /// Whether it asks for data of some shape, as a harness does to route a turn or to look for a loop.
    pub fn asks_for_data(&self) -> bool {
        !allows_free_text(&self.parameters())
    }
}

async fn read_input(io: &Io) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    loop {
        match io.perform(Effect::Input).await {
            Ok(Reply::Bytes(Some(bytes))) if body.is_empty() => body = bytes,
            Ok(Reply::Bytes(Some(bytes))) => body.extend_from_slice(&bytes),
            Ok(_) => return Ok(body),
            Err(failure) => return Err(Error::new(Code::Aborted, failure.message)),
        }
    }
}

fn system_of(fields: &Json, history: &History) -> Result<Json> {
    let own = fields.first_of(&SYSTEM_FIELDS);
    Ok(match history.system()? {
        None => own.detached(),
        Some(text) if own.is_null() => Json::of(&text),
        Some(text) => Json::of(&[own, Json::of(&text)]),
    })
}

fn tools_of(fields: &Json, history: &History) -> Json {
    let lists: Vec<_> = history.leading.iter().map(wire::tools_in).chain([fields.first_of(&TOOL_FIELDS)]).collect();
    let tools = lists.iter().flat_map(Json::items).map(wire::without_credentials);
    read_tools(&Json::of(&tools.collect::<Vec<_>>()))
}
