//! An open session and its commands.

use std::fmt;
use std::sync::Arc;

use turnlog_core::api::{self, AddressInput, CallName, Command, EntryName, Json, Opened, Settings};
use turnlog_core::{Address, Error};

use crate::call::Runner;
use crate::driver::{Functions, Handle};
use crate::{Call, Configuring, Model, ModelError, Turnlog, Untyped};

/// One conversation. Every call sees what other writers have committed, and ends only when what it wrote is durable.
///
/// Each method takes what its command requires, and [`Call::with`] sets the rest. Clones are the same handle, and
/// their calls may overlap. A session that is dropped without [`close`](Self::close) loses nothing.
#[derive(Clone)]
pub struct Session {
    pub(crate) handle: Arc<Handle>,
}

/// The handle.
impl Session {
    pub(crate) async fn open(log: Turnlog, args: &str, functions: Functions) -> Result<Self, Error> {
        Ok(Self { handle: Arc::new(Handle::open(log, args, functions).await?) })
    }

    /// Where the session lives.
    pub fn address(&self) -> &Address {
        &self.opened().address
    }

    /// What opening found: whether it created the session, and what was damaged.
    pub fn opened(&self) -> &Opened {
        &self.handle.opened
    }

    /// Changes settings, functions included. If any is refused, nothing changes. Calls under way keep the functions
    /// that they began with.
    pub fn configure(&self, settings: Settings) -> Configuring {
        Configuring::new(self.clone(), settings)
    }

    /// Runs any command of [`api`] that acts on an open session.
    pub fn run<C: Command>(&self, command: C) -> Call<C> {
        Call::new(Runner::Session(self.clone()), command)
    }

    /// Runs a command, given its name in the npm package and its options as a JSON object. A request comes as what is
    /// known about it, with its `body` byte for byte.
    pub fn run_json(&self, name: &str, args: impl Into<String>) -> Call<Untyped> {
        Call::new(Runner::Session(self.clone()), Untyped { name: name.into(), args: args.into() })
    }

    /// The memory of the session's sandbox. Without a sandbox it is not measured, and counts as 2 MB.
    pub async fn memory_bytes(&self) -> usize {
        self.handle.memory_bytes().await
    }

    /// Gives up the session's thread or sandbox until its next call, which goes on as if nothing had happened. False,
    /// with nothing changed, while a call or a summary is under way.
    pub async fn suspend(&self) -> bool {
        // In a task of its own, since stopping halfway would lose what only the handle knows.
        let handle = self.handle.clone();
        tokio::spawn(async move { handle.suspend().await }).await.unwrap_or(false)
    }

    /// Cancels every model call and tool that is under way, waits for the last writes, and frees the session's memory.
    pub async fn close(&self) {
        self.handle.close().await;
    }
}

/// Messages, requests and responses.
impl Session {
    /// Adds a message in the session's dialect, or a list of them as one write.
    pub fn append(&self, messages: impl Into<Json>) -> Call<api::Append> {
        self.run(api::Append::new(messages))
    }

    /// Takes a whole history as a client resends it, and makes the log agree in one write.
    pub fn sync(&self, messages: impl IntoIterator<Item: Into<Json>>) -> Call<api::SyncHistory> {
        self.run(api::SyncHistory::new(messages))
    }

    /// Prepares a request, gives it to `model` and stores the response. If the provider refuses the history, it
    /// recovers and tries again, a bounded number of times.
    pub fn send(&self, model: impl Model) -> Call<api::SendRequest> {
        self.run(api::SendRequest::default()).model(model)
    }

    /// Asks a side question. It sees the context and shows in the transcript, but never enters the context.
    pub fn aside(&self, text: impl Into<String>, model: impl Model) -> Call<api::Aside> {
        self.run(api::Aside::new(text)).model(model)
    }

    /// The next request, for a harness that calls the provider itself: repaired, and compacted if it must be.
    pub fn prepare(&self) -> Call<api::Prepare> {
        self.run(api::Prepare::default())
    }

    /// Stores a provider's whole response, with its usage and stop reason.
    pub fn append_response(&self, response: impl Into<Json>) -> Call<api::AppendResponse> {
        self.run(api::AppendResponse::new(response))
    }

    /// Classifies a provider's refusal of a prepared request, and records the remedy if there is one.
    pub fn recover(&self, error: &ModelError) -> Call<api::Recover> {
        self.run(api::Recover::new(error.describe()))
    }

    /// What the session has learnt from refusals.
    pub fn remedies(&self) -> Call<api::ListRemedies> {
        self.run(api::ListRemedies::default())
    }

    /// Undoes the remedy that `seq` names, or else all of them.
    pub fn unlearn(&self) -> Call<api::Unlearn> {
        self.run(api::Unlearn::default())
    }

    /// Compacts now.
    pub fn compact(&self) -> Call<api::Compact> {
        self.run(api::Compact::default())
    }

    /// Ends the turn. A response that calls no tool does so by itself.
    pub fn end_turn(&self) -> Call<api::EndTurn> {
        self.run(api::EndTurn::default())
    }
}

/// Tools and sub-agents.
impl Session {
    /// Admits calls in order, runs them side by side and stores every outcome as a result. No call runs twice.
    pub fn run_tools(&self, calls: impl IntoIterator<Item: Into<CallName>>) -> Call<api::RunTools> {
        self.run(api::RunTools::new(calls))
    }

    /// The calls that have no result yet. After a restart, give them to `run_tools`.
    pub fn pending(&self) -> Call<api::ListPending> {
        self.run(api::ListPending::default())
    }

    /// Lets one waiting call run, once.
    pub fn approve(&self, call: impl Into<CallName>) -> Call<api::Approve> {
        self.run(api::Approve::new(call))
    }

    /// Refuses a waiting call. The model is told the reason.
    pub fn deny(&self, call: impl Into<CallName>) -> Call<api::Deny> {
        self.run(api::Deny::new(call))
    }

    /// Applies the policy to a call that you run yourself, and records the decision.
    pub fn admit(&self, call: impl Into<CallName>) -> Call<api::Admit> {
        self.run(api::Admit::new(call))
    }

    /// Answers a call that you ran yourself, with text, a list of the dialect's content parts, or any other JSON.
    pub fn append_tool_result(
        &self,
        call: impl Into<CallName>,
        content: impl Into<Json>,
    ) -> Call<api::AppendToolResult> {
        self.run(api::AppendToolResult::new(call, content))
    }

    /// The results of the session's sub-agents.
    pub fn inbox(&self) -> Inbox<'_> {
        Inbox(self)
    }
}

/// Reading.
impl Session {
    /// A page of what the user sees. Compaction removes nothing from it.
    pub fn transcript(&self) -> Call<api::ReadTranscript> {
        self.run(api::ReadTranscript::default())
    }

    /// The log's own records, for following a session or reading custom entries back.
    pub fn entries(&self) -> Call<api::ReadEntries> {
        self.run(api::ReadEntries::default())
    }

    /// Finds text in the whole log, compacted parts included.
    pub fn search(&self, text: impl Into<String>) -> Call<api::SearchSession> {
        self.run(api::SearchSession::new(text))
    }

    /// Reads an entry back as text, a stretch at a time.
    pub fn read(&self, seq: u64) -> Call<api::ReadEntry> {
        self.run(api::ReadEntry::new(seq))
    }

    /// The session's title, settings and sizes.
    pub fn stats(&self) -> Call<api::ReadStats> {
        self.run(api::ReadStats::default())
    }

    /// The tokens that the session was billed for, and their cost.
    pub fn usage(&self) -> Call<api::ReadUsage> {
        self.run(api::ReadUsage::default())
    }

    /// The requests that read less from the provider's cache than they could have, and why.
    pub fn cache_report(&self) -> Call<api::ReadCacheReport> {
        self.run(api::ReadCacheReport::default())
    }
}

/// Edits. A target is an entry's `seq` or its id.
impl Session {
    /// Stores JSON of your own under `name`. Neither the model nor the transcript shows it.
    pub fn append_custom(&self, name: impl Into<String>, data: impl Into<Json>) -> Call<api::AppendCustom> {
        self.run(api::AppendCustom::new(name, data))
    }

    /// Keeps a message in every request, word for word, or only the `parts` or the `text` that `with` names.
    pub fn pin(&self, target: impl Into<EntryName>) -> Call<api::Pin> {
        self.run(api::Pin::new(target))
    }

    /// Lets a pinned message be compacted again, or only the `parts` or the `text` that `with` names.
    pub fn unpin(&self, target: impl Into<EntryName>) -> Call<api::Unpin> {
        self.run(api::Unpin::new(target))
    }

    /// Changes what the transcript shows of a message.
    pub fn amend(&self, target: impl Into<EntryName>) -> Call<api::Amend> {
        self.run(api::Amend::new(target))
    }

    /// Undoes everything after the entry `to`, for the model and in the transcript. The log keeps it.
    pub fn rewind(&self, to: impl Into<EntryName>) -> Call<api::Rewind> {
        self.run(api::Rewind::new(to))
    }

    /// Goes back to one of a row's `versions`, with all that followed it.
    pub fn switch_to(&self, seq: u64) -> Call<api::SwitchTo> {
        self.run(api::SwitchTo::new(seq))
    }

    /// Copies the session to a new address. Open that to go on there.
    pub fn fork(&self, address: impl Into<AddressInput>) -> Call<api::Fork> {
        self.run(api::Fork::new(address))
    }

    /// Erases a text, or one entry's content, from all that the store holds of this session. It cannot be undone.
    pub fn redact(&self, what: api::Redact) -> Call<api::Redact> {
        self.run(what)
    }

    /// Sets the title that listings show.
    pub fn set_title(&self, title: impl Into<String>) -> Call<api::SetTitle> {
        self.run(api::SetTitle::new(title))
    }

    /// Sets the object of your own that listings show and filter by. It replaces the one before.
    pub fn set_meta(&self, meta: impl Into<Json>) -> Call<api::SetMeta> {
        self.run(api::SetMeta::new(meta))
    }

    /// The object that `set_meta` last set.
    pub fn meta(&self) -> Call<api::ReadMeta> {
        self.run(api::ReadMeta::default())
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Session").field("address", self.address()).finish_non_exhaustive()
    }
}

/// The results of a session's sub-agents, which wait here until they are delivered.
#[derive(Debug, Clone, Copy)]
pub struct Inbox<'a>(&'a Session);

impl Inbox<'_> {
    /// Stores a sub-agent's result.
    pub fn post(self, subagent: impl Into<String>, text: impl Into<String>) -> Call<api::InboxPost> {
        self.0.run(api::InboxPost::new(subagent, text))
    }

    /// The results that have not been delivered.
    pub fn pending(self) -> Call<api::InboxPending> {
        self.0.run(api::InboxPending::default())
    }

    /// Gives the model the waiting results, as one message.
    pub fn deliver(self) -> Call<api::InboxDeliver> {
        self.0.run(api::InboxDeliver::default())
    }
}
