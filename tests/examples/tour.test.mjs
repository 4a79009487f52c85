import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { needsShared, shared, temporaryFolder } from "../support/environment.mjs";
import { runNode, startNode } from "../support/process.mjs";
import { standingRule } from "../../examples/sample-conversation.mjs";

const TOUR = "examples/tour.mjs";

async function tour(...args) {
  const output = await runNode([TOUR, ...args]);
  const figure = (pattern) => Number(pattern.exec(output)?.[1].replaceAll(",", ""));
  assert.ok(figure(/Next request: ([\d,]+) tokens/) <= 7000, output);
  return { output, compacted: figure(/Compacted: ([\d,]+)/), kept: figure(/Kept: (\d+)/) };
}

test("the sample conversation is compacted to fit, and keeps its pinned rule", async () => {
  const { output, compacted, kept } = await tour();
  assert.ok(compacted > 20 && kept > 2, output);
  assert.ok(output.includes(standingRule));
});

test("a user's transcript is compacted to fit", needsShared(), async () => {
  const { compacted, kept } = await tour(shared("corpus/pi/before-compaction.jsonl"));
  assert.ok(compacted > 100 && kept > 0);
});

test("a file that is absent or no transcript gives one line and a failure", async () => {
  const path = join(temporaryFolder(), "notes.txt");
  const absent = await startNode([TOUR, path]).finished;
  writeFileSync(path, "Buy milk.\n");
  const unknown = await startNode([TOUR, path]).finished;
  assert.deepEqual([absent.code, unknown.code], [1, 1]);
  assert.match(absent.stderr, /^callback_failed: .*no such file.*\n$/);
  assert.match(unknown.stderr, /^unknown_format: .*\n$/);
});
