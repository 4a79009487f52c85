import assert from "node:assert/strict";
import { test } from "node:test";
import { initdb, startPostgres } from "../support/engines.mjs";
import { needs } from "../support/environment.mjs";
import { startServer } from "../support/host.mjs";
import { CLAUDE, user } from "./conversations.mjs";

const CLIENTS = 64;
const SESSIONS = 8;
const APPENDS = 12;

const pathOf = (number) => `/v1/sessions/s${number % SESSIONS}`;

/** Follows a session until its title is set. When its server dies, it resumes on the next one. */
async function followToEnd(servers, path) {
  const entries = [];
  for (const server of servers) {
    try {
      for await (const { data } of await server.follow(`${path}/events`, {
        "last-event-id": entries.at(-1)?.seq ?? 0,
      })) {
        entries.push(data);
        if (data.type === "title") return entries;
      }
    } catch (error) {
      assert.equal(error.code, "ECONNRESET");
    }
  }
  assert.fail(`both streams of ${path} ended`);
}

test("two servers share one Postgres, and killing one loses nothing", needs("Postgres", initdb), async (t) => {
  const postgres = await startPostgres();
  t.after(postgres.stop);
  const store = await postgres.database();
  const [doomed, survivor] = await Promise.all([0, 1].map(() => startServer(t, { store, args: ["--quiet"] })));
  const paths = Array.from({ length: SESSIONS }, (_, number) => pathOf(number));
  await Promise.all(
    [doomed, survivor].flatMap(({ call }) => paths.map((path) => call(`PUT ${path}`, { settings: CLAUDE }))),
  );
  const followers = [[doomed, survivor], [survivor]].map((servers) => paths.map((path) => followToEnd(servers, path)));

  const acknowledged = [];
  let failovers = 0;
  const client = async (_, number) => {
    // Each session has clients on both servers.
    let server = Math.floor(number / SESSIONS) % 2 ? doomed : survivor;
    for (let index = 0; index < APPENDS; index++) {
      const [id, route] = [`c${number}-${index}`, `POST ${pathOf(number)}/append`];
      const append = () => server.call(route, { id, messages: user(id) });
      const { seq } = await append().catch((error) => {
        assert.ok(server === doomed && /^ECONN|^EPIPE/.test(error.code), error);
        [server, failovers] = [survivor, failovers + 1];
        return append();
      });
      if (acknowledged.push({ path: pathOf(number), id, seq }) === (CLIENTS * APPENDS) / 3)
        await doomed.stop("SIGKILL");
    }
  };
  await Promise.all(Array.from({ length: CLIENTS }, client));
  assert.ok(failovers > 0);

  for (const [number, path] of paths.entries()) {
    await survivor.call(`PUT ${path}/title`, { title: "The end" });
    const { entries } = await survivor.call(`GET ${path}/entries?limit=1000`);
    const stored = entries.filter(({ type }) => type === "message").map(({ id, seq }) => ({ path, id, seq }));
    assert.deepEqual(
      stored,
      acknowledged.filter((append) => append.path === path).toSorted((a, b) => a.seq - b.seq),
    );
    for (const following of followers) assert.deepEqual(await following[number], entries);
  }
});
