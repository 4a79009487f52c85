// Faults that users of other harnesses have reported.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Turnlog, memoryStore } from "turnlog";
import { needsShared } from "../support/environment.mjs";
import { bodyOf, bodyTextOf, user } from "../support/sessions.mjs";
import { TARGETS, assertValid, kindsOf, requestFor, sent } from "./support.mjs";

const assistant = (...content) => ({ role: "assistant", content });
const text = (text) => ({ type: "text", text });
const thinking = (signature) => ({ type: "thinking", thinking: "hm", signature });
const call = (id, input = {}) => ({ type: "tool_use", id, name: "ls", input });
const result = (id, content) => ({ type: "tool_result", tool_use_id: id, content });
const open = (store, settings) => new Turnlog({ store }).open("thread", settings);

const LONG = "A sentence that takes up room. ".repeat(200);

/** Two answered turns, whose thinking was signed under the requests that the session made. */
async function twoSignedTurns(store, settings) {
  const session = await open(store, { ...TARGETS["bound thinking"], ...settings });
  for (const [words, signature] of [
    [LONG, "SIG1"],
    ["Go on.", "SIG2"],
  ]) {
    await session.append(user(words));
    await session.prepare();
    const content = [thinking(signature), text(signature === "SIG1" ? LONG : "Done.")];
    await session.appendResponse({ type: "message", role: "assistant", content, stop_reason: "end_turn" });
  }
  await session.append(user("And now?"));
  return session;
}

test("thinking is replayed while its prefix stands, after a reopen too", async () => {
  const store = memoryStore();
  await twoSignedTurns(store);
  const request = await (await open(store)).prepare();
  assert.deepEqual([bodyTextOf(request).match(/SIG\d/g), kindsOf(request)], [["SIG1", "SIG2"], []]);
});

test("thinking that a compaction has parted from its prefix is left out, and stays in the log", async () => {
  const session = await twoSignedTurns(memoryStore(), {
    compaction: { keepTokens: 200 },
    summarize: () => "They talked.",
  });
  assert.equal((await session.compact()).status, "applied");
  const request = await session.prepare();
  assert.deepEqual(sent(request).at(-2), assistant(text("Done.")));
  assert.deepEqual(
    request.report.repairs.map(({ kind, rule }) => [kind, rule]),
    [["stale-reasoning", "A24"]],
  );
  assert.match(JSON.stringify(await session.transcript()), /SIG2/);
});

test("thinking is left out once the tools have changed", async () => {
  const store = memoryStore();
  await twoSignedTurns(store);
  const request = await (
    await open(store, { tools: [{ name: "ls", description: "List", parameters: { type: "object" } }] })
  ).prepare();
  assert.deepEqual(
    [bodyTextOf(request).match(/SIG\d/g), kindsOf(request)],
    [null, ["stale-reasoning", "stale-reasoning"]],
  );
});

const reasoning = { type: "reasoning", id: "rs_a", summary: [], encrypted_content: "SEALED" };
const functionCall = { type: "function_call", id: "fc_a", call_id: "c1", name: "ls", arguments: "{}" };
const output = { type: "function_call_output", call_id: "c1", output: "ok" };

test("a reasoning item and its call are kept or removed together", needsShared(), async () => {
  const target = TARGETS["openai-responses"];
  const history = [
    user("Go."),
    reasoning,
    functionCall,
    output,
    { role: "assistant", content: "Done." },
    user("More."),
  ];
  const session = await new Turnlog({}).ephemeral(target);
  await session.append(history);
  assert.deepEqual(sent(await session.prepare()), history);

  await session.recover({
    status: 400,
    code: "invalid_encrypted_content",
    message: "The encrypted content for item rs_a could not be verified.",
  });
  const withoutReasoning = await session.prepare();
  assertValid(target, withoutReasoning);
  assert.doesNotMatch(bodyTextOf(withoutReasoning), /rs_a|fc_a/);
  assert.deepEqual(sent(withoutReasoning)[2], output);

  const withoutCall = await requestFor(
    target,
    history.filter((item) => item.call_id === undefined),
  );
  assertValid(target, withoutCall);
  assert.doesNotMatch(bodyTextOf(withoutCall), /rs_a/);
});

test("a response that broke off leaves no trailing reasoning item", async () => {
  const session = await new Turnlog({}).ephemeral(TARGETS["openai-responses"]);
  await session.append(user("Go."));
  await session.prepare();
  const cut = { ...functionCall, arguments: '{"pa' };
  const { calls } = await session.appendResponse({
    object: "response",
    status: "incomplete",
    incomplete_details: { reason: "max_output_tokens" },
    output: [reasoning, cut],
  });
  await session.append(user("Again."));
  assert.deepEqual([calls, sent(await session.prepare())], [[], [user("Go."), user("Again.")]]);
});

test("the originals are sent again once the provider's summary cannot be read", async () => {
  const originals = [user("First."), { role: "assistant", content: "Noted." }];
  const session = await new Turnlog({}).ephemeral(TARGETS["openai-responses"]);
  await session.append(originals);
  await session.append(user("Second."));
  await session.prepare();
  const summary = { type: "compaction", id: "cmp_a", encrypted_content: "SEALED" };
  await session.appendResponse({ object: "response", status: "completed", output: [summary] });
  await session.append(user("Third."));
  assert.deepEqual(sent(await session.prepare()), [user("Second."), summary, user("Third.")]);
  const whole = [...originals, user("Second."), user("Third.")];
  assert.deepEqual(sent(await session.prepare({ model: "deepseek-v4-pro", dryRun: true })), whole);
  await session.recover({
    status: 400,
    code: "invalid_encrypted_content",
    message: "The encrypted content for item cmp_a could not be verified.",
  });
  assert.deepEqual(sent(await session.prepare()), whole);
});

test("unknown fields and parts survive a reopen, and an unsigned call is reported", async () => {
  const signed = { functionCall: { id: "c1", name: "ls", args: {} }, thoughtSignature: "QUJD", future: { x: 1 } };
  const history = [
    { role: "user", parts: [{ text: "Go." }] },
    { role: "model", parts: [signed, { hologram: { z: 1, a: 2 } }] },
    { role: "user", parts: [{ functionResponse: { id: "c1", name: "ls", response: { files: [] } } }] },
  ];
  const store = memoryStore();
  const first = await open(store, TARGETS.gemini);
  await first.append(history);
  await first.endTurn();
  await first.close();
  const session = await open(store);
  assert.equal(JSON.stringify(sent(await session.prepare())), JSON.stringify(history));

  await session.append([assistant(call("c2")), user([result("c2", "ok")])], { dialect: "anthropic" });
  const request = await session.prepare();
  assert.equal(sent(request)[3].parts[0].thoughtSignature, "skip_thought_signature_validator");
  assert.deepEqual(kindsOf(request), ["unsigned-call"]);
});

test("half an emoji is replaced and reported, for every target", needsShared(), async () => {
  const cut = "abcdefghi😀".slice(0, 10);
  for (const target of Object.values(TARGETS)) {
    const history = [user(cut), assistant(call("abcdefghi", { [cut]: cut })), user([result("abcdefghi", `😀${cut}`)])];
    const request = await requestFor({ ...target, system: cut }, history, "anthropic");
    assertValid(target, request);
    // Inside a string of arguments, the replacement is an escape.
    assert.equal(JSON.stringify(bodyOf(request)).match(/abcdefghi(\ufffd|\\\\ufffd)/g).length, 5);
    assert.ok(bodyTextOf(request).includes("😀") && kindsOf(request).includes("lone-surrogate"));
  }
});

test(
  "empty blocks, results and messages heal in the view, and signed blocks keep their bytes",
  needsShared(),
  async () => {
    const redacted = { type: "redacted_thinking", data: "D" };
    const history = [
      user("Go."),
      assistant(thinking("S1"), text(""), redacted, call("c1")),
      user([result("c1", "")]),
      assistant(),
      user("Well?"),
      assistant(thinking("S2")),
      user("Hello?"),
    ];
    assert.deepEqual(sent(await requestFor(TARGETS.anthropic, history)), [
      user("Go."),
      assistant(thinking("S1"), redacted, call("c1")),
      user([result("c1", "(no output)")]),
      user("Well?"),
      user("Hello?"),
    ]);
    for (const target of Object.values(TARGETS)) {
      const request = await requestFor(target, history, "anthropic");
      assertValid(target, request);
      assert.doesNotMatch(bodyTextOf(request), /"(text|content|output|value|parts)":(""|\[\])/);
    }
  },
);

test("ids from another provider are mapped without collisions, on call and result alike", needsShared(), async () => {
  const ids = ["functions.ls:0", "functions_ls_0", "x".repeat(60)];
  const history = [
    user("Go."),
    {
      role: "assistant",
      tool_calls: ids.map((id, at) => ({ id, type: "function", function: { name: "ls", arguments: `{"at":${at}}` } })),
    },
    ...ids.map((id, at) => ({ role: "tool", tool_call_id: id, content: `result ${at}` })),
  ];
  const kept = { anthropic: [false, true, true], "openai-chat": [true, true, false], mistral: [false, false, false] };
  for (const [name, expected] of Object.entries(kept)) {
    const request = await requestFor(TARGETS[name], history, "openai-chat");
    assertValid(TARGETS[name], request);
    const found = (pattern) => [...bodyTextOf(request).matchAll(pattern)].map((match) => match[1]);
    const mapped = found(/"id":"([^"]*)"/g);
    assert.deepEqual(
      mapped.map((id, at) => id === ids[at]),
      expected,
    );
    assert.equal(new Set(mapped).size, 3);
    assert.deepEqual(found(/"tool_(?:use|call)_id":"([^"]*)"/g), mapped);
    assert.deepEqual(found(/result (\d)/g), ["0", "1", "2"]);
    assert.deepEqual((await requestFor(TARGETS[name], history, "openai-chat")).body, request.body);
  }
});
