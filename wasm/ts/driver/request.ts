// Turns the core's bytes into the request that callers see. `params` and `body` cost nothing until they are read.
import type { Dialect } from "../types/dialects.js";
import type { PreparedRequest } from "../types/request.js";
import type { Media } from "./media.js";
import type { RequestView } from "./protocol.js";
import type { Seat } from "./seats.js";

/** One message of a request. Callers only ever see copies of it. */
export interface Piece {
  key: number;
  bytes: Uint8Array;
  parsed: unknown;
}

/** A request that no longer depends on WebAssembly's memory. */
export interface RawRequest {
  info: any;
  params: string;
  messagesKey: string;
  /** The body is `head`, the pieces with commas between them, and `tail`. */
  head: Uint8Array;
  pieces: Piece[];
  tail: Uint8Array;
  length: number;
}

const COMMA = 0x2c;
const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** Copies out of WebAssembly's memory only what the last request did not have. */
export function captureRequest(view: RequestView, seat: Seat | undefined): RawRequest {
  const { body, params, messagesKey, spans, keys } = view;
  const [info, last] = [JSON.parse(view.info), seat?.pieces ?? []];
  const pieces: Piece[] = [];
  for (let at = 0; at < keys.length; at++) {
    const [key, old] = [keys[at] as number, last[at]];
    // Each has a buffer of its own, or it would keep its long-gone neighbours alive.
    pieces.push(old?.key === key ? old : { key, bytes: body.slice(spans[2 * at], spans[2 * at + 1]), parsed: null });
  }
  if (seat && info.purpose === "turn") seat.pieces = pieces;
  const [head, tail] = [body.slice(0, spans[0]), body.slice(spans.at(-1) ?? body.length)];
  return { info, params, messagesKey, head, pieces, tail, length: body.length };
}

export function presentRequest(raw: RawRequest, media: Media): PreparedRequest<Dialect> {
  let params: any;
  let body: Uint8Array | undefined;
  return {
    ...raw.info,
    get params() {
      return (params ??= buildParams(raw, media));
    },
    get body() {
      return (body ??= media.isEmpty ? join(raw) : encoder.encode(media.splice(decoder.decode(join(raw)))));
    },
  };
}

function join({ head, pieces, tail, length }: RawRequest): Uint8Array {
  const body = new Uint8Array(length);
  body.set(head);
  let at = head.length;
  for (const { bytes } of pieces) {
    if (at > head.length) body[at++] = COMMA;
    body.set(bytes, at);
    at += bytes.length;
  }
  body.set(tail, at);
  return body;
}

function buildParams({ info, params, messagesKey, pieces }: RawRequest, media: Media) {
  const built = JSON.parse(media.splice(params));
  built[messagesKey] = pieces.map((piece) => copy((piece.parsed ??= JSON.parse(decoder.decode(piece.bytes))), media));
  if (info.dialect === "ai-sdk") Object.values(built.tools ?? {}).forEach(markSchema);
  return built;
}

/** Does what the AI SDK's `jsonSchema` would, without importing it. */
function markSchema(tool: any): void {
  const jsonSchema = tool?.inputSchema;
  if (jsonSchema) tool.inputSchema = { [Symbol.for("vercel.ai.schema")]: true, jsonSchema, validate: undefined };
}

/** Far cheaper than parsing again, because the copy shares its strings. */
function copy(value: unknown, media: Media): unknown {
  if (typeof value === "string") return media.splice(value);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => copy(item, media));
  // Spreading keeps a key named __proto__ as data.
  const object: Record<string, unknown> = { ...value };
  for (const key in object) {
    const field = object[key];
    if ((typeof field === "object" || !media.isEmpty) && Object.hasOwn(object, key)) object[key] = copy(field, media);
  }
  return object;
}
