// What the model is left with after a compaction.
import assert from "node:assert/strict";
import { test } from "node:test";
import { randomOf } from "../support/random-sessions.mjs";
import { assistant, bodyTextOf, openSession, toolUse, user } from "../support/sessions.mjs";

const TASK = "Count the herons on each pond.";
const RULE = "From now on, never write unit tests here, only end-to-end ones.";
const NOUNS = "invoice parser cache login export chart queue mailer router widget ledger banner upload".split(" ");
const VERBS = "Rename Move Split Check Document Profile Tidy Inline Measure Rewrite Extend".split(" ");

const prose = (sentences) => "The parser returns the wrong offset at the end of its input. ".repeat(sentences);
const chore = (random) => `${random.pick(VERBS)} the ${random.pick(NOUNS)} and its ${random.pick(NOUNS)} today`;
let calls = 0;
const step = (name, input, content = "ok", is_error = false) => [
  assistant([toolUse(`c${++calls}`, name, input)]),
  user([{ type: "tool_result", tool_use_id: `c${calls}`, content, is_error }]),
];

/** The last request of a session in which the user says each of `said`, and the assistant answers at length. */
async function lastRequest(said, settings) {
  const { session } = await openSession({ window: 16_000, maxOutput: 1000, ...settings });
  for (const words of said) {
    await session.prepare({ say: words });
    await session.append([assistant(`Perfect! ${prose(25)}`)]);
  }
  const request = await session.prepare({ say: "Add tests." });
  assert.equal(request.report.coverage.find(({ state }) => state !== "left-out").state, "summarized");
  return bodyTextOf(request);
}

/** The compaction of `messages`. */
async function compacted(messages, settings) {
  const { session } = await openSession({ compaction: { keepTokens: 0 }, ...settings });
  await session.append([...messages, assistant(prose(600)), user("Go on.")]);
  return session.compact();
}

const chatter = (count, seed = 1) => {
  const random = randomOf(seed);
  return Array.from({ length: count }, () => random.pick(["ok, go on", "/status", chore(random), chore(random)]));
};

test("the first request is there, whatever the harness put around it or before it", async () => {
  const rules = Array.from({ length: 150 }, (_, at) => `Rule ${at}: keep \`birds_${at}\` in order.`).join("\n");
  for (const first of [
    [`${rules}\n${prose(20)}\n${TASK}`],
    [`${TASK}\n${rules}`],
    [`<session_context>\n${rules}\n</session_context>\n${prose(2)}${TASK} ${prose(2)}`],
    ["hello", "/model opus", TASK],
    [`<files>\n${rules}\n</files>\n<user_query>\n${TASK}\n</user_query>\n<notes>\n${prose(40)}\n</notes>`],
    [`<command-name>/plan</command-name>\n<command-args>${TASK}</command-args>`],
  ]) {
    const system = "word ".repeat(8000);
    assert.ok((await lastRequest([...first, ...chatter(40)], { system })).includes(TASK), first.join().slice(0, 40));
  }
});

test("a rule outlives hundreds of later turns, in any language and wherever it stands in its message", async () => {
  const log = "2026-03-01 10:00:01 ERROR the pool must not be reused\n".repeat(40);
  const rules = [
    [RULE],
    ["数据库的表结构以后都不要改。"],
    ["Mir wäre es lieber, wenn du vorher fragst."],
    ["Отвечай всегда коротко.", (rule) => `${prose(30)}${rule} ${prose(30)}`],
    ["Keep the old column names.", (rule) => `${log}${rule}\n${log}`],
  ];
  const said = rules.flatMap(([rule, within = String], at) => [...chatter(10, at), within(rule)]);
  for (const settings of [{}, { summarize: () => "They worked on the shop.", compaction: { background: false } }]) {
    const request = await lastRequest([TASK, ...said, ...chatter(300)], settings);
    assert.deepEqual(
      [TASK, ...rules.map(([rule]) => rule)].filter((words) => !request.includes(words)),
      [],
    );
    assert.doesNotMatch(request.split("</earlier-conversation>")[0], /user: (ok, go on|\/status)|pool must/);
  }
});

test("newer rules take the place of older ones, and never of the first request", async () => {
  const random = randomOf(2);
  const code = () => Array.from({ length: 4 }, () => random.pick(NOUNS)).join(" ");
  const rules = Array.from({ length: 200 }, () => `Never touch ${code()}.`);
  const request = await lastRequest([TASK, RULE, ...rules, ...chatter(40)]);
  assert.deepEqual(
    [TASK, rules[0], rules.at(-1)].map((words) => request.includes(words)),
    [true, false, true],
  );
});

test("rules that a digest had no room for come back with the room", async () => {
  const { log, session } = await openSession({ compaction: { keepTokens: 0, payloadTokens: 0 } });
  await session.append([user(TASK), assistant(prose(50)), user(RULE), assistant(prose(50)), user("Go on.")]);
  assert.ok(!(await session.compact()).text.includes(RULE));
  await session.close();

  const again = await log.open("thread", { compaction: { keepTokens: 0, payloadTokens: 1000 } });
  await again.append([assistant(prose(200)), user("Next.")]);
  const { text } = await again.compact();
  assert.ok(text.includes(TASK) && text.includes(RULE), text);
});

test("names come from the user and from arguments, and take at most a sixth", async () => {
  const names = Array.from({ length: 400 }, (_, at) => `helperName${at}`).join(" ");
  const { text, payload } = await compacted([
    user(TASK),
    ...step("read", { path: "a.ts" }, "showError(`No key.\\nSet one.`); fromOutput\n".repeat(5)),
    ...step("write", { path: "b.ts", content: `${names} #8abeb7 nord3 /[a-zA-Z]/ "a\\nFell"` }),
  ]);
  assert.ok(payload.identifiers.length > 0);
  assert.deepEqual(
    payload.identifiers.filter((name) => !name.startsWith("helperName")),
    [],
  );
  assert.ok(text.slice(text.indexOf("## Recent identifiers")).length <= text.length / 6, text);
});

test("commands show what tells them apart", async () => {
  const long = (middle) => `docker run ${"--env A=1 ".repeat(20)}suite ${middle} ${"--retry 2 ".repeat(12)}`;
  const { text } = await compacted([
    user(TASK),
    ...step("bash", { command: long("billing") }),
    ...step("bash", { command: long("login") }),
    ...step("bash", { command: "cd /home/me/work/shop/api && npm test" }, "1 failed", true),
    ...step("bash", { command: "npm test", workdir: "/home/me/work/shop/web" }),
  ]);
  for (const shown of [
    /suite billing/,
    /suite login/,
    /shop\/api && npm test` → "1 failed"/,
    /web && npm test` → ok\n/,
  ]) {
    assert.match(text, shown);
  }
});

test("a result whose id the client made up is paired with its call by place and name", async () => {
  const { session } = await openSession({ dialect: "gemini", model: "gemini-2.5-pro", compaction: { keepTokens: 0 } });
  const name = "read_file";
  const response = { output: prose(100) };
  await session.append([
    { role: "user", parts: [{ text: TASK }] },
    { role: "model", parts: ["a.ts", "b.ts"].map((path) => ({ functionCall: { name, args: { path } } })) },
    { role: "user", parts: ["x", "y"].map((id) => ({ functionResponse: { id, name, response } })) },
    { role: "model", parts: [{ text: "Read." }] },
    { role: "user", parts: [{ text: "Go on." }] },
  ]);
  assert.deepEqual(
    (await session.compact()).payload.read.map(({ text }) => text),
    ["a.ts", "b.ts"],
  );
});
