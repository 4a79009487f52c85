//! Turns a request's query and body into a command's arguments.
//!
//! Only the fields that the route declares get through, so a client cannot set what the server must: the address,
//! the store's limits, the summariser. Their values pass as text, and the core judges them.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::body::{BodyDataStream, HttpBody};
use futures_util::StreamExt;
use percent_encoding::percent_decode_str;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};
use turnlog::{Code, Error};

use super::Server;
use super::memory::{Class, Holder, Lease, Share};
use super::refusal::Refusal;
use super::schema::Field;
use super::work::{SMALL_BYTES, wait_for_room};

const DISCARD_MAX: Duration = Duration::from_secs(5);

/// A command's arguments by name. The values stay JSON text, so that users' messages keep their bytes.
#[derive(Default)]
pub struct Arguments(BTreeMap<&'static str, Box<RawValue>>);

impl Arguments {
    /// Sets a field of the server's own.
    pub fn with(mut self, name: &'static str, value: impl Serialize) -> Self {
        self.0.insert(name, to_json(value));
        self
    }

    pub fn bytes(&self) -> usize {
        self.0.values().map(|value| value.get().len()).sum()
    }

    pub fn text(&self) -> String {
        Box::<str>::from(to_json(&self.0)).into()
    }

    pub fn add_query(&mut self, fields: &[Field], query: &str) -> Result<(), Refusal> {
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let (field, value) = (declared(fields, &decode(name)?, "query")?, decode(value)?);
            let json = match field.schema["type"].as_str() {
                Some("integer") => value.parse::<u64>().map(to_json).map_err(|_| {
                    Refusal::invalid(format!("The query's {} must be a whole number, not {value:?}.", field.name))
                })?,
                Some("boolean") => value.parse::<bool>().map(to_json).map_err(|_| {
                    Refusal::invalid(format!("The query's {} must be true or false, not {value:?}.", field.name))
                })?,
                _ if field.schema.get("contentMediaType").is_some() => RawValue::from_string(value)
                    .map_err(|error| Refusal::invalid(format!("The query's {} must be JSON: {error}.", field.name)))?,
                _ => to_json(value),
            };
            if self.0.insert(field.name, json).is_some() {
                return Err(Refusal::invalid(format!("The query has {} twice.", field.name)));
            }
        }
        self.require(fields, "query")
    }

    pub fn add_body(&mut self, fields: &[Field], body: &[u8]) -> Result<(), Refusal> {
        let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
        if !body.is_empty() {
            let object: BTreeMap<String, &RawValue> = serde_json::from_slice(body)
                .map_err(|error| Refusal::invalid(format!("The body must be a JSON object: {error}.")))?;
            for (name, value) in object {
                let field = declared(fields, &name, "body")?;
                if value.get() != "null" || field.required {
                    self.0.insert(field.name, value.to_owned());
                }
            }
        }
        self.require(fields, "body")
    }

    /// Removes a field that is meant for the server.
    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>, Refusal> {
        let parsed = self.0.remove(name).map(|json| serde_json::from_str(json.get())).transpose();
        parsed.map_err(|error| Refusal::invalid(format!("The field {name} has the wrong form: {error}.")))
    }

    fn require(&self, fields: &[Field], place: &str) -> Result<(), Refusal> {
        match fields.iter().find(|field| field.required && !self.0.contains_key(field.name)) {
            Some(field) => Err(Refusal::invalid(format!("The {place} needs the field {}.", field.name))),
            None => Ok(()),
        }
    }
}

fn to_json(value: impl Serialize) -> Box<RawValue> {
    to_raw_value(&value).expect("the server serialises only plain data with text keys")
}

fn declared<'a>(fields: &'a [Field], name: &str, place: &str) -> Result<&'a Field, Refusal> {
    fields.iter().find(|field| field.name == name).ok_or_else(|| {
        let names: Vec<_> = fields.iter().map(|field| field.name).collect();
        let known = if names.is_empty() { "none".into() } else { names.join(", ") };
        Refusal::invalid(format!("The {place} has the unknown field {name:?}. It takes: {known}."))
    })
}

/// Strict, because replacing bad bytes would make different workspaces collide.
fn decode(text: &str) -> Result<String, Refusal> {
    let spaced = text.replace('+', " ");
    let decoded = percent_decode_str(&spaced).decode_utf8();
    decoded.map(String::from).map_err(|_| Refusal::invalid("The query must be percent-encoded UTF-8."))
}

/// Reads no more than there is room for, so a client that must wait is held back by its own connection.
pub async fn read_body(
    server: &Server,
    chunks: &mut BodyDataStream,
    memory: &Share,
) -> Result<(Vec<u8>, Lease), Refusal> {
    let (bytes_max, declared) = (server.body_bytes_max, HttpBody::size_hint(chunks).exact());
    let too_large = || {
        let message = format!("The body is over this server's limit of {} MB. Send less at once.", bytes_max >> 20);
        Refusal::from(Error::new(Code::LimitExceeded, message))
    };
    if declared > Some(bytes_max as u64) {
        return Err(too_large());
    }
    let reserve = async |bytes: usize| {
        let lease = memory.lease(Holder::Client, 0, None);
        if bytes > 0 {
            wait_for_room(&lease, bytes, if bytes > SMALL_BYTES { Class::Bulk } else { Class::Small }).await?;
        }
        Ok::<_, Refusal>((lease, bytes))
    };
    let (mut lease, mut reserved) = reserve(declared.map_or(SMALL_BYTES, |bytes| bytes as usize)).await?;
    let mut bytes = Vec::with_capacity(reserved);
    while let Some(chunk) =
        tokio::time::timeout(server.client_timeout, chunks.next()).await.map_err(|_| Refusal::timed_out())?
    {
        let chunk = chunk.map_err(|_| Refusal::invalid("The body ended early. Send it again."))?;
        if bytes.len() + chunk.len() > bytes_max {
            return Err(too_large());
        }
        if bytes.len() + chunk.len() > reserved {
            (lease, reserved) = reserve(bytes_max).await?;
        }
        bytes.extend_from_slice(&chunk);
    }
    lease.shrink_to(bytes.len());
    lease.pass_to(Holder::Queue);
    Ok((bytes, lease))
}

/// Most clients read no answer until they have sent everything, and would see a broken pipe instead of the refusal.
pub async fn discard(mut chunks: BodyDataStream) {
    let _ = tokio::time::timeout(DISCARD_MAX, async { while let Some(Ok(_)) = chunks.next().await {} }).await;
}
