// The stores that the package and the host have in common.
import { join } from "node:path";
import { after } from "node:test";
import { initdb, node22, startPostgres } from "../../support/engines.mjs";
import { needs, temporaryFolder } from "../../support/environment.mjs";

export const postgres = initdb && (await startPostgres());
after(() => postgres?.stop());

/** `create` gives the `--store` text of a new one, and `node` is a Node that has its client. */
export const sharedStores = [
  { title: "files", options: {}, node: process.execPath, create: async () => `file:${temporaryFolder()}` },
  {
    title: "SQLite",
    options: needs("Node 22", node22),
    node: node22,
    create: async () => `sqlite:${join(temporaryFolder(), "sessions.db")}`,
  },
  {
    title: "Postgres",
    options: needs("Postgres", postgres),
    node: process.execPath,
    create: () => postgres.database(),
  },
];
