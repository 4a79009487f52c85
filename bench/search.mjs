// The search of a tenant with the index of SQLite and of Postgres, against a scan of the same store.
// SESSIONS and MEGABYTES set the tenant's size, and STORES chooses among sqlite and postgres.
import { join } from "node:path";
import { enginesEnv, initdb, node22, startPostgres } from "../tests/support/engines.mjs";
import { root, temporaryFolder } from "../tests/support/environment.mjs";
import { start } from "../tests/support/process.mjs";

const { SESSIONS = "2000", MEGABYTES = "500", STORES = "sqlite,postgres" } = process.env;
if (!node22 || !initdb) throw new Error("This needs Node 22 and Postgres. Run scripts/setup-engines.sh.");

for (const name of STORES.split(",")) {
  console.log(`${name}: ${SESSIONS} sessions, ${MEGABYTES} MB of messages`);
  const postgres = name === "postgres" ? await startPostgres() : undefined;
  const spec = postgres ? await postgres.database() : `sqlite:${join(temporaryFolder(), "sessions.db")}`;
  const args = ["--no-warnings", join(root, "bench/search/measure.mjs"), spec, SESSIONS, MEGABYTES];
  const { code } = await start(node22, args, { env: enginesEnv, stdio: "inherit" }).finished;
  await postgres?.stop();
  if (code !== 0) process.exit(1);
}
