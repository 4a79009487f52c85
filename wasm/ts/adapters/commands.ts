// The core's commands for adapters. core/src/api/commands describes them.
import { command } from "../command.js";
import { TurnlogError } from "../error.js";
import type { Session } from "../session.js";
import type { Change } from "../types/generated.js";
import type { ModelCall, PreparedRequest } from "../types/request.js";

// Each further attempt means that another writer got through.
const ATTEMPTS_MAX = 1000;

export type AnySession = Session<any>;

export type { Change, ModelMessage as Stored } from "../types/generated.js";

export interface Write {
  /** The last entry that stays. */
  rewindTo?: number | undefined;
  changes: Change[];
}

export const find = (session: AnySession, id: string) => command(session, "find", { args: { id } });

export const tail = (session: AnySession, limit: number) => command(session, "tail", { args: { limit } });

export const context = (session: AnySession) => command(session, "context");

export const prepareStep = (session: AnySession, settings: object, summarize: ModelCall<"ai-sdk">) =>
  command(session, "prepareStep", { args: settings }, summarize) as Promise<PreparedRequest<"ai-sdk">>;

/** Makes the write that `decide` returns, atomically. If the log changes while it decides, it decides again. */
export async function transact<T extends Write>(session: AnySession, decide: () => Promise<T>): Promise<T> {
  for (let attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
    const { head } = await tail(session, 0);
    const decided = await decide();
    const { rewindTo, changes } = decided;
    const args = { head, rewindTo, changes };
    if ((await command(session, "transact", { args })).applied) return decided;
  }
  throw new TurnlogError("write_conflict", "Other writers keep changing the session. Try again.");
}
