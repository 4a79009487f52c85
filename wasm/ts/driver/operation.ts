// One command, from its start until its background work has ended.
import { TurnlogError } from "../error.js";
import type { Awaitable, Store } from "../stores/store.js";
import { after, isThenable } from "./awaitable.js";
import { Callbacks, type Functions } from "./callbacks.js";
import { loadedSessions } from "./engine.js";
import { failureOf } from "./failure.js";
import type { Handle } from "./handle.js";
import { type Listener, notify } from "./listeners.js";
import type { LoadedSession } from "./loaded.js";
import { Media } from "./media.js";
import type { Effect, Output, RawError, Reply } from "./protocol.js";
import { presentRequest } from "./request.js";
import { performStorage } from "./storage.js";
import { newTether, REQUEST_ENDED } from "./tether.js";

/** What a command may reach, beside what its session holds. */
export interface Context {
  handle?: Handle;
  /** The session's, as they were when the command started. */
  functions?: Functions;
  loaded?: LoadedSession;
  store?: Store | undefined;
  /** Where a copy goes. */
  target?: Store;
  authority?: unknown;
  signal?: AbortSignal | undefined;
  model?: Functions["summarize"];
  /** That of an import, or the one that `configure` brings. */
  secrets?: Functions["secrets"];
  onEvent?: Listener | undefined;
  input?: () => Awaitable<Uint8Array | null>;
  output?: (text: string) => Awaitable<unknown>;
  /** Called as the result is known, with the error if it is one. The `result` of a request that has ended is lost. */
  onOutcome?: (error?: unknown) => void;
}

type Of<Kind> = Extract<Output, { kind: Kind }>;

/** Whether a function of the caller's performs it, and not a store. */
const isCallers = (effect: Effect) => effect === "input" || "output" in effect || "call" in effect;

export class Operation<T = unknown> {
  readonly result: Promise<T>;
  readonly context: Context;
  readonly media = new Media();
  readonly tether = newTether(() => this.#leaveRequest());
  /** The caller has its result. Whatever still runs is background work. */
  finished = false;
  #resolve!: (value: never) => void;
  #reject!: (error: unknown) => void;
  #callbacks: Callbacks | undefined;
  #storeError: unknown;
  #callbackError: unknown;
  #onSettled: (() => void)[] | undefined;

  constructor(context: Context) {
    this.context = context;
    this.result = new Promise<T>((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
  }

  get callbacks(): Callbacks {
    return (this.#callbacks ??= new Callbacks(this));
  }

  /** Only for an operation that is still under way. */
  get settled(): Promise<void> {
    return new Promise((resolve) => (this.#onSettled ??= []).push(resolve));
  }

  /** Calls `resume` with the effect's reply, at once if that is there. */
  perform(output: Of<"effect">, resume: (reply: Reply) => void): void {
    const { tether } = this;
    const reply = tether?.isCut ? REQUEST_ENDED : this.#reply(output);
    if (!tether) return isThenable(reply) ? void reply.then(resume) : resume(reply);
    const isOnStore = !isCallers(output.effect);
    // Loading media is never done at once, so it tells nothing about the store.
    if (isOnStore && !("media" in (output.effect as object))) tether.isPatient = !isThenable(reply);
    if (isThenable(reply)) tether.wait(reply, { isOnStore, resume });
    else resume(reply);
  }

  /** Never throws or rejects: the core decides what a failure means. */
  #reply(output: Of<"effect">): Awaitable<Reply> {
    try {
      const reply = this.#attempt(output);
      return isThenable(reply) ? reply.then(undefined, (error) => this.#failure(output, error)) : reply;
    } catch (error) {
      return this.#failure(output, error);
    }
  }

  #attempt({ id, scratch, effect, request }: Of<"effect">): Awaitable<Reply> {
    const { handle, loaded, authority, input, output } = this.context;
    if (effect === "input") return after(input?.() ?? null, (bytes) => ({ bytes }));
    if ("output" in effect) return after(output?.(effect.output.text), () => "done");
    if ("call" in effect) return this.callbacks.call(id, effect.call, request && presentRequest(request, this.media));
    const store = scratch ? (handle?.scratch ?? this.context.target) : this.context.store;
    if (!store) throw new Error("there is no store");
    if (!("media" in effect)) return performStorage(store, authority, effect);
    const loading = this.media.load(store, authority, effect.media, loaded?.blobs);
    return loading.finally(() => loaded && loadedSessions.keep(loaded, { blobs: new Map(this.media.loaded) }));
  }

  #failure({ effect }: Of<"effect">, error: unknown): Reply {
    if (isCallers(effect)) this.#callbackError = error;
    else this.#storeError = error;
    return { failed: failureOf(error) };
  }

  emit(json: string): void {
    const { functions, onEvent } = this.context;
    for (const listener of [functions?.onEvent, onEvent]) {
      if (listener) notify(listener, JSON.parse(this.media.splice(json)));
    }
  }

  finish(output: Of<"done" | "failed">): void {
    const { handle, onOutcome } = this.context;
    let failure: unknown;
    let deliver: () => void;
    try {
      if (output.kind === "failed") throw this.#error(output.error);
      const value = output.request
        ? presentRequest(output.request, this.media)
        : JSON.parse(this.media.splice(output.json));
      deliver = () => this.#resolve(value as never);
    } catch (error) {
      failure = error;
      deliver = () => this.#reject(error);
    }
    // The request may end as soon as it has the result, and would take the writes under way with it.
    if (this.tether && !handle?.hasWaitUntil) this.tether.afterStore(deliver);
    else deliver();
    this.finished = true;
    this.#callbacks?.ignoreSignal();
    handle?.finished(this);
    onOutcome?.(failure);
  }

  #error({ code, message, details }: RawError): TurnlogError {
    // Only the store can tell that a cursor is not one of its own.
    const thrown = this.#storeError;
    if (code === "store_failed" && thrown instanceof TurnlogError && thrown.code === "invalid_argument") return thrown;
    const causes: Partial<Record<RawError["code"], unknown>> = {
      store_failed: this.#storeError,
      provider_error: this.#callbackError,
      callback_failed: this.#callbackError,
      context_overflow: this.#callbackError,
      aborted: this.context.signal?.reason,
    };
    return new TurnlogError(code, message, { cause: causes[code], details: details && JSON.parse(details) });
  }

  settle(): void {
    this.#callbacks?.release();
    this.tether?.release();
    this.context.handle?.settled(this);
    this.#onSettled?.forEach((resolve) => resolve());
  }

  /** Stops waiting for the caller's functions. */
  abort(reason: unknown): void {
    this.#inOwnRequest(() => this.callbacks.abort(reason));
  }

  /** It cannot go on: the engine is gone, or its session did not open again. */
  abandon(error: unknown): void {
    this.#inOwnRequest(() => {
      this.#reject(error);
      this.#callbacks?.abort(error);
      this.settle();
    });
    if (!this.finished) this.context.onOutcome?.(error);
  }

  #inOwnRequest(work: () => void): void {
    if (this.tether) this.tether.send(work);
    else work();
  }

  #leaveRequest(): void {
    const callbacks = this.#callbacks;
    this.#callbacks = undefined;
    try {
      callbacks?.abort(new DOMException("The request has ended.", "AbortError"));
      callbacks?.release();
    } catch {
      // Workers let no request touch another's signals and streams, and have closed them already.
    }
  }
}
