// A server whose store is stopped, frozen, locked or merely slow.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { initdb, requireEngine, startPostgres } from "../support/engines.mjs";
import { needs } from "../support/environment.mjs";
import { user } from "./conversations.mjs";
import { eventually, stall, times, twoTenants, WORK } from "./tenants.mjs";

const options = { ...needs("Postgres", initdb), timeout: 120_000 };
const postgres = initdb && (await startPostgres());
after(() => postgres?.stop());

async function serving(t, timeoutMs = 1000) {
  const store = await postgres.database();
  const server = await twoTenants(t, { store, args: ["--quiet", "--store-timeout-ms", String(timeoutMs)] });
  const append = (id) => server.acme.send(`POST ${WORK}/append`, { id, messages: user(id) });
  const probes = () =>
    Promise.all(["healthz", "readyz"].map(async (name) => (await server.send(`GET /${name}`)).status));
  const count = async (where) => (await postgres.query(store, `SELECT FROM pg_stat_activity WHERE ${where}`)).length;
  return { ...server, append, probes, count };
}

/** Stops the processes of the test's own Postgres, and gives what lets them go on. */
async function freeze(t, store) {
  const sql =
    "SELECT split_part(pg_read_file('postmaster.pid'), E'\\n', 1)::int AS pid UNION ALL " +
    "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
  const pids = (await postgres.query(store, sql)).map(({ pid }) => pid);
  for (const pid of pids) process.kill(pid, "SIGSTOP");
  const thaw = () => pids.splice(0).forEach((pid) => process.kill(pid, "SIGCONT"));
  t.after(thaw);
  return thaw;
}

async function lockRecords(t, store) {
  const client = new (requireEngine("pg").Client)(store);
  await client.connect();
  t.after(() => client.end());
  await client.query("BEGIN; LOCK TABLE turnlog_records IN SHARE MODE");
  return () => client.query("COMMIT");
}

function assertUnavailable(answers) {
  for (const { status, code, headers } of answers)
    assert.deepEqual([status, code, headers["retry-after"]], [503, "store_failed", "1"]);
}

test("/readyz says that the store has stopped, and that it is back", options, async (t) => {
  const server = await serving(t);
  assert.deepEqual(await server.probes(), [200, 200]);
  await postgres.stop();
  assert.deepEqual(await server.probes(), [200, 503]);
  await postgres.start();
  await eventually("it is ready", async () => (await server.probes())[1] === 200);
  assert.match(server.log(), /"event":"store_unwell","reason":".+\n(.*\n)*.*"event":"store_well"/);
});

test("a frozen store gives 503 to every kind of request, and all works again when it thaws", options, async (t) => {
  const server = await serving(t);
  const thaw = await freeze(t, server.store);
  const others = [`GET ${WORK}/events`, `GET ${WORK}/export`, "GET /v1/sessions", "DELETE /v1/sessions/absent"];
  const answers = [
    times(30, (index) => server.append(`m${index}`)),
    Promise.all(others.map((route) => server.rival.send(route))),
  ];
  assertUnavailable((await Promise.all(answers)).flat());
  assertUnavailable([await server.append("later")]);
  assert.deepEqual(await server.probes(), [200, 503]);

  thaw();
  await eventually("it is ready", async () => (await server.probes())[1] === 200);
  for (const { status, text } of await times(30, (index) => server.append(`m${index}`)))
    assert.equal(status, 200, text);
  assert.equal((await server.acme.call(`GET ${WORK}/transcript`)).total, 30);
});

test("a write that waits for a lock gets 503, and leaves no connection stuck behind it", options, async (t) => {
  const server = await serving(t);
  const unlock = await lockRecords(t, server.store);
  assertUnavailable(await times(3, (index) => server.append(`m${index}`)));
  await eventually("none waits", async () => (await server.count("wait_event_type = 'Lock'")) === 0);
  await times(20, () => server.rival.call("GET /v1/sessions"));
  await unlock();
  assert.equal((await server.append("m0")).status, 200);
});

test("a call that rightly takes long is not cut off, nor is a write that waits behind it", options, async (t) => {
  const server = await serving(t);
  await postgres.query(
    server.store,
    `CREATE FUNCTION slowly() RETURNS trigger LANGUAGE plpgsql AS
       'BEGIN LOCK TABLE turnlog_records IN SHARE MODE; PERFORM pg_sleep(3); RETURN OLD; END';
     CREATE TRIGGER slowly BEFORE DELETE ON turnlog_logs FOR EACH ROW EXECUTE FUNCTION slowly()`,
  );
  const deleting = server.rival.call(`DELETE ${WORK}`);
  await eventually("it has begun", () => server.count("wait_event = 'PgSleep'"));
  assert.deepEqual(await server.probes(), [200, 200]);
  assert.equal((await server.append("behind")).status, 200);
  assert.equal((await deleting).deleted, true);
});

test("a request that its client gives up is logged, and its write still counts as under way", options, async (t) => {
  const server = await serving(t, 60_000);
  const [unlock, body] = [await lockRecords(t, server.store), JSON.stringify({ messages: user("Hello.") })];
  const socket = await stall(
    t,
    server,
    `POST ${WORK}/append`,
    `x-request-id: gone\r\ncontent-length: ${body.length}\r\n`,
  );
  socket.write(body);
  await eventually("it waits", () => server.count("wait_event_type = 'Lock'"));
  socket.destroy();
  await eventually("it is logged", () => server.log().includes("gone"));
  const { time: _time, ms: _ms, ...line } = JSON.parse(server.log());
  assert.deepEqual(line, { requestId: "gone", route: "append", status: 499, tenant: "acme", code: "abandoned" });
  assert.ok((await server.metric("requests_memory_bytes")) > 0);
  await unlock();
  await eventually("it has ended", async () => (await server.metric("requests_memory_bytes")) === 0);
});

test("/readyz fails while the database is read-only", options, async (t) => {
  const server = await serving(t);
  await postgres.query(
    server.store,
    `DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET default_transaction_read_only = on', current_database()); END $$`,
  );
  await postgres.stop();
  await postgres.start();
  await eventually("it reads", async () => (await server.acme.send("GET /v1/sessions")).status === 200);
  assert.deepEqual(await server.probes(), [200, 503]);
});

test("half a request line does not hold up the server's end", async (t) => {
  const server = await twoTenants(t);
  (await stall(t, server)).write("GET /hea");
  await server.servesRival();
  const { code, stderr } = await server.stop("SIGTERM");
  assert.equal(code, 0);
  assert.doesNotMatch(stderr, /shutdown_cut_short/);
});

test("a compressed body gets 415, and a charset in its place does no harm", async (t) => {
  const { acme } = await twoTenants(t);
  const append = (name) => acme.send(`POST ${WORK}/append`, { messages: user("Hello.") }, { "content-encoding": name });
  assert.deepEqual([(await append("gzip")).status, (await append("utf-8")).status], [415, 200]);
});
