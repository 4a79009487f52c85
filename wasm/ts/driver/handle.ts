// The driver's side of one open session. After an eviction or a trap, this opens it again.
import { TurnlogError } from "../error.js";
import { memoryStore } from "../stores/memory.js";
import type { Store } from "../stores/store.js";
import type { Configured, Opened } from "../types/generated.js";
import { declaration } from "./arguments.js";
import type { Functions } from "./callbacks.js";
import { loadedSessions, start } from "./engine.js";
import { argumentsJson } from "./json.js";
import { notify } from "./listeners.js";
import type { LoadedSession } from "./loaded.js";
import { type Context, Operation } from "./operation.js";
import { type CommandInput, commandJson } from "./options.js";
import type { Address } from "./protocol.js";
import { newTether } from "./tether.js";
import { Timers } from "./timers.js";

export interface HandleOptions {
  store: Store | undefined;
  authority: unknown;
  waitUntil: ((work: Promise<void>) => unknown) | undefined;
}

interface Call {
  operation: Operation;
  command: string;
  args: string;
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
  readonly timers = new Timers();

  address!: Address;
  readonly #options: HandleOptions;
  readonly #operations = new Set<Operation>();
  readonly #waitedFor = new Set<Operation>();
  #functions: Functions;
  #isConfiguring = false;
  #loaded: LoadedSession | undefined;
  #scratch: Store | undefined;
  #reopenArgs = "";
  /**
   * The calls that wait for the session to open again, or for `configure` to end. They share no promise, which would be
   * lost with its request.
   */
  readonly #queued: Call[] = [];
  #closing: Promise<void> | undefined;

  constructor(options: HandleOptions, functions: Functions) {
    this.#options = options;
    this.#functions = functions;
  }

  get scratch(): Store {
    return (this.#scratch ??= memoryStore());
  }

  get hasWaitUntil(): boolean {
    return this.#options.waitUntil !== undefined;
  }

  /** Only `args` are given again after an eviction. The core has recorded and judged the rest by then. */
  async open(input: CommandInput): Promise<Opened> {
    const opened = await this.#load(
      commandJson({ ...input, args: { ...input.args, functions: declaration(this.#functions) } }),
    );
    this.address = { ...opened.address };
    this.#reopenArgs = argumentsJson({ ...input.args, address: opened.address, reopen: opened.logId });
    return opened;
  }

  #load(args: string): Promise<Opened> {
    const session = loadedSessions.add();
    const onOutcome = (error: unknown) => {
      if (error) {
        void unload(session, "close");
        return this.#failQueued(error, operation.tether?.isCut);
      }
      this.#loaded = session;
      forgotten?.unregister(this);
      forgotten?.register(this, session, this);
      this.#startQueued(session);
    };
    const operation = this.#newOperation<Opened>({ onOutcome });
    this.#start(session, { operation, command: "open", args });
    return operation.result;
  }

  run<T>(command: string, args: string, context: Context = {}): Promise<T> {
    if (this.#closing)
      return Promise.reject(new TurnlogError("session_closed", "The session was closed. Open it again."));
    return this.#submit(command, args, context);
  }

  /** Later calls wait for it, so that none sees the new settings with the old functions. */
  configure(input: CommandInput, changes: Functions): Promise<Configured> {
    const args = commandJson({ ...input, args: { functions: declaration(changes) } });
    const onOutcome = (error: unknown) => {
      if (!error) this.#functions = { ...this.#functions, ...changes };
      // It never started if the session failed to open again.
      if (!this.#isConfiguring) return;
      this.#isConfiguring = false;
      if (this.#queued.length === 0) return;
      if (this.#loaded && loadedSessions.touch(this.#loaded)) this.#startQueued(this.#loaded);
      else this.#reopenForQueued();
    };
    return this.run("configure", args, { onOutcome, secrets: changes.secrets });
  }

  #submit<T>(command: string, args: string, context: Context = {}): Promise<T> {
    const operation = this.#newOperation<T>(context);
    const call = { operation, command, args };
    if (this.#queued.length === 0 && !this.#isConfiguring && this.#loaded && loadedSessions.touch(this.#loaded)) {
      this.#start(this.#loaded, call);
    } else {
      operation.tether?.hold();
      if (this.#queued.push(call) === 1 && !this.#isConfiguring) void this.#reopen();
    }
    return operation.result;
  }

  #startQueued(loaded: LoadedSession): void {
    for (let call; !this.#isConfiguring && (call = this.#queued.shift());) this.#start(loaded, call);
  }

  #reopenForQueued(): void {
    const tether = this.#queued[0]?.operation.tether;
    if (tether) tether.send(() => void this.#reopen());
    else if (this.#queued.length > 0) void this.#reopen();
  }

  /** If this fails, the evicted session keeps its state for the next attempt. */
  async #reopen(): Promise<void> {
    const suspended = await this.#loaded?.suspended;
    // Joined as text, because the arguments may hold a whole history.
    const own = JSON.stringify({ state: suspended?.state, functions: declaration(this.#functions) });
    // The queued calls are told of a failure.
    this.#load(`${own.slice(0, -1)},${this.#reopenArgs.slice(1)}`).catch(() => {});
  }

  /** If the opening failed only because its request ended, the next request in line takes it over. */
  #failQueued(error: unknown, hasRequestEnded = false): void {
    for (const call of this.#queued.splice(0)) {
      if (hasRequestEnded && !call.operation.tether?.isCut) this.#queued.push(call);
      else call.operation.abandon(error);
    }
    this.#reopenForQueued();
  }

  #newOperation<T>(context: Context): Operation<T> {
    const { store, authority } = this.#options;
    return new Operation<T>({ ...context, handle: this, store, authority });
  }

  #start(loaded: LoadedSession, { operation, command, args }: Call): void {
    operation.context.loaded = loaded;
    operation.context.functions = this.#functions;
    loaded.users++;
    if (command === "configure") this.#isConfiguring = true;
    if (command === "close") loadedSessions.remove(loaded);
    this.#operations.add(operation);
    this.#waitedFor.add(operation);
    this.timers.keepAlive(true);
    loadedSessions.surplus().forEach(evict);
    start(operation, loaded.id, command, args);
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
    this.#abortBackground();
    forgotten?.unregister(this);
    // A session that fails to open again needs no closing.
    if (this.#queued.length > 0) await this.#submit("close", "{}").catch(() => {});
    else if (this.#loaded && loadedSessions.touch(this.#loaded)) await this.#submit("close", "{}");
    // The work may be another request's, and only a request that waits finds out whether that one has ended.
    const tether = newTether();
    tether?.hold();
    await Promise.all(this.#background().map((operation) => operation.settled));
    tether?.release();
  }

  #background(): Operation[] {
    return [...this.#operations].filter((operation) => operation.finished);
  }

  #abortBackground(): void {
    for (const operation of this.#background())
      operation.abort(new DOMException("The session was closed.", "AbortError"));
  }
}
