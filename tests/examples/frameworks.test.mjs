// Each example is compiled against its framework's own declarations, then run. tests/packaging runs the Durable Object.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { AI_VERSIONS, compileInProject, needsFrameworks, outline, providerFor } from "../adapters/support.mjs";
import { root } from "../support/environment.mjs";
import { runNode, runScript } from "../support/process.mjs";

const FOLDER = "examples/frameworks";
const TURN = ["user: What stands in the river?", "assistant: A heron."];

async function setUp(t, names, aiVersion, delayMs = 0) {
  const provider = await providerFor(t, () => sleep(delayMs, "A heron."));
  const cwd = await compileInProject(
    names.map((name) => `${FOLDER}/${name}.ts`),
    aiVersion,
  );
  const env = {
    ANTHROPIC_API_KEY: "test",
    ANTHROPIC_BASE_URL: `${provider.url}/v1`,
    OPENAI_API_KEY: "test",
    OPENAI_BASE_URL: `${provider.url}/v1`,
    OPENAI_AGENTS_DISABLE_TRACING: "1",
  };
  async function assertResumes(program) {
    for (const _ of [1, 2]) assert.match(await runNode([program], { cwd, env }), /A heron\./);
    assert.deepEqual(outline(provider.requests.at(-1)), [...TURN, TURN[0]]);
  }
  return { options: { cwd, env }, provider, assertResumes };
}

for (const version of AI_VERSIONS) {
  test(`the examples for ai ${version} remember their conversations`, needsFrameworks, async (t) => {
    const { options, assertResumes } = await setUp(t, ["ai-sdk", "chat-route"], version);
    await assertResumes("ai-sdk.js");
    const client = `
      import { Turnlog } from "turnlog";
      import { fileStore } from "turnlog/file";
      import { history, POST } from "./chat-route.js";
      const messages = [{ id: "u", role: "user", parts: [{ type: "text", text: "Hi." }] }];
      const body = JSON.stringify({ id: "chat", messages, trigger: "submit-message" });
      const stream = await (await POST(new Request("http://127.0.0.1/", { method: "POST", body }))).text();
      const unknown = await history("no-such-chat");
      const { sessions } = await new Turnlog({ store: fileStore(".sessions") }).list();
      const threads = sessions.map(({ address }) => address.thread).toSorted();
      console.log(JSON.stringify({ stream, loaded: await history("chat"), unknown, threads }));`;
    const { stream, loaded, unknown, threads } = JSON.parse(await runScript(client, options));
    assert.deepEqual([unknown, threads], [[], ["chat", "thread-1"]]);
    assert.deepEqual(
      loaded.map(({ parts }) => parts.at(-1).text),
      ["Hi.", "A heron."],
    );
    assert.ok(stream.includes(`"messageId":"${loaded[1].id}"`));
  });

  test(`the live route for ai ${version} gives two requests one answer`, needsFrameworks, async (t) => {
    const { options, provider } = await setUp(t, ["live-route"], version, 1500);
    const client = `
      import { POST, resume } from "./live-route.js";
      const messages = [{ id: "u", role: "user", parts: [{ type: "text", text: "Hi." }] }];
      const post = () => POST(new Request("http://127.0.0.1/", { method: "POST", body: JSON.stringify({ id: "chat", messages }) }));
      const streams = await Promise.all([post(), post()].map(async (response) => (await response).text()));
      console.log(JSON.stringify([...streams, (await resume("chat", AbortSignal.timeout(60_000))).status]));`;
    const [one, two, status] = JSON.parse(await runScript(client, options));
    for (const stream of [one, two]) assert.match(stream, /heron[^]*"finish"/);
    assert.deepEqual([provider.requests.length, status], [1, 204]);
  });
}

test("the example for OpenAI Agents remembers its conversation", needsFrameworks, async (t) => {
  await (await setUp(t, ["openai-agents"])).assertResumes("openai-agents.js");
});

test("the example for the Claude Agent SDK lists what its agent would have mirrored", needsFrameworks, async (t) => {
  const { options } = await setUp(t, ["claude-agent"]);
  const script = `
    import { conversations, store } from "./claude-agent.js";
    const line = { type: "user", uuid: crypto.randomUUID(), message: { role: "user", content: "Name a bird." } };
    await store.append({ projectKey: "-birds", sessionId: crypto.randomUUID() }, [line]);
    console.log((await conversations("/birds")).map(({ firstPrompt }) => firstPrompt).join());`;
  assert.equal(await runScript(script, options), "Name a bird.\n");
});

test("the docs quote these examples, word for word, and no others", () => {
  const page = readFileSync(join(root, "docs/frameworks.md"), "utf8");
  assert.deepEqual(
    [...page.matchAll(/^```ts example\n([^]*?)^```/gm)].map(([, code]) => code).toSorted(),
    readdirSync(join(root, FOLDER))
      .map((name) => readFileSync(join(root, FOLDER, name), "utf8"))
      .toSorted(),
  );
});
