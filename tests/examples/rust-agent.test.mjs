// examples/rust-agent.rs, against the loopback provider.
import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { root, temporaryFolder } from "../support/environment.mjs";
import { binary } from "../support/host.mjs";
import { start } from "../support/process.mjs";
import { startProvider } from "../support/provider/index.mjs";

const agent = join(dirname(binary), "examples/rust-agent");
const TASK = "Add port 8080 to the settings.";
const ANSWER = "The port is set, as you asked.";
const BEFORE = "host=localhost\n";
const AFTER = "host=localhost\nport=8080\n";
const PROVIDERS = {
  anthropic: { model: "claude-sonnet-4-5", keyHeader: ["x-api-key", "secret"] },
  "openai-chat": { model: "gpt-4o", keyHeader: ["authorization", "Bearer secret"] },
  "openai-responses": { model: "gpt-5", keyHeader: ["authorization", "Bearer secret"] },
  gemini: { model: "gemini-2.5-flash", keyHeader: ["x-goog-api-key", "secret"] },
};

/** Like a model, it answers from the conversation alone, so it can be asked the same thing again. */
const engineer = ({ messages }) =>
  [
    { text: "Let me read the settings first.", calls: [{ name: "read_file", input: { path: "settings.ini" } }] },
    { calls: [{ name: "write_file", input: { path: "settings.ini", text: AFTER } }] },
    ANSWER,
  ][messages.flatMap((message) => message.calls).length];

async function project(t, { script = engineer, dialect = "anthropic", window } = {}) {
  const [folder, provider] = [temporaryFolder(), await startProvider(script, { window })];
  t.after(async () => {
    await provider.close();
    assert.deepEqual(provider.breaches, []);
  });
  writeFileSync(join(folder, "settings.ini"), BEFORE);
  const env = {
    AGENT_URL: provider.url,
    AGENT_KEY: "secret",
    AGENT_DIALECT: dialect,
    AGENT_MODEL: PROVIDERS[dialect].model,
  };
  const begin = (args, input) =>
    start(agent, args, { cwd: folder, input, env: { ...env, ...(window && { AGENT_WINDOW: window }) } });
  return {
    folder,
    provider,
    begin,
    async finish(args, input = "") {
      const { code, stdout, stderr } = await begin(args, input).finished;
      assert.equal(code, 0, stderr);
      return { stdout, stderr };
    },
    settings: () => readFileSync(join(folder, "settings.ini"), "utf8"),
    results: () => provider.requests.at(-1).messages.flatMap(({ results }) => results.map(({ text }) => text)),
  };
}

/** Kills the agent once it has printed `words` on the stream `name`. */
async function killAt(child, name, words) {
  let printed = "";
  child[name].on("data", (text) => (printed += text).includes(words) && child.kill("SIGKILL"));
  assert.equal((await child.finished).signal, "SIGKILL");
}

test("the agent has under 150 lines", () => {
  assert.ok(readFileSync(join(root, "examples/rust-agent.rs"), "utf8").split("\n").length < 150);
});

for (const [dialect, { keyHeader }] of Object.entries(PROVIDERS)) {
  test(`the agent streams, reads, and writes once it is allowed to: ${dialect}`, async (t) => {
    const { provider, finish, settings, results } = await project(t, { dialect });
    const { stdout, stderr } = await finish([TASK], "y\n");
    assert.equal(stdout, `Let me read the settings first.\n\n${ANSWER}\n`);
    assert.match(stderr, /Allow write_file/);
    assert.equal(settings(), AFTER);
    assert.match(results()[0], /host=localhost/);
    assert.ok(provider.requests.every(({ stream, headers }) => stream && headers[keyHeader[0]] === keyHeader[1]));
  });
}

test("a denied call does not run, and the model is told", async (t) => {
  const { finish, settings, results } = await project(t);
  await finish([TASK], "n\n");
  assert.equal(settings(), BEFORE);
  assert.match(results()[1], /The user said no/);
});

test("a path outside the project is refused", async (t) => {
  const script = [{ calls: [{ name: "read_file", input: { path: "../absent" } }] }, ANSWER];
  const { finish, results } = await project(t, { script });
  await finish([TASK]);
  assert.match(results()[0], /outside the project/);
});

test("killed in an answer and again at the approval, the agent carries on from SQLite", async (t) => {
  let asked = 0;
  const script = (request) => (asked++ === 0 ? { text: "Let me think.", fault: "hang" } : engineer(request));
  const { folder, provider, begin, finish, settings } = await project(t, { script });
  await killAt(begin([TASK], null), "stdout", "Let me think.");
  await killAt(begin([], null), "stderr", "[y/N]");
  assert.equal(settings(), BEFORE);
  assert.ok(existsSync(join(folder, ".agent/sessions.db")));

  assert.equal((await finish([], "y\n")).stdout, `${ANSWER}\n`);
  assert.equal(settings(), AFTER);
  assert.equal((await finish([])).stdout, "");
  assert.equal(provider.requests.length, 4);
});

test("a conversation that outgrows the window goes on with the model's summary", async (t) => {
  const SUMMARY = "They discussed the settings at length.";
  const script = ({ messages }) => (/^Task \d+\.$/.test(messages.at(-1).text) ? "Some words. ".repeat(300) : SUMMARY);
  const { provider, finish } = await project(t, { script, dialect: "openai-chat", window: 8000 });
  let notes = "";
  for (let task = 0; task < 12; task++) notes += (await finish([`Task ${task}.`])).stderr;
  assert.match(notes, /\[Compacted \d+ tokens to \d+\]/);
  assert.ok(provider.requests.every(({ refused }) => !refused));
  assert.ok(provider.requests.at(-1).messages.some(({ text }) => text.includes(SUMMARY)));
});
