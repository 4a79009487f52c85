// `follow` and `live` through the driver. core/tests/session/live.rs has the cases that need a clock of their own.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Turnlog } from "turnlog";
import { fileStore } from "turnlog/file";
import { temporaryFolder } from "../support/environment.mjs";
import { runScript, startNode } from "../support/process.mjs";
import { CLAUDE, failsWith, openSession, response, textsOf, user, watchedStore } from "../support/sessions.mjs";
import { startSteered, until } from "../support/steered.mjs";

/** Follows `session` from its head. `told()` is what has come, in short, with neighbouring texts joined. */
async function follow(t, session) {
  const [events, stop] = [[], new AbortController()];
  const { head } = await session.entries();
  const ended = (async () => {
    for await (const event of session.follow({ after: head, signal: stop.signal })) events.push(event);
  })();
  t.after(() => stop.abort());
  const short = ({ type, kind, role, seq, text, name }) =>
    ({ entry: `[${role ?? kind}]`, "answer-start": "<", "answer-end": seq ? ">" : "!>", call: `${name}()` })[type] ??
    (type === "text" ? text : `(${text})`);
  const told = () => events.map(short).join("");
  return {
    events,
    ended,
    told,
    hears: (expected) => until(() => told().length >= expected.length).then(() => assert.equal(told(), expected)),
  };
}

/** A process that sends "Hi" live. Its clock is out by `skewMs`. */
function startWriter(t, folder, url, skewMs = 0) {
  const source = `
    import { Turnlog } from "turnlog";
    import { fileStore } from "turnlog/file";
    const now = Date.now;
    Date.now = () => now() + ${skewMs};
    const session = await new Turnlog({ store: fileStore(${JSON.stringify(folder)}) }).open("thread");
    await session.send(({ body }) => fetch("${url}", { method: "POST", body }), { say: "Hi", live: true });`;
  const child = startNode(["--input-type=module", "--eval", source]);
  t.after(() => child.kill("SIGKILL"));
  return child;
}

async function onFiles(t) {
  const folder = temporaryFolder();
  const { session } = await openSession({}, { store: fileStore(folder) });
  const files = () => readdirSync(folder, { recursive: true, withFileTypes: true }).filter((file) => file.isFile());
  const copiesOf = (text) =>
    files().filter((file) => readFileSync(join(file.parentPath, file.name), "utf8").includes(text));
  return { folder, session, copiesOf, model: await startSteered(t) };
}

const post =
  (url) =>
  ({ body }) =>
    fetch(url, { method: "POST", body });

describe("following", { concurrency: true }, () => {
  test("another process gives the answer from its start, whenever a follower joins, and leaves no copy", async (t) => {
    const { folder, session, copiesOf, model } = await onFiles(t);
    const early = await follow(t, session);
    const writer = startWriter(t, folder, model.url);
    const long = "A heron 🐦 stands. ".repeat(200);
    const answer = (await model.answer(1)).think("Hm.").say(long);
    await early.hears(`[user]<(Hm.)${long}`);
    answer.say("It waits.");
    const late = await follow(t, session);
    await late.hears(`<(Hm.)${long}It waits.`);
    answer.say(" Done.").end();
    await early.hears(`[user]<(Hm.)${long}It waits. Done.[assistant]>`);
    await late.hears(`<(Hm.)${long}It waits. Done.[assistant]>`);
    assert.equal((await writer.finished).code, 0);
    assert.deepEqual([copiesOf("heron").length, copiesOf("It waits").length], [1, 1]);
  });

  test("a silent writer with a slow clock stays, a killed one ends, and the next answer wipes its text", async (t) => {
    const { folder, session, copiesOf, model } = await onFiles(t);
    const writer = startWriter(t, folder, model.url, -3_600_000);
    const lost = "Lost words. ".repeat(200);
    (await model.answer(1)).say(lost);
    const follower = await follow(t, session);
    await follower.hears(`<${lost}`);
    await sleep(12_000);
    assert.equal(follower.told(), `<${lost}`);
    writer.kill("SIGKILL");
    await follower.hears(`<${lost}!>`);
    const sent = session.send(post(model.url), { live: true });
    const answer = (await model.answer(2)).say("Again.");
    await follower.hears(`<${lost}!><Again.`);
    assert.deepEqual(copiesOf("Lost words"), []);
    answer.end();
    await sent;
  });

  test("an abort and a broken stream end with what was kept", async (t) => {
    const { session, model } = await onFiles(t);
    const [follower, stop] = [await follow(t, session), new AbortController()];
    const aborted = session.send(post(model.url), { say: "Hi", live: true, signal: stop.signal });
    (await model.answer(1)).say("One");
    await follower.hears("[user]<One");
    stop.abort();
    assert.equal((await aborted).stop, "aborted");
    const failed = failsWith("provider_error", session.send(post(model.url), { say: "More", live: true }));
    const answer = (await model.answer(2)).say("Two");
    await follower.hears("[user]<One[assistant]>[user]<Two");
    answer.fail(500, "Down.");
    await failed;
    await follower.hears("[user]<One[assistant]>[user]<Two[assistant]>[turn-end]");
  });

  test("a follower's entry events are the writer's own", async (t) => {
    const written = [];
    const { session, store } = await openSession({ onEvent: (event) => event.type === "entry" && written.push(event) });
    const follower = await follow(t, await new Turnlog({ store }).open("thread"));
    written.length = 0;
    const source = { type: "base64", media_type: "image/png", data: "QUJD".repeat(600) };
    await session.append(user([{ type: "image", source }]));
    const request = await session.prepare();
    await session.append(user("Meanwhile."));
    await session.appendResponse(response("Late."), { request });
    for (let count = 0; count < 450; count++) await session.appendCustom("note", count);
    await until(() => follower.events.length >= written.length);
    assert.deepEqual(follower.events, written);
    assert.equal(written[2].precedes, 1);
  });

  test("without `live` nothing is read or written for it, and with it a store that fails or hangs costs no answer", async () => {
    for (const fault of [undefined, () => Promise.reject(new Error("full")), () => new Promise(() => {})]) {
      const [calls, warnings] = [[], []];
      const store = watchedStore((_, { name }) => (name?.startsWith("live") ? calls.push(name) && fault() : undefined));
      const { session } = await openSession({}, { store });
      const onEvent = ({ type, message }) => type === "warning" && warnings.push(message);
      await session.send(() => sleep(300, response("Hello.")), { say: "Hi", live: Boolean(fault), onEvent });
      assert.deepEqual(await textsOf(session), ["Hi", "Hello."]);
      assert.equal(calls.length > 0, Boolean(fault));
      assert.ok(warnings.length <= 1 && warnings.every((message) => /Followers may not see.*full/.test(message)));
    }
  });

  test("it ends on close, and fails on deletion and on bad input", async (t) => {
    const { session, log } = await openSession();
    const [closed, deleted] = [await follow(t, session), await follow(t, await log.open("thread"))];
    await session.close();
    await closed.ended;
    await failsWith("session_closed", session.follow().next());
    const other = await log.open("thread");
    await failsWith("unknown_entry", other.follow({ after: 99 }).next());
    for (const options of [{ after: -1 }, { after: "1" }, { afer: 1 }, { signal: true }, 3]) {
      await failsWith("invalid_argument", other.follow(options).next());
    }
    await failsWith(
      "invalid_argument",
      other.send(() => response("No."), { say: "Hi", live: "yes" }),
    );
    await log.delete("thread");
    await log.open("thread", CLAUDE);
    await failsWith("session_gone", deleted.ended);
  });

  test("after a break, an abort and a live answer, no timer is left", async () => {
    const output = await runScript(`
      import { openSession, response } from "./tests/support/sessions.mjs";
      const { session } = await openSession();
      for await (const event of session.follow()) break;
      const stop = new AbortController();
      setTimeout(() => stop.abort(), 50);
      for await (const event of session.follow({ signal: stop.signal }));
      await session.send(async () => response("Hello."), { say: "Hi", live: true });
      await new Promise(setImmediate);
      console.log(process.getActiveResourcesInfo().includes("Timeout"));`);
    assert.equal(output, "false\n");
  });
});
