import { inScope, pageOf } from "./listing.js";
import type { Store, StoreAddress } from "./store.js";

interface Log {
  readonly address: StoreAddress;
  id: string;
  readonly records: string[];
  readonly values: Map<string, string>;
  card: string;
  time: number;
}

/** Keeps sessions for as long as the returned object lives. */
export function memoryStore(): Store {
  const logs = new Map<string, Log>();
  return {
    read({ address, from, count, maxBytes, also }) {
      const log = logs.get(address.key);
      if (!log) return null;
      const records: string[] = [];
      for (let bytes = 0; records.length < count && bytes <= maxBytes;) {
        const record = log.records[from - 1 + records.length];
        if (record === undefined) break;
        records.push(record);
        bytes += record.length;
      }
      const page = { logId: log.id, head: log.records.length, records };
      if (!also) return page;
      const further = also.seqs.map((seq) => log.records[seq - 1] ?? "");
      return { ...page, also: { records: further, value: log.values.get(also.name) } };
    },
    append({ address, logId, seq, records, time, card, cache }) {
      const log: Log = logs.get(address.key) ?? { address, id: logId, records: [], values: new Map(), card: "", time };
      if (log.id !== logId || seq !== log.records.length + 1) return false;
      log.records.push(...records);
      log.time = time;
      log.card = card ?? log.card;
      if (cache) log.values.set(cache.name, cache.value);
      logs.set(address.key, log);
      return true;
    },
    get: ({ address, name }) => logs.get(address.key)?.values.get(name),
    put({ address, logId, name, value }) {
      const log = logs.get(address.key);
      if (log?.id === logId) log.values.set(name, value);
    },
    list(request) {
      const found = [...logs.values()].filter((log) => inScope(log.address, request.scope));
      return pageOf(
        found.map(({ address, card, time }) => ({ id: address.key, card, time })),
        request,
      );
    },
    delete: ({ address }) => logs.delete(address.key),
    replace({ address, logId, head, newLogId, records, keep, card }) {
      const log = logs.get(address.key);
      if (log?.id !== logId || head !== log.records.length) return false;
      for (const [seq, record] of records) log.records[seq - 1] = record;
      const kept = new Set(keep);
      for (const name of log.values.keys()) if (!kept.has(name)) log.values.delete(name);
      Object.assign(log, { id: newLogId, card });
      return true;
    },
    setCard({ address, logId, head, oldCard, card }) {
      const log = logs.get(address.key);
      if (log?.id === logId && head === log.records.length && log.card === oldCard) log.card = card;
    },
    tenants: () => [...new Set(Array.from(logs.values(), ({ address }) => address.tenant ?? null))],
  };
}
