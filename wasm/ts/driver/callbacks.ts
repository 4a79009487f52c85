// Calls the caller's functions for one operation, within its time-outs and its abort signal.
import type { Awaitable } from "../stores/store.js";
import type { AnyDialect } from "../types/dialects.js";
import type { LegacyStore } from "../types/options.js";
import type { PreparedRequest } from "../types/request.js";
import type { SecretsFunction, Settings, Tool } from "../types/settings.js";
import { after, isThenable } from "./awaitable.js";
import { Interruption, isResponse, responseError } from "./failure.js";
import { bytesOf, resultJson, toJson, withTaggedBytes } from "./json.js";
import type { Operation } from "./operation.js";
import type { Call, Reply } from "./protocol.js";
import { isForSecrets, SecretsCalls } from "./secrets.js";
import { type Source, sourceOf } from "./source.js";
import { validate, validatorOf } from "./validation.js";

/** The part of a session's settings that cannot be recorded. */
export interface Functions extends Pick<
  Settings<AnyDialect>,
  "summarize" | "policy" | "beforeCompact" | "countTokens" | "onEvent"
> {
  tools?: Map<string, Tool>;
  secrets?: SecretsFunction | undefined;
  legacy?: LegacyStore | undefined;
}

type Request = PreparedRequest<AnyDialect>;

export class Callbacks {
  readonly #operation: Operation;
  /** Each ends the wait for one callback. */
  readonly #waiting = new Set<(interruption: Interruption, reason: unknown) => void>();
  readonly #streams = new Map<number, { source: Source; controller: AbortController }>();
  /** What validators gave, by the core's key for each call. */
  readonly #inputs = new Map<string, unknown>();
  readonly #onAbort = () => this.abort(this.#operation.context.signal?.reason);
  #secrets: SecretsCalls | undefined;
  #aborted = false;
  #hasSlept = false;

  constructor(operation: Operation) {
    this.#operation = operation;
    const signal = operation.finished ? undefined : operation.context.signal;
    this.#aborted = signal?.aborted ?? false;
    signal?.addEventListener("abort", this.#onAbort);
  }

  call(id: number, call: Call, request: Request | undefined): Awaitable<Reply> {
    if (isForSecrets(call)) {
      const { functions, secrets = functions?.secrets } = this.#operation.context;
      return (this.#secrets ??= new SecretsCalls()).call(secrets, id, call);
    }
    if (this.#aborted) throw new Interruption("aborted", "the caller aborted");
    const args = JSON.parse(this.#operation.media.splice(call.args));
    if (call.callback === "stream" && args.stream === undefined) return this.#sleep(call.timeoutMs ?? 0);
    const stream = call.callback === "stream" ? this.#streams.get(args.stream) : undefined;
    const controller = stream?.controller ?? new AbortController();
    const reply = stream
      ? after(stream.source.next(), pieceReply)
      : after(this.#invoke(call, args, request as Request, controller), (value) =>
          call.callback === "model" || call.callback === "summarize"
            ? this.#modelReply(id, value, controller)
            : call.callback === "tool"
              ? after(withTaggedBytes(value), (tagged) => ({ text: resultJson(tagged) }))
              : { text: args?.validate ? (value as string) : toJson(value) },
        );
    return isThenable(reply) ? this.#wait(reply, controller, call.timeoutMs) : reply;
  }

  #invoke({ callback }: Call, args: any, request: Request, { signal }: AbortController): unknown {
    const { handle, functions, model, authority } = this.#operation.context;
    if (!handle || !functions) throw new Error(`there is no ${callback} function`);
    const context = { signal, authority, address: { ...handle.address } };
    // The call of a member names its namespace or toolset as `tool`.
    const { tool: group, key, ...call } = args ?? {};
    const tool = functions.tools?.get(group ?? call.name);
    const validator = args?.validate && validatorOf(tool);
    if (validator) return validate(validator, args, (value) => this.#inputs.set(key, value));
    const input = key === undefined ? call.input : this.#inputs.get(key);
    switch (callback) {
      case "model":
        return model?.(request, context);
      case "summarize":
        return (functions.summarize ?? model)?.(request, context);
      case "tool":
        return tool?.run?.(input, { ...context, callId: args.id, call });
      case "needsApproval":
        return (
          typeof tool?.needsApproval === "function" && tool.needsApproval(input, { ...context, callId: args.id, call })
        );
      case "policy":
        return functions.policy?.({ ...call, input }, context);
      case "beforeCompact":
        return functions.beforeCompact?.(args, context);
      case "countTokens":
        return functions.countTokens?.(request, context);
      case "legacyLoad":
        return functions.legacy?.load(args.address, { ...context, address: args.address });
      case "legacySave":
        return after(functions.legacy?.save?.(args.address, args.messages, context), () => undefined);
      case "stream":
        throw new Error("the stream has been released");
    }
  }

  #modelReply(id: number, value: unknown, controller: AbortController): Awaitable<Reply> {
    if (isResponse(value) && !value.ok) return responseError(value).then((error) => Promise.reject(error));
    // The AI SDK's streamText gives an object that has the stream as `fullStream`, and AWS's SDK one with `stream`.
    const holder = value as { fullStream?: unknown; stream?: unknown } | undefined;
    const source = isResponse(value)
      ? sourceOf(value.body)
      : (sourceOf(holder?.fullStream ?? value) ?? sourceOf(holder?.stream));
    if (!source) return after(isResponse(value) ? value.text() : toJson(value), (text) => ({ text }));
    // Nothing will read a stream that arrives after its time-out.
    if (controller.signal.aborted) source.cancel();
    else this.#streams.set(id, { source, controller });
    return "stream";
  }

  /** The core's timer. It ends as a call does that never answers. */
  #sleep(delayMs: number): Promise<Reply> {
    this.#hasSlept = true;
    return this.#wait(new Promise(() => {}), new AbortController(), delayMs);
  }

  #wait(reply: PromiseLike<Reply>, controller: AbortController, timeoutMs: number | undefined): Promise<Reply> {
    return new Promise((resolve, reject) => {
      const interrupt = (interruption: Interruption, reason: unknown) => {
        end(reject, interruption);
        controller.abort(reason);
      };
      const end = <T>(finish: (value: T) => void, value: T) => {
        this.#waiting.delete(interrupt);
        cancelTimer?.();
        finish(value);
      };
      const timeOut = () => {
        const message = `no answer within ${timeoutMs} ms`;
        interrupt(new Interruption("timeout", message), new DOMException(message, "TimeoutError"));
      };
      const cancelTimer =
        timeoutMs === undefined ? undefined : this.#operation.context.handle?.timers.set(timeoutMs, timeOut);
      this.#waiting.add(interrupt);
      reply.then(
        (value) => end(resolve, value),
        (error) => end(reject, error),
      );
      // The callback itself may have aborted, before there was anything to interrupt.
      if (this.#aborted) this.#onAbort();
    });
  }

  /** Ends every wait, and fails every later call. */
  abort(reason: unknown): void {
    this.#aborted = true;
    for (const interrupt of this.#waiting) interrupt(new Interruption("aborted", "the caller aborted"), reason);
    for (const { controller } of this.#streams.values()) controller.abort(reason);
  }

  /** Once the caller has its result, its signal must not abort the background work. */
  ignoreSignal(): void {
    this.#operation.context.signal?.removeEventListener("abort", this.#onAbort);
  }

  release(): void {
    this.ignoreSignal();
    // The core gives up a timer once it has what it waited for.
    if (this.#hasSlept)
      for (const interrupt of this.#waiting) interrupt(new Interruption("aborted", "ended"), undefined);
    for (const { source } of this.#streams.values()) source.cancel();
    this.#streams.clear();
  }
}

function pieceReply({ done, value }: { done?: boolean; value?: unknown }): Reply {
  if (done) return { text: null };
  const bytes = bytesOf(value);
  return bytes ? { bytes } : { text: toJson(value) ?? "null" };
}
