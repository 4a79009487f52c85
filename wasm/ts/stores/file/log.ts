// What a log file holds, from its bytes alone. host/stores/src/file/log.rs reads it by the same rules.
import type { StorePage, StoreRead } from "../store.js";
import { CARD_START, type Commit, HEADER_BYTES_MAX, isInPlace, isRecord, parseCard, parseHeader } from "./lines.js";
import { type Anchor, type Batch, CHUNK_BYTES, type Scanner } from "./scanner.js";
import { readSeal, type Seal } from "./seal.js";

const CARD_BYTES_MAX = 128 << 10;
const SALVAGE_BYTES_MAX = 128 << 20;
const LINE_FEED = 10;
const CARD_OPENING = [...Buffer.from(CARD_START)];
const CUT_AT_START = "The file is cut or damaged inside its first batch.";
const MOVED = "A batch is not at the offset that it was written for: the file was edited, or a write was cut short.";

/** All that an append, or a read of what is new, needs to know. */
export interface Tail {
  readonly logId: string;
  readonly headerEnd: number;
  /** The last batch that counts. Without one the log is unusable. */
  readonly commit: Commit | undefined;
  /** The end of the last commit line of any kind. */
  readonly end: number;
  readonly damage: readonly string[];
  /** Set if the last batch closes the file. */
  readonly seal?: Seal | undefined;
}

type Range = Pick<StoreRead, "from" | "count" | "maxBytes">;

/** Gives the line of a record, if it has one. */
type Lines = (seq: number) => Buffer | undefined;

export function readTail(file: Scanner): Tail {
  const header = parseHeader(file.bytes(0, HEADER_BYTES_MAX).toString());
  if (!header) return { logId: "", headerEnd: 0, commit: undefined, end: 0, damage: [CUT_AT_START] };
  const damage = new Set<string>();
  let commit = file.lastInPlace();
  let end = commit?.end ?? header.end;
  for (const batch of file.batches({ offset: end, head: commit?.last ?? 0 })) {
    inspect(batch, damage);
    if (batch.counts) commit = batch.commit;
    end = batch.commit.end;
  }
  reportStray(end, file.size, damage);
  const seal = commit && readSeal(file, commit);
  return {
    logId: header.logId,
    headerEnd: header.end,
    commit,
    end,
    damage: commit ? [...damage] : [CUT_AT_START],
    seal,
  };
}

export function readPage(file: Scanner, tail: Tail, { from, count, maxBytes }: Range): StorePage {
  const head = tail.commit?.last ?? 0;
  const last = Math.min(head, from + count - 1);
  const records: string[] = [];
  if (from > last) return { logId: tail.logId, head, records, damage: tail.damage };
  const damage = new Set(tail.damage);
  let bytes = 0;
  const isFull = () => from + records.length > last || bytes > maxBytes;
  const take = (upTo: number, lineOf: Lines) => {
    while (!isFull() && from + records.length <= upTo) {
      const line = lineOf(from + records.length);
      records.push(line?.toString() ?? "");
      bytes += line?.length || 1;
    }
  };
  for (const batch of file.batches(locate(file, tail, from))) {
    if ((batch.counts ? batch.commit.last : batch.after.head + 1) < from) continue;
    inspect(batch, damage);
    if (batch.counts) take(batch.commit.last, intactLines(file, batch) ?? salvagedLines(file, batch));
    if (isFull()) break;
  }
  take(last, () => undefined);
  return { logId: tail.logId, head, records, damage: [...damage] };
}

/** The latest card that can be read. */
export function readCard(file: Scanner, tail: Tail): string | undefined {
  let card = cardAt(file, tail.commit?.card ?? 0);
  if (card !== undefined) return card;
  for (const { commit, after, counts } of file.batches({ offset: tail.headerEnd, head: 0 })) {
    if (counts && commit.card === commit.at) {
      card = cardAt(file, commit.start - commit.bytes) ?? cardAt(file, after.offset) ?? card;
    }
  }
  return card;
}

function cardAt(file: Scanner, offset: number): string | undefined {
  if (offset < 0) return undefined;
  for (const length of [HEADER_BYTES_MAX, CARD_BYTES_MAX]) {
    const [, line, next] = file
      .bytes(offset, offset + length)
      .toString()
      .split("\n", 3);
    if (line !== undefined && next !== undefined) return parseCard(line);
  }
  return undefined;
}

/** A point shortly before the record `seq`. Interpolation is quick; bisection in between bounds the worst case. */
function locate(file: Scanner, tail: Tail, seq: number): Anchor {
  let low: Anchor = { offset: tail.headerEnd, head: 0 };
  let high: Anchor = { offset: tail.end, head: tail.commit?.last ?? 0 };
  for (let round = 0; high.offset - low.offset > CHUNK_BYTES && low.head + 1 < seq; round++) {
    const share = round % 3 === 2 ? 0.5 : (seq - 1 - low.head) / Math.max(1, high.head - low.head);
    const estimate = low.offset + Math.floor(Math.min(1, share) * (high.offset - low.offset));
    const probe = Math.max(low.offset, estimate - CHUNK_BYTES / 8);
    const commit = file.firstInPlace(probe, high.offset);
    if (!commit) high = { offset: probe, head: high.head };
    else if (commit.last < seq) low = { offset: commit.end, head: commit.last };
    else if (commit.seq < seq) return { offset: commit.at, head: commit.seq - 1 };
    else high = { offset: Math.min(probe, commit.at), head: commit.seq - 1 };
  }
  return low;
}

function inspect({ commit, after, counts }: Batch, damage: Set<string>): void {
  reportStray(after.offset, commit.start - commit.bytes, damage);
  if (counts && !isInPlace(commit)) damage.add(MOVED);
}

function reportStray(start: number, end: number, damage: Set<string>): void {
  if (end <= start) return;
  damage.add(
    `Offsets ${start} to ${end} belong to no whole batch: a write was cut short, or the file was cut or edited.`,
  );
}

/** The batch's records by `seq`, if its lines are where its commit says. */
function intactLines(file: Scanner, { commit, after }: Batch): Lines | undefined {
  const start = commit.start - commit.bytes;
  if (start < after.offset || commit.seq !== after.head + 1) return undefined;
  const body = file.bytes(start, commit.start);
  const lines = split(body);
  const cards = CARD_OPENING.every((byte, index) => body[index] === byte) ? 1 : 0;
  if (body[0] !== LINE_FEED || lines.length - cards !== commit.last - after.head) return undefined;
  return (seq) => lines[cards + seq - commit.seq];
}

/** A record that names its `seq` goes there, so that one broken line does not displace all that follow it. */
function salvagedLines(file: Scanner, { commit, after }: Batch): Lines {
  const lines = new Map<number, Buffer>();
  let seq = after.head;
  for (const raw of split(file.bytes(Math.max(after.offset, commit.start - SALVAGE_BYTES_MAX), commit.start))) {
    const line = raw.at(-1) === 13 ? raw.subarray(0, -1) : raw;
    const opening = line.toString("latin1", 0, 24);
    if (!isRecord(opening)) continue;
    const named = Number(/^\{"seq":(\d{1,15}),/.exec(opening)?.[1]);
    const isNamed = named > after.head && named <= commit.last;
    seq = isNamed ? named : seq + 1;
    if (isNamed || !lines.has(seq)) lines.set(seq, line);
  }
  return (wanted) => lines.get(wanted);
}

function split(bytes: Buffer): Buffer[] {
  const lines = [];
  for (let start = bytes[0] === LINE_FEED ? 1 : 0; start < bytes.length;) {
    const found = bytes.indexOf(LINE_FEED, start);
    const end = found < 0 ? bytes.length : found;
    lines.push(bytes.subarray(start, end));
    start = end + 1;
  }
  return lines;
}
