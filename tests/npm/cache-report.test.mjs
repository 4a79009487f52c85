import assert from "node:assert/strict";
import { test } from "node:test";
import { filler, openSession, response } from "../support/sessions.mjs";

const MINUTE = 60_000;
const LONG = { ttl: "1h" };

/** A response to a prompt that was read from the cache up to `read`, and written to it up to `all`. */
const answer = ([read, all, { ttl } = {}]) => ({
  ...response("OK."),
  usage: {
    input_tokens: 0,
    cache_read_input_tokens: read,
    cache_creation_input_tokens: all - read,
    cache_creation: { ephemeral_1h_input_tokens: ttl ? all - read : 0 },
    output_tokens: 1,
  },
});

/** A step is a request's `[read, all]`, a pause, settings, or a function of the session and the responses so far. */
async function missesOf(t, steps) {
  t.mock.timers.enable({ apis: ["Date"], now: 1e12 });
  const { log, session } = await openSession({ system: "Be brief.", tools: [{ name: "a" }] });
  await session.append(filler(30));
  const seqs = [];
  for (const step of steps) {
    if (Array.isArray(step)) seqs.push((await session.send(() => answer(step), { say: "Go on." })).seq);
    else if (typeof step === "number") t.mock.timers.tick(step);
    else if (typeof step === "function") await step(session, seqs);
    else await log.open("thread", step);
  }
  const { misses } = await session.cacheReport();
  await session.fork("fork");
  assert.deepEqual(await (await log.open("fork")).cacheReport(), { misses: [] });
  assert.deepEqual(await session.cacheReport({ since: Date.now() + 1 }), { misses: [] });
  return misses.map(({ seq, tokens, cause, cost }) => `#${seqs.indexOf(seq)} ${cause} ${tokens} $${cost}`);
}

const aside = (counts) => (session) => session.aside("Why?", () => answer(counts));
const sent = (counts, options) => (session) => session.send(() => answer(counts), { say: "Go on.", ...options });
const PASSAGES = "All is well at the mill. ".repeat(700);

// A token that is written in place of being read costs 3.75 less 0.30 dollars a million, or 6 less 0.30 for an hour.
// prettier-ignore
const CASES = {
  "requests that extend each other": [[[0, 10_000], [10_000, 12_000], 4 * MINUTE, [12_000, 13_000]], []],
  "a cache that lags a little": [[[0, 100_000], [98_500, 101_000], 9 * MINUTE, [100_500, 102_000]], []],
  "a new system prompt": [[[0, 10_000], { system: "Be long." }, [2000, 11_000], [11_000, 12_000]], ["#1 system 8000 $0.0276"]],
  "a change that lost nothing": [[[0, 10_000], { system: "Be long." }, [10_000, 11_000], [1000, 12_000]], ["#2 unknown 10000 $0.0345"]],
  "new tools, and a prompt too": [[[0, 10_000], { tools: [{ name: "b" }], system: "B." }, [0, 11_000]], ["#1 tools 10000 $0.0345"]],
  "another model": [[[0, 10_000], { model: "claude-opus-4-5" }, [0, 11_000]], ["#1 model 10000 $0.0575"]],
  "a model with no price": [[[0, 10_000], { model: "m", window: 1e5 }, [0, 11_000]], ["#1 model 10000 $undefined"]],
  "a compaction": [[[0, 10_000], (session) => session.compact(), [1000, 3000]], ["#1 compaction 2000 $0.0069"]],
  "a pause": [[[0, 10_000], 6 * MINUTE, [0, 11_000]], ["#1 idle 10000 $0.0345"]],
  "a cache of an hour": [[[0, 10_000, LONG], 30 * MINUTE, [0, 11_000, LONG], 61 * MINUTE, [1000, 12_000, LONG]], ["#1 unknown 10000 $0.057", "#2 idle 10000 $0.057"]],
  "an aside, which no request extends": [[[0, 10_000], aside([10_000, 15_000]), [10_000, 16_000]], []],
  "an aside, which keeps the cache warm": [[[0, 10_000], 4 * MINUTE, aside([10_000, 10_100]), 4 * MINUTE, [0, 11_000]], ["#1 unknown 10000 $0.0345"]],
  "a rewind, which shortens what can be read": [[[0, 10_000], [10_000, 20_000], (session, seqs) => session.rewind(seqs[0]), [10_000, 21_000]], []],
  "a context, which the next request does not hold": [[sent([0, 15_000], { context: PASSAGES }), sent([10_000, 16_000], { context: `${PASSAGES}!` }), [11_000, 17_000]], []],
  "a fallback, and the way back": [[[0, 10_000], sent([0, 14_000], { once: { model: "claude-opus-4-5" } }), [10_000, 15_000]], ["#-1 model 10000 $0.0575"]],
  "a switch to another version": [[[0, 10_000], [10_000, 11_000], (session, seqs) => session.rewind(seqs[0]), [10_000, 30_000], (session, seqs) => session.switchTo(seqs[1] - 1), [11_000, 31_000]], []],
  "a regeneration": [[[0, 10_000], (session, seqs) => session.rewind(seqs[0] - 1), [0, 10_000]], ["#1 unknown 10000 $0.0345"]],
};

for (const [name, [steps, expected]] of Object.entries(CASES))
  test(name, async (t) => assert.deepEqual(await missesOf(t, steps), expected));

test("a host that has no cache has no misses, and a model that could have one has", async () => {
  for (const [model, count] of [
    ["homemade", 0],
    ["claude-sonnet-4-5", 2],
  ]) {
    const { session } = await openSession({ model, window: 1e5 });
    for (const input_tokens of [5000, 6000, 7000])
      await session.send(() => ({ ...response("OK."), usage: { input_tokens } }), { say: "Go on." });
    assert.equal((await session.cacheReport()).misses.length, count);
  }
});

test("a mask is named", async () => {
  const tools = [{ name: "read", run: () => "A line of the file.\n".repeat(300) }];
  const { session } = await openSession({ window: 20_000, maxOutput: 500, tools });
  let last = 0;
  const call = ({ tokens, report }) => ({
    ...answer([report.prefix.stable ? last : 0, (last = tokens)]),
    ...response([{ type: "tool_use", id: `c${tokens}`, name: "read", input: {} }]),
  });
  await session.append({ role: "user", content: "Read on." });
  for (let step = 0; step < 14; step++) await session.runTools((await session.send(call)).calls);
  const { entries } = await session.entries({ type: "mask" });
  assert.ok(entries.length > 0);
  assert.deepEqual(
    (await session.cacheReport()).misses.map(({ seq, cause }) => [seq, cause]),
    entries.map(({ seq }) => [seq + 1, "mask"]),
  );
});
