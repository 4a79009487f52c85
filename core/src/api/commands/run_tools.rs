use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::model::call::CallName;
use crate::model::check;
use crate::session::run::ToolRun;
use crate::session::{Handle, run};

const CONCURRENCY_DEFAULT: u64 = 8;

/// Admits calls in order, runs them in parallel and stores every outcome as a result. No call runs twice.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct RunTools {
    /// The calls, as `send` and `pending` give them, or their ids.
    #[setters(skip)]
    pub calls: Vec<CallName>,
    /// The most calls that run at once. The default is 8.
    #[cfg_attr(feature = "schema", schemars(range(min = 1)))]
    pub concurrency: Option<u64>,
    /// For each call whose tool sets none.
    #[cfg_attr(feature = "schema", schemars(range(min = 1)))]
    pub timeout_ms: Option<u64>,
}

impl RunTools {
    /// Runs these calls.
    pub fn new(calls: impl IntoIterator<Item: Into<CallName>>) -> Self {
        Self { calls: calls.into_iter().map(Into::into).collect(), concurrency: None, timeout_ms: None }
    }
}

impl Command for RunTools {
    const NAME: &'static str = "runTools";
    type Output = ToolRun;
}

impl SessionCommand for RunTools {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<ToolRun> {
        let concurrency = check::positive("concurrency", self.concurrency)?.unwrap_or(CONCURRENCY_DEFAULT);
        run::run_tools(handle, io, &self.calls, concurrency, check::timeout("timeoutMs", self.timeout_ms)?).await
    }
}
