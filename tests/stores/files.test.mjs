// The file layout, in the package and in the host.
import assert from "node:assert/strict";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { describe, test } from "node:test";
import { fileStore } from "turnlog/file";
import { findProgram, needs, temporaryFolder } from "../support/environment.mjs";
import { addressOf, LOG_ID, logIn, record, records, seeded } from "./support/logs.mjs";
import { hostStore, needsHostStores, storeIn } from "./support/remote.mjs";

const prlimit = findProgram("prlimit");
const needsLinux = needs("prlimit and /proc", prlimit);
const programs = [
  ["the package", {}, (folder, options) => storeIn(process.execPath, `file:${folder}`, options)],
  ["the host", needsHostStores(), (folder, options) => hostStore(`file:${folder}`, options)],
];

/** Writes batches of the given lengths, and gives the file's size after each. */
async function write(folder, lengths, text) {
  const [log, sizes] = [logIn(fileStore(folder, { sync: false })), []];
  let seq = 1;
  for (const length of lengths) {
    await log.add(seq, records(seq, length, text));
    seq += length;
    sizes.push(fs.statSync(join(folder, "thread.jsonl")).size);
  }
  return sizes;
}

for (const [title, options, open] of programs) {
  /** A store in another process, on a file that already has batches of the given lengths. */
  async function given(lengths, text) {
    const folder = temporaryFolder();
    const [sizes, store, path] = [await write(folder, lengths, text), open(folder), join(folder, "thread.jsonl")];
    const edit = (change) => fs.writeFileSync(path, change(fs.readFileSync(path, "utf8")));
    return { folder, sizes, store, path, edit, log: logIn(store) };
  }

  describe(title, options, () => {
    test("files are private, safely named, and JSON on every line", async () => {
      const folder = join(temporaryFolder(), "sessions");
      const store = open(folder);
      for (const address of [addressOf("thread-1"), addressOf("../CON:é", { tenant: "Acme Ltd.", workspace: "nul" })]) {
        await logIn(store, address).add(1, records(1, 2));
        await logIn(store, address).put("snapshot", "{}");
      }
      const names = fs.readdirSync(folder, { recursive: true }).sort();
      const scope = "tenant=acme-ltd+#/workspace=nul+#";
      const session = (stem) => [`${stem}.jsonl`, `${stem}.values`, `${stem}.values/log1.snapshot`];
      assert.deepEqual(
        names.map((name) => name.replaceAll(/[0-9a-f]{32}/g, "#")),
        ["tenant=acme-ltd+#", scope, ...session(`${scope}/con+#`), ...session("thread-1")],
      );
      for (const stats of ["", ...names].map((name) => fs.statSync(join(folder, name)))) {
        assert.equal(stats.mode & 0o777, stats.isFile() ? 0o600 : 0o700);
      }
      const lines = fs.readFileSync(join(folder, "thread-1.jsonl"), "utf8").split("\n");
      const kinds = lines.map((line) => Object.keys(JSON.parse(line))[0]);
      assert.deepEqual(kinds, ["turnlogFile", "card", "seq", "commit", "seq", "commit"]);
      await logIn(store, addressOf("thread-1")).delete();
      assert.equal(fs.readdirSync(folder).length, 1);
    });

    test("a file cut at any byte keeps its whole batches, reports the rest, and takes appends", async () => {
      const { path, sizes, log } = await given([1, 2, 1]);
      const whole = fs.readFileSync(path);
      for (let size = 0; size <= whole.length; size++) {
        fs.writeFileSync(path, whole.subarray(0, size));
        const head = [0, 1, 3, 4][sizes.filter((end) => end <= size).length];
        const page = await log.read();
        assert.deepEqual([page.head, page.records], [head, records(1, head)], `cut at ${size}`);
        assert.equal(page.damage.length, sizes.includes(size) ? 0 : 1, `cut at ${size}`);
        assert.equal(fs.statSync(path).size, size);
        assert.equal(await log.append(head + 1), head > 0);
        if (head > 0) assert.deepEqual(await log.read(), { ...page, head: head + 1, records: records(1, head + 1) });
      }
    });

    test("the loser of a race stays in the file, and is neither read nor reported", async () => {
      const { path, sizes, edit, log } = await given([1, 1]);
      const loser = fs.readFileSync(path).subarray(sizes[0]).toString();
      await log.add(3);
      edit((text) => text + loser.replace("é", "lo"));
      assert.deepEqual(await log.read(), { logId: LOG_ID, head: 3, records: records(1, 3), damage: [] });
      await log.add(4);
      assert.deepEqual(await log.read(), { logId: LOG_ID, head: 4, records: records(1, 4), damage: [] });
    });

    test("an edit that moves later batches is reported, and loses none of them", async () => {
      const { edit, log } = await given([1, 3, 1]);
      await log.add(6, [record(6)], { card: '{"title":"new"}' });
      edit((text) => text.replace(record(3), record(3, "a longer text")));
      await log.add(7);
      const page = await log.read();
      assert.deepEqual(page.records, records(1, 7).with(2, record(3, "a longer text")));
      assert.match(page.damage.join(), /edited/);
      assert.deepEqual(await log.cards(), [{ card: '{"title":"new"}', time: 7 }]);
    });

    const harms = {
      "a line is deleted": [(text) => text.replace(`\n${record(3)}`, ""), (all) => all.with(2, "")],
      "two lines are joined": [
        (text) => text.replace(`\n${record(4)}`, ` ${record(4)}`),
        (all) => all.with(2, `${record(3)} ${record(4)}`).with(3, ""),
      ],
      "a commit line is damaged": [(text) => text.replace('{"commit":[2,5', '{"commit":[2,6'), (all) => all],
      "line ends become CRLF": [(text) => text.replaceAll("\n", "\r\n"), (all) => all],
    };
    for (const [harm, [change, expected]] of Object.entries(harms)) {
      test(`the other records keep their seq when ${harm}`, async () => {
        const { edit, log } = await given([1, 5, 2]);
        edit(change);
        const read = (await log.read()).records.map((line) => line.trimEnd());
        assert.deepEqual(read, expected(records(1, 8)));
      });
    }

    test("a file whose start cannot be read is listed with no card, and so counts as damaged", async () => {
      for (const change of [(text) => `\ufeff${text}`, (text) => text.slice(0, 40), (text) => text.slice(0, 5)]) {
        const { edit, log } = await given([1, 1]);
        edit(change);
        assert.deepEqual(await log.cards(), [{ card: "", time: 0 }]);
      }
    });

    test("it sees a session deleted and made again by another process", async () => {
      const { folder, log } = await given([1, 1]);
      const other = logIn(fileStore(folder));
      await log.add(3);
      await other.delete();
      assert.deepEqual([await log.append(4), await log.read()], [false, null]);
      await other.add(1, records(1, 3), { logId: "log2" });
      assert.deepEqual([await log.append(4), (await log.read()).logId], [false, "log2"]);
    });

    test("it reads a cache that was written over another, whatever their lengths", async () => {
      const { folder, log } = await given([1]);
      const store = fileStore(folder);
      const address = addressOf("thread");
      for (const length of [300, 20, 0, 2047, 2048, 5000, 1, 400]) {
        const value = "é".repeat(length);
        await store.put({ address, logId: LOG_ID, name: "snapshot", value, durable: false });
        assert.equal(await log.get("snapshot"), value);
      }
      await log.delete();
      await store.put({ address, logId: LOG_ID, name: "snapshot", value: "late", durable: false });
      assert.deepEqual(fs.readdirSync(folder), []);
    });

    test("a newer layout is refused by name, and other files are left alone", async () => {
      const { folder, edit, log } = await given([1]);
      fs.writeFileSync(join(folder, "notes.jsonl"), '{"mine":true}\n');
      assert.equal((await log.cards()).length, 1);
      edit((text) => text.replace('"turnlogFile":1', '"turnlogFile":2'));
      await assert.rejects(log.read(), /layout version 2.*Upgrade/);
      await assert.rejects(log.append(2), /layout version 2/);
    });

    test("it reads a few bytes of a 20 MB file to append, and a few chunks to find a record", needsLinux, async () => {
      const { store, log } = await given(Array(2000).fill(5), "x".repeat(2000));
      const bytesRead = () => Number(/rchar: (\d+)/.exec(fs.readFileSync(`/proc/${store.child.pid}/io`, "utf8"))[1]);
      const cost = async (work) => {
        const before = bytesRead();
        await work();
        return bytesRead() - before;
      };
      await log.get("warm-up");
      assert.ok((await cost(() => log.read(10_001))) < 4000);
      assert.ok((await cost(() => log.add(10_001))) < 4000);
      for (const seq of [1, 777, 5001, 9999]) assert.ok((await cost(() => log.read(seq, 1))) < 500_000);
    });

    test("600 sessions at once fit in 200 descriptors", needsLinux, async () => {
      const store = open(temporaryFolder(), { wrapper: [prlimit, "--nofile=200"] });
      const logs = Array.from({ length: 600 }, (_, index) => logIn(store, addressOf(`t${index}`)));
      for (const seq of [1, 2]) await Promise.all(logs.map((log) => log.add(seq)));
      assert.equal((await logs[0].cards()).length, 600);
    });
  });
}

test("both programs find any range, and agree on a file with any damage", needsHostStores(), async () => {
  const folder = temporaryFolder();
  const [ours, theirs] = [fileStore(folder, { sync: false }), hostStore(`file:${folder}`)];
  for (let seed = 0; seed < 40; seed++) {
    const [below, all, path] = [seeded(seed), [], join(folder, `t${seed}.jsonl`)];
    const logs = [ours, theirs].map((store) => logIn(store, addressOf(`t${seed}`)));
    for (let batches = 2 + below(30); batches > 0; batches--) {
      const batch = records(all.length + 1, 1 + below(below(4) ? 3 : 60), "é".repeat(below(below(5) ? 100 : 8000)));
      await logs[Number(below(4) === 0)].add(all.length + 1, batch);
      all.push(...batch);
    }
    const compare = async (check) => {
      for (let reads = 0; reads < 8; reads++) {
        const [from, count] = [1 + below(all.length + 1), 1 + below(20)];
        const [page, other] = await Promise.all(logs.map((log) => log.read(from, count)));
        assert.deepEqual(other, page, `seed ${seed}`);
        check(page.records, all.slice(from - 1, from - 1 + count));
      }
    };
    await compare((read, written) => assert.deepEqual(read, written, `seed ${seed}`));

    const bytes = fs.readFileSync(path);
    const [at, patch] = [below(bytes.length), Buffer.alloc(below(3) * below(200), [0, 10, 255, 49][below(4)])];
    const end = at + (below(2) ? patch.length : below(200));
    fs.writeFileSync(path, Buffer.concat([bytes.subarray(0, at), patch, bytes.subarray(end)]));
    await compare(() => {});
    const { head, records: read } = await logs[0].read();
    const touched = bytes.subarray(at, end).toString().split("\n").length + 1;
    assert.ok(read.filter((line, index) => line !== all[index]).length <= touched, `seed ${seed}`);
    if (head > 0) await logs[seed % 2].add(head + 1);
  }
});

test("a commit line is found wherever it lies across the edge of a chunk", async () => {
  const log = logIn(fileStore(temporaryFolder(), { sync: false }));
  const all = [record(1)];
  await log.add(1);
  for (const chunkBytes of [16 << 10, 64 << 10]) {
    for (let length = chunkBytes - 250; length < chunkBytes + 250; length += 7) {
      all.push(record(all.length + 1, "x".repeat(length)));
      await log.add(all.length, all.slice(-1));
    }
  }
  for (let from = 1; from <= all.length; from++) {
    const { records: read, damage } = await log.read(from, 3);
    assert.deepEqual([read, damage], [all.slice(from - 1, from + 2), []]);
  }
});

test("a batch whose sync failed is not read until it has been written and synced again", async (t) => {
  const log = logIn(fileStore(temporaryFolder()));
  await log.add(1);
  const sync = t.mock.method(fs, "fdatasync", (_, done) => done(new Error("EIO: i/o error")));
  const writes = t.mock.method(fs, "writeSync");
  syncBuiltinESMExports();
  t.after(syncBuiltinESMExports);
  await assert.rejects(log.append(2), /EIO/);
  await assert.rejects(log.read(2), /EIO/);
  sync.mock.restore();
  syncBuiltinESMExports();
  writes.mock.resetCalls();
  assert.deepEqual((await log.read(2)).records, [record(2)]);
  assert.ok(writes.mock.calls.some(({ arguments: [, bytes] }) => bytes.includes(record(2))));
});
