// What goes upstream and what comes back: as it came wherever that will do, and else with other messages alone.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { gate } from "../support/sessions.mjs";
import { until } from "../support/steered.mjs";
import { answer, DIALECTS, reads, step, user, wordsOf } from "./histories.mjs";
import { asksForSummary, KEY, play, SUMMARY, throughBoth } from "./relays.mjs";

const RULES = "<environment_context>The folder is /work. Never use tabs.</environment_context>";
const SHORT = [user("Fix the build."), ...step("a"), ...step("b"), answer("It builds.")];
const longStep = (at) => {
  const [reply, results] = step(`f${at}`, `Line ${at} is fine. `.repeat(60));
  return [{ ...reply, text: `${reply.text} ${"I see nothing odd so far. ".repeat(25).trim()}` }, results];
};
/** Several times a window of 4,000 tokens. */
const LONG = [
  user("Fix the build.", RULES),
  ...Array.from({ length: 24 }, (_, at) => longStep(at)).flat(),
  answer("It builds."),
];
const NAMED = { headers: { "x-turnlog-thread": "t" } };

const messagesOf = ({ body }) => body.messages ?? body.input ?? body.contents;
const fieldsOf = ({ body }) => ({ ...body, messages: null, input: null, contents: null });
const unmarked = (message) => JSON.stringify(message, (key, value) => (key === "cache_control" ? undefined : value));
const extendsLast = (last, next) =>
  messagesOf(last).every((own, at) => unmarked(own) === unmarked(messagesOf(next)[at]));
const storedText = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "utf8"))
    .join("\n");

for (const dialect of DIALECTS) {
  throughBoth(`${dialect}: a history that fits goes in its own bytes, and is recorded`, { dialect }, async (world) => {
    for (const stream of [true, false]) {
      const headers = { "x-turnlog-thread": `t-${stream}`, "anthropic-beta": "new-2027-01-01" };
      const outcomes = await play(world, SHORT, {
        stream,
        headers,
        habits: { marks: true, reorders: true, givesIds: true },
      });
      assert.ok(outcomes.every(({ isUnchanged }) => isUnchanged));
      assert.deepEqual(
        [outcomes[0].sent.headers["anthropic-beta"], outcomes[0].sent.headers.authorization],
        ["new-2027-01-01", `Bearer ${KEY}`],
      );
      assert.deepEqual(await world.words(`t-${stream}`), wordsOf(SHORT));
      const { total } = await (await world.session(`t-${stream}`)).usage();
      assert.equal(
        total.input,
        outcomes.reduce((sum, { sent }) => sum + sent.counted.input, 0),
      );
    }
  });

  throughBoth(
    `${dialect}: a call with no result is repaired, and only the messages change`,
    { dialect },
    async (world) => {
      const broken = [...SHORT.slice(0, 3), reads("lost"), user("Never mind.")];
      const [before] = await play(world, SHORT.slice(0, 4), NAMED, 3);
      const outcomes = await play(
        world,
        [...broken, answer("OK."), user("Go on."), answer("Done.")],
        NAMED,
        broken.length,
      );
      assert.deepEqual(
        outcomes.map(({ isUnchanged }) => isUnchanged),
        [false, false],
      );
      assert.deepEqual(fieldsOf(outcomes[0].sent), fieldsOf(before.sent));
      assert.ok(extendsLast(before.sent, outcomes[0].sent) && extendsLast(outcomes[0].sent, outcomes[1].sent));
    },
  );

  throughBoth(
    `${dialect}: a long run always fits, and keeps its context and its prefix`,
    { dialect, window: 4000, limit: 4000 },
    async (world) => {
      const how = {
        ...NAMED,
        habits: { marks: true, blocks: true, givesIds: true, cutsResults: dialect === "gemini" },
      };
      const outcomes = await play(world, LONG.slice(0, 26), how);
      await world.restart();
      outcomes.push(...(await play(world, LONG, how, 26)));
      assert.deepEqual(
        world.provider.requests.filter(({ refused }) => refused),
        [],
      );
      const last = outcomes.at(-1);
      for (const kept of [/Never use tabs/, /Fix the build/, /Be brief/, new RegExp(SUMMARY)])
        assert.match(last.sent.bytes.toString(), kept);
      assert.doesNotMatch(last.sent.bytes.toString(), /history_(search|read)/);
      assert.deepEqual(fieldsOf(last.sent), fieldsOf(outcomes[0].sent));
      assert.ok(
        last.text.includes(`${last.sent.counted.input >> (dialect === "anthropic" ? 1 : 0)}`),
        "the true usage",
      );
      assert.equal((await world.words("t")).length, wordsOf(LONG).length);

      // Until the first rewrite the client's own bytes go, and this Gemini client breaks its prefix itself.
      const fitted = outcomes.slice(outcomes.findIndex(({ isUnchanged }) => !isUnchanged)).map(({ sent }) => sent);
      const entries = await world.entries("t");
      const replies = entries.filter(({ role }) => role === "assistant").slice(-fitted.length);
      const isRewritten = (at) =>
        entries.some(
          ({ type, seq }) => /mask|compaction/.test(type) && seq > replies[at - 1].seq && seq < replies[at].seq,
        );
      for (let at = 1; at < fitted.length; at++)
        assert.equal(extendsLast(fitted[at - 1], fitted[at]), !isRewritten(at), `request ${at}`);
      assert.ok(entries.filter(({ type }) => type === "compaction").length <= 8, "the client's cap is not kept free");
      assert.ok(
        world.provider.requests
          .filter(asksForSummary)
          .every(({ headers }) => headers.authorization === `Bearer ${KEY}`),
      );
      assert.ok(!(storedText(world.folder) + world.relay.output()).includes(KEY));
    },
  );

  throughBoth(
    `${dialect}: a window that is not known is learnt from a refusal that the client never sees`,
    { dialect, limit: 4000 },
    async (world) => {
      await play(world, LONG, { ...NAMED, model: "unlisted-1" });
      const refused = world.provider.requests.filter(({ refused }) => refused).length;
      assert.ok(refused >= 1 && refused <= (dialect === "openai-responses" ? 6 : 1), `${refused} refusals`);
      assert.equal((await world.entries("t")).filter(({ type }) => type === "settings").length, 2);
      assert.equal((await world.words("t")).length, wordsOf(LONG).length);
    },
  );
}

throughBoth(
  "so it is where the refusal comes inside a stream",
  { dialect: "openai-responses", limit: 4000 },
  async (world) => {
    world.provider.overflowsInStream = true;
    const outcomes = await play(world, LONG.slice(0, 20), NAMED);
    assert.ok(world.provider.requests.some(({ refused }) => refused));
    assert.ok(outcomes.every(({ text }) => text.includes("response.completed") && !text.includes("context_length")));
  },
);

throughBoth("the client's cache markers stay on the newest messages", { window: 4000 }, async (world) => {
  const { sent } = (await play(world, LONG, { ...NAMED, habits: { marks: true } })).at(-1);
  const marked = sent.body.messages.map((message) => JSON.stringify(message).includes("cache_control"));
  assert.deepEqual(marked, [...marked.slice(2).fill(false), true, true]);
});

throughBoth("a restart changes no byte", { window: 4000 }, async (world) => {
  const bodies = [];
  for (const thread of ["steady", "restarted"]) {
    const sent = [];
    for (let end = 10; end <= 40; end += 10) {
      if (thread === "restarted") await world.restart();
      sent.push(...(await play(world, LONG.slice(0, end), { headers: { "x-turnlog-thread": thread } }, end - 10)));
    }
    bodies.push(sent.map((own) => own.sent.bytes.toString()));
  }
  assert.deepEqual(bodies[1], bodies[0]);
});

throughBoth(
  "a side request about a long history fits too, and a ping repeats the last request",
  { window: 4000, limit: 4000 },
  async (world) => {
    const last = (await play(world, LONG.slice(0, -1), NAMED)).at(-1);
    const ping = await world.ask(LONG.slice(0, -3), answer("."), { ...NAMED, fields: { max_tokens: 1 } });
    assert.deepEqual(ping.sent.body.messages, last.sent.body.messages);
    const headers = { ...NAMED.headers, "x-claude-code-request-class": "compaction" };
    const summary = await world.ask([...LONG.slice(0, -1), user("Sum up.")], answer("All fine."), { headers });
    assert.equal(summary.status, 200);
    assert.match(JSON.stringify(summary.sent.body.messages.slice(-2)), /The file f23.*Sum up/);
  },
);

const refusingSummaries = (request, reply) =>
  asksForSummary(request) ? { error: { status: 401, message: `Incorrect API key provided: ${KEY}` } } : reply(request);
throughBoth(
  "a digest stands in for a summary that fails, and the error's words are not stored",
  { window: 4000, limit: 4000, script: refusingSummaries },
  async (world) => {
    await play(world, LONG, NAMED);
    const compactions = (await world.entries("t")).filter(({ type }) => type === "compaction");
    assert.deepEqual(
      [...new Set(compactions.map(({ body }) => `${body.source}: ${body.error}`))],
      ["local: The upstream failed with the status 401."],
    );
    assert.ok(!(storedText(world.folder) + world.relay.output()).includes(KEY));
  },
);

throughBoth(
  "observing changes nothing, however broken or long the history",
  { window: 1000, observe: true, lenient: true },
  async (world) => {
    const history = [...LONG.slice(0, 21), reads("lost"), user("Never mind."), answer("OK.")];
    assert.ok((await play(world, history, NAMED)).every(({ isUnchanged }) => isUnchanged));
    assert.equal((await world.words("t")).length, wordsOf(history).length);
    assert.equal((await (await world.session("t")).usage()).total.requests, world.provider.requests.length);
  },
);

throughBoth("errors reach the client as they came, and cost one request", {}, async (world) => {
  const ERRORS = [
    [401, "Invalid key"],
    [429, "Rate limit reached"],
    [500, "Something broke"],
    [529, "Overloaded"],
    [400, "temperature: out of range"],
  ];
  for (const [status, message] of ERRORS) {
    const error = { status, message, headers: { "retry-after": "7", "x-request-id": "req_up" } };
    const { response } = await world.open(SHORT.slice(0, 3), { error }, { ...NAMED, fields: { temperature: 9 } });
    const got = ["retry-after", "x-request-id", "x-turnlog-thread"].map((name) => response.headers.get(name));
    assert.deepEqual(
      [response.status, (await response.json()).error.message, ...got],
      [status, message, "7", "req_up", "t"],
    );
  }
  assert.equal(world.provider.requests.length, ERRORS.length);
});

const held = gate();
throughBoth(
  "a stream arrives while it is written, and the client's abort ends it",
  { script: () => ({ text: "The start of an answer that never ends.", hold: held }) },
  async (world) => {
    const abort = new AbortController();
    const { response } = await world.open(SHORT.slice(0, 1), {}, { ...NAMED, signal: abort.signal });
    const reader = response.body.getReader();
    let text = "";
    while (!text.includes("that never"))
      text += Buffer.from((await reader.read()).value)
        .toString()
        .replaceAll(/[^]*?"text":"([^"]*)"[^]*?\n\n/g, "$1");
    abort.abort();
    await until(() => world.provider.openStreams === 0);
    await until(async () => (await world.words("t")).length === 2);
    assert.equal((await world.entries("t")).at(-1).stop, "aborted");
  },
);

throughBoth("if the store fails, the request goes as it came, and that is told", { window: 4000 }, async (world) => {
  await play(world, SHORT.slice(0, 2), NAMED);
  rmSync(world.folder, { recursive: true });
  writeFileSync(world.folder, "no folder");
  const { status, thread, isUnchanged } = await world.ask(SHORT.slice(0, 3), SHORT[3], NAMED);
  assert.deepEqual([status, thread, isUnchanged], [200, "t", true]);
  await until(() => world.relay.warnings().length > 0);
  assert.match(world.relay.warnings()[0], /goes as it came.*store failed/);
});

/** Answers with what it was sent. */
async function echo(t) {
  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString("latin1");
    if (request.url.includes("moved")) return response.writeHead(307, { location: "/elsewhere" }).end();
    response.writeHead(202, { "cache-control": "max-age=5" }).end(JSON.stringify([request.method, request.url, body]));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/prefix`;
}

throughBoth("what is no whole conversation passes untouched, and is not stored", { upstream: echo }, async (world) => {
  const said = [{ role: "user", content: "Hi" }];
  const REQUESTS = [
    ["GET", "/v1/models?limit=1000"],
    ["GET", "/metrics"],
    ["DELETE", "/v1/responses/resp_1"],
    ["POST", "/v1/embeddings", { input: said }],
    ["POST", "/v1/messages/count_tokens", { model: "m", messages: said }],
    ["POST", "/v1/responses", { model: "m", input: said, previous_response_id: "resp_1" }],
    ["POST", "/v1/responses", { model: "m", input: [...said, { type: "item_reference", id: "msg_1" }, ...said] }],
    ["POST", "/v1/messages", { model: "m", messages: said, thread: { type: "continue", previous_message_id: "m1" } }],
    ["POST", "/v1beta/models/m:generateContent", { contents: [{ parts: [{ text: "Hi" }] }], cachedContent: "c" }],
    ["POST", "/v1/chat/completions", '{"messages": [no JSON'],
    ["POST", "/v1/chat/completions", "\xff\xfe"],
    ["POST", "/v1/chat/completions", ""],
    ["POST", "/v1/chat/completions", { messages: [] }],
  ];
  for (const [method, path, given = ""] of REQUESTS) {
    const body = typeof given === "string" ? given : JSON.stringify(given, null, 1);
    const response = await world.relay.fetch(path, {
      method,
      body: method === "POST" ? Buffer.from(body, "latin1") : undefined,
    });
    assert.deepEqual([response.status, response.headers.get("cache-control")], [202, "max-age=5"]);
    assert.deepEqual(await response.json(), [method, `/prefix${path}`, body]);
  }
  assert.deepEqual([await world.threads(), world.relay.warnings()], [[], []]);
  const moved = await world.relay.fetch("/moved/v1/messages", {
    method: "POST",
    body: JSON.stringify({ messages: said }),
  });
  assert.deepEqual([moved.status, moved.headers.get("location")], [307, "/elsewhere"]);
});
