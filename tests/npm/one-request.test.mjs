import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { z } from "zod";
import { modelCalls, MODELS } from "../support/clients.mjs";
import { breachesOf, HTTP_DIALECTS, startProvider } from "../support/provider/index.mjs";
import { assistant, bodyOf, bodyTextOf, CLAUDE, failsWith, filler, openSession } from "../support/sessions.mjs";
import { response, textsOf, toolUse, user } from "../support/sessions.mjs";

const READ = { name: "read", parameters: { type: "object" }, run: ({ path }) => `Line of ${path}. `.repeat(40) };
const FALLBACK = { dialect: "openai-chat", model: "gpt-4o" };
const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const IMAGE = { type: "image", source: { type: "base64", media_type: "image/png", data: PNG } };
const MARKER = /"(cache_control|cacheControl|cachePoint|prompt_cache_breakpoint|promptCacheBreakpoint)":/g;

const words = (count) => "passage about refunds and their limits ".repeat(count / 6);
const logOf = async (session) => JSON.stringify((await session.entries({ limit: 10_000 })).entries);

async function connect(t, script, settings, limits) {
  const provider = await startProvider(script, limits);
  t.after(async () => {
    await provider.close();
    assert.deepEqual(provider.breaches, []);
  });
  const { session, log } = await openSession({ maxOutput: 1000, ...settings });
  const call = (request, context) => modelCalls(request.dialect, provider.url).fetch(request, context);
  return { provider, session, log, call };
}

/** Runs 300 steps of a tool loop, and gives the log, each request's report and what the provider saw. */
async function longRun(t, dialect, contextOf) {
  let step = 0;
  const script = ({ body }) =>
    /summar/i.test(JSON.stringify(body).slice(-3000)) && !body.tools?.length
      ? "A summary."
      : {
          text: `Reading file ${step}.`,
          calls: step % 10 === 9 ? [] : [{ name: "read", input: { path: `${step}.ts` } }],
        };
  const settings = {
    dialect,
    model: MODELS[dialect],
    window: 24_000,
    tools: [READ],
    compaction: { summarizer: false },
  };
  const { provider, session, call } = await connect(t, script, settings, { window: 23_000 });
  const reports = [];
  const reporting = (request, context) => (reports.push(request.report), call(request, context));
  for (; step < 300; step++) {
    const say = step % 10 === 0 ? `Go on with part ${step}.` : undefined;
    await session.runTools((await session.send(reporting, { say, context: contextOf(step) })).calls);
  }
  return { log: await logOf(session), reports, requests: provider.requests };
}

describe("context", () => {
  for (const dialect of HTTP_DIALECTS) {
    test(`${dialect}: over 300 steps the prefix breaks only at rewrites, and the log hardly grows`, async (t) => {
      const todo = (step) => `TODO-${step}: ${words(120 + (step % 7) * 60)}`;
      const [plain, { log, reports, requests }] = [
        await longRun(t, dialect, () => {}),
        await longRun(t, dialect, todo),
      ];
      assert.equal(requests.length, 300);
      for (const [step, { messages }] of requests.entries()) {
        assert.equal(messages.at(-1).text, todo(step));
        const history = requests[step - 1]?.messages.slice(0, -1) ?? [];
        if (reports[step].prefix.stable) assert.deepEqual(messages.slice(0, history.length), history);
        else assert.match(reports[step].prefix.reason, /^(compaction|mask)$/);
      }
      const breaks = (list) => list.filter(({ prefix }) => !prefix.stable).length;
      assert.ok(breaks(reports) > 0 && breaks(reports) <= breaks(plain.reports) + 1, `${breaks(reports)} breaks`);
      assert.doesNotMatch(log, /TODO-/);
      t.diagnostic(
        `${breaks(reports)} breaks against ${breaks(plain.reports)}, and ${log.length / plain.log.length} times the log`,
      );
      assert.ok(log.length <= plain.log.length * 1.05, `${log.length} bytes, against ${plain.log.length}`);
    });
  }

  for (const [settings, markers] of [
    [CLAUDE, 1],
    [{ ...CLAUDE, profile: { requestMarker: false } }, 1],
    [{ dialect: "openai-chat", model: "anthropic/claude-sonnet-4.5" }, 1],
    [{ dialect: "bedrock-converse", model: MODELS["bedrock-converse"] }, 1],
    [{ dialect: "ai-sdk", model: CLAUDE.model, profile: { cacheMarkers: true } }, 1],
    [{ dialect: "openai-chat", model: "gpt-5.6" }, 2],
    [{ dialect: "openai-responses", model: "gpt-5.6" }, 2],
    [{ dialect: "ai-sdk", model: "gpt-5.6" }, 2],
    [{ dialect: "openai-responses", model: "gpt-5" }, 0],
  ]) {
    test(`it follows the last cache marker: ${JSON.stringify(settings)}`, async () => {
      const { session } = await openSession({ window: 100_000, ...settings });
      const history = [user("Hello"), assistant([{ type: "text", text: "Hi" }]), user("Refund?")];
      await session.append(history, { dialect: "anthropic" });
      const request = await session.prepare({ context: "PASSAGE" });
      const body = bodyTextOf(request);
      const places = [...body.matchAll(MARKER)].map(({ index }) => index);
      assert.equal(places.length, markers, body);
      assert.ok(
        places.every((at) => body.indexOf("Hello") < at && at < body.indexOf("PASSAGE")),
        body,
      );
      if (settings.dialect !== "ai-sdk") assert.deepEqual(breachesOf(settings.dialect, bodyOf(request)), []);
    });
  }

  test("beside the user's marker on the request, the history gets one that lasts as long", async () => {
    const cache_control = { type: "ephemeral", ttl: "1h" };
    const { session } = await openSession({ extra: { cache_control } });
    const { params } = await session.prepare({ say: "Refund?", context: "PASSAGE" });
    assert.deepEqual(params.messages, [user([{ type: "text", text: "Refund?", cache_control }]), user("PASSAGE")]);
  });

  const search = { type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: {} };
  for (const [name, reply, roles] of [
    ["a finished answer", response("Done."), "user assistant CONTEXT"],
    ["a call", response([toolUse("a", "read")]), "user assistant user CONTEXT"],
    ["a paused answer", { ...response([search]), stop_reason: "pause_turn" }, "user CONTEXT assistant"],
    ["a call beside a search under way", response([search, toolUse("a", "read")]), "user CONTEXT assistant user"],
    ["the start of an answer", undefined, "user CONTEXT assistant"],
  ]) {
    test(`its place beside ${name}`, async () => {
      const { session } = await openSession({ tools: [READ] });
      await session.prepare({ say: "Go" });
      if (reply) await session.runTools((await session.appendResponse(reply)).calls);
      else await session.append(assistant("{"));
      const { params } = await session.prepare({ context: "CONTEXT" });
      assert.equal(
        params.messages.map(({ role, content }) => (content === "CONTEXT" ? content : role)).join(" "),
        roles,
      );
      assert.equal((await session.prepare()).report.prefix.stable, true);
    });
  }

  for (const [context, options, content] of [
    [["One", { type: "text", text: "Two" }, " "], {}, ["One", "Two"].map((text) => ({ type: "text", text }))],
    [[IMAGE], {}, [IMAGE]],
    [[{ ...IMAGE, cache_control: { type: "ephemeral" } }], {}, [IMAGE]],
    [[IMAGE], { once: FALLBACK }, [{ type: "image_url", image_url: { url: `data:image/png;base64,${PNG}` } }]],
    [["One", "Two"], { once: { dialect: "gemini", model: MODELS.gemini } }, [{ text: "One" }, { text: "Two" }]],
  ]) {
    test(`parts: ${JSON.stringify([context, options]).slice(0, 120)}`, async () => {
      const { session } = await openSession();
      const { messages, contents } = bodyOf(await session.prepare({ say: "Go", context, ...options }));
      assert.deepEqual(messages?.at(-1).content ?? contents.at(-1).parts, content);
    });
  }

  test("a search that found nothing is no context", async () => {
    const { session } = await openSession();
    const plain = bodyTextOf(await session.prepare({ say: "Go" }));
    for (const context of ["", " \n", [], [""], null])
      assert.equal(bodyTextOf(await session.prepare({ context })), plain);
  });

  test("a side question takes it too", async (t) => {
    const { provider, session, call } = await connect(t, ["Thirty days."]);
    await session.append(user("Hello"));
    await session.aside("How long?", call, { context: "PASSAGE", once: { system: "Be brief." } });
    assert.deepEqual(
      [provider.requests[0].messages.at(-1).text, provider.requests[0].body.system],
      ["PASSAGE", "Be brief."],
    );
    assert.doesNotMatch(await logOf(session), /PASSAGE|Be brief/);
  });

  for (const [model, repairs] of [
    ["claude-opus-5-5", ["context-reasoning"]],
    [CLAUDE.model, []],
  ]) {
    test(`${model}: reasoning is left out only if it is bound to the context`, async () => {
      const { session, log } = await openSession({ model });
      const thought = (text) =>
        response([
          { type: "thinking", thinking: text, signature: "c2ln" },
          { type: "text", text: "OK" },
        ]);
      await session.send(() => thought("free"), { say: "One" });
      await session.send(() => thought("bound"), { say: "Two", context: "PASSAGE" });
      await session.send(() => thought("later"), { say: "Three" });
      const request = await (await log.open("thread")).prepare({ say: "Four" });
      assert.deepEqual(
        request.report.repairs.map(({ kind }) => kind),
        repairs,
      );
      assert.deepEqual(
        bodyTextOf(request).match(/free|bound|later/g),
        repairs.length ? ["free", "later"] : ["free", "bound", "later"],
      );
      assert.equal(request.report.prefix.stable, true);
    });
  }

  test("the provider's count of it is not taken for the history's, nor its going for a cut prompt", async (t) => {
    const warnings = [];
    const onEvent = ({ type, message }) => type === "warning" && warnings.push(message);
    const { provider, session, call } = await connect(t, undefined, { onEvent });
    await session.append(filler(20));
    await session.send(call, { say: "Go.", context: words(9000) });
    for (const context of [words(9000), undefined, words(3000), undefined, undefined]) {
      const { tokens } = await session.prepare({ say: "Go on.", context });
      await session.send(call, { context });
      assert.ok(
        Math.abs(tokens - provider.requests.at(-1).tokens) < 500,
        `${tokens} ${provider.requests.at(-1).tokens}`,
      );
    }
    assert.deepEqual(warnings, []);
  });

  test("a refusal of an image in it costs the history nothing", async () => {
    const { session } = await openSession();
    await session.append(user([IMAGE]));
    const error = Object.assign(new Error("Could not process image"), { status: 400 });
    const call = (request) => (bodyOf(request).messages.length > 1 ? Promise.reject(error) : response("OK"));
    await failsWith("provider_error", session.send(call, { context: [IMAGE] }));
    assert.deepEqual((await session.remedies()).remedies, []);
  });

  test("media in it that costs more than was estimated is not charged to the history", async () => {
    const { session } = await openSession();
    const context = [{ type: "document", source: { type: "url", url: "https://example.com/long.pdf" } }];
    const counted = { ...response("OK"), usage: { input_tokens: 100_000, output_tokens: 1 } };
    await session.send(() => counted, { say: "Sum it up.", context });
    assert.ok((await session.prepare({ say: "Thanks." })).tokens < 100);
  });

  test("citations of it are shown, and not sent again", async () => {
    const { session } = await openSession();
    const citations = [{ type: "char_location", document_index: 0, cited_text: "30 days" }];
    await session.send(() => response([{ type: "text", text: "A month.", citations }]), {
      say: "When?",
      context: "30 days",
    });
    const { params, report } = await session.prepare({ say: "Thanks." });
    assert.doesNotMatch(JSON.stringify(params), /citations/);
    assert.match(JSON.stringify(params.messages[1]), /A month/);
    assert.deepEqual(
      report.repairs.map(({ kind }) => kind),
      ["context-citation"],
    );
    assert.match(await logOf(session), /document_index/);
  });

  test("a history that is kept elsewhere goes without its bound reasoning", async () => {
    const history = [
      user("One"),
      assistant([
        { type: "thinking", thinking: "bound", signature: "c2ln" },
        { type: "text", text: "OK" },
      ]),
    ];
    const { session } = await openSession({ model: "claude-opus-5-5" }, { history });
    assert.doesNotMatch(bodyTextOf(await session.prepare({ say: "Two", context: "PASSAGE" })), /bound/);
  });

  test("a host that refuses breakpoints is found out", async () => {
    const { session } = await openSession({ dialect: "openai-chat", model: "gpt-5.6" });
    const error = Object.assign(new Error("Unknown parameter: 'messages[0].content[0].prompt_cache_breakpoint'."), {
      status: 400,
    });
    const answer = { choices: [{ message: assistant("OK"), finish_reason: "stop" }] };
    const call = (request) => (bodyTextOf(request).match(MARKER) ? Promise.reject(error) : answer);
    assert.equal((await session.send(call, { say: "Go", context: "PASSAGE" })).text, "OK");
    assert.equal((await session.prepare({ say: "On", context: "OTHER" })).report.prefix.stable, true);
  });
});

describe("once", () => {
  const OWN = {
    system: "Be kind.",
    tools: [READ],
    window: 30_000,
    extra: { temperature: 0.2, metadata: { user_id: "u" } },
  };

  // Each has what its request must hold, and the reason that it gives if it does not extend the last one.
  for (const [options, expected, reason] of [
    [{ once: FALLBACK }, { model: "gpt-4o", temperature: undefined }, "once"],
    [{ once: { model: "claude-haiku-4-5" } }, { model: "claude-haiku-4-5", temperature: 0.2 }, "once"],
    [{ once: { ...FALLBACK, window: 4000, maxOutput: 200 } }, { max_completion_tokens: 200 }, "once"],
    [{ once: { window: 4000 } }, {}, "once"],
    [{ once: { system: "Be brief." } }, { system: "Be brief." }, "once"],
    [{ once: { system: null } }, { system: undefined }, "once"],
    [{ once: { tools: [] } }, { tools: undefined }, "once"],
    [{ once: { maxOutput: 50 } }, { max_tokens: 50 }],
    [
      { once: { extra: { top_k: 5, temperature: null } } },
      { top_k: 5, temperature: undefined, metadata: { user_id: "u" } },
    ],
    [{ once: {} }, {}],
    [{ context: words(3000) }, {}],
    [{ context: words(22_500) }, {}, "context"],
  ]) {
    test(`the next request is as if it had not been: ${JSON.stringify(options).slice(0, 90)}`, async (t) => {
      const next = [];
      for (const given of [{}, options]) {
        const { provider, session, log, call } = await connect(t, undefined, OWN, { window: 29_000 });
        await session.append(filler(70));
        await session.send(call, { say: "One" });
        let sent;
        await session.send((request, context) => call((sent = request), context), { say: "Two", ...given });
        if (given === options) {
          for (const [key, value] of Object.entries(expected)) assert.deepEqual(provider.requests[1].body[key], value);
          assert.ok(sent.tokens < sent.window);
          assert.equal(sent.report.prefix.reason, reason);
        }
        await session.append(user("Three"));
        for (const handle of [await log.open("thread"), session]) {
          const request = await handle.prepare();
          assert.deepEqual(request.report.prefix, { stable: true });
          const { messages, ...rest } = bodyOf(request);
          // A response in another dialect is translated, so only its text is the same.
          next.push([rest, messages.toSpliced(-2, 1), (await handle.stats()).settings]);
        }
        assert.doesNotMatch(await logOf(session), /"type":"(compaction|mask)"/);
      }
      for (const other of next) assert.deepEqual(other, next[0]);
    });
  }

  test("a fallback answers after a failure, calls a tool, and hands back", async (t) => {
    const script = [
      { error: { status: 529, message: "Overloaded" } },
      { calls: [{ name: "read", input: { path: "a" } }] },
      "Done.",
    ];
    const { provider, session, call } = await connect(t, script, OWN);
    await failsWith("provider_error", session.send(call, { say: "Read a" }));
    await session.runTools((await session.send(call, { say: "Read a", once: FALLBACK })).calls);
    await session.send(call);
    assert.deepEqual(
      provider.requests.map(({ body }) => body.model),
      [CLAUDE.model, "gpt-4o", CLAUDE.model],
    );
    assert.match(provider.requests[2].messages.at(-1).results[0].text, /Line of a/);
    assert.equal((await textsOf(session)).filter((text) => text === "Read a").length, 1);
  });

  for (const [extra, once, absent] of [
    [{ max_tokens: 8000 }, { maxOutput: 200 }, /8000/],
    [{ tool_choice: { type: "any" } }, { tools: [] }, /tool_choice/],
  ]) {
    test(`${JSON.stringify(once)} overrules ${JSON.stringify(extra)}`, async () => {
      const { session } = await openSession({ tools: [READ], extra });
      assert.doesNotMatch(bodyTextOf(await session.prepare({ say: "Go", once })), absent);
      assert.match(bodyTextOf(await session.prepare()), absent);
    });
  }

  for (const once of [FALLBACK, { dialect: "openai-chat", issuer: "gateway" }])
    test(`the smaller window of ${JSON.stringify(once)} is not the session's`, async (t) => {
      const { provider, session, call } = await connect(t, undefined, OWN);
      await session.append(filler(70));
      await session.send(call, { say: "One" });
      provider.window = 4000;
      assert.equal((await session.send(call, { say: "Two", once })).text, "OK.");
      const request = await session.prepare({ say: "Three" });
      assert.deepEqual([request.report.prefix, request.params.messages.length], [{ stable: true }, 145]);
    });

  test("a session that stays with its fallback is still compacted, and its own model is not asked", async (t) => {
    const { provider, session, call } = await connect(t, undefined, { window: 8000 }, { window: 7000 });
    for (let turn = 0; turn < 30; turn++) await session.send(call, { say: words(400), once: FALLBACK });
    assert.deepEqual(
      provider.requests.map(({ body }) => body.model),
      Array(30).fill("gpt-4o"),
    );
    assert.ok((await session.stats()).compactions > 0);
  });

  test("another handle stores the response by the request's basis", async () => {
    const { session, log } = await openSession();
    const request = await session.prepare({ say: "Go", once: FALLBACK, context: "PASSAGE" });
    const answer = { choices: [{ message: assistant("OK"), finish_reason: "stop" }] };
    await (
      await log.open("thread")
    ).appendResponse(answer, { request: JSON.parse(JSON.stringify({ basis: request.basis })) });
    assert.equal((await session.entries()).entries.at(-1).model, "gpt-4o");
  });

  test("tools may have functions and validators, as the session's do", async () => {
    const { session } = await openSession({ tools: [READ], recall: true });
    const label = { name: "label", parameters: z.object({ kind: z.string() }) };
    const { params } = await session.prepare({ say: "Go", once: { tools: [READ, label] } });
    assert.deepEqual(params.tools.find(({ name }) => name === "label").input_schema.required, ["kind"]);
    assert.equal((await session.prepare({ once: { tools: [] } })).params.tools, undefined);
  });

  test("a function that `runTools` would not call is warned of", async () => {
    const warnings = [];
    const onEvent = ({ type, message }) => type === "warning" && warnings.push(message);
    const { session } = await openSession({ tools: [READ], onEvent });
    await session.send(() => response("OK"), { say: "Go", once: { tools: [READ] } });
    assert.equal((await session.entries()).entries.at(-1).once, undefined);
    await session.prepare({ say: "On", once: { tools: [READ, { name: "label" }, { name: "stray", run() {} }] } });
    assert.deepEqual(warnings.join().match(/will not run "\w+"/g), ['will not run "stray"']);
  });

  test("a schema or another variant in extra replaces the session's whole", async () => {
    const format = (name) => ({
      format: { type: "json_schema", schema: { type: "object", properties: { [name]: {} } } },
    });
    const extra = {
      thinking: { type: "enabled", budget_tokens: 2000 },
      output_config: { effort: "low", ...format("a") },
    };
    const { session } = await openSession({ extra });
    const once = { extra: { thinking: { type: "disabled" }, output_config: format("b") } };
    const { params } = await session.prepare({ say: "Go", once });
    assert.deepEqual(
      [params.thinking, params.output_config],
      [{ type: "disabled" }, { effort: "low", ...format("b") }],
    );
  });
});

for (const [options, code, message] of [
  [{ context: words(30_000) }, "context_overflow", /\d+ fit in a window of 10000.*`context` takes \d+ tokens/],
  [{ context: words(30_000), model: "claude-haiku-4-5" }, "context_overflow", /`context` takes/],
  [{ context: 7 }, "invalid_argument", /`context` must be text, or a list/],
  [{ context: { passages: ["a"] } }, "invalid_argument", /`context` must be text, or a list/],
  [{ context: ["a", { id: 1, body: "b" }] }, "invalid_argument", /context\[\].*anthropic/],
  [{ context: [toolUse("a", "read")] }, "invalid_argument", /context\[\]/],
  [{ context: [null] }, "invalid_argument", /context\[\]/],
  [{ context: () => "late" }, "invalid_argument", /context/],
  [{ context: Buffer.from("abc") }, "invalid_argument", /bytes/],
  [{ once: { tools: [{ name: "a b" }] } }, "invalid_argument", /a b/],
  [{ once: { extra: { messages: [] } } }, "invalid_argument", /messages/],
  [{ once: true }, "invalid_argument", /once/],
  [{ once: { modle: "gpt-4o" } }, "invalid_argument", /`model`/],
  [{ once: { temperature: 0 } }, "invalid_argument", /temperature/],
  [{ once: { window: 0 } }, "invalid_argument", /window/],
  [{ once: { extra: [] } }, "invalid_argument", /extra/],
  [{ once: { model: "unheard-of", window: null } }, "unknown_model", /window/],
  [{ once: { system: words(30_000) } }, "context_overflow", /system prompt and tools take \d{5}/],
]) {
  test(`bad input changes nothing: ${JSON.stringify(options).slice(0, 70)}`, async () => {
    const { session } = await openSession({ window: 10_000 });
    await session.append([...filler(code === "context_overflow" ? 70 : 1), user("Still there?")]);
    const before = await logOf(session);
    const error = await failsWith(code, session.send(assert.fail, { say: "Go", ...options }));
    assert.match(error.message, message);
    assert.equal(await logOf(session), before);
  });
}
