// However broken a history is, its request is valid, the same after a reopen, and extended by an append.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Turnlog, memoryStore } from "turnlog";
import { DIALECTS, brokenHistory } from "./histories.mjs";
import { needsShared } from "../support/environment.mjs";
import { bodyOf } from "../support/sessions.mjs";
import { TARGETS, assertValid, sent, withoutMarkers } from "./support.mjs";

const SEEDS = Number(process.env.SEEDS ?? 60);
const REQUESTS_EACH = 4;

const endsWithAssistant = (messages) => /^(assistant|model)$/.test(messages.at(-1)?.role);
const fixedPart = (request) => withoutMarkers({ ...bodyOf(request), messages: [], input: [], contents: [] });

async function checkHistory(target, seed) {
  const store = memoryStore();
  const settings = { ...target, system: "Be brief.", tools: [{ name: "ls" }] };
  const session = await new Turnlog({ store }).open("thread", settings);
  // Half are in the target's own dialect, since only those keep their bytes.
  const history = brokenHistory(seed, seed % 2 ? target.dialect : DIALECTS[seed % DIALECTS.length]);
  const appended = [];
  let last;
  for (let round = 0; round < REQUESTS_EACH; round += 1) {
    for (let count = 0; count <= (seed + round) % 5; count += 1) {
      const { dialect, messages } = history.next().value;
      await session.append(messages, { dialect });
      appended.push(...messages);
    }
    const context = `seed ${seed}, round ${round}: ${JSON.stringify(appended)}`;
    const request = await session
      .prepare()
      .catch((error) => assert.equal(error.code, "empty_context", `${error} at ${context}`));
    if (!request) {
      assert.equal(last, undefined, context);
      continue;
    }
    assertValid(target, request, context);
    if (last) {
      // A last message of the assistant's may yet be continued, and is not settled until something answers it.
      const settled = sent(last);
      while (endsWithAssistant(settled)) settled.pop();
      assert.deepEqual(sent(request).slice(0, settled.length), settled, context);
      assert.deepEqual(fixedPart(request), fixedPart(last), context);
    }
    last = request;
  }
  await session.close();
  if (!last) return [];
  const reopened = await new Turnlog({ store }).open("thread", settings);
  assert.deepEqual((await reopened.prepare()).body, last.body, `seed ${seed}`);
  await reopened.append({ role: "user", content: "And now?" }, { dialect: "openai-chat" });
  assert.deepEqual(sent(await reopened.prepare()).slice(0, sent(last).length), sent(last), `seed ${seed}`);
  await reopened.close();
  return last.report.repairs.map((repair) => repair.kind);
}

for (const [name, target] of Object.entries(TARGETS)) {
  test(`broken histories give valid and stable requests for ${name}`, needsShared(), async () => {
    const kinds = new Set();
    for (let seed = 1; seed <= SEEDS; seed += 1) for (const kind of await checkHistory(target, seed)) kinds.add(kind);
    assert.ok(kinds.size >= 10, `the histories were hardly broken: ${[...kinds]}`);
  });
}
