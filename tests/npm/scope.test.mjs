// `log.scope` keeps every address within one tenant.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { memoryStore, Turnlog } from "turnlog";
import { bodyTextOf, CLAUDE, failsWith, user } from "../support/sessions.mjs";

const BILLING = { tenant: "acme", workspace: "billing" };
const newLog = () => new Turnlog({ store: memoryStore() });
const threadsIn = async (log, scope) => (await log.list(scope)).sessions.map(({ address }) => address.thread).sort();

/** Each way to name `address`, on a `log` that has the session "t". */
const uses = {
  open: (log, address) => log.open(address, CLAUDE),
  "a parent": (log, address) => log.open("child", { ...CLAUDE, parent: address }),
  "a later parent": async (log, address) => (await log.open("t")).configure({ parent: address }),
  ephemeral: (log, address) => log.ephemeral(CLAUDE, { address }),
  fork: async (log, address) => (await log.open("t")).fork(address),
  import: (log, address) => log.import([user("Hi")], address),
  "an import's parent": (log, address) => log.import([user("Hi")], "child", { parent: address }),
  export: (log, address) => log.export(address),
  check: (log, address) => log.check(address),
  delete: (log, address) => log.delete(address),
  list: (log, { tenant, workspace }) => log.list({ tenant, workspace }),
  "a narrower scope": (log, { tenant = "acme", workspace }) => log.scope({ tenant, workspace }).open("x", CLAUDE),
};

describe("nothing leaves the scope", () => {
  for (const [name, use] of Object.entries(uses)) {
    test(name, async () => {
      const log = newLog();
      const scoped = log.scope(BILLING);
      await scoped.open("t", CLAUDE);
      for (const outside of [{ tenant: "other" }, { workspace: "sales" }]) {
        await failsWith("invalid_address", use(scoped, { ...outside, thread: "x" }));
      }
      assert.deepEqual(
        [await threadsIn(log, { tenant: "acme" }), await threadsIn(log, { tenant: "other" })],
        [["t"], []],
      );
    });
  }
});

test("a string is a thread in the scope", async () => {
  const log = newLog();
  const scoped = log.scope({ tenant: "acme" }).scope(BILLING);
  const session = await scoped.open("t", CLAUDE);
  await session.fork("fork");
  await scoped.import([user("Hi")], "imported", { parent: "t" });
  const child = await scoped.open("child", { ...CLAUDE, parent: "t" });
  assert.deepEqual((await child.stats()).settings.parent, { ...BILLING, thread: "t" });
  assert.equal((await scoped.ephemeral(CLAUDE)).address.tenant, "acme");
  const threads = ["child", "fork", "imported", "t"];
  assert.deepEqual(
    [await threadsIn(scoped), await threadsIn(log, BILLING), await threadsIn(log)],
    [threads, threads, []],
  );
  assert.equal((await scoped.check({ source: [user("Hi")] })).damaged, 0);
  assert.deepEqual(await scoped.delete("fork"), {
    deleted: true,
    addresses: [{ tenant: "acme", workspace: "billing", thread: "fork" }],
  });
});

test("a scope without a tenant is refused", async () => {
  for (const scope of [
    undefined,
    {},
    { tenant: undefined },
    { tenant: "" },
    { tenant: 7 },
    { ...BILLING, thread: "t" },
  ]) {
    await failsWith("invalid_address", newLog().scope(scope).open("t", CLAUDE));
  }
});

test("two tenants' sub-agents of the same name share nothing", async () => {
  const log = newLog();
  const ask = async (tenant) => {
    const child = await log.scope({ tenant }).open("t1/search", { ...CLAUDE, parent: "t1" });
    return bodyTextOf(await child.prepare({ say: `The secret of ${tenant}` }));
  };
  await ask("acme");
  assert.doesNotMatch(await ask("other"), /acme/);
});

describe("leaving the parent's tenant gives a warning", () => {
  const parent = { tenant: "acme", thread: "t" };
  const ways = {
    "a child": (log, address, onEvent) => log.open(address, { ...CLAUDE, parent, onEvent }),
    "a fork": async (log, address, onEvent) => (await log.open(parent, CLAUDE)).fork(address, { onEvent }),
    "an imported child": (log, address, onEvent) => log.import([user("Hi")], address, { parent, onEvent }),
    "a child's export": async (log, address, onEvent) => {
      const child = await log.open({ ...parent, thread: "child" }, { ...CLAUDE, parent });
      await log.import(await log.export(child.address), address, { onEvent });
    },
  };
  for (const [name, make] of Object.entries(ways)) {
    test(name, async () => {
      const warningsOf = async (address) => {
        const events = [];
        await make(newLog(), address, (event) => events.push(event));
        return events.filter(({ type }) => type === "warning").map(({ message }) => message);
      };
      assert.match((await warningsOf("x")).join(), /outside the tenant of its parent.*log\.scope/);
      assert.deepEqual(await warningsOf({ tenant: "acme", thread: "x" }), []);
    });
  }
});

test("a parent that is given with an export is not ignored in silence", async () => {
  const [log, events] = [newLog(), []];
  await log.open("t", CLAUDE);
  await log.import(await log.export("t"), "copy", { parent: "t", onEvent: (event) => events.push(event) });
  assert.match(events.find(({ type }) => type === "warning").message, /`parent` is not used/);
});
