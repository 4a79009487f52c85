import { createHash } from "node:crypto";

const MEDIA = /^(data:[^,]*,)?[A-Za-z0-9+/=]{1000,}$/;
const MEDIA_TOKENS = 800;

/** A tokenizer of the provider's own, so that the product's estimate is near it but never equal. */
export function countTokens(value) {
  if (typeof value === "string")
    return MEDIA.test(value) ? MEDIA_TOKENS : (value.match(/\w{1,7}|[^\w\s]{1,2}/gu)?.length ?? 0);
  if (typeof value !== "object" || value === null) return 0;
  return Object.values(value).reduce((sum, field) => sum + countTokens(field), 1);
}

/** Reasoning comes back valid only if both it and its signature are unchanged. */
export const sign = (text) => createHash("sha256").update(`signed:${text}`).digest("base64");

/** Cuts text as a stream would, between characters. */
export const pieces = (text) => text.match(/[^]{1,12}/gu) ?? [];

export const textOf = (content) =>
  typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("");

export const unknownFields = (object, known) =>
  Object.keys(object)
    .filter((key) => !known.split(" ").includes(key))
    .map((key) => `unknown field ${key}`);

export const breachIf = (condition, breach) => (condition ? [breach] : []);
