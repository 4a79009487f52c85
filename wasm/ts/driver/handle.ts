// The driver's side of one open session. Whenever the engine has let go of the session, this opens it again.
import { TurnlogError } from "../error.js";
import { memoryStore } from "../stores/memory.js";
import type { Store } from "../stores/store.js";
import type { Opened } from "../types/opened.js";
import type { Functions } from "./callbacks.js";
import { seats, start } from "./engine.js";
import { argumentsJson } from "./json.js";
import { type Listener, notify } from "./listeners.js";
import { type Context, Operation } from "./operation.js";
import type { Address } from "./protocol.js";
import type { Seat } from "./seats.js";
import { Timers } from "./timers.js";

export interface HandleOptions {
  store: Store | undefined;
  authority: unknown;
  functions: Functions;
  onEvent: Listener | undefined;
  waitUntil: ((work: Promise<void>) => unknown) | undefined;
}

/** Frees a session's place in the engine, with nobody waiting for the outcome. */
function vacate(seat: Seat): void {
  if (!seats.leave(seat)) return;
  const operation = new Operation({});
  operation.result.catch(() => {});
  start(operation, seat.id, "close", "{}");
}

// Older Workers have no FinalizationRegistry. There, idle sessions lose their seats when memory runs short.
const forgotten = typeof FinalizationRegistry === "function" ? new FinalizationRegistry(vacate) : undefined;

export class Handle {
  readonly functions: Functions;
  readonly onEvent: Listener | undefined;
  readonly timers = new Timers();

  address!: Address;
  readonly #options: HandleOptions;
  readonly #operations = new Map<Operation, Seat>();
  readonly #waitedFor = new Set<Operation>();
  #seat: Seat | undefined;
  #scratch: Store | undefined;
  #reopenArgs = "";
  #reopening: Promise<unknown> | undefined;
  #closing: Promise<void> | undefined;

  constructor(options: HandleOptions) {
    this.#options = options;
    this.functions = options.functions;
    this.onEvent = options.onEvent;
  }

  get scratch(): Store {
    return (this.#scratch ??= memoryStore());
  }

  async open(args: object): Promise<Opened> {
    const opened = await this.#takeSeat(argumentsJson(args));
    this.address = { ...opened.address };
    this.#reopenArgs = `{"reopen":${JSON.stringify(opened.logId)},${argumentsJson({ ...args, address: opened.address }).slice(1)}`;
    return opened;
  }

  async #takeSeat(args: string): Promise<Opened> {
    const seat = seats.take();
    try {
      const opened = await this.#start<Opened>(seat, "open", args, {});
      this.#seat = seat;
      forgotten?.unregister(this);
      forgotten?.register(this, seat, this);
      return opened;
    } catch (error) {
      vacate(seat);
      throw error;
    }
  }

  run<T>(command: string, args: string, context: Context = {}): Promise<T> {
    if (this.#closing)
      return Promise.reject(new TurnlogError("session_closed", "The session was closed. Open it again."));
    if (!this.#reopening && this.#seat && seats.touch(this.#seat))
      return this.#start(this.#seat, command, args, context);
    this.#reopening ??= this.#takeSeat(this.#reopenArgs).finally(() => (this.#reopening = undefined));
    return this.#reopening.then(() => this.#start(this.#seat as Seat, command, args, context));
  }

  #start<T>(seat: Seat, command: string, args: string, context: Context): Promise<T> {
    const { store, authority } = this.#options;
    const operation = new Operation<T>({ ...context, handle: this, seat, store, authority });
    seat.busy++;
    this.#operations.set(operation, seat);
    this.#waitedFor.add(operation);
    this.timers.keepAlive(true);
    seats.surplus().forEach(vacate);
    start(operation, seat.id, command, args);
    return operation.result;
  }

  finished(operation: Operation): void {
    this.#waitedFor.delete(operation);
    this.timers.keepAlive(this.#waitedFor.size > 0);
    if (this.#closing) this.#abortBackground();
    const { waitUntil } = this.#options;
    // Most operations settle in the same breath.
    if (waitUntil) queueMicrotask(() => this.#operations.has(operation) && notify(waitUntil, operation.settled));
  }

  settled(operation: Operation): void {
    const seat = this.#operations.get(operation);
    if (seat) seat.busy--;
    this.#operations.delete(operation);
    this.#waitedFor.delete(operation);
  }

  /** Resolves when no background work can reach the store any more. */
  close(): Promise<void> {
    return (this.#closing ??= this.#close());
  }

  async #close(): Promise<void> {
    await this.#reopening?.catch(() => {});
    this.#abortBackground();
    forgotten?.unregister(this);
    if (this.#seat && seats.leave(this.#seat)) await this.#start(this.#seat, "close", "{}", {});
    await Promise.all(this.#background().map((operation) => operation.settled));
  }

  #background(): Operation[] {
    return [...this.#operations.keys()].filter((operation) => operation.finished);
  }

  #abortBackground(): void {
    for (const { callbacks } of this.#background())
      callbacks.abort(new DOMException("The session was closed.", "AbortError"));
  }
}
