import { TurnlogError } from "../error.js";
import type { Parameter, Row } from "./sql/common.js";
import { sqliteFamilyStore, type Statement } from "./sql/sqlite-family.js";
import type { Store } from "./store.js";

/** The `ctx.storage` of a Durable Object with SQLite. */
export interface DurableObjectSqlStorage {
  readonly sql: { exec(sql: string, ...parameters: Parameter[]): { toArray(): unknown[] } };
  transactionSync<T>(work: () => T): T;
}

/** A D1 binding. */
export interface D1Binding<Prepared> {
  prepare(sql: string): { bind(...parameters: Parameter[]): Prepared };
  batch(statements: NoInfer<Prepared>[]): Promise<{ results: unknown[] }[]>;
}

// A row holds 2,000,000 bytes, its key included.
const limits = { valueBytes: 1_900_000 };

/** The same statements, of which the last gives a row for each that it changes. */
const returning = (statements: readonly Statement[]): Statement[] =>
  statements.map(([sql, ...parameters], index) => [
    index === statements.length - 1 ? `${sql} RETURNING 1` : sql,
    ...parameters,
  ]);

/** Keeps sessions in a Durable Object's own database. */
export function durableObjectStore(storage: DurableObjectSqlStorage): Store {
  if (typeof storage?.transactionSync !== "function") {
    throw new TurnlogError(
      "invalid_argument",
      "durableObjectStore needs the ctx.storage of a Durable Object in new_sqlite_classes.",
    );
  }
  const query = (statement: Statement) => storage.sql.exec(...statement).toArray() as Row[];
  const write = (statements: readonly Statement[]) =>
    storage.transactionSync(() => Boolean(returning(statements).map(query).at(-1)?.length));
  return { ...sqliteFamilyStore({ query, write }), limits };
}

/** Keeps sessions in a D1 database. Each callback is one batch. */
export function d1Store<Prepared>(db: D1Binding<Prepared>): Store {
  if (typeof db?.batch !== "function")
    throw new TurnlogError("invalid_argument", "d1Store needs a D1 binding, such as env.DB.");
  const batch = async (statements: readonly Statement[]) => {
    const outcomes = await db.batch(statements.map(([sql, ...parameters]) => db.prepare(sql).bind(...parameters)));
    return (outcomes.at(-1)?.results ?? []) as Row[];
  };
  const write = async (statements: readonly Statement[]) => (await batch(returning(statements))).length > 0;
  return { ...sqliteFamilyStore({ remote: true, query: (statement) => batch([statement]), write }), limits };
}
