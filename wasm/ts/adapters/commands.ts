// The core's commands for adapters. core/src/api/commands describes them.
import { command } from "../command.js";
import type { CommandInput } from "../driver/options.js";
import { TurnlogError } from "../error.js";
import type { Session } from "../session.js";
import type { ArgumentsOf, CommandName } from "../types/commands.js";
import type { ModelCall, PreparedRequest } from "../types/request.js";

// Each further attempt means that another writer got through.
const ATTEMPTS_MAX = 1000;

export type AnySession = Session<any>;

export type { Change, ModelMessage as Stored } from "../types/generated.js";

export const run = <Name extends CommandName>(session: AnySession, name: Name, args: ArgumentsOf<Name>) =>
  command(session, name, { args });

/** For a later part of one call: it takes the log as the handle knows it, and asks the store for no news. */
export const runAsKnown: typeof run = (session, name, args) =>
  command(session, name, { args: { ...args, $asKnown: true } });

export const prepareStep = (session: AnySession, input: CommandInput, summarize: ModelCall<"ai-sdk">) =>
  command(session, "prepareStep", input, summarize) as Promise<PreparedRequest<"ai-sdk">>;

export type Write = Omit<ArgumentsOf<"transact">, "head">;

/**
 * Makes the write that `decide` returns, atomically. If the log changes while it decides, it decides again. So it does
 * if some of its changes were `repeats`. So `decide` may read with `runAsKnown`.
 */
export async function transact<T extends Write>(
  session: AnySession,
  decide: (repeats: number[]) => Promise<T>,
): Promise<T> {
  let repeats: number[] = [];
  for (let attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
    const { seq: head } = await run(session, "begin", {});
    const decided = await decide(repeats);
    const { rewindTo, changes, revise } = decided;
    const outcome = await run(session, "transact", { head, rewindTo, changes, revise });
    if (outcome.applied) return decided;
    repeats = outcome.repeats ?? [];
  }
  throw new TurnlogError("write_conflict", "Other writers keep changing the session. Try again.");
}
