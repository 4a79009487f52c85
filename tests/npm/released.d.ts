// The declarations of the first release, joined and without their comments. Never change them.
export interface AgentTemplate {
  name: string;
  command?: readonly string[] | undefined;
  program?: string | undefined;
  args?: readonly string[] | undefined;
  permissions?: readonly string[] | undefined;
  readOnly?: readonly string[] | undefined;
  resume?: readonly string[] | undefined;
  prompt?: readonly string[] | undefined;
  stream?: "claude" | "codex" | "pi" | "text" | undefined;
  idField?: string | undefined;
}
export interface LaunchOptions {
  agent: "claude" | "codex" | "pi" | AgentTemplate;
  prompt: string;
  ledger?: string | null | undefined;
  resume?: string | null | undefined;
  running?: readonly string[] | undefined;
  readOnly?: boolean | undefined;
  flags?: readonly string[] | undefined;
}
export interface RunOptions extends LaunchOptions {
  fresh?: boolean | undefined;
  budget?: number | undefined;
}
export interface Launch {
  command: [string, ...string[]];
  stdin: string;
  resume: string | null;
  refused: "invalid_id" | "not_in_ledger" | "other_agent" | "cannot_resume" | "still_running" | "empty_prompt" | null;
  readOnly: boolean;
}
export interface LedgerSession {
  agent: string;
  id: string;
  readOnly?: boolean | undefined;
}
export interface Recorded {
  started: LedgerSession | null;
  progress: (
    | {
        type: "text" | "output";
        text: string;
      }
    | {
        type: "call";
        name: string;
        input: unknown;
      }
  )[];
}
export interface Ending {
  exitCode: number | null;
  cancelled?: boolean | undefined;
}
export interface RunOutcome {
  status: "completed" | "failed" | "cancelled";
  agent: string;
  sessionId: string | null;
  resumed: boolean;
  exitCode: number | null;
  error: string | null;
  text: string;
}
export interface CompactionSettings<S extends Dialect = Dialect> {
  threshold?: number;
  background?: number | false;
  keepTokens?: number;
  payloadTokens?: number;
  summaryTokens?: number;
  clipTokens?: number;
  mask?: boolean;
  timeoutMs?: number;
  instructions?: string;
  summarizer?:
    | false
    | {
        dialect?: S;
        model?: string;
        window?: number;
        maxOutput?: number;
        extra?: object;
      };
  tools?: Record<
    string,
    {
      reads?: string;
      changes?: string;
      runs?: string;
      todos?: string;
      mask?: boolean;
    }
  >;
}
export type CompactionTrigger = "threshold" | "background" | "manual" | "overflow" | "bytes";
export interface CompactionPlan {
  trigger: CompactionTrigger;
  from: number;
  to: number;
  tokens: number;
  instructions?: string;
  previousSummary?: string;
  transcript: string;
}
export interface Compaction {
  seq: number;
  trigger: CompactionTrigger;
  from: number;
  to: number;
  source: "model" | "local" | "provider";
  reason?: "no_summarizer" | "error" | "timeout" | "blank" | "cut_off" | "too_long" | "no_room";
  error?: string;
  tokensBefore: number;
  tokensAfter: number;
  summary?: string;
  text: string;
  payload: CompactionPayload;
}
export interface CompactionPayload extends Record<
  "user" | "assistant" | "changed" | "read" | "commands" | "failures" | "todos",
  PayloadLine[]
> {
  pins: number[];
  request: number[];
  identifiers: string[];
  omitted: Record<
    string,
    {
      count: number;
      from: number;
      to: number;
    }
  >;
}
export interface PayloadLine {
  seq: number;
  text: string;
  outcome?: string;
}
export type CompactionResult =
  | ({
      status: "applied" | "fallback";
    } & Compaction)
  | {
      status: "skipped" | "failed";
      reason: string;
    };
export type Dialect = "anthropic" | "openai-chat" | "openai-responses" | "gemini" | "ai-sdk";
export type Message<D extends Dialect = Dialect> = {
  anthropic: {
    role: "user" | "assistant" | "system";
    content: string | readonly any[];
    [field: string]: any;
  };
  "openai-chat": {
    role: "user" | "assistant" | "tool" | "system" | "developer" | "function";
    [field: string]: any;
  };
  "openai-responses": {
    [field: string]: any;
  };
  gemini: {
    role?: string | undefined;
    parts?: readonly any[] | undefined;
    [field: string]: any;
  };
  "ai-sdk": {
    role: "user" | "assistant" | "tool" | "system";
    content: string | readonly any[];
    [field: string]: any;
  };
}[D];
export type Params<D extends Dialect = Dialect> = {
  anthropic: {
    model: string;
    max_tokens: number;
    messages: any[];
    system?: string | any[];
    tools?: any[];
  };
  "openai-chat": {
    model: string;
    messages: any[];
    tools?: any[];
    max_completion_tokens?: number;
  };
  "openai-responses": {
    model: string;
    input: any[];
    instructions?: string;
    tools?: any[];
    max_output_tokens?: number;
  };
  gemini: {
    model: string;
    contents: any[];
    config?: {
      systemInstruction?: any;
      tools?: any[];
      maxOutputTokens?: number;
    };
  };
  "ai-sdk": {
    messages: any[];
    instructions?: any;
    tools?: Record<string, any>;
    maxOutputTokens?: number;
  };
}[D];
export type TurnlogEvent =
  | EntryEvent
  | {
      type: "warning";
      message: string;
    }
  | {
      type: "text" | "reasoning";
      text: string;
    }
  | {
      type: "call";
      id: string;
      name: string;
    }
  | {
      type: "compaction-start";
      trigger: CompactionTrigger;
      from: number;
      to: number;
      tokens: number;
    }
  | ({
      type: "compaction-end";
    } & CompactionResult)
  | {
      type: "mask";
      seq: number;
      masked: number[];
      clipped: number[];
      tokensBefore: number;
      tokensAfter: number;
    }
  | {
      type: "progress";
      bytes: number;
      lines: number;
      entries: number;
    };
export interface EntryEvent {
  type: "entry";
  seq: number;
  id: string;
  time: number;
  kind: string;
  message?: any;
  role?: Role;
  dialect?: Dialect;
  context?: boolean;
  body?: any;
}
export interface Inbox {
  post(
    result: SubagentResult & {
      id?: string | undefined;
    },
  ): Promise<Omit<Appended, "dropped">>;
  pending(): Promise<(SubagentResult & Written)[]>;
  deliver(): Promise<Delivery>;
}
export interface TurnlogOptions extends Pick<OpenOptions, "legacy" | "waitUntil"> {
  store?: Store | undefined;
  wasm?: WebAssembly.Module | PromiseLike<WebAssembly.Module> | undefined;
}
export interface AuthorityOptions {
  authority?: unknown;
}
export interface OpenOptions<D extends Dialect = Dialect> extends AuthorityOptions {
  create?: boolean | undefined;
  history?: readonly Message<D>[] | undefined;
  legacy?: LegacyStore | undefined;
  waitUntil?: ((work: Promise<void>) => unknown) | undefined;
}
export interface EphemeralOptions extends Pick<OpenOptions, "authority" | "waitUntil"> {
  address?: Address | string | undefined;
}
export interface LegacyStore {
  load(address: Address, context: CallbackContext): Awaitable<readonly object[] | null | undefined>;
  save?(address: Address, messages: any[], context: CallbackContext): unknown;
  mirror?: boolean | undefined;
  read?: "log" | "legacy" | undefined;
}
export interface AppendOptions {
  id?: string | undefined;
  audience?: "model" | "user" | undefined;
  pinned?: boolean | undefined;
  meta?: unknown;
  dropTrailingDuplicate?: boolean | undefined;
}
interface RequestOptions<D extends Dialect = Dialect> {
  dialect?: D | undefined;
  model?: string | undefined;
  window?: number | undefined;
  maxOutput?: number | undefined;
  extra?: object | undefined;
  signal?: AbortSignal | undefined;
}
export interface PrepareOptions<D extends Dialect = Dialect> extends RequestOptions<D> {
  dryRun?: boolean | undefined;
  say?: string | undefined;
}
export interface SendOptions<D extends Dialect = Dialect> extends RequestOptions<D> {
  say?: string | undefined;
  onEvent?: ((event: TurnlogEvent) => unknown) | undefined;
}
export interface RunToolsOptions {
  signal?: AbortSignal | undefined;
  concurrency?: number | undefined;
  timeoutMs?: number | undefined;
}
export interface PageOptions {
  limit?: number | undefined;
  before?: number | null | undefined;
  after?: number | null | undefined;
}
export interface EntriesOptions extends Omit<PageOptions, "before"> {
  type?: string | undefined;
  name?: string | undefined;
}
export interface Amendment {
  append?: string | undefined;
  replace?: string | undefined;
  message?: object | undefined;
  meta?: unknown;
}
export interface PreparedRequest<D extends Dialect = Dialect> {
  readonly params: Params<D>;
  readonly body: Uint8Array<ArrayBuffer>;
  readonly path: string;
  readonly headers: Record<string, string>;
  readonly dialect: D;
  readonly model: string;
  readonly tokens: number;
  readonly window: number;
  readonly purpose: "turn" | "summary";
  readonly report: RequestReport;
  readonly basis: unknown;
}
export interface RequestReport {
  repairs: Repair[];
  coverage: Coverage[];
  prefix: {
    stable: boolean;
    at?: string;
    reason?: string;
    seq?: number;
  };
  damage: Damage[];
}
export interface Repair {
  seq: number;
  kind: string;
  rule: string;
  message: string;
}
export interface Coverage {
  from: number;
  to: number;
  state: "shown" | "masked" | "clipped" | "summarized" | "left-out";
}
export type ModelCall<D extends Dialect = Dialect> = (
  request: PreparedRequest<D>,
  context: CallbackContext,
) => Awaitable<object | string>;
export interface Damage {
  seq?: number;
  line?: number;
  message: string;
}
export interface Written {
  seq: number;
}
export interface Appended extends Written {
  id: string;
  repeated: boolean;
  dropped: boolean;
}
export interface ToolCall {
  id: string;
  name: string;
  input: any;
}
export interface PendingCall extends ToolCall {
  state: "new" | "needs-approval" | "approved" | "interrupted";
}
export type Stop = "complete" | "calls" | "length" | "paused" | "refused" | "aborted" | "error" | "other";
export interface Usage {
  input: number;
  output: number;
  cached?: number;
  reasoning?: number;
}
export interface Step {
  seq: number | null;
  calls: ToolCall[];
  text: string;
  stop: Stop;
  usage: Usage | null;
  turn: number;
  leftOut: boolean;
}
export interface Recovery {
  kind: "too_many_tokens" | "too_many_bytes" | "refused_item" | "throttled" | "other";
  retry: boolean;
  retryAfterMs?: number;
}
export type ToolOutcome =
  | "success"
  | "error"
  | "denied"
  | "timeout"
  | "unknown-tool"
  | "invalid-input"
  | "not-run"
  | "interrupted";
export interface ToolRun {
  waiting: PendingCall[];
  results: {
    id: string;
    outcome: ToolOutcome;
    seq: number;
  }[];
}
export type Status = "completed" | "failed" | "cancelled";
export interface SubagentResult {
  subagent: string;
  task: string;
  status: Status;
  text: string;
}
export interface Delivery {
  delivered: (SubagentResult & Written)[];
  text: string | null;
  seq: number | null;
}
export type Role = "user" | "assistant" | "tool" | "system";
export interface Row {
  seq: number;
  id: string;
  time: number;
  kind: "message" | "aside" | "compaction" | "damaged";
  role: Role | null;
  text: string;
  dialect: Dialect | null;
  message: any;
  meta: any;
  turn?: number;
  aside?: number;
  calls?: RowCall[];
  audience?: "user";
  amended?: true;
  model?: string;
  usage?: Usage;
  stop?: Stop;
  leftOut?: true;
  outcome?: ToolOutcome;
  display?: any;
}
export interface RowCall extends ToolCall {
  result: {
    seq: number;
    text: string;
    isError: boolean;
    outcome: ToolOutcome;
    display?: any;
  } | null;
}
export interface Transcript {
  rows: Row[];
  total: number;
  before: number | null;
  after: number | null;
}
export interface Entry {
  seq: number;
  id: string;
  time: number;
  type: string;
  [field: string]: any;
}
export interface Entries {
  entries: Entry[];
  after: number;
  head: number;
}
export interface SearchResult {
  hits: {
    seq: number;
    role: string;
    excerpt: string;
    offset: number;
  }[];
  before: number | null;
}
export interface EntryText {
  seq: number;
  role: string;
  text: string;
  offset: number;
  next: number | null;
  length: number;
}
export interface Stats {
  address: Address;
  title: string | null;
  entries: number;
  rows: number;
  turn: number;
  turnOpen: boolean;
  compactions: number;
  pins: number[];
  inbox: number;
  settings: Settings;
  damage: Damage[];
  tokens: number | null;
  window: number | null;
}
export interface Listing {
  sessions: {
    address: Address;
    title: string | null;
    time: number;
    parent?: Address;
  }[];
  cursor: string | null;
  damaged: number;
}
export interface Address {
  tenant?: string | undefined;
  workspace?: string | undefined;
  thread: string;
}
export interface Settings<D extends Dialect = Dialect, S extends Dialect = D> {
  dialect?: D | undefined;
  model?: string | undefined;
  window?: number | null | undefined;
  maxOutput?: number | null | undefined;
  system?: string | readonly object[] | null | undefined;
  tools?: readonly (Tool | NativeTool)[] | null | undefined;
  extra?: object | null | undefined;
  compaction?: CompactionSettings<S> | false | null | undefined;
  recall?: boolean | null | undefined;
  profile?: object | null | undefined;
  issuer?: string | null | undefined;
  parent?: Address | string | null | undefined;
  summarize?: ModelCall<NoInfer<S>> | undefined;
  policy?: ((call: ToolCall, context: CallbackContext) => Awaitable<Decision | Admission | undefined>) | undefined;
  beforeCompact?:
    | ((
        plan: CompactionPlan,
        context: CallbackContext,
      ) => Awaitable<
        | void
        | string
        | {
            summary?: string;
            instructions?: string;
          }
      >)
    | undefined;
  countTokens?: ((request: PreparedRequest<NoInfer<D>>, context: CallbackContext) => Awaitable<number>) | undefined;
  onEvent?: ((event: TurnlogEvent) => unknown) | undefined;
}
export interface Tool<Input = any> {
  name: string;
  description?: string | undefined;
  parameters?: object | undefined;
  run?: ((input: Input, context: ToolContext) => unknown) | undefined;
  needsApproval?: boolean | ((input: Input, context: ToolContext) => Awaitable<boolean>) | undefined;
  policy?: Decision | undefined;
  repeatable?: boolean | undefined;
  timeoutMs?: number | undefined;
}
export interface NativeTool {
  native: object;
}
export type Decision = "allow" | "deny" | "ask";
export interface Admission {
  decision: Decision;
  reason?: string | undefined;
}
export interface CallbackContext {
  signal: AbortSignal;
  address: Address;
  authority: any;
}
export interface ToolContext extends CallbackContext {
  callId: string;
}
export type ImportSource =
  | readonly object[]
  | Readonly<Record<string, unknown>>
  | string
  | ArrayBuffer
  | ArrayBufferView
  | Blob
  | Response
  | ReadableStream
  | AsyncIterable<string | Uint8Array | object>;
export interface ImportOptions extends AuthorityOptions {
  dialect?: Dialect | undefined;
  parent?: Address | string | undefined;
  onEvent?: ((event: TurnlogEvent) => unknown) | undefined;
}
export interface Imported {
  address: Address;
  format: string;
  added: number;
  counts: Record<string, number>;
  kept: Record<string, number>;
  damage: Damage[];
  damaged: number;
  notes: Damage[];
  children: Address[];
}
export type CheckOptions = Omit<ImportOptions, "parent">;
export interface Checked extends Pick<Imported, "counts" | "damage" | "damaged" | "notes"> {
  format?: string;
  address?: Address;
  ok: boolean;
  providers: ProviderCheck[];
  text: string;
}
export interface ProviderCheck {
  dialect: Dialect;
  model: string;
  own: boolean;
  repairs: {
    kind: string;
    rule: string;
    message: string;
    count: number;
    at: Omit<Damage, "message">[];
  }[];
  error?: string;
}
export interface Store {
  readonly limits?: {
    readonly valueBytes?: number;
  };
  read(request: StoreRead): Awaitable<StorePage | null | undefined>;
  append(request: StoreAppend): Awaitable<boolean>;
  get(request: StoreGet): Awaitable<string | null | undefined>;
  put(request: StorePut): Awaitable<void>;
  list(request: StoreList): Awaitable<StoreCards>;
  delete(request: StoreTarget): Awaitable<boolean>;
}
export type Awaitable<T> = T | PromiseLike<T>;
export interface StoreScope {
  readonly tenant?: string | undefined;
  readonly workspace?: string | undefined;
}
export interface StoreAddress extends StoreScope {
  readonly thread: string;
  readonly key: string;
}
export interface StoreTarget {
  readonly address: StoreAddress;
  readonly authority?: unknown;
}
export interface StoreRead extends StoreTarget {
  readonly from: number;
  readonly count: number;
  readonly maxBytes: number;
}
export interface StorePage {
  readonly logId: string;
  readonly head: number;
  readonly records: readonly string[];
  readonly damage?: readonly string[];
}
export interface StoreAppend extends StoreTarget {
  readonly logId: string;
  readonly seq: number;
  readonly records: readonly string[];
  readonly time: number;
  readonly card?: string | undefined;
}
export interface StoreGet extends StoreTarget {
  readonly name: string;
}
export interface StorePut extends StoreGet {
  readonly logId: string;
  readonly value: string;
  readonly durable: boolean;
}
export interface StoreList {
  readonly scope: StoreScope;
  readonly limit: number;
  readonly cursor?: string | undefined;
  readonly authority?: unknown;
}
export interface StoreCards {
  readonly cards: readonly {
    readonly card: string;
    readonly time: number;
  }[];
  readonly cursor?: string | null | undefined;
}
export type ErrorCode =
  | "missing_thread"
  | "missing_store"
  | "missing_settings"
  | "invalid_address"
  | "invalid_argument"
  | "invalid_message"
  | "invalid_response"
  | "limit_exceeded"
  | "unknown_model"
  | "session_not_found"
  | "session_exists"
  | "session_gone"
  | "session_closed"
  | "session_incomplete"
  | "id_conflict"
  | "write_conflict"
  | "store_failed"
  | "format_too_new"
  | "log_damaged"
  | "unknown_entry"
  | "empty_context"
  | "context_overflow"
  | "unknown_call"
  | "approval_pending"
  | "stale_approval"
  | "unknown_format"
  | "provider_error"
  | "callback_failed"
  | "aborted"
  | "engine_failed";
export declare class TurnlogError extends Error {
  readonly name = "TurnlogError";
  readonly code: ErrorCode;
  readonly details: Readonly<Record<string, unknown>>;
  constructor(
    code: ErrorCode,
    message: string,
    options?: ErrorOptions & {
      details?: Record<string, unknown>;
    },
  );
}
type CallName =
  | string
  | {
      id: string;
      name?: string | undefined;
      input?: unknown;
    };
type Target = number | string;
type Answering = {
  request?: Pick<PreparedRequest, "basis"> | undefined;
};
export declare class Session<D extends Dialect = Dialect> {
  readonly address: Readonly<Address>;
  readonly created: boolean;
  readonly damage: readonly Damage[];
  readonly inbox: Inbox;
  append(messages: Message<D> | readonly Message<D>[], options?: AppendOptions): Promise<Appended>;
  append<M extends Dialect>(
    messages: Message<M> | readonly Message<M>[],
    options: AppendOptions & {
      dialect: M;
    },
  ): Promise<Appended>;
  prepare<T extends Dialect = D>(options?: PrepareOptions<T>): Promise<PreparedRequest<T>>;
  appendResponse(response: object, options?: Answering): Promise<Step>;
  recover(error: unknown, options?: Answering): Promise<Recovery>;
  send<T extends Dialect = D>(call: ModelCall<NoInfer<T>>, options?: SendOptions<T>): Promise<Step>;
  aside<T extends Dialect = D>(
    text: string,
    call: ModelCall<NoInfer<T>>,
    options?: Omit<SendOptions<T>, "say">,
  ): Promise<
    Written & {
      text: string;
      index: number;
      stop: Stop;
    }
  >;
  appendToolResult(
    call: CallName,
    content: unknown,
    options?: {
      isError?: boolean | undefined;
      display?: unknown;
    },
  ): Promise<Written>;
  runTools(calls: readonly CallName[], options?: RunToolsOptions): Promise<ToolRun>;
  admit(call: CallName): Promise<Admission>;
  approve(
    call: CallName,
    options?: {
      reason?: string | undefined;
    },
  ): Promise<Written>;
  deny(
    call: CallName,
    options?:
      | {
          reason?: string | undefined;
        }
      | string,
  ): Promise<Written>;
  pending(): Promise<PendingCall[]>;
  transcript(options?: PageOptions): Promise<Transcript>;
  entries(options?: EntriesOptions): Promise<Entries>;
  appendCustom(
    name: string,
    data: unknown,
    options?: {
      id?: string | undefined;
    },
  ): Promise<Omit<Appended, "dropped">>;
  search(text: string, options?: Omit<PageOptions, "after">): Promise<SearchResult>;
  read(
    seq: number,
    options?: {
      offset?: number | undefined;
    },
  ): Promise<EntryText>;
  compact(options?: { instructions?: string | undefined; signal?: AbortSignal | undefined }): Promise<CompactionResult>;
  pin(target: Target): Promise<Written>;
  unpin(target: Target): Promise<Written>;
  amend(target: Target, change: Amendment): Promise<Written>;
  rewind(to: Target): Promise<Written>;
  fork(
    address: Address | string,
    options?: {
      at?: Target | undefined;
    },
  ): Promise<
    Written & {
      address: Address;
    }
  >;
  endTurn(
    options?:
      | {
          status?: Status | undefined;
        }
      | Status,
  ): Promise<{
    turn: number;
    status: Status;
  }>;
  setTitle(title: string): Promise<Written>;
  stats(): Promise<Stats>;
  close(): Promise<void>;
}
export declare class Turnlog {
  constructor(options?: TurnlogOptions);
  open<D extends Dialect = Dialect, S extends Dialect = D>(
    address: Address | string,
    settings?: Settings<D, S>,
    options?: OpenOptions<NoInfer<D>>,
  ): Promise<Session<D>>;
  ephemeral<D extends Dialect = Dialect, S extends Dialect = D>(
    settings?: Settings<D, S>,
    options?: EphemeralOptions,
  ): Promise<Session<D>>;
  import(
    source: ImportSource | PromiseLike<ImportSource>,
    address: Address | string,
    options?: ImportOptions,
  ): Promise<Imported>;
  check(
    subject:
      | Address
      | string
      | {
          source: ImportSource | PromiseLike<ImportSource>;
        },
    options?: CheckOptions,
  ): Promise<Checked>;
  export(address: Address | string, options?: AuthorityOptions): Promise<string>;
  exportStream(address: Address | string, options?: AuthorityOptions): ReadableStream<Uint8Array>;
  list(
    scope?: StoreScope,
    options?: AuthorityOptions & {
      limit?: number | undefined;
      cursor?: string | null | undefined;
    },
  ): Promise<Listing>;
  delete(
    address: Address | string,
    options?: AuthorityOptions,
  ): Promise<{
    deleted: boolean;
  }>;
}
export declare function planLaunch(options: LaunchOptions): Promise<Launch>;
export declare function remember(ledger: string | null | undefined, session: LedgerSession): Promise<string>;
export declare function startRun(session: Session<any>, options: RunOptions): Promise<AgentRun>;
declare class AgentRun {
  readonly launch: Launch;
  record(output: string): Promise<Recorded>;
  finish(ending: Ending): Promise<
    RunOutcome & {
      again: AgentRun | null;
    }
  >;
}
export type { AgentRun };
