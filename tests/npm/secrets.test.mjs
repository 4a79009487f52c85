// The setting `secrets`, on every way into the log. secrets-rules.test.mjs has what the rules find.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { memoryStore, Turnlog } from "turnlog";
import { randomOf } from "../support/random-sessions.mjs";
import { cardNumber, samplesOfRules, SURROUNDINGS, wellKnown } from "../support/secrets.mjs";
import { assistant, bodyTextOf, CLAUDE, failsWith, filler, gate, openSession } from "../support/sessions.mjs";
import { response, textsOf, toolUse, user, watchedStore } from "../support/sessions.mjs";
import { startSteered, until } from "../support/steered.mjs";

const SECRET = cardNumber(randomOf("secret"));
const GONE = "[redacted card-number]";
const TEXT = `Pay with ${SECRET}, please.`;
const STORED = TEXT.replace(SECRET, GONE);
const replace = (text) => text.replaceAll(SECRET, GONE);
const KINDS = { true: true, "a function": replace, "an async function": (text) => sleep(1, replace(text)) };

/** A session on a store that keeps all that it was ever handed. Its values are small, so large records spill. */
async function setUp(settings, { before, ...options } = {}) {
  const handed = [];
  const watch = (name, request) => (handed.push(JSON.stringify(request)), before?.(name, request));
  const store = { ...watchedStore(watch), limits: { valueBytes: 16_384 } };
  const opened = await openSession(settings, { store, ...options });
  return { ...opened, handed: () => handed.join("\n") };
}

const pay = (more) => ({ name: "pay", run: () => "Paid.", ...more });
const callPay = (session, input = { card: SECRET }) =>
  session.send(() => response([toolUse("c1", "pay", input)]), { say: "Go." });
const validator = (validate) => {
  const jsonSchema = { input: () => ({ type: "object" }) };
  return { "~standard": { version: 1, vendor: "test", validate, jsonSchema } };
};

/** Each puts the secret somewhere. */
const WAYS = {
  "a message": ({ session }) => session.append([user(TEXT), assistant(TEXT)]),
  "a system message": ({ session }) => session.append({ role: "system", content: TEXT }, { dialect: "openai-chat" }),
  "an oversized message": ({ session }) => session.append(user("Long. ".repeat(20_000) + TEXT)),
  meta: ({ session }) => session.append(user("Hi"), { meta: { [SECRET]: [Number(SECRET)] } }),
  say: ({ session }) => session.send(() => response("Yes."), { say: TEXT }),
  "a side question": ({ session }) => session.aside(TEXT, () => response(TEXT)),
  "a response": ({ session }) => session.send(() => response(TEXT), { say: "Hi" }),
  "an appended response": ({ session }) => session.appendResponse(response([toolUse("c", "pay", { TEXT })])),
  async "a tool's input, result, display and error"({ session }) {
    const run = () => ({ content: TEXT, display: { TEXT } });
    await session.configure({ tools: [pay({ run }), { name: "fail", run: () => assert.fail(TEXT) }] });
    const calls = [toolUse("c1", "pay", { TEXT }), toolUse("c2", "fail"), toolUse("c3", "pay")];
    const { results } = await session.runTools((await session.send(() => response(calls), { say: "Go." })).calls);
    assert.equal(results.length, 3);
  },
  async "a checked input and a reason"({ session }) {
    const parameters = validator(() => ({ value: { TEXT } }));
    await session.configure({ tools: [pay({ parameters })], policy: () => ({ decision: "ask", reason: TEXT }) });
    const { waiting } = await session.runTools((await callPay(session, {})).calls);
    await session.deny(waiting[0], TEXT);
  },
  "the session's meta": ({ session }) => session.setMeta({ TEXT }),
  "a title": ({ session }) => session.setTitle(TEXT),
  "a custom entry": ({ session }) => session.appendCustom("note", { TEXT }),
  "an amendment": async ({ session }) => session.amend((await session.append(user("Hi"))).seq, { append: TEXT }),
  async "a sub-agent's result"({ session }) {
    await session.inbox.post({ subagent: "a", task: TEXT, text: TEXT });
    await session.inbox.deliver();
  },
  async "a summary"({ session }) {
    await session.configure({ window: 8000, maxOutput: 500, summarize: () => `The user sent many notes. ${TEXT}` });
    await session.append(filler(40));
    assert.equal((await session.compact()).status, "applied");
  },
  "a system prompt": ({ session }) => session.configure({ system: [{ type: "text", text: TEXT }] }),
  "the system prompt of a new session": ({ log, secrets }) => log.open("new", { secrets, system: TEXT }),
  async "the title of a session whose history is elsewhere"({ log, secrets }) {
    const session = await log.open("beside", { ...CLAUDE, secrets }, { history: [user(TEXT)] });
    await session.setTitle(TEXT);
    assert.deepEqual(await textsOf(session), [STORED]);
  },
  "a history that is adopted": ({ log, secrets }) =>
    log.open("adopted", { ...CLAUDE, secrets }, { legacy: { load: () => [user(TEXT)] } }),
  "an import": ({ log, secrets }) => log.import({ ...CLAUDE, system: TEXT, messages: [user(TEXT)] }, "in", { secrets }),
  async "an export that is imported"({ log, secrets }) {
    const plain = await openSession({ system: TEXT });
    await plain.session.pin((await plain.session.append(user(TEXT))).seq, { text: "please" });
    await plain.session.inbox.post({ subagent: "a", task: "t", text: TEXT });
    await plain.session.inbox.deliver();
    await log.import(await plain.log.export("thread"), "in", { secrets });
    const { pins, pinnedParts } = await (await log.open("in")).stats();
    assert.deepEqual([pins, pinnedParts ?? []], [[3], []]);
  },
};

for (const [kind, secrets] of Object.entries(KINDS)) {
  describe(`with ${kind}`, () => {
    for (const [way, write] of Object.entries(WAYS)) {
      test(`the store is never handed a secret in ${way}`, async () => {
        const app = await setUp({ secrets });
        await write({ ...app, secrets });
        await app.session.close();
        assert.ok(!app.handed().includes(SECRET));
        assert.ok(app.handed().includes(GONE));
      });
    }

    test("the model is sent the replacement, in a dry run and a side question too", async () => {
      const { session } = await setUp({ secrets, system: TEXT });
      const bodies = [bodyTextOf(await session.prepare({ say: TEXT, dryRun: true }))];
      const model = (request) => (bodies.push(bodyTextOf(request)), response("Yes."));
      await session.aside(TEXT, model);
      await session.send(model, { say: TEXT });
      assert.deepEqual(
        bodies.map((body) => body.split(STORED).length - 1),
        [2, 2, 2],
      );
    });

    test("whatever is done again is known for a repeat", async () => {
      const { session, log } = await setUp({ secrets, system: TEXT, tools: [pay()] });
      const { calls } = await callPay(session);
      let request;
      const repeatable = [
        () => session.appendToolResult(calls[0], TEXT),
        async () => session.appendResponse(response(TEXT), { request: (request ??= await session.prepare()) }),
        () => session.append(user(TEXT), { idempotencyKey: "one" }),
        () => session.prepare({ say: TEXT, idempotencyKey: "two" }),
        () => log.open("thread", { secrets, system: TEXT }, { idempotencyKey: "three" }),
        () => session.append([user(TEXT), assistant(TEXT)], { id: "m" }),
        () => session.append(user(TEXT), { dropTrailingDuplicate: true }),
        () => session.appendCustom("note", { TEXT }, { id: "n" }),
        () => session.inbox.post({ subagent: "a", task: "t", text: TEXT }),
        () => log.open("thread", { secrets, system: TEXT }),
        () => log.import({ ...CLAUDE, system: TEXT, messages: [user(TEXT)] }, "in", { secrets }),
      ];
      const logs = async () => [await log.export("thread"), await log.export("in").catch(() => "")];
      for (const write of repeatable) {
        await write();
        const before = await logs();
        await write();
        assert.deepEqual(await logs(), before, String(write));
      }
      await failsWith("id_conflict", session.append(user(`${TEXT}!`), { id: "m" }));
    });

    test("words that are said again after a failure are stored once", async () => {
      const { session } = await setUp({ secrets });
      await failsWith(
        "provider_error",
        session.send(() => assert.fail("Down."), { say: TEXT }),
      );
      await session.send(() => response("Yes."), { say: TEXT });
      assert.deepEqual(await textsOf(session), [STORED, "Yes."]);
    });

    test("a pinned passage moves with its text", async () => {
      const { session } = await setUp({ secrets });
      await session.append(user(`${TEXT} Use tabs. More.`), { pinnedText: "Use tabs." });
      await session.append(user(`Hello. ${TEXT} More.`), { pinnedText: TEXT });
      const texts = (await session.stats()).pinnedParts.map(({ text }) => text);
      assert.deepEqual(texts, ["Use tabs.", STORED]);
    });

    test("a tool runs with what the model wrote, unless another handle runs it", async () => {
      const ran = [];
      const parameters = validator((input) => ({ value: { ...input, checked: true } }));
      const tools = [pay({ parameters, needsApproval: true, run: ({ card }) => (ran.push(card), "Paid.") })];
      const { session, log, handed } = await setUp({ secrets, tools });
      for (const runner of [session, await log.open("thread", { secrets, tools })]) {
        const { calls } = await callPay(session);
        const { waiting } = await session.runTools(calls);
        await runner.approve(waiting[0]);
        await runner.runTools(calls);
      }
      assert.deepEqual(ran, [SECRET, GONE]);
      assert.ok(!handed().includes(SECRET));
    });

    test("a stream that is aborted is kept, without its secret", async (t) => {
      const [{ session, handed }, model, stop] = [
        await setUp({ secrets }),
        await startSteered(t),
        new AbortController(),
      ];
      const onEvent = ({ text }) => text === "please." && stop.abort();
      const options = { say: "Hi", live: true, signal: stop.signal, onEvent };
      const sent = session.send(({ body }) => fetch(model.url, { method: "POST", body }), options);
      const answer = (await model.answer(1)).say(TEXT.slice(0, 20));
      await sleep(400);
      answer.say(TEXT.slice(20, -7)).say("please.");
      assert.equal((await sent).stop, "aborted");
      assert.deepEqual(await textsOf(session), ["Hi", STORED]);
      assert.ok(!handed().includes(SECRET.slice(0, 8)));
    });

    test("calls that are not awaited keep their order", async () => {
      const { session } = await setUp({ secrets }, { before: (name) => (name === "append" ? sleep(1) : undefined) });
      const texts = ["One.", TEXT, "Three.", "Four."];
      const appends = texts.map((text) => session.append(user(text)));
      const request = await session.prepare();
      await Promise.all(appends);
      assert.deepEqual(await textsOf(session), texts.map(replace));
      assert.ok(bodyTextOf(request).includes("Four."));
    });
  });
}

test("the setting holds for an older handle, a fork and a later import, until it is turned off", async () => {
  const { session: older, log } = await setUp();
  const session = await log.open("thread", { secrets: true });
  await older.append(user(TEXT));
  await session.fork("fork");
  await (await log.open("fork")).append(user(TEXT));
  await log.import([user(TEXT)], "in", { dialect: "anthropic", secrets: true });
  assert.equal((await log.import([user(TEXT), assistant(TEXT)], "in", { dialect: "anthropic" })).added, 1);
  for (const thread of ["thread", "fork", "in"]) assert.ok(!(await log.export(thread)).includes(SECRET));
  await session.configure({ secrets: false });
  await session.append(user(TEXT));
  assert.deepEqual(await textsOf(session), [STORED, TEXT]);
});

test("signed reasoning that changes is not sent, and arguments in a string still parse", async () => {
  const { session } = await setUp({ secrets: true, extra: { thinking: { type: "enabled", budget_tokens: 1024 } } });
  const thinking = { type: "thinking", thinking: TEXT, signature: "sealed" };
  await session.append([user("Hi"), assistant([thinking, { type: "text", text: "Yes." }]), user("Go on.")]);
  assert.doesNotMatch(bodyTextOf(await session.prepare()), /sealed|Pay with/);
  const call = { id: "c", type: "function", function: { name: "pay", arguments: `{"card":${SECRET}}` } };
  await session.append({ role: "assistant", tool_calls: [call] }, { dialect: "openai-chat" });
  assert.deepEqual((await session.transcript()).rows.at(-1).calls[0].input, { card: GONE });
});

test("a live answer is published as it will be stored, wherever its pieces end", async () => {
  const { session } = await setUp({ secrets: true });
  const random = randomOf("live");
  const secrets = [...wellKnown(random).map(([, secret]) => secret), ...samplesOfRules(random).map(({ text }) => text)];
  const text = secrets.map((secret) => random.pick(SURROUNDINGS).join(secret)).join(" ");
  // After the start of a private key, its end is waited for.
  const ending = " The end.".repeat(2000);
  await session.append(user("Hi"));
  const publish = (args) => session[Symbol.for("turnlog.command")]("publish", { args });
  let { writer } = await publish({ basis: (await session.prepare()).basis });
  for (let at = 0, end; at < text.length; at = end) {
    end = at + 1 + random.below(12);
    ({ writer } = await publish({ writer, events: [{ type: "text", text: text.slice(at, end) }] }));
  }
  await publish({ writer, events: [{ type: "text", text: ending }] });
  await session.appendCustom("whole", text + ending);
  const [{ body: whole }] = (await session.entries({ name: "whole" })).entries;
  let followed = "";
  for await (const event of session.follow({ after: 3, signal: AbortSignal.timeout(30_000) })) {
    if (event.type === "text" && (followed += event.text).includes("The end.")) break;
  }
  assert.equal(followed, whole.slice(0, Math.max(followed.length, whole.indexOf("The end."))));
});

describe("a function", () => {
  test("that throws, rejects or gives no text stores nothing, and the tokens are still counted", async () => {
    const cause = new Error("The scanner is down.");
    for (const fail of [() => assert.fail(cause), () => Promise.reject(cause), () => undefined, async () => 5]) {
      const secrets = (text) => (text.includes(SECRET) ? fail() : text);
      const { session, handed } = await setUp({ secrets, tools: [pay({ run: () => TEXT })] });
      const error = await failsWith("callback_failed", session.append([user("Hi"), user(TEXT)]));
      assert.ok(error.cause === cause || error.message.includes("must return text"));
      assert.deepEqual(await textsOf(session), []);
      await failsWith("callback_failed", session.runTools((await callPay(session, {})).calls));
      const billed = { ...response(TEXT), usage: { input_tokens: 7, output_tokens: 3 } };
      const sent = session.send(() => billed, { say: "Again." });
      await failsWith("callback_failed", sent);
      assert.equal((await session.usage()).total.output, 3);
      assert.ok(!handed().includes(SECRET));
    }
  });

  test("is asked once for each text, and may wait for its own session", async () => {
    const [asked, slow] = [[], gate()];
    const secrets = async (text) => (asked.push(text), await slow, await session.stats(), replace(text));
    const { session, log } = await setUp({ secrets });
    const appended = session.append([user(TEXT), user(TEXT)]);
    await until(() => asked.length > 0);
    assert.deepEqual(await textsOf(session), []);
    await (await log.open("thread", { secrets: replace })).append(user("First."));
    slow.open();
    await appended;
    assert.deepEqual([asked, await textsOf(session)], [[TEXT], ["First.", STORED, STORED]]);
  });

  test("must be given to each handle that writes, unless the setting is changed", async () => {
    const { session, log } = await setUp({ secrets: replace });
    await session.append(user(TEXT));
    await session.fork("fork");
    const without = await log.open("fork");
    assert.equal((await without.stats()).settings.secrets, "function");
    assert.ok(bodyTextOf(await without.prepare()).includes(STORED));
    await failsWith("missing_settings", without.append(user(TEXT)));
    await failsWith(
      "missing_settings",
      without.send(() => assert.fail("Called.")),
    );
    await failsWith("missing_settings", log.import([user(TEXT), assistant("Yes.")], "fork"));
    await without.configure({ secrets: (text) => text.toUpperCase(), system: "Be brief." });
    await without.configure((await without.stats()).settings);
    await without.append(user("Two."));
    await without.configure({ secrets: true });
    await without.append(user(TEXT));
    assert.deepEqual(await textsOf(without), [STORED, "TWO.", STORED]);
    assert.equal((await without.stats()).settings.system, "BE BRIEF.");
  });
});

test("another value is refused", async () => {
  const log = new Turnlog({ store: memoryStore() });
  for (const secrets of ["true", 1, [], {}]) {
    const error = await failsWith("invalid_argument", log.open("thread", { secrets }));
    assert.match(error.message, /secrets.*true, false or a function/);
    await failsWith("invalid_argument", log.import([user("Hi")], "thread", { secrets }));
  }
});
