// Streams of any make, read through one interface.
import type { Awaitable } from "../stores/store.js";

export interface Source {
  next(): Awaitable<{ done?: boolean; value?: unknown }>;
  /** Lets go of the connection or file behind it. Harmless once it has ended. */
  cancel(): void;
}

const ignore = () => {};

/** A source for a web stream or an async iterable; nothing for any other value. */
export function sourceOf(value: unknown): Source | undefined {
  const stream = value as Partial<ReadableStream> | null | undefined;
  if (typeof stream?.getReader === "function") {
    const reader = (stream as ReadableStream).getReader();
    return { next: () => reader.read(), cancel: () => void reader.cancel().catch(ignore) };
  }
  const iterator = (value as Partial<AsyncIterable<unknown>> | null | undefined)?.[Symbol.asyncIterator]?.();
  if (!iterator) return undefined;
  let ended = false;
  return {
    async next() {
      const piece = await iterator.next();
      ended = Boolean(piece.done);
      return piece;
    },
    cancel() {
      if (!ended) (async () => iterator.return?.())().catch(ignore);
      ended = true;
    },
  };
}
