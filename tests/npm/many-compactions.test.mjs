// In a file of its own, because the WebAssembly's memory belongs to the whole process and never shrinks.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Turnlog, memoryStore } from "turnlog";
import { memory_bytes as memoryBytes } from "../../dist/generated/turnlog.js";

test("the engine's memory does not grow with the number of compactions", async () => {
  const settings = { dialect: "openai-chat", model: "gpt-4o", window: 4000, compaction: { keepTokens: 0 } };
  const session = await new Turnlog({ store: memoryStore() }).open("long", settings);
  const sizes = [];
  for (let round = 0; round < 500; round += 1) {
    await session.append([
      { role: "assistant", content: `I renamed oldName${round}. `.repeat(400) },
      { role: "user", content: `Now for task ${round}.` },
    ]);
    assert.equal((await session.compact()).status, "applied");
    await session.prepare();
    sizes.push(memoryBytes());
  }
  // The messages of those 400 rounds alone are over 3 MB.
  assert.ok(sizes[499] - sizes[99] <= 512 * 1024, `from ${sizes[99]} to ${sizes[499]} bytes`);
});
