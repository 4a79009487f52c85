// Turns the core's bytes into the request that callers see. `params` and `body` cost nothing until they are read.
import type { AnyDialect } from "../types/dialects.js";
import type { PreparedRequest } from "../types/request.js";
import { toSdkInput } from "./bedrock.js";
import type { LoadedSession } from "./loaded.js";
import { cutAtMarkers, type Media, type Segments } from "./media.js";

/** Part of a request. Callers only ever see copies of it. */
export interface Piece {
  key: number;
  bytes: Uint8Array;
  parsed: unknown;
  /** Of a message: null if it holds no media, and absent until a request with media has asked. */
  segments?: Segments | null;
}

/** A request that no longer depends on WebAssembly's memory. */
export interface RawRequest {
  info: any;
  /** How the parameters begin, how the body begins, and then each message. */
  pieces: Piece[];
  /** What stands before the first message, in ASCII. */
  opening: string;
  messagesKey: string;
}

const [PARAMS, FIELDS, FIRST_MESSAGE] = [0, 1, 2];
const COMMA = 0x2c;
const CLOSING = "]}";
const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** The leading pieces that a request with these keys shares with the session's last request. */
export function knownPieces(session: LoadedSession | undefined, keys: Float64Array): Piece[] {
  const last = session?.pieces ?? [];
  let count = 0;
  while (count < last.length && count < keys.length && last[count]?.key === keys[count]) count++;
  return last.slice(0, count);
}

export function presentRequest(raw: RawRequest, media: Media): PreparedRequest<AnyDialect> {
  if (media.loaded) {
    for (const piece of raw.pieces.slice(FIRST_MESSAGE)) {
      if (piece.segments === undefined) piece.segments = cutAtMarkers(piece.bytes, raw.info.dialect);
    }
  }
  let params: any;
  let body: Uint8Array | undefined;
  return {
    ...raw.info,
    get params() {
      return (params ??= buildParams(raw, media));
    },
    get body() {
      return (body ??= join(raw, media));
    },
  };
}

function join({ pieces, opening }: RawRequest, media: Media): Uint8Array {
  const fields = (pieces[FIELDS] as Piece).bytes;
  const messages = pieces
    .slice(FIRST_MESSAGE)
    .map(({ bytes, segments }) => (segments ? encoder.encode(media.join(segments)) : bytes));
  let length = fields.length + opening.length + Math.max(0, messages.length - 1) + CLOSING.length;
  for (const bytes of messages) length += bytes.length;
  const body = new Uint8Array(length);
  body.set(fields);
  const start = writeAscii(body, fields.length, opening);
  let at = start;
  for (const bytes of messages) {
    if (at > start) body[at++] = COMMA;
    body.set(bytes, at);
    at += bytes.length;
  }
  writeAscii(body, at, CLOSING);
  return body;
}

/** Gives the offset after it. */
function writeAscii(into: Uint8Array, at: number, text: string): number {
  for (let index = 0; index < text.length; index++) into[at + index] = text.charCodeAt(index);
  return at + text.length;
}

function buildParams({ info, pieces, opening, messagesKey }: RawRequest, media: Media) {
  const built = JSON.parse(decoder.decode((pieces[PARAMS] as Piece).bytes) + opening + CLOSING);
  const parsed = (piece: Piece) => (piece.parsed ??= JSON.parse(decoder.decode(piece.bytes)));
  built[messagesKey] = pieces
    .slice(FIRST_MESSAGE)
    .map((piece) => (piece.segments ? JSON.parse(media.join(piece.segments)) : copy(parsed(piece))));
  if (info.dialect === "ai-sdk") Object.values(built.tools ?? {}).forEach(markSchema);
  if (info.dialect === "bedrock-converse") toSdkInput(built);
  return built;
}

/** Does what the AI SDK's `jsonSchema` would, without importing it. */
function markSchema(tool: any): void {
  const jsonSchema = tool?.inputSchema;
  if (jsonSchema) tool.inputSchema = { [Symbol.for("vercel.ai.schema")]: true, jsonSchema, validate: undefined };
}

/** Far cheaper than parsing again, because the copy shares its strings. */
function copy(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copy);
  // Spreading keeps a key named __proto__ as data.
  const object: Record<string, unknown> = { ...value };
  for (const key in object) {
    const field = object[key];
    if (typeof field === "object" && Object.hasOwn(object, key)) object[key] = copy(field);
  }
  return object;
}
