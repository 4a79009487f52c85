// Records and requests for tests that call a store's callbacks themselves.
import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";

export const LOG_ID = "log1";

export function addressOf(thread, { tenant, workspace } = {}) {
  return { tenant, workspace, thread, key: JSON.stringify([tenant ?? null, workspace ?? null, thread]) };
}

export const record = (seq, text = `é\u2028${seq}`) => JSON.stringify({ seq, text });
export const records = (seq, count, text) => Array.from({ length: count }, (_, index) => record(seq + index, text));

/** The callbacks of `store` for one address, with defaults for the rest. */
export function logIn(store, address = addressOf("thread")) {
  const log = {
    append: async (seq, batch = [record(seq)], rest = {}) =>
      store.append({
        address,
        logId: LOG_ID,
        seq,
        records: batch,
        time: seq,
        card: seq === 1 ? "{}" : undefined,
        ...rest,
      }),
    add: async (...args) => assert.equal(await log.append(...args), true),
    read: async (from = 1, count = 100_000, maxBytes = 1 << 30) => store.read({ address, from, count, maxBytes }),
    get: async (name) => (await store.get({ address, name })) ?? null,
    put: async (name, value, logId = LOG_ID) => store.put({ address, logId, name, value, durable: true }),
    replace: async (head, rest) =>
      store.replace({ address, logId: LOG_ID, head, newLogId: "log2", records: [], keep: [], card: "{}", ...rest }),
    cards: async () => (await store.list({ scope: { tenant: address.tenant }, limit: 1000 })).cards,
    delete: async () => store.delete({ address }),
  };
  return log;
}

/** The files under `folder` whose bytes hold `text`. */
export function filesWith(folder, text) {
  const holds = (name) =>
    fs.statSync(join(folder, name)).isFile() && fs.readFileSync(join(folder, name)).includes(text);
  return fs.readdirSync(folder, { recursive: true }).filter(holds);
}

/** Whole numbers below a bound, the same for the same seed. */
export function seeded(seed) {
  let state = Math.imul(seed + 1, 2654435761);
  return (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}
