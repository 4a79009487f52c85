// The suite must fail for a store with any of the faults that stores tend to have.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { memoryStore } from "turnlog";
import { storeTests } from "turnlog/testing";

const headOf = (store, { address }) => store.read({ address, from: 1, count: 1, maxBytes: 1 })?.head ?? 0;
const rekeyed = (store, key) =>
  Object.fromEntries(
    ["read", "append", "get", "put", "delete"].map((name) => [
      name,
      (request) => store[name]({ ...request, address: { ...request.address, key: key(request.address) } }),
    ]),
  );

// Each fault replaces callbacks of a sound store, and names a test that has to catch it.
const faults = {
  "has no conflict check": [
    /only at the next seq/,
    (store) => ({ append: (request) => store.append({ ...request, seq: headOf(store, request) + 1 }) }),
  ],
  "checks for a conflict and writes later": [
    /appends that race/,
    (store) => ({
      async append(request) {
        if (request.seq !== headOf(store, request) + 1) return false;
        await setImmediate();
        return store.append({ ...request, seq: headOf(store, request) + 1 });
      },
    }),
  ],
  "shows half a batch": [
    /all of a batch or none/,
    (store) => ({
      async append(request) {
        const [first, ...rest] = request.records;
        if (!store.append({ ...request, records: [first] })) return false;
        await setImmediate();
        return store.append({ ...request, seq: request.seq + 1, records: rest });
      },
    }),
  ],
  "answers `also` and drops `cache`": [
    /answers `also`/,
    (store) => ({ append: (request) => store.append({ ...request, cache: undefined }) }),
  ],
  "keeps the `cache` of a batch that lost": [
    /answers `also`/,
    (store) => ({
      append: (request) => (request.cache && store.put({ ...request, ...request.cache }), store.append(request)),
    }),
  ],
  "keeps half of a large batch": [
    /1,000 records/,
    (store) => ({ append: (request) => store.append({ ...request, records: request.records.slice(0, 500) }) }),
  ],
  "mixes tenants": [
    /together are the address/,
    (store) => rekeyed(store, ({ workspace, thread }) => JSON.stringify([workspace, thread])),
  ],
  "joins the address with slashes": [
    /together are the address/,
    (store) => rekeyed(store, ({ tenant, workspace, thread }) => [tenant, workspace, thread].join("/")),
  ],
  "ignores case in addresses": [/any text/, (store) => rekeyed(store, ({ key }) => key.toLowerCase())],
  "lists every tenant when none is named": [
    /no tenant means none/,
    (store) => {
      const tenants = new Set();
      return {
        append: (request) => (tenants.add(request.address.tenant), store.append(request)),
        list: (request) =>
          request.scope.tenant
            ? store.list(request)
            : { cards: [...tenants].flatMap((tenant) => store.list({ ...request, scope: { tenant } }).cards) },
      };
    },
  ],
  "pages by time alone": [
    /equal time/,
    (store) => ({ list: (request) => store.list({ ...request, cursor: request.cursor?.replace(/\..*/, ". ") }) }),
  ],
  "normalises JSON": [
    /byte for byte/,
    (store) => ({
      append: (request) =>
        store.append({ ...request, records: request.records.map((text) => JSON.stringify(JSON.parse(text))) }),
    }),
  ],
  "ignores the log's id": [
    /only on the log with its id/,
    (store) => ({
      append: (request) =>
        store.append({ ...request, logId: store.read({ ...request, from: 1, count: 1 })?.logId ?? request.logId }),
    }),
  ],
  "ignores the byte limit": [
    /byte limit/,
    (store) => ({ read: (request) => store.read({ ...request, maxBytes: Infinity }) }),
  ],
  "keeps values after a delete": [
    /delete removes/,
    () => {
      const values = new Map();
      return {
        put: ({ address, name, value }) => void values.set(address.key + name, value),
        get: ({ address, name }) => values.get(address.key + name),
      };
    },
  ],
  "replaces whatever the head is": [
    /unless the log's id and head/,
    (store) => ({ replace: (request) => store.replace({ ...request, head: headOf(store, request) }) }),
  ],
  "checks for a conflict and replaces later": [
    /no append that races/,
    (store) => ({
      async replace(request) {
        if (request.head !== headOf(store, request)) return false;
        await setImmediate();
        return store.replace({
          ...request,
          ...store.read({ ...request, from: 1, count: 0 }),
          records: request.records,
        });
      },
    }),
  ],
  "keeps the snapshot of a replaced log": [
    /only the values named/,
    (store) => ({ replace: (request) => store.replace({ ...request, keep: [...request.keep, "snapshot"] }) }),
  ],
  "takes only so many names to keep": [
    /30,000 names/,
    (store) => ({ replace: (request) => store.replace({ ...request, keep: request.keep.slice(0, 25_000) }) }),
  ],
  "sets a card whatever the old one is": [
    /changes the card alone/,
    (store) => ({ setCard: (request) => store.setCard({ ...request, oldCard: "{}" }) }),
  ],
  "keeps the card of a replaced log": [
    /changes the card/,
    (store) => ({ replace: (request) => store.replace({ ...request, card: "[1]" }) }),
  ],
  "names no tenant as an empty text": [
    /each tenant/,
    (store) => ({ tenants: () => store.tenants().map((tenant) => tenant ?? "") }),
  ],
};

for (const [title, [catcher, fault]] of Object.entries(faults)) {
  test(`the suite fails for a store that ${title}`, async () => {
    const open = (store = memoryStore()) => ({ ...store, ...fault(store) });
    const { run } = storeTests(open).find(({ name }) => catcher.test(name));
    await assert.rejects(run, /expected .* but got/s);
  });
}

test("the suite gives its authority to every callback, and leaves nothing behind", async () => {
  const [store, authority, seen, addresses] = [memoryStore(), Symbol("authority"), new Set(), []];
  const watched = Object.entries(store).map(([name, callback]) => [
    name,
    (request) => (seen.add(request.authority), addresses.push(request.address), callback(request)),
  ]);
  for (const { run } of storeTests(() => Object.fromEntries(watched), { authority })) await run();
  assert.deepEqual([...seen], [authority]);
  assert.deepEqual(
    addresses.filter((address) => address && headOf(store, { address }) > 0),
    [],
  );
});
