// `appendResponse` with `admit`, and `prepare` with `results`, do what the separate calls do.
import assert from "node:assert/strict";
import { test } from "node:test";
import { memoryStore } from "turnlog";
import { bodyOf, failsWith, openSession, response, storeOf, toolUse } from "../support/sessions.mjs";

const TOOLS = [{ name: "read" }, { name: "pay", needsApproval: true }];
const CALLS = response([toolUse("a", "read"), toolUse("b", "pay"), toolUse("c", "absent"), toolUse("d", "read")]);
const RESULTS = [
  { callId: "a", content: new Blob(["A text."]) },
  { callId: "d", content: "No such file.", isError: true },
];

async function asked(store) {
  const { session } = await openSession({ tools: TOOLS }, { store });
  return { session, request: await session.prepare({ say: "Go." }) };
}

const typesOf = async (session) =>
  (await session.entries()).entries.map(({ type }) => type).filter((type) => type !== "receipt");

async function bySeparateCalls() {
  const { session } = await asked();
  const admissions = [];
  for (const call of (await session.appendResponse(CALLS)).calls) admissions.push(await session.admit(call));
  await session.deny("b");
  for (const { callId, content, isError } of RESULTS) await session.appendToolResult(callId, content, { isError });
  return { admissions, body: bodyOf(await session.prepare()), types: await typesOf(session) };
}

/** The store loses its connection from its append number `failing` on, until the call that met it has failed. */
async function byTwoCalls(failing) {
  const inner = memoryStore();
  let [appends, isDown] = [-Infinity, false];
  const store = storeOf((name, request) => {
    isDown ||= name === "append" && ++appends === failing;
    if (isDown) throw new Error("Down.");
    return inner[name](request);
  });
  const retried = (call) => call().catch(() => ((isDown = false), call()));
  const { session, request } = await asked(store);
  appends = 0;
  const admit = () => session.appendResponse(CALLS, { request, admit: true, idempotencyKey: "one" });
  const { admissions } = await retried(admit);
  await retried(() => session.deny("b"));
  const prepare = () => session.prepare({ results: RESULTS, idempotencyKey: "two" });
  const body = bodyOf(await retried(prepare));
  assert.deepEqual([(await admit()).admissions, bodyOf(await prepare())], [admissions, body]);
  return { admissions, body, types: await typesOf(session) };
}

test("two calls do what the separate ones do, wherever the store fails between their attempts", async () => {
  const expected = await bySeparateCalls();
  assert.deepEqual(
    expected.admissions.map(({ decision }) => decision),
    ["allow", "ask", "deny", "allow"],
  );
  for (let failing = 0; failing <= 9; failing++) assert.deepEqual(await byTwoCalls(failing), expected, `${failing}`);
});

test("a response that is given again with no key allows no call twice", async () => {
  const { session, request } = await asked();
  const admit = async () => (await session.appendResponse(CALLS, { request, admit: true })).admissions[0].decision;
  assert.deepEqual([await admit(), await admit()], ["allow", "deny"]);
});

test("a key that is used for other results, or for another call, is refused before any is stored", async () => {
  const { session } = await asked();
  await session.appendResponse(CALLS, { admit: true, idempotencyKey: "response" });
  await failsWith("approval_pending", session.prepare({ results: [RESULTS[1]], idempotencyKey: "half" }));
  await session.deny("b");
  await session.prepare({ results: [RESULTS[1]], idempotencyKey: "request" });
  const { head } = await session.entries();
  for (const idempotencyKey of ["response", "half", "request"]) {
    const { details } = await failsWith("id_conflict", session.prepare({ results: RESULTS, idempotencyKey }));
    assert.deepEqual([details, (await session.entries()).head], [{ idempotencyKey }, head]);
  }
});

for (const [what, options] of Object.entries({
  "a dry run": { results: RESULTS, dryRun: true },
  "a result with no call's id": { results: [RESULTS[1], { content: "Lost." }] },
  "an unknown field": { results: [{ callId: "a", output: "Lost." }] },
  "no list": { results: RESULTS[1] },
})) {
  test(`results are refused, and none is stored, for ${what}`, async () => {
    const { session } = await asked();
    const { seq } = await session.appendResponse(CALLS);
    await failsWith("invalid_argument", session.prepare(options));
    assert.equal((await session.entries()).head, seq);
  });
}
