// The core validates data. These are the checks on what it never sees: functions, signals and stores.
import { TurnlogError } from "../error.js";
import type { Store } from "../stores/store.js";
import type { LegacyStore } from "../types/options.js";
import type { SettingsChange, Tool } from "../types/settings.js";
import type { Functions } from "./callbacks.js";
import { withJsonSchemas } from "./schemas.js";
import { keepsFunction, splitSecrets } from "./secrets.js";
import { validatorOf } from "./validation.js";

const STORE_CALLBACKS = ["read", "append", "get", "put", "list", "delete"] as const;

export function checkFunction(name: string, value: unknown, { optional = true } = {}): void {
  if (typeof value === "function" || (optional && value == null)) return;
  throw new TurnlogError("invalid_argument", `\`${name}\` must be a function.`);
}

/** Gives an empty object for none. */
export function objectOf<T extends object>(name: string, value: T | null | undefined): Partial<T> {
  if (value == null) return {};
  if (typeof value === "object" && !Array.isArray(value)) return value;
  throw new TurnlogError("invalid_argument", `The ${name} must be an object.`);
}

/** JSON writes NaN, an infinity and a date that is not valid as null, which the core would take for no bound at all. */
export function checkBounds(options: unknown, ...names: string[]): void {
  for (const name of names) {
    const bound = (options as Record<string, unknown> | undefined)?.[name];
    if (!(typeof bound === "number" || bound instanceof Date) || Number.isFinite(Number(bound))) continue;
    throw new TurnlogError("invalid_argument", `\`${name}\` must be a whole number, and is ${String(bound)}.`);
  }
}

/** JSON would drop such a field, and a filter without it matches more. */
export function checkFilter(name: string, filter: unknown): void {
  for (const [key, value] of Object.entries(filter ?? {})) {
    if (!["undefined", "function", "symbol"].includes(typeof value)) continue;
    const message = `\`${name}\` has no value for ${JSON.stringify(key)}. Give one, or null for the sessions that lack it.`;
    throw new TurnlogError("invalid_argument", message);
  }
}

export function checkSignal(signal: AbortSignal | undefined): void {
  if (signal != null && typeof signal.addEventListener !== "function") {
    throw new TurnlogError(
      "invalid_argument",
      "`signal` must be an AbortSignal, such as an AbortController's `signal`.",
    );
  }
}

export function checkStore(store: Store | undefined): void {
  const lacking = store == null ? [] : STORE_CALLBACKS.filter((name) => typeof store[name] !== "function");
  if (lacking.length === 0) return;
  const message = `The store lacks ${lacking.join(", ")}. Pass what a function such as fileStore(folder) returns.`;
  throw new TurnlogError("invalid_argument", message);
}

export function checkLegacy(legacy: LegacyStore | undefined): void {
  if (!legacy) return;
  checkFunction("legacy.load", legacy.load, { optional: false });
  checkFunction("legacy.save", legacy.save, { optional: !legacy.mirror });
}

/** Separates the settings that the core records from the functions, which stay here. Both have only what was given. */
export function splitSettings(settings: SettingsChange<any, any> | undefined): { functions: Functions; data: object } {
  const { summarize, policy, beforeCompact, countTokens, onEvent, ...data } = objectOf("settings", settings);
  const hooks = { summarize, policy, beforeCompact, countTokens };
  const given = Object.entries({ ...hooks, onEvent }).filter(([, value]) => value !== undefined);
  for (const [name, value] of given) checkFunction(name, value);
  const ofSecrets: Functions = {};
  if (!keepsFunction(data.secrets)) [data.secrets, ofSecrets.secrets] = splitSecrets(data.secrets);
  // A function that is never called is a mistake, however far its name is from a real one.
  const stray = Object.entries(data).find(([, value]) => typeof value === "function");
  if (stray) {
    const message = `\`${stray[0]}\` takes no function. The settings that do are ${Object.keys(hooks).join(", ")}, secrets and onEvent.`;
    throw new TurnlogError("invalid_argument", message);
  }

  const functions: Functions = Object.fromEntries(given.map(([name, value]) => [name, value ?? undefined]));
  const tools = new Map<string, Tool>();
  if (data.tools !== undefined) functions.tools = tools;
  if (Array.isArray(data.tools)) {
    data.tools = data.tools.map((tool: Tool) => {
      if (typeof tool !== "object" || tool === null) return tool;
      const name = callName(tool);
      checkFunction(`${name}.run`, tool.run);
      if (typeof name === "string" && (tool.run || typeof tool.needsApproval === "function" || validatorOf(tool))) {
        if (tools.has(name)) throw new TurnlogError("invalid_argument", `Two tools are named "${name}". Rename one.`);
        tools.set(name, tool);
      }
      const described = { ...withJsonSchemas(tool), run: undefined };
      return typeof tool.needsApproval === "function" ? { ...described, needsApproval: undefined } : described;
    });
  }
  return { functions: { ...functions, ...ofSecrets }, data };
}

/** Tells the core which functions there are. It says nothing of a key that `functions` lacks. */
export function declaration(functions: Functions): object {
  const has = (key: keyof Functions) => (key in functions ? Boolean(functions[key]) : undefined);
  const toolsWith = (own: (tool: Tool) => unknown) =>
    functions.tools && [...functions.tools].flatMap(([name, tool]) => (own(tool) ? name : []));
  return {
    summarize: has("summarize"),
    policy: has("policy"),
    beforeCompact: has("beforeCompact"),
    countTokens: has("countTokens"),
    secrets: has("secrets"),
    onEntry: has("onEvent"),
    // Any call may bring a listener of its own.
    onTrace: true,
    run: toolsWith((tool) => tool.run),
    needsApproval: toolsWith((tool) => typeof tool.needsApproval === "function"),
    validate: toolsWith(validatorOf),
  };
}

/** As `Tool::call_name` in the core, which refuses a tool that has no name. */
function callName({ name, native }: { name?: unknown; native?: any }): unknown {
  return name ?? (native?.function ?? native?.custom ?? native)?.name ?? native?.type;
}
