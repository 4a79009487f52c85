import type { Dialect } from "./dialects.js";
import type { Address, Settings } from "./settings.js";

/** A part of a log or transcript that could not be read. */
export interface Damage {
  seq?: number;
  /** In the input of an import. */
  line?: number;
  message: string;
}

/** A durable entry's place in the log. */
export interface Written {
  seq: number;
}

/** The outcome of `append`. */
export interface Appended extends Written {
  id: string;
  /** The id was there already, so nothing was written. */
  repeated: boolean;
  /** The message replaced a trailing duplicate. */
  dropped: boolean;
}

/** A model's request to run a tool. */
export interface ToolCall {
  id: string;
  name: string;
  input: any;
}

/** A call that has no result yet. An `interrupted` one may have taken effect. */
export interface PendingCall extends ToolCall {
  state: "new" | "needs-approval" | "approved" | "interrupted";
}

/** Why a response ended. */
export type Stop = "complete" | "calls" | "length" | "paused" | "refused" | "aborted" | "error" | "other";

/** Tokens as the provider counted them, in one meaning for all providers. */
export interface Usage {
  /** The whole prompt, cached tokens included. */
  input: number;
  /** Reasoning included. */
  output: number;
  cached?: number;
  reasoning?: number;
}

/** A response, once it is stored. */
export interface Step {
  /** Null if it was aborted before it said anything. */
  seq: number | null;
  /** Without any that the output limit or an abort cut off. */
  calls: ToolCall[];
  text: string;
  stop: Stop;
  usage: Usage | null;
  turn: number;
  /** Its request was rewound, or answered already, so the model will not be sent it. */
  leftOut: boolean;
}

/** What a provider's error meant, and whether to prepare and send again. */
export interface Recovery {
  kind: "too_many_tokens" | "too_many_bytes" | "refused_item" | "throttled" | "other";
  retry: boolean;
  retryAfterMs?: number;
}

/** How a call ended. An `interrupted` one may have taken effect. */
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
  /** The calls that need `approve` or `deny`. */
  waiting: PendingCall[];
  /** In call order. */
  results: { id: string; outcome: ToolOutcome; seq: number }[];
}

/** How a turn or a sub-agent's task ended. */
export type Status = "completed" | "failed" | "cancelled";

/** What a sub-agent reports to its parent. */
export interface SubagentResult {
  subagent: string;
  task: string;
  status: Status;
  text: string;
}

/** The outcome of `inbox.deliver`. `text` and `seq` are null if nothing was pending. */
export interface Delivery {
  delivered: (SubagentResult & Written)[];
  /** The message that the model is sent. */
  text: string | null;
  seq: number | null;
}

/** Who a message is from, in any dialect. */
export type Role = "user" | "assistant" | "tool" | "system";

/** One row of the transcript. `role`, `dialect` and `message` are null unless it is a message or an aside. */
export interface Row {
  seq: number;
  id: string;
  /** Milliseconds since 1970. */
  time: number;
  kind: "message" | "aside" | "compaction" | "damaged";
  role: Role | null;
  text: string;
  dialect: Dialect | null;
  /** As it was appended. */
  message: any;
  /** What `append` was given, or a compaction's figures. */
  meta: any;
  turn?: number;
  /** The index of the side question. */
  aside?: number;
  calls?: RowCall[];
  audience?: "user";
  amended?: true;
  /** Of a response. */
  model?: string;
  usage?: Usage;
  stop?: Stop;
  leftOut?: true;
  /** Of a tool's result. */
  outcome?: ToolOutcome;
  display?: any;
}

/** A call in the transcript, with its result if it has one. */
export interface RowCall extends ToolCall {
  result: { seq: number; text: string; isError: boolean; outcome: ToolOutcome; display?: any } | null;
}

/** A page of the transcript, oldest first. */
export interface Transcript {
  rows: Row[];
  /** Of the whole transcript. */
  total: number;
  /** Pass it on for the older page. Null if there is none. */
  before: number | null;
  /** Pass it on for the newer page. */
  after: number | null;
}

/** A record of the log, as docs/format.md describes it. */
export interface Entry {
  seq: number;
  id: string;
  time: number;
  type: string;
  [field: string]: any;
}

/** A page of the log, rewound entries included. */
export interface Entries {
  entries: Entry[];
  /** Pass it on for the next page. There is none yet if it equals `head`. */
  after: number;
  /** The `seq` of the log's last entry. */
  head: number;
}

/** Matches in the whole log, newest first. */
export interface SearchResult {
  /** `offset` is where the match lies in the text that `read` gives. */
  hits: { seq: number; role: string; excerpt: string; offset: number }[];
  /** Pass it on for the next page. Null if there is none. */
  before: number | null;
}

/** A stretch of one entry's text. Offsets count characters. */
export interface EntryText {
  seq: number;
  role: string;
  text: string;
  offset: number;
  /** The offset of the next stretch. Null at the end. */
  next: number | null;
  length: number;
}

/** A session in figures. */
export interface Stats {
  address: Address;
  title: string | null;
  entries: number;
  rows: number;
  turn: number;
  /** The last turn has not ended. */
  turnOpen: boolean;
  compactions: number;
  /** The `seq` of each pinned message. */
  pins: number[];
  /** How many sub-agent results are pending. */
  inbox: number;
  settings: Settings;
  damage: Damage[];
  /** The size of the next request. Null if none can be made yet. */
  tokens: number | null;
  window: number | null;
}

/** A page of sessions, newest first. */
export interface Listing {
  sessions: { address: Address; title: string | null; time: number; parent?: Address }[];
  /** Pass it on for the next page. Null if there is none. */
  cursor: string | null;
  /** How many of this page's sessions are left out, because their cards cannot be read. They still open. */
  damaged: number;
}
