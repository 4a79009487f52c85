import { after, rescue } from "../driver/awaitable.js";
import { TurnlogError } from "../error.js";
import { type Parameter, type Row } from "./sql/common.js";
import { purger } from "./sql/purge.js";
import { sqliteFamilyStore, type SqliteClient, type Statement } from "./sql/sqlite-family.js";
import { sqliteIndex, sweepIndex } from "./sql/sqlite-search.js";
import type { Awaitable, Store } from "./store.js";

/** A database of node:sqlite, better-sqlite3 or bun:sqlite. */
export interface SqliteDatabase {
  prepare(sql: string): SqliteStatement;
  exec(sql: string): unknown;
}

/** A prepared statement, as each SQLite client gives it. */
export interface SqliteStatement {
  all(...parameters: Parameter[]): unknown[];
  run(...parameters: Parameter[]): { readonly changes: number | bigint };
}

/** For `sqliteStore`. */
export interface SqliteStoreOptions {
  /** With `false`, an acknowledged append survives the end of the process, but not a power failure. */
  readonly sync?: boolean;
}

const BUSY_MS_MAX = 30_000;
// Messages fill overflow pages of this size well. With the default, one of 2 KB wastes half of its page.
const PAGE_BYTES = 2048;

/** Keeps sessions in tables named `turnlog_…`. It puts `db` in WAL mode and sets `synchronous`; you close it. */
export function sqliteStore(db: SqliteDatabase, { sync = true }: SqliteStoreOptions = {}): Store {
  if (typeof db?.prepare !== "function" || typeof db.exec !== "function") {
    throw new TurnlogError(
      "invalid_argument",
      'sqliteStore needs an open database, such as new DatabaseSync("sessions.db").',
    );
  }
  const statements = new Map<string, SqliteStatement>();
  const prepared = (sql: string): SqliteStatement => {
    let statement = statements.get(sql);
    if (!statement) statements.set(sql, (statement = db.prepare(sql)));
    return statement;
  };
  const transact = (batch: readonly Statement[]): boolean => {
    prepared("BEGIN IMMEDIATE").run();
    try {
      // The count of changes is free, where RETURNING would double the cost of an append.
      const outcomes = batch.map(([sql, ...parameters]) => prepared(sql).run(...parameters));
      prepared("COMMIT").run();
      return Number(outcomes.at(-1)?.changes) > 0;
    } catch (error) {
      // After some errors, such as a full disk, SQLite has rolled back already.
      rescue<unknown>(
        () => prepared("ROLLBACK").run(),
        () => undefined,
      );
      throw error;
    }
  };
  let isConfigured = false;
  const configure = () => {
    if (isConfigured) return;
    db.exec(`PRAGMA page_size = ${PAGE_BYTES}; PRAGMA journal_mode = WAL`);
    db.exec(sync ? "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON" : "PRAGMA synchronous = NORMAL");
    isConfigured = true;
  };
  const write = (batch: readonly Statement[], durable: boolean): boolean => {
    configure();
    if (durable || !sync) return transact(batch);
    db.exec("PRAGMA synchronous = NORMAL");
    try {
      return transact(batch);
    } finally {
      db.exec("PRAGMA synchronous = FULL");
    }
  };
  const client: SqliteClient = {
    query: ([sql, ...parameters]) => whenFree(() => prepared(sql).all(...parameters) as Row[]),
    write: (batch, durable) => whenFree(() => write(batch, durable)),
  };
  return {
    ...sqliteFamilyStore(client),
    ...sqliteIndex(client),
    purge: purger({
      vacuum: () => after(sweepIndex(client), () => whenFree(() => (configure(), db.exec("VACUUM")))),
      // A pragma takes effect when it is prepared, so it is not kept.
      pragma: (text) => db.prepare(`PRAGMA ${text}`).all()[0] as Row | undefined,
    }),
  };
}

/** Waits for another process's lock on a timer, as SQLite's own waiting would block the event loop. */
function whenFree<T>(work: () => T, deadline?: number): Awaitable<T> {
  return rescue(work, (error) => {
    const until = deadline ?? Date.now() + BUSY_MS_MAX;
    if (!String(error).includes("database is locked") || Date.now() > until) throw error;
    return new Promise((wake) => setTimeout(wake, 1 + Math.random() * 4)).then(() => whenFree(work, until));
  });
}
