import type { Awaitable, Store } from "../stores/store.js";
import type { Keyed } from "./commands.js";
import type { AnyDialect, Dialect, Message } from "./dialects.js";
import type { TurnlogEvent } from "./events.js";
import type * as Core from "./generated.js";
import type { Nullable } from "./nullable.js";
import type { Address, CallbackContext, Settings } from "./settings.js";

/** What all sessions of a `Turnlog` share. */
export interface TurnlogOptions extends Pick<OpenOptions, "legacy" | "waitUntil"> {
  /** Without one, only `ephemeral` and `check({ source })` work. */
  store?: Store | undefined;
  /** The compiled "turnlog/turnlog.wasm", for "turnlog/slim". A process loads one module, on first use. */
  wasm?: WebAssembly.Module | PromiseLike<WebAssembly.Module> | undefined;
  /** A catalog of models and hosts to lay over the built-in one: a file's text or bytes, or its parsed JSON. */
  catalog?: string | Uint8Array | object | undefined;
}

/** Says on whose behalf a store is used. */
export interface AuthorityOptions {
  /** Any value, such as a user's token. It reaches every store callback, policy and tool, and is never stored. */
  authority?: unknown;
}

/** For `list`, `delete` and `export`. */
export interface CallOptions extends AuthorityOptions {
  /** Hears the call's `warning` events. */
  onEvent?: ((event: TurnlogEvent) => unknown) | undefined;
}

/** For `open`. */
export interface OpenOptions<D extends AnyDialect = Dialect>
  extends AuthorityOptions, Pick<Core.Open, "create">, Keyed {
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
export interface LegacyStore extends Core.LegacyOptions {
  load(address: Address, context: CallbackContext): Awaitable<readonly object[] | null | undefined>;
  save?(address: Address, messages: any[], context: CallbackContext): unknown;
}

/** For `append`. */
export interface AppendOptions extends Omit<Core.Append, "messages" | "dialect">, Keyed {}

/** Text, or a list of strings and content parts, for one request. It follows the history, and is not stored. */
export type RequestContext = string | readonly (string | object)[];

/** Settings for one request. None is recorded, so the next request is the session's own again. */
export interface Once<D extends AnyDialect = Dialect>
  extends Omit<Core.Once, "system" | "tools" | "profile">, Pick<Settings, "system" | "profile"> {
  dialect?: D | undefined;
  /** Declared in place of the session's tools. `runTools` still runs the session's, and only those. */
  tools?: Settings["tools"];
}

interface OneRequest<D extends AnyDialect> {
  /** Text or parts for this request alone, such as retrieved passages. They count against the window. */
  context?: RequestContext | null | undefined;
  /** Settings for this request alone. */
  once?: Once<D> | null | undefined;
}

/** For `prepare`. */
export interface PrepareOptions<D extends AnyDialect = Dialect>
  extends Omit<Core.Prepare, keyof OneRequest<D>>, OneRequest<D>, Keyed {
  dialect?: D | undefined;
  /** Stops waiting for a summary. */
  signal?: AbortSignal | undefined;
}

/** For `send`. */
export interface SendOptions<D extends AnyDialect = Dialect>
  extends Omit<Core.SendRequest, keyof OneRequest<D>>, OneRequest<D> {
  dialect?: D | undefined;
  /** Stops waiting for the model. What it has said so far is kept. */
  signal?: AbortSignal | undefined;
  /** Hears the response as it arrives, and any compaction on the way. */
  onEvent?: ((event: TurnlogEvent) => unknown) | undefined;
}

/** For `runTools`. */
export interface RunToolsOptions extends Omit<Core.RunTools, "calls"> {
  signal?: AbortSignal | undefined;
}

/** A page of the transcript. Without `before` or `after` it is the newest. */
export interface PageOptions extends Nullable<Core.ReadTranscript, "before" | "after"> {}

/** For `entries`. */
export interface EntriesOptions extends Nullable<Core.ReadEntries, "after"> {}

/** For `follow`. */
export interface FollowOptions extends Nullable<Pick<Core.Follow, "after">, "after"> {
  /** Ends the following, with no error. */
  signal?: AbortSignal | undefined;
}

/** A change to what the transcript shows of a message. What the model is sent stays as it is. */
export interface Amendment extends Omit<Core.Amend, "target">, Keyed {
  message?: object | undefined;
}
