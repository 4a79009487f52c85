// Cost follows the window, in the package as a whole. It is counted, never timed.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { Turnlog } from "turnlog";
import { fileStore } from "turnlog/file";
import { root, temporaryFolder } from "../support/environment.mjs";
import { runNode } from "../support/process.mjs";

const BATCH = 20;
const LIVE = 100;
/** How much more the longer log may count. A record is found in a file by bisection, which takes a few more reads. */
const ALLOWED = { calls: 1, storeBytes: 1.2, fileBytes: 2, wasmBytes: 1.2 };

/** The session is left open, as by a crash, so that what is counted does not depend on the snapshot of `close`. */
async function costsAt(length) {
  const folder = temporaryFolder();
  const session = await new Turnlog({ store: fileStore(folder, { sync: false }) }).open("thread", {
    dialect: "anthropic",
    model: "claude-sonnet-4-5",
    compaction: { keepTokens: 2000, payloadTokens: 500 },
    summarize: () => "They counted.",
  });
  const message = (at) => ({ role: at % 2 ? "assistant" : "user", content: `Number ${at}. `.padEnd(500, "word ") });
  for (let at = 0; at < length; at += BATCH) {
    if (at > 0 && (length - LIVE - at) % 500 === 0) await session.compact();
    await session.append(Array.from({ length: BATCH }, (_, index) => message(at + index)));
  }
  return JSON.parse(await runNode([join(root, "tests/stores/support/costs.mjs"), folder]));
}

test("twenty times the history costs about the same store calls, bytes and wasm memory", async (t) => {
  const [short, long] = [await costsAt(1000), await costsAt(20_000)];
  t.diagnostic(JSON.stringify({ short, long }));
  for (const [count, factor] of Object.entries(ALLOWED)) {
    assert.ok(short.resume[count] > 0, `${count} are counted`);
    for (const work of Object.keys(short)) {
      const [few, many] = [short[work][count], long[work][count]];
      assert.ok(many <= few * factor, `${work}: ${many} ${count} against ${few}`);
    }
  }
  assert.ok(long.steps.fileBytes < 4000, "Steps read only the two ends of the file.");
});
