// A relayed request does not wait long for the store.
import { isThenable } from "../driver/awaitable.js";
import type { Store } from "../stores/store.js";

const STORE_TIMEOUT_MS = 5000;

/** `store`, with each call failing once it has been silent for too long. */
export function impatient(store: Store): Store {
  return new Proxy({} as Store, {
    get(_, name) {
      const member: unknown = Reflect.get(store, name);
      return typeof member === "function" ? (...args: unknown[]) => inTime(member.apply(store, args)) : member;
    },
  });
}

function inTime(result: unknown): unknown {
  if (!isThenable(result)) return result;
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`it was silent for ${STORE_TIMEOUT_MS} ms`)), STORE_TIMEOUT_MS);
    Promise.resolve(result)
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}
