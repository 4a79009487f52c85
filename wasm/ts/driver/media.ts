// Media goes from the store into results without staying in WebAssembly's memory, which never shrinks.
// The core says where it belongs, and whether it is intact.
import { BlobReader, marker_bounds } from "../generated/turnlog.js";
import type { Store, StoreTarget } from "../stores/store.js";
import type { AnyDialect } from "../types/dialects.js";
import type { Address, Reply, StoredBlob } from "./protocol.js";
import { storeAddress } from "./storage.js";

const LOADS_AT_ONCE = 8;
const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** JSON cut at its markers: text, a marker, text, and so on. */
export type Segments = readonly string[];

/** `dialect` is that of a request's message. Null if there is no marker. */
export function cutAtMarkers(json: Uint8Array, dialect?: AnyDialect): Segments | null {
  const bounds = marker_bounds(json, dialect);
  if (bounds.length === 0) return null;
  return [0, ...bounds].map((start, index) => decoder.decode(json.subarray(start, bounds[index])));
}

/** The base64 that one operation has loaded. */
export class Media {
  /** By marker. */
  loaded: Map<string, string> | undefined;

  /** Puts media in place of its markers in a result, an event or a callback's arguments. */
  splice(json: string): string {
    const segments = this.loaded && cutAtMarkers(encoder.encode(json));
    return segments ? this.join(segments) : json;
  }

  join(segments: Segments): string {
    return segments.map((text, index) => (index % 2 === 1 ? (this.loaded?.get(text) ?? text) : text)).join("");
  }

  /** `recent` is what the session loaded last, since one request needs much the same as the one before. */
  async load(
    store: Store,
    authority: unknown,
    { address, blobs }: { address: Address; blobs: StoredBlob[] },
    recent?: ReadonlyMap<string, string>,
  ): Promise<Reply> {
    const target = { address: storeAddress(address), authority };
    const loaded = (this.loaded ??= new Map());
    const missing: string[] = [];
    const queue = blobs.values();
    const work = async () => {
      for (const blob of queue) {
        const base64 = loaded.get(blob.marker) ?? recent?.get(blob.marker) ?? (await readBlob(store, target, blob));
        if (base64 === undefined) missing.push(blob.sha256);
        else loaded.set(blob.marker, base64);
      }
    };
    await Promise.all(Array.from({ length: Math.min(LOADS_AT_ONCE, blobs.length) }, work));
    return { missing };
  }
}

async function readBlob(store: Store, target: StoreTarget, { sha256, bytes }: StoredBlob): Promise<string | undefined> {
  const reader = new BlobReader(sha256, bytes);
  try {
    let base64 = "";
    for (let name = reader.next_name(); name !== undefined; name = reader.next_name()) {
      const chunk = (await store.get({ ...target, name })) ?? "";
      reader.accept(encoder.encode(chunk));
      base64 += chunk;
    }
    return reader.is_intact() ? base64 : undefined;
  } finally {
    reader.free();
  }
}
