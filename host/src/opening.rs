//! The options and the functions that a session is opened with, and later changes to them.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::Serialize;
use turnlog_core::Error;
use turnlog_core::api::{
    CompactionPlan, Configure, Configured, Event, History, Open, PreparedRequest, Secrets, Setting, Settings,
};
use turnlog_stores::BoxError;

use crate::driver::{Functions, FunctionsChange, encode};
use crate::{Model, Policy, Session, Tool, Turnlog};

/// A session that opens when this is awaited. Functions are not recorded, so give them at each opening.
#[must_use = "a session does not open until this is awaited"]
pub struct Opening {
    log: Turnlog,
    command: Open,
    settings: Settings,
    functions: Functions,
}

/// What [`Opening::before_compact`] may contribute to a compaction.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum CompactionAdvice {
    /// What the model's summary should attend to.
    Instructions(String),
    /// The summary itself. No model is asked for one.
    Summary(String),
}

/// The methods that give a session its functions, for a type with the fields `settings` and `functions`.
macro_rules! function_setters {
    () => {
        /// Adds a tool to the setting `tools`, which replaces the session's whole list, and lets this handle run it.
        pub fn tool(mut self, tool: impl Tool) -> Self {
            let definition = tool.definition();
            self.functions.tools.insert(definition.call_name(), Arc::new(tool));
            match &mut self.settings.tools {
                Setting::Set(definitions) => definitions.push(definition),
                unset => *unset = Setting::Set(vec![definition]),
            }
            self
        }

        /// Is asked about every call before it runs.
        pub fn policy(mut self, policy: impl Policy) -> Self {
            let policy = Arc::new(policy);
            self.functions.policy = Some(Arc::new(move |call| {
                let policy = policy.clone();
                Box::pin(async move { policy.decide(call).await })
            }));
            self
        }

        /// Writes the summaries. By default the model given to `send` does.
        pub fn summarize(mut self, model: impl Model) -> Self {
            self.functions.summarize = Some(Arc::new(model));
            self
        }

        /// Is called before each compaction. After an error the compaction goes on, with a warning.
        pub fn before_compact<Advising>(
            mut self,
            hook: impl Fn(CompactionPlan) -> Advising + Send + Sync + 'static,
        ) -> Self
        where
            Advising: Future<Output = Result<Option<CompactionAdvice>, BoxError>> + Send + 'static,
        {
            self.functions.before_compact = Some(Arc::new(move |plan| hook(plan).boxed()));
            self
        }

        /// Counts a request's tokens, in place of the estimate. After an error the estimate is used, with a warning.
        pub fn count_tokens<Counting>(
            mut self,
            count: impl Fn(PreparedRequest) -> Counting + Send + Sync + 'static,
        ) -> Self
        where
            Counting: Future<Output = Result<u64, BoxError>> + Send + 'static,
        {
            self.functions.count_tokens = Some(Arc::new(move |request| count(request).boxed()));
            self
        }

        /// Sets `secrets` to a function, which gives what is stored in place of each text. After an error nothing is
        /// stored. It must not block, and every handle that writes to the session needs it.
        pub fn secrets(mut self, replace: impl Fn(&str) -> Result<String, BoxError> + Send + Sync + 'static) -> Self {
            self.settings.secrets = Secrets::Function.into();
            self.functions.secrets = Some(Arc::new(replace));
            self
        }

        /// Hears every event of the session, and turns on the `entry` events. It must not block.
        pub fn on_event(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
            self.functions.on_event = Some(Arc::new(listener));
            self
        }
    };
}

impl Opening {
    pub(crate) fn new(log: Turnlog, command: Open, settings: Settings) -> Self {
        Self { log, command, settings, functions: Functions::default() }
    }

    /// With false, an address that holds nothing fails with `session_not_found`.
    pub fn create(self, create: bool) -> Self {
        Self { command: self.command.create(create), ..self }
    }

    /// With true, the session lives in memory. Nothing is loaded from the store or saved to it.
    pub fn ephemeral(self, ephemeral: bool) -> Self {
        Self { command: self.command.ephemeral(ephemeral), ..self }
    }

    /// The conversation so far, for a harness that keeps it elsewhere. The store then holds the settings alone.
    pub fn history(self, messages: impl Into<History>) -> Self {
        Self { command: self.command.history(messages), ..self }
    }

    function_setters!();
}

impl IntoFuture for Opening {
    type Output = Result<Session, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { log, command, settings, functions } = self;
        Box::pin(async move { Session::open(log, &encode(&command.settings(settings))?, functions).await })
    }
}

/// A change of settings that is made when this is awaited. A function that is not given stays as it is.
#[must_use = "nothing changes until this is awaited"]
pub struct Configuring {
    session: Session,
    settings: Settings,
    functions: Functions,
    keeps_others: bool,
}

impl Configuring {
    pub(crate) fn new(session: Session, settings: Settings) -> Self {
        Self { session, settings, functions: Functions::default(), keeps_others: true }
    }

    /// Removes the policy, summariser, hooks and listener that this change does not give. Tools and the function for
    /// secrets go with their settings.
    pub fn without_other_functions(self) -> Self {
        Self { keeps_others: false, ..self }
    }

    function_setters!();
}

impl IntoFuture for Configuring {
    type Output = Result<Configured, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { session, settings, functions, keeps_others } = self;
        let keeps_tools = settings.tools == Setting::Keep;
        let keeps_secrets = matches!(settings.secrets, Setting::Keep | Setting::Set(Secrets::Function));
        let mut call = session.run(Configure::new(settings));
        call.dispatch.hooks.secrets = functions.secrets.clone();
        call.dispatch.hooks.change =
            Some(FunctionsChange { given: functions, keeps_tools, keeps_secrets, keeps_others });
        call.into_future()
    }
}
