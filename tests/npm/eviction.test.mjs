// A handle that the engine evicts to save memory goes on as if it had stayed open.
import assert from "node:assert/strict";
import { register } from "node:module";
import { test } from "node:test";
import { Turnlog } from "turnlog";
import { memory_bytes } from "../../dist/generated/turnlog.js";
import {
  bodyTextOf,
  CLAUDE,
  failsWith,
  openSession,
  response,
  textsOf,
  toolUse,
  user,
  watchedStore,
} from "../support/sessions.mjs";

// The entry point for Workers evicts once memory has grown beyond 32 MB.
register("./wasm-imports.mjs", import.meta.url);
await import("../../dist/workerd.js");

const ANSWER_IN_PLACE = /FIRST.*ANSWER.*SECOND/;
const READ = { name: "read", run: () => "ok" };

/** Tests `scenario`, which must have its session evicted. It gets the session, `evict` and a store that can fail. */
function check(name, { options, ...settings }, scenario) {
  test(name, async () => {
    const outage = { isOn: false };
    // Only an opening looks for a snapshot.
    let openings = 0;
    const store = watchedStore((callback) => {
      if (outage.isOn) throw new Error("The store is down.");
      if (callback === "get") openings++;
    });
    const { log, session } = await openSession(settings, { store, ...options });
    /** Calls `next` in the tick in which the eviction begins. */
    async function evict(next = () => {}) {
      // The session is among the older half of these.
      const ballast = await Promise.all([1, 2, 3].map(() => new Turnlog().ephemeral(CLAUDE)));
      // The call after the one that makes memory grow evicts. No gap holds a text as large as the whole memory.
      const text = " ".repeat(Math.max(memory_bytes(), 32 << 20) + 1);
      await failsWith("limit_exceeded", ballast.at(-1).appendCustom("large", text));
      openings = 0;
      const [, result] = await Promise.all([ballast.at(-1).pending(), next()]);
      await Promise.all(ballast.map((each) => each.close()));
      return result;
    }
    await scenario({ log, session, evict, outage });
    assert.ok(openings > 0, "the session was not evicted");
    await session.close();
  });
}

async function askTwice(session) {
  await session.prepare({ say: "FIRST" });
  await session.append(user("SECOND"));
}

const nextRequest = async (session) => bodyTextOf(await session.prepare());

check("an answer stays with its question", {}, async ({ session, evict }) => {
  await askTwice(session);
  await evict();
  await session.appendResponse(response("ANSWER"));
  assert.match(await nextRequest(session), ANSWER_IN_PLACE);
});

check("the state outlives a second eviction", {}, async ({ session, evict }) => {
  await askTwice(session);
  await evict();
  await session.stats();
  await evict();
  await session.appendResponse(response("ANSWER"));
  assert.match(await nextRequest(session), ANSWER_IN_PLACE);
});

check("calls that arrive during the eviction get the state, in order", {}, async ({ session, evict }) => {
  await askTwice(session);
  await evict(() => Promise.all([session.appendResponse(response("ANSWER")), session.append(user("THIRD"))]));
  assert.deepEqual(await textsOf(session), ["FIRST", "SECOND", "ANSWER", "THIRD"]);
  assert.match(await nextRequest(session), ANSWER_IN_PLACE);
});

check("the state outlives a reopening that fails", {}, async ({ session, evict, outage }) => {
  await askTwice(session);
  await evict();
  outage.isOn = true;
  await failsWith("store_failed", session.appendResponse(response("ANSWER")));
  outage.isOn = false;
  await session.appendResponse(response("ANSWER"));
  assert.match(await nextRequest(session), ANSWER_IN_PLACE);
});

check("an admitted call does not become an interrupted one", { tools: [READ] }, async ({ session, evict }) => {
  const { calls } = await session.send(() => response([toolUse("c1", "read")]), { say: "Go." });
  await session.admit(calls[0]);
  await evict();
  assert.equal((await session.runTools(calls)).results[0].outcome, "success");
});

check("messages are still in the dialect that it was opened with", {}, async ({ session, evict }) => {
  await session.prepare({ say: "Hello.", dialect: "gemini", model: "gemini-2.5-pro" });
  await evict();
  await session.append(user("More."));
  assert.equal((await session.transcript()).rows.at(-1).dialect, "anthropic");
});

const warnings = [];
const onEvent = ({ type, message }) => type === "warning" && warnings.push(message);

check("an unknown option is not reported again", { onEvent, options: { colour: 1 } }, async ({ session, evict }) => {
  await evict();
  await session.stats();
  assert.equal(warnings.length, 1);
});

check("a session that was made anew does not get the old one's state", {}, async ({ log, session, evict }) => {
  await askTwice(session);
  await evict();
  await log.delete("thread");
  await (await log.open("thread", CLAUDE)).close();
  await failsWith("session_gone", session.appendResponse(response("ANSWER")));
});

check("the functions that `configure` gave stay", { policy: () => "deny" }, async ({ session, evict }) => {
  await session.configure({ policy: null });
  await evict(() => session.configure({ tools: [READ] }));
  await evict();
  const { calls } = await session.send(() => response([toolUse("c1", "read")]), { say: "Go" });
  assert.equal((await session.runTools(calls)).results[0].outcome, "success");
});
