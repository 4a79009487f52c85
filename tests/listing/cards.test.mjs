// What a listing shows and filters by, and what that costs.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import { memoryStore, Turnlog } from "turnlog";
import { fileStore } from "turnlog/file";
import { root, temporaryFolder } from "../support/environment.mjs";
import { assistant, CLAUDE, failsWith, response, storeOf, toolUse, user } from "../support/sessions.mjs";
import { fixtureStores } from "../stores/support/fixture-stores.mjs";
import { cardsIn, counted, DAY, everyCard, firstRelease, say, START, stopClock, threadsOf } from "./support.mjs";

const cardOf = async (log, thread) => (await log.list()).sessions.find(({ address }) => address.thread === thread);
const timesOf = async (log, thread) => {
  const { createdAt, lastMessageAt, time } = await cardOf(log, thread);
  return [createdAt, lastMessageAt, time].map((at) => (at - START) / DAY);
};

const NO_MESSAGES = {
  "a title": (session) => session.setTitle("Title"),
  meta: (session) => session.setMeta({ user: "ada" }),
  "a setting": (session) => session.configure({ system: "Be brief." }),
  "a custom entry": (session) => session.appendCustom("note", 1),
  "a pin": (session) => session.pin(3),
  "a rewind": (session) => session.rewind(3),
  "the end of a turn": (session) => session.endTurn(),
};

for (const [name, write] of Object.entries(NO_MESSAGES)) {
  test(`${name} moves the time of the last write alone, and the next message moves both`, async (t) => {
    const [at, { store, during }] = [stopClock(t), counted()];
    const log = new Turnlog({ store });
    const session = await say(log, "a");
    at(DAY);
    await session.append([assistant("Hello"), user("Go on.")]);
    at(2 * DAY);
    await write(await log.open("a"));
    assert.deepEqual(await during(() => timesOf(log, "a")), { result: [0, 1, 2], calls: { list: 1 } });
    at(3 * DAY);
    await session.append(user("Again"));
    assert.deepEqual(await during(() => timesOf(log, "a")), { result: [0, 3, 3], calls: { list: 1 } });
  });
}

test("an import, a fork and a redaction keep the conversation's times and its meta", async (t) => {
  const [at, log] = [stopClock(t), new Turnlog({ store: memoryStore() })];
  const session = await say(log, "a");
  await session.setMeta({ note: "a secret word" });
  at(DAY);
  await session.append(assistant("a secret word"));
  at(5 * DAY);
  await session.fork("fork");
  await log.import(await log.export("a"), "restored");
  const line = (type, content, day) => {
    const timestamp = new Date(START + day * DAY).toISOString();
    return JSON.stringify({
      type,
      uuid: type,
      parentUuid: day ? "user" : null,
      sessionId: "s",
      timestamp,
      message: content,
    });
  };
  await log.import([line("user", user("Hi"), 0), line("assistant", response("Hello"), 1)].join("\n"), "imported");
  for (const thread of ["fork", "restored", "imported"])
    assert.deepEqual(await timesOf(log, thread), [0, 1, 5], thread);
  for (const thread of ["fork", "restored"])
    assert.deepEqual((await cardOf(log, thread)).meta, { note: "a secret word" });
  // In the same millisecond as the import.
  await say(log, "restored");
  assert.deepEqual(await timesOf(log, "restored"), [0, 5, 5]);

  await session.redact({ text: "secret" });
  assert.deepEqual(await timesOf(log, "a"), [0, 1, 1]);
  assert.deepEqual((await cardOf(log, "a")).meta, { note: "a [redacted] word" });
  await session.append(user("More"));
  assert.deepEqual(await timesOf(log, "a"), [0, 5, 5]);
});

test("a session of custom entries alone is as new as the last of them", async (t) => {
  const [at, log] = [stopClock(t), new Turnlog({ store: memoryStore() })];
  const session = await log.open("lines");
  at(DAY);
  await session.setTitle("Lines");
  assert.deepEqual(await timesOf(log, "lines"), [0, 0, 1]);
  at(2 * DAY);
  await session.appendCustom("line", {});
  assert.deepEqual(await timesOf(log, "lines"), [0, 2, 2]);
});

test("meta replaces the one before, outlives a rewind, and is checked", async () => {
  const log = new Turnlog({ store: memoryStore() });
  const session = await say(log, "a");
  assert.deepEqual([(await cardOf(log, "a")).meta, await session.meta()], [{}, { meta: {} }]);
  await session.setMeta({ user: "ada", tags: ["x"] });
  await session.setMeta({ user: "bob" });
  await session.rewind(3);
  await session.setTitle("Title");
  for (const bad of [undefined, null, "text", [1], 7]) await failsWith("invalid_argument", session.setMeta(bad));
  await failsWith("limit_exceeded", session.setMeta({ text: "x".repeat(8192) }));
  await failsWith("invalid_argument", log.list({}, { meta: "bob" }));
  assert.deepEqual((await cardOf(log, "a")).meta, { user: "bob" });
  assert.deepEqual(await (await log.open("a")).meta(), { meta: { user: "bob" } });

  const elsewhere = await log.open("b", CLAUDE, { history: [user("Hi")] });
  await elsewhere.setMeta({ user: "eve" });
  assert.deepEqual((await cardOf(log, "b")).meta, { user: "eve" });
});

test("on files, the largest card is listed, and a tool loop writes no card", async () => {
  const folder = temporaryFolder();
  const log = new Turnlog({ store: fileStore(folder) });
  const tools = [{ name: "read", parameters: { type: "object" }, run: () => "text" }];
  const session = await say(log, "a", { tools });
  await session.setTitle("\u0001".repeat(4096));
  await session.setMeta({ q: '"'.repeat(4092) });
  await session.append(user("Begin."));
  const before = cardsIn(folder);
  for (let turn = 0; turn < 5; turn++) {
    const reopened = await log.open("a", { tools });
    await reopened.runTools((await reopened.send(() => response([toolUse(`call${turn}`, "read")]))).calls);
    await reopened.send(() => response("Done."));
    await reopened.append(user("Next."));
    await reopened.close();
  }
  assert.equal(cardsIn(folder), before);
  assert.equal((await cardOf(log, "a")).meta.q.length, 4092);
});

test("what the first release writes after us is seen", async (t) => {
  const [at, store] = [stopClock(t), memoryStore()];
  const [log, old] = [new Turnlog({ store }), firstRelease(store)];
  await (await say(log, "a")).setMeta({ user: "ada" });
  const steps = [
    [() => say(old, "a"), [0, 1, 1]],
    [() => say(old, "a"), [0, 2, 2]],
    [async () => (await old.open("a")).setTitle("Old"), [0, 2, 3]],
    [() => old.open("a", { system: "Old" }), [0, 2, 4]],
    [() => say(log, "a"), [0, 5, 5]],
  ];
  for (const [day, [step, times]] of steps.entries()) {
    at((day + 1) * DAY);
    await step();
    assert.deepEqual(await timesOf(log, "a"), times);
    assert.deepEqual((await cardOf(log, "a")).meta, { user: "ada" });
  }
});

test("a seeded history of two writers and a listing always shows the last message's time", async (t) => {
  const at = stopClock(t);
  for (let seed = 1; seed <= 30; seed++) {
    let state = seed * 7919;
    const random = (count) => (state = (state * 48_271) % 2_147_483_647) % count;
    const log = new Turnlog({ store: memoryStore() });
    let [offset, lastMessageAt] = [0, at(0)];
    const handles = [await say(log, "a"), await log.open("a")];
    for (let step = 0; step < 25; step++) {
      const now = at((offset += [0, 1, 59_999, 60_000, DAY][random(5)]));
      const [which, writes] = [random(2), Object.values(NO_MESSAGES)];
      if (random(4) === 0) handles[which] = await log.open("a");
      const write = writes[random(writes.length * 2)];
      await (write ? write(handles[which]) : handles[which].append(user(`Step ${step}`)));
      if (!write) lastMessageAt = now;
      if (random(2)) assert.equal((await cardOf(log, "a")).lastMessageAt, lastMessageAt, `seed ${seed}, step ${step}`);
    }
  }
});

for (const { file, options, start } of fixtureStores.slice(0, 3)) {
  test(`the first release's ${file} gets its times from its entries`, options, async (t) => {
    const { store, stop } = await start(gunzipSync(readFileSync(join(root, `tests/stores/fixtures/v1/${file}.gz`))));
    t.after(() => stop?.());
    const { tenant } = JSON.parse(readFileSync(join(root, "tests/stores/fixtures/v1/expected.json")));
    const log = new Turnlog({ store });
    // Written to before any listing, on top of a snapshot that has no facts.
    const [first] = (await store.list({ scope: { tenant }, limit: 1 })).cards;
    await (await log.open(JSON.parse(first.card).address)).setMeta({ seen: true });
    const { sessions } = await log.list({ tenant });
    assert.deepEqual(
      sessions.map(({ meta }) => meta),
      [{ seen: true }, {}, {}, {}],
    );
    for (const { address, createdAt, lastMessageAt } of sessions) {
      const { entries } = await (await log.open(address)).entries({ limit: 10_000 });
      const last = entries.findLast(({ type }) => type === "message" || type === "delivery");
      const times = entries.map(({ time }) => time).filter(Boolean);
      assert.deepEqual([createdAt, lastMessageAt], [Math.min(...times), last.time]);
    }
    assert.deepEqual((await log.list({ tenant })).sessions, sessions);
  });
}

test("filters page without a gap or a repeat, and make no call for each of 2,000 sessions", async (t) => {
  const [at, inner] = [stopClock(t), memoryStore()];
  const [writer, old, { store, during }] = [new Turnlog({ store: inner }), firstRelease(inner), counted(inner)];
  const all = [];
  for (let index = 0; index < 2000; index++) {
    // Neighbours share their time.
    const lastMessageAt = at((index >> 1) * 1000);
    const [thread, isOld, parent] = [`t${index}`, index % 10 === 0, index % 3 ? undefined : "root"];
    const session = await say(isOld ? old : writer, thread, { parent });
    const meta = isOld || index % 7 ? {} : { rare: index % 700 === 7, id: 2 ** 52 + index, nested: { a: 1, b: 2 } };
    if (meta.id) await session.setMeta(meta);
    await session.close();
    all.push({ thread, parent, meta, lastMessageAt });
  }
  const log = new Turnlog({ store });
  const first = await during(() => log.list({}, { meta: { absent: 1 } }));
  assert.deepEqual(first.result, { sessions: [], cursor: null, damaged: 0 });
  assert.equal(first.calls.setCard, 200);

  const order = threadsOf(await everyCard(log, {}, { limit: 1000 }));
  const cases = [
    [{ meta: { rare: true } }, ({ meta }) => meta.rare],
    [{ meta: { id: 2 ** 52 + 7 } }, ({ thread }) => thread === "t7"],
    [{ meta: { rare: false, nested: { b: 2, a: 1 } } }, ({ meta }) => meta.rare === false],
    [{ meta: { id: null }, roots: true }, ({ meta, parent }) => !meta.id && !parent],
    [{ olderThan: START + 40_000 }, ({ lastMessageAt }) => lastMessageAt < START + 40_000],
  ];
  for (const [filter, takes] of cases) {
    const wanted = new Set(all.filter(takes).map(({ thread }) => thread));
    for (const limit of [wanted.size < 100 ? 1 : 37, 100, 10_000]) {
      const found = [];
      for (let cursor; cursor !== null;) {
        const { result, calls } = await during(() => log.list({}, { ...filter, limit, cursor }));
        assert.deepEqual(Object.keys(calls), ["list"]);
        assert.ok(calls.list <= 4, `${calls.list} calls`);
        cursor = result.cursor;
        assert.ok(result.sessions.length === limit || (cursor === null && result.sessions.length < limit));
        found.push(...threadsOf(result.sessions));
      }
      assert.deepEqual(
        found,
        order.filter((thread) => wanted.has(thread)),
      );
    }
  }
});

test("an old card is right on a store of six callbacks, and on one that changes what it stores", async (t) => {
  const [at, inner] = [stopClock(t), memoryStore()];
  const flip = (text) => text && [...text].toReversed().join("");
  const enciphered = {
    ...inner,
    append: (batch) => inner.append({ ...batch, card: flip(batch.card) }),
    list: (request) => ({ cards: inner.list(request).cards.map(({ card, time }) => ({ card: flip(card), time })) }),
  };
  const six = memoryStore();
  for (const store of [enciphered, storeOf((name, request) => six[name](request))]) {
    at(0);
    const session = await say(firstRelease(store), "a");
    at(DAY);
    await session.setTitle("Old");
    for (const _ of [1, 2]) assert.deepEqual(await timesOf(new Turnlog({ store }), "a"), [0, 0, 1]);
  }
});

test("a session that cannot be read is listed by its last write, with a warning", async (t) => {
  const [, inner, warnings] = [stopClock(t), memoryStore(), []];
  await say(firstRelease(inner), "a");
  const log = new Turnlog({ store: { ...inner, read: () => Promise.reject(new Error("no right to read")) } });
  const { sessions } = await log.list({}, { onEvent: ({ message }) => warnings.push(message) });
  assert.equal(sessions[0].lastMessageAt, START);
  assert.match(warnings.join(), /may be out of date.*no right to read/);
});

test("tenants are listed in order, and never from a scope", async () => {
  const store = memoryStore();
  const log = new Turnlog({ store });
  assert.deepEqual(await log.tenants(), { tenants: [] });
  for (const tenant of ["zeta", undefined, "acme", "zeta"]) await say(log, { tenant, thread: "a" });
  assert.deepEqual(await log.tenants(), { tenants: [null, "acme", "zeta"] });
  await failsWith("invalid_address", log.scope({ tenant: "acme" }).tenants());
  await failsWith("missing_store", new Turnlog({ store: { ...store, tenants: undefined } }).tenants());
});
