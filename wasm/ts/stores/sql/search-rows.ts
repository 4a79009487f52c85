// The answers of the search index's callbacks, from the rows of either database.
import type { StoreScope } from "../store.js";
import { column, partOf, type Row } from "./common.js";

export const scopeColumns = ({ tenant, workspace }: StoreScope) => [column(tenant), column(workspace)] as const;

export function toIndexedLogs(rows: readonly Row[]) {
  return rows.map((row) => ({
    id: Number(row.id),
    workspace: partOf(row.workspace) || undefined,
    thread: partOf(row.thread),
    logId: String(row.log_id),
    head: Number(row.head),
    time: Number(row.time),
    indexed: Number(row.reach ?? 0),
    outline: String(row.outline ?? ""),
  }));
}

export const toFound = (rows: readonly Row[]) =>
  rows.map(({ log, words }) => [Number(log), words as string | null] as const);

export const toRecords = (rows: readonly Row[]) => rows.map(({ record }) => record as string | null);
