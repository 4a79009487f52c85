//! The tools that a session runs, and the policy that decides whether a call may.

use std::marker::PhantomData;

use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use serde_path_to_error::Segment;
use turnlog_core::api::{Admission, Json, Tool as ToolDefinition, ToolCall};
use turnlog_stores::BoxError;

/// A tool that [`run_tools`](crate::Session::run_tools) runs. [`tool_fn`] makes one from a closure.
pub trait Tool: Send + Sync + 'static {
    /// What a call's arguments are read as. If they do not fit, the call ends as `invalid-input` before any policy sees
    /// it, and the model is told why.
    type Input: DeserializeOwned + Send;

    /// What the model is told about the tool, and how its calls are admitted. It is recorded in the settings.
    fn definition(&self) -> ToolDefinition;

    /// Gives text, a list of the dialect's content parts, any other JSON, or `{ content, isError?, display? }`.
    /// [`Json::from_bytes`] stands for a file, alone or within such JSON.
    ///
    /// An error or a panic becomes an error result. The future is dropped at a time-out, or when the caller cancels.
    fn run(&self, input: Self::Input, call: &ToolCall) -> impl Future<Output = Result<Json, BoxError>> + Send;

    /// Whether this call waits for [`approve`](crate::Session::approve), even if the definition lets calls run. An
    /// error denies it.
    fn needs_approval(&self, _input: Self::Input) -> impl Future<Output = Result<bool, BoxError>> + Send {
        async { Ok(false) }
    }
}

/// A [`Tool`] whose `run` is a closure.
pub fn tool_fn<Input, Output, Running>(
    definition: ToolDefinition,
    run: impl Fn(Input) -> Running + Send + Sync + 'static,
) -> impl Tool
where
    Input: DeserializeOwned + Send + 'static,
    Output: Into<Json>,
    Running: Future<Output = Result<Output, BoxError>> + Send,
{
    ToolFn { definition, run, input: PhantomData }
}

struct ToolFn<F, Input> {
    definition: ToolDefinition,
    run: F,
    input: PhantomData<fn(Input)>,
}

impl<F, Input, Output, Running> Tool for ToolFn<F, Input>
where
    F: Fn(Input) -> Running + Send + Sync + 'static,
    Input: DeserializeOwned + Send + 'static,
    Output: Into<Json>,
    Running: Future<Output = Result<Output, BoxError>> + Send,
{
    type Input = Input;

    fn definition(&self) -> ToolDefinition {
        self.definition.clone()
    }

    async fn run(&self, input: Input, _: &ToolCall) -> Result<Json, BoxError> {
        (self.run)(input).await.map(Into::into)
    }
}

/// Decides whether a call runs, is refused, or waits for approval. A closure such as `|call| async move { … }` is a
/// `Policy` too.
pub trait Policy: Send + Sync + 'static {
    /// The stricter of this answer and the tool's own counts. An error denies the call.
    fn decide(&self, call: ToolCall) -> impl Future<Output = Result<Admission, BoxError>> + Send;
}

impl<F, Deciding> Policy for F
where
    F: Fn(ToolCall) -> Deciding + Send + Sync + 'static,
    Deciding: Future<Output = Result<Admission, BoxError>> + Send,
{
    fn decide(&self, call: ToolCall) -> impl Future<Output = Result<Admission, BoxError>> + Send {
        self(call)
    }
}

/// [`Tool`] in a form that can stand behind a pointer.
pub(crate) trait DynTool: Send + Sync {
    fn run_boxed(&self, call: ToolCall) -> BoxFuture<'_, Result<Json, BoxError>>;
    fn needs_approval_boxed(&self, call: ToolCall) -> BoxFuture<'_, Result<bool, BoxError>>;
    /// Answers as the core's `Callback::NeedsApproval` describes.
    fn validate(&self, call: &ToolCall) -> Value;
}

impl<T: Tool> DynTool for T {
    fn run_boxed(&self, call: ToolCall) -> BoxFuture<'_, Result<Json, BoxError>> {
        Box::pin(async move { self.run(input_of(&call)?, &call).await })
    }

    fn needs_approval_boxed(&self, call: ToolCall) -> BoxFuture<'_, Result<bool, BoxError>> {
        Box::pin(async move { self.needs_approval(input_of(&call)?).await })
    }

    fn validate(&self, call: &ToolCall) -> Value {
        let Err(error) = input_of::<T::Input>(call) else { return json!({}) };
        let path = error.path().iter().filter_map(|step| match step {
            Segment::Seq { index } => Some(json!(index)),
            Segment::Map { key } | Segment::Enum { variant: key } => Some(json!(key)),
            Segment::Unknown => None,
        });
        json!({ "issues": [{ "path": path.collect::<Value>(), "message": error.inner().to_string() }] })
    }
}

/// By serde_json's rules, which are those that the tool's author wrote the type for.
fn input_of<Input: DeserializeOwned>(call: &ToolCall) -> Result<Input, serde_path_to_error::Error<serde_json::Error>> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(call.input.raw()))
}
