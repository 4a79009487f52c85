// The steps by which a file is replaced or deleted, and what each program makes of one that stopped half-way.
import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { memoryStore, Turnlog } from "turnlog";
import { fileStore } from "turnlog/file";
import { temporaryFolder } from "../support/environment.mjs";
import { CLAUDE, failsWith, user } from "../support/sessions.mjs";
import { addressOf, filesWith, LOG_ID, logIn, record, records } from "./support/logs.mjs";
import { hostStore, needsHostStores, storeIn } from "./support/remote.mjs";

const OLD = records(1, 3).with(1, record(2, "a secret"));
const CHANGE = { records: [[2, record(2)]], keep: ["blob-0"], card: "new" };
const WRITES = ["writeSync", "writeFileSync", "linkSync", "renameSync", "unlinkSync", "mkdirSync", "rmdirSync"];

/** Does `work` as a process that is killed after so many writes. True if it came to its end. */
async function killedAfter(t, writes, work) {
  for (const name of WRITES) {
    const write = fs[name];
    t.mock.method(fs, name, (...args) => (writes-- > 0 ? write(...args) : assert.fail("killed")));
  }
  await work().catch((error) => assert.equal(error.message, "killed"));
  t.mock.restoreAll();
  return writes >= 0;
}

const programs = [
  ["the package", {}, (folder) => storeIn(process.execPath, `file:${folder}`)],
  ["the host", needsHostStores(), (folder) => hostStore(`file:${folder}`)],
];

for (const [title, options, open] of programs) {
  describe(title, options, () => {
    const root = temporaryFolder();
    let [store, tenants] = [undefined, 0];

    /** A log with a secret in every place that can hold one. `ours` is it in this process, and `log` in the other. */
    async function given() {
      const address = addressOf("thread", { tenant: `t${++tenants}` });
      const [folder, ours] = [join(root, `tenant=t${tenants}`), logIn(fileStore(root, { sync: false }), address)];
      const [path, values] = [join(folder, "thread.jsonl"), join(folder, "thread.values")];
      await ours.add(1, OLD.slice(0, 1), { card: "a secret" });
      const start = fs.statSync(path).size;
      await ours.add(2, OLD.slice(1), { card: "old" });
      const loser = fs.readFileSync(path).subarray(start);
      fs.appendFileSync(path, Buffer.concat([loser, loser.subarray(0, -9)]));
      await ours.put("blob-0", "kept");
      await ours.put("snapshot", "a secret");
      for (const name of ["k3x.tmp", "log0.blob-0", "log1.0123abcd.plan"])
        fs.writeFileSync(join(values, name), "a secret");
      return { folder, path, values, ours, log: logIn((store ??= open(root)), address) };
    }

    async function sealed(t) {
      for (let writes = 0; ; writes++) {
        const files = await given();
        await killedAfter(t, writes, () => files.ours.replace(3, CHANGE));
        if (fs.readFileSync(files.path).includes('"replacing"')) return files;
      }
    }

    test("a replace that is killed at any write leaves the old log, or the new one and no secret", async (t) => {
      const seen = new Set();
      for (let writes = 0, isDone = false; !isDone; writes++) {
        const { folder, values, ours, log } = await given();
        isDone = await killedAfter(t, writes, () => ours.replace(3, CHANGE));
        const [cards, blob, { logId, records: read }] = [await log.cards(), await log.get("blob-0"), await log.read()];
        const [card, expected] = logId === LOG_ID ? ["old", OLD] : ["new", records(1, 3)];
        assert.deepEqual([cards, blob, read], [[{ card, time: 2 }], "kept", expected], `${writes} writes`);
        seen.add(logId);
        if (logId === LOG_ID) assert.equal(await log.replace(3, CHANGE), true);
        assert.deepEqual(filesWith(folder, "secret"), [], `${writes} writes`);
        assert.deepEqual(await log.read(), { logId: "log2", head: 3, records: records(1, 3), damage: [] });
        if (isDone || logId === LOG_ID) assert.deepEqual(fs.readdirSync(values), ["log2.blob-0"]);
      }
      assert.equal(seen.size, 2);
    });

    test("a delete that is killed at any write leaves the log whole, or for a purge to finish", async (t) => {
      for (let writes = 0, isDone = false; !isDone; writes++) {
        const { folder, ours, log } = await given();
        isDone = await killedAfter(t, writes, () => ours.delete());
        await store.purge();
        assert.doesNotMatch(fs.readdirSync(root).join(), /deleted/);
        if (writes > 0) assert.deepEqual(filesWith(folder, ""), []);
        else assert.deepEqual([(await log.read()).records, await log.get("blob-0")], [OLD, "kept"]);
      }
    });

    test("a purge leaves the values of a log that was only moved away", async () => {
      const { folder, path, log } = await given();
      fs.renameSync(path, join(folder, "aside"));
      await store.purge();
      fs.renameSync(join(folder, "aside"), path);
      assert.equal(await log.get("blob-0"), "kept");
    });

    test("a sealed log takes no append, and can be deleted", async (t) => {
      const { log } = await sealed(t);
      assert.deepEqual([await log.append(5), await log.append(4), (await log.read()).head], [false, false, 3]);
      const other = await sealed(t);
      assert.deepEqual([await other.log.delete(), fs.readdirSync(other.folder)], [true, []]);
    });

    test("a sealed log that was copied with no values opens as it was", async (t) => {
      const { values, log } = await sealed(t);
      fs.rmSync(values, { recursive: true });
      assert.deepEqual(await log.read(), { logId: LOG_ID, head: 3, records: OLD, damage: [] });
      assert.deepEqual(await log.cards(), [{ card: "old", time: 2 }]);
    });

    test("a lost record keeps its place, unless it is replaced", async () => {
      const { path, log } = await given();
      await log.delete();
      await log.add(1, records(1, 8), { time: 4 });
      const without = (text, seq) => text.replace(`\n${record(seq)}`, "");
      fs.writeFileSync(path, [1, 5, 6, 8].reduce(without, fs.readFileSync(path, "utf8")));
      assert.equal(await log.replace(8, { records: [2, 6].map((seq) => [seq, record(seq)]) }), true);
      const expected = records(1, 8).with(0, "").with(4, "").with(7, "");
      assert.deepEqual(await log.read(), { logId: "log2", head: 8, records: expected, damage: [] });
      assert.deepEqual(await log.cards(), [{ card: "{}", time: 4 }]);
    });

    test("a tenant whose folder is named by a hash is found by a first record, if its card is lost", async () => {
      const [folder, tenant] = [temporaryFolder(), "Acme Ltd."];
      await new Turnlog({ store: fileStore(folder) }).open({ tenant, thread: "a" }, CLAUDE);
      const path = join(folder, fs.readdirSync(folder)[0], "a.jsonl");
      fs.writeFileSync(path, fs.readFileSync(path, "utf8").replace('{"card":"', '{"card":?'));
      assert.deepEqual(await open(folder).tenants(), [tenant]);
    });

    test("the core refuses each seal as too new, so a store that knows none appends nothing after it", async () => {
      const [folder, address] = [temporaryFolder(), addressOf("thread")];
      await (await new Turnlog({ store: fileStore(folder) }).open("thread", CLAUDE)).append(user("Hello."));
      const log = logIn(open(folder));
      const { logId, head, records: own } = await log.read();
      fs.linkSync(join(folder, "thread.jsonl"), join(folder, "old"));
      await log.replace(head, { logId });
      const seals = fs.readFileSync(join(folder, "old"), "utf8").match(/^.*"replacing".*$/gm);
      assert.equal(seals.length, 2);
      for (const batch of [[seals[0]], ["{}", seals[1]]]) {
        const store = memoryStore();
        store.append({ address, logId, seq: 1, records: [...own, ...batch], time: 0, card: "{}" });
        await failsWith("format_too_new", new Turnlog({ store }).open("thread"));
      }
    });
  });
}

test("a delete that meets the last step of a replace leaves no log", async (t) => {
  const folder = temporaryFolder();
  const log = logIn(fileStore(folder));
  await log.add(1, OLD);
  const rename = fs.renameSync;
  let deleted;
  t.mock.method(fs, "renameSync", (from, to) => {
    if (from.endsWith(".next")) deleted = log.delete();
    rename(from, to);
  });
  await log.replace(3, CHANGE);
  assert.deepEqual([await deleted, await log.read(), filesWith(folder, "")], [true, null, []]);
});

test("with no hard links, the values that stay are copied", async (t) => {
  const log = logIn(fileStore(temporaryFolder()));
  t.mock.method(fs, "linkSync", () => {
    throw Object.assign(new Error("no links"), { code: "EPERM" });
  });
  await log.add(1, OLD);
  await log.put("blob-0", "kept");
  assert.deepEqual([await log.replace(3, CHANGE), await log.get("blob-0")], [true, "kept"]);
});
