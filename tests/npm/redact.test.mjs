import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { memoryStore, Turnlog } from "turnlog";
import { seeded } from "../stores/support/logs.mjs";
import { modelCalls, MODELS } from "../support/clients.mjs";
import { root } from "../support/environment.mjs";
import { everythingOf, IMAGE, piecesIn, plant, PNG, SECRET } from "../support/erasure.mjs";
import { HTTP_DIALECTS, startProvider } from "../support/provider/index.mjs";
import { assistant, bodyOf, bodyTextOf, CLAUDE, failsWith, filler, gate } from "../support/sessions.mjs";
import { openSession, response, textsOf, toolUse, user } from "../support/sessions.mjs";

const KEY = "Kx9mQ2vL7pR4tW8nB5yH3dF6";
const entriesOf = async (session) => (await session.entries({ limit: 10_000 })).entries;
const codesOf = (text, escape) => Array.from(text, (character) => escape(character.codePointAt(0))).join("");
const unitsOf = (text) => text.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** What a user's message with `text` is after a redaction of `secret`. */
async function redacted(text, secret, options) {
  const { session } = await openSession();
  await session.append(user(text));
  await session.redact({ text: secret }, options);
  return (await textsOf(session))[0];
}

test("a planted secret goes from every entry, and the address, seqs, ids and times stay", async () => {
  const log = new Turnlog({ store: memoryStore() });
  const session = await plant(log);
  const [before, listed] = [await entriesOf(session), await log.list()];
  const { entries } = await session.redact({ text: SECRET });

  const after = await entriesOf(session);
  const places = (all) => all.map(({ seq, id, time, type }) => [seq, id, time, type]);
  assert.deepEqual(places(after.slice(0, -1)), places(before));
  const holders = before.filter((entry) => piecesIn(JSON.stringify(entry)).length > 0).map(({ seq }) => seq);
  assert.deepEqual(entries, holders);
  for (const entry of before.filter(({ seq }) => !holders.includes(seq))) assert.deepEqual(after[entry.seq - 1], entry);
  assert.deepEqual([after.at(-1).type, after.at(-1).body], ["redaction", { entries }]);
  assert.notDeepEqual(piecesIn(await log.export("fork")), []);

  assert.deepEqual(
    (await log.redact({}, { text: SECRET })).sessions.map(({ address }) => address),
    [{ thread: "fork" }],
  );
  for (const thread of ["thread", "fork"]) assert.deepEqual(piecesIn(await everythingOf(log, thread)), []);
  const times = ({ sessions }) => sessions.map(({ address, time }) => [address, time]);
  assert.deepEqual(times(await log.list()), times(listed));
  assert.ok((await log.export("thread")).includes(PNG));
  assert.deepEqual(await session.redact({ text: SECRET }), { entries: [] });
  assert.equal((await entriesOf(session)).length, after.length);
});

describe("it is found however it is escaped", () => {
  const secret = 'p@ss "wörd"/😀\\9 <x>&y\nline two';
  const json = (text) => JSON.stringify(text).slice(1, -1);
  const escapes = {
    "not at all": (text) => text,
    "as JSON": json,
    "as JSON three times": (text) => json(json(json(text))),
    "as Python's and PHP's JSON": (text) =>
      json(text)
        .replace(/[^ -~]+/g, unitsOf)
        .replaceAll("/", "\\/"),
    "wholly in \\u": unitsOf,
    "in a URL": encodeURIComponent,
    "in a URL within a URL": (text) => encodeURIComponent(encodeURIComponent(text)),
    "in a form": (text) => new URLSearchParams({ a: text }).toString().slice(2),
    "as JSON in a URL": (text) => encodeURIComponent(json(text)),
    "in HTML": (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll('"', "&quot;"),
    "in HTML's numbers": (text) => codesOf(text, (code) => `&#x${code.toString(16)};`),
    "for a shell": (text) => text.replace(/[ "\\<>&]/g, "\\$&"),
    "as Python's bytes": (text) => Buffer.from(text).toString("hex").replace(/../g, "\\x$&"),
    "for SQL and CSV": (text) => text.replace(/["']/g, "$&$&"),
    "in a shell's quotation marks": (text) => text.replaceAll('"', `"'"'"`),
    "in Git's octal": (text) =>
      text.replace(/[^\n -~]+/g, (run) => [...Buffer.from(run)].map((byte) => `\\${byte.toString(8)}`).join("")),
    "with Windows' line ends and an indent": (text) => text.replace("\n", "\r\n    "),
  };
  for (const [name, escape] of Object.entries(escapes)) {
    test(name, async () =>
      assert.equal(await redacted(`Before ${escape(secret)}, after.`, secret), "Before [redacted], after."),
    );
  }

  test("seeded secrets, with two escapes one within the other", async () => {
    const [below, all] = [seeded(18), Object.values(escapes)];
    const alphabet = [..."abnrtuxAZ019 \"/é😀-_=<&'"];
    for (let round = 0; round < 300; round++) {
      const own = `k${Array.from({ length: 8 + below(20) }, () => alphabet[below(alphabet.length)]).join("")}k`;
      const escaped = [json, encodeURIComponent][below(2)](all[below(all.length)](own));
      assert.equal(await redacted(`(${escaped})`, own, { with: "#" }), "(#)", `${own} as ${escaped}`);
    }
  });

  for (const [text, secret, expected] of [
    ["C:\\name1234 and name1234", "name1234", "C:\\# and #"],
    ["tel:\n  +14155552671 invoice 14155552671", "+14155552671", "tel:\n  # invoice 14155552671"],
    ["my \x1b[01;31m\x1b[Khunter\x1b[m\x1b[K22 is", "my hunter22", "# is"],
    [
      "  1→first line\n  2→\n  3→  second line, and more",
      "first line\n\nsecond line",
      "  1→#\n  2→\n  3→  #, and more",
    ],
    ["> first line\n> another line", "first line\nsecond line", "> first line\n> another line"],
    [`2→${KEY}${KEY}\n3→${KEY}x${KEY}\n[cut]`, `BEGIN\n${KEY}${KEY}\n${KEY}x${KEY}\nEND`, "2→#\n3→#\n[cut]"],
    ["abababab abab", "ababab", "#ab abab"],
    ["Hunter22 hunter22", "hunter22\r\n", "Hunter22 #"],
    ["我叫张伟，你好", "张伟", "我叫#，你好"],
    ["4111\u00a01111\u00a01111", "4111 1111 1111", "#"],
    ["100% \\ &# \\u12 %zz secret1\\", "secret1", "100% \\ &# \\u12 %zz #\\"],
  ]) {
    test(`${JSON.stringify(text)} becomes ${expected}`, async () => {
      assert.equal(await redacted(text, secret, { with: "#" }), expected);
    });
  }
});

describe("a digest that has clipped it keeps none of it", () => {
  const long = `${KEY}-${[...KEY].toReversed().join("")}`.toLowerCase();
  const stories = {
    "a command": (pad) => [
      assistant([toolUse("c", "bash", { command: `curl ${"x ".repeat(pad / 2)}=${long} ${"y ".repeat(200)}` })]),
      result("ok"),
    ],
    "a failure": (pad) => [
      assistant([toolUse("c", "bash", { command: "make" })]),
      result(`Error: ${"x ".repeat(pad / 2)}${long} ${"y ".repeat(200)}`, true),
    ],
    "an output": (pad) => [
      assistant([toolUse("c", "lookup")]),
      result(`${"x ".repeat(pad / 2)}${long} ${"y ".repeat(200)}`),
    ],
  };
  const result = (content, is_error) => user([{ type: "tool_result", tool_use_id: "c", content, is_error }]);
  for (const [name, story] of Object.entries(stories)) {
    test(name, async () => {
      let clipped = 0;
      for (let pad = 40; pad < 160; pad += 3) {
        const { session, log } = await openSession();
        await session.append([user("Go."), ...story(pad), assistant("Done. ".repeat(3000)), ...filler(1)]);
        const { text } = await session.compact();
        clipped += !text.includes(long) && piecesIn(text, long).length > 0;
        await session.redact({ text: long });
        assert.deepEqual(piecesIn(await everythingOf(log, "thread"), long), [], text);
      }
      assert.ok(clipped > 0);
    });
  }

  test("a title, a search's excerpt, and an answer in two parts", async () => {
    const { session, log } = await openSession({ recall: true });
    await session.setTitle(`My key is ${long.slice(0, 20)}`);
    await session.append(user(`The marker ${"filler ".repeat(20)}${long} ends it.`));
    await session.append(assistant([long.slice(0, 15), long.slice(15)].map((text) => ({ type: "text", text }))));
    const { calls } = await session.send(() => response([toolUse("c", "history_search", { text: "marker" })]), {
      say: "Find it.",
    });
    await session.runTools(calls);
    assert.equal((await session.redact({ text: long })).entries.length, 4);
    assert.deepEqual(piecesIn(await everythingOf(log, "thread"), long), []);
  });

  test("both ends of a page that the model has read", async () => {
    const { session, log } = await openSession({ recall: true });
    const { seq } = await session.append(user(`${"x ".repeat(3990)}${long} and more.`));
    const reads = [0, 8000].map((offset) => toolUse(`c${offset}`, "history_read", { seq, offset }));
    await session.runTools((await session.send(() => response(reads))).calls);
    assert.equal((await session.redact({ text: long })).entries.length, 3);
    assert.deepEqual(piecesIn(await everythingOf(log, "thread"), long), []);
  });

  for (const size of [1, 3, 20]) {
    test(`amendments that streamed it into a row, ${size} characters at a time`, async () => {
      const { session } = await openSession();
      const { seq } = await session.append(assistant("Keys: "));
      for (const append of `é ${KEY} and ${KEY}.`.match(new RegExp(`.{1,${size}}`, "g")))
        await session.amend(seq, { append });
      await session.redact({ text: KEY });
      assert.deepEqual(await textsOf(session), ["Keys: é [redacted] and [redacted]."]);
    });
  }

  test("a session that never held the text keeps what resembles it", async () => {
    const { session } = await openSession();
    await session.setTitle("the door code is");
    assert.deepEqual(await session.redact({ text: "the door code is 7391" }), { entries: [] });
  });
});

describe("the session stays valid", () => {
  for (const dialect of HTTP_DIALECTS) {
    for (const what of ["text", "target"]) {
      test(`${dialect}: after a redaction by ${what} in mid-turn`, async (t) => {
        const call = { name: "pay", input: { key: KEY, [KEY]: 1, card: 4111111111111111 } };
        const script = [{ reasoning: `I need ${KEY}.`, text: `Using ${KEY}.`, calls: [call] }, "Paid.", "Bye."];
        const provider = await startProvider(script);
        t.after(provider.close);
        const tools = [{ name: "pay", parameters: { type: "object" }, run: (input) => ({ echo: input }) }];
        const { session, log } = await openSession({ dialect, model: MODELS[dialect], maxOutput: 2000, tools });
        const model = modelCalls(dialect, provider.url).fetch;
        await session.runTools((await session.send(model, { say: `Pay with ${KEY}.` })).calls);
        const messages = (await entriesOf(session)).filter(({ type }) => type === "message");
        const subjects =
          what === "text"
            ? [{ text: KEY }, { text: "4111111111111111" }]
            : messages.map(({ seq }) => ({ target: seq }));
        for (const subject of subjects) await session.redact(subject, { with: 'a "quoted" \\ mark' });

        assert.equal((await session.prepare({ dryRun: true })).report.prefix.reason, "redaction");
        await session.send(model);
        await session.send(model, { say: "Thanks." });
        assert.deepEqual(provider.breaches, []);
        const sent = JSON.stringify(provider.requests.slice(1).map(({ body }) => body));
        assert.doesNotMatch(sent + (await log.export("thread")), new RegExp(`${KEY}|4111111111111111`));
        const mark = 'a "quoted" \\ mark';
        const { input } = provider.requests[1].messages.flatMap(({ calls }) => calls)[0];
        assert.deepEqual(input, what === "text" ? { key: mark, [mark]: 1, card: mark } : {});
      });
    }
  }

  test("changed reasoning is left out, and other reasoning stays", async () => {
    const thought = (thinking) => ({ type: "thinking", thinking, signature: `c2ln${thinking.length}` });
    const { session } = await openSession();
    await session.send(() => response([thought("Plain."), toolUse("a", "read")]), { say: "Go." });
    await session.send(() => response([thought(`It is ${KEY}.`), toolUse("b", "read")]));
    await session.redact({ text: KEY });
    const blocks = bodyOf(await session.prepare()).messages.flatMap(({ content }) => content);
    assert.deepEqual(
      blocks.filter(({ type }) => type === "thinking"),
      [thought("Plain.")],
    );
  });

  test("a pinned passage stays the same words", async () => {
    const { session } = await openSession();
    const { seq } = await session.append(
      user(`${KEY} ${"Chatter. ".repeat(400)}Never deploy with ${KEY} on Fridays. ${KEY}`),
    );
    await session.pin(seq, { text: `Never deploy with ${KEY} on Fridays.` });
    const { seq: last } = await session.append(filler(3));
    await session.append(user("Undone."));
    await session.rewind(last);
    await session.redact({ text: KEY });
    await session.compact();
    assert.match(
      bodyTextOf(await session.prepare({ say: "Go." })),
      /[^ ]Never deploy with \[redacted\] on Fridays\.[^ ]/,
    );
  });

  test("what must stay is named in a warning", async () => {
    const warnings = [];
    const { session } = await openSession({
      onEvent: ({ type, message }) => type === "warning" && warnings.push(message),
    });
    await session.append([user("Use the assistant."), assistant([toolUse("c", "assistant")])]);
    assert.deepEqual(await session.redact({ text: "assistant" }), { entries: [3], kept: [4] });
    assert.deepEqual(
      (await session.pending()).map(({ name }) => name),
      ["assistant"],
    );
    assert.match(warnings.join(), /still in the entries \[4\]/);
  });

  test("an attached text file is edited, and media whose URL holds the text goes", async () => {
    const file = (text) => ({ type: "file", mediaType: "text/plain", data: Buffer.from(text).toString("base64") });
    const lines = "LOG_LEVEL=debug\n".repeat(200);
    const { session } = await openSession({ dialect: "ai-sdk" });
    const image = { type: "image", image: `https://example.com/a.png?token=${KEY}` };
    await session.append(user([file(`${lines}KEY=${KEY}`), file(KEY), image]));
    await session.redact({ text: KEY });
    const expected = [file(`${lines}KEY=[redacted]`), file("[redacted]"), { type: "text", text: "[redacted]" }];
    assert.deepEqual((await entriesOf(session))[2].body.content, expected);
  });
});

describe("a target", () => {
  test("loses its content, media, amendments and lines in digests, and other messages stay", async () => {
    const { session, log } = await openSession();
    const text = "Hi. My sister Marguerite has been diagnosed with something rare. Tell nobody.";
    await session.append(user([{ type: "text", text }, IMAGE]), { id: "mine", meta: { from: "ward" } });
    await session.amend("mine", { append: "Marguerite" });
    await session.append([assistant("Tell nobody."), ...filler(4)]);
    await session.compact();
    await session.append(filler(4));
    await session.configure({ summarize: () => "A sister Marguerite has been diagnosed. Then came notes." });
    await session.compact();
    await session.redact({ target: "mine" });
    assert.doesNotMatch(await everythingOf(log, "thread"), /Marguerite|diagnosed|ward\b|iVBOR/);
    assert.deepEqual((await textsOf(session)).slice(0, 2), ["[redacted]", "Tell nobody."]);
    assert.match(bodyTextOf(await session.prepare({ say: "Go." })), /Then came notes/);
    assert.deepEqual(await session.redact({ target: "mine" }), { entries: [] });
  });

  const cited = { type: "char_location", cited_text: "dupont", document_index: 0 };
  const tokens = { type: "output_text", text: "dupont", logprobs: [{ token: "dup", bytes: [100, 117, 112] }] };
  for (const [dialect, message] of [
    ["openai-chat", { role: "user", name: "dupont", content: "dupont", metadata: { id: "dupont" } }],
    ["openai-chat", { role: "assistant", content: "dupont", parsed: { name: "dupont" } }],
    ["anthropic", assistant([{ type: "text", text: "So.", citations: [cited] }])],
    [
      "openai-responses",
      { type: "local_shell_call", call_id: "c", action: { command: ["dupont"], env: { dupont: "x" } } },
    ],
    ["openai-responses", { type: "message", role: "assistant", content: [tokens] }],
    ["gemini", { role: "model", parts: [{ codeExecutionResult: { outcome: "OUTCOME_OK", output: "dupont" } }] }],
  ]) {
    test(`loses single words and nested data, as a text does: ${JSON.stringify(message).slice(0, 70)}`, async () => {
      for (const by of ["target", "text"]) {
        const { session, log } = await openSession({ dialect });
        const { seq } = await session.append(message);
        await session.redact(by === "text" ? { text: "dupont" } : { target: seq });
        assert.doesNotMatch(await log.export("thread"), /dupont|"dup"|100,117/);
      }
    });
  }

  test("may have been rewound", async () => {
    const { session, log } = await openSession();
    const { seq } = await session.append(user("swordfish"));
    await session.rewind(0);
    assert.deepEqual(await session.redact({ target: seq }), { entries: [seq] });
    assert.doesNotMatch(await log.export("thread"), /swordfish/);
  });
});

describe("other handles", () => {
  async function twoHandles(settings) {
    const { session, log, store } = await openSession({ system: `Key: ${KEY}` });
    await session.append([user(`It is ${KEY}.`), assistant("Noted."), ...filler(4)]);
    const other = await log.open("thread", settings);
    assert.ok(bodyTextOf(await other.prepare({ say: "Well?" })).includes(KEY));
    return { session, other, log, store };
  }

  test("send nothing of it in their next request, and lose no image that they append", async () => {
    const { session, other } = await twoHandles();
    await session.redact({ text: KEY });
    await other.append(user([IMAGE]));
    const request = await other.prepare();
    for (const sent of [bodyTextOf(request), JSON.stringify(request.params)])
      assert.deepEqual([sent.includes(KEY), sent.includes(PNG)], [false, true]);
  });

  test("drop a summary that was begun before", async () => {
    const [asked, answer] = [gate(), gate()];
    const { session, other, log } = await twoHandles({ summarize: () => (asked.open(), answer) });
    const compacting = other.compact();
    await asked;
    await session.redact({ text: KEY });
    answer.open(`The key is ${KEY}.`);
    assert.equal((await compacting).reason, "superseded");
    assert.ok(!(await log.export("thread")).includes(KEY));
  });

  test("keep an answer that was under way, and followers hear of the redaction", async () => {
    const { session, other } = await twoHandles();
    const following = other.follow({ after: (await entriesOf(other)).length });
    await other.send(async () => (await session.redact({ text: KEY }), response("Here.")));
    const kinds = [];
    for await (const { kind } of following) if (kinds.push(kind) === 2) break;
    assert.deepEqual(kinds, ["redaction", "message"]);
    assert.equal(bodyOf(await other.prepare({ say: "And?" })).messages.at(-2).content[0].text, "Here.");
  });

  test("a dead writer's live text goes, though no entry holds it", async () => {
    const { session, store } = await openSession();
    const address = { thread: "thread", key: '[null,null,"thread"]' };
    const { logId } = await store.read({ address, from: 1, count: 1, maxBytes: 0 });
    await store.put({ address, logId, name: "live-1", value: KEY });
    assert.equal(await store.get({ address, name: "live-1" }), KEY);
    assert.deepEqual(await session.redact({ text: KEY }), { entries: [] });
    assert.equal(await store.get({ address, name: "live-1" }), undefined);
  });
});

describe("a history that is kept elsewhere", () => {
  test("an ephemeral session, and the stored title of one with `history`", async () => {
    const log = new Turnlog({ store: memoryStore() });
    for (const session of [await log.ephemeral(CLAUDE), await log.open("thread", CLAUDE, { history: [user("Hi.")] })]) {
      await session.append(user(KEY));
      await session.setTitle(KEY);
      await session.redact({ text: KEY });
      assert.ok(!JSON.stringify([(await session.prepare()).params, await log.list()]).includes(KEY));
    }
  });

  for (const by of ["session", "log"]) {
    test(`a legacy mirror does not bring it back after ${by}.redact`, async () => {
      let saved = [];
      const legacy = { mirror: true, load: () => saved, save: (_, messages) => void (saved = messages) };
      const { session, log } = await openSession({}, { legacy });
      for (const say of ["One.", KEY]) await session.send(() => response("OK."), { say });
      await (by === "log" ? log.redact({}, { text: KEY }) : session.redact({ text: KEY }));
      assert.equal(JSON.stringify(saved).includes(KEY), by === "log");
      const again = await log.open("thread", CLAUDE, { legacy });
      await again.send(() => response("OK."), { say: "Three." });
      assert.equal((await textsOf(again)).join(" "), "One. OK. [redacted] OK. Three. OK.");
      assert.ok(!JSON.stringify(saved).includes(KEY));
    });
  }
});

test("log.redact keeps to its scope", async () => {
  const log = new Turnlog({ store: memoryStore() });
  const addresses = [{ tenant: "a", workspace: "w" }, { tenant: "a" }, { tenant: "b" }, {}].map((scope) => ({
    ...scope,
    thread: "t",
  }));
  for (const address of addresses) await (await log.open(address, CLAUDE)).append(user(KEY));
  const holders = async () =>
    (await Promise.all(addresses.map((address) => log.export(address)))).map((text) => text.includes(KEY));
  await log.redact({ tenant: "a", workspace: "w" }, { text: KEY });
  assert.deepEqual(await holders(), [false, true, true, true]);
  await failsWith("invalid_address", log.scope({ tenant: "a" }).redact({ tenant: "b" }, { text: KEY }));
  assert.deepEqual(await log.scope({ tenant: "a" }).redact({}, { text: KEY }), {
    sessions: [{ address: addresses[1], entries: [3] }],
    searched: 2,
  });
  assert.deepEqual(await holders(), [false, false, true, true]);
});

test("more changed text than one call of the store takes", async () => {
  const inner = memoryStore();
  let largest = 0;
  const replace = (request) => (
    (largest = Math.max(largest, JSON.stringify(request.records).length)),
    inner.replace(request)
  );
  const { session, log } = await openSession({}, { store: { ...inner, replace } });
  for (let count = 0; count < 12; count++) await session.append(user(`${KEY} ${"word ".repeat(200_000)}`));
  assert.equal((await session.redact({ text: KEY })).entries.length, 12);
  assert.ok(largest < 5e6);
  assert.deepEqual(
    (await log.export("thread")).match(new RegExp(`\\[redacted\\] word|${KEY}`, "g")),
    Array(12).fill("[redacted] word"),
  );
});

test("an export with a redaction imports whole", async () => {
  const log = new Turnlog({ store: memoryStore() });
  await log.import(readFileSync(join(root, "tests/stores/exports/redaction.jsonl")), "thread");
  const session = await log.open("thread");
  assert.deepEqual(await textsOf(session), ["My key is [redacted].", "Noted."]);
  assert.deepEqual((await entriesOf(session)).at(-1).body, { entries: [3] });
});

describe("what is refused changes nothing, and no message repeats the text", () => {
  const { replace: _, ...sixCallbacks } = memoryStore();
  for (const [code, what, options, store] of [
    ["invalid_argument", { text: " 1234 " }],
    ["invalid_argument", {}],
    ["invalid_argument", { text: KEY, target: 3 }],
    ["invalid_argument", { txt: KEY }],
    ["invalid_argument", KEY],
    ["invalid_argument", { text: KEY }, { with: `was ${KEY}` }],
    ["limit_exceeded", { text: KEY }, { with: "x".repeat(101) }],
    ["limit_exceeded", { text: KEY.repeat(50_000) }],
    ["unknown_entry", { target: 99 }],
    ["unknown_entry", { target: 1 }],
    ["missing_store", { text: KEY }, {}, sixCallbacks],
  ]) {
    test(`${code}: ${JSON.stringify([what, options]).slice(0, 80)}`, async () => {
      const { session, log } = await openSession({}, store && { store });
      await session.append(user(`${KEY} 1234`));
      const before = await log.export("thread");
      const { message } = await failsWith(code, session.redact(what, options));
      assert.ok(!message.includes(KEY), message);
      assert.equal(await log.export("thread"), before);
    });
  }
});
