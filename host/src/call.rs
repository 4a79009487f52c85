//! A command on its way to the engine.

use std::future::pending;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::io::AsyncRead;
use tokio::sync::Mutex;
use turnlog_core::api::{self, Command, CommandOutput, Event};
use turnlog_core::{Code, Error};
use turnlog_stores::BoxError;

use crate::driver::{Arguments, Completion, Hooks, encode};
use crate::{Model, Session, Turnlog};

/// A command that runs when it is awaited. It borrows nothing, and its future is `Send`.
///
/// Dropping that future cancels the command: its model call and its tools are dropped, and what had been said or
/// begun by then is recorded before the session's next call starts. A write is never cut short, so it may still land.
#[must_use = "a call does nothing until it is awaited"]
pub struct Call<C> {
    command: C,
    pub(crate) dispatch: Dispatch,
}

/// A command as its name and the JSON of its options, for a program that passes commands on. Its result is JSON text.
pub struct Untyped {
    pub(crate) name: String,
    pub(crate) args: String,
}

/// The part of a call that is the same for every command.
pub(crate) struct Dispatch {
    runner: Runner,
    pub hooks: Hooks,
    cancel: BoxFuture<'static, ()>,
    idempotency_key: Option<String>,
}

pub(crate) enum Runner {
    Session(Session),
    Turnlog(Box<Turnlog>),
}

impl Runner {
    fn check_takes(&self, command: &str) -> Result<(), Error> {
        let remedy = match (self, api::needs_session(command)) {
            (Self::Session(_), Some(false)) => "does not act on an open session. Run it on the `Turnlog`",
            (Self::Turnlog(_), Some(true)) => "acts on an open session. Open one, and run it there",
            _ => return Ok(()),
        };
        Err(Error::new(Code::InvalidArgument, format!("`{command}` {remedy}.")))
    }
}

impl<C> Call<C> {
    pub(crate) fn new(runner: Runner, command: C) -> Self {
        let dispatch = Dispatch { runner, hooks: Hooks::default(), cancel: pending().boxed(), idempotency_key: None };
        Self { command, dispatch }
    }

    /// Sets the command's options, as in `session.append(message).with(|append| append.id("message-1"))`.
    pub fn with(self, options: impl FnOnce(C) -> C) -> Self {
        Self { command: options(self.command), ..self }
    }

    /// Hears this command's events, such as each piece of a streamed answer. It must not block.
    pub fn on_event(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.dispatch.hooks.on_event = Some(Arc::new(listener));
        self
    }

    /// Cancels the command when `signal` completes. Unlike dropping the future, this still gives the result, such as
    /// the part of an answer that had come.
    pub fn cancel_on(mut self, signal: impl Future<Output = ()> + Send + 'static) -> Self {
        self.dispatch.cancel = signal.boxed();
        self
    }

    /// Makes a write safe to repeat: under one key it has one effect and one answer, on any handle of its session.
    /// Another request under that key is `id_conflict`. A command that takes no key ignores it, with a warning.
    pub fn idempotency_key(mut self, key: impl Into<String>) -> Self {
        self.dispatch.idempotency_key = Some(key.into());
        self
    }

    /// The model that the command asks, if it asks one.
    pub fn model(mut self, model: impl Model) -> Self {
        self.dispatch.hooks.model = Some(Arc::new(model));
        self
    }

    /// The bytes that the command reads, if it reads any.
    pub fn source(mut self, source: impl AsyncRead + Send + 'static) -> Self {
        self.dispatch.hooks.input = Some(Mutex::new(Box::pin(source)));
        self
    }
}

impl Call<api::ImportTranscript> {
    /// Sets the option `secrets` to a function, as [`Opening::secrets`](crate::Opening::secrets) does the setting.
    pub fn secrets(mut self, replace: impl Fn(&str) -> Result<String, BoxError> + Send + Sync + 'static) -> Self {
        self.dispatch.hooks.secrets = Some(Arc::new(replace));
        self.with(|import| import.secrets(api::Secrets::Function))
    }
}

impl<C: Command<Output: 'static>> IntoFuture for Call<C> {
    type Output = Result<C::Output, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let (name, args, dispatch) = (C::NAME, encode(&self.command), self.dispatch);
        Box::pin(async move {
            let Completion { json, request } = dispatch.complete(name.into(), args?).await?;
            CommandOutput::from_parts(json, request)
        })
    }
}

impl IntoFuture for Call<Untyped> {
    type Output = Result<String, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { command: Untyped { name, args }, dispatch } = self;
        Box::pin(async { Ok(dispatch.complete(name, args).await?.into_json()) })
    }
}

impl Dispatch {
    async fn complete(self, name: String, args: String) -> Result<Completion, Error> {
        let Self { runner, hooks, cancel, idempotency_key } = self;
        let args = match idempotency_key {
            Some(key) => Arguments::parse(&args)?.with("idempotencyKey", key).text(),
            None => args,
        };
        runner.check_takes(&name)?;
        let abort = hooks.abort.clone();
        let abort_if_dropped = abort.clone().drop_guard();
        let cancelling = async {
            cancel.await;
            abort.cancel();
            pending().await
        };
        let running = async {
            match &runner {
                Runner::Session(session) => session.handle.run(name, args, hooks).await,
                Runner::Turnlog(log) => log.execute(name, args, hooks).await,
            }
        };
        // The signal is polled first, so that a command that is cancelled already calls no model and no tool.
        let outcome = tokio::select! {
            biased;
            never = cancelling => never,
            outcome = running => outcome,
        };
        // What the command has left in the background, such as a summary, is not the caller's to cancel.
        abort_if_dropped.disarm();
        outcome
    }
}
