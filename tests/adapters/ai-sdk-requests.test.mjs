// What reaches the provider through the AI SDK, and what the session learns from its errors.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setUpChat } from "./ai-sdk-chat.mjs";
import { setUp } from "./ai-sdk.mjs";
import { AI_VERSIONS, call, longText, needsFrameworks, outline, PIXEL } from "./support.mjs";

const LONG_SYSTEM = longText("Rules").repeat(2);
const SHORT = { type: "ephemeral" };
const HOUR = { type: "ephemeral", ttl: "1h" };
const marker = (cacheControl) => ({ providerOptions: { anthropic: { cacheControl } } });
const markedSystem = (cacheControl) => ({ role: "system", content: LONG_SYSTEM, ...marker(cacheControl) });

/** The path to each marker in a request's body, with its life if it has one. */
function markers(value, path = []) {
  if (typeof value !== "object" || value === null) return [];
  const own = value.cache_control ? [[path.join(".") || "request", value.cache_control.ttl].join(" ").trim()] : [];
  return [...Object.entries(value).flatMap(([key, field]) => markers(field, [...path, key])), ...own];
}

/** The markers of the request that follows a step with `calls`. */
const MARKERS = {
  "the end of the request": { expected: ["request"] },
  "a long system prompt of the session's": { settings: { system: LONG_SYSTEM }, expected: ["system.0", "request"] },
  "a long system prompt of the call's": { options: { system: LONG_SYSTEM }, expected: ["system.0", "request"] },
  "the start of a long step": { calls: 12, expected: ["messages.0.content.0", "request"] },
  "the last message, on a host that names the model its own way": {
    model: "anthropic/claude-sonnet-4.5",
    expected: ["messages.2.content.0"],
  },
  "nothing, if the profile says so": {
    settings: { system: LONG_SYSTEM, profile: { cacheMarkers: false } },
    expected: [],
  },
  "the end, after the caller's own marker": {
    options: { system: markedSystem(HOUR) },
    expected: ["system.0 1h", "request"],
  },
  "nothing more, if the caller has placed four": {
    options: { system: Array(4).fill(markedSystem(SHORT)) },
    expected: ["system.0", "system.1", "system.2", "system.3"],
  },
  "the one place that the caller's three leave": {
    calls: 12,
    options: { system: Array(3).fill(markedSystem(SHORT)) },
    expected: ["system.0", "system.1", "system.2", "messages.0.content.0"],
  },
  "no place that one of the caller's four needs, the request's own among them": {
    calls: 12,
    options: { system: Array(3).fill(markedSystem(SHORT)), ...marker(SHORT) },
    expected: ["system.0", "system.1", "system.2", "request"],
  },
  "a system prompt of the session's that is marked in Anthropic's form": {
    settings: { system: [{ type: "text", text: "Rules.", cache_control: HOUR }] },
    expected: ["system.0 1h", "request"],
  },
  "for an hour, if the call asks for that": {
    calls: 12,
    options: marker(HOUR),
    expected: ["messages.0.content.0 1h", "request 1h"],
  },
};

const LATE_REFUSALS = [
  [6, "Anthropic", ({ anthropic }) => anthropic("claude-sonnet-4-5")],
  [7, "Anthropic", ({ anthropic }) => anthropic("claude-sonnet-4-5")],
  [7, "OpenAI's Responses", ({ openai }) => openai.responses("gpt-4.1")],
  [7, "OpenAI's Chat Completions", ({ openai }) => openai.chat("gpt-4.1")],
];

/** An app whose history is too long for its provider, which says so only once a stream has begun. */
async function overflowing(t, setUpApp, version, pick) {
  // Otherwise the SDK refers to earlier replies by their ids, which this provider does not keep.
  const extra = { providerOptions: { openai: { store: false } } };
  const settings = { maxOutput: 500, compaction: { summarizer: false }, extra };
  const app = await setUpApp(t, version, () => "Answer.", { settings, pick, window: 4000 });
  app.provider.overflowsInStream = true;
  const turn = ["user", "assistant"].map((role) => ({ role, content: longText(role) }));
  await (await app.open()).append(Array(8).fill(turn).flat());
  return app;
}

describe("an overflow that arrives in the stream", needsFrameworks, () => {
  for (const [version, name, pick] of LATE_REFUSALS) {
    test(`from ${name} on ai ${version} fails one request of a chat, and the next one fits`, async (t) => {
      const app = await overflowing(t, setUpChat, version, pick);
      const chat = await app.newTab();
      await chat.sendMessage({ text: "More." });
      await chat.regenerate();
      await chat.sendMessage({ text: "Thanks." });
      assert.deepEqual(
        app.provider.requests.map(({ refused }) => Boolean(refused)),
        [true, false, false],
      );
      assert.deepEqual(app.sent().slice(-3), ["user: More.", "assistant: Answer.", "user: Thanks."]);
    });

    test(`from ${name} on ai ${version} leaves a prompt unanswered, so that it may be sent again`, async (t) => {
      const app = await overflowing(t, setUp, version, pick);
      await assert.rejects(app.streamText({ prompt: "More." }));
      await app.streamText({ prompt: "More." });
      const texts = (await app.rows()).flatMap(({ kind, text }) => (kind === "message" ? text : []));
      assert.deepEqual(texts.slice(16), ["More.", "Answer."]);
    });
  }
});

for (const version of AI_VERSIONS) {
  describe(`requests through ai ${version}`, needsFrameworks, () => {
    for (const [name, { settings, options, calls = 1, model, expected }] of Object.entries(MARKERS)) {
      test(`Claude's cache markers go on ${name}`, async (t) => {
        const script = [call(...Array(calls).fill("weather")), "Sunny."];
        const app = await setUp(t, version, script, { settings, pick: model && (({ anthropic }) => anthropic(model)) });
        await app.generateText({ prompt: "Weather?", ...options });
        assert.deepEqual(markers(app.provider.requests[1].body), expected);
        assert.deepEqual(markers(await app.rows()), []);
      });
    }

    test("a digest names the recall tools only in a request that has them", async (t) => {
      const settings = { recall: true, window: 4000, maxOutput: 500, compaction: { summarizer: false } };
      const app = await setUp(t, version, () => longText("Answer"), { settings });
      for (let turn = 0; turn < 8; turn++) await app.generateText({ prompt: longText(`Question ${turn}`) });
      const session = await app.open();
      assert.equal((await session.compact()).status, "applied");
      await app.generateText({ prompt: "Thanks." });
      assert.match(outline(app.provider.requests.at(-1))[0], /replaces entries/);
      assert.doesNotMatch(JSON.stringify(app.provider.requests.map(({ body }) => body)), /history_/);
      const { params } = await session.prepare({ say: "Bye." });
      assert.match(JSON.stringify(params.messages[0]), /history_search/);
      assert.ok(params.tools.history_search);
    });

    test("a validator is sent as its JSON Schema, wherever a tool has it", async (t) => {
      const { ai, zod, log } = await setUp(t, version, []);
      const city = zod.object({ city: zod.string() });
      const tools = [
        { name: "a", inputSchema: city },
        { name: "b", ...ai.tool({ inputSchema: ai.zodSchema(city) }) },
        { name: "c", inputSchema: () => ai.jsonSchema(zod.toJSONSchema(city)) },
        { native: { name: "d", input_schema: city } },
        { native: { type: "function", function: { name: "e", parameters: city } } },
      ];
      const session = await log.ephemeral({ dialect: "anthropic", model: "claude-sonnet-4-5", tools });
      assert.deepEqual(
        (await session.prepare({ say: "Hi." })).params.tools.map(({ input_schema }) => input_schema.properties),
        tools.map(() => ({ city: { type: "string" } })),
      );
    });

    test("a validator that has no JSON Schema is a typed error that names its tool", async (t) => {
      const { zod, log } = await setUp(t, version, []);
      for (const key of ["parameters", "inputSchema"]) {
        const tools = [{ name: "book", [key]: zod.object({ when: zod.date() }) }];
        const expected = { name: "TurnlogError", code: "invalid_argument", message: /"book".*Date/ };
        await assert.rejects(log.open("other", { tools }), expected);
      }
    });

    test("a question with a file is new with another file, and a retry with the same", async (t) => {
      const failure = { error: { status: 500, message: "Down." } };
      const app = await setUp(t, version, [failure, failure, "Two."]);
      const image = (padding) => Buffer.concat([Buffer.from(PIXEL, "base64"), Buffer.alloc(padding)]);
      for (const padding of [2000, 2000, 3000]) {
        const content = [
          { type: "text", text: "Look." },
          { type: "image", image: image(padding) },
        ];
        await app.generateText({ messages: [{ role: "user", content }] }).catch(() => {});
      }
      assert.deepEqual(outline(app.provider.requests[2]), ["user: Look.Look."]);
    });
  });
}
