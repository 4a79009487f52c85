// The log files that this process keeps open, shared by all of its stores.
import type { Stats } from "node:fs";
import type { StoreAppend } from "../store.js";
import { ifPresent, syncData, syncFolder } from "./disk.js";
import { encodeBatch } from "./lines.js";
import { readTail, type Tail } from "./log.js";
import { dirname, fs } from "./node.js";
import { Scanner } from "./scanner.js";
import { encodeSeal, type Seal } from "./seal.js";

const OPEN_LOGS_MAX = 64;
const IDLE_MS = 2000;
const NO_THROW = { throwIfNoEntry: false } as const;

const logs = new Map<string, OpenLog>();
/** The bytes of each file that a sync failed for. */
const unsynced = new Map<string, { start: number; end: number }>();
let sweep: ReturnType<typeof setTimeout> | undefined;

export class OpenLog {
  readonly #path: string;
  readonly #fd: number;
  readonly #writable: boolean;
  #users = 1;
  stats: Stats;
  tail: Tail;

  /** The log as it is now. One `stat` shows whether anyone has appended to it, or deleted or replaced it. */
  static at(path: string, writable: boolean): OpenLog | undefined {
    const stats = fs.statSync(path, NO_THROW);
    const known = logs.get(path);
    if (known && stats?.ino === known.stats.ino && (known.#writable || !writable)) {
      known.refresh(stats);
      return known;
    }
    OpenLog.close(path);
    const flags = writable ? fs.constants.O_RDWR | fs.constants.O_APPEND : fs.constants.O_RDONLY;
    const fd = stats && ifPresent(() => fs.openSync(path, flags));
    if (fd === undefined) return undefined;
    try {
      return new OpenLog(path, fd, writable);
    } catch (error) {
      fs.closeSync(fd);
      throw error;
    }
  }

  static close(path: string): void {
    const log = logs.get(path);
    logs.delete(path);
    if (log) log.#release();
  }

  private constructor(path: string, fd: number, writable: boolean) {
    this.#path = path;
    this.#fd = fd;
    this.#writable = writable;
    this.stats = fs.fstatSync(fd);
    this.tail = readTail(this.scanner());
    logs.set(path, this);
    if (logs.size > OPEN_LOGS_MAX) OpenLog.close(logs.keys().next().value ?? path);
    // An open descriptor keeps the space of a file that another process has deleted.
    sweep ??= setTimeout(() => {
      sweep = undefined;
      for (const each of logs.keys()) OpenLog.close(each);
    }, IDLE_MS);
    sweep.unref?.();
  }

  /** Takes in what others have appended, and gives the last `seq`. */
  refresh(stats = fs.fstatSync(this.#fd)): number {
    if (stats.size !== this.stats.size || stats.ctimeMs !== this.stats.ctimeMs) {
      this.tail = readTail(new Scanner(this.#fd, stats.size));
      this.stats = stats;
    }
    return this.tail.commit?.last ?? 0;
  }

  scanner(): Scanner {
    return new Scanner(this.#fd, this.stats.size);
  }

  /** Writes the batch. False if another writer came first. */
  append(request: Omit<StoreAppend, "address" | "authority">): boolean {
    const { tail } = this;
    if (tail.logId !== request.logId || tail.commit?.last !== request.seq - 1) return false;
    const { text, commit } = encodeBatch(request, this.stats.size, tail.commit.card);
    const written = fs.writeSync(this.#fd, text);
    if (written !== commit.end - commit.at)
      throw new Error(`Only part of a batch fitted in ${this.#path}. Free some disk space.`);
    const stats = fs.fstatSync(this.#fd);
    if (stats.size === commit.end) {
      this.stats = stats;
      this.tail = { ...tail, commit, end: commit.end, damage: [] };
      return true;
    }
    for (const batch of new Scanner(this.#fd, stats.size).batches({ offset: tail.end, head: request.seq - 1 })) {
      if (batch.counts) return batch.commit.tag === commit.tag;
    }
    return false;
  }

  /** Appends the seal, which leaves the log's time as it is. False if another writer came first. */
  appendSeal(seq: number, seal: Seal): boolean {
    const { logId, commit } = this.tail;
    if (!this.append({ logId, seq, records: [encodeSeal(seq, seal)], time: commit?.time ?? 0 })) return false;
    this.tail = readTail(this.scanner());
    return true;
  }

  /** Makes all from the offset `start` on durable. */
  async sync(start: number): Promise<void> {
    this.#users++;
    try {
      await syncData(this.#fd);
    } catch (error) {
      markUnsynced(this.#path, start, fs.fstatSync(this.#fd).size);
      throw error;
    } finally {
      this.#release();
    }
  }

  /** Keeps the file open until `work` ends, whatever becomes of its name. */
  async holding<T>(work: () => Promise<T>): Promise<T> {
    this.#users++;
    try {
      return await work();
    } finally {
      this.#release();
    }
  }

  #release(): void {
    if (--this.#users === 0) fs.closeSync(this.#fd);
  }
}

export function markUnsynced(path: string, start: number, end: number): void {
  const known = unsynced.get(path) ?? { start, end };
  unsynced.set(path, { start: Math.min(start, known.start), end: Math.max(end, known.end) });
}

export const isUnsynced = (path: string): boolean => unsynced.size > 0 && unsynced.has(path);

/**
 * After a failed sync the batch can still be read, and would pass for durable. A second sync proves nothing unless
 * the bytes are written again first.
 */
export async function resync(path: string): Promise<void> {
  const range = unsynced.get(path);
  const fd = range && ifPresent(() => fs.openSync(path, "r+"));
  if (range && fd !== undefined) {
    try {
      const bytes = Buffer.allocUnsafe(range.end - range.start);
      fs.writeSync(fd, bytes, 0, fs.readSync(fd, bytes, 0, bytes.length, range.start), range.start);
      await syncData(fd);
      await syncFolder(dirname(path));
    } finally {
      fs.closeSync(fd);
    }
  }
  if (unsynced.get(path) === range) unsynced.delete(path);
}
