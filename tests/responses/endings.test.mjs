import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { random } from "../dialects/histories.mjs";
import { bodyTextOf, failsWith, filler, textsOf } from "../support/sessions.mjs";
import { body, chunk, FORMS, framed, next, open, sse, WIRE } from "./support.mjs";

/** A body can be read once, and a failed request may be tried again. */
const fresh = (reply) => (reply instanceof Response ? reply.clone() : reply);

const HALF = "You can safely delete the";
const ORDINARY = ["eos", "eos_token", "end", "STOP", "Stop", "end_turn", "END_TURN", "endTurn", "stop_sequence"];

function randomWord(seed) {
  const { below, pick } = random(seed);
  return `x${Array.from({ length: 3 + below(12) }, () => pick([..."abcdeXYZ_-19超"])).join("")}`;
}

/** Bodies with no answer, and the words of each. */
const ERRORS = [
  [{ error: { message: "Key revoked", code: "k7" } }, "Key revoked"],
  [{ error: "Model is loading" }, "Model is loading"],
  [{ error: true, message: "Plan ended" }, "Plan ended"],
  [[{ error: { code: 403, message: "No project" } }], "No project"],
  [{ choices: null, base_resp: { status_code: 1008, status_msg: "余额不足" } }, "余额不足"],
  [{ choices: [], base_resp: { status_code: 2013, status_msg: "bad params" } }, "bad params"],
  [{ code: 1001, msg: "令牌无效", success: false }, "令牌无效"],
  [{ detail: "Not Found" }, "Not Found"],
  [{ detail: [{ loc: ["body"], msg: "field required" }] }, "field required"],
  [{ result: null, success: false, errors: [{ code: 7003, message: "No route" }] }, "No route"],
  [{ Response: { Error: { Code: "AuthFailure", Message: "Bad signature" } } }, "Bad signature"],
  [{ error_code: 17, error_msg: "Daily cap" }, "Daily cap"],
  [{ choices: [{ error: { message: "Upstream died" }, message: { content: "" } }] }, "Upstream died"],
  [{ status: "failed", output: [], error: { code: "oops", message: "It broke" } }, "It broke"],
];
const PAGES = [
  ["<!doctype html><style>p { color: red }</style><title>Sign in</title><p>to the guest network", "Sign in to the"],
  ["error code: 1020", "1020"],
  ["invalid api key\n", "invalid api key"],
  ["Upstream is down", "Upstream is down"],
];

for (const [dialect, { words, whole, events }] of Object.entries(WIRE)) {
  describe(dialect, () => {
    for (const [form, write] of Object.entries(FORMS)) {
      test(`${form}: an unknown finish reason fails the turn, and its half answer is shown but not sent`, async () => {
        for (const reason of ["network_error", ...[1, 2, 3, 4].map(randomWord)]) {
          const { session, restart } = await open(dialect);
          const call = () => write(dialect, { text: HALF, pieces: ["{}"], reason });
          const error = await failsWith("provider_error", session.send(call, { say: "What can go?" }));
          assert.ok(error.message.includes(reason), error.message);
          assert.equal(error.details.code, reason);
          assert.deepEqual(await textsOf(session), ["What can go?", HALF]);
          assert.deepEqual(await (await restart()).pending(), []);
          assert.ok(!bodyTextOf(await next(session)).includes(HALF));
          await failsWith("provider_error", session.aside("And?", call));
        }
      });

      test(`${form}: a finish reason that is no string is not known`, async () => {
        const { session } = await open(dialect);
        for (const reason of [77, true, false, ["stop"], { type: "stop" }]) {
          const call = () => write(dialect, { text: HALF, reason });
          const error = await failsWith("provider_error", session.send(call, { say: "What can go?" }));
          assert.equal(error.details.code, JSON.stringify(reason));
        }
      });

      test(`${form}: any host's word for an ordinary end completes the turn`, async () => {
        const { session } = await open(dialect);
        for (const reason of ORDINARY) {
          const step = await session.send(() => write(dialect, { text: "Done.", reason }), { say: "Hi." });
          assert.deepEqual([step.stop, step.text], ["complete", "Done."], reason);
        }
        for (const reason of ["tool_use", "function_call", "TOOL_CALLS", "eos"]) {
          const step = await session.send(() => write(dialect, { pieces: ["{}"], reason }), { say: "Wipe." });
          assert.deepEqual([step.stop, step.calls.length], ["calls", 1], reason);
        }
      });

      test(`${form}: the calls of a refused response never run`, async () => {
        const { session, runs, restart } = await open(dialect);
        const call = () => write(dialect, { pieces: ["{}"], reason: words.refused });
        const step = await session.send(call, { say: "Do it." });
        assert.deepEqual([step.stop, step.calls], ["refused", []]);
        const again = await restart();
        assert.deepEqual(await again.pending(), []);
        for (const id of ["call_1", "toolu_1"]) await again.runTools([{ id, name: "wipe", input: {} }]).catch(() => {});
        assert.deepEqual(runs, []);
        await next(again);
        assert.equal((await again.send(() => whole({ text: "OK", reason: words.end }))).turn, step.turn + 1);
      });

      test(`${form}: an empty answer with an ordinary end completes the turn, with a warning`, async () => {
        const { session, warnings } = await open(dialect);
        const step = await session.send(() => write(dialect, { reason: words.end }), { say: "Hi." });
        assert.deepEqual([step.stop, step.text], ["complete", ""]);
        assert.match(warnings.join(), /no words and no calls/);
        await next(session);
      });
    }

    test("a later ordinary end does not hide a bad one, and a later bad one counts", async () => {
      const { session } = await open(dialect);
      const outcomeOf = ([reason, later]) => {
        const call = () => sse([...events({ text: HALF, reason }), events({ reason: later }).at(-1)]);
        return session.send(call, { say: "Hi." }).then(
          ({ stop }) => stop,
          ({ details }) => details.code,
        );
      };
      for (const [bad, outcome] of [
        ["network_error", "network_error"],
        ["xyzzy", "xyzzy"],
        ["error", "error"],
        [77, "77"],
        [words.refused, "refused"],
        [words.length, "length"],
      ]) {
        assert.equal(await outcomeOf([bad, words.end]), outcome);
        assert.equal(await outcomeOf([words.end, bad]), outcome);
      }
    });

    test("appendResponse keeps an answer with an unknown end for the transcript, and tells the word", async () => {
      const { session, warnings } = await open(dialect);
      await session.prepare({ say: "What can go?" });
      const step = await session.appendResponse(whole({ text: HALF, pieces: ["{}"], reason: "network_error" }));
      assert.deepEqual([step.stop, step.text, step.calls], ["error", HALF, []]);
      assert.match(warnings.join(), /network_error/);
      assert.ok(!bodyTextOf(await next(session)).includes(HALF));
    });

    test("an error in a body with no answer is the provider's error, in its words", async () => {
      const { session } = await open(dialect);
      const start = framed(events({ text: HALF, reason: words.end }).slice(0, -1));
      const fails = async (said, promise) => {
        const { message } = await failsWith("provider_error", promise);
        assert.ok(message.includes(said), `${message} lacks ${said}`);
      };
      for (const [error, said] of ERRORS) {
        const bare = `${start}${JSON.stringify(error)}\n`;
        const streams = Array.isArray(error) ? [] : [sse([error]), body(start + framed([error])), body(bare)];
        for (const reply of [error, body(error), ...streams])
          await fails(
            said,
            session.send(() => fresh(reply), { say: "Hi." }),
          );
        await fails(said, session.appendResponse(error));
        await fails(
          said,
          session.aside("And?", () => error),
        );
      }
      for (const [page, said] of PAGES) {
        for (const text of [page, start + page, `${start}data: ${page}\n\n`])
          await fails(
            said,
            session.send(() => body(text)),
          );
      }
      assert.ok(!bodyTextOf(await next(session)).includes(HALF));
    });

    test("an empty 200 is a failure that may pass", async () => {
      const { session } = await open(dialect);
      for (const reply of [body(""), new Response(null), body("data: [DONE]\n\n")]) {
        const error = await failsWith(
          "provider_error",
          session.send(() => fresh(reply), { say: "Hi." }),
        );
        assert.equal(error.details.retry, true);
      }
    });

    test("an answer with an empty error field, or a status of success, is an answer", async () => {
      const { session } = await open(dialect);
      const answer = { text: "Done.", reason: words.end };
      for (const more of [
        ...[null, "", {}, false, { code: 0, message: "" }, { code: 200, message: "success" }].map((error) => ({
          error,
        })),
        { base_resp: { status_code: 0, status_msg: "success" } },
        { code: 0, msg: "" },
      ]) {
        for (const reply of [
          { ...whole(answer), ...more },
          sse(events(answer).map((event) => ({ ...event, ...more }))),
        ]) {
          assert.equal((await session.send(() => fresh(reply), { say: "Hi." })).text, "Done.");
        }
      }
    });

    test("a summary with an unknown end, or an error in its place, is not used", async () => {
      for (const reply of [whole({ text: HALF, reason: "network_error" }), { code: 9, msg: "No." }, body("<p>Oops")]) {
        const { session } = await open(dialect, { summarize: () => fresh(reply) });
        await session.append(filler(20), { dialect: "anthropic" });
        await session.compact();
        assert.doesNotMatch(bodyTextOf(await next(session)), /safely delete|Oops/);
      }
    });
  });
}

test("the whole body of an error is kept, but not the model's words or the request's", async () => {
  const { session } = await open("openai-chat");
  const error = { code: 1001, msg: "No.", success: false, limit: 16 };
  assert.deepEqual(
    (
      await failsWith(
        "provider_error",
        session.send(() => error, { say: "Hi." }),
      )
    ).details.body,
    error,
  );
  const half = WIRE["openai-chat"].whole({ text: "Your prompt is too long, so", reason: "abort" });
  const { details } = await failsWith(
    "provider_error",
    session.send(() => half),
  );
  assert.deepEqual([details.kind, details.body], ["other", { finish_reason: "abort" }]);
});

test("Gemini's malformed call is an error in its words, and a blocked prompt is refused", async () => {
  const { session } = await open("gemini");
  const malformed = { finishReason: "MALFORMED_FUNCTION_CALL", finishMessage: "Malformed function call: wipe(" };
  for (const formOf of [(reply) => reply, (reply) => sse([reply])]) {
    const send = (reply) => session.send(() => fresh(formOf(reply)), { say: "Hi." });
    const { message } = await failsWith("provider_error", send({ candidates: [malformed] }));
    assert.match(message, /MALFORMED_FUNCTION_CALL.*wipe\(/);
    assert.equal((await send({ promptFeedback: { blockReason: "BLOCKLIST" } })).stop, "refused");
  }
});

test("a gateway's closing `stop` does not hide how the answer ended", async () => {
  const { session } = await open("openai-chat");
  const said = chunk({ content: HALF }, "null");
  const stopOf = async (...events) => (await session.send(() => sse([said, ...events]), { say: "Hi." })).stop;
  assert.equal(await stopOf(chunk({}, "content_filter"), chunk({}, "stop")), "refused");
  assert.equal(await stopOf({ choices: [{ finish_reason: "stop", native_finish_reason: "MAX_TOKENS" }] }), "length");
  assert.equal(await stopOf({ status: "queued", message: "Wait." }, chunk({}, "stop")), "complete");
});

test("Gemini's first reasons are known by their numbers", async () => {
  const { session } = await open("gemini");
  for (const write of Object.values(FORMS)) {
    for (const [reason, stop] of [
      [1, "complete"],
      [2, "length"],
      [3, "refused"],
    ])
      assert.equal((await session.send(() => write("gemini", { text: HALF, reason }), { say: "Hi." })).stop, stop);
  }
});

/** The provider's own word beside a gateway's `stop`, and the outcome with an answer and without one. */
const NATIVE = [
  ["network_error", "network_error", "network_error"],
  ["UPSTREAM_TIMEOUT", "UPSTREAM_TIMEOUT", "UPSTREAM_TIMEOUT"],
  ["MALFORMED_FUNCTION_CALL", "MALFORMED_FUNCTION_CALL", "MALFORMED_FUNCTION_CALL"],
  ["refusal", "refused", "refused"],
  ["max_output_tokens", "length", "length"],
  ["xyzzy", "complete", "xyzzy"],
  ...[...ORDINARY, "completed", "", null].map((word) => [word, "complete", "complete"]),
];

test("a gateway's native reason counts if it is bad, or is not known and there is no answer", async () => {
  const { session } = await open("openai-chat");
  for (const [native_finish_reason, ...outcomes] of NATIVE) {
    for (const [at, content] of [HALF, ""].entries()) {
      const [end, said] = [
        { finish_reason: "stop", native_finish_reason },
        { role: "assistant", content },
      ];
      const last = { choices: [{ delta: said, ...end }] };
      const closing = { choices: [{ finish_reason: "stop", native_finish_reason: "stop" }] };
      for (const reply of [{ choices: [{ message: said, ...end }] }, sse([last]), sse([last, closing])]) {
        const sent = session.send(() => fresh(reply), { say: "Hi." });
        const outcome = await sent.then(
          ({ stop }) => stop,
          ({ details }) => details.code,
        );
        assert.equal(outcome, outcomes[at], `${native_finish_reason} after "${content}"`);
      }
    }
  }
});
