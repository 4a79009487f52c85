import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { describe, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { modelCalls, MODELS } from "../support/clients.mjs";
import { HTTP_DIALECTS, startProvider } from "../support/provider/index.mjs";
import { failsWith, filler, openSession, response, textsOf, toolUse } from "../support/sessions.mjs";

const WEATHER = { name: "weather", parameters: { type: "object" }, run: ({ city }) => `Rain in ${city}.` };

async function connect(t, dialect, way, script, { settings, ...limits } = {}) {
  const provider = await startProvider(script, limits);
  t.after(async () => {
    await provider.close();
    assert.deepEqual(provider.breaches, []);
  });
  const { session } = await openSession({
    dialect,
    model: MODELS[dialect],
    maxOutput: 1000,
    tools: [WEATHER],
    ...settings,
  });
  return { provider, session, call: modelCalls(dialect, provider.url)[way] };
}

function testEveryWay(dialect, way) {
  test("a turn with reasoning and two calls is stored and replayed", async (t) => {
    const calls = ["Zürich 🌧", "Oslo"].map((city) => ({ name: "weather", input: { city } }));
    const script = [
      { reasoning: "Two cities, so two calls.", text: "Let me look that up 🌍 for you.", calls },
      "Rain in both.",
    ];
    const { provider, session, call } = await connect(t, dialect, way, script);
    const events = [];
    const step = await session.send(call, { say: "How is the weather?", onEvent: (event) => events.push(event) });
    assert.deepEqual(
      step.calls.map(({ name, input }) => ({ name, input })),
      calls,
    );
    assert.deepEqual([step.text, step.stop], [script[0].text, "calls"]);
    if (step.usage || dialect !== "openai-chat") assert.equal(step.usage.input, provider.requests[0].tokens);
    assert.equal(events.flatMap(({ type, text }) => (type === "text" ? text : [])).join(""), step.text);

    await session.runTools(step.calls);
    assert.equal((await session.send(call)).text, "Rain in both.");
    const { messages, body } = provider.requests[1];
    assert.match(JSON.stringify(messages.flatMap(({ results }) => results)), /Rain in Zürich 🌧.*Rain in Oslo/);
    assert.equal(messages.map(({ text }) => text).join(""), `How is the weather?${step.text}`);
    if (dialect !== "openai-chat") assert.match(JSON.stringify(body), /signature|encrypted_content":/i);
  });

  test("a history that the provider finds too long is compacted and sent again", async (t) => {
    const { provider, session, call } = await connect(t, dialect, way, () => "Noted.", { window: 6000 });
    await session.append(filler(70), { dialect: "anthropic" });
    assert.equal((await session.send(call, { say: "Go on." })).text, "Noted.");
    assert.ok(provider.requests[0].refused);
    assert.match(provider.requests.at(-1).messages.at(-1).text, /Go on\.$/);
  });

  test("another refusal fails with its cause, and stores no answer", async (t) => {
    const error = { status: 429, message: "Slow down", headers: { "retry-after": "7" } };
    const { session, call } = await connect(t, dialect, way, [{ error }]);
    const { details, cause } = await failsWith("provider_error", session.send(call, { say: "Hello" }));
    assert.deepEqual([details.status, cause.status ?? cause.$metadata.httpStatusCode], [429, 429]);
    assert.deepEqual(await textsOf(session), ["Hello"]);
  });
}

function testStreams(dialect, way) {
  test("an abort keeps the text so far, offers no call and lets go of the connection", async (t) => {
    const script = [{ text: "Let me see.", calls: [{ name: "weather" }], fault: "hang" }, "Yes?"];
    const { provider, session, call } = await connect(t, dialect, way, script);
    const controller = new AbortController();
    const onEvent = ({ type }) => type === "text" && controller.abort();
    const { text, calls, stop } = await session.send(call, { say: "Hello", signal: controller.signal, onEvent });
    assert.deepEqual({ text, calls, stop }, { text: "Let me see.", calls: [], stop: "aborted" });
    while (provider.openStreams > 0) await setTimeout(5);
    assert.equal((await session.send(call, { say: "Wait." })).text, "Yes?");
  });

  for (const fault of ["error", "drop"]) {
    test(`a stream that ends in "${fault}" fails, and the next request is valid`, async (t) => {
      const script = [{ reasoning: "Hmm.", text: "Let me see.", calls: [{ name: "weather" }], fault }, "Here."];
      const { session, call } = await connect(t, dialect, way, script);
      await failsWith("provider_error", session.send(call, { say: "Hello" }));
      assert.deepEqual(await session.pending(), []);
      assert.equal((await session.send(call, { say: "Again" })).text, "Here.");
    });
  }
}

for (const dialect of HTTP_DIALECTS) {
  for (const way of Object.keys(modelCalls(dialect, "http://127.0.0.1"))) {
    describe(`${dialect} through ${way}`, { timeout: 60_000 }, () => {
      testEveryWay(dialect, way);
      if (way.includes("stream")) testStreams(dialect, way);
    });
  }
}

test("one conversation moves through every provider", async (t) => {
  const script = ({ messages }) =>
    messages.at(-1).results.length
      ? "Done."
      : { reasoning: "Look.", calls: [{ name: "weather", input: { city: "Lima" } }] };
  const { provider, session } = await connect(t, "anthropic", "sdk", script);
  for (const dialect of [...HTTP_DIALECTS, ...HTTP_DIALECTS]) {
    const call = modelCalls(dialect, provider.url).sdk;
    await session.runTools((await session.send(call, { dialect, model: MODELS[dialect], say: "And now?" })).calls);
    await session.send(call);
  }
  assert.equal(provider.requests.at(-1).messages.flatMap(({ results }) => results).length, HTTP_DIALECTS.length * 2);
});

test("a call that the output limit cut off is not offered", async (t) => {
  const { session, call } = await connect(t, "anthropic", "sdk", [
    { text: "So", calls: [{ name: "weather" }], cutOff: true },
    "OK",
  ]);
  const { calls, stop } = await session.send(call, { say: "Hello" });
  assert.deepEqual({ calls, stop }, { calls: [], stop: "length" });
  await session.send(call, { say: "Go on" });
});

test("recover reads an SDK's error and a fetch Response alike", async (t) => {
  for (const way of ["sdk", "fetch"]) {
    const throttled = { error: { status: 429, message: "Slow down", headers: { "retry-after": "7" } } };
    const { provider, session, call } = await connect(t, "anthropic", way, [throttled], { window: 6000 });
    await session.append(filler(70));
    const attempt = async () =>
      session.recover(await call(await session.prepare({ say: "Go on." }), {}).catch((error) => error));
    assert.deepEqual(await attempt(), { kind: "too_many_tokens", retry: true });
    assert.equal((await attempt()).retryAfterMs, 7000);
    assert.ok(provider.requests[1].tokens <= 6000);
  }
});

test("an abort before any text cancels the turn, even if the callback ignores it", async () => {
  const { session } = await openSession();
  const controller = new AbortController();
  const { signal } = controller;
  for (const call of [() => new Promise(() => controller.abort()), () => assert.fail("called after the abort")]) {
    const { stop, seq } = await session.send(call, { say: "Hello", signal });
    assert.deepEqual([stop, seq, (await session.stats()).turnOpen], ["aborted", null, false]);
  }
});

test("a long-lived signal collects no listeners", async () => {
  const { session } = await openSession();
  const { signal } = new AbortController();
  await session.send(async () => response("Hi"), { say: "Hello", signal });
  assert.deepEqual(getEventListeners(signal, "abort"), []);
});

describe("the same `say` is stored once", () => {
  const overloaded = () => Promise.reject(Object.assign(new Error("Overloaded"), { status: 529 }));
  for (const [when, attempt] of Object.entries({
    async "after an abort during a summary"(session) {
      await session.append(filler(70));
      const controller = new AbortController();
      const hang = () => (controller.abort(), new Promise(() => {}));
      assert.equal((await session.send(hang, { say: "Pay.", signal: controller.signal })).stop, "aborted");
    },
    async "after a failure that followed a tool's run"(session) {
      await session.send(() => response([toolUse("c1", "pay")]), { say: "Pay." });
      await session.appendToolResult("c1", "Receipt");
      await failsWith("provider_error", session.send(overloaded));
    },
    async "after a failure and a delivery"(session) {
      await failsWith("provider_error", session.send(overloaded, { say: "Pay." }));
      await session.inbox.post({ subagent: "s", task: "Look", status: "completed", text: "Found." });
      await session.inbox.deliver();
    },
  })) {
    test(when, async () => {
      const { session } = await openSession({ window: 6000, maxOutput: 1000 });
      await attempt(session);
      await session.send(() => response("Paid."), { say: "Pay." });
      assert.equal((await textsOf(session)).filter((text) => text === "Pay.").length, 1);
    });
  }
});

describe("a broken stream of the AI SDK keeps the tools that it has begun", () => {
  const text = (words) => ({ type: "text-delta", id: "t", text: words });
  const call = (toolCallId) => ({ type: "tool-call", toolCallId, toolName: "pay", input: {} });
  const paid = { ...call("c1"), type: "tool-result", output: "Receipt" };
  const nextStep = [{ type: "finish-step", finishReason: "tool-calls" }, { type: "start-step" }];
  const asks = { type: "tool-approval-request", approvalId: "a", toolCall: call("c2") };
  const begins = { type: "tool-input-start", id: "c2", toolName: "pay" };
  const ONE = ["assistant: One moment. c1", "tool: Receipt"];
  const UNKNOWN = "The call was interrupted";
  for (const [where, parts, kept, later] of [
    ["in the next step", [call("c1"), paid, ...nextStep, text("It is"), begins], ONE, ["It is"]],
    ["while its only tool runs", [call("c1")], ["assistant: One moment. c1", `tool: ${UNKNOWN}`], []],
    [
      "while a second tool runs",
      [call("c1"), call("c2"), paid],
      ["assistant: One moment. c1 c2", `tool: Receipt ${UNKNOWN}`],
      [],
    ],
    ["beside a call that waits for approval", [call("c1"), call("c2"), asks, paid], ONE, []],
  ]) {
    for (const isAborted of [false, true]) {
      test(`${isAborted ? "aborted" : "failed"} ${where}`, async () => {
        const { session } = await openSession({ dialect: "ai-sdk" });
        const controller = new AbortController();
        async function* stream() {
          yield* [{ type: "start-step" }, text("One moment."), ...parts];
          if (!isAborted) throw new Error("The connection was lost.");
          await new Promise(() => controller.abort());
        }
        const sending = session.send(stream, { say: "Pay.", signal: controller.signal });
        if (isAborted) assert.deepEqual((await sending).calls, []);
        else await failsWith("provider_error", sending);
        const said = ({ role, content }) =>
          `${role}: ${[content]
            .flat()
            .map((part) => part.text ?? part.output?.value.slice(0, UNKNOWN.length) ?? part.toolCallId ?? part)
            .join(" ")}`;
        const sent = (await session.prepare()).params.messages.map(said);
        assert.deepEqual(sent, [
          "user: Pay.",
          ...kept,
          ...(isAborted ? later.map((words) => `assistant: ${words}`) : []),
        ]);
        assert.deepEqual((await textsOf(session)).slice(3), later);
      });
    }
  }
});

describe("what the function throws is laid to the provider only if it points there", () => {
  const fails = (error) => () => Promise.reject(error);
  async function* brokenStream() {
    yield undefined.event;
  }
  for (const [what, call, message, retry] of [
    ["a bug", (request) => request.nothing.here, /^Your function .* threw \(TypeError\): Cannot read/, false],
    ["a bug that names a socket", (request) => request.nothing.socket, /^Your function/, false],
    ["a bug in a stream", brokenStream, /^Your function/, false],
    ["a bug that sounds like an overflow", fails(new RangeError("too many tokens")), /^Your function/, false],
    ["an error of its own", fails(new Error("No key is set.")), /^Your function .*: No key is set/, false],
    ["a failure of fetch", fails(new TypeError("fetch failed")), /^The provider failed: fetch failed/, true],
    ["a status", fails(Object.assign(new Error("Who?"), { status: 401 })), /^The provider failed: 401/, false],
  ]) {
    test(what, async () => {
      const { session } = await openSession();
      const error = await failsWith("provider_error", session.send(call, { say: "Hello" }));
      assert.match(error.message, message);
      assert.deepEqual([error.details.kind, error.details.retry], ["other", retry]);
      assert.ok(error.cause instanceof Error);
    });
  }
});

describe("a compatible host's stream", () => {
  const piece = (index, id, name, text) => ({ tool_calls: [{ index, id, function: { name, arguments: text } }] });
  async function assembled(choices) {
    const { session } = await openSession({ dialect: "openai-chat", model: "gpt-5" });
    async function* stream() {
      for (const choice of [...choices, { finish_reason: "stop" }]) yield { choices: [choice] };
    }
    return { session, ...(await session.send(stream, { say: "Go." })) };
  }

  for (const [habit, pieces, expected] of [
    [
      "counts the index up in one call",
      [
        [0, "a", "f", ""],
        [1, null, null, '{"p":'],
        [2, null, null, "1}"],
      ],
      "f1",
    ],
    [
      "gives two calls one index and no id",
      [
        [0, null, "f", '{"p":1}'],
        [0, null, "g", '{"p":2}'],
      ],
      "f1 g2",
    ],
    [
      "sends empty arguments first",
      [
        [0, "a", "f", "{}"],
        [0, null, null, '{"p":1}'],
      ],
      "f1",
    ],
    [
      "interleaves calls by id alone",
      [
        [null, "a", "f", '{"p":'],
        [null, "b", "g", '{"p":'],
        [null, "a", null, "1}"],
        [null, "b", null, "2}"],
      ],
      "f1 g2",
    ],
  ]) {
    test(habit, async () => {
      const { calls } = await assembled(pieces.map((fields) => ({ delta: piece(...fields) })));
      assert.equal(calls.map(({ name, input }) => name + input.p).join(" "), expected);
    });
  }

  test("repeats the message at its end", async () => {
    assert.equal((await assembled([{ delta: { content: "Hi" } }, { message: { content: "Hi" } }])).text, "Hi");
  });

  test("sends a signed block of thinking in pieces", async () => {
    const block = (thinking, signature) => ({ type: "thinking", thinking, signature });
    const deltas = [block("H", ""), block("m", ""), block("", "c2ln")].map((one) => ({ thinking_blocks: [one] }));
    const { session } = await assembled([...deltas, { content: "Hi" }].map((delta) => ({ delta })));
    assert.deepEqual((await session.transcript()).rows[1].message.thinking_blocks, [block("Hm", "c2ln")]);
  });
});
