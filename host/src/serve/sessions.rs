//! The live sessions: one instance each, within a budget of memory. The store has all that they have written.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use turnlog::api::{Json, Scope};
use turnlog::{Address, Code, Error, Session, Turnlog};

use super::input::Arguments;
use super::live::{Live, Resident, UNUSED_MAX, Usage};
use super::memory::Memory;
use super::observe::log_failed_summary;
use super::refusal::Refusal;
use super::warnings::Warnings;
use super::work::{Answer, Demand, Meter, aside, to_the_end};

#[derive(Clone)]
pub struct Sessions {
    log: Turnlog,
    budget_bytes: usize,
    memory: Arc<Memory>,
    live: Arc<Mutex<Live>>,
}

impl Sessions {
    pub fn new(log: Turnlog, budget_bytes: usize, memory: Arc<Memory>) -> Self {
        Self { log, budget_bytes, memory, live: Arc::new(Mutex::new(Live::new(budget_bytes))) }
    }

    /// Opens with settings. The new instance takes the place of any that is live, which ends when its work does.
    pub async fn open(
        &self,
        address: &Address,
        args: Arguments,
        demand: &Demand,
        warnings: &Warnings,
    ) -> Result<Answer, Refusal> {
        let (collect, resident) = (warnings.listener(), Resident::new(&demand.tenant));
        let work = resident.meter.begin(demand, 0).await?;
        let log = resident.meter.log(&self.log).on_event(move |event| {
            collect(event);
            log_failed_summary(event);
        });
        let (sessions, address) = (self.clone(), address.clone());
        to_the_end(async move {
            let session = resident.session.get_or_try_init(|| open_session(&log, &address, args)).await?;
            let (opened, bytes) = (Json::from_value(session.opened())?.raw().to_owned(), session.memory_bytes().await);
            let answer = work.finish(opened);
            let mut live = sessions.live();
            live.forget(&address);
            live.insert(&address, resident, bytes);
            live.evict_if_bloated(&address);
            live.evict(sessions.room());
            Ok(answer)
        })
        .await
    }

    pub async fn run(
        &self,
        address: &Address,
        command: &'static str,
        args: &Arguments,
        demand: &Demand,
        warnings: &Warnings,
    ) -> Result<Answer, Refusal> {
        let run = || self.run_once(address, command, args, demand, warnings);
        match run().await {
            // The session was deleted since this instance opened it. The request is for whatever is at the address now.
            Err(refusal) if refusal.is(Code::SessionGone) => run().await,
            outcome => outcome,
        }
    }

    async fn run_once(
        &self,
        address: &Address,
        command: &'static str,
        args: &Arguments,
        demand: &Demand,
        warnings: &Warnings,
    ) -> Result<Answer, Refusal> {
        let (resident, came) = (self.live().touch(address, &demand.tenant), Instant::now());
        let mut turn = resident.turn(command).await;
        if let Some((_, error)) = turn.as_ref().filter(|(failed_at, _)| *failed_at > came) {
            // Or else each request in the line would wait for a time-out of its own.
            return Err(error.clone().into());
        }
        let instance_bytes = self.live().bytes_of(address);
        let work = resident.meter.begin(demand, instance_bytes).await?;
        let (sessions, address, listener) = (self.clone(), address.clone(), warnings.listener());
        let args = aside(args.bytes(), || args.text());
        to_the_end(async move {
            let open = async || {
                open_session(&resident.meter.log(&sessions.log), &address, Arguments::default().with("create", false))
                    .await
            };
            let (outcome, bytes) = match resident.session.get_or_try_init(open).await {
                Ok(session) => (session.run_json(command, args).on_event(listener).await, session.memory_bytes().await),
                Err(error) => (Err(error), 0),
            };
            let failed_with = |code| outcome.as_ref().err().filter(|error| error.code == code);
            let is_gone = !resident.session.initialized() || failed_with(Code::SessionGone).is_some();
            *turn = failed_with(Code::StoreFailed).map(|error| (Instant::now(), error.clone()));
            let answer = outcome.map(|text| work.finish(text));
            let mut live = sessions.live();
            live.update(&address, &resident, (!is_gone).then_some(bytes));
            drop((turn, resident));
            live.evict_if_bloated(&address);
            live.evict(sessions.room());
            Ok(answer?)
        })
        .await
    }

    /// Runs a command that needs no live session, in an instance of its own.
    pub async fn run_alone(&self, demand: &Demand, call: impl FnOnce(Turnlog) -> Call) -> Result<Answer, Refusal> {
        let meter = Meter::new(demand.tenant.clone());
        let work = meter.begin(demand, 0).await?;
        let call = call(meter.log(&self.log).confined_to(demand.tenant.name.as_deref()));
        to_the_end(async move { Ok(work.finish(call.await?)) }).await
    }

    pub fn forget(&self, address: &Address) {
        self.live().forget(address);
    }

    pub fn usage(&self) -> Usage {
        self.live().usage()
    }

    /// Never ends.
    pub async fn keep_evicting(&self) {
        loop {
            let _ = tokio::time::timeout(UNUSED_MAX / 10, self.memory.grown()).await;
            self.live().evict(self.room());
        }
    }

    pub async fn close_all(&self) {
        let live = std::mem::replace(&mut *self.live(), Live::new(0));
        futures_util::future::join_all(live.sessions().map(Session::close)).await;
    }

    /// What the requests under way leave of the budget.
    fn room(&self) -> usize {
        self.budget_bytes.saturating_sub(self.memory.bytes())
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
    let text = args.with("address", address).text();
    log.open_json(text).await
}
