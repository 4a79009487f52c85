// Nothing here starts the SDK's agent program, which is not even installed.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, test } from "node:test";
import { temporaryFolder } from "../support/environment.mjs";
import { importInProject, needsFrameworks } from "./support.mjs";

process.env.HOME = process.env.CLAUDE_CONFIG_DIR = temporaryFolder();
const MODULES = {
  sdk: "@anthropic-ai/claude-agent-sdk",
  testing: "@anthropic-ai/claude-agent-sdk/testing",
  turnlog: "turnlog",
  file: "turnlog/file",
  adapter: "turnlog/claude-agent",
};
const { sdk, testing, turnlog, file, adapter } = needsFrameworks.skip ? {} : await importInProject(MODULES);
const over = (store, options) => adapter.sessionStore(new turnlog.Turnlog({ store }), options);
const key = { projectKey: "-project", sessionId: randomUUID() };
const line = (uuid, more) => ({ type: "user", uuid, ...more });

describe("the SDK's conformance suite in memory", needsFrameworks, () => {
  testing.runSessionStoreConformance(() => over(turnlog.memoryStore()), { test });
});

describe("the SDK's conformance suite on files", needsFrameworks, () => {
  testing.runSessionStoreConformance(() => over(file.fileStore(temporaryFolder())), { test });
});

describe("the Claude Agent SDK's store", needsFrameworks, () => {
  test("keeps each uuid once, in its latest form, and every line that has none", async () => {
    const store = over(turnlog.memoryStore());
    const tag = { type: "tag" };
    await store.append(key, [line("a"), line("a"), tag, line("b")]);
    await store.append(key, [line("a", { revised: true }), tag, line("b"), line("c")]);
    assert.deepEqual(await store.load(key), [line("a", { revised: true }), tag, line("b"), tag, line("c")]);
  });

  test("takes any uuid, revisions within a batch, and a list that its caller reuses", async () => {
    const store = over(turnlog.memoryStore());
    const odd = [line("u".repeat(600)), line("\ud800")];
    const lines = [...odd, line("a"), line("a", { revised: true }), ...odd];
    const appended = store.append(key, lines);
    lines.length = 0;
    await appended;
    assert.deepEqual(await store.load(key), [...odd, line("a", { revised: true })]);
  });

  test("a batch that is sent again does not turn the summary back", async () => {
    const store = over(turnlog.memoryStore());
    for (const title of ["old", "new", "old"])
      await store.append(key, [{ type: "custom-title", uuid: title, customTitle: title }]);
    assert.equal((await store.listSessionSummaries(key.projectKey))[0].data.customTitle, "new");
  });

  test("refuses what is no key or no list of lines", async () => {
    const store = over(turnlog.memoryStore());
    for (const bad of [
      undefined,
      { sessionId: "s" },
      { ...key, subpath: "" },
      { ...key, sessionId: "\ud800", subpath: "a" },
    ]) {
      await assert.rejects(store.append(bad, [line("a")]), { code: "invalid_address" });
    }
    for (const bad of [null, [null]]) await assert.rejects(store.append(key, bad), { code: "invalid_message" });
    assert.deepEqual(await store.listSessions(key.projectKey), []);
  });

  test("keeps the order of calls that nobody waited for, beside another writer", async () => {
    const shared = file.fileStore(temporaryFolder(), { sync: false });
    const writers = { a: over(shared), b: over(shared) };
    const numbers = Array.from({ length: 20 }, (_, number) => number);
    const writes = Object.entries(writers).map(([name, store]) =>
      numbers.map((n) => store.append(key, [line(name + n)])),
    );
    await Promise.all(writes.flat());
    const uuids = (await over(shared).load(key)).map(({ uuid }) => uuid);
    for (const name of ["a", "b"]) {
      assert.deepEqual(
        uuids.filter((uuid) => uuid.startsWith(name)),
        numbers.map((number) => name + number),
      );
    }
  });

  test("serves the SDK's own functions over a reopened transcript that has compacted twice", async () => {
    const folder = temporaryFolder();
    const options = () => ({ dir: "/project", sessionStore: over(file.fileStore(folder)) });
    const lines = [];
    const add = (type, more) => {
      const placed = { sessionId: key.sessionId, cwd: "/project", timestamp: new Date().toISOString() };
      lines.push({ type, uuid: randomUUID(), parentUuid: lines.at(-1)?.uuid ?? null, ...placed, ...more });
    };
    for (const part of [1, 2, 3]) {
      if (part > 1) add("system", { subtype: "compact_boundary", parentUuid: null });
      add("user", { message: { role: "user", content: `Question ${part}` } });
      add("assistant", { message: { role: "assistant", content: [{ type: "text", text: `Answer ${part}` }] } });
    }
    for (const own of lines) await options().sessionStore.append(key, [own]);
    assert.deepEqual(await options().sessionStore.load(key), lines);
    assert.equal((await sdk.getSessionMessages(key.sessionId, options()))[0].message.content, "Question 3");
    await sdk.renameSession(key.sessionId, "Foxes", options());
    const [listed] = await sdk.listSessions(options());
    assert.deepEqual([listed.customTitle, listed.firstPrompt], ["Foxes", "Question 1"]);
    const fork = await sdk.forkSession(key.sessionId, options());
    await sdk.deleteSession(key.sessionId, options());
    assert.deepEqual(
      (await sdk.listSessions(options())).map(({ sessionId }) => sessionId),
      [fork.sessionId],
    );
  });

  test("keeps tenants apart, and loads more than a page", async () => {
    const shared = turnlog.memoryStore();
    const lines = Array.from({ length: 2500 }, (_, number) => line(`u${number}`));
    await over(shared, { tenant: "a" }).append(key, lines);
    assert.deepEqual(await over(shared, { tenant: "a" }).load(key), lines);
    assert.deepEqual([await over(shared).load(key), await over(shared).listSessions(key.projectKey)], [null, []]);
  });

  test("reports a damaged line", async () => {
    const shared = turnlog.memoryStore();
    const { append } = shared;
    shared.append = (request) =>
      append({ ...request, records: request.records.map((text) => text.replace('"spoilt":1', '"spoilt":2')) });
    await over(shared).append(key, [line("a", { spoilt: 1 }), line("b")]);
    await assert.rejects(over(shared).load(key), { code: "log_damaged" });
    const damage = [];
    assert.deepEqual(await over(shared, { onDamage: (own) => damage.push(own) }).load(key), [line("b")]);
    assert.equal(damage.length, 1);
  });
});
