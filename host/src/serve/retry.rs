//! The header `Idempotency-Key`, and the lease of a client that runs a tool.
//!
//! The core keeps a key's receipt in the session's log, where every server finds it. A write that removes its session,
//! or that is on many, leaves no such log. Those are safe to repeat, and this server also remembers their answers.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, PoisonError};

use axum::http::{HeaderMap, HeaderName};
use axum::response::Response;
use serde_json::{Value, json};
use turnlog::api::{self, Command};
use turnlog::{Address, Code, Error};

use super::input::Arguments;
use super::output;
use super::refusal::Refusal;
use super::routes::{Action, Route};
use super::tenants::Permit;
use super::work::{Answer, to_the_end};

const HEADER: HeaderName = HeaderName::from_static("idempotency-key");
const KEY_CHARS_MAX: usize = 255;
/// How long an admitted call is `running` unless the client says otherwise. After that its client is taken to have died.
const LEASE_MS: u64 = 10 * 60 * 1000;
const REMEMBERED_MAX: usize = 4096;
/// A longer answer is not remembered.
const ANSWER_BYTES_MAX: usize = 4096;

/// The header as an OpenAPI parameter, if the route takes it.
pub fn parameter(route: &Route) -> Option<Value> {
    let description = "Makes a retry safe: the same request under the same key has one effect and the same answer. \
                       Another request under it gets 409 and `id_conflict`. Use a random UUID.";
    let schema =
        json!({ "type": "string", "minLength": 1, "maxLength": KEY_CHARS_MAX, "pattern": "^[ -~]*[!-~][ -~]*$" });
    (!route.method.is_safe()).then(|| {
        json!({ "name": "Idempotency-Key", "in": "header", "required": false, "description": description, "schema": schema })
    })
}

fn key(headers: &HeaderMap) -> Result<Option<&str>, Refusal> {
    let mut values = headers.get_all(HEADER).iter();
    let Some(value) = values.next() else { return Ok(None) };
    let is_valid = |key: &&str| (1..=KEY_CHARS_MAX).contains(&key.len()) && !key.contains('\t');
    match value.to_str().ok().filter(is_valid) {
        Some(key) if values.next().is_none() => Ok(Some(key)),
        _ => Err(Refusal::invalid(format!(
            "Send one Idempotency-Key of 1 to {KEY_CHARS_MAX} printable ASCII characters, such as a UUID."
        ))),
    }
}

/// A request's answer, once there is one. It is locked while an attempt runs.
type Slot = Arc<tokio::sync::Mutex<Option<String>>>;
/// With the hash of its request.
type Remembered = (u64, Slot);

/// The latest keyed writes that left no receipt, by a hash of their address and key.
#[derive(Default)]
pub struct Retries {
    hasher: RandomState,
    latest: Mutex<(HashMap<u64, Remembered>, VecDeque<u64>)>,
}

/// Stands for all attempts at one request.
pub struct Attempts(Option<Slot>);

impl Retries {
    /// Adds to `given` what the core needs to know of retries and leases.
    pub fn begin(
        &self,
        route: &Route,
        address: &Address,
        headers: &HeaderMap,
        given: &mut Arguments,
    ) -> Result<Attempts, Refusal> {
        if route.name() == api::ListPending::NAME {
            let lease_ms = given.take("leaseMs")?.unwrap_or(LEASE_MS);
            *given = std::mem::take(given).with("leaseMs", lease_ms);
        }
        let Some(key) = (if route.method.is_safe() { None } else { key(headers)? }) else { return Ok(Attempts(None)) };
        let has_receipt = api::takes_idempotency_key(route.name());
        if has_receipt {
            *given = std::mem::take(given).with("idempotencyKey", key);
        }
        if has_receipt && route.action != Action::Delete {
            return Ok(Attempts(None));
        }
        let (name, request) =
            (self.hasher.hash_one((address, key)), self.hasher.hash_one((route.name(), given.text())));
        let (answers, order) = &mut *self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let (first, answer) = answers.entry(name).or_insert_with(|| {
            order.push_back(name);
            (request, Arc::default())
        });
        // A request that failed has not used its key.
        if *first != request && (Arc::strong_count(answer) > 1 || answer.try_lock().is_ok_and(|text| text.is_some())) {
            let message = format!("The idempotency key {key:?} was used for another request. Use a new key.");
            return Err(Error::new(Code::IdConflict, message).into());
        }
        *first = request;
        let attempts = Attempts(Some(answer.clone()));
        if order.len() > REMEMBERED_MAX {
            order.pop_front().and_then(|oldest| answers.remove(&oldest));
        }
        Ok(attempts)
    }
}

impl Attempts {
    /// Runs `command`, unless another attempt has its answer or is about to.
    pub async fn once(
        self,
        command: impl Future<Output = Result<Answer, Refusal>> + Send + 'static,
        permit: Permit,
    ) -> Result<Response, Refusal> {
        let Some(remembered) = self.0 else { return Ok(output::answer(command.await?, permit)) };
        // It goes on if the client has gone, since that is the client that will ask again.
        to_the_end(async move {
            let mut remembered = remembered.lock().await;
            if let Some(text) = &*remembered {
                return Ok(output::json(text.clone()));
            }
            let answer = command.await?;
            *remembered = (answer.text.len() <= ANSWER_BYTES_MAX).then(|| answer.text.clone());
            Ok(output::answer(answer, permit))
        })
        .await
    }
}
