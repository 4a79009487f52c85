// core/src/protocol.rs as it arrives here. That file says what each part means.
import type { ErrorCode } from "../error.js";
import type { StoreCards, StorePage, StoreScope } from "../stores/store.js";
import type { RawRequest } from "./request.js";

export type Address = StoreScope & { thread: string };

export type Callback =
  | "model"
  | "summarize"
  | "stream"
  | "tool"
  | "needsApproval"
  | "policy"
  | "beforeCompact"
  | "countTokens"
  | "legacyLoad"
  | "legacySave";

export interface Call {
  callback: Callback;
  args: string;
  timeoutMs?: number;
}

export interface StoredBlob {
  sha256: string;
  bytes: number;
  marker: string;
}

export type StorageEffect =
  | { read: { address: Address; from: number; count: number; maxBytes: number } }
  | { append: { address: Address; logId: string; seq: number; records: string[]; time: number; card?: string } }
  | { get: { address: Address; name: string } }
  | { put: { address: Address; logId: string; name: string; value: string; durable: boolean } }
  | { list: StoreScope & { limit: number; cursor?: string } }
  | { delete: { address: Address } };

export type Effect =
  | StorageEffect
  | { media: { address: Address; blobs: StoredBlob[] } }
  | "input"
  | { output: { text: string } }
  | { call: Call };

export interface Failure {
  kind: "error" | "timeout" | "aborted";
  message: string;
  details?: string;
}

export type Reply =
  | "done"
  | { flag: boolean }
  | { page: Required<Omit<StorePage, "also">> | null }
  | { text: string | null | undefined }
  | { bytes: Uint8Array | null }
  | { cards: StoreCards }
  | { missing: string[] }
  | "stream"
  | { failed: Failure };

export interface RawError {
  code: ErrorCode;
  message: string;
  details?: string;
}

export type Output = { operation: number } & (
  | { kind: "effect"; id: number; scratch: boolean; effect: Effect; request: RawRequest | undefined }
  | { kind: "event"; json: string }
  | { kind: "done"; json: string; request: RawRequest | undefined }
  | { kind: "failed"; error: RawError }
  | { kind: "settled" }
);

/** What wasm/src/lib.rs calls. */
export interface Sink {
  effect(operation: number, id: number, scratch: boolean, effect: Effect, request?: RawRequest): void;
  event(operation: number, json: string): void;
  done(operation: number, json: string, request?: RawRequest): void;
  failed(operation: number, error: RawError): void;
  settled(operation: number): void;
  encode(text: string, into: Uint8Array): number;
  /** Its typed array, like that of `piece`, is a view of WebAssembly's memory, valid only during the call. */
  known(operation: number, keys: Float64Array): number;
  piece(key: number, bytes: Uint8Array): void;
  request(operation: number, info: string, opening: string, messagesKey: string): RawRequest;
}
