//! The live sessions: one instance each, within a budget of memory. The store has all that they have written.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use turnlog::api::{Json, Scope};
use turnlog::{Address, Code, Error, Session, Turnlog};

use super::input::Arguments;
use super::live::{Live, UNUSED_MAX, Usage};
use super::observe::log_failed_summary;
use super::warnings::Warnings;

pub struct Sessions {
    log: Turnlog,
    budget_bytes: usize,
    live: Mutex<Live>,
}

impl Sessions {
    pub fn new(log: Turnlog, budget_bytes: usize) -> Self {
        Self { log, budget_bytes, live: Mutex::default() }
    }

    /// Opens with settings. The new instance takes the place of any that is live, which ends when its work does.
    pub async fn open(&self, address: &Address, args: Arguments, warnings: &Warnings) -> Result<String, Error> {
        let collect = warnings.listener();
        let log = self.log.clone().on_event(move |event| {
            collect(event);
            log_failed_summary(event);
        });
        let session = open_session(&log, address, args).await?;
        let (opened, bytes) = (Json::from_value(session.opened())?.raw().to_owned(), session.memory_bytes().await);
        let mut live = self.live();
        live.forget(address);
        live.insert(address, Arc::new(session.into()), bytes);
        live.evict(self.budget_bytes);
        Ok(opened)
    }

    pub async fn run(
        &self,
        address: &Address,
        command: &'static str,
        args: &Arguments,
        warnings: &Warnings,
    ) -> Result<String, Error> {
        let call = |session: &Session| session.run_json(command, args.text()).on_event(warnings.listener());
        match self.run_once(address, call).await {
            // The session was deleted since this instance opened it. The request is for whatever is at the address now.
            Err(error) if error.code == Code::SessionGone => self.run_once(address, call).await,
            outcome => outcome,
        }
    }

    async fn run_once(&self, address: &Address, call: impl Fn(&Session) -> Call) -> Result<String, Error> {
        let shared = self.live().touch(address);
        let open = || open_session(&self.log, address, Arguments::default().with("create", false));
        let (outcome, bytes) = match shared.get_or_try_init(open).await {
            Ok(session) => (to_the_end(call(session)).await, session.memory_bytes().await),
            Err(error) => (Err(error), 0),
        };
        let is_gone = !shared.initialized() || outcome.as_ref().is_err_and(|error| error.code == Code::SessionGone);
        let mut live = self.live();
        live.update(address, &shared, (!is_gone).then_some(bytes));
        drop(shared);
        live.evict(self.budget_bytes);
        outcome
    }

    pub fn forget(&self, address: &Address) {
        self.live().forget(address);
    }

    pub fn usage(&self) -> Usage {
        self.live().usage()
    }

    /// Never ends.
    pub async fn evict_unused(&self) {
        loop {
            tokio::time::sleep(UNUSED_MAX / 10).await;
            self.live().evict(self.budget_bytes);
        }
    }

    pub async fn close_all(&self) {
        let live = std::mem::take(&mut *self.live());
        futures_util::future::join_all(live.sessions().map(Session::close)).await;
    }

    fn live(&self) -> MutexGuard<'_, Live> {
        self.live.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

type Call = turnlog::Call<turnlog::Untyped>;

async fn open_session(log: &Turnlog, address: &Address, args: Arguments) -> Result<Session, Error> {
    // With a scope the core holds a parent to the tenant too, which no effect names.
    let log = match &address.tenant {
        Some(tenant) => log.scope(Scope::default().tenant(tenant)),
        None => log.confined_to(None),
    };
    log.open_json(args.with("address", address).text()).await
}

/// Runs `call` even if its client goes away, so that a summary that it waited for serves the next request.
pub async fn to_the_end(call: Call) -> Result<String, Error> {
    tokio::spawn(call.into_future()).await.map_err(|error| Error::new(Code::EngineFailed, error.to_string()))?
}
