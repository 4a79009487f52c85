// Writes tests/stores/fixtures/v<format>/: the same sessions in each store, and what they must read as.
// Run it once for each new version of the format. A released version's folder stays.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { memoryStore, Turnlog } from "turnlog";
import { entriesOf, readAll, sha256 } from "../tests/stores/support/fixture-reading.mjs";
import { fixtureStores } from "../tests/stores/support/fixture-stores.mjs";
import { root } from "../tests/support/environment.mjs";
import { assistant, CLAUDE, response, toolUse, user, watchedStore } from "../tests/support/sessions.mjs";

const tenant = "Acme & Söhne";
const at = (thread) => ({ tenant, workspace: "docs", thread });
// The least that a store may declare, so that small values are split and spilled.
const limits = { valueBytes: 16_384 };
const image = { type: "base64", media_type: "image/png", data: `iVBORw0KGgo${"A".repeat(20_001)}` };
const tools = [
  { name: "read", run: ({ path }) => `A line of ${path}.\n`.repeat(500) },
  { name: "remove", needsApproval: true, run: () => ({ content: "Removed.", display: { link: "trash" } }) },
];

async function callTool(session, id, name, input) {
  await session.runTools((await session.send(() => response([toolUse(id, name, input)]))).calls);
}

async function writeMain(log) {
  await log.import([user("An imported question"), assistant("An imported answer")], at("main"), {
    dialect: "anthropic",
  });
  const compaction = { summarizer: false };
  const settings = { ...CLAUDE, window: 16_000, maxOutput: 1000, system: "Be brief.", tools, compaction };
  const session = await log.open(at("main"), settings);
  await session.setTitle("Every entry: é日本語🦀");
  // Enough entries with ids of their own to seal an index value and a checkpoint.
  const notes = Array.from({ length: 1030 }, (_, index) => (index % 2 ? assistant : user)(`Note ${index}.`));
  await session.append(notes, { id: "note", audience: "model" });
  const rule = await session.append(user("Never touch the vendor folder."), { meta: { from: "a person" } });
  await session.pin(rule.seq);
  await session.send(() => ({ ...response("Understood."), usage: { input_tokens: 9000, output_tokens: 4 } }));
  await session.append(user("Read the files."));
  await session.prepare();
  await session.recover({ status: 400, message: "prompt is too long: 16100 tokens > 16000 maximum" });
  await session.compact();

  for (let index = 0; index < 5; index++) await callTool(session, `read${index}`, "read", { path: `${index}.txt` });
  await callTool(session, "remove0", "remove", { path: "0.txt" });
  await session.approve("remove0");
  await session.runTools(["remove0"]);
  await callTool(session, "remove1", "remove", { path: "1.txt" });
  await session.deny("remove1", { reason: "Keep that one." });
  const { seq } = await session.send(() => response("All read."));
  await session.amend(seq, { append: " (Five files.)" });
  await session.aside("How many?", () => response("Five."));

  const { seq: kept } = await session.appendCustom("spilled", "é日🦀".repeat(2000));
  await session.append(user("A message that is undone"));
  await session.rewind(kept);
  await session.append(
    user([
      { type: "text", text: "NUL \0 and \u2028" },
      { type: "image", source: image },
    ]),
  );
  await session.endTurn({ status: "failed" });
  await session.inbox.post({ subagent: "search", task: "Find it.", status: "completed", text: "Delivered." });
  await session.inbox.deliver();
  await session.inbox.post({ subagent: "search", task: "Find more.", status: "failed", text: "Still pending." });
  await session.append(
    user([
      { type: "text", text: "And this?" },
      { type: "image", source: image },
    ]),
  );
  await callTool(session, "remove2", "remove", { path: "2.txt" });
  await session.close();
}

/** A child with a message in each dialect, its fork, and a copy that lost one record and passed over another. */
async function writeOthers(log) {
  const child = await log.open(at("main/child"), { ...CLAUDE, parent: at("main") });
  for (const dialect of ["anthropic", "openai-chat", "openai-responses", "ai-sdk"])
    await child.append(user(`In ${dialect}`), { dialect });
  await child.append({ role: "user", parts: [{ text: "In gemini" }] }, { dialect: "gemini" });
  await child.appendCustom("future", null);
  await child.fork(at("fork"));
  await child.close();
  const text = (await log.export(at("main/child")))
    .replace('In openai-chat"', "")
    .replace('"type":"custom"', '"type":"future","ignorable":true');
  await log.import(text, at("copy"));
}

const probe = await new Turnlog({ store: memoryStore() }).open("probe");
const [{ format }] = await entriesOf(probe);
const folder = join(root, `tests/stores/fixtures/v${format}`);
assert.ok(!existsSync(folder), `${folder} exists. Remove it first, and only if that format was never released.`);

const expected = { tenant, imageSha256: sha256(image.data), records: {} };
const files = {};
for (const { file, options, start } of fixtureStores) {
  assert.ok(!options.skip, `${file} ${options.skip}`);
  const { store, freeze, stop } = await start();
  const values = new Set();
  const watched = watchedStore((_, { name, value }) => value && values.add(name.split("-")[0]), store);
  const log = new Turnlog({ store: { ...watched, limits } });
  await writeMain(log);
  await writeOthers(log);
  files[`${file}.gz`] = gzipSync(await freeze(), { level: 9 });
  const { views, records } = await readAll(log, tenant);
  assert.deepEqual(views, (expected.views ??= views));
  assert.deepEqual([...values].toSorted(), ["blob", "checkpoint", "index", "snapshot"]);
  expected.records[file] = records;
  await stop?.();
}
mkdirSync(folder, { recursive: true });
for (const [name, bytes] of Object.entries(files)) writeFileSync(join(folder, name), bytes);
writeFileSync(join(folder, "expected.json"), `${JSON.stringify(expected, null, 1)}\n`);
console.log(`Wrote ${folder}`);
