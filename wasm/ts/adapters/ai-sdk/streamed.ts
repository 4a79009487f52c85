// What a model's stream has brought, for a step that the SDK never finishes.
import type { Part } from "./model-messages.js";

export type Cause = "aborted" | "error";

export interface StreamListener {
  /** A broken connection ends no step, and the SDK notices an abort only while somebody reads its result. */
  onBreak(cause: Cause): Promise<void>;
  /** The SDK gets an error in the stream only once this has ended. */
  onError(error: unknown): Promise<unknown>;
}

/** A step that said nothing. `appendResponse` refuses it as the provider's failure, and keeps its count. */
export class Unanswered {
  readonly text = "";
  readonly finishReason = "error";
  readonly usage: object;

  constructor(usage: object) {
    this.usage = usage;
  }
}

export class Streamed {
  /** For the SDK to read in place of the model's. */
  readonly stream: ReadableStream;
  /** Ends the calls to `onBreak`. */
  readonly detach: () => void;
  /** The provider has sent an error in the stream. */
  hasFailed = false;
  readonly #content: Part[] = [];
  readonly #open = new Map<string, Part>();
  #finish: Part | undefined;

  constructor(source: ReadableStream, signal: AbortSignal | undefined, { onBreak, onError }: StreamListener) {
    const reader = source.getReader();
    let isAttached = true;
    const onAbort = () => onBreak("aborted");
    signal?.addEventListener("abort", onAbort);
    this.detach = () => {
      isAttached = false;
      signal?.removeEventListener("abort", onAbort);
    };
    this.stream = new ReadableStream({
      pull: async (controller) => {
        const { done, value } = await reader.read().catch(async (error) => {
          if (isAttached) await onBreak(signal?.aborted ? "aborted" : "error");
          throw error;
        });
        if (done) return controller.close();
        if (value.type === "error") await onError(value.error);
        this.#take(value);
        controller.enqueue(value);
      },
      cancel: (reason) => reader.cancel(reason),
    });
  }

  #take(chunk: Part): void {
    const [, type] = /^(text|reasoning)-(?:start|delta|end)$/.exec(chunk.type) ?? [];
    if (type) this.#addText(type, chunk);
    else if (chunk.type === "error") this.hasFailed = true;
    else if (chunk.type === "finish") this.#finish = chunk;
    else if (chunk.type === "tool-call" && !chunk.providerExecuted)
      this.#content.push({ ...chunk, input: inputOf(chunk) });
  }

  #addText(type: string, { id, delta = "", providerMetadata, ...chunk }: Part): void {
    let part = this.#open.get(type + id);
    if (!part) this.#content.push((part = { type, text: "" }));
    part.text += delta;
    part.providerMetadata = providerMetadata ?? part.providerMetadata;
    if (chunk.type.endsWith("-end")) this.#open.delete(type + id);
    else this.#open.set(type + id, part);
  }

  /** For `appendResponse`. Nothing if the model had said nothing, and nothing was counted. */
  response(cause: Cause): object | undefined {
    const [content, usage] = [this.#content, this.#finish?.usage];
    // The SDK starts the tools once the model has finished, so the model must hear that they may have run.
    if (this.#finish && content.some(({ type }) => type === "tool-call")) {
      return { content, finishReason: this.#finish.finishReason, usage };
    }
    const text = content.map((part) => (part.type === "text" ? part.text : "")).join("");
    return text.trim() ? { text, finishReason: cause, usage } : usage && new Unanswered(usage);
  }
}

function inputOf({ input }: Part): unknown {
  try {
    return JSON.parse(input);
  } catch {
    return {};
  }
}
