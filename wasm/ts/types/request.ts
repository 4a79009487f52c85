import type { Awaitable } from "../stores/store.js";
import type { Dialect, Params } from "./dialects.js";
import type { Damage } from "./results.js";
import type { CallbackContext } from "./settings.js";

/** The next request for a provider: valid, and within the window. Changing it does not change the session. */
export interface PreparedRequest<D extends Dialect = Dialect> {
  /** For the official SDK. Built when it is first read. */
  readonly params: Params<D>;
  /** For `fetch`: the JSON body, with every message's own bytes. */
  readonly body: Uint8Array<ArrayBuffer>;
  /** The endpoint, to follow the provider's origin. */
  readonly path: string;
  /** Everything but the key. */
  readonly headers: Record<string, string>;
  readonly dialect: D;
  readonly model: string;
  /** The size of the prompt: the provider's last count, plus an estimate for what came since. */
  readonly tokens: number;
  /** The window that it was fitted to. */
  readonly window: number;
  /** A summary request comes from compaction. Its answer is not part of the conversation. */
  readonly purpose: "turn" | "summary";
  readonly report: RequestReport;
  /** Opaque JSON that ties a response to this request, in any process. */
  readonly basis: unknown;
}

/** How a request differs from the log. */
export interface RequestReport {
  /** What was changed to obey the provider's rules. The log itself is never edited. */
  repairs: Repair[];
  /** What became of each entry. */
  coverage: Coverage[];
  /** Whether the request extends the last one, as the provider's cache needs. If not: where, why and by which entry. */
  prefix: { stable: boolean; at?: string; reason?: string; seq?: number };
  /** What could not be read, and is left out. */
  damage: Damage[];
}

/** One change made to a request so that the provider accepts it. */
export interface Repair {
  seq: number;
  kind: string;
  /** The provider's rule, as named in docs/providers.md. */
  rule: string;
  message: string;
}

/** What the model sees of the entries `from` to `to`. */
export interface Coverage {
  from: number;
  to: number;
  state: "shown" | "masked" | "clipped" | "summarized" | "left-out";
}

/** Sends a request to the model. Returns the provider's response, the SDK's stream of events or a `fetch` Response. */
export type ModelCall<D extends Dialect = Dialect> = (
  request: PreparedRequest<D>,
  context: CallbackContext,
) => Awaitable<object | string>;
