import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import { test } from "node:test";
import { memoryStore, Turnlog } from "turnlog";
import { assistant, failsWith, filler, openSession, textsOf, toolUse, user } from "../support/sessions.mjs";

const MESSAGES = [user("Grüße 😀"), assistant("Hello")];
const LINES = MESSAGES.map((message) => JSON.stringify(message)).join("\n");
const BYTES = new TextEncoder().encode(LINES);

const SOURCES = {
  "a list": () => MESSAGES,
  "a promised list": async () => MESSAGES,
  "JSON text": () => JSON.stringify(MESSAGES),
  "JSON lines": () => LINES,
  bytes: () => BYTES,
  "an ArrayBuffer": () => BYTES.slice().buffer,
  "a Blob": () => new Blob([BYTES]),
  "a Response": () => new Response(BYTES),
  "a web stream": () => new Blob([BYTES]).stream(),
  "a stream of single bytes": () => Readable.from([...BYTES].map((byte) => Buffer.of(byte))),
  "a stream of single code units": () => Readable.from(LINES.split("")),
  "a stream of messages": () => Readable.from(MESSAGES),
};

for (const [name, source] of Object.entries(SOURCES)) {
  test(`import reads ${name}, and a second run adds nothing`, async () => {
    const log = new Turnlog({ store: memoryStore() });
    assert.ok((await log.import(source(), "thread")).added >= 2);
    assert.equal((await log.import(source(), "thread")).added, 0);
    assert.deepEqual(await textsOf(await log.open("thread")), ["Grüße 😀", "Hello"]);
  });
}

test("an export, as text or as a stream, makes the same request in another store", async () => {
  const { log, session } = await openSession({ window: 8000 });
  const source = { type: "base64", media_type: "image/png", data: randomBytes(30_000).toString("base64") };
  await session.append([...filler(80), user([{ type: "image", source }])]);
  const { params } = await session.prepare();
  assert.equal(await new Response(log.exportStream("thread")).text(), await log.export("thread"));
  for (const exported of [log.export("thread"), log.exportStream("thread")]) {
    const other = new Turnlog({ store: memoryStore() });
    await other.import(exported, "thread");
    assert.deepEqual((await (await other.open("thread")).prepare()).params, params);
  }
});

test("exporting what is not there fails, as text and as a stream", async () => {
  const log = new Turnlog({ store: memoryStore() });
  await failsWith("session_not_found", log.export("absent"));
  await failsWith("session_not_found", log.exportStream("absent").getReader().read());
});

test("a stream that breaks fails the import with its cause, and leaves no shorter session", async () => {
  const log = new Turnlog({ store: memoryStore() });
  const broken = new Error("connection reset");
  async function* source() {
    yield* filler(3000);
    throw broken;
  }
  assert.equal((await failsWith("callback_failed", log.import(source(), "thread"))).cause, broken);
  await assert.rejects(log.open("thread", undefined, { create: false }), {
    code: /session_incomplete|session_not_found/,
  });
});

test("check gives the lines of a source's faults, and needs no store", async () => {
  const lines = [user("Read it."), assistant([toolUse("call", "read")]), user("Well?")].map((it) => JSON.stringify(it));
  const source = [...lines, '{"role":"assis'].join("\n");
  const { ok, format, damage, providers, text } = await new Turnlog().check({ source });
  assert.deepEqual([ok, format, damage.map(({ line }) => line)], [false, "messages", [4]]);
  const own = providers.find(({ own }) => own);
  assert.deepEqual([own.dialect, own.repairs[0].rule, own.repairs[0].at], ["anthropic", "A1", [{ line: 2 }]]);
  assert.match(text, /may refuse it as it is/);
});

test("check takes a string for a thread, and leaves the session as it was", async () => {
  const { log, session } = await openSession();
  await session.append(MESSAGES);
  const before = await log.export("thread");
  const { ok, address, counts } = await log.check("thread");
  assert.deepEqual([ok, address.thread, counts.userMessages], [true, "thread", 1]);
  assert.equal(await log.export("thread"), before);
  await failsWith("session_not_found", log.check(LINES));
  await failsWith("missing_thread", log.check());
  await failsWith("invalid_argument", log.check({ source: undefined }));
});
