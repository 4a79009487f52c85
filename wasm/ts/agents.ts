// The rules for running an agent's CLI and resuming its sessions. The process and the ledger's file are the caller's.
import { checkSession, command } from "./command.js";
import { objectOf } from "./driver/arguments.js";
import { loadEngine, start } from "./driver/engine.js";
import { Operation } from "./driver/operation.js";
import { commandJson } from "./driver/options.js";
// By name, so that the runtime's own entry point loads the WebAssembly.
import "turnlog";
import type { Session } from "./session.js";
import type * as Agents from "./types/agents.js";
import type { CommandName, ResultOf } from "./types/commands.js";

export type * from "./types/agents.js";

/** The command line for `prompt`, which resumes the offered session only if the rules allow it. */
export function planLaunch(options: Agents.LaunchOptions): Promise<Agents.Launch> {
  return ask("agentPlan", options);
}

/** The ledger's next text, with `session` as the newest of at most 500. A missing or damaged one counts as empty. */
export async function remember(ledger: string | null | undefined, session: Agents.LedgerSession): Promise<string> {
  return (await ask("agentRemember", { ...objectOf("session", session), ledger })).ledger;
}

/** Records the prompt, and plans the run: a resume with the prompt alone, or a new session that is told the thread. */
export async function startRun(session: Session<any>, options: Agents.RunOptions): Promise<AgentRun> {
  checkSession(session);
  return new AgentRun(session, await command(session, "agentStart", { options: objectOf("options", options) }));
}

/** One start of an agent's process. Calls take effect in the order in which they are made. */
class AgentRun {
  readonly launch: Agents.Launch;
  readonly #session: Session;
  #state: unknown;
  #partialLine = "";
  #last: Promise<unknown> = Promise.resolve();

  /** @internal */
  constructor(session: Session, { state, ...launch }: ResultOf<"agentStart">) {
    this.launch = launch;
    this.#session = session;
    this.#state = state;
  }

  /** Records the next piece of the agent's standard output, which may be cut anywhere. */
  record(output: string): Promise<Agents.Recorded> {
    const text = this.#partialLine + output;
    const end = text.lastIndexOf("\n") + 1;
    this.#partialLine = text.slice(end);
    return this.#record(text.slice(0, end));
  }

  /** Ends the run. If the outcome has `again`, run that in the same way. */
  async finish(ending: Agents.Ending): Promise<Agents.RunOutcome & { again: AgentRun | null }> {
    const options = objectOf("ending", ending);
    await this.#record(this.#partialLine);
    this.#partialLine = "";
    const args = { state: this.#state };
    const { again, ...outcome } = await command(this.#session, "agentFinish", { args, options });
    return { ...outcome, again: again && new AgentRun(this.#session, again) };
  }

  #record(output: string): Promise<Agents.Recorded> {
    const recording = this.#last.then(async () => {
      const args = { state: this.#state, output };
      const { state, ...recorded } = await command(this.#session, "agentRecord", { args });
      this.#state = state;
      return recorded;
    });
    this.#last = recording.catch(() => {});
    return recording;
  }
}

export type { AgentRun };

async function ask<Name extends CommandName>(name: Name, options: object): Promise<ResultOf<Name>> {
  const json = commandJson({ options: objectOf("options", options) });
  await loadEngine();
  const operation = new Operation<ResultOf<Name>>({});
  start(operation, 0, name, json);
  return operation.result;
}
