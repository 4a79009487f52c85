import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Turnlog } from "turnlog";
import { fileStore } from "turnlog/file";
import { findProgram, needs, root } from "../support/environment.mjs";
import { commandLine, newStore, startServer } from "../support/host.mjs";
import { run } from "../support/process.mjs";
import { startProvider } from "../support/provider/index.mjs";
import { startSteered } from "../support/steered.mjs";
import { CLAUDE, picture, pngBase64, response, toolLoop, user } from "./conversations.mjs";

const WORK = "/v1/sessions/work";
const python = findProgram("python3");

/** A server that has the session "work". */
async function serving(t, { settings, messages, ...options } = {}) {
  const server = await startServer(t, options);
  await server.call(`PUT ${WORK}`, { settings: { ...CLAUDE, ...settings } });
  if (messages) await server.call(`POST ${WORK}/append`, { messages });
  return server;
}

const texts = async (server, path = WORK) => (await server.call(`GET ${path}/transcript`)).rows.map((row) => row.text);

const metric = async (server, name) =>
  Number(new RegExp(`^turnlog_${name} (.+)$`, "m").exec(await server.call("GET /metrics"))[1]);

const summarizer = (provider) => ["--summary-url", `${provider.url}/v1`, "--summary-model", "gpt-4.1-mini"];

test("context and once hold for one request, and the fallback's response is stored by its basis", async (t) => {
  const { call } = await serving(t, { messages: user("Refund?") });
  const once = { dialect: "openai-chat", model: "gpt-4o" };
  const { body, basis } = await call(`POST ${WORK}/prepare`, { context: "A passage.", once });
  assert.deepEqual([body.model, body.messages.at(-1)], ["gpt-4o", user("A passage.")]);
  const choices = [{ message: { role: "assistant", content: "Yes." }, finish_reason: "stop" }];
  await call(`POST ${WORK}/append-response`, { response: { choices }, basis });
  const next = await call(`POST ${WORK}/prepare`, { say: "Thanks." });
  assert.equal(next.body.model, CLAUDE.model);
  assert.deepEqual(JSON.stringify(next.body).match(/Refund|passage|Yes|Thanks/g), ["Refund", "Yes", "Thanks"]);
});

test("a turn with an approval and a sub-agent goes through the routes", async (t) => {
  const tools = [{ name: "deploy", description: "Deploy", parameters: { type: "object" }, needsApproval: true }];
  const { call } = await serving(t, { settings: { tools }, messages: user("Ship it.") });
  const { basis, path, headers } = await call(`POST ${WORK}/prepare`);
  assert.equal(path, "/v1/messages");
  assert.ok(headers["agent-session-id"]);
  const asking = response({ type: "tool_use", id: "toolu_1", name: "deploy", input: {} });
  const [{ id: callId }] = (await call(`POST ${WORK}/append-response`, { response: asking, basis })).calls;
  assert.equal((await call(`POST ${WORK}/admit`, { callId })).decision, "ask");
  assert.equal((await call(`GET ${WORK}/pending`))[0].state, "needs-approval");
  await call(`POST ${WORK}/approve`, { callId });
  assert.equal((await call(`POST ${WORK}/admit`, { callId })).decision, "allow");
  await call(`POST ${WORK}/inbox`, { subagent: "tester", task: "smoke", status: "completed", text: "All green." });
  await call(`POST ${WORK}/append-tool-result`, { callId, content: "Deployed." });
  assert.equal((await call(`GET ${WORK}/inbox`)).length, 1);
  assert.equal((await call(`POST ${WORK}/inbox/deliver`)).delivered.length, 1);
  assert.match(JSON.stringify((await call(`POST ${WORK}/prepare`)).body), /Ship it\..*Deployed\..*All green\./);
});

test("parts of a message are pinned and unpinned through the routes", async (t) => {
  const { call, send } = await serving(t);
  const { seq } = await call(`POST ${WORK}/append`, {
    messages: user("Use tabs. Ask first."),
    pinnedText: "Use tabs.",
  });
  await call(`POST ${WORK}/pin`, { target: seq, text: "Ask first." });
  await call(`POST ${WORK}/unpin`, { target: seq, text: "Use tabs." });
  assert.deepEqual((await call(`GET ${WORK}/transcript`)).rows[0].pinnedParts, [{ seq, part: 0, text: "Ask first." }]);
  assert.equal((await send(`POST ${WORK}/pin`, { target: seq, parts: [1] })).code, "invalid_argument");
});

test("a session can be titled, searched, forked, rewound, exported, imported and deleted", async (t) => {
  const server = await serving(t, { messages: user("First.") });
  const { call, send } = server;
  const { seq } = await call(`POST ${WORK}/append`, { messages: user("Second, with a needle.") });
  await call(`PUT ${WORK}/title`, { title: "Two lines" });
  assert.equal((await call("GET /v1/sessions")).sessions[0].title, "Two lines");
  assert.equal((await call(`GET ${WORK}/search?text=a+needle`)).hits[0].seq, seq);
  assert.equal((await call(`GET ${WORK}/search?text=which+needles&ranked=true&role=user`)).hits[0].seq, seq);
  await call(`POST ${WORK}/fork`, { address: "a/b ü" });
  await call(`POST ${WORK}/rewind`, { to: seq - 1 });
  await call("POST /v1/sessions/copy/import", await call(`GET ${WORK}/export`));
  assert.deepEqual(await texts(server, "/v1/sessions/a%2Fb%20%C3%BC"), ["First.", "Second, with a needle."]);
  assert.deepEqual(await texts(server, "/v1/sessions/copy"), ["First."]);
  assert.deepEqual(await call(`DELETE ${WORK}`), { deleted: true, addresses: [{ thread: "work" }] });
  assert.equal((await send(`GET ${WORK}/export`)).code, "session_not_found");
});

test("the transcript names the versions of a message, and a client switches to one", async (t) => {
  const server = await serving(t, { messages: user("First.") });
  const { call, send } = server;
  await call(`POST ${WORK}/rewind`, { to: 0 });
  await call(`POST ${WORK}/append`, { messages: user("Edited.") });
  const [{ versions }] = (await call(`GET ${WORK}/transcript`)).rows;
  await call(`POST ${WORK}/switch-to`, { seq: versions[0] });
  assert.deepEqual(await texts(server, WORK), ["First."]);
  assert.equal((await send(`POST ${WORK}/switch-to`, { seq: 1 })).code, "unknown_entry");
});

test("a message keeps its key order, its large numbers and its media", async (t) => {
  const input = '{"z":1,"10":0,"2":0,"n":9007199254740993}';
  const messages = JSON.stringify([...toolLoop(1), picture()]).replace('{"path":"src/module_0.rs"}', input);
  const { call, send } = await serving(t);
  await call(`POST ${WORK}/append`, `{ "messages": ${messages} }`);
  for (const route of [`POST ${WORK}/prepare`, `GET ${WORK}/transcript`]) {
    const { text } = await send(route);
    assert.ok(text.includes(input) && text.includes(pngBase64()), route);
  }
});

test("media comes back at its own place, and a quoted marker stays text", async (t) => {
  const { call, send } = await serving(t, { messages: picture() });
  const [marker] = /turnlog-blob:[^"]+/.exec((await send(`GET ${WORK}/export`)).text);
  await call(`POST ${WORK}/append`, { messages: user(`What is ${marker}`) });
  for (const route of [`POST ${WORK}/prepare`, `GET ${WORK}/transcript`, `GET ${WORK}/entries`]) {
    const { text } = await send(route);
    assert.ok(text.includes(`What is ${marker}"`) && text.split(pngBase64()).length === 2, route);
  }
});

test("a transcript of large messages comes in shorter pages", async (t) => {
  const { call } = await serving(t);
  for (let count = 0; count < 5; count++)
    await call(`POST ${WORK}/append`, { messages: user("word ".repeat(1 << 20)) });
  const newest = await call(`GET ${WORK}/transcript`);
  const older = await call(`GET ${WORK}/transcript?before=${newest.before}`);
  assert.deepEqual([newest.rows.length, older.rows.length, older.before], [3, 2, null]);
});

test("a transcript of 100 messages of 1 MB is read whole by its cursor", async (t) => {
  const { call } = await serving(t);
  const seqs = [];
  for (let count = 0; count < 100; count++)
    seqs.push((await call(`POST ${WORK}/append`, { messages: user("word ".repeat(200_000)) })).seq);
  const read = [];
  for (let query = ""; query !== "before=null";) {
    const { rows, before } = await call(`GET ${WORK}/transcript?${query}`);
    assert.ok(rows.length < 100);
    read.unshift(...rows.map(({ seq }) => seq));
    query = `before=${before}`;
  }
  assert.deepEqual(read, seqs);
});

test("a bad request gets a status and the package's code", async (t) => {
  const { send } = await serving(t, { args: ["--body-limit-mb", "1"] });
  for (const [route, body, status, code] of [
    [`POST ${WORK}/append`, "{", 400, "invalid_argument"],
    [`POST ${WORK}/append`, {}, 400, "invalid_argument"],
    [`POST ${WORK}/append`, { messages: { role: "king" } }, 400, "invalid_message"],
    [`POST ${WORK}/append`, { messages: user("x".repeat(1 << 20)) }, 413, "limit_exceeded"],
    [`PUT ${WORK}`, { ephemeral: true }, 400, "invalid_argument"],
    [`GET ${WORK}/transcript?limit=many`, undefined, 400, "invalid_argument"],
    [`GET ${WORK}?workspace=%ff`, undefined, 400, "invalid_argument"],
    ["GET /v1/sessions/%ff", undefined, 400, "invalid_address"],
    ["POST /v1/sessions/absent/append", { messages: user("Hello.") }, 404, "session_not_found"],
    ["GET /v1/sessions/absent/events", undefined, 404, "session_not_found"],
    [`POST ${WORK}/approve`, { callId: "none" }, 404, "unknown_call"],
    [`POST ${WORK}/prepare`, undefined, 409, "empty_context"],
    ["GET /v1/sessions?cursor=1.made-up", undefined, 400, "invalid_argument"],
    ["GET /v2", undefined, 404, "not_found"],
    [`PATCH ${WORK}`, undefined, 405, "method_not_allowed"],
  ]) {
    const answer = await send(route, body);
    assert.deepEqual([answer.status, answer.code], [status, code], `${route}: ${answer.text}`);
  }
});

test("a follower gets every entry in order, from other processes too, and can resume", async (t) => {
  const server = await serving(t, { messages: user("One.") });
  const events = await server.follow(`${WORK}/events`);
  await server.call(`POST ${WORK}/append`, { messages: user("Two.") });
  await commandLine(server.store).text(["prepare", "work", "--say", "Three."]);
  const seen = [];
  while (!JSON.stringify(seen).includes("Three.")) seen.push((await events.next()).value);
  assert.deepEqual(
    seen.map(({ id, data }) => [id, data.seq]),
    seen.map((_, index) => [index + 1, index + 1]),
  );
  const resumed = await server.follow(`${WORK}/events?after=0`, { "last-event-id": seen.at(-2).id });
  assert.deepEqual((await resumed.next()).value, seen.at(-1));
  await server.call(`DELETE ${WORK}`);
  for await (const event of events) seen.push(event);
  assert.equal(seen.at(-1).data.error.code, "session_gone");
});

test("a follower gets the live answer of another process from its start, and again when it resumes", async (t) => {
  const [store, model] = [newStore("file"), await startSteered(t)];
  const server = await startServer(t, { store });
  const session = await new Turnlog({ store: fileStore(store.slice("file:".length)) }).open("work", CLAUDE);
  const { seq } = await session.append(user("Hi"));
  const next = async (events) => {
    const { event, id, data } = (await events.next()).value;
    return [event, id || undefined, data.text ?? data.seq ?? data.after];
  };
  const early = await server.follow(`${WORK}/events?after=${seq}`);
  const sent = session.send(({ body }) => fetch(model.url, { method: "POST", body }), { live: true });
  const answer = (await model.answer(1)).say("One");
  const begun = [
    ["answer-start", undefined, seq],
    ["text", undefined, "One"],
  ];
  assert.deepEqual([await next(early), await next(early)], begun);
  const resumed = await server.follow(`${WORK}/events`, { "last-event-id": seq });
  assert.deepEqual([await next(resumed), await next(resumed)], begun);
  answer.say(", two.").end();
  await sent;
  const ended = [
    ["text", undefined, ", two."],
    ["entry", seq + 1, seq + 1],
    ["answer-end", undefined, seq + 1],
  ];
  assert.deepEqual([await next(early), await next(early), await next(early)], ended);
});

test("a cursor that is not of this log is refused, where following it would skip entries", async (t) => {
  const server = await serving(t, { messages: [user("One."), user("Two.")] });
  const { logId, seq } = await server.call(`PUT ${WORK}`);
  const statusOf = async (query, headers) => {
    const response = await server.open(`GET ${WORK}/events?${query}`, undefined, headers);
    if (response.statusCode !== 200) return JSON.parse(Buffer.concat(await response.toArray())).error.code;
    response.destroy();
    return "following";
  };
  assert.equal(await statusOf(`after=${seq}&logId=${logId}`), "following");
  assert.equal(await statusOf(`after=${seq + 1}`), "unknown_entry");
  await server.call(`DELETE ${WORK}`);
  await server.call(`PUT ${WORK}`);
  assert.equal(await statusOf("", { "last-event-id": seq }), "unknown_entry");
  assert.equal(await statusOf(`after=1&logId=${logId}`), "session_gone");
});

test("a session that another process deleted and made again is the one that is served", async (t) => {
  const server = await serving(t, { messages: user("Old.") });
  const turnlog = commandLine(server.store);
  await turnlog.text(["rm", "work"]);
  await turnlog.text(["import", "-", "--thread", "work"], { input: JSON.stringify([user("New.")]) });
  assert.deepEqual(await texts(server), ["New."]);
});

test("summaries come from the operator's endpoint, which gets another try when it is busy", async (t) => {
  const busy = { error: { status: 429, message: "Slow down", headers: { "retry-after-ms": "10" } } };
  const provider = await startProvider([busy, "The modules each run one step."]);
  t.after(provider.close);
  const settings = { compaction: { summarizer: { model: "gpt-5-pro" } } };
  const options = { args: summarizer(provider), env: { TURNLOG_SUMMARY_KEY: "test-key" } };
  const { call } = await serving(t, { settings, messages: toolLoop(40), ...options });
  assert.equal((await call(`POST ${WORK}/compact`)).source, "model");
  const { headers, body } = provider.requests[1];
  assert.deepEqual([body.model, headers.authorization], ["gpt-4.1-mini", "Bearer test-key"]);
  assert.ok(headers["agent-session-id"]);
  assert.deepEqual(provider.breaches, []);
});

for (const [fault, script, requestsMax] of [
  ["keeps failing", () => ({ error: { status: 500, message: "Broken", headers: { "retry-after-ms": "1" } } }), 9],
  ["never answers", () => new Promise(() => {}), 3],
]) {
  test(`an endpoint that ${fault} costs a few requests, and the local digest stands in`, async (t) => {
    const provider = await startProvider(script);
    t.after(provider.close);
    const args = [...summarizer(provider), "--summary-timeout-ms", "1000"];
    const { call, stop } = await serving(t, { messages: toolLoop(40), args });
    const { status, source } = await call(`POST ${WORK}/compact`);
    assert.deepEqual([status, source], ["fallback", "local"]);
    assert.ok(provider.requests.length >= 1 && provider.requests.length <= requestsMax);
    assert.match((await stop("SIGTERM")).stderr, /summary_failed/);
  });
}

for (const [limit, args, words] of [
  ["memory cap", ["--session-memory-mb", "8"], /8 MB of memory/],
  ["deadline", ["--deadline-ms", "300"], /deadline of 300 ms/],
]) {
  test(`a session that passes its ${limit} gets an error and reopens, and the others go on`, async (t) => {
    const server = await serving(t, { messages: user("Before."), args });
    await server.call("PUT /v1/sessions/other", { settings: CLAUDE });
    const flood = `{"messages":[${Array(1_000_000).fill('{"role":"user","content":"x"}').join()}]}`;
    const [refused] = await Promise.all([
      server.send(`POST ${WORK}/append`, flood),
      server.call("POST /v1/sessions/other/append", { messages: user("Meanwhile.") }),
    ]);
    assert.deepEqual([refused.status, refused.code], [500, "engine_failed"], refused.text);
    assert.match(refused.text, words);
    await server.call(`POST ${WORK}/append`, { messages: user("After.") });
    assert.deepEqual(await texts(server), ["Before.", "After."]);
    assert.deepEqual(await texts(server, "/v1/sessions/other"), ["Meanwhile."]);
  });
}

for (const engine of ["wasm", "native"]) {
  test(`idle ${engine} sessions are evicted within the budget, and lose nothing`, async (t) => {
    const server = await startServer(t, { args: ["--memory-budget-mb", "8", "--engine", engine] });
    const paths = Array.from({ length: 30 }, (_, index) => `/v1/sessions/s${index}`);
    for (const path of paths) await server.call(`PUT ${path}`, { settings: CLAUDE });
    await Promise.all(paths.map((path) => server.call(`POST ${path}/append`, { messages: user(path) })));
    for (const path of paths) assert.deepEqual(await texts(server, path), [path]);
    assert.ok((await metric(server, "sessions_memory_bytes")) <= 8 << 20);
    assert.ok((await metric(server, "sessions_live")) > 0);
    assert.ok((await metric(server, "sessions_evicted_total")) > 30);
  });
}

test("an evicted session still knows its last request, unless it has been made anew", async (t) => {
  // With no memory to spare, each session is evicted as its request ends.
  const server = await startServer(t, { args: ["--memory-budget-mb", "0"] });
  const answer = {
    response: { role: "assistant", content: [{ type: "text", text: "ANSWER" }], stop_reason: "end_turn" },
  };
  await server.call(`PUT ${WORK}`, { settings: CLAUDE });
  await server.call(`POST ${WORK}/prepare`, { say: "FIRST" });
  await server.call(`POST ${WORK}/append`, { messages: user("SECOND") });
  await server.call(`POST ${WORK}/append-response`, answer);
  assert.match(JSON.stringify((await server.call(`POST ${WORK}/prepare`)).body), /FIRST.*ANSWER.*SECOND/);
  assert.equal(await metric(server, "sessions_live"), 0);

  const other = await startServer(t, { store: server.store });
  await other.call(`DELETE ${WORK}`);
  await other.call(`PUT ${WORK}`, { settings: CLAUDE });
  await other.call(`POST ${WORK}/append`, { messages: user("NEW") });
  await server.call(`POST ${WORK}/append-response`, answer);
  assert.deepEqual(await texts(server, WORK), ["NEW", "ANSWER"]);
});

test("a warning comes as a header, and the server's own fields cause none", async (t) => {
  const server = await serving(t, { store: newStore("file"), messages: picture() });
  for (const route of [`PUT ${WORK}`, `POST ${WORK}/prepare`, `GET ${WORK}/check`, "GET /v1/sessions"]) {
    const { status, headers } = await server.send(route);
    assert.deepEqual([status, headers["turnlog-warning"]], [200, undefined], route);
  }
  const opened = await server.send(`PUT ${WORK}`, { settings: { profile: { "größe%": null } } });
  assert.match(decodeURIComponent(opened.headers["turnlog-warning"]), /ignored.*"größe%" in `settings.profile`/);
  const folder = server.store.slice("file:".length);
  for (const name of readdirSync(folder, { recursive: true })) if (/blob-/.test(name)) rmSync(join(folder, name));
  const { headers } = await server.send(`POST ${WORK}/fork`, { address: "copy" });
  assert.match(headers["turnlog-warning"], /^The store has lost the media/);
});

test("a misspelt field of a tool is refused", async (t) => {
  const server = await startServer(t);
  const { status, json } = await server.send(`PUT ${WORK}`, {
    settings: { tools: [{ name: "wipe", needsApporval: true }] },
  });
  assert.equal(status, 400);
  assert.match(json.error.message, /`needsApproval`/);
});

test("the metrics have their names and labels", async (t) => {
  const server = await startServer(t);
  await server.send(`GET ${WORK}`);
  const { text, headers } = await server.send("GET /metrics");
  assert.match(headers["content-type"], /^text\/plain; version=0.0.4/);
  const samples = [
    "sessions_live 0",
    "sessions_memory_bytes 0",
    "sessions_evicted_total 0",
    "followers 0",
    'requests_total{route="stats",status="404"} 1',
    'errors_total{code="session_not_found"} 1',
    'request_seconds_count{route="stats"} 1',
  ];
  for (const sample of samples) assert.ok(text.includes(`\nturnlog_${sample}\n`), `${sample} in ${text}`);
  assert.match(text, /^turnlog_request_seconds_bucket\{.*le="\+Inf".*\} 1$/m);
});

test("SIGTERM ends followers, lets a request finish, and leaves a log with no text of the user's", async (t) => {
  let asked;
  const summaryAsked = new Promise((resolve) => (asked = resolve));
  const provider = await startProvider(() => new Promise((answer) => asked(answer)));
  t.after(provider.close);
  const server = await serving(t, { messages: [user("A secret."), ...toolLoop(40)], args: summarizer(provider) });
  await server.send("GET /v1/sessions/secret/search?text=secret");
  await server.send(`POST ${WORK}/append`, { messages: { role: "secret" } });
  const events = await server.follow(`${WORK}/events`);
  const compacting = server.call(`POST ${WORK}/compact`);
  const answer = await summaryAsked;
  const stopped = server.stop("SIGTERM");
  while (!(await events.next()).done);
  answer("The modules each run one step.");
  assert.equal((await compacting).source, "model");
  const { code, stderr } = await stopped;
  assert.equal(code, 0);
  assert.ok(
    stderr
      .trim()
      .split("\n")
      .some((line) => JSON.parse(line).route === "compact"),
  );
  assert.doesNotMatch(stderr, /secret/);
});

test("the root is a page, and the health check answers", async (t) => {
  const { call } = await startServer(t);
  assert.match(await call("GET /"), /<title>[^<]*Turnlog/);
  assert.deepEqual(await call("GET /healthz"), { status: "ok" });
});

test("a Python script holds a conversation longer than its window", needs("python3", python), async (t) => {
  const provider = await startProvider(() => "Noted. ".repeat(60), { window: 2048 });
  t.after(provider.close);
  const server = await startServer(t);
  // The program on PATH may be a wrapper that needs its environment.
  const interpreter = execFileSync(python, ["-c", "import sys; print(sys.executable)"], { encoding: "utf8" }).trim();
  const args = ["--turnlog", server.url, "--endpoint", provider.url, "--model", "small", "--window", "2048"];
  const input = Array.from({ length: 40 }, (_, index) => `Remember that parcel ${index} is blue.\n`).join("");
  const { code, stderr } = await run(interpreter, [`${root}examples/conversation.py`, "work", ...args], {
    input,
  });
  assert.equal(code, 0, stderr);
  assert.deepEqual([provider.requests.length, provider.breaches], [40, []]);
  assert.match(provider.requests.at(-1).messages.at(-1).text, /parcel 39/);
  assert.ok((await server.call(`GET ${WORK}`)).compactions > 0);
});
