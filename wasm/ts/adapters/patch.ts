// A framework's own form of a message is stored as its difference from what the dialect's form gives back.
// So nothing that the framework put there is lost, and no text or file is stored twice.
import { isObject } from "./json.js";

export type Patch =
  | { set: unknown }
  /** The base is a list of one, and its item takes its place. */
  | { only: Patch | null }
  | { fields: Record<string, Patch | null> }
  /** Each item is new, or the base's item `from`. */
  | { items: { from?: number; patch?: Patch | undefined }[] };

const field = (object: Record<string, any>, key: string) => (Object.hasOwn(object, key) ? object[key] : undefined);
const keysOf = (...records: object[]) => [...new Set(records.flatMap(Object.keys))];

/** What turns `base` into `wanted`, both plain JSON. Nothing if they are equal. */
export function diff(base: unknown, wanted: unknown): Patch | undefined {
  if (base === wanted) return undefined;
  if (Array.isArray(base) && Array.isArray(wanted)) return diffLists(base, wanted);
  if (Array.isArray(base) && base.length === 1 && isObject(wanted)) return { only: diff(base[0], wanted) ?? null };
  if (!isObject(base) || !isObject(wanted)) return { set: wanted };
  const fields = keysOf(base, wanted).flatMap((key) => {
    const [old, own] = [field(base, key), field(wanted, key)];
    const patch = own === undefined && old !== undefined ? null : diff(old, own);
    return patch === undefined ? [] : [[key, patch]];
  });
  return fields.length > 0 ? { fields: Object.fromEntries(fields) } : undefined;
}

function diffLists(base: any[], wanted: any[]): Patch | undefined {
  let next = 0;
  const items = wanted.map((item) => {
    let from = next;
    while (from < base.length && base[from]?.type !== item?.type) from++;
    if (from === base.length) return { patch: { set: item } };
    next = from + 1;
    return { from, patch: diff(base[from], item) };
  });
  const isSame = base.length === wanted.length && items.every(({ patch }) => !patch);
  return isSame ? undefined : { items };
}

export function apply(base: any, patch: Patch | undefined): any {
  if (!patch) return base;
  if ("set" in patch) return patch.set;
  if ("only" in patch) return apply(base?.[0], patch.only ?? undefined);
  if ("items" in patch) return patch.items.map(({ from, patch: own }) => apply(base?.[from ?? -1], own));
  const object = isObject(base) ? base : {};
  const kept = keysOf(object, patch.fields).filter((key) => field(patch.fields, key) !== null);
  return Object.fromEntries(kept.map((key) => [key, apply(field(object, key), field(patch.fields, key))]));
}
