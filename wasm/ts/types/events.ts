import type * as Core from "./generated.js";
import type { AnyEvent } from "./generated.js";

export type { AnyEvent, FollowEvent } from "./generated.js";

/** The start and the end of each request to a model, and of each run of a tool. */
export type TraceEvent = Extract<AnyEvent, { type: `${"request" | "tool"}-${"start" | "end"}` }>;

/**
 * The events of the first release, so that a `switch` over them still compiles. A listener hears the others too: to use
 * them, give its parameter the type `AnyEvent`.
 */
export type TurnlogEvent = Exclude<AnyEvent, TraceEvent>;

/** An entry that this handle wrote has become durable. Only the `onEvent` setting turns these events on. */
export interface EntryEvent extends Core.EntryEvent {
  type: "entry";
}
