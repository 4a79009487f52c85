// A `fetch` that relays a harness's requests to its provider. The core decides what is sent.
import { checkFunction, objectOf } from "./driver/arguments.js";
import { notify } from "./driver/listeners.js";
import { TurnlogError } from "./error.js";
import { Attempts, THREAD_HEADER } from "./relay/attempts.js";
import { OPEN_RELAY, type Relay } from "./relay/handle.js";
import type { Turnlog } from "./turnlog.js";
import type { EphemeralOptions } from "./types/options.js";
import type { Settings } from "./types/settings.js";

/** The options of `turnlogFetch`. */
export interface FetchOptions extends EphemeralOptions {
  /** The context window in tokens. By default it is the model's own, or what its first refusal says. */
  window?: number | undefined;
  /** Records the conversations, and changes no request. */
  observe?: boolean | undefined;
  /** What sends the requests. By default it is the global one, as that is now. */
  fetch?: typeof fetch | undefined;
  /** Hears of masks, compactions and failures. Without it, a failure goes to `console.warn`. */
  onEvent?: Settings["onEvent"];
}

const warnOnConsole: NonNullable<FetchOptions["onEvent"]> = (event) => {
  if (event.type === "warning") console.warn(`Turnlog: ${event.message}`);
};

/**
 * A `fetch` for any SDK or framework. It records each conversation in `log`, repairs it, and keeps it within the window.
 * A request that needs no change, or on which Turnlog fails, is sent as it came.
 */
export function turnlogFetch(log: Turnlog, options?: FetchOptions): typeof fetch {
  const { window, observe, fetch: given, onEvent = warnOnConsole, authority, waitUntil } = checked(log, options);
  // It is taken now, since what this returns may become the global one.
  const send = given ?? fetch;
  // No promise is shared, since on an edge runtime it would end with the request that made it.
  let relay: Relay | undefined;

  async function relayThrough(attempts: Attempts): ReturnType<Relay> {
    const opened = relay ?? (await log[OPEN_RELAY]({ authority, waitUntil }));
    // Another request may have been faster.
    relay ??= opened;
    const { path, headers, input, model, signal } = attempts;
    return relay({ path, headers: Object.fromEntries(headers), window, observe }, { input, model, signal, onEvent });
  }

  return async (input, init) => {
    const method = init?.method ?? (input as Partial<Request>).method;
    if (method?.toUpperCase() !== "POST") return send(input, init);
    const attempts = new Attempts(send, input, init);
    let [thread, response]: [string | null, number?] = [attempts.headers.get(THREAD_HEADER)];
    try {
      const relayed = await unlessAborted(relayThrough(attempts), attempts.signal);
      [thread, response] = [thread || (relayed.thread ?? null), relayed.response];
    } catch (error) {
      attempts.signal?.throwIfAborted();
      notify(onEvent, { type: "warning", message: `The request goes as it came. ${(error as Error).message}` });
    }
    const answer = await attempts.take(response);
    return thread ? withHeader(answer, THREAD_HEADER, thread) : answer;
  };
}

/** The core lets a call of the store end before it gives up, and the caller need not wait for that. */
function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const onAbort = () => reject(signal?.reason);
    signal?.addEventListener("abort", onAbort);
    work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", onAbort));
  });
}

function checked(log: Turnlog, options: FetchOptions | undefined): FetchOptions {
  const { window, observe, fetch, onEvent, authority, waitUntil, ...unknown } = objectOf("options", options);
  const refusal =
    (typeof log?.[OPEN_RELAY] !== "function" && "This is no Turnlog. Pass what `new Turnlog({ store })` gives.") ||
    (window != null && !(Number.isSafeInteger(window) && window > 0) && "`window` must be a whole number of tokens.") ||
    (observe != null && typeof observe !== "boolean" && "`observe` must be true or false.") ||
    Object.keys(unknown).map((key) => `\`turnlogFetch\` has no option ${JSON.stringify(key)}. Leave it out.`)[0];
  if (refusal) throw new TurnlogError("invalid_argument", refusal);
  for (const [name, value] of Object.entries({ fetch, onEvent, waitUntil })) checkFunction(name, value);
  return { window, observe, fetch, onEvent, authority, waitUntil };
}

/** The headers of a fetched response cannot be changed. */
function withHeader(response: Response, name: string, value: string): Response {
  const copy = new Response(response.body, response);
  copy.headers.set(name, value);
  return Object.defineProperty(copy, "url", { value: response.url });
}
