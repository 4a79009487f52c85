import type { Piece } from "./request.js";

/** A session's place in the engine. It outlives the session's objects, so it must not refer to them. */
export interface Seat {
  readonly id: number;
  /** Operations that have not settled. */
  busy: number;
  /** The pieces of the last request, most of which the next one repeats. */
  pieces: Piece[];
  /** The media that it loaded last, by marker. */
  readonly blobs: Map<string, string>;
}

/**
 * The sessions that the engine holds, least recently used first. The garbage collector does not feel WebAssembly's
 * memory, so when that grows too large, idle sessions give up their seats and open again when they are next used.
 */
export class Seats {
  memoryBytesMax = 256 << 20;
  readonly #taken = new Set<Seat>();
  readonly #memoryBytes: () => number;
  #memoryBytesSeen = 0;
  #lastId = 0;

  constructor(memoryBytes: () => number) {
    this.#memoryBytes = memoryBytes;
  }

  take(): Seat {
    const seat = { id: ++this.#lastId, busy: 0, pieces: [], blobs: new Map() };
    this.#taken.add(seat);
    return seat;
  }

  /** False if the seat has been given up. */
  touch(seat: Seat): boolean {
    return this.#taken.delete(seat) && Boolean(this.#taken.add(seat));
  }

  /** False if the seat had been given up already. */
  leave(seat: Seat): boolean {
    seat.pieces = [];
    seat.blobs.clear();
    return this.#taken.delete(seat);
  }

  /** The seats to give up: the older half of the idle ones, each time that memory grows beyond its limit. */
  surplus(): Seat[] {
    const bytes = this.#memoryBytes();
    if (bytes <= Math.max(this.memoryBytesMax, this.#memoryBytesSeen)) return [];
    this.#memoryBytesSeen = bytes;
    const idle = [...this.#taken].filter((seat) => seat.busy === 0);
    return idle.slice(0, idle.length >> 1);
  }

  clear(): void {
    for (const seat of this.#taken) this.leave(seat);
    this.#memoryBytesSeen = 0;
  }
}
