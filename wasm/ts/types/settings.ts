import type { Awaitable } from "../stores/store.js";
import type { CompactionPlan, CompactionSettings } from "./compaction.js";
import type { Dialect } from "./dialects.js";
import type { TurnlogEvent } from "./events.js";
import type { ModelCall, PreparedRequest } from "./request.js";
import type { ToolCall } from "./results.js";

/** Where a session lives. The three parts together are the key, and any text is safe in each. */
export interface Address {
  tenant?: string | undefined;
  workspace?: string | undefined;
  thread: string;
}

/**
 * How a session talks to its model. Data is recorded when it changes, so a session can be opened again without it;
 * `null` unsets. Functions are not recorded. `S` is the summariser's dialect.
 */
export interface Settings<D extends Dialect = Dialect, S extends Dialect = D> {
  dialect?: D | undefined;
  model?: string | undefined;
  /** The context window in tokens. Needed for a model that Turnlog does not know. */
  window?: number | null | undefined;
  /** The tokens reserved for each response. */
  maxOutput?: number | null | undefined;
  /** Text, or the dialect's own blocks. */
  system?: string | readonly object[] | null | undefined;
  tools?: readonly (Tool | NativeTool)[] | null | undefined;
  /** Merged into every request of a turn: temperature, thinking and the like. */
  extra?: object | null | undefined;
  /** With false, a request that does not fit fails with `context_overflow`. */
  compaction?: CompactionSettings<S> | false | null | undefined;
  /** Gives the model two tools, which `runTools` runs itself, to search the whole log and read it back. */
  recall?: boolean | null | undefined;
  /** Overrides of the rules that the model's name selects. See docs/providers.md. */
  profile?: object | null | undefined;
  /** Names the backend, where two that share a dialect cannot read each other's signed reasoning. */
  issuer?: string | null | undefined;
  /** The session that started this one as a sub-agent. */
  parent?: Address | string | null | undefined;
  /** Writes summaries, and may return plain text. By default the function given to `send` does. */
  summarize?: ModelCall<NoInfer<S>> | undefined;
  /** Decides whether a call may run. */
  policy?: ((call: ToolCall, context: CallbackContext) => Awaitable<Decision | Admission | undefined>) | undefined;
  /** Called before each compaction. It may supply the summary, or instructions for it. */
  beforeCompact?:
    | ((
        plan: CompactionPlan,
        context: CallbackContext,
      ) => Awaitable<void | string | { summary?: string; instructions?: string }>)
    | undefined;
  /** Counts a request's tokens, in place of the estimate. */
  countTokens?: ((request: PreparedRequest<NoInfer<D>>, context: CallbackContext) => Awaitable<number>) | undefined;
  /** Hears every event of the session, from its opening on. */
  onEvent?: ((event: TurnlogEvent) => unknown) | undefined;
}

/** A tool that the model may call. */
export interface Tool<Input = any> {
  name: string;
  description?: string | undefined;
  /** A JSON Schema of the input. */
  parameters?: object | undefined;
  /**
   * Returns text, a list of the dialect's content parts, any other JSON, or `{ content, isError?, display? }`.
   * What it throws becomes an error result.
   */
  run?: ((input: Input, context: ToolContext) => unknown) | undefined;
  /** Whether a call waits for `approve`. */
  needsApproval?: boolean | ((input: Input, context: ToolContext) => Awaitable<boolean>) | undefined;
  policy?: Decision | undefined;
  /** A call that a crash interrupted may run again. */
  repeatable?: boolean | undefined;
  timeoutMs?: number | undefined;
}

/** One of the provider's own tools, such as web search. It is sent as it is. */
export interface NativeTool {
  native: object;
}

/** Whether a call runs, is refused, or waits for approval. */
export type Decision = "allow" | "deny" | "ask";

/** A decision, with the reason that the model is told for a refusal. */
export interface Admission {
  decision: Decision;
  reason?: string | undefined;
}

/** The last argument of every function that a session calls. */
export interface CallbackContext {
  /** Fires when the caller aborts, a time-out passes, or the session closes on background work. */
  signal: AbortSignal;
  address: Address;
  /** What the session was opened with. */
  authority: any;
}

/** The last argument of a tool's functions. */
export interface ToolContext extends CallbackContext {
  callId: string;
}
