import type { Piece } from "./request.js";

/** A session that the engine has in memory. It outlives its `Handle`, so it must not refer to that. */
export interface LoadedSession {
  /** What the engine calls it. */
  readonly id: number;
  /** It is not evicted while this is above zero. */
  users: number;
  /** The pieces of the last request, most of which the next one repeats. */
  pieces: Piece[];
  /** The media that it loaded last, by marker. */
  readonly blobs: Map<string, string>;
  /** Set on eviction: what the handle knew and the store does not, for the engine to take back. */
  suspended?: Promise<{ state: unknown } | undefined>;
}

/**
 * The sessions that the engine has in memory, least recently used first. The garbage collector does not count
 * WebAssembly's memory, so when that grows too large, idle sessions are evicted. They open again when next used.
 */
export class LoadedSessions {
  memoryBytesMax = 256 << 20;
  readonly #sessions = new Set<LoadedSession>();
  readonly #memoryBytes: () => number;
  #memoryBytesSeen = 0;
  #lastId = 0;

  constructor(memoryBytes: () => number) {
    this.#memoryBytes = memoryBytes;
  }

  add(): LoadedSession {
    const session = { id: ++this.#lastId, users: 0, pieces: [], blobs: new Map() };
    this.#sessions.add(session);
    return session;
  }

  /** Marks it as just used. False if it has been removed. */
  touch(session: LoadedSession): boolean {
    return this.#sessions.delete(session) && Boolean(this.#sessions.add(session));
  }

  /** False if it had been removed already. */
  remove(session: LoadedSession): boolean {
    session.pieces = [];
    session.blobs.clear();
    return this.#sessions.delete(session);
  }

  /** Those to evict: the older half of the idle ones, each time that memory grows beyond its limit. */
  surplus(): LoadedSession[] {
    const bytes = this.#memoryBytes();
    if (bytes <= Math.max(this.memoryBytesMax, this.#memoryBytesSeen)) return [];
    this.#memoryBytesSeen = bytes;
    const idle = [...this.#sessions].filter((session) => session.users === 0);
    return idle.slice(0, idle.length >> 1);
  }

  clear(): void {
    for (const session of this.#sessions) this.remove(session);
    this.#memoryBytesSeen = 0;
  }
}
