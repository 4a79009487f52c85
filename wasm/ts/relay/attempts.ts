// Sends what the core asks for, and keeps each response until the core has said which one the client gets.
import { Interruption } from "../driver/failure.js";
import type { AnyDialect } from "../types/dialects.js";
import type { ModelCall } from "../types/request.js";

export const THREAD_HEADER = "x-turnlog-thread";
/** The core reads a body whole, into memory that never shrinks. */
const BODY_BYTES_MAX = 100 << 20;
/** How long the end of a response waits for the store. */
const STORE_WAIT_MS = 2000;
/** How far the upstream may be ahead of a slow client. */
const CHUNKS_AHEAD_MAX = 64;

const ignore = () => {};

export class Attempts {
  readonly path: string;
  readonly headers: Headers;
  readonly signal: AbortSignal | undefined;
  readonly #fetch: typeof fetch;
  readonly #given: Parameters<typeof fetch>;
  readonly #url: string;
  /** It is read only if the core asks, so that an upload stays a stream. */
  #body: Promise<Uint8Array> | undefined;
  /** The answers to the requests for the turn, in order. */
  readonly #answers: Promise<Response>[] = [];

  constructor(send: typeof fetch, input: RequestInfo | URL, init: RequestInit | undefined) {
    const request = input as Partial<Request>;
    [this.#fetch, this.#given, this.#url] = [send, [input, init], request.url ?? String(input)];
    // In a page, the URL may be relative.
    this.path = new URL(this.#url, "http://localhost").pathname;
    this.headers = new Headers(init?.headers ?? request.headers);
    this.signal = init?.signal ?? request.signal;
  }

  readonly input = async (): Promise<Uint8Array | null> => {
    if (this.#body) return null;
    const request = new Request(...this.#given);
    // A form has its boundary there.
    request.headers.forEach((value, name) => this.headers.has(name) || this.headers.set(name, value));
    const body = await (this.#body = request.arrayBuffer().then((buffer) => new Uint8Array(buffer)));
    if (body.length > BODY_BYTES_MAX) throw new Error(`Its body is over ${BODY_BYTES_MAX >> 20} MB.`);
    return body;
  };

  readonly model: ModelCall<AnyDialect> = async (prepared, { signal }) => {
    const isTurn = prepared.purpose === "turn";
    const isFirst = isTurn && this.#answers.length === 0;
    const body = prepared.path === "" ? await this.#body! : prepared.body;
    if (!isTurn) return this.#send(body, { isFirst, signal });
    const sent = this.#send(body, { isFirst });
    const split = sent.then((response) => (response.ok && response.body ? tee(response) : refusal(response)));
    const answer = split.then(([forClient]) => forClient);
    // The client gets the rejection only if this is the answer that it gets.
    answer.catch(ignore);
    this.#answers.push(answer);
    return (await split)[1];
  };

  /** That answer, or else the last. If nothing has been sent, the request goes as it came. */
  async take(index = this.#answers.length - 1): Promise<Response> {
    const send = this.#fetch;
    if (!this.#body) return send(...this.#given);
    const [answer] = this.#answers.splice(index, 1);
    for (const other of this.#answers) other.then((response) => response.body?.cancel()).catch(ignore);
    return answer ?? this.#send(await this.#body, { isFirst: true });
  }

  #send(body: Uint8Array, { isFirst, signal }: { isFirst: boolean; signal?: AbortSignal }): Promise<Response> {
    const [send, headers] = [this.#fetch, new Headers(this.headers)];
    for (const name of ["content-length", THREAD_HEADER, ...(isFirst ? [] : ["idempotency-key"])]) {
      headers.delete(name);
    }
    // A redirect would carry the conversation and the key to a place that nobody has named.
    const own = { method: "POST", headers, body, signal: signal ?? this.signal, redirect: "manual" };
    return send(this.#url, { ...this.#given[1], ...own } as RequestInit);
  }
}

const refusal = (response: Response): [Response, object] => [response, response.clone()];

/** The response for the client, and its body for the core. The client's never waits for the core, but at its end. */
function tee(response: Response): [Response, object] {
  const upstream = (response.body as ReadableStream<Uint8Array>).getReader();
  let queue!: ReadableStreamDefaultController<Uint8Array | Error>;
  const copy = new ReadableStream<Uint8Array | Error>({ start: (controller) => void (queue = controller) }).getReader();
  let [isCopying, onStored] = [true, ignore];
  const stored = new Promise<void>((resolve) => (onStored = resolve));
  const forCore = {
    async read() {
      const piece = await copy.read();
      if (piece.value instanceof Error) throw piece.value;
      return piece;
    },
    // The driver cancels it once the response is stored.
    async cancel() {
      isCopying = false;
      onStored();
    },
  };
  const endCopy = async (interruption?: Interruption) => {
    if (!isCopying) return;
    isCopying = false;
    // An error of the stream itself would drop the pieces that wait in it.
    if (interruption) queue.enqueue(interruption);
    queue.close();
    const timer = setTimeout(onStored, STORE_WAIT_MS);
    await stored.finally(() => clearTimeout(timer));
  };
  const aborted = () => new Interruption("aborted", "the client hung up");
  const source: UnderlyingDefaultSource<Uint8Array> = {
    async pull(client) {
      const { value, done } = await upstream.read().catch(async (error) => {
        await endCopy(error?.name === "AbortError" ? aborted() : undefined);
        throw error;
      });
      if (done) return endCopy().then(() => client.close());
      if (isCopying) queue.enqueue(value);
      client.enqueue(value);
    },
    cancel: (reason) => Promise.all([endCopy(aborted()), upstream.cancel(reason)]).then(ignore),
  };
  const forClient = new Response(new ReadableStream(source, { highWaterMark: CHUNKS_AHEAD_MAX }), response);
  return [Object.defineProperty(forClient, "url", { value: response.url }), { getReader: () => forCore }];
}
