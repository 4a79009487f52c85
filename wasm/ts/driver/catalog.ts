// The option `catalog`, as the text that the core checks.
import { argumentsJson, bytesOf } from "./json.js";

export function catalogText(catalog: string | object | null | undefined): string | undefined {
  if (catalog === undefined || catalog === null || typeof catalog === "string") return catalog ?? undefined;
  const bytes = bytesOf(catalog);
  if (!bytes) return argumentsJson(catalog);
  const encoding = bytes[0] === 0xff ? "utf-16le" : bytes[0] === 0xfe ? "utf-16be" : "utf-8";
  return new TextDecoder(encoding).decode(bytes);
}
