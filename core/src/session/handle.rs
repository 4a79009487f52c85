//! What `open` gives a caller: a session behind its lock.

use std::cell::OnceCell;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::Session;
use super::legacy::Legacy;
use super::secrets::Turns;
use crate::effect::{Guard, Io, Lock};
use crate::error::Result;
use crate::json::Json;
use crate::model::catalog::Catalog;

/// An open session. Its lock is held across store effects, and never across the caller's other functions.
#[derive(Clone)]
pub struct Handle {
    session: Rc<Lock<Session>>,
    /// Held while a summary is being written. It is taken before the session's lock, never under it.
    pub summarizing: Rc<Lock<()>>,
    pub functions: Functions,
    pub legacy: Option<Rc<Legacy>>,
    pub catalog: Catalog,
    /// The dialect, model and limits that the commands on this handle began with, once `configure` has left them.
    pub left_target: Rc<OnceCell<Json>>,
}

/// Which of the caller's functions the driver holds. The core asks for no other.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Functions {
    /// `true`, or the summariser that a host's operator has named, where no client's settings reach.
    pub summarize: Json,
    pub policy: bool,
    pub before_compact: bool,
    pub count_tokens: bool,
    pub secrets: bool,
    pub on_entry: bool,
    /// It takes the events for tracing, which a driver of the first release does not expect.
    pub on_trace: bool,
    /// The names of the tools that have a `run`.
    pub run: Vec<String>,
    /// The names of the tools whose `needsApproval` is a function.
    pub needs_approval: Vec<String>,
    /// The names of the tools that have a validator for their input.
    pub validate: Vec<String>,
}

impl Functions {
    pub fn can_summarize(&self) -> bool {
        !matches!(self.summarize.raw(), "null" | "false")
    }
}

impl Handle {
    pub fn new(mut session: Session, mut functions: Functions, legacy: Option<Rc<Legacy>>, catalog: Catalog) -> Self {
        // Otherwise it would keep all the options of `open` in memory, a whole history among them.
        functions.summarize = functions.summarize.detached();
        session.emits_entries = functions.on_entry;
        session.legacy.clone_from(&legacy);
        Self {
            session: Rc::new_cyclic(|lock| {
                Lock::new(Session { turns: Some(Rc::new(Turns::new(lock.clone()))), ..session })
            }),
            summarizing: Rc::new(Lock::new(())),
            functions,
            left_target: Rc::default(),
            legacy,
            catalog,
        }
    }

    /// The same session behind the same locks, with `changes` to the fields of its functions.
    pub fn with_functions(&self, changes: &Json) -> Result<Self> {
        let own = Json::from_value(&self.functions)?;
        let functions = changes.entries().fold(own, |all, (name, value)| all.with(&name, &value)).decode()?;
        Ok(Self { functions, ..self.clone() })
    }

    pub fn is_on_session_of(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.session, &other.session)
    }

    /// The session as this handle last saw it. Enough for a write, which the store checks.
    pub async fn lock(&self, io: &Io) -> Guard<'_, Session> {
        self.session.lock(io).await
    }

    /// The session with everything that other writers have committed.
    pub async fn synced(&self, io: &Io) -> Result<Guard<'_, Session>> {
        let mut session = self.lock(io).await;
        session.sync(io).await?;
        Ok(session)
    }
}
