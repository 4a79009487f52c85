import type { ModelCall } from "turnlog/slim";

/** A server of the visitor's that speaks OpenAI's Chat Completions. It is held in memory alone. */
export interface Endpoint {
  /** Up to `/chat/completions`. */
  url: string;
  model: string;
  key: string;
  window: number;
}

export function callEndpoint({ url, key }: Endpoint): ModelCall {
  const target = new URL(url);
  target.pathname = target.pathname.replace(/(\/chat\/completions)?\/*$/, "/chat/completions");
  // The server would have to allow each other header for CORS.
  const headers = { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) };
  return ({ body }, { signal }) =>
    fetch(target, { method: "POST", headers, body, signal }).catch((cause: unknown) => {
      if (signal.aborted) throw cause;
      throw new Error(`${target.origin} did not answer. Check that it runs, and allows ${location.origin} (CORS).`);
    });
}
