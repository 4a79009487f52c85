// `configure` changes an open handle. eviction.test.mjs and scope.test.mjs have cases too.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setImmediate } from "node:timers/promises";
import {
  assistant,
  bodyOf,
  failsWith,
  filler,
  gate,
  openSession,
  response,
  textsOf,
  toolUse,
  user,
  watchedStore,
} from "../support/sessions.mjs";

const saying = (text, name = "say") => ({ name, run: () => text });

/** Has the model call the tool, and gives its result. */
async function resultOf(session, name = "say") {
  await session.append([user("Go"), assistant([toolUse("c", name)])]);
  await session.runTools(["c"]);
  return (await textsOf(session)).at(-1);
}

test("data is recorded once, and reaches the next request of any handle", async () => {
  const { log, session } = await openSession({ system: "Old", maxOutput: 100 });
  const { seq, settings } = await session.configure({ system: "New", maxOutput: null });
  assert.deepEqual(settings, (await session.stats()).settings);
  assert.equal(settings.maxOutput, undefined);
  assert.equal((await session.configure({ system: "New", policy: () => "allow" })).seq, seq);
  assert.match(JSON.stringify(bodyOf(await (await log.open("thread")).prepare({ say: "Hi" })).system), /New/);
});

test("a function that is left out stays, and null removes it", async () => {
  const { session } = await openSession({ tools: [saying("old")] });
  for (const [change, result] of [
    [{ policy: () => "deny" }, /denied/],
    [{ tools: [saying("new")], policy: undefined }, /denied/],
    [{ policy: null }, /^new$/],
    [{ tools: [saying("other", "other")] }, /no tool named/],
    [{ tools: [{ ...saying("gated"), needsApproval: () => assert.fail("asked") }] }, /asked/],
    [{ tools: null }, /no tool named/],
  ]) {
    await session.configure(change);
    assert.match(await resultOf(session), result);
  }
});

test("a listener and a summariser can come and go", async () => {
  const [{ session }, heard] = [await openSession(), []];
  await session.configure({ onEvent: ({ type }) => heard.push(type), summarize: () => "In short." });
  await session.append(filler(40));
  assert.equal((await session.compact()).status, "applied");
  assert.ok(heard.includes("entry") && heard.includes("request-end"));
  await session.configure({ onEvent: null });
  await session.append(user("Unheard"));
  assert.equal(heard.at(-1), "compaction-end");
});

describe("a change that is refused changes nothing", () => {
  for (const [name, code, bad] of [
    ["a bad value", "invalid_argument", { window: -1 }],
    ["a misspelt name", "invalid_argument", { sytem: "New" }],
    ["no function", "invalid_argument", { countTokens: 7 }],
    ["a model with no known window", "unknown_model", { model: "mystery" }],
    ["a tool that the provider would refuse", "invalid_argument", { tools: [saying("new"), saying("", "a b")] }],
    ["a store that fails", "store_failed", { system: "Down" }],
  ]) {
    test(name, async () => {
      const store = watchedStore((_, { records }) => /Down/.test(records) && assert.fail("down"));
      const { session } = await openSession({ tools: [saying("old")] }, { store });
      const before = await session.stats();
      await failsWith(code, session.configure({ tools: [saying("new")], policy: () => "deny", ...bad }));
      assert.deepEqual(await session.stats(), before);
      assert.equal(await resultOf(session), "old");
    });
  }
});

test("calls that are not awaited see the changes before them, and none after", async () => {
  const { session } = await openSession({ tools: [saying("old", "a")] }, { store: watchedStore(() => setImmediate()) });
  await session.append([user("Go"), assistant(["a", "b", "c"].map((name) => toolUse(name, name)))]);
  await Promise.all([
    session.runTools(["a"]),
    session.configure({ tools: [saying("second", "b")] }),
    session.configure({ window: -1, policy: () => "deny" }).catch(() => {}),
    session.runTools(["b"]),
    session.configure({ tools: [saying("third", "c")] }),
    session.runTools(["c"]),
  ]);
  assert.deepEqual((await textsOf(session)).slice(-3).sort(), ["old", "second", "third"]);
  const last = session.configure({ system: "Last" });
  await session.close();
  await last;
  await failsWith("session_closed", session.configure({}));
});

test("a tool may change the tools, and the calls queued behind it still run", async () => {
  const load = {
    name: "load",
    run: () => session.configure({ tools: [saying("new", "loaded")] }).then(() => "Loaded"),
  };
  const { session } = await openSession({ tools: [load, saying("old")] });
  await session.append([user("Go"), assistant([toolUse("a", "load"), toolUse("b", "say")])]);
  await session.runTools(["a", "b"], { concurrency: 1 });
  assert.deepEqual((await textsOf(session)).slice(-2), ["Loaded", "old"]);
  assert.equal(await resultOf(session, "loaded"), "new");
});

test("an answer under way is stored, and heard by the listener that it began with", async () => {
  const [asked, answer, heard] = [gate(), gate(), []];
  const { session } = await openSession({ onEvent: ({ type }) => /request/.test(type) && heard.push(type) });
  const sending = session.send(() => asked.open() ?? answer, { say: "Hi" });
  await asked;
  await session.configure({ dialect: "openai-chat", model: "gpt-5", onEvent: null });
  answer.open(response("Hello"));
  assert.equal((await sending).text, "Hello");
  assert.deepEqual(heard, ["request-start", "request-end"]);
  assert.equal(bodyOf(await session.prepare({ say: "Again" })).messages[1].content, "Hello");
});

describe("a `send` that is under way stays with its model", () => {
  const OTHER = { dialect: "openai-chat", model: "gpt-5" };
  const tooLong = () => Promise.reject({ status: 400, message: "prompt is too long: 9000 tokens > 6000 maximum" });
  for (const [name, settings, first, options] of [
    ["after a pause", {}, () => ({ ...response("Wait."), stop_reason: "pause_turn" })],
    ["after a refusal", {}, tooLong, { model: "claude-sonnet-4-5" }],
    ["after a summary", { window: 6000, maxOutput: 500 }, () => response("In short.")],
  ]) {
    test(name, async () => {
      const [{ session }, models] = [await openSession(settings), []];
      await session.append(filler(70));
      async function call({ model, purpose }) {
        if (purpose === "turn") models.push(model);
        if ((await session.stats()).settings.model === OTHER.model) return response("Done.");
        await session.configure(OTHER);
        return first();
      }
      assert.match((await session.send(call, { say: "Go", ...options })).text, /Done/);
      assert.deepEqual([...new Set(models)], ["claude-sonnet-4-5"]);
      assert.equal((await session.prepare({ say: "Next" })).model, OTHER.model);
    });
  }
});
