import type { Dialect } from "./dialects.js";
import type { TurnlogEvent } from "./events.js";
import type { AuthorityOptions } from "./options.js";
import type { Damage } from "./results.js";
import type { Address } from "./settings.js";

/** A list of messages, a request's body, or a transcript file or an export in any form that it can be read from. */
export type ImportSource =
  | readonly object[]
  | Readonly<Record<string, unknown>>
  | string
  | ArrayBuffer
  | ArrayBufferView
  | Blob
  | Response
  | ReadableStream
  | AsyncIterable<string | Uint8Array | object>;

/** For `import`. */
export interface ImportOptions extends AuthorityOptions {
  /** The dialect of a list of messages, where it cannot be told from them. */
  dialect?: Dialect | undefined;
  /** The session that started this one as a sub-agent. */
  parent?: Address | string | undefined;
  /** Hears `progress` and `warning` events. */
  onEvent?: ((event: TurnlogEvent) => unknown) | undefined;
}

/** The outcome of `import`. docs/import.md describes the formats and the counts. */
export interface Imported {
  address: Address;
  format: string;
  /** What this run added. */
  added: number;
  counts: Record<string, number>;
  /** The records that are no messages, by kind. */
  kept: Record<string, number>;
  /** The first of the places that could not be read. */
  damage: Damage[];
  /** How many there were in all. */
  damaged: number;
  /** What is unusual in the input, but no damage. */
  notes: Damage[];
  /** The sessions made for the sub-agents and the further conversations that the input held. */
  children: Address[];
}

/** For `check`. */
export type CheckOptions = Omit<ImportOptions, "parent">;

/** The outcome of `check`. */
export interface Checked extends Pick<Imported, "counts" | "damage" | "damaged" | "notes"> {
  /** Of a source. */
  format?: string;
  /** Of a stored session. */
  address?: Address;
  /** Nothing is damaged, and the conversation's own provider would take it as it is. */
  ok: boolean;
  /** One for each dialect. */
  providers: ProviderCheck[];
  /** All of this in words, as `turnlog check` prints it. */
  text: string;
}

/** What a request for one provider would take. */
export interface ProviderCheck {
  dialect: Dialect;
  /** The model whose rules were applied. */
  model: string;
  /** The conversation is in this dialect, so its repairs are no part of a translation. */
  own: boolean;
  /** Each repair once, with how often it is needed and the first of its places. */
  repairs: { kind: string; rule: string; message: string; count: number; at: Omit<Damage, "message">[] }[];
  /** Why no request could be made at all. */
  error?: string;
}
