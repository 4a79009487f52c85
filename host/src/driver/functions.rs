//! The caller's functions for one session.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use turnlog_core::api::{Admission, CompactionPlan, Json, PreparedRequest, ToolCall};
use turnlog_core::protocol::Callback;
use turnlog_stores::BoxError;

use super::{Listener, SecretsFunction, encode};
use crate::model::DynModel;
use crate::tool::DynTool;
use crate::{CompactionAdvice, Turnlog};

type Function<In, Out> = Arc<dyn Fn(In) -> BoxFuture<'static, Result<Out, BoxError>> + Send + Sync>;

#[derive(Default)]
pub struct Functions {
    pub tools: BTreeMap<String, Arc<dyn DynTool>>,
    pub policy: Option<Function<ToolCall, Admission>>,
    pub summarize: Option<Arc<dyn DynModel>>,
    pub before_compact: Option<Function<CompactionPlan, Option<CompactionAdvice>>>,
    pub count_tokens: Option<Function<PreparedRequest, u64>>,
    pub secrets: Option<SecretsFunction>,
    pub on_event: Option<Listener>,
}

/// What `configure` does to a session's functions.
pub struct FunctionsChange {
    pub given: Functions,
    pub keeps_tools: bool,
    pub keeps_secrets: bool,
    pub keeps_others: bool,
}

impl FunctionsChange {
    pub fn applied_to(self, old: &Functions) -> Functions {
        let (Self { given, keeps_tools, keeps_secrets, keeps_others }, none) = (self, Functions::default());
        let kept = if keeps_others { old } else { &none };
        Functions {
            tools: if keeps_tools { old.tools.clone() } else { given.tools },
            policy: given.policy.or(kept.policy.clone()),
            summarize: given.summarize.or(kept.summarize.clone()),
            before_compact: given.before_compact.or(kept.before_compact.clone()),
            count_tokens: given.count_tokens.or(kept.count_tokens.clone()),
            secrets: given.secrets.or(old.secrets.clone().filter(|_| keeps_secrets)),
            on_event: given.on_event.or(kept.on_event.clone()),
        }
    }
}

/// The functions that a session's next command gets. They outlive any one driver.
#[derive(Clone, Default)]
pub struct CurrentFunctions(Arc<Mutex<Arc<Functions>>>);

impl CurrentFunctions {
    pub fn new(functions: Functions) -> Self {
        Self(Arc::new(Mutex::new(functions.into())))
    }

    pub fn get(&self) -> Arc<Functions> {
        self.lock().clone()
    }

    pub fn set(&self, functions: Functions) {
        *self.lock() = functions.into();
    }

    fn lock(&self) -> MutexGuard<'_, Arc<Functions>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Functions {
    /// Tells the core which functions there are. The summariser that `log` has for all sessions comes first.
    pub fn declaration(&self, log: &Turnlog) -> Value {
        let summarizer = log.summarizer.as_ref().map(|(target, _)| target);
        let tools: Vec<_> = self.tools.keys().collect();
        json!({
            "summarize": summarizer.map_or(json!(self.summarize.is_some()), |summarizer| json!(summarizer)),
            "policy": self.policy.is_some(),
            "beforeCompact": self.before_compact.is_some(),
            "countTokens": self.count_tokens.is_some(),
            "secrets": self.secrets.is_some(),
            "onEntry": self.on_event.is_some(),
            // Any call may bring a listener of its own.
            "onTrace": true,
            "run": tools,
            "validate": tools,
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
                let (tool, call) = self.tool(&Json::parse(args)?)?;
                Ok(tool.run_boxed(call).await?.raw().to_owned())
            }
            Callback::NeedsApproval => {
                let args = Json::parse(args)?;
                let (tool, call) = self.tool(&args)?;
                if !args.get("validate").is_null() {
                    return Ok(tool.validate(&call).to_string());
                }
                Ok(tool.needs_approval_boxed(call).await?.to_string())
            }
            Callback::Policy => apply(&self.policy, decode(args)?).await,
            Callback::BeforeCompact => apply(&self.before_compact, decode(args)?).await,
            Callback::CountTokens => apply(&self.count_tokens, request.ok_or("there is no request")?).await,
            _ => Err(MISSING.into()),
        }
    }

    /// The call of a member names its namespace or toolset as `tool`.
    fn tool(&self, args: &Json) -> Result<(&dyn DynTool, ToolCall), BoxError> {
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
