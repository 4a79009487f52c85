// `context` and `once` through the AI SDK's hooks.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setUp } from "./ai-sdk.mjs";
import { AI_VERSIONS, call, longText, needsFrameworks } from "./support.mjs";

for (const version of AI_VERSIONS) {
  describe(`AI SDK ${version}`, needsFrameworks, () => {
    test("each step has its own context after the last marker, and none is stored", async (t) => {
      const app = await setUp(t, version, [call("weather"), "Sunny.", "Bye."]);
      const context = async ({ stepNumber }) => `To do: ${2 - stepNumber}`;
      const system = longText("Rules").repeat(2);
      await app.streamText({ system, prompt: "Weather?", ...app.hooks(await app.open(), { context }) });
      await app.generateText({ system, prompt: "Thanks." });

      const bodies = app.provider.requests.map(({ body }) => JSON.stringify({ system: body.system, ...body }));
      const order = (body) => body.match(/cache_control|To do: \d/g).join(" ");
      assert.deepEqual(bodies.map(order), [
        "cache_control cache_control To do: 2",
        "cache_control cache_control To do: 1",
        "cache_control cache_control",
      ]);
      assert.doesNotMatch(JSON.stringify(await (await app.open()).entries()), /To do/);
    });

    for (const [options, message] of [
      [{ contxt: "x" }, /Write `context`/],
      [{ onec: true }, /Write `once`/],
      [{ system: "Be brief." }, /`hooks` does not take the setting `system`/],
      [{ once: "false" }, /`once` one of those/],
      [{ live: "false" }, /`live` must be/],
      [{ once: { tools: [] } }, /`once.tools` has no effect/],
    ]) {
      test(`${JSON.stringify(options)} is refused`, async (t) => {
        const app = await setUp(t, version, []);
        const calling = async () => app.generateText({ prompt: "Go", ...app.hooks(await app.open(), options) });
        await assert.rejects(calling, { code: "invalid_argument", message });
      });
    }

    for (const name of ["claude-haiku-4-5", "a-model-of-our-own"]) {
      test(`${name} answers once, and the session keeps its own model`, async (t) => {
        const app = await setUp(t, version, ["One.", "Two."]);
        const other = await setUp(t, version, ["Fallback."], { pick: ({ anthropic }) => anthropic(name) });
        await app.generateText({ prompt: "First" });
        await other.generateText({ prompt: "Second", ...app.hooks(await app.open(), { once: true }) });
        const { entries } = await (await app.open()).entries();
        assert.equal(entries.at(-1).model, name);
        assert.equal((await (await app.open()).stats()).settings.model, "claude-sonnet-4-5");
        await app.generateText({ prompt: "Third" });
        const texts = app.provider.requests[1].messages.map(({ text }) => text);
        assert.deepEqual(texts, ["First", "One.", "Second", "Fallback.", "Third"]);
      });
    }
  });
}

test("OpenAI's provider sends the breakpoints before the context", needsFrameworks, async (t) => {
  const settings = { extra: { providerOptions: { openai: { store: false } } } };
  const app = await setUp(t, 7, [call("weather"), "Sunny."], {
    settings,
    pick: ({ openai }) => openai.responses("gpt-5.6"),
  });
  await app.generateText({ prompt: "Weather?", ...app.hooks(await app.open(), { context: "PASSAGE" }) });
  const order = ({ body }) =>
    JSON.stringify(body.input)
      .match(/prompt_cache_breakpoint|PASSAGE/g)
      .join(" ");
  assert.deepEqual(app.provider.requests.map(order), [
    "prompt_cache_breakpoint PASSAGE",
    "prompt_cache_breakpoint prompt_cache_breakpoint PASSAGE",
  ]);
});
