// Holds the lease of one call to the SDK, and hands its stream to the core, which says what to write and when.
import { Timers } from "../../driver/timers.js";
import type { TurnlogError } from "../../error.js";
import { type AnySession, run } from "../commands.js";
import type { Part } from "./model-messages.js";
import { holdMessages } from "./save.js";

// The SDK tells of no call that its caller has dropped, so one that makes no progress is taken to have ended.
const STALL_MS_MAX = 10_000;
const TOOLS_MS_MAX = 3_600_000;

/** The sessions whose next call runs approved tools, which the SDK does before it calls any hook. */
const approving = new WeakSet<AnySession>();

export function expectApprovedTools(session: AnySession, areExpected: boolean): void {
  if (areExpected) approving.add(session);
  else approving.delete(session);
}

export class LiveAnswer {
  readonly #session: AnySession;
  readonly #report: (error: TurnlogError) => void;
  /** They keep no process alive. */
  readonly #timers = new Timers();
  #writer: unknown;
  #isOpen = false;
  #basis: unknown;
  #events: Part[] = [];
  #hasCalls = false;
  #stallsAt = Infinity;
  #publishing: Promise<unknown> = Promise.resolve();
  #cancelTick: (() => void) | undefined;
  #ignoreSignal: (() => void) | undefined;
  #hold: ReturnType<typeof holdMessages> | undefined;

  constructor(session: AnySession, report: (error: TurnlogError) => void) {
    this.#session = session;
    this.#report = report;
    if (!approving.delete(session)) return;
    this.#stallsAt = Date.now() + TOOLS_MS_MAX;
    // The first step claims again if this is refused.
    this.#publishing = this.#claim().catch(() => {});
  }

  /** Fails only if another request is giving this answer. */
  async begin(): Promise<void> {
    this.#stallsAt = Infinity;
    if (this.#isOpen) return;
    await this.#publishing;
    if (!this.#isOpen) await this.#claim();
  }

  async #claim(): Promise<void> {
    try {
      this.#take(await run(this.#session, "publish", { writer: this.#writer }));
    } catch (error) {
      if ((error as TurnlogError).code === "write_conflict") throw error;
      return this.#report(error as TurnlogError);
    }
    this.#isOpen = true;
    this.#hold = holdMessages(this.#session);
  }

  /** The model is sent a request. A failure ends the answer, since it may be the last attempt, and a retry begins anew. */
  async ask<T>({ basis }: { basis: unknown }, call: () => Promise<T>): Promise<T> {
    await this.begin();
    [this.#basis, this.#events, this.#hasCalls] = [basis, [], false];
    if (this.#hold) this.#hold.isStepping = true;
    return this.endOnFailure(call());
  }

  /** Also gives up a reservation of `syncUIMessages`, which only a writer can do. */
  async endOnFailure<T>(work: Promise<T>): Promise<T> {
    try {
      return await work;
    } catch (error) {
      if ((error as TurnlogError)?.code === "approval_pending") await this.begin().catch(() => {});
      await this.end();
      throw error;
    }
  }

  /** A whole response has come. Its tools may run now, and only `signal` tells if they are aborted. */
  received({ content }: Part, signal: AbortSignal | undefined): void {
    this.#hasCalls = content.some(({ type }: Part) => type === "tool-call");
    this.#awaitProgress();
    const end = () => void this.end();
    this.#ignoreSignal?.();
    signal?.addEventListener("abort", end);
    this.#ignoreSignal = () => signal?.removeEventListener("abort", end);
  }

  /** For the SDK to read in place of `source`. */
  tap(source: ReadableStream): ReadableStream {
    const reader = source.getReader();
    return new ReadableStream({
      pull: async (controller) => {
        this.#stallsAt = Infinity;
        const { done, value } = await reader.read();
        if (!done) this.#hear(value);
        this.#awaitProgress();
        if (done) controller.close();
        else controller.enqueue(value);
      },
      cancel: (reason) => Promise.all([reader.cancel(reason), this.end()]).then(() => {}),
    });
  }

  /** A step is stored. Only one with calls can have another after it. */
  async stepped(): Promise<void> {
    if (!this.#hasCalls) return this.end();
    this.#stallsAt = Date.now() + STALL_MS_MAX;
    if (this.#hold) this.#hold.isStepping = false;
  }

  async end(): Promise<void> {
    // It may still be claiming.
    if (!this.#isOpen) await this.#publishing;
    if (this.#isOpen) {
      this.#isOpen = false;
      this.#cancelTick?.();
      this.#ignoreSignal?.();
      const hold = this.#hold;
      this.#publishing = this.#publishing
        .then(() => this.#publish({ end: true }))
        .then(() => hold?.release().catch(this.#report));
    }
    await this.#publishing;
  }

  #hear({ type, id, delta, toolName: name }: Part): void {
    this.#hasCalls ||= type === "tool-call";
    if (!this.#isOpen) return;
    if (type === "tool-input-start") this.#events.push({ type: "call", id, name });
    if (type !== "text-delta" && type !== "reasoning-delta") return;
    const [kind, last] = [type.replace("-delta", ""), this.#events.at(-1)];
    if (last && last.type === kind) last.text += delta;
    else this.#events.push({ type: kind, text: delta });
  }

  #awaitProgress(): void {
    this.#stallsAt = Date.now() + (this.#hasCalls ? TOOLS_MS_MAX : STALL_MS_MAX);
  }

  #tick(): void {
    if (Date.now() > this.#stallsAt) return void this.end();
    const [basis, events] = [this.#basis, this.#events];
    // Half of a surrogate pair waits for the other.
    const last = events.at(-1) ?? {};
    const half = /[\uD800-\uDBFF]/.test(last.text?.at(-1) ?? "");
    [this.#basis, this.#events] = [undefined, half ? [{ ...last, text: last.text.at(-1) }] : []];
    if (half) last.text = last.text.slice(0, -1);
    this.#publishing = this.#publish({ basis, events });
  }

  async #publish(news: { basis?: unknown; events?: Part[]; end?: boolean }): Promise<void> {
    try {
      const published = await run(this.#session, "publish", { writer: this.#writer, ...news });
      if (this.#isOpen) this.#take(published);
      else this.#writer = published.writer;
    } catch {
      // The session is closed or gone, which storing the step reports. The lease runs out by itself.
      if (this.#isOpen) void this.end();
    }
  }

  #take({ writer, waitMs }: { writer: unknown; waitMs: number }): void {
    this.#writer = writer;
    this.#cancelTick?.();
    this.#cancelTick = this.#timers.set(waitMs, () => this.#tick());
  }
}
