// Seeded random sessions, for any driver. One is played on a handle that stays in memory, and again on one that is
// evicted between calls. After each step both must agree, and so must a handle that opens the first one afresh.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { answerTo, contentFor, TARGETS, userMessage } from "./random-messages.mjs";
import { breachesOf, HTTP_DIALECTS } from "./provider/index.mjs";

const TOOLS = [{ name: "read" }, { name: "fetch", repeatable: true }, { name: "write", needsApproval: true }];
/** What a call may fail with, given that the steps are random. */
const REFUSALS = [
  "approval_pending",
  "context_overflow",
  "empty_context",
  "provider_error",
  "stale_approval",
  "unknown_call",
  "unknown_entry",
];

export function randomOf(seed) {
  let count = 0;
  const below = (limit) => createHash("sha256").update(`${seed} ${count++}`).digest().readUInt32LE() % limit;
  return { below, chance: (percent) => below(100) < percent, pick: (list) => list[below(list.length)] };
}

/**
 * Each step is given `random`, and `session`, whose `call(name, args)` runs the core's command of that name and gives
 * its result or `{ failed: code }`. A step of several calls relies on what the handle remembers between them.
 */
const STEPS = {
  say({ random, session }) {
    const { dialect } = random.pick(TARGETS);
    return session.call("append", { messages: userMessage(dialect, contentFor(random)), dialect });
  },
  async exchange({ random, session }) {
    const request = await session.call("prepare", { say: "Go on.", ...(random.chance(25) && random.pick(TARGETS)) });
    if (request.failed) return;
    if (random.chance(30)) await STEPS.say({ random, session });
    if (random.chance(15)) await session.call("recover", { error: { status: 400, message: "prompt is too long" } });
    else await session.call("appendResponse", { response: answerTo(request, random).whole });
  },
  async send({ random, session }) {
    const model = (request) => answerTo(request, random);
    await session.call("send", { say: "And then?", ...(random.chance(25) && random.pick(TARGETS)), model });
  },
  async answerCalls({ random, session }) {
    for (const { id: callId, state } of await session.call("pending")) {
      if (state === "needs-approval") await session.call(random.pick(["approve", "approve", "deny"]), { callId });
      await session.call("admit", { callId });
      if (random.chance(85)) await session.call("appendToolResult", { callId, content: contentFor(random) });
    }
  },
  async runTools({ random, session }) {
    const calls = await session.call("pending");
    if (calls.length > 0 && random.chance(40)) await session.call("admit", { callId: calls[0].id });
    await session.call("runTools", { calls, concurrency: 1, tool: () => contentFor(random) });
  },
  async deliver({ random, session }) {
    await session.call("inboxPost", { subagent: "scout", text: `Found ${random.below(1e6)}.` });
    await session.call("inboxDeliver");
  },
  rewind: ({ random, session, head }) => session.call("rewind", { to: Math.max(2, head - random.below(8)) }),
  pin: ({ random, session, head }) => session.call(random.pick(["pin", "unpin"]), { target: head - random.below(2) }),
  compact: ({ session }) => session.call("compact"),
};

/** Those that matter most are drawn more often. */
const DRAWS = [...Object.keys(STEPS), "say", "say", "exchange", "exchange", "send", "send", "answerCalls", "runTools"];

/** All that a handle shows of its session. Nothing is written. */
async function viewOf(session) {
  const request = await session.call("prepare", { dryRun: true });
  if (HTTP_DIALECTS.includes(request.dialect))
    assert.deepEqual(breachesOf(request.dialect, JSON.parse(request.body)), []);
  return {
    request,
    transcript: await session.call("transcript", { limit: 1000 }),
    pending: await session.call("pending"),
    stats: await session.call("stats"),
  };
}

/** Without what differs between any two logs, or is only known less exactly by a handle that was out of memory. */
function comparable(value) {
  const isRandomId = (holder, id) => /^\w{10}\.\d+$/.test(id) || /^(request|tool)-(start|end)$/.test(holder.type);
  function replacer(key, own) {
    const isLeftOut = ["time", "log", "address", "at"].includes(key) || (key === "id" && isRandomId(this, own));
    return isLeftOut ? undefined : own;
  }
  return JSON.parse(JSON.stringify(value, replacer));
}

/** Gives each step's name, the results of its calls, and the view after it. */
async function* play(seed, { steps, lacks = [] }, open) {
  const random = randomOf(seed);
  const settings = { window: 6000, maxOutput: 300, tools: TOOLS, compaction: { background: false } };
  const handle = await open({ ...TARGETS[seed % TARGETS.length], ...settings });
  let [head, results] = [2, []];
  const session = {
    async call(name, args = {}) {
      const result = await handle.call(name, args).catch((error) => {
        if (!REFUSALS.includes(error.code)) throw error;
        return { failed: error.code };
      });
      results.push({ name, result });
      return result;
    },
  };
  const draws = DRAWS.filter((name) => !lacks.includes(name));
  for (let index = 0; index < steps; index++) {
    const name = index === 0 ? "say" : random.pick(draws);
    await STEPS[name]({ random, session, head });
    const step = { name, results: results.splice(0), view: await viewOf(session) };
    [head, results] = [step.view.stats.entries, []];
    yield step;
  }
}

/**
 * `drivers.warm(settings)` and `drivers.evicted(settings)` each make a session, and `drivers.cold()` opens the warm
 * one's. Each gives `{ call }`, and a request has its `body` as text. `lacks` names the steps that the driver has not.
 * What happened is added to the set `seen`.
 */
export async function compareHandles(seed, options, drivers, seen) {
  const evictedSteps = play(seed, options, drivers.evicted);
  let index = 0;
  for await (const warm of play(seed, options, drivers.warm)) {
    const where = `seed ${seed}, step ${index++} (${warm.name})`;
    const { value: evicted } = await evictedSteps.next();
    assertSame(evicted, warm, `${where}: eviction shows`);
    const cold = await drivers.cold();
    const view = await viewOf({
      call: (name, args = {}) => cold.call(name, args).catch(({ code }) => ({ failed: code })),
    });
    // Only the handle that made the last request knows of it.
    assertSame(withoutPrefix(view), withoutPrefix(warm.view), `${where}: a cold handle differs`);
    note(warm, seen);
  }
}

const withoutPrefix = ({ request, ...view }) => ({ ...view, ...request, report: { ...request.report, prefix: null } });

function assertSame(actual, expected, where) {
  try {
    assert.deepEqual(comparable(actual), comparable(expected));
  } catch (error) {
    assert.fail(`${where}\n${error.message}`);
  }
}

function note({ results, view: { request, stats } }, seen) {
  for (const { name, result } of results) seen.add(`${name} ${result.failed ?? result.stop ?? "done"}`);
  seen.add(request.dialect);
  if (stats.compactions > 0) seen.add("compaction");
  if (request.body?.includes("iVBOR")) seen.add("image");
  if (request.body?.includes("JVBER")) seen.add("document");
}

/** Fails unless the sessions have come to all that every driver can do, and to `more`. */
export function assertReached(seen, more = []) {
  const calls = ["appendResponse calls", "appendToolResult done", "approve done", "rewind done", "recover done"];
  const wanted = [...TARGETS.map(({ dialect }) => dialect), "compaction", "image", "document", ...calls, ...more];
  assert.deepEqual(
    wanted.filter((what) => !seen.has(what)),
    [],
  );
}
