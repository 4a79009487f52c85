import type { Store } from "turnlog/slim";

/**
 * One session of `base` as it was at `head`, with every write kept in memory. A handle on it can rewind and change
 * settings, and the visitor's store is only ever read.
 */
export function overlay(base: Store, head: number): Store {
  const added: string[] = [];
  const values = new Map<string, string>();
  return {
    limits: base.limits ?? {},
    async read(request) {
      const { from, count } = request;
      const isAdded = from > head;
      const range = isAdded ? { from: 1, count: 1 } : { count: Math.min(count, head - from + 1) };
      const page = await base.read({ ...request, ...range });
      const records = isAdded ? added.slice(from - head - 1).slice(0, count) : page?.records;
      return page && { ...page, head: head + added.length, records: records ?? [] };
    },
    append({ seq, records }) {
      const isNext = seq === head + added.length + 1;
      if (isNext) added.push(...records);
      return isNext;
    },
    get: (request) => values.get(request.name) ?? base.get(request),
    put: ({ name, value }) => void values.set(name, value),
    list: (request) => base.list(request),
    delete: () => false,
  };
}
