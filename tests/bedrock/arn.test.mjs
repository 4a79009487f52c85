// A model that is called under an ARN, which `extra` gives.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assistant, CLAUDE, dialect, NOVA, open, user } from "./support.mjs";

const modelId = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc";
const guardrailConfig = { guardrailIdentifier: "g", guardrailVersion: "1" };
const extra = { modelId, guardrailConfig };
const ANTHROPIC = { dialect: "anthropic", model: "claude-sonnet-4-5" };

test("a summary goes to the ARN of its model, and through the guardrail of its provider", async () => {
  for (const [summarizer, expected] of [
    [undefined, [modelId, guardrailConfig]],
    [
      { model: "us.anthropic.claude-haiku-4-5-20251001-v1:0" },
      ["us.anthropic.claude-haiku-4-5-20251001-v1:0", guardrailConfig],
    ],
    [ANTHROPIC, [undefined, undefined]],
  ]) {
    const sent = [];
    const summarize = ({ params }) => (sent.push([params.modelId, params.guardrailConfig]), "A summary.");
    const session = await open({ window: 20_000, extra, compaction: { summarizer }, summarize });
    for (let turn = 0; turn < 20; turn++) await session.append([user("Go on."), assistant("word ".repeat(400))]);
    await session.compact();
    assert.deepEqual(sent[0], expected);
  }
});

test("the ARN holds until the model changes, also by way of another dialect", async () => {
  for (const [changes, expected] of [
    [[{ model: CLAUDE }], modelId],
    [[{ model: NOVA }, {}], NOVA],
    [[{ model: NOVA, extra }], modelId],
    [[ANTHROPIC, { dialect, model: CLAUDE }], modelId],
    [[ANTHROPIC, { dialect, model: NOVA }], NOVA],
  ]) {
    const session = await open({ extra });
    let request = await session.prepare({ say: "Hello." });
    for (const change of changes) request = await session.prepare(change);
    assert.deepEqual([request.params.modelId, request.params.guardrailConfig], [expected, guardrailConfig]);
    assert.equal(request.path, `/model/${encodeURIComponent(expected)}/converse`);
  }
});
