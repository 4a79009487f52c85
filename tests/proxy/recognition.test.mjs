// Which conversation a relayed request is of.
import assert from "node:assert/strict";
import { answer, DIALECTS, reads, resultsOf, step, user, wordsOf } from "./histories.mjs";
import { play, throughBoth } from "./relays.mjs";

const run = (name, task = "Fix the build.") => [
  user(task),
  ...step(`${name}1`),
  ...step(`${name}2`),
  ...step(`${name}3`),
  answer(`${name} is done.`),
];
const [A, B] = [run("a"), run("b")];
const BY_ID = { headers: { "x-session-affinity": "s1" } };
const threadOf = (outcomes) => {
  assert.equal(new Set(outcomes.map(({ thread }) => thread)).size, 1);
  return outcomes[0].thread;
};

/** Each history must be whole in a thread of its own, and the store must have no other. */
async function assertThreads(world, ...pairs) {
  for (const [thread, history] of pairs) assert.deepEqual(await world.words(thread), wordsOf(history), thread);
  assert.deepEqual(await world.threads(), pairs.map(([thread]) => thread).toSorted());
  assert.deepEqual(world.relay.warnings(), []);
}

/** Plays histories a reply at a time, in turn. Gives the last thread of each. */
async function interleave(world, histories, how) {
  const threads = [];
  for (let at = 0; histories.some((history) => at < history.length); at++) {
    for (const [index, history] of histories.entries()) {
      if (history[at]?.calls) threads[index] = (await world.ask(history.slice(0, at), history[at], how)).thread;
    }
  }
  return threads;
}

throughBoth("each client's id names the thread", {}, async (world) => {
  const codex = { "x-codex-turn-metadata": JSON.stringify({ request_kind: "turn" }), "session-id": "shared" };
  const IDS = [
    ["named", { headers: { "x-turnlog-thread": "named", "x-session-id": "other" } }],
    ["c1", { headers: { "x-claude-code-session-id": "c1" } }],
    ["c1-helper", { headers: { "x-claude-code-session-id": "c1", "x-claude-code-agent-id": "helper" } }],
    ["c2", { fields: { metadata: { user_id: JSON.stringify({ device_id: "d", session_id: "c2" }) } } }],
    ["c3", { fields: { metadata: { user_id: "user_1_account_2_session_c3" } } }],
    ["x1", { headers: { ...codex, "thread-id": "x1" } }],
    ["x2", { headers: { ...codex, "thread-id": "x2", "x-codex-parent-thread-id": "x1" } }],
    ["o1", { headers: { "x-session-affinity": "o1" } }],
    ["g1", { headers: { "x-session-id": "g1" } }],
  ];
  for (const [thread, how] of IDS) assert.equal(threadOf(await play(world, A.slice(0, 4), how)), thread);
  const { sessions } = await world.log.list();
  const children = sessions
    .filter(({ parent }) => parent)
    .map(({ address, parent }) => `${parent.thread} > ${address.thread}`);
  assert.deepEqual(children.toSorted(), ["c1 > c1-helper", "x1 > x2"]);
  assert.ok(world.provider.requests.every(({ headers }) => !("x-turnlog-thread" in headers)));
});

for (const dialect of DIALECTS) {
  throughBoth(
    `${dialect}: two runs that begin alike, one after the other and across a restart`,
    { dialect },
    async (world) => {
      const first = threadOf(await play(world, A));
      const second = threadOf(await play(world, B.slice(0, 4)));
      await world.restart();
      const [longerA, longerB] = [A, B].map((history) => [...history, user("Thanks."), answer("Welcome.")]);
      assert.equal(threadOf(await play(world, longerB, {}, 4)), second);
      assert.equal(threadOf(await play(world, longerA, {}, A.length)), first);
      await assertThreads(world, [first, longerA], [second, longerB]);
    },
  );
}

throughBoth("runs that begin alike, side by side", {}, async (world) => {
  const histories = [A, B, run("c")];
  const threads = await interleave(world, histories);
  await assertThreads(world, ...histories.map((history, at) => [threads[at], history]));
});

throughBoth("runs that do just the same, with no call ids to tell them apart", { dialect: "gemini" }, async (world) => {
  const threads = [];
  for (let count = 0; count < 3; count++) threads.push(threadOf(await play(world, A)));
  await assertThreads(world, ...threads.map((thread) => [thread, A]));
});

throughBoth("one task in two folders keeps each folder's context", { dialect: "gemini" }, async (world) => {
  const inFolder = (name) => [user("Fix the build.", `<session_context>${name}</session_context>`), ...A.slice(1)];
  const threads = await interleave(world, ["north", "south"].map(inFolder));
  const firstWords = await Promise.all(
    threads.map(async (thread) => (await world.words(thread))[0].match(/north|south/)[0]),
  );
  assert.deepEqual(firstWords, ["north", "south"]);
  assert.equal((await world.threads()).length, 2);
});

for (const [name, how] of Object.entries({ "an id": BY_ID, "no id": {} })) {
  throughBoth(`with ${name}, a retry stores its step once`, {}, async (world) => {
    for (const [at, said] of A.entries()) {
      if (!said.calls) continue;
      assert.equal(
        (await world.ask(A.slice(0, at), { error: { status: 529, message: "Overloaded" } }, how)).status,
        529,
      );
      await world.ask(A.slice(0, at), { text: "This one breaks off.", fault: "error" }, how);
      await world.ask(A.slice(0, at), answer("This one never reaches the client."), how);
      await world.ask(A.slice(0, at), said, how);
    }
    const [thread] = await world.threads();
    await assertThreads(world, [thread, A]);
    assert.equal((await (await world.session(thread)).usage()).total.requests, 12);
  });

  throughBoth(`with ${name}, side requests are billed and move nothing`, {}, async (world) => {
    const thread = threadOf(await play(world, A.slice(0, 4), how));
    const sides = [
      [A.slice(0, 3), { fields: { max_tokens: 1 } }],
      [[...A.slice(0, 5), user("Summarise this.")], { tools: false }],
      [
        [...A.slice(0, 5), user("Suggest a prompt.")],
        { headers: { ...how.headers, "x-claude-code-request-class": "auxiliary" } },
      ],
    ];
    for (const [history, own] of sides) {
      const outcome = await world.ask(history, answer("On the side."), { ...how, ...own });
      assert.deepEqual([outcome.thread, outcome.isUnchanged], [thread, true]);
    }
    await play(world, A, how, 4);
    await assertThreads(world, [thread, A]);
    const { groups } = await (await world.session(thread)).usage();
    assert.deepEqual(groups.map(({ purpose, requests }) => `${purpose} ${requests}`).toSorted(), ["aside 3", "turn 4"]);
    assert.ok(!(await world.entries(thread)).some(({ type }) => type === "rewind"));
  });

  throughBoth(`with ${name}, two branches that both go on get a thread each`, {}, async (world) => {
    await play(world, A, how);
    const branches = ["Now test.", "Now lint."].map((task, at) => [...A, ...run(`branch${at}`, task)]);
    const threads = [];
    for (let at = A.length; at < branches[0].length; at++) {
      for (const [index, branch] of branches.entries()) {
        if (branch[at].calls) threads[index] = (await world.ask(branch.slice(0, at), branch[at], how)).thread;
      }
    }
    await assertThreads(world, ...branches.map((branch, at) => [threads[at], branch]));
    assert.equal((await world.log.usage()).total.requests, world.provider.requests.length);
  });

  throughBoth(`with ${name}, a client that drops old steps stays in its thread`, {}, async (world) => {
    const thread = threadOf(await play(world, A.slice(0, 6), how));
    const last = await world.ask([A[0], ...A.slice(3, 7)], A[7], how);
    assert.deepEqual([last.thread, last.isUnchanged], [thread, true]);
    await assertThreads(world, [thread, A]);
  });
}

const CHAT = ["Hello.", "Yes.", "Go on.", "Yes.", "Why?", "Hello.", "Bye."].flatMap((text, at) => [
  user(text),
  answer(`Answer ${at}.`),
]);

for (const kept of [3, 5]) {
  throughBoth(`with no id, a client that keeps its last ${kept} messages stays in its thread`, {}, async (world) => {
    const other = [user("Yes."), answer("To what?")];
    const threads = [threadOf(await play(world, other)), threadOf(await play(world, CHAT.slice(0, 2)))];
    for (let at = 3; at < CHAT.length; at += 2) {
      if (at === 9) await world.restart();
      const outcome = await world.ask(CHAT.slice(Math.max(0, at - kept), at), CHAT[at]);
      assert.deepEqual([outcome.thread, outcome.isUnchanged], [threads[1], true]);
    }
    await assertThreads(world, [threads[0], other], [threads[1], CHAT]);
  });
}

throughBoth("a history that only ends as another does gets its own thread", { dialect: "gemini" }, async (world) => {
  const first = threadOf(await play(world, A.slice(0, 6)));
  const other = [user("Tidy up."), ...A.slice(3)];
  await assertThreads(world, [first, A.slice(0, 6)], [threadOf(await play(world, other, {}, 5)), other]);
});

throughBoth("with no id, a summary before the newest steps stays in its thread", {}, async (world) => {
  const thread = threadOf(await play(world, A.slice(0, 6)));
  assert.equal(threadOf(await play(world, [user("A summary: one file was read."), ...A.slice(3)], {}, 5)), thread);
  await assertThreads(world, [thread, A]);
});

throughBoth("a resume that has lost the first prompt stays in its thread", { dialect: "gemini" }, async (world) => {
  const context = (day) => `<session_context>It is ${day}.</session_context>`;
  const thread = threadOf(await play(world, A.with(0, user("Fix the build.", context("Monday")))));
  await world.restart();
  const resumed = [...A.with(0, user(context("Tuesday"))), ...run("t", "Now test.")];
  assert.equal(threadOf(await play(world, resumed, {}, A.length)), thread);
  const [first, ...rest] = await world.words(thread);
  assert.deepEqual([first.endsWith("Fix the build."), rest], [true, wordsOf(resumed).slice(1)]);
});

for (const dialect of DIALECTS) {
  throughBoth(`${dialect}: results that come only with a side request are stored`, { dialect }, async (world) => {
    await play(world, A.slice(0, 4), BY_ID);
    await world.ask([...A.slice(0, 5), user("Summarise this.")], answer("Read."), { ...BY_ID, tools: false });
    await play(world, [A[0], user("A summary: two files were read."), answer("Done.")], BY_ID);
    assert.equal((await (await world.session("s1")).search("The file a2")).hits.length, 1);
  });
}

throughBoth("a title that is asked for first does not take the thread", { dialect: "openai-chat" }, async (world) => {
  for (const headers of [
    { "x-opencode-session-id": "ses_1" },
    { "x-session-id": "ses_2" },
    { "x-turnlog-thread": "ses_3" },
  ]) {
    await world.ask([user("Generate a title."), A[0]], answer("Build fix"), {
      headers,
      tools: false,
      system: "Write titles.",
    });
    await play(world, A, { headers });
  }
  await assertThreads(world, ["ses_1", A], ["ses_2", A], ["ses_3", A]);
});

throughBoth("sub-agents under their parent's id get threads of their own", {}, async (world) => {
  await play(world, A.slice(0, 2), BY_ID);
  const children = [run("x", "Look at the tests."), run("y", "Look at the docs.")];
  const threads = await interleave(world, children, BY_ID);
  await play(world, A, BY_ID, 2);
  await assertThreads(world, ["s1", A], ...children.map((history, at) => [threads[at], history]));
  assert.deepEqual(
    (await world.log.list({}, { roots: true })).sessions.map(({ address }) => address.thread),
    ["s1"],
  );
});

throughBoth("with an id, an edit rewinds the thread", {}, async (world) => {
  await play(world, [...A, user("Now test."), ...step("t"), answer("Tested.")], BY_ID);
  const edited = [...A, user("Now lint."), answer("Linted.")];
  await play(world, edited, BY_ID, A.length);
  await assertThreads(world, ["s1", edited]);
});

throughBoth("the client's own compaction is an entry, and what it covers is still found", {}, async (world) => {
  await play(world, A.slice(0, 6), BY_ID);
  const after = [A[0], user("A summary: three files were read."), ...step("d"), answer("Done.")];
  const outcomes = await play(world, after, BY_ID);
  assert.ok(outcomes.every(({ thread, isUnchanged }) => thread === "s1" && isUnchanged));
  assert.deepEqual(await world.words("s1"), wordsOf([...A.slice(0, 6), ...after.slice(1)]));
  assert.equal((await (await world.session("s1")).search("The file a1")).hits.length, 1);
  assert.deepEqual(
    (await world.entries("s1")).flatMap(({ type }) => (/compaction|rewind/.test(type) ? type : [])),
    ["compaction"],
  );
});

throughBoth("requests that race in one thread each send their own question", { window: 4000 }, async (world) => {
  const long = Array.from({ length: 12 }, (_, at) => step(`f${at}`, "A long line. ".repeat(100))).flat();
  const history = [A[0], ...long, answer("Read.")];
  await play(world, history, BY_ID);
  const questions = ["One?", "Two?", "Three?", "Four?"];
  await Promise.all(questions.map((text) => world.ask([...history, user(text)], answer(text), BY_ID)));
  const asked = world.provider.requests
    .slice(-4)
    .map(({ headers, messages }) => [JSON.parse(headers["x-reply"]).text, messages.at(-1).text]);
  assert.deepEqual(asked.toSorted(), questions.map((text) => [text, text]).toSorted());
});

// The provider has sent its last event and keeps the stream open, so the reply is not stored when the client goes on.
throughBoth("a request that overtakes the last reply doubles no step", {}, async (world) => {
  const first = await world.open(A.slice(0, 1), { ...A[1], linger: 400 });
  const reader = first.response.body.getReader();
  for (let text = ""; !text.includes("message_stop");) text += Buffer.from((await reader.read()).value);
  const thread = threadOf(await play(world, A, {}, 2));
  while (!(await reader.read()).done);
  await assertThreads(world, [thread, A]);
  assert.equal((await (await world.session(thread)).usage()).total.requests, 4);
});

throughBoth(
  "a client that rewords its last message each time stays in one thread",
  { dialect: "openai-chat" },
  async (world) => {
    const history = [user("Hello."), answer("Hello to you.")];
    await play(world, history);
    for (let turn = 0; turn < 4; turn++) {
      await world.ask([...history, user(`Question ${turn}. (It is 10:0${turn}.)`)], answer(`Answer ${turn}.`));
      history.push(user(`Question ${turn}.`), answer(`Answer ${turn}.`));
    }
    const [thread] = await world.threads();
    await assertThreads(world, [thread, history.with(-2, user("Question 3. (It is 10:03.)"))]);
  },
);

throughBoth("a thread that was deleted begins again", {}, async (world) => {
  await play(world, A.slice(0, 4), BY_ID);
  await world.log.delete("s1");
  await play(world, A, BY_ID, 4);
  await assertThreads(world, ["s1", A]);
});

throughBoth(
  "parameters that change with each request are not recorded",
  { dialect: "openai-responses" },
  async (world) => {
    for (const [at, said] of A.entries()) {
      if (said.calls)
        await world.ask(A.slice(0, at), said, {
          ...BY_ID,
          fields: { client_metadata: { turn: `turn-${at}` }, temperature: at / 10 },
        });
    }
    const settings = (await world.entries("s1")).filter(({ type }) => type === "settings");
    assert.deepEqual(settings.flatMap(({ body }) => Object.keys(body)).toSorted(), [
      "dialect",
      "model",
      "system",
      "tools",
    ]);
  },
);

throughBoth(
  "a reply with several calls is matched whatever the client makes of it",
  { dialect: "openai-responses" },
  async (world) => {
    const history = [
      user("Look."),
      reads("a", "b"),
      resultsOf(reads("a", "b")),
      answer("Seen."),
      user("Good."),
      answer("Yes."),
    ];
    const thread = threadOf(
      await play(world, history, { habits: { reorders: true, pads: true, forgetsReasoning: true } }),
    );
    await assertThreads(world, [thread, history]);
  },
);

throughBoth("a client that asks itself the same question at each compaction stays in its thread", {}, async (world) => {
  await play(world, A, BY_ID);
  for (const name of ["b", "c"]) {
    const after = [user("What did we do so far?"), answer(`All before ${name}.`), ...run(name, "Continue.")];
    assert.equal(threadOf(await play(world, after, BY_ID, 2)), "s1");
  }
  assert.equal((await world.words("s1")).filter((text) => text.startsWith("Reading")).length, 9);
});
