import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { memoryStore, Turnlog } from "turnlog";
import { root } from "../support/environment.mjs";
import { CLAUDE, failsWith, openSession, textsOf, user, watchedStore } from "../support/sessions.mjs";

const cycle = () => {
  const block = { type: "text", text: "Round" };
  return Object.assign(block, { self: block });
};
const nested = (depth) => Array.from({ length: depth }).reduce((inner) => [inner], []);

const MISTAKES = {
  "no thread": ["missing_thread", ({ log }) => log.open()],
  "no store": ["missing_store", () => new Turnlog().open("thread", CLAUDE)],
  "no store to list": ["missing_store", () => new Turnlog({}).list()],
  "a misspelt part of an address": ["invalid_address", ({ log }) => log.open({ tennant: "a", thread: "b" })],
  "half a character in an address": ["invalid_address", ({ log }) => log.open("\ud83d")],
  "a folder in place of a store": ["invalid_argument", async () => new Turnlog({ store: ".sessions" })],
  "text in place of settings": ["invalid_argument", ({ log }) => log.open("other", "anthropic")],
  "an unknown dialect": ["invalid_argument", ({ log }) => log.open("other", { dialect: "claude" })],
  "a misspelt setting": ["invalid_argument", ({ log }) => log.open("other", { ...CLAUDE, windows: 8000 })],
  "a misspelt function": ["invalid_argument", ({ log }) => log.open("other", { ...CLAUDE, summarise() {} })],
  "a function in place of a number": [
    "invalid_argument",
    ({ log }) => log.open("other", { ...CLAUDE, window: () => 1 }),
  ],
  "a summariser that is no function": ["invalid_argument", ({ log }) => log.open("other", { summarize: "gpt-4o" })],
  "a tool with no name": ["invalid_argument", ({ log }) => log.open("other", { ...CLAUDE, tools: [{ run() {} }] })],
  "an unknown model": [
    "unknown_model",
    async ({ log }) => (await log.open("other", { ...CLAUDE, model: "mine" })).prepare({ say: "Hi" }),
  ],
  "no message": ["invalid_message", ({ session }) => session.append({ content: 5 })],
  "a cycle": ["invalid_message", ({ session }) => session.append(user([cycle()]))],
  "a Blob": ["invalid_message", ({ session }) => session.append(user([{ type: "image", source: new Blob(["x"]) }]))],
  "deep nesting": ["limit_exceeded", ({ session }) => session.append(user([{ type: "x", x: nested(1000) }]))],
  "nesting beyond the stack": [
    "limit_exceeded",
    ({ session }) => session.append(user([{ type: "x", x: nested(100_000) }])),
  ],
  "a 40 MB message": ["limit_exceeded", ({ session }) => session.append(user("word ".repeat(8e6)))],
  "a 140 MB list": ["limit_exceeded", ({ session }) => session.append(Array(7).fill(user("word ".repeat(4e6))))],
  "nothing to send": ["empty_context", ({ session }) => session.prepare()],
  "no function to send with": ["invalid_argument", ({ session }) => session.send()],
  "a controller in place of its signal": [
    "invalid_argument",
    ({ session }) => session.send(() => "", { signal: new AbortController() }),
  ],
  "no response": ["invalid_response", ({ session }) => session.appendResponse({ hello: "world" })],
  "an unknown call": ["unknown_call", ({ session }) => session.appendToolResult("c9", "Done")],
  "an unknown entry": ["unknown_entry", ({ session }) => session.pin(99)],
  "a negative page": ["invalid_argument", ({ session }) => session.transcript({ limit: -1 })],
  "nothing to import": ["invalid_argument", ({ log }) => log.import(undefined, "other")],
};

for (const [name, [code, mistake]] of Object.entries(MISTAKES)) {
  test(`${name} is ${code}, and the session goes on`, async () => {
    const opened = await openSession();
    await failsWith(code, mistake(opened));
    await opened.session.append(user("Still here"));
    assert.deepEqual(await textsOf(opened.session), ["Still here"]);
  });
}

test("what a store throws is the cause, and the handle works again afterwards", async () => {
  const full = new Error("disk full");
  for (const fail of [() => Promise.reject(full), () => assert.fail(full)]) {
    let isFull = false;
    const { session } = await openSession({}, { store: watchedStore((name) => isFull && name === "append" && fail()) });
    isFull = true;
    const error = await failsWith("store_failed", session.append(user("Lost")));
    assert.equal(error.cause, full);
    assert.match(error.message, /disk full/);
    isFull = false;
    await session.append(user("Kept"));
    assert.deepEqual(await textsOf(session), ["Kept"]);
  }
});

test("a record that a store gives beyond its head is ignored", async () => {
  const inner = memoryStore();
  let reads = 0;
  const read = (request) => {
    assert.ok(++reads < 100, "it reads without end");
    const page = inner.read(request);
    return page && { ...page, records: [...page.records, ""] };
  };
  const { session } = await openSession({}, { store: { ...inner, read } });
  await session.append(user("One"));
  assert.deepEqual((await session.prepare()).report.damage, []);
  await session.append(user("Two"));
  assert.deepEqual(await textsOf(session), ["One", "Two"]);
});

test("a store that returns the wrong shape fails the call, not the engine", async () => {
  for (const faulty of [{ append() {} }, { read: () => ({ records: "none" }) }]) {
    const error = await failsWith("store_failed", openSession({}, { store: { ...memoryStore(), ...faulty } }));
    assert.match(error.message, /wrong shape/);
  }
});

test("a closed session refuses calls, and can be closed again", async () => {
  const { log, session } = await openSession();
  const appended = session.append(user("In time"));
  await session.close();
  await appended;
  await failsWith("session_closed", session.append(user("Too late")));
  await session.close();
  assert.deepEqual(await textsOf(await log.open("thread")), ["In time"]);
});

test("a fixed part that cannot fit gives the numbers", async () => {
  const { session } = await openSession({ window: 2000, system: "Mind the rules. ".repeat(2000) });
  const { details } = await failsWith("context_overflow", session.prepare({ say: "Hello" }));
  assert.equal(details.window, 2000);
});

test("the type ErrorCode lists exactly the core's codes", () => {
  const [, variants] = /pub enum Code \{([^]*?)\n\}/.exec(readFileSync(join(root, "core/src/error.rs"), "utf8"));
  const core = variants.match(/(?<=^ {4})\w+(?=,)/gm).map((name) => name.replace(/\B[A-Z]/g, "_$&").toLowerCase());
  const [declared] = /type ErrorCode =[^;]*/.exec(readFileSync(join(root, "wasm/ts/types/generated.ts"), "utf8"));
  assert.deepEqual(declared.match(/(?<=\| ")\w+/g), core);
});
