import assert from "node:assert/strict";
import { test } from "node:test";
import {
  MODEL,
  SAME_STORY,
  claude,
  codex,
  context,
  imported,
  jsonl,
  newLog,
  pi,
  records,
  samples,
} from "./samples.mjs";

/** Imports `lines`, and compares the model's context and the lines that are reported as damaged. */
async function check(lines, expected, damaged = []) {
  const found = await imported(jsonl(lines));
  assert.deepEqual(await context(found.log), expected);
  assert.deepEqual(found.lines, damaged);
  return found;
}

const utf16 = (text) => Buffer.from(text, "utf16le");
const SAVED_AS = {
  "a byte order mark": (values) => `\ufeff${jsonl(values)}`,
  CRLF: (values) => jsonl(values).replaceAll("\n", "\r\n"),
  "UTF-16": (values) => utf16(`\ufeff${jsonl(values).replaceAll("\n", "\r\n")}`),
  "big-endian UTF-16 with no mark": (values) => utf16(jsonl(values)).swap16(),
  "blank lines": (values) => `\n \n${jsonl(values).replaceAll("\n", "\n\n\t\n")}`,
  "pretty-printed values": (values) => jsonl(values.map((value) => JSON.stringify(value, null, 2))),
  "one pretty-printed list": (values) => JSON.stringify(values.length > 1 ? values : values[0], null, "\t"),
  "no final newline": (values) => jsonl(values).trimEnd(),
  "a byte at a time": async function* (values) {
    for (const byte of Buffer.from(jsonl(values))) yield Uint8Array.of(byte);
  },
};

for (const [format, values] of Object.entries(samples)) {
  test(`${format} is detected, and reads the same however it was saved`, async () => {
    const { log, result } = await imported(jsonl(values));
    assert.equal(result.format, format);
    const story = (await context(log)).map((line) => line.replace('{"output":"r1"}', "r1"));
    assert.deepEqual(story, SAME_STORY);
    const bodies = async (from) => (await records(from)).map(({ type, body }) => ({ type, body }));
    for (const [how, save] of Object.entries(SAVED_AS)) {
      const variant = await imported(save(values));
      assert.deepEqual(variant.result, result, how);
      assert.deepEqual(await bodies(variant.log), await bodies(log), how);
    }
  });
}

test("a file that names its model needs no settings to make a request", async () => {
  const models = {
    pi: MODEL,
    "claude-code": MODEL,
    codex: "gpt-5",
    "gemini-cli": "gemini-2.5-pro",
    request: "gpt-5",
  };
  const params = {};
  for (const [format, model] of Object.entries(models)) {
    const { log } = await imported(jsonl(samples[format]));
    params[format] = (await (await log.open("t")).prepare()).params;
    assert.equal(params[format].model, model);
  }
  assert.equal(params.codex.instructions, "Be brief.");
  assert.deepEqual(params.request.tools, samples.request[0].tools);
});

test("a damaged line is reported by its number, and the rest is imported", async () => {
  const [user, assistant] = [
    { role: "user", content: "u1" },
    { role: "assistant", content: "a1" },
  ];
  await check(
    [user, '{"role":"assistant","content":"to', "not json", assistant],
    ["user: u1", "assistant: a1"],
    [2, 3],
  );
  await check(["Warning: low disk", user, { role: "wizard" }, assistant], ["user: u1", "assistant: a1"], [1, 3]);
});

test("a message under an unknown type is kept, and reported", async () => {
  const [{ messages, ...header }] = samples["gemini-cli"];
  const odd = (line) => ({ ...line, type: "odd" });
  for (const lines of [
    [pi.user("u1", null), odd(pi.user("u2", "u1"))],
    [claude.user("u1", null), odd(claude.user("u2", "u1"))],
    [codex.says("user", "u1"), codex.item(odd(codex.message("user", "u2")))],
    [{ ...header, messages: [{ ...messages[0], content: "u1" }] }, odd(messages[2])],
  ]) {
    assert.deepEqual(Object.values((await check(lines, ["user: u1"], [2])).result.kept), [1]);
  }
});

test("text that is not UTF-8 is read, and reported", async () => {
  const { log, lines } = await imported(Buffer.from('{"role":"user","content":"café"}\n', "latin1"));
  assert.deepEqual([await context(log), lines], [["user: café"], [1]]);
});

test("what is no transcript is refused, and nothing is stored", async () => {
  const uiMessages = [{ id: "1", role: "user", parts: [{ type: "text", text: "hi" }] }];
  const inputs = [
    "",
    "hello",
    '{"name":"x"}',
    "[1,2]",
    '{"messages":[{"a":1}]}',
    uiMessages,
    Buffer.from([0x1f, 0x8b, 8, 0]),
  ];
  for (const input of inputs) {
    const log = newLog();
    await assert.rejects(log.import(input, "t"), { code: "unknown_format" });
    assert.deepEqual((await log.list()).sessions, []);
  }
});

test("case 27: a parent that was never written is reported, and the earlier entries stay", async () => {
  const story = ["user: e1", "assistant: e2", "user: e4", "assistant: e5"];
  const gap = [pi.header, pi.user("e1", null), pi.assistant("e2", "e1"), pi.user("e4", "e3"), pi.assistant("e5", "e4")];
  assert.match((await check(gap, story, [4])).result.damage[0].message, /"e3" is missing/);
  await check(
    [claude.user("e1", null), claude.says("e2", "e1"), claude.user("e4", "e3"), claude.says("e5", "e4")],
    story,
    [3],
  );
});

test("case 27: a cycle of parents is reported, and every entry stays", async () => {
  const story = ["user: e1", "assistant: e2", "user: e3"];
  const { result } = await check(
    [pi.header, pi.user("e1", "e3"), pi.assistant("e2", "e1"), pi.user("e3", "e2")],
    story,
    [4],
  );
  assert.match(result.damage[0].message, /cycle/);
  await check([claude.user("e1", null), claude.says("e2", "e3"), claude.user("e3", "e2")], story, [2, 3]);
});

test("pi: the context is the last entry's branch, also when that branch had been left", async () => {
  const tree = [
    pi.header,
    pi.user("u1", null),
    pi.assistant("a1", "u1"),
    pi.user("left", "a1"),
    pi.user("right", "a1"),
  ];
  await check(tree, ["user: u1", "assistant: a1", "user: right"]);
  await check([...tree, pi.assistant("a2", "left")], ["user: u1", "assistant: a1", "user: left", "assistant: a2"]);
  await check([...tree, pi.user("root", null)], ["user: root"]);
});

test("pi: in a random tree the context is the path to the last entry, in one run or in two", async () => {
  let seed = 7;
  const random = (below) => (seed = (seed * 48271) % 2147483647) % below;
  for (let round = 0; round < 40; round++) {
    const [lines, paths] = [[pi.header, pi.user("e0", null)], [["user: e0"]]];
    for (let at = 1; at < 25; at++) {
      const parent = random(3) ? at - 1 : random(at);
      const role = paths[parent].length % 2 ? "assistant" : "user";
      lines.push(pi[role](`e${at}`, `e${parent}`));
      paths.push([...paths[parent], `${role}: e${at}`]);
    }
    const { log } = await imported(jsonl(lines.slice(0, 2 + random(24))));
    await log.import(jsonl(lines), "t");
    assert.deepEqual(await context(log), paths.at(-1), `round ${round}`);
    assert.equal((await log.import(jsonl(lines), "t")).added, 0);
  }
});

test("pi: a compaction keeps the tail before it, named by id or by index", async () => {
  const turns = [pi.user("u1", null), pi.assistant("a1", "u1"), pi.user("u2", "a1"), pi.assistant("a2", "u2")];
  const firstGeneration = turns.map(({ type, message }) => ({ type, message }));
  for (const lines of [
    [pi.header, ...turns, pi.compaction("the summary", "a2", "u2")],
    [pi.header, ...firstGeneration, { type: "compaction", summary: "the summary", firstKeptEntryIndex: 3 }],
  ]) {
    const seen = await context((await imported(jsonl(lines))).log);
    assert.match(seen.join("\n"), /^user: [^]*the summary[^]*u2\nassistant: a2$/);
    assert.doesNotMatch(seen.join("\n"), /u1|a1/);
  }
});

test("pi: times, titles, usage and unknown lines carry over", async () => {
  const usage = { input: 10, output: 3, cacheRead: 100, cacheWrite: 5 };
  const unknown = pi.entry("x", "a1", { type: "mood", calm: true });
  const named = pi.entry("n", "x", { type: "session_info", name: "A title" });
  const { log, result } = await imported(
    jsonl([pi.header, pi.user("u1", null), pi.assistant("a1", "u1", undefined, { usage }), unknown, named]),
  );
  const all = await records(log);
  const response = all.find(({ role }) => role === "assistant");
  assert.deepEqual([response.usage.input, response.model, response.time], [115, MODEL, Date.parse(unknown.timestamp)]);
  assert.deepEqual(all.find(({ name }) => name === "pi:mood").body, unknown);
  assert.equal(result.kept.mood, 1);
  assert.equal((await log.list()).sessions[0].title, "A title");
});

test("Claude Code: a response's lines are one message, and forked results are no branches", async () => {
  const lines = [
    claude.user("u1", null),
    claude.calls("c1", "u1", "m1"),
    claude.line("p1", "c1", { type: "progress" }),
    claude.result("r1", "c1"),
    claude.calls("c2", "r1", "m1"),
    claude.calls("c3", "c2", "m1"),
    claude.result("r3", "c3"),
    claude.result("r2", "c2"),
    claude.says("a1", "r3"),
  ];
  const { log, result } = await imported(jsonl(lines));
  const seen = await context(log);
  assert.deepEqual(
    [seen[1], seen.slice(2, 5).sort()],
    ["assistant: call read, call read, call read", ["tool: r1", "tool: r2", "tool: r3"]],
  );
  assert.deepEqual([result.counts.assistantMessages, result.counts.branches], [2, 0]);
});

test("Claude Code: an edited prompt replaces the old one, and repeated lines count once", async () => {
  const start = [claude.user("u1", null), claude.says("a1", "u1"), claude.user("old", "a1"), claude.says("a2", "old")];
  await check([...start, claude.user("new", "a1")], ["user: u1", "assistant: a1", "user: new"]);
  await check([...start, ...start], ["user: u1", "assistant: a1", "user: old", "assistant: a2"]);
});

test("Claude Code: an edited first prompt and a regenerated answer replace the old ones", async () => {
  const start = [claude.user("u1", null), claude.says("a1", "u1")];
  await check([...start, claude.user("new", null)], ["user: new"]);
  await check([...start, claude.says("a2", "u1"), claude.user("u2", "a2")], ["user: u1", "assistant: a2", "user: u2"]);
  const joined = claude.user("u2", null, "u2", { sessionId: "s2" });
  await check([...start, joined], ["user: u1", "assistant: a1", "user: u2"]);
});

test("Claude Code: the summary after a boundary replaces everything before it", async () => {
  const { log } = await imported(
    jsonl([
      claude.user("u1", null),
      claude.says("a1", "u1"),
      claude.line("b", null, { type: "system", subtype: "compact_boundary", compactMetadata: { preTokens: 900 } }),
      claude.user("s", "b", "the summary", { isCompactSummary: true }),
      claude.says("a2", "s"),
    ]),
  );
  assert.match((await context(log)).join("\n"), /^user: [^]*the summary[^]*\nassistant: a2$/);
  assert.equal((await records(log)).find(({ type }) => type === "compaction").body.tokensBefore, 900);
});

test("Claude Code: interleaved sub-agents become child sessions", async () => {
  const side = { isSidechain: true };
  const { log, result } = await check(
    [
      claude.user("u1", null),
      claude.user("x1", null, "x1", side),
      claude.user("y1", null, "y1", side),
      claude.says("x2", "x1", side),
      claude.says("y2", "y1", side),
      claude.says("a1", "u1"),
    ],
    ["user: u1", "assistant: a1"],
  );
  assert.deepEqual(result.children, [{ thread: "t/agent-1" }, { thread: "t/agent-2" }]);
  assert.deepEqual(await context(log, "t/agent-2"), ["user: y1", "assistant: y2"]);
  assert.equal((await log.list()).sessions.filter(({ parent }) => parent?.thread === "t").length, 2);
});

test("Codex: usage finds its response before, between or after the items", async () => {
  const orders = [
    (id, tokens) => [codex.line("turn_context", { model: "gpt-5" }), tokens, codex.call(id), codex.output(id), tokens],
    (id, tokens) => [codex.call(id), tokens, codex.output(id)],
    (id, tokens) => [codex.call(id), codex.output(id), tokens],
  ];
  for (const step of orders) {
    const lines = [
      ...codex.start(),
      codex.says("user", "u1"),
      ...step("c1", codex.tokens(100)),
      ...step("c2", codex.tokens(200)),
    ];
    const responses = (await records((await imported(jsonl(lines))).log)).filter(({ role }) => role === "assistant");
    assert.deepEqual(
      responses.map(({ usage }) => usage.input),
      [100, 200],
    );
  }
});

test("Codex: a replacement history becomes the context", async () => {
  const compacted = codex.line("compacted", { message: "", replacement_history: [codex.message("user", "carried")] });
  const { log } = await imported(
    jsonl([...codex.start(), codex.says("user", "u1"), compacted, codex.says("assistant", "a1")]),
  );
  assert.match((await context(log)).join("\n"), /^user: (?![^]*u1)[^]*carried\nassistant: a1$/);
});

test("Codex: a developer message does not outlive the compaction that replaces it", async () => {
  const rules = (content) => ({ type: "message", role: "developer", content });
  const history = [codex.message("user", "u1"), rules("new rules")];
  const compacted = codex.line("compacted", { replacement_history: history });
  const start = [...codex.start(), codex.item(rules("old rules")), codex.says("user", "u1")];
  const sent = async (lines) => {
    const session = await (await imported(jsonl(lines))).log.open("t");
    return JSON.stringify((await session.prepare()).params).match(/\w+ rules/g);
  };
  assert.deepEqual([await sent(start), await sent([...start, compacted])], [["old rules"], ["new rules"]]);
});

test("Gemini CLI: a message that is written again is imported once, as it ended up", async () => {
  const [{ messages, ...header }] = samples["gemini-cli"];
  const unfinished = { ...messages[1], toolCalls: [] };
  const { log } = await imported(jsonl([header, messages[0], unfinished, { $set: {} }, messages[1], messages[2]]));
  assert.deepEqual(await context(log), await context((await imported(jsonl(samples["gemini-cli"]))).log));
});

test("each list in a file is a conversation of its own", async () => {
  const lists = ["one", "two", "three"].map((content) => [{ role: "user", content }]);
  for (const text of [jsonl(lists), jsonl(lists.map((messages) => ({ messages }))), JSON.stringify(lists)]) {
    const { log, result } = await imported(text);
    assert.deepEqual(result.children, [{ thread: "t-2" }, { thread: "t-3" }]);
    assert.deepEqual([await context(log), await context(log, "t-3")], [["user: one"], ["user: three"]]);
  }
});

test("a long list whose dialect shows only at its end is read in that dialect", async () => {
  const filler = Array.from({ length: 3000 }, (_, at) => ({
    role: at % 2 ? "assistant" : "user",
    content: "x".repeat(1000),
  }));
  const call = { role: "assistant", content: [{ type: "tool_use", id: "c1", name: "read", input: {} }] };
  const events = [];
  const { log, result } = await imported([...filler, call], { onEvent: (event) => events.push(event) });
  assert.deepEqual([result.counts.toolCalls, result.damage], [1, []]);
  assert.equal((await records(log)).findLast(({ type }) => type === "settings").body.dialect, "anthropic");
  assert.ok(events.filter(({ type }) => type === "progress").length > 1);
});
