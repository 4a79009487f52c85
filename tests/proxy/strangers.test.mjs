// Users of one app whose conversations begin alike, and whose client sends no id.
import assert from "node:assert/strict";
import { test } from "node:test";
import { memoryStore, Turnlog } from "turnlog";
import { turnlogFetch } from "turnlog/fetch";
import { startProvider } from "../support/provider/index.mjs";
import { randomOf } from "../support/random-sessions.mjs";
import { gate } from "../support/sessions.mjs";
import { answer, step, user, wordsOf } from "./histories.mjs";
import { asksForSummary, play, throughBoth } from "./relays.mjs";

const NAMES = ["Alice", "Bob", "Caroline"];
const COUNTED_ID = "functions.read:0";
const [FIXED_ID, NEXT_FIXED_ID] = ["call_load_profile_0001", "call_load_profile_0002"];
const loads = (id) => ({ calls: [{ id, name: "read", input: { path: "profile" } }] });
const loaded = (id, text) => ({ results: [{ id, name: "read", text }] });
/** The app writes the call into the history, and the model is not asked for it. */
const canned = (id, text) => [{ ...loads(id), isCanned: true }, loaded(id, text)];

/** Each is the same for every user, but for what the model was given besides their words. */
const OPENINGS = {
  "a result": (note) => [user("Hi"), loads(COUNTED_ID), loaded(COUNTED_ID, note), answer("Loaded.")],
  "the result of a call whose long id they share": (note) => [
    user("Hi"),
    loads(FIXED_ID),
    loaded(FIXED_ID, note),
    answer("Loaded."),
  ],
  "the result of a call that the app wrote": (note) => [user("Hi"), ...canned(FIXED_ID, note), answer("Loaded.")],
  "a result before a call that the app wrote": (note) => [
    user("Hi"),
    ...canned(FIXED_ID, note),
    ...canned(NEXT_FIXED_ID, "No news."),
    answer("Loaded."),
  ],
  "the context before an example": (note) => [
    user("Hi", `<environment_context>${note}</environment_context>`),
    ...canned(FIXED_ID, "The handbook."),
    answer("Hello!"),
  ],
  "a reminder in a result": (note) => [
    user("Hi"),
    ...canned(FIXED_ID, `Done.\n<system-reminder>${note}</system-reminder>`),
    answer("Loaded."),
  ],
  "a system message": (note) => [user("Hi"), { system: note }, answer("Hello!")],
  "a reminder": (note) => [
    user("Hi"),
    answer("Hello!"),
    user("Well?", `<system-reminder>${note}</system-reminder>`),
    answer("Yes."),
  ],
};
const talk = (name) =>
  [0, 1, 2, 3, 4, 5].flatMap((at) => [
    user(`${name} asks ${at}. ${"Say more. ".repeat(200).trim()}`),
    answer(`Answer ${at}.`),
  ]);

for (const [what, opening] of Object.entries(OPENINGS)) {
  for (const seed of [1, 2, 3, 4]) {
    const options = { dialect: what === "a result" && seed > 1 ? "gemini" : "openai-chat", window: 3000 };
    throughBoth(`users who differ only in ${what} never get each other's, in order ${seed}`, options, async (world) => {
      const random = randomOf(seed);
      const users = NAMES.map((name) => ({
        name,
        history: [...opening(`${name} `.repeat(name.length ** 2) + "has cleared..."), ...talk(name)],
        at: 0,
      }));
      for (let left = users; left.length > 0; left = users.filter(({ history, at }) => at < history.length)) {
        const own = random.pick(left);
        while (!own.history[own.at].calls || own.history[own.at].isCanned) own.at++;
        if (random.chance(10)) await world.restart();
        const headers = { "x-user": own.name };
        own.thread = (await world.ask(own.history.slice(0, own.at), own.history[own.at++], { headers })).thread;
      }
      assert.ok(world.provider.requests.some(asksForSummary));
      for (const { headers, bytes } of world.provider.requests) {
        assert.deepEqual(
          NAMES.filter((name) => name !== headers["x-user"] && bytes.includes(name)),
          [],
        );
      }
      for (const { name, thread } of users) {
        const stored = await world.log.export(thread);
        assert.deepEqual(
          NAMES.filter((other) => stored.includes(other)),
          [name],
        );
        assert.deepEqual((await world.words(thread)).slice(-12), wordsOf(talk(name)));
      }
    });
  }
}

const EXAMPLES = [user("2 + 2?"), answer("It is four."), user("3 + 3?"), answer("It is six.")];
const ownCall = (name) => [
  loads(`call_of_the_provider_${name.length}`),
  loaded(`call_of_the_provider_${name.length}`, name),
];

/** Each gives what a user sends for their history so far, and how. */
const HABITS = {
  "keep the app's examples and their newest messages": {
    opening: () => EXAMPLES,
    send: (history) => [history.length > 9 ? [...EXAMPLES, ...history.slice(-5)] : history],
  },
  "have prompts of their own before the app's examples": {
    opening: () => EXAMPLES,
    send: (history, name) => [history, { system: `You help ${name}.` }],
  },
  "change their model after one call": {
    opening: (name) => [user("Hi"), ...ownCall(name), answer("Loaded.")],
    send: (history, name) => [history, history.length > 3 && name === "Bob" ? { model: "gpt-4o-mini" } : {}],
  },
};

for (const [habit, { opening, send }] of Object.entries(HABITS)) {
  throughBoth(`users who ${habit} stay apart`, { dialect: "openai-chat", window: 3000 }, async (world) => {
    const threads = {};
    for (let at = 1; at < 16; at += 2) {
      for (const name of NAMES.toReversed()) {
        const history = [...opening(name), ...talk(name)];
        if (EXAMPLES.includes(history[at])) continue;
        const [sent, how] = send(history.slice(0, at), name);
        threads[name] = (await world.ask(sent, history[at], { ...how, headers: { "x-user": name } })).thread;
      }
    }
    const named = (text) => NAMES.filter((name) => text.includes(name));
    for (const { headers, bytes } of world.provider.requests)
      assert.deepEqual(named(bytes.toString().replaceAll(headers["x-user"], "")), []);
    for (const name of NAMES) {
      assert.deepEqual(named(await world.log.export(threads[name])), [name]);
      assert.deepEqual((await world.words(threads[name])).slice(-12), wordsOf(talk(name)));
    }
  });
}

throughBoth("one question for another prompt, model or user is no retry", { dialect: "openai-chat" }, async (world) => {
  const HOWS = [{}, { system: "Translate." }, { model: "gpt-4o-mini" }, { fields: { user: "u2" } }];
  for (const [at, how] of HOWS.entries()) {
    const { thread } = await world.ask([user("Good day")], answer(`Answer ${at}.`), how);
    assert.deepEqual(await world.words(thread), ["Good day", `Answer ${at}.`]);
  }
  assert.equal((await world.threads()).length, HOWS.length);
});

throughBoth("a question that was not answered stays, when another comes in its place", {}, async (world) => {
  const opening = [user("Hi"), answer("Hello!")];
  await play(world, opening);
  const failed = await world.ask([...opening, user("One?")], { error: { status: 529, message: "Overloaded" } });
  const other = await world.ask([...opening, user("Two?")], answer("Two."));
  assert.deepEqual(await world.words(failed.thread), ["Hi", "Hello!", "One?"]);
  assert.deepEqual(await world.words(other.thread), ["Hi", "Hello!", "Two?", "Two."]);
});

test("the first requests to a new turnlogFetch, all at once, get a thread each", async (t) => {
  const held = gate();
  const provider = await startProvider(({ headers }) => ({ text: `Hello, ${headers["x-user"]}.`, hold: held }));
  t.after(provider.close);
  const relay = turnlogFetch(new Turnlog({ store: memoryStore() }));
  const body = JSON.stringify({ model: "gpt-4o", stream: true, messages: [{ role: "user", content: "Hi" }] });
  const ask = (name) =>
    relay(`${provider.url}/v1/chat/completions`, { method: "POST", headers: { "x-user": name }, body });
  const responses = await Promise.all(NAMES.map(ask));
  await Promise.all(responses.map((response) => response.body.cancel()));
  assert.equal(new Set(responses.map(({ headers }) => headers.get("x-turnlog-thread"))).size, NAMES.length);
});

throughBoth("a user whose window slides is not taken for another with the same last turn", {}, async (world) => {
  const chatOf = (name) => [
    user(`I am ${name}.`),
    answer("Hello."),
    user("When?"),
    answer("At 9."),
    user(`Book ${name}.`),
    answer("Done."),
  ];
  const ask = (name, at) =>
    world.ask(chatOf(name).slice(0, at).slice(-3), chatOf(name)[at], { fields: { metadata: { user_id: name } } });
  for (const at of [1, 3]) for (const name of ["Bob", "Alice"]) await ask(name, at);
  for (const name of ["Bob", "Alice"])
    assert.deepEqual(await world.words((await ask(name, 5)).thread), wordsOf(chatOf(name)));
});

for (const placeholder of ["[output expired]", ""]) {
  throughBoth(
    `one user whose old results become "${placeholder}" keeps one thread`,
    { dialect: "gemini" },
    async (world) => {
      const history = [user("Read."), ...[..."abcde"].flatMap((name) => step(name)), answer("Read.")];
      const expire = (said) =>
        said.results ? { results: said.results.map((own) => ({ ...own, text: placeholder })) } : said;
      for (let at = 1; at < history.length; at += 2)
        await world.ask([...history.slice(0, at - 1).map(expire), history[at - 1]], history[at]);
      const threads = await world.threads();
      assert.deepEqual([threads.length, await world.words(threads[0])], [1, wordsOf(history)]);
    },
  );
}

throughBoth("a call's id proves a retry whose reminder is new", { dialect: "openai-chat" }, async (world) => {
  const history = [user("Read."), ...step("a-file-with-a-long-name")];
  await play(world, history);
  for (const left of [2, 1]) await world.ask([...history, { system: `Attempts left: ${left}.` }], answer("Read."));
  assert.equal((await world.threads()).length, 1);
});
