// Live answers between two server processes, with the SDK's own chat class as the client.
import assert from "node:assert/strict";
import { once } from "node:events";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { initdb, requireEngine, startPostgres } from "../support/engines.mjs";
import { needs, root, temporaryFolder } from "../support/environment.mjs";
import { startNode } from "../support/process.mjs";
import { startSteered, until } from "../support/steered.mjs";
import { setUp } from "./ai-sdk.mjs";
import { AI_VERSIONS, call, createProject, importInProject, needsFrameworks } from "./support.mjs";

const question = (text, id = text) => ({ id, role: "user", parts: [{ type: "text", text }] });

/** A chat in short, with a bar between messages. */
const shown = (messages) => {
  const short = ({ type, text, state }) =>
    ({ text, reasoning: `(${text})`, "step-start": "/", custom: "" })[type] ??
    `[${type.replace("tool-", "")} ${state}]`;
  return messages.map(({ parts }) => parts.map(short).join("")).join("|");
};

function liveChats(version, kind) {
  let [ai, project, place, postgres, one, two, chats] = [];
  const children = [];
  async function startServer(options) {
    const child = startNode([join(project, "server.mjs"), JSON.stringify({ ...place, ...options })]);
    children.push(child);
    const [port] = await Promise.race([
      once(child.stdout, "data"),
      child.finished.then(({ stderr }) => assert.fail(stderr)),
    ]);
    return Object.assign(child, { url: `http://127.0.0.1:${port.trim()}` });
  }
  before(async () => {
    ({ ai } = await importInProject({ ai: "ai" }, version));
    project = createProject(version);
    cpSync(join(root, "tests/adapters/live-server.mjs"), join(project, "server.mjs"));
    postgres = kind === "Postgres" && (await startPostgres());
    place = postgres
      ? { store: await postgres.database(), pg: requireEngine.resolve("pg") }
      : { store: temporaryFolder() };
    [one, two, chats] = [await startServer(), await startServer(), 0];
  });
  after(async () => {
    for (const child of children) child.kill("SIGKILL");
    for (const child of children) assert.equal((await child.finished).stderr, "");
    if (postgres) await postgres.stop();
  });

  async function newChat(t) {
    const [model, query] = [await startSteered(t), `?chat=${++chats}`];
    const load = async (server = two) => (await fetch(`${server.url}/history${query}`)).json();
    /** A tab that has just loaded the chat, and resumes what is under way. */
    async function newTab(server, body) {
      const state = {
        status: "ready",
        messages: await load(server),
        pushMessage: (message) => (state.messages = [...state.messages, structuredClone(message)]),
        popMessage: () => (state.messages = state.messages.slice(0, -1)),
        replaceMessage: (at, message) => (state.messages = state.messages.with(at, structuredClone(message))),
        snapshot: structuredClone,
      };
      const api = `${server.url}/${query}`;
      const prepareReconnectToStreamRequest = ({ body }) => ({ api: `${api}&${new URLSearchParams(body)}` });
      const options = { api, body: { modelUrl: model.url, ...body }, prepareReconnectToStreamRequest };
      const tab = new ai.AbstractChat({ state, transport: new ai.DefaultChatTransport(options) });
      tab.shows = (expected) =>
        until(() => shown(tab.messages) === expected).catch(() => assert.equal(shown(tab.messages), expected));
      return tab;
    }
    const resumed = async (server) => {
      const tab = await newTab(server);
      return Object.assign(tab, { resuming: tab.resumeStream() });
    };
    const post = (server, body) =>
      fetch(`${server.url}/${query}`, { method: "POST", body: JSON.stringify({ modelUrl: model.url, ...body }) });
    const isUnderWay = async (server = two) => {
      const response = await fetch(`${server.url}/${query}`);
      await response.body?.cancel();
      return response.status === 200;
    };
    return { model, load, newTab, resumed, post, isUnderWay };
  }

  test("a reload in mid-answer resumes from the other process, and the chat goes on from that tab", async (t) => {
    const { model, load, newTab, resumed, isUnderWay } = await newChat(t);
    const first = await newTab(one);
    assert.equal(await isUnderWay(), false);
    void first.sendMessage({ text: "Hi" });
    const answer = (await model.answer(1)).think("Hm.").say("One, ");
    await first.shows("Hi|/(Hm.)One, ");
    await first.stop();
    const tab = await resumed(two);
    await tab.shows("Hi|/(Hm.)One, ");
    answer.say("two.").end();
    await tab.resuming;
    assert.deepEqual([shown(tab.messages), tab.status], ["Hi|/(Hm.)One, two.", "ready"]);
    await until(async () => (await load()).at(-1).id === first.lastMessage.id);
    assert.equal(await isUnderWay(), false);

    const again = tab.regenerate({ messageId: tab.lastMessage.id });
    (await model.answer(2)).say("Other.").end();
    await again;
    assert.deepEqual([shown(tab.messages), shown(await load())], ["Hi|/Other.", "Hi|/Other."]);
  });

  test("through a tool loop a repeated POST calls no model, and no tab has a step twice", async (t) => {
    const { model, load, resumed, post } = await newChat(t);
    const body = { messages: [question("Hi")] };
    const repeat = async () => assert.equal((await post(two, body)).status, 409);
    const reply = (await post(one, body)).text();
    await repeat();
    const early = await resumed(two);
    (await model.answer(1)).say("Looking.").call("weather").end();
    const tool = await model.answer(2);
    await early.shows("Hi|/Looking.[weather input-streaming]");
    await repeat();
    tool.say("Done").end();
    const answer = await model.answer(3);
    await repeat();
    assert.equal((await post(two, { ...body, trigger: "regenerate-message" })).status, 409);
    assert.equal((await post(two, { ...body, messageId: "Hi" })).status, 409);
    const late = await resumed(two);
    answer.say("It is ");
    for (const tab of [early, late]) await tab.shows("Hi|/Looking.[weather output-available]/It is ");
    answer.say("sunny.").end();
    await Promise.all([reply, early.resuming, late.resuming]);
    const whole = "Hi|/Looking.[weather output-available]/It is sunny.";
    assert.deepEqual([early.messages, late.messages, await load()].map(shown), [whole, whole, whole]);
    assert.deepEqual([early.status, late.status, model.answers.length], ["ready", "ready", 3]);
  });

  test("of POSTs that race, one calls the model: for a message, for its retry and for a regeneration", async (t) => {
    for (const reserves of [true, true, false]) {
      const { model, post, load } = await newChat(t);
      const rounds = [
        [{}, (answer) => answer.fail(500, "Down.")],
        [{}, (answer) => answer.say("One.").end()],
        [{ trigger: "regenerate-message" }, (answer) => answer.say("Two.").end()],
      ];
      for (const [round, [more, finish]] of rounds.entries()) {
        const body = { messages: [question("Hi")], reserves, ...more };
        const responses = await Promise.all([one, two, one, two].map((server) => post(server, body)));
        if (reserves) assert.deepEqual(responses.map(({ status }) => status).sort(), [200, 409, 409, 409]);
        let ended = 0;
        const bodies = responses.map((response) => response.text().finally(() => ended++));
        await until(() => ended === 3);
        finish(await model.answer(round + 1));
        await Promise.all(bodies);
        assert.equal(model.answers.length, round + 1);
      }
      assert.equal(shown(await load()), "Hi|/Two.");
    }
  });

  test("a call that stops at its last step or for an approval is over at once, and a resumed tab can approve", async (t) => {
    const { model, load, resumed, post, isUnderWay } = await newChat(t);
    const stopped = (await post(one, { messages: [question("Hi")], steps: 1 })).text();
    (await model.answer(1)).call("weather").end();
    (await model.answer(2)).say("Done").end();
    await stopped;
    assert.equal(await isUnderWay(), false);

    const asked = (await post(one, { messages: [...(await load()), question("Pay")] })).text();
    const tab = await resumed(two);
    await until(() => tab.messages.length === 4);
    (await model.answer(3)).call("pay").end();
    await Promise.all([asked, tab.resuming]);
    await tab.addToolApprovalResponse({ id: tab.lastMessage.parts.at(-1).approval.id, approved: true });
    const approved = tab.sendMessage();
    const tool = await model.answer(4);
    // A reservation alone would have run out by now.
    await sleep(10_500);
    assert.equal(await isUnderWay(), true);
    tool.say("Done").end();
    const answer = (await model.answer(5)).say("Paid");
    const other = await resumed(one);
    await other.shows("Hi|/[weather output-available]|Pay|/[pay output-available]/Paid");
    answer.end();
    await Promise.all([approved, other.resuming]);
    assert.deepEqual([shown(other.messages), other.status], [shown(tab.messages), "ready"]);
  });

  test("a tab that kept a part of the reply names it, and the SDK's own retry is live too", async (t) => {
    const { model, newTab, resumed } = await newChat(t);
    const tab = await newTab(one, { maxRetries: 1 });
    void tab.sendMessage({ text: "Hi" });
    const failing = await model.answer(1);
    const other = await resumed(two);
    await until(() => other.messages.length === 2);
    failing.fail(500, "Down.");
    const answer = (await model.answer(2)).say("One, ");
    await tab.shows("Hi|/One, ");
    await tab.stop();
    const resuming = tab.resumeStream({ body: { messageId: tab.lastMessage.id } });
    answer.say("two");
    await tab.shows("Hi|/One, two");
    answer.end();
    await Promise.all([resuming, other.resuming]);
    for (const own of [tab, other]) assert.deepEqual([shown(own.messages), own.status], ["Hi|/One, two", "ready"]);
  });

  test("a long tool on a server with a slow clock looks busy, and a killed server does not", async (t) => {
    const { model, load, resumed, post } = await newChat(t);
    const [doomed, body] = [await startServer({ skewMs: -60_000 }), { messages: [question("Hi")] }];
    void (await post(doomed, body)).text().catch(() => {});
    (await model.answer(1)).say("Looking.").call("weather").end();
    const tab = await resumed(two);
    await sleep(11_000);
    assert.equal((await post(two, body)).status, 409);
    assert.equal(tab.status, "streaming");
    doomed.kill("SIGKILL");
    await tab.resuming;
    assert.equal(tab.error.message, "The answer broke off.");
    const retried = await post(two, body);
    (await model.answer(3)).say("Again.").end();
    await retried.text();
    assert.equal(shown(await load()), "Hi|/Again.");
  });
}

describe("live chats", { concurrency: true, ...needsFrameworks }, () => {
  describe("ai 6 on files", { concurrency: true }, () => liveChats(6, "files"));
  describe("ai 7 on Postgres", { concurrency: true, ...needs("Postgres", initdb) }, () => liveChats(7, "Postgres"));
});

for (const version of AI_VERSIONS) {
  test(
    `ai ${version}: a live call is over however it ends, and needs no store for its text`,
    needsFrameworks,
    async (t) => {
      const app = await setUp(t, version, [
        call("slow"),
        { text: "Cut", fault: "hang" },
        { error: { status: 429, message: "Wait.", headers: { "retry-after-ms": "1" } } },
        "Whole.",
      ]);
      const session = await app.open();
      const isUnderWay = async () => {
        const stream = await app.resumeUIStream(session);
        await stream?.cancel();
        return stream !== null;
      };
      const live = (more) => ({ ...app.hooks(session, { live: true }), ...more });

      const inTool = new AbortController();
      const tools = app.slowTool(() => new Promise(() => {}));
      void app.generateText(live({ prompt: "One", tools, abortSignal: inTool.signal })).catch(() => {});
      await until(() => app.provider.requests.length === 1);
      await sleep(300);
      assert.equal(await isUnderWay(), true);
      inTool.abort();
      await sleep(300);
      assert.equal(await isUnderWay(), false);

      const inStream = new AbortController();
      await app.streamText(
        live({
          prompt: "Two",
          abortSignal: inStream.signal,
          onChunk: ({ chunk }) => chunk.type === "text-delta" && inStream.abort(),
        }),
      );
      assert.equal(await isUnderWay(), false);

      app.store.put = () => Promise.reject(new Error("full"));
      assert.equal((await app.generateText(live({ prompt: "Three", maxRetries: 1 }))).text, "Whole.");
      assert.equal(await isUnderWay(), false);
    },
  );
}
