use std::convert::Infallible;
use std::future::ready;
use std::sync::Arc;

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, stream};
use tokio::sync::Notify;
use turnlog::{Code, Error, FollowEvent, PreparedRequest, Response};

use crate::support::*;

async fn next(events: &mut BoxStream<'static, Result<FollowEvent, Error>>, count: usize) -> Vec<String> {
    let short = |event: Result<FollowEvent, Error>| match event.unwrap() {
        FollowEvent::Entry(entry) => format!("entry {}", entry.seq),
        FollowEvent::AnswerStart(start) => format!("start after {}", start.after),
        FollowEvent::Text(piece) => piece.text,
        FollowEvent::AnswerEnd(end) => format!("end {:?}", end.seq),
        other => panic!("{other:?}"),
    };
    events.take(count).map(short).collect().await
}

#[tokio::test]
async fn another_handle_follows_a_live_answer_to_its_entry() {
    let (log, go_on) = (new_log(), Arc::new(Notify::new()));
    let (writer, gate) = (greeted(&log).await, go_on.clone());
    let model = move |_: PreparedRequest| {
        let rest = stream::once(gate.clone().notified_owned()).map(|()| chunk(" and half.", Some("stop")));
        ready(Ok(Response::events(stream::iter([chunk("Half", None)]).chain(rest).map(Ok::<_, Infallible>))))
    };
    let sending = tokio::spawn(writer.send(model).with(|send| send.live(true)).into_future());
    let mut events = log.open("thread", settings()).await.unwrap().follow(2);
    assert_eq!(next(&mut events, 3).await, ["entry 3", "start after 3", "Half"]);
    go_on.notify_one();
    assert_eq!(next(&mut events, 3).await, [" and half.", "entry 4", "end Some(4)"]);
    assert_eq!(sending.await.unwrap().unwrap().text, "Half and half.");
}

#[tokio::test]
async fn following_ends_on_close_and_fails_on_deletion() {
    let log = new_log();
    let (closed, deleted) = (greeted(&log).await, log.open("thread", settings()).await.unwrap());
    let (mut until_closed, mut until_deleted) = (closed.follow(2), deleted.follow(2));
    assert_eq!([next(&mut until_closed, 1).await, next(&mut until_deleted, 1).await], [["entry 3"]; 2]);
    closed.close().await;
    assert!(until_closed.next().await.is_none());
    log.delete("thread").await.unwrap();
    assert_eq!(until_deleted.next().await.unwrap().unwrap_err().code, Code::SessionGone);
    assert!(until_deleted.next().await.is_none());
}
