use std::convert::Infallible;
use std::future::ready;
use std::sync::{Arc, Mutex};

use futures_util::stream;
use serde_json::json;
use turnlog::api::{CompactionResult, CompactionSource, Once, Purpose, RefusalKind, Stop, Summarizer};
use turnlog::{Code, CompactionAdvice, ModelError, Opening, PreparedRequest, Response};

use crate::support::*;

#[tokio::test]
async fn each_form_of_an_answer_is_heard_and_stored() {
    let events = || [chunk("A hé", None), chunk("ron.", Some("stop"))];
    let body = events().map(|event| format!("data: {event}\n\n")).concat() + "data: [DONE]\n\n";
    // One byte at a time also cuts the "é" in two.
    let bytes: Vec<_> = body.bytes().map(|byte| Ok::<_, Infallible>([byte])).collect();
    for (response, pieces) in [
        (Response::json(completion("A héron.").to_string()), &["A héron."][..]),
        (Response::events(stream::iter(events().map(Ok::<_, Infallible>))), &["A hé", "ron."]),
        (Response::body(stream::iter(bytes)), &["A hé", "ron."]),
    ] {
        let (session, heard, response) = (greeted(&new_log()).await, Heard::default(), Mutex::new(Some(response)));
        let model = move |_: PreparedRequest| ready(Ok(response.lock().unwrap().take().unwrap()));
        let step = session.send(model).on_event(heard.listener()).await.unwrap();
        assert_eq!((&*step.text, step.stop), ("A héron.", Stop::Complete));
        assert_eq!(heard.pieces(), pieces);
        assert_eq!(texts(&session).await, ["Hello.", "A héron."]);
    }
}

#[tokio::test]
async fn a_model_that_fails_gives_a_typed_error_and_the_session_goes_on() {
    type Failing = fn() -> Result<Response, ModelError>;
    let cases: [(Failing, Code, &str); 4] = [
        (|| Err(std::io::Error::other("no route").into()), Code::ProviderError, "no route"),
        (
            || panic!("a bug of mine"),
            Code::ProviderError,
            "Your function that calls the model threw (panic): it panicked: a bug of mine",
        ),
        (|| Ok(Response::json("<html>Sign in</html>")), Code::ProviderError, "Sign in"),
        (|| Ok(Response::summary("Plain text.")), Code::InvalidResponse, "response"),
    ];
    for (failing, code, words) in cases {
        let session = greeted(&new_log()).await;
        let error = session.send(move |_: PreparedRequest| ready(failing())).await.unwrap_err();
        assert!(error.code == code && error.message.contains(words), "{error:?}");
        assert_eq!(session.send(says("Hi.")).await.unwrap().text, "Hi.");
    }
}

#[tokio::test]
async fn context_and_once_hold_for_one_request() {
    let session = greeted(&new_log()).await;
    let own = session.prepare().await.unwrap();
    let once = Once::default().model("gpt-4o").extra(json!({ "seed": 7 }));
    let request = session.prepare().with(|prepare| prepare.context("A passage.").once(once)).await.unwrap();
    assert!(["gpt-4o", r#""seed":7"#, "A passage."].iter().all(|text| request.body().contains(text)));
    assert_eq!(session.prepare().await.unwrap().body(), own.body());
}

fn too_long() -> ModelError {
    let message =
        "This model's maximum context length is 20000 tokens. However, your messages resulted in 40000 tokens.";
    let body = json!({ "error": { "message": message, "code": "context_length_exceeded" } });
    ModelError::new("refused").with_response(400, [], body.to_string())
}

#[tokio::test]
async fn a_refusal_for_length_is_answered_with_a_summary_and_a_shorter_request() {
    let session = greeted(&new_log()).await;
    fill(&session).await;
    let model = async |request: PreparedRequest| match request.purpose {
        Purpose::Summary => Ok(Response::summary("They talked of herons.")),
        _ if request.body().contains("They talked of herons.") => Ok(Response::json(completion("Yes.").to_string())),
        _ => Err(too_long()),
    };
    assert_eq!(session.send(model).await.unwrap().text, "Yes.");
}

#[tokio::test]
async fn a_harness_may_call_the_provider_itself() {
    let session = greeted(&new_log()).await;
    fill(&session).await;
    let refused = session.prepare().await.unwrap();
    let recovery = session.recover(&too_long()).await.unwrap();
    assert_eq!((recovery.kind, recovery.retry), (RefusalKind::TooManyTokens, true));
    assert!(session.prepare().await.unwrap().tokens < refused.tokens / 2);
    assert_eq!(session.append_response(completion("Yes.")).await.unwrap().text, "Yes.");
}

#[tokio::test]
async fn a_summary_comes_from_the_hook_or_the_summariser_or_the_digest() {
    let echo = |owner: &'static str| {
        move |request: PreparedRequest| {
            let is_advised = request.body().contains("Mind the herons.");
            ready(Ok(Response::summary(&format!("By {owner} as {}, advised: {is_advised}.", request.model))))
        }
    };
    let advised = |opening: Opening, advice: CompactionAdvice| {
        opening.summarize(echo("the session")).before_compact(move |_| ready(Ok(Some(advice.clone()))))
    };
    let plain = || new_log().open("thread", settings());
    let shared = new_log().summarizer(Summarizer::default().model("gpt-4o"), echo("the log"));
    for (opening, summary) in [
        (plain(), None),
        (plain().summarize(echo("the session")), Some("By the session as gpt-5, advised: false.")),
        (
            shared.open("thread", settings()).summarize(echo("the session")),
            Some("By the log as gpt-4o, advised: false."),
        ),
        (
            advised(plain(), CompactionAdvice::Instructions("Mind the herons.".into())),
            Some("By the session as gpt-5, advised: true."),
        ),
        (advised(plain(), CompactionAdvice::Summary("By the hook.".into())), Some("By the hook.")),
    ] {
        let session = opening.await.unwrap();
        fill(&session).await;
        let CompactionResult::Applied(compaction) = session.compact().await.unwrap() else { panic!("{summary:?}") };
        assert_eq!(compaction.summary.as_deref(), summary);
        assert_eq!(compaction.source == CompactionSource::Local, summary.is_none());
    }
}

#[tokio::test]
async fn a_harness_may_count_the_tokens() {
    let counted = Arc::new(Mutex::new(0));
    let counter = counted.clone();
    let opening = new_log().open("thread", settings().window(30_000)).count_tokens(move |request| {
        *counter.lock().unwrap() = request.body().len();
        ready(Ok(5_000))
    });
    let session = opening.await.unwrap();
    fill(&session).await;
    // By the estimate it would not fit.
    assert!(session.prepare().await.unwrap().body().contains("Question 0?"));
    assert!(*counted.lock().unwrap() > 100_000);
    assert_eq!(session.stats().await.unwrap().compactions, 0);
}

#[tokio::test]
async fn media_reaches_the_model_and_a_prepared_request_whole() {
    let (log, data) = (new_log(), "QUJD".repeat(100_000));
    let image = json!({ "type": "image_url", "image_url": { "url": format!("data:image/png;base64,{data}") } });
    greeted(&log).await.append(json!({ "role": "user", "content": [image] })).await.unwrap();
    let session = log.open("thread", settings()).await.unwrap();
    assert!(session.prepare().await.unwrap().body().contains(&data));
    let model = move |request: PreparedRequest| {
        ready(Ok(Response::json(completion(&request.body().contains(&data).to_string()).to_string())))
    };
    assert_eq!(session.send(model).await.unwrap().text, "true");
}
