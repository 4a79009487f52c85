// What a step reads from the store follows the live context, whatever else the log holds.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { memoryStore, Turnlog } from "turnlog";
import { assistant, bodyOf, CLAUDE, storeOf, toolUse, user } from "../support/sessions.mjs";

/** A `Turnlog`, and a function that gives the store's calls and the bytes that they read during some work. */
function metered() {
  const store = memoryStore();
  let [calls, bytes] = [0, 0];
  const counting = storeOf((name, request) => {
    const answer = store[name](request);
    calls++;
    bytes += (name === "read" ? answer?.records.join("").length : name === "get" ? answer?.length : 0) ?? 0;
    return answer;
  });
  const cost = async (work) => {
    [calls, bytes] = [0, 0];
    await work();
    return { calls, bytes };
  };
  return { log: new Turnlog({ store: counting }), cost };
}

describe("with a system prompt that changes at every step", async () => {
  const STEPS = 100;
  const system = (step) => `${"You are a careful agent. ".repeat(800)}Now: ${step}`;
  const { log, cost } = metered();
  const open = (step) => log.open("t", { ...CLAUDE, system: system(step) });
  for (let step = 0; step < STEPS; step++) {
    const session = await open(step);
    await session.append([user("hi"), assistant("ok")]);
    await session.close();
  }
  const works = {
    "a request": (session) => session.prepare({ say: "hi" }),
    "the transcript": (session) => session.transcript({ limit: 1000 }),
    "a search": (session) => session.search("absent"),
    "custom entries": (session) => session.entries({ name: "state" }),
    "a rewind": async (session) => session.rewind((await session.transcript({ limit: 2 })).rows[0].seq),
  };
  for (const [index, [name, work]] of Object.entries(works).entries()) {
    test(`${name} reads few of the earlier prompts`, async () => {
      const { calls, bytes } = await cost(async () => work(await open(STEPS + index)));
      assert.ok(calls < 25 && bytes < 12 * system(0).length, `${calls} calls read ${bytes} bytes`);
    });
  }

  test("every prompt is still in the log, its export and its fork", async () => {
    await (await log.open("t")).fork("fork");
    await log.import(await log.export("t"), "copy");
    for (const thread of ["t", "fork", "copy"]) {
      const session = await log.open(thread);
      const prompts = (await session.entries({ type: "settings" })).entries.map(({ body }) => body.system);
      assert.deepEqual(
        prompts.slice(0, STEPS),
        Array.from({ length: STEPS }, (_, step) => system(step)),
      );
      assert.equal(bodyOf(await session.prepare({ say: "hi" })).system[0].text, prompts.at(-1));
    }
  });
});

describe("after many rewinds, one more reads no more than the hundredth did", () => {
  const long = assistant("a".repeat(2000));
  const rounds = {
    "to one place": (session) => session.append(long),
    "with one id": (session) => session.append(long, { id: "answer" }),
    "past a call that runs each time": async (session) => session.runTools(await session.pending()),
  };
  for (const [name, round] of Object.entries(rounds)) {
    test(name, async () => {
      const { log, cost } = metered();
      const session = await log.open("t", { ...CLAUDE, tools: [{ name: "ls", repeatable: true, run: () => "a.txt" }] });
      const { seq } = await session.append([user("Go"), assistant([toolUse("c1", "ls")])]);
      const costs = [];
      for (let count = 0; count < 300; count++)
        costs.push(await cost(async () => (await round(session), session.rewind(seq))));
      // The first ones find their entries in memory.
      const [early, late] = [costs[99], costs.at(-1)];
      assert.ok(late.calls <= early.calls && late.bytes < 1.2 * early.bytes, JSON.stringify({ early, late }));
    });
  }

  test("to a later place", async () => {
    const { log, cost } = metered();
    const session = await log.open("t", CLAUDE);
    const first = await session.append(user("First"));
    for (let count = 0; count < 100; count++) await session.append(long).then(() => session.rewind(first.seq));
    const second = await session.append([long, user("Second")]);
    await session.append(long);
    const { bytes } = await cost(() => session.rewind(second.seq));
    assert.ok(bytes < 10_000, `it read ${bytes} bytes`);
  });
});

test("a rewind keeps the sub-agents' results and the runs from branches that earlier ones undid", async () => {
  const { log } = metered();
  const session = await log.open("t", { ...CLAUDE, tools: [{ name: "pay", run: () => "paid" }] });
  const { seq } = await session.append([user("Go"), assistant([toolUse("c1", "pay")])]);
  await session.runTools(await session.pending());
  for (const text of ["one", "two", "three"]) {
    const kept = await session.append(user(text));
    await session.inbox.post({ subagent: "search", text });
    await session.inbox.deliver();
    await session.rewind(text === "one" ? seq : kept.seq);
  }
  await session.rewind(seq);
  const cold = await log.open("t");
  assert.deepEqual(
    (await cold.inbox.pending()).map(({ text }) => text),
    ["one", "two", "three"],
  );
  assert.deepEqual(
    (await cold.pending()).map(({ state }) => state),
    ["interrupted"],
  );
});
