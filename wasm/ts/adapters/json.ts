// Values as JSON holds them.
import { argumentsJson } from "../driver/json.js";

export const isObject = (value: unknown): value is Record<string, any> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** A value as the log gives it back. */
export const plain = <T>(value: T): T => JSON.parse(argumentsJson({ value }, "invalid_message")).value;

/** JSON text that does not depend on the order of keys. */
export const canonical = (value: unknown): string =>
  JSON.stringify(plain(value), (_, own) =>
    isObject(own) ? Object.fromEntries(Object.entries(own).toSorted(([a], [b]) => (a < b ? -1 : 1))) : own,
  );
