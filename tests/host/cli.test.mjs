import assert from "node:assert/strict";
import { once } from "node:events";
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { Turnlog } from "turnlog";
import { fileStore } from "turnlog/file";
import { temporaryFolder } from "../support/environment.mjs";
import { commandLine, fileWith, newStore, sharedCache, startServer, startTurnlog } from "../support/host.mjs";
import { startProvider } from "../support/provider/index.mjs";
import { picture, pngBase64, toolLoop, user } from "./conversations.mjs";

const CLAUDE = ["--dialect", "anthropic", "--model", "claude-sonnet-4-5"];

/** A command line whose store holds `messages` as the thread "work". */
async function holding(messages, store) {
  const turnlog = commandLine(store);
  await turnlog.text(["import", fileWith("work.json", messages), "--dialect", "anthropic"]);
  return turnlog;
}

const threads = async (turnlog, ...args) =>
  (await turnlog.json(["ls", ...args])).sessions.map(({ address }) => address.thread).toSorted();

test("an imported conversation can be listed, shown, searched, measured, prepared and removed", async () => {
  const turnlog = await holding(toolLoop(3));
  assert.match(await turnlog.text(["ls"]), new RegExp(`^work +${new Date().toISOString().slice(0, 7)}-\\d\\dT`));
  assert.match(await turnlog.text(["show", "work"]), /module_0\.rs, and say[^]*→ read[^]*← fn step_0[^]*runs step 2/);
  assert.match(await turnlog.text(["search", "work", "step_1"]), /^#\d+ .*step_1/);
  const { hits } = await turnlog.json(["search", "work", "--ranked", "--role", "tool", "-n", "1", "where is step1?"]);
  assert.match(hits.map(({ role, excerpt }) => `${role} ${excerpt}`).join("\n"), /^tool .*step_1.*$/);
  const body = JSON.parse(await turnlog.text(["prepare", "work", "--say", "- and now?", ...CLAUDE]));
  assert.match(JSON.stringify(body.messages.at(-1)), /- and now\?/);
  assert.match(await turnlog.text(["stats", "work"]), /^model +claude-sonnet-4-5\ncontext +[\d,]+ of [\d,]+ tokens/m);
  await turnlog.text(["rm", "work"]);
  assert.deepEqual(await threads(turnlog), []);
});

test("what a session has learnt from refusals can be listed and undone", async () => {
  const folder = temporaryFolder();
  const settings = { dialect: "anthropic", model: "claude-sonnet-4-5" };
  const session = await new Turnlog({ store: fileStore(folder) }).open("work", settings);
  await session.append([{ role: "user", content: "word ".repeat(9000) }]);
  await session.recover({ status: 400, message: "prompt is too long: 9100 tokens > 8000 maximum" });
  await session.close();
  const turnlog = commandLine(`file:${folder}`);
  for (const command of ["remedies", "unlearn"]) {
    assert.match(await turnlog.text([command, "work"]), /^ +4 {2}claude-sonnet-4-5: The window is .* 8000 tokens\.$/m);
  }
  assert.deepEqual(await turnlog.json(["remedies", "work"]), { remedies: [] });
});

test("an export read from standard input gives the same request, media included", async () => {
  const turnlog = await holding([...toolLoop(2), picture()]);
  const original = await turnlog.text(["prepare", "work", ...CLAUDE]);
  await turnlog.text(["import", "-", "--thread", "copy"], { input: await turnlog.text(["export", "work"]) });
  assert.ok(original.includes(pngBase64()));
  assert.match(await turnlog.text(["prepare", "copy", "--context", "- A passage"]), /- A passage/);
  assert.equal(await turnlog.text(["prepare", "copy"]), original);
});

test("a dry run stores nothing", async () => {
  const turnlog = await holding(toolLoop(40));
  const before = await turnlog.text(["export", "work"]);
  const dryRun = ["--dry-run", "--say", "Go on.", "--window", "4000", ...CLAUDE];
  assert.ok((await turnlog.json(["prepare", "work", ...dryRun])).tokens < 4000);
  assert.match(await turnlog.text(["prepare", "new", ...dryRun]), /Go on\./);
  assert.equal(await turnlog.text(["export", "work"]), before);
  assert.deepEqual(await threads(turnlog), ["work"]);
});

test("prepare begins a thread only if its options are enough for a request", async () => {
  const turnlog = commandLine();
  await turnlog.run(["prepare", "refused", "--say", "Hello.", "--dialect", "anthropic", "--model", "unheard-of"]);
  await turnlog.text(["prepare", "begun", "--say", "Hello.", ...CLAUDE]);
  assert.deepEqual(await threads(turnlog), ["begun"]);
});

test("show pages through a long transcript, or gives the part that is asked for", async () => {
  const turnlog = await holding(Array.from({ length: 1203 }, (_, index) => user(`m${index}`)));
  const texts = async (...args) => (await turnlog.json(["show", "work", ...args])).rows.map((row) => row.text);
  const { rows } = await turnlog.json(["show", "work"]);
  assert.deepEqual(
    rows.map((row) => row.text),
    Array.from({ length: 1203 }, (_, index) => `m${index}`),
  );
  assert.deepEqual(await texts("--limit", "2"), ["m1201", "m1202"]);
  assert.deepEqual(
    await texts("--limit", "1100"),
    rows.slice(-1100).map((row) => row.text),
  );
  assert.deepEqual(await texts("--before", `${rows[2].seq}`), ["m0", "m1"]);
  assert.deepEqual(await texts("--after", `${rows[5].seq}`, "--limit", "1"), ["m6"]);
  assert.deepEqual(await texts("--after", `${rows.at(-1).seq}`), []);
});

test("a file that fails does not stop the others, and a second run adds nothing", async () => {
  const turnlog = commandLine();
  const files = [fileWith("a.json", toolLoop(1)), fileWith("notes.txt", "Buy milk."), fileWith("b.json", toolLoop(2))];
  const { code, stderr } = await turnlog.run(["import", ...files]);
  assert.equal(code, 1);
  assert.match(stderr, /notes\.txt: .*\[unknown_format\]/);
  assert.deepEqual(await threads(turnlog), ["a", "b"]);
  assert.equal((await turnlog.json(["import", files[0]])).added, 0);
});

test("an import prints its notes, as text that cannot steer a terminal", async () => {
  const turnlog = commandLine();
  const file = fileWith("odd.json", [user([{ type: "vi\u009bdeo\u202e", clip: "a" }])]);
  const { code, stderr } = await turnlog.run(["import", file]);
  assert.equal(code, 0);
  assert.match(stderr, /^turnlog: note: .*odd\.json:1: A part of the kind "vi\\u009bdeo\\u202e" is not .*\n$/);
  assert.equal((await turnlog.run(["import", fileWith("sound.json", toolLoop(2))])).stderr, "");
});

test("a sub-agent is imported once, under its parent, however the files of its folder are named", async () => {
  const line = (text, isSidechain) =>
    JSON.stringify({ type: "user", uuid: text, parentUuid: null, sessionId: "s", isSidechain, message: user(text) });
  const session = fileWith("v1.2.jsonl", line("Delegate.", false));
  const agent = join(dirname(session), "v1.2/subagents/workflows/agent-a1.jsonl");
  mkdirSync(dirname(agent), { recursive: true });
  writeFileSync(agent, line("Explore.", true));
  for (const runs of [[[session, agent]], [[agent, session]], [[agent], [session]]]) {
    const turnlog = commandLine();
    for (const files of runs)
      assert.equal(
        (await turnlog.text(["import", ...files])).trimEnd().split("\n").length,
        files[0] === agent ? files.length : 2,
      );
    const { sessions } = await turnlog.json(["ls"]);
    const parents = Object.fromEntries(sessions.map(({ address, parent }) => [address.thread, parent?.thread]));
    assert.deepEqual(parents, { "v1.2": undefined, "v1.2/agent-a1": "v1.2" });
  }
});

test("each task of Cline is imported under the name of its folder", async () => {
  const turnlog = commandLine();
  const folder = temporaryFolder();
  const files = ["1001", "1002"].map((task) => {
    mkdirSync(join(folder, task));
    const file = join(folder, task, "api_conversation_history.json");
    writeFileSync(file, JSON.stringify([{ ...user(`<task>${task}</task>`), ts: 1777000000000 }]));
    return file;
  });
  await turnlog.text(["import", ...files]);
  assert.deepEqual(await threads(turnlog), ["1001", "1002"]);
});

test("the sub-agent files beside a Claude Code session become its children, which rm tells of", async () => {
  const line = (text, isSidechain) =>
    JSON.stringify({ type: "user", uuid: text, parentUuid: null, sessionId: "s", isSidechain, message: user(text) });
  const session = fileWith("main.jsonl", line("Delegate.", false));
  const folder = join(dirname(session), "main/subagents");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "agent-a1.jsonl"), line("Explore.", true));
  writeFileSync(join(folder, "agent-a1.meta.json"), "{}");
  const turnlog = commandLine();
  await turnlog.text(["import", session]);
  const { sessions } = await turnlog.json(["ls"]);
  const parents = Object.fromEntries(sessions.map(({ address, parent }) => [address.thread, parent?.thread]));
  assert.deepEqual(parents, { main: undefined, "main/agent-a1": "main" });
  assert.match(await turnlog.text(["show", "main/agent-a1"]), /Explore\./);

  await turnlog.text(["import", fileWith("other.json", [user("Mine.")]), "--thread", "main/other"]);
  assert.match((await turnlog.run(["rm", "main"])).stderr, /leaves 1 child session.*--recursive/);
  assert.deepEqual(await threads(turnlog), ["main/agent-a1", "main/other"]);
  await turnlog.text(["rm", "--recursive", "main"]);
  assert.deepEqual(await threads(turnlog), ["main/other"]);
});

test("tenants and workspaces keep equal threads apart", async () => {
  const turnlog = await holding([user("Nobody's.")]);
  const acme = ["--tenant", "acme", "--workspace", "web"];
  await turnlog.text(["import", fileWith("work.json", [user("Acme's.")]), ...acme]);
  assert.doesNotMatch(await turnlog.text(["show", "work"]), /Acme/);
  assert.match(await turnlog.text(["show", "work", ...acme]), /Acme's/);
  assert.deepEqual(await threads(turnlog, "--tenant", "other"), []);
});

test("check reports a damaged file by its exit code, and opens no store", async () => {
  const turnlog = commandLine();
  const lines = toolLoop(2).map((message) => JSON.stringify(message));
  await turnlog.text(["check", fileWith("sound.jsonl", lines.join("\n"))]);
  const { code, stdout } = await turnlog.run(["check", fileWith("cut.jsonl", lines.with(4, '{"role":"us').join("\n"))]);
  assert.equal(code, 4);
  assert.match(stdout, /line 5/i);
  assert.equal(existsSync(turnlog.store.slice("sqlite:".length)), false);
});

test("compact asks the endpoint for a summary, with the key from the environment", async (t) => {
  const provider = await startProvider(() => "The modules each run one step.");
  t.after(provider.close);
  const turnlog = await holding(toolLoop(40));
  await turnlog.text(["prepare", "work", ...CLAUDE]);
  const summarizer = ["--summary-url", provider.url, "--summary-dialect", "anthropic"];
  const args = ["compact", "work", ...summarizer, "--summary-model", "claude-haiku-4-5"];
  assert.match(await turnlog.text(args, { env: { TURNLOG_SUMMARY_KEY: "test-key" } }), /a model's summary/);
  assert.equal(provider.requests[0].headers["x-api-key"], "test-key");
  assert.match(await turnlog.text(["prepare", "work"]), /The modules each run one step\./);
  const unknown = await turnlog.run(["compact", "work", ...summarizer, "--summary-model", "unheard-of"]);
  assert.match(unknown.stderr, /--summary-window.*\[unknown_model\]/);
});

for (const [args, exit, code] of [
  [["show", "absent"], 3, "session_not_found"],
  [["export", "absent"], 3, "session_not_found"],
  [["rm", "absent"], 3, "session_not_found"],
  [["check", "absent"], 3, "session_not_found"],
  [["prepare", "absent", "--say", "Hello."], 3, "session_not_found"],
  [["show", ""], 2, "missing_thread"],
  [["import", "-"], 2, "missing_thread"],
  [["import", "absent.jsonl"], 1, "io_failed"],
  [["ls", "--store", "redis://nowhere"], 2, "invalid_argument"],
  [["compact", "work", "--summary-url", "no-scheme", "--summary-model", "gpt-5"], 2, "invalid_argument"],
  [["prepare", "work", "--dialect", "anthropic", "--model", "unheard-of"], 1, "unknown_model"],
]) {
  test(`turnlog ${args.join(" ")} exits with ${exit} and ${code}`, async () => {
    const outcome = await (await holding([user("Hello.")])).run([...args, "--json"]);
    assert.deepEqual([outcome.code, JSON.parse(outcome.stderr).error.code, outcome.stdout], [exit, code, ""]);
  });
}

test("a remedy names a flag or a command, never a part of the API", async () => {
  const turnlog = await holding([user("Hello.")]);
  const small = ["--window", "1000", "--max-output", "999"];
  for (const [args, remedy] of [
    [["prepare", "work"], /--model to `turnlog prepare`/],
    [["prepare", "work", "--dialect", "anthropic", "--model", "unheard-of"], /Pass --window/],
    [["prepare", "work", ...CLAUDE, "--window", "0"], /--window must be/],
    [["prepare", "work", ...CLAUDE, ...small], /--max-output/],
    [["search", "work", "- a b", "--limit", "0"], /--limit must be/],
    [["show", "absent"], /`turnlog ls`/],
  ]) {
    const { stderr } = await turnlog.run(args);
    assert.match(stderr, remedy);
    assert.doesNotMatch(stderr, /`[a-zA-Z]+`/);
  }
});

test("text from a transcript cannot control the terminal", async () => {
  const controls = "\u001b]0;owned\u0007\u001b[2J\u009b31m\r\u202e";
  const turnlog = commandLine();
  const thread = `t${controls}`;
  const input = JSON.stringify([user(`needle ${controls} \ud83d`)]);
  const outputs = [await turnlog.text(["import", "-", "--thread", thread], { input })];
  for (const args of [["ls"], ["show", thread], ["search", thread, "needle"], ["stats", thread], ["show", controls]]) {
    const { stdout, stderr } = await turnlog.run(args);
    outputs.push(stdout + stderr);
  }
  for (const output of outputs) assert.match(output, /^[^\p{Cc}\u202e]+(\n[^\p{Cc}\u202e]*)+$/u);
});

test("a reader that leaves early is no error", async () => {
  const turnlog = await holding(toolLoop(1500));
  for (const command of ["show", "export"]) {
    const child = startTurnlog([command, "work", "--store", turnlog.store]);
    await once(child.stdout, "data");
    child.stdout.destroy();
    const { code, stderr } = await child.finished;
    assert.deepEqual({ code, stderr }, { code: 0, stderr: "" });
  }
});

function assertPrivate(folder) {
  const paths = [folder, ...readdirSync(folder, { recursive: true }).map((name) => join(folder, name))];
  assert.ok(paths.length > 1);
  for (const path of paths) {
    const status = statSync(path);
    assert.equal(status.mode & 0o777, status.isDirectory() ? 0o700 : 0o600, path);
  }
}

test("stored files are private to their user, in the default store and the file store", async () => {
  const [home, files] = [temporaryFolder(), newStore("file")];
  const env = { HOME: home, XDG_DATA_HOME: join(home, "data") };
  await startTurnlog(["import", fileWith("work.json", [picture()])], { env }).finished;
  assertPrivate(join(home, "data/turnlog"));
  await holding([picture()], files);
  assertPrivate(files.slice("file:".length));
});

test("the compiled guest is cached, and made again if it is damaged or others could have written it", async () => {
  const env = { XDG_CACHE_HOME: temporaryFolder() };
  const folder = join(env.XDG_CACHE_HOME, "turnlog/compiled");
  const cachedAfterRun = async () => {
    await commandLine().text(["ls"], { env });
    const [name, ...others] = readdirSync(folder);
    assert.deepEqual(others, []);
    return { path: join(folder, name), inode: statSync(join(folder, name)).ino };
  };
  const first = await cachedAfterRun();
  assertPrivate(folder);
  assert.deepEqual(await cachedAfterRun(), first);
  writeFileSync(first.path, readFileSync(first.path).fill(0xcc, 5000, 6000));
  const second = await cachedAfterRun();
  assert.notEqual(second.inode, first.inode);
  chmodSync(second.path, 0o666);
  assert.notEqual((await cachedAfterRun()).inode, second.inode);
});

test("a server outlives its compiled guest's file", async (t) => {
  const { text, store } = commandLine();
  await text(["import", fileWith("t.json", [{ role: "user", content: "hi" }])]);
  const env = { XDG_CACHE_HOME: temporaryFolder() };
  cpSync(sharedCache.XDG_CACHE_HOME, env.XDG_CACHE_HOME, { recursive: true });
  const server = await startServer(t, { store, env });
  const folder = join(env.XDG_CACHE_HOME, "turnlog/compiled");
  for (const name of readdirSync(folder)) truncateSync(join(folder, name));
  assert.equal((await fetch(`${server.url}/v1/sessions/t/transcript`)).status, 200);
});

test("every command's help has an example, and completions know every command", async () => {
  const { text } = commandLine();
  const commands = [...(await text(["--help"])).matchAll(/^ {2}([a-z]+) {2,}[A-Z]/gm)].map(([, name]) => name);
  const completions = await text(["completions", "bash"]);
  assert.ok(commands.length > 10);
  for (const command of commands.filter((name) => name !== "help")) {
    assert.match(await text([command, "--help"]), new RegExp(`Examples?:\\n[^]*turnlog ${command}`));
    assert.ok(completions.includes(command));
  }
});
