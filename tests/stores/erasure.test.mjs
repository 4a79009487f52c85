// After `replace` or `delete`, and `purge`, the old text is in no file. TURNLOG_KILL_ROUNDS=200 runs the full count.
import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import fs from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { bun, node22 } from "../support/engines.mjs";
import { needs, temporaryFolder } from "../support/environment.mjs";
import { commandLine, startServer } from "../support/host.mjs";
import { runNode, startNode } from "../support/process.mjs";
import { CLAUDE, user } from "../support/sessions.mjs";
import { addressOf, filesWith, LOG_ID, logIn, record, records, seeded } from "./support/logs.mjs";
import { hostStore, needsHostStores, storeIn } from "./support/remote.mjs";

const ROUNDS = Number(process.env.TURNLOG_KILL_ROUNDS ?? 12);
const required = { ...needsHostStores(), ...needs("Node 22", node22) };
const database = (folder) => join(folder, "sessions.db");

const files = {
  "the package": (folder) => storeIn(process.execPath, `file:${folder}`),
  "the host": (folder) => hostStore(`file:${folder}`),
};
const sqlite = {
  "the package": (folder) => storeIn(node22, `sqlite:${database(folder)}`),
  "the host": (folder) => hostStore(`sqlite:${database(folder)}`),
};
const otherClients = {
  "better-sqlite3": (folder) => storeIn(node22, `better-sqlite3:${database(folder)}`),
  ...(bun && { "bun:sqlite": (folder) => storeIn(bun, `bun-sqlite:${database(folder)}`) }),
};

const OPEN = 'const db = new (require("node:sqlite").DatabaseSync)(process.argv[1], { timeout: 9000 });';
const inDatabase = async (folder, source) =>
  (await runNode(["--eval", OPEN + source, database(folder)], { node: node22 })).trim();
const pragma = (folder, name) => inDatabase(folder, `console.log(db.prepare("PRAGMA ${name}").get().${name})`);

/** Sessions grow side by side and are erased one by one. The package writes with no `secure_delete`, and stays open. */
async function eraseAtRandom(folder, eraser, writer, seed) {
  const [below, live] = [seeded(seed), []];
  let marks = 0;
  // With its number once, the end of a stale <15> after any byte that reads as < would be <5>.
  const markOf = (number) => `<${number}-${number}>`;
  const text = ({ mark }, length) => mark.repeat(1 + length / mark.length);
  const grow = async (session) => {
    const [log, { logId, all }] = [logIn(below(2) ? writer : eraser, session.address), session];
    const batch = records(all.length + 1, 1 + below(3), text(session, below(below(4) ? 500 : 7000)));
    await log.add(all.length + 1, batch, { logId, card: text(session, below(300)) });
    all.push(...batch);
    if (below(2)) await log.put(`value-${below(2)}`, text(session, below(6000)), logId);
  };
  for (let round = 0; round < 12; round++) {
    while (live.length < 10) live.push({ address: addressOf(`t${++marks}`), mark: markOf(marks), logId: "a", all: [] });
    await Promise.all(live.map(grow));
    const [session] = live.splice(below(live.length), 1);
    const [log, { mark, logId, all }] = [logIn(eraser, session.address), session];
    assert.notDeepEqual(filesWith(folder, mark), []);
    const clean = { ...session, mark: markOf(++marks), logId: `${logId}b`, all: records(1, all.length) };
    const changes = { logId, newLogId: clean.logId, records: clean.all.map((line, index) => [index + 1, line]) };
    const isDeleted = below(2);
    assert.equal(await (isDeleted ? log.delete() : log.replace(all.length, changes)), true);
    if (!isDeleted) live.push(clean);
    await Promise.all([eraser.purge(), ...live.map(grow)]);
    assert.deepEqual(filesWith(folder, mark), [], `round ${round}`);
  }
  for (const { address, all } of live) assert.deepEqual((await logIn(writer, address).read()).records, all);
}

for (const [program, open] of Object.entries(files)) {
  test(`files in ${program}: erased text is in no file, and all else stays`, required, async () => {
    const folder = temporaryFolder();
    await eraseAtRandom(folder, open(folder), files["the package"](folder), 1);
  });
}

for (const [seed, [program, open]] of Object.entries({ ...sqlite, ...otherClients }).entries()) {
  test(`SQLite in ${program}: erased text is in no file, and all else stays`, required, async () => {
    const folder = temporaryFolder();
    const [eraser, writer] = [open(folder), sqlite["the package"](folder)];
    await logIn(writer).add(1);
    const version = await pragma(folder, "schema_version");
    await eraseAtRandom(folder, eraser, writer, seed);
    // VACUUM counts as a change of the schema.
    assert.equal((await pragma(folder, "schema_version")) === version, program === "the host");
    assert.equal(await pragma(folder, "integrity_check"), "ok");
  });
}

// A table of the user's own, in which rows move between pages and leave copies.
const churn = `
  CREATE TABLE mine (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
  CREATE TABLE theirs (id INTEGER PRIMARY KEY, value); CREATE INDEX by_value ON theirs (value);
  WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 600)
  INSERT INTO theirs SELECT (i * 7919 % 601 - 300) << (i % 7 * 8),
    iif(i % 3, 'gone', 'kept') || i || printf('%.*c', i * i % 3000, 'x')
  FROM n WHERE true ON CONFLICT DO NOTHING;
  INSERT INTO mine SELECT value, id FROM theirs;
  DELETE FROM mine WHERE key LIKE 'gone%'; DELETE FROM theirs WHERE value LIKE 'gone%'`;

for (const [setting, isRewritten] of [
  ["page_size = 512", false],
  ["page_size = 4096", false],
  ["page_size = 65536", false],
  ["auto_vacuum = INCREMENTAL", true],
]) {
  test(`the host clears a database with ${setting} ${isRewritten ? "by VACUUM" : "in place"}`, required, async () => {
    const folder = temporaryFolder();
    const select = "SELECT key, theirs.value FROM mine JOIN theirs ON id = mine.value";
    const contents = () => inDatabase(folder, `console.log(JSON.stringify(db.prepare("${select}").all()))`);
    await inDatabase(folder, `db.exec(${JSON.stringify(`PRAGMA ${setting}; PRAGMA user_version = -7; ${churn}`)})`);
    const before = await contents();
    assert.deepEqual(filesWith(folder, "gone"), ["sessions.db"]);
    await sqlite["the host"](folder).purge();
    assert.deepEqual(filesWith(folder, "gone"), []);
    assert.equal(await contents(), before);
    assert.equal(await pragma(folder, "integrity_check"), "ok");
    assert.equal(await pragma(folder, "user_version"), "-7");
    assert.equal((await pragma(folder, "freelist_count")) === "0", isRewritten);
  });
}

describe("a reader that holds an old state of SQLite", { ...required, concurrency: true }, () => {
  for (const [program, open] of Object.entries(sqlite)) {
    test(`fails a purge in ${program} but no append, and the next purge waits for it to end`, async () => {
      const folder = temporaryFolder();
      const store = open(folder);
      await logIn(store).add(1, records(1, 3, "a secret"));
      const hold = 'db.exec("BEGIN; SELECT * FROM turnlog_logs"); console.log("reading"); process.stdin.resume()';
      const reader = startNode(["--eval", OPEN + hold, database(folder)], { node: node22, input: null });
      await once(reader.stdout, "data");
      await logIn(store).delete();
      const refused = assert.rejects(store.purge(), /may still be in SQLite's files.*run the erasure again/);
      await setTimeout(200);
      const appended = logIn(store, addressOf("other")).add(1);
      assert.equal(await Promise.race([appended.then(() => "appended"), refused]), "appended");
      await refused;
      await Promise.all([store.purge(), setTimeout(200).then(() => reader.stdin.end())]);
      assert.deepEqual(filesWith(folder, "a secret"), []);
    });
  }
});

for (const [title, programs] of Object.entries({ files, SQLite: sqlite })) {
  test(
    `${title}: ${ROUNDS} rounds of kill -9 among racing replaces and appends leave a whole log`,
    required,
    async (t) => {
      const [folder, below, opens] = [temporaryFolder(), seeded(3), Object.values(programs)];
      const stores = [0, 1, 0, 1].map((index) => opens[index](folder));
      const [padding, acknowledged, ids] = [" ".repeat(20_000), [], [LOG_ID]];
      // Each of the first records names the id that its log has.
      const marked = (logId) => records(1, 20, `<${logId}>${padding}`);
      await logIn(stores[0]).add(1, marked(LOG_ID), { card: LOG_ID });
      await logIn(stores[0]).put("blob-0", "kept");

      const append = async (log) => {
        const { logId, head } = await log.read(1, 1);
        const line = record(head + 1, String(below(1e9)));
        if (await log.append(head + 1, [line], { logId })) acknowledged.push([head, line]);
        await log.put("snapshot", `<${logId}>`, logId);
        await setTimeout(below(80));
      };
      const replace = async (log, store) => {
        const [{ logId, head }, newLogId] = [await log.read(1, 1), `log-${ids.length}`];
        ids.push(newLogId);
        const changes = marked(newLogId).map((line, index) => [index + 1, line]);
        const isReplaced = await log.replace(head, {
          logId,
          newLogId,
          records: changes,
          keep: ["blob-0"],
          card: newLogId,
        });
        if (isReplaced) await store.purge();
        return isReplaced;
      };
      let replaced = 0;
      const events = new EventEmitter();
      for (let round = 0; round < ROUNDS; round++) {
        let isOver = false;
        await Promise.all(stores.map((store) => logIn(store).read(1, 1)));
        const work = stores.map(async (store, index) => {
          const step = index < 2 ? replace : append;
          while (!isOver) if (await step(logIn(store), store)) events.emit("replaced", replaced++);
        });
        const ended = Promise.allSettled(work);
        // By then the processes are in their stride.
        await Promise.race([once(events, "replaced"), ...work]);
        await setTimeout(below(100));
        const victims = [[0], [1], [0, 1, 2, 3]][round % 3];
        for (const index of victims) stores[index].child.kill("SIGKILL");
        isOver = true;
        for (const { reason } of await ended) if (reason) assert.match(reason.message, /ended with SIGKILL/);
        for (const index of victims) stores[index] = opens[index % 2](folder);

        const log = logIn(stores[below(4)]);
        const [{ card }] = await log.cards();
        const page = await log.read();
        assert.deepEqual([card, page.records.slice(0, 20)], [page.logId, marked(page.logId)], `round ${round}`);
        for (const [index, line] of acknowledged) assert.equal(page.records[index], line, `round ${round}`);
        assert.equal(await log.get("blob-0"), "kept");
        assert.ok([null, `<${page.logId}>`].includes(await log.get("snapshot")));
      }
      assert.equal(await replace(logIn(stores[1]), stores[1]), true);
      assert.deepEqual(
        ids.filter((logId) => filesWith(folder, `<${logId}>`).length > 0),
        ids.slice(-1),
      );
      if (title === "SQLite") assert.equal(await pragma(folder, "integrity_check"), "ok");
      t.diagnostic(`${replaced} replaces and ${acknowledged.length} appends were acknowledged`);
    },
  );
}

for (const signal of ["SIGTERM", "SIGINT"]) {
  test(`a server that ends on ${signal} leaves one whole SQLite file`, async (t) => {
    const [folder, copy] = [temporaryFolder(), database(temporaryFolder())];
    const server = await startServer(t, { store: `sqlite:${database(folder)}` });
    await server.call("PUT /v1/sessions/work", { settings: CLAUDE });
    await server.call("POST /v1/sessions/work/append", { messages: [user("Keep this.")] });
    await server.call("GET /v1/sessions");
    await server.follow("/v1/sessions/work/events");
    assert.equal((await server.stop(signal)).code, 0);
    assert.deepEqual(fs.readdirSync(folder), ["sessions.db"]);
    fs.copyFileSync(database(folder), copy);
    assert.match(await commandLine(`sqlite:${copy}`).text(["export", "work"]), /Keep this/);
    assert.deepEqual(fs.readdirSync(join(copy, "..")), ["sessions.db"]);
  });
}
