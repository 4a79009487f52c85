// Random sessions through the package's own driver, in memory and evicted between calls.
import assert from "node:assert/strict";
import { register } from "node:module";
import { test } from "node:test";
import { assertReached, compareHandles } from "../support/random-sessions.mjs";

register("./memory-gauge.mjs", import.meta.url);
const { gauge } = await import("../../dist/generated/turnlog.js");
const { Turnlog } = await import("turnlog");
const { bodyTextOf, CLAUDE, watchedStore } = await import("../support/sessions.mjs");

const SEEDS = Number(process.env.TURNLOG_SEEDS ?? 5);
// Beyond this, each growth of the engine's memory evicts the older half of the idle sessions.
gauge.bytes = 256 << 20;
const spare = await new Turnlog().ephemeral(CLAUDE);

const serverSent = (event) => Buffer.from(`data: ${JSON.stringify(event)}\n\n`);

/** An answer in the form that a function gives it to `send`. */
function delivered({ whole, events, frame = serverSent, delivery, ending }, controller) {
  async function* pieces() {
    const body = Buffer.concat(events.map(frame));
    if (delivery === "events") yield* events;
    else for (let at = 0; at < body.length; at += 1001) yield body.subarray(at, at + 1001);
    if (ending === "throw") throw new Error("The socket was closed.");
    if (ending === "abort") await new Promise(() => controller.abort());
  }
  if (delivery === "whole") return whole;
  return delivery === "events" ? pieces() : new Response(ReadableStream.from(pieces()));
}

const plain = ({ dialect, model, tokens, headers, report, basis, body }) => {
  return { dialect, model, tokens, headers, report, basis, body: bodyTextOf({ body }) };
};

/** Opens a session, and gives it the form that `compareHandles` takes. `before` precedes each call. */
async function handleOn(store, { tools, ...settings }, before = () => {}) {
  let tool;
  const session = await new Turnlog({ store }).open("thread", {
    ...settings,
    ...(tools && { tools: tools.map((declared) => ({ ...declared, run: () => tool() })) }),
  });
  const calls = {
    append: ({ messages, dialect }) => session.append(messages, { dialect }),
    prepare: async (options) => plain(await session.prepare(options)),
    appendResponse: ({ response }) => session.appendResponse(response),
    recover: ({ error }) => session.recover(error),
    async send({ model, ...options }) {
      const [controller, requests, events] = [new AbortController(), [], []];
      const call = (request) => (requests.push(plain(request)), delivered(model(request), controller));
      const onEvent = (event) => events.push(event);
      return { ...(await session.send(call, { ...options, signal: controller.signal, onEvent })), requests, events };
    },
    runTools: ({ calls, tool: run, ...options }) => ((tool = run), session.runTools(calls, options)),
    appendToolResult: ({ callId, content }) => session.appendToolResult(callId, content),
    inboxPost: (result) => session.inbox.post(result),
    inboxDeliver: () => session.inbox.deliver(),
  };
  async function call(name, args) {
    await before();
    return calls[name] ? calls[name](args) : session[name](args.callId ?? args.to ?? args.target ?? args);
  }
  return { session, call };
}

/** Only an opening looks for a snapshot. */
function countingStore() {
  const store = watchedStore(
    (callback, { name }) => void (store.openings += callback === "get" && name === "snapshot"),
  );
  return Object.assign(store, { openings: 0 });
}

test("a random session is the same in memory, evicted between its calls, and opened afresh", async () => {
  const seen = new Set();
  for (let seed = 0; seed < SEEDS; seed++) {
    const [first, second] = [countingStore(), countingStore()];
    let warm, evicted, cold;
    let [evictions, colds] = [0, 0];
    // The warm session is busy as memory is found to have grown, so the evicted one is the older of two that are idle.
    async function evict() {
      await cold?.session.close();
      await spare.stats();
      gauge.bytes++;
      await warm.session.entries({ limit: 1 });
      evictions++;
    }
    const drivers = {
      warm: async (settings) => (warm = await handleOn(first, settings)),
      evicted: async (settings) => (evicted = await handleOn(second, settings, evict)),
      cold: async () => (colds++, (cold = await handleOn(first, {}))),
    };
    await compareHandles(seed, { steps: 40 }, drivers, seen);
    assert.deepEqual([first.openings, second.openings], [1 + colds, 1 + evictions], "who has been evicted");
    await Promise.all([warm, evicted, cold].map(({ session }) => session.close()));
  }
  assertReached(seen, ["send calls", "send aborted", "send provider_error", "runTools done"]);
});
