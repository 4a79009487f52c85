// The package's declarations, against what it really gives and against those of the first release.
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { filler, openSession, response, toolUse, user } from "../support/sessions.mjs";
import { compile } from "../support/typescript.mjs";

test("every result and event has the fields that its type declares, and no other", async () => {
  const lines = [];
  // Results declare the dialects of the first release, so that its programs still compile.
  const literal = (value) => JSON.stringify(value)?.replaceAll('"bedrock-converse"', "$& as turnlog.Dialect");
  const note = (type, value) => lines.push(`(${literal(value)}) satisfies ${type};`) && value;
  const noting =
    (type, object) =>
    (name, ...args) =>
      object[name](...args).then((value) => note(`Awaited<ReturnType<${type}["${name}"]>>`, value));
  const onEvent = (event) => note("turnlog.AnyEvent", event);
  const opened = await openSession({
    window: 8000,
    maxOutput: 1000,
    tools: [{ name: "read", needsApproval: true, run: () => ({ content: "A line.\n".repeat(1200), display: 1 }) }],
    compaction: { summarizer: false },
    onEvent,
    beforeCompact: (plan) => void note("turnlog.CompactionPlan", plan),
    policy: (call) => void note("turnlog.ToolCall", call),
  });
  const log = noting("turnlog.Turnlog", opened.log);
  const session = noting("turnlog.Session", opened.session);
  const inbox = noting("turnlog.Inbox", opened.session.inbox);
  const prepare = async (options) => {
    const request = await opened.session.prepare(options);
    note(`Omit<turnlog.PreparedRequest, "body" | "params">`, { ...request, body: undefined, params: undefined });
  };

  await session("append", filler(8));
  const { seq } = await session("append", user("Read it."), { id: "ask", meta: 1 });
  for (const id of ["a", "b", "c", "d"]) {
    const usage = { input_tokens: 10, output_tokens: 5, cache_read_input_tokens: 5 };
    await session("send", () => ({ ...response([toolUse(id, "read", { path: id })]), usage }), { onEvent });
    await session("runTools", await session("pending"));
    await session("approve", id);
    await session("runTools", [id]);
  }
  await session("appendResponse", response([toolUse("e", "read"), toolUse("f", "read")]));
  for (const id of ["e", "f"]) await session("admit", id);
  await session("deny", "e");
  await session("appendToolResult", "f", "");
  await prepare({ dialect: "openai-chat", model: "mistral-large-latest", window: 8000, dryRun: true });
  await session("recover", { status: 429, headers: { "retry-after": "1" } });
  await session("aside", "Why?", () => response("Because."));
  await inbox("post", { subagent: "s", task: "t", status: "completed", text: "Found." });
  for (const name of ["pending", "deliver", "deliver"]) await inbox(name);
  await session("amend", seq, { append: "!" });
  for (const name of ["pin", "unpin", "read"]) await session(name, seq);
  await session("append", user("Shown only"), { audience: "user" });
  for (const name of ["compact", "compact", "endTurn", "transcript", "entries", "stats"]) await session(name);
  await prepare({ say: "Next." });
  await session("search", "note");
  await session("appendCustom", "plan", {});
  await session("configure", { system: "Be brief." });
  await session("setTitle", "A title");
  await session("fork", "fork");
  await session("rewind", seq);
  await session("append", user("Instead"));
  await session("switchTo", (await session("transcript")).rows.at(-1).versions[0]);
  const transcript = `${JSON.stringify(user("One"))}\n{"cut\n${JSON.stringify(user("Two"))}`;
  await log("import", transcript, "imported", { parent: "thread", onEvent });
  await log("check", "thread");
  await log("check", { source: transcript });
  await session("setMeta", { user: "ada" });
  await session("meta");
  await log("list");
  await log("tenants");
  await log("prune", {}, { olderThan: Date.now() + 1, dryRun: true });
  await log("delete", "fork");
  await compile({ "results.ts": `import type * as turnlog from "turnlog";\n${lines.join("\n")}` });
});

const RELEASED = readFileSync(new URL("released.d.ts", import.meta.url), "utf8");

/** A program only reads these, and cannot make one. It may also write all the others. */
const ONLY_READ = ["Session", "Turnlog", "AgentRun"];

for (const exactOptionalPropertyTypes of [false, true]) {
  test(`the first release's types still fit (exactOptionalPropertyTypes: ${exactOptionalPropertyTypes})`, async () => {
    const names = [...RELEASED.matchAll(/^export (?:interface|type|declare class) (\w+)(<D\b)?/gm)];
    // `Awaitable` is declared for the others' sake, and was never exported.
    const types = names.flatMap(([, name, isGeneric]) =>
      name === "Awaitable" ? [] : isGeneric ? [name, `${name}<"gemini">`] : name,
    );
    const lines = [...types, "AgentRun"].flatMap((type) => [
      `(now: now.${type}): released.${type} => now;`,
      `(key: keyof released.${type}): keyof now.${type} => key;`,
      ONLY_READ.includes(type.replace(/<.*/, "")) ? [] : `(old: released.${type}): now.${type} => old;`,
    ]);
    // Only the package makes a Session, so `startRun` always gets one of today's.
    const values = [
      '(values: typeof now): Omit<typeof released, "Session" | "startRun"> => values;',
      "(start: typeof now.startRun): ((session: now.Session<any>, options: released.RunOptions) => Promise<released.AgentRun>) => start;",
    ];
    const imports = 'import type * as now from "./now.js";\nimport type * as released from "./released.js";\n';
    const sources = {
      "released.d.ts": RELEASED,
      "now.ts": 'export * from "turnlog";\nexport * from "turnlog/agents";',
      "fit.ts": imports + [...lines.flat(), ...values].join("\n"),
    };
    await compile(sources, { exactOptionalPropertyTypes });
  });
}
