// A pool of `pg` that counts its queries, and knows when the last one ended.
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";

// The peers' copy, so that every contender has the same driver.
const { Pool } = createRequire(new URL("../../peers/package.json", import.meta.url))("pg");
const CONNECTIONS = 10;
const QUIET_MS = 40;

/** All of its connections are open, and stay so. */
export async function warmPool(connectionString) {
  const pool = new Pool({ connectionString, max: CONNECTIONS, idleTimeoutMillis: 0 });
  const seen = { queries: 0, lastEnded: 0 };
  pool.on("release", () => (seen.lastEnded = performance.now()));
  pool.on("connect", (client) => {
    const query = client.query.bind(client);
    client.query = (...args) => {
      seen.queries++;
      return query(...args);
    };
  });
  const clients = await Promise.all(Array.from({ length: CONNECTIONS }, () => pool.connect()));
  for (const client of clients) client.release();

  /** Waits for queries that a contender makes in the background. Gives the count since the last call. */
  async function settled() {
    do await sleep(QUIET_MS);
    while (pool.idleCount < pool.totalCount || performance.now() - seen.lastEnded < QUIET_MS / 2);
    const result = { ...seen };
    seen.queries = 0;
    return result;
  }
  return { pool, settled };
}
