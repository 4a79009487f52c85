// The driver's side of one open session. After an eviction or a trap, this opens it again.
import { TurnlogError } from "../error.js";
import { memoryStore } from "../stores/memory.js";
import type { Store } from "../stores/store.js";
import type { Opened } from "../types/generated.js";
import type { Functions } from "./callbacks.js";
import { loadedSessions, start } from "./engine.js";
import { argumentsJson } from "./json.js";
import { type Listener, notify } from "./listeners.js";
import type { LoadedSession } from "./loaded.js";
import { type Context, Operation } from "./operation.js";
import { type CommandInput, commandJson } from "./options.js";
import type { Address } from "./protocol.js";
import { Timers } from "./timers.js";

export interface HandleOptions {
  store: Store | undefined;
  authority: unknown;
  functions: Functions;
  onEvent: Listener | undefined;
  waitUntil: ((work: Promise<void>) => unknown) | undefined;
}

/** Has the engine free a session. No caller waits for this, so a failure gives nothing. */
function unload<T>(session: LoadedSession, command: "close" | "suspend"): Promise<T | undefined> | undefined {
  if (!loadedSessions.remove(session)) return undefined;
  const operation = new Operation<T>({});
  start(operation, session.id, command, "{}");
  return operation.result.catch(() => undefined);
}

function evict(session: LoadedSession): void {
  session.suspended ??= unload(session, "suspend");
}

// Older Workers have no FinalizationRegistry. There, a forgotten session is evicted when memory runs short.
const forgotten =
  typeof FinalizationRegistry === "function"
    ? new FinalizationRegistry((session: LoadedSession) => unload(session, "close"))
    : undefined;

export class Handle {
  readonly functions: Functions;
  readonly onEvent: Listener | undefined;
  readonly timers = new Timers();

  address!: Address;
  readonly #options: HandleOptions;
  readonly #operations = new Set<Operation>();
  readonly #waitedFor = new Set<Operation>();
  #loaded: LoadedSession | undefined;
  #scratch: Store | undefined;
  #reopenArgs = "";
  #reopening: Promise<LoadedSession> | undefined;
  #closing: Promise<void> | undefined;

  constructor(options: HandleOptions) {
    this.#options = options;
    this.functions = options.functions;
    this.onEvent = options.onEvent;
  }

  get scratch(): Store {
    return (this.#scratch ??= memoryStore());
  }

  /** Only `args` are given again after an eviction. The core has recorded and judged the rest by then. */
  async open(input: CommandInput): Promise<Opened> {
    const opened = await this.#load(loadedSessions.add(), commandJson(input));
    this.address = { ...opened.address };
    this.#reopenArgs = argumentsJson({ ...input.args, address: opened.address, reopen: opened.logId });
    return opened;
  }

  async #load(session: LoadedSession, args: string): Promise<Opened> {
    try {
      const opened = await this.#start<Opened>(session, "open", args, {});
      this.#loaded = session;
      forgotten?.unregister(this);
      forgotten?.register(this, session, this);
      return opened;
    } catch (error) {
      void unload(session, "close");
      throw error;
    }
  }

  run<T>(command: string, args: string, context: Context = {}): Promise<T> {
    if (this.#closing)
      return Promise.reject(new TurnlogError("session_closed", "The session was closed. Open it again."));
    if (!this.#reopening && this.#loaded && loadedSessions.touch(this.#loaded))
      return this.#start(this.#loaded, command, args, context);
    return (this.#reopening ?? this.#reopen()).then((session) => this.#start(session, command, args, context));
  }

  #reopen(): Promise<LoadedSession> {
    const reopening = (this.#reopening = this.#loadAgain());
    // The calls that wait for `reopening` start right after this, so none can be overtaken or evicted in between.
    const done = (session?: LoadedSession) => {
      this.#reopening = undefined;
      if (session) session.users--;
    };
    reopening.then(done, () => done());
    return reopening;
  }

  /** If this fails, the evicted session keeps its state for the next attempt. */
  async #loadAgain(): Promise<LoadedSession> {
    const suspended = await this.#loaded?.suspended;
    const session = loadedSessions.add();
    session.users++;
    // Joined as text, because the arguments may hold a whole history.
    const state = suspended ? `"state":${JSON.stringify(suspended.state)},` : "";
    await this.#load(session, `{${state}${this.#reopenArgs.slice(1)}`);
    return session;
  }

  #start<T>(loaded: LoadedSession, command: string, args: string, context: Context): Promise<T> {
    const { store, authority } = this.#options;
    const operation = new Operation<T>({ ...context, handle: this, loaded, store, authority });
    loaded.users++;
    this.#operations.add(operation);
    this.#waitedFor.add(operation);
    this.timers.keepAlive(true);
    loadedSessions.surplus().forEach(evict);
    start(operation, loaded.id, command, args);
    return operation.result;
  }

  finished(operation: Operation): void {
    this.#waitedFor.delete(operation);
    this.timers.keepAlive(this.#waitedFor.size > 0);
    if (this.#closing) this.#abortBackground();
    const { waitUntil } = this.#options;
    // Most operations have settled by the next microtask, and need no `waitUntil`.
    if (waitUntil) queueMicrotask(() => this.#operations.has(operation) && notify(waitUntil, operation.settled));
  }

  settled(operation: Operation): void {
    const { loaded } = operation.context;
    if (this.#operations.delete(operation) && loaded) loaded.users--;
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
    if (this.#loaded && loadedSessions.remove(this.#loaded)) await this.#start(this.#loaded, "close", "{}", {});
    await Promise.all(this.#background().map((operation) => operation.settled));
  }

  #background(): Operation[] {
    return [...this.#operations].filter((operation) => operation.finished);
  }

  #abortBackground(): void {
    for (const { callbacks } of this.#background())
      callbacks.abort(new DOMException("The session was closed.", "AbortError"));
  }
}
