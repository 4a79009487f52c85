import assert from "node:assert/strict";
import { test } from "node:test";
import { memoryStore, Turnlog } from "turnlog";
import { modelCalls, MODELS } from "../support/clients.mjs";
import { HTTP_DIALECTS, startProvider } from "../support/provider/index.mjs";
import { CLAUDE, failsWith, filler, openSession, response, storeOf, user } from "../support/sessions.mjs";

const sum = (list, key) => list.reduce((total, item) => total + item[key], 0);
const figure = (fields) => ({ requests: 1, input: 0, cached: 0, cacheWrite: 0, output: 0, reasoning: 0, ...fields });
const withoutCost = (own) => Object.fromEntries(Object.entries(own).filter(([key]) => key !== "cost"));
const counted = (input_tokens, output_tokens = 0) => ({ ...response("OK."), usage: { input_tokens, output_tokens } });

async function* streamOf(events, error) {
  yield* events;
  if (error) throw error;
}

async function exchange(session, answer, settings) {
  await session.prepare({ say: "Go on.", ...settings });
  return session.appendResponse(answer);
}

for (const dialect of HTTP_DIALECTS) {
  test(`${dialect}: with summaries, asides, regenerations, an abort and a fork, usage is the provider's count`, async (t) => {
    let fault;
    const provider = await startProvider(() => ({ text: "That is noted, and I have nothing to add.", fault }));
    t.after(() => provider.close());
    const { sdk, "sdk stream": streamed } = modelCalls(dialect, provider.url);
    const settings = { dialect, model: MODELS[dialect], window: 4000, maxOutput: 300, summarize: sdk };
    const { log, session } = await openSession({ ...settings, compaction: { background: false } });
    for (const [at, { content }] of filler(40).entries()) {
      const { seq } = await session.send(sdk, { say: content });
      if (at % 10 === 3) await session.aside("What was that about?", sdk);
      if (at % 10 === 7) await session.rewind(seq - 1).then(() => session.send(sdk));
      if (at % 20 === 7) await session.switchTo(seq);
    }

    fault = "hang";
    const abort = new AbortController();
    const onEvent = ({ type }) => type === "text" && abort.abort();
    const aborted = await session.send(streamed, { say: "Stop me.", signal: abort.signal, onEvent });
    assert.equal(aborted.stop, "aborted");
    // Of the count that this provider sends at the end, a client that has left gets nothing.
    provider.requests.at(-1).counted = aborted.usage && {
      ...provider.requests.at(-1).counted,
      output: aborted.usage.output,
    };
    assert.equal(aborted.usage !== null, ["anthropic", "gemini"].includes(dialect));
    fault = undefined;

    const own = provider.requests.length;
    await session.fork("fork");
    const fork = await log.open("fork");
    await fork.send(sdk, { say: "And here?" });

    const expected = (requests) => {
      const counts = requests.flatMap((request) => request.counted ?? []);
      return [counts.length, sum(counts, "input"), sum(counts, "output"), requests.length - counts.length];
    };
    const stated = ({ total, uncounted = 0 }) => [total.requests, total.input, total.output, uncounted];
    const usage = await session.usage();
    assert.deepEqual(stated(usage), expected(provider.requests.slice(0, own)));
    assert.deepEqual(stated(await fork.usage()), expected(provider.requests.slice(own)));
    assert.deepEqual(stated(await log.usage()), expected(provider.requests));
    assert.deepEqual(
      usage.groups.map(({ model, purpose, cost }) => [model, purpose, cost > 0]),
      ["turn", "aside", "summary"].map((purpose) => [settings.model, purpose, true]),
    );

    const elsewhere = new Turnlog({ store: memoryStore() });
    for (const thread of ["thread", "fork"]) await elsewhere.import(await log.export(thread), thread);
    assert.deepEqual(await elsewhere.usage(), await log.usage());
  });
}

const WRITES = {
  anthropic: {
    ...response("OK."),
    usage: {
      input_tokens: 100,
      cache_read_input_tokens: 600,
      cache_creation_input_tokens: 300,
      cache_creation: { ephemeral_5m_input_tokens: 100, ephemeral_1h_input_tokens: 200 },
      output_tokens: 10,
    },
  },
  "bedrock-converse": {
    output: { message: { role: "assistant", content: [{ text: "OK." }] } },
    usage: {
      inputTokens: 100,
      cacheReadInputTokens: 600,
      cacheWriteInputTokens: 300,
      cacheDetails: [
        { ttl: "1h", inputTokens: 200 },
        { ttl: "5m", inputTokens: 100 },
      ],
      outputTokens: 10,
    },
  },
  "ai-sdk": {
    text: "OK.",
    usage: {
      inputTokens: 1000,
      inputTokenDetails: { cacheReadTokens: 600, cacheWriteTokens: 300 },
      outputTokens: 10,
      raw: { cache_creation: { ephemeral_1h_input_tokens: 200 } },
    },
  },
  "openai-chat": {
    choices: [{ message: { role: "assistant", content: "OK." } }],
    usage: {
      prompt_tokens: 1000,
      prompt_tokens_details: { cached_tokens: 600, cache_write_tokens: 300 },
      completion_tokens: 10,
    },
  },
  "openai-responses": {
    output: [{ type: "message", role: "assistant", content: [{ type: "output_text", text: "OK." }] }],
    usage: {
      input_tokens: 1000,
      input_tokens_details: { cached_tokens: 600, cache_write_tokens: 300 },
      output_tokens: 10,
    },
  },
};

for (const [dialect, answer] of Object.entries(WRITES)) {
  test(`${dialect}: writes to the cache are counted and priced apart`, async () => {
    const prices = { m: { input: 100, cached: 10, cacheWrite: 125, output: 1000 } };
    const { session } = await openSession({ dialect, model: "m", window: 9000, prices });
    await exchange(session, answer);
    const writes = dialect.startsWith("openai") ? 300 * 125 : 100 * 125 + 200 * 200;
    const cost = (100 * 100 + 600 * 10 + writes + 10 * 1000) / 1e6;
    assert.deepEqual(
      (await session.usage()).total,
      figure({ input: 1000, cached: 600, cacheWrite: 300, output: 10, cost }),
    );
  });
}

const START = { type: "message_start", message: { ...counted(700, 1), content: [], stop_reason: null } };
const TEXT = { type: "content_block_start", index: 0, content_block: { type: "text", text: "So" } };
const FAILED = {
  status: "failed",
  error: { message: "Oh." },
  output: [],
  usage: { input_tokens: 700, output_tokens: 1 },
};
const MALFORMED = {
  candidates: [{ finishReason: "MALFORMED_FUNCTION_CALL" }],
  usageMetadata: { promptTokenCount: 700, candidatesTokenCount: 1 },
};

/** Each is billed 700 tokens of input and one of output. */
const NO_ANSWERS = {
  "a stream that breaks before any text": ["anthropic", () => streamOf([START], new Error("gone"))],
  "a stream that breaks after some text": ["anthropic", () => streamOf([START, TEXT], new Error("gone"))],
  "a stream that just ends": ["anthropic", () => streamOf([START])],
  "an error in a stream": ["anthropic", () => streamOf([START, { type: "error", error: { message: "Overloaded" } }])],
  "an abort before any text": [
    "anthropic",
    async function* (abort) {
      yield START;
      yield { type: "ping" };
      abort.abort();
      await new Promise(() => {});
    },
  ],
  "a failed response": ["openai-responses", () => FAILED],
  "a failed response in a stream": [
    "openai-responses",
    () => streamOf([{ type: "response.failed", response: FAILED }]),
  ],
  "a malformed call": ["gemini", () => MALFORMED],
};

for (const [name, [dialect, reply]] of Object.entries(NO_ANSWERS)) {
  test(`${name} is billed, in a turn, an aside and a summary`, async () => {
    let [abort, calls] = [];
    const call = () => (calls++, reply(abort));
    const ways = {
      turn: (session, options) => session.send(call, { say: "Well?", ...options }),
      aside: (session, options) => session.aside("Well?", call, options),
      summary: (session, options) => session.compact(options),
    };
    for (const [purpose, run] of Object.entries(ways)) {
      [abort, calls] = [new AbortController(), 0];
      const { session } = await openSession({ dialect, model: MODELS[dialect], summarize: call });
      await session.append(filler(30), { dialect: "anthropic" });
      await run(session, { signal: abort.signal }).catch((error) => assert.match(error.code, /provider_error|aborted/));
      const expected = figure({ model: MODELS[dialect], purpose, requests: calls, input: 700 * calls, output: calls });
      assert.deepEqual((await session.usage()).groups.map(withoutCost), [expected]);
    }
  });
}

test("appendResponse keeps the count of a body that it refuses as a failure, and of nothing else", async () => {
  const { session } = await openSession({ dialect: "gemini", model: MODELS.gemini });
  await failsWith("provider_error", exchange(session, MALFORMED));
  await failsWith("invalid_response", session.appendResponse(counted(5)));
  await failsWith("provider_error", session.appendResponse({ error: { code: 429, message: "Slow down." } }));
  const { total, uncounted } = await session.usage();
  assert.deepEqual([withoutCost(total), uncounted], [figure({ input: 700, output: 1 }), undefined]);
});

test("every round of one response counts, under its own model", async () => {
  const { session } = await openSession();
  const iterations = [
    { type: "message", input_tokens: 1000, output_tokens: 100 },
    { type: "advisor_message", model: "claude-opus-4-5", input_tokens: 2500, output_tokens: 20 },
    { type: "message", input_tokens: 1200, output_tokens: 10 },
  ];
  await exchange(session, { ...response("OK."), usage: { input_tokens: 2200, output_tokens: 110, iterations } });
  const steps = [300, 400].map((inputTokens) => ({ text: `${inputTokens}`, usage: { inputTokens, outputTokens: 5 } }));
  const parts = steps.flatMap(({ text, usage }) => [
    { type: "start-step" },
    { type: "text-delta", id: "0", text },
    { type: "finish-step", finishReason: "stop", usage },
  ]);
  await exchange(session, { steps }, { dialect: "ai-sdk", model: "gpt-5" });
  await session.send(() => streamOf([...parts, { type: "finish", finishReason: "stop" }]), { say: "Again." });
  assert.deepEqual(
    (await session.usage()).groups.map(({ model, requests, input, output }) => [model, requests, input, output]),
    [
      ["claude-opus-4-5", 1, 2500, 20],
      [CLAUDE.model, 2, 2200, 110],
      ["gpt-5", 4, 1400, 20],
    ],
  );
});

test("a model with no known price has no cost, and nor has the total, until `prices` gives one", async () => {
  const { log, session } = await openSession();
  for (const model of [CLAUDE.model, "claude-sonnet-9", "homemade"])
    await exchange(session, counted(1e5), { model, window: 200_000 });
  const costs = ({ total, groups }) => [total, ...groups].map(({ cost }) => cost);
  assert.deepEqual(costs(await session.usage()), [undefined, 0.3, undefined, undefined]);
  const price = (input) => ({ input, output: 0 });
  await log.open("thread", { prices: { "claude-sonnet-9": price(10), homemade: price(0) } });
  assert.deepEqual(costs(await session.usage()), [1.3, 0.3, 1, 0]);
  assert.deepEqual(await log.usage(), await session.usage());
  for (const prices of [price(1), { m: price(-1) }, { m: { input: 1 } }, { m: { ...price(1), cache_write: 1 } }])
    await failsWith("invalid_argument", log.open("thread", { prices }));
  await failsWith("invalid_argument", session.usage({ since: 2, until: 1 }));
  await failsWith("invalid_argument", log.usage({}, { since: "30d" }));
});

test("each request is priced by its own size, at any step that a catalog names", async () => {
  for (const above of [200_000, 150_001]) {
    const prices = { input: 1, output: 0, tiers: [{ above, input: 2, output: 0 }] };
    const log = new Turnlog({ store: memoryStore(), catalog: { version: 1, models: { m: { window: 1e6, prices } } } });
    const session = await log.open("thread", { dialect: "anthropic", model: "m", compaction: false });
    for (const input of [above - 1, above, above + 1]) await exchange(session, counted(input));
    const cost = (above - 1 + above + 2 * (above + 1)) / 1e6;
    assert.deepEqual([(await session.usage()).total.cost, (await log.usage()).total.cost], [cost, cost]);
  }
});

test("a tenant's totals hold its own sessions, however many", async () => {
  const log = new Turnlog({ store: memoryStore() });
  const bill = async (address, input) => {
    const session = await log.open(address, CLAUDE);
    await exchange(session, counted(input));
    await session.close();
  };
  for (let at = 0; at < 1010; at++) await bill({ tenant: "a", workspace: `w${at % 2}`, thread: `${at}` }, 1);
  await bill({ tenant: "b", thread: "0" }, 7);
  await bill("0", 9);
  const reports = [{ tenant: "a" }, { tenant: "a", workspace: "w1" }, { tenant: "c" }, undefined].map((scope) =>
    log.usage(scope),
  );
  const inputs = (await Promise.all([...reports, log.scope({ tenant: "b" }).usage()])).map(({ total }) => total.input);
  assert.deepEqual(inputs, [1010, 505, 0, 9, 7]);
  await failsWith("invalid_address", log.scope({ tenant: "b" }).usage({ tenant: "a" }));
});

/** A long session whose clock moves by `tick(at)`, on a store that counts the records that it gives. */
async function longSession(t, tick, model = () => CLAUDE.model) {
  t.mock.timers.enable({ apis: ["Date"], now: 1e12 });
  const [inner, bills, seen] = [memoryStore(), [], { records: 0, hides: () => false, snapshotBytes: 0 }];
  const store = storeOf(async (name, request) => {
    if (name === "get" && seen.hides(request.name)) return undefined;
    if (name === "put" && request.name === "snapshot")
      seen.snapshotBytes = Math.max(seen.snapshotBytes, request.value.length);
    const result = await inner[name](request);
    if (name === "read") seen.records += result?.records.length ?? 0;
    return result;
  });
  const { log, session } = await openSession({ window: 20_000, maxOutput: 100 }, { store });
  for (let at = 1; at <= 4000; at++) {
    t.mock.timers.setTime(Date.now() + tick(at));
    await log.open("thread", { model: model(at), window: 20_000 }).then((other) => other.close());
    const { seq } = await session.append(user("Go on."));
    await session.appendResponse(counted((at % 100) + 1));
    bills.push({ time: Date.now(), input: (at % 100) + 1 });
    if (at % 700 === 0) await session.rewind(seq - 1);
  }
  /** Gives the number of records that it took. */
  const check = async (since, until) => {
    seen.records = 0;
    const within = bills.filter(({ time }) => time >= (since ?? 0) && time < (until ?? Infinity));
    const { total } = await log.usage({}, { since, until });
    assert.deepEqual([total.requests, total.input], [within.length, sum(within, "input")], `${since} to ${until}`);
    return seen.records;
  };
  const periods = [0, 511, 512, 1700, 3600].map((at) =>
    [bills[at].time, bills[at + 399].time + (at % 2)].toSorted((a, b) => a - b),
  );
  return { check, periods, seen };
}

test("totals read no history, and those of a period only the entries around its ends", async (t) => {
  const { check, periods, seen } = await longSession(t, () => 1000);
  for (const period of [[], [1], [2e12], [0, 1]]) assert.ok((await check(...period)) < 20);
  for (const period of periods) assert.ok((await check(...period)) < 2100);
  assert.ok(seen.snapshotBytes < 1024);
  for (const lost of [/checkpoint-[24]/, /snapshot|checkpoint/]) {
    seen.hides = (name) => lost.test(name);
    for (const period of periods) await check(...period);
  }
});

test("a period's totals are exact when clocks go back, and models change without end", async (t) => {
  const back = (at) => (at % 500 === 20 ? -300_000 : at % 7 === 0 ? -2500 : 1000);
  for (const model of [undefined, (at) => `model-${at >> 3}`]) {
    const { check, periods, seen } = await longSession(t, back, model);
    for (const period of [[], ...periods]) await check(...period);
    assert.ok(seen.snapshotBytes < 16_384);
    t.mock.timers.reset();
  }
});

test("a bound that JSON cannot hold is refused, and not taken for none", async () => {
  const { log, session } = await openSession();
  for (const bound of [NaN, Infinity, new Date("no date")]) {
    await failsWith("invalid_argument", log.usage({}, { since: bound }));
    await failsWith("invalid_argument", session.usage({ until: bound }));
    await failsWith("invalid_argument", session.follow({ after: bound }).next());
  }
});
