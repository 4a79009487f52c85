import { DatabaseSync } from "node:sqlite";
import { sqliteStore } from "turnlog/sqlite";
import { openOn } from "./turnlog.mjs";

export async function open(folder, { sync = false, ...options } = {}) {
  const db = new DatabaseSync(`${folder}/session.db`);
  const session = await openOn(sqliteStore(db, { sync }), options);
  return { ...session, close: () => session.close().then(() => db.close()) };
}
