// The store on any SQLite. D1 has no interactive transactions, so each callback is a fixed list of statements.
import { after, rescue } from "../../driver/awaitable.js";
import type { Awaitable, Store, StoreAppend, StoreReplace } from "../store.js";
import type { Parameter, Row } from "./common.js";
import { checkVersion, columns, listParameters, readParameters } from "./common.js";
import { TENANTS, toCards, toPage, toPageWithAlso, toTenants } from "./common.js";
import { SQLITE_SCHEMA } from "./schema.js";

export type Statement = readonly [sql: string, ...parameters: Parameter[]];

export interface SqliteClient {
  /** Whether a query costs a round trip. */
  readonly remote?: boolean;
  query(statement: Statement): Awaitable<Row[]>;
  /** Runs the statements as one transaction, and tells whether the last changed a row. */
  write(statements: readonly Statement[], durable: boolean): Awaitable<boolean>;
}

// Cloudflare binds 100 parameters at most.
const RECORDS_PER_INSERT = 64;
// It binds 2,000,000 bytes at most to each. A character takes up to three, and a name has up to 100.
const CHARACTERS_PER_PARAMETER = 600_000;
const NAMES_PER_PARAMETER = 10_000;

const AT = "tenant = ? AND workspace = ? AND thread = ?";
const LOG = `(SELECT id FROM turnlog_logs WHERE ${AT})`;
const EXPECTED = `${AT} AND log_id = ? AND head = ?`;
const HEAD = `SELECT log_id, head FROM turnlog_logs WHERE ${AT}`;
/** The recursion stops at the byte limit, and gives an empty text for a row that is missing. */
const PAGE = `
  WITH RECURSIVE page AS (
    SELECT id, log_id, head, before AS seq, '' AS record, 0 AS bytes
    FROM (SELECT * FROM turnlog_logs WHERE ${AT}), (SELECT ? AS before)
    UNION ALL
    SELECT id, log_id, head, page.seq + 1, coalesce(next.record, ''),
      bytes + coalesce(length(CAST(next.record AS BLOB)), 0)
    FROM page LEFT JOIN turnlog_records AS next ON next.log = page.id AND next.seq = page.seq + 1
    WHERE page.seq < min(head, ?) AND bytes <= ?)`;
const READ = `${PAGE} SELECT log_id, head, record FROM page`;
const READ_ALSO = `${PAGE}
  SELECT log_id, head, record, NULL AS wanted FROM page
  UNION ALL SELECT NULL, NULL, record, seq FROM turnlog_records WHERE log = ${LOG} AND seq IN (SELECT value FROM json_each(?))
  UNION ALL SELECT NULL, NULL, value, 0 FROM turnlog_values WHERE log = ${LOG} AND name = ?`;
const CREATE = "INSERT INTO turnlog_logs VALUES (NULL, ?, ?, ?, ?, 0, 0, '') ON CONFLICT DO NOTHING";
const ADVANCE = `UPDATE turnlog_logs SET head = head + ?, time = ?, card = coalesce(?, card) WHERE ${EXPECTED}`;
const GET = `SELECT value FROM turnlog_values WHERE log = ${LOG} AND name = ?`;
const putting = (log: string) => `
  INSERT INTO turnlog_values SELECT id, ?, ? FROM turnlog_logs WHERE ${log}
  ON CONFLICT (log, name) DO UPDATE SET value = excluded.value`;
const PUT = putting(`${AT} AND log_id = ?`);
const CACHE = putting(EXPECTED);
const LIST = `
  SELECT card, time, id FROM turnlog_logs WHERE tenant = ? AND ? IN ('', workspace) AND (time, id) < (?, ?)
  ORDER BY time DESC, id DESC LIMIT ?`;
const SET_CARD = `UPDATE turnlog_logs SET card = ? WHERE ${EXPECTED} AND card = ?`;
const DELETE = [
  `DELETE FROM turnlog_records WHERE log = ${LOG}`,
  `DELETE FROM turnlog_values WHERE log = ${LOG}`,
  `DELETE FROM turnlog_logs WHERE ${AT}`,
];
const changing = (records: string) => `
  INSERT INTO turnlog_records SELECT log.id, CAST(key AS INTEGER), value
  FROM ${records} CROSS JOIN turnlog_logs AS log WHERE ${EXPECTED}
  ON CONFLICT (log, seq) DO UPDATE SET record = excluded.record`;
const CHANGE_ONE = changing("(SELECT ? AS key, ? AS value)");
const CHANGE_MANY = changing("json_each(?)");
const DROP_VALUES = `
  DELETE FROM turnlog_values WHERE name > ? AND name <= ? AND name NOT IN (SELECT value FROM json_each(?))
  AND log = (SELECT id FROM turnlog_logs WHERE ${EXPECTED})`;
const RENAME = `UPDATE turnlog_logs SET log_id = ?, head = ?, card = ? WHERE ${EXPECTED}`;

export function sqliteFamilyStore(client: SqliteClient): Store {
  const withSchema = schemaGuard(client);
  const query = (...statement: Statement) => withSchema(() => client.query(statement));
  const write = (statements: Statement[], durable = true) => withSchema(() => client.write(statements, durable));
  return {
    read(request) {
      if (request.also) {
        const [log, { seqs, name }] = [columns(request.address), request.also];
        const rows = query(READ_ALSO, ...readParameters(request), ...log, JSON.stringify(seqs), ...log, name);
        return after(rows, (found) => toPageWithAlso(found, seqs));
      }
      const page = () => after(query(READ, ...readParameters(request)), toPage);
      if (client.remote) return page();
      // Most reads ask whether anything is new, and find that nothing is.
      return after(query(HEAD, ...columns(request.address)), (rows) =>
        Number(rows[0]?.head) >= request.from ? page() : toPage(rows),
      );
    },
    append: (request) => write(appendStatements(request)),
    get: ({ address, name }) => after(query(GET, ...columns(address), name), ([row]) => row && String(row.value)),
    put: ({ address, logId, name, value, durable }) =>
      after(write([[PUT, name, value, ...columns(address), logId]], durable), () => {}),
    list: (request) => after(query(LIST, ...listParameters(request)), (rows) => toCards(rows, request)),
    delete: ({ address }) => write(DELETE.map((sql) => [sql, ...columns(address)])),
    replace: (request) => write(replaceStatements(request)),
    setCard: ({ address, logId, head, oldCard, card }) =>
      after(write([[SET_CARD, card, ...columns(address), logId, head, oldCard]], false), () => {}),
    tenants: () => after(query(TENANTS), toTenants),
  };
}

/** All statements test the same head, and only the last moves it, so either all take effect or none does. */
function appendStatements({ address, logId, seq, records, time, card, cache }: StoreAppend): Statement[] {
  const log = [...columns(address), logId];
  const statements: Statement[] = seq === 1 ? [[CREATE, ...log]] : [];
  for (let start = 0; start < records.length; start += RECORDS_PER_INSERT) {
    const group = records.slice(start, start + RECORDS_PER_INSERT);
    statements.push([insertOf(group.length), seq + start, ...group, ...log, seq - 1]);
  }
  if (cache) statements.push([CACHE, cache.name, cache.value, ...log, seq - 1]);
  statements.push([ADVANCE, records.length, time, card ?? null, ...log, seq - 1]);
  return statements;
}

/** As for an append. Short records and names travel as JSON, so that any number of them needs few statements. */
function replaceStatements({ address, logId, head, newLogId, records, keep, card }: StoreReplace): Statement[] {
  const expected = [...columns(address), logId, head];
  const statements: Statement[] = [];
  const groups: string[] = [];
  for (const [seq, record] of records) {
    const field = `"${seq}":${JSON.stringify(record)}`;
    const length = field.length + (groups.at(-1)?.length ?? Infinity);
    if (field.length > CHARACTERS_PER_PARAMETER) statements.push([CHANGE_ONE, seq, record, ...expected]);
    else groups.push(length > CHARACTERS_PER_PARAMETER ? field : `${groups.pop()},${field}`);
  }
  for (const group of groups) statements.push([CHANGE_MANY, `{${group}}`, ...expected]);
  const names = keep.toSorted();
  for (let start = 0; start <= names.length; start += NAMES_PER_PARAMETER) {
    const end = start + NAMES_PER_PARAMETER;
    // Each statement sees to one range of names, and "~" lies beyond them all.
    const range = [names[start - 1] ?? "", names[end - 1] ?? "~"];
    statements.push([DROP_VALUES, ...range, JSON.stringify(names.slice(start, end)), ...expected]);
  }
  statements.push([RENAME, newLogId, Math.max(head, records.at(-1)?.[0] ?? 0), card, ...expected]);
  return statements;
}

const inserts: string[] = [];

function insertOf(count: number): string {
  return (inserts[count] ??= `
    INSERT INTO turnlog_records SELECT id, ? + column1, column2
    FROM (VALUES ${Array.from({ length: count }, (_, index) => `(${index}, ?)`).join(", ")})
    CROSS JOIN turnlog_logs WHERE ${EXPECTED}`);
}

/** Checks the schema's version once, and creates the tables whenever they are missing, as after `deleteAll`. */
export function schemaGuard(client: SqliteClient): <T>(work: () => Awaitable<T>) => Awaitable<T> {
  let isChecked = false;
  const checked = <T>(work: () => Awaitable<T>): Awaitable<T> => {
    if (isChecked) return work();
    return after(client.query(["SELECT max(version) AS version FROM turnlog_schema"]), (rows) => {
      checkVersion(rows);
      isChecked = true;
      return work();
    });
  };
  return (work) =>
    rescue(
      () => checked(work),
      (error) => {
        if (!String(error).includes("no such table: turnlog_")) throw error;
        const statements = SQLITE_SCHEMA.split(";").filter(Boolean);
        return after(
          client.write(
            statements.map((sql) => [sql.trim()]),
            true,
          ),
          () => checked(work),
        );
      },
    );
}
