// What must hold for every real agent behind the proxy.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { KEY } from "../support/programs.mjs";
import { hasNote, range, RULES, runAgent, stepsIn, TASKS } from "./agent-run.mjs";

const LARGE_WINDOW = 2_000_000;
const EVERY_RUN = {
  "no request is refused or too large": nothingIsRefused,
  "the model sees each result in its turn": resultsArriveInOrder,
  "each step is in the log once": stepsAreLoggedOnce,
  "the key is neither stored nor logged": keyIsNotKept,
};

const SCENARIOS = [
  {
    title: "works far beyond a window of 24,000, across restarts",
    run: { window: 24_000, turns: [60, 6], restarts: { 25: "SIGTERM", 45: "SIGKILL" } },
    checks: {
      "there are several masks and compactions": historyIsShortened,
      "the rules, the folder and the task are in every request": contextStays,
      "only the messages change": onlyMessagesChange,
      "the prefix breaks only at a recorded mask or compaction": prefixBreaksAreRecorded,
    },
  },
  {
    title: "is relayed unchanged at a window that is large enough",
    run: { window: LARGE_WINDOW, turns: [60, 6], restarts: { 30: "SIGTERM" } },
    checks: { "the upstream gets the agent's bytes and headers": bytesAreUnchanged },
  },
  {
    title: "compacts by itself and stays in its thread",
    needsId: true,
    run: { window: LARGE_WINDOW, turns: [8, 2], fullAt: 5 },
    checks: {
      "the log has the agent's compaction": ownCompactionIsRecorded,
      "the upstream gets the agent's bytes and headers": bytesAreUnchanged,
    },
  },
];

/** `agents` gives each name a `{ program, sendsId, masksMin? }`. `options` are those of `test`. */
export function testAgents(agents, options = {}) {
  for (const [name, agent] of Object.entries(agents)) {
    for (const { title, run, checks } of SCENARIOS.filter(({ needsId }) => agent.sendsId || !needsId)) {
      test(`${name} ${title}`, options, async (t) => {
        const outcome = await runAgent(t, agent.program, run);
        t.diagnostic(`${name} at ${run.window}: ${figures(outcome)}`);
        for (const [claim, check] of Object.entries({ ...EVERY_RUN, ...checks }))
          await t.test(claim, () => check(outcome, agent));
      });
    }
  }
}

const ofKind = ({ received }, kind) => received.filter((request) => request.kind === kind);
const entriesOf = ({ sessions }, ...types) =>
  sessions.flatMap(({ entries }) => entries).filter(({ type }) => types.includes(type));
const stepsOf = (entry, where) => stepsIn[where](JSON.stringify(entry.body));
const isReply = ({ type, role }) => type === "message" && role === "assistant";

function figures(run) {
  return Object.entries({
    requests: run.sent.length,
    "side requests": ofKind(run, "side").length,
    "summary requests": ofKind(run, "summary").length,
    masks: entriesOf(run, "mask").length,
    compactions: entriesOf(run, "compaction").length,
    "prefix breaks": prefixBreaks(run).length,
    "most tokens": Math.max(...run.received.map(({ tokens }) => tokens)),
  })
    .map(([name, count]) => `${name}: ${count}`)
    .join(", ");
}

function nothingIsRefused({ sent, received }) {
  assert.deepEqual(
    received.flatMap(({ refused }) => refused ?? []),
    [],
  );
  assert.deepEqual(
    sent.map(({ status }) => status).filter((status) => status !== 200),
    [],
  );
}

function resultsArriveInOrder(run) {
  const newest = ofKind(run, "step").map(({ messages }) => {
    const { results, text } = messages.at(-1);
    return stepsIn.result(results[0]?.text ?? "")[0] ?? TASKS.find((task) => text.includes(task));
  });
  const [first] = run.turns;
  const expected = [TASKS[0], ...run.steps.slice(0, first), TASKS[1], ...run.steps.slice(first)];
  // An agent that has compacted goes on with a message of its own.
  const without = (list) => list.filter((_, index) => index !== run.fullAt);
  assert.deepEqual(without(newest), without(expected));
}

function stepsAreLoggedOnce(run) {
  const { thread } = run.sent.at(-1);
  // pi's request for its own summary has no id, and cannot be told from a new chat.
  const isSummary = (session) =>
    run.fullAt && pairs(run).some(([sent, { kind }]) => kind === "side" && sent.thread === session.thread);
  const sessions = run.sessions.filter((session) => session.thread === thread || !isSummary(session));
  assert.deepEqual(
    sessions.map((session) => session.thread),
    [thread],
  );
  assert.deepEqual(entriesOf(run, "rewind", "switch", "damaged"), []);

  const logged = entriesOf({ sessions }, "message").flatMap((entry) => {
    const text = JSON.stringify(entry.body);
    return [
      // What an agent restates after its own compaction is kept for the model alone.
      ...TASKS.filter((task) => text.includes(task) && entry.audience !== "model"),
      ...(isReply(entry) ? ["note", "call"] : ["result"]).flatMap((where) =>
        stepsOf(entry, where).map((step) => `${where} ${step}`),
      ),
      ...(text.match(/Finished-\d+/g) ?? []),
    ];
  });
  // When opencode compacts, it sends the newest result only as a part of the text to summarise.
  const results = run.received.flatMap(({ messages }) => messages.flatMap((message) => message.results));
  const isSent = (step) => step !== run.fullAt || results.some(({ text }) => stepsIn.result(text).includes(step));
  const partsOf = (step) =>
    [hasNote(step) && "note", "call", isSent(step) && "result"].filter(Boolean).map((part) => `${part} ${step}`);
  const turn = (task, first, last) => [task, ...range(first, last).flatMap(partsOf), `Finished-${last}`];
  assert.deepEqual(logged, [...turn(TASKS[0], 1, run.turns[0]), ...turn(TASKS[1], run.turns[0] + 1, run.steps.length)]);
}

function keyIsNotKept({ received, store, log }) {
  for (const { headers } of received) assert(JSON.stringify(headers).includes(KEY), "A request came without the key.");
  assert(!log.includes(KEY), "The key is in the proxy's log.");
  const folder = dirname(store.replace("sqlite:", ""));
  for (const name of readdirSync(folder))
    assert(!readFileSync(join(folder, name)).includes(KEY), `The key is in ${name}.`);
}

function historyIsShortened(run, { masksMin = 2 }) {
  const compactions = entriesOf(run, "compaction");
  assert(entriesOf(run, "mask").length >= masksMin && compactions.length >= 2, figures(run));
  assert(
    compactions.some(({ body }) => body.source === "model"),
    "No compaction has the upstream's summary.",
  );
}

function contextStays(run) {
  const requests = ofKind(run, "step");
  for (const [index, { body }] of requests.entries()) {
    const text = JSON.stringify(body);
    const tasks = index > run.turns[0] ? TASKS : [TASKS[0]];
    const missing = [...RULES, run.project, ...tasks].filter((words) => !text.includes(words));
    assert.deepEqual(missing, [], `Request ${index} lacks ${missing.length} of them, such as "${missing[0]}".`);
    // A context that has changed on resume is appended, to spare the cache. The old one goes at the next compaction.
    if (index > run.turns[0] && index < requests.length - 1) continue;
    const repeated = RULES.filter((rule) => text.indexOf(rule) !== text.lastIndexOf(rule));
    assert.equal(repeated.length, 0, `Request ${index} has ${repeated.length} of the rules twice.`);
  }
}

/** The headers that are not about the connection or the encoding. */
function endToEnd(headers) {
  const hops = ["host", "connection", "content-length", "accept-encoding"];
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !hops.includes(name)));
}

/** Each request of the agent's, with the same as the provider got it. */
function pairs({ sent, received }) {
  const relayed = received.filter(({ kind }) => kind !== "summary");
  assert.equal(relayed.length, sent.length);
  return sent.map((request, index) => [request, relayed[index]]);
}

function split(body) {
  const { messages, input, contents, ...rest } = body;
  return { items: messages ?? input ?? contents, rest };
}

function onlyMessagesChange(run) {
  const fixed = ({ path, headers, bytes }) => {
    const { items, rest } = split(JSON.parse(bytes));
    const harness = items.filter(({ role }) => role === "system" || role === "developer");
    return { path, headers: endToEnd(headers), rest, harness };
  };
  for (const [sent, received] of pairs(run)) assert.deepEqual(fixed(received), fixed(sent));
}

function bytesAreUnchanged(run) {
  assert.equal(ofKind(run, "summary").length, 0);
  for (const [index, [sent, received]] of pairs(run).entries()) {
    if (!received.bytes.equals(sent.bytes)) {
      const at = sent.bytes.findIndex((byte, place) => byte !== received.bytes[place]);
      const [was, is] = [sent, received].map(({ bytes }) => bytes.toString("utf8", Math.max(at - 100, 0), at + 200));
      assert.fail(`The body of request ${index} was changed at byte ${at}, from\n${was}\nto\n${is}`);
    }
    assert.deepEqual([received.path, endToEnd(received.headers)], [sent.path, endToEnd(sent.headers)]);
  }
}

/** What a prompt cache compares. A text becomes a list of one block in order to carry a marker. */
function prefixOf({ body }) {
  const unmarked = (key, value) => {
    if (key === "cache_control") return undefined;
    return key === "content" && typeof value === "string" ? [{ type: "text", text: value }] : value;
  };
  const { items, rest } = split(body);
  const opening = [rest.tools, rest.system, rest.systemInstruction, rest.instructions];
  return [opening, ...items].map((part) => JSON.stringify(part, unmarked));
}

/** The requests that do not extend the one before, with the first part that differs. */
function prefixBreaks(run) {
  const prefixes = ofKind(run, "step").map(prefixOf);
  return prefixes.flatMap((prefix, request) => {
    const before = prefixes[request - 1] ?? [];
    const at = before.findIndex((part, index) => part !== prefix[index]);
    return at < 0 ? [] : [{ request, at, was: before[at].slice(0, 300), is: prefix[at]?.slice(0, 300) }];
  });
}

function prefixBreaksAreRecorded(run) {
  const entries = entriesOf(run, "message", "mask", "compaction");
  const endsReply = (entry) => stepsOf(entry, "call").length > 0 || JSON.stringify(entry.body).includes("Finished-");
  // For each mask and compaction, the number of requests that had been answered.
  let answered = 0;
  let causes = [];
  for (const entry of entries) {
    if (entry.type !== "message") causes.push({ type: entry.type, answered });
    else if (isReply(entry) && endsReply(entry)) answered++;
  }
  const unexplained = prefixBreaks(run).filter(({ request }) => {
    // A summary from the background may be recorded while the request before is still under way.
    const earliest = (cause) => (cause.type === "compaction" ? request - 1 : request);
    const cause = causes.find((each) => each.answered >= earliest(each) && each.answered <= request);
    causes = causes.filter((each) => each !== cause);
    return !cause;
  });
  assert.deepEqual(unexplained, []);
}

function ownCompactionIsRecorded(run) {
  const isShorter = (request, index, all) => request.messages.length < all[index - 1]?.messages.length;
  assert.equal(ofKind(run, "step").filter(isShorter).length, 1, "The agent did not compact once.");
  assert.equal(entriesOf(run, "compaction").length, 1);
}
