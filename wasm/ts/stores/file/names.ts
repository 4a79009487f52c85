import type { StoreAddress, StoreScope } from "../store.js";
import { builtin, sep } from "./node.js";

export const LOG_SUFFIX = ".jsonl";
export const VALUES_SUFFIX = ".values";
export const TENANT_PREFIX = "tenant=";
export const WORKSPACE_PREFIX = "workspace=";
/** Ends the name that a deleted log has until its values are gone. The rest is its path, with commas. */
export const DELETED_SUFFIX = ".turnlog-deleted";

const PLAIN = /^(?!(?:con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,63}$/;

/** A name that every file system takes, and that differs for different texts even where case is ignored. */
export function safeName(text: string): string {
  if (PLAIN.test(text)) return text;
  // Loading node:crypto takes milliseconds, and most names have no need of it.
  const crypto = builtin("node:crypto") as typeof import("node:crypto");
  const words = text.match(/[A-Za-z0-9]+/g) ?? [];
  const digest = crypto.createHash("sha256").update(text).digest("hex");
  return `${words.join("-").slice(0, 24).toLowerCase()}+${digest.slice(0, 32)}`;
}

export function scopeFolder(root: string, { tenant, workspace }: StoreScope): string {
  const folder = tenant ? root + sep + TENANT_PREFIX + safeName(tenant) : root;
  return workspace ? folder + sep + WORKSPACE_PREFIX + safeName(workspace) : folder;
}

/** The path of a session's files, without a suffix. */
export function stem(root: string, address: StoreAddress): string {
  return scopeFolder(root, address) + sep + safeName(address.thread);
}

/** The log's id is in the name, so that a late write for a deleted log never reaches its successor. */
export const valuePrefix = (logId: string): string => `${safeName(logId)}.`;

export function valueName(logId: string, name: string): string {
  if (!/^[a-z0-9-]{1,100}$/.test(name)) throw new Error("A value's name must match [a-z0-9-]{1,100}.");
  return valuePrefix(logId) + name;
}

export const planName = (logId: string, token: string): string => `${valuePrefix(logId)}${token}.plan`;
export const nextName = (logId: string, token: string): string => `${valuePrefix(logId)}${token}.next`;
