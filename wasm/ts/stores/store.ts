import type { StoreIndex } from "./search-index.js";

/**
 * Where sessions are kept: six callbacks, sync or async, that move text and know nothing of what it means. A feature
 * that needs one of the optional ones takes a slower way without it, or fails before it changes anything.
 * The text is well formed and has no NUL. `turnlog/testing` checks a store against this contract.
 */
export interface Store extends Partial<StoreIndex> {
  /** What is larger than `valueBytes` of UTF-8 (at least 16,384) is split before it reaches the store. */
  readonly limits?: { readonly valueBytes?: number };
  /** A run of records, or nothing if there is no log at the address. */
  read(request: StoreRead): Awaitable<StorePage | null | undefined>;
  /** Compare-and-append. True once the whole batch is durable; false, with nothing changed, on a conflict. */
  append(request: StoreAppend): Awaitable<boolean>;
  /** A named value of the log, or nothing. */
  get(request: StoreGet): Awaitable<string | null | undefined>;
  /** Sets a named value. Does nothing unless the log at the address has the id `logId`. */
  put(request: StorePut): Awaitable<void>;
  /** One tenant's sessions, newest first. */
  list(request: StoreList): Awaitable<StoreCards>;
  /** Removes the log and its values. True if there was one. */
  delete(request: StoreTarget): Awaitable<boolean>;
  /** Rewrites a log, all or nothing. True once that is durable; false, with nothing changed, on a conflict. */
  replace?(request: StoreReplace): Awaitable<boolean>;
  /** Leaves nothing in the store's files of what has been deleted or replaced. */
  purge?(request: Pick<StoreTarget, "authority">): Awaitable<void>;
  /** Every tenant that has a session, in any order. Null stands for the sessions that have no tenant. */
  tenants?(request: Pick<StoreTarget, "authority">): Awaitable<readonly (string | null)[]>;
  /** Changes what listings show. Without it, a listing reads each session whose card is out of date, every time. */
  setCard?(request: StoreSetCard): Awaitable<void>;
}

/** A value, or a promise of it. */
export type Awaitable<T> = T | PromiseLike<T>;

/** An absent tenant means no tenant, never all. In a listing, an absent workspace means all of the tenant's. */
export interface StoreScope {
  readonly tenant?: string | undefined;
  readonly workspace?: string | undefined;
}

/** A session's address, as a store gets it. */
export interface StoreAddress extends StoreScope {
  readonly thread: string;
  /** `JSON.stringify([tenant ?? null, workspace ?? null, thread])`: one text for each address, with no NUL. */
  readonly key: string;
}

/** What every request about one session has. */
export interface StoreTarget {
  readonly address: StoreAddress;
  /** Whatever the caller gave as `authority`. It is never stored. */
  readonly authority?: unknown;
}

/** The request of `read`. */
export interface StoreRead extends StoreTarget {
  /** The `seq` of the first record wanted. A log's first is 1. */
  readonly from: number;
  /** The most records wanted. */
  readonly count: number;
  /** Stop once the records pass this size. The first is given whatever its size. */
  readonly maxBytes: number;
  /** Further records and a value that are wanted. A store may ignore this, at the cost of more calls. */
  readonly also?: { readonly seqs: readonly number[]; readonly name: string } | undefined;
}

/** The answer of `read`. */
export interface StorePage {
  /** The id that the log was created with, or that `replace` last gave it. */
  readonly logId: string;
  /** The `seq` of the log's last record. */
  readonly head: number;
  /** The records from `from` on, with no gap. One that the store has lost is an empty text. */
  readonly records: readonly string[];
  /** Damage that only the store can see, in words. */
  readonly damage?: readonly string[];
  /** The answer to `also`, with an empty text for a record that is missing. A store that gives it must take `cache`. */
  readonly also?: { readonly records: readonly string[]; readonly value?: string | null | undefined } | undefined;
}

/** The request of `append`. */
export interface StoreAppend extends StoreTarget {
  /** The batch lands only on the log with this id. */
  readonly logId: string;
  /** The batch lands only if this is the log's next `seq`. 1 creates the log. */
  readonly seq: number;
  /**
   * One or more lines of JSON. Turnlog's own batches have at most 1,000, and about 4 MB unless one line is larger.
   * A list given to `append` is one batch, however long.
   */
  readonly records: readonly string[];
  /** Milliseconds since 1970, for listings. */
  readonly time: number;
  /** What listings show from now on. The first batch always has one. */
  readonly card?: string | undefined;
  /** A value to set if the batch lands, as a `put` that is not `durable` does. Only a store that answers `also` gets it. */
  readonly cache?: { readonly name: string; readonly value: string } | undefined;
}

/** The request of `replace`. The log's time in listings stays as it is. */
export interface StoreReplace extends StoreTarget {
  /** Only the log with this id is replaced. */
  readonly logId: string;
  /** It is replaced only if this is the `seq` of its last record. */
  readonly head: number;
  /** The log's id from then on, so that no append or value that was meant for the old text can land. */
  readonly newLogId: string;
  /** Each `seq` whose record changes, with the new one, in order. The last may be `head + 1`, which is appended. */
  readonly records: readonly (readonly [seq: number, record: string])[];
  /** The names of the values that stay. All others go. */
  readonly keep: readonly string[];
  /** What listings show from then on. */
  readonly card: string;
}

/** The request of `setCard`. The card is a cache, and need not be synced. The log's time in listings stays as it is. */
export interface StoreSetCard extends StoreTarget {
  /** Only the log with this id gets the card. */
  readonly logId: string;
  /** It gets it only if this is the `seq` of its last record. */
  readonly head: number;
  /** And only if this is its card. It is not if a wrapper enciphers cards and knows nothing of this callback. */
  readonly oldCard: string;
  /** What listings show from then on. */
  readonly card: string;
}

/** The request of `get`. */
export interface StoreGet extends StoreTarget {
  /** Matches `[a-z0-9-]{1,100}`. */
  readonly name: string;
}

/** The request of `put`. */
export interface StorePut extends StoreGet {
  readonly logId: string;
  readonly value: string;
  /** False for a cache, which need not be synced. */
  readonly durable: boolean;
}

/** The request of `list`. */
export interface StoreList {
  readonly scope: StoreScope;
  readonly limit: number;
  /** The `cursor` of the page before. */
  readonly cursor?: string | undefined;
  /** Whatever the caller gave as `authority`. It is never stored. */
  readonly authority?: unknown;
}

/** The answer of `list`. */
export interface StoreCards {
  /** For each session, the last `card` that was appended and the `time` of the last append. */
  readonly cards: readonly { readonly card: string; readonly time: number }[];
  /** Any text that says where the next page starts; absent on the last page. */
  readonly cursor?: string | null | undefined;
}
