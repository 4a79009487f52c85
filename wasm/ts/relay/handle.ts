// How `turnlog/fetch` reaches what a `Turnlog` keeps to itself.
import type { Context } from "../driver/operation.js";
import type { ArgumentsOf, ResultOf } from "../types/commands.js";

export const OPEN_RELAY = Symbol.for("turnlog.openRelay");

/** Runs the core's command `relay`. */
export type Relay = (args: ArgumentsOf<"relay">, context: Context) => Promise<ResultOf<"relay">>;
