// A tool loop of the AI SDK whose conversation moves on while a tool runs.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setUp } from "./ai-sdk.mjs";
import { AI_VERSIONS, call, needsFrameworks } from "./support.mjs";

for (const version of AI_VERSIONS) {
  for (const way of ["generateText", "streamText"]) {
    for (const [change, rewinds] of [
      ["an edit", true],
      ["a new message", false],
    ]) {
      test(`AI SDK ${version}: ${way} takes no further step after ${change}`, needsFrameworks, async (t) => {
        const app = await setUp(t, version, [call("slow"), "Second."]);
        const tools = app.slowTool(async () => {
          if (rewinds) await (await app.open()).rewind(0);
          await app.generateText({ prompt: "Two" });
          return "done";
        });
        await assert.rejects(app[way]({ prompt: "One", tools }), { code: "write_conflict" });
        assert.equal(app.provider.requests.length, 2);
      });
    }
  }
}
