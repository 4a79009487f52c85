// Writes the file that takes the place of a sealed one.
import type { StoreReplace } from "../store.js";
import { encodeBatch, encodeHeader, isRecord } from "./lines.js";
import { readPage, type Tail } from "./log.js";
import type { Scanner } from "./scanner.js";

export type Plan = Omit<StoreReplace, "address" | "authority">;

const PAGE_BYTES = 4 << 20;
/** To read one record is to read its batch. */
const BATCH_CHARACTERS = 16 << 10;

/** The text of the new file, in pieces. Only what counts in the old one is copied. */
export function* successor(file: Scanner, tail: Tail, plan: Plan): Generator<string> {
  const header = encodeHeader(plan.newLogId);
  const time = tail.commit?.time ?? 0;
  let last = { last: 0, end: Buffer.byteLength(header), card: 0 };
  yield header;
  for (const page of pages(file, tail, plan)) {
    let piece = "";
    for (const records of batches(page, last.last === 0)) {
      const batch = { seq: last.last + 1, records, time, card: last.last === 0 ? plan.card : undefined };
      const { text, commit } = encodeBatch(batch, last.end, last.card, !isRecord(records[0]!));
      [piece, last] = [piece + text, commit];
    }
    yield piece;
  }
}

function* pages(file: Scanner, tail: Tail, { head, records }: Plan): Generator<string[]> {
  const changed = new Map(records);
  for (let from = 1; from <= head;) {
    const page = readPage(file, tail, { from, count: head - from + 1, maxBytes: PAGE_BYTES }).records;
    yield page.map((record, index) => changed.get(from + index) ?? record);
    from += page.length;
  }
  const added = changed.get(head + 1);
  if (added) yield [added];
}

/** The log's first record is a batch by itself, and so is each run of lost ones. */
function* batches(page: readonly string[], isFirst: boolean): Generator<string[]> {
  for (let start = 0, end = 1; start < page.length; start = end++) {
    const isLost = !isRecord(page[start]!);
    let room = isFirst && start === 0 ? 0 : BATCH_CHARACTERS - page[start]!.length;
    while (room > 0 && end < page.length && isRecord(page[end]!) !== isLost) room -= page[end++]!.length;
    yield page.slice(start, end);
  }
}
