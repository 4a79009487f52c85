// The package and the host on one store, at the same time.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { addressOf, logIn, record, records, seeded } from "./support/logs.mjs";
import { hostStore, needsHostStores, storeIn } from "./support/remote.mjs";
import { sharedStores } from "./support/shared-stores.mjs";

const ROUNDS = Number(process.env.TURNLOG_KILL_ROUNDS ?? 10);

for (const { title, options, node, create } of sharedStores) {
  const programs = [(spec) => storeIn(node, spec), hostStore];

  describe(title, { ...options, ...needsHostStores() }, () => {
    test("each reads, continues and deletes what the other wrote", async () => {
      const spec = await create();
      const stores = programs.map((open) => open(spec));
      const address = addressOf("Thread\0\x01/🦀 and a rather long name", { tenant: "a\0", workspace: "COM1" });
      for (const [first, second] of [stores, stores.toReversed()].map((pair) => pair.map((s) => logIn(s, address)))) {
        await first.add(1, records(1, 3), { card: '{"title":"é\\n"}' });
        await first.put("snapshot", "state\n");
        await second.add(4);
        assert.deepEqual([(await first.read()).records, (await second.read()).records], [records(1, 4), records(1, 4)]);
        assert.equal(await second.get("snapshot"), "state\n");
        assert.deepEqual(await second.cards(), [{ card: '{"title":"é\\n"}', time: 4 }]);
        assert.deepEqual([await second.delete(), await first.read()], [true, null]);
      }
    });

    test("each follows the other's cursors, and refuses one that is made up", async () => {
      const spec = await create();
      const stores = programs.map((open) => open(spec));
      for (const name of "abcde")
        await logIn(stores[0], addressOf(name, { workspace: name })).add(1, undefined, { card: name });
      let [cursor, seen] = [undefined, ""];
      for (const turn of [0, 1, 0]) {
        const page = await stores[turn].list({ scope: {}, limit: 2, cursor });
        [cursor, seen] = [page.cursor, seen + page.cards.map(({ card }) => card).join("")];
      }
      assert.deepEqual([seen, cursor ?? null], ["edcba", null]);
      for (const store of stores) await assert.rejects(store.list({ scope: {}, limit: 2, cursor: "' OR 1" }), /cursor/);
    });

    test("processes that race to set up a store and create a log agree on one winner", async () => {
      const spec = await create();
      const early = [0, 0, 0].map((index) => logIn(programs[index](spec)));
      // Node takes longer to start than the host.
      await setTimeout(100);
      const logs = [...early, ...[1, 1, 1].map((index) => logIn(programs[index](spec)))];
      const landed = await Promise.all(logs.map((log, index) => log.append(1, [record(1, `writer ${index}`)])));
      assert.equal(landed.filter(Boolean).length, 1);
      for (const log of logs)
        assert.deepEqual((await log.read()).records, [record(1, `writer ${landed.indexOf(true)}`)]);
    });

    test(`${ROUNDS} rounds of kill -9 among four writers of both programs lose nothing`, async () => {
      const [spec, below] = [await create(), seeded(1)];
      const writers = [0, 1, 0, 1].map((index) => programs[index](spec));
      const acknowledged = [];
      await logIn(writers[0]).add(1);
      const append = async (store, name) => {
        const seq = (await logIn(store).read(2 ** 40)).head + 1;
        const batch = records(seq, 1 + below(3), name.padEnd(below(10) ? 0 : 50_000));
        if (await logIn(store).append(seq, batch)) acknowledged.push([seq, batch]);
      };
      for (let round = 0; round < ROUNDS; round++) {
        const victim = below(4);
        await Promise.all(writers.map((store) => logIn(store).get("ready")));
        const runs = writers.map(async (store, index) => {
          for (let count = 0; index === victim || count < 8; count++) await append(store, `${round} ${index} ${count}`);
        });
        runs[victim] = assert.rejects(runs[victim], /SIGKILL/);
        await Promise.all([...runs, setTimeout(below(15)).then(() => writers[victim].child.kill("SIGKILL"))]);
        writers[victim] = programs[victim % 2](spec);
      }
      const [ours, theirs] = await Promise.all(writers.slice(0, 2).map((store) => logIn(store).read()));
      assert.deepEqual(ours.records, theirs.records);
      assert.ok(acknowledged.length >= ROUNDS * 8);
      for (const [seq, batch] of acknowledged)
        assert.deepEqual(ours.records.slice(seq - 1, seq - 1 + batch.length), batch);
      ours.records.forEach((line, index) => assert.equal(JSON.parse(line).seq, index + 1));
    });
  });
}
