// How the other entry points reach the core's commands that `Session` has no method for.
import type { CommandInput } from "./driver/options.js";
import { TurnlogError } from "./error.js";
import type { Session } from "./session.js";
import type { CommandName, ResultOf } from "./types/commands.js";
import type { ModelCall } from "./types/request.js";

const COMMAND = Symbol.for("turnlog.command");

export function checkSession(session: unknown): void {
  if (typeof (session as Record<symbol, unknown> | undefined)?.[COMMAND] === "function") return;
  throw new TurnlogError("invalid_argument", "This is no Turnlog session. Pass what `await log.open(address)` gives.");
}

export function command<Name extends CommandName>(
  session: Session<any>,
  name: Name,
  input: CommandInput = {},
  model?: ModelCall<any>,
): Promise<ResultOf<Name>> {
  return (session as any)[COMMAND](name, input, model);
}
