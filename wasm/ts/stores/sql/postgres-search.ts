// The search index on Postgres' GIN. Where a statement fails, as it does for want of a right, the core scans instead.
import type { StoreIndex } from "../search-index.js";
import { columns, type Parameter, type Row } from "./common.js";
import { scopeColumns, toFound, toIndexedLogs, toRecords } from "./search-rows.js";
import { POSTGRES_SEARCH_SCHEMA } from "./search-schema.js";

const UNDEFINED_TABLE = "42P01";

const IN_SCOPE = "tenant = $1 AND ($2 = '' OR workspace = $2)";
const LOGS = `
  SELECT id, workspace, thread, logs.log_id, logs.head, time, own.head AS reach, outline
  FROM turnlog_logs AS logs LEFT JOIN turnlog_search_logs AS own ON own.log = id AND own.log_id = logs.log_id
  WHERE ${IN_SCOPE}`;
/** It makes a new version of the log's row, so a replacement either sees these rows or refuses them. */
const ADD = `
  WITH held AS (
    UPDATE turnlog_logs SET head = head WHERE tenant = $1 AND workspace = $2 AND thread = $3 AND log_id = $4 RETURNING id),
  begun AS (
    INSERT INTO turnlog_search_logs SELECT id, $4, $6::bigint, $7 FROM held WHERE $5::bigint = 0
    ON CONFLICT DO NOTHING RETURNING log),
  advanced AS (
    UPDATE turnlog_search_logs SET head = $6::bigint, outline = $7
    WHERE log = (SELECT id FROM held) AND log_id = $4 AND head = $5::bigint RETURNING log),
  claimed AS (TABLE begun UNION ALL TABLE advanced),
  added AS (
    INSERT INTO turnlog_search_rows SELECT log, array_to_tsvector(string_to_array(part ->> 0, ' ')), part ->> 1
    FROM claimed, jsonb_array_elements($8::text::jsonb) AS part)
  TABLE claimed`;
/** `IS TRUE` keeps the planner from a join, in which it would read a log's rows and not ask the index. */
const FIND = `
  WITH asked AS (
    SELECT (own ->> 0)::bigint AS id, (
      SELECT log_id = own ->> 1 AND head >= (own ->> 2)::bigint
        AND (SELECT tenant FROM turnlog_logs WHERE id = log) = $1
      FROM turnlog_search_logs WHERE log = (own ->> 0)::bigint) AS holds
    FROM jsonb_array_elements($2::text::jsonb) AS own)
  SELECT id AS log, NULL AS words FROM asked WHERE holds IS NOT TRUE
  UNION ALL
  SELECT log, words FROM turnlog_search_rows
  WHERE terms @@ (SELECT $3::text::tsquery) AND (log IN (SELECT id FROM asked WHERE holds)) IS TRUE`;
const RECORDS = `
  SELECT (
    SELECT record FROM turnlog_records WHERE seq = (own ->> 2)::bigint AND log = (
      SELECT id FROM turnlog_logs WHERE id = (own ->> 0)::bigint AND (log_id = own ->> 1 AND tenant = $1) IS TRUE)) AS record
  FROM jsonb_array_elements($2::text::jsonb) WITH ORDINALITY AS asked (own, place) ORDER BY place`;
const CLEAR = `DELETE FROM turnlog_search_logs WHERE log IN (SELECT id FROM turnlog_logs WHERE ${IN_SCOPE})`;

export function postgresIndex(run: (sql: string, ...parameters: Parameter[]) => Promise<Row[]>): StoreIndex {
  const query = (sql: string, ...parameters: Parameter[]) =>
    run(sql, ...parameters).catch(async (error) => {
      if (error?.code !== UNDEFINED_TABLE) throw error;
      await run(POSTGRES_SEARCH_SCHEMA);
      return run(sql, ...parameters);
    });
  return {
    indexedLogs: async ({ scope }) => toIndexedLogs(await query(LOGS, ...scopeColumns(scope))),
    addToIndex: async ({ address, logId, after, head, outline, rows }) =>
      (await query(ADD, ...columns(address), logId, after, head, outline, JSON.stringify(rows))).length > 0,
    findInIndex: async ({ scope, terms, logs }) =>
      toFound(await query(FIND, scopeColumns(scope)[0], JSON.stringify(logs), terms.join(" | "))),
    readRecords: async ({ scope, records }) =>
      toRecords(await query(RECORDS, scopeColumns(scope)[0], JSON.stringify(records))),
    async clearIndex({ scope }) {
      await query(CLEAR, ...scopeColumns(scope));
    },
  };
}
