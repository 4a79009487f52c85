// What SQLite's own means leave of a deleted session, and what a purge costs other writers. MB=500 sets the size.
import fs from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { spawnSync } from "node:child_process";
import { setTimeout } from "node:timers/promises";
import { sqliteStore } from "turnlog/sqlite";
import { addressOf, filesWith, logIn, records, seeded } from "../tests/stores/support/logs.mjs";
import { hasHostStores, hostStore, storeIn } from "../tests/stores/support/remote.mjs";
import { node22 } from "../tests/support/engines.mjs";
import { temporaryFolder } from "../tests/support/environment.mjs";

if (node22 !== process.execPath) process.exit(spawnSync(node22, process.argv.slice(1), { stdio: "inherit" }).status);

const { DatabaseSync } = createRequire(import.meta.url)("node:sqlite");
const MEGABYTES = Number(process.env.MB ?? 200);
const [DELETES, ROUNDS] = [300, 5];

/** Thirty sessions grow side by side, and now and then one is deleted. Gives how many of those left text behind. */
async function leftBehind(secureDelete, clear) {
  const [folder, below, live] = [temporaryFolder(), seeded(1), []];
  const db = new DatabaseSync(join(folder, "a.db"));
  db.exec(`PRAGMA secure_delete = ${secureDelete}`);
  const store = sqliteStore(db, { sync: false });
  let [made, left] = [0, 0];
  for (let round = 0; round < DELETES; round++) {
    while (live.length < 30) live.push({ log: logIn(store, addressOf(`t${++made}`)), mark: `<${made}>`, head: 0 });
    for (let step = 0; step < 60; step++) {
      const session = live[below(live.length)];
      const text = session.mark.repeat(30 + below(below(4) ? 100 : 1200));
      if (below(10)) await session.log.add(++session.head, records(session.head, 1, text));
      else await session.log.put("snapshot", text);
    }
    const [{ log, mark }] = live.splice(below(live.length), 1);
    await log.delete();
    await clear(db, store);
    left += Math.sign(filesWith(folder, mark).length);
  }
  return `${left} of ${DELETES}`;
}

async function largeDatabase() {
  const path = join(temporaryFolder(), "a.db");
  const [db, below] = [new DatabaseSync(path), seeded(2)];
  const store = sqliteStore(db, { sync: false });
  for (let index = 0; fs.statSync(path).size < MEGABYTES * 1e6; index++) {
    const batch = Array.from({ length: 100 }, (_, at) => records(at + 1, 1, "x".repeat(200 + below(3400)))[0]);
    await logIn(store, addressOf(`t${index}`)).add(1, batch);
  }
  db.close();
  return path;
}

let deleted = 0;

/** One session is deleted and purged while another appends. */
async function stall(store) {
  const other = logIn(store, addressOf(`other${deleted}`));
  await other.add(1);
  await logIn(store, addressOf(`t${deleted++}`)).delete();
  let [purge, wait] = [undefined, 0];
  const began = performance.now();
  const purged = store.purge().then(() => (purge = performance.now() - began));
  for (let seq = 2; seq === 2 || purge === undefined; seq++) {
    const before = performance.now();
    await other.add(seq);
    wait = Math.max(wait, performance.now() - before);
  }
  await purged;
  // The binary rests between purges.
  await setTimeout(3 * wait);
  return { purge, wait };
}

const checkpoint = (db) => db.exec("PRAGMA wal_checkpoint(TRUNCATE)");
console.table({
  "a checkpoint": { "deletes that left text": await leftBehind("OFF", checkpoint) },
  "secure_delete and a checkpoint": { "deletes that left text": await leftBehind("ON", checkpoint) },
  purge: { "deletes that left text": await leftBehind("OFF", (_, store) => store.purge()) },
});

const spec = `sqlite:${await largeDatabase()}`;
const stores = {
  "the package (VACUUM)": storeIn(node22, spec),
  ...(hasHostStores && { "the binary": hostStore(spec) }),
};
const rows = {};
for (const [title, store] of Object.entries(stores)) {
  const samples = [];
  while (samples.length < ROUNDS) samples.push(await stall(store));
  const median = (name) => Math.round(samples.map((sample) => sample[name]).sort((a, b) => a - b)[ROUNDS >> 1]);
  const base = Object.values(rows)[0]?.["an append's longest wait, ms"] ?? median("wait");
  const ratio = Number((median("wait") / base).toFixed(2));
  rows[title] = {
    "purge, ms": median("purge"),
    "an append's longest wait, ms": median("wait"),
    "times VACUUM's": ratio,
  };
}
console.log(`A database of ${MEGABYTES} MB`);
console.table(rows);
