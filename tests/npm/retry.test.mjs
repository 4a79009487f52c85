// The option `idempotencyKey`. tests/host/retry.test.mjs puts it to every write.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { memoryStore, Turnlog } from "turnlog";
import { CLAUDE, response, toolLoop, user } from "../host/conversations.mjs";

const key = { idempotencyKey: "k" };
const texts = async (session) => (await session.transcript()).rows.map(({ text }) => text);

/** A store whose process dies, as far as its callers can tell, once `appends` more batches have landed. */
function dying(store, appends) {
  const guarded =
    (name) =>
    async (...args) => {
      if (appends === 0) throw new Error("dead");
      const result = await store[name](...args);
      if (name === "append" && --appends === 0) throw new Error("dead");
      return result;
    };
  return { ...store, ...Object.fromEntries(["read", "append", "get", "put"].map((name) => [name, guarded(name)])) };
}

const WRITES = {
  "prepare, which compacts": (session) => session.prepare({ say: "Next.", window: 6000, maxOutput: 500, ...key }),
  fork: (session) => session.fork("copy", key),
  rewind: (session) => session.rewind(5, key),
  appendResponse: (session) => session.appendResponse(response({ type: "text", text: "Hi." }), key),
};

for (const [name, write] of Object.entries(WRITES)) {
  test(`${name}: a retry finishes what a killed attempt began, after whichever batch`, async () => {
    const outcomes = [];
    for (const appends of [Infinity, 1, 2, 3, 4]) {
      const store = memoryStore();
      const log = new Turnlog({ store });
      const session = await log.open("work", CLAUDE);
      await session.append(toolLoop(40));
      await write(await new Turnlog({ store: dying(store, appends) }).open("work")).catch(() => {});
      await session.appendCustom("meanwhile", null);
      const answer = await write(session);
      const copy = name === "fork" && (await texts(await log.open("copy", {}, { create: false })));
      outcomes.push([answer.params ?? answer, await texts(session), copy]);
    }
    for (const outcome of outcomes) assert.deepEqual(outcome, outcomes[0]);
  });
}

test("a slow attempt at prepare does not close the calls that answer a faster one", async () => {
  const log = new Turnlog({ store: memoryStore() });
  let ask, giveSummary;
  const asked = new Promise((resolve) => (ask = resolve));
  const summary = new Promise((resolve) => (giveSummary = resolve));
  const summarize = () => (ask(), summary);
  const slow = await log.open("work", { ...CLAUDE, window: 6000, maxOutput: 500, summarize });
  await slow.append(toolLoop(40));
  const late = slow.prepare({ say: "Next.", ...key });
  await asked;

  const fast = await log.open("work");
  const request = await fast.prepare({ say: "Next.", ...key });
  await fast.appendResponse(response({ type: "tool_use", id: "c1", name: "read", input: {} }), { request });
  giveSummary("They read modules.");
  assert.deepEqual((await late).params, request.params);
  assert.deepEqual(
    (await fast.pending()).map(({ id }) => id),
    ["c1"],
  );
});

test("appends that are not awaited land in order and before a close, with keys or without", async () => {
  const log = new Turnlog({ store: memoryStore() });
  const session = await log.open("work", CLAUDE);
  const words = ["a", "b", "c", "d"];
  const appends = words.map((word, at) => session.append(user(word), at % 2 ? {} : { idempotencyKey: word }));
  await Promise.all([...appends, session.close()]);
  assert.deepEqual(await texts(await log.open("work")), words);
});

test("a key is found far back in a long log, with every cache lost", async () => {
  const store = memoryStore();
  const session = await new Turnlog({ store }).open("work", CLAUDE);
  const first = await session.append(user("One."), key);
  await session.append(Array.from({ length: 2500 }, (_, at) => user(`${at}`)));
  const cold = await new Turnlog({ store: { ...store, get: () => undefined } }).open("work");
  assert.deepEqual(await cold.append(user("One."), key), first);
});

test("imports go on past receipts, and an export carries them along", async () => {
  const log = new Turnlog({ store: memoryStore() });
  const first = await log.import(toolLoop(1), "work", key);
  assert.equal((await log.import(toolLoop(2), "work", { idempotencyKey: "longer" })).added, 4);
  assert.deepEqual(await log.import(toolLoop(1), "work", key), first);
  const exported = await log.export("work");
  for (let attempt = 0; attempt < 2; attempt++) await log.import(exported, "copy", key);
  const [original, copy] = await Promise.all(["work", "copy"].map(async (name) => (await log.open(name)).entries()));
  assert.deepEqual(copy.entries.slice(1), original.entries.slice(1));
});

test("a retry after a redaction brings nothing back", async () => {
  const log = new Turnlog({ store: memoryStore() });
  const session = await log.open("work", CLAUDE);
  const say = () => session.prepare({ say: "My password is swordfish.", ...key });
  await say();
  await session.append(user("Forget it."));
  await session.redact({ text: "swordfish" });
  assert.match(JSON.stringify((await say()).params.messages), /My password is \[redacted\]/);
  assert.doesNotMatch(await log.export("work"), /swordfish/);
});

test("a key that cannot work is refused, or ignored with a warning", async () => {
  const log = new Turnlog({ store: memoryStore() });
  const warnings = [];
  const onEvent = (event) => event.type === "warning" && warnings.push(event.message);
  const session = await log.open("work", { ...CLAUDE, onEvent });
  for (const options of [{ idempotencyKey: "" }, { idempotencyKey: 5 }, { idempotency_key: "k" }]) {
    await assert.rejects(session.append(user("Hi."), options), { code: "invalid_argument" });
  }
  const elsewhere = await log.open("other", CLAUDE, { history: [] });
  await assert.rejects(elsewhere.setTitle("Work", key), { code: "invalid_argument" });
  await session.runTools([], key);
  assert.match(warnings.join(), /`runTools` ignored .*idempotencyKey/);
});

test("an export with receipts imports whole, and their keys mean nothing in the copy", async () => {
  const log = new Turnlog({ store: memoryStore() });
  await log.import(readFileSync(new URL("../stores/exports/receipts.jsonl", import.meta.url)), "work");
  const session = await log.open("work");
  assert.equal((await session.entries({ type: "receipt" })).entries.length, 1);
  await session.append(user("Again."), key);
  assert.deepEqual(await texts(session), ["Hello.", "Again."]);
});
