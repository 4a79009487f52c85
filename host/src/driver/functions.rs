//! The caller's functions for one session.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use turnlog_core::api::{Admission, CompactionPlan, Json, PreparedRequest, Summarizer, ToolCall};
use turnlog_core::protocol::Callback;
use turnlog_stores::BoxError;

use super::{Listener, encode};
use crate::CompactionAdvice;
use crate::model::DynModel;
use crate::tool::DynTool;

type Function<In, Out> = Box<dyn Fn(In) -> BoxFuture<'static, Result<Out, BoxError>> + Send + Sync>;

#[derive(Default)]
pub struct Functions {
    pub tools: BTreeMap<String, Box<dyn DynTool>>,
    pub policy: Option<Function<ToolCall, Admission>>,
    pub summarize: Option<Arc<dyn DynModel>>,
    pub before_compact: Option<Function<CompactionPlan, Option<CompactionAdvice>>>,
    pub count_tokens: Option<Function<PreparedRequest, u64>>,
    pub on_event: Option<Listener>,
}

impl Functions {
    /// Tells the core which functions there are. `summarizer` is the one that the `Turnlog` has for all sessions.
    pub fn declaration(&self, summarizer: Option<&Summarizer>) -> Value {
        let tools: Vec<_> = self.tools.keys().collect();
        json!({
            "summarize": summarizer.map_or(json!(self.summarize.is_some()), |summarizer| json!(summarizer)),
            "policy": self.policy.is_some(),
            "beforeCompact": self.before_compact.is_some(),
            "countTokens": self.count_tokens.is_some(),
            "onEntry": self.on_event.is_some(),
            "run": tools,
            "needsApproval": tools,
        })
    }

    /// Calls a function other than a model, and gives the JSON of its answer.
    pub async fn call(
        &self,
        callback: Callback,
        args: String,
        request: Option<PreparedRequest>,
    ) -> Result<String, BoxError> {
        match callback {
            Callback::Tool => {
                let (tool, call) = self.tool(args)?;
                Ok(tool.run_boxed(call).await?.raw().to_owned())
            }
            Callback::NeedsApproval => {
                let (tool, call) = self.tool(args)?;
                Ok(tool.needs_approval_boxed(call).await?.to_string())
            }
            Callback::Policy => apply(&self.policy, decode(args)?).await,
            Callback::BeforeCompact => apply(&self.before_compact, decode(args)?).await,
            Callback::CountTokens => apply(&self.count_tokens, request.ok_or("there is no request")?).await,
            _ => Err(MISSING.into()),
        }
    }

    /// The call of a member names its namespace or toolset as `tool`.
    fn tool(&self, args: String) -> Result<(&dyn DynTool, ToolCall), BoxError> {
        let args = Json::parse(args)?;
        let (call, group): (ToolCall, _) = (args.decode()?, args.get("tool"));
        let tool = self.tools.get(group.as_str().as_deref().unwrap_or(&call.name)).ok_or(MISSING)?;
        Ok((tool.as_ref(), call))
    }
}

const MISSING: &str = "the session was opened with no such function";

async fn apply<In, Out: Serialize>(function: &Option<Function<In, Out>>, input: In) -> Result<String, BoxError> {
    let output = function.as_ref().ok_or(MISSING)?(input).await?;
    Ok(encode(&output)?)
}

fn decode<T: DeserializeOwned>(args: String) -> Result<T, BoxError> {
    Ok(Json::parse(args)?.decode()?)
}
