import type { CompactionResult, CompactionTrigger } from "./compaction.js";
import type { Dialect } from "./dialects.js";
import type { Role } from "./results.js";

/** What a listener hears. Later releases may add types. */
export type TurnlogEvent =
  | EntryEvent
  /** Something went wrong that did not fail the call. */
  | { type: "warning"; message: string }
  /** The next piece of a streamed response. */
  | { type: "text" | "reasoning"; text: string }
  /** A streamed response has begun a call. */
  | { type: "call"; id: string; name: string }
  | { type: "compaction-start"; trigger: CompactionTrigger; from: number; to: number; tokens: number }
  | ({ type: "compaction-end" } & CompactionResult)
  /** Old tool output has been replaced by stubs. */
  | { type: "mask"; seq: number; masked: number[]; clipped: number[]; tokensBefore: number; tokensAfter: number }
  /** How far an import has come. */
  | { type: "progress"; bytes: number; lines: number; entries: number };

/** An entry that this handle wrote has become durable. Only the `onEvent` setting turns these events on. */
export interface EntryEvent {
  type: "entry";
  seq: number;
  id: string;
  time: number;
  /** The entry's type, as in docs/format.md. */
  kind: string;
  /** With `role` and `dialect`, if the entry is a message or a delivery of sub-agents' results. */
  message?: any;
  role?: Role;
  dialect?: Dialect;
  /** Whether the model is sent the message. These are the ones to give back as `history`. */
  context?: boolean;
  /** The content of any other entry. */
  body?: any;
}
