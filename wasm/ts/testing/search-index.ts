// The callbacks of a full-text index.
import type { StoreIndex } from "../stores/search-index.js";
import type { StoreScope } from "../stores/store.js";
import { type Checks, expect, LOG_ID, NEW_LOG, numbered, type Probe, TIME } from "./probe.js";

type Part = Partial<Parameters<StoreIndex["addToIndex"]>[0]>;

/** The index of one scope, by default this test's tenant. */
function indexOf(probe: Probe, scope: StoreScope = { tenant: probe.tenant }) {
  const [store, request] = [probe.store as StoreIndex, { scope, authority: probe.authority }];
  const logs = async () => (await store.indexedLogs(request)).toSorted((a, b) => a.thread.localeCompare(b.thread));
  return {
    logs,
    /** Makes a log of two records. Its `index` adds a part whose one row has the thread as its text. */
    async create(thread: string) {
      const log = probe.log(thread, scope);
      await log.add(1, numbered(1, 2, thread));
      const { id } = (await logs()).find((own) => own.thread === thread)!;
      const part = { logId: LOG_ID, after: 0, head: 2, outline: "o", rows: [["alpha b2", thread]] } as const;
      return { log, id, index: (changes?: Part) => store.addToIndex({ ...log.target, ...part, ...changes }) };
    },
    /** The texts of the rows with one of the terms, in every log as far as it is indexed. */
    async find(...terms: string[]) {
      const indexed = (await logs()).filter((log) => log.indexed > 0);
      const positions = indexed.map((log) => [log.id, log.logId, log.indexed] as const);
      return (await store.findInIndex({ ...request, terms, logs: positions })).map(([, text]) => text).sort();
    },
    findIn: (id: number, logId: string) => store.findInIndex({ ...request, terms: ["alpha"], logs: [[id, logId, 2]] }),
    read: (...records: [number, string, number][]) => store.readRecords({ ...request, records }),
    clear: () => store.clearIndex(request),
  };
}

export const indexChecks: Checks = {
  async "takes a part only where the last one ended, and finds rows by any of their terms"(probe) {
    const index = indexOf(probe);
    const [a, b] = [await index.create("a"), await index.create("b")];
    const reach = async () =>
      (await index.logs()).map((log) => [log.logId, log.head, log.time, log.indexed, log.outline]);
    expect(
      "The parts that do not fit",
      [await a.index({ logId: "another" }), await a.index({ after: 1 })],
      [false, false],
    );
    expect("The first part, twice", [await a.index({ head: 1 }), await a.index({ head: 1 })], [true, false]);
    expect("The next part", await a.index({ after: 1, outline: "p", rows: [["gamma", "日本語"]] }), true);
    expect("The logs", await reach(), [
      [LOG_ID, 2, TIME, 2, "p"],
      [LOG_ID, 2, TIME, 0, ""],
    ]);
    await b.index();
    expect("The rows of one term", await index.find("b2"), ["a", "b"]);
    expect("The rows of three terms", await index.find("gamma", "alpha", "b2"), ["a", "b", "日本語"]);
    expect("The rows of the start of a term", await index.find("alp"), []);
  },

  async "reads records in the order asked, and keeps to its scope"(probe) {
    const [own, other] = [indexOf(probe), indexOf(probe, { tenant: `${probe.tenant}-2` })];
    const inWorkspace = indexOf(probe, { tenant: probe.tenant, workspace: "w" });
    const [a, b, c] = [await own.create("a"), await inWorkspace.create("b"), await other.create("c")];
    for (const each of [a, b, c]) await each.index();
    const found = () => Promise.all([own, inWorkspace, other].map((index) => index.find("alpha")));
    expect("The rows of each scope", await found(), [["a", "b"], ["b"], ["c"]]);
    const records = await own.read([b.id, LOG_ID, 2], [a.id, LOG_ID, 1], [a.id, "another", 1], [c.id, LOG_ID, 1]);
    expect("The records", records, [...numbered(2, 1, "b"), ...numbered(1, 1, "a"), null, null]);
    await inWorkspace.clear();
    expect("The rows once a workspace is cleared", await found(), [["a"], [], ["c"]]);
  },

  async "forgets a log that is deleted or replaced, and takes no late part for it"(probe) {
    const index = indexOf(probe);
    const [replaced, deleted] = [await index.create("a"), await index.create("b")];
    for (const each of [replaced, deleted]) await each.index();
    await deleted.log.delete();
    expect("What a deleted log gives", await index.findIn(deleted.id, LOG_ID), [[deleted.id, null]]);
    await index.create("b");
    expect("The rows once it is made again", await index.find("alpha"), ["a"]);
    if (!(await replaced.log.replace(2, {}))) return;
    expect("A part for the old id", await replaced.index(), false);
    expect("A part for the new id", await replaced.index({ ...NEW_LOG, rows: [["alpha", "new"]] }), true);
    expect("The rows after it", await index.find("alpha"), ["new"]);
  },
};
