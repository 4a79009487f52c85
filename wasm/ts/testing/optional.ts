// The optional callbacks. A store that lacks one passes its tests.
import { type Checks, expect, LOG_ID, NEW_LOG, numbered, TIME } from "./probe.js";
import { AWKWARD } from "./records.js";
import { indexChecks } from "./search-index.js";

/** The records, each with its `seq` from `seq` on. */
const from = (seq: number, records: string[]) => records.map((record, index) => [seq + index, record] as const);

const replaceChecks: Checks = {
  async "changes the records named, appends the last, and gives the log its new id"(probe) {
    const [log, other, old] = [probe.log(), probe.log("thread-2"), numbered(1, 6, "old")];
    for (const each of [log, other]) await each.add(1, old);
    const [first, added] = [numbered(1, 1, "new"), numbered(7, 1)];
    await log.swap(6, { records: [...from(1, first), ...from(3, AWKWARD), ...from(7, added)] });
    const records = [...first, old[1], ...AWKWARD, old[5], ...added];
    expect("The log", await log.read(), { ...NEW_LOG, head: 7, records });
    expect("The other log", await other.read(), { logId: LOG_ID, head: 6, records: old });
    await log.add(8, numbered(8, 1), NEW_LOG);
    await log.swap(8, { ...NEW_LOG, newLogId: "third" });
    expect("The log after no change", await log.read(), {
      logId: "third",
      head: 8,
      records: [...records, ...numbered(8, 1)],
    });
  },

  async "changes nothing unless the log's id and head are as expected"(probe) {
    const [log, records] = [probe.log(), from(1, numbered(1, 1, "new"))];
    expect("A replace with no log", [await log.replace(0, { records }), await log.read()], [false, null]);
    await log.add(1, numbered(1, 3));
    await log.put("snapshot", "state");
    for (const [head, logId] of [
      [2, LOG_ID],
      [4, LOG_ID],
      [3, "another"],
    ] as const) {
      expect(`A replace of ${logId} at ${head}`, await log.replace(head, { logId, records, card: "[]" }), false);
      expect("The log after it", await log.read(), { logId: LOG_ID, head: 3, records: numbered(1, 3) });
      expect("Its value and card", [await log.get("snapshot"), await probe.cards()], ["state", ["{}"]]);
    }
  },

  async "keeps only the values named, and refuses the old id's writers"(probe) {
    const [log, other, names] = [probe.log(), probe.log("thread-2"), ["blob-0", "blob-00", "snapshot", "late"]];
    for (const each of [log, other]) {
      await each.add(1, numbered(1, 1));
      for (const name of names.slice(0, 3)) await each.put(name, `old ${name}`, { durable: name !== "snapshot" });
    }
    await log.swap(1, { keep: ["never-put", "blob-0"] });
    for (const name of names) await log.put(name, "late", { durable: false });
    expect("An append with the old id", await log.append(2, numbered(2, 1)), false);
    expect("The values", await Promise.all(names.map((name) => log.get(name))), ["old blob-0", null, null, null]);
    await log.put("snapshot", "new", NEW_LOG);
    expect("The snapshots", [await log.get("snapshot"), await other.get("snapshot")], ["new", "old snapshot"]);
    expect("The delete", [await log.delete(), await log.get("blob-0")], [true, null]);
  },

  async "changes the card, and neither the time nor the order of a listing"(probe) {
    const logs = ["a", "b", "c"].map((thread) => probe.log(thread));
    for (const [index, log] of logs.entries()) {
      await log.add(1, numbered(1, 1), { time: TIME + 5 });
      await log.add(2, numbered(2, 1), { card: `[${index}]` });
    }
    const before = await probe.cards();
    await logs[1]!.swap(2, { card: '"日本語"', records: from(3, numbered(3, 1)) });
    const expected = before.map((card) => ({ card: card === "[1]" ? '"日本語"' : card, time: TIME }));
    expect("The listing", (await probe.pages()).flat(), expected);
  },

  async "lands only if no append that races with it does, and leaves no value that does"(probe) {
    for (let round = 0; round < 8; round++) {
      const [log, old, changed] = [probe.log(`t${round}`), numbered(1, 2), numbered(1, 1, "new")];
      await log.add(1, old.slice(0, 1));
      const rivals = [
        () => log.replace(1, { records: from(1, changed), newLogId: "0" }),
        () => log.replace(1, { records: from(1, changed), newLogId: "1" }),
        ...(round % 2 ? [() => log.append(2, old.slice(1))] : []),
      ];
      const put = Promise.all(["a", "b", "c"].map((name) => log.put(name, "old")));
      const order = rivals.map((_, index) => (index + round) % rivals.length);
      const [landed] = await Promise.all([Promise.all(order.map((index) => rivals[index]!())), put]);
      expect("The writes that landed", landed.filter(Boolean).length, 1);
      const winner = order[landed.indexOf(true)];
      const replaced = { logId: String(winner), head: 1, records: changed };
      expect("The log", await log.read(), winner === 2 ? { logId: LOG_ID, head: 2, records: old } : replaced);
      for (const name of ["a", "b", "c"]) expect("A value", await log.get(name), winner === 2 ? "old" : null);
    }
  },

  async "takes 8 MB of records, thousands of short ones, and 30,000 names"(probe) {
    const bytes = Math.min(probe.store.limits?.valueBytes ?? Infinity, 2_000_000);
    // Quoting such a record doubles its size.
    const large = Array<string>(4).fill(JSON.stringify("\\".repeat(bytes / 2 - 1)));
    const [log, records] = [probe.log(), [...large, ...numbered(5, 4996, "日".repeat(150))]];
    for (let seq = 1; seq <= records.length; seq += 1000) await log.add(seq, numbered(seq, 1000));
    const names = Array.from({ length: 30_001 }, (_, index) => `blob-${String(index).padStart(90, "0")}`);
    const some = [0, 9999, 10_000, 10_001, 20_000, 30_000].map((index) => names[index]!);
    for (const name of [...some, "a", "z"]) await log.put(name, "value");
    await log.swap(records.length, { records: from(1, records), keep: names.toSpliced(10_000, 1).reverse() });
    expect("The records", await log.records(), records);
    const values = await Promise.all([...some, "a", "z"].map((name) => log.get(name)));
    expect("The values", values, ["value", "value", null, "value", "value", "value", null, null]);
  },
};

const purgeChecks: Checks = {
  async "takes nothing that is still in use"(probe) {
    const [log, gone] = [probe.log(), probe.log("gone")];
    for (const each of [gone, log]) {
      await each.add(1, numbered(1, 40, "x".repeat(300)));
      await each.put("blob-0", "data");
    }
    await gone.delete();
    await Promise.all([1, 2].map(() => probe.store.purge?.({ authority: probe.authority })));
    await log.add(41, numbered(41, 1, "x".repeat(300)));
    expect("The records", await log.records(), numbered(1, 41, "x".repeat(300)));
    expect("The value and the card", [await log.get("blob-0"), await probe.cards()], ["data", ["{}"]]);
  },
};

const tenantsChecks: Checks = {
  async "names each tenant that has a session, once and exactly"(probe) {
    const tenants = ["", "-2", " Ltd./É", "\0\x01\x010"].map((suffix) => probe.tenant + suffix).sort();
    const scopes = [...tenants.map((tenant) => ({ tenant, workspace: "w" })), { tenant: probe.tenant }];
    const logs = [...scopes, { workspace: probe.tenant }].map((scope) => probe.log("thread", scope));
    for (const log of logs) await log.add(1, numbered(1, 1), { card: JSON.stringify({ address: log.target.address }) });
    const named = async () => (await probe.store.tenants?.({ authority: probe.authority })) ?? [];
    const ours = async () => (await named()).filter((tenant) => tenant?.startsWith(probe.tenant)).sort();
    expect("The tenants", await ours(), tenants);
    expect(
      "What stands for no tenant",
      (await named()).filter((tenant) => !tenant),
      [null],
    );
    for (const log of logs.slice(0, tenants.length)) await log.delete();
    expect("The tenants after the deletes", await ours(), [probe.tenant]);
  },
};

const setCardChecks: Checks = {
  async "changes the card alone, and only if the log's id, head and card are as expected"(probe) {
    const [log, other] = [probe.log(), probe.log("thread-2")];
    const change = { ...log.target, logId: LOG_ID, head: 2, oldCard: "{}", card: '"日本語"' };
    await probe.store.setCard?.(change);
    expect("The log after a change with no log", await log.read(), null);
    await log.add(1, numbered(1, 2));
    await other.add(1, numbered(1, 2), { time: TIME + 1 });
    for (const misfit of [{ logId: "another" }, { head: 1 }, { head: 3 }, { oldCard: "[]" }]) {
      await probe.store.setCard?.({ ...change, ...misfit });
      expect(`The cards after a change with ${JSON.stringify(misfit)}`, await probe.cards(), ["{}", "{}"]);
    }
    await probe.store.setCard?.(change);
    const expected = [
      { card: "{}", time: TIME + 1 },
      { card: change.card, time: TIME },
    ];
    expect("The listing", (await probe.pages()).flat(), expected);
    await log.add(3, numbered(3, 1));
  },
};

const combinedChecks: Checks = {
  async "a read that answers `also` gives those records and that value, and an append then takes `cache`"(probe) {
    const [log, other, records] = [probe.log(), probe.log("thread-2"), [...numbered(1, 3), ...AWKWARD]];
    await log.add(1, records);
    await other.add(1, numbered(1, 9, "other"));
    await other.put("snapshot", "other");
    const read = async (seqs: number[]) => {
      const request = { ...log.target, from: 3, count: 1, maxBytes: 1, also: { seqs, name: "snapshot" } };
      const page = await probe.store.read(request);
      expect("The page", page?.records, records.slice(2, 3));
      return page?.also && [page.also.records, page.also.value ?? null];
    };
    const first = await read([1, 4, 9]);
    if (!first) return;
    expect("The records and a missing value", first, [[records[0], records[3], ""], null]);
    for (const value of ["first", "日本語"]) {
      const seq = (await log.read())!.head + 1;
      await log.add(seq, numbered(seq, 1), { cache: { name: "snapshot", value } });
      const late = await log.append(seq, numbered(seq, 1, "late"), { cache: { name: "snapshot", value: "late" } });
      expect(
        "The value after a conflict",
        [late, await log.get("snapshot"), await read([])],
        [false, value, [[], value]],
      );
    }
    expect("The other log's value", await other.get("snapshot"), "other");
  },
};

const ifItHas = (callback: "replace" | "purge" | "tenants" | "setCard" | "addToIndex", checks: Checks): Checks =>
  Object.fromEntries(
    Object.entries(checks).map(([name, check]) => [
      `${callback}, if the store has it, ${name}`,
      async (probe) => probe.store[callback] && check(probe),
    ]),
  );

export const optionalChecks: Checks = {
  ...combinedChecks,
  ...ifItHas("replace", replaceChecks),
  ...ifItHas("purge", purgeChecks),
  ...ifItHas("tenants", tenantsChecks),
  ...ifItHas("setCard", setCardChecks),
  ...ifItHas("addToIndex", indexChecks),
};
