//! Who is calling. The files of tokens are read again when they change.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Context;
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use tokio_util::sync::CancellationToken;
use turnlog::{Code, Error};

use super::refusal::Refusal;
use super::tenants::{Tenant, Tenants};
use super::tokens::{self, Hash, Kind};
use super::{Options, observe};

const POLL: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Caller {
    pub tenant: Arc<Tenant>,
    /// Its token has left the file, so its event streams must end.
    pub revoked: CancellationToken,
}

pub struct Callers {
    files: Vec<(Kind, PathBuf)>,
    /// For each file that is a pipe or a device, and so can be read only once, what it gave.
    read_once: Vec<Option<Vec<u8>>>,
    /// Who everybody is, if there are no tenants' tokens.
    only: Option<Caller>,
    known: Mutex<Known>,
}

struct Known {
    tenants: Tenants,
    /// `None` is an operator.
    by_token: HashMap<Hash, Option<Caller>>,
}

/// The content of each file, or why one cannot be read.
type Contents = Result<Vec<Vec<u8>>, String>;

impl Callers {
    pub fn new(mut tenants: Tenants, only: Option<String>, options: &Options) -> anyhow::Result<Self> {
        let files = [(Kind::Tenants, &options.tokens), (Kind::Operators, &options.operator_tokens)];
        let files: Vec<_> = files.into_iter().filter_map(|(kind, path)| Some((kind, path.clone()?))).collect();
        let only =
            options.tokens.is_none().then(|| Caller { tenant: tenants.named(only), revoked: Default::default() });
        let read =
            |(_, path): &(_, PathBuf)| std::fs::read(path).with_context(|| format!("Cannot read {}", path.display()));
        let contents = files.iter().map(read).collect::<anyhow::Result<Vec<_>>>()?;
        let read_once = files
            .iter()
            .zip(&contents)
            .map(|((_, path), content)| (!path.is_file()).then(|| content.clone()))
            .collect();
        let callers = Self { files, read_once, only, known: Mutex::new(Known { tenants, by_token: HashMap::new() }) };
        callers.load(&contents, true).map_err(|why| Error::new(Code::InvalidArgument, why))?;
        Ok(callers)
    }

    pub fn has_files(&self) -> bool {
        !self.files.is_empty()
    }

    pub fn identify(&self, headers: &HeaderMap) -> Result<Caller, Refusal> {
        if let Some(only) = &self.only {
            return Ok(only.clone());
        }
        self.bearer(headers)?.ok_or_else(|| Refusal::forbidden("An operator's token reads no session. Use a tenant's."))
    }

    /// For what concerns all tenants. Until there are operators' tokens, any caller may read it.
    pub fn check_operator(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        if self.has_operators() { self.require_operator(headers) } else { self.identify(headers).map(drop) }
    }

    fn has_operators(&self) -> bool {
        self.files.iter().any(|(kind, _)| *kind == Kind::Operators)
    }

    /// For what no tenant may ever read.
    pub fn require_operator(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let refusal = Refusal::forbidden("Only a token of --operator-tokens reads this.");
        if !self.has_operators() {
            return self.identify(headers).and(Err(refusal));
        }
        self.bearer(headers)?.map_or(Ok(()), |_| Err(refusal))
    }

    /// Never ends. A change counts once the files have stood still, so that half of a line is not taken for a whole one.
    pub async fn watch(&self) {
        let (mut loaded, mut seen) = (None, None);
        loop {
            let now = Some(self.read().await);
            if now == seen && now != loaded {
                now.iter().for_each(|contents| self.reload_from(contents));
                loaded.clone_from(&now);
            }
            seen = now;
            tokio::time::sleep(if self.has_files() { POLL } else { Duration::MAX }).await;
        }
    }

    pub async fn reload(&self) {
        self.reload_from(&self.read().await);
    }

    fn reload_from(&self, contents: &Contents) {
        match contents.as_ref().map_err(String::clone).and_then(|contents| self.load(contents, false)) {
            Ok(true) => observe::log_event("tokens_changed", None),
            Ok(false) => {}
            Err(why) => observe::log_event("tokens_refused", Some(&format!("{why} The earlier tokens still hold."))),
        }
    }

    async fn read(&self) -> Contents {
        let mut contents = Vec::new();
        for ((_, path), once) in self.files.iter().zip(&self.read_once) {
            let content = match once {
                Some(content) => Ok(content.clone()),
                None => read_again(path).await,
            };
            contents.push(content.map_err(|error| format!("Cannot read {}: {error}.", path.display()))?);
        }
        Ok(contents)
    }

    /// Says whether anything changed. Only at the start must a file have a token: the last one can be revoked too.
    fn load(&self, contents: &[Vec<u8>], is_start: bool) -> Result<bool, String> {
        let mut names = HashMap::new();
        for ((kind, path), content) in self.files.iter().zip(contents) {
            let (before, invalid) = (names.len(), |why: String| format!("{}: {why}.", path.display()));
            tokens::parse(content, *kind, &mut names).map_err(invalid)?;
            if is_start && names.len() == before {
                return Err(invalid(format!("there is no token in it. Each line is {}", kind.form_of_line())));
            }
        }
        let Known { tenants, by_token } = &mut *self.known();
        let before = by_token.len();
        let is_gone = |hash: &Hash, caller: &mut Option<Caller>| {
            names.get(hash).map(Option::as_ref) != Some(caller.as_ref().and_then(|caller| caller.tenant.name.as_ref()))
        };
        by_token.extract_if(is_gone).filter_map(|(_, caller)| caller).for_each(|caller| caller.revoked.cancel());
        let kept = by_token.len();
        for (hash, name) in names {
            let caller = |name| Caller { tenant: tenants.named(Some(name)), revoked: CancellationToken::new() };
            by_token.entry(hash).or_insert_with(|| name.map(caller));
        }
        Ok(kept != before || kept != by_token.len())
    }

    fn bearer(&self, headers: &HeaderMap) -> Result<Option<Caller>, Refusal> {
        let hash = bearer_token(headers).map(tokens::hash);
        hash.and_then(|hash| self.known().by_token.get(&hash).cloned()).ok_or_else(Refusal::unauthorized)
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn read_again(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe could wait for ever.
    if !tokio::fs::metadata(path).await?.is_file() {
        return Err(io::Error::other("it is no longer a regular file"));
    }
    // A command that failed to write the file has still emptied it.
    let content = Some(tokio::fs::read(path).await?).filter(|content| !content.is_empty());
    content.ok_or_else(|| io::Error::other("it is empty. To revoke every token, leave a comment in it"))
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
