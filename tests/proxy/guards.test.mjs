// Who may use the proxy, and what it refuses itself.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { test } from "node:test";
import { memoryStore, Turnlog } from "turnlog";
import { turnlogFetch } from "turnlog/fetch";
import { freePort, initdb, startPostgres } from "../support/engines.mjs";
import { needs, needsShared, shared } from "../support/environment.mjs";
import { commandLine, fileWith, startProxy } from "../support/host.mjs";
import { startProvider } from "../support/provider/index.mjs";
import { watchedStore } from "../support/sessions.mjs";
import { answer, spell, user } from "./histories.mjs";

const ROUTE = "POST /v1/chat/completions";
const hello = (text = "Hello.") => ({ model: "gpt-4o", messages: [{ role: "user", content: text }] });
const [ACME, GLOBEX] = ["acme-0123456789abcdef", "globex-0123456789abcdef"];

async function start(t, { prefix = "", ...options } = {}) {
  const provider = await startProvider();
  t.after(provider.close);
  return { provider, proxy: await startProxy(t, { upstream: provider.url + prefix, ...options }) };
}

test("what the proxy refuses never reaches the upstream", async (t) => {
  const { provider, proxy } = await start(t, { prefix: "/api", args: ["--body-limit-mb", "1"] });
  const REFUSALS = [
    [403, ROUTE, hello(), { host: "rebound.example" }],
    [403, "GET /healthz", undefined, { host: "rebound.example" }],
    [403, ROUTE, hello(), { origin: "https://other.example" }],
    [426, "GET /v1/responses", undefined, { connection: "Upgrade", upgrade: "websocket" }],
    [413, ROUTE, hello("x".repeat(1 << 20))],
    [400, "GET /../private"],
    [400, "GET /%2e%2e/private"],
    [404, "GET /_turnlog/sessions"],
  ];
  for (const [status, ...sent] of REFUSALS) assert.equal((await proxy.send(...sent)).status, status, sent[0]);
  assert.deepEqual(provider.requests, []);
});

test("a body that is declared too large is refused before it is sent", async (t) => {
  const { proxy } = await start(t);
  const sending = request(`${proxy.url}/v1/messages`, { method: "POST", headers: { "content-length": 101 << 20 } });
  sending.on("error", () => {}).flushHeaders();
  assert.equal((await once(sending, "response"))[0].statusCode, 413);
  sending.destroy();
});

test("the operator's mistakes are refused at the start", async () => {
  const MISTAKES = [
    [["--upstream", "api.openai.com"], /--upstream is an origin/],
    [["--upstream", "http://user:word@127.0.0.1:9"], /no password/],
    [["--upstream", "http://127.0.0.1:9", "--listen", "0.0.0.0:0"], /Add --tokens/],
    [["--upstream", "http://127.0.0.1:9", "--window", "0"], /--window/],
  ];
  for (const [args, words] of MISTAKES) {
    const { code, stderr } = await commandLine().run(["proxy", ...args]);
    assert.equal(code, 2);
    assert.match(stderr, words);
  }
});

test("tokens travel in a header of their own, and keep tenants apart", async (t) => {
  const tokens = fileWith("tokens", `${ACME} acme\n${GLOBEX} globex\n`);
  const { provider, proxy } = await start(t, { args: ["--tokens", tokens] });
  assert.equal((await proxy.as(ACME).send(ROUTE, hello())).status, 401);
  assert.equal((await proxy.send("GET /_turnlog/metrics")).status, 401);
  for (const [token, text] of [
    [ACME, "From Acme."],
    [GLOBEX, "From Globex."],
  ]) {
    const headers = { "x-turnlog-token": token, "x-turnlog-thread": "same", authorization: "Bearer upstream-key" };
    assert.equal((await proxy.send(ROUTE, hello(text), headers)).status, 200);
  }
  assert.deepEqual(
    provider.requests.map(({ headers }) => [headers.authorization, headers["x-turnlog-token"]]),
    [
      ["Bearer upstream-key", undefined],
      ["Bearer upstream-key", undefined],
    ],
  );
  const shown = (tenant) => commandLine(proxy.store).text(["show", "same", "--tenant", tenant]);
  assert.deepEqual(
    (await Promise.all(["acme", "globex"].map(shown))).map((text) => text.match(/From \w+/g)),
    [["From Acme"], ["From Globex"]],
  );
  assert.doesNotMatch(proxy.log(), /upstream-key|0123456789abcdef/);
});

test("a tenant's rate is limited", async (t) => {
  const { proxy } = await start(t, { args: ["--rate-limit", "2"] });
  const answers = await Promise.all(Array.from({ length: 10 }, (_, at) => proxy.send(ROUTE, hello(`Hello ${at}.`))));
  assert.deepEqual([...new Set(answers.map(({ status }) => status))].toSorted(), [200, 429]);
});

test("each request is counted by how it was handled", async (t) => {
  const { proxy } = await start(t);
  await proxy.send(ROUTE, hello());
  await proxy.send(ROUTE, { ...hello(), messages: [{ role: "narrator", content: "Hello." }] });
  await proxy.send("GET /v1/models");
  const { text } = await proxy.send("GET /_turnlog/metrics");
  const counted = [...text.matchAll(/^turnlog_requests_total\{route="(\w+)".* 1$/gm)].map(([, route]) => route);
  assert.deepEqual(counted.toSorted(), ["failed", "passed", "unchanged"]);
  assert.match(text, /^turnlog_relay_warnings_total 1$/m);
});

test("an upstream that is down is a 502 that shows no key", async (t) => {
  const proxy = await startProxy(t, { upstream: `http://127.0.0.1:${await freePort()}` });
  const { status, text } = await proxy.send("POST /v1beta/models/m:generateContent?key=in-the-query", {
    contents: spell("gemini", [user("Hi")]),
  });
  assert.equal(status, 502);
  assert.doesNotMatch(text + proxy.log(), /in-the-query/);
});

test("a kept connection that the upstream has closed fails no request", async (t) => {
  const used = new WeakSet();
  const upstream = createServer(({ socket }, response) =>
    used.has(socket) ? socket.destroy() : used.add(socket) && response.end("{}"),
  );
  await once(upstream.listen(0, "127.0.0.1"), "listening");
  t.after(() => upstream.close().closeAllConnections());
  const proxy = await startProxy(t, { upstream: `http://127.0.0.1:${upstream.address().port}` });
  for (let count = 0; count < 4; count++) assert.equal((await proxy.send("GET /v1/models")).status, 200);
});

test("two proxies on one Postgres send what one would", needs("Postgres", initdb), async (t) => {
  const postgres = await startPostgres();
  t.after(postgres.stop);
  const provider = await startProvider(({ messages }) => `Heard ${messages.at(-1).text.slice(0, 9)}`, { window: 3000 });
  t.after(provider.close);
  const options = { upstream: provider.url, store: await postgres.database(), args: ["--window", "3000"] };
  const proxies = [await startProxy(t, options), await startProxy(t, options)];
  const bodies = [];
  for (const count of [1, 2]) {
    const [history, from] = [[], provider.requests.length];
    for (let turn = 10; turn < 40; turn++) {
      history.push(user(`Turn ${turn}. ${"Please look into this for me. ".repeat(30)}`));
      const body = { model: "gpt-4o", messages: spell("openai-chat", history) };
      const { json } = await proxies[turn % count].send(ROUTE, body, { "x-session-id": `through-${count}` });
      history.push(answer(json.choices[0].message.content));
    }
    bodies.push(provider.requests.slice(from).map(({ bytes }) => bytes.toString()));
  }
  assert.ok(bodies[0].length > 30, "there were summaries");
  assert.deepEqual(bodies[1], bodies[0]);
});

test("turnlogFetch refuses wrong options at once", () => {
  const log = new Turnlog({ store: memoryStore() });
  const MISTAKES = [
    [{}],
    [log, { window: 0 }],
    [log, { window: "8000" }],
    [log, { observe: 1 }],
    [log, { fetch: "x" }],
    [log, { contextWindow: 5 }],
  ];
  for (const args of MISTAKES) assert.throws(() => turnlogFetch(...args), { code: "invalid_argument" });
});

test("turnlogFetch takes a Request, and stays within its scope", async (t) => {
  const provider = await startProvider();
  t.after(provider.close);
  const log = new Turnlog({ store: memoryStore() });
  const sent = new Request(`${provider.url}/v1/chat/completions`, { method: "POST", body: JSON.stringify(hello()) });
  const response = await turnlogFetch(log.scope({ tenant: "acme" }))(sent);
  assert.equal((await response.json()).choices[0].message.content, "OK.");
  const { sessions } = await log.list({ tenant: "acme" });
  assert.deepEqual(
    sessions.map(({ address }) => address),
    [{ tenant: "acme", thread: response.headers.get("x-turnlog-thread") }],
  );
});

const RECORDINGS = {
  "anthropic-messages": () => "/v1/messages",
  "openai-chat": () => "/v1/chat/completions",
  "openai-responses": () => "/v1/responses",
  gemini: (model) => `/v1beta/models/${model}:generateContent`,
};

const post = (relay, url, init) => relay(url, { method: "POST", body: JSON.stringify(hello()), ...init });

test("turnlogFetch may become the global fetch", async (t) => {
  const provider = await startProvider();
  t.after(provider.close);
  t.mock.method(globalThis, "fetch", turnlogFetch(new Turnlog({ store: memoryStore() })));
  await (await post(fetch, `${provider.url}/v1/chat/completions`)).text();
  assert.equal(provider.requests.length, 1);
});

test("turnlogFetch hands a request for another path on as it is", async () => {
  const [calls, init] = [[], { method: "POST", body: new ReadableStream(), duplex: "half" }];
  const relay = turnlogFetch(new Turnlog({ store: memoryStore() }), { fetch: async (...args) => calls.push(args) });
  await relay("/v1/files", init);
  assert.deepEqual([calls, init.body.locked], [[["/v1/files", init]], false]);
});

test("a silent store holds up turnlogFetch for a while, and an abort not at all", async () => {
  const [store, warnings] = [watchedStore(() => new Promise(() => {})), []];
  const options = { fetch: async () => new Response("{}"), onEvent: ({ message }) => warnings.push(message) };
  const relay = turnlogFetch(new Turnlog({ store }), options);
  const url = "http://127.0.0.1/v1/chat/completions";
  await assert.rejects(post(relay, url, { signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });
  assert.equal((await post(relay, url)).status, 200);
  assert.match(warnings.join(), /goes as it came.*silent/);
});

test("requests that real providers accepted go as they came", needsShared(), async () => {
  const [changed, warnings] = [[], []];
  for (const [file, pathFor] of Object.entries(RECORDINGS)) {
    const lines = readFileSync(shared(`corpus/api-pairs/pydantic-ai-${file}.jsonl`), "utf8")
      .trim()
      .split("\n");
    for (const { source, model, request: recorded } of lines.map((line) => JSON.parse(line))) {
      const body = JSON.stringify(recorded, null, 1);
      const upstream = async (_, init) => {
        if (Buffer.from(init.body).toString() !== body) changed.push(source);
        return new Response("", { status: 503 });
      };
      const onEvent = ({ message }) => warnings.push(...(/as it came/.test(message) ? [`${source}: ${message}`] : []));
      const relayed = turnlogFetch(new Turnlog({ store: memoryStore() }), {
        window: 1_000_000,
        fetch: upstream,
        onEvent,
      });
      await relayed(`http://127.0.0.1${pathFor(model)}`, { method: "POST", body });
    }
  }
  assert.deepEqual(warnings, []);
  // These two repeat a call id, which Anthropic's own rules forbid.
  assert.equal(changed.length, 2, changed.join("\n"));
});
