import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "../responses/support.mjs";
import { bodyTextOf } from "../support/sessions.mjs";

const fields = (count, schema) => Object.fromEntries(Array.from({ length: count }, (_, at) => [`field${at}`, schema]));
const place = { type: "object", properties: fields(10, { type: "string", description: "A line of the address" }) };

async function requestOf(dialect, settings, history = []) {
  const { session } = await open(dialect, settings);
  await session.append([{ role: "user", content: "Hi." }, ...history], { dialect: "anthropic" });
  return session.prepare();
}

test("a schema whose references are written out is sized as it is sent", async () => {
  const parameters = { type: "object", properties: fields(20, { $ref: "#/$defs/place" }), $defs: { place } };
  const withTool = (tool) => requestOf("openai-chat", { tools: [tool], profile: { toolSchemas: "basic" } });
  const written = await withTool({ name: "ship", parameters: { type: "object", properties: fields(20, place) } });
  for (const tool of [{ name: "ship", parameters }, { native: { name: "ship", input_schema: parameters } }]) {
    const request = await withTool(tool);
    assert.equal(bodyTextOf(request), bodyTextOf(written));
    assert.equal(request.tokens, written.tokens);
  }
});

test("the tool that stands in for none on Bedrock is sized", async () => {
  const history = [
    { role: "assistant", content: [{ type: "tool_use", id: "toolu_1", name: "wipe", input: {} }] },
    { role: "user", content: [{ type: "tool_result", tool_use_id: "toolu_1", content: "Done." }] },
  ];
  const sizeOf = async (tools, messages) =>
    (await requestOf("bedrock-converse", { tools, recall: false }, messages)).tokens;
  const withTool = [{ name: "wipe" }];
  assert.ok((await sizeOf([], history)) >= (await sizeOf(withTool, history)));
  assert.ok((await sizeOf([], [])) < (await sizeOf(withTool, [])));
});
