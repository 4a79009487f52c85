// What comes back from Bedrock: through AWS's SDK, and as the bytes of its event stream.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { modelCalls } from "../support/clients.mjs";
import { bedrock, prelude, rawFrame } from "../support/provider/bedrock.mjs";
import { startProvider } from "../support/provider/index.mjs";
import { bodyOf, failsWith } from "../support/sessions.mjs";
import { compile } from "../support/typescript.mjs";
import {
  PDF,
  PNG,
  assistant,
  call,
  dialect,
  document,
  image,
  inPieces,
  lastMessage,
  open,
  result,
  user,
} from "./support.mjs";

const bytes = (base64) => new Uint8Array(Buffer.from(base64, "base64"));
const delta = (contentBlockIndex, own) => ({ contentBlockDelta: { contentBlockIndex, delta: own } });
const start = (contentBlockIndex, own) => ({ contentBlockStart: { contentBlockIndex, start: own } });
const stop = (stopReason = "end_turn") => ({ messageStop: { stopReason } });
const framed = (events) => Buffer.concat([{ messageStart: { role: "assistant" } }, ...events].map(bedrock.frame));
const redacted = (redactedContent) => ({ reasoningContent: { redactedContent } });

async function connect(t, script, options) {
  const provider = await startProvider(script, options);
  t.after(provider.close);
  return { provider, calls: modelCalls(dialect, provider.url) };
}

describe("AWS's SDK", () => {
  test("takes the parameters and gives messages with no cast", async () => {
    const source = `
      import { BedrockRuntimeClient, ConverseCommand, ConverseStreamCommand, type Message } from "@aws-sdk/client-bedrock-runtime";
      import { type AnyDialect, type Dialect, Turnlog } from "turnlog";
      export async function run(client: BedrockRuntimeClient, history: Message[], dialect: AnyDialect) {
        const session = await new Turnlog().ephemeral({ dialect: "bedrock-converse", model: "m" });
        await session.append(history);
        await session.send((request) => client.send(new ConverseCommand(request.params)));
        await session.send((request) => client.send(new ConverseStreamCommand(request.params)));
        await session.appendResponse(await client.send(new ConverseCommand((await session.prepare()).params)));
        const other = await new Turnlog().open("thread");
        await other.send((request) => client.send(new ConverseCommand(request.params)), { dialect: "bedrock-converse" });
        await new Turnlog().import(history, "thread", { dialect });
      }
      // A program of the first release may list every dialect.
      export const all: Record<Dialect, 1> = { anthropic: 1, "openai-chat": 1, "openai-responses": 1, gemini: 1, "ai-sdk": 1 };`;
    for (const exactOptionalPropertyTypes of [false, true])
      await compile({ "bedrock.ts": source }, { exactOptionalPropertyTypes });
  });

  test("puts the same on the wire as `body`, bytes and blocks that it does not know included", async (t) => {
    const { provider, calls } = await connect(t, () => "OK.", { lenient: true });
    const stored = PNG + "AB+/".repeat(400);
    const lookalike = { source: { bytes: "AAAA" }, redactedContent: "AAAA" };
    const history = (as) => [
      user("See.", image({ bytes: as(stored) }), { guardContent: image({ bytes: as(PNG) }) }, { hologram: { a: 1 } }),
      assistant(redacted(as("AAEC/w==")), call("a", { input: lookalike })),
      user(result("a", [document("A", "pdf", as(PDF)), { json: lookalike }])),
    ];
    const session = await open({
      system: [{ text: "Hi." }, { guardContent: image() }],
      profile: { cacheMarkers: false },
    });
    await session.append(history(bytes));
    const request = await session.prepare();
    assert.deepEqual([request.params.messages, bodyOf(request).messages], [history(bytes), history(String)]);
    await calls.sdk(request, {});
    assert.deepEqual([provider.requests[0].path, provider.requests[0].body], [request.path, bodyOf(request)]);
  });

  test("its response is stored as the wire has it", async () => {
    const session = await open();
    await session.append(user("Go."));
    const message = assistant(
      redacted(bytes("AAEC")),
      { $unknown: ["hologram", { a: 1 }] },
      call("a", { type: "tool_use" }),
    );
    const usage = { inputTokens: 1, cacheReadInputTokens: 20, cacheWriteInputTokens: 300, outputTokens: 4 };
    const step = await session.appendResponse({
      $metadata: { httpStatusCode: 200 },
      output: { message },
      stopReason: "tool_use",
      usage,
    });
    assert.deepEqual(
      [step.stop, step.usage],
      ["calls", { input: 321, cached: 20, cacheWrite: 300, output: 4, reasoning: 0 }],
    );
    assert.deepEqual(await lastMessage(session), assistant(redacted("AAEC"), { hologram: { a: 1 } }, call("a")));
  });
});

test("each stop reason has its meaning", async () => {
  const stops = {
    stop_sequence: "complete",
    max_tokens: "length",
    guardrail_intervened: "refused",
    content_filtered: "refused",
  };
  for (const [stopReason, expected] of Object.entries(stops)) {
    const step = await (
      await open()
    ).send(() => ({ output: { message: assistant("So") }, stopReason }), { say: "Go." });
    assert.equal(step.stop, expected, stopReason);
  }
});

test("no room to answer counts as an overflow", async () => {
  const whole = { output: { message: assistant() }, stopReason: "model_context_window_exceeded" };
  for (const answer of [() => whole, () => new Response(framed([stop(whole.stopReason)]))]) {
    const { details } = await failsWith("provider_error", (await open()).send(answer, { say: "Go." }));
    assert.equal(details.kind, "too_many_tokens");
  }
});

describe("an exception is known by its name, whatever it says", () => {
  const cases = [
    [429, "ThrottlingException", "throttled", true],
    [503, "ServiceUnavailableException", "throttled", true],
    [500, "InternalServerException", "other", true],
    [403, "AccessDeniedException", "other", false],
  ];
  for (const [status, name, kind, retry] of cases) {
    test(name, async (t) => {
      const { calls } = await connect(t, () => ({ error: { status, message: "Non." } }));
      const session = await open();
      const request = await session.prepare({ say: "Go." });
      for (const way of ["sdk", "fetch"]) {
        assert.deepEqual(await session.recover(await calls[way](request, {}).catch((error) => error)), { kind, retry });
        const { details } = await failsWith("provider_error", session.send(calls[way]));
        assert.deepEqual([details.status, details.code], [status, name], way);
      }
    });
  }

  test("within a stream too", async (t) => {
    const { calls } = await connect(t, () => ({ text: "So", fault: "error" }));
    const unmodelled = rawFrame(
      { ":message-type": "error", ":error-code": "ThrottlingException", ":error-message": "Non." },
      "",
    );
    const events = async function* () {
      yield { throttlingException: { message: "Non." } };
    };
    for (const answer of [
      calls["sdk stream"],
      calls["fetch stream"],
      () => new Response(unmodelled),
      () => ({ stream: events() }),
    ]) {
      const { details, message } = await failsWith("provider_error", (await open()).send(answer, { say: "Go." }));
      assert.equal(details.kind, "throttled");
      assert.match(message, /Overloaded|Non\./);
    }
  });
});

describe("the binary event stream", () => {
  const citation = { title: "A", location: { documentChar: { documentIndex: 0, start: 0, end: 1 } } };
  const stream = framed([
    delta(0, redacted("AA==")),
    delta(0, redacted("AQI=")),
    delta(1, { reasoningContent: { signature: "S" } }),
    delta(2, { text: "" }),
    delta(3, { text: "Zürich " }),
    delta(3, { citation }),
    delta(3, { text: "🌧" }),
    { somethingNew: {} },
    start(4, { toolUse: { toolUseId: "a", name: "ls" } }),
    delta(4, { toolUse: { input: "{" } }),
    delta(4, { text: "" }),
    delta(4, { toolUse: { input: "}" } }),
    stop("tool_use"),
    { metadata: { usage: { inputTokens: 7, outputTokens: 2 } } },
  ]);
  const expected = assistant(
    redacted("AAEC"),
    { reasoningContent: { reasoningText: { text: "", signature: "S" } } },
    { citationsContent: { content: [{ text: "Zürich 🌧" }], citations: [citation] } },
    call("a"),
  );

  test("gives the same message wherever it is split", async () => {
    for (const size of [1, 2, 3, 11, 12, 13, 100, stream.length]) {
      const session = await open();
      const step = await session.send(() => inPieces(stream, size), { say: "Go." });
      assert.deepEqual([step.text, step.usage.input, await lastMessage(session)], ["Zürich 🌧", 7, expected]);
    }
  });

  test("may have headers of every type", async () => {
    const lengths = { 0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16 };
    const typed = Object.entries(lengths).map(([type, length]) => [
      `h${type}`,
      [Number(type), ...Buffer.alloc(length, 9)],
    ]);
    const headers = { ...Object.fromEntries(typed), blob: [6, 0, 2, 9, 9], ":event-type": "messageStop" };
    const body = Buffer.concat([framed([delta(0, { text: "Hi." })]), rawFrame(headers, '{"stopReason":"end_turn"}')]);
    assert.equal((await (await open()).send(() => new Response(body), { say: "Go." })).stop, "complete");
  });

  const short = framed([delta(0, { text: "Hi." }), stop()]);

  test("fails if any byte of it is changed, or it ends early", async () => {
    const session = await open();
    await session.append(user("Go."));
    for (let at = 1; at < short.length; at++) {
      await failsWith(
        "invalid_response",
        session.send(() => new Response(short.with(at, short[at] ^ 4))),
      );
      await failsWith(
        "provider_error",
        session.send(() => new Response(short.subarray(0, at))),
      );
    }
    assert.deepEqual(bodyOf(await session.prepare()).messages.length, 1);
  });

  const malformed = {
    "a payload above the limit": prelude(25 << 20, 0),
    "headers above the limit": prelude(1 << 20, 200 << 10),
    "headers that are longer than their frame": prelude(16, 1),
    "a length of nothing": prelude(0, 0),
    "a header that is cut": rawFrame({ a: [7, 0, 9] }, "{}"),
    "a payload that is no JSON": rawFrame({ ":event-type": "metadata" }, "{"),
  };
  for (const [name, frame] of Object.entries(malformed)) {
    test(`fails at once on ${name}`, { timeout: 30_000 }, async () => {
      const endless = new ReadableStream({ start: (controller) => controller.enqueue(frame) });
      const { message } = await failsWith(
        "invalid_response",
        (await open()).send(() => new Response(endless), { say: "Go." }),
      );
      assert.match(message, /A frame of the event stream/);
    });
  }
});
