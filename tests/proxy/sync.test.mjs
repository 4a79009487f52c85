// `session.sync`: a whole history, resent in any spelling, changes the log by just what is new.
import assert from "node:assert/strict";
import { test } from "node:test";
import { memoryStore, Turnlog } from "turnlog";
import { MODELS } from "../support/clients.mjs";
import { breachesOf, messagesOf } from "../support/provider/index.mjs";
import { randomOf } from "../support/random-sessions.mjs";
import { bodyOf, bodyTextOf, failsWith, openSession, watchedStore } from "../support/sessions.mjs";
import { answer, DIALECTS, HABITS, reads, resultsOf, spell, step, user, wordsOf } from "./histories.mjs";

const RULES = "<environment_context>The folder is /work. Never use tabs.</environment_context>";
const open = (dialect, settings, options) => openSession({ dialect, model: MODELS[dialect], ...settings }, options);

/** Each user's message, reply and result that the model would be sent, by its words, in order. */
async function sentBy(session, dialect) {
  const body = bodyOf(await session.prepare({ dryRun: true }));
  assert.deepEqual(breachesOf(dialect, body), []);
  const texts = messagesOf(dialect, body).flatMap(({ text, results }) => [text, ...results.map((own) => own.text)]);
  return texts.join("\n");
}

const rowsOf = async (session) => (await session.transcript({ limit: 10_000 })).rows;
const said = (rows) =>
  rows.filter(({ kind, role, text }) => kind === "message" && role !== "tool" && role !== "system" && text);
const ownWords = ({ text }) => text.replace(/<(\w+_context)>.*<\/\1>/s, "").trim();

/** Syncs each history in turn. `changes` are what each call must give, and `shown` the transcript at the end. */
async function check({ histories, changes, shown = wordsOf(histories.at(-1)), sent = wordsOf(histories.at(-1)) }) {
  for (const dialect of DIALECTS) {
    const { session } = await open(dialect);
    const outcomes = [];
    for (const history of histories) outcomes.push((await session.sync(spell(dialect, history))).change);
    assert.deepEqual(outcomes, changes, dialect);
    assert.equal((await session.sync(spell(dialect, histories.at(-1)))).change, "none", dialect);
    assert.deepEqual(said(await rowsOf(session)).map(ownWords), shown, dialect);
    const all = new Set(histories.flatMap(wordsOf));
    const lines = (await sentBy(session, dialect)).split("\n").map((text) => ownWords({ text }));
    assert.deepEqual(
      lines.filter((line) => all.has(line)),
      sent,
      dialect,
    );
  }
}

const START = [user("Fix the build."), ...step("a"), ...step("b"), ...step("c")];
const DONE = [...START, answer("It builds.")];
const SUMMARY = user("A summary of the work so far: two files were read.");

const CHAT = [0, 1, 2, 3].flatMap((at) => [user(`Question ${at}.`), answer(`Answer ${at}.`)]).slice(0, -1);

const madeUp = (count) => [user("What did we do so far?"), answer(`${count} files were read.`), user("Continue.")];

const CASES = {
  "a history that grows": {
    histories: [START.slice(0, 1), START, START, [...DONE, user("Thanks.")]],
    changes: ["appended", "appended", "none", "appended"],
  },
  "a retry undoes the reply that the client lacks": { histories: [DONE, START], changes: ["appended", "rewound"] },
  "an edit of the last question": {
    histories: [
      [...DONE, user("Now test."), answer("All pass.")],
      [...DONE, user("Now lint.")],
    ],
    changes: ["appended", "rewound"],
  },
  "an edit of its white space alone": {
    histories: [
      [...DONE, user("a b")],
      [...DONE, user("ab")],
    ],
    changes: ["appended", "rewound"],
  },
  "an edit of an old question, with all that followed it kept": {
    histories: [
      [...DONE, user("Go on.")],
      [user("Fix the tests."), ...DONE.slice(1), user("Go on.")],
    ],
    changes: ["appended", "rewound"],
  },
  "the same words twice are two messages": {
    histories: [
      [user("Go."), answer("OK."), user("Go.")],
      [user("Go."), answer("OK."), user("Go."), answer("OK."), user("Go.")],
    ],
    changes: ["appended", "appended"],
  },
  "a summary before the newest steps, as pi writes it": {
    histories: [START, [SUMMARY, ...step("c"), ...step("d")], [SUMMARY, ...step("c"), ...step("d"), ...step("e")]],
    changes: ["appended", "replaced", "appended"],
    shown: wordsOf([...START, ...step("d"), ...step("e")]),
  },
  "the question again and a summary, as Codex writes it": {
    histories: [START, [START[0], SUMMARY], [START[0], SUMMARY, ...step("d")]],
    changes: ["appended", "replaced", "appended"],
    shown: wordsOf([...START, SUMMARY, ...step("d")]),
  },
  "a made-up exchange, as opencode writes it": {
    histories: [START, [user("What did we do so far?"), answer("Three files were read."), user("Continue.")]],
    changes: ["appended", "replaced"],
    shown: [...wordsOf(START), "What did we do so far?", "Three files were read.", "Continue."],
  },
  "the same made-up question twice": {
    histories: [START, madeUp("Three"), [...madeUp("Three"), ...step("d"), ...step("e")], madeUp("Five")],
    changes: ["appended", "replaced", "appended", "replaced"],
    shown: wordsOf([...START, ...madeUp("Three"), ...step("d"), ...step("e"), ...madeUp("Five").slice(1)]),
  },
  "a window that slides": {
    histories: [
      DONE,
      [START[0], ...DONE.slice(3), user("More.")],
      [START[0], ...DONE.slice(5), user("More."), ...step("d")],
    ],
    changes: ["appended", "replaced", "replaced"],
    shown: wordsOf([...DONE, user("More."), ...step("d")]),
  },
  "a gap in the middle": {
    histories: [DONE, [...START.slice(0, 3), ...DONE.slice(5), user("More.")]],
    changes: ["appended", "replaced"],
    shown: wordsOf([...DONE, user("More.")]),
  },
  "a turn that is deleted from the middle of a chat": {
    histories: [CHAT, CHAT.toSpliced(2, 2)],
    changes: ["appended", "replaced"],
    shown: wordsOf(CHAT),
  },
  "a window that begins with a reply": {
    histories: [CHAT.slice(0, 4), CHAT.slice(1)],
    changes: ["appended", "replaced"],
    shown: wordsOf(CHAT),
  },
  "messages that were dropped, and come back": {
    histories: [CHAT.slice(0, 6), CHAT.slice(2), [...CHAT, answer("Answer 3."), user("Question 4.")]],
    changes: ["appended", "replaced", "replaced"],
  },
  "a retry just after the client's compaction": {
    histories: [START, [SUMMARY, ...step("c"), answer("It builds.")], [SUMMARY, ...step("c")]],
    changes: ["appended", "replaced", "rewound"],
    shown: wordsOf(START),
  },
};
for (const [name, own] of Object.entries(CASES)) test(name, () => check(own));

test("steps that differ only in their ids are all kept, while the client drops the older ones", async () => {
  const { session } = await open("anthropic");
  const poll = (at) => {
    const reply = { calls: [{ id: `id${at}`, name: "read", input: { path: "status" } }] };
    return [reply, resultsOf(reply, `Progress ${at}.`)];
  };
  for (let at = 1; at < 5; at++) await session.sync(spell("anthropic", [user("Wait."), ...poll(at - 1), ...poll(at)]));
  assert.deepEqual(
    (await rowsOf(session)).flatMap(({ text }) => text?.match(/(?<=Progress )\d/g) ?? []),
    [..."01234"],
  );
  assert.deepEqual((await sentBy(session, "anthropic")).match(/Progress \d/g), ["Progress 3", "Progress 4"]);
});

test("a result that is changed before the model has seen it replaces the log's", async () => {
  const { session } = await open("anthropic");
  for (const text of ["Born 1980-01-31.", "Born (date)."])
    await session.sync(spell("anthropic", [user("Read."), ...step("a", text)]));
  assert.match(await sentBy(session, "anthropic"), /Born \(date\)\.$/);
});

test("keys that mean nothing on a message mean something in a call's arguments", async () => {
  for (const key of ["cache_control", "index", "id", "status", "caller", "annotations"]) {
    const { session } = await open("anthropic");
    const calling = (value) => {
      const reply = { calls: [{ id: "c1", name: "read", input: { path: "a", [key]: value } }] };
      return spell("anthropic", [user("Read."), reply, resultsOf(reply)]);
    };
    await session.sync(calling(1));
    assert.equal((await session.sync(calling(2))).change, "rewound", key);
  }
});

test("a changed system prompt is a setting, and stores no message again", async () => {
  const { session } = await open("openai-chat");
  await session.sync(spell("openai-chat", [{ system: "It is Monday." }, ...START]));
  const { change } = await session.sync(spell("openai-chat", [{ system: "It is Tuesday." }, ...DONE]));
  assert.equal(change, "appended");
  assert.deepEqual((await session.prepare()).params.messages[0], { role: "system", content: "It is Tuesday." });
  assert.deepEqual(said(await rowsOf(session)).map(ownWords), wordsOf(DONE));
});

test("it takes over a session that was written by other calls", async () => {
  const { session } = await open("openai-chat");
  await session.append(spell("openai-chat", [{ system: "Be brief." }, ...START]));
  assert.equal((await session.sync(spell("openai-chat", [{ system: "Be brief." }, ...DONE]))).change, "appended");
  assert.equal((await session.sync(spell("openai-chat", [{ system: "Be kind." }, ...DONE]))).change, "rewound");
  assert.doesNotMatch(bodyTextOf(await session.prepare()), /Be brief/);
});

test("a result that comes after all replaces the one that said there was none", async () => {
  const { session } = await open("anthropic");
  await session.sync(spell("anthropic", [user("Read."), reads("a")]));
  await session.prepare();
  assert.equal((await session.sync(spell("anthropic", [user("Read."), reads("a")]))).change, "none");
  await session.sync(spell("anthropic", [user("Read."), ...step("a", "Found.")]));
  assert.match(await sentBy(session, "anthropic"), /^Read\.\nReading a\.\n\nThe file a begins like this\. Found\.$/);
});

test("the harness's context outlasts a compaction, and a new one takes its place", async () => {
  for (const dialect of DIALECTS) {
    const { session } = await open(dialect, { window: 4000 });
    const work = Array.from({ length: 30 }, (_, at) => [
      user(`Task ${at}. ${"Do it well. ".repeat(60)}`),
      answer(`Did ${at}.`),
    ]).flat();
    const history = (rules) => [user("Begin.", rules), answer("Begun."), ...work, user("Go on.")];
    await session.sync(spell(dialect, history(RULES)));
    assert.match(bodyTextOf(await session.prepare()), /Never use tabs/);
    assert.equal((await session.stats()).compactions, 1);
    const resumed = [...history(RULES.replace("tabs", "spaces")), answer("Went on."), user("Again.")];
    assert.equal((await session.sync(spell(dialect, resumed.slice(0, -1)))).change, "appended");
    assert.equal((await session.sync(spell(dialect, resumed))).change, "appended");
    assert.equal((await session.sync(spell(dialect, resumed))).change, "none");
    assert.deepEqual(bodyTextOf(await session.prepare()).match(/Never use \w+/g), ["Never use spaces"], dialect);
  }
});

test("text that was erased does not come back with the client's copy", async () => {
  const history = [user("My key is hunter2-secret."), answer("I will not repeat hunter2-secret."), user("Good.")];
  const { session, log } = await open("anthropic");
  await session.sync(spell("anthropic", history));
  await session.redact({ text: "hunter2-secret" });
  assert.equal((await session.sync(spell("anthropic", [...history, answer("Fine.")]))).change, "appended");
  assert.doesNotMatch(await log.export("thread"), /hunter2/);
});

test("with `secrets`, a resent key matches the log's replacement", async () => {
  const history = spell("anthropic", [user("Pay with 4242 4242 4242 4242."), answer("Paid.")]);
  const { session, log } = await open("anthropic", { secrets: true });
  assert.deepEqual([(await session.sync(history)).change, (await session.sync(history)).change], ["appended", "none"]);
  assert.doesNotMatch(await log.export("thread"), /4242 4242/);
});

test("it is one write, and an open handle reads nothing twice", async () => {
  const calls = [];
  const { session } = await open("anthropic", {}, { store: watchedStore((name) => void calls.push(name)) });
  await session.sync(spell("anthropic", DONE));
  await session.prepare();
  await session.sync(spell("anthropic", [...DONE, user("More.")]));
  calls.length = 0;
  await session.sync(spell("anthropic", [...DONE, user("More."), ...step("d"), ...step("e")]));
  assert.deepEqual(calls, ["read", "append"]);
});

test("handles that sync at once store each step once", async () => {
  const { log, session } = await open("anthropic");
  const handles = await Promise.all([1, 2, 3, 4].map(() => log.open("thread")));
  const outcomes = await Promise.all(handles.map((handle) => handle.sync(spell("anthropic", DONE))));
  assert.deepEqual(outcomes.map(({ change }) => change).toSorted(), ["appended", "none", "none", "none"]);
  assert.deepEqual(said(await rowsOf(session)).map(ownWords), wordsOf(DONE));
});

test("what is no history is refused, and changes nothing", async () => {
  const { session } = await open("anthropic");
  const { seq } = await session.sync(spell("anthropic", DONE));
  await failsWith("invalid_argument", session.sync([]));
  await failsWith("invalid_argument", session.sync("Hello"));
  const { message } = await failsWith(
    "invalid_message",
    session.sync([...spell("anthropic", DONE), { role: "narrator" }]),
  );
  assert.match(message, /^Message 8 of the list/);
  assert.deepEqual(await session.sync(spell("anthropic", DONE)), { change: "none", seq });
});

/** Each changes the client's `history`, and `shown`, which is every step that has not been undone. */
const MOVES = {
  grow({ random, fresh, add, history }) {
    if (history.at(-1).calls) return add(user(`Question ${fresh()}.`));
    const reply = reads(...Array.from({ length: 1 + random.below(2) }, fresh));
    return random.chance(75)
      ? add(reply, resultsOf(reply, "x ".repeat(random.below(200))))
      : add(answer(`Answer ${fresh()}.`));
  },
  undo({ random, history, shown, floor }) {
    const places = [...history.keys()].filter((at) => at >= floor && history[at].calls);
    if (places.length === 0) return;
    for (const gone of history.splice(random.pick(places.slice(-3)))) shown.splice(shown.indexOf(gone), 1);
  },
  trim(client) {
    const { random, history, floor } = client;
    const places = [...history.keys()].filter((at) => at > floor && history[at].calls?.length > 0);
    if (places.length === 0 || !history.slice(0, places[0]).some((own) => own.calls)) return;
    history.splice(0, random.pick(places), user(`Summary ${client.fresh()}.`));
    client.floor = history.length;
  },
  restate(client) {
    if (client.history.filter((own) => own.calls).length < 2) return;
    client.history.length = 0;
    client.add(user(`Summary ${client.fresh()}.`));
    client.floor = 1;
  },
};

test("however a client resends its history, no step is doubled, dropped or misplaced", async () => {
  const seen = new Set();
  for (let seed = 0; seed < 120; seed++) {
    const [random, log] = [randomOf(seed), new Turnlog({ store: memoryStore() })];
    const dialect = random.pick(DIALECTS);
    let [count, session] = [0, await log.open("t", { dialect, model: MODELS[dialect] })];
    const client = { random, history: [], shown: [], floor: 1, fresh: () => `n${++count}x` };
    client.add = (...own) => [client.history, client.shown].forEach((list) => list.push(...own));
    client.add(user("Question n0x.", RULES));
    await session.sync(spell(dialect, client.history));
    for (let round = 0; round < 25; round++) {
      const move = random.pick(["grow", "grow", "grow", "grow", "grow", "grow", "undo", "trim", "restate", "resend"]);
      MOVES[move]?.(client);
      if (random.chance(20)) session = await log.open("t");
      const habits = Object.fromEntries(HABITS.map((name) => [name, random.chance(25)]));
      const hasPrompt = dialect.startsWith("openai");
      const around = (text) => (hasPrompt && random.chance(30) ? [{ system: `${text} ${random.below(3)}.` }] : []);
      const history = [...around("It is day"), ...client.history, ...around("Tokens left:")];
      const where = `seed ${seed}, round ${round}, ${move} in ${dialect}`;
      seen.add((await session.sync(spell(dialect, history, habits))).change);

      const names = (text) => text.match(/(?<=Question |Answer |Summary |Reading |The file )n\d+x/g) ?? [];
      const namesIn = (list) =>
        names(list.flatMap((own) => own.user ?? own.text ?? own.results.map(({ text }) => text)).join(" "));
      const isLasting = (own) => !own.results;
      const rows = said(await rowsOf(session)).map(({ text }) => text);
      assert.deepEqual(names(rows.join(" ")), namesIn(client.shown.filter(isLasting)), where);
      assert.deepEqual(names(await sentBy(session, dialect)), namesIn(client.history), where);
    }
  }
  assert.deepEqual([...seen].toSorted(), ["appended", "none", "replaced", "rewound"]);
});
