//! Every route, once. Its fields, its result and its description come from its command's type.

use std::sync::LazyLock;

use axum::http::Method;
use turnlog::api::{self, Command};

use super::schema::{self, Field, Operation};

const SESSIONS: &str = "/v1/sessions";
const SESSION: &str = "/v1/sessions/{thread}";
pub const HEALTH: &str = "/healthz";
pub const METRICS: &str = "/metrics";
pub const READY: &str = "/readyz";
const GET: Method = Method::GET;
const PUT: Method = Method::PUT;
const POST: Method = Method::POST;
const DELETE: Method = Method::DELETE;

pub static ROUTES: LazyLock<Vec<Route>> = LazyLock::new(|| {
    vec![
        // Whole sessions.
        engine::<api::ListSessions>(GET, SESSIONS, Action::List, &["limit", "cursor", "meta", "roots", "olderThan"]),
        engine::<api::Open>(PUT, SESSION, Action::Open, &["settings", "create"]),
        engine::<api::DeleteSession>(DELETE, SESSION, Action::Delete, &["children", "dryRun"]),
        engine::<api::ImportTranscript>(POST, &format!("{SESSION}/import"), Action::Import, &["dialect", "secrets"]),
        engine::<api::ExportSession>(GET, &format!("{SESSION}/export"), Action::Export, &[]),
        engine::<api::CheckTranscript>(GET, &format!("{SESSION}/check"), Action::Check, &[]),
        // All sessions of the tenant, or of a workspace.
        scope::<api::TotalUsage>(GET, "/v1/usage", &["since", "until"]),
        scope::<api::SearchTenant>(GET, "/v1/search", &["text", "limit"]),
        scope::<api::RedactAll>(POST, "/v1/redact", &["text", "with"]),
        scope::<api::Prune>(POST, "/v1/prune", &["olderThan", "dryRun"]),
        scope::<api::DeleteAll>(POST, "/v1/delete-all", &["dryRun"]),
        // Steps.
        session::<api::Append>(POST, "/append"),
        session::<api::SyncHistory>(POST, "/sync"),
        session::<api::Prepare>(POST, "/prepare"),
        session::<api::AppendResponse>(POST, "/append-response"),
        session::<api::Recover>(POST, "/recover"),
        session::<api::ListRemedies>(GET, "/remedies"),
        session::<api::Unlearn>(POST, "/unlearn"),
        session::<api::Compact>(POST, "/compact"),
        session::<api::EndTurn>(POST, "/end-turn"),
        // Tools and sub-agents.
        session::<api::ListPending>(GET, "/pending"),
        session::<api::Admit>(POST, "/admit"),
        session::<api::Approve>(POST, "/approve"),
        session::<api::Deny>(POST, "/deny"),
        session::<api::AppendToolResult>(POST, "/append-tool-result"),
        session::<api::InboxPost>(POST, "/inbox"),
        session::<api::InboxPending>(GET, "/inbox"),
        session::<api::InboxDeliver>(POST, "/inbox/deliver"),
        // Reading.
        session::<api::ReadStats>(GET, ""),
        session::<api::ReadTranscript>(GET, "/transcript"),
        session::<api::ReadEntries>(GET, "/entries"),
        session::<api::SearchSession>(GET, "/search"),
        session::<api::ReadEntry>(GET, "/read"),
        session::<api::ReadUsage>(GET, "/usage"),
        session::<api::ReadCacheReport>(GET, "/cache-report"),
        // Changing.
        session::<api::Configure>(POST, "/configure"),
        session::<api::SetTitle>(PUT, "/title"),
        session::<api::SetMeta>(PUT, "/meta"),
        session::<api::ReadMeta>(GET, "/meta"),
        Route { action: Action::Fork, ..session::<api::Fork>(POST, "/fork") },
        session::<api::Rewind>(POST, "/rewind"),
        session::<api::SwitchTo>(POST, "/switch-to"),
        session::<api::Pin>(POST, "/pin"),
        session::<api::Unpin>(POST, "/unpin"),
        session::<api::Amend>(POST, "/amend"),
        session::<api::Redact>(POST, "/redact"),
        session::<api::AppendCustom>(POST, "/append-custom"),
        // The server's own.
        Route { query: Vec::new(), ..engine::<api::ListTenants>(GET, "/v1/tenants", Action::Tenants, &[]) },
        Route::new(GET, &format!("{SESSION}/events"), Action::Follow, schema::follow()),
        Route::new(GET, HEALTH, Action::Health, schema::health()),
        Route::new(GET, READY, Action::Ready, schema::ready()),
        Route::new(GET, METRICS, Action::Metrics, schema::metrics()),
        Route::new(GET, "/openapi.json", Action::OpenApi, schema::openapi()),
    ]
});

pub struct Route {
    pub method: Method,
    pub path: String,
    pub action: Action,
    pub operation: Operation,
    pub query: Vec<Field>,
    pub body: Vec<Field>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// Runs the command on the live session, with the fields as they came.
    Command,
    Open,
    Fork,
    List,
    /// Runs the command with the caller's tenant and workspace as its `scope`.
    Scope,
    Delete,
    Import,
    Export,
    Check,
    Follow,
    Tenants,
    Health,
    Ready,
    Metrics,
    OpenApi,
}

/// A command on the live session, at `path` below the session's own.
fn session<C: Command>(method: Method, path: &str) -> Route {
    Route::new(method, &format!("{SESSION}{path}"), Action::Command, schema::command(C::NAME))
}

/// A command that needs no live session. The server sets its address and limits, so a client may set only `fields`.
fn engine<C: Command>(method: Method, path: &str, action: Action, fields: &[&str]) -> Route {
    let mut operation = schema::command(C::NAME);
    operation.fields.retain(|field| fields.contains(&field.name));
    Route::new(method, path, action, operation)
}

/// A command over the caller's scope.
fn scope<C: Command>(method: Method, path: &str, fields: &[&str]) -> Route {
    engine::<C>(method, path, Action::Scope, fields)
}

impl Route {
    fn new(method: Method, path: &str, action: Action, operation: Operation) -> Self {
        let fields = operation.fields.clone();
        // An import's body is the transcript.
        let takes_json = [POST, PUT].contains(&method) && action != Action::Import;
        let (mut query, body) = if takes_json { (Vec::new(), fields) } else { (fields, Vec::new()) };
        for field in query.iter_mut().filter(|field| field.schema["type"] == "object") {
            field.schema = schema::as_json_text(&field.schema);
        }
        if path.starts_with("/v1/") {
            query.insert(0, schema::workspace());
        }
        Self { method, path: path.into(), action, operation, query, body }
    }

    /// Whether it may read a whole log, but keeps little of it. Any other command counts as keeping a page of 32 MB.
    pub fn scans(&self) -> bool {
        let scans = [api::SearchSession::NAME, api::ReadUsage::NAME, api::ReadCacheReport::NAME];
        !matches!(self.action, Action::Command | Action::Open | Action::List) || scans.contains(&self.name())
    }

    /// The core's command, where there is one. It is also the name in OpenAPI, metrics and the log.
    pub fn name(&self) -> &'static str {
        self.operation.name
    }
}
