// Media goes from the store into results without passing through WebAssembly's memory, which never shrinks.
import type { Store, StoreTarget } from "../stores/store.js";
import type { Address, Reply, StoredBlob } from "./protocol.js";
import { storeAddress } from "./storage.js";

const MARKER = /turnlog-blob:[0-9a-f]{64}:[^"]*(?="|$)/g;
const NOT_BASE64 = /[^\w+/=-]/;
const LOADS_AT_ONCE = 8;

/** The base64 that one operation has loaded, by its marker. */
export class Media {
  #loaded: Map<string, string> | undefined;

  get isEmpty(): boolean {
    return !this.#loaded;
  }

  /** Puts media in place of its markers, in JSON text or in one string's value. */
  splice(text: string): string {
    const loaded = this.#loaded;
    return loaded ? text.replace(MARKER, (marker) => loaded.get(marker) ?? marker) : text;
  }

  /** `recent` keeps what the session loaded last, since one request needs much the same as the one before. */
  async load(
    store: Store,
    authority: unknown,
    { address, blobs }: { address: Address; blobs: StoredBlob[] },
    recent?: Map<string, string>,
  ): Promise<Reply> {
    const target = { address: storeAddress(address), authority };
    const loaded = (this.#loaded ??= new Map());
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
    recent?.clear();
    for (const [marker, base64] of loaded) recent?.set(marker, base64);
    return { missing };
  }
}

async function readBlob(store: Store, target: StoreTarget, { sha256, bytes }: StoredBlob): Promise<string | undefined> {
  let base64 = "";
  for (let index = 0; base64.length < bytes; index++) {
    const text = await store.get({ ...target, name: `blob-${sha256}-${index}` });
    // A damaged value must not break out of the JSON string that it is put in.
    if (!text || NOT_BASE64.test(text)) return undefined;
    base64 += text;
  }
  return base64.length === bytes ? base64 : undefined;
}
