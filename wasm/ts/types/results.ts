import type * as Core from "./generated.js";
import type { Settings } from "./settings.js";

export type {
  Appended,
  CacheMiss,
  CacheReport,
  Copied,
  Damage,
  Delivery,
  Entries,
  Entry,
  EntryText,
  LearntRemedy,
  Prices,
  Pruned,
  Recovery,
  Redacted,
  RedactedSessions,
  Remedies,
  Role,
  Row,
  RowCall,
  SearchResult,
  SessionCard,
  Status,
  Step,
  Stop,
  Synced,
  TenantHit,
  TenantHits,
  ToolCall,
  ToolOutcome,
  Transcript,
  Usage,
  UsageFigure,
  UsageGroup,
  UsageReport,
  Written,
} from "./generated.js";

/** What `list` gives: a page of sessions, newest first. */
export interface SessionCards extends Core.Listing {}

type NewerFields = "meta" | "createdAt" | "lastMessageAt";

/** A page of sessions as a program may make one, which need not have the fields that version 0.1.0 lacked. */
export interface Listing extends Omit<Core.Listing, "sessions"> {
  /** The sessions on this page. */
  sessions: (Omit<Core.SessionCard, NewerFields> & Partial<Pick<Core.SessionCard, NewerFields>>)[];
}

/** A call that has no result yet. An `interrupted` one may have taken effect. */
export interface PendingCall extends Omit<Core.PendingCall, "state"> {
  /** Where it stands. */
  state: Exclude<Core.CallState, "running">;
}

/** The outcome of `runTools`. */
export interface ToolRun extends Omit<Core.ToolRun, "waiting"> {
  /** The calls that wait for `approve` or `deny`. */
  waiting: PendingCall[];
}

/** What a sub-agent reports to its parent. */
export interface SubagentResult extends Omit<Core.PostedResult, "seq"> {}

/** The outcome of `configure`. */
export interface Configured extends Omit<Core.Configured, "settings"> {
  /** The settings in force. */
  settings: Settings;
}

/** A session in figures. */
export interface Stats extends Omit<Core.Stats, "settings"> {
  /** The settings in force. */
  settings: Settings;
}
