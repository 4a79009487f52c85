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

/** `model`, whose stream gives only the parts that `keeps` names, and then breaks. */
function breakingAfterItsCount(ai, model, keeps) {
  async function* parts(stream) {
    for await (const part of stream) if (part.type === "finish" || keeps.test(part.type)) yield part;
    throw new Error("The connection was lost.");
  }
  const wrapStream = async ({ doStream }) => ({ stream: ReadableStream.from(parts((await doStream()).stream)) });
  return ai.wrapLanguageModel({ model, middleware: { wrapStream } });
}

for (const version of AI_VERSIONS) {
  for (const keeps of [/^text/, /^reasoning/, /^tool/]) {
    test(
      `in version ${version}, a stream that breaks after its count is billed: ${keeps}`,
      needsFrameworks,
      async (t) => {
        const sdk = await setUp(t, version, [{ ...call("locate"), text: "Let me see.", reasoning: "Hm." }]);
        const model = breakingAfterItsCount(sdk.ai, (await sdk.options()).model, keeps);
        await sdk.streamText({ prompt: "Do it.", model }).catch(() => {});
        const { requests, input, output } = (await sdk.log.usage()).total;
        assert.deepEqual({ requests, input, output }, { requests: 1, ...sdk.provider.requests[0].counted });
      },
    );
  }
}
