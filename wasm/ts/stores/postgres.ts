// Each callback is one statement, so it takes one round trip, holds no lock between two, and suits any pooler.
import { TurnlogError } from "../error.js";
import type { Parameter, Row } from "./sql/common.js";
import {
  checkVersion,
  columns,
  listParameters,
  readParameters,
  TENANTS,
  toCards,
  toPage,
  toPageWithAlso,
  toTenants,
} from "./sql/common.js";
import { postgresIndex } from "./sql/postgres-search.js";
import { POSTGRES_SCHEMA } from "./sql/schema.js";
import type { Store } from "./store.js";

/** A `Pool` of pg, Neon's `neon(url)`, or anything with such a `query`. */
export interface PostgresPool {
  query(sql: string, parameters: Parameter[]): Promise<{ rows: unknown[] } | unknown[]>;
  listenerCount?(event: "error"): number;
  on?(event: "error", listener: () => void): unknown;
}

const SERIALIZATION_FAILURE = "40001";
const ATTEMPTS_MAX = 20;

const AT = "tenant = $1 AND workspace = $2 AND thread = $3";
/** The recursion stops at the byte limit, and gives an empty text for a row that is missing. */
const PAGE = `
  WITH RECURSIVE page AS (
    SELECT id, log_id, head, $4::bigint AS seq, ''::text AS record, 0::bigint AS bytes FROM turnlog_logs WHERE ${AT}
    UNION ALL
    SELECT id, log_id, head, page.seq + 1, coalesce(next.record, ''), bytes + coalesce(octet_length(next.record), 0)
    FROM page LEFT JOIN LATERAL
      (SELECT record FROM turnlog_records WHERE log = page.id AND seq = page.seq + 1 LIMIT 1) AS next ON true
    WHERE page.seq < least(head, $5::bigint) AND bytes <= $6::bigint)`;
const READ = `${PAGE} SELECT log_id, head, record FROM page ORDER BY seq`;
const READ_ALSO = `${PAGE}
  SELECT log_id, head, record, seq, NULL::bigint AS wanted FROM page
  UNION ALL SELECT NULL, NULL, record, NULL, seq FROM turnlog_records
    WHERE log = (SELECT id FROM page LIMIT 1) AND seq = ANY(string_to_array($7, ' ')::bigint[])
  UNION ALL SELECT NULL, NULL, value, NULL, 0 FROM turnlog_values WHERE log = (SELECT id FROM page LIMIT 1) AND name = $8
  ORDER BY seq`;
const CACHE = `, cached AS (
    INSERT INTO turnlog_values SELECT id, $10, $11 FROM log ON CONFLICT (log, name) DO UPDATE SET value = excluded.value)`;
const appending = (claim: string, cache: string) => `
  WITH log AS (${claim} RETURNING id), added AS (
    INSERT INTO turnlog_records
    SELECT id, $5::bigint + n, record FROM log, unnest(string_to_array($9, chr(10))) WITH ORDINALITY AS batch (record, n))
  ${cache} SELECT id FROM log`;
const CREATE = `
  INSERT INTO turnlog_logs (tenant, workspace, thread, log_id, head, time, card)
  VALUES ($1, $2, $3, $4, $6, $7, coalesce($8, '')) ON CONFLICT DO NOTHING`;
const ADVANCE = `
  UPDATE turnlog_logs SET head = head + $6, time = $7, card = coalesce($8, card)
  WHERE ${AT} AND log_id = $4 AND head = $5::bigint`;
const GET = `SELECT value FROM turnlog_values WHERE log = (SELECT id FROM turnlog_logs WHERE ${AT}) AND name = $4`;
/** It makes a new version of the log's row, by which a replacement knows that it has missed a value. */
const PUT = `
  WITH log AS (UPDATE turnlog_logs SET head = head WHERE ${AT} AND log_id = $4 RETURNING id)
  INSERT INTO turnlog_values SELECT id, $5, $6 FROM log ON CONFLICT (log, name) DO UPDATE SET value = excluded.value`;
const LIST = `
  SELECT card, time, id FROM turnlog_logs
  WHERE tenant = $1 AND ($2 = '' OR workspace = $2) AND (time, id) < ($3::bigint, $4::bigint)
  ORDER BY time DESC, id DESC LIMIT $5`;
const SET_CARD = `UPDATE turnlog_logs SET card = $7 WHERE ${AT} AND log_id = $4 AND head = $5::bigint AND card = $6`;
const DELETE = `DELETE FROM turnlog_logs WHERE ${AT} RETURNING id`;
/**
 * A statement cannot drop a value that was put after it began. So it changes nothing unless the log's row is free, and
 * is still the version that it saw. It gives no row on a conflict, and a row with no `id` if it should be run again.
 */
const REPLACE = `
  WITH seen AS (SELECT id, xmin AS version FROM turnlog_logs WHERE ${AT} AND log_id = $4 AND head = $5::bigint),
  locked AS (
    SELECT id FROM turnlog_logs WHERE id = (SELECT id FROM seen) AND xmin = (SELECT version FROM seen)
    FOR UPDATE SKIP LOCKED),
  renamed AS (UPDATE turnlog_logs SET log_id = $6, head = $7::bigint, card = $8 WHERE id = (SELECT id FROM locked)),
  changed AS (
    INSERT INTO turnlog_records SELECT id, seq, record
    FROM locked, unnest(string_to_array($9, ' ')::bigint[], string_to_array($10, chr(10))) AS batch (seq, record)
    ON CONFLICT (log, seq) DO UPDATE SET record = excluded.record),
  dropped AS (
    DELETE FROM turnlog_values WHERE log = (SELECT id FROM locked) AND name IN (
      SELECT name FROM turnlog_values WHERE log = (SELECT id FROM locked)
      EXCEPT SELECT unnest(string_to_array($11, ' '))))
  SELECT (SELECT id FROM locked) AS id FROM seen`;
const WAIT = `SELECT id FROM turnlog_logs WHERE ${AT} FOR UPDATE`;

/** Keeps sessions in tables named `turnlog_…`, for any number of processes and machines. You end the pool. */
export function postgresStore(pool: PostgresPool): Store {
  if (typeof pool?.query !== "function") {
    throw new TurnlogError(
      "invalid_argument",
      "postgresStore needs a pool, such as new pg.Pool({ connectionString }).",
    );
  }
  // With no listener, an idle connection that is lost ends the process. The pool replaces it by itself.
  if (pool.listenerCount?.("error") === 0) pool.on?.("error", () => {});
  // Calls do not share a check that is under way: on an edge runtime it would be lost with its request.
  let hasSchema = false;
  const query = async (sql: string, ...parameters: Parameter[]) => {
    if (!hasSchema) await ensureSchema(pool);
    hasSchema = true;
    return run(pool, sql, parameters);
  };
  return {
    ...postgresIndex(query),
    async read(request) {
      const [{ also }, range] = [request, readParameters(request)];
      if (!also) return toPage(await query(READ, ...range));
      return toPageWithAlso(await query(READ_ALSO, ...range, also.seqs.join(" "), also.name), also.seqs);
    },
    async append({ address, logId, seq, records, time, card, cache }) {
      const batch = [logId, seq - 1, records.length, time, card ?? null, records.join("\n")];
      const sql = appending(seq === 1 ? CREATE : ADVANCE, cache ? CACHE : "");
      return (await query(sql, ...columns(address), ...batch, ...(cache ? [cache.name, cache.value] : []))).length > 0;
    },
    get: async ({ address, name }) => (await query(GET, ...columns(address), name))[0]?.value as string | undefined,
    async put({ address, logId, name, value }) {
      await query(PUT, ...columns(address), logId, name, value);
    },
    list: async (request) => toCards(await query(LIST, ...listParameters(request)), request),
    delete: async ({ address }) => (await query(DELETE, ...columns(address))).length > 0,
    async replace({ address, logId, head, newLogId, records, keep, card }) {
      const log = [...columns(address), logId, head, newLogId, Math.max(head, records.at(-1)?.[0] ?? 0), card];
      const lists = [records.map(([seq]) => seq).join(" "), records.map(([, text]) => text).join("\n"), keep.join(" ")];
      for (let attempt = 1; attempt <= ATTEMPTS_MAX; attempt++) {
        const [row] = await query(REPLACE, ...log, ...lists);
        if (row?.id !== null) return row !== undefined;
        await query(WAIT, ...columns(address));
      }
      return false;
    },
    async setCard({ address, logId, head, oldCard, card }) {
      await query(SET_CARD, ...columns(address), logId, head, oldCard, card);
    },
    tenants: async () => toTenants(await query(TENANTS)),
  };
}

/** It looks before it creates, so that a role with no right to create tables can use those that exist. */
async function ensureSchema(pool: PostgresPool): Promise<void> {
  const missing = await run(pool, "SELECT 1 WHERE to_regclass('turnlog_schema') IS NULL");
  if (missing.length > 0) await run(pool, POSTGRES_SCHEMA);
  checkVersion(await run(pool, "SELECT max(version) AS version FROM turnlog_schema"));
}

async function run(pool: PostgresPool, sql: string, parameters: Parameter[] = []): Promise<Row[]> {
  for (let attempt = 1; ; attempt++) {
    try {
      return rowsOf(await pool.query(sql, parameters));
    } catch (error) {
      // A database with a stricter default isolation refuses the loser of a race, which changed nothing.
      if ((error as { code?: unknown })?.code !== SERIALIZATION_FAILURE || attempt === ATTEMPTS_MAX) throw error;
    }
  }
}

function rowsOf(result: { rows: unknown[] } | unknown[]): Row[] {
  const rows = Array.isArray(result) ? result : result?.rows;
  if (Array.isArray(rows) && !Array.isArray(rows[0])) return rows as Row[];
  throw new TypeError("`query` must give rows as objects, in a list or as { rows }. Turn off the client's arrayMode.");
}
