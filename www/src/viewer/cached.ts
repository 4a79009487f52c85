import type { Store, StorePage } from "turnlog/slim";

const CHARACTERS_MAX = 128e6;

/**
 * One session of `base` as it is at the first read. A record never changes, so each is fetched once, however often a
 * slider passes over it.
 */
export function cached(base: Store): Store {
  const records = new Map<number, string>();
  let first: StorePage | undefined;
  let characters = 0;
  return {
    ...base,
    async read(request) {
      const { from, count, maxBytes } = request;
      if (!first || (from <= first.head && !records.has(from))) {
        const page = await base.read(request);
        if (!page || page.logId !== (first ??= page).logId) return null;
        if (characters > CHARACTERS_MAX) records.clear();
        if (records.size === 0) characters = 0;
        page.records.forEach((record, index) => {
          if (!records.has(from + index)) characters += record.length;
          records.set(from + index, record);
        });
      }
      const found: string[] = [];
      for (let seq = from, bytes = 0; seq < from + count && seq <= first.head && bytes <= maxBytes; seq++) {
        const record = records.get(seq);
        if (record === undefined) break;
        found.push(record);
        bytes += record.length;
      }
      return { ...first, records: found };
    },
  };
}
