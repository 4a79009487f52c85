use std::convert::Infallible;
use std::future::{pending, ready};
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::{Notify, mpsc};
use turnlog::api::{Stop, ToolOutcome};
use turnlog::{BoxError, Code, Event, Model, PreparedRequest, Response, Session, ToolDefinition, tool_fn};

use crate::support::*;

/// Says "Half" and then nothing. The receiver closes when the model and its stream have been dropped.
fn stalling() -> (impl Model, mpsc::Receiver<()>) {
    let (alive, dropped) = mpsc::channel(1);
    let model = move |_: PreparedRequest| {
        let alive = alive.clone();
        let events = stream::iter([Ok::<_, Infallible>(chunk("Half", None))]).chain(stream::pending());
        ready(Ok(Response::events(events.inspect(move |_| assert!(!alive.is_closed())))))
    };
    (model, dropped)
}

/// A listener that rings at the first streamed text, and its bell.
fn bell_for_text() -> (impl Fn(&Event), Arc<Notify>) {
    let bell = Arc::new(Notify::new());
    let ringing = bell.clone();
    let listener = move |event: &Event| {
        if matches!(event, Event::Text(_)) {
            ringing.notify_one();
        }
    };
    (listener, bell)
}

/// A session suspends only once all its work has ended.
async fn settle(session: &Session) {
    while !session.suspend().await {
        tokio::task::yield_now().await;
    }
}

#[tokio::test]
async fn a_signal_stops_an_answer_and_gives_what_had_come() {
    let (session, (model, mut dropped), (listener, bell)) = (greeted(&new_log()).await, stalling(), bell_for_text());
    let step = session.send(model).on_event(listener).cancel_on(bell.notified_owned()).await.unwrap();
    assert_eq!((&*step.text, step.stop), ("Half", Stop::Aborted));
    assert_eq!(dropped.recv().await, None);
}

#[tokio::test]
async fn a_call_that_is_cancelled_already_asks_no_model() {
    let session = greeted(&new_log()).await;
    let step = session.send(says("Too late.")).cancel_on(ready(())).await.unwrap();
    assert_eq!(step.stop, Stop::Aborted);
    assert_eq!(texts(&session).await, ["Hello."]);
}

#[tokio::test]
async fn dropping_send_drops_the_stream_and_keeps_what_had_come() {
    let (session, (model, mut dropped), (listener, bell)) = (greeted(&new_log()).await, stalling(), bell_for_text());
    tokio::select! {
        step = session.send(model).on_event(listener) => panic!("{step:?}"),
        () = bell.notified() => {}
    }
    assert_eq!(dropped.recv().await, None);
    settle(&session).await;
    assert_eq!(texts(&session).await, ["Hello.", "Half"]);
}

#[tokio::test]
async fn the_next_call_comes_after_what_a_dropped_one_records() {
    // Without an order the two race, and each wins about half of the time.
    for _ in 0..20 {
        let (session, (model, _alive), (listener, bell)) = (greeted(&new_log()).await, stalling(), bell_for_text());
        tokio::select! {
            step = session.send(model).on_event(listener) => panic!("{step:?}"),
            () = bell.notified() => {}
        }
        session.append(user("Never mind.")).await.unwrap();
        assert_eq!(texts(&session).await, ["Hello.", "Half", "Never mind."]);
        assert!(session.stats().await.unwrap().turn_open);
    }
}

#[tokio::test]
async fn dropping_run_tools_records_the_call_as_interrupted() {
    let began = Arc::new(Notify::new());
    let bell = began.clone();
    let tool = tool_fn(ToolDefinition::new("wait"), move |_: Value| {
        bell.notify_one();
        pending::<Result<String, BoxError>>()
    });
    let session = new_log().open("thread", settings()).tool(tool).await.unwrap();
    let step = session.send(calls("wait", json!({}))).with(|send| send.say("Wait.")).await.unwrap();
    tokio::select! {
        run = session.run_tools(step.calls) => panic!("{run:?}"),
        () = began.notified() => {}
    }
    settle(&session).await;
    assert_eq!(session.transcript().await.unwrap().rows.last().unwrap().outcome, Some(ToolOutcome::Interrupted));
}

#[tokio::test]
async fn closing_ends_a_call_that_is_under_way_and_refuses_later_ones() {
    let (session, (model, _dropped), (listener, bell)) = (greeted(&new_log()).await, stalling(), bell_for_text());
    let sending = tokio::spawn(session.send(model).on_event(listener).into_future());
    bell.notified().await;
    session.close().await;
    assert_eq!(sending.await.unwrap().unwrap().stop, Stop::Aborted);
    assert_eq!(session.stats().await.unwrap_err().code, Code::SessionClosed);
}
