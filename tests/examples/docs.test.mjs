// The manual's TypeScript and JavaScript examples. frameworks.test.mjs has those whose fence says `example`.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { temporaryFolder } from "../support/environment.mjs";
import { runNode } from "../support/process.mjs";
import { startProvider } from "../support/provider/index.mjs";
import { compile } from "../support/typescript.mjs";
import { examples, read } from "./pages.mjs";

const modules = examples.filter(({ language, mark }) => ["ts", "js"].includes(language) && mark !== "example");

/** Calls the first tool that it is offered, once, and obeys a schema. The fallback's recipe needs one model to be down. */
function model({ body, messages }) {
  if (body.model === "claude-opus-4-5") return { error: { status: 529, message: "Overloaded" } };
  if (body.response_format) return JSON.stringify({ bird: "A heron." });
  const tool = messages.length === 1 && body.tools?.[0];
  return tool ? { calls: [{ name: tool.name, input: { path: "absent" } }] } : "A heron.";
}

test("every example type-checks, and the whole programs among them run", async (t) => {
  const sources = Object.fromEntries(modules.map(({ name, code }) => [`${name}.ts`, `${code}export {};\n`]));
  const compiled = await compile({ ...sources, "ambient.d.ts": read("tests/examples/ambient.d.ts") });
  const programs = modules.filter(({ mark }) => mark === "run");
  assert.ok(programs.length > 0);
  for (const { name } of programs) {
    await t.test(name, async (t) => {
      const provider = await startProvider(model);
      t.after(provider.close);
      const env = {
        ANTHROPIC_API_KEY: "test",
        ANTHROPIC_BASE_URL: provider.url,
        OPENAI_API_KEY: "test",
        OPENAI_BASE_URL: `${provider.url}/v1`,
      };
      const output = await runNode([join(compiled, `${name}.js`)], { env, cwd: temporaryFolder() });
      assert.deepEqual(provider.breaches, []);
      if (provider.requests.length > 0) assert.match(output, /A heron\./);
    });
  }
});
