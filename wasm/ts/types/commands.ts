// The core's commands by name, for the code that starts them.
import type { Commands } from "./generated.js";

export type CommandName = keyof Commands;

/** Some of a command's options. */
export type ArgumentsOf<Name extends CommandName> = Partial<Commands[Name]["options"]>;

/** The options of a command that a method does not take as the arguments `Positional`. */
export type OptionsOf<Name extends CommandName, Positional extends string = never> = Omit<
  Commands[Name]["options"],
  Positional
>;

/** The option that makes a write safe to repeat. */
export type Keyed = {
  /**
   * Under one key a call has one effect and one answer, on any handle of the session. Another request under that key
   * is `id_conflict`. Use a random UUID.
   */
  idempotencyKey?: string | undefined;
};

export type ResultOf<Name extends CommandName> = Commands[Name]["result"];
