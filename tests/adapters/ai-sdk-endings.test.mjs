import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setUp } from "./ai-sdk.mjs";
import { AI_VERSIONS, call, needsFrameworks } from "./support.mjs";

/** `model`, with each of its answers ending for this reason. */
function endingWith(ai, model, finishReason) {
  const end = (part) => (part.type === "finish" ? { ...part, finishReason } : part);
  const middleware = {
    wrapGenerate: async ({ doGenerate }) => ({ ...(await doGenerate()), finishReason }),
    async wrapStream({ doStream }) {
      const { stream, ...rest } = await doStream();
      const transform = (part, controller) => controller.enqueue(end(part));
      return { ...rest, stream: stream.pipeThrough(new TransformStream({ transform })) };
    },
  };
  return ai.wrapLanguageModel({ model, middleware });
}

for (const version of AI_VERSIONS) {
  for (const way of ["generateText", "streamText"]) {
    describe(`${way} of version ${version}`, needsFrameworks, () => {
      async function afterEnding(t, answer, finishReason) {
        const sdk = await setUp(t, version, [answer, "OK"]);
        await sdk[way]({ prompt: "Do it.", model: endingWith(sdk.ai, (await sdk.options()).model, finishReason) });
        assert.deepEqual(await (await sdk.open()).pending(), []);
        await sdk[way]({ prompt: "Go on." });
        assert.deepEqual(sdk.runs, []);
        return JSON.stringify(sdk.provider.requests.at(-1).body.messages);
      }

      for (const tool of ["weather", "pay"]) {
        test(`a filtered call of ${tool} neither runs nor is sent again`, async (t) => {
          assert.doesNotMatch(await afterEnding(t, call(tool), { unified: "content-filter", raw: "refusal" }), /tool_/);
        });
      }

      test("the provider's own word tells a broken answer from a whole one", async (t) => {
        assert.doesNotMatch(await afterEnding(t, "Delete the", { unified: "other", raw: "network_error" }), /Delete/);
        assert.match(await afterEnding(t, "Delete it.", { unified: "other", raw: "eos" }), /Delete/);
      });
    });
  }
}
