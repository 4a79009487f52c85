import { COMMIT_BYTES_MAX, COMMIT_START, type Commit, isInPlace, parseCommit } from "./lines.js";
import { fs } from "./node.js";

export const CHUNK_BYTES = 64 << 10;
/** Most searches end within a few records. */
const FIRST_CHUNK_BYTES = 16 << 10;

/** A point between batches, and the last `seq` before it. */
export interface Anchor {
  readonly offset: number;
  readonly head: number;
}

export interface Batch {
  readonly commit: Commit;
  readonly after: Anchor;
  /** False for the loser of a race, whose `seq` an earlier batch holds. */
  readonly counts: boolean;
}

/** A stretch of a file from the offset `start`. `text` has a character for each byte, and is quicker to search. */
interface Chunk {
  readonly start: number;
  readonly bytes: Buffer;
  readonly text: string;
}

/** Finds the batches in the first `size` bytes of a file, which never change. */
export class Scanner {
  readonly #fd: number;
  readonly size: number;
  #chunk: Chunk | undefined;

  constructor(fd: number, size: number) {
    this.#fd = fd;
    this.size = size;
  }

  bytes(start: number, end: number): Buffer {
    end = Math.max(start, Math.min(end, this.size));
    const chunk = this.#holding(start, end);
    if (chunk) return chunk.bytes.subarray(start - chunk.start, end - chunk.start);
    const bytes = Buffer.allocUnsafe(end - start);
    for (let length = 0; length < bytes.length;) {
      const read = fs.readSync(this.#fd, bytes, length, bytes.length - length, start + length);
      if (read === 0) return bytes.subarray(0, length);
      length += read;
    }
    return bytes;
  }

  #holding(start: number, end: number): Chunk | undefined {
    const chunk = this.#chunk;
    return chunk && start >= chunk.start && end <= chunk.start + chunk.text.length ? chunk : undefined;
  }

  /** A chunk that holds any commit line that starts at `start`. It need not go on beyond one that starts at `end`. */
  #chunkAt(start: number, end: number): Chunk {
    const known = this.#holding(start, Math.min(start + COMMIT_BYTES_MAX + 1, this.size));
    if (known) return known;
    const length = this.#holding(start, start) ? CHUNK_BYTES : FIRST_CHUNK_BYTES;
    const bytes = this.bytes(start, Math.min(start + length, end) + COMMIT_BYTES_MAX);
    return (this.#chunk = { start, bytes, text: bytes.toString("latin1") });
  }

  /** The first sound commit line that starts in a range. */
  nextCommit(start: number, end: number): Commit | undefined {
    for (let offset = start; offset < end;) {
      const chunk = this.#chunkAt(offset, end);
      const chunkEnd = chunk.start + chunk.text.length;
      // A line that starts later than this may go on in the next chunk. A short chunk means that the file was cut.
      const isLast = chunkEnd >= this.size || chunkEnd <= offset + COMMIT_BYTES_MAX;
      const limit = isLast ? end : Math.min(end, chunkEnd - COMMIT_BYTES_MAX);
      const at = chunk.text.indexOf(COMMIT_START, offset - chunk.start);
      const isFound = at >= 0 && chunk.start + at < limit;
      const commit = isFound ? parseCommit(chunk.text, at, chunk.start + at) : undefined;
      if (commit) return commit;
      offset = isFound ? chunk.start + at + 1 : limit;
    }
    return undefined;
  }

  *batches(after: Anchor): Generator<Batch> {
    for (let commit; (commit = this.nextCommit(after.offset, this.size));) {
      const counts = commit.seq > after.head;
      yield { commit, after, counts };
      after = { offset: commit.end, head: counts ? commit.last : after.head };
    }
  }

  firstInPlace(start: number, end: number): Commit | undefined {
    let commit = this.nextCommit(start, end);
    while (commit && !isInPlace(commit)) commit = this.nextCommit(commit.end, end);
    return commit;
  }

  lastInPlace(): Commit | undefined {
    for (let end = this.size, length = COMMIT_BYTES_MAX; end > 0; end -= length, length = CHUNK_BYTES) {
      let last: Commit | undefined;
      for (let next; (next = this.firstInPlace(last?.end ?? Math.max(0, end - length), end));) last = next;
      if (last) return last;
    }
    return undefined;
  }
}
