// The newest major version of each official SDK and the one before it, each given `params` as they are.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { AI_VERSIONS, compileInProject, importInProject, needsFrameworks, providerFor } from "../adapters/support.mjs";
import { MODELS, sdkCalls } from "../support/clients.mjs";
import { root } from "../support/environment.mjs";
import { failsWith, filler, openSession } from "../support/sessions.mjs";
import { compile } from "../support/typescript.mjs";

/** The name that each package is installed under. */
const GENERATIONS = {
  newest: { "@anthropic-ai/sdk": "@anthropic-ai/sdk", openai: "openai", "@google/genai": "@google/genai" },
  previous: { "@anthropic-ai/sdk": "anthropic0", openai: "openai6", "@google/genai": "genai2" },
};
const PACKAGES = {
  anthropic: "@anthropic-ai/sdk",
  "openai-chat": "openai",
  "openai-responses": "openai",
  gemini: "@google/genai",
};

const majorOf = (name) => parseInt(JSON.parse(readFileSync(join(root, "node_modules", name, "package.json"))).version);

async function aiCalls(version, url) {
  const { ai, anthropic } = await importInProject({ ai: "ai", anthropic: "@ai-sdk/anthropic" }, version);
  const model = anthropic.createAnthropic({ apiKey: "test", baseURL: `${url}/v1` })(MODELS.anthropic);
  // Version 6 has another name for the system prompt.
  const named = (params) => (version === 6 ? { ...params, system: params.instructions } : params);
  const options = ({ params }) => ({ ...named(params), model, maxRetries: 0, onError() {} });
  return {
    sdk: (request) => ai.generateText(options(request)),
    "sdk stream": (request) => ai.streamText(options(request)).fullStream,
  };
}

const SDKS = [
  ...Object.values(GENERATIONS).flatMap((names) =>
    Object.entries(PACKAGES).map(([dialect, name]) => ({
      title: `${name} ${majorOf(names[name])}`,
      dialect,
      calls: async (url) => sdkCalls(dialect, url, await import(names[name])),
    })),
  ),
  ...AI_VERSIONS.map((version) => ({
    title: `ai ${version}`,
    dialect: "ai-sdk",
    needs: needsFrameworks,
    calls: (url) => aiCalls(version, url),
  })),
];

for (const { title, dialect, calls, needs = {} } of SDKS) {
  for (const way of ["sdk", "sdk stream"]) {
    describe(`${dialect} through ${title}, ${way === "sdk" ? "whole" : "streamed"}`, needs, () => {
      async function connect(t, script, limits) {
        const provider = await providerFor(t, script, limits);
        const settings = {
          dialect,
          model: MODELS[dialect] ?? MODELS.anthropic,
          maxOutput: 1000,
          system: "Name birds.",
        };
        const { session } = await openSession({ ...settings, compaction: { summarizer: false } });
        return { provider, session, call: (await calls(provider.url))[way] };
      }

      test("an answer is stored and replayed with its reasoning", async (t) => {
        const { provider, session, call } = await connect(t, [{ reasoning: "A bird.", text: "A heron." }, "Grey."]);
        assert.equal((await session.send(call, { say: "What is that?" })).text, "A heron.");
        assert.equal((await session.send(call, { say: "Its colour?" })).text, "Grey.");
        const { messages, body } = provider.requests[1];
        assert.match(messages.map(({ text }) => text).join(""), /What is that\?A heron\.Its colour\?$/);
        assert.match(JSON.stringify(body), /Name birds/);
        if (dialect !== "openai-chat") assert.match(JSON.stringify(body), /A bird\./);
      });

      test("send reads an overflow that the SDK throws, and gets through", async (t) => {
        const { provider, session, call } = await connect(t, () => "Noted.", { window: 6000 });
        await session.append(filler(70), { dialect: "anthropic" });
        assert.equal((await session.send(call, { say: "Go on." })).text, "Noted.");
        assert.ok(provider.requests[0].refused);
      });

      test("send gives the status of a rate limit", async (t) => {
        const { session, call } = await connect(t, [{ error: { status: 429, message: "Slow down" } }]);
        const { details } = await failsWith("provider_error", session.send(call, { say: "Hello" }));
        assert.equal(details.status, 429);
      });

      if (way !== "sdk") return;
      test("recover reads that overflow too", async (t) => {
        const { session, call } = await connect(t, () => "Noted.", { window: 6000 });
        await session.append(filler(70), { dialect: "anthropic" });
        const error = await call(await session.prepare({ say: "Go on." }), {}).then(assert.fail, (thrown) => thrown);
        assert.equal((await session.recover(error)).retry, true);
        assert.equal((await session.appendResponse(await call(await session.prepare(), {}))).text, "Noted.");
      });
    });
  }
}

test("the previous generation is one major version behind", () => {
  for (const [name, alias] of Object.entries(GENERATIONS.previous)) assert.equal(majorOf(alias), majorOf(name) - 1);
});

test("both generations take params, and give responses and messages, with no cast", async () => {
  const typed = readFileSync(join(root, "examples/coding-agent/typed.ts"), "utf8");
  const sources = Object.entries(GENERATIONS).map(([generation, names]) => [
    `${generation}.ts`,
    typed.replace(/from "(.*)"/g, (_, name) => `from "${names[name] ?? name}"`),
  ]);
  await compile(Object.fromEntries(sources), { noEmit: true });
});

for (const version of AI_VERSIONS) {
  test(`ai ${version} takes params with no cast`, needsFrameworks, () =>
    compileInProject(["tests/npm/sdks-ai.ts"], version),
  );
}

/** Thinking budgets, and the default limit of each. The last leaves no limit that can be sent without a stream. */
const LIMITS = [
  ["claude-sonnet-4-5", 4000, 12_192],
  ["claude-sonnet-4-5", 16_000, 21_333],
  ["claude-sonnet-4-5", 21_332, 21_333],
  ["claude-opus-4-1@20250805", 4000, 8192],
  ["anthropic.claude-opus-4-1-20250805-v1:0", 8000, 8192],
  ["claude-opus-4@20250514", 1024, 8192],
  ["claude-sonnet-4-5", 21_333, 29_525, "streamed"],
];

for (const [model, budget_tokens, expected, way] of LIMITS) {
  test(`the default limit of ${model} with a budget of ${budget_tokens} is sent by Anthropic's SDK`, async (t) => {
    t.mock.method(console, "warn", () => {});
    const provider = await providerFor(t);
    const extra = { thinking: { type: "enabled", budget_tokens } };
    const { session } = await openSession({ model, window: 200_000, extra });
    await session.send(sdkCalls("anthropic", provider.url)[way ? "sdk stream" : "sdk"], { say: "Hello." });
    assert.equal(provider.requests[0].body.max_tokens, expected);
  });
}

test("a request that is known to be streamed keeps the whole room for its answer", async () => {
  const { session } = await openSession({
    extra: { stream: true, thinking: { type: "enabled", budget_tokens: 16_000 } },
  });
  assert.equal((await session.prepare({ say: "Hello." })).params.max_tokens, 24_192);
});

test("the parameters that Anthropic's SDK sends as headers are headers for fetch too", async (t) => {
  const provider = await providerFor(t);
  const { session } = await openSession({ extra: { workspace_id: "wrkspc_1", user_profile_id: "uprof_1" } });
  const { params, path, headers, body } = await session.prepare({ say: "Hello." });
  await sdkCalls("anthropic", provider.url).sdk({ params }, {});
  await fetch(provider.url + path, { method: "POST", headers, body });
  const [bySdk, byFetch] = provider.requests.map((sent) => [
    sent.body,
    sent.headers["anthropic-workspace-id"],
    sent.headers["anthropic-user-profile-id"],
  ]);
  assert.deepEqual(byFetch, bySdk);
  const broken = session.prepare({ extra: { workspace_id: "a\r\nb: c" } });
  assert.match((await failsWith("invalid_argument", broken)).message, /workspace_id/);
});
