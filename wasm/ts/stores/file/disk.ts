// Reads and writes go to the page cache and are made at once. Only syncs wait for the disk, off the main thread.
import type { Dirent } from "node:fs";
import { dirname, fs, join } from "./node.js";

export const FILE_MODE = 0o600;
const FOLDER_MODE = 0o700;
const STAGE_ATTEMPTS_MAX = 100;
const NO_HARD_LINKS = ["EPERM", "ENOTSUP", "EOPNOTSUPP", "ENOSYS", "EISDIR"];

export const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException | undefined)?.code;

/** Nothing, if `action` fails with one of `codes`. */
export function unless<T>(codes: readonly string[], action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (codes.includes(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}

export const ifPresent = <T>(action: () => T): T | undefined => unless(["ENOENT"], action);

export const entries = (folder: string): Dirent[] =>
  ifPresent(() => fs.readdirSync(folder, { withFileTypes: true })) ?? [];

export const unlink = (path: string): void => ifPresent(() => fs.unlinkSync(path));

/** Lets other work run. */
export const pause = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));

/** Gives a file a second name, or calls `otherwise` on a file system that cannot. */
export function linkOr(from: string, to: string, otherwise: () => void): void {
  try {
    fs.linkSync(from, to);
  } catch (error) {
    if (!NO_HARD_LINKS.includes(codeOf(error) ?? "")) throw error;
    otherwise();
  }
}

export function syncData(fd: number): Promise<void> {
  return new Promise((resolve, reject) => fs.fdatasync(fd, (error) => (error ? reject(error) : resolve())));
}

export async function syncFolder(path: string): Promise<void> {
  // Windows cannot sync a folder, and journals names by itself.
  if (process.platform === "win32") return;
  const fd = fs.openSync(path, "r");
  try {
    await new Promise<void>((resolve, reject) => fs.fsync(fd, (error) => (error ? reject(error) : resolve())));
  } finally {
    fs.closeSync(fd);
  }
}

export async function createFolder(path: string, sync: boolean): Promise<void> {
  const first = fs.mkdirSync(path, { recursive: true, mode: FOLDER_MODE });
  if (!sync || first === undefined) return;
  for (let folder = path; folder.length >= first.length; folder = dirname(folder)) await syncFolder(dirname(folder));
}

/** Writes `data` to a temporary file in `folder`, for `publish` to give it its name. */
export async function stage<T>(
  folder: string,
  data: string | Buffer,
  sync: { readonly folder: boolean; readonly data: boolean },
  publish: (path: string) => T,
): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    const path = join(folder, `${Math.random().toString(36).slice(2)}.tmp`);
    try {
      await createFolder(folder, sync.folder);
      await write(path, data, sync.data);
      return publish(path);
    } catch (error) {
      // Each process that ends a delete or a replacement may take the file or the folder away.
      if (codeOf(error) !== "ENOENT" || attempt === STAGE_ATTEMPTS_MAX) throw error;
    } finally {
      unless(["ENOENT", "ENOTDIR"], () => fs.unlinkSync(path));
    }
  }
}

async function write(path: string, data: string | Buffer, sync: boolean): Promise<void> {
  const fd = fs.openSync(path, "wx", FILE_MODE);
  try {
    fs.writeFileSync(fd, data);
    if (sync) await syncData(fd);
  } finally {
    fs.closeSync(fd);
  }
}

const WRITES_MAX = 32;
const waiting: (() => void)[] = [];
let writes = 0;

/** A write holds a descriptor while it waits for the disk, so only so many run at once. */
export async function inTurn<T>(work: () => Promise<T>): Promise<T> {
  if (writes < WRITES_MAX) writes++;
  else await new Promise<void>((resolve) => waiting.push(resolve));
  try {
    return await work();
  } finally {
    const next = waiting.shift();
    if (next) next();
    else writes--;
  }
}
