// What a session learns from a refusal, and what it keeps when it goes to another provider and back.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assistant, bodyTextOf, CLAUDE, failsWith, filler, openSession, response, user } from "../support/sessions.mjs";

const GPT = { dialect: "openai-chat", model: "gpt-5" };
const chatAnswer = (content, choice) => ({ choices: [{ message: assistant(content), ...choice }] });
const picture = (name) =>
  user([
    { type: "image", source: { type: "url", url: `https://example.test/${name}.png` } },
    { type: "text", text: "Look." },
  ]);
const picturesIn = (request) =>
  Array.from(bodyTextOf(request).matchAll(/"url":"[^"]*\/(\w+)\.png/g), ([, name]) => name);

/** A model that refuses with the words that `complaint(request)` gives, if any. `accepted` is what it last took. */
function provider(complaint) {
  const call = (request) => {
    const message = complaint(request);
    if (message) throw Object.assign(new Error(message), { status: 400 });
    call.accepted = request;
    return response("Seen.");
  };
  return call;
}

const cannotFetch = (names) => (request) => {
  const name = picturesIn(request).find((own) => names.includes(own));
  return name && `Error while downloading https://example.test/${name}.png.`;
};
const overThree = (words) => (request) => picturesIn(request).length > 3 && words;

for (const [refusal, complaint, left] of [
  ["one link has expired", cannotFetch("b"), "acde"],
  ["two links have expired", cannotFetch("ab"), "cde"],
  ["most links have expired", cannotFetch("abcd"), ""],
  ["the newest is unreadable", (request) => picturesIn(request).includes("e") && "Could not process image", "abcd"],
  ["the model cannot see", (request) => picturesIn(request).length > 0 && "Image input is not supported", ""],
  ["it takes three", overThree("Too many images provided. This model supports up to 3 images"), "cde"],
  ["it takes fewer, and does not say how many", overThree("Too many images in request"), "cde"],
]) {
  test(`only that model goes without some images if ${refusal}`, async () => {
    const { log, session } = await openSession();
    await session.append([..."abcd"].map(picture));
    await session.send(provider(() => false));
    await session.append(picture("e"));
    const call = provider(complaint);
    await session.send(call);
    assert.equal(picturesIn(call.accepted).join(""), left);

    const long = "word ".repeat(20_000);
    for (const handle of [session, await log.open("thread")]) {
      const next = await handle.prepare({ say: long, dryRun: true });
      assert.deepEqual([picturesIn(next).join(""), bodyTextOf(next).includes(long)], [left, true]);
      assert.equal(picturesIn(await handle.prepare({ ...GPT, say: "And you?", dryRun: true })).join(""), "abcde");
    }
  });
}

test("an overflow with no figures is mended though the system prompt is most of the request", async () => {
  const system = "Follow this rule closely. ".repeat(4000);
  const { session } = await openSession({ system, compaction: { summarizer: false } });
  await session.append([...filler(40), user("Go on.")]);
  const { tokens } = await session.prepare();
  const call = provider((request) => request.tokens >= tokens && "Your input exceeds the context window.");
  assert.equal((await session.send(call)).text, "Seen.");
});

test("a limit on bytes is not recorded if it would leave next to no room", async () => {
  const { session } = await openSession({ system: "Follow this rule closely. ".repeat(4000) });
  await session.append([...filler(40), user("Go on.")]);
  assert.deepEqual(await session.recover({ status: 413, message: "Too large" }), {
    kind: "too_many_bytes",
    retry: false,
  });
});

test("a link that begins like the refused one stays, and each guess at a number of images sends fewer", async () => {
  const { session } = await openSession();
  const link = (url) => user([{ type: "image", source: { type: "url", url } }]);
  await session.append(Array.from({ length: 30 }, (_, at) => link(`https://example.test/${at}`)));
  const counts = [];
  for (const message of ["Unable to download https://example.test/12.", ...Array(5).fill("Too many images")]) {
    await session.recover({ status: 400, message }, { request: await session.prepare() });
    counts.push(bodyTextOf(await session.prepare()).match(/"url":/g).length);
  }
  assert.ok(counts[0] === 29 && counts.every((count, at) => at === 0 || count < counts[at - 1]), `${counts}`);
  assert.deepEqual((await session.entries({ type: "remedy" })).entries[0].body.from, 3 + 12);
});

test("`say` is stored once when its failed call is made again, and twice when it is said twice", async () => {
  const { session } = await openSession();
  const throttled = provider(() => "Rate limit reached");
  for (const _ of [1, 2]) await failsWith("provider_error", session.send(throttled, { say: "Pay 5." }));
  const call = provider(() => false);
  for (const _ of [1, 2]) await session.send(call, { say: "Pay 5." });
  const roles = call.accepted.params.messages.map(({ role }) => role);
  assert.deepEqual(roles, ["user", "assistant", "user"]);

  for (const [options, status] of [
    [{}, "completed"],
    [{ audience: "model" }, "failed"],
  ]) {
    await session.append(user("Yes."), options);
    await session.endTurn(status);
    const { messages } = (await session.prepare({ say: "Yes." })).params;
    assert.deepEqual(messages.slice(-2), [user("Yes."), user("Yes.")]);
  }
});

test("a provider's own settings come back with its dialect", async () => {
  const own = { extra: { store: false }, issuer: "azure" };
  const { log, session } = await openSession({ ...GPT, ...own });
  const away = await session.prepare({ ...CLAUDE, extra: { top_k: 3 }, say: "Hello." });
  assert.deepEqual([away.params.store, away.params.top_k], [undefined, 3]);
  assert.deepEqual((await session.stats()).settings, { ...CLAUDE, extra: { top_k: 3 } });

  const reopened = await log.open("thread", GPT);
  assert.deepEqual((await reopened.stats()).settings, { ...GPT, ...own });
  assert.equal((await reopened.prepare(CLAUDE)).params.top_k, 3);
  assert.deepEqual((await reopened.prepare({ ...GPT, extra: { seed: 1 } })).params.store, undefined);
});

test("a summary request keeps the session's word on data handling, unless it goes to another provider", async () => {
  const extra = { store: false, tool_choice: "required" };
  for (const [summarizer, store] of [
    [undefined, false],
    [{ model: "gpt-5-mini" }, false],
    [{ extra: { store: true } }, true],
    [{ model: "mistral-large-latest", window: 100_000 }, undefined],
  ]) {
    const asked = [];
    const summarize = ({ params }) => (asked.push([params.store, params.tool_choice]), "They talked.");
    const { session } = await openSession({ ...GPT, extra, summarize, compaction: { summarizer, keepTokens: 100 } });
    await session.append([...filler(20), user("Go on."), assistant("Yes.")]);
    await session.compact();
    assert.deepEqual(asked, [[store, undefined]]);
  }
});

test("a stray 413 for a small request limits only the retry", async () => {
  const { session } = await openSession();
  await session.append(filler(10));
  let calls = 0;
  await session.send(
    ({ purpose }) => {
      if (purpose === "turn" && calls++ === 0) throw Object.assign(new Error("Entity Too Large"), { status: 413 });
      return response("Fine.");
    },
    { say: "Go on." },
  );
  const long = "word ".repeat(4000);
  assert.ok(bodyTextOf(await session.prepare({ say: long, dryRun: true })).includes(long));
  await session.rewind(0);
  assert.ok(bodyTextOf(await session.prepare({ say: long, dryRun: true })).includes(long));
});

test("a reference to a tool that is not declared is sent as text", async () => {
  const found = (name) => ({ type: "tool_reference", tool_name: name });
  const history = [
    user("Find a tool."),
    assistant([{ type: "tool_use", id: "c1", name: "search", input: {} }]),
    user([{ type: "tool_result", tool_use_id: "c1", content: [found("search"), found("fetch")] }]),
  ];
  const references = (request) => bodyTextOf(request).split("tool_reference").length - 1;
  const { session } = await openSession({ tools: [{ name: "search" }] });
  await session.append(history);
  assert.equal(references(await session.prepare()), 1);

  const { session: bare } = await openSession();
  await bare.append(history);
  assert.equal(references(await bare.prepare()), 2);
  const complaint = (request) => references(request) > 0 && "Tool reference 'fetch' not found in available tools";
  assert.equal((await bare.send(provider(complaint))).text, "Seen.");
});

test("a 400 with no body shrinks the context only if a smaller request gets through", async () => {
  const { session } = await openSession({ ...GPT, compaction: { summarizer: false } });
  await session.append(filler(200), { dialect: "anthropic" });
  const outage = provider(() => "400 status code (no body)");
  for (const say of ["One.", "Two."]) await failsWith("provider_error", session.send(outage, { say }));
  assert.equal((await session.stats()).compactions, 0);

  const overflow = provider(({ tokens }) => tokens > 12_000 && "400 status code (no body)");
  await session.send((request) => overflow(request) && chatAnswer("Seen."), { say: "Three." });
  assert.equal((await session.stats()).compactions, 1);
});

test("a field that is refused in every message is mended in one `send`", async () => {
  const { session } = await openSession();
  const marked = assistant([{ type: "text", text: "Hi.", novel: true }]);
  await session.append(Array.from({ length: 12 }, () => [user("Hello."), marked]).flat());
  const complaint = ({ params }) => {
    const at = params.messages.findIndex(({ content }) => content[0].novel);
    return at >= 0 && `messages.${at}.content.0.novel: Extra inputs are not permitted`;
  };
  assert.equal((await session.send(provider(complaint), { say: "Go on." })).text, "Seen.");
});

const NO_ROOM = "model_context_window_exceeded";

for (const [form, settings, refusal, answer] of [
  ["Anthropic's stop reason", CLAUDE, { ...response([]), stop_reason: NO_ROOM }, response("Seen.")],
  ["a finish reason", GPT, chatAnswer("", { finish_reason: NO_ROOM }), chatAnswer("Seen.")],
  ["a choice's error", GPT, chatAnswer("", { error: { message: "Prompt too long" } }), chatAnswer("Seen.")],
]) {
  test(`an overflow under the status 200 is mended: ${form}`, async () => {
    const { session } = await openSession(settings);
    await session.append(filler(100), { dialect: "anthropic" });
    const call = ({ purpose, tokens }) => (purpose === "turn" && tokens > 8000 ? refusal : answer);
    assert.equal((await session.send(call, { say: "Go on." })).text, "Seen.");
  });
}
