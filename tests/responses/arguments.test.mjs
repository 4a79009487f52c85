import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { random } from "../dialects/histories.mjs";
import { bodyTextOf } from "../support/sessions.mjs";
import { chunk, next, open, sse, WIRE } from "./support.mjs";

/** Objects that look like their own parts, with braces and quotation marks in their strings. */
function object(rng, depth = 0) {
  const value = () =>
    depth < 3 && rng.below(2) ? object(rng, depth + 1) : rng.pick([1, 12, '"}{', "\\", "雨 {}", [], {}]);
  return Object.fromEntries([["a", value()], ...rng.some(2, () => [rng.pick(["a", "b"]), value()])]);
}

const ends = (rng, text) =>
  [...new Set([...rng.some(6, () => 1 + rng.below(text.length)), text.length])].toSorted((a, b) => a - b);
const cumulative = (rng, text) => ends(rng, text).map((end) => text.slice(0, end));
const honest = (rng, text) => ends(rng, text).map((end, at, all) => text.slice(all[at - 1] ?? 0, end));

/** The pieces in which a host may send the JSON `text`. */
const HABITS = {
  "in pieces": honest,
  "all so far, in each piece": cumulative,
  "in pieces, and then whole": (rng, text) => [...honest(rng, text), text],
  "in pieces, and then whole in another layout": (rng, text) => [
    ...honest(rng, JSON.stringify(JSON.parse(text), null, 1)),
    text,
  ],
  "twice in pieces": (rng, text) => [...honest(rng, text), ...honest(rng, text)],
  "after {}": (rng, text) => ["{}", ...rng.pick([honest, cumulative])(rng, text)],
  "before {}": (rng, text) => [...honest(rng, text), "{}"],
};

for (const dialect of ["anthropic", "openai-chat", "openai-responses", "bedrock-converse"]) {
  const { events, words } = WIRE[dialect];
  const stream = async (pieces, reason = words.end) => {
    const opened = await open(dialect);
    return { ...opened, ...(await opened.session.send(() => sse(events({ pieces, reason })), { say: "Wipe." })) };
  };

  describe(dialect, () => {
    for (const [habit, cut] of Object.entries(HABITS)) {
      test(`arguments may come ${habit}`, async () => {
        for (let seed = 1; seed <= 25; seed++) {
          const rng = random(seed);
          const input = object(rng);
          const pieces = cut(rng, JSON.stringify(input));
          assert.deepEqual((await stream(pieces)).calls[0].input, input, JSON.stringify(pieces));
        }
      });
    }

    test("pieces that are JSON when joined are left alone, and mended ones are replayed mended", async () => {
      assert.deepEqual((await stream(['{"a":', '{"a":1}', "}"])).calls[0].input, { a: { a: 1 } });
      const { session, calls, runs } = await stream(['{"path":"a"}', '{"path":"a.t"}', '{"path":"a.txt"}']);
      await session.runTools(calls);
      assert.deepEqual(runs, [{ path: "a.txt" }]);
      assert.equal(bodyTextOf(await next(session)).match(/path/g).length, 1);
    });

    test("an object that does not account for the rest is not taken for the arguments", async () => {
      for (const pieces of [
        ['{"path":"a","how":', '{"force":true}'],
        ['{"a":1}', '{"b":2}'],
        ['{"a":1}', '{"a":1,"b'],
        ['{"a":', "{}"],
      ]) {
        const { session, calls, runs } = await stream(pieces);
        assert.equal(calls[0].input, pieces.join(""));
        await session.runTools(calls);
        assert.deepEqual(runs, []);
      }
    });

    test("arguments that the output limit cut off are never completed", async () => {
      for (const pieces of [['{"path":"a'], ['{"path":"a"}', '{"path":"a.t"}'], ["{}", '{"path":']]) {
        const { session, calls, stop } = await stream(pieces, words.length);
        assert.deepEqual([stop, calls], ["length", []]);
        await next(session);
      }
    });
  });
}

const piece = (index, id, name, text) => ({ index, id, function: { name, arguments: text } });
const _ = undefined;
const [ONE, TWO] = ['{"n":1}', '{"n":12}'];

/** The pieces of Chat's calls, and the calls that they stand for. */
const PARALLEL = {
  "share an index, and interleave by id": [
    [piece(0, "a", "f", '{"n":'), piece(0, "b", "g", '{"n":'), piece(0, "a", _, "1}"), piece(0, "b", _, "12}")],
    "f1 g12",
  ],
  "share an index, and have no id": [
    [piece(0, _, "f", ONE), piece(0, _, "f", TWO), piece(0, _, "g", ONE)],
    "f1 f12 g1",
  ],
  "share an index and an id": [
    [piece(0, "a", "f", ONE), piece(0, "a", "f", TWO), piece(0, "a", "g", ONE)],
    "f1 f12 g1",
  ],
  "have no index and no id": [[piece(_, _, "f", '{"n":'), piece(_, _, "f", "1}"), piece(_, _, "f", TWO)], "f1 f12"],
  "get a new id with each piece": [
    [piece(0, "a", "f", '{"n":'), piece(0, "b", "f", "1}"), piece(1, "c", "f", TWO)],
    "f1 f12",
  ],
  "are named again with a repeat": [
    [piece(0, "a", "f", ONE), piece(0, "a", "f", ONE), piece(1, "b", "f", TWO)],
    "f1 f12",
  ],
  "have objects for arguments": [
    [piece(0, "a", "f", { n: 1 }), piece(0, _, _, ""), piece(1, "b", "f", { n: 12 })],
    "f1 f12",
  ],
};

for (const [habit, [pieces, expected]] of Object.entries(PARALLEL)) {
  test(`parallel calls may ${habit}`, async () => {
    const { session } = await open("openai-chat");
    const events = [...pieces.map((one) => chunk({ tool_calls: [one] })), chunk({}, "tool_calls")];
    const { calls } = await session.send(() => sse(events), { say: "Both." });
    assert.equal(calls.map(({ name, input }) => name + input.n).join(" "), expected);
    await session.runTools(calls);
    await next(session);
  });
}

test("Responses calls may share an index, and have their arguments in the deltas alone", async () => {
  const { session } = await open("openai-responses");
  const items = ["a", "b"].map((id) => ({
    type: "function_call",
    id: `fc_${id}`,
    call_id: id,
    name: "wipe",
    arguments: "",
  }));
  const event = (type, more) => ({ type: `response.${type}`, output_index: 0, ...more });
  const events = [
    ...items.map((item) => event("output_item.added", { item })),
    ...[ONE, TWO].map((delta, at) => event("function_call_arguments.delta", { item_id: items[at].id, delta })),
    ...items.map((item) => event("output_item.done", { item })),
    event("completed", { response: { status: "completed", output: items } }),
  ];
  const { calls } = await session.send(() => sse(events), { say: "Both." });
  assert.deepEqual(
    calls.map(({ input }) => input.n),
    [1, 12],
  );
});
