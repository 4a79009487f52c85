import type * as Core from "./generated.js";
import type { Nullable } from "./nullable.js";

export type { AgentTemplate, Launch, LedgerSession } from "./generated.js";

/** What an agent is asked, and which of its sessions is offered. */
export interface LaunchOptions extends Nullable<Core.PlanLaunch, "ledger" | "resume"> {
  agent: "claude" | "codex" | "pi" | Core.AgentTemplate;
}

/** On a thread, the log offers an id if `resume` does not. */
export interface RunOptions extends LaunchOptions, Omit<Core.StartRun, keyof LaunchOptions> {}

/** What a piece of the agent's output contained. */
export interface Recorded extends Omit<Core.RecordedOutput, "state"> {}

/** How the agent's process ended. */
export interface Ending extends Omit<Core.FinishRun, "state" | "exitCode"> {
  /** Null if the process never started, or a signal ended it. It is then not run again. */
  exitCode: number | null;
}

/** What became of a run. */
export interface RunOutcome extends Omit<Core.FinishedRun, "again"> {}
