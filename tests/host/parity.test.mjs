// One core in three places: V8, wasmtime and native code.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Turnlog } from "turnlog";
import { fileStore } from "turnlog/file";
import { needsShared, shared } from "../support/environment.mjs";
import { commandLine, fileWith, newStore, startServer } from "../support/host.mjs";
import { CLAUDE, picture, toolLoop, user } from "./conversations.mjs";

const MODELS = {
  "bedrock-converse": "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
  anthropic: "claude-sonnet-4-5",
  "openai-chat": "gpt-4.1",
  "openai-responses": "gpt-5",
  gemini: "gemini-2.5-pro",
  "ai-sdk": "claude-sonnet-4-5",
};
const PI = "pi/before-compaction.jsonl";

const inNode = (store) => new Turnlog({ store: fileStore(store.slice("file:".length)) });

async function assertSameRequests(file, windows) {
  const turnlog = commandLine(newStore("file"));
  await turnlog.text(["import", file, "--thread", "work"]);
  const session = await inNode(turnlog.store).open("work");
  for (const [dialect, model] of Object.entries(MODELS)) {
    for (const window of windows) {
      const { body } = await session.prepare({ dialect, model, window, dryRun: true, say: "Go on." });
      const options = ["--dialect", dialect, "--model", model, "--window", `${window}`, "--dry-run", "--say", "Go on."];
      for (const engine of ["wasm", "native"]) {
        const hosted = await turnlog.text(["prepare", "work", "--engine", engine, ...options]);
        assert.ok(hosted === Buffer.from(body).toString(), `${engine} differs in ${dialect} at ${window}`);
      }
    }
  }
  await session.close();
}

test("Node, wasmtime and native code give the same bytes, compacted or not", async () => {
  const awkward = '{"z":1,"10":0,"2":0,"n":9007199254740993,"x":1.0e2,"s":"\\u0000 \\ud83d 語"}';
  const history = JSON.stringify([...toolLoop(60), picture()]).replace('{"path":"src/module_59.rs"}', awkward);
  await assertSameRequests(fileWith("work.json", history), [200_000, 6000]);
});

test("they give the same bytes for a real session too", needsShared(), () =>
  assertSameRequests(shared("corpus", PI), [32_000]),
);

test("a real session imports whole, and its requests fit and pass the referee", needsShared(), async () => {
  const { breaches } = await import(shared("referee/referee.mjs"));
  const facts = JSON.parse(readFileSync(shared("corpus/facts.json"), "utf8")).files[PI];
  const turnlog = commandLine();
  const { counts } = await turnlog.json(["import", shared("corpus", PI), "--thread", "work"]);
  assert.deepEqual(
    [counts.userMessages, counts.assistantMessages, counts.toolCalls, counts.toolResults, counts.compactions],
    [facts.user_messages, facts.assistant_messages, facts.tool_calls, facts.tool_results, facts.compactions],
  );
  for (const window of [200_000, 32_000, 8000]) {
    for (const dialect of ["anthropic", "openai-chat"]) {
      const options = ["--dialect", dialect, "--model", MODELS[dialect], "--window", `${window}`];
      const { body, tokens } = await turnlog.json(["prepare", "work", "--say", "Go on.", ...options]);
      assert.deepEqual(breaches(dialect, body), []);
      assert.ok(tokens < window, `${tokens} tokens in a window of ${window}`);
    }
  }
});

test("Node, the server and the command line append to one file store at once, and lose nothing", async (t) => {
  const turnlog = commandLine(newStore("file"));
  const session = await inNode(turnlog.store).open("work", CLAUDE);
  const server = await startServer(t, { store: turnlog.store });
  const writers = {
    node: (text) => session.append(user(text)),
    server: (text) => server.call("POST /v1/sessions/work/append", { messages: user(text) }),
    command: (text) => turnlog.text(["prepare", "work", "--say", text]),
  };
  const written = { node: [], server: [], command: [] };
  const write = async ([name, append]) => {
    // All go on until the slowest has had its share, so that they overlap throughout.
    while (written.command.length < 10 && written[name].length < 2000) {
      const text = `<${name} ${written[name].length}>`;
      await append(text);
      written[name].push(text);
    }
  };
  await Promise.all(Object.entries(writers).map(write));
  const body = Buffer.from((await session.prepare()).body).toString();
  for (const [name, texts] of Object.entries(written)) {
    assert.deepEqual(body.match(new RegExp(`<${name} \\d+>`, "g")), texts);
  }
  assert.ok(body === (await turnlog.text(["prepare", "work"])));
});
