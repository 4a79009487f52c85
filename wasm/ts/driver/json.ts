// JSON on its way into the core. JSON.stringify escapes lone surrogates, so they cross unharmed.
import { type ErrorCode, TurnlogError } from "../error.js";
import type { Awaitable } from "../stores/store.js";

/** Beyond the core's limit on nesting. A cycle reaches it too, and JSON.stringify then names the fault. */
const DEPTH_MAX = 600;
/** Checked here, because the core could refuse it only after its memory had grown for good. */
const CALL_CHARS_MAX = 128 << 20;

/** Like JSON.stringify, but bytes become base64 instead of an object of digits. */
export function toJson(value: unknown): string | undefined {
  // A replacer makes JSON.stringify several times slower, and few values need one.
  return needsReplacer(value, 0) ? JSON.stringify(value, replace) : JSON.stringify(value);
}

/** Like `toJson`, with a BigInt as a string. */
export function jsonWithBigInts(value: unknown): string | undefined {
  try {
    return toJson(value);
  } catch {
    return JSON.stringify(value, function (key, own) {
      return typeof own === "bigint" ? String(own) : replace.call(this, key, own);
    });
  }
}

/** What a tool returned. The tool has run, so a value that JSON cannot hold must not look as if it had not. */
export function resultJson(value: unknown): string | undefined {
  try {
    return jsonWithBigInts(value);
  } catch (cause) {
    return toJson({ content: `The tool ran, but its result could not be stored. ${String(cause)}`, isError: true });
  }
}

/** A tool's result with each of its bytes and blobs as a `data:` URL, marked so that the core knows it for bytes. */
export function withTaggedBytes(value: unknown): Awaitable<unknown> {
  if (!needsReplacer(value, 0)) return value;
  const blobs = new Map<Blob, Uint8Array>();
  const tagged = () => {
    let hasBytes = false;
    const json = JSON.stringify(value, function (key, own) {
      if (isBlob(own) && !blobs.has(own)) blobs.set(own, new Uint8Array());
      const bytes = blobs.get(own) ?? bytesOf(this[key]);
      if (!bytes) return typeof own === "bigint" ? String(own) : replace.call(this, key, own);
      hasBytes = true;
      return `data:${isBlob(own) ? /^[\w.+/-]*/.exec(own.type) : ""};bytes;base64,${base64(bytes)}`;
    });
    return hasBytes ? JSON.parse(json) : value;
  };
  try {
    const result = tagged();
    const read = async (blob: Blob) => blobs.set(blob, new Uint8Array(await blob.arrayBuffer()));
    return blobs.size === 0
      ? result
      : Promise.all([...blobs.keys()].map(read))
          .then(tagged)
          .catch(() => value);
  } catch {
    // Whoever writes it as JSON reports the fault.
    return value;
  }
}

/** A command's arguments, or a typed error. */
export function argumentsJson(args: object, code: ErrorCode = "invalid_argument"): string {
  try {
    const json = toJson(args) ?? "{}";
    if (json.length <= CALL_CHARS_MAX) return json;
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : String(cause);
    const message = `The value cannot be written as JSON (${reason}). Pass plain data.`;
    throw new TurnlogError(cause instanceof RangeError ? "limit_exceeded" : code, message, { cause });
  }
  throw new TurnlogError(
    "limit_exceeded",
    "One call may carry 128 MB, and one message 32 MB. Split it, or use `import`.",
  );
}

/** The bytes of a typed array or buffer, from any realm. */
export function bytesOf(value: unknown): Uint8Array | undefined {
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  return tagOf(value) === "ArrayBuffer" ? new Uint8Array(value as ArrayBuffer) : undefined;
}

const tagOf = (value: unknown) => (value as { [Symbol.toStringTag]?: string } | null | undefined)?.[Symbol.toStringTag];

const isBlob = (value: unknown): value is Blob => tagOf(value) === "Blob" || tagOf(value) === "File";

function needsReplacer(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (depth > DEPTH_MAX || tagOf(value) !== undefined || value instanceof Error) return true;
  for (const field of Array.isArray(value) ? value : Object.values(value)) {
    if (needsReplacer(field, depth + 1)) return true;
  }
  return false;
}

function replace(this: Record<string, unknown>, key: string, value: unknown): unknown {
  // A Buffer's own toJSON has already turned `value` into a list of numbers.
  const bytes = bytesOf(this[key]);
  if (bytes) return base64(bytes);
  const tag = tagOf(value);
  if (isBlob(value) || tag === "Promise" || tag === "ReadableStream") {
    throw new TypeError(`"${key}" is a ${tag}, whose content would be lost; await it, or read it into bytes, first`);
  }
  // JSON.stringify would leave out the message.
  if (value instanceof Error) return { ...value, name: value.name, message: value.message };
  if (tag === "Map") return Object.fromEntries(value as Map<string, unknown>);
  return tag === "Set" ? [...(value as Set<unknown>)] : value;
}

function base64(bytes: Uint8Array): string {
  const { Buffer } = globalThis;
  if (Buffer) return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("base64");
  let binary = "";
  for (let at = 0; at < bytes.length; at += 8192) binary += String.fromCharCode(...bytes.subarray(at, at + 8192));
  return btoa(binary);
}
