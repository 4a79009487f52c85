import { type Listed, pageOf } from "../listing.js";
import type { StoreCards, StoreList } from "../store.js";
import { entries, ifPresent, pause } from "./disk.js";
import { resemblesLog } from "./lines.js";
import { readCard, readPage, readTail, type Tail } from "./log.js";
import { LOG_SUFFIX, safeName, scopeFolder, TENANT_PREFIX, WORKSPACE_PREFIX } from "./names.js";
import { fs, join, relative, sep } from "./node.js";
import { readPlan } from "./replace.js";
import { Scanner } from "./scanner.js";

const FILES_BETWEEN_PAUSES = 128;
const START_BYTES = 64;

/** Reads the two ends of each of the scope's files, because an index could be stale after a crash. */
export async function list(root: string, request: StoreList): Promise<StoreCards> {
  const folder = scopeFolder(root, request.scope);
  const sessions: Listed[] = [];
  for (const path of logsIn(folder)) {
    const card = inspect(path, (file, tail) => ({ card: cardOf(path, file, tail), time: tail.commit?.time ?? 0 }));
    if (!card) continue;
    sessions.push({ ...card, id: relative(folder, path).replaceAll(sep, "/") });
    if (sessions.length % FILES_BETWEEN_PAUSES === 0) await pause();
  }
  return pageOf(sessions, request);
}

export async function tenants(root: string): Promise<(string | null)[]> {
  const found: (string | null)[] = logsIn(root).some((path) => inspect(path, () => true)) ? [null] : [];
  for (const entry of entries(root).filter(({ name }) => name.startsWith(TENANT_PREFIX))) {
    const tenant = !entry.isFile() && tenantIn(join(root, entry.name), entry.name.slice(TENANT_PREFIX.length));
    if (tenant) found.push(tenant);
    await pause();
  }
  return found;
}

/** A folder's name may be a hash. The tenant's own is then in the address that a card or a first record holds. */
function tenantIn(folder: string, name: string): string | undefined {
  let unnamed: string | undefined;
  for (const path of logsIn(folder)) {
    const texts = inspect(path, (file, tail) => [
      cardOf(path, file, tail),
      ...readPage(file, tail, { from: 1, count: 1, maxBytes: 1 }).records,
    ]);
    if (!texts) continue;
    const tenant = [name, ...texts.map(tenantOf)].find((each) => typeof each === "string" && safeName(each) === name);
    if (tenant) return tenant as string;
    unnamed = name;
  }
  return unnamed;
}

function tenantOf(text: string): unknown {
  try {
    return JSON.parse(text).address.tenant;
  } catch {
    return undefined;
  }
}

/** The paths of the logs in a scope's folder, and in those of its workspaces. */
function logsIn(folder: string): string[] {
  const workspaces = entries(folder).filter((entry) => entry.name.startsWith(WORKSPACE_PREFIX) && entry.isDirectory());
  return [folder, ...workspaces.map(({ name }) => join(folder, name))].flatMap((parent) =>
    entries(parent)
      .filter((entry) => entry.name.endsWith(LOG_SUFFIX) && !entry.isDirectory())
      .map(({ name }) => join(parent, name)),
  );
}

/** With no card, a session is counted as damaged. */
function cardOf(path: string, file: Scanner, tail: Tail): string {
  const plan = tail.seal && readPlan(path.slice(0, -LOG_SUFFIX.length), tail.logId, tail.seal);
  return plan?.card ?? (tail.commit && readCard(file, tail)) ?? "";
}

/** Nothing, if the file is gone or is somebody else's. */
function inspect<T>(path: string, look: (file: Scanner, tail: Tail) => T): T | undefined {
  const fd = ifPresent(() => fs.openSync(path, "r"));
  if (fd === undefined) return undefined;
  try {
    const file = new Scanner(fd, fs.fstatSync(fd).size);
    const tail = readTail(file);
    return tail.commit || resemblesLog(file.bytes(0, START_BYTES).toString()) ? look(file, tail) : undefined;
  } finally {
    fs.closeSync(fd);
  }
}
