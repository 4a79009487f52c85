// One tenant's load, and what is left for another. bench/tenants.mjs measures resident memory and latency.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Turnlog } from "turnlog";
import { fileStore } from "turnlog/file";
import { newStore } from "../support/host.mjs";
import { CLAUDE, user } from "./conversations.mjs";
import { eventually, stall, times, twoTenants, WORK } from "./tenants.mjs";

const MB = 1 << 20;
const BUDGET = 64 * MB;
const SMALL_BUDGET = ["--memory-budget-mb", "64"];
const words = (bytes) => user("word ".repeat(bytes / 5));

/** A store in which acme's session has 12 MB, which is more than the sockets hold. */
const large = newStore();
let filled;
async function withLargeSession(t, args = []) {
  const server = await twoTenants(t, { store: large, args: [...SMALL_BUDGET, ...args] });
  await (filled ??= server.acme.call(`POST ${WORK}/append`, { messages: Array(12).fill(words(MB)) }));
  return server;
}

/** The most that was set aside, and that waited, until `work` ended. The other tenant is served all the while. */
async function peakDuring({ metric, servesRival }, work) {
  const [peak, state] = [{ bytes: 0, waiting: 0 }, { isOver: false }];
  const ended = work.finally(() => (state.isOver = true));
  while (!state.isOver) {
    peak.bytes = Math.max(peak.bytes, await metric("requests_memory_bytes"));
    peak.waiting = Math.max(peak.waiting, await metric("requests_waiting"));
    await servesRival();
  }
  await ended;
  return peak;
}

/** As a client should: it sends a request again after a 429. */
async function patiently({ send }, route, body) {
  for (;;) {
    const answer = await send(route, body);
    if (answer.status !== 429) return (assert.equal(answer.status, 200, answer.text), answer);
    assert.ok(answer.headers["retry-after"]);
  }
}

const allIsFreed = ({ metric }) =>
  eventually("all memory is given back", async () => (await metric("requests_memory_bytes")) === 0);

test("stalled followers hold a part of their tenant's memory, and its writer and the other tenant go on", async (t) => {
  const server = await withLargeSession(t);
  const followers = await times(40, () => stall(t, server, `GET ${WORK}/events`));
  await eventually("followers wait for memory", async () => (await server.metric("requests_waiting")) > 0);
  await server.servesRival();
  await server.acme.call("PUT /v1/sessions/other", { settings: CLAUDE });
  await server.acme.call("POST /v1/sessions/other/append", { messages: user("Hello.") });
  assert.ok((await server.metric("requests_memory_bytes")) <= BUDGET);

  // One that waited loses nothing.
  const events = await server.acme.follow(`${WORK}/events`);
  for (const socket of followers) socket.destroy();
  for (let seq = 1; seq <= 14; seq++) assert.equal((await events.next()).value.id, seq);
  await events.return();
  await allIsFreed(server);
});

test("large appends at once wait their turn, and all land", async (t) => {
  const server = await twoTenants(t, { args: SMALL_BUDGET });
  const body = JSON.stringify({ messages: words(3 * MB) });
  await times(8, (index) => server.acme.call(`PUT ${WORK}${index}`, { settings: CLAUDE }));
  const peak = await peakDuring(
    server,
    times(8, (index) => patiently(server.acme, `POST ${WORK}${index}/append`, body)),
  );
  assert.ok(peak.waiting > 0 && peak.bytes > 3 * MB && peak.bytes <= BUDGET, JSON.stringify(peak));
  const { rows } = await server.acme.call(`GET ${WORK}7/transcript`);
  assert.ok(rows.length === 1 && rows[0].text === words(3 * MB).content);
  await allIsFreed(server);
});

test("a large append reaches the store in pieces, and the package reads it whole", async (t) => {
  const { acme, store } = await twoTenants(t, { store: newStore("file") });
  const messages = [words(3 * MB), ...Array(4).fill(words(MB)), user("Short.")];
  await acme.call(`POST ${WORK}/append`, { messages });
  const folder = store.slice("file:".length);
  const logs = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith(".jsonl"));
  assert.ok(logs.length === 2 && logs.every((name) => readFileSync(join(folder, name)).length < 3 * MB));
  const session = await new Turnlog({ store: fileStore(folder) }).open({ tenant: "acme", thread: "work" });
  const { rows } = await session.transcript();
  assert.ok(rows.length === messages.length && rows.every(({ text }, index) => text === messages[index].content));
});

test("large reads and writes of every kind end, on one session and at any budget", async (t) => {
  const server = await twoTenants(t, { args: ["--memory-budget-mb", "0"] });
  const messages = Array(6).fill(words(MB / 4));
  await server.acme.call(`POST ${WORK}/append`, { messages });
  const requests = (index) => [
    ...["transcript", "entries", "export", "check", "search?text=absent"].map((route) => [`GET ${WORK}/${route}`]),
    [`POST ${WORK}/prepare`],
    [`POST ${WORK}/append`, { messages: words(MB / 4) }],
    [`POST ${WORK}/fork`, { address: `fork${index}` }],
    [`POST ${WORK}${index}/import`, messages],
  ];
  const all = [0, 1, 2].flatMap(requests).map((request) => patiently(server.acme, ...request));
  assert.ok((await peakDuring(server, Promise.all(all))).waiting > 0);
  await allIsFreed(server);
});

for (const [what, route, headers, logged] of [
  ["uploads", `POST ${WORK}/append`, `content-length: ${8 * MB}\r\n`, /"code":"request_timeout"/],
  ["readers of a page", `GET ${WORK}/entries`, "", /"event":"client_stalled"/],
  ["readers of an export", `GET ${WORK}/export`, "", /"event":"client_stalled"/],
]) {
  test(`stalled ${what} keep only their own tenant waiting, and are cut off`, async (t) => {
    const server = await withLargeSession(t, ["--client-timeout-ms", "1000"]);
    const sockets = await times(4, () => stall(t, server, route, headers));
    await eventually("some wait for memory", async () => (await server.metric("requests_waiting")) > 0);
    await server.rival.call(`POST ${WORK}/append`, { id: what, messages: words(MB / 8) });
    await eventually("one is cut off", () => logged.test(server.log()));
    for (const socket of sockets) socket.destroy();
    await allIsFreed(server);
  });
}

test("a body of unknown length is taken, up to the limit", async (t) => {
  const { acme } = await twoTenants(t, { args: ["--body-limit-mb", "1"] });
  const chunked = (bytes) =>
    acme.send(`POST ${WORK}/append`, { messages: words(bytes) }, { "transfer-encoding": "chunked" });
  assert.deepEqual([(await chunked(MB / 2)).status, (await chunked(MB + 5)).status], [200, 413]);
});

test("the server raises its soft limit of open files", async (t) => {
  const server = await twoTenants(t, { ulimit: "-Sn 128" });
  const followers = await times(200, () => server.acme.open(`GET ${WORK}/events`));
  assert.deepEqual(new Set(followers.map(({ statusCode }) => statusCode)), new Set([200]));
  await server.servesRival();
});

test("under a hard limit of open files, followers and idle connections leave room for another tenant", async (t) => {
  const server = await twoTenants(t, { ulimit: "-n 128" });
  const statuses = [];
  for (let count = 0; count < 130; count++) {
    const [head] = await once(await stall(t, server, `GET ${WORK}/events`), "data");
    statuses.push(String(head).split(" ")[1]);
  }
  assert.deepEqual([...new Set(statuses)], ["200", "429"]);
  await times(130, () => stall(t, server));
  await server.servesRival();
  assert.equal(await server.metric("followers"), statuses.indexOf("429"));
  assert.match(server.log(), /"event":"connections_full"/);
});

test("a failed accept is logged, and the server goes on", async (t) => {
  // The store and the runtime need more than the half of these that is kept for them.
  const server = await twoTenants(t, { ulimit: "-n 24" });
  const idle = await times(20, () => stall(t, server));
  await eventually("it is logged", () => /"event":"accept_failed","reason":"Too many open files/.test(server.log()));
  for (const socket of idle) socket.destroy();
  await eventually("it answers", async () => (await server.send("GET /healthz").catch(() => ({}))).status === 200);
});

test("SIGTERM does not wait for a stalled follower", async (t) => {
  const server = await withLargeSession(t, ["--client-timeout-ms", "600000"]);
  await stall(t, server, `GET ${WORK}/events`);
  let [held, same] = [0, 0];
  await eventually("it has stalled", async () => {
    const now = await server.metric("requests_memory_bytes");
    [held, same] = [now, now > 0 && now < 2 * MB && now === held ? same + 1 : 0];
    return same > 10;
  });
  const { code, stderr } = await server.stop("SIGTERM");
  assert.equal(code, 0);
  assert.doesNotMatch(stderr, /shutdown_cut_short/);
});
