// How compaction meets JavaScript: its callbacks, its background work and its timers.
import assert from "node:assert/strict";
import { test } from "node:test";
import { runScript } from "../support/process.mjs";
import { assistant, bodyTextOf, filler, gate, openSession, response, toolUse, user } from "../support/sessions.mjs";

const SMALL = { window: 8000, maxOutput: 1000 };
const SUMMARY = "The user sent many notes, and none of them was unusual.";

async function crowded(settings, options) {
  const opened = await openSession({ ...SMALL, ...settings }, options);
  await opened.session.append([user("The key is under the heron statue."), ...filler(45)]);
  return opened;
}

/** Takes turns until a summary has started in the background. */
async function untilSummarizing(session, isSummarizing) {
  for (let turn = 0; !isSummarizing(); turn++) {
    assert.ok(turn < 200);
    await session.append(filler(1));
    await session.prepare({ say: "Next." });
  }
}

test("a summariser may answer with text, a response or a fetch Response", async () => {
  for (const answer of [() => SUMMARY, () => response(SUMMARY), async () => Response.json(response(SUMMARY))]) {
    const events = [];
    const onEvent = ({ type }) => type.startsWith("compaction") && events.push(type);
    const { session } = await crowded({ summarize: ({ purpose }) => purpose === "summary" && answer(), onEvent });
    const { status, source, summary } = await session.compact();
    assert.deepEqual({ status, source, summary }, { status: "applied", source: "model", summary: SUMMARY });
    assert.deepEqual(events, ["compaction-start", "compaction-end"]);
    assert.ok(JSON.stringify((await session.prepare({ say: "Next." })).params).includes(SUMMARY));
  }
});

test("a summariser that throws or hangs gives way to the local digest", async () => {
  for (const [reason, summarize] of Object.entries({
    error: () => assert.fail("429"),
    timeout: () => new Promise(() => {}),
  })) {
    const result = await (await crowded({ summarize, compaction: { timeoutMs: 10 } })).session.compact();
    assert.deepEqual([result.status, result.source, result.reason], ["fallback", "local", reason]);
  }
});

test("beforeCompact may supply the summary", async () => {
  const beforeCompact = ({ transcript }) => ({ summary: `Remember the ${/heron \w+/.exec(transcript)}.` });
  assert.equal((await (await crowded({ beforeCompact })).session.compact()).summary, "Remember the heron statue.");
});

test("what was compacted can be searched and read, by the caller and by the model", async () => {
  const { session } = await crowded({ recall: true });
  await session.compact();
  const { seq } = (await session.search("heron")).hits.at(-1);
  assert.match((await session.read(seq)).text, /under the heron statue/);

  const { calls } = await session.send(() => response([toolUse("c1", "history_read", { seq })]), {
    say: "Where is it?",
  });
  await session.runTools(calls);
  assert.match(JSON.stringify((await session.prepare()).params.messages.at(-1)), /under the heron statue/);
});

test("countTokens replaces the estimate", async () => {
  const { session } = await openSession({ countTokens: async ({ params }) => 1234 * params.messages.length });
  assert.equal((await session.prepare({ say: "Hello" })).tokens, 1234);
});

test("a background summary holds up no turn, and waitUntil is given it", async () => {
  const [answer, work] = [gate(), []];
  let asked = false;
  const summarize = () => {
    asked = true;
    return answer;
  };
  const { session } = await openSession({ ...SMALL, summarize }, { waitUntil: (promise) => work.push(promise) });
  await untilSummarizing(session, () => asked);
  assert.equal((await session.stats()).compactions, 0);
  answer.open(SUMMARY);
  await Promise.all(work);
  assert.ok(work.length > 0);
  assert.ok(JSON.stringify((await session.prepare()).params).includes(SUMMARY));
});

test("closing aborts a background summary", async () => {
  let signal;
  const summarize = (_, context) => new Promise(() => (signal = context.signal));
  const { session } = await openSession({ ...SMALL, summarize });
  await untilSummarizing(session, () => signal);
  await session.close();
  assert.equal(signal.aborted, true);
});

test("a time-out keeps a process alive only while a caller waits for it", { timeout: 60_000 }, async () => {
  const program = (timeoutMs, ending) => `
    import { filler, openSession } from "./tests/support/sessions.mjs";
    let asked = false;
    const summarize = () => new Promise(() => (asked = true));
    const { session } = await openSession({ ...${JSON.stringify(SMALL)}, summarize, compaction: { timeoutMs: ${timeoutMs} } });
    while (!asked) await session.append(filler(1)).then(() => session.prepare({ say: "Next." }));
    ${ending}
    console.log("ended");`;
  assert.equal(await runScript(program(600_000, "")), "ended\n");
  assert.equal(await runScript(program(200, "await session.append(filler(40)); await session.prepare();")), "ended\n");
});

for (const [kind, model, dialect, summary] of [
  ["Anthropic's", "claude-sonnet-4-5", "anthropic", { type: "compaction", content: "Work went on." }],
  ["a signed", "claude-sonnet-4-5", "anthropic", { type: "compaction", content: "Work went on.", signature: "c2ln" }],
  ["OpenAI's", "gpt-5", "openai-responses", { type: "compaction", id: "cmp_1", encrypted_content: "Work went on." }],
]) {
  test(`pins follow ${kind} summary, once each and clear of its calls`, async () => {
    const { session } = await openSession({ model, dialect });
    const options = { dialect: "anthropic", pinned: true };
    const pins = [await session.append([user("RULE one"), assistant("RULE two")], options)];
    await session.append(filler(2), { dialect: "anthropic" });
    pins.push(await session.append(user("RULE three"), options));
    const call = { type: "function_call", call_id: "c1", name: "read", arguments: "{}" };
    const whole =
      dialect === "anthropic"
        ? response([summary, toolUse("c1", "read")])
        : { object: "response", status: "completed", output: [summary, call] };
    await session.send(() => whole);
    await session.appendToolResult("c1", "The result");
    for (const say of [undefined, "And then?"]) {
      const request = await session.prepare({ say });
      const expected = ["Work went on", "The result", "RULE one", "RULE two", "RULE three", ...(say ? [say] : [])];
      assert.deepEqual(bodyTextOf(request).match(/Work went on|The result|RULE \w+|note \d|And then\?/g), expected);
      const fates = pins.map(({ seq }) => request.report.coverage.find(({ to }) => to >= seq).state);
      assert.deepEqual(fates, ["shown", "shown"]);
    }
  });
}

test("pins keep their place after a response that was only a summary", async () => {
  const { session } = await openSession();
  await session.append([user("RULE")], { pinned: true });
  await session.send(() => response("Fine."));
  await session.send(() => response([{ type: "compaction", content: "Work went on." }]), { say: "Go." });
  await session.send(() => response("Done."));
  assert.equal((await session.prepare({ say: "More." })).report.prefix.stable, true);
});
