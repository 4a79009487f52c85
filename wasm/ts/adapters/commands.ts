// The core's commands for adapters. core/src/session/framework.rs describes them.
import { command } from "../command.js";
import { TurnlogError } from "../error.js";
import type { Session } from "../session.js";
import type { Dialect } from "../types/dialects.js";
import type { ModelCall, PreparedRequest } from "../types/request.js";
import type { Role } from "../types/results.js";

// Each further attempt means that another writer got through.
const ATTEMPTS_MAX = 1000;

export type AnySession = Session<any>;

export interface Stored {
  seq: number;
  role: Role;
  dialect: Dialect;
  message: any;
  meta: any;
}

export type Change =
  | { dialect: Dialect; message: object; id?: string | undefined; audience?: "model" | "user"; meta?: unknown }
  | { name: string; data: unknown; id?: string | undefined }
  | { target: number; meta: unknown };

export interface Write {
  /** The last entry that stays. */
  rewindTo?: number | undefined;
  changes: Change[];
}

export const find = (session: AnySession, id: string) =>
  command<{ seq: number | null; data?: any }>(session, "find", { id });

export const tail = (session: AnySession, limit: number) =>
  command<{ messages: Stored[]; head: number }>(session, "tail", { limit });

export const context = (session: AnySession) => command<{ messages: Stored[] }>(session, "context");

export const prepareStep = (session: AnySession, settings: object, summarize: ModelCall<"ai-sdk">) =>
  command<PreparedRequest<"ai-sdk">>(session, "prepareStep", settings, summarize);

/** Makes the write that `decide` returns, atomically. If the log changes while it decides, it decides again. */
export async function transact<T extends Write>(session: AnySession, decide: () => Promise<T>): Promise<T> {
  for (let attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
    const { head } = await tail(session, 0);
    const decided = await decide();
    const { rewindTo, changes } = decided;
    if ((await command<{ applied: boolean }>(session, "transact", { head, rewindTo, changes })).applied) return decided;
  }
  throw new TurnlogError("write_conflict", "Other writers keep changing the session. Try again.");
}
