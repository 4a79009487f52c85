use std::future::{pending, ready};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::Deserialize;
use serde_json::{Value, json};
use turnlog::api::{Admission, Decision, Event, ToolCall, ToolOutcome};
use turnlog::{BoxError, Code, Json, Opening, Session, Settings, Tool, ToolDefinition, tool_fn};

use crate::support::*;

/// Adds to a total, and waits for approval of large amounts.
#[derive(Clone, Default)]
struct Pay(Arc<AtomicU64>);

#[derive(Deserialize)]
struct Amount {
    cents: u64,
}

impl Tool for Pay {
    type Input = Amount;

    fn definition(&self) -> ToolDefinition {
        ToolDefinition::new("pay")
    }

    async fn needs_approval(&self, amount: Amount) -> Result<bool, BoxError> {
        Ok(amount.cents > 100)
    }

    async fn run(&self, amount: Amount, call: &ToolCall) -> Result<Json, BoxError> {
        self.0.fetch_add(amount.cents, Ordering::SeqCst);
        Ok(format!("Paid for {}.", call.id).into())
    }
}

async fn called(opening: Opening, input: Value) -> Session {
    let session = opening.await.unwrap();
    session.send(calls("pay", input)).with(|send| send.say("Pay.")).await.unwrap();
    session
}

#[tokio::test]
async fn every_end_of_a_call_becomes_its_result() {
    type Outcome = Result<&'static str, BoxError>;
    let (open, pay) = (|| new_log().open("thread", settings()), || ToolDefinition::new("pay"));
    let refusing = |_: ToolCall| ready(Ok(Admission::new(Decision::Deny, "Not today.")));
    let broken = |_: ToolCall| ready(Err("no policy file".into()));
    let (cents, text) = (|| json!({ "cents": 5 }), || json!({ "cents": "five" }));
    for (opening, input, outcome, words) in [
        (open().tool(Pay::default()), cents(), ToolOutcome::Success, "Paid for c1."),
        (open().tool(Pay::default()), text(), ToolOutcome::InvalidInput, "expected u64"),
        (open().tool(Pay::default()).policy(refusing), text(), ToolOutcome::InvalidInput, "- cents: invalid type"),
        (open().tool(Pay::default()).policy(refusing), cents(), ToolOutcome::Denied, "Not today."),
        (open().tool(Pay::default()).policy(broken), cents(), ToolOutcome::Denied, "no policy file"),
        (
            open().tool(tool_fn(pay(), async |_: Value| Outcome::Err("broke".into()))),
            cents(),
            ToolOutcome::Error,
            "broke",
        ),
        (
            open().tool(tool_fn(pay(), async |_: Value| -> Outcome { panic!("bug") })),
            cents(),
            ToolOutcome::Error,
            "bug",
        ),
        (
            open().tool(tool_fn(pay().timeout_ms(1), |_: Value| pending::<Outcome>())),
            cents(),
            ToolOutcome::Timeout,
            "1 ms",
        ),
    ] {
        let session = called(opening, input).await;
        let run = session.run_tools(session.pending().await.unwrap()).await.unwrap();
        let body = session.prepare().await.unwrap().body();
        assert!(run.results[0].outcome == outcome && body.contains(words), "{words}: {run:?} {body}");
    }
}

#[tokio::test]
async fn a_call_waits_for_approval_across_a_restart_and_then_runs_once() {
    let (log, pay) = (new_log(), Pay::default());
    let open = || log.open("thread", settings()).tool(pay.clone());
    let first = called(open(), json!({ "cents": 500 })).await;
    assert_eq!(first.run_tools(["c1"]).await.unwrap().waiting.len(), 1);
    drop(first);

    let second = open().await.unwrap();
    let waiting = second.pending().await.unwrap();
    assert_eq!(pay.0.load(Ordering::SeqCst), 0);
    second.approve(&waiting[0]).await.unwrap();
    second.run_tools(&waiting).await.unwrap();
    second.run_tools(&waiting).await.unwrap();
    assert_eq!(pay.0.load(Ordering::SeqCst), 500);
}

#[tokio::test]
async fn a_tool_may_use_its_own_session() {
    let own = Arc::new(std::sync::OnceLock::<Session>::new());
    let shared = own.clone();
    let tool = tool_fn(ToolDefinition::new("pay"), move |_: Value| {
        let session = shared.get().unwrap().clone();
        async move {
            session.inbox().post("clerk", "Receipt filed.").await?;
            Ok(json!({ "suspended": session.suspend().await }))
        }
    });
    let session = called(new_log().open("thread", settings()).tool(tool), json!({})).await;
    own.set(session.clone()).unwrap();
    session.run_tools(["c1"]).await.unwrap();
    assert!(texts(&session).await.contains(&r#"{"suspended":false}"#.into()));
    assert!(session.inbox().deliver().await.unwrap().text.unwrap().contains("Receipt filed."));
}

#[tokio::test]
async fn two_tools_of_one_name_are_refused() {
    let opening = new_log().open("thread", settings()).tool(Pay::default()).tool(Pay::default());
    assert_eq!(opening.await.unwrap_err().code, Code::InvalidArgument);
}

#[tokio::test]
async fn a_toolset_runs_its_members() {
    let browser = ToolDefinition::native(json!({ "type": "browser_toolset_20260801" }));
    let tool = tool_fn(browser, |_: Value| async { Ok(Json::from_bytes("Opened.")) });
    let settings = Settings::new(turnlog::Dialect::Anthropic, "claude-sonnet-4-5");
    let session = new_log().open("thread", settings).tool(tool).await.unwrap();
    let call = json!({ "type": "tool_use", "id": "c1", "toolset_name": "browser", "name": "navigate", "input": {} });
    session.append(json!({ "role": "assistant", "content": [call] })).await.unwrap();
    let pending = session.pending().await.unwrap();
    assert_eq!(pending[0].toolset.as_deref(), Some("browser"));
    session.run_tools(pending).await.unwrap();
    assert!(texts(&session).await.contains(&"Opened.".into()));
}

fn saying(text: &'static str) -> impl Tool {
    tool_fn(ToolDefinition::new("pay"), move |_: Value| ready(Ok(text)))
}

/// Has the model call the tool, and gives its result.
async fn result_of(session: &Session) -> String {
    let step = session.send(calls("pay", json!({}))).with(|send| send.say("Pay.")).await.unwrap();
    session.run_tools(step.calls).await.unwrap();
    texts(session).await.pop().unwrap()
}

#[tokio::test]
async fn configure_changes_functions_for_good_or_not_at_all() {
    let refusing = |_: ToolCall| ready(Ok(Admission::new(Decision::Deny, "Not today.")));
    let session = new_log().open("thread", settings()).tool(saying("old")).await.unwrap();
    let refused = session.configure(Settings::default().model("mystery")).tool(saying("new")).policy(refusing);
    assert_eq!(refused.await.unwrap_err().code, Code::UnknownModel);
    assert_eq!(result_of(&session).await, "old");

    session.configure(Settings::default()).policy(refusing).await.unwrap();
    session.configure(Settings::default()).tool(saying("new")).await.unwrap();
    while !session.suspend().await {}
    assert!(result_of(&session).await.contains("Not today."));
    session.configure(Settings::default()).without_other_functions().await.unwrap();
    assert_eq!(result_of(&session).await, "new");
}

#[tokio::test]
async fn a_call_under_way_keeps_its_tools() {
    let (asked, gate) = (Arc::new(tokio::sync::Notify::new()), Arc::new(tokio::sync::Notify::new()));
    let shared = (asked.clone(), gate.clone());
    let slow = move |_: ToolCall| {
        let (asked, gate) = shared.clone();
        async move {
            asked.notify_one();
            gate.notified().await;
            Ok(Decision::Allow.into())
        }
    };
    let session = new_log().open("thread", settings()).tool(saying("old")).policy(slow).await.unwrap();
    let changing = async {
        asked.notified().await;
        session.configure(Settings::default()).without_other_functions().tool(saying("new")).await.unwrap();
        gate.notify_one();
    };
    assert_eq!(tokio::join!(result_of(&session), changing).0, "old");
    assert_eq!(result_of(&session).await, "new");
}

#[tokio::test]
async fn requests_and_runs_are_traced() {
    let (heard, events) = std::sync::mpsc::channel();
    let log = new_log().on_event(move |event| heard.send(event.clone()).unwrap());
    result_of(&log.open("thread", settings()).tool(saying("paid")).await.unwrap()).await;
    let events: Vec<_> = events.try_iter().collect();
    let [Event::RequestStart(asked), .., Event::RequestEnd(answered), Event::ToolStart(began), Event::ToolEnd(ended)] =
        &*events
    else {
        panic!("{events:?}")
    };
    assert_eq!((&asked.id, &began.id, ended.outcome), (&answered.id, &ended.id, ToolOutcome::Success));
}
