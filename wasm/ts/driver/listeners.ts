import type { TurnlogEvent } from "../types/events.js";
import { isThenable } from "./awaitable.js";

export type Listener = (event: TurnlogEvent) => unknown;

/** A listener's error must not fail the call or end the process, so it is only printed. */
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
