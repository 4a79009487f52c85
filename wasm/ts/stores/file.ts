import { after, rescue } from "../driver/awaitable.js";
import { TurnlogError } from "../error.js";
import { purge, remove } from "./file/delete.js";
import { FILE_MODE, inTurn, linkOr, stage, syncFolder, unless } from "./file/disk.js";
import { encodeLog } from "./file/lines.js";
import { list, tenants } from "./file/list.js";
import { readPage } from "./file/log.js";
import { LOG_SUFFIX, stem, VALUES_SUFFIX, valueName } from "./file/names.js";
import { builtin, dirname, fs, join, resolve, sep } from "./file/node.js";
import { isUnsynced, markUnsynced, resync } from "./file/open-log.js";
import { replace, withLog } from "./file/replace.js";
import { overwriteValue, readValue, removeValues } from "./file/values.js";
import type { Awaitable, Store, StoreAppend, StorePage, StorePut, StoreRead } from "./store.js";

/** For `fileStore`. */
export interface FileStoreOptions {
  /** With `false`, an acknowledged append survives the end of the process, but not a power failure. */
  readonly sync?: boolean;
}

const MEMORY_PAGE_BYTES = 4096;
const WRITE_IN_PROGRESS_MS = 1000;

/** Keeps each session as a `.jsonl` file under `folder`. Any number of processes on one machine may share it. */
export function fileStore(folder: string | URL, { sync = true }: FileStoreOptions = {}): Store {
  const root = pathOf(folder);
  return {
    read: (request) => read(stem(root, request.address), request, sync),
    append(request) {
      const [base, { address, logId, cache }] = [stem(root, request.address), request];
      const landing = append(base, request, sync);
      if (!cache) return landing;
      // The batch is stored, so the loss of a cache must not fail the call.
      const save = () => put(base, { address, logId, ...cache, durable: false }, sync);
      return after(
        landing,
        (hasLanded) =>
          hasLanded &&
          after(
            rescue(save, () => {}),
            () => true,
          ),
      );
    },
    get: ({ address, name }) => get(stem(root, address), name, sync),
    put: (request) => put(stem(root, request.address), request, sync),
    list: (request) => list(root, request),
    delete: ({ address }) => inTurn(() => remove(root, stem(root, address), sync)),
    replace: (request) => inTurn(() => replace(stem(root, request.address), request, sync)),
    purge: () => purge(root),
    tenants: () => tenants(root),
  };
}

function pathOf(folder: string | URL): string {
  if (typeof folder === "string" && folder) return resolve(folder);
  try {
    return resolve((builtin("node:url") as typeof import("node:url")).fileURLToPath(folder));
  } catch (cause) {
    throw new TurnlogError("invalid_argument", 'fileStore needs a folder, such as fileStore(".sessions").', { cause });
  }
}

const valuePath = (base: string, logId: string, name: string) => base + VALUES_SUFFIX + sep + valueName(logId, name);
const logIdAt = (base: string, sync: boolean) => withLog(base, { writable: false, sync }, (log) => log?.tail.logId);

function read(base: string, request: StoreRead, sync: boolean, pauseMs = 1): Awaitable<StorePage | null> {
  const path = base + LOG_SUFFIX;
  if (isUnsynced(path)) return resync(path).then(() => read(base, request, sync));
  return withLog(base, { writable: false, sync }, (log) => {
    if (!log) return null;
    // Another process's write becomes visible page by page. One that is under way must not be reported as torn.
    const { size, mtimeMs } = log.stats;
    const mayBeInProgress = size > log.tail.end && size % MEMORY_PAGE_BYTES === 0;
    if (mayBeInProgress && pauseMs < WRITE_IN_PROGRESS_MS && Date.now() - mtimeMs < WRITE_IN_PROGRESS_MS) {
      return new Promise((wake) => setTimeout(wake, pauseMs)).then(() => read(base, request, sync, pauseMs * 2));
    }
    const [file, { also }] = [log.scanner(), request];
    const page = readPage(file, log.tail, request);
    if (!also) return page;
    const records = also.seqs.map((from) => readPage(file, log.tail, { from, count: 1, maxBytes: 0 }).records[0] ?? "");
    return { ...page, also: { records, value: readValue(valuePath(base, page.logId, also.name)) } };
  });
}

/** A value that is missing may just have moved to the log's next id. */
function get(base: string, name: string, sync: boolean, missedId?: string): Awaitable<string | null> {
  return withLog(base, { writable: false, sync }, (log) => {
    const logId = log?.tail.logId;
    if (logId === undefined || logId === missedId) return null;
    return readValue(valuePath(base, logId, name)) ?? get(base, name, sync, logId);
  });
}

function append(base: string, request: StoreAppend, sync: boolean): Awaitable<boolean> {
  if (request.seq === 1) return inTurn(() => create(base, request, sync));
  if (sync) return inTurn(() => appendDurably(base, request));
  return withLog(base, { writable: true, sync }, (log) => log?.append(request) ?? false);
}

async function appendDurably(base: string, request: StoreAppend): Promise<boolean> {
  if (isUnsynced(base + LOG_SUFFIX)) await resync(base + LOG_SUFFIX);
  return withLog(base, { writable: true, sync: true }, async (log) => {
    const start = log?.stats.size ?? 0;
    if (!log?.append(request)) return false;
    await log.sync(start);
    return true;
  });
}

/** The file gets its name only when its first batch is in it, so no crash leaves half of a new log. */
async function create(base: string, request: StoreAppend, sync: boolean): Promise<boolean> {
  const path = base + LOG_SUFFIX;
  if (fs.existsSync(path)) return false;
  const bytes = encodeLog(request);
  const publish = (staged: string) => {
    linkOr(staged, path, () => fs.writeFileSync(path, bytes, { flag: "wx", mode: FILE_MODE, flush: sync }));
    return true;
  };
  const syncs = { folder: sync, data: sync };
  if (!(await stage(base + VALUES_SUFFIX, bytes, syncs, (staged) => unless(["EEXIST"], () => publish(staged)))))
    return false;
  try {
    if (sync) await syncFolder(dirname(path));
  } catch (error) {
    markUnsynced(path, 0, 0);
    throw error;
  }
  return true;
}

function put(base: string, request: StorePut, sync: boolean): Awaitable<void> {
  // The file is named after its log, so one that exists needs no check of the log's id.
  if (overwriteValue(valuePath(base, request.logId, request.name), request)) return undefined;
  return inTurn(() => putNewFile(base, request, sync));
}

async function putNewFile(base: string, { logId, name, value, durable }: StorePut, sync: boolean): Promise<void> {
  if ((await logIdAt(base, sync)) !== logId) return;
  const folder = base + VALUES_SUFFIX;
  const file = valueName(logId, name);
  await stage(folder, value, { folder: sync, data: sync && durable }, (staged) =>
    fs.renameSync(staged, join(folder, file)),
  );
  if ((await logIdAt(base, sync)) !== logId) removeValues(folder, [file]);
  else if (sync && durable) await syncFolder(folder);
}
