// Options that nobody offered: a near miss or a misplaced setting is refused, and any other key gives one warning.
import assert from "node:assert/strict";
import { test } from "node:test";
import { memoryStore, Turnlog } from "turnlog";
import { planLaunch } from "turnlog/agents";
import { bodyTextOf, CLAUDE, failsWith, openSession, response, textsOf, toolUse, user } from "../support/sessions.mjs";

const answer = () => response("Hello.");
const noop = () => {};

/** Gives `call` a session with one question, and a listener that is also the session's. */
async function setUp(call) {
  const warnings = [];
  const onEvent = ({ type, message }) => type === "warning" && warnings.push(message);
  const { log, store, session } = await openSession({ onEvent });
  await session.append(user("Question"));
  const open = (settings, options) => log.open("other", { ...CLAUDE, onEvent, ...settings }, options);
  const tool = (fields) => open({ tools: [{ name: "wipe", run: noop, ...fields }] });
  const make = (options) => new Turnlog({ store, ...options }).open("other", { ...CLAUDE, onEvent });
  return { session, warnings, outcome: call({ log, session, open, tool, make, onEvent }) };
}

/** Each call, with what its error must say. */
const REFUSED = [
  [({ tool }) => tool({ needsApporval: true }), /"needsApporval".*`needsApproval`/],
  [({ tool }) => tool({ requiresApproval: true }), /`needsApproval`/],
  [({ tool }) => tool({ needs_approval: true }), /`needsApproval`/],
  [({ tool }) => tool({ needsApporval: () => true }), /`needsApproval`/],
  [({ tool }) => tool({ requiresApproval: async () => true }), /`needsApproval`/],
  [({ tool }) => tool({ policy: () => "deny" }), /policy.*not a function/],
  [({ tool }) => tool({ run: undefined, Run: noop }), /`run`/],
  [({ open }) => open({ maxTokens: 100 }), /`maxOutput`/],
  [({ open }) => open({ polcy: () => "deny" }), /policy/],
  [({ open }) => open({ compaction: { treshold: 0.5 } }), /treshold.*threshold/],
  [({ open }) => open({ compaction: { summarizer: noop } }), /summarizer.*not a function/],
  [({ open }) => open({ colour: 1 }), /colour/],
  [({ open }) => open({ compaction: { colour: noop } }), /colour/],
  [({ open }) => open({}, { creat: false }), /`create`/],
  [({ open }) => open({}, { autority: "token" }), /`authority`/],
  [({ open }) => open({}, { waituntil: noop }), /`waitUntil`/],
  [({ open }) => open({}, { policy: () => "deny" }), /setting `policy`/],
  [({ open }) => open({}, { onEvent: noop }), /setting `onEvent`/],
  [({ make }) => make({ waitUntill: noop }), /`waitUntil`/],
  [({ make }) => make({ model: "gpt-4o" }), /`new Turnlog` does not take the setting `model`/],
  [() => new Turnlog({ stroe: memoryStore() }).list(), /"stroe".*`store`/],
  [({ log }) => log.ephemeral(CLAUDE, { adress: "thread" }), /`address`/],
  [({ log }) => log.list({}, { limt: 1 }), /`limit`/],
  [({ log }) => log.delete("thread", { authoirty: "token" }), /`authority`/],
  [({ log }) => log.export("thread", { Authority: "token" }), /`authority`/],
  [({ log }) => log.check("thread", { dialekt: "gemini" }), /`dialect`/],
  [({ log }) => log.check({ source: [user("One")], dialekt: "gemini" }), /`dialect`/],
  [({ log }) => log.import([user("One")], "copy", { onevent: noop }), /`onEvent`/],
  [({ session }) => session.append(user("For the user"), { audeince: "user" }), /`audience`/],
  [({ session }) => session.append(user("Pinned"), { pinned: () => false }), /`pinned`.*not a function/],
  [({ session }) => session.send(answer, { say: "Hello", system: "New" }), /setting `system`/],
  [({ session }) => session.send(answer, { policy: () => "deny" }), /setting `policy`/],
  [({ session }) => session.send(answer, { onevent: noop }), /`onEvent`/],
  [({ session }) => session.send(answer, { abortSignal: AbortSignal.abort() }), /`signal`/],
  [({ session }) => session.prepare({ tools: [] }), /setting `tools`/],
  [({ session }) => session.appendResponse(answer(), { reqeust: {} }), /`request`/],
  [({ session }) => session.recover({ status: 429 }, { Request: {} }), /`request`/],
  [({ session }) => session.appendResponse(answer(), { model: "gpt-4o" }), /setting `model`/],
  [({ session }) => session.runTools([], { timeout: 5 }), /`timeoutMs`/],
  [({ session }) => session.compact({ summarize: () => "Short." }), /setting `summarize`/],
  [() => planLaunch({ agent: "claude", prompt: "Look.", readonly: true }), /`readOnly`/],
];

for (const [call, message] of REFUSED) {
  test(`refused: ${String(call).replace(/^.*?=> /, "")}`, async () => {
    const { session, outcome } = await setUp(call);
    assert.match((await failsWith("invalid_argument", outcome)).message, message);
    assert.deepEqual(await textsOf(session), ["Question"]);
  });
}

const WARNED = [
  ({ open }) => open({}, { colour: noop }),
  ({ make }) => make({ colour: globalThis }),
  ({ log, onEvent }) => log.list({}, { onEvent, colour: 1 }),
  ({ log, onEvent }) => log.delete("absent", { onEvent, colour: noop }),
  ({ log, onEvent }) => log.export("thread", { onEvent, colour: 1 }),
  ({ log, onEvent }) => log.check("thread", { onEvent, colour: 1 }),
  ({ log, onEvent }) => log.import([user("One")], "copy", { onEvent, colour: 1 }),
  ({ session }) => session.append(user("More"), { colour: 1, shade: noop }),
  ({ session }) => session.send(answer, { colour: noop }),
  ({ session }) => session.appendResponse(answer(), { colour: 1 }),
  ({ session }) => session.recover({ status: 429 }, { colour: 1 }),
  ({ session }) => session.transcript({ colour: 1 }),
];

for (const call of WARNED) {
  test(`one warning: ${String(call).replace(/^.*?=> /, "")}`, async () => {
    const { warnings, outcome } = await setUp(call);
    await outcome;
    assert.equal(warnings.length, 1, warnings.join("\n"));
    assert.match(warnings[0], /"colour"/);
  });
}

test("a tool's extra fields, and functions among the caller's own data, are legal and leave no trace", async () => {
  const { warnings, outcome } = await setUp(async ({ open }) => {
    const tool = { name: "read", title: "Read", annotations: {}, execute: noop, needsApproval: () => false, run: noop };
    const session = await open({ tools: [tool], extra: { temperature: 0, format: noop } });
    await session.append(user("Read it."), { meta: { seen: true, toString: noop }, colour: undefined });
    await session.runTools((await session.send(() => response([toolUse("a", "read")]))).calls);
    return [await session.entries(), bodyTextOf(await session.prepare())];
  });
  assert.doesNotMatch(JSON.stringify(await outcome), /function|execute|toString|unsent/);
  assert.deepEqual(warnings, []);
});

test("a provider's own tool may carry functions, and a tool with no name is told so", async () => {
  const native = { type: "bash_20250124", name: "bash" };
  const { session } = await openSession({ tools: [{ native, run: noop, needsApproval: noop }] });
  assert.deepEqual((await session.prepare({ say: "Go." })).params.tools[0].type, native.type);
  const { message } = await failsWith("invalid_argument", openSession({ tools: [{ run: noop }] }));
  assert.match(message, /`tools\[\]` must be/);
});

const circular = { userId: 1n };
circular.self = circular;

/** Loose calls that the first release took, each with a check of its result. */
const STILL_TAKEN = [
  async ({ log }) => assert.match((await Promise.all(["thread"].map(log.export, log)))[0], /Question/),
  async ({ log }) => assert.equal((await log.delete("thread", circular)).deleted, true),
  async ({ log }) => assert.ok((await log.check("thread", circular)).ok),
  async ({ log }) => assert.equal((await log.check({ source: [user("One")], address: "absent" })).format, "messages"),
  async ({ session }) => assert.equal((await session.appendResponse(answer(), false)).text, "Hello."),
  async ({ session }) => assert.equal((await session.recover({ status: 429 }, await session.prepare())).retry, true),
  async ({ open }) => assert.ok((await open({}, { history: false })).created),
  async ({ tool }) => assert.ok((await tool({ runs: 0, active: true })).created),
];

for (const call of STILL_TAKEN) {
  test(`still taken: ${String(call).replace(/^.*?=> /, "")}`, async () => (await setUp(call)).outcome);
}

test("a request may stand in place of `{ request }`", async () => {
  const { session } = await openSession();
  const first = await session.prepare({ say: "FIRST" });
  await session.prepare({ say: "SECOND" });
  await session.appendResponse(response("ANSWER"), first);
  assert.match(bodyTextOf(await session.prepare()), /FIRST.*ANSWER.*SECOND/);
});
