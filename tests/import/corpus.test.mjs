import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { assertValid } from "../dialects/support.mjs";
import { needsShared, shared } from "../support/environment.mjs";
import { imported } from "./samples.mjs";

const MODELS = {
  anthropic: "claude-sonnet-4-5",
  "openai-chat": "gpt-5",
  "openai-responses": "gpt-5",
  gemini: "gemini-3-pro-preview",
  "ai-sdk": "claude-sonnet-4-5",
  "bedrock-converse": "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
};
const COUNTS = {
  userMessages: "user_messages",
  assistantMessages: "assistant_messages",
  toolCalls: "tool_calls",
  toolResults: "tool_results",
  unansweredCalls: "unanswered_calls",
  orphanResults: "orphan_results",
  thinkingBlocks: "thinking_blocks",
  images: "images",
  compactions: "compactions",
};
/** Where Turnlog counts otherwise than the corpus does. */
const DIFFERENCES = {
  // Thirteen tool searches are run by the client, so they are calls like any other.
  "api-pairs/pydantic-ai-openai-responses.jsonl": { toolCalls: 105, toolResults: 108, orphanResults: 3 },
  // Six calls and their results are spelt `function_call` and `function_response`, which Gemini accepts.
  "api-pairs/pydantic-ai-gemini.jsonl": { toolCalls: 129, toolResults: 129, userMessages: 189 },
};

const options = needsShared();
const facts = existsSync(shared("corpus")) ? JSON.parse(readFileSync(shared("corpus/facts.json"), "utf8")).files : {};
// The recall sets are benchmark data, not transcripts.
const files = Object.keys(facts).filter((name) => !name.startsWith("recall/"));
const read = (name) => readFileSync(shared("corpus", name));

test("every file of the corpus imports with the counts in its facts", options, async (t) => {
  for (const name of files) {
    await t.test(name, async () => {
      const { log, result } = await imported(read(name));
      const counts = (count) =>
        Object.fromEntries(Object.entries(COUNTS).map(([ours, theirs]) => [ours, count(ours, theirs)]));
      const expected = { ...counts((_, theirs) => facts[name][theirs]), ...DIFFERENCES[name] };
      assert.deepEqual(
        counts((ours) => result.counts[ours]),
        expected,
      );
      assert.deepEqual(result.damage, []);
      // Some sessions were cut before they were published, and some recorded requests leave their history to OpenAI.
      const isTrue = name.endsWith("openai-responses.jsonl") ? /provider holds|no call|item_reference/ : /middle of a/;
      assert.deepEqual(
        result.notes.filter(({ message }) => !isTrue.test(message)),
        [],
      );
      assert.equal((await log.import(read(name), "t")).added, 0);
    });
  }
});

test("every transcript of the corpus gives a valid request that fits, in every dialect", options, async (t) => {
  for (const name of files.filter((file) => !file.startsWith("api-pairs/"))) {
    await t.test(name, async () => {
      const { log, result } = await imported(read(name));
      const windows = name === "pi/before-compaction.jsonl" ? [200_000, 32_000, 16_000, 8000] : [200_000, 16_000];
      for (const address of [result.address, ...result.children]) {
        const session = await log.open(address);
        for (const [dialect, model] of Object.entries(MODELS)) {
          for (const window of windows) {
            const request = await session.prepare({ dialect, model, window, say: "Go on.", dryRun: true });
            const where = `${address.thread} in ${dialect} at ${window}`;
            assertValid({ dialect, model }, request, where);
            assert.ok(request.tokens <= window, where);
          }
        }
        await session.close();
      }
    });
  }
});
