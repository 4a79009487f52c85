// core/tests/session/versions.rs has the rules. These are about logs that have travelled.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { memoryStore, Turnlog } from "turnlog";
import { addressOf } from "../stores/support/logs.mjs";
import { root } from "../support/environment.mjs";
import { assistant, bodyTextOf, failsWith, openSession, user } from "../support/sessions.mjs";

/** The transcript, as `text 2/3`. */
const shown = async (session) =>
  (await session.transcript()).rows.map(({ seq, text, versions }) =>
    versions ? `${text} ${versions.indexOf(seq) + 1}/${versions.length}` : text,
  );

async function choose(session, row, index) {
  await session.switchTo((await session.transcript()).rows[row].versions[index]);
  return shown(session);
}

async function imported(name) {
  const log = new Turnlog({ store: memoryStore() });
  await log.import(readFileSync(join(root, "tests/stores/exports", name), "utf8"), "birds");
  return { log, session: await log.open("birds") };
}

const HERON = ["Name a bird. 1/2", "A heron. 1/3", "Where does it live?"];

test("the rewinds of version 0.1.0 have left versions, nested ones too", async () => {
  const { session } = await imported("rewinds.jsonl");
  assert.deepEqual(await shown(session), ["Name a fish. 2/2", "A pike."]);
  assert.deepEqual(await choose(session, 0, 0), ["Name a bird. 1/2", "A stork. 3/3"]);
  assert.deepEqual(await choose(session, 1, 0), [...HERON, "By lakes. And ponds. 2/2"]);
  assert.equal((await session.stats()).pins.length, 1);
  assert.deepEqual(await choose(session, 3, 0), [...HERON, "By rivers. 1/2"]);
  assert.deepEqual((await session.stats()).pins, []);
});

test("a log with switches opens, and its export and its fork keep every version", async () => {
  const { log, session } = await imported("switches.jsonl");
  await session.fork("fork");
  await log.import(await log.export("birds"), "copy");
  const request = bodyTextOf(await session.prepare({ say: "Thanks.", dryRun: true }));
  for (const thread of ["birds", "fork", "copy"]) {
    const own = await log.open(thread);
    assert.ok((await log.check(thread)).ok);
    assert.deepEqual(await shown(own), [...HERON, "By rivers. 1/2"]);
    assert.deepEqual(await choose(own, 0, 1), ["Name a fish. 2/2", "A pike."]);
    assert.deepEqual(await choose(own, 0, 0), [...HERON, "By rivers. 1/2"]);
    assert.equal(bodyTextOf(await own.prepare({ say: "Thanks.", dryRun: true })), request);
  }
});

test("only a log that has switched gets a snapshot that version 0.1.0 passes over", async () => {
  const { log, store, session } = await openSession();
  const versionAfter = async (change) => {
    const own = await log.open("thread");
    await change(own);
    await own.close();
    return JSON.parse(await store.get({ address: addressOf("thread"), name: "snapshot" })).snapshot;
  };
  const { seq } = await session.append([user("Hi."), assistant("Hello.")]);
  assert.equal(await versionAfter((own) => own.rewind(seq - 1)), 1);
  assert.equal(await versionAfter((own) => own.switchTo(seq)), 2);
  assert.equal(await versionAfter((own) => own.rewind(0)), 2);
});

test("switchTo takes nothing but the seq of a version", async () => {
  const { session } = await imported("rewinds.jsonl");
  const [{ versions }, { seq }] = (await session.transcript()).rows;
  assert.deepEqual((await failsWith("unknown_entry", session.switchTo(seq))).details.versions, [versions]);
  for (const wrong of [undefined, "q", -1, 1.5, {}]) await failsWith("invalid_argument", session.switchTo(wrong));
  assert.equal((await session.stats()).entries, seq);
});

test("an imported branch is a version once, however often the file returns to it", async () => {
  const line = (uuid, parentUuid, type) =>
    JSON.stringify({ uuid, parentUuid, type, sessionId: "s", message: { id: uuid, role: type, content: uuid } });
  const lines = [
    line("q", null, "user"),
    line("a", "q", "assistant"),
    line("one", "a", "user"),
    line("two", "a", "user"),
    line("more", "one", "assistant"),
  ];
  const log = new Turnlog({ store: memoryStore() });
  await log.import(lines.join("\n"), "thread", { format: "claude-code" });
  const session = await log.open("thread");
  assert.deepEqual(await shown(session), ["q", "a", "one 2/2", "more"]);
  assert.deepEqual(await choose(session, 2, 0), ["q", "a", "two 1/2"]);
});
