import type { TurnlogEvent } from "../types/events.js";
import { isThenable } from "./awaitable.js";

export type Listener = (event: TurnlogEvent) => unknown;

/** A listener's fault is neither the session's nor a reason to end the process, but it must be seen. */
function report(error: unknown): void {
  console.error("A listener given to Turnlog threw:", error);
}

export function notify<T>(listener: (value: T) => unknown, value: T): void {
  try {
    const result = listener(value);
    if (isThenable(result)) result.then(undefined, report);
  } catch (error) {
    report(error);
  }
}
