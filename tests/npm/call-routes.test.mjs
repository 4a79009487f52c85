// What a call carries besides its name, and what its result must repeat.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assistant, CLAUDE, gate, openSession, response, toolUse, user } from "../support/sessions.mjs";

const GPT = { dialect: "openai-responses", model: "gpt-5" };
const BROWSER = { type: "browser_toolset_20260801" };
const member = (name) => ({ ...toolUse("c1", name), toolset_name: "browser" });
const functionCall = (name, more) => ({ type: "function_call", call_id: "c1", name, arguments: "{}", ...more });
const output = (...items) => ({ object: "response", status: "completed", output: items });
const said = (text) => output({ type: "message", role: "assistant", content: [{ type: "output_text", text }] });

async function asked(settings, answer) {
  const { session, store } = await openSession(settings);
  const { calls } = await session.send(() => answer, { say: "Go" });
  const reopen = async (more) => (await openSession({ ...settings, ...more }, { store })).session;
  return { session, calls, reopen };
}

describe("a member's result repeats its toolset", () => {
  const ways = {
    "when it is given": (session, calls) => session.appendToolResult(calls[0], "OK"),
    "when the call is interrupted": () => {},
    "when the call is denied": (session, calls) => session.deny(calls[0]),
    "when it is appended without one, and moved": (session) =>
      session.append([user("Wait."), user([{ type: "tool_result", tool_use_id: "c1", content: "OK" }])]),
    "when a later step leaves the call open": (session) =>
      session.append([user("Go on."), assistant("Yes."), user("So?")]),
    "when it is clipped": (session, calls) => session.appendToolResult(calls[0], "Many words. ".repeat(100_000)),
  };
  for (const [name, answer] of Object.entries(ways)) {
    test(name, async () => {
      const { session, calls, reopen } = await asked({ tools: [{ native: BROWSER }] }, response([member("navigate")]));
      await answer(session, calls);
      const { params } = await (await reopen()).prepare();
      assert.equal(params.messages[2].content[0].toolset_name, "browser");
    });
  }

  test("but not if the call has lost it", async () => {
    const { session, calls, reopen } = await asked({}, response([member("navigate")]));
    await session.appendToolResult(calls[0], "OK");
    assert.doesNotMatch(JSON.stringify((await (await reopen({ issuer: "other" })).prepare()).params), /toolset_name/);
  });
});

test("a program's call names its caller, and its result repeats that", async () => {
  const caller = { type: "program", caller_id: "p1" };
  const program = { type: "program", id: "prog_1", call_id: "p1", code: "await tools.stock({})", fingerprint: "f" };
  const direct = functionCall("stock", { call_id: "c2", caller: { type: "direct" } });
  const { calls, reopen } = await asked(GPT, output(program, functionCall("stock", { caller }), direct));
  assert.deepEqual(calls, [
    { id: "c1", name: "stock", input: {}, caller },
    { id: "c2", name: "stock", input: {} },
  ]);
  const session = await reopen();
  assert.deepEqual((await session.pending())[0], { ...calls[0], state: "new" });
  await session.appendToolResult("c1", "7");
  assert.deepEqual(
    (await session.prepare()).params.input.slice(-2).map((item) => item.caller),
    [caller, undefined],
  );
});

describe("a call is run by its toolset or namespace", () => {
  const runner =
    (label) =>
    (_, { call }) =>
      `${label} ${call.name}`;
  const namespace = (name, more) => ({
    native: { type: "namespace", name, description: name, tools: [] },
    run: runner(name),
    ...more,
  });
  const own = (name) => ({ name, run: runner("own") });
  const remove = (name) => output(functionCall("remove", { namespace: name }));
  const cases = [
    [
      "a toolset",
      { tools: [{ native: BROWSER, run: runner("browser") }, own("navigate")] },
      response([member("navigate")]),
      /^browser navigate$/,
    ],
    [
      "and never by a tool of its name",
      { tools: [{ native: BROWSER }, own("navigate")] },
      response([member("navigate")]),
      /no tool named "browser.navigate"/,
    ],
    [
      "a namespace",
      { ...GPT, tools: [namespace("drafts"), namespace("accounts"), own("remove")] },
      remove("accounts"),
      /^accounts remove$/,
    ],
    [
      "one that is not declared",
      { ...GPT, tools: [namespace("drafts"), own("remove")] },
      remove("accounts"),
      /no tool named/,
    ],
    ["a function that a search has loaded", { ...GPT, tools: [own("remove")] }, remove("remove"), /^own remove$/],
    [
      "under its policy",
      { ...GPT, tools: [namespace("drafts", { policy: "deny" }), own("remove")] },
      remove("drafts"),
      /denied/,
    ],
  ];
  for (const [name, settings, answer, result] of cases) {
    test(name, async () => {
      const { session, calls } = await asked(settings, answer);
      await session.runTools(calls);
      assert.match((await session.transcript()).rows.at(-1).text, result);
    });
  }

  test("which may ask for approval of one member", async () => {
    const tools = [namespace("drafts", { needsApproval: (_, { call }) => call.name === "remove" })];
    const { session, calls } = await asked({ ...GPT, tools }, remove("drafts"));
    const { waiting } = await session.runTools(calls);
    assert.deepEqual(waiting, [{ id: "c1", name: "remove", input: {}, namespace: "drafts", state: "needs-approval" }]);
  });
});

describe("an async call", () => {
  const call = functionCall("export", { async: true });
  const result = { type: "function_call_output", call_id: "c1", output: "Exported." };
  const history = [user("Start."), call, assistant("Started."), user("What is 2 + 2?"), assistant("4")];

  test("is answered in a later turn, and only once", async () => {
    const { session } = await openSession(GPT);
    await session.append([...history, result]);
    const { params, report } = await session.prepare();
    assert.deepEqual([params.input, report.repairs], [[...history, result], []]);
    await session.append([assistant("Done."), result]);
    assert.equal((await session.prepare()).params.input.at(-1).role, "user");
  });

  test("stays pending across turns and a restart", async () => {
    const { session, reopen } = await asked(
      { ...GPT, tools: [{ name: "export", run: () => "Exported." }] },
      output(call),
    );
    await session.send(() => said("4"), { say: "What is 2 + 2?" });
    const later = await reopen();
    const pending = await later.pending();
    assert.deepEqual(pending, [{ id: "c1", name: "export", input: {}, async: true, state: "new" }]);
    await later.runTools(pending);
    const { params, report } = await later.prepare();
    assert.deepEqual([params.input.at(-1), report.repairs, report.prefix.stable], [result, [], true]);
    assert.deepEqual(await later.pending(), []);
    assert.equal((await later.transcript()).rows[1].calls[0].result.text, "Exported.");
  });

  test("runs while the conversation goes on", async () => {
    const [started, done] = [gate(), gate()];
    const { session, calls } = await asked(
      { ...GPT, tools: [{ name: "export", run: () => (started.open(), done) }] },
      output(call),
    );
    const running = session.runTools(calls);
    await started;
    await session.send(() => said("4"), { say: "What is 2 + 2?" });
    done.open("Exported.");
    await running;
    assert.deepEqual(
      (await session.prepare()).params.input.filter(({ type }) => type === result.type),
      [result],
    );
  });

  test("is said to be running to a provider that cannot wait", async () => {
    const { session } = await openSession(GPT);
    await session.append([...history, result]);
    assert.match(JSON.stringify((await session.prepare(CLAUDE)).params), /still running.*Exported/);
  });

  test("of Claude's, which a result left running, is ended by appendToolResult", async () => {
    const { session, calls } = await asked({}, response([toolUse("c1", "export")]));
    const running = { type: "tool_result", tool_use_id: "c1", status: "running", content: "Started." };
    await session.append([user([running]), assistant("It runs.")]);
    await session.appendToolResult(calls[0], "Exported.");
    assert.equal((await session.prepare()).params.messages.at(-1).content[0].tool_use_id, "c1");
  });
});

test("empty and broken arguments are replayed as a JSON object in every dialect", async () => {
  const targets = [
    GPT,
    CLAUDE,
    { ...GPT, dialect: "openai-chat" },
    { ...GPT, dialect: "ai-sdk" },
    { dialect: "gemini", model: "gemini-2.5-pro" },
  ];
  for (const [text, expected] of [
    ["", {}],
    [" \n", {}],
    ['{"a":', { invalid_json: '{"a":' }],
  ]) {
    for (const target of targets) {
      const { session } = await openSession(GPT);
      await session.append([user("Go"), functionCall("now", { arguments: text })]);
      let sent;
      JSON.parse(new TextDecoder().decode((await session.prepare(target)).body), (key, value) => {
        if (["arguments", "args", "input"].includes(key) && !Array.isArray(value)) sent = value;
        return value;
      });
      assert.deepEqual(typeof sent === "string" ? JSON.parse(sent) : sent, expected, target.dialect);
    }
  }
});
