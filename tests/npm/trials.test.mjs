// Refusals that no phrase explains: what is tried, what is never tried, and what the user can do about it.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { memoryStore, Turnlog } from "turnlog";
import { needsShared, shared } from "../support/environment.mjs";
import {
  CHAT,
  exchange,
  hostThat,
  learntBy,
  picture,
  PNG,
  prose,
  rewritesOf,
  sendByHand,
  sessionWith,
} from "../support/refusing-hosts.mjs";
import { assistant, bodyTextOf, CLAUDE, failsWith, user } from "../support/sessions.mjs";

const said = (message, more) => ({ error: { message, ...more } });
const has = (text) => (body) => JSON.stringify(body).includes(text);
const over = (limit) => (_, request) => request.tokens > limit;
const rules = (fields) => ({ kind: "rules", rules: fields });
const tool = (name, value = { type: "string" }) => ({ name, parameters: { type: "object", properties: { value } } });

/** A history that offends many hosts, so that only evidence finds the fault at the first try. */
const MIXED = [
  ...prose(60),
  picture(),
  { ...assistant("A square."), annotations: [] },
  { role: "system", content: "Be brief." },
  ...exchange("call_0123456789"),
  assistant("Two."),
];

/** Each is refused once, and then teaches `learns`. `error` may be a function of the body and the request. */
const LESSONS = {
  "an overflow in Chinese": {
    breaks: over(8000),
    error: said("Prompt 超长", { code: "1261" }),
    learns: { kind: "tokens" },
  },
  "an overflow whose figures are fields": {
    breaks: over(8000),
    error: (_, { tokens }) => said("Zu viel.", { n_prompt: tokens, n_max: 8000 }),
    learns: { kind: "tokens", window: 8000 },
  },
  "an overflow whose figures are grouped with points, under the status 500": {
    status: 500,
    breaks: over(8192),
    error: (_, { tokens }) => said(`Eingabe mit ${tokens.toLocaleString("de")} ist größer als 8.192.`),
    learns: { kind: "tokens", window: 8192 },
  },
  "an overflow that names the output limit too": {
    breaks: over(8000),
    error: said("Sum of prompt and max_tokens is over what fits.", { param: "max_tokens" }),
    learns: { kind: "tokens" },
  },
  "a gate on long contexts that comes as a rate limit": {
    status: 429,
    breaks: over(8000),
    error: said("Extra usage is required for long context requests.", { type: "rate_limit_error" }),
    learns: { kind: "tokens" },
  },
  "a rate limit that one request exceeds by itself": {
    status: 429,
    breaks: over(6000),
    error: (_, { tokens }) => said(`Limite par minute : 6000, demandé : ${tokens}.`),
    learns: { kind: "tokens", window: 6000 },
  },
  "a type of part that is named in Japanese": {
    breaks: has("image_url"),
    error: said("image_urlは使用できません"),
    learns: { kind: "images", imagesMax: 0 },
  },
  "a field that is named under a relay's 429": {
    status: 429,
    breaks: ({ messages }) => messages.some((message) => message.tool_calls && !("reasoning_content" in message)),
    error: said("缺少 reasoning_content 字段"),
    learns: rules({ reasoningContent: "required" }),
  },
  "a field that is named with its place": {
    status: 422,
    breaks: has("annotations"),
    error: ({ messages }) => ({
      detail: [{ loc: ["body", "messages", messages.findIndex((own) => own.annotations), "annotations"], msg: "No." }],
    }),
    learns: rules({ omitFields: ["annotations"] }),
  },
  "a field that is named in an error under the status 200": {
    status: 200,
    breaks: has("image_url"),
    error: { base_resp: { status_code: 2013, status_msg: "image_url 无效" } },
    learns: { kind: "images", imagesMax: 0 },
  },
  "an image under the status 413": {
    history: [...prose(60), picture(), assistant("A square.")],
    status: 413,
    breaks: has("image_url"),
    error: said("Nein."),
    learns: { kind: "images", imagesMax: 0 },
  },
  "a sentence in `param`": {
    history: [...exchange("abcdefghi", { reasoning_content: "" }), assistant("Two.")],
    breaks: ({ messages }) => messages.some(({ content }) => content === null),
    error: said("Param Incorrect", { param: "`text` is not present" }),
    learns: rules({ messageContent: "string", reasoningContent: "never" }),
  },
  "a field that is missing": {
    settings: { dialect: "openai-responses" },
    breaks: ({ input }) => input.some(({ role, status }) => role === "assistant" && !status),
    error: said("The request failed because it is missing `input.status` parameter.", { param: "input.status" }),
    learns: rules({ itemStatus: true }),
  },
  ...Object.fromEntries(
    ["The maximum tokens you requested exceeds the model limit of 4096.", "Höchstens 4096 Tokens."].map((words) => [
      `an output limit that could be taken for a window: ${words}`,
      {
        settings: { dialect: "anthropic", maxOutput: null },
        breaks: ({ max_tokens }) => max_tokens > 4096,
        error: said(words),
        learns: rules({ outputMax: 4096 }),
      },
    ]),
  ),
  "a place alone": {
    breaks: ({ messages }) => messages.some(({ role }) => role === "system"),
    error: ({ messages }) => said(`messages[${messages.findIndex(({ role }) => role === "system")}] недопустимо`),
    learns: rules({ systemMessages: "first" }),
  },
  "a keyword of a schema": {
    settings: { tools: [tool("find", { anyOf: [{ type: "string" }, { type: "null" }] })] },
    breaks: has("anyOf"),
    error: said("anyOf no es compatible"),
    learns: rules({ toolSchemas: "basic" }),
  },
  "a tool that is named by its place": {
    settings: { tools: [tool("find"), tool("shell")] },
    breaks: has("shell"),
    error: said("tools[1] interdit"),
    learns: { kind: "tool", name: "shell" },
  },
  "a model that takes no tools": {
    history: [],
    settings: { tools: [{ name: "find" }] },
    breaks: ({ tools }) => tools,
    error: said("house-model does not support tools"),
    learns: { kind: "tool", name: "find" },
  },
  "Turnlog's own output limit": {
    settings: { dialect: "anthropic", maxOutput: null },
    breaks: ({ max_tokens }) => max_tokens > 4096,
    error: said("max_tokens 参数非法：限制数值范围[1,4096]"),
    learns: rules({ outputMax: 4096 }),
  },
  "the rule that calls come with reasoning": {
    breaks: ({ messages }) => messages.some((message) => message.tool_calls && !("reasoning_content" in message)),
    error: said("thinking is enabled but reasoning_content is missing in assistant tool call message at index 124"),
    learns: rules({ reasoningContent: "required" }),
  },
  "the rule of nine characters": {
    breaks: has("call_0123456789"),
    error: said("Tool call id was call_0123456789 but must be a-z, A-Z, 0-9, with a length of 9."),
    learns: rules({ callIds: "nine" }),
  },
  "a model that cannot see": {
    status: 404,
    breaks: has("image_url"),
    error: said("No endpoints found that support image input"),
    learns: rules({ imagesMax: 0 }),
  },
  ...Object.fromEntries(
    [
      said("Could not process PDF"),
      said("Rejected.", { details: { error_code: "media_processing_failed" } }),
      said("The image you provided requires 47628 patches after processing, exceeding the limit of 30000."),
      ...["too_large", "too_small", "file_too_large", "content_policy_violation"].map((fault) =>
        said("Rejected.", { code: `image_${fault}` }),
      ),
    ].map((error) => [
      JSON.stringify(error),
      { breaks: has("image_url"), error, learns: { kind: "set-aside", media: true } },
    ]),
  ),
};

for (const [name, { history = MIXED, settings, status = 400, breaks, error, learns }] of Object.entries(LESSONS)) {
  for (const way of ["send", "recover"]) {
    test(`${way} learns from one refusal: ${name}`, async () => {
      const { session, reopen } = await sessionWith(history, settings);
      const words = (...given) => (typeof error === "function" ? error(...given) : error);
      const host = hostThat((...given) => breaks(...given) && [status, words(...given)]);
      await (way === "send" ? session.send(host, { say: "Go on." }) : sendByHand(reopen, host, { say: "Go on." }));
      await (await reopen()).send(host, { say: "And now?" });
      const learnt = await learntBy(session);
      assert.deepEqual([host.refusals, learnt.length], [1, 1], JSON.stringify(learnt));
      assert.deepEqual({ ...learnt[0], ...learns }, learnt[0]);
    });
  }
}

for (const [name, status, error, settings] of [
  ["a wrong key", 401, said("无效")],
  ["a wrong key under 400", 400, said("API key not valid. Please pass a valid API key.")],
  ["a forbidden region", 403, said("Nicht in Ihrer Region.")],
  ["a spent quota", 402, said("You requested up to 12000 tokens, but can only afford 3000.")],
  ["a spent quota under 400", 400, said("Your credit balance is too low.")],
  ["a spent quota in Chinese", 429, said("余额不足或无可用资源包", { code: "1113" })],
  ["a rate limit", 429, said("Rate limit on tokens per min: Limit 30000, Used 22000, Requested 13000.")],
  ["a rate limit in other words", 429, said("请求过于频繁")],
  ["a model that does not exist", 404, said("The model `house-model` does not exist.")],
  ["a content filter", 400, said("Filtered.", { code: "content_filter" })],
  ["a usual parameter", 400, said("temperature 参数非法")],
  ["a parameter of `extra`", 400, said("mirostat inconnu"), { extra: { mirostat: 2 } }],
  ["a parameter that was added later", 400, said("Falsch.", { param: "verbosity" })],
  ["the user's own output limit", 400, said("max_tokens: [1,512]")],
  ["a response that ends badly", 200, { choices: [{ message: assistant(""), finish_reason: "kaputt" }] }],
  ["a spent budget", 400, said("Budget has been exceeded! Current cost: 10.2, Max budget: 10.0")],
  ["a crowded host", 200, said("Too many concurrent requests")],
  ["a status of the host's own", 498, said("Nein.")],
  ["a web page in place of an answer", 200, "<html><h1>Gleich zurück</h1></html>"],
  ["an outage", 500, said("Internal server error")],
  ["a gateway's page", 502, "<html><h1>502 Bad Gateway</h1></html>"],
  ["an outage in other words", 503, said("Wartung")],
  ["anything, with `trials: false`", 400, said("Nein."), { trials: false }],
]) {
  test(`nothing is tried for ${name}`, async () => {
    const { session } = await sessionWith(MIXED, settings);
    const host = hostThat(() => [status, error]);
    await failsWith("provider_error", session.send(host, { say: "Go on." }));
    if (status !== 200) await session.recover({ status, body: error });
    assert.equal(bodyTextOf(await session.prepare()), bodyTextOf(host.turns[0]));
    assert.deepEqual([host.turns.length, await rewritesOf(session)], [1, []]);
  });
}

test("no recorded refusal of a parameter starts a trial", needsShared(), async () => {
  const files = ["lingua", "pydantic-ai"].map((name) => shared(`corpus/api-pairs/${name}-refused-parameters.jsonl`));
  const calls = files.flatMap((file) => readFileSync(file, "utf8").trim().split("\n")).map((line) => JSON.parse(line));
  const tried = [];
  for (const { status, error } of calls.filter((call) => !JSON.stringify(call.error).includes("tools["))) {
    const { session } = await sessionWith(MIXED);
    if ((await session.recover({ status, body: error })).retry) tried.push(JSON.stringify(error));
  }
  assert.deepEqual([calls.length > 0, tried], [true, []]);
});

test("a server's error that passes teaches nothing", async () => {
  const { session } = await sessionWith(MIXED);
  const host = hostThat(() => host.refusals === 0 && [500, said("Hoppla.")]);
  await session.send(host, { say: "Go on." });
  assert.deepEqual([host.turns.length, await rewritesOf(session)], [2, []]);
});

test("after a server's error, a request that comes late is no trial", async (t) => {
  t.mock.timers.enable({ apis: ["Date"], now: 1e12 });
  const { session } = await sessionWith([picture()]);
  const fail = async () => {
    const request = await session.prepare();
    await session.recover({ status: 500, message: "Hoppla." }, { request });
    return bodyTextOf(request).includes(PNG);
  };
  const hadImage = [await fail(), await fail()];
  t.mock.timers.tick(2001);
  hadImage.push(await fail(), await fail(), await fail());
  assert.deepEqual(hadImage, [true, true, true, true, false]);
});

test("a server's errors lower the window only when they come twice at one size", async () => {
  const { session } = await sessionWith([], { compaction: { summarizer: false } });
  const host = hostThat((_, { tokens }) => tokens > 6000 && [500, said("Hoppla.")]);
  const windows = [];
  for (let turn = 0; turn < 80; turn++) {
    await session.append(prose(2));
    const { refusals } = host;
    await session.send(host, { say: "Go on." });
    if (host.refusals > refusals) windows.push((await session.stats()).window < CHAT.window);
  }
  assert.deepEqual(windows, [false, true]);
});

test("one refusal that says nothing does not overrule the catalog's window", async () => {
  const { session } = await sessionWith(prose(40), { model: "gpt-4.1", window: null });
  const { window } = await session.stats();
  const host = hostThat(() => host.refusals === 0 && [400, said("Nein.")]);
  await session.send(host, { say: "Go on." });
  assert.deepEqual([(await session.stats()).window, await learntBy(session)], [window, []]);
});

test("the next `send` goes on with the remedies that three trials did not reach", async () => {
  const { reopen } = await sessionWith(MIXED, { tools: [tool("shell")] });
  const host = hostThat((body) => has("shell")(body) && [400, said("Nein.")]);
  const outcomes = [];
  for (let sends = 0; sends < 4 && outcomes.at(-1) !== "OK"; sends++) {
    const { text, code } = await (await reopen()).send(host, { say: "Go on." }).catch((error) => error);
    outcomes.push(text ?? code);
  }
  assert.deepEqual([outcomes[0], outcomes.at(-1)], ["provider_error", "OK"]);
});

test("a trial that is filtered, or answered with nothing, teaches nothing", async () => {
  for (const finish_reason of ["content_filter", "stop"]) {
    const { session } = await sessionWith([picture()]);
    const empty = { choices: [{ message: assistant(""), finish_reason }] };
    await session.send(hostThat((body) => (has("image_url")(body) ? [400, said("Nein.")] : [200, empty])));
    assert.deepEqual(await rewritesOf(session), []);
  }
});

test("a conversation that grows into an unknown limit is refused once", async () => {
  const { session } = await sessionWith([], { system: "Be brief." });
  const host = hostThat((_, { tokens }) => tokens > 6000 && [400, said("Нет.")]);
  for (let turn = 0; turn < 80; turn++) {
    await session.append(prose(2));
    await session.send(host, { say: "Go on." });
  }
  assert.equal(host.refusals, 1);
  assert.ok((await session.stats()).window > 6000);
});

test("a trial proves nothing if a compaction has come between", async () => {
  const { session, reopen } = await sessionWith(MIXED);
  const host = hostThat((_, { tokens }) => tokens > 8000 && [400, said("Nein.")]);
  const call = async (request) => {
    if (host.refusals === 1) await (await reopen()).compact();
    return host(request);
  };
  await session.send(call, { say: "Go on." });
  assert.deepEqual([host.refusals, await rewritesOf(session)], [2, ["compaction"]]);
});

test("a rate limit in the midst of the trials is thrown, and nothing is learnt", async () => {
  const { session } = await sessionWith(MIXED);
  const host = hostThat(() => (host.refusals === 0 ? [400, said("Nein.")] : [429, said("Slow down.")]));
  const { details } = await failsWith("provider_error", session.send(host, { say: "Go on." }));
  assert.deepEqual([details.kind, host.turns.length, await rewritesOf(session)], ["throttled", 2, []]);
});

test("a trial that meets a second, known obstacle keeps its first remedy", async () => {
  const { session } = await sessionWith(MIXED);
  const host = hostThat((body, { tokens }) => {
    if (has("annotations")(body)) return [400, said("annotations?")];
    return tokens > 9000 && [400, said(`prompt is too long: ${tokens} tokens > 9000 maximum`)];
  });
  await session.send(host, { say: "Go on." });
  assert.deepEqual([host.turns.length, (await learntBy(session)).map(({ kind }) => kind)], [3, ["rules", "tokens"]]);
});

test("one unreadable image goes, and those before and after it stay", async () => {
  const { session } = await sessionWith([picture()]);
  const host = hostThat((body) => has("QlJPS0VO")(body) && [400, said("Nein.")]);
  for (const message of [user("Well?"), picture("data:image/png;base64,QlJPS0VO"), picture()]) {
    await session.append(message);
    await session.send(host);
  }
  assert.deepEqual([host.refusals, bodyTextOf(host.turns.at(-1)).split(PNG).length - 1], [1, 2]);
});

test("links that fail twice become a rule, and other images are still sent", async () => {
  const { session } = await sessionWith([]);
  const host = hostThat((body) => has('"https:')(body) && [400, said("Nein.")]);
  for (const url of [..."abcd"].map((name) => `https://example.test/${name}.png`).concat([undefined])) {
    await session.append(picture(url));
    await session.send(host);
  }
  assert.deepEqual([host.refusals, bodyTextOf(host.turns.at(-1)).includes(PNG)], [2, true]);
});

test("a signature that has expired is found before the size is blamed", async () => {
  const { session } = await sessionWith(prose(40), CLAUDE);
  const thinking = { type: "thinking", thinking: "Hm.", signature: "c2ln" };
  await session.append([user("Think."), assistant([thinking, { type: "text", text: "Done." }])]);
  await session.send(
    hostThat(() => false),
    { say: "Hello." },
  );
  const host = hostThat((body) => has("c2ln")(body) && [400, said("Nein.")]);
  await session.send(host, { say: "Go on." });
  assert.deepEqual([host.refusals, await rewritesOf(session)], [1, ["remedy"]]);
});

test("only the new tool is left out, each request says so, and it returns when it is changed", async () => {
  const { session, log } = await sessionWith([], { tools: [tool("find")] });
  const host = hostThat((body) => has("boolean")(body) && [400, said("Nein.")]);
  await session.send(host, { say: "Hello." });
  const declared = async (tools) => {
    await (await log.open("thread", { tools })).send(host, { say: "Go on." });
    const { params, report } = host.turns.at(-1);
    return [params.tools.map((own) => own.function.name), report.repairs.map(({ kind }) => kind)];
  };
  assert.deepEqual(await declared([tool("find"), tool("flag", { type: "boolean" })]), [["find"], ["refused-tool"]]);
  assert.deepEqual(await declared([tool("find"), tool("flag")]), [["find", "flag"], []]);
});

const blind = () => hostThat((body) => has("image_url")(body) && [400, said("Nein.")]);
const seesImage = async (session, options) =>
  bodyTextOf(await session.prepare({ say: "Well?", dryRun: true, ...options })).includes(PNG);

test("what was learnt is told, listed, kept to its model, and can be undone", async () => {
  const { session, reopen } = await sessionWith([picture()]);
  const warnings = [];
  await session.send(blind(), { onEvent: (event) => event.type === "warning" && warnings.push(event.message) });
  const { remedies } = await session.remedies();
  assert.deepEqual(
    remedies.map(({ model, message }) => [model, message]),
    [["house-model", "A request has at most 0 images."]],
  );
  assert.ok(warnings.length === 1 && warnings[0].includes(remedies[0].message), warnings.join());
  assert.deepEqual([await seesImage(session), await seesImage(session, { model: "gpt-5" })], [false, true]);

  await failsWith("unknown_entry", session.unlearn({ seq: 1 }));
  assert.deepEqual(await session.unlearn({ seq: remedies[0].seq }), { remedies });
  for (const handle of [session, await reopen()]) {
    assert.deepEqual([await seesImage(handle), await learntBy(handle)], [true, []]);
  }
  assert.deepEqual(await session.unlearn(), { remedies: [] });
});

test("a rule that the user states outranks one that was learnt", async () => {
  const { session, log } = await sessionWith([picture()]);
  await session.send(hostThat((body) => has("image_url")(body) && [400, said("Image input is not supported")]));
  assert.equal(await seesImage(await log.open("thread", { window: 50_000 })), false);
  assert.equal(await seesImage(await log.open("thread", { profile: { imagesMax: 5 } })), true);
});

test("a session whose history is kept elsewhere remembers what it learnt, until that is undone", async () => {
  const log = new Turnlog({ store: memoryStore() });
  const open = () => log.open("thread", CHAT, { history: [picture()] });
  await (await open()).send(blind());
  assert.equal(await seesImage(await open()), false);
  await (await open()).unlearn();
  assert.equal(await seesImage(await open()), true);
});

test("a refusal that is reported twice uses up one trial", async () => {
  const { session } = await sessionWith(MIXED);
  const [request, bodies] = [await session.prepare({ say: "Go on." }), []];
  for (const _ of [1, 2]) {
    assert.deepEqual(await session.recover({ status: 400, message: "Nein." }, { request }), {
      kind: "refused_item",
      retry: true,
    });
    bodies.push(bodyTextOf(await session.prepare()));
  }
  assert.ok(bodies[0] === bodies[1] && bodies[0] !== bodyTextOf(request));
});
