// What SQLite and Postgres have in common. host/stores uses the same tables.
import { firstPage, foreignCursor, parseCursor } from "../listing.js";
import type { StoreAddress, StoreCards, StoreList, StorePage, StoreRead } from "../store.js";

const SCHEMA_VERSION = 1;

export type Parameter = string | number | null;
/** Clients give an integer as a number, a bigint or text. */
export type Row = Readonly<Record<string, unknown>>;

export function checkVersion(rows: readonly Row[]): void {
  const version = Number(rows[0]?.version);
  if (version > SCHEMA_VERSION) {
    throw new Error(
      `The database has Turnlog's schema version ${version}; this release knows ${SCHEMA_VERSION}. Upgrade Turnlog.`,
    );
  }
}

/** A part of an address as its column holds it. SQL text cannot hold NUL, so U+0001 escapes it. */
export const column = (part: string | undefined): string =>
  (part ?? "").replaceAll("\x01", "\x011").replaceAll("\0", "\x010");

/** The part that a column holds. */
export const partOf = (text: unknown): string => String(text).replaceAll("\x010", "\0").replaceAll("\x011", "\x01");

export const columns = ({ tenant, workspace, thread }: StoreAddress): string[] =>
  [tenant, workspace, thread].map(column);

export const TENANTS = "SELECT DISTINCT tenant FROM turnlog_logs";

export function toTenants(rows: readonly Row[]): (string | null)[] {
  return rows.map(({ tenant }) => partOf(tenant) || null);
}

/** The address, the `seq` before the range, its last, and the byte limit. */
export function readParameters({ address, from, count, maxBytes }: StoreRead): Parameter[] {
  return [...columns(address), from - 1, from + count - 1, maxBytes];
}

/** The first row stands for the log, and the others for its records. */
export function toPage([log, ...rows]: readonly Row[]): StorePage | null {
  if (!log) return null;
  return { logId: String(log.log_id), head: Number(log.head), records: rows.map((row) => String(row.record)) };
}

/** The rows with a `wanted` answer `also`: it is a record's `seq`, or 0 for the value. */
export function toPageWithAlso(rows: readonly Row[], seqs: readonly number[]): StorePage | null {
  const page = toPage(rows.filter(({ wanted }) => wanted === null));
  const text = (seq: number) => rows.find(({ wanted }) => wanted !== null && Number(wanted) === seq)?.record;
  const records = seqs.map((seq) => String(text(seq) ?? ""));
  return page && { ...page, also: { records, value: text(0) as string | undefined } };
}

/** The scope, the time and row id that the page lies below, and how many rows to fetch. */
export function listParameters({ scope, cursor, limit }: StoreList): Parameter[] {
  const { time, id } = parseCursor(cursor) ?? { time: Number.MAX_SAFE_INTEGER, id: "0" };
  if (!/^\d{1,15}$/.test(id)) throw foreignCursor();
  return [column(scope.tenant), column(scope.workspace), time, Number(id), limit + 1];
}

export function toCards(rows: readonly Row[], { limit }: StoreList): StoreCards {
  const sessions = rows.map(({ card, time, id }) => ({ card: String(card), time: Number(time), id: String(id) }));
  return firstPage(sessions, limit);
}
