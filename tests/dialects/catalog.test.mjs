// What the catalog knows of a name, and a caller's own catalog over it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { memoryStore, Turnlog } from "turnlog";
import { temporaryFolder } from "../support/environment.mjs";

const SHIPPED = new URL(import.meta.resolve("turnlog/catalog.json"));
const ACME = { version: 1, models: { "acme-2.5": { window: 50_000 } } };

/** The window of a model or the code of the error, and the warnings of opening it and making two requests. */
async function lookUp(model, settings, catalog) {
  const warnings = [];
  const onEvent = (event) => event.type === "warning" && warnings.push(event.message);
  try {
    const session = await new Turnlog({ catalog }).ephemeral({ dialect: "openai-chat", model, onEvent, ...settings });
    await session.prepare({ say: "Hello." });
    const { window, report } = await session.prepare();
    return { window, warnings, report };
  } catch (error) {
    return { window: error.code, warnings, error };
  }
}

/** Each row is a name, its window, and the number of warnings. */
async function check(rows, settings, catalog) {
  for (const [model, window, warnings = 0] of rows) {
    const found = await lookUp(model, settings, catalog);
    assert.deepEqual([found.window, found.warnings.length], [window, warnings], model);
  }
}

test("a listed model is known under each host's name for it", () =>
  check([
    ["claude-opus-5-6", 1_000_000],
    ["gpt-6.3-astra", 922_000],
    ["gpt-5.4", 922_000],
    ["MiniMax-M2.5", 204_800],
    ["qwen3-max", 258_048],
    ["openai/gpt-5.2:nitro", 272_000],
    ["openai/gpt-5.2:online:floor", 272_000],
    ["openai/gpt-5.2@preset/brief", 272_000],
    ["gpt-5.2-latest", 272_000],
    ["projects/p/locations/us/publishers/anthropic/models/claude-opus-4-5@20251101", 200_000],
    ["arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.anthropic.claude-sonnet-4-6", 1_000_000],
    ["apac.amazon.nova-pro-v1:0", 300_000],
    ["us.meta.llama3-3-70b-instruct-v1:0", 128_000],
    ["us.deepseek.r1-v1:0", 128_000],
    ["mistral.mistral-large-3-675b-instruct", 256_000],
    ["openai.gpt-oss-120b-1:0", 128_000],
  ]));

test("a later version of a known line, or a variant that may differ, gives one warning", async () => {
  await check([
    ["claude-opus-5-9", 1_000_000, 1],
    ["claude-sonnet-6", 1_000_000, 1],
    ["eu.anthropic.claude-haiku-6-20270301-v1:0", 1_000_000, 1],
    ["gpt-6.7-astra", 922_000, 1],
    ["openai/gpt-6.7-astra-2027-03-01:nitro", 922_000, 1],
    ["gemini-4-flash", 1_048_576, 1],
    ["gemini-4.5-pro-preview", 1_048_576, 1],
    ["grok-4.8", 500_000, 1],
    ["kimi-k4", 1_048_576, 1],
    ["us.amazon.nova-3-lite-v1:0", 1_000_000, 1],
    ["z-ai/glm-4.7:free", 200_000, 1],
    ["glm-4.7:cloud", 200_000, 1],
  ]);
  assert.match((await lookUp("claude-opus-5-9")).warnings[0], /"claude-opus-5-9".*"claude-opus-5-6".*`window`/);
  await check([["claude-opus-5-9", 300_000]], { window: 300_000 });
});

test("an unknown line, an unlisted older version and a local server need a window", async () => {
  const names = ["claude-ballad-6", "gpt-7-nebula", "claude-opus-4-2", "gemini-1.0-pro", "o1-preview"];
  const local = ["mistral-small:24b", "mistral-small:latest", "ollama/glm-4.7", "glm-4.7.gguf", "deepseek-r1"];
  await check([...names, ...local].map((model) => [model, "unknown_model"]));
  await check([["mistral-small", "unknown_model"]], { profile: { host: "ollama" } });
});

test("a number far beyond a line's newest version is no later version", async () => {
  const names = ["claude-sonnet-45", "claude-35-sonnet", "claude-37-sonnet", "claude-opus-41", "claude-sonnet-2025"];
  await check([...names, "gpt-40", "gpt-41-mini", "gemini-25-pro"].map((model) => [model, "unknown_model"]));
  for (const model of [...names, "claude-sonnet-5-5"]) {
    const session = await new Turnlog().ephemeral({ dialect: "anthropic", model, window: 200_000 });
    await session.append(["user", "assistant", "user", "system"].map((role) => ({ role, content: "Hello." })));
    const { role } = (await session.prepare()).params.messages.at(-1);
    assert.equal(role, names.includes(model) ? "user" : "system", model);
  }
});

test("a caller's entry holds under a host's other spellings of the model", async () => {
  const sonnet = "anthropic.claude-sonnet-4-5-20250929-v1:0";
  for (const [key, model, window = 50_000] of [
    ["glm-4.7", "zai.glm-4.7"],
    ["minimax-m2", "minimax.minimax-m2"],
    ["nova-pro", "us.amazon.nova-pro-v1:0"],
    ["nova-3-lite", "us.amazon.nova-3-lite-v1:0"],
    ["bedrock/nova-pro", "us.amazon.nova-pro-v1:0"],
    ["gpt-oss-120b", "openai.gpt-oss-120b-1:0"],
    ["amazon.nova-pro-v1:0", "us.amazon.nova-pro-v1:0"],
    ["eu.amazon.nova-pro-v1:0", "amazon.nova-pro-v1:0"],
    [sonnet, `arn:aws:bedrock:us-east-1:1:inference-profile/us.${sonnet}`],
    ["claude-sonnet-4-5-20250929", "claude-sonnet-4-5@20250929"],
    ["z-ai/glm-4.7", "z-ai/glm-4.7:nitro"],
    ["qwen3:8b", "ollama/qwen3:8b"],
    [sonnet, "claude-sonnet-4-5-20250929", 200_000],
    ["nova-pro", "us.amazon.nova-lite-v1:0", 300_000],
  ])
    await check([[model, window]], {}, { version: 1, models: { [key]: { window: 50_000 } } });

  const rows = [
    ["us.amazon.nova-pro-v1:0", 40_000],
    ["eu.amazon.nova-pro-v1:0", 50_000],
  ];
  await check(rows, {}, { version: 1, models: Object.fromEntries(rows.map(([key, window]) => [key, { window }])) });
});

test("a catalog is taken as an object, as text and as a file's bytes", async () => {
  const text = `\uFEFF${JSON.stringify(ACME, null, 2).replaceAll("\n", "\r\n")}`;
  const utf16 = () => Buffer.from(text, "utf16le");
  for (const catalog of [ACME, text, Buffer.from(text), utf16(), utf16().swap16()])
    await check(
      [
        ["acme-2.5", 50_000],
        ["acme/acme-3", 50_000, 1],
        ["gpt-5", 272_000],
      ],
      {},
      catalog,
    );
});

test("a catalog's entries and rules lie over the built-in ones, and under the settings", async () => {
  const catalog = {
    version: 1,
    models: {
      "gpt-5": { outputMax: 100 },
      "gpt-4o": { window: 64_000 },
      "qwen3:8b": { window: 32_000 },
      prod: { window: 9000, profile: { family: "mistral" } },
    },
    rules: [{ when: { model: ["gpt-4.1*"], dialect: ["openai-*"] }, profile: { prefill: false } }],
  };
  await check(
    [
      ["gpt-5", 272_000],
      ["openai/gpt-4o-2024-08-06", 64_000],
      ["qwen3:8b", 32_000],
    ],
    {},
    catalog,
  );
  for (const [model, profile, repairs] of [
    ["gpt-4.1", null, 1],
    ["prod", null, 1],
    ["gpt-4o", null, 0],
    ["gpt-4.1", { prefill: true }, 0],
  ]) {
    const session = await new Turnlog({ catalog }).ephemeral({ dialect: "openai-chat", model, profile });
    await session.append([
      { role: "user", content: "Hello." },
      { role: "assistant", content: "Hi" },
    ]);
    assert.equal((await session.prepare()).report.repairs.length, repairs, model);
  }
});

test("a catalog belongs to its Turnlog and its scopes, and no log stores it", async () => {
  const [store, tenant] = [memoryStore(), { tenant: "t" }];
  const [own, plain] = [new Turnlog({ store, catalog: ACME }).scope(tenant), new Turnlog({ store }).scope(tenant)];
  const session = await own.open("a", { dialect: "openai-chat", model: "acme-2.5" });
  await assert.rejects((await plain.open("a")).prepare({ say: "Hello." }), { code: "unknown_model" });
  assert.equal((await session.prepare({ say: "Hello." })).window, 50_000);
  assert.doesNotMatch(await own.export("a"), /50000|catalog/);
});

test("a bad catalog is refused, with the place and the cause", async () => {
  const models = (entry) => ({ version: 1, models: { a: entry } });
  const rules = (rule) => ({ version: 1, rules: [rule] });
  for (const [catalog, words] of [
    ["catalog.json", /a file's content/],
    ["", /not valid/],
    [[], /`version` is missing/],
    [{ "gpt-5": { max_input_tokens: 1 } }, /`version` is missing/],
    [{ version: 2 }, /Upgrade/],
    [{ version: 1, models: [] }, /`models` must be an object/],
    [models(5), /models\["a"\].*an object/],
    [models({ window: "128k" }), /models\["a"\].*`window` must be a whole number/],
    [models({ window: 0 }), /window/],
    [models({ prices: { input: -1, output: 1 } }), /zero or more/],
    [models({ prices: { input: 1, output: 1, tiers: [{ input: 2, output: 2 }] } }), /`above` is missing/],
    [models({ profile: { callIdLengthMax: 3 } }), /from 9/],
    [rules({ profile: {} }), /rules\[0\].*`when` is missing/],
    [rules({ when: { model: "a*" } }), /`model` must be a list/],
    [rules({ when: { since: "new" } }), /a version such as/],
    [rules({ when: {}, profile: { prefill: "no" } }), /true or false/],
  ]) {
    const { error } = await lookUp("gpt-5", {}, catalog);
    assert.equal(error?.code, "invalid_argument", String(words));
    assert.match(error.message, words);
  }
});

test("what a later release adds to a catalog is named in one warning, and the rest holds", async () => {
  const catalog = {
    version: 1,
    regions: [],
    models: { acme: { window: 5000, speed: 1, profile: { callIds: "runic", family: "acme", humming: true } } },
    rules: [{ when: { moon: ["full"] }, profile: { outputMax: 1 } }],
  };
  const { window, warnings } = await lookUp("acme", {}, catalog);
  assert.deepEqual([window, warnings.length], [5000, 1]);
  for (const word of ["regions", "speed", "runic", "family: acme", "humming", "moon"])
    assert.ok(warnings[0].includes(word), word);
  const session = await new Turnlog({ catalog }).ephemeral({ dialect: "anthropic", model: "claude-sonnet-4-5" });
  assert.equal((await session.prepare({ say: "Hello." })).params.max_tokens, 8192, "the rule is left out whole");
});

test("the script writes the shipped catalog, and a newer one from LiteLLM's table", async () => {
  const folder = temporaryFolder();
  const [table, out] = [join(folder, "table.json"), join(folder, "catalog.json")];
  const script = fileURLToPath(new URL("../../scripts/catalog/build.mjs", import.meta.url));
  const build = (...args) => {
    execFileSync(process.execPath, [script, ...args, "--out", out], { env: {} });
    return readFileSync(out, "utf8");
  };
  assert.equal(build(), readFileSync(SHIPPED, "utf8"), "run scripts/catalog/build.mjs");
  const listing = { mode: "chat", litellm_provider: "anthropic", max_input_tokens: 2_000_000 };
  writeFileSync(table, JSON.stringify({ "claude-ballad-6": listing }));
  await check(
    [
      ["claude-ballad-6", 2_000_000],
      ["gpt-5", 272_000],
    ],
    {},
    build(table, "9.9"),
  );
});
