// Generated from core/src/api by `make types`. Change the Rust types, not this file.

/** What each command takes and gives. */
export interface Commands {
  append: {
    options: Append;
    result: Appended;
  };
  appendCustom: {
    options: AppendCustom;
    result: WrittenOnce;
  };
  sync: {
    options: SyncHistory;
    result: Synced;
  };
  amend: {
    options: Amend;
    result: Written;
  };
  pin: {
    options: Pin;
    result: Written;
  };
  unpin: {
    options: Unpin;
    result: Written;
  };
  rewind: {
    options: Rewind;
    result: Written;
  };
  switchTo: {
    options: SwitchTo;
    result: Written;
  };
  fork: {
    options: Fork;
    result: Forked;
  };
  endTurn: {
    options: EndTurn;
    result: EndedTurn;
  };
  setTitle: {
    options: SetTitle;
    result: Written;
  };
  redact: {
    options: Redact;
    result: Redacted;
  };
  setMeta: {
    options: SetMeta;
    result: Written;
  };
  send: {
    options: SendRequest;
    result: Step;
  };
  aside: {
    options: Aside;
    result: AsideAnswer;
  };
  prepare: {
    options: Prepare;
    result: PreparedRequest;
  };
  appendResponse: {
    options: AppendResponse;
    result: Step;
  };
  recover: {
    options: Recover;
    result: Recovery;
  };
  remedies: {
    options: ListRemedies;
    result: Remedies;
  };
  unlearn: {
    options: Unlearn;
    result: Remedies;
  };
  compact: {
    options: Compact;
    result: CompactionResult;
  };
  runTools: {
    options: RunTools;
    result: ToolRun;
  };
  appendToolResult: {
    options: AppendToolResult;
    result: Written;
  };
  pending: {
    options: ListPending;
    result: PendingCall[];
  };
  admit: {
    options: Admit;
    result: Admission;
  };
  approve: {
    options: Approve;
    result: Written;
  };
  deny: {
    options: Deny;
    result: Written;
  };
  inboxPost: {
    options: InboxPost;
    result: WrittenOnce;
  };
  inboxPending: {
    options: InboxPending;
    result: PostedResult[];
  };
  inboxDeliver: {
    options: InboxDeliver;
    result: Delivery;
  };
  search: {
    options: SearchSession;
    result: SearchResult;
  };
  read: {
    options: ReadEntry;
    result: EntryText;
  };
  transcript: {
    options: ReadTranscript;
    result: Transcript;
  };
  entries: {
    options: ReadEntries;
    result: Entries;
  };
  follow: {
    options: Follow;
    result: Followed;
  };
  stats: {
    options: ReadStats;
    result: Stats;
  };
  meta: {
    options: ReadMeta;
    result: SessionMeta;
  };
  usage: {
    options: ReadUsage;
    result: UsageReport;
  };
  cacheReport: {
    options: ReadCacheReport;
    result: CacheReport;
  };
  open: {
    options: Open;
    result: Opened;
  };
  configure: {
    options: Configure;
    result: Configured;
  };
  close: {
    options: Close;
    result: null;
  };
  suspend: {
    options: Suspend;
    result: Suspended;
  };
  reconcile: {
    options: Reconcile;
    result: Reconciled;
  };
  planChat: {
    options: PlanChat;
    result: ChatPlan;
  };
  editItems: {
    options: EditItems;
    result: ModelMessages;
  };
  begin: {
    options: Begin;
    result: Written;
  };
  transact: {
    options: Transact;
    result: Transacted;
  };
  find: {
    options: Find;
    result: FoundEntry;
  };
  traceRequest: {
    options: TraceRequest;
    result: string | null;
  };
  publish: {
    options: Publish;
    result: Published;
  };
  findAnswer: {
    options: FindAnswer;
    result: FoundAnswer;
  };
  prepareStep: {
    options: PrepareStep;
    result: PreparedRequest;
  };
  tail: {
    options: Tail;
    result: ModelMessages;
  };
  lastStep: {
    options: LastStep;
    result: ModelMessages;
  };
  context: {
    options: ReadContext;
    result: ModelMessages;
  };
  relay: {
    options: RelayRequest;
    result: Relayed;
  };
  list: {
    options: ListSessions;
    result: Listing;
  };
  totalUsage: {
    options: TotalUsage;
    result: UsageReport;
  };
  searchTenant: {
    options: SearchTenant;
    result: TenantHits;
  };
  reindex: {
    options: Reindex;
    result: Reindexed;
  };
  delete: {
    options: DeleteSession;
    result: Deleted;
  };
  redactAll: {
    options: RedactAll;
    result: RedactedSessions;
  };
  deleteAll: {
    options: DeleteAll;
    result: Pruned;
  };
  prune: {
    options: Prune;
    result: Pruned;
  };
  tenants: {
    options: ListTenants;
    result: Tenants;
  };
  copy: {
    options: CopyStore;
    result: Copied;
  };
  import: {
    options: ImportTranscript;
    result: Imported;
  };
  export: {
    options: ExportSession;
    result: Exported;
  };
  check: {
    options: CheckTranscript;
    result: Checked;
  };
  agentPlan: {
    options: PlanLaunch;
    result: Launch;
  };
  agentRemember: {
    options: RememberSession;
    result: Remembered;
  };
  agentStart: {
    options: StartRun;
    result: StartedRun;
  };
  agentRecord: {
    options: RecordOutput;
    result: RecordedOutput;
  };
  agentFinish: {
    options: FinishRun;
    result: FinishedRun;
  };
}

/** A message of a chat's list that the log lacks. */
export interface AddedMessage {
  index: number;
  /** False if it is to be shown, and never sent to the model. */
  sent: boolean;
}

/** What is decided about a call, and why. */
export interface Admission {
  /** Whether it runs, waits for approval, or is refused. */
  decision: Decision;
  /** From `admit`, if the tool's validator gave one: the input to run the call with. A policy cannot set it. */
  input?: any;
  /** The model is told the reason for a refusal. */
  reason?: string | undefined;
}

/** The end of one response of the model. */
export interface AnswerEndEvent {
  /**
   * Its entry, which came just before. Null if it was given up, was overtaken, or its writer died: discard its text.
   */
  seq: number | null;
}

/** The start of one response of the model. */
export interface AnswerStartEvent {
  /** The `seq` of the log's last entry when the model was asked. */
  after: number;
}

/** What a listener hears. Later releases may add types. */
export type AnyEvent =
  | ({
      type: "entry";
    } & EntryEvent)
  | ({
      type: "warning";
    } & WarningEvent)
  | ({
      type: "text";
    } & TextEvent)
  | ({
      type: "reasoning";
    } & TextEvent)
  | ({
      type: "call";
    } & CallEvent)
  | ({
      type: "compaction-start";
    } & CompactionStartEvent)
  | ({
      type: "compaction-end";
    } & CompactionResult)
  | ({
      type: "mask";
    } & MaskChange)
  | ({
      type: "progress";
    } & ProgressEvent)
  | ({
      type: "request-start";
    } & RequestStartEvent)
  | ({
      type: "request-end";
    } & RequestEndEvent)
  | ({
      type: "tool-start";
    } & ToolStartEvent)
  | ({
      type: "tool-end";
    } & ToolEndEvent);

/** The outcome of `append`. */
export interface Appended {
  /** The message replaced a trailing duplicate. */
  dropped: boolean;
  /** That entry's id. Null only for an empty list. */
  id: string;
  /** The id was there already, so nothing was written. */
  repeated: boolean;
  /** The last entry that it wrote or repeated. */
  seq: number;
}

/** The answer to a side question. */
export interface AsideAnswer {
  /** Side questions are numbered from 1. */
  index: number;
  /** Its entry. */
  seq: number;
  /** Why it ended. */
  stop: Stop;
  /** What the model said. */
  text: string;
}

/** A request that read less from the cache than it could have. */
export interface CacheMiss {
  /** Why it did not. */
  cause: MissCause;
  /** What those tokens cost beyond a read from the cache, in US dollars. Absent if the model has no known price. */
  cost?: number;
  /** The evidence, in a few words for a person. */
  detail: string;
  /** Its response. */
  seq: number;
  /** When that came, in milliseconds since 1970. */
  time: number;
  /** How many more tokens the cache could have served. */
  tokens: number;
}

/** The requests that missed the cache. docs/cost.md says what counts as a miss. */
export interface CacheReport {
  /** Oldest first: the latest 10,000 at most. */
  misses: CacheMiss[];
  /** How many earlier ones are left out. `until` reaches them. */
  omitted?: number;
}

/** The start of a call, whose input is still to come. */
export interface CallEvent {
  /** The provider's id for the call. */
  id: string;
  /** The tool's name. */
  name: string;
}

/** How one call of a batch ended. */
export interface CallOutcome {
  /** The call's id. */
  id: string;
  /** How it ended. */
  outcome: ToolOutcome;
  /** The entry that holds its result. */
  seq: number;
}

/**
 * Where a call that has no result stands.
 *
 * - `new`: Nothing has been decided about it.
 * - `needs-approval`: It waits for `approve` or `deny`.
 * - `approved`: It has been approved, and has not run.
 * - `interrupted`: Its run began, and no result is recorded. It may have taken effect.
 * - `running`: It was admitted here within the `leaseMs` of `pending`. The npm package never gives this state.
 */
export type CallState = "new" | "needs-approval" | "approved" | "interrupted" | "running";

/**
 * What a chat's list asks for.
 *
 * - `none`: Nothing new.
 * - `appended`: A new message.
 * - `edited`: Another text for a message of the user's.
 * - `regenerated`: Another reply.
 * - `answered`: An approval, or the result of a tool that the client runs.
 */
export type ChatChange = "none" | "appended" | "edited" | "regenerated" | "answered";

/** The write that a chat's list calls for. An index is one of that list. */
export interface ChatPlan {
  /** The messages to add. */
  added: AddedMessage[];
  /** Another request is answering this one, so the plan is empty. */
  answering?: boolean;
  /** The parts of a tool message to add first: decisions, then the client's results as they were outlined. */
  answers: any[];
  change: ChatChange;
  /** And after those, the results of calls that will never run. */
  closings: any[];
  /** The change to add last, which claims the answer. */
  reservation?: any;
  /** The last entry that stays. */
  rewindTo: number | null;
  /** The messages that the log has too. */
  shared: SharedMessage[];
  /** The log has gone on since the list was made, or an approved call is running. */
  stale: boolean;
}

/** The outcome of `check`. */
export interface Checked {
  /** Of a stored session. */
  address?: Address;
  /** What the source or the session holds. */
  counts: Record<string, number>;
  /** The first of the places that could not be read. */
  damage: Damage[];
  /** How many there were in all. */
  damaged: number;
  /** Of a source. */
  format?: string;
  /** What is unusual, but no damage. */
  notes: Damage[];
  /** Nothing is damaged, and the conversation's own provider would take it as it is. */
  ok: boolean;
  /** One for each dialect. */
  providers: ProviderCheck[];
  /** All of this in words, as `turnlog check` prints it. */
  text: string;
}

/** A recorded compaction. */
export interface Compaction {
  /** The summariser's error. */
  error?: string;
  /** The first entry that it covers and no earlier compaction did. One that only rewrites the last has that one's. */
  from: number;
  /** True if `beforeCompact` supplied the summary. */
  hook?: boolean;
  /** True if it was made early, because the model had not answered for `idleMs`. */
  idle?: boolean;
  /** The model that wrote the summary. */
  model?: string;
  /** What code computed from the covered entries. */
  payload: CompactionPayload;
  /** Why no model wrote it. */
  reason?: DigestReason;
  /** Each request that was made for its summary. */
  requests?: SummaryRequest[];
  /** The entry that records it. */
  seq: number;
  /** Who wrote it. */
  source: CompactionSource;
  /** What the model wrote. */
  summary?: string;
  /** The last entry that `summary` covers. It is before `to` where a digest carries an earlier summary forward. */
  summaryTo?: number;
  /** The whole message that stands for the covered entries. */
  text: string;
  /** The last entry that it covers. */
  to: number;
  /** The size of the request after it. */
  tokensAfter: number;
  /** The size of the request before it. */
  tokensBefore: number;
  /** What started it. */
  trigger: CompactionTrigger;
}

/** The part of a compaction that code computes from the log. */
export interface CompactionPayload {
  /** The assistant's last words of each turn that no summary covers. */
  assistant: PayloadLine[];
  /** The files that were changed. */
  changed: PayloadLine[];
  /** Commands and other calls, with their outcomes. */
  commands: PayloadLine[];
  /** What failed, and was not seen to succeed since. */
  failures: PayloadLine[];
  /** Names that the user or a call's arguments used often and lately, best first. */
  identifiers: string[];
  /** What did not fit, by section. */
  omitted: {
    [k: string]: OmittedLines;
  };
  /** The pinned messages, by `seq`. They stay in the context. */
  pins: number[];
  /** The files that were read. */
  read: PayloadLine[];
  /** The messages of the user's current request, by `seq`. Like pins, they stay in the context. */
  request: number[];
  /** The open items of the latest to-do list. */
  todos: PayloadLine[];
  /** The user's first request, and the words that say most about what they want. One line for each message. */
  user: PayloadLine[];
}

/** A compaction that is about to happen, as `beforeCompact` sees it. */
export interface CompactionPlan {
  /** The first entry to be covered. */
  from: number;
  /** Those of the setting, then those given to `compact`. */
  instructions?: string;
  /** The latest summary by a model. */
  previousSummary?: string;
  /** The last entry to be covered. */
  to: number;
  /** The size of the request before it. */
  tokens: number;
  /** The covered messages as plain text. */
  transcript: string;
  /** What started it. */
  trigger: CompactionTrigger;
}

/** How a compaction ended. */
export type CompactionResult =
  | ({
      status: "applied";
    } & Compaction)
  | ({
      status: "fallback";
    } & Compaction)
  | {
      /** `no_progress`, `superseded` or `rewound`. */
      reason: string;
      status: "skipped";
    }
  | {
      /** The error's message. */
      reason: string;
      status: "failed";
    };

/**
 * Who wrote the text of a compaction.
 *
 * - `model`: The summariser, or the `beforeCompact` hook.
 * - `local`: No model: it is a digest.
 * - `provider`: The provider, or the harness that the session was imported from.
 */
export type CompactionSource = "model" | "local" | "provider";

/** The start of a compaction. */
export interface CompactionStartEvent {
  /** The first entry to be covered. */
  from: number;
  /** The last entry to be covered. */
  to: number;
  /** The size of the request before it. */
  tokens: number;
  /** What started it. */
  trigger: CompactionTrigger;
}

/**
 * What started a compaction.
 *
 * - `threshold`: The context passed `threshold`, or the lower one that holds after `idleMs`.
 * - `background`: The context passed `background`.
 * - `manual`: `compact` was called.
 * - `overflow`: The provider refused the last request as too long.
 * - `bytes`: The body came near the provider's limit in bytes.
 */
export type CompactionTrigger = "threshold" | "background" | "manual" | "overflow" | "bytes";

/** The outcome of `configure`. */
export interface Configured {
  /** The log's last entry. */
  seq: number;
  /** The settings in force. */
  settings: Settings;
}

/** The outcome of `copy`. The target has everything if `failed` is empty and `damaged` is 0. */
export interface Copied {
  /** How many of the source's sessions are left out, because their cards cannot be read. */
  damaged: number;
  /** How many entries this run wrote. */
  entries: number;
  /** The sessions that the target does not have as the source does. */
  failed: NotCopied[];
  /** The sessions that the source lacks, such as those deleted there since an earlier run. They stay. */
  onlyAtTarget: Address[];
  /** How many sessions the target now has as the source does. */
  sessions: number;
}

/** What the model sees of the entries `from` to `to`. */
export interface Coverage {
  /** The first entry of the run. */
  from: number;
  /** What became of each of them. */
  state: CoverageState;
  /** The last entry of the run. */
  to: number;
}

/**
 * What became of an entry in one request.
 *
 * - `shown`: It is sent whole.
 * - `masked`: Its tool output or media is replaced by stubs.
 * - `clipped`: The middle of a long part is left out, or a compaction has left only its pinned parts.
 * - `summarized`: A summary or a digest stands for it.
 * - `left-out`: It is bookkeeping, a message for the user alone, rewound or damaged, or a repair left it out.
 */
export type CoverageState = "shown" | "masked" | "clipped" | "summarized" | "left-out";

/** A part of a log or transcript that could not be read. */
export interface Damage {
  /** The line, in the input of an import. */
  line?: number;
  /** What is wrong, and what became of that part. */
  message: string;
  /** The entry, if the damage lies in one. */
  seq?: number;
}

/** The outcome of `delete`. */
export interface Deleted {
  /** The sessions that went, or in a dry run would go. Children come before their parents. */
  addresses: Address[];
  /** False if nothing was stored at the address. */
  deleted: boolean;
}

/** The outcome of `inbox.deliver`. `text` and `seq` are null if nothing was pending. */
export interface Delivery {
  /** The results, oldest first. */
  delivered: PostedResult[];
  /** The entry that holds that message. */
  seq: number | null;
  /** The message that the model is sent. */
  text: string | null;
}

/**
 * Why no model wrote a summary.
 *
 * - `no_summarizer`: There is no summariser.
 * - `error`: It threw, refused, called a tool or returned no response.
 * - `timeout`: `timeoutMs` passed.
 * - `blank`: It returned no text, or only reasoning.
 * - `cut_off`: Its response did not end by itself.
 * - `too_long`: Its summary is no smaller than what it replaces, or does not fit.
 * - `no_room`: Its window cannot hold a request.
 */
export type DigestReason = "no_summarizer" | "error" | "timeout" | "blank" | "cut_off" | "too_long" | "no_room";

/** The outcome of `endTurn`. */
export interface EndedTurn {
  /** The status that was asked for. */
  status: Status;
  /** The turn's index. */
  turn: number;
}

/** A page of the log, rewound entries included. */
export interface Entries {
  /** Pass it on for the next page. There is none yet if it equals `head`. */
  after: number;
  /** Oldest first. */
  entries: Entry[];
  /** The `seq` of the log's last entry. */
  head: number;
}

/** A record of the log, as docs/format.md describes it. */
export interface Entry {
  /** Absent if the record is damaged. */
  id: string;
  seq: number;
  /** Milliseconds since 1970. Absent if the record is damaged. */
  time: number;
  type: string;
  [k: string]: any;
}

/** An entry that has become durable. */
export interface EntryEvent {
  /** The content of any other entry. */
  body?: any;
  /** Whether the model is sent the message. These are the ones to give back as `history`. */
  context?: boolean;
  /** The message's dialect. */
  dialect?: Exclude<Dialect, "bedrock-converse">;
  /** The caller's id, or one that Turnlog made. */
  id: string;
  /** The entry's type, as in docs/format.md. */
  kind: string;
  /** The message, if the entry is one, or is a delivery of sub-agents' results. */
  message?: any;
  /** For a response: how many of those arrived while it was on its way. It goes before them in `history`. */
  precedes?: number;
  /** Who the message is from. */
  role?: Role;
  /** Its place in the log. */
  seq: number;
  /** Milliseconds since 1970. */
  time: number;
}

/** A stretch of one entry's text. Offsets count characters. */
export interface EntryText {
  /** The length of the entry's whole text. */
  length: number;
  /** The offset of the next stretch. Null at the end. */
  next: number | null;
  /** Where the stretch starts. */
  offset: number;
  /** A message's role, or `summary`, `subagent`, `custom` or `amendment`. */
  role: string;
  /** The entry. */
  seq: number;
  /** At most 8,000 characters. */
  text: string;
}

/**
 * Why an operation failed. docs/errors.md gives the remedy for each.
 *
 * - `missing_thread`: The address has no thread id.
 * - `missing_store`: There is no store, or it lacks an optional callback that the operation needs.
 * - `missing_settings`: The session has no dialect or no model yet.
 * - `invalid_address`: A part of the address is not usable text.
 * - `invalid_argument`: An option or setting has the wrong type or value.
 * - `invalid_message`: A message is not one of the session's dialect.
 * - `invalid_response`: A provider's response is not one of the request's dialect.
 * - `limit_exceeded`: An input is beyond a stated limit.
 * - `unknown_model`: The model's window is not known, and none was given.
 * - `session_not_found`: Nothing is stored at the address.
 * - `session_exists`: The address is taken by another session.
 * - `session_gone`: The session was deleted after this handle opened it.
 * - `session_closed`: The handle was closed.
 * - `session_incomplete`: An import or fork into this address did not finish.
 * - `id_conflict`: The id is already in the log, with other content.
 * - `write_conflict`: Other writers won every attempt to append.
 * - `store_failed`: A store callback failed.
 * - `format_too_new`: A newer release wrote this log.
 * - `log_damaged`: The log is damaged in a place that the operation cannot do without.
 * - `unknown_entry`: No entry of the right kind has that `seq`.
 * - `empty_context`: There is no message to send.
 * - `context_overflow`: The request cannot be made to fit.
 * - `unknown_call`: No call has that id.
 * - `approval_pending`: A call waits for `approve` or `deny`.
 * - `stale_approval`: The call does not wait for approval any more.
 * - `unknown_format`: The input is no transcript that Turnlog knows.
 * - `provider_error`: The provider failed or refused the request.
 * - `callback_failed`: One of the caller's own callbacks failed.
 * - `aborted`: The caller cancelled the operation.
 * - `engine_failed`: The engine trapped or overran a limit; the session reopens from the store.
 */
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

/** The outcome of `export`. */
export interface Exported {
  /** What the export lacks, because the store has lost it. Each is also a `warning` event. */
  damage: Damage[];
  /** How many entries were written. */
  entries: number;
}

/** A run whose process has ended. */
export interface FinishedRun {
  /** The same prompt in a new session, if a resume failed with no result. Run it in the same way. */
  again: StartedRun | null;
  /** The agent's name. */
  agent: string;
  /** Why it failed: in the agent's words if it gave any, or else in the caller's or Turnlog's. */
  error: string | null;
  /** Null if the process never started, or a signal ended it. */
  exitCode: number | null;
  /** Whether the run resumed a session. */
  resumed: boolean;
  /** The id of the agent's session, if its output showed one. */
  sessionId: string | null;
  /** It is `completed` only if the agent came to a result, reported no error and exited with 0. */
  status: Status;
  /** Its last answer. */
  text: string;
}

/** What a follower hears. Later releases may add types. */
export type FollowEvent =
  | ({
      type: "entry";
    } & EntryEvent)
  | ({
      type: "answer-start";
    } & AnswerStartEvent)
  | ({
      type: "text";
    } & TextEvent)
  | ({
      type: "reasoning";
    } & TextEvent)
  | ({
      type: "call";
    } & CallEvent)
  | ({
      type: "answer-end";
    } & AnswerEndEvent);

/** What a follower has found. */
export interface Followed {
  /** A live writer is at work. While none is, a look finds nothing unless the log or the value `live` has changed. */
  answering: boolean;
  /** For the next look. Opaque, and good only for the release that gave it. */
  cursor: any;
  /** Each is a `FollowEvent`. */
  events: FollowEvent[];
  /** How long to wait before the next look. 0 if there is more already. */
  waitMs: number;
}

/** The outcome of `fork`. */
export interface Forked {
  /** Where the copy lives. */
  address: Address;
  /** The copy's last entry. */
  seq: number;
}

/** The outcome of `findAnswer`. */
export interface FoundAnswer {
  /** The `seq` of the log's last entry. */
  head: number;
  /** The `seq` that the answer began after. Null if none is under way. */
  since: number | null;
}

/** The outcome of `find`. */
export interface FoundEntry {
  /** Its value, if it is a custom entry. */
  data?: any;
  /** Null if no entry has the id. */
  seq: number | null;
}

/**
 * What went to the provider.
 *
 * - `passed`: The request as it came. It is no part of a conversation that Turnlog can keep.
 * - `unchanged`: The request as it came.
 * - `repaired`: The client's messages, with those repaired that the provider would refuse.
 * - `fitted`: The log's messages, with its masks, its compaction and what refusals have taught it.
 * - `failed`: The request as it came, because Turnlog could not make one.
 */
export type Handling = "passed" | "unchanged" | "repaired" | "fitted" | "failed";

/** What an input holds, with all of its branches, sub-agents and compacted history. */
export interface ImportCounts {
  /** The assistant's messages. */
  assistantMessages: number;
  /** Places where the conversation went back to an earlier point. */
  branches: number;
  /** Summaries that stand for older messages. */
  compactions: number;
  /** Responses that were aborted, or ended in an error. */
  failedResponses: number;
  /** Images, in messages and in results. */
  images: number;
  /** Results that have no call. */
  orphanResults: number;
  /** Blocks of reasoning. */
  thinkingBlocks: number;
  /** Calls of tools. */
  toolCalls: number;
  /** Results of tools. */
  toolResults: number;
  /** Calls that have no result. */
  unansweredCalls: number;
  /** The user's messages. Tool results are not among them. */
  userMessages: number;
}

/**
 * A kind of input that `import` reads. docs/import.md describes each.
 *
 * - `pi`: A session file of pi.
 * - `claude-code`: A session file of Claude Code.
 * - `claude-stream-json`: The output of Claude Code with `--output-format stream-json`.
 * - `codex`: A rollout of Codex.
 * - `gemini-cli`: A chat of Gemini CLI.
 * - `messages`: A list of messages in any dialect, or one message a line.
 * - `request`: A request's body in any dialect.
 * - `turnlog`: What `export` wrote.
 * - `turnlog-log`: A log file of the file store.
 * - `cline`: The history of a task of Cline.
 * - `opencode`: What `opencode export` prints.
 */
export type ImportFormat =
  | "pi"
  | "claude-code"
  | "claude-stream-json"
  | "codex"
  | "gemini-cli"
  | "messages"
  | "request"
  | "turnlog"
  | "turnlog-log"
  | "cline"
  | "opencode";

/** The outcome of `import`. docs/import.md describes the formats and the counts. */
export interface Imported {
  /** The messages, compactions, branches and kept lines that this run wrote, in all sessions. */
  added: number;
  /** The session of the input's main conversation. */
  address: Address;
  /** The sessions made for the sub-agents and the further conversations that the input held. */
  children: Address[];
  /** What the whole input holds. */
  counts: Record<string, number>;
  /** The first of the places that could not be read. */
  damage: Damage[];
  /** How many there were in all. */
  damaged: number;
  /** What the input was taken for. */
  format: string;
  /** The records that are no messages, by kind. */
  kept: {
    [k: string]: number;
  };
  /** What is unusual in the input, but no damage. */
  notes: Damage[];
}

/** How to start the agent's process. */
export interface Launch {
  /**
   * The program and its arguments. Start it with no shell.
   *
   * @minItems 1
   */
  command: [string, ...string[]];
  /** Whether the command has the agent's read-only flags. */
  readOnly: boolean;
  /** Why the offered id is not used. */
  refused: ResumeRefusal | null;
  /** The session that it resumes. */
  resume: string | null;
  /** Write this to its standard input, and close that. */
  stdin: string;
}

/** One thing that a refusal has taught. */
export interface LearntRemedy {
  /** As it is stored. See docs/format.md. */
  body: any;
  /** What it does, in words. */
  message: string;
  /** The model that it holds for. Null if it holds for all. */
  model: string | null;
  /** Its entry. */
  seq: number;
}

/** A session of an agent's, as the ledger holds it. */
export interface LedgerSession {
  /** The agent's name. */
  agent: string;
  /** The id that the agent gave the session. */
  id: string;
  /** Whether its last run was read-only. */
  readOnly?: boolean | undefined;
}

/** A page of sessions, newest first. */
export interface Listing {
  /** Pass it on for the next page. Null if there is none. */
  cursor: string | null;
  /** How many of this page's sessions are left out, because their cards cannot be read. They still open. */
  damaged: number;
  /** The sessions on this page. */
  sessions: SessionCard[];
}

/** Where a message lies. It has one of the two fields. */
export interface Location {
  /** The line, in any other input. */
  line?: number;
  /** The entry, in a session or in one of Turnlog's own files. */
  seq?: number;
}

/** What a `mask` entry changed. */
export interface MaskChange {
  /** The messages that lost the middle of a long part. */
  clipped: number[];
  /** True if it was made early, because the model had not answered for `idleMs`. */
  idle?: boolean;
  /** The messages whose tool output or media became stubs. */
  masked: number[];
  /** The entry that records it. */
  seq: number;
  /** The size of the request after it. */
  tokensAfter: number;
  /** The size of the request before it. */
  tokensBefore: number;
}

/**
 * Why a request read less from the cache than it could have.
 *
 * - `system`: The system prompt changed.
 * - `tools`: The tools changed.
 * - `model`: It went to another model.
 * - `compaction`: A summary or a digest replaced older messages.
 * - `mask`: Stubs replaced older output.
 * - `idle`: It came after the cache had expired.
 * - `unknown`: The log holds nothing that explains it.
 */
export type MissCause = "system" | "tools" | "model" | "compaction" | "mask" | "idle" | "unknown";

/** A message for the model, with its entry. */
export interface ModelMessage {
  dialect: Dialect;
  message: any;
  /** Null unless the message is as it was stored. */
  meta: any;
  /** What to send in its place. */
  repaired?: any;
  role: Role;
  seq: number;
}

/** Messages for the model, oldest first. */
export interface ModelMessages {
  /** The `seq` of the log's last entry. */
  head: number;
  messages: ModelMessage[];
}

/** One repair, and the places that need it. */
export interface NeededRepair {
  /** The first 200 of its places. */
  at: Location[];
  /** How often it is needed. */
  count: number;
  /** Its kind, as in docs/providers.md. */
  kind: string;
  /** What is wrong, and what is sent instead. */
  message: string;
  /** The provider's rule behind it. Empty if the dialect has no numbered rule for it. */
  rule: string;
}

/** A session that could not be copied. */
export interface NotCopied {
  /** Where it is stored. */
  address: Address;
  /** The cause and the remedy. */
  message: string;
}

/** The lines of one section that found no room. */
export interface OmittedLines {
  /** How many there are. */
  count: number;
  /** The `seq` of the oldest. */
  from: number;
  /** The `seq` of the newest. */
  to: number;
}

/** What `open` found. */
export interface Opened {
  /** Where the session lives. */
  address: Address;
  /** Whether this opening created it. */
  created: boolean;
  /** What could not be read. The session goes on without it. */
  damage: Damage[];
  /** Differs if the session is deleted and made again. */
  logId: string;
  /** The log's last entry. */
  seq: number;
  /** The settings in force. */
  settings: Settings;
}

/** One fact of a payload, with the entry that it comes from. */
export interface PayloadLine {
  /** How a call ended, or `system` for a system message. */
  outcome?: string;
  /** The entry that it comes from. */
  seq: number;
  /** One line, with no control characters or base64. */
  text: string;
}

/** A call that has no result yet. An `interrupted` one may have taken effect. */
export interface PendingCall {
  /** The model goes on without the result, so the call stays open until it is answered. */
  async?: boolean;
  /** The program that made the call, as the provider names it. Absent if the model made it directly. */
  caller?: any;
  /** The call's id. */
  id: string;
  /** The arguments, as the tool's validator gave them if it has one. */
  input: any;
  /** The tool's name. */
  name: string;
  /** The OpenAI namespace that the tool is a member of. */
  namespace?: string;
  /** Where it stands. */
  state: CallState;
  /** The Anthropic toolset that the tool is a member of, such as `browser`. */
  toolset?: string;
}

/** A pinned part of a message, or a pinned passage of one. */
export interface PinnedPart {
  /** The part's place in it, from 0. */
  part: number;
  /** The message. */
  seq: number;
  /** The passage. Absent if the whole part is pinned. */
  text?: string;
}

/** A sub-agent's result in the inbox. */
export interface PostedResult {
  /** The entry that holds it. */
  seq: number;
  /** How that ended. */
  status: Status;
  /** Who reports. */
  subagent: string;
  /** What it was asked to do. */
  task: string;
  /** Its answer. */
  text: string;
}

/** Whether a request extends the last one. If not: where, why and by which entry. */
export interface PrefixReport {
  /** The first place that differs, such as `messages[4]` or `tools[1].description`. */
  at?: string;
  /**
   * The kind of change, such as `compaction`, `mask`, `idle`, `settings`, `rewind`, `redaction`, `once` or `trial`.
   */
  reason?: string;
  /** The entry that records the change. */
  seq?: number;
  /** True if it begins with all of the last request. */
  stable: boolean;
}

/** The next request for a provider: valid, and within the window. Changing it does not change the session. */
export type PreparedRequest = RequestInfo;

/** How far an import or a check has come. */
export interface ProgressEvent {
  /** The bytes of the input that have been read. */
  bytes: number;
  /** The entries that have been written. */
  entries: number;
  /** The line that it has come to. */
  lines: number;
}

/** What a request for one provider would take. */
export interface ProviderCheck {
  /** The provider's dialect. */
  dialect: Exclude<Dialect, "bedrock-converse">;
  /** Why no request could be made at all. */
  error?: string;
  /** The model whose rules were applied. */
  model: string;
  /** The conversation is in this dialect, so its repairs are no part of a translation. */
  own: boolean;
  /** Each repair once, with how often it is needed and the first of its places. */
  repairs: NeededRepair[];
}

/** The outcome of `prune` and `deleteAll`. */
export interface Pruned {
  /** The sessions that went, or in a dry run would go. Children come before their parents. */
  addresses: Address[];
  /** How many stay because their cards cannot be read. */
  damaged: number;
  /** Those that are old enough, and stay because a descendant does. */
  kept: Address[];
}

/** The outcome of `publish`. */
export interface Published {
  waitMs: number;
  /** Opaque. */
  writer: any;
}

/**
 * What a request is for.
 *
 * - `turn`: The conversation, or a side question.
 * - `summary`: A summary for a compaction.
 */
export type Purpose = "turn" | "summary";

/** The outcome of `reconcile`. */
export interface Reconciled {
  /** False if it takes the whole list to tell what is new, so that nothing was written. */
  applied: boolean;
}

/** What a piece of the agent's output held. */
export interface RecordedOutput {
  /** What to show a person who watches the run. */
  progress: RunProgress[];
  /** The output has just shown the session's id: `remember` it now. */
  started: LedgerSession | null;
  /** Pass it to the run's next step. */
  state: any;
}

/** What a provider's error meant, and whether to prepare and send again. */
export interface Recovery {
  /** Why the provider refused. */
  kind: RefusalKind;
  /** Whether a new request may succeed: a remedy was recorded, or the fault may pass. */
  retry: boolean;
  /** How long the provider asks you to wait first. */
  retryAfterMs?: number;
}

/** The outcome of `redact`. */
export interface Redacted {
  /** The `seq` of each entry that changed. */
  entries: number[];
  /** The entries that still have the text, in an id, a tool's name or the address. Absent if there is none. */
  kept?: number[];
}

/** What a redaction changed in one session. */
export interface RedactedSession {
  /** Where it is stored. */
  address: Address;
  /** The `seq` of each entry that changed. */
  entries: number[];
  /** The entries that still have the text, in an id, a tool's name or the address. Absent if there is none. */
  kept?: number[];
}

/** The outcome of a redaction across sessions. */
export interface RedactedSessions {
  /** How many sessions the scope has. */
  searched: number;
  /** The sessions that held the text. */
  sessions: RedactedSession[];
}

/**
 * Why a provider refused a request.
 *
 * - `too_many_tokens`: It does not fit the window.
 * - `too_many_bytes`: Its body is too large, or has too many images.
 * - `refused_item`: The provider does not take some part of a message.
 * - `throttled`: There were too many requests.
 * - `other`: Anything else.
 */
export type RefusalKind = "too_many_tokens" | "too_many_bytes" | "refused_item" | "throttled" | "other";

/** The outcome of `reindex`. */
export interface Reindexed {
  /** How many sessions it has indexed. */
  sessions: number;
}

/** What became of a relayed request. */
export interface Relayed {
  handling: Handling;
  /** The index of the response that the client gets. */
  response?: number;
  /** The conversation's thread. */
  thread?: string;
}

/** Some of what a session has learnt. */
export interface Remedies {
  /** The oldest first. */
  remedies: LearntRemedy[];
}

/** The outcome of `agentRemember`. */
export interface Remembered {
  /** Keep it in place of the earlier text. */
  ledger: string;
}

/** One change made to a request so that the provider accepts it. */
export interface Repair {
  /** What was changed. */
  kind: string;
  /** The change in words. */
  message: string;
  /** The provider's rule, as named in docs/providers.md. Empty where the dialect has no numbered rule for it. */
  rule: string;
  /** The entry that was changed, or 0 for the system prompt and the tools. */
  seq: number;
}

/** How a request to a model ended. */
export interface RequestEndEvent {
  /** Its wire format. */
  dialect: Dialect;
  /** If it failed, one word: the provider's code, or else the status, the class of what was thrown, or `other`. */
  error?: string;
  /** That of its start. */
  id: string;
  /** The model that it asked for. */
  model: string;
  /** Why it was made. */
  purpose: RequestPurpose;
  /** The model that answered, if the provider named it. */
  responseModel?: string;
  /** The HTTP status of a refusal. */
  status?: number;
  /** Why it ended. */
  stop: Stop;
  /** What the provider counted, even of an answer that did not end. */
  usage?: Usage;
}

/** All that a request says of itself besides its body. */
export interface RequestInfo {
  /** Opaque JSON that ties a response to this request, in any process. */
  basis?: any;
  /** The wire format of its body. */
  dialect: Dialect;
  /** Everything but the key. */
  headers: {
    [k: string]: string;
  };
  /** The model that it is for. */
  model: string;
  /** The endpoint, to follow the provider's origin. */
  path: string;
  /** A summary request comes from compaction. Its answer is not part of the conversation. */
  purpose: Purpose;
  /** How it differs from the log. A request for `countTokens` has no report. */
  report: RequestReport;
  /** The size of the prompt: the provider's last count, plus an estimate for what came since. */
  tokens: number;
  /** The window that it was fitted to. A request for `countTokens` has not been fitted, and has none. */
  window: number;
}

/**
 * Why a model was called.
 *
 * - `turn`: The conversation.
 * - `aside`: A side question.
 * - `summary`: A summary for a compaction.
 */
export type RequestPurpose = "turn" | "aside" | "summary";

/** How a request differs from the log. */
export interface RequestReport {
  /** What became of each entry. */
  coverage: Coverage[];
  /** What could not be read, and is left out. */
  damage: Damage[];
  /** Whether the request extends the last one, as the provider's cache needs. */
  prefix: PrefixReport;
  /** What was changed to obey the provider's rules. The log itself is never edited. */
  repairs: Repair[];
}

/** A request that is about to go to a model. */
export interface RequestStartEvent {
  /** Its wire format. */
  dialect: Dialect;
  /** Its end has the same, and no other event of any session does. */
  id: string;
  /** The model that it asks for. */
  model: string;
  /** Why it is made. */
  purpose: RequestPurpose;
}

/**
 * Why an offered id is not used.
 *
 * - `invalid_id`: It does not have the shape of an id.
 * - `not_in_ledger`: This machine did not start that session.
 * - `other_agent`: The session is another agent's.
 * - `cannot_resume`: The agent's template has no `resume`.
 * - `still_running`: The session's agent has not ended yet.
 * - `empty_prompt`: There is nothing to tell the session.
 */
export type ResumeRefusal =
  | "invalid_id"
  | "not_in_ledger"
  | "other_agent"
  | "cannot_resume"
  | "still_running"
  | "empty_prompt";

/** One row of the transcript. `role`, `dialect` and `message` are null unless it is a message or an aside. */
export interface Row {
  /** `amend` has changed it. */
  amended?: true;
  /** The index of the side question. */
  aside?: number;
  /** "user", if the model is not sent it. */
  audience?: "user";
  /** The calls that the response made. */
  calls?: RowCall[];
  /** The message's dialect. */
  dialect: Exclude<Dialect, "bedrock-converse"> | null;
  /** What the tool gave for the transcript alone. */
  display?: any;
  /** The caller's id, or one that Turnlog made. */
  id: string;
  /** What it shows. */
  kind: RowKind;
  /** Its request was rewound, or answered already, so the model is not sent it. */
  leftOut?: true;
  /** As it was appended. */
  message: any;
  /** What `append` was given, or a compaction's figures. */
  meta: any;
  /** The model that wrote the response. */
  model?: string;
  /** How the call ended that this is the result of. */
  outcome?: ToolOutcome;
  /** What is pinned of it, if it is pinned in part. */
  pinnedParts?: PinnedPart[];
  /** Who the message is from. */
  role: Role | null;
  /** Its entry. */
  seq: number;
  /** Why the response ended. */
  stop?: Stop;
  /** Its words, with any amendments. */
  text: string;
  /** Milliseconds since 1970. */
  time: number;
  /** The index of its turn. */
  turn?: number;
  /** What the response was billed for. */
  usage?: Usage;
  /**
   * The `seq`s of the alternatives that regenerations and edits have left at this place, oldest first, with its own
   * among them. Absent if there is no other. `switchTo` takes one.
   */
  versions?: number[];
}

/** A call in the transcript. */
export interface RowCall {
  /** The call's id. */
  id: string;
  /** The arguments. */
  input: any;
  /** The tool's name. */
  name: string;
  /** Null while it has none. */
  result: RowResult | null;
}

/**
 * What a row of the transcript shows.
 *
 * - `message`: A message of the conversation.
 * - `aside`: A side question, or its answer.
 * - `compaction`: The summary that stands for older messages.
 * - `damaged`: An entry that could not be read.
 */
export type RowKind = "message" | "aside" | "compaction" | "damaged";

/** A result, joined to its call. */
export interface RowResult {
  /** What the tool gave for the transcript alone. */
  display?: any;
  /** The outcome is not a success. */
  isError: boolean;
  /** How the call ended. */
  outcome: ToolOutcome;
  /** Its own row. */
  seq: number;
  /** What the model is told. */
  text: string;
}

/** Something that an agent has said or done. */
export type RunProgress =
  | {
      /** Its words. */
      text: string;
      type: "text";
    }
  | {
      /** Whole lines of its output. */
      text: string;
      type: "output";
    }
  | {
      /** The call's input. */
      input: any;
      /** The tool's name. */
      name: string;
      type: "call";
    };

/** An entry that matches. */
export interface SearchHit {
  /** One line around the match, or around the best passage. */
  excerpt: string;
  /** Where that lies in the text that `read` gives. */
  offset: number;
  /** A message's role, or `summary`, `subagent`, `custom` or `amendment`. */
  role: string;
  /** The entry. If an amendment matches, this is the entry that it amends. */
  seq: number;
}

/** Matches in the whole log: newest first, or best first if the search is ranked. */
export interface SearchResult {
  /** Pass it on for the next page. Null if there is none, as always in a ranked search. */
  before: number | null;
  /** One for each entry that matches. */
  hits: SearchHit[];
}

/** What a listing shows of one session. */
export interface SessionCard {
  /** Where it is stored. */
  address: Address;
  /** When the conversation began. An import or a fork has the time of its original. */
  createdAt: number;
  /**
   * The time of its last message, which nothing else moves. With no message yet, that of its last custom entry, or
   * else `createdAt`.
   */
  lastMessageAt: number;
  /** What `setMeta` last set. Empty if it never has. */
  meta: {
    [k: string]: any;
  };
  /** The session that started it as a sub-agent. */
  parent?: Address;
  /** When it was last written to, in milliseconds since 1970. */
  time: number;
  /** Null if it has none. */
  title: string | null;
}

/** The outcome of `meta`. */
export interface SessionMeta {
  /** Empty if none was set. */
  meta: {
    [k: string]: any;
  };
}

/** A message of a chat's list, and its first entry. */
export interface SharedMessage {
  index: number;
  seq: number;
}

/** A run that is ready for its process. */
export interface StartedRun {
  /**
   * The program and its arguments. Start it with no shell.
   *
   * @minItems 1
   */
  command: [string, ...string[]];
  /** Whether the command has the agent's read-only flags. */
  readOnly: boolean;
  /** Why the offered id is not used. */
  refused: ResumeRefusal | null;
  /** The session that it resumes. */
  resume: string | null;
  /** Pass it to the run's next step. */
  state: any;
  /** Write this to its standard input, and close that. */
  stdin: string;
}

/** A session in figures. */
export interface Stats {
  /** Where it lives. */
  address: Address;
  /** How many times it has been compacted. */
  compactions: number;
  /** What could not be read. */
  damage: Damage[];
  /** How many entries the log has. */
  entries: number;
  /** How many sub-agent results are pending. */
  inbox: number;
  /** What is pinned of other messages. */
  pinnedParts?: PinnedPart[];
  /** The `seq` of each message that is pinned whole. */
  pins: number[];
  /** How many rows the transcript has. */
  rows: number;
  /** The settings in force. */
  settings: Settings;
  /** As `setTitle` gave it. */
  title: string | null;
  /** The size of the next request. Null if none can be made yet. */
  tokens: number | null;
  /** The index of the last turn. */
  turn: number;
  /** The last turn has not ended. */
  turnOpen: boolean;
  /** The window that requests are fitted to. Null if it is not known. */
  window: number | null;
}

/** A response, once it is stored. */
export interface Step {
  /** With the option `admit`: what was decided about each of `calls`, in their order. */
  admissions?: Admission[];
  /** Without any that the output limit or an abort cut off. */
  calls: ToolCall[];
  /** Its request was rewound, or answered already, so the model will not be sent it. */
  leftOut: boolean;
  /** Its last entry. Null if it was aborted before it said anything. */
  seq: number | null;
  /** Why it ended. */
  stop: Stop;
  /** What the model said, without its reasoning. */
  text: string;
  /** The index of its turn. */
  turn: number;
  /** Null if the provider gave no count. */
  usage: Usage | null;
}

/**
 * Why a response ended.
 *
 * - `complete`: The model finished what it had to say.
 * - `calls`: The model waits for the results of its calls.
 * - `length`: The output limit or the window cut it off.
 * - `paused`: The provider paused, and expects the history again as it is.
 * - `refused`: The model or a filter declined to answer.
 * - `aborted`: The caller stopped it.
 * - `error`: The provider failed on the way.
 * - `other`: A reason that Turnlog does not know.
 */
export type Stop = "complete" | "calls" | "length" | "paused" | "refused" | "aborted" | "error" | "other";

/**
 * How a model was shown what it was to summarise.
 *
 * - `extension`: As the session's last request plus one instruction, which the provider's cache serves.
 * - `transcript`: As plain text, in a request of its own.
 */
export type SummaryForm = "extension" | "transcript";

/** One request for a summary, whether or not its answer was used. */
export interface SummaryRequest {
  /** What it held. */
  form: SummaryForm;
  /** The model that it was for. */
  model: string;
  /** Its size by Turnlog's estimate. */
  tokens: number;
  /** The provider's count, if the summariser returned a response that had one. */
  usage?: Usage;
}

/** The outcome of `suspend`. */
export interface Suspended {
  /** Opaque, and good only for the release that gave it. */
  state: any;
}

/**
 * What `sync` did to the conversation.
 *
 * - `none`: The log had it all.
 * - `appended`: Messages were added at its end.
 * - `rewound`: Its last messages were undone, and any new ones added.
 * - `replaced`: The client has dropped or summarised older messages, which a compaction now records.
 */
export type SyncChange = "none" | "appended" | "rewound" | "replaced";

/** The outcome of `sync`. */
export interface Synced {
  /** What was done. */
  change: SyncChange;
  /** The log's last entry. */
  seq: number;
}

/** An entry that matches, in one of a tenant's sessions. */
export interface TenantHit {
  /** The session. */
  address: Address;
  /** One line around the best passage. */
  excerpt: string;
  /** A message's role, or `summary`, `subagent`, `custom` or `amendment`. */
  role: string;
  /** The entry. If an amendment matches, this is the entry that it amends. */
  seq: number;
}

/** Matches in a tenant's sessions. */
export interface TenantHits {
  /** The best first. */
  hits: TenantHit[];
}

/** The outcome of `tenants`. */
export interface Tenants {
  /** In order. Null comes first, and stands for the sessions that have no tenant. */
  tenants: (string | null)[];
}

/** A piece of a response. */
export interface TextEvent {
  /** It follows the piece before it with nothing between. */
  text: string;
}

/** A model's request to run a tool. */
export interface ToolCall {
  /** The model goes on without the result, so the call stays open until it is answered. */
  async?: boolean;
  /** The program that made the call, as the provider names it. Absent if the model made it directly. */
  caller?: any;
  /** The provider's id, or one that Turnlog made where the dialect gives none. */
  id: string;
  /** The arguments. Free text, and arguments that do not parse, are a string. */
  input: any;
  /** The tool's name. */
  name: string;
  /** The OpenAI namespace that the tool is a member of. */
  namespace?: string;
  /** The Anthropic toolset that the tool is a member of, such as `browser`. */
  toolset?: string;
}

/** How a tool's run ended. */
export interface ToolEndEvent {
  /** The call's id. */
  callId: string;
  /** That of its start. */
  id: string;
  /** The tool's name. */
  name: string;
  /** How it ended. */
  outcome: ToolOutcome;
}

/**
 * How a call ended.
 *
 * - `success`: The tool gave a result.
 * - `error`: The tool failed, or said that its result is an error.
 * - `denied`: The policy or a person refused it.
 * - `timeout`: It ran too long, and may have taken effect.
 * - `unknown-tool`: There is no such tool.
 * - `invalid-input`: Its input was not usable, so it was not run.
 * - `not-run`: The conversation moved on before it ran.
 * - `interrupted`: It may or may not have taken effect.
 */
export type ToolOutcome =
  | "success"
  | "error"
  | "denied"
  | "timeout"
  | "unknown-tool"
  | "invalid-input"
  | "not-run"
  | "interrupted";

/** The outcome of `runTools`. */
export interface ToolRun {
  /** In call order. */
  results: CallOutcome[];
  /** The calls that need `approve` or `deny`. */
  waiting: PendingCall[];
}

/** A tool that is about to run. */
export interface ToolStartEvent {
  /** The call's id, which some providers repeat. */
  callId: string;
  /** Its end has the same, and no other event of any session does. */
  id: string;
  /** The tool's name. */
  name: string;
}

/** The outcome of `transact`. */
export interface Transacted {
  /** False if nothing was written, because the log had changed or there are `repeats`. */
  applied: boolean;
  /** With `revise`, the indexes of the changes that are stored already. The others may depend on them. */
  repeats?: number[];
}

/** A page of the transcript. */
export interface Transcript {
  /** Pass it on for the newer page. Null if there is none. */
  after: number | null;
  /** Pass it on for the older page. Null if there is none. */
  before: number | null;
  /** Oldest first. */
  rows: Row[];
  /** How many rows the whole transcript has. */
  total: number;
}

/** Tokens as the provider counted them, in one meaning for all providers. */
export interface Usage {
  /** The part of `input` that was written to the cache, if any was and the provider says. */
  cacheWrite?: number;
  /** The part of `cacheWrite` that is kept for an hour, which costs more. */
  cacheWrite1h?: number;
  /** The part of `input` that was read from the cache. */
  cached?: number;
  /** The whole prompt, cached tokens included. */
  input: number;
  /** Reasoning included. */
  output: number;
  /** The part of `output` that was reasoning, where the provider says. */
  reasoning?: number;
}

/** What the provider counted of some requests. */
export interface UsageFigure {
  /** The part of `input` that was written to the cache. */
  cacheWrite: number;
  /** The part of `input` that was read from the cache. */
  cached: number;
  /** An estimate in US dollars. Absent if any of the requests has no known price. */
  cost?: number;
  /** All tokens of their prompts, `cached` and `cacheWrite` included. */
  input: number;
  /** Reasoning included. */
  output: number;
  /** The part of `output` that was reasoning, where the provider says. */
  reasoning: number;
  /** How many they are. */
  requests: number;
}

/** The requests to one model for one purpose. */
export interface UsageGroup {
  /** The part of `input` that was written to the cache. */
  cacheWrite: number;
  /** The part of `input` that was read from the cache. */
  cached: number;
  /** An estimate in US dollars. Absent if any of the requests has no known price. */
  cost?: number;
  /** All tokens of their prompts, `cached` and `cacheWrite` included. */
  input: number;
  /** As it was asked for. Null if an import does not name it. */
  model: string | null;
  /** Reasoning included. */
  output: number;
  /** What they were for. */
  purpose: RequestPurpose;
  /** The part of `output` that was reasoning, where the provider says. */
  reasoning: number;
  /** How many they are. */
  requests: number;
}

/** All that was billed. docs/cost.md says what counts. */
export interface UsageReport {
  /** How many sessions cannot be read in full, so that the figures may be too low. */
  damaged?: number;
  /** By model, and then by purpose. */
  groups: UsageGroup[];
  /** The sum of the groups. It has a `cost` only if each of them has. */
  total: UsageFigure;
  /** How many more requests were answered, or begun, with no count from the provider. They are in no figure. */
  uncounted?: number;
}

/** A fault that did not fail the call. */
export interface WarningEvent {
  /** What happened, and what was done instead. */
  message: string;
}

/** A durable entry's place in the log. */
export interface Written {
  /** Entries are numbered from 1, with no gaps. */
  seq: number;
}

/** The outcome of a write that an id makes safe to repeat. */
export interface WrittenOnce {
  /** That entry's id. Null only for an empty list. */
  id: string;
  /** The id was there already, so nothing was written. */
  repeated: boolean;
  /** The last entry that it wrote or repeated. */
  seq: number;
}

/** The three parts together are the key: equal threads of different tenants share nothing. */
export interface Address {
  /** Absent means no tenant, never every tenant. */
  tenant?: string | undefined;
  /** The conversation. */
  thread: string;
  /** A group of threads within the tenant. */
  workspace?: string | undefined;
}

/** An address as a caller gives it: `{ tenant?, workspace?, thread }`, or a string, which is a thread. */
export type AddressInput = Address | string;

/** Applies the policy to a call that you run yourself, and records the decision. */
export interface Admit {
  /** The call's id. */
  callId: string;
  /** The call's input, which does so too. */
  input?: unknown;
  /** The tool's name, which tells apart calls that share an id. */
  name?: string | undefined;
}

/** An agent as a caller gives it: the name of a built-in one (`claude`, `codex` or `pi`), or a template. */
export type AgentInput = string | AgentTemplate;

/**
 * What an agent program prints.
 *
 * - `claude`: The events of `claude --output-format stream-json`.
 * - `codex`: The events of `codex exec --json`.
 * - `pi`: The events of `pi --mode json`.
 * - `text`: The whole output is the answer.
 */
export type AgentStream = "claude" | "codex" | "pi" | "text";

/** How to start an agent. The command line is `command`, `args`, the flags, the permissions, `resume`, `prompt`. */
export interface AgentTemplate {
  /** More arguments. */
  args?: readonly string[] | undefined;
  /** The program and its first arguments. */
  command?: readonly string[] | undefined;
  /** The field of its JSON lines that holds the session's id, if `stream` does not say. */
  idField?: string | undefined;
  /** With the name of a built-in agent, the other fields replace that agent's own. */
  name: string;
  /** Passed on every run that is not read-only. */
  permissions?: readonly string[] | undefined;
  /** Replaces the first word of `command`. */
  program?: string | undefined;
  /** The last arguments. Unless one of them is `{prompt}`, the prompt goes to standard input. */
  prompt?: readonly string[] | undefined;
  /** Passed on every run that is read-only. Without them such a run is refused. */
  readOnly?: readonly string[] | undefined;
  /** Arguments in which `{id}` stands for the session. Without them the agent cannot resume. */
  resume?: readonly string[] | undefined;
  /** What it prints. With `text`, the default, all of it is the answer. */
  stream?: AgentStream | undefined;
}

/** Changes what the transcript shows of a message. The model's view stays as it is. */
export interface Amend {
  /** Text to add. */
  append?: string | undefined;
  /** A message to show instead. */
  message?: unknown;
  /** JSON to show in place of the row's `meta`. */
  meta?: unknown;
  /** Text to show instead. */
  replace?: string | undefined;
  /** The row to change. */
  target: EntryName;
}

/** Adds a message, or a list of them as one write. */
export interface Append {
  /** Only the model, or only the transcript. Both by default. */
  audience?: Audience | undefined;
  /** The messages' dialect, if it is not the session's. */
  dialect?: Dialect | undefined;
  /** If the last message is the same user message, this one replaces it. */
  dropTrailingDuplicate?: boolean | undefined;
  /**
   * Makes a retry safe: the same id with the same content changes nothing, and with other content is `id_conflict`.
   */
  id?: string | undefined;
  /** A message in the provider's own form, or a list of them. */
  messages: unknown;
  /** Any JSON. It is shown in the transcript and never sent. */
  meta?: unknown;
  /** Stays in every request, word for word. */
  pinned?: boolean | undefined;
  /** Pins only these parts of the one message, by their places in it, from 0. */
  pinnedParts?: readonly number[] | undefined;
  /** Pins only this passage, which the one message must have to the character. */
  pinnedText?: string | undefined;
}

/** Stores JSON of your own under a name. Neither the model nor the transcript shows it. */
export interface AppendCustom {
  /** Any JSON. */
  data?: unknown;
  /**
   * Makes a retry safe: the same id with the same content changes nothing, and with other content is `id_conflict`.
   */
  id?: string | undefined;
  /** What kind of value it is. `entries` can select by it. */
  name: string;
}

/** Stores a provider's whole response, with its usage and stop reason. */
export interface AppendResponse {
  /** Also does `admit` for each call, and gives the decisions as `admissions`. All that it allows count as started. */
  admit?: boolean | undefined;
  /**
   * The `basis` of the request that it answers. By default that is this handle's last. A response that is given
   * again with the same `basis` is stored and billed once.
   */
  basis?: unknown;
  /** As the provider or its SDK gave it. */
  response: unknown;
}

/** Answers a call that you ran yourself. */
export interface AppendToolResult {
  /** The call's id. */
  callId: string;
  /** Text, a list of the dialect's content parts, or any other JSON. */
  content?: unknown;
  /** Stays with the result in the transcript, and is not sent. */
  display?: unknown;
  /** The call's input, which does so too. */
  input?: unknown;
  /** Tells the model that the tool failed. */
  isError?: boolean | undefined;
  /** The tool's name, which tells apart calls that share an id. */
  name?: string | undefined;
}

/** Lets one waiting call run, once. */
export interface Approve {
  /** The call's id. */
  callId: string;
  /** The call's input, which does so too. */
  input?: unknown;
  /** The tool's name, which tells apart calls that share an id. */
  name?: string | undefined;
  /** Kept in the log. */
  reason?: string | undefined;
}

/**
 * Asks a side question. It sees the context and shows in the transcript, but never enters the context.
 *
 * The settings given here hold for this question alone.
 */
export interface Aside {
  /**
   * Text or content parts for this request alone, such as retrieved passages. They follow the history, count
   * against the window, and are not stored.
   */
  context?: readonly unknown[] | undefined;
  /** The dialect to switch to. */
  dialect?: Dialect | undefined;
  /** Further fields of the request's body, as an object. */
  extra?: object | undefined;
  /** The most tokens that the response may have. */
  maxOutput?: number | undefined;
  /** The model to switch to. */
  model?: string | undefined;
  /** Settings for this request alone. */
  once?: Once | undefined;
  /** The question. */
  text: string;
  /** The model's window, in tokens. */
  window?: number | undefined;
}

/**
 * Who sees a message that is not for both.
 *
 * - `model`: The model alone: it is sent, and is no row of the transcript.
 * - `user`: The user alone: it is in the transcript, and is never sent.
 */
export type Audience = "model" | "user";

/**
 * Gives the head at which an adapter plans a `transact`. The store checks that write, so this may be out of date.
 */
export type Begin = object;

/**
 * Where a model takes Bedrock's cache points.
 *
 * - `anywhere`: In the tools, the system prompt and the messages.
 * - `after-text`: After a text alone.
 * - `never`: Nowhere.
 */
export type CachePoints = "anywhere" | "after-text" | "never";

/**
 * Which call ids a model takes, besides their length.
 *
 * - `any`: Any characters.
 * - `plain`: Letters, digits, `_` and `-`.
 * - `nine`: Exactly nine letters or digits.
 * - `indexed`: `functions.NAME:N`, which Kimi K2 was trained on.
 */
export type CallIds = "any" | "plain" | "nine" | "indexed";

/** A call, or its id. Some providers repeat ids, and then only the call itself names exactly one. */
export type CallName =
  | {
      id: string;
      input?: unknown;
      name?: string | undefined;
    }
  | string;

/** One of `{ dialect, message, id?, audience?, meta? }`, `{ name, data, id? }` and `{ target, meta }`. */
export interface Change {
  audience?: Audience | undefined;
  data?: unknown;
  dialect?: Dialect | undefined;
  /** The caller's own id for an entry. */
  id?: string | undefined;
  message?: unknown;
  meta?: unknown;
  name?: string | undefined;
  target?: EntryName | undefined;
}

/** A message of a chat, in outline. */
export interface ChatMessage {
  id: string;
  /**
   * Its text and calls, and its files if `messageId` names it. A reply has a message for each step, and then one
   * with the decisions and the results of its last step. Inputs and outputs may be empty.
   */
  messages: readonly unknown[];
  role: Role;
}

/** Says what is damaged, and what each provider would refuse. It stores nothing. */
export interface CheckTranscript {
  /** The stored session to check. Without it the command's input is checked, which needs no store. */
  address?: AddressInput | undefined;
  /** The dialect of a list of messages, where it cannot be told from them. */
  dialect?: Dialect | undefined;
}

/** Frees the session's memory. Commands that began before it finish first, and closing twice is no error. */
export type Close = object;

/** Compacts now, whether or not that is due. */
export interface Compact {
  /** Added to the summary request, after those of the `compaction` setting. */
  instructions?: string | undefined;
}

/** When and how old turns are replaced. Sizes scale with the window unless they are set. See docs/compaction.md. */
export interface CompactionSettings {
  /** The share at which a model summary starts in the background, or false for never. */
  background?: number | false;
  /** A single message above this size keeps only its head and tail. */
  clipTokens?: number;
  /**
   * How long the provider keeps its cache. After so long without a response, the next request is masked or compacted
   * early, since that loses no cache. Off unless it is set.
   */
  idleMs?: number;
  /** Added to every summary request. */
  instructions?: string;
  /** The newest messages, kept word for word. */
  keepTokens?: number;
  /** Whether old tool output becomes stubs before anything is summarised. */
  mask?: boolean;
  /** What code computes from the log: the user's words, files, commands, failures, to-dos. */
  payloadTokens?: number;
  /** The model that summary requests are made for. With false, the function given to `send` is never used for them. */
  summarizer?: boolean | Summarizer;
  /** The model's summary. */
  summaryTokens?: number;
  /** The share of the window, less the output reserve, at which to compact. */
  threshold?: number;
  /** How long to wait for a summary before the local digest stands in. */
  timeoutMs?: number;
  /** For each of your tools, the input fields that name what it reads, changes or runs, or that hold to-dos. */
  tools?: {
    [k: string]: ToolHint;
  };
}

/** Changes settings on an open session. If any is refused, nothing changes. */
export interface Configure {
  /** The settings to change. Those that are left out stay as they were. */
  settings: Settings;
}

/**
 * Copies sessions into another store as they are, while both are in use, and reads them back. A second run adds what
 * is new.
 */
export interface CopyStore {
  /** Of what an earlier run copied, compare only each session's last entry. */
  quick?: boolean | undefined;
  /** Only these sessions. Without a scope, those of all tenants are copied. */
  scope?: Scope | undefined;
}

/**
 * Whether a call runs, waits for approval, or is refused.
 *
 * - `allow`: It runs.
 * - `ask`: It waits for `approve` or `deny`.
 * - `deny`: It is refused, and the model is told so.
 */
export type Decision = "allow" | "ask" | "deny";

/** Deletes all sessions of one tenant, or of one of its workspaces. */
export interface DeleteAll {
  /** Only say what would go. */
  dryRun?: boolean | undefined;
  /** Whose sessions. It must name a tenant. */
  scope: Scope;
}

/** Removes a session with its snapshots and media. Handles that have it open then fail with `session_gone`. */
export interface DeleteSession {
  /** The session. Its forks stay. */
  address: AddressInput;
  /** Also delete the sessions of its tenant that have it as their `parent`, and theirs in turn. */
  children?: boolean | undefined;
  /** Only say what would go. */
  dryRun?: boolean | undefined;
}

/** Refuses a waiting call. */
export interface Deny {
  /** The call's id. */
  callId: string;
  /** The call's input, which does so too. */
  input?: unknown;
  /** The tool's name, which tells apart calls that share an id. */
  name?: string | undefined;
  /** The model is told it. */
  reason?: string | undefined;
}

/**
 * A provider's wire format.
 *
 * - `anthropic`: The Messages API.
 * - `openai-chat`: The Chat Completions API, and the many hosts that imitate it.
 * - `openai-responses`: The Responses API.
 * - `gemini`: Google's `generateContent`.
 * - `ai-sdk`: The model messages of Vercel's AI SDK.
 * - `bedrock-converse`: Amazon Bedrock's Converse API.
 */
export type Dialect = "anthropic" | "openai-chat" | "openai-responses" | "gemini" | "ai-sdk" | "bedrock-converse";

/** Takes items off the end of the list and adds others, as one write. */
export interface EditItems {
  /** The items to add. */
  changes?: readonly Change[] | undefined;
  /** Takes off all items, and frees the ids of all operations. */
  clear?: boolean | undefined;
  /** The items to take off. If the list ends otherwise, that is `write_conflict`. */
  expected?: readonly Change[] | undefined;
  /** Begins the names and ids of the custom entries that record operations and clearings. */
  framework: string;
  /** Keeps those that the context holds already out of the transcript, which has them too. */
  hideRepeats?: boolean | undefined;
  /** Makes a retry safe. */
  operation?: ItemOperation | undefined;
  /** Takes off the last item, whatever it is. */
  pop?: boolean | undefined;
}

/** Ends the turn. A response that calls no tool does so by itself. */
export interface EndTurn {
  /** How it ended. By default it is completed. */
  status?: Status | undefined;
}

/** An entry's `seq`, or its id. */
export type EntryName = number | string;

/**
 * Writes the whole log as self-contained JSONL, which `import` reads back.
 *
 * The driver takes the text as the command's output.
 */
export interface ExportSession {
  /** The session. */
  address: AddressInput;
}

/** For adapters: the standing entry that has an id. */
export interface Find {
  id: string;
}

/** Says whether a live answer is under way. If its writer may have died, it watches for a few seconds. */
export type FindAnswer = object;

/** Ends a run, once its process has ended and all of its output is recorded. */
export interface FinishRun {
  /** The caller stopped the process. */
  cancelled?: boolean | undefined;
  /**
   * Why the process did not start, or the end of its standard error. It explains a failure that the agent's output
   * does not.
   */
  error?: string | undefined;
  /** Null if the process never started, or a signal ended it. It is then not run again. */
  exitCode?: number | undefined;
  /** What the run's last step gave. */
  state: unknown;
}

/** One look at the session, for a follower. `session.follow` runs it again and again. */
export interface Follow {
  /** Only entries with a higher `seq`. By default all. */
  after?: number | undefined;
  /** What the last look gave. It takes the place of `after`. */
  cursor?: unknown;
  /** Gives each entry as `{ type, record }`, with the record as `entries` has it. */
  records?: boolean | undefined;
}

/** Copies the session to a new address. Open that to go on there. */
export interface Fork {
  /** Where the copy is to live. */
  address: AddressInput;
  /** The last entry to copy. By default all are. */
  at?: EntryName | undefined;
}

/** A conversation that a harness keeps elsewhere. */
export interface History {
  /** A list of messages, oldest first. */
  messages?: readonly unknown[] | undefined;
}

/**
 * What kind of entry a hit is.
 *
 * - `system`: The harness's instructions.
 * - `user`: The user's message.
 * - `assistant`: The model's message.
 * - `tool`: Results of tools.
 * - `summary`: A summary that came with an import.
 * - `subagent`: A sub-agent's result.
 * - `custom`: A custom entry.
 * - `amendment`: A change to what the transcript shows of a message.
 */
export type HitRole = "system" | "user" | "assistant" | "tool" | "summary" | "subagent" | "custom" | "amendment";

/**
 * The providers' ways to count an image.
 *
 * - `patches`: Square patches.
 * - `tiles`: Tiles of 512 pixels, after scaling down to 2,048 on the long side and 768 on the short one.
 * - `crops`: Gemini 2's crops of 258 tokens each.
 */
export type ImageFormula = "patches" | "tiles" | "crops";

/** Limits on the longer side of an image, in pixels. */
export interface ImageSides {
  /** With more images than this in a request, `pixelsMaxAmongMany` holds. */
  fewImagesMax: number;
  /** For any image. */
  pixelsMax: number;
  /** For each of many images. */
  pixelsMaxAmongMany: number;
}

/** How the tokens of an image follow from its pixels. */
export interface ImageTokens {
  /** The tokens of an image beside its tiles. */
  base?: number | undefined;
  /** It says which of the other fields count. */
  formula: ImageFormula;
  /** The side of a patch, in pixels. The default is 32. */
  patchSide?: number | undefined;
  /** No more patches than this are counted. */
  patchesMax?: number | undefined;
  /** The tokens of a hundred patches. The default is 100. */
  percent?: number | undefined;
  /** A longer side is scaled down to this before patches are counted. */
  sideMax?: number | undefined;
  /** The tokens of a tile. */
  tile?: number | undefined;
}

/**
 * Reads a transcript of any known format into a session. A second run adds only what is new.
 *
 * The driver supplies the transcript as the command's input.
 */
export interface ImportTranscript {
  /** Where it goes. */
  address: AddressInput;
  /** The dialect of a list of messages, where it cannot be told from them. */
  dialect?: Dialect | undefined;
  /** The session that started this one as a sub-agent. */
  parent?: AddressInput | undefined;
  /**
   * With true, well-known keys and card numbers are replaced before they are stored. It becomes the session's
   * setting, which holds if this is left out.
   */
  secrets?: boolean | undefined;
}

/** Takes every pending result and tells the model of it, in one write, so that each is delivered once. */
export type InboxDeliver = object;

/** The sub-agents' results that have not been delivered. */
export type InboxPending = object;

/** Leaves a sub-agent's result for the session. Posting the same result, or the same `id`, twice changes nothing. */
export interface InboxPost {
  /** By default it is made from the result's content. */
  id?: string | undefined;
  /** How that ended. By default it is completed. */
  status?: Status | undefined;
  /** Who reports. */
  subagent: string;
  /** What it was asked to do. */
  task?: string | undefined;
  /** Its answer. */
  text: string;
}

/** Names an edit. The same id with the same digest changes nothing, and with another is `id_conflict`. */
export interface ItemOperation {
  digest: string;
  id: string;
}

/** The last reply and all that follows it, as a framework's input. Without a reply, all the messages. */
export interface LastStep {
  /** The framework's. */
  dialect: Dialect;
  /** The ids of the approvals that it is to act on. Others are left out, unless they are still open. */
  granted?: readonly unknown[] | undefined;
}

/** How the store of whole histories that you are moving from is used. */
export interface LegacyOptions {
  /** Saves the whole history there at the end of each turn. */
  mirror?: boolean | undefined;
  /** With "legacy", sessions are read from the old store again. */
  read?: LegacySource | undefined;
}

/**
 * Where a session that has a legacy store is read from.
 *
 * - `log`: The log.
 * - `legacy`: The old store.
 */
export type LegacySource = "log" | "legacy";

/** The calls that have no result yet. After a restart, give them to `runTools`. */
export interface ListPending {
  /**
   * For so long after this handle has admitted a call, that is `running`, and is not taken over as `interrupted`.
   * By default it is 0, and over HTTP ten minutes.
   */
  leaseMs?: number | undefined;
}

/** Lists what the session has learnt from refusals. */
export type ListRemedies = object;

/**
 * Lists one tenant's sessions, newest first. It opens only those whose cards an earlier release has left out of date.
 */
export interface ListSessions {
  /** The `cursor` of the page before. */
  cursor?: string | undefined;
  /** The most sessions on one page: 100 by default. */
  limit?: number | undefined;
  /** Only sessions whose meta has each of these fields, with an equal value. Null also matches a missing field. */
  meta?:
    | {
        [k: string]: unknown;
      }
    | undefined;
  /** Only sessions whose `lastMessageAt` is before this time, in milliseconds since 1970. */
  olderThan?: number | undefined;
  /** Only sessions that have no `parent`. */
  roots?: boolean | undefined;
  /** Whose sessions. No tenant means none, never all; no workspace means all of the tenant's. */
  scope?: Scope | undefined;
}

/** Names every tenant that has a session. It is for an operator, so a scoped `Turnlog` refuses it. */
export type ListTenants = object;

/**
 * Which forms the `content` of a chat message may have.
 *
 * - `any`: A string, a list of parts, or `null` beside calls.
 * - `string`: Text is one string, which is empty beside calls.
 * - `not-blank`: Beside calls it is `null`, and never an empty string.
 */
export type MessageContent = "any" | "string" | "not-blank";

/** Settings for one request. None is recorded, so the next request is the session's own again. */
export interface Once {
  /** The provider's wire format. With another than the session's, its `extra`, `profile` and `issuer` do not apply. */
  dialect?: Dialect | undefined;
  /** Merged over the session's `extra`. A field that is `null` is left out of the request. */
  extra?: object | undefined;
  /** In place of the session's, for a backend that cannot read its signed reasoning. */
  issuer?: string | undefined;
  /** The tokens reserved for the response. */
  maxOutput?: number | undefined;
  /** The model's name, as the provider spells it. */
  model?: string | undefined;
  /** In place of the session's, for a model at another host. */
  profile?: ProfileOverrides | undefined;
  /** In place of the session's system prompt. */
  system?: readonly unknown[] | undefined;
  /** Declared in place of the session's tools. `runTools` still runs the session's, and only those. */
  tools?: readonly Tool[] | undefined;
  /** The context window in tokens. */
  window?: number | undefined;
}

/** Opens the session at an address, and records the settings that differ from its own. */
export interface Open {
  /** Where the session lives. An ephemeral one needs no thread. */
  address?: AddressInput | undefined;
  /** With false, an address that holds nothing fails with `session_not_found`. */
  create?: boolean | undefined;
  /** Keeps the session in memory. Nothing is loaded from the store or saved to it. */
  ephemeral?: boolean | undefined;
  /** The conversation so far, for a harness that keeps it elsewhere. The store then holds the settings alone. */
  history?: History | undefined;
  /** Says that the driver holds a store of whole histories. An empty log adopts its history once. */
  legacy?: LegacyOptions | undefined;
  /** The settings to change. Those that are left out stay as they were. */
  settings?: Settings | undefined;
}

/**
 * Which of a target's own call ids it gets back as they are.
 *
 * - `checked`: Those that obey the rules for any id.
 * - `issued`: Also those that this very model has issued.
 * - `any-length`: Also those that came in this dialect, and are only too long.
 */
export type OwnIds = "checked" | "issued" | "any-length";

/** Keeps a message in every request, word for word. With `parts` or `text` it adds only those to what is pinned. */
export interface Pin {
  /** Parts of it, by their places in the message, from 0. */
  parts?: readonly number[] | undefined;
  /** The message. */
  target: EntryName;
  /** A passage, which one of its texts or tool results must have to the character. */
  text?: string | undefined;
}

/**
 * Says what a chat's client asks for with its list. It writes nothing: `transact` does, at the head that came before.
 */
export interface PlanChat {
  dialect: Dialect;
  /** The whole chat, or only its end. */
  list: readonly ChatMessage[];
  /** The request will give a live answer, so its write claims that. */
  live?: boolean | undefined;
  /** The message that is edited, regenerated or continued. */
  messageId?: string | undefined;
  /** The client asks for a reply again. */
  regenerate?: boolean | undefined;
}

/** Gives the command line for a prompt, which resumes the offered session only if the rules allow it. */
export interface PlanLaunch {
  /** The name of a built-in agent, or a template. */
  agent: AgentInput;
  /** More arguments for the agent. */
  flags?: readonly string[] | undefined;
  /** The text that `remember` gave last. Keep it on this machine, where only its user can write. */
  ledger?: string | undefined;
  /** What the agent is asked. */
  prompt: string;
  /** By default, true if the offered session was read-only. */
  readOnly?: boolean | undefined;
  /** The id that is offered. */
  resume?: string | undefined;
  /** The ids of sessions whose agents have not ended yet. They are not resumed. */
  running?: readonly string[] | undefined;
}

/**
 * Makes the next request: repaired, and compacted if it must be.
 *
 * The settings among its options are changed, and recorded, before the request is made. Those in `once` are not.
 */
export interface Prepare {
  /**
   * Text or content parts for this request alone, such as retrieved passages. They follow the history, count
   * against the window, and are not stored.
   */
  context?: readonly unknown[] | undefined;
  /** The provider's wire format, from this request on. */
  dialect?: Dialect | undefined;
  /** Writes nothing and calls no model. */
  dryRun?: boolean | undefined;
  /** Merged into every request of a turn, from this one on. */
  extra?: object | undefined;
  /** The tokens reserved for each response, from this request on. */
  maxOutput?: number | undefined;
  /** The model, from this request on. */
  model?: string | undefined;
  /** Settings for this request alone. */
  once?: Once | undefined;
  /** Results of tools to store first, each as `appendToolResult` takes it. If one is refused, those before it stay. */
  results?: readonly AppendToolResult[] | undefined;
  /** A user message to append first. */
  say?: string | undefined;
  /** The context window in tokens, from this request on. */
  window?: number | undefined;
}

/**
 * Makes the next request for a framework that calls the model itself. The driver's model function only summarises.
 */
export type PrepareStep = Prepare;

/** A model's list prices, in US dollars for a million tokens. */
export interface Prices {
  /** Of input that is written to the cache, if that has a price of its own. */
  cacheWrite?: number | undefined;
  /** Of input that is written to the cache for an hour. By default twice `input`, if there is a `cacheWrite`. */
  cacheWrite1h?: number | undefined;
  /** Of input that is read from the cache, if that has a price of its own. */
  cached?: number | undefined;
  /** Of input that is neither read from the cache nor written to it. */
  input: number;
  /** Of output, reasoning included. */
  output: number;
}

/** Rules to use in place of those that the model's name implies. */
export interface ProfileOverrides {
  /** User and assistant must take turns. */
  alternateRoles?: boolean | undefined;
  /** A request may start with a message that the assistant wrote in this dialect. */
  assistantFirst?: boolean | undefined;
  /** Reasoning is void once anything before it has changed. */
  bindsReasoning?: boolean | undefined;
  /** The largest request, in bytes. */
  bodyBytesMax?: number | undefined;
  /** It reads media from an S3 bucket. */
  bucketMedia?: boolean | undefined;
  /** It takes OpenAI's `prompt_cache_breakpoint`, which a request with `context` needs to find the cache. */
  cacheBreakpoints?: boolean | undefined;
  /** Add cache markers, in a dialect that has them. */
  cacheMarkers?: boolean | undefined;
  /** Where it takes Bedrock's cache points, the user's own included. */
  cachePoints?: CachePoints | undefined;
  /** The longest call id. */
  callIdLengthMax?: number | undefined;
  /** Which call ids it takes. */
  callIds?: CallIds | undefined;
  /** More calls than this are spread over several messages. */
  callsPerMessageMax?: number | undefined;
  /** The ids of Responses items must be unique and well formed. */
  checksItemIds?: boolean | undefined;
  /** It takes the role `developer`. If not, such a message is sent as `system`. */
  developerRole?: boolean | undefined;
  /** A system message may set the effort. */
  effortMessages?: boolean | undefined;
  /** Whose rules to start from, if the model's name does not say. docs/models.md lists the families. */
  family?: string | undefined;
  /** A result may hold files that are no images. If absent, `mediaInResults` decides. */
  filesInResults?: boolean | undefined;
  /** The most files in a request, images aside. */
  filesMax?: number | undefined;
  /** The name in a call is made to fit the rule for the names of tools. */
  fitsCallNames?: boolean | undefined;
  /** Who serves the model, if its name does not say. docs/models.md lists the hosts. */
  host?: string | undefined;
  /** The largest image, in bytes of base64. */
  imageBytesMax?: number | undefined;
  /** The image formats that it reads, such as `png`. */
  imageFormats?: readonly string[] | undefined;
  /** The largest image, in squares of 32 pixels. */
  imagePatchesMax?: number | undefined;
  /** Limits on the longer side of an image. */
  imageSides?: ImageSides | undefined;
  /** How the tokens of an image follow from its pixels. */
  imageTokens?: ImageTokens | undefined;
  /** The most images in a request. 0 for a model that takes none. */
  imagesMax?: number | undefined;
  /** The items of Responses that are not the user's need a `status`. */
  itemStatus?: boolean | undefined;
  /** Reasoning still counts as input after the user's next message. */
  keepsReasoning?: boolean | undefined;
  /** A result may hold media. */
  mediaInResults?: boolean | undefined;
  /** It fetches media from the web. */
  mediaUrls?: boolean | undefined;
  /** Which forms the `content` of a chat message may have. */
  messageContent?: MessageContent | undefined;
  /** Fields that the host refuses in a message or in its parts, such as `name`. They are left out. */
  omitFields?: readonly string[] | undefined;
  /** The most tokens that the model can write. It caps the default of `maxOutput`. */
  outputMax?: number | undefined;
  /** How far the rules for call ids hold for the target's own. */
  ownIds?: OwnIds | undefined;
  /** A result that came in this dialect keeps its media, although a translated one does not. */
  ownMediaInResults?: boolean | undefined;
  /** The tokens of a page of a PDF. */
  pageTokens?: number | undefined;
  /** The most PDF pages in a request. */
  pdfPagesMax?: number | undefined;
  /** A request may end with the assistant. */
  prefill?: boolean | undefined;
  /** It reads files other than images. */
  readsFiles?: boolean | undefined;
  /** What becomes of `reasoning_content` on chat messages. */
  reasoningContent?: ReasoningContent | undefined;
  /** Reasoning may not be the last part of a response. */
  reasoningMustLeadOn?: boolean | undefined;
  /** It takes a cache marker on the request itself. */
  requestMarker?: boolean | undefined;
  /** A result may have Bedrock's field `status`. */
  resultStatus?: boolean | undefined;
  /** The first call of each step needs a thought signature. */
  signedCalls?: boolean | undefined;
  /** Where a system message may stand. */
  systemMessages?: SystemMessages | undefined;
  /** Scales the estimate of a text's tokens. */
  textPercent?: number | undefined;
  /** A message of the assistant's may hold both text and calls. */
  textWithCalls?: boolean | undefined;
  /** The longest name of a tool. */
  toolNameLengthMax?: number | undefined;
  /** Whose rules the schemas of tools are made to obey. */
  toolSchemas?: ToolSchemas | undefined;
  /** The most tools in a request. */
  toolsMax?: number | undefined;
  /** The highest output limit that the SDK sends without a stream. It caps the default of `maxOutput`. */
  unstreamedOutputMax?: number | undefined;
  /** A user message may follow a result. */
  userAfterResult?: boolean | undefined;
  /** It takes Bedrock's video blocks. */
  video?: boolean | undefined;
}

/** Deletes one tenant's sessions whose last message is older than a time. A parent stays while a descendant does. */
export interface Prune {
  /** Only say what would go. */
  dryRun?: boolean | undefined;
  /** A time in milliseconds since 1970, and no duration. It is compared with `lastMessageAt`. */
  olderThan: number;
  /** Whose sessions. No tenant means none, never all; no workspace means all of the tenant's. */
  scope?: Scope | undefined;
}

/** Begins, goes on with or ends a live answer. Run it one at a time, and at least every `waitMs` until the end. */
export interface Publish {
  /** The `basis` of the request that the model has been sent since the last one. */
  basis?: unknown;
  end?: boolean | undefined;
  /** The `text`, `reasoning` and `call` events since then. */
  events?: readonly unknown[] | undefined;
  /**
   * What the last one gave. With none, or one that has ended, the answer is claimed. That is `write_conflict` if
   * another request has it.
   */
  writer?: unknown;
}

/** The requests that read less from the provider's cache than they could have, and why. It reads the whole log. */
export interface ReadCacheReport {
  /** Only responses from this time on, in milliseconds since 1970. */
  since?: number | undefined;
  /** Only responses before this time. */
  until?: number | undefined;
}

/**
 * The messages that the next request is made from: compacted if they must be, but not repaired, and with open calls
 * left open.
 */
export interface ReadContext {
  /** As a list of items, from the provider's last summary on, with the repairs that can be made in place. */
  items?: boolean | undefined;
}

/** The log's own records, rewound ones included, for following a session or reading custom entries back. */
export interface ReadEntries {
  /** Only entries with a higher `seq`. */
  after?: number | undefined;
  /** The most entries in the page. The default is 1,000. A page also ends at 32 MB. */
  limit?: number | undefined;
  /** Only custom entries of this name. */
  name?: string | undefined;
  /** Only entries of this type. */
  type?: string | undefined;
}

/** Reads an entry back as text, a stretch at a time. */
export interface ReadEntry {
  /** The character to start at: a hit's `offset`, or the `next` of the stretch before. */
  offset?: number | undefined;
  /** The entry. */
  seq: number;
}

/** The object that `setMeta` last set. */
export type ReadMeta = object;

/** The session's title, settings and sizes. */
export type ReadStats = object;

/**
 * A page of what the user sees. Compaction removes nothing from it. Without `before` or `after` it is the newest.
 */
export interface ReadTranscript {
  /** Only rows with a higher `seq`. */
  after?: number | undefined;
  /** Only rows with a lower `seq`. */
  before?: number | undefined;
  /** The most rows in the page. The default is 100. A page also ends at 32 MB. */
  limit?: number | undefined;
}

/** The tokens that the session was billed for, and their cost. */
export interface ReadUsage {
  /** Only responses from this time on, in milliseconds since 1970. */
  since?: number | undefined;
  /** Only responses before this time. */
  until?: number | undefined;
}

/**
 * What becomes of the field `reasoning_content` of an assistant's message.
 *
 * - `keep`: It is sent if it is there.
 * - `required`: An empty one is added where it is missing.
 * - `never`: It is left out.
 * - `with-calls`: A space is added where a message has calls and no reasoning.
 */
export type ReasoningContent = "keep" | "required" | "never" | "with-calls";

/** Stores what is new in a list that may also repeat any part of the history, as one write. */
export interface Reconcile {
  dialect: Dialect;
  /** The indexes of the messages that `lastStep` gave. */
  issued?: readonly number[] | undefined;
  messages: readonly unknown[];
  /** Up to the question of its last reply, the list has only words and calls. */
  onlyEnd?: boolean | undefined;
}

/** Records the next piece of an agent's output. */
export interface RecordOutput {
  /** Whole lines of the agent's standard output. */
  output: string;
  /** What the run's last step gave. */
  state: unknown;
}

/**
 * Classifies a provider's error, and records the remedy if there is one.
 *
 * For an error that it does not recognise, the next request tries a remedy, and the response to that records it.
 */
export interface Recover {
  /** The `basis` of the refused request. By default that is the handle's last. */
  basis?: unknown;
  /** What the provider or its SDK threw: `{ status?, headers?, body?, message? }`, the error's body, or its text. */
  error: unknown;
}

/** Erases a text, or one entry's content, from all that the store holds of a session. It cannot be undone. */
export interface Redact {
  /** In place of `text`, the entry whose content is to go. It may have been rewound. */
  target?: EntryName | undefined;
  /** What to erase, in the same case: at least 6 bytes. It is found however it is escaped. */
  text?: string | undefined;
  /** What stands in its place: `[redacted]` by default, and at most 100 bytes. */
  with?: string | undefined;
}

/** Erases a text from every session of one tenant, and so from forks and children too. It cannot be undone. */
export interface RedactAll {
  /** Whose sessions. No tenant means none, never all; no workspace means all of the tenant's. */
  scope?: Scope | undefined;
  /** What to erase, in the same case: at least 6 bytes. It is found however it is escaped. */
  text: string;
  /** What stands in its place: `[redacted]` by default, and at most 100 bytes. */
  with?: string | undefined;
}

/** Throws away the search index of one tenant's sessions, and builds it again. */
export interface Reindex {
  /** Whose sessions. No tenant means none, never all; no workspace means all of the tenant's. */
  scope?: Scope | undefined;
}

/**
 * Relays one request of a client's, whose body is the command's input.
 *
 * It runs on an ephemeral session, whose handle keeps the conversations that were open last.
 */
export interface RelayRequest {
  /** With their names in lower case. None is stored but the one that names the conversation. */
  headers: {
    [k: string]: string;
  };
  /** Records the conversation, and changes no request. */
  observe?: boolean | undefined;
  /** Without its query. */
  path: string;
  /** The context window in tokens, in place of the model's own. */
  window?: number | undefined;
}

/** Gives the ledger's next text, with this session as the newest of at most 500. */
export interface RememberSession {
  /** The agent's name. */
  agent: string;
  /** The id that the agent gave the session. */
  id: string;
  /** The ledger's text so far. A missing or damaged one counts as empty. */
  ledger?: string | undefined;
  /** Whether the session's run is read-only. */
  readOnly?: boolean | undefined;
}

/** Undoes everything after an entry, for the model and in the transcript. The log keeps it. */
export interface Rewind {
  /** The last entry that stays. 0 keeps no message. */
  to: EntryName;
}

/**
 * Who a message is from, in any dialect.
 *
 * - `system`: The harness's instructions.
 * - `user`: The user.
 * - `assistant`: The model.
 * - `tool`: Holds results and no words of the user's, whatever role its dialect gives it.
 */
export type Role = "system" | "user" | "assistant" | "tool";

/** Admits calls in order, runs them in parallel and stores every outcome as a result. No call runs twice. */
export interface RunTools {
  /** The calls, as `send` and `pending` give them, or their ids. */
  calls: readonly CallName[];
  /** The most calls that run at once. The default is 8. */
  concurrency?: number | undefined;
  /** For each call whose tool sets none. */
  timeoutMs?: number | undefined;
}

/** A tenant, or one of its workspaces. */
export interface Scope {
  /** Absent means no tenant, never every tenant. */
  tenant?: string | undefined;
  /** Absent means all of the tenant's workspaces. */
  workspace?: string | undefined;
}

/** Finds text in the whole log, compacted parts included. */
export interface SearchSession {
  /** Only entries with a lower `seq`, in a ranked search too. */
  before?: number | undefined;
  /** The most hits on one page: 50 by default. */
  limit?: number | undefined;
  /** Takes the text as words or a question, and gives the best hits first. There is then only one page. */
  ranked?: boolean | undefined;
  /** Only hits with this role. */
  role?: HitRole | undefined;
  /** It is matched literally, in any case, unless the search is `ranked`. */
  text: string;
}

/** Finds words or a question in all sessions of one tenant, best first. */
export interface SearchTenant {
  /** The most hits: 50 by default. */
  limit?: number | undefined;
  /** Whose sessions. No tenant means none, never all; no workspace means all of the tenant's. */
  scope?: Scope | undefined;
  /** Words or a question. Entries that hold its quoted phrases come first. */
  text: string;
}

/**
 * Prepares a request, gives it to the model and stores the response.
 *
 * If the provider refuses the history, it recovers and tries again, a bounded number of times. Unless there is a
 * `summarize` setting, the same model writes summaries too. The settings given here are recorded, but for those
 * in `once`.
 */
export interface SendRequest {
  /**
   * Text or content parts for this request alone, such as retrieved passages. They follow the history, count
   * against the window, and are not stored.
   */
  context?: readonly unknown[] | undefined;
  /** The dialect to switch to. */
  dialect?: Dialect | undefined;
  /** Further fields of the request's body, as an object. */
  extra?: object | undefined;
  /** Lets followers in any process see the answer while it arrives. */
  live?: boolean | undefined;
  /** The most tokens that the response may have. */
  maxOutput?: number | undefined;
  /** The model to switch to. */
  model?: string | undefined;
  /** Settings for this request alone. */
  once?: Once | undefined;
  /** A user message to append first. */
  say?: string | undefined;
  /** The model's window, in tokens. */
  window?: number | undefined;
}

/** Sets the object of your own that listings show and filter by. It replaces the one before. */
export interface SetMeta {
  /** At most 8,192 bytes of JSON. An empty object clears it. */
  meta: {
    [k: string]: unknown;
  };
}

/** Sets the title that listings show. */
export interface SetTitle {
  /** At most 4,096 bytes. */
  title: string;
}

/**
 * How a session talks to its model.
 *
 * A setting is recorded when it changes, so a session can be opened again without it. One that is left out keeps its
 * value, and `null` unsets it.
 */
export interface Settings {
  /** When and how old turns are replaced. With false, a request that does not fit fails with `context_overflow`. */
  compaction?: (boolean | CompactionSettings) | undefined;
  /** The provider's wire format. */
  dialect?: Dialect | undefined;
  /** Merged into every request of a turn: temperature, thinking and the like. */
  extra?: object | undefined;
  /** Names the backend, where two that share a dialect cannot read each other's signed reasoning. */
  issuer?: string | undefined;
  /** The tokens reserved for each response. */
  maxOutput?: number | undefined;
  /** The model's name, as the provider spells it. */
  model?: string | undefined;
  /** The session that started this one as a sub-agent. */
  parent?: AddressInput | undefined;
  /**
   * What models cost, by the names that they are asked for under. It overrides the catalog in `usage` and
   * `cacheReport`, for earlier requests too.
   */
  prices?:
    | {
        [k: string]: Prices;
      }
    | undefined;
  /** Overrides of the rules that the model's name selects. See docs/providers.md. */
  profile?: ProfileOverrides | undefined;
  /** Gives the model two tools, which `runTools` runs itself, to search the whole log and read it back. */
  recall?: boolean | undefined;
  /**
   * With true, well-known keys and card numbers are replaced before they are stored. It reads "function" where the
   * npm package or the Rust library has given one of its own. See docs/secrets.md.
   */
  secrets?: (boolean | "function") | undefined;
  /** The system prompt: text, or the dialect's own blocks. */
  system?: readonly unknown[] | undefined;
  /** The tools that the model may call. */
  tools?: readonly Tool[] | undefined;
  /** With false, no remedies are tried for a refusal that Turnlog does not recognise. See docs/recovery.md. */
  trials?: boolean | undefined;
  /** The context window in tokens. Needed for a model that Turnlog does not know. */
  window?: number | undefined;
}

/**
 * Records the prompt, and plans the run: a resume with the prompt alone, or a new session that is told the thread.
 */
export interface StartRun {
  /** The name of a built-in agent, or a template. */
  agent: AgentInput;
  /** The tokens that a prompt with the thread so far may take: 20,000 by default. */
  budget?: number | undefined;
  /** More arguments for the agent. */
  flags?: readonly string[] | undefined;
  /** Offer no id from the log. */
  fresh?: boolean | undefined;
  /** The text that `remember` gave last. Keep it on this machine, where only its user can write. */
  ledger?: string | undefined;
  /** What the agent is asked. */
  prompt: string;
  /** By default, true if the offered session or the thread's last run was read-only. */
  readOnly?: boolean | undefined;
  /** The id that is offered. Without it, the log may offer one. */
  resume?: string | undefined;
  /** The ids of sessions whose agents have not ended yet. They are not resumed. */
  running?: readonly string[] | undefined;
}

/**
 * How a turn or a sub-agent's task ended.
 *
 * - `completed`: It came to its end.
 * - `cancelled`: The caller stopped it.
 * - `failed`: An error ended it.
 */
export type Status = "completed" | "cancelled" | "failed";

/** Where summary requests differ from the session's own. */
export interface Summarizer {
  /** The wire format of its provider. */
  dialect?: Dialect;
  /** `false` if it must always get a transcript, and never the session's last request plus one instruction. */
  extend?: boolean;
  /** Merged into every summary request. */
  extra?: object;
  /** The tokens reserved for its response. */
  maxOutput?: number;
  /** The model that writes summaries. */
  model?: string;
  /** Its context window in tokens. Needed for a model that Turnlog does not know. */
  window?: number;
}

/**
 * Closes an idle session to free its memory, and gives what its handle alone knows.
 *
 * A driver that passes that to `open` as `state`, with `reopen`, goes on as if the handle had stayed open.
 */
export type Suspend = object;

/** Goes back to a version that a regeneration or an edit has left, with all that followed it. */
export interface SwitchTo {
  /** One of the `versions` of a row of the transcript. */
  seq: number;
}

/**
 * Takes a whole history as a client resends it, and makes the log agree in one write.
 *
 * Messages are matched by meaning. Leading system messages become the setting `system`.
 */
export interface SyncHistory {
  /** The dialect that they are in, if it is not the session's. */
  dialect?: Dialect | undefined;
  /** All messages of the conversation, oldest first. */
  messages: readonly unknown[];
}

/**
 * Where a system message may stand among the messages.
 *
 * - `anywhere`: At any place.
 * - `after-user`: After a message of the user's.
 * - `first`: At the start alone.
 * - `never`: Nowhere.
 */
export type SystemMessages = "anywhere" | "after-user" | "first" | "never";

/** The newest messages for the model, as they were stored, whatever has been compacted. */
export interface Tail {
  /** How many. */
  limit?: number | undefined;
}

/** A tool that the model may call. It has a `name`, or else is `native`. Further fields are allowed, and stored. */
export interface Tool {
  /** Tells the model what it does. */
  description?: string | undefined;
  /** What the model calls it by. */
  name?: string | undefined;
  /** One of the provider's own tools, such as web search. It is sent as it is. */
  native?: unknown;
  /** Whether a call waits for `approve`. */
  needsApproval?: boolean | undefined;
  /** A JSON Schema of the input. */
  parameters?: unknown;
  /** What becomes of every call. */
  policy?: Decision | undefined;
  /** A call that a crash interrupted may run again. */
  repeatable?: boolean | undefined;
  /** Has the provider hold the model to `parameters`. Gemini has no such switch. */
  strict?: boolean | undefined;
  /** How long a call may run. */
  timeoutMs?: number | undefined;
}

/** What one of your tools does, for digests and stubs. Each text names a field of the tool's input. */
export interface ToolHint {
  /** The field that names what it changes. */
  changes?: string;
  /** With false, its output is never replaced by a stub. */
  mask?: boolean;
  /** The field that names what it reads. */
  reads?: string;
  /** The field that holds the command that it runs. */
  runs?: string;
  /** The field that holds a to-do list. */
  todos?: string;
}

/**
 * What a model takes of JSON Schema in the declaration of a tool.
 *
 * - `any`: Anything, so a schema is sent as it is.
 * - `standard`: A valid schema of draft 2020-12 for an object.
 * - `anthropic`: What Claude takes.
 * - `openai`: What OpenAI's models take.
 * - `gemini`: What Gemini takes.
 * - `moonshot`: What Kimi takes.
 * - `xai`: What Grok takes.
 * - `basic`: The least that any host takes. All else is told in descriptions, and no schema is refused.
 */
export type ToolSchemas = "any" | "standard" | "anthropic" | "openai" | "gemini" | "moonshot" | "xai" | "basic";

/** The tokens that one tenant's sessions were billed for, and their cost. */
export interface TotalUsage {
  /** Whose sessions. No tenant means none, never all; no workspace means all of the tenant's. */
  scope?: Scope | undefined;
  /** Only responses from this time on, in milliseconds since 1970. */
  since?: number | undefined;
  /** Only responses before this time. */
  until?: number | undefined;
}

/**
 * Tells the listener that a request starts or, with `id`, that it has ended. It neither reads nor writes the log.
 */
export interface TraceRequest {
  dialect: Dialect;
  /** As for `recover`. */
  error?: unknown;
  /** What the start gave. */
  id?: string | undefined;
  model: string;
  /** As for `appendResponse`. With neither this nor `error`, the request was aborted. */
  response?: unknown;
}

/** Rewinds and adds entries as one write, provided that the log has not changed since the adapter read it. */
export interface Transact {
  /** What to add. */
  changes?: readonly Change[] | undefined;
  /** The `seq` that the log must end at. */
  head: number;
  /** A custom value under a used id is a revision, and is stored without the id. */
  revise?: boolean | undefined;
  /** The last entry that stays. */
  rewindTo?: EntryName | undefined;
}

/** Undoes what the session has learnt from refusals, and gives what it undid. A compaction stays. */
export interface Unlearn {
  /** The one remedy to undo. By default, all of them. */
  seq?: number | undefined;
}

/** Lets a pinned message be compacted again. With `parts` or `text` the rest of what is pinned stays so. */
export interface Unpin {
  /** Parts of it, by their places in the message, from 0. */
  parts?: readonly number[] | undefined;
  /** The message. */
  target: EntryName;
  /** A passage, which one of its texts or tool results must have to the character. */
  text?: string | undefined;
}
