import { type Listed, pageOf } from "../listing.js";
import type { StoreCards, StoreList } from "../store.js";
import { ifPresent } from "./disk.js";
import { resemblesLog } from "./lines.js";
import { readCard, readTail } from "./log.js";
import { LOG_SUFFIX, scopeFolder, WORKSPACE_PREFIX } from "./names.js";
import { fs, join, relative, sep } from "./node.js";
import { Scanner } from "./scanner.js";

const FILES_BETWEEN_PAUSES = 128;
const START_BYTES = 64;

/** Reads the two ends of each of the scope's files, because an index could be stale after a crash. */
export async function list(root: string, request: StoreList): Promise<StoreCards> {
  const folder = scopeFolder(root, request.scope);
  const workspaces = entries(folder).filter((entry) => entry.name.startsWith(WORKSPACE_PREFIX) && entry.isDirectory());
  const sessions: Listed[] = [];
  for (const parent of [folder, ...workspaces.map(({ name }) => join(folder, name))]) {
    for (const { name } of entries(parent).filter((entry) => entry.name.endsWith(LOG_SUFFIX) && !entry.isDirectory())) {
      const path = join(parent, name);
      const card = cardOf(path);
      if (!card) continue;
      sessions.push({ ...card, id: relative(folder, path).replaceAll(sep, "/") });
      if (sessions.length % FILES_BETWEEN_PAUSES === 0) await new Promise(setImmediate);
    }
  }
  return pageOf(sessions, request);
}

const entries = (folder: string) => ifPresent(() => fs.readdirSync(folder, { withFileTypes: true })) ?? [];

function cardOf(path: string): { card: string; time: number } | undefined {
  const fd = ifPresent(() => fs.openSync(path, "r"));
  if (fd === undefined) return undefined;
  try {
    const file = new Scanner(fd, fs.fstatSync(fd).size);
    const tail = readTail(file);
    if (!tail.commit && !resemblesLog(file.bytes(0, START_BYTES).toString())) return undefined;
    // With no card, it is counted as damaged.
    return { card: (tail.commit && readCard(file, tail)) ?? "", time: tail.commit?.time ?? 0 };
  } finally {
    fs.closeSync(fd);
  }
}
