import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { commandLine, fileWith, startServer } from "../support/host.mjs";
import { CLAUDE, response, user } from "./conversations.mjs";

const [ACME, RIVAL] = ["acme-0123456789abcdef", "rival-0123456789abcdef"];
const WORK = "/v1/sessions/work";

const withTokens = (t, ...args) => {
  const tokens = fileWith("tokens", `\ufeff# Two tenants\r\n${ACME} acme\r\n\r\n${RIVAL}\trival\r\n`);
  return startServer(t, { args: ["--tokens", tokens, ...args] });
};

/** A usable value for every field that some route requires. */
const VALUES = {
  address: "forked",
  callId: "toolu_1",
  content: "Done.",
  data: 1,
  error: { message: "prompt is too long" },
  messages: user("Hello."),
  meta: { plan: "pro" },
  name: "note",
  olderThan: 1,
  response: response({ type: "text", text: "Hello." }),
  seq: 3,
  settings: { system: "Be brief." },
  status: "completed",
  subagent: "a",
  target: 3,
  task: "t",
  text: "plan",
  title: "Mine",
  to: 3,
};

/** A well-formed request for each operation in the server's own description, so that no new route is forgotten. */
async function everyRequest(server) {
  const { paths } = await server.call("GET /openapi.json");
  const pick = (names) => Object.fromEntries(names.map((name) => [name, VALUES[name] ?? assert.fail(name)]));
  return Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, { operationId, parameters, requestBody, security }]) => {
      const query = pick(parameters.filter((field) => field.in === "query" && field.required).map(({ name }) => name));
      const schema = requestBody?.content["application/json"]?.schema;
      const route = `${method.toUpperCase()} ${path.replace("{thread}", "work")}?${new URLSearchParams(query)}`;
      const body = requestBody && (schema ? pick(schema.required) : [user("Hello.")]);
      return { name: operationId, route, body, isPublic: security?.length === 0 };
    }),
  );
}

test("no route shows or changes another tenant's session", async (t) => {
  const server = await withTokens(t);
  const [acme, rival] = [server.as(ACME), server.as(RIVAL)];
  await acme.call(`PUT ${WORK}`, { settings: { ...CLAUDE, system: "A marmalade prompt." } });
  await acme.call(`POST ${WORK}/append`, { messages: user("The marmalade plan.") });
  const before = await acme.call(`GET ${WORK}/export`);
  const requests = await everyRequest(server);

  const creates = new Set(["open", "import"]);
  for (const { name, route, body } of requests.filter((request) => request.route.includes(WORK))) {
    if (creates.has(name)) continue;
    const { code, json } = await rival.send(route, body);
    assert.ok(code === "session_not_found" || json.deleted === false, `${route}: ${JSON.stringify(json)}`);
  }
  assert.deepEqual((await rival.call("GET /v1/sessions")).sessions, []);

  // Now with a thread of the same name, and with attempts to name the other tenant.
  const address = { tenant: "acme", thread: "work" };
  for (const { route, body } of requests.filter(({ name }) => name !== "follow")) {
    await rival.call(`PUT ${WORK}`, { settings: CLAUDE });
    for (const attempt of [
      [route, body],
      [`${route}&tenant=acme`, body],
      [route, body && { ...body, address }],
    ]) {
      assert.doesNotMatch((await rival.send(...attempt)).text, /marmalade/, route);
    }
  }
  assert.equal((await rival.send(`POST ${WORK}/fork`, { address: { ...address, thread: "gift" } })).status, 403);
  await rival.call("POST /v1/sessions/gift/import", before);
  assert.equal(await acme.call(`GET ${WORK}/export`), before);
  assert.equal((await acme.call("GET /v1/sessions")).sessions.length, 1);
});

test("a parent is in the token's tenant, and cannot be put in another", async (t) => {
  const rival = (await withTokens(t)).as(RIVAL);
  for (const route of [`PUT ${WORK}`, `POST ${WORK}/configure`]) {
    const { settings } = await rival.call(route, { settings: { ...CLAUDE, parent: route } });
    assert.deepEqual(settings.parent, { tenant: "rival", thread: route });
    const refused = await rival.send(route, { settings: { parent: { tenant: "acme", thread: "work" } } });
    assert.equal(refused.code, "invalid_address");
    assert.deepEqual((await rival.call(`GET ${WORK}`)).settings, settings);
  }
});

test("with tokens, only the probes and the description need none", async (t) => {
  const server = await withTokens(t);
  const open = [];
  for (const { name, route, body, isPublic } of await everyRequest(server)) {
    if (isPublic) open.push(name);
    for (const token of [undefined, `${ACME}x`]) {
      assert.equal((await server.as(token).send(route, body)).status, isPublic ? 200 : 401, route);
    }
  }
  assert.deepEqual(open, ["health", "openapi", "ready"]);
});

test("a foreign Host or Origin is refused, unless the operator allows it", async (t) => {
  const args = ["--allow-host", "Turnlog.test", "--allow-origin", "https://app.test/"];
  const { send, url } = await startServer(t, { args });
  for (const [headers, status] of [
    [{ host: "localhost:1" }, 200],
    [{ host: "[::1]:1" }, 200],
    [{ host: "turnlog.test", origin: "https://turnlog.test" }, 200],
    [{ origin: url }, 200],
    [{ origin: "https://app.test" }, 200],
    [{ host: "other.test" }, 403],
    [{ host: "localhost.other.test" }, 403],
    [{ host: "other.test@localhost" }, 403],
    [{ origin: "https://other.test" }, 403],
    [{ origin: "http://127.0.0.1:1" }, 403],
    [{ origin: "null" }, 403],
  ]) {
    assert.equal((await send("GET /v1/sessions", undefined, headers)).status, status, JSON.stringify(headers));
  }
  const preflight = await send(`OPTIONS ${WORK}`, undefined, { origin: "https://app.test" });
  assert.deepEqual([preflight.status, preflight.headers["access-control-allow-origin"]], [204, "https://app.test"]);
});

for (const [what, args, words] of [
  ["beyond loopback without tokens", () => ["--listen", "0.0.0.0:0"], /--tokens/],
  ["with an empty list of tokens", () => ["--tokens", fileWith("tokens", "# None yet\n")], /no token/],
  ["with a short token", () => ["--tokens", fileWith("tokens", "abc acme\n")], /line 1/],
  ["with one token for two tenants", () => ["--tokens", fileWith("tokens", `${ACME} a\n${ACME} b\n`)], /line 2/],
]) {
  test(`the server refuses to start ${what}`, async () => {
    const { code, stderr } = await commandLine().run(["serve", ...args()], { timeout: 60_000 });
    assert.equal(code, 2);
    assert.match(stderr, words);
  });
}

test("a tenant that passes its rate waits alone, and not for long", async (t) => {
  const server = await withTokens(t, "--rate-limit", "2");
  const list = (token) => server.as(token).send("GET /v1/sessions");
  const refused = (await Promise.all(Array.from({ length: 30 }, () => list(ACME)))).find(
    ({ status }) => status === 429,
  );
  assert.equal(refused.code, "rate_limited");
  assert.equal((await list(RIVAL)).status, 200);
  await setTimeout(refused.headers["retry-after"] * 1000);
  assert.equal((await list(ACME)).status, 200);
});

test("a follower counts as under way until it leaves", { timeout: 60_000 }, async (t) => {
  const server = await startServer(t, { args: ["--concurrency-limit", "1"] });
  await server.call(`PUT ${WORK}`);
  const following = await server.open(`GET ${WORK}/events`);
  assert.equal((await server.send(`GET ${WORK}`)).code, "rate_limited");
  following.destroy();
  while ((await server.send(`GET ${WORK}`)).status !== 200) await setTimeout(20);
});
