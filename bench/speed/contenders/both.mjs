// Fills a file store and a SQLite store with the same writes, for half of the work.
import { mkdirSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { fileStore } from "turnlog/file";
import { sqliteStore } from "turnlog/sqlite";
import { openOn } from "./turnlog.mjs";

export async function open(folder, options) {
  mkdirSync(`${folder}/sqlite`);
  const db = new DatabaseSync(`${folder}/sqlite/session.db`);
  const [files, sqlite] = [fileStore(`${folder}/file`, { sync: false }), sqliteStore(db, { sync: false })];
  const store = {
    ...files,
    append: async (request) => (await sqlite.append(request)) && files.append(request),
    put: async (request) => (await sqlite.put(request), files.put(request)),
  };
  const session = await openOn(store, options);
  return { ...session, close: () => session.close().then(() => db.close()) };
}
