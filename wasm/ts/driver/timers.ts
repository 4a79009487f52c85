type Timer = ReturnType<typeof setTimeout>;

/** A longer delay would overflow, and fire at once. */
const DELAY_MS_MAX = 2 ** 31 - 1;

/** A session's time-outs. They keep the process alive only while a caller waits for that session. */
export class Timers {
  readonly #running = new Set<Timer>();
  #keepAlive = false;

  /** Gives a function that cancels the timer. */
  set(delayMs: number, fire: () => void): () => void {
    const timer = setTimeout(fire, Math.min(delayMs, DELAY_MS_MAX));
    this.#running.add(timer);
    this.#apply(timer);
    return () => {
      this.#running.delete(timer);
      clearTimeout(timer);
    };
  }

  keepAlive(keepAlive: boolean): void {
    this.#keepAlive = keepAlive;
    for (const timer of this.#running) this.#apply(timer);
  }

  #apply(timer: Timer): void {
    const verb = this.#keepAlive ? "ref" : "unref";
    const { Deno } = globalThis as { Deno?: Record<`${typeof verb}Timer`, (timer: Timer) => void> };
    if (typeof timer === "object") timer[verb]?.();
    else Deno?.[`${verb}Timer`](timer);
  }
}
