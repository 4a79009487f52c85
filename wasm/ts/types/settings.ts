import type { Awaitable } from "../stores/store.js";
import type { CompactionPlan, CompactionSettings } from "./compaction.js";
import type { AnyDialect, Dialect } from "./dialects.js";
import type { TurnlogEvent } from "./events.js";
import type * as Core from "./generated.js";
import type { Address, Admission, Decision, ToolCall } from "./generated.js";
import type { Nullable } from "./nullable.js";
import type { ModelCall, PreparedRequest } from "./request.js";

export type { Address, Admission, Decision } from "./generated.js";

type Data = Nullable<Core.Settings, Exclude<keyof Core.Settings, "dialect" | "model">>;

/**
 * How a session talks to its model. Data is recorded when it changes, so a session can be opened again without it;
 * `null` unsets. Functions are not recorded. `S` is the summariser's dialect.
 */
export interface Settings<D extends AnyDialect = Dialect, S extends AnyDialect = D> extends Omit<
  Data,
  "tools" | "system" | "profile" | "secrets"
> {
  dialect?: D | undefined;
  /** The system prompt: text, or the dialect's own blocks. */
  system?: string | readonly object[] | null | undefined;
  /** The tools that the model may call. */
  tools?: readonly (Tool | NativeTool)[] | null | undefined;
  /** Overrides of the rules that the model's name selects. See docs/providers.md. */
  profile?: Core.ProfileOverrides | object | null | undefined;
  compaction?: CompactionSettings<S> | false | null | undefined;
  /**
   * With true, well-known keys and card numbers are replaced before they are stored. A function of your own is recorded
   * as "function", and every handle that writes needs it. See docs/secrets.md.
   */
  secrets?: boolean | SecretsFunction | "function" | null | undefined;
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

/** Gives what is stored in place of a text. It must give the same each time, and leave its own output as it is. */
export type SecretsFunction = (text: string) => Awaitable<string>;

/** For `configure`. What is left out stays as it is, and `null` unsets a function too. */
export interface SettingsChange<D extends AnyDialect = Dialect, S extends AnyDialect = D> extends Nullable<
  Settings<D, S>,
  "summarize" | "policy" | "beforeCompact" | "countTokens" | "onEvent"
> {}

/** A tool that the model may call. Its input is not checked, unless `defineTool` made it. */
export interface Tool<Input = any> extends Omit<Core.Tool, "native" | "needsApproval"> {
  name: string;
  parameters?: object | undefined;
  /**
   * Returns text, a list of the dialect's content parts, bytes, any other JSON, or `{ content, isError?, display? }`.
   * What it throws becomes an error result.
   */
  run?: ((input: Input, context: ToolContext) => unknown) | undefined;
  /** Whether a call waits for `approve`. */
  needsApproval?: boolean | ((input: Input, context: ToolContext) => Awaitable<boolean>) | undefined;
}

/**
 * One of the provider's own tools. It is sent as it is. Give `run` if the harness runs it, as it does a shell.
 * The `run` of a namespace or toolset gets the calls of all its members.
 */
export interface NativeTool extends Partial<Omit<Tool, "description" | "parameters" | "strict">> {
  native: object;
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
  /** The whole call. Its `name` tells the members of a namespace or toolset apart. A session always gives it. */
  call?: ToolCall;
}
