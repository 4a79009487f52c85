// What `import` reads, in pieces small enough to keep WebAssembly's memory small.
import { TurnlogError } from "../error.js";
import { isResponse } from "./failure.js";
import { argumentsJson, bytesOf } from "./json.js";
import { type Source, sourceOf } from "./source.js";

const PIECE_BYTES = 256 << 10;
const encoder = new TextEncoder();
const ignore = () => {};

export function openInput(input: unknown): { next(): Promise<Uint8Array | null>; cancel(): void } {
  if (typeof input !== "string" && (typeof input !== "object" || input === null)) {
    throw new TurnlogError("invalid_argument", "Pass a list of messages, or a transcript as text, bytes or a stream.");
  }
  let source: Source | undefined;
  const pieces = piecesOf(chunksOf(input, (opened) => (source = opened)));
  // A Node stream that fails before anything reads it, as one of a missing file does, would end the process.
  const first = [pieces.next()];
  first[0]?.catch(ignore);
  return {
    next: async () => (await (first.pop() ?? pieces.next())).value ?? null,
    cancel() {
      // `return` takes effect only after a pending read, so cancel the source directly too.
      source?.cancel();
      pieces.return(null).catch(ignore);
    },
  };
}

async function* piecesOf(chunks: AsyncIterable<unknown>): AsyncGenerator<Uint8Array, null> {
  let highSurrogate = "";
  for await (const chunk of chunks) {
    let bytes = bytesOf(chunk);
    if (typeof chunk === "string") {
      // A stream of text may be cut between the halves of a surrogate pair.
      const text = highSurrogate + chunk;
      highSurrogate = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : "";
      bytes = encoder.encode(highSurrogate ? text.slice(0, -1) : text);
    }
    bytes ??= encoder.encode(`${argumentsJson(chunk as object, "invalid_message")}\n`);
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) yield bytes.subarray(at, at + PIECE_BYTES);
  }
  return null;
}

async function* chunksOf(promised: unknown, onOpen: (source: Source) => void): AsyncGenerator<unknown> {
  const input = await promised;
  const isBlob = typeof (input as Partial<Blob>).stream === "function";
  const source = sourceOf(isResponse(input) ? input.body : isBlob ? (input as Blob).stream() : input);
  if (!source) return yield input;
  onOpen(source);
  try {
    for (let piece = await source.next(); !piece.done; piece = await source.next()) yield piece.value;
  } finally {
    source.cancel();
  }
}
