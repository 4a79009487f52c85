// Copying one store into another.
import assert from "node:assert/strict";
import { test } from "node:test";
import { memoryStore, Turnlog } from "turnlog";
import { CLAUDE, failsWith, filler, textsOf, user } from "../support/sessions.mjs";
import { counted, DAY, everyCard, picture, say, stopClock, threadsOf } from "./support.mjs";

const SMALL = { limits: { valueBytes: 16_384 } };

/** Every card and every export, in the order of the listings. */
async function contents(store) {
  const log = new Turnlog({ store });
  const all = [];
  for (const tenant of (await log.tenants()).tenants)
    for (const card of await everyCard(log, { tenant })) all.push([card, await log.export(card.address)]);
  return all;
}

async function source(t, limits) {
  const [at, store] = [stopClock(t), { ...memoryStore(), ...limits }];
  const log = new Turnlog({ store });
  const a = await say(log, "a");
  await a.append(user([picture(), { type: "text", text: `a secret word ${"long ".repeat(8000)}` }]));
  await a.setMeta({ user: "ada" });
  at(DAY);
  await (await log.open({ tenant: "acme", workspace: "w", thread: "long" }, CLAUDE)).append(filler(600));
  await say(log, { tenant: "acme", thread: "b" });
  at(2 * DAY);
  return { at, store, log, a };
}

const DONE = { sessions: 3, failed: [], damaged: 0, onlyAtTarget: [] };

for (const [name, from, to] of [
  ["equal limits", {}, {}],
  ["a source that spills records", SMALL, {}],
  ["a target that must spill them", {}, SMALL],
]) {
  test(`with ${name}, a copy is equal, catches up, and follows a redaction`, async (t) => {
    const { store, log, a } = await source(t, from);
    const inner = { ...memoryStore(), ...to };
    const { store: target, during } = counted(inner, (_, { records = [], value = "" }) => {
      for (const text of [...records, value]) assert.ok(text.length <= (to.limits?.valueBytes ?? Infinity));
    });
    const copy = async (entries, options) => {
      assert.deepEqual(await log.copy(target, options), { ...DONE, entries });
      assert.deepEqual(await contents(target), await contents(store));
    };
    await copy(1210);
    const { calls } = await during(() => copy(0));
    assert.deepEqual([calls.append, calls.put, calls.delete], [undefined, undefined, undefined]);
    await a.append(user([picture("B")]));
    await copy(1, { quick: true });
    await a.redact({ text: "a secret word" });
    await copy(7, { quick: true });
    assert.doesNotMatch(JSON.stringify(await contents(target)), /secret/);
    await say(new Turnlog({ store: target }), "a");
  });
}

test("a run that dies at any call of the target is finished by the next", async (t) => {
  const { store, log } = await source(t, SMALL);
  const expected = await contents(store);
  for (let last = 1, hasDied = true; hasDied; last++) {
    const inner = memoryStore();
    let calls = 0;
    const { store: dying } = counted(inner, () => assert.ok(++calls < last, "killed"));
    hasDied = await log.copy(dying).then(
      () => false,
      ({ code }) => (assert.equal(code, "store_failed"), true),
    );
    assert.deepEqual((await log.copy(inner, { quick: last % 2 === 0 })).failed, []);
    assert.deepEqual(await contents(inner), expected);
  }
});

const WRITES = {
  "an append": ({ a }) => a.append(user("Meanwhile")),
  "a redaction": ({ a }) => a.redact({ text: "a secret word" }),
  "a deletion": ({ log }) => log.delete("a"),
};
for (const [name, write] of Object.entries(WRITES)) {
  test(`${name} at any moment of a run fails nothing, and the next run has it`, async (t) => {
    const at = stopClock(t);
    for (let moment = 1, hasCome = true; hasCome; moment++) {
      const [inner, target, warnings] = [memoryStore(), memoryStore(), []];
      const log = new Turnlog({ store: inner });
      at(0);
      const a = await say(log, "a");
      await a.append(user([picture(), { type: "text", text: "a secret word" }]));
      at(DAY);
      let calls = 0;
      const { store } = counted(inner, () => ++calls === moment && write({ a, log }));
      const { failed } = await new Turnlog({ store }).copy(target, { onEvent: (event) => warnings.push(event) });
      assert.deepEqual([failed, warnings], [[], []]);
      hasCome = calls >= moment;
      for (const address of (await log.copy(target)).onlyAtTarget) await new Turnlog({ store: target }).delete(address);
      assert.deepEqual(await contents(target), await contents(inner), `at call ${moment}`);
    }
  });
}

const CONFLICTS = [
  [/another session/, async (there) => (await there.delete("a"), say(there, "a"))],
  [/entries that the source lacks/, (there) => say(there, "a")],
  [/differs at entry 6/, async (there, a) => (await say(there, "a"), a.append([user("One"), user("Two")]))],
  [/entries that the source lacks/, async (there, a) => (await say(there, "a"), a.redact({ text: "a secret word" }))],
  [
    /entries that the source lacks/,
    async (there, a) => (await (await there.open("a")).redact({ text: "a secret word" }), a.append(user("One"))),
  ],
];
for (const [index, [message, diverge]] of CONFLICTS.entries()) {
  test(`a session of the target's own is named and left alone (${index + 1})`, async (t) => {
    const [{ log, a }, target] = [await source(t), memoryStore()];
    const there = new Turnlog({ store: target });
    await log.copy(target);
    await diverge(there, a);
    const before = await there.export("a");
    for (const quick of [false, true]) {
      const { sessions, failed } = await log.copy(target, { quick });
      assert.deepEqual([sessions, threadsOf(failed)], [2, ["a"]]);
      assert.match(failed[0].message, message);
      assert.equal(await there.export("a"), before);
    }
  });
}

test("a target that changes a record or drops a blob is found out, in the next run too", async (t) => {
  const { log } = await source(t);
  const faults = {
    append: (inner) => (batch) =>
      inner.append({ ...batch, records: batch.records.map((text) => text.replace("secret", "secreT")) }),
    put: () => () => {},
  };
  for (const [name, fault] of Object.entries(faults)) {
    const inner = memoryStore();
    for (const _ of [1, 2])
      assert.deepEqual(threadsOf((await log.copy({ ...inner, [name]: fault(inner) })).failed), ["a"]);
  }
});

test("damage at the source is told, keeps its place, and does not spoil an earlier copy", async (t) => {
  const { store, log } = await source(t);
  const [earlier, fresh, warnings] = [memoryStore(), memoryStore(), []];
  await log.copy(earlier);
  const read = (request) => {
    const page = store.read(request);
    return page && { ...page, records: page.records.map((text) => (text.startsWith('{"seq":3,') ? "" : text)) };
  };
  const damaged = new Turnlog({ store: { ...store, read } });
  assert.deepEqual((await damaged.copy(fresh, { onEvent: ({ message }) => warnings.push(message) })).failed, []);
  assert.match(warnings.join(), /"thread":"a".*Entry 3 is damaged/);
  assert.equal(await new Turnlog({ store: fresh }).export("a"), await damaged.export("a"));
  assert.deepEqual((await damaged.copy(earlier)).failed, []);
  assert.equal((await textsOf(await new Turnlog({ store: earlier }).open("a")))[0], "a");
});

test("a scope limits a copy, and what only the target has is named", async (t) => {
  const [{ store, log }, target] = [await source(t), memoryStore()];
  const there = new Turnlog({ store: target });
  assert.equal((await log.scope({ tenant: "acme", workspace: "w" }).copy(target)).sessions, 1);
  assert.equal((await log.copy(target, { scope: { tenant: "acme" } })).sessions, 2);
  assert.deepEqual(await there.tenants(), { tenants: ["acme"] });
  await log.deleteAll({ tenant: "acme" });
  assert.deepEqual(threadsOf((await log.copy(target)).onlyAtTarget).toSorted(), ["b", "long"]);
  await failsWith("missing_store", new Turnlog({ store: { ...store, tenants: undefined } }).copy(target));
  await failsWith("missing_store", log.copy());
  await failsWith("invalid_argument", log.copy("sqlite:x"));
  assert.equal((await log.copy(store)).entries, 0);
});
