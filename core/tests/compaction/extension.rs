//! Summary requests that extend the last request, and the choice between them and a transcript.

use turnlog_core::protocol::{Failure, FailureKind};

use super::responses::{Call, Response, usage};
use super::support::{fails, returns};
use super::*;

const SUMMARY: &str = "The work went on.";
const MINUTE_MS: u64 = 60_000;

fn reply(request: &Prepared, response: Response) -> Reply {
    let dialect = request.info["dialect"].as_str().unwrap();
    returns(Response { usage: usage(dialect, request.tokens(), 7), ..response }.shapes(dialect).0)
}

fn says(request: &Prepared, text: &str) -> Reply {
    reply(request, Response { text: text.into(), ..Response::default() })
}

fn calls(request: &Prepared, reasoning: Option<&str>) -> Reply {
    let call = Call { id: format!("c{}", request.text.len()), name: "read", input: json!({}) };
    reply(
        request,
        Response { reasoning: reasoning.map(Into::into), text: filler(500), calls: vec![call], usage: Value::Null },
    )
}

impl Prepared {
    fn is_summary(&self) -> bool {
        self.info["purpose"] == "summary"
    }

    fn is_extension(&self) -> bool {
        self.is_summary() && !self.text.contains("<transcript>")
    }

    /// Its messages without the markers that move, and all else that it holds.
    fn as_cached(&self) -> (Vec<String>, Value) {
        let mut body = self.body.as_object().unwrap().clone();
        let messages = ["messages", "input", "contents"].iter().find_map(|key| body.remove(*key)).unwrap();
        let markers = [
            r#","cache_control":{"type":"ephemeral"}"#,
            r#""cache_control":{"type":"ephemeral"},"#,
            r#",{"cachePoint":{"type":"default"}}"#,
        ];
        let unmarked = |message: &Value| markers.iter().fold(message.to_string(), |text, it| text.replace(it, ""));
        body.remove("cache_control");
        (messages.as_array().unwrap().iter().map(unmarked).collect(), body.into())
    }
}

/// A session with a tool and a window of 12,000 tokens.
fn roomy(more: Value) -> Value {
    let base = json!({ "window": 12_000, "maxOutput": 2500, "system": "Be brief.", "tools": [{ "name": "read" }] });
    with(with(base, json!({ "compaction": { "background": false } })), more)
}

impl Client {
    /// Its model chats, and answers summary requests with `summarize`.
    fn converse(&mut self, mut summarize: impl FnMut(&Prepared) -> Reply + 'static) -> Requests {
        self.summarize_with(move |it| if it.is_summary() { summarize(it) } else { says(it, &filler(300)) })
    }

    fn turns(&mut self, count: usize) {
        for _ in 0..count {
            self.ok("send", json!({ "say": filler(300) }));
        }
    }

    /// Takes turns until there is one more compaction, and gives the forms of its requests.
    fn next_forms(&mut self) -> String {
        let count = self.entries_of("compaction").len();
        assert!((0..40).any(|_| {
            self.turns(1);
            self.entries_of("compaction").len() > count
        }));
        self.last_forms()
    }

    fn last_forms(&mut self) -> String {
        let requests = self.entries_of("compaction").pop().unwrap()["body"]["requests"].take();
        requests.as_array().unwrap().iter().map(|it| it["form"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    }
}

#[test]
fn in_every_dialect_it_is_the_last_answered_request_and_one_more_message() {
    let thinking =
        json!({ "thinking": { "type": "enabled", "budget_tokens": 1024 }, "tool_choice": { "type": "auto" } });
    for (dialect, model, extra) in [
        ("anthropic", "claude-sonnet-4-5", thinking),
        ("openai-chat", "gpt-4o", json!({ "tool_choice": "auto", "prompt_cache_key": "k" })),
        (
            "openai-responses",
            "gpt-5",
            json!({ "reasoning": { "effort": "low" }, "text": { "format": { "type": "text" } } }),
        ),
        ("gemini", "gemini-2.5-pro", json!({ "toolConfig": { "functionCallingConfig": { "mode": "AUTO" } } })),
        ("ai-sdk", "gpt-5", json!({ "temperature": 0 })),
        (
            "bedrock-converse",
            "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
            json!({ "toolConfig": { "toolChoice": { "auto": {} } } }),
        ),
    ] {
        for (background, reopens) in [(false, false), (true, false), (false, true), (true, true)] {
            let case = format!("{dialect}, background {background}, reopened {reopens}");
            let compaction = json!({ "background": background });
            let world = World::default();
            let mut client = world
                .open(roomy(json!({ "dialect": dialect, "model": model, "extra": extra, "compaction": compaction })));
            let mut seen: Vec<Prepared> = Vec::new();
            while client.entries_of("compaction").len() < 2 {
                if reopens {
                    client = world.reopen();
                }
                let requests = client.converse(|request| says(request, SUMMARY));
                client.turns(1);
                seen.extend(requests.take());
            }
            let summaries: Vec<_> = (0..seen.len()).filter(|at| seen[*at].is_summary()).collect();
            assert_eq!(summaries.len(), 2, "{case}");
            for at in summaries {
                let (messages, rest) = seen[at].as_cached();
                // A background summary may set out just after a request that has no answer yet.
                let is_extended = |last: &Prepared| {
                    let (earlier, earlier_rest) = last.as_cached();
                    earlier == messages[..messages.len() - 1] && earlier_rest == rest
                };
                assert!(seen[at - 1 - usize::from(background)..at].iter().any(is_extended), "{case}");
                assert!(seen[at].tokens() + 2500 <= 12_000, "{case}");
            }
            let stored = &client.entries_of("compaction")[1]["body"];
            let request = &stored["requests"][0];
            assert_eq!([&stored["summary"], &request["form"], &request["model"]], [SUMMARY, "extension", model]);
            assert_eq!([&request["usage"]["input"], &request["usage"]["output"]], [&request["tokens"], &json!(7)]);
        }
    }
}

#[test]
fn the_settings_decide_the_form() {
    let chat = |model: &str, extra| json!({ "dialect": "openai-chat", "model": model, "extra": extra });
    let summarizer = |summarizer| json!({ "compaction": { "background": false, "summarizer": summarizer } });
    let gemini = |extra| json!({ "dialect": "gemini", "model": "gemini-2.5-pro", "extra": extra });
    let bedrock = |model: &str, extra| json!({ "dialect": "bedrock-converse", "model": model, "extra": extra });
    let unmarked = |extra| json!({ "profile": { "cacheMarkers": false }, "extra": extra });
    let extending = [
        chat("a-local-model", json!({ "stop": [], "metadata": { "format": "mine" } })),
        unmarked(json!({ "cache_control": { "type": "ephemeral" } })),
        json!({ "dialect": "ai-sdk", "profile": { "cacheMarkers": true } }),
        json!({ "extra": { "tool_choice": { "type": "none" } } }),
        json!({ "maxOutput": 300 }),
        with(summarizer(json!({ "extra": { "top_k": 3 } })), json!({ "extra": { "top_k": 3 } })),
    ];
    let transcribing = [
        // No cache, or none that is cheaper.
        unmarked(json!({})),
        json!({ "dialect": "ai-sdk" }),
        chat("gpt-4-turbo", json!({})),
        bedrock("meta.llama3-3-70b-instruct-v1:0", json!({})),
        json!({ "system": filler(70_000), "window": 110_000 }),
        // No plain text.
        json!({ "extra": { "tool_choice": { "type": "any" } } }),
        json!({ "extra": { "output_config": { "format": { "type": "json_schema", "schema": {} } } } }),
        json!({ "extra": { "stop_sequences": ["\n"] } }),
        json!({ "extra": { "max_tokens": 300 } }),
        chat("gpt-4o", json!({ "tool_choice": "required" })),
        chat("gpt-4o", json!({ "response_format": { "type": "json_object" } })),
        json!({ "dialect": "openai-responses", "model": "gpt-5", "extra": { "conversation": "conv_1" } }),
        json!({ "dialect": "ai-sdk", "model": "gpt-5", "extra": { "toolChoice": { "type": "tool", "toolName": "read" } } }),
        gemini(json!({ "config": { "toolConfig": { "functionCallingConfig": { "mode": "ANY" } } } })),
        gemini(json!({ "generationConfig": { "responseMimeType": "application/json" } })),
        bedrock(
            "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
            json!({ "toolConfig": { "toolChoice": { "any": {} } } }),
        ),
        // Another summariser.
        summarizer(json!({ "model": "claude-haiku-4-5" })),
        summarizer(json!({ "extra": { "temperature": 0 } })),
        summarizer(json!({ "window": 8000 })),
    ];
    for (cases, form) in [(&extending[..], "extension"), (&transcribing, "transcript")] {
        for more in cases {
            let mut client = World::default().open(roomy(more.clone()));
            let requests = client.converse(|request| says(request, SUMMARY));
            let forms = client.next_forms();
            assert!(forms.split(' ').all(|own| own == form), "{forms} with {:.200}", more.to_string());
            for request in requests.borrow().iter().filter(|request| request.is_summary()) {
                let limit = request.body["max_tokens"].as_u64();
                assert_eq!(request.is_extension(), form == "extension");
                assert!(limit.is_none_or(
                    |limit| limit >= 1000 && request.tokens() + limit <= request.info["window"].as_u64().unwrap()
                ));
            }
        }
    }
}

#[test]
fn what_has_happened_since_the_last_response_decides_it_too() {
    type Event = fn(&mut Client);
    fn change(client: &mut Client, settings: Value) {
        client.world.open_with(json!({ "settings": settings })).unwrap();
    }
    let for_an_hour = json!({ "extra": { "cache_control": { "type": "ephemeral", "ttl": "1h" } } });
    let cases: [(Value, Event, &str); 9] = [
        (json!({}), |client| client.pass_time(4 * MINUTE_MS), "extension"),
        (json!({}), |client| client.pass_time(5 * MINUTE_MS), "transcript"),
        (for_an_hour, |client| client.pass_time(50 * MINUTE_MS), "extension"),
        (json!({}), |client| change(client, json!({ "system": "Be long." })), "transcript"),
        (json!({}), |client| change(client, json!({ "tools": [{ "name": "write" }] })), "transcript"),
        (json!({}), |client| change(client, json!({ "model": "claude-opus-4-5", "window": 12_000 })), "transcript"),
        (json!({}), |client| change(client, json!({ "extra": { "thinking": { "type": "adaptive" } } })), "transcript"),
        (json!({}), |client| drop(client.chat(1..=2, 20)), "extension"),
        // A marker does not look so far back.
        (json!({}), |client| drop(client.chat(1..=30, 2)), "transcript"),
    ];
    for (at, (more, event, form)) in cases.into_iter().enumerate() {
        let compaction =
            json!({ "background": false, "keepTokens": 0, "summarizer": { "model": "claude-sonnet-4-5" } });
        let mut client = World::default().open_summarizing(roomy(with(more, json!({ "compaction": compaction }))));
        client.converse(|request| says(request, SUMMARY));
        client.turns(8);
        event(&mut client);
        client.compact();
        assert_eq!(client.last_forms(), form, "case {at}");
    }
}

#[test]
fn a_function_of_the_users_gets_an_extension_unless_it_is_an_operators_or_the_settings_forbid_that() {
    let own = json!({ "model": "claude-sonnet-4-5" });
    for (summarize, summarizer, form) in [
        (json!(true), json!(null), "extension"),
        (json!(true), json!({ "extend": false }), "transcript"),
        (json!(true), own.clone(), "extension"),
        (own.clone(), own, "transcript"),
    ] {
        let more = roomy(json!({ "compaction": { "summarizer": summarizer } }));
        let args = json!({ "settings": settings(more), "functions": { "summarize": summarize } });
        let mut client = World::default().open_with(args).unwrap();
        client.summarize_with(|_| returns(json!(SUMMARY)));
        // These responses are plain messages, which name no request.
        for number in (1..).step_by(2).take(14) {
            client.chat(number..=number, 300);
            client.prepare();
            client.chat(number + 1..=number + 1, 300);
        }
        assert_eq!(client.last_forms(), form);
    }
}

#[test]
fn a_turn_whose_reasoning_the_provider_would_drop_is_not_in_the_cache() {
    for (model, form) in [("claude-sonnet-4-5", "transcript"), ("claude-opus-4-5", "extension")] {
        let mut client = World::default().open(roomy(json!({ "model": model })));
        client.summarize_with(|it| if it.is_summary() { says(it, SUMMARY) } else { calls(it, Some("Hm.")) });
        client.play("U:Work.");
        while client.entries_of("compaction").is_empty() {
            let call = client.ok("send", json!({}))["calls"][0]["id"].take();
            client.ok("appendToolResult", json!({ "callId": call, "content": "ok" }));
        }
        assert_eq!(client.last_forms(), form, "{model}");
    }
}

#[test]
fn a_model_that_gives_no_summary_gets_a_transcript_and_is_not_soon_tried_again() {
    type Answer = fn(&Prepared) -> Reply;
    let overloaded: Answer = |_| {
        let details = Some(json!({ "status": 529 }).to_string());
        Reply::Failed(Failure { kind: FailureKind::Error, message: "Overloaded".into(), details })
    };
    let cases: [(Answer, [&str; 2]); 5] = [
        (|request| calls(request, None), ["extension transcript", "transcript"]),
        (|request| says(request, " "), ["extension transcript", "transcript"]),
        (|_| fails(FailureKind::Error, "no tools here"), ["extension transcript", "transcript"]),
        (overloaded, ["extension transcript", "extension transcript"]),
        (|_| fails(FailureKind::Timeout, "slow"), ["extension", "transcript transcript"]),
    ];
    for (at, (answer, expected)) in cases.into_iter().enumerate() {
        let world = World::default();
        world.open(roomy(json!({})));
        let forms = expected.map(|_| {
            let mut client = world.reopen();
            client.converse(move |it| if it.is_extension() { answer(it) } else { says(it, SUMMARY) });
            client.next_forms()
        });
        assert_eq!(forms, expected, "case {at}");
        assert!(world.reopen().peek().text.contains(SUMMARY));
    }
}

#[test]
fn a_model_that_always_calls_is_paid_twice_once_in_seventeen_and_all_of_it_is_in_the_log() {
    let mut client = World::default().open(roomy(json!({})));
    let requests = client.converse(|it| if it.is_extension() { calls(it, None) } else { says(it, SUMMARY) });
    let tried: Vec<_> = (0..19).filter(|_| client.next_forms().contains("extension")).collect();
    assert_eq!(tried, [0, 17]);
    let billed: u64 = requests.borrow().iter().filter(|it| it.is_summary()).map(Prepared::tokens).sum();
    let entries = client.entries_of("compaction");
    let logged = entries.iter().flat_map(|entry| entry["body"]["requests"].as_array().unwrap());
    assert_eq!(logged.map(|request| request["usage"]["input"].as_u64().unwrap()).sum::<u64>(), billed);
}

#[test]
fn the_tokens_of_a_summary_that_is_discarded_are_in_the_log_too() {
    let mut client = World::default().open_summarizing(small(json!({})));
    client.chat(1..=11, 200);
    let operation = client.start("compact", json!({}));
    client.ok("rewind", json!({ "to": 6 }));
    let request = client.waiting[0].request.clone().unwrap();
    client.answer_next(says(&request, SUMMARY));
    assert_eq!(client.result(operation).unwrap()["reason"], "rewound");
    let entry = &client.entries_of("custom")[0];
    assert_eq!(entry["name"], "summary-requests");
    assert_eq!(entry["body"]["requests"][0]["usage"]["input"], request.tokens());
}
