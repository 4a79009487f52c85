// The search index on SQLite's FTS5. Where a statement fails, as it does without FTS5, the core scans instead.
import { after, rescue } from "../../driver/awaitable.js";
import type { StoreIndex } from "../search-index.js";
import type { Awaitable } from "../store.js";
import { columns } from "./common.js";
import { scopeColumns, toFound, toIndexedLogs, toRecords } from "./search-rows.js";
import { SQLITE_SEARCH_SCHEMA } from "./search-schema.js";
import { schemaGuard, type SqliteClient, type Statement } from "./sqlite-family.js";

const IN_SCOPE = "tenant = ? AND ? IN ('', workspace)";
const LOGS = `
  SELECT id, workspace, thread, logs.log_id, logs.head, time, own.head AS reach, outline
  FROM turnlog_logs AS logs LEFT JOIN turnlog_search_logs AS own ON own.log = id AND own.log_id = logs.log_id
  WHERE ${IN_SCOPE}`;
/** All statements of a write test this, and only the last changes it, so either all take effect or none does. */
const EXPECTED = `(
  SELECT id, logs.log_id FROM turnlog_logs AS logs LEFT JOIN turnlog_search_logs AS own ON own.log = id
  WHERE tenant = ? AND workspace = ? AND thread = ? AND logs.log_id = ?
  AND coalesce(own.log_id, logs.log_id) = logs.log_id AND coalesce(own.head, 0) = ?)`;
const ADD_ROWS = `
  INSERT INTO turnlog_search_rows (log, terms, words)
  SELECT log.id, value ->> 0, value ->> 1 FROM ${EXPECTED} AS log CROSS JOIN json_each(?)`;
const ADD_TERMS = `
  INSERT INTO turnlog_search_terms (rowid, terms) SELECT id, terms FROM turnlog_search_rows
  WHERE EXISTS ${EXPECTED} AND id > (SELECT max(id) FROM turnlog_search_rows) - ?`;
const ADVANCE = `
  INSERT INTO turnlog_search_logs SELECT id, log_id, ?, ? FROM ${EXPECTED} WHERE true
  ON CONFLICT (log) DO UPDATE SET head = excluded.head, outline = excluded.outline`;
const FIND = `
  WITH asked AS MATERIALIZED (
    SELECT value ->> 0 AS id, EXISTS (
      SELECT 1 FROM turnlog_search_logs AS own CROSS JOIN turnlog_logs AS logs ON logs.id = own.log
      WHERE own.log = value ->> 0 AND own.log_id = value ->> 1 AND own.head >= value ->> 2 AND tenant = ?) AS holds
    FROM json_each(?))
  SELECT id AS log, NULL AS words FROM asked WHERE NOT holds
  UNION ALL
  SELECT log, words FROM turnlog_search_terms(?) AS found CROSS JOIN turnlog_search_rows ON id = found.rowid
  WHERE +log IN (SELECT id FROM asked WHERE holds)`;
const RECORDS = `
  SELECT (
    SELECT record FROM turnlog_logs AS logs CROSS JOIN turnlog_records ON log = logs.id AND seq = value ->> 2
    WHERE logs.id = value ->> 0 AND log_id = value ->> 1 AND tenant = ?) AS record
  FROM json_each(?) ORDER BY key`;
const FORGET = `DELETE FROM turnlog_search_logs WHERE log IN (SELECT id FROM turnlog_logs WHERE ${IN_SCOPE})`;
const ANY_EMPTIED = "SELECT 1 FROM turnlog_search_rows WHERE log IS NULL LIMIT 1";
const DROP_TERMS = `
  INSERT INTO turnlog_search_terms (turnlog_search_terms, rowid, terms)
  SELECT 'delete', id, terms FROM turnlog_search_rows WHERE log IS NULL`;
const DROP_ROWS = "DELETE FROM turnlog_search_rows WHERE log IS NULL";
/** FTS5 keeps deleted terms until their segments are merged. */
const MERGE = "INSERT INTO turnlog_search_terms (turnlog_search_terms) VALUES ('optimize')";
const REBUILD = "INSERT INTO turnlog_search_terms (turnlog_search_terms) VALUES ('rebuild')";

const isMissing = (error: unknown) => String(error).includes("no such table: turnlog_search_");

export function sqliteIndex(client: SqliteClient): StoreIndex {
  const withSchema = schemaGuard(client);
  const withIndex = <T>(work: () => Awaitable<T>) =>
    withSchema(() =>
      rescue(work, (error) => {
        if (!isMissing(error)) throw error;
        const statements = SQLITE_SEARCH_SCHEMA.split(";\n").map((sql): Statement => [sql]);
        return after(client.write(statements, false), work);
      }),
    );
  const query = (...statement: Statement) => withIndex(() => client.query(statement));
  const write = (...statements: Statement[]) => withIndex(() => client.write(statements, false));
  return {
    indexedLogs: ({ scope }) => after(query(LOGS, ...scopeColumns(scope)), toIndexedLogs),
    addToIndex({ address, logId, after, head, outline, rows }) {
      const expected = [...columns(address), logId, after];
      return write(
        [ADD_ROWS, ...expected, JSON.stringify(rows)],
        [ADD_TERMS, ...expected, rows.length],
        [ADVANCE, head, outline, ...expected],
      );
    },
    findInIndex: ({ scope, terms, logs }) =>
      after(query(FIND, scopeColumns(scope)[0], JSON.stringify(logs), terms.join(" OR ")), toFound),
    readRecords: ({ scope, records }) =>
      after(query(RECORDS, scopeColumns(scope)[0], JSON.stringify(records)), toRecords),
    clearIndex: ({ scope }) => after(write([FORGET, ...scopeColumns(scope)], [DROP_ROWS], [REBUILD]), () => {}),
  };
}

/** Has FTS5 forget the terms of deleted and replaced logs. Without FTS5 they stay, but they are only hashes. */
export function sweepIndex(client: SqliteClient): Awaitable<unknown> {
  const sweep = () => client.write([[DROP_TERMS], [DROP_ROWS], [MERGE]], true);
  return rescue(
    () => after(client.query([ANY_EMPTIED]), (rows) => rows.length > 0 && sweep()),
    (error) => {
      if (isMissing(error) || String(error).includes("no such module")) return false;
      throw error;
    },
  );
}
