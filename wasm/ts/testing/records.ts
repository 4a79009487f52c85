import { type Checks, expect, LOG_ID, numbered } from "./probe.js";

const OTHER_LOG = { logId: "another0log0id000000" };
export const AWKWARD = [
  '{"z":1,"a":2,"10":0,"2":0,"n":9007199254740993,"f":1.0,"e":1e2,"z":3}',
  '{"nul":"\\u0000","half":"\\ud83d","slash":"\\/\\\\","line":"\\n"}',
  `{"text":"\u2028\u2029\u0085\ufeff\uffff é e\u0301 日本語 🦀 '); DROP TABLE logs; -- $1 ? %s {a,b}"}`,
];

export const recordChecks: Checks = {
  async "an address with no log has nothing"(probe) {
    const log = probe.log();
    expect("The read", await log.read(), null);
    expect("The value", await log.get("snapshot"), null);
    expect("An append at seq 2", await log.append(2, numbered(2, 1)), false);
    expect("The read after it", await log.read(), null);
    expect("The delete", await log.delete(), false);
  },

  async "reads give the log's id, its head and the records asked for"(probe) {
    const [log, records] = [probe.log(), numbered(1, 6)];
    await log.add(1, records.slice(0, 2));
    await log.add(3, records.slice(2, 3));
    await log.add(4, records.slice(3));
    for (let from = 1; from <= 8; from++) {
      for (const count of [1, 2, 9]) {
        const wanted = { logId: LOG_ID, head: 6, records: records.slice(from - 1, from - 1 + count) };
        expect(`${count} from seq ${from}`, await log.read(from, count), wanted);
      }
    }
  },

  async "a read stops at its byte limit, but gives one record of any size"(probe) {
    const [log, records] = [probe.log(), numbered(1, 20, "x".repeat(1000))];
    await log.add(1, records);
    expect("A read of 1 byte", (await log.read(2, 20, 1))?.records, [records[1]]);
    const length = (await log.read(1, 20, 4500))?.records.length ?? 0;
    expect(`Whether ${length} records of 1 KB are about 4,500 bytes`, length === 4 || length === 5, true);
  },

  async "records come back byte for byte"(probe) {
    const log = probe.log();
    await log.add(1, AWKWARD);
    expect("The records", await log.records(), AWKWARD);
  },

  async "an append lands only at the next seq"(probe) {
    const log = probe.log();
    await log.add(1, numbered(1, 3));
    for (const seq of [1, 2, 3, 5]) {
      expect(`An append at seq ${seq} of a log of 3`, await log.append(seq, numbered(seq, 4, "late")), false);
      expect("The log after it", await log.read(), { logId: LOG_ID, head: 3, records: numbered(1, 3) });
    }
    await log.add(4, numbered(4, 5));
    expect("The records", await log.records(), numbered(1, 8));
  },

  async "an append lands only on the log with its id"(probe) {
    const log = probe.log();
    await log.add(1, numbered(1, 1));
    for (const seq of [1, 2])
      expect(`An append at seq ${seq}`, await log.append(seq, numbered(seq, 1), OTHER_LOG), false);
    expect("The log", await log.read(), { logId: LOG_ID, head: 1, records: numbered(1, 1) });
  },

  async "of appends that race, one lands whole and the others not at all"(probe) {
    const [log, records] = [probe.log(), [] as string[]];
    for (let round = 0; round < 6; round++) {
      const seq = records.length + 1;
      const batches = [1, 2, 3, 4, 5, 6].map((count) => numbered(seq, 1 + ((count + round) % 6), `writer ${count}`));
      const landed = await Promise.all(batches.map((batch) => log.append(seq, batch)));
      expect(`The appends that landed at seq ${seq}`, landed.filter(Boolean).length, 1);
      records.push(...(batches[landed.indexOf(true)] ?? []));
      expect("The records", await log.records(), records);
    }
  },

  async "a reader sees all of a batch or none of it"(probe) {
    const log = probe.log();
    await log.add(1, numbered(1, 1));
    let isDone = false;
    const appended = log.add(2, numbered(2, 300, "x".repeat(100))).finally(() => (isDone = true));
    const watch = async () => {
      for (let reads = 0; !isDone && reads < 2000; reads++) {
        const { head, records } = (await log.read(2, 1)) ?? {};
        const isWhole = head === 1 ? records?.length === 0 : head === 301 && Boolean(records?.[0]);
        expect(`Whether the head ${head} and its records are of whole batches`, isWhole, true);
      }
    };
    await Promise.allSettled([appended, watch()]).then((outcomes) => {
      for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
    });
  },

  async "a batch of 1,000 records and 4 MB lands whole"(probe) {
    const [log, records] = [probe.log(), numbered(1, 1001, "é日x".repeat(660))];
    await log.add(1, records.slice(0, 1));
    await log.add(2, records.slice(1));
    expect("The records", await log.records(), records);
  },

  async "a record and a value may be as large as the store declares"(probe) {
    const bytes = Math.min(probe.store.limits?.valueBytes ?? Infinity, 5_000_000);
    const [log, text] = [probe.log(), `"${"日".repeat((bytes - 2) / 3)}${"x".repeat((bytes - 2) % 3)}"`];
    await log.add(1, numbered(1, 1));
    await log.add(2, [text, text]);
    await log.put("blob-0", text);
    expect("The records", await log.records(2), [text, text]);
    expect("The value", await log.get("blob-0"), text);
  },

  async "values are kept by name, and the last one put stands"(probe) {
    const [log, long, text] = [probe.log(), "a-0".padEnd(100, "9"), `\ufeff ${AWKWARD.join("\r\n")} \n`];
    await log.add(1, numbered(1, 1));
    await log.put("snapshot", "first, and longer", { durable: false });
    await log.put(long, text);
    await log.put("snapshot", "007", { durable: false });
    const values = [await log.get("snapshot"), await log.get(long), await log.get("snap")];
    expect("The values", values, ["007", text, null]);
  },

  async "a value is put only on the log with its id"(probe) {
    const log = probe.log();
    await log.put("early", "no log yet");
    expect("The log", await log.read(), null);
    await log.add(1, numbered(1, 1));
    await log.put("snapshot", "ours");
    await log.put("snapshot", "theirs", OTHER_LOG);
    expect("The values", [await log.get("early"), await log.get("snapshot")], [null, "ours"]);
  },

  async "delete removes the log, its values and its card, and nothing else"(probe) {
    const [log, other] = [probe.log("thread"), probe.log("thread-2")];
    for (const each of [log, other]) {
      await each.add(1, numbered(1, 3), { card: each.target.address.key });
      await each.put("snapshot", "state");
    }
    expect("Two deletes", [await log.delete(), await log.delete()], [true, false]);
    expect("What is left of it", [await log.read(), await log.get("snapshot")], [null, null]);
    expect("The cards", await probe.cards(), [other.target.address.key]);
    expect("The other log", [await other.records(), await other.get("snapshot")], [numbered(1, 3), "state"]);
  },

  async "a log that is made again has nothing of the old one, and refuses its writers"(probe) {
    const log = probe.log();
    await log.add(1, numbered(1, 3, "old"));
    await log.put("snapshot", "old");
    await log.delete();
    expect("An append to the deleted log", await log.append(4, numbered(4, 1)), false);
    await log.add(1, numbered(1, 1), OTHER_LOG);
    await log.put("blob-0", "old");
    expect("An append with the old id", await log.append(2, numbered(2, 1)), false);
    expect("The log", await log.read(), { ...OTHER_LOG, head: 1, records: numbered(1, 1) });
    expect("The values", [await log.get("snapshot"), await log.get("blob-0")], [null, null]);
  },
};
