// Whose cache markers are sent, and where.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assistant, bodyOf, toolUse, user } from "../support/sessions.mjs";
import { kindsOf, requestFor, withoutMarkers } from "./support.mjs";

const SHORT = { type: "ephemeral", ttl: "5m" };
const HOUR = { type: "ephemeral", ttl: "1h" };
const LONG = "Answer from the handbook. ".repeat(200);
const CLAUDE = { dialect: "anthropic", model: "claude-opus-5-5" };
const ROUTER = { dialect: "openai-chat", model: "anthropic/claude-sonnet-4.5" };

const text = (cache_control, words = "Words.") => ({ type: "text", text: words, cache_control });
const system = (content, more) => ({ role: "system", content, ...more });
const said = (...markers) => user(markers.map((marker) => text(marker)));
const tool = (name, more) => ({ native: { name, description: LONG, input_schema: { type: "object" }, ...more } });
const PLAIN_TOOL = { name: "a", input_schema: { type: "object" }, cache_control: HOUR };
const result = (tool_use_id) => ({ type: "tool_result", tool_use_id, content: "7" });
const FROM_CODE = { caller: { type: "code_execution_20260120", tool_id: "srvtoolu_1" } };

/** Each marker's path in the order of the prompt, with the life of the user's. Turnlog's own state none. */
function markersOf({ tools, system: prompt, messages, cache_control }) {
  const within = (value, path) =>
    typeof value !== "object" || value === null
      ? []
      : [
          ...Object.entries(value).flatMap(([key, field]) => (key === "input" ? [] : within(field, [...path, key]))),
          ...(value.cache_control ? [`${path.join(".") || "request"} ${value.cache_control.ttl ?? "ours"}`] : []),
        ];
  return within({ tools, system: prompt, messages, cache_control }, []).map((path) => path.replace(".content", ""));
}

/** The settings, the messages, the markers that are sent, and whether one is reported as left out. */
const CASES = {
  "a marker of an hour on a message displaces ours before it": [{ system: LONG }, [said(HOUR)], ["messages.0.0 1h"]],
  "one of five minutes does not": [{ system: LONG }, [said(SHORT)], ["system.0 ours", "messages.0.0 5m"]],
  "ours on the tools gives way too": [
    { tools: [tool("a")] },
    [said(HOUR), said(undefined)],
    ["messages.0.0 1h", "messages.1.0 ours"],
  ],
  "four on messages leave no place for ours": [
    { system: LONG },
    [said(SHORT, SHORT, SHORT, SHORT), user("Next.")],
    [0, 1, 2, 3].map((at) => `messages.0.${at} 5m`),
  ],
  "a marker on a system prompt stays when a system message joins it": [
    { system: [text(HOUR)] },
    [system("More rules."), said(undefined)],
    ["system.0 1h", "messages.0.0 ours"],
  ],
  "so does one on that message": [
    { system: LONG },
    [system([text(HOUR)]), user("Hi.")],
    ["system.1 1h", "request ours"],
  ],
  "and one beside a blank block": [
    { system: [text(HOUR), text(undefined, "")] },
    [user("Hi.")],
    ["system.0 1h", "request ours"],
  ],
  "a marker on a native tool stays": [
    { system: LONG, tools: [tool("a", { cache_control: HOUR })] },
    [user("Hi.")],
    ["tools.0 1h", "request ours"],
  ],
  "so does one on a plain tool": [{ system: LONG, tools: [PLAIN_TOOL] }, [user("Hi.")], ["tools.0 1h", "request ours"]],
  "which reaches Claude through OpenRouter": [
    { ...ROUTER, tools: [PLAIN_TOOL] },
    [user("Hi.")],
    ["tools.0 1h", "request ours"],
  ],
  "and no other model": [{ dialect: "openai-chat", model: "gpt-5", tools: [PLAIN_TOOL] }, [user("Hi.")], []],
  "the request's own leaves none to us": [
    { system: LONG, extra: { cache_control: HOUR } },
    [said(undefined)],
    ["request 1h"],
  ],
  "no short one comes before the request's own of an hour": [
    { system: [text(SHORT)], extra: { cache_control: HOUR } },
    [said(SHORT), user("Hi.")],
    ["request 1h"],
    "reported",
  ],
  "the last block's may not disagree with the request's own": [
    { extra: { cache_control: SHORT } },
    [said(HOUR, HOUR)],
    ["messages.0.0 1h", "request 5m"],
    "reported",
  ],
  "a turn-scoped system message bears none of ours": [
    {},
    [said(undefined), system([text()], { clear_at: "next_user_message" })],
    ["messages.0.0 ours"],
  ],
  "nor one of the user's": [
    {},
    [said(undefined), system([text(SHORT)], { clear_at: "next_user_message" })],
    ["messages.0.0 ours"],
    "reported",
  ],
  "ours goes before a message that only sets the effort": [
    {},
    [said(undefined), system([], { output_config: { effort: "low" } })],
    ["messages.0.0 ours"],
  ],
  "thinking bears none": [
    {},
    [
      user("Hi."),
      assistant([{ type: "thinking", thinking: "Hm.", signature: "c2ln", cache_control: SHORT }, text()]),
      user("And?"),
    ],
    ["request ours"],
    "reported",
  ],
  "a deferred tool bears none": [
    { tools: [tool("a"), tool("b", { defer_loading: true, cache_control: SHORT })] },
    [user("Hi.")],
    ["tools.0 ours", "request ours"],
    "reported",
  ],
  "the result of a call that the model's code made bears none": [
    {},
    [
      user("Count."),
      assistant([toolUse("a", "stock"), { ...toolUse("b", "stock"), ...FROM_CODE }]),
      user([result("a"), result("b")]),
    ],
    ["messages.2.0 ours"],
  ],
  "arguments that look like a marker are none": [
    { system: LONG },
    [user("Go."), assistant([toolUse("a", "post", { cache_control: HOUR })]), user([result("a")])],
    ["system.0 ours", "messages.2.0 ours"],
  ],
  "a marker on the system prompt reaches Claude through OpenRouter": [
    { ...ROUTER, system: [text(HOUR)] },
    [user("Hi.")],
    ["messages.0.0 1h", "request ours"],
  ],
  "and one on a message displaces ours there": [{ ...ROUTER, system: LONG }, [said(HOUR)], ["messages.1.0 1h"]],
  "a marker in the AI SDK's form is carried over": [
    { system: { role: "system", content: "Rules.", providerOptions: { anthropic: { cacheControl: HOUR } } } },
    [user("Hi.")],
    ["system.0 1h", "request ours"],
  ],
  "a target that reads no markers says so": [
    { dialect: "openai-chat", model: "gpt-5", system: [text(HOUR)] },
    [user("Hi.")],
    [],
    "reported",
  ],
};

for (const [name, [settings, messages, expected, isReported]] of Object.entries(CASES)) {
  test(name, async () => {
    const request = await requestFor({ ...CLAUDE, ...settings }, messages);
    assert.deepEqual(markersOf(bodyOf(request)), expected);
    assert.deepEqual(request.params, bodyOf(request));
    assert.equal(kindsOf(request).includes("cache-marker"), Boolean(isReported));
  });
}

const BEDROCK = { dialect: "bedrock-converse", model: "us.anthropic.claude-sonnet-4-5-20250929-v1:0" };
const HOUR_POINT = { cachePoint: { type: "default", ttl: "1h" } };

test("on Bedrock too, a point of an hour on a message displaces ours before it", async () => {
  const messages = [user([{ text: "Words." }, HOUR_POINT])];
  const { params } = await requestFor({ ...BEDROCK, system: LONG }, messages);
  assert.deepEqual([params.system, params.messages], [[{ text: LONG }], messages]);
});

test("markers on the system prompt and the tools cross to Bedrock, and back", async () => {
  const settings = { ...BEDROCK, system: [text(HOUR)], tools: [PLAIN_TOOL] };
  const { params } = await requestFor(settings, [user("Hi.")], "anthropic");
  assert.deepEqual([params.system, params.toolConfig.tools[1]], [[{ text: "Words." }, HOUR_POINT], HOUR_POINT]);
  assert.deepEqual((await requestFor({ ...CLAUDE, system: params.system }, [user("Hi.")])).params.system, [text(HOUR)]);
});

test("the system prompt keeps its shape when our marker gives way", async () => {
  const prompts = [SHORT, HOUR].map(
    async (marker) => (await requestFor({ ...CLAUDE, system: LONG }, [said(marker)])).params.system,
  );
  assert.deepEqual(...withoutMarkers(await Promise.all(prompts)));
});

test("wherever the user's markers are, ours change none of them and break no rule", async () => {
  const places = 5;
  for (let choice = 0; choice < 3 ** places; choice++) {
    const [own, onSystem, ...onMessages] = Array.from(
      { length: places },
      (_, at) => [undefined, SHORT, HOUR][Math.floor(choice / 3 ** at) % 3],
    );
    const messages = [said(onMessages[0], onMessages[1]), assistant(Array(20).fill(text())), said(onMessages[2])];
    for (const target of [CLAUDE, ROUTER]) {
      const settings = { ...target, system: [text(onSystem, LONG)], extra: { cache_control: own } };
      const sent = markersOf(bodyOf(await requestFor(settings, messages)));
      const context = `${target.dialect} ${choice}: ${sent}`;
      assert.ok(sent.length <= 4, context);
      assert.doesNotMatch(sent.join(), /(5m|ours).*1h/, context);
      if (target !== CLAUDE) continue;
      const alone = markersOf(bodyOf(await requestFor({ ...settings, profile: { cacheMarkers: false } }, messages)));
      assert.deepEqual(
        sent.filter((marker) => !marker.endsWith("ours")),
        alone,
        context,
      );
    }
  }
});
