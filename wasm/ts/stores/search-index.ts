import type { Awaitable, StoreScope, StoreTarget } from "./store.js";

/**
 * A full-text index, for `log.search`. A store has all of these callbacks or none. The index is a cache that Turnlog
 * fills: the store only finds rows by their terms, and drops all that it has of a log that is deleted or replaced.
 */
export interface StoreIndex {
  /** Every log of the scope, in any order, and how far it is indexed. */
  indexedLogs(request: InScope): Awaitable<readonly IndexedLog[]>;
  /** Indexes more of a log, all or nothing. False, with nothing changed, on a conflict. */
  addToIndex(request: IndexPart): Awaitable<boolean>;
  /**
   * The text of each row of these logs that has one of the terms, with its log's `id`, in any order. A log that no
   * longer has its `logId`, or is not indexed up to that `seq`, gives null in place of a text.
   */
  findInIndex(
    request: InScope & { readonly terms: readonly string[]; readonly logs: readonly LogPosition[] },
  ): Awaitable<readonly (readonly [id: number, text: string | null])[]>;
  /** Each of these records of the tenant in turn, or null where that log or record is gone. */
  readRecords(request: InScope & { readonly records: readonly LogPosition[] }): Awaitable<readonly (string | null)[]>;
  /** Removes all that the index has of the scope. */
  clearIndex(request: InScope): Awaitable<void>;
}

interface InScope extends Pick<StoreTarget, "authority"> {
  readonly scope: StoreScope;
}

type LogPosition = readonly [id: number, logId: string, seq: number];

interface IndexedLog {
  /** The store's own number for the log. */
  readonly id: number;
  readonly workspace?: string | undefined;
  readonly thread: string;
  readonly logId: string;
  readonly head: number;
  /** Its time in listings. */
  readonly time: number;
  /** The `head` of the last part that was added under this `logId`, or 0. */
  readonly indexed: number;
  /** The `outline` of that part, or an empty text. */
  readonly outline: string;
}

interface IndexPart extends StoreTarget {
  /** It lands only on the log with this id. */
  readonly logId: string;
  /** It lands only if the log is indexed exactly this far. */
  readonly after: number;
  /** How far the log is indexed from then on. */
  readonly head: number;
  /** Takes the place of the log's earlier outline. */
  readonly outline: string;
  /** Terms are of small letters and digits, with spaces between them. */
  readonly rows: readonly (readonly [terms: string, text: string])[];
}
