// Opens any of the package's stores from a text, in whichever runtime has its client.
import { fileStore } from "turnlog/file";
import { postgresStore } from "turnlog/postgres";
import { sqliteStore } from "turnlog/sqlite";
import { requireEngine } from "../../support/engines.mjs";

const sqliteClients = {
  sqlite: async (path) => new (await import("node:sqlite")).DatabaseSync(path),
  "better-sqlite3": async (path) => new (requireEngine("better-sqlite3"))(path),
  "bun-sqlite": async (path) => new (await import("bun:sqlite")).Database(path),
};

/** `spec` is as the host's `--store`, or names one of `sqliteClients`. */
export async function openStore(spec) {
  const [, kind, path] = /^(.*?):(.*)$/.exec(spec);
  if (kind === "file") return fileStore(path);
  if (kind !== "postgres") return sqliteStore(await sqliteClients[kind](path));
  return postgresStore(new (requireEngine("pg").Pool)({ connectionString: spec, allowExitOnIdle: true }));
}
