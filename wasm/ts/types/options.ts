import type { Awaitable, Store } from "../stores/store.js";
import type { Dialect, Message } from "./dialects.js";
import type { TurnlogEvent } from "./events.js";
import type { Address, CallbackContext } from "./settings.js";

/** What all sessions of a `Turnlog` share. */
export interface TurnlogOptions extends Pick<OpenOptions, "legacy" | "waitUntil"> {
  /** Without one, only `ephemeral` and `check({ source })` work. */
  store?: Store | undefined;
  /** The compiled "turnlog/turnlog.wasm", for "turnlog/slim". A process loads one module, on first use. */
  wasm?: WebAssembly.Module | PromiseLike<WebAssembly.Module> | undefined;
}

/** Says on whose behalf a store is used. */
export interface AuthorityOptions {
  /** Any value, such as a user's token. It reaches every store callback, policy and tool, and is never stored. */
  authority?: unknown;
}

/** For `open`. */
export interface OpenOptions<D extends Dialect = Dialect> extends AuthorityOptions {
  /** With false, an address that holds nothing fails with `session_not_found`. */
  create?: boolean | undefined;
  /**
   * The conversation so far, for a harness whose durable record is elsewhere. The store then holds the settings
   * alone; copy new messages to that record from `entry` events.
   */
  history?: readonly Message<D>[] | undefined;
  /** The store of whole histories that you are moving from. An empty log adopts its history once. */
  legacy?: LegacyStore | undefined;
  /** Given background work that outlives a call, on runtimes that would otherwise cancel it. */
  waitUntil?: ((work: Promise<void>) => unknown) | undefined;
}

/** For `ephemeral`. */
export interface EphemeralOptions extends Pick<OpenOptions, "authority" | "waitUntil"> {
  /** Reaches the policy and the tools. Nothing is loaded from it or saved to it. */
  address?: Address | string | undefined;
}

/** A store that loads and saves a conversation as one list of messages. */
export interface LegacyStore {
  load(address: Address, context: CallbackContext): Awaitable<readonly object[] | null | undefined>;
  save?(address: Address, messages: any[], context: CallbackContext): unknown;
  /** Saves the whole history at the end of each turn. */
  mirror?: boolean | undefined;
  /** With "legacy", sessions are read from the old store again. */
  read?: "log" | "legacy" | undefined;
}

/** For `append`. */
export interface AppendOptions {
  /** Makes a retry safe: the same id with the same content changes nothing, and with other content is `id_conflict`. */
  id?: string | undefined;
  /** Only the model, or only the transcript. Both by default. */
  audience?: "model" | "user" | undefined;
  /** Stays in every request, word for word. */
  pinned?: boolean | undefined;
  /** Any JSON. It is shown in the transcript and never sent. */
  meta?: unknown;
  /** If the last message is the same user message, this one replaces it. */
  dropTrailingDuplicate?: boolean | undefined;
}

/** Settings to change, and record, before a request is made. */
interface RequestOptions<D extends Dialect = Dialect> {
  dialect?: D | undefined;
  model?: string | undefined;
  window?: number | undefined;
  maxOutput?: number | undefined;
  extra?: object | undefined;
  /** Stops waiting for the model. What it has said so far is kept. */
  signal?: AbortSignal | undefined;
}

/** For `prepare`. */
export interface PrepareOptions<D extends Dialect = Dialect> extends RequestOptions<D> {
  /** Writes nothing and calls no model. */
  dryRun?: boolean | undefined;
  /** A user message to append first. */
  say?: string | undefined;
}

/** For `send`. */
export interface SendOptions<D extends Dialect = Dialect> extends RequestOptions<D> {
  /** A user message to append first. */
  say?: string | undefined;
  /** Hears the response as it arrives, and any compaction on the way. */
  onEvent?: ((event: TurnlogEvent) => unknown) | undefined;
}

/** For `runTools`. */
export interface RunToolsOptions {
  signal?: AbortSignal | undefined;
  /** The most calls that run at once. */
  concurrency?: number | undefined;
  /** For each call whose tool sets none. */
  timeoutMs?: number | undefined;
}

/** A page of the transcript. Without `before` or `after` it is the newest. */
export interface PageOptions {
  limit?: number | undefined;
  /** Only rows with a lower `seq`. */
  before?: number | null | undefined;
  /** Only rows with a higher `seq`. */
  after?: number | null | undefined;
}

/** For `entries`. */
export interface EntriesOptions extends Omit<PageOptions, "before"> {
  /** Only entries of this type. */
  type?: string | undefined;
  /** Only custom entries of this name. */
  name?: string | undefined;
}

/** A change to what the transcript shows of a message. The model's view stays as it is. */
export interface Amendment {
  /** Text to add. */
  append?: string | undefined;
  /** Text to show instead. */
  replace?: string | undefined;
  /** A message to show instead. */
  message?: object | undefined;
  meta?: unknown;
}
