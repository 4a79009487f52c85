// An import's usage, beside the file's own figures as this test counts them.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { memoryStore, Turnlog } from "turnlog";
import { needsShared, root, shared } from "../support/environment.mjs";

const RECORDED = join(root, "tests/import/programs/recorded");
const linesOf = (text) => text.trim().split("\n");
const recordsOf = (text) => linesOf(text).map((line) => JSON.parse(line));
const newLog = () => new Turnlog({ store: memoryStore() });

/** For each program, `[input, cached, cacheWrite, output]` of each request. */
const OWN_FIGURES = {
  claude(text) {
    const messages = recordsOf(text).flatMap(({ message }) => (message?.usage ? message : []));
    return [...new Map(messages.map(({ id, usage }) => [id, usage])).values()].map((usage) => {
      const [read, written] = [usage.cache_read_input_tokens ?? 0, usage.cache_creation_input_tokens ?? 0];
      return [usage.input_tokens + read + written, read, written, usage.output_tokens];
    });
  },
  codex(text) {
    const keys = ["input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens"];
    const records = recordsOf(text);
    const running = records.flatMap(({ payload }) => payload.info?.total_token_usage ?? []);
    const each = records.flatMap(({ type, payload }) => (type === "token_usage_record" ? payload.usage : []));
    if (each.length > 0) return each.map((usage) => keys.map((key) => usage[key]));
    return running.map((total, at) => keys.map((key) => (total[key] ?? 0) - (running[at - 1]?.[key] ?? 0)));
  },
  gemini: (text) =>
    JSON.parse(text)
      .messages.flatMap(({ tokens }) => tokens ?? [])
      .map(({ input, cached, total }) => [input, cached, 0, total - input]),
  pi: (text) =>
    recordsOf(text)
      .flatMap((line) => line.message?.usage ?? line.usage ?? [])
      .map(({ input, cacheRead = 0, cacheWrite = 0, output }) => [
        input + cacheRead + cacheWrite,
        cacheRead,
        cacheWrite,
        output,
      ]),
};

function ownTotals(name, text) {
  const requests = OWN_FIGURES[/^[a-z]+/.exec(name)](text).filter(([input]) => input > 0);
  return [requests.length, ...[0, 1, 2, 3].map((at) => requests.reduce((sum, counts) => sum + counts[at], 0))];
}

async function totalsOf(log) {
  const { total, uncounted } = await log.usage();
  assert.equal(uncounted, undefined);
  return [total.requests, total.input, total.cached, total.cacheWrite, total.output];
}

async function missesOf(log) {
  return (await (await log.open("work")).cacheReport()).misses;
}

async function checkFile(folder, name) {
  const [text, log] = [readFileSync(join(folder, name), "utf8"), newLog()];
  await log.import(text, "work");
  assert.deepEqual(await totalsOf(log), ownTotals(name, text), name);
  if (!name.endsWith(".jsonl")) return;

  // The same file, imported again and again while its program writes it.
  const [lines, growing] = [linesOf(text), newLog()];
  const stride = Math.ceil(lines.length / (text.length > 500_000 ? 12 : 80));
  for (let end = 3; end < lines.length; end += stride) await growing.import(lines.slice(0, end).join("\n"), "work");
  for (const _ of ["whole", "again"]) {
    await growing.import(text, "work");
    assert.deepEqual(await totalsOf(growing), ownTotals(name, text), `${name}, as it grew`);
  }
  if (name.startsWith("claude")) {
    const [once, grown] = [await missesOf(log), await missesOf(growing)];
    assert.deepEqual(...[grown, once].map((misses) => misses.map(({ tokens, cause }) => [tokens, cause])), name);
  }
}

const filesIn = (folder, pattern) => readdirSync(folder, { recursive: true }).filter((name) => pattern.test(name));

test("the corpus has its files' own figures", needsShared(), async () => {
  const names = filesIn(shared("corpus"), /^(claude-|codex|gemini-cli|pi).*\.jsonl?$/);
  assert.ok(names.length >= 20);
  for (const name of names) await checkFile(shared("corpus"), name);
});

test("so have the files that Codex and pi wrote, with what their compactions cost", async () => {
  const names = filesIn(RECORDED, /^(codex-\w+\/rollout|pi-\w+\/2).*\.jsonl$/);
  assert.ok(names.length >= 9);
  for (const name of names) await checkFile(RECORDED, name);
});

const said = (uuid, parentUuid, content) => ({ type: "user", uuid, parentUuid, message: { role: "user", content } });
const answered = (uuid, parentUuid, id, output_tokens) => ({
  type: "assistant",
  uuid,
  parentUuid,
  message: { id, role: "assistant", content: uuid, usage: { input_tokens: 100, output_tokens } },
});

// prettier-ignore
const CLAUDE_CASES = {
  "a response that a prompt splits in two": [said("u", null, "A"), answered("a", "u", "m1", 1), said("v", "a", "B"), answered("b", "v", "m1", 30)],
  "a response that is written again under new ids": [said("u", null, "A"), answered("a", "u", "m1", 5), said("v", "a", "B"), answered("b", "v", "m2", 7), said("w", "b", "A"), answered("c", "w", "m1", 5)],
  "a return to a branch that was left": [said("u", null, "A"), answered("a", "u", "m1", 5), said("v", "a", "B"), answered("b", "v", "m2", 7), said("w", "a", "C"), answered("c", "w", "m3", 9), said("x", "b", "D"), answered("d", "x", "m4", 11)],
};

for (const [name, records] of Object.entries(CLAUDE_CASES)) {
  test(`${name} is billed once`, async () => {
    const [text, log] = [records.map((record) => JSON.stringify(record)).join("\n"), newLog()];
    await log.import(text, "work");
    assert.deepEqual(await totalsOf(log), ownTotals("claude", text));
  });
}

// Model-labelled, from each file's counts, times and kept lines.
const CAUSES = {
  "claude-code/compact-2.0.76.jsonl": "idle idle idle compaction",
  "claude-code/compact-microcompact-2.1.14.jsonl": "mask idle idle compaction unknown idle",
  "claude-code/interrupted-2.1.129.jsonl": "",
  "claude-code/inline-sidechains-1.0.108.jsonl": "",
  "codex/image-0.126.jsonl": "unknown",
};

test("the misses of real sessions are found, with their causes and prices", needsShared(), async () => {
  for (const [name, causes] of Object.entries(CAUSES)) {
    const log = newLog();
    await log.import(readFileSync(shared("corpus", name)), "work");
    const misses = await missesOf(log);
    assert.equal(misses.map(({ cause }) => cause).join(" "), causes, name);
    assert.ok(misses.every(({ cost }) => cost > 0));
  }
});

test("a stored log with a correction, rounds and an unanswered request keeps its figures", async () => {
  const log = newLog();
  await log.import(readFileSync(join(root, "tests/stores/exports/usage.jsonl")), "work");
  assert.deepEqual(await totalsOf(log), [4, 1570, 0, 900, 51]);
  assert.equal((await log.usage()).total.cost, (670 * 3 + 500 * 3.75 + 400 * 6 + 51 * 15) / 1e6);
});
