// Deleting a family, the old sessions, or all of a tenant's.
import assert from "node:assert/strict";
import { test } from "node:test";
import { memoryStore, Turnlog } from "turnlog";
import { CLAUDE, failsWith, filler, user } from "../support/sessions.mjs";
import { counted, DAY, everyCard, firstRelease, say, START, stopClock, threadsOf } from "./support.mjs";

const left = async (log, scope) => threadsOf(await everyCard(log, scope)).toSorted();
const olderThan = START + 5 * DAY;

/** Each of `family` is "thread", or "thread<parent", with "@day" for the time of its message. */
async function storeWith(t, family, before) {
  const [at, inner] = [stopClock(t), memoryStore()];
  const { store, during } = counted({ ...inner, purge() {} }, before);
  const log = new Turnlog({ store });
  for (const [, thread, parent, day = 0] of family.matchAll(/(\w+)(?:<(\w+))?(?:@(\d+))?/g)) {
    at(day * DAY);
    await say(log, thread, { parent });
  }
  at(10 * DAY);
  return { at, inner, log, during };
}

const DELETES = [
  ["a b<a c<b d", {}, "a", "b c d"],
  ["a b<a c<b d", { children: true }, "c b a", "d"],
  ["c<b@1 b<a@2 a@3 d<e", { children: true }, "c b a", "d"],
  ["b<a c<b", { children: true }, "c b", ""],
  ["a<c b<a c<b", { children: true }, "c b a", ""],
  ["a<a x<y y<x", { children: true }, "a", "x y"],
  ["a b<a", { children: true, dryRun: true }, "b a", "a b"],
];
for (const [family, options, gone, rest] of DELETES) {
  test(`delete("a", ${JSON.stringify(options)}) takes ${gone} of ${family}`, async (t) => {
    const { log, during } = await storeWith(t, family);
    const { result, calls } = await during(() => log.delete("a", options));
    assert.deepEqual([threadsOf(result.addresses).join(" "), result.deleted], [gone, gone.includes("a")]);
    assert.deepEqual([calls.purge, calls.list], [options.dryRun ? undefined : 1, options.children ? 1 : undefined]);
    assert.equal((await left(log)).join(" "), rest);
  });
}

test("children are found in the tenant's other workspaces, unless the scope is one workspace", async () => {
  const log = new Turnlog({ store: memoryStore() });
  const parent = { tenant: "acme", workspace: "one", thread: "a" };
  await say(log, parent);
  await say(log, { tenant: "acme", workspace: "two", thread: "b" }, { parent });
  await say(log, { tenant: "other", thread: "c" }, { parent });
  const found = async (from, address) =>
    threadsOf((await from.delete(address, { children: true, dryRun: true })).addresses);
  assert.deepEqual(await found(log, parent), ["b", "a"]);
  assert.deepEqual(await found(log.scope({ tenant: "acme" }), parent), ["b", "a"]);
  assert.deepEqual(await found(log.scope({ tenant: "acme", workspace: "one" }), "a"), ["a"]);
});

const PRUNES = [
  ["a@4 b@5 c@6", "a", "", "b c"],
  ["a b<a@9", "", "a", "a b"],
  ["a b<a c<b@9 d<a", "d", "b a", "a b c"],
  ["a@9 b<a c<b", "c b", "", "a"],
  ["a<b b<a", "a b", "", ""],
  ["a@9", "", "", "a"],
];
for (const [family, gone, kept, rest] of PRUNES) {
  test(`a prune at day 5 leaves [${rest}] of ${family}`, async (t) => {
    const { log, during } = await storeWith(t, family);
    const dry = await during(() => log.prune({}, { olderThan, dryRun: true }));
    assert.deepEqual(
      Object.keys(dry.calls).filter((name) => !["list", "get", "read"].includes(name)),
      [],
    );
    const { result, calls } = await during(() => log.prune({}, { olderThan: new Date(olderThan).getTime() }));
    assert.deepEqual(result, dry.result);
    assert.deepEqual(
      [result.addresses, result.kept].map((some) => threadsOf(some).join(" ")),
      [gone, kept],
    );
    assert.equal(calls.purge, 1);
    assert.equal((await left(log)).join(" "), rest);
  });
}

test("a message that comes after the listing saves its session, and the parent", async (t) => {
  let interrupt;
  const { log, inner } = await storeWith(t, "a b<a c", (name) => name === "get" && interrupt?.());
  interrupt = () => ((interrupt = undefined), say(new Turnlog({ store: inner }), "b"));
  assert.deepEqual(threadsOf((await log.prune({}, { olderThan })).addresses), ["c"]);
  assert.deepEqual(await left(log), ["a", "b"]);
});

test("the first release's sessions are pruned by their messages, and not by their titles", async (t) => {
  const { at, inner, log } = await storeWith(t, "");
  at(0);
  const [titled, answered] = [await say(firstRelease(inner), "titled"), await say(firstRelease(inner), "answered")];
  at(9 * DAY);
  await Promise.all([titled.setTitle("New"), answered.append(user("New"))]);
  assert.deepEqual(threadsOf((await log.prune({}, { olderThan })).addresses), ["titled"]);
});

test("an import of old messages stays while it may be under way, and goes once it was abandoned", async (t) => {
  let refuses = false;
  const { at, log } = await storeWith(t, "", (name, { seq }) => {
    if (refuses && name === "append" && seq > 1000) throw new Error("killed");
  });
  at(0);
  const source = await log.open({ tenant: "other", thread: "a" }, CLAUDE);
  await source.append(filler(600));
  at(9 * DAY);
  refuses = true;
  await failsWith("store_failed", source.fork("half"));
  assert.equal((await log.list()).sessions[0].lastMessageAt, START);
  assert.deepEqual((await log.prune({}, { olderThan })).addresses, []);
  assert.deepEqual(threadsOf((await log.prune({}, { olderThan: START + 10 * DAY })).addresses), ["half"]);
});

test("a card that is damaged, or names another tenant, is counted and deletes nothing", async (t) => {
  const { inner, log } = await storeWith(t, "a");
  await say(log, { tenant: "other", thread: "a" });
  const foreign = inner.list({ scope: { tenant: "other" }, limit: 1 }).cards;
  const list = (request) => ({ cards: [...inner.list(request).cards, { card: "{", time: 1 }, ...foreign] });
  const warnings = [];
  const options = { olderThan: START + 20 * DAY, onEvent: ({ message }) => warnings.push(message) };
  const pruned = await new Turnlog({ store: { ...inner, list } }).prune({}, options);
  assert.deepEqual(pruned, { addresses: [{ thread: "a" }], kept: [], damaged: 2 });
  assert.match(warnings.join(), /passed over: 2/);
  assert.deepEqual(await left(log, { tenant: "other" }), ["a"]);
});

test("a session that moves between two pages of the listing is still found", async () => {
  let lists = 0;
  const inner = memoryStore();
  const writer = new Turnlog({ store: inner }).scope({ tenant: "acme" });
  for (let index = 0; index < 1005; index++) await (await writer.open(`t${index}`)).close();
  const { store } = counted(inner, (name) => name === "list" && ++lists === 2 && say(writer, "t0"));
  assert.equal((await new Turnlog({ store }).deleteAll({ tenant: "acme" })).addresses.length, 1005);
});

test("a time that is none is refused, and so is a scope that is not the caller's", async (t) => {
  const { log } = await storeWith(t, "a");
  for (const bad of [undefined, null, NaN, -1, "90d", 90, 90 * DAY, 3650 * DAY, olderThan / 1000, olderThan * 1000]) {
    await failsWith("invalid_argument", log.prune({}, { olderThan: bad }));
    if (bad != null) await failsWith("invalid_argument", log.list({}, { olderThan: bad }));
  }
  for (const slip of ["dry_run", "dryrun", "dry"])
    await failsWith("invalid_argument", log.prune({}, { olderThan, [slip]: true }));
  await failsWith("invalid_address", log.deleteAll({ tenant: undefined }));
  const scoped = log.scope({ tenant: "acme" });
  await say(scoped, "b");
  await failsWith("invalid_address", scoped.prune({ tenant: "other" }, { olderThan }));
  await failsWith("invalid_address", scoped.deleteAll({ tenant: "other" }));
  assert.deepEqual((await scoped.prune(undefined, { olderThan })).addresses, []);
  assert.deepEqual((await scoped.deleteAll()).addresses, [{ tenant: "acme", thread: "b" }]);
  assert.deepEqual(await left(log), ["a"]);
});

test("an option that would narrow a call is refused, where ignoring it would reach more", async () => {
  const [log, target, acme] = [new Turnlog({ store: memoryStore() }), memoryStore(), { tenant: "acme" }];
  const session = await say(log.scope(acme), "a");
  await session.append(user("A private matter."));
  const [before, meta, what] = [
    await log.export({ ...acme, thread: "a" }),
    { user: "ada" },
    { text: "private matter" },
  ];
  for (const call of [
    () => log.deleteAll(acme, { meta }),
    () => log.deleteAll(acme, { olderThan }),
    () => log.deleteAll(acme, { workspace: "staging" }),
    () => log.deleteAll(acme, { filter: () => false }),
    () => log.prune(acme, { meta, olderThan: Date.now() + DAY }),
    () => log.copy(target, acme),
    () => log.copy(target, { dryRun: true }),
    () => log.search(acme, "private", { meta }),
    () => log.redact(acme, what, { meta }),
    () => session.redact(what, { onlyIf: "user" }),
    () => log.list(acme, { meta: { user: undefined } }),
  ])
    await failsWith("invalid_argument", call());
  assert.equal(await log.export({ ...acme, thread: "a" }), before);
  assert.deepEqual(await new Turnlog({ store: target }).tenants(), { tenants: [] });
});
