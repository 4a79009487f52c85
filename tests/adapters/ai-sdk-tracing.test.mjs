// The requests that the AI SDK sends itself have their events too.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { spansOf } from "../support/spans.mjs";
import { setUp } from "./ai-sdk.mjs";
import { AI_VERSIONS, call, needsFrameworks } from "./support.mjs";

const BUSY = { error: { status: 429, message: "Busy.", headers: { "retry-after-ms": "1" } } };

for (const version of AI_VERSIONS) {
  describe(`version ${version}`, needsFrameworks, () => {
    async function traced(t, way, script, options) {
      const events = [];
      const onEvent = (event) => events.push(event);
      const sdk = await setUp(t, version, script, { settings: { onEvent } });
      await sdk[way]({ prompt: "Go.", ...options }).catch(() => {});
      return { spans: spansOf(events), requests: sdk.provider.requests };
    }

    for (const way of ["generateText", "streamText"]) {
      test(`${way} has a span for each step and each retry`, async (t) => {
        const { spans, requests } = await traced(t, way, [BUSY, call("weather"), "Sunny."], { maxRetries: 1 });
        assert.deepEqual(
          spans.map(({ stop, status, usage, responseModel }) => [stop, status ?? usage.input, responseModel]),
          [
            ["error", 429, undefined],
            ["calls", requests[1].tokens, "claude-sonnet-4-5"],
            ["complete", requests[2].tokens, "claude-sonnet-4-5"],
          ],
        );
      });
    }

    for (const fault of ["error", "drop", "hang"]) {
      test(`a stream with the fault "${fault}" has its end`, async (t) => {
        const controller = new AbortController();
        const options = { abortSignal: controller.signal, onChunk: () => fault === "hang" && controller.abort() };
        const { spans } = await traced(t, "streamText", [{ text: "Half an answer", fault }], options);
        assert.deepEqual(
          spans.map(({ stop }) => stop),
          [fault === "hang" ? "aborted" : "error"],
        );
      });
    }
  });
}
