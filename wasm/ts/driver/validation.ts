// Runs a tool's Standard Schema for the core, which decides when, and what follows from it.
import type { Awaitable } from "../stores/store.js";
import type { Tool } from "../types/settings.js";
import type { StandardSchema } from "../types/tools.js";
import { after } from "./awaitable.js";
import { jsonWithBigInts } from "./json.js";

/** Global, because a bundler may load this module twice. A spread of the tool keeps it, and JSON leaves it out. */
export const VALIDATOR = Symbol.for("turnlog.validator");

type Validator = StandardSchema["~standard"];

export const validatorOf = (tool: Tool | undefined) => (tool as { [VALIDATOR]?: Validator } | undefined)?.[VALIDATOR];

/** Gives the core's answer as JSON, and `keep` the value itself, which may hold a Date, say. */
export function validate(
  validator: Validator,
  { input, checked }: { input: unknown; checked?: unknown },
  keep: (value: unknown) => void,
): Awaitable<string | undefined> {
  return after(validator.validate(input), (result) => {
    if (result.issues) {
      // ArkType's lists are classes of its own, which `map` would keep.
      const issues = Array.from(result.issues, ({ message, path }) => ({
        message,
        path: Array.from(path ?? [], keyOf),
      }));
      return JSON.stringify({ issues });
    }
    const value = checked === undefined ? result.value : heldTo(checked, result.value);
    keep(value);
    return jsonWithBigInts({ value });
  });
}

function keyOf(step: PropertyKey | { key: PropertyKey }): string | number {
  const key = typeof step === "object" && step ? step.key : step;
  return typeof key === "number" ? key : String(key);
}

/**
 * `value` with what `earlier`, its JSON from another run, has in the same places: a generated id, or the time. Where
 * their shapes differ it stays as it is, and the core refuses the call.
 */
function heldTo(earlier: any, value: unknown): unknown {
  if (jsonWithBigInts(value) === JSON.stringify(earlier)) return value;
  if (typeof earlier === "string" && value instanceof Date) return new Date(earlier);
  if (typeof earlier === "string" && typeof value === "bigint") return BigInt(earlier);
  if (typeof earlier !== typeof value || earlier === null || value === null) return value;
  if (typeof value !== "object") return earlier;
  if (Array.isArray(value)) return value.map((item, at) => heldTo(earlier[at], item));
  if (![Object.prototype, null].includes(Object.getPrototypeOf(value))) return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, heldTo(earlier[key], field)]));
}
