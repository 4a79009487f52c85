// A turn takes few calls of the store, and sees all that it saw with many.
import assert from "node:assert/strict";
import { test } from "node:test";
import { memoryStore, Turnlog } from "turnlog";
import { fileStore } from "turnlog/file";
import { needsFrameworks } from "../adapters/support.mjs";
import { needs, temporaryFolder } from "../support/environment.mjs";
import {
  assistant,
  bodyOf,
  CLAUDE,
  filler,
  response,
  textsOf,
  toolUse,
  user,
  watchedStore,
} from "../support/sessions.mjs";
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

const address = { thread: "thread", key: JSON.stringify([null, null, "thread"]) };
const snapshotIn = (store) => store.get({ address, name: "snapshot" });
const lagOf = (store) =>
  store.read({ address, from: 1, count: 1, maxBytes: 1 }).head - JSON.parse(snapshotIn(store)).head;

async function turn(store, between = () => {}) {
  const session = await new Turnlog({ store }).open("thread", CLAUDE);
  await between(session);
  await session.send(() => response("Yes."), { say: "Well?" });
  return session;
}

test("the snapshot keeps up behind a wrapper that answers `also` and drops `cache`", async () => {
  const inner = memoryStore();
  for (let count = 0; count < 20; count++) {
    await turn({ ...inner, append: (request) => inner.append({ ...request, cache: undefined }) });
    assert.ok(lagOf(inner) <= 2);
  }
});

test("a wrapper that has begun to encipher sees each new title and meta", async () => {
  for (const change of [(session) => session.setTitle("Private"), (session) => session.setMeta({ is: "Private" })]) {
    const inner = memoryStore();
    await turn(inner);
    const get = (request, text = inner.get(request)) => (text?.startsWith("{") ? text : reveal(text));
    await turn({ ...inner, get, put: (request) => inner.put({ ...request, value: hide(request.value) }) }, change);
    assert.match(reveal(snapshotIn(inner)), /Private/);
  }
});

test("regenerated answers cost a turn no call, and a page few", async () => {
  const calls = [];
  const store = watchedStore((name) => void calls.push(name));
  for (let count = 0; count < 40; count++) {
    const session = await turn(store);
    for (const text of ["No.", "Maybe."]) {
      await session.rewind((await session.transcript({ limit: 2 })).rows[0].seq);
      await session.amend((await session.send(() => response(text))).seq, { meta: { count } });
    }
    await session.close();
  }
  calls.length = 0;
  await turn(store);
  assert.deepEqual(calls.splice(0), TURN);
  const { rows } = await (await new Turnlog({ store }).open("thread")).transcript();
  assert.deepEqual([rows.length, rows[1].versions.length, rows[1].meta], [82, 3, { count: 0 }]);
  assert.ok(calls.length <= 6, `${calls}`);
});

test("a long response to a handle that is behind is not stored ahead of the setting `secrets`", async () => {
  const [values, card] = [[], "4242 4242 4242 4242"];
  const store = { ...watchedStore((_, { value }) => void values.push(value)), limits: { valueBytes: 16_384 } };
  const session = await turn(store);
  const request = await session.prepare({ say: "And?" });
  await new Turnlog({ store }).open("thread", { secrets: true });
  await session.appendResponse(response(`${card} ${"word ".repeat(8000)}`), { request });
  assert.doesNotMatch(values.join(), new RegExp(card));
});

test("the stored snapshot is of the log's end at the start and at the end of each turn", async () => {
  const [store, lags] = [memoryStore(), []];
  await turnsOn(store, () => lags.push(lagOf(store)));
  assert.deepEqual(lags, [0, 0, 0, 0, 0, 0]);
});

test("a request after a rewind has the new answer, where a later question still ends the context", async () => {
  const log = new Turnlog({ store: memoryStore() });
  const [writer, reader] = [await log.open("thread", CLAUDE), await log.open("thread", CLAUDE)];
  const request = await writer.prepare({ say: "One?" });
  const { seq } = await writer.append(user("Two?"));
  for (const text of ["Old.", "New."]) {
    await writer.rewind(seq);
    await writer.appendResponse(response(text), { request });
    assert.deepEqual(JSON.stringify(bodyOf(await reader.prepare())).match(/Old\.|New\./g), [text]);
  }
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
