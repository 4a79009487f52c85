import type * as Core from "./generated.js";
import type { Settings } from "./settings.js";

export type {
  Appended,
  CacheMiss,
  CacheReport,
  Damage,
  Delivery,
  Entries,
  Entry,
  EntryText,
  LearntRemedy,
  Listing,
  PendingCall,
  Prices,
  Recovery,
  Redacted,
  RedactedSessions,
  Remedies,
  Role,
  Row,
  RowCall,
  SearchResult,
  Status,
  Step,
  Stop,
  ToolCall,
  ToolOutcome,
  ToolRun,
  Transcript,
  Usage,
  UsageFigure,
  UsageGroup,
  UsageReport,
  Written,
} from "./generated.js";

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
