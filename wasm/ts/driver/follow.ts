// A follower's loop. The core says what is new, and how long to wait before the next look.
import { TurnlogError } from "../error.js";
import type { Follow, Followed } from "../types/generated.js";

/** Ends early if `signal` aborts. */
function sleep(delayMs: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, delayMs);
    signal?.addEventListener("abort", wake);
  });
}

/** Gives each look, until `signal` aborts or the session is closed. Nothing runs while the caller holds one. */
export async function* looks(
  look: (options: Follow) => Promise<Followed>,
  start: Follow,
  signal: AbortSignal | undefined,
): AsyncGenerator<Followed, void, undefined> {
  let options = start;
  while (!signal?.aborted) {
    let found: Followed;
    try {
      found = await look(options);
    } catch (error) {
      const isClosed = error instanceof TurnlogError && error.code === "session_closed";
      if (signal?.aborted || (isClosed && options !== start)) return;
      throw error;
    }
    yield found;
    options = { cursor: found.cursor };
    if (found.waitMs > 0 && !signal?.aborted) await sleep(found.waitMs, signal);
  }
}
