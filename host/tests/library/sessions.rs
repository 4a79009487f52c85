use std::io::Cursor;

use futures_util::future::try_join_all;
use turnlog::api::{DeleteSession, HitRole, Prices, Scope, SetTitle};
use turnlog::{Address, Code, Dialect, Json, Session, Settings, Turnlog};

use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
async fn tasks_share_sessions_and_open_their_own() {
    let log = new_log();
    let shared = log.open("shared", settings()).await.unwrap();
    let tasks = (0..8).map(|task| {
        let (log, shared) = (log.clone(), shared.clone());
        tokio::spawn(async move {
            let own = log.open(format!("own-{task}"), settings()).await.unwrap();
            let second_handle = log.open("shared", Settings::default()).await.unwrap();
            own.send(says("Hi.")).with(|send| send.say(task.to_string())).await.unwrap();
            shared.append(user(&format!("a{task}"))).await.unwrap();
            second_handle.append(user(&format!("b{task}"))).await.unwrap();
            assert_eq!(texts(&own).await, [&task.to_string(), "Hi."]);
        })
    });
    try_join_all(tasks).await.unwrap();
    let mut said = texts(&shared).await;
    said.sort();
    assert_eq!(said.concat(), "a0a1a2a3a4a5a6a7b0b1b2b3b4b5b6b7");
}

#[tokio::test]
async fn a_message_keeps_its_own_bytes() {
    let message = r#"{"role":"user","z":12345678901234567890123,"content":"Half a pair: \ud83d"}"#;
    let session = new_log().open("thread", settings()).await.unwrap();
    session.append(Json::parse(message).unwrap()).await.unwrap();
    assert_eq!(session.transcript().await.unwrap().rows[0].message.raw(), message);
}

#[tokio::test]
async fn a_write_under_a_key_has_one_effect() {
    let log = new_log();
    let (one, other) = (log.open("thread", settings()).await.unwrap(), log.open("thread", settings()).await.unwrap());
    let first = one.append(user("Hello.")).idempotency_key("k").await.unwrap();
    assert_eq!(other.append(user("Hello.")).idempotency_key("k").await.unwrap(), first);
    assert_eq!(other.append(user("Bye.")).idempotency_key("k").await.unwrap_err().code, Code::IdConflict);
    assert_eq!(texts(&one).await, ["Hello."]);
}

#[tokio::test]
async fn a_passage_is_pinned_and_unpinned() {
    let session = new_log().open("thread", settings()).await.unwrap();
    let message = user("Use tabs. Ask first. Sort the imports.");
    let seq = session.append(message).with(|append| append.pinned_text("Use tabs.")).await.unwrap().seq;
    session.pin(seq).with(|pin| pin.text("Ask first.")).await.unwrap();
    session.unpin(seq).with(|unpin| unpin.text("Use tabs.")).await.unwrap();
    let pinned = session.stats().await.unwrap().pinned_parts;
    assert_eq!(pinned.iter().map(|part| part.text.as_deref()).collect::<Vec<_>>(), [Some("Ask first.")]);
    assert_eq!(session.pin(seq).with(|pin| pin.parts([1])).await.unwrap_err().code, Code::InvalidArgument);
}

#[tokio::test]
async fn errors_have_their_codes() {
    let log = new_log();
    let session = greeted(&log).await;
    let codes = [
        log.open("", settings()).await.unwrap_err().code,
        log.open("absent", settings()).create(false).await.unwrap_err().code,
        log.export("absent").await.unwrap_err().code,
        log.import(&b"no transcript"[..], "imported").await.unwrap_err().code,
        log.run_json("list", "[]").await.unwrap_err().code,
        session.append(serde_json::json!({ "role": "nobody" })).await.unwrap_err().code,
        session.pin(99).await.unwrap_err().code,
        session.approve("absent").await.unwrap_err().code,
        session.prepare().with(|prepare| prepare.model("unheard-of")).await.unwrap_err().code,
    ];
    use Code::*;
    let expected = [
        MissingThread,
        SessionNotFound,
        SessionNotFound,
        UnknownFormat,
        InvalidArgument,
        InvalidMessage,
        UnknownEntry,
        UnknownCall,
        UnknownModel,
    ];
    assert_eq!(codes, expected);
}

#[tokio::test]
async fn a_regenerated_answer_is_brought_back() {
    let session = greeted(&new_log()).await;
    let first = session.send(says("A heron.")).await.unwrap().seq.unwrap();
    session.rewind(first - 1).await.unwrap();
    let second = session.send(says("A crane.")).await.unwrap().seq.unwrap();
    session.switch_to(first).await.unwrap();
    assert_eq!(texts(&session).await, ["Hello.", "A heron."]);
    assert_eq!(session.transcript().await.unwrap().rows[1].versions, [first, second]);
}

#[tokio::test]
async fn a_session_is_edited_exported_imported_listed_and_deleted() {
    let log = new_log();
    let session = greeted(&log).await;
    let kept = session.send(says("A heron.")).await.unwrap().seq.unwrap();
    session.append(user("Never mind.")).await.unwrap();
    session.rewind(kept).await.unwrap();
    session.run(SetTitle::new("Birds")).await.unwrap();
    assert_eq!(session.search("heron").await.unwrap().hits[0].seq, kept);
    let ranked = session.search("Any herons?").with(|search| search.ranked(true).role(HitRole::Assistant));
    assert_eq!(ranked.await.unwrap().hits[0].seq, kept);

    log.import(Cursor::new(log.export("thread").await.unwrap()), "copy").await.unwrap();
    assert!(log.check("copy").await.unwrap().ok);
    assert_eq!(texts(&log.open("copy", Settings::default()).await.unwrap()).await, ["Hello.", "A heron."]);

    assert!(log.delete("thread").await.unwrap().deleted);
    assert_eq!(session.append(user("Anybody?")).await.unwrap_err().code, Code::SessionGone);
    let cards = log.list(Scope::default()).await.unwrap().sessions;
    assert_eq!(
        Vec::from_iter(cards.iter().map(|card| (&*card.address.thread, card.title.as_deref()))),
        [("copy", Some("Birds"))]
    );
}

/// The next request, after an answer that arrives behind a later question.
async fn answered_late(session: Session, suspends: bool) -> String {
    session.prepare().with(|prepare| prepare.say("First?")).await.unwrap();
    session.append(user("Second?")).await.unwrap();
    if suspends {
        assert!(session.suspend().await);
        assert_eq!(session.memory_bytes().await, 0);
    }
    session.append_response(completion("To the first.")).await.unwrap();
    session.prepare().await.unwrap().into_request().messages.iter().map(|message| message.text()).collect()
}

async fn check_suspending(log: Turnlog) {
    let expected = answered_late(log.open("kept", settings()).await.unwrap(), false).await;
    assert!(expected.find("To the first.").unwrap() < expected.find("Second?").unwrap());
    for opening in [log.open("suspended", settings()), log.ephemeral(settings())] {
        assert_eq!(answered_late(opening.await.unwrap(), true).await, expected);
    }
}

#[tokio::test]
async fn a_suspended_session_goes_on_as_if_it_had_stayed_open() {
    check_suspending(new_log()).await;
}

#[cfg(feature = "sandbox")]
#[tokio::test]
async fn a_sandboxed_session_outlives_suspension_and_its_memory_cap() {
    let mut options = turnlog::SandboxOptions::default();
    options.memory_bytes = 16 << 20;
    options.cache_folder = Some(concat!(env!("CARGO_TARGET_TMPDIR"), "/compiled").into());
    let log = new_log().sandbox(turnlog::Sandbox::new(&options).unwrap());
    check_suspending(log.clone()).await;

    let session = greeted(&log).await;
    assert_eq!(session.append(user(&"x".repeat(20 << 20))).await.unwrap_err().code, Code::EngineFailed);
    assert_eq!(texts(&session).await, ["Hello."]);
}

#[tokio::test]
async fn a_confined_log_reaches_one_tenant_and_cannot_be_widened() {
    let of = |tenant: &str| Address { tenant: Some(tenant.into()), ..Address::from("thread") };
    let log = new_log();
    log.open(of("other"), settings()).await.unwrap();
    let confined = log.confined_to(Some("acme"));
    let session = confined.open(of("acme"), settings()).await.unwrap();
    let errors = [
        confined.open(of("other"), settings()).await.unwrap_err(),
        confined.open("thread", settings()).await.unwrap_err(),
        confined.delete(of("other")).await.unwrap_err(),
        confined.list(Scope::default().tenant("other")).await.unwrap_err(),
        confined.confined_to(Some("other")).export(of("other")).await.unwrap_err(),
        session.fork(of("third")).await.unwrap_err(),
    ];
    for error in errors {
        assert!(error.code == Code::StoreFailed && error.message.contains("another tenant"), "{error:?}");
    }
}

#[tokio::test]
async fn a_scope_completes_addresses_and_nothing_leaves_it() {
    let log = new_log();
    log.open("untenanted", settings()).await.unwrap();
    let billing = log.scope(Scope::default().tenant("acme").workspace("billing"));
    let session = billing.open("thread", settings()).await.unwrap();
    while !session.suspend().await {}
    assert_eq!(session.fork("fork").await.unwrap().address.key(), r#"["acme","billing","fork"]"#);
    let listed = billing.run(turnlog::api::ListSessions::default()).await.unwrap().sessions;
    assert_eq!(listed.iter().map(|card| card.address.tenant.as_deref()).collect::<Vec<_>>(), [Some("acme"); 2]);
    for (tenant, workspace) in [("other", "billing"), ("acme", "sales")] {
        let outside = Address { tenant: Some(tenant.into()), workspace: Some(workspace.into()), thread: "x".into() };
        let scope = Scope::default().tenant(tenant).workspace(workspace);
        for error in [
            billing.open(&outside, settings()).await.unwrap_err(),
            billing.open("child", settings().parent(outside.clone())).await.unwrap_err(),
            session.configure(settings().parent(outside.clone())).await.unwrap_err(),
            session.fork(&outside).await.unwrap_err(),
            billing.export(&outside).await.unwrap_err(),
            billing.delete(&outside).await.unwrap_err(),
            billing.list(scope.clone()).await.unwrap_err(),
            billing.scope(scope).open("x", settings()).await.unwrap_err(),
            log.scope(Scope::default()).open("x", settings()).await.unwrap_err(),
        ] {
            assert_eq!(error.code, Code::InvalidAddress, "{error:?}");
        }
    }
}

#[tokio::test]
async fn an_entry_is_heard_even_after_another_listener_panics() {
    let (heard, mut entries) = tokio::sync::mpsc::unbounded_channel();
    let opening = new_log().on_event(|_| panic!("a bug of mine")).open("thread", settings()).on_event(move |event| {
        if let turnlog::Event::Entry(entry) = event {
            heard.send(entry.seq).unwrap();
        }
    });
    let appended = opening.await.unwrap().append(user("Hello.")).await.unwrap();
    assert_eq!(std::iter::from_fn(|| entries.try_recv().ok()).last(), Some(appended.seq));
}

#[tokio::test]
async fn a_command_in_the_wrong_place_is_told_where_to_go() {
    let log = new_log();
    let session = greeted(&log).await;
    assert!(log.run(SetTitle::new("Title")).await.unwrap_err().message.contains("Open one"));
    assert!(session.run(DeleteSession::new("thread")).await.unwrap_err().message.contains("on the `Turnlog`"));
    assert_eq!(texts(&session).await, ["Hello."]);
}

#[tokio::test]
async fn usage_is_priced_by_the_setting_and_added_up_for_a_scope() {
    let log = new_log();
    let prices = [("mine", Prices::new(2.0, 10.0).cached(0.5))];
    let settings = Settings::new(Dialect::Anthropic, "mine").window(9000_u64).prices(prices);
    let session = log.open("thread", settings).await.unwrap();
    for _ in 0..2 {
        session.append(user("Hello.")).await.unwrap();
        let usage = serde_json::json!({ "input_tokens": 2000, "output_tokens": 100 });
        session
            .append_response(serde_json::json!({ "role": "assistant", "content": "Hi.", "usage": usage }))
            .await
            .unwrap();
    }
    let usage = session.usage().await.unwrap();
    assert_eq!((usage.total.requests, usage.total.cost), (2, Some(0.01)));
    assert_eq!(log.usage(Scope::default()).await.unwrap(), usage);
    assert_eq!(log.usage(Scope::default()).with(|usage| usage.until(1)).await.unwrap().total.requests, 0);
    assert_eq!(session.cache_report().await.unwrap().misses[0].cost, Some(0.003));
}
