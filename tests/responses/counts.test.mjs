import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "./support.mjs";

const WORDS = ["parser", "returns", "the", "wrong", "offset", "when", "input", "ends"];
const prose = (words) => Array.from({ length: words }, (_, at) => WORDS[(at * 7 + (at >> 3)) % 8]).join(" ");
const sum = (numbers) => numbers.reduce((all, one) => all + one, 0);

/**
 * Plays turns against a host for which a word is a token. `host({ sizes, real, turn })` gives the response's `count`,
 * and may give `cached`, more of the `message` and `more` of the response.
 */
async function play(host, { turns = 30, words = 700, settings, options } = {}) {
  const opened = await open("openai-chat", {
    model: "qwen3-coder:30b",
    window: 64_000,
    maxOutput: 500,
    tools: [],
    ...settings,
  });
  const reals = [];
  for (let turn = 0; turn < turns; turn++) {
    const call = ({ params }) => {
      const sizes = params.messages.map(({ content }) => JSON.stringify(content).split(" ").length + 4);
      const { count, cached = 0, message, more } = host({ sizes, real: sum(sizes), turn });
      reals.push(sum(sizes));
      const usage = { prompt_tokens: count, completion_tokens: 1, prompt_tokens_details: { cached_tokens: cached } };
      return {
        choices: [{ message: { role: "assistant", content: "OK", ...message }, finish_reason: "stop" }],
        usage,
        ...more,
      };
    };
    await (turn % 7 === 6 ? await opened.restart() : opened.session).send(call, {
      say: prose(words),
      ...options?.(turn),
    });
  }
  return { ...opened, reals };
}

const CAP = 8192;
const CUTS = {
  "keeps half": ({ real }) => (real > CAP ? CAP / 2 + 2 : real),
  "stays at its cap": ({ real }) => Math.min(real, CAP),
  "drops the oldest messages": ({ sizes }) => sizes.map((_, at) => sum(sizes.slice(at))).find((rest) => rest <= CAP),
};

for (const [habit, count] of Object.entries(CUTS)) {
  for (const [words, turns] of [
    [150, 110],
    [700, 30],
    [1500, 20],
  ]) {
    test(`a host that ${habit} is noticed, at ${words} words a turn, and later requests fit it`, async () => {
      const { warnings, reals } = await play((request) => ({ count: count(request) }), { words, turns });
      assert.equal(warnings.length, 2, warnings.join("\n"));
      assert.match(warnings[0], /cut the prompt. If the next count/);
      assert.match(warnings[1], /cut the prompt. Requests to it are now kept under/);
      assert.ok(reals.filter((real) => real > CAP).length <= 3 + 1000 / words, reals.join());
      assert.ok(Math.max(...reals.slice(-turns / 3)) <= CAP, reals.join());
    });
  }
}

test("a cut count is not believed, and where compaction is off it only warns", async () => {
  const settings = { compaction: false };
  const { session, warnings, reals } = await play((request) => ({ count: CUTS["keeps half"](request) }), {
    settings,
    turns: 14,
  });
  assert.match(warnings[0], /Compaction is off/);
  assert.ok((await session.stats()).tokens > 0.95 * reals.at(-1));
});

for (const dips of [[8], [8, 10], [5, 13, 20]]) {
  test(`a count that is halved only in turns ${dips.join()} is warned of, and teaches nothing`, async () => {
    const host = ({ real, turn }) => ({ count: dips.includes(turn) ? real >> 1 : real });
    const { session, warnings } = await play(host);
    assert.equal(warnings.length, dips.length, warnings.join("\n"));
    assert.deepEqual((await session.remedies()).remedies, []);
    assert.equal((await session.stats()).compactions, 0);
  });
}

const search = (turn) => (turn % 4 === 2 ? 30_000 : 0);
const HONEST = {
  "counts only what is new": [({ sizes }) => ({ count: sum(sizes.slice(-2)) }), { words: 1500 }],
  "counts only what is new, when its cache is warm": [
    ({ sizes, real, turn }) => ({ count: turn % 5 ? sum(sizes.slice(-2)) : real }),
    { words: 1500 },
  ],
  "lists cached tokens apart": [
    ({ real, turn }) => (turn % 3 ? { count: Math.ceil(real * 0.6), cached: Math.floor(real * 0.4) } : { count: real }),
  ],
  "gives a count of zero, or none": [({ real, turn }) => ({ count: [real, 0, undefined][turn % 3] })],
  "adds up the rounds of its own searches": [({ real, turn }) => ({ count: real + search(turn) })],
  "needs half as many tokens": [({ real }) => ({ count: real >> 1 })],
  "drops the reasoning of earlier turns": [
    ({ real, turn }) => ({ count: real + (turn % 2) * 2000, message: { reasoning_content: prose(2000) } }),
  ],
  "says that it has edited the context": [
    ({ real }) => ({
      count: Math.min(real, CAP),
      more: { context_management: { applied_edits: [{ cleared_tool_uses: 2 }] } },
    }),
  ],
  "was asked to shorten prompts": [
    ({ real }) => ({ count: Math.min(real, CAP) }),
    { settings: { extra: { transforms: ["middle-out"] } } },
  ],
  "is another model's": [
    ({ real, turn }) => ({ count: turn < 15 ? real : real >> 1 }),
    { options: (turn) => turn === 15 && { model: "glm-5", window: 64_000 } },
  ],
  "sees a compaction": [({ real }) => ({ count: real }), { settings: { window: 8000 } }],
};

for (const [habit, [host, options]] of Object.entries(HONEST)) {
  test(`no cut is seen at a host that ${habit}`, async () => {
    assert.deepEqual((await play(host, options)).warnings, []);
  });
}
