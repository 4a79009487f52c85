// A transaction ends as soon as anything but its own requests is awaited, so nothing else is awaited inside one.
import { firstPage, type Listed, parseCursor } from "./listing.js";
import type { Store, StoreAppend, StoreCards, StoreList, StorePage, StoreRead, StoreReplace } from "./store.js";

const SCHEMA_VERSION = 1;
const TABLES = ["logs", "records", "values"] as const;
// Records are fetched in groups, before their sizes are known; together these bound a group.
const RECORDS_PER_FETCH = 64;
const VALUE_BYTES = 1 << 20;

/** iOS closes the connection of a page in the background, and sends no `close` event. */
const LOST_CONNECTION = ["InvalidStateError", "UnknownError"];

type Kind = "read" | IDBTransactionDurability;
type Tables = Record<(typeof TABLES)[number], IDBObjectStore>;

interface Log extends Listed {
  readonly tenant: string;
  readonly workspace: string;
  readonly logId: string;
  readonly head: number;
}

/** Keeps sessions in the browser's database `name`. Any number of tabs and workers may share it. */
export function indexedDbStore(name = "turnlog"): Store {
  let connection: Promise<IDBDatabase> | undefined;
  /** Calls that fail together must not drop the connection that the first of them has made since. */
  const forget = (lost: typeof connection) => connection === lost && (connection = undefined);

  async function transact<T>(kind: Kind, work: (tables: Tables) => Promise<T>, mayRetry = true): Promise<T> {
    const own: Promise<IDBDatabase> = (connection ??= connect(name, () => forget(own)));
    const db = await own.catch((error: unknown) => {
      forget(own);
      throw error;
    });
    let transaction: IDBTransaction | undefined;
    try {
      transaction =
        kind === "read" ? db.transaction(TABLES) : db.transaction(TABLES, "readwrite", { durability: kind });
      return await complete(transaction, work);
    } catch (error) {
      if (!LOST_CONNECTION.includes((error as Error | null)?.name ?? "")) throw error;
      forget(own);
      db.close();
      // Only a transaction that never began is known to have changed nothing.
      if (transaction || !mayRetry) throw error;
      return transact(kind, work, false);
    }
  }

  return {
    limits: { valueBytes: VALUE_BYTES },
    read: (request) => transact("read", (tables) => read(tables, request)),
    append: (request) => transact("strict", (tables) => append(tables, request)),
    get: ({ address, name }) =>
      transact("read", ({ values }) => result<string | undefined>(values.get([address.key, name]))),
    put: ({ address, logId, name, value, durable }) =>
      transact(durable ? "strict" : "relaxed", async (tables) => {
        if ((await find(tables, address.key))?.logId === logId) tables.values.put(value, [address.key, name]);
      }),
    list: (request) => transact("read", (tables) => list(tables, request)),
    delete: ({ address: { key } }) =>
      transact("strict", async (tables) => {
        const log = await find(tables, key);
        tables.logs.delete(key);
        // An array sorts after every number and text.
        for (const table of [tables.records, tables.values]) table.delete(IDBKeyRange.bound([key], [key, []]));
        return log !== undefined;
      }),
    replace: (request) => transact("strict", (tables) => replace(tables, request)),
    setCard: ({ address, logId, head, oldCard, card }) =>
      transact("relaxed", async (tables) => {
        const log = await find(tables, address.key);
        if (log?.logId === logId && log.head === head && log.card === oldCard) tables.logs.put({ ...log, card });
      }),
    tenants: () => transact("read", tenants),
  };
}

async function complete<T>(transaction: IDBTransaction, work: (tables: Tables) => Promise<T>): Promise<T> {
  const committed = new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error ?? new Error("IndexedDB aborted the transaction."));
  });
  const tables = Object.fromEntries(TABLES.map((table) => [table, transaction.objectStore(table)])) as Tables;
  const outcome = work(tables).catch((error: unknown) => {
    if (!transaction.error) transaction.abort();
    throw error;
  });
  return (await Promise.all([outcome, committed]))[0];
}

function result<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

async function connect(name: string, forget: () => void): Promise<IDBDatabase> {
  const request = indexedDB.open(name, SCHEMA_VERSION);
  request.onupgradeneeded = () => {
    const logs = request.result.createObjectStore("logs", { keyPath: "id" });
    logs.createIndex("tenant", ["tenant", "time", "id"]);
    logs.createIndex("workspace", ["tenant", "workspace", "time", "id"]);
    request.result.createObjectStore("records", { keyPath: ["log", "seq"] });
    request.result.createObjectStore("values");
  };
  const db = await result(request).catch((error: DOMException) => {
    if (error.name !== "VersionError") throw error;
    throw new Error(`The database ${name} has a schema version after ${SCHEMA_VERSION}. Upgrade Turnlog.`);
  });
  db.onclose = forget;
  // An open connection would block another tab that upgrades or deletes the database.
  db.onversionchange = () => {
    db.close();
    forget();
  };
  return db;
}

const find = ({ logs }: Tables, key: string) => result<Log | undefined>(logs.get(key));

async function read(tables: Tables, request: StoreRead): Promise<StorePage | null> {
  const [{ from, count, maxBytes, also }, { key }] = [request, request.address];
  const log = await find(tables, key);
  if (!log) return null;
  const last = Math.min(log.head, from + count - 1);
  const records: string[] = [];
  let fetched = new Map<number, string>();
  for (let seq = from, bytes = 0; seq <= last && bytes <= maxBytes; seq++) {
    if (records.length % RECORDS_PER_FETCH === 0) {
      const range = IDBKeyRange.bound([key, seq], [key, Math.min(last, seq + RECORDS_PER_FETCH - 1)]);
      const rows = await result<{ seq: number; record: string }[]>(tables.records.getAll(range));
      fetched = new Map(rows.map((row) => [row.seq, row.record]));
    }
    const record = fetched.get(seq) ?? "";
    records.push(record);
    bytes += record.length;
  }
  const page = { logId: log.logId, head: log.head, records };
  if (!also) return page;
  const row = (seq: number) => result<{ record: string } | undefined>(tables.records.get([key, seq]));
  const further = (await Promise.all(also.seqs.map(row))).map((found) => found?.record ?? "");
  return { ...page, also: { records: further, value: await result<string>(tables.values.get([key, also.name])) } };
}

async function append(tables: Tables, request: StoreAppend): Promise<boolean> {
  const { address, logId, seq, records, time, card, cache } = request;
  const { key: id, tenant = "", workspace = "" } = address;
  const log = (await find(tables, id)) ?? { id, tenant, workspace, logId, head: 0, time, card: "" };
  if (log.logId !== logId || log.head !== seq - 1) return false;
  records.forEach((record, index) => tables.records.add({ log: id, seq: seq + index, record }));
  if (cache) tables.values.put(cache.value, [id, cache.name]);
  tables.logs.put({ ...log, head: log.head + records.length, time, card: card ?? log.card } satisfies Log);
  return true;
}

async function replace(tables: Tables, request: StoreReplace): Promise<boolean> {
  const { address, logId, head, newLogId, records, keep, card } = request;
  const log = await find(tables, address.key);
  if (log?.logId !== logId || log.head !== head) return false;
  for (const [seq, record] of records) tables.records.put({ log: log.id, seq, record });
  const kept = new Set(keep);
  const keys = await result(tables.values.getAllKeys(IDBKeyRange.bound([log.id], [log.id, []])));
  for (const key of keys as [string, string][]) if (!kept.has(key[1])) tables.values.delete(key);
  tables.logs.put({ ...log, logId: newLogId, head: Math.max(head, records.at(-1)?.[0] ?? 0), card } satisfies Log);
  return true;
}

async function tenants({ logs }: Tables): Promise<(string | null)[]> {
  const request = logs.index("tenant").openKeyCursor();
  const found = [];
  for (let row = await result(request); row; row = await result(request)) {
    const [tenant] = row.key as [string];
    found.push(tenant || null);
    row.continue([tenant, []]);
  }
  return found;
}

async function list({ logs }: Tables, { scope, cursor, limit }: StoreList): Promise<StoreCards> {
  const prefix = scope.workspace ? [scope.tenant ?? "", scope.workspace] : [scope.tenant ?? ""];
  const after = parseCursor(cursor);
  const range = IDBKeyRange.bound(prefix, [...prefix, ...(after ? [after.time, after.id] : [[]])], false, true);
  const request = logs.index(scope.workspace ? "workspace" : "tenant").openCursor(range, "prev");
  const sessions: Log[] = [];
  for (let row = await result(request); row; row = await result(request)) {
    if (sessions.push(row.value as Log) > limit) break;
    row.continue();
  }
  return firstPage(sessions, limit);
}
