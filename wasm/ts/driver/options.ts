// The core judges every key of a call's options, so none may be lost on the way there.
import type { ErrorCode } from "../error.js";
import { argumentsJson, bytesOf } from "./json.js";

/** core/src/model/options.rs knows this mark. */
const FUNCTION_MARK = [["function"]];
/** That of `settings.compaction.tools.NAME.reads`. Anything deeper is the caller's own data. */
const OPTION_DEPTH_MAX = 5;

export interface CommandInput {
  /** What the caller wrote as options, less those that the driver has taken. */
  options?: object | undefined;
  /** The positional arguments by name, and what the driver adds. They may be large, and are not searched. */
  args?: object | undefined;
  /** The options of `new Turnlog` that it did not know. */
  constructorKeys?: readonly string[] | undefined;
  /** The same, for the AI SDK adapter's `hooks`. */
  hooksKeys?: readonly string[] | undefined;
  /** The scopes that its addresses may not leave, the narrowest first. */
  within?: readonly object[] | undefined;
}

const withoutValues = (keys: readonly string[]) => Object.fromEntries(keys.map((key) => [key, true]));

/** The JSON that a command starts with. `code` is the error for a value that JSON cannot hold. */
export function commandJson(input: CommandInput, code?: ErrorCode): string {
  const { options, args, constructorKeys = [], hooksKeys = [], within } = input;
  const all = { ...options, ...args, $within: within };
  const marked = markFunctions(options, OPTION_DEPTH_MAX);
  if (marked === options && constructorKeys.length + hooksKeys.length === 0) return argumentsJson(all, code);
  const $unsent = {
    withFunctions: marked === options ? undefined : { ...(marked as object), ...args },
    constructor: withoutValues(constructorKeys),
    hooks: withoutValues(hooksKeys),
  };
  return argumentsJson({ ...all, $unsent }, code);
}

/**
 * For a call that uses only the options `used`. Programs pass such a call whatever they have: a request's context that
 * JSON cannot hold, or the index that `map` adds. So the core is given the other keys without their values.
 */
export function keepValuesOf<T extends object>(options: T | undefined, ...used: (keyof T)[]): Partial<T> {
  if (typeof options !== "object" || options === null || Array.isArray(options)) return {};
  const keys = Object.entries(options).map(([key, value]) => [key, value === undefined ? value : true]);
  return Object.fromEntries([...keys, ...used.map((key) => [key, options[key]])]);
}

/** A copy with a mark for each function, which JSON.stringify would drop. Gives `value` itself if there is none. */
function markFunctions(value: unknown, depth: number): unknown {
  if (typeof value === "function") return FUNCTION_MARK;
  if (typeof value !== "object" || value === null || depth === 0 || "toJSON" in value || bytesOf(value)) return value;
  let copy: object | undefined;
  for (const [key, field] of Object.entries(value)) {
    const marked = markFunctions(field, depth - 1);
    if (Object.is(marked, field)) continue;
    copy ??= Array.isArray(value) ? [...value] : { ...value };
    Reflect.set(copy, key, marked);
  }
  return copy ?? value;
}
