// What the relay leaves alone, because a change could make things worse.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { answer, reads, step, user, wordsOf } from "./histories.mjs";
import { asksForSummary, play, throughBoth } from "./relays.mjs";

const NAMED = { headers: { "x-turnlog-thread": "t" } };
const words = (count) => "Many plain words here. ".repeat(count / 5).trim();
const chat = (turns, tokens) =>
  Array.from({ length: turns }, (_, at) => [user(`Question ${at}. ${words(tokens)}`), answer(`Answer ${at}.`)]).flat();
const typesIn = async (world) => new Set((await world.entries("t")).map(({ type }) => type));

const ATTACHMENTS = {
  "a system message": (said, text) => [said, { system: text }],
  "a reminder": (said, text) => [user(said.user, `<system-reminder>${text}</system-reminder>`)],
};
for (const [what, attach] of Object.entries(ATTACHMENTS)) {
  for (const [tokens, isFitted] of [
    [5, false],
    [400, true],
  ]) {
    const name = `${what} for one turn is sent once, in a history that ${isFitted ? "is fitted" : "fits"}`;
    throughBoth(name, { dialect: "openai-chat", window: 4000 }, async (world) => {
      const history = chat(12, tokens);
      for (let at = 0; at < history.length; at += 2) {
        const asked = [...history.slice(0, at), ...attach(history[at], `Document ${at}. ${words(600)}`)];
        const { sent } = await world.ask(asked, history[at + 1], NAMED);
        assert.deepEqual(sent.bytes.toString().match(/Document \d+/g), [`Document ${at}`]);
      }
      assert.equal((await typesIn(world)).has("compaction"), isFitted);
      assert.equal((await world.log.export("t")).match(/Document \d+/g).length, 12);
    });
  }
}

throughBoth("a result that the client has edited is sent as edited", { window: 4000 }, async (world) => {
  const history = (text) => [
    ...chat(10, 400),
    user("Read."),
    ...step("a", text),
    answer("Read."),
    user("Good."),
    answer("Yes."),
  ];
  await play(world, history("The password is hunter2.").slice(0, -2), NAMED);
  const { sent, isUnchanged } = (await play(world, history("The password is [gone]."), NAMED, 24)).at(-1);
  assert.deepEqual([isUnchanged, sent.bytes.toString().match(/password is [^.]+/g)], [false, ["password is [gone]"]]);
});

for (const [limit, isWhole] of [
  [20_000, true],
  [10_000, false],
]) {
  throughBoth(
    `a long question is clipped only if it is refused, at a limit of ${limit}`,
    { window: 20_000, limit },
    async (world) => {
      const { status, isUnchanged } = await world.ask([user(words(12_500))], answer("Read."));
      assert.deepEqual([status, isUnchanged], [200, isWhole]);
    },
  );
}

throughBoth("a header that asks for a larger window is believed", {}, async (world) => {
  const headers = { ...NAMED.headers, "anthropic-beta": "context-1m-2025-08-07" };
  const outcomes = await play(world, chat(3, 80_000), { headers, model: "claude-sonnet-4-5" });
  assert.ok(outcomes.every(({ isUnchanged }) => isUnchanged));
});

const EMPTY = [user("Make it."), reads("a"), { results: [{ id: "call_a", name: "read", text: "" }] }, answer("Made.")];
const isEmpty = ({ messages }) => messages.some(({ results }) => results.some(({ text }) => text === ""));
const refusingEmpty = (request, reply) =>
  isEmpty(request) ? { error: { status: 400, message: "The content of a tool message is required." } } : reply(request);

throughBoth(
  "a repair that few hosts need waits for a refusal",
  { dialect: "openai-chat", lenient: true },
  async (world) => {
    assert.ok((await play(world, EMPTY)).every(({ isUnchanged }) => isUnchanged));
  },
);

throughBoth(
  "and is then made at once",
  { dialect: "openai-chat", lenient: true, script: refusingEmpty },
  async (world) => {
    await play(world, [...EMPTY, user("Thanks."), answer("Welcome.")]);
    assert.deepEqual(world.provider.requests.map(isEmpty), [false, true, false, false]);
  },
);

throughBoth("a vague refusal that passes teaches nothing", { script: refusingOnce() }, async (world) => {
  const outcomes = await play(world, [...chat(8, 1000), user("Flaky."), answer("Fine.")], NAMED, 15);
  assert.ok(outcomes.every(({ isUnchanged }) => isUnchanged));
  assert.ok(!(await typesIn(world)).has("remedy"));
  assert.equal(world.provider.requests.length, 3);
});

function refusingOnce() {
  let count = 0;
  return (request, reply) =>
    request.messages.at(-1).text === "Flaky." && count++ % 2 === 0
      ? { error: { status: 400, message: "Provider returned error" } }
      : reply(request);
}

const slowAtSummaries = (request, reply) => (asksForSummary(request) ? new Promise(() => {}) : reply(request));
throughBoth(
  "a client that cannot wait for a summary gets a digest",
  { window: 4000, script: slowAtSummaries },
  async (world) => {
    const history = chat(12, 400);
    const summaries = () => world.provider.requests.filter(asksForSummary).length;
    let outcome;
    for (let attempts = 0; !outcome; attempts++) {
      assert.ok(attempts < 10);
      const [abort, before] = [new AbortController(), summaries()];
      const asked = world.ask(history.slice(0, -1), history.at(-1), { ...NAMED, signal: abort.signal });
      asked.then(
        (own) => (outcome = own),
        () => {},
      );
      while (!outcome && summaries() === before) await setTimeout(10);
      abort.abort();
    }
    assert.deepEqual([outcome.status, summaries() >= 2], [200, true]);
  },
);

throughBoth("the last answer of a loop is a turn, though it has no tools", {}, async (world) => {
  const history = [user("Fix it."), ...step("a"), answer("Fixed.")];
  await play(world, history.slice(0, 2), NAMED);
  await play(world, history, { ...NAMED, tools: false }, 2);
  assert.deepEqual(await world.words("t"), wordsOf(history));
});

throughBoth("a chat's title is a side request", {}, async (world) => {
  const [history, how] = [chat(2, 5), { ...NAMED, tools: false }];
  await play(world, history.slice(0, 2), how);
  await world.ask([user("Summarise this in three words.")], answer("A short chat"), {
    ...how,
    system: "Write titles.",
  });
  await play(world, history, how, 2);
  assert.deepEqual([await world.words("t"), (await typesIn(world)).has("compaction")], [wordsOf(history), false]);
});

throughBoth(
  "the credentials of a tool's server are not stored",
  { dialect: "openai-responses", lenient: true },
  async (world) => {
    const server = { type: "mcp", server_label: "docs", authorization: "hunter2", headers: { "x-key": "hunter2" } };
    const { isUnchanged } = await world.ask([user("Hi")], answer("Hello!"), { ...NAMED, fields: { tools: [server] } });
    assert.deepEqual(
      [isUnchanged, (await world.log.export("t")).match(/server_label|hunter2/g)],
      [true, ["server_label"]],
    );
  },
);

throughBoth("a side request is repaired as the turns are", {}, async (world) => {
  const history = [user("Fix it."), reads("lost"), user("Never mind."), answer("OK.")];
  await play(world, history, NAMED);
  assert.equal(
    (await world.ask([...history, user("Sum up.")], answer("Nothing."), { ...NAMED, tools: false })).status,
    200,
  );
});

throughBoth("a reminder in the newest result is not sent again", { window: 4000 }, async (world) => {
  const reminder = "<system-reminder>Plan first.</system-reminder>";
  const history = [...chat(10, 400), user("Read.")];
  for (const name of "abc") {
    const { sent, isUnchanged } = await world.ask([...history, ...step(name, reminder)], answer("Seen."), NAMED);
    assert.deepEqual([isUnchanged, sent.bytes.toString().match(/Plan first/g).length], [false, 1]);
    history.push(...step(name), answer("Seen."), user("Go on."));
  }
});

throughBoth("a long document and its question are sent whole", { window: 20_000 }, async (world) => {
  assert.ok((await world.ask([user(words(12_500)), user("What is it about?")], answer("Words."))).isUnchanged);
});
