// A turn takes few calls of the store, and sees all that it saw with many.
import assert from "node:assert/strict";
import { test } from "node:test";
import { memoryStore, Turnlog } from "turnlog";
import { fileStore } from "turnlog/file";
import { needsFrameworks } from "../adapters/support.mjs";
import { needs, temporaryFolder } from "../support/environment.mjs";
import { assistant, bodyOf, CLAUDE, filler, response, textsOf, toolUse, user } from "../support/sessions.mjs";
import { chatQueries, storeCalls } from "../support/turn-costs.mjs";
import { openStore } from "./support/open.mjs";
import { postgres } from "./support/shared-stores.mjs";

const TURN = ["get", "read", "append", "append"];
const TOOL_STEP = ["read", "append", "append", "read", "append"];
const needsPostgres = needs("Postgres", postgres);

const STORES = [
  ["memory", {}, memoryStore],
  ["files", {}, () => fileStore(temporaryFolder())],
  ["Postgres", needsPostgres, async () => openStore(await postgres.database())],
];

for (const [name, options, open] of STORES) {
  test(`on ${name}, a turn takes four calls, and five more with a tool`, options, async () => {
    assert.deepEqual(await storeCalls({ store: await open() }), TURN);
    assert.deepEqual(await storeCalls({ store: await open(), tool: true }), [...TURN, ...TOOL_STEP]);
  });
}

test("a turn of useChat takes six queries, early and late", { ...needsFrameworks, ...needsPostgres }, async () => {
  assert.deepEqual([(await chatQueries(2)).length, (await chatQueries(60)).length], [6, 6]);
});

const hide = (text) => text && Buffer.from(text).toString("base64");
const reveal = (text) => text && Buffer.from(text, "base64").toString();

/** Each was written for the six callbacks of the first release. */
const WRAPPERS = {
  "passes on only the fields that it knows": (store) => ({
    read: ({ address, from, count, maxBytes }) => store.read({ address, from, count, maxBytes }),
    append: ({ address, logId, seq, records, time, card }) =>
      store.append({ address, logId, seq, records, time, card }),
  }),
  "passes on a read's fields and not an append's": (store) => ({
    append: ({ address, logId, seq, records, time, card }) =>
      store.append({ address, logId, seq, records, time, card }),
  }),
  "keeps values elsewhere": (_, values = new Map()) => ({
    get: ({ name }) => values.get(name),
    put: ({ name, value }) => void values.set(name, value),
  }),
  "enciphers records and values": (store) => ({
    read: (request, page = store.read(request)) => page && { ...page, records: page.records.map(reveal) },
    append: (request) => store.append({ ...request, records: request.records.map(hide) }),
    get: (request) => reveal(store.get(request)),
    put: (request) => store.put({ ...request, value: hide(request.value) }),
  }),
};

/** Gives each request of a few turns, each in a session of its own. */
async function turnsOn(store, afterAppend = () => {}) {
  const log = new Turnlog({ store });
  const open = () => log.open("thread", { ...CLAUDE, system: "Be brief.", compaction: { keepTokens: 500 } });
  const [first, bodies] = [await open(), []];
  await first.append(filler(20));
  await first.compact();
  for (const say of ["One?", "Two?", "Three?"]) {
    const session = await open();
    await session.send((request) => (bodies.push(bodyOf(request)), afterAppend(), response("Yes.")), { say });
    afterAppend();
    await session.close();
  }
  return bodies;
}

for (const [name, wrap] of Object.entries(WRAPPERS)) {
  test(`a wrapper that ${name} gives the same requests, and no snapshot goes past it`, async () => {
    const [inner, carried] = [memoryStore(), []];
    const store = { ...inner, append: (request) => (carried.push(request.cache), inner.append(request)) };
    assert.deepEqual(await turnsOn({ ...store, ...wrap(store) }), await turnsOn(memoryStore()));
    assert.deepEqual(carried.filter(Boolean), []);
  });
}

test("the stored snapshot is of the log's end at the start and at the end of each turn", async () => {
  const [store, lags] = [memoryStore(), []];
  const address = { thread: "thread", key: JSON.stringify([null, null, "thread"]) };
  const head = () => store.read({ address, from: 1, count: 1, maxBytes: 1 }).head;
  await turnsOn(store, () => lags.push(head() - JSON.parse(store.get({ address, name: "snapshot" })).head));
  assert.deepEqual(lags, [0, 0, 0, 0, 0, 0]);
});

const PAYS = { ...CLAUDE, tools: [{ name: "pay" }] };

/** What another writer does after a handle was opened, and what that handle's request must then hold. */
const MEANWHILE = {
  "adds an exchange": [(other) => other.append([user("Mine."), assistant("Noted.")]), /Mine\..*Noted\..*Go on/],
  "answers the open call": [(other) => other.appendToolResult("c1", "Paid."), /^(?!.*interrupted).*Paid\..*Go on/],
  "changes the prompt": [(other) => other.configure({ system: "Speak French." }), /Speak French/],
  rewinds: [(other, seq) => other.rewind(seq), /^(?!.*c1).*Go on/],
  redacts: [(other) => other.redact({ text: "hunter2" }), /^(?!.*hunter2).*Go on/],
};

for (const [what, [change, expected]] of Object.entries(MEANWHILE)) {
  test(`a question that is sent with no read still follows a writer who ${what}`, async () => {
    const log = new Turnlog({ store: memoryStore() });
    const other = await log.open("thread", PAYS);
    const { seq } = await other.append(user("Pay with hunter2."));
    await other.append(assistant([toolUse("c1", "pay")]));
    const [sender, reader] = [await log.open("thread", PAYS), await log.open("thread", PAYS)];
    await Promise.all([sender.prepare({ dryRun: true }), reader.transcript()]);
    await change(other, seq);
    await sender.send((request) => (assert.match(JSON.stringify(bodyOf(request)), expected), response("Done.")), {
      say: "Go on.",
    });
    assert.deepEqual(await textsOf(reader), await textsOf(await log.open("thread")));
    assert.equal((await textsOf(reader)).filter((text) => text === "Go on.").length, 1);
  });
}
