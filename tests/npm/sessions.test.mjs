import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { memoryStore, Turnlog } from "turnlog";
import {
  assistant,
  CLAUDE,
  failsWith,
  filler,
  openSession,
  response,
  textsOf,
  user,
  watchedStore,
} from "../support/sessions.mjs";

test("a session that is opened again without settings makes the same request", async () => {
  const { log, session } = await openSession({ system: "Be brief.", tools: [{ name: "ls", run: () => "" }] });
  await session.append([user("Hello"), assistant("Hi"), user("Bye")]);
  const before = await session.prepare();
  await session.close();

  const reopened = await log.open("thread");
  assert.deepEqual([session.created, reopened.created, reopened.damage], [true, false, []]);
  assert.deepEqual((await reopened.prepare()).body, before.body);
  assert.equal(before.path, "/v1/messages");
  assert.ok(before.headers["agent-session-id"]);
});

test("two handles append at once through a slow store, and each sees all of it in its own order", async () => {
  const { log, session } = await openSession({}, { store: watchedStore(() => setImmediate()) });
  const other = await log.open("thread");
  const texts = (name) => Array.from({ length: 20 }, (_, index) => `${name}${index}`);
  await Promise.all([
    ...texts("a").map((text) => session.append(user(text))),
    ...texts("b").map((text) => other.append(user(text))),
  ]);
  const seen = await textsOf(session);
  assert.deepEqual(await textsOf(other), seen);
  for (const name of "ab")
    assert.deepEqual(
      seen.filter((text) => text.startsWith(name)),
      texts(name),
    );
});

test("an id makes a retry safe", async () => {
  const { session } = await openSession();
  const { seq } = await session.append(user("Once"), { id: "m1" });
  assert.deepEqual(await session.append(user("Once"), { id: "m1" }), { seq, id: "m1", repeated: true, dropped: false });
  await failsWith("id_conflict", session.append(user("Twice"), { id: "m1" }));
  assert.equal((await session.append(user("Once"), { dropTrailingDuplicate: true })).dropped, true);
  assert.deepEqual(await textsOf(session), ["Once"]);
});

test("an audience limits a message to one view", async () => {
  const { session } = await openSession();
  await session.append(user("For the model"), { audience: "model" });
  await session.append(user("For the user"), { audience: "user", meta: { colour: "red" } });
  const { rows } = await session.transcript();
  assert.deepEqual(
    rows.map(({ text, meta }) => [text, meta]),
    [["For the user", { colour: "red" }]],
  );
  assert.doesNotMatch(JSON.stringify((await session.prepare()).params), /For the user/);
});

test("tenants share nothing, and listings page", async () => {
  const log = new Turnlog({ store: memoryStore() });
  for (const [tenant, thread] of [
    ["a", "1"],
    ["a", "2"],
    ["b", "1"],
  ]) {
    await (await log.open({ tenant, thread }, CLAUDE)).setTitle(`${tenant}${thread}`);
  }
  const first = await log.list({ tenant: "a" }, { limit: 1 });
  const second = await log.list({ tenant: "a" }, { cursor: first.cursor });
  assert.deepEqual([...first.sessions, ...second.sessions].map(({ title }) => title).sort(), ["a1", "a2"]);
  assert.equal(second.cursor, null);
  assert.deepEqual((await log.list()).sessions, []);
});

test("a deleted session is gone for its handles, even if it is made again", async () => {
  const { log, session } = await openSession();
  assert.deepEqual(
    [await log.delete("thread"), await log.delete("thread")],
    [
      { deleted: true, addresses: [{ thread: "thread" }] },
      { deleted: false, addresses: [] },
    ],
  );
  await failsWith("session_not_found", log.open("thread", CLAUDE, { create: false }));
  await log.open("thread", CLAUDE);
  await failsWith("session_gone", session.append(user("Hello?")));
});

test("the authority reaches every store callback and is never stored", async () => {
  const authority = { token: "s3cret" };
  const seen = new Set();
  const store = watchedStore((name, request) =>
    seen.add(request.authority === authority ? name : `${name} without it`),
  );
  const { log, session } = await openSession({}, { store, authority });
  await session.append(filler(3));
  await session.close();
  await log.open("thread", undefined, { authority });
  await log.list({}, { authority });
  assert.doesNotMatch(await log.export("thread", { authority }), /s3cret/);
  await log.delete("thread", { authority });
  assert.deepEqual([...seen].sort(), ["append", "delete", "get", "list", "put", "read"]);
});

test("the transcript pages backwards through a compaction, each row once", async () => {
  const { session } = await openSession({ window: 8000 });
  const messages = filler(60);
  await session.append(messages);
  const texts = [];
  for (let before; before !== null;) {
    const page = await session.transcript({ limit: 50, before });
    texts.unshift(...page.rows.map((row) => row.text));
    before = page.before;
    await session.compact();
  }
  assert.deepEqual(
    texts,
    messages.map(({ content }) => content),
  );
  assert.equal((await session.transcript({ limit: 1 })).rows[0].kind, "compaction");
});

test("amend changes the display alone, rewind both views, and a fork goes its own way", async () => {
  const { log, session } = await openSession();
  await session.append(user("One"));
  const { seq } = await session.append(assistant("Two"), { id: "two" });
  await session.append(user("Three"));
  await session.amend("two", { append: " (edited)" });
  assert.deepEqual(await textsOf(session), ["One", "Two (edited)", "Three"]);
  assert.doesNotMatch(JSON.stringify((await session.prepare()).params), /edited/);

  const fork = await log.open((await session.fork("copy")).address);
  await session.rewind(seq);
  await fork.append(assistant("Four"));
  assert.deepEqual(await textsOf(session), ["One", "Two"]);
  assert.deepEqual(await textsOf(fork), ["One", "Two (edited)", "Three", "Four"]);
});

test("an aside sees the context and stays out of it", async () => {
  const { session } = await openSession();
  await session.append(user("The code word is heron."));
  const before = await session.prepare();
  const { text, index } = await session.aside("Which bird?", ({ params }) =>
    response(/heron/.exec(JSON.stringify(params))[0]),
  );
  assert.deepEqual({ text, index }, { text: "heron", index: 1 });
  assert.deepEqual((await session.prepare()).body, before.body);
  assert.deepEqual((await textsOf(session)).slice(1), ["Which bird?", "heron"]);
});

test("custom entries come back by name, and a turn can be ended by hand", async () => {
  const { session } = await openSession();
  await session.append(user("Start"));
  await session.appendCustom("plan", { steps: 3 });
  await session.appendCustom("other", null);
  assert.deepEqual(
    (await session.entries({ name: "plan" })).entries.map(({ body }) => body),
    [{ steps: 3 }],
  );
  assert.deepEqual(await session.endTurn({ status: "cancelled" }), { turn: 1, status: "cancelled" });
  assert.deepEqual(await textsOf(session), ["Start"]);
});

test("a listener hears each entry once it is durable, and harms nothing if it throws", async (t) => {
  const reported = t.mock.method(console, "error", () => {});
  const heard = [];
  const onEvent = ({ message }) => message && heard.push(message) && assert.fail("a listener's own fault");
  const { session } = await openSession({ onEvent });
  await session.append([user("One"), assistant("Two")]);
  assert.deepEqual(heard, [user("One"), assistant("Two")]);
  assert.equal(reported.mock.callCount(), 2);
});
