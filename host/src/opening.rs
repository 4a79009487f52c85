//! The functions that a session is opened with.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use turnlog_core::Error;

use crate::driver::{Arguments, Functions};
use crate::{Model, Session, Turnlog};

/// A session that opens when this is awaited. Functions are not recorded, so give them at each opening.
#[must_use = "a session does not open until this is awaited"]
pub struct Opening {
    log: Turnlog,
    args: String,
    functions: Functions,
}

impl Opening {
    pub(crate) fn new(log: Turnlog, args: String) -> Self {
        Self { log, args, functions: Functions::default() }
    }

    /// Writes summaries. By default the model given to `send` does.
    pub fn summarize(mut self, model: impl Model) -> Self {
        self.functions.summarize = Some(Arc::new(model));
        self
    }

    /// Hears every event of the session, and turns on the `entry` events. It must not block.
    pub fn on_event(mut self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.functions.on_event = Some(Arc::new(listener));
        self
    }
}

impl IntoFuture for Opening {
    type Output = Result<Session, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { log, args, functions } = self;
        Box::pin(async move {
            let args = Arguments::parse(&args)?.with("limits", log.store.limits());
            Session::open(log.clone(), args.with("functions", functions.declaration(&log)), functions).await
        })
    }
}
