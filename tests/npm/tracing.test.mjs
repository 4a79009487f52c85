// The events for tracing: every start has its end, and none holds what was said.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assistant, filler, gate, openSession, response, toolUse, user } from "../support/sessions.mjs";
import { spansOf } from "../support/spans.mjs";
import { compile } from "../support/typescript.mjs";

async function traced(settings, play) {
  const events = [];
  const { session } = await openSession({ ...settings, onEvent: (event) => events.push(event) });
  await play(session).catch(() => {});
  await session.close();
  const spans = spansOf(events);
  assert.doesNotMatch(JSON.stringify(spans), /secret/);
  return spans;
}

const refusal = (status, message, code) => Promise.reject(Object.assign(new Error(message), { status, code }));
const usage = { input_tokens: 10, cache_read_input_tokens: 30, output_tokens: 5 };
const answer = () => ({ ...response("A secret."), model: "claude-sonnet-4-5-20250929", usage });
const sending = (call, options) => (session) => session.send(call, { say: "A secret?", ...options });
const brief = ({ purpose, stop, error, status }) => [purpose, stop, error, status].filter(Boolean).join(" ");

test("a request's end has its model and its usage, on a call's own listener too", async () => {
  const events = [];
  const step = await sending(answer, { onEvent: (event) => events.push(event) })((await openSession()).session);
  const models = { model: "claude-sonnet-4-5", responseModel: "claude-sonnet-4-5-20250929" };
  assert.deepEqual(spansOf(events), [
    { purpose: "turn", dialect: "anthropic", ...models, stop: "complete", usage: step.usage },
  ]);
  assert.equal(step.usage.input, 40);
});

describe("a request ends", () => {
  async function* broken() {
    yield { type: "message_start", message: { ...response([]), usage } };
    throw new RangeError("a secret");
  }
  const aborted = (session) => {
    const controller = new AbortController();
    return sending(() => controller.abort() ?? gate(), { signal: controller.signal })(session);
  };
  const retried = async (session) => {
    const replies = [() => refusal(400, "prompt is too long: 9000 tokens > 6000 maximum")];
    await session.append(filler(70));
    await sending(() => (replies.shift() ?? answer)())(session);
  };
  const compacting = (session) => session.append(filler(40)).then(() => session.compact());
  const slow = { summarize: gate, compaction: { timeoutMs: 5 } };
  for (const [name, settings, play, expected] of [
    ["as an aside", {}, (session) => session.aside("A secret?", answer), ["aside complete"]],
    ["in a refusal", {}, sending(() => refusal(429, "a secret", "rate_limit")), ["turn error rate_limit 429"]],
    ["with a sentence as its code", {}, sending(() => refusal(500, "Down", "a secret")), ["turn error 500 500"]],
    ["in a bug", {}, sending(() => undefined.secret), ["turn error TypeError"]],
    ["in no response", {}, sending(() => "A secret."), ["turn error invalid_response"]],
    ["in a broken stream", {}, sending(broken), ["turn error RangeError"]],
    ["in an abort", {}, aborted, ["turn aborted"]],
    [
      "before its retry",
      { summarize: () => "A secret." },
      retried,
      ["turn error 400 400", "summary complete", "turn complete"],
    ],
    ["in a summary's time-out", slow, compacting, ["summary error timeout"]],
  ]) {
    test(name, async () => assert.deepEqual([...new Set((await traced(settings, play)).map(brief))], expected));
  }
});

test("tools that run side by side under one id each have their end, and a refused call has no start", async () => {
  const controller = new AbortController();
  const tools = [
    { name: "hangs", run: gate },
    {
      name: "late",
      timeoutMs: 5,
      run: (_, { signal }) => ((signal.onabort = () => setTimeout(() => controller.abort())), gate()),
    },
    { name: "throws", run: () => assert.fail("a secret") },
    { name: "works", run: async () => "A secret." },
    { name: "denied", policy: "deny", run() {} },
  ];
  const spans = await traced({ tools }, async (session) => {
    await session.append([user("Go"), assistant(tools.map(({ name }) => toolUse("c", name, { secret: 1 })))]);
    await session.runTools(await session.pending(), { signal: controller.signal });
  });
  assert.deepEqual(
    spans.map(({ name, callId, outcome }) => `${name} ${callId} ${outcome}`),
    ["hangs c interrupted", "late c timeout", "throws c error", "works c success"],
  );
});

test("a listener of the first release may still switch over every type", () => {
  const types = "entry warning text reasoning call compaction-start compaction-end mask progress".split(" ");
  return compile({
    "listeners.ts": `import { type AnyEvent, Turnlog } from "turnlog";
      await new Turnlog().ephemeral({ onEvent(event) {
        switch (event.type) { ${types.map((type) => `case "${type}":`).join(" ")} return; default: event satisfies never; }
      } });
      await new Turnlog().ephemeral({ onEvent: (event: AnyEvent) => event.type === "request-end" && event.usage?.input });`,
  });
});
