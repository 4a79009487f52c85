// The rules that belong to one model or one host reach that one, and no other.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Turnlog } from "turnlog";
import { kindsOf, requestFor, sent } from "./support.mjs";

const target = (model, more) => ({ dialect: "openai-chat", model, window: 200_000, ...more });
const open = (model, more) => new Turnlog().ephemeral(target(model, more));
const user = (content) => ({ role: "user", content });
const call = (id, name = "ls") => ({ id, type: "function", function: { name, arguments: "{}" } });
const asks = (...calls) => ({ role: "assistant", content: null, reasoning_content: "Look.", tool_calls: calls });
const result = (id, content = "a.txt") => ({ role: "tool", tool_call_id: id, content });
const step = (id, name) => [asks(call(id, name)), result(id)];
const idsOf = (request) => sent(request).flatMap((message) => message.tool_calls?.map(({ id }) => id) ?? []);

/** A PNG whose header states this size. */
function png(width, height) {
  const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";
  const bytes = Buffer.from(pixel, "base64");
  bytes.writeUInt32BE(width, 16);
  bytes.writeUInt32BE(height, 20);
  return `data:image/png;base64,${bytes.toString("base64")}`;
}
const image = (url = png(9, 9), detail) => ({ type: "image_url", image_url: { url, ...(detail && { detail }) } });
const GIF = "data:image/gif;base64,R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=";
const LONG_ID = `call_${"a".repeat(45)}`;

/** For each history: the repair that it may need, who gets that, and who gets the history as it is. */
const HISTORIES = {
  "a call id of 50 characters": {
    messages: [user("List."), ...step(LONG_ID)],
    repair: "call-id",
    mended: [
      "gpt-5",
      "openai/gpt-5",
      "prod-eastus",
      ["grok-4.5", { host: "azure" }],
      ["glm-5", { callIdLengthMax: 40 }],
    ],
    kept: ["glm-5", "qwen3-max", "grok-4.5", "MiniMax-M3", "llama3.2:3b", "gemini-2.5-pro", "kimi-k3"],
  },
  "the developer role": {
    messages: [{ role: "developer", content: "Be brief." }, user("Hello.")],
    repair: "fields",
    mended: ["deepseek-chat", "glm-5", "qwen3-max", "Qwen/Qwen3-8B", "kimi-k3", ["mine", { developerRole: false }]],
    kept: [
      "gpt-5",
      "prod-eastus",
      "grok-4.5",
      "anthropic/claude-sonnet-4.5",
      "google/gemini-2.5-pro",
      "deepseek/deepseek-v4-pro",
      "qwen/qwen3-max",
      ["glm-5", { host: "openrouter" }],
    ],
  },
  "an image in a result": {
    messages: [user("Look."), asks(call("c1")), result("c1", [{ type: "text", text: "Here." }, image()])],
    repair: "result-media",
    mended: ["gpt-5", "gemini-2.5-pro", "qwen/qwen3-vl-8b", ["openai/gpt-5", { mediaInResults: false }]],
    kept: ["openai/gpt-5", "google/gemini-2.5-pro", "qwen/qwen3-vl-8b:free", ["mine", { host: "openrouter" }]],
  },
  "an image": {
    messages: [user([image()])],
    repair: "media",
    mended: [
      "glm-4.7",
      "zai-org/GLM-4.5-Air-FP8",
      "z-ai/glm-5.1",
      "MiniMax-M2.5",
      "deepseek-v4-pro",
      "us.amazon.nova-micro-v1:0",
    ],
    kept: [
      "glm-4.5v",
      "glm-5v-turbo",
      "glm-5.3-flash",
      "glm-5.4",
      "glm-6",
      "MiniMax-M3",
      "deepseek-flash",
      "kimi-k2.5",
    ],
  },
  "an image by URL": {
    messages: [user([image("https://example.test/a.png")])],
    repair: "media",
    mended: ["kimi-k2.5", "gemma3:4b", ["gemma3", { host: "ollama" }]],
    kept: ["gpt-5", "moonshotai/kimi-k2.5", "ft:gpt-4o-2024-08-06:acme::1a", "bedrock/us.anthropic.claude-opus-5-5"],
  },
  "a GIF": { messages: [user([image(GIF)])], repair: "media", mended: ["grok-4.5"], kept: ["gpt-5"] },
  "a photo of 48 megapixels": {
    messages: [user([image(png(8064, 6048))])],
    repair: "media",
    mended: ["gpt-6-astra", "gpt-5.6", "gpt-6.7-astra"],
    kept: ["gpt-5.5", "gpt-4o", "o3"],
  },
  "such a photo that is to be scaled down": {
    messages: [user([image(png(8064, 6048), "high")])],
    kept: ["gpt-6-astra"],
  },
  "a later system message": {
    messages: [user("Hello."), { role: "system", content: "Be brief." }],
    repair: "system-message",
    mended: ["MiniMax-M2.5", "Qwen/Qwen3.5-27B"],
    kept: ["qwen3-max", "Qwen/Qwen2.5-7B", "minimax/minimax-m2.5:nitro", "grok-4.5"],
  },
  "a call with no reasoning": {
    messages: [
      user("List."),
      { role: "assistant", content: null, tool_calls: [call("functions.ls:0")] },
      result("functions.ls:0"),
    ],
    repair: "fields",
    mended: ["kimi-k2.5", "kimi-k2-thinking", "kimi-k3"],
    kept: ["moonshotai/kimi-k2-instruct", "glm-5"],
  },
};

for (const [what, { messages, repair, mended = [], kept }] of Object.entries(HISTORIES)) {
  test(`${what} is mended only for those that refuse it`, async () => {
    for (const who of [...mended, ...kept]) {
      const [model, profile] = [who].flat();
      const request = await requestFor(target(model, { profile }), messages);
      assert.deepEqual(kindsOf(request), mended.includes(who) ? [repair] : [], model);
      if (kept.includes(who)) assert.deepEqual(sent(request), messages, model);
    }
  });
}

/** A session in which `model` has called a tool with that id. */
async function having(model, id) {
  const session = await open(model);
  const completion = { choices: [{ message: asks(call(id)), finish_reason: "tool_calls" }] };
  const { calls } = await session.send(() => completion, { say: "List." });
  await session.appendToolResult(calls[0], "a.txt");
  return session;
}

test("an unknown host gets back the ids that it issued, and the next one does not", async () => {
  for (const model of ["deepseek-chat", "qwen3.5.gguf"])
    assert.deepEqual(idsOf(await (await having(model, LONG_ID)).prepare()), [LONG_ID], model);
  const session = await having("in-house", LONG_ID);
  assert.deepEqual(idsOf(await session.prepare()), [LONG_ID]);
  for (const model of ["prod-eastus", "gpt-5", "deepseek-chat"])
    assert.match(idsOf(await session.prepare({ model }))[0], /^\w{9}$/, model);
});

test("Kimi gets its own ids back as they were", async () => {
  for (const id of ["functions.mcp__tracker__list_open_tickets:0", "ls:0", "call_ab12"])
    assert.deepEqual(idsOf(await (await having("kimi-k2.5", id)).prepare()), [id]);
});

test("other ids reach Kimi K2 in its own form, each once, and stay as the history grows", async () => {
  const session = await open("moonshotai/Kimi-K2.5");
  await session.append([user("List."), ...step("functions.ls:1"), ...step("call_ab12"), ...step("toolu_1", "cat")]);
  const first = await session.prepare();
  assert.deepEqual(idsOf(first), ["functions.ls:1", "functions.ls:2", "functions.cat:2"]);
  await session.append(step("functions.ls:2"));
  const second = await session.prepare();
  assert.deepEqual(sent(second).slice(0, -2), sent(first));
  assert.deepEqual([idsOf(second).at(-1), sent(second).at(-1).tool_call_id], ["functions.ls:3", "functions.ls:3"]);
});

test("media from another dialect stays out of a result, since other gateways use OpenRouter's names", async () => {
  const source = { type: "base64", media_type: "image/png", data: png(9, 9).split(",")[1] };
  const messages = [
    user("Look."),
    { role: "assistant", content: [{ type: "tool_use", id: "toolu_1", name: "look", input: {} }] },
    user([{ type: "tool_result", tool_use_id: "toolu_1", content: [{ type: "image", source }] }]),
  ];
  assert.deepEqual(kindsOf(await requestFor(target("openai/gpt-5"), messages, "anthropic")), ["result-media"]);
});

test("xAI gets its repeated item ids back", async () => {
  const turn = () => [
    { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "AAAA" },
    { type: "message", id: "msg_1", role: "assistant", content: [{ type: "output_text", text: "Yes." }] },
    user("And?"),
  ];
  const [messages, dialect] = [[user("Well?"), ...turn(), ...turn()], "openai-responses"];
  assert.deepEqual(sent(await requestFor(target("grok-4.5", { dialect }), messages)), messages);
  assert.ok(kindsOf(await requestFor(target("gpt-5", { dialect }), messages)).includes("item-id"));
});

const claude = (model, profile) => target(model, { dialect: "anthropic", profile });

test("Bedrock's older Claude models get their cache marker on a block, and not on the request", async () => {
  const messages = [user("Hello."), { role: "assistant", content: [{ type: "text", text: "Hi." }] }, user("More.")];
  for (const [model, profile, isOnRequest] of [
    ["us.anthropic.claude-sonnet-4-5-20250929-v1:0"],
    ["arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu.anthropic.claude-opus-4-6-v1"],
    ["claude-sonnet-4-5", { host: "bedrock" }],
    ["global.anthropic.claude-opus-5-5", undefined, true],
    ["claude-sonnet-4-5", undefined, true],
  ]) {
    const { params } = await requestFor(claude(model, profile), messages);
    const marked = [params, params.messages[1].content[0]].map((holder) => "cache_control" in holder);
    assert.deepEqual(marked, isOnRequest ? [true, false] : [false, true], model);
  }
});

test("the clouds get no image by URL for Claude", async () => {
  const messages = [user([image("https://example.test/a.png")])];
  for (const [model, repairs] of [
    ["global.anthropic.claude-opus-5-5", ["media"]],
    ["claude-sonnet-4-5@20250929", ["media"]],
    ["claude-opus-5-5", []],
  ])
    assert.deepEqual(kindsOf(await requestFor(claude(model), messages, "openai-chat")), repairs, model);
});

test("every Claude from 5.5 takes a later system message", async () => {
  for (const [model, role] of [
    ["claude-sonnet-5-5", "system"],
    ["claude-haiku-5-5", "system"],
    ["claude-sonnet-6", "system"],
    ["claude-sonnet-4-6", "user"],
  ]) {
    const request = await requestFor(claude(model), [user("Hello."), { role: "system", content: "Only read." }]);
    assert.equal(request.params.messages[1].role, role, model);
  }
});

test("an image is counted by its model's formula", async () => {
  for (const [model, tokens, profile] of [
    ["gpt-5.2", 4916],
    ["gpt-4.1-mini", 6636],
    ["gpt-5.4-mini", 3000],
    ["mine", 1024, { imageTokens: { formula: "patches", patchSide: 64 } }],
  ]) {
    const request = await requestFor(target(model, { profile }), [user([image(png(2048, 2048))])]);
    assert.ok(request.tokens >= tokens && request.tokens < tokens + 20, `${model}: ${request.tokens}`);
  }
});

test("a misspelt host is refused, with the known ones", async () => {
  await assert.rejects(open("gpt-5", { profile: { host: "open-router" } }), {
    code: "invalid_argument",
    message: /"open-router".*openrouter/,
  });
});

test("a screenshot that OpenAI holds stays a file's id, and reaches no other provider", async () => {
  const screenshot = { type: "computer_screenshot", file_id: "file-abc" };
  const history = [
    user("Look."),
    { type: "computer_call", id: "cu_1", call_id: "c1", action: { type: "screenshot" }, status: "completed" },
    { type: "computer_call_output", call_id: "c1", output: screenshot },
  ];
  const own = await requestFor({ dialect: "openai-responses", model: "gpt-5.4" }, history);
  assert.deepEqual([sent(own).at(-1).output, kindsOf(own)], [screenshot, []]);
  const other = await requestFor({ dialect: "anthropic", model: "claude-sonnet-4-5" }, history, "openai-responses");
  assert.doesNotMatch(JSON.stringify(sent(other)), /file-abc/);
});
