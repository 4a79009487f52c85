import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { binary, commandLine, sharedCache, startTurnlog } from "../support/host.mjs";
import { run } from "../support/process.mjs";
import { startProvider } from "../support/provider/index.mjs";
import { shown } from "./support.mjs";

const MODEL = ["--model", "small", "--window", "2048", "--max-output", "100"];

async function setUp(t, script, { base = "/v1", ...limits } = {}) {
  const provider = await startProvider(script, limits);
  t.after(provider.close);
  const turnlog = commandLine();
  const args = (flags) => ["chat", "work", "--url", provider.url + base, ...flags];
  return {
    provider,
    turnlog,
    chat: (messages, flags = MODEL, env) => turnlog.run(args(flags), { input: `${messages.join("\n")}\n`, env }),
    /** Both outputs go into one pipe, in the order in which they are written. */
    merged: (messages, flags) =>
      run("/bin/sh", ["-c", 'exec "$@" 2>&1', "sh", binary, "--store", turnlog.store, ...args(flags)], {
        input: messages.join("\n"),
        env: sharedCache,
      }),
    start: () => startTurnlog(["--store", turnlog.store, ...args(MODEL)], { input: null }),
    lastSent: () => provider.requests.at(-1).messages.map(({ text }) => text),
  };
}

for (const dialect of ["openai-chat", "openai-responses", "anthropic", "bedrock-converse"]) {
  test(`${dialect}: answers stream, a side question leaves no trace, and the thread resumes`, async (t) => {
    const { provider, chat, lastSent } = await setUp(t, ["A heron.", "Grey.", "An \u001b[2Jegret."], {
      base: dialect === "bedrock-converse" ? "" : "/v1",
    });
    const first = await chat(["Name a \\", "bird.", "", "/btw Its colour?"], [...MODEL, "--dialect", dialect]);
    assert.deepEqual([first.code, first.stdout], [0, "A heron.\nGrey.\n"], first.stderr);
    assert.match(first.stderr, /░ \d+ of 2,048 tokens/);
    const second = await chat(["//another", "/exit", "Unsent."], [], { TURNLOG_KEY: "k-1", OPENAI_API_KEY: "other" });
    assert.equal(second.stdout, "An \\u001b[2Jegret.\n");
    assert.match(second.stderr, /^Resumed work/);
    assert.deepEqual(lastSent(), ["Name a \nbird.", "A heron.", "/another"]);
    assert.match(JSON.stringify(provider.requests.at(-1).headers), /k-1/);
    assert.ok(provider.requests.every((request) => request.stream && request.dialect === dialect));
    assert.deepEqual(provider.breaches, []);
  });
}

test("--idle-ms is recorded beside the thread's other settings, and must be a time", async (t) => {
  const { chat, turnlog } = await setUp(t, () => "Noted.");
  await chat(["One."], [...MODEL, "--digest"]);
  await chat(["Two."], ["--idle-ms", "300000"]);
  const { settings } = JSON.parse((await turnlog.run(["stats", "work", "--json"])).stdout);
  assert.deepEqual(settings.compaction, { idleMs: 300_000, summarizer: false });
  assert.match((await chat(["Three."], ["--idle-ms", "0"])).stderr, /--idle-ms/);
});

for (const [flags, means] of [
  [[], "a model's summary"],
  [["--digest"], "a local digest"],
]) {
  test(`a long conversation compacts with ${means}, says so, and shows no overflow`, async (t) => {
    const { merged, provider } = await setUp(t, () => "Noted.", { window: 2048 });
    const messages = Array.from({ length: 40 }, (_, index) => `Note ${index}. ${"Look into this for me. ".repeat(20)}`);
    const { code, stdout } = await merged(messages, [...MODEL, ...flags]);
    assert.deepEqual([code, stdout.replaceAll(/^\[.*\]\n/gm, "")], [0, "Noted.\n".repeat(40)], stdout);
    assert.match(stdout, new RegExp(`^\\[Compacted [\\d,]+ tokens to [\\d,]+, with ${means}\\]$`, "m"));
    assert.deepEqual(provider.breaches, []);
  });
}

test("an ephemeral chat remembers while it runs, and touches no store", async (t) => {
  const { chat, turnlog, lastSent } = await setUp(t);
  await chat(["One.", "Two."], [...MODEL, "--ephemeral"]);
  assert.deepEqual(lastSent(), ["One.", "OK.", "Two."]);
  assert.equal(existsSync(turnlog.store.replace("sqlite:", "")), false);
});

test("a failure stops a script and keeps the message for /retry", async (t) => {
  const { chat, lastSent } = await setUp(t, [{ error: { status: 401, message: "Wrong key" } }, "Hello."]);
  const failed = await chat(["Hi.", "Unsent."]);
  assert.deepEqual([failed.code, failed.stdout], [1, ""]);
  assert.match(failed.stderr, /^\D*401 Unauthorized: Wrong key\D*TURNLOG_KEY\D*\/retry\D*\[provider_error\]\n$/);
  assert.equal((await chat(["/retry"])).stdout, "Hello.\n");
  assert.deepEqual(lastSent(), ["Hi."]);
});

for (const dialect of ["openai-chat", "openai-responses", "anthropic"]) {
  test(`${dialect}: /retry sends nothing unless a message waits for its answer`, async (t) => {
    const { chat, provider } = await setUp(t, [{ error: { status: 400, message: "No" } }, "Hello."]);
    const flags = [...MODEL, "--dialect", dialect];
    assert.match((await chat(["/retry"], flags)).stderr, /nothing to retry/);
    await chat(["Hi."]);
    const { stdout, stderr } = await chat(["/retry", "/retry"]);
    assert.match(stderr, /nothing to retry/);
    assert.deepEqual([stdout, provider.requests.length], ["Hello.\n", 2]);
  });
}

for (const [what, input, answer, said] of [
  ["a clipped message", "A long line of words. ".repeat(2000), "OK.", /\[Clipped 1 message/],
  ["an empty answer", "Hi.", "", /\[The model's answer was empty\]/],
  ["a side question with no words", "/btw", "OK.", /\/btw needs a question/],
  ["a compaction with nothing to gain", "Hi.\n/compact", "OK.", /\[Not compacted: a summary would not/],
]) {
  test(`chat tells of ${what}`, async (t) => {
    const { chat } = await setUp(t, () => answer, { window: 2048 });
    assert.match((await chat([input])).stderr, said);
  });
}

test("an endpoint that is not there is named in plain words", async (t) => {
  const { chat, provider } = await setUp(t);
  await provider.close();
  const { stderr } = await chat(["Hi."]);
  assert.match(stderr, /no network connection to the endpoint could be made \(Connection refused.*\/retry/);
  assert.doesNotMatch(stderr, /error sending request|tcp connect/);
});

test("Ctrl-C stops an answer, and keeps what had come", async (t) => {
  const { start, turnlog } = await setUp(t, [{ text: "Once upon a time", fault: "hang" }]);
  const child = start();
  child.stdin.write("Tell a story.\n");
  await shown(child.stdout, /a time/);
  child.kill("SIGINT");
  assert.equal((await child.finished).code, 130);
  const { text, stop } = (await turnlog.json(["show", "work"])).rows.at(-1);
  assert.deepEqual([text, stop], ["Once upon a time", "aborted"]);
});

test("wrong options leave no thread, and an unknown command is not sent", async (t) => {
  const { chat, turnlog, provider } = await setUp(t);
  assert.match((await chat(["Hi."], [])).stderr, /Pass --model/);
  assert.match((await chat(["Hi."], ["--model", "unheard-of"])).stderr, /Pass --window.*unknown_model/);
  assert.deepEqual((await turnlog.json(["ls"])).sessions, []);
  assert.match((await chat(["/bwt Hi."])).stderr, /no command \/bwt/);
  assert.deepEqual(provider.requests, []);
});
