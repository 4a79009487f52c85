import type * as Core from "./generated.js";

export type { TurnlogEvent } from "./generated.js";

/** An entry that this handle wrote has become durable. Only the `onEvent` setting turns these events on. */
export interface EntryEvent extends Core.EntryEvent {
  type: "entry";
}
