/** How to start an agent. The command line is `command`, `args`, the flags, the permissions, `resume`, `prompt`. */
export interface AgentTemplate {
  /** With the name of a built-in agent, the other fields replace that agent's own. */
  name: string;
  command?: readonly string[] | undefined;
  /** Replaces the first word of `command`. */
  program?: string | undefined;
  args?: readonly string[] | undefined;
  /** Passed on every run that is not read-only. */
  permissions?: readonly string[] | undefined;
  /** Passed on every run that is. */
  readOnly?: readonly string[] | undefined;
  /** Arguments in which `{id}` stands for the session. Without them the agent cannot resume. */
  resume?: readonly string[] | undefined;
  /** The last arguments. Unless one of them is `{prompt}`, the prompt goes to standard input. */
  prompt?: readonly string[] | undefined;
  /** What it prints. With `text`, the default, all of it is the answer. */
  stream?: "claude" | "codex" | "pi" | "text" | undefined;
  /** The field of its JSON lines that holds the session's id, if `stream` does not say. */
  idField?: string | undefined;
}

/** What an agent is asked, and which of its sessions is offered. */
export interface LaunchOptions {
  agent: "claude" | "codex" | "pi" | AgentTemplate;
  prompt: string;
  /** The text that `remember` gave last. Keep it on this machine, where only its user can write. */
  ledger?: string | null | undefined;
  /** The id that is offered. */
  resume?: string | null | undefined;
  /** The ids of sessions whose agents have not ended yet. They are not resumed. */
  running?: readonly string[] | undefined;
  /** By default, true if the offered session or the thread's last run was read-only. */
  readOnly?: boolean | undefined;
  /** More arguments for the agent. */
  flags?: readonly string[] | undefined;
}

/** On a thread, the log offers an id if `resume` does not. */
export interface RunOptions extends LaunchOptions {
  /** Offer no id from the log. */
  fresh?: boolean | undefined;
  /** The tokens that a prompt with the thread so far may take: 20,000 by default. */
  budget?: number | undefined;
}

/** How to start the agent's process. */
export interface Launch {
  /** The program and its arguments. Start it with no shell. */
  command: [string, ...string[]];
  /** Write this to its standard input, and close that. */
  stdin: string;
  /** The session that it resumes. */
  resume: string | null;
  /** Why the offered id is not used. */
  refused: "invalid_id" | "not_in_ledger" | "other_agent" | "cannot_resume" | "still_running" | "empty_prompt" | null;
  readOnly: boolean;
}

/** A session of an agent's, as the ledger holds it. */
export interface LedgerSession {
  agent: string;
  id: string;
  readOnly?: boolean | undefined;
}

/** What a piece of the agent's output held. */
export interface Recorded {
  /** The output has just shown the session's id: `remember` it now. */
  started: LedgerSession | null;
  /** `output` is what an agent with no stream of events has printed. */
  progress: ({ type: "text" | "output"; text: string } | { type: "call"; name: string; input: unknown })[];
}

/** How the agent's process ended. */
export interface Ending {
  /** Null if the process never started, or a signal ended it. It is then not run again. */
  exitCode: number | null;
  cancelled?: boolean | undefined;
}

/** What became of a run. */
export interface RunOutcome {
  status: "completed" | "failed" | "cancelled";
  agent: string;
  sessionId: string | null;
  resumed: boolean;
  exitCode: number | null;
  /** In the agent's words. */
  error: string | null;
  /** Its last answer. */
  text: string;
}
