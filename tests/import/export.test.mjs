import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { memoryStore } from "turnlog";
import { fileStore } from "turnlog/file";
import { temporaryFolder } from "../support/environment.mjs";
import { MODEL, context, imported, newLog, records } from "./samples.mjs";

const data = `iVBORw0KGgo${"A".repeat(1_200_001)}`;
const image = { type: "image", source: { type: "base64", media_type: "image/png", data } };

/** A session with an entry of most kinds. */
async function lived(log) {
  await log.import([{ role: "user", content: "imported" }], "t");
  const session = await log.open("t", { dialect: "anthropic", model: MODEL, system: "Be brief." });
  const { seq } = await session.append({ role: "assistant", content: "ok \ud83d" }, { id: "mine", meta: { n: 1 } });
  await session.append({ role: "user", content: "undone" });
  await session.rewind(seq);
  await session.append(
    { role: "user", content: [{ type: "text", text: "look ".repeat(8000) }, image] },
    { pinned: true },
  );
  await session.setTitle("A title");
  return session;
}

const request = async (log, thread) => (await (await log.open(thread)).prepare({ dryRun: true })).params;

test("an export imports back as the same session, into a store with other limits too", async () => {
  const small = () => newLog({ ...memoryStore(), limits: { valueBytes: 16_384 } });
  for (const [from, to] of [
    [newLog(), small()],
    [small(), newLog()],
  ]) {
    await lived(from);
    const result = await to.import(from.exportStream("t"), "copy");
    assert.deepEqual([result.format, result.damage], ["turnlog", []]);
    assert.deepEqual(await records(to, "copy"), await records(from));
    assert.deepEqual(await request(to, "copy"), await request(from, "t"));
    assert.equal((await to.list()).sessions[0].title, "A title");
  }
});

test("a later export adds what is new, unless the copy has gone its own way", async () => {
  const [from, to] = [newLog(), newLog()];
  const session = await lived(from);
  await to.import(await from.export("t"), "t");
  await session.append({ role: "assistant", content: "more" });
  assert.equal((await to.import(await from.export("t"), "t")).added, 1);
  await (await to.open("t")).append({ role: "user", content: "here" });
  await session.append({ role: "user", content: "there" });
  await assert.rejects(to.import(await from.export("t"), "t"), { code: "session_exists" });
});

test("a damaged or cut export is reported, and the session that it makes says so", async () => {
  const { log } = await imported(["u1", "u2", "u3"].map((content) => ({ role: "user", content })));
  const text = await log.export("t");
  for (const broken of [text.replace('"u2"}', '"u2'), text.slice(0, text.indexOf("u3"))]) {
    const copy = await imported(broken);
    assert.ok(copy.lines.length > 0);
    assert.match((await context(copy.log)).join(), /u1/);
    assert.ok((await records(copy.log)).some(({ type }) => type === "damaged"));
  }
});

test("an export from a newer release is refused by name", async () => {
  await assert.rejects(imported('{"type":"turnlog-export","format":99,"entries":1}\n'), { code: "format_too_new" });
});

test("an edited log file is recovered, with its media", async () => {
  const folder = temporaryFolder();
  const log = newLog(fileStore(folder));
  await lived(log);
  const name = readdirSync(folder, { recursive: true }).find((path) => path.endsWith(".jsonl"));
  const edited = readFileSync(join(folder, name), "utf8").replace(
    '"content":"imported"',
    '"content":"edited in place"',
  );
  const result = await log.import(edited, "recovered");
  assert.deepEqual([result.format, result.damage.length], ["turnlog-log", 1]);
  const expected = JSON.stringify(await request(log, "t")).replace("imported", "edited in place");
  assert.equal(JSON.stringify(await request(log, "recovered")), expected);
  assert.equal((await log.import(edited, "recovered")).added, 0);
  const elsewhere = await log.import(edited, { tenant: "another", thread: "t" });
  assert.match(elsewhere.damage.at(-1).message, /image or file .* is missing/);
});
