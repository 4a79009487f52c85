//! Every route, once. The router, the check of a request's fields and the OpenAPI document are made from this table.

use std::sync::LazyLock;

use axum::http::Method;
use serde_json::{Value, json};

use super::schema::{Field, any, boolean, either, exactly, integer, list, object, optional, required, string, words};

pub static ROUTES: LazyLock<Vec<Route>> = LazyLock::new(|| {
    [sessions(), steps(), tools(), inbox(), reading(), edits(), service()].into_iter().flatten().collect()
});

pub struct Route {
    pub method: Method,
    pub path: String,
    /// The core's command, where there is one. It is also the name in OpenAPI, metrics and the log.
    pub name: &'static str,
    pub summary: &'static str,
    pub action: Action,
    pub query: Vec<Field>,
    pub body: Vec<Field>,
    pub result: Value,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// Runs the command on the live session, with the fields as they came.
    Command,
    Open,
    Fork,
    List,
    Delete,
    Import,
    Export,
    Check,
    Follow,
    Health,
    Metrics,
    OpenApi,
}

impl Route {
    fn new(method: Method, path: &str, name: &'static str, summary: &'static str) -> Self {
        let (query, body) = (Vec::new(), Vec::new());
        Self { method, path: path.into(), name, summary, action: Action::Command, query, body, result: object(&[]) }
    }

    fn session(method: Method, path: &str, name: &'static str, summary: &'static str) -> Self {
        let workspace = optional("workspace", string()).about("A group of threads within the tenant.");
        Self::new(method, &format!("/v1/sessions/{{thread}}{path}"), name, summary).query([workspace])
    }

    fn action(self, action: Action) -> Self {
        Self { action, ..self }
    }

    fn query(mut self, fields: impl IntoIterator<Item = Field>) -> Self {
        self.query.extend(fields);
        self
    }

    fn body(mut self, fields: impl IntoIterator<Item = Field>) -> Self {
        self.body.extend(fields);
        self
    }

    fn gives(self, result: Value) -> Self {
        Self { result, ..self }
    }

    fn gives_seq(self) -> Self {
        self.gives(object(&[seq()]))
    }
}

fn get(path: &str, name: &'static str, summary: &'static str) -> Route {
    Route::session(Method::GET, path, name, summary)
}

fn post(path: &str, name: &'static str, summary: &'static str) -> Route {
    Route::session(Method::POST, path, name, summary)
}

fn sessions() -> Vec<Route> {
    let card = object(&[required("address", address()), optional("title", string()), required("time", integer())]);
    let target =
        exactly(&[optional("tenant", string()), optional("workspace", string()), required("thread", string())]);
    vec![
        Route::new(Method::GET, "/v1/sessions", "list", "List the tenant's sessions, newest first")
            .action(Action::List)
            .query([optional("workspace", string()).about("Only this one."), limit(), optional("cursor", string())])
            .gives(object(&[
                required("sessions", list(card)),
                optional("cursor", string()),
                optional("damaged", integer()),
            ])),
        Route::session(Method::PUT, "", "open", "Create or resume a session, and record settings that have changed")
            .action(Action::Open)
            .body([optional("settings", settings()), optional("create", boolean()).about("True unless given.")])
            .gives(object(&[
                required("address", address()),
                required("logId", string()),
                required("created", boolean()),
                seq(),
            ])),
        get("", "stats", "Read a session's title, settings and sizes").gives(object(&[
            required("address", address()),
            optional("title", string()),
            required("entries", integer()),
        ])),
        Route::session(Method::DELETE, "", "delete", "Delete a session with its snapshots and media")
            .action(Action::Delete)
            .gives(object(&[required("deleted", boolean())])),
        Route::session(Method::PUT, "/title", "setTitle", "Set the title")
            .body([required("title", string())])
            .gives_seq(),
        post("/fork", "fork", "Copy a session, up to an entry, to a new address")
            .action(Action::Fork)
            .body([
                required("address", either([string(), target])).about("A string is a thread in the same workspace."),
                optional("at", entry()).about("The last entry to copy."),
            ])
            .gives(object(&[required("address", address()), seq()])),
        post("/import", "import", "Import a transcript of any known format; a second run adds only what is new")
            .action(Action::Import)
            .query([optional("dialect", dialect()).about("For a list of messages that could be of several.")])
            .gives(object(&[
                required("address", address()),
                required("format", string()),
                required("added", integer()),
            ])),
        get("/export", "export", "Read the whole log as self-contained JSONL").action(Action::Export).gives(string()),
        get("/check", "check", "Say what is damaged, and what each provider would refuse").action(Action::Check),
    ]
}

fn steps() -> Vec<Route> {
    let basis = || optional("basis", object(&[])).about("From the prepared request. Always pass it back.");
    vec![
        post("/append", "append", "Append messages; the answer comes when they are durable")
            .body([
                required("messages", either([object(&[]), list(object(&[]))])).about("In the session's dialect."),
                optional("id", string()).about("Makes it safe to send this request again."),
                optional("audience", words(&["both", "model", "user"])),
                optional("pinned", boolean()).about("Stays word for word through every compaction."),
                optional("meta", any()),
                optional("dropTrailingDuplicate", boolean()),
                optional("dialect", dialect()),
            ])
            .gives(object(&[seq(), required("repeated", boolean())])),
        post("/prepare", "prepare", "Make the next request for the provider, compacted if it must be")
            .body(target())
            .body([
                optional("dryRun", boolean()).about("Write nothing and call no model."),
                optional("say", string()).about("A user message to append first."),
            ])
            .gives(object(&[
                required("body", object(&[])).about("What to send to the provider."),
                required("path", string()),
                required("headers", object(&[])),
                required("dialect", dialect()),
                required("model", string()),
                required("tokens", integer()),
                required("report", object(&[])).about("Repairs, coverage, and where the prefix changed."),
                required("basis", object(&[])).about("Names this request to append-response and recover."),
            ])),
        post("/append-response", "appendResponse", "Append the provider's whole response")
            .body([required("response", object(&[])), basis()])
            .gives(object(&[
                required("calls", list(call())),
                required("text", string()),
                required("stop", string()),
                seq(),
            ])),
        post("/recover", "recover", "Classify a provider's error, and record the remedy if there is one")
            .body([required("error", object(&[])).about("{ message, status?, code?, body?, headers? }"), basis()])
            .gives(object(&[
                required("kind", string()),
                required("retry", boolean()),
                optional("retryAfterMs", integer()),
            ])),
        post("/compact", "compact", "Compact now")
            .body([optional("instructions", string()).about("What the summary should attend to.")])
            .gives(object(&[required("status", words(&["applied", "fallback", "skipped", "failed"]))])),
        post("/end-turn", "endTurn", "End the turn").body([optional("status", outcome())]),
    ]
}

fn tools() -> Vec<Route> {
    let which = || {
        let name = optional("name", string()).about("With `input`, tells apart calls that share an id.");
        [required("callId", string()), name, optional("input", any())]
    };
    let reason = || optional("reason", string());
    vec![
        get("/pending", "pending", "List the open calls, each with its state").gives(list(call())),
        post("/admit", "admit", "Check a call against the policy, and record the decision")
            .body(which())
            .gives(object(&[required("decision", words(&["allow", "deny", "ask"])), reason()])),
        post("/approve", "approve", "Approve a call that waits").body(which()).body([reason()]).gives_seq(),
        post("/deny", "deny", "Deny a call that waits").body(which()).body([reason()]).gives_seq(),
        post("/append-tool-result", "appendToolResult", "Append a call's result")
            .body(which())
            .body([
                required("content", any()).about("Text, content parts of the session's dialect, or any other JSON."),
                optional("isError", boolean()),
                optional("display", any()).about("Stays with the result, and is not sent to the model."),
            ])
            .gives_seq(),
    ]
}

fn inbox() -> Vec<Route> {
    let result = || {
        let [subagent, task, text] = ["subagent", "task", "text"].map(|name| required(name, string()));
        [subagent, task, required("status", outcome()), text]
    };
    vec![
        post("/inbox", "inboxPost", "Post a sub-agent's result")
            .body(result())
            .body([optional("id", string())])
            .gives(object(&[seq(), required("repeated", boolean())])),
        get("/inbox", "inboxPending", "List the results that wait for delivery").gives(list(object(&result()))),
        post("/inbox/deliver", "inboxDeliver", "Deliver the waiting results to the model, once").gives(object(&[
            required("delivered", list(object(&result()))),
            optional("text", string()),
            optional("seq", integer()),
        ])),
    ]
}

fn reading() -> Vec<Route> {
    let before = || optional("before", integer()).about("Only what lies before this seq.");
    let after = || optional("after", integer()).about("Only what lies after this seq.");
    let row = object(&[seq(), required("kind", string()), optional("role", string()), optional("text", string())]);
    vec![
        get("/transcript", "transcript", "Read a page of the transcript, oldest first")
            .query([limit(), before(), after()])
            .gives(object(&[required("rows", list(row)), required("total", integer()), optional("before", integer())])),
        get("/entries", "entries", "Read a page of the log's own records")
            .query([limit(), after(), optional("type", string()), optional("name", string())])
            .gives(object(&[required("entries", list(object(&[seq()]))), required("head", integer())])),
        get("/events", "follow", "Follow the log: each `entry` event has its seq as its id")
            .action(Action::Follow)
            .query([after().about("Only what lies after this seq. A Last-Event-ID header overrides it.")])
            .query([optional("logId", string()).about("From `open`. Refuses a session that was made anew since.")])
            .gives(any()),
        get("/search", "search", "Search the whole log, compacted entries included")
            .query([required("text", string()), limit(), before()])
            .gives(object(&[required("hits", list(object(&[seq(), required("excerpt", string())])))])),
        get("/read", "read", "Read one entry's text, in parts if it is long")
            .query([seq(), optional("offset", integer())])
            .gives(object(&[seq(), required("text", string())])),
    ]
}

fn edits() -> Vec<Route> {
    let target = || required("target", entry());
    vec![
        post("/rewind", "rewind", "Undo everything after an entry").body([required("to", entry())]).gives_seq(),
        post("/pin", "pin", "Keep a message word for word through every compaction").body([target()]).gives_seq(),
        post("/unpin", "unpin", "Release a pin").body([target()]).gives_seq(),
        post("/amend", "amend", "Change how a message is displayed")
            .body([target(), optional("append", string()), optional("replace", string())])
            .body([optional("message", object(&[])), optional("meta", any())])
            .gives_seq(),
        post("/append-custom", "appendCustom", "Append an entry of your own, which the model does not see")
            .body([required("name", string()), required("data", any()), optional("id", string())])
            .gives_seq(),
    ]
}

fn service() -> Vec<Route> {
    vec![
        Route::new(Method::GET, "/healthz", "health", "Tell that the server is up").action(Action::Health),
        Route::new(Method::GET, "/metrics", "metrics", "Read Prometheus metrics")
            .action(Action::Metrics)
            .gives(string()),
        Route::new(Method::GET, "/openapi.json", "openapi", "Read this document").action(Action::OpenApi),
    ]
}

fn settings() -> Value {
    let others = [
        optional("system", any()).about("A string, or the dialect's own blocks."),
        optional("tools", list(object(&[]))).about("Each { name, description, parameters, policy? }, or { native }."),
        optional("compaction", either([boolean(), object(&[])])),
        optional("profile", object(&[])),
        optional("issuer", string()),
        optional("parent", either([string(), address()])),
    ];
    let mut schema = object(&[target().as_slice(), &others].concat());
    schema["examples"] = json!([{ "dialect": "anthropic", "model": "claude-sonnet-4-5", "system": "Be brief." }]);
    schema
}

fn target() -> [Field; 5] {
    [
        optional("dialect", dialect()),
        optional("model", string()),
        optional("window", integer()).about("In tokens. An unknown model needs it."),
        optional("maxOutput", integer()),
        optional("extra", object(&[])).about("Merged into the request's body."),
    ]
}

fn dialect() -> Value {
    words(&crate::DIALECTS)
}

fn outcome() -> Value {
    words(&["completed", "failed", "cancelled"])
}

fn address() -> Value {
    object(&[optional("tenant", string()), optional("workspace", string()), required("thread", string())])
}

fn call() -> Value {
    object(&[
        required("id", string()),
        required("name", string()),
        required("input", any()),
        optional("state", string()),
    ])
}

/// An entry's seq, or its id.
fn entry() -> Value {
    either([integer(), string()])
}

fn seq() -> Field {
    required("seq", integer())
}

fn limit() -> Field {
    optional("limit", integer())
}
