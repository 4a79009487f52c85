// The search of a tenant, on a store that has no index. tests/stores/search.test.mjs holds the indexes to the same hits.
import assert from "node:assert/strict";
import { test } from "node:test";
import { memoryStore, Turnlog } from "turnlog";
import { assistant, CLAUDE, failsWith, filler, user, watchedStore } from "../support/sessions.mjs";

const ACME = { tenant: "acme" };

async function tenantWith(sessions, store = memoryStore()) {
  const log = new Turnlog({ store });
  for (const [thread, messages] of Object.entries(sessions)) {
    await (await log.open({ ...ACME, thread }, CLAUDE)).append(messages);
  }
  return log;
}

const threads = async (log, text) => (await log.search(ACME, text)).hits.map((hit) => hit.address.thread);

test("a hit says where it is, who said it, and what", async () => {
  const log = await tenantWith({ one: [user("Hello."), assistant("Staging is on port 5433.")], two: filler(3) });
  assert.deepEqual(await log.search(ACME, "ports"), {
    hits: [{ address: { ...ACME, thread: "one" }, seq: 4, role: "assistant", excerpt: "Staging is on port 5433." }],
  });
});

test("a tenant of one session is ranked as that session is", async () => {
  const said = ["Which port?", "5433, on staging.", "The staging database moved.", "Set retry_delay_ms.", "数据库迁移"];
  const messages = said.flatMap((text, index) => [user(text), assistant(said.at(-index)), ...filler(index)]);
  const log = await tenantWith({ one: messages });
  const session = await log.open({ ...ACME, thread: "one" });
  for (const text of ["Which port does the staging database use?", "retryDelayMs", '"database moved" port', "迁移"]) {
    const { hits } = await session.search(text, { ranked: true });
    const expected = hits.map(({ seq, role, excerpt }) => ({
      address: { ...ACME, thread: "one" },
      seq,
      role,
      excerpt,
    }));
    assert.ok(hits.length > 0);
    assert.deepEqual((await log.search(ACME, text)).hits, expected, text);
  }
});

test("a word is rare or common by all sessions, and no entry has neighbours in another", async () => {
  const log = await tenantWith({
    rare: [user("heron")],
    ...Object.fromEntries(["a", "b", "c"].map((thread) => [thread, [user("egret")]])),
    unrelated: [user("Good morning.")],
  });
  const found = await threads(log, "egret heron");
  assert.deepEqual([found[0], found.length], ["rare", 4]);
});

test("a text of symbols alone is looked for as it is", async () => {
  const log = await tenantWith({ one: [user("a => b")], two: [user('a = "b"')] });
  assert.deepEqual([await threads(log, "=>"), await threads(log, '"')], [["one"], ["two"]]);
});

test("a scope holds the search", async () => {
  const log = await tenantWith({ one: [user("heron")] });
  await (await log.open("none", CLAUDE)).append(user("heron"));
  assert.equal((await log.scope(ACME).search(undefined, "heron")).hits[0].address.thread, "one");
  assert.deepEqual((await log.scope({ ...ACME, workspace: "red" }).search({}, "heron")).hits, []);
  await failsWith("invalid_address", log.scope({ tenant: "other" }).search(ACME, "heron"));
  await failsWith("invalid_address", log.scope({ tenant: "other" }).reindex(ACME));
});

test("a session that is deleted meanwhile is passed over, and a store's failure is not", async () => {
  const inner = memoryStore();
  let before;
  const store = watchedStore((name, request) => name === "read" && before?.(request), inner);
  const log = await tenantWith({ one: [user("heron")], two: [user("heron")] }, store);
  before = ({ address }) => address.thread === "one" && inner.delete({ address });
  assert.deepEqual(await threads(log, "heron"), ["two"]);
  before = () => assert.fail("the disk is gone");
  await failsWith("store_failed", log.search(ACME, "heron"));
});

test("bad arguments are refused", async () => {
  const log = await tenantWith({});
  await failsWith("invalid_argument", log.search(ACME, " "));
  await failsWith("invalid_argument", log.search(ACME));
  await failsWith("invalid_argument", log.search("heron"));
  await failsWith("invalid_argument", log.search(ACME, "heron", { limit: 0 }));
  await failsWith("limit_exceeded", log.search(ACME, "x".repeat(20_000)));
  await failsWith("missing_store", log.reindex(ACME));
  await failsWith("missing_store", new Turnlog().search(ACME, "heron"));
});
