// The bodies of requests, as a client sends one after another.
import assert from "node:assert/strict";
import { test } from "node:test";
import { pngBase64 } from "../host/conversations.mjs";
import { MODEL, context, imported, records } from "./samples.mjs";

const user = (content) => ({ role: "user", content });
const says = (content, more) => ({ role: "assistant", content, ...more });
const sentTools = async (session, target) => (await new Response((await session.prepare(target)).body).json()).tools;
const schema = { type: "object", properties: {}, additionalProperties: false };
const messages = [user("q")];
const contents = [{ role: "user", parts: [{ text: "q" }] }];

for (const [name, body] of Object.entries({
  anthropic: {
    model: MODEL,
    messages,
    tools: [
      { name: "read", input_schema: schema, eager_input_streaming: true, cache_control: { type: "ephemeral" } },
      { type: "web_search_20250305", name: "web_search" },
    ],
  },
  "openai-chat": {
    model: "gpt-5",
    messages,
    tools: [{ type: "function", function: { name: "read", strict: true, parameters: schema } }],
  },
  "openai-responses": {
    model: "gpt-5",
    input: messages,
    tools: [{ type: "function", name: "read", parameters: schema }],
  },
  gemini: {
    model: "gemini-2.5-pro",
    contents,
    tools: [
      { googleSearch: {} },
      { functionDeclarations: [{ name: "read", parameters: { type: "OBJECT" }, behavior: "BLOCKING" }] },
    ],
  },
})) {
  test(`${name}: a request's tools are sent unchanged, and translated for another dialect`, async () => {
    const session = await (await imported(body)).log.open("t");
    assert.deepEqual(await sentTools(session), body.tools);
    const tools = await sentTools(session, { dialect: "ai-sdk", model: MODEL });
    assert.deepEqual([Object.keys(tools), tools.read.inputSchema.type], [["read"], "object"]);
  });
}

test("a function among an imported tool of Gemini's counts as declared", async () => {
  const tools = [{ functionDeclarations: [{ name: "read" }] }];
  const session = await (await imported({ model: "gemini-2.5-pro", contents, tools })).log.open("t");
  const parts = ["read", "write"].map((name) => ({ functionCall: { id: name, name, args: {} } }));
  await session.append({ role: "model", parts });
  const decisions = [await session.admit("read"), await session.admit("write")];
  assert.deepEqual(
    decisions.map(({ decision }) => decision),
    ["allow", "deny"],
  );
});

test("one tool of Gemini's need not be in a list", async () => {
  const tools = { function_declarations: [{ name: "read" }] };
  const session = await (await imported({ model: "gemini-2.5-pro", contents, tools })).log.open("t");
  assert.deepEqual(await sentTools(session), [tools]);
});

const chatCall = (args) => ({
  tool_calls: [{ id: "c1", type: "function", function: { name: "read", arguments: args } }],
});
const use = (id) => ({ type: "tool_use", id, name: "read", input: { id } });
const result = (id) => ({ type: "tool_result", tool_use_id: id, content: `out ${id}` });
const data = pngBase64();
const picture = () => ({ type: "image", source: { type: "base64", media_type: "image/png", data } });
const reasoning = { type: "reasoning", summary: [], encrypted_content: "gAAAAB" };
const answer = { role: "assistant", content: [{ type: "output_text", text: "a" }] };

for (const [name, dialect, appended, resent] of [
  ["trimmed", "openai-chat", [says("a \n")], [says("a")]],
  [
    "with its arguments written anew",
    "openai-chat",
    [says(null, chatCall('{"b": "\\u00e9", "a": 1}')), { role: "tool", tool_call_id: "c1", content: "out" }],
    [says("", chatCall('{"a":1,"b":"é"}')), { content: "out", role: "tool", tool_call_id: "c1" }],
  ],
  [
    "without its reasoning, and with its results joined",
    "anthropic",
    [
      says([{ type: "thinking", thinking: "Hm", signature: "c2ln" }, use("c1"), use("c2")]),
      user([result("c1")]),
      user([result("c2")]),
    ],
    [says([use("c1"), { ...use("c2"), cache_control: { type: "ephemeral" } }]), user([result("c1"), result("c2")])],
  ],
  [
    "after an image",
    "anthropic",
    [user([picture()]), says("a")],
    [user([picture()]), says([{ type: "text", text: "a" }])],
  ],
  [
    "as items with no ids",
    "openai-responses",
    [
      [
        [
          { ...reasoning, id: "rs_1" },
          { ...answer, type: "message", id: "msg_1" },
        ],
      ],
    ],
    [reasoning, answer],
  ],
]) {
  test(`an answer that the client sends back ${name} is not stored again`, async () => {
    const { log } = await imported({ model: "gpt-5", messages }, { dialect });
    const session = await log.open("t");
    for (const message of appended) await session.append(message);
    const next = { model: "gpt-5", messages: [...messages, ...resent, user("next")] };
    assert.equal((await log.import(next, "t", { dialect })).added, 1);
    assert.match((await context(log)).at(-1), /next$/);
    assert.equal((await log.import(next, "t", { dialect })).added, 0);
  });
}

test("a list with another answer than the session's is refused", async () => {
  const { log } = await imported({ model: "gpt-5", messages });
  await (await log.open("t")).append(says("yes"));
  const before = await records(log);
  await assert.rejects(log.import([...messages, says("no"), user("next")], "t"), { code: "session_exists" });
  assert.deepEqual(await records(log), before);
});
