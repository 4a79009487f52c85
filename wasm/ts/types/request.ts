import type { Awaitable } from "../stores/store.js";
import type { AnyDialect, Dialect, Params } from "./dialects.js";
import type * as Core from "./generated.js";
import type { CallbackContext } from "./settings.js";

export type { Coverage, Repair, RequestReport } from "./generated.js";

/** The next request for a provider: valid, and within the window. Changing it does not change the session. */
export interface PreparedRequest<D extends AnyDialect = Dialect> extends Readonly<Core.PreparedRequest> {
  /** For the official SDK. Built when it is first read. */
  readonly params: Params<D>;
  /** For `fetch`: the JSON body, with every message's own bytes. */
  readonly body: Uint8Array<ArrayBuffer>;
  readonly dialect: D;
  readonly basis: unknown;
}

/** Sends a request to the model. Returns the provider's response, the SDK's stream of events or a `fetch` Response. */
export type ModelCall<D extends AnyDialect = Dialect> = (
  request: PreparedRequest<D>,
  context: CallbackContext,
) => Awaitable<object | string>;
