// What every route has in common: request ids, compression, and the probes.
import assert from "node:assert/strict";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import { startServer } from "../support/host.mjs";
import { httpRequests } from "../support/turn-costs.mjs";
import { user } from "./conversations.mjs";
import { twoTenants, WORK } from "./tenants.mjs";

test("a request's id is in its response, its error and its line of the log", async (t) => {
  const server = await twoTenants(t);
  const ids = [];
  for (const [given, isKept, route, headers] of [
    ["5f0c2d1e-7a4b-4c3d-9e8f-0a1b2c3d4e5f", true, `GET ${WORK}`],
    ["Root=1-67891233-abcdef;Parent=53995c3f", true, "GET /v1/sessions/absent"],
    ["foreign-host", true, `GET ${WORK}`, { host: "other.test" }],
    ["no-route", true, "GET /v2"],
    [undefined, false, `PATCH ${WORK}`],
    ["", false, `GET ${WORK}`],
    ['two "words"', false, `GET ${WORK}`],
    ["x".repeat(201), false, "GET /healthz"],
  ]) {
    const sent = { ...headers, ...(given !== undefined && { "x-request-id": given }) };
    const answer = await server.acme.send(route, undefined, sent);
    const id = answer.headers["x-request-id"];
    assert.ok(isKept ? id === given : /^[0-9a-f]{16}$/.test(id), `${given}: ${id}`);
    if (answer.status !== 200) assert.equal(answer.json.error.requestId, id);
    ids.push(id);
  }
  const lines = (await server.stop("SIGTERM")).stderr.trim().split("\n").slice(-ids.length);
  assert.deepEqual(
    lines.map((line) => JSON.parse(line).requestId),
    [...new Set(ids)],
  );
});

test("a response is compressed for a client that takes gzip, and only for that one", async (t) => {
  const { acme } = await twoTenants(t);
  await acme.call(`POST ${WORK}/append`, { messages: user("word ".repeat(100_000)) });
  for (const route of [`GET ${WORK}/transcript`, `GET ${WORK}/export`, "GET /openapi.json"]) {
    const plain = await acme.send(route);
    const response = await acme.open(route, undefined, { "accept-encoding": "br, gzip;q=0.5" });
    const packed = Buffer.concat(await response.toArray());
    assert.deepEqual([response.headers["content-encoding"], response.headers.vary], ["gzip", "accept-encoding"]);
    assert.ok(packed.length < plain.text.length / 2 && String(gunzipSync(packed)) === plain.text, route);
    assert.equal((await acme.send(route, undefined, { "accept-encoding": "gzip;q=0" })).text, plain.text);
  }
});

test("events arrive one by one for a client that takes gzip", async (t) => {
  const { acme } = await twoTenants(t);
  const events = await acme.follow(`${WORK}/events?after=2`, { "accept-encoding": "gzip", "x-request-id": "mine" });
  for (const text of ["One.", "Two."]) {
    const { seq } = await acme.call(`POST ${WORK}/append`, { messages: user(text) });
    assert.equal((await events.next()).value.id, seq);
  }
  await acme.call(`DELETE ${WORK}`);
  assert.equal((await events.next()).value.data.error.requestId, "mine");
});

test("probes are answered whatever their Host, and nothing else is", async (t) => {
  const { send } = await startServer(t);
  for (const host of ["10.1.2.3:8787", "pod-7.cluster.test"]) {
    const status = async (path) => (await send(`GET ${path}`, undefined, { host })).status;
    const paths = ["/healthz", "/readyz?verbose", "/metrics", "/openapi.json", "/healthz/../v1/sessions"];
    assert.deepEqual(await Promise.all(paths.map(status)), [200, 200, 403, 403, 403]);
  }
});

test("a step with one admitted call takes two requests", async () => {
  assert.deepEqual(await httpRequests(), ["append-response", "prepare"]);
});
