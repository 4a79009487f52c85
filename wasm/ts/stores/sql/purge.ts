// Clears an SQLite database and its WAL of text that no row holds any more.
// `secure_delete` would not do: when SQLite moves a row to another page, it may leave a copy in the first.
import type { Awaitable } from "../store.js";
import type { Row } from "./common.js";

export interface Purgeable {
  /** Waits for the write lock, and runs VACUUM. */
  vacuum(): Awaitable<unknown>;
  /** The first row of a pragma. */
  pragma(text: string): Row | undefined;
}

/** How long another connection's transaction is waited for, and for how much of that at a time this thread is held. */
const WAIT_MS_MAX = 10_000;
const ATTEMPT_MS = 25;

const sleep = (ms: number) => new Promise((wake) => setTimeout(wake, Math.max(0, ms)));

/** VACUUM holds up this thread. So one run serves all who ask before it begins, and other work gets as long between two. */
export function purger(db: Purgeable): () => Promise<void> {
  let next: Promise<void> | undefined;
  let restsUntil = 0;
  const run = async () => {
    await sleep(restsUntil - performance.now());
    next = undefined;
    const began = performance.now();
    await db.vacuum();
    restsUntil = 2 * performance.now() - began;
    for (const deadline = performance.now() + WAIT_MS_MAX; !emptyWal(db); await sleep(4 * ATTEMPT_MS)) {
      if (performance.now() > deadline) throw new Error("another connection keeps a transaction open");
    }
  };
  return () => (next ??= run().catch(notPurged));
}

/** While SQLite itself waits, no writer starts, so the readers of a busy database do run out. */
function emptyWal(db: Purgeable): boolean {
  const timeout = Number(db.pragma("busy_timeout")?.timeout);
  db.pragma(`busy_timeout = ${ATTEMPT_MS}`);
  try {
    return Number(db.pragma("wal_checkpoint(TRUNCATE)")?.busy) === 0;
  } finally {
    db.pragma(`busy_timeout = ${timeout}`);
  }
}

function notPurged(cause: Error): never {
  const remedy = "Remove the cause, and run the erasure again.";
  throw new Error(`The erased text may still be in SQLite's files (${cause.message}). ${remedy}`, { cause });
}
