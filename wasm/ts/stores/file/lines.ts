// The lines of a log file, which docs/stores.md describes. Every line but the first starts with its line feed.
import type { StoreAppend } from "../store.js";

const FILE_VERSION = 1;
export const HEADER_BYTES_MAX = 1024;
export const COMMIT_START = '\n{"commit":[';
export const COMMIT_BYTES_MAX = 160;
export const CARD_START = '\n{"card":';
const COMMIT = /\n\{"commit":\[(\d{1,15}),(\d{1,15}),(\d{1,15}),(\d{1,15}),(\d{1,16}),(\d{1,15}),"([0-9a-f]{16})"\]\}/y;
const CHECKSUM_END_BYTES = '00000000"]}'.length;

/** The line that ends a batch. */
export interface Commit {
  /** The batch's first `seq`, and its last. */
  readonly seq: number;
  readonly last: number;
  /** The offset that the batch was written for, and its length without this line. */
  readonly at: number;
  readonly bytes: number;
  readonly time: number;
  /** The offset of the log's latest card. */
  readonly card: number;
  /** Tells apart equal batches of two writers. */
  readonly tag: string;
  /** Where this line was found. */
  readonly start: number;
  readonly end: number;
}

/** Whether the batch lies at the offset that it was written for. If so, no other writer came first, and it is valid. */
export const isInPlace = (commit: Commit): boolean => commit.at + commit.bytes === commit.start;

export const encodeHeader = (logId: string): string => JSON.stringify({ turnlogFile: FILE_VERSION, logId });

/** A new file. Its first record is a batch by itself, so that a file cut anywhere after that is still a log. */
export function encodeLog(request: StoreAppend): Buffer {
  const header = encodeHeader(request.logId);
  const [records, rest] = [request.records.slice(0, 1), request.records.slice(1)];
  const { text, commit } = encodeBatch({ ...request, records }, Buffer.byteLength(header), 0);
  const second = { ...request, seq: 2, records: rest, card: undefined };
  return Buffer.from(header + text + (rest.length > 0 ? encodeBatch(second, commit.end, commit.card).text : ""));
}

/** The log's id and the header's length, if `text` starts with a header. */
export function parseHeader(text: string): { logId: string; end: number } | undefined {
  const version = Number(/^\{"turnlogFile":(\d{1,9})\b/.exec(text)?.[1]);
  if (version > FILE_VERSION) {
    throw new Error(
      `The file has Turnlog's layout version ${version}; this release knows ${FILE_VERSION}. Upgrade Turnlog.`,
    );
  }
  const [header, quoted] = /^\{"turnlogFile":1,"logId":("(?:[^"\\]|\\.)*")\}/.exec(text) ?? [];
  const logId = parseString(quoted);
  return header && logId !== undefined ? { logId, end: Buffer.byteLength(header) } : undefined;
}

/** Tells a log whose header was cut or edited from somebody else's file. */
export function resemblesLog(start: string): boolean {
  const mark = '{"turnlogFile"';
  return start.includes(mark) || mark.startsWith(start);
}

/** If `isLost`, the batch keeps the place of its records, and has no line for them. */
export function encodeBatch(
  request: Pick<StoreAppend, "seq" | "records" | "time" | "card">,
  at: number,
  cardAt: number,
  isLost = false,
): { text: string; commit: Commit } {
  const { seq, records, time } = request;
  if (records.length === 0 || !(isLost || records.every(isRecord)))
    throw new Error("A batch is one or more lines of records.");
  const cardLine = request.card == null ? "" : `${CARD_START}${JSON.stringify(request.card)}}`;
  const body = isLost ? cardLine : `${cardLine}\n${records.join("\n")}`;
  const bytes = Buffer.byteLength(body);
  const card = cardLine ? at : cardAt;
  const nonce = token();
  const signed = `${COMMIT_START}${seq},${records.length},${at},${bytes},${time},${card},"${nonce}`;
  const sum = hex(checksum(signed, 0, signed.length));
  const line = `${signed}${sum}"]}`;
  const [last, start] = [seq + records.length - 1, at + bytes];
  const commit = { seq, last, at, bytes, time, card, tag: nonce + sum, start, end: start + line.length };
  return { text: body + line, commit };
}

export function isRecord(line: string): boolean {
  return line !== "" && !line.includes("\n") && !line.startsWith('{"commit":[') && !line.startsWith('{"card":');
}

/** The line at `index` in `text`, which lies at the offset `start` of its file. */
export function parseCommit(text: string, index: number, start: number): Commit | undefined {
  COMMIT.lastIndex = index;
  const match = COMMIT.exec(text);
  if (!match) return undefined;
  const { length } = match[0];
  const tag = match[7] ?? "";
  const seq = Number(match[1]);
  const last = seq + Number(match[2]) - 1;
  const sum = checksum(text, index, index + length - CHECKSUM_END_BYTES);
  if (seq < 1 || last < seq || sum !== (Number.parseInt(tag.slice(8), 16) | 0)) return undefined;
  return {
    seq,
    last,
    at: Number(match[3]),
    bytes: Number(match[4]),
    time: Number(match[5]),
    card: Number(match[6]),
    tag,
    start,
    end: start + length,
  };
}

/** The card in a line that is given without its line feed. */
export function parseCard(line: string): string | undefined {
  return parseString(/^\{"card":(".*")\}\r?$/s.exec(line)?.[1]);
}

function parseString(quoted: string | undefined): string | undefined {
  try {
    return quoted && (JSON.parse(quoted) as string);
  } catch {
    return undefined;
  }
}

/** FNV-1a. Records carry checksums of their own. */
function checksum(ascii: string, start: number, end: number): number {
  let hash = 0x811c9dc5 | 0;
  for (let index = start; index < end; index++) hash = Math.imul(hash ^ ascii.charCodeAt(index), 0x01000193);
  return hash;
}

/** Eight random hex digits. */
export const token = (): string => hex(Math.random() * 2 ** 32);

// In two halves, because writing a number beyond 31 bits in hex is slow.
const hex = (word: number): string => half(word >>> 16) + half(word & 0xffff);
const half = (bits: number): string => (bits | 0x10000).toString(16).slice(1);
