// The record that closes a file while its successor is made. docs/stores.md describes the steps.
import type { Commit } from "./lines.js";
import type { Scanner } from "./scanner.js";

export interface Seal {
  /** The `seq` of the log's last own record. */
  readonly head: number;
  /** Names the file that says what changes. */
  readonly plan: string;
  /** Names the successor, once it is whole. Empty until then. */
  readonly next: string;
}

/** Any entry's record is longer, so an append seldom has to look. */
const SEAL_BYTES_MAX = 115;
const SEAL = /^\n\{"seq":\d+,"type":"replacing","head":(\d{1,13}),"plan":"([0-9a-f]{8})","next":"([0-9a-f]{8}|)",/;

/** With a record's checksum, a release that knows no seals refuses the log, and does not append after it. */
export function encodeSeal(seq: number, { head, plan, next }: Seal): string {
  const text = JSON.stringify({ seq, type: "replacing", head, plan, next }).slice(0, -1);
  return `${text},"sum":"${xxh3(Buffer.from(text)).toString(16).padStart(16, "0").slice(8)}"}`;
}

/** The seal that is the batch of `commit`, if it is one. */
export function readSeal(file: Scanner, { seq, start, bytes }: Commit): Seal | undefined {
  if (bytes > SEAL_BYTES_MAX || bytes > start) return undefined;
  const [, head, plan, next = ""] = SEAL.exec(file.bytes(start - bytes, start).toString()) ?? [];
  return plan && Number(head) < seq ? { head: Number(head), plan, next } : undefined;
}

/** The start of XXH3's default secret, from its specification. */
const SECRET =
  "b8fe6c3923a44bbe7c01812cf721ad1cded46de9839097db7240a4a4b7b3671fcb79e64eccc0e578825ad07dccff7221" +
  "b8084674f743248ee03590e6813a264c3c2852bb91c300cb88d0658b1b532ea371644897a20df94e3819ef46a9deacd8";

/** XXH3-64, for 17 to 96 bytes only. */
function xxh3(input: Buffer): bigint {
  const secret = Buffer.from(SECRET, "hex");
  const word = (at: number, key: number) => input.readBigUInt64LE(at) ^ secret.readBigUInt64LE(key);
  const mix = (at: number, key: number) => {
    const product = word(at, key) * word(at + 8, key + 8);
    return product ^ (product >> 64n);
  };
  let hash = BigInt(input.length) * 0x9e3779b185ebca87n;
  for (let at = 0; 2 * at < input.length; at += 16) hash += mix(at, 2 * at) + mix(input.length - at - 16, 2 * at + 16);
  hash = BigInt.asUintN(64, hash);
  hash = BigInt.asUintN(64, (hash ^ (hash >> 37n)) * 0x165667919e3779f9n);
  return hash ^ (hash >> 32n);
}
