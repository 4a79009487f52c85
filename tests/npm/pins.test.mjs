// Pins of parts of a message, in each dialect and in each copy of a session.
import assert from "node:assert/strict";
import { test } from "node:test";
import { breachesOf, HTTP_DIALECTS } from "../support/provider/index.mjs";
import { answerTo, contentFor, TARGETS, userMessage } from "../support/random-messages.mjs";
import { randomOf } from "../support/random-sessions.mjs";
import { referee } from "../support/referee.mjs";
import { bodyOf, bodyTextOf, failsWith, filler, openSession, response, user } from "../support/sessions.mjs";

const RULE = "Never touch the ledger.";
const TASK = "Count the herons.";
const countIn = (request, words) => bodyTextOf(request).split(words).length - 1;

async function moveOn(session) {
  await session.append([...filler(30), user("And now?")], { dialect: "anthropic" });
  assert.equal((await session.compact()).status, "applied");
}

/** Gives the request for each dialect, once it has been judged. */
async function validRequests(session) {
  const requests = [];
  for (const target of TARGETS) {
    const request = await session.prepare({ ...target, dryRun: true });
    if (HTTP_DIALECTS.includes(target.dialect)) assert.deepEqual(breachesOf(target.dialect, bodyOf(request)), []);
    if (referee) assert.deepEqual(referee.breaches(target.dialect, bodyOf(request)), []);
    requests.push(request);
  }
  return requests;
}

for (const target of TARGETS) {
  test(`a passage, or a file without its text, goes from ${target.dialect} to every dialect`, async () => {
    const data = btoa("%PDF-1.4 <</Kids[]/Count 1>>".padEnd(900));
    const content = [{ text: `${RULE} ${TASK}` }, { resource: { mimeType: "application/pdf", blob: data } }];
    for (const [options, files] of [
      [{ pinnedText: RULE }, 0],
      [{ pinnedParts: [1] }, 1],
    ]) {
      const { session } = await openSession(target);
      await session.append(userMessage(target.dialect, content), options);
      await moveOn(session);
      for (const request of await validRequests(session)) {
        const counts = [RULE, TASK, data].map((words) => countIn(request, words));
        assert.deepEqual(counts, [1, 1, files], request.dialect);
      }
    }
  });

  test(`any part of a session in ${target.dialect} is refused, or can be sent by itself`, async () => {
    const random = randomOf(target.dialect);
    const { session } = await openSession({ ...target, tools: ["read", "fetch", "write"].map((name) => ({ name })) });
    for (let step = 0; step < 6; step++) {
      await session.append(userMessage(target.dialect, contentFor(random)));
      const { calls } = await session.appendResponse(answerTo(await session.prepare(), random).whole);
      for (const call of calls) await session.appendToolResult(call, contentFor(random));
    }
    const { rows } = await session.transcript();
    await moveOn(session);
    const sizeWithout = (await session.stats()).tokens;
    for (const { seq } of rows) {
      const { details } = await failsWith("invalid_argument", session.pin(seq, { parts: [99] }));
      for (const part of details.parts) {
        await session.pin(seq, { parts: [part] });
        await validRequests(session);
        await session.unpin(seq, { parts: [part] });
      }
    }
    assert.equal((await session.stats()).tokens, sizeWithout);
  });
}

test("a passage follows a provider's own summary without the rest of its message", async () => {
  const { session } = await openSession();
  await session.append(user(`${RULE} ${TASK}`), { pinnedText: RULE });
  await session.append([...filler(2), user("Go.")]);
  await session.send(() => response([{ type: "compaction", content: "Work went on." }]));
  const request = await session.prepare({ say: "More." });
  assert.deepEqual(bodyTextOf(request).match(/Work went on|ledger|herons|More/g), ["Work went on", "ledger", "More"]);
});

test("a fork and an export carry the pins, and a fork only those of its time", async () => {
  const { log, session } = await openSession();
  const { seq } = await session.append(user(`${RULE} ${TASK}`), { pinnedText: RULE });
  await moveOn(session);
  await session.pin(seq, { text: "herons" });
  await session.fork("fork");
  await session.fork("early", { at: seq });
  const { log: other } = await openSession();
  await other.import(await log.export("thread"), "copy");
  const { params } = await session.prepare({ dryRun: true });
  for (const copy of [await log.open("fork"), await other.open("copy")]) {
    assert.deepEqual((await copy.prepare({ dryRun: true })).params, params);
  }
  assert.deepEqual((await (await log.open("early")).stats()).pinnedParts, [{ seq, part: 0, text: RULE }]);
});
