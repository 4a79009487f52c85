//! Who is calling, and how much they may ask.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Context;
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use sha2::{Digest, Sha256};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use turnlog::{Code, Error};

use super::Options;
use super::refusal::Refusal;

const TOKEN_BYTES_MIN: usize = 16;
/// A tenant that has been quiet may send a burst of as many requests as its rate allows in this time.
const BURST: Duration = Duration::from_secs(1);

pub enum Tenants {
    Only(Arc<Tenant>),
    /// By the token's hash, so that the time a look-up takes says nothing about any token.
    ByToken(HashMap<[u8; 32], Arc<Tenant>>),
}

impl Tenants {
    pub fn new(only: Option<String>, options: &Options) -> anyhow::Result<Self> {
        let Some(path) = &options.tokens else { return Ok(Self::Only(Tenant::new(only, options))) };
        let text = std::fs::read_to_string(path).with_context(|| format!("Cannot read {}", path.display()))?;
        let invalid = |why: String| Error::new(Code::InvalidArgument, format!("{}: {why}.", path.display()));
        let (mut by_name, mut by_token) = (HashMap::new(), HashMap::new());
        for (line, number) in text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let Some((token, name)) = line.split_once([' ', '\t']) else {
                return Err(invalid(format!("line {number} must be a token, a space and a tenant")).into());
            };
            if token.len() < TOKEN_BYTES_MIN || !token.is_ascii() {
                let why = format!("the token on line {number} needs {TOKEN_BYTES_MIN} or more ASCII characters");
                return Err(invalid(format!("{why}. `openssl rand -hex 32` makes one")).into());
            }
            let tenant = by_name.entry(name.trim()).or_insert_with(|| Tenant::new(Some(name.trim().into()), options));
            if by_token.insert(Sha256::digest(token).into(), tenant.clone()).is_some() {
                return Err(invalid(format!("line {number} repeats a token")).into());
            }
        }
        if by_token.is_empty() {
            return Err(invalid("there is no token in it. Each line is a token, a space and a tenant".into()).into());
        }
        Ok(Self::ByToken(by_token))
    }

    pub fn identify(&self, headers: &HeaderMap) -> Result<&Tenant, Refusal> {
        match self {
            Self::Only(tenant) => Ok(tenant),
            Self::ByToken(tenants) => bearer_token(headers)
                .and_then(|token| tenants.get(&<[u8; 32]>::from(Sha256::digest(token))))
                .map(Arc::as_ref)
                .ok_or_else(Refusal::unauthorized),
        }
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

pub struct Tenant {
    pub name: Option<String>,
    rate_limit: u32,
    /// When the requests so far would have ended, had they come evenly at the allowed rate.
    caught_up_at: Mutex<Instant>,
    under_way: Arc<Semaphore>,
}

impl Tenant {
    fn new(name: Option<String>, options: &Options) -> Arc<Self> {
        let under_way = Arc::new(Semaphore::new(options.concurrency_limit as usize));
        Arc::new(Self { name, rate_limit: options.rate_limit, caught_up_at: Mutex::new(Instant::now()), under_way })
    }

    /// The request counts as under way until the permit is dropped.
    pub fn admit(&self) -> Result<OwnedSemaphorePermit, Refusal> {
        if let Some(spacing) = Duration::from_secs(1).checked_div(self.rate_limit) {
            let now = Instant::now();
            let mut caught_up_at = self.caught_up_at.lock().unwrap_or_else(PoisonError::into_inner);
            let next = now.max(*caught_up_at) + spacing;
            if next > now + BURST {
                let message = format!("The limit is {} requests a second. Wait, then try again.", self.rate_limit);
                return Err(Refusal::rate_limited(message));
            }
            *caught_up_at = next;
        }
        let busy = "Too many requests and followers are under way. Let some end, then try again.";
        self.under_way.clone().try_acquire_owned().map_err(|_| Refusal::rate_limited(busy.into()))
    }
}
