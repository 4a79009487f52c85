// The search index of SQLite and Postgres, in the package's stores and in the host's.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";
import { Turnlog } from "turnlog";
import { pgbouncer, startPgBouncer } from "../support/engines.mjs";
import { needs } from "../support/environment.mjs";
import { runScript } from "../support/process.mjs";
import { assistant, CLAUDE, user } from "../support/sessions.mjs";
import { hostStore, needsHostStores, storeIn } from "./support/remote.mjs";
import { ACME, fill, say, searching, sql, TEXTS } from "./support/search.mjs";
import { sharedStores } from "./support/shared-stores.mjs";

const [, sqlite, pg] = sharedStores;
const at = (thread, rest) => ({ ...ACME, thread, ...rest });
const WARM = ["indexedLogs", "findInIndex", "readRecords"];

/** Every byte of SQLite's files, or every row of Postgres' index. */
async function stored(spec) {
  if (spec.startsWith("postgres:")) return JSON.stringify(await sql(spec, "TABLE turnlog_search_rows"));
  const folder = dirname(spec.slice("sqlite:".length));
  return readdirSync(folder)
    .map((name) => readFileSync(join(folder, name), "latin1"))
    .join();
}

async function warned(log, text) {
  const warnings = [];
  const { hits } = await log.search(ACME, text, { onEvent: (event) => warnings.push(event.message) });
  return { threads: hits.map((hit) => hit.address.thread).toSorted(), warnings };
}

for (const { title, options, node, create } of [sqlite, pg]) {
  const programs = { package: (spec) => storeIn(node, spec), host: hostStore };

  for (const [program, open] of Object.entries(programs)) {
    const begin = async (t) => {
      const spec = await create();
      const store = open(spec);
      t.after(() => store.child.kill("SIGKILL"));
      return { spec, store, ...searching(store) };
    };

    describe(`${title} in the ${program}`, { ...options, ...(program === "host" && needsHostStores()) }, () => {
      test("the index gives the hits of a scan, also after it has caught up", async (t) => {
        const { log, hits } = await begin(t);
        // Each of the four takes other sessions and half of the texts.
        const [seed, half] = [title.length + program.length, Number(program === "host")];
        await fill(log, seed);
        await hits("heron");
        await fill(log, seed + 1, { sessions: 5, turns: 2 });
        let found = 0;
        for (const text of TEXTS.filter((_, index) => index % 2 === half)) found += (await hits(text)).length;
        assert.ok(found > 20 * TEXTS.length * 0.5, `${found} hits`);
      });

      test("a search makes three calls however many sessions there are, and an append no more than before", async (t) => {
        const { log, calls, hits } = await begin(t);
        const callsOf = async (work) => ((calls.length = 0), await work(), [...calls]);
        for (let index = 0; index < 30; index++) await say(log, at(`t${index}`), `The heron ${index} wades.`, "Yes.");
        const appending = await callsOf(() => say(log, at("t1"), "More."));
        assert.equal((await hits("heron")).length, 30);
        assert.deepEqual(await callsOf(() => hits("Where do herons wade?")), WARM);
        assert.deepEqual(await callsOf(() => hits("egret")), WARM.slice(0, 2));
        assert.deepEqual(await callsOf(() => say(log, at("t2"), "An egret.")), appending);
        const catchingUp = await callsOf(async () => assert.equal((await hits("egret")).length, 1));
        assert.deepEqual(catchingUp.filter((name) => name === "addToIndex").length, 1);
        assert.ok(catchingUp.length < 10, `${catchingUp}`);
      });

      test("no tenant or workspace sees, ranks by or is crowded out by another", async (t) => {
        const { store, log, hits, threads } = await begin(t);
        const odd = { tenant: "a\0'\x01", workspace: "\x010\0", thread: "\x011\0" };
        await say(log, at("one", { workspace: "red" }), "A heron.");
        await say(log, at("two", { workspace: "blue" }), "An egret.");
        await say(log, at("three"), "An egret.");
        const before = await hits("heron egret");
        await say(log, { tenant: "other", thread: "one" }, ...Array(600).fill("heron heron"));
        await say(log, "none", "A heron.");
        await say(log, odd, "A heron.");
        assert.equal((await hits("heron", { tenant: "other" })).length, 50);
        assert.deepEqual(await threads("heron", {}), ["none"]);
        assert.deepEqual((await hits("heron", { tenant: odd.tenant }))[0].address, odd);
        assert.deepEqual(await hits("heron egret"), before);
        assert.deepEqual(await threads("heron egret", { ...ACME, workspace: "blue" }), ["two"]);

        // The store itself refuses the numbers of another tenant's logs.
        const [{ id, logId }] = await store.indexedLogs({ scope: { tenant: "other" } });
        assert.deepEqual(await store.readRecords({ scope: ACME, records: [[id, logId, 1]] }), [null]);
        assert.deepEqual(await store.findInIndex({ scope: ACME, terms: ["a"], logs: [[id, logId, 1]] }), [[id, null]]);
      });

      test("a rewound entry is no hit, and a switch brings it back", async (t) => {
        const { log, threads } = await begin(t);
        const session = await log.open(at("one"), CLAUDE);
        const question = await session.append(user("Name a bird."));
        const { seq } = await session.append(assistant("A heron."));
        assert.deepEqual(await threads("heron"), ["one"]);
        await session.rewind(question.seq);
        await session.append(assistant("An egret."));
        assert.deepEqual([await threads("heron"), await threads("egret")], [[], ["one"]]);
        await session.switchTo(seq);
        assert.deepEqual([await threads("heron"), await threads("egret")], [["one"], []]);
      });

      for (const [erasure, erase] of Object.entries({
        redaction: (log) => log.redact(ACME, { text: "Quokkaville 4929173650128846" }),
        deletion: (log) => log.delete(at("one")),
      })) {
        test(`a ${erasure} leaves no word or term, and an indexing that it overtakes is refused`, async (t) => {
          const { spec, log, hooks, threads } = await begin(t);
          const terms = {};
          await say(log, at("one"), "Ship it to Quokkaville 4929173650128846 today.");
          await say(log, at("two"), "Ship nothing today.");
          for (const text of ["quokkaville 4929173650128846", "ship"]) {
            hooks.before = (name, request) => name === "findInIndex" && (terms[text] = request.terms);
            assert.ok((await threads(text)).includes("one"));
          }
          const secret = terms["quokkaville 4929173650128846"].filter((term) => !terms.ship.includes(term));
          const traces = async () => {
            const bytes = (await stored(spec)).toLowerCase();
            // FTS5 leaves out what a term shares with the one before it.
            return ["quokkaville", "4929173650128846", ...secret.map((term) => term.slice(1))].filter((trace) =>
              bytes.includes(trace),
            );
          };
          assert.equal((await traces()).length, 4);
          await say(log, at("one"), "Again: Quokkaville 4929173650128846.");
          hooks.before = (name) => name === "addToIndex" && erase(log);
          assert.deepEqual(await threads("quokkaville"), []);
          hooks.before = undefined;
          assert.deepEqual(await traces(), []);
          assert.deepEqual((await threads("ship")).toSorted(), erasure === "deletion" ? ["two"] : ["one", "two"]);
        });
      }

      test("a delete by a release that knows no index leaves no hit, though the row's id is used again", async (t) => {
        const { spec, log, threads } = await begin(t);
        await say(log, at("one"), "A heron.");
        assert.deepEqual(await threads("heron"), ["one"]);
        await sql(spec, ...["records", "values", "logs"].map((table) => `DELETE FROM turnlog_${table}`));
        await say(log, at("one"), "An egret.");
        assert.deepEqual([await threads("heron"), await threads("egret")], [[], ["one"]]);
        assert.deepEqual(await sql(spec, "SELECT words FROM turnlog_search_rows WHERE words LIKE '%heron%'"), []);
      });

      test("an index that is rebuilt during a search costs no hit, and a rebuilt one is whole", async (t) => {
        const { spec, store, log, hooks, threads } = await begin(t);
        await say(log, at("one"), "A heron.");
        hooks.before = (name) => name === "findInIndex" && store.clearIndex({ scope: ACME });
        assert.deepEqual(await threads("heron"), ["one"]);
        hooks.before = undefined;
        await threads("heron");
        await sql(spec, "UPDATE turnlog_search_rows SET words = ''");
        assert.deepEqual((await log.search(ACME, "heron")).hits, []);
        assert.deepEqual(await log.reindex(ACME), { sessions: 1 });
        assert.deepEqual(await threads("heron"), ["one"]);
      });
    });
  }

  describe(`${title} in both`, { ...options, ...needsHostStores() }, () => {
    test("they create the same index", async () => {
      const describing = {
        SQLite: "SELECT sql FROM sqlite_schema ORDER BY name",
        Postgres: `SELECT concat_ws(' ', table_name, column_name, data_type) FROM information_schema.columns
          WHERE table_name LIKE 'turnlog%' UNION SELECT indexdef FROM pg_indexes WHERE tablename LIKE 'turnlog%'
          UNION SELECT prosrc FROM pg_proc WHERE proname LIKE 'turnlog%' ORDER BY 1`,
      };
      const schemas = [];
      for (const open of Object.values(programs)) {
        const spec = await create();
        await searching(open(spec)).hits("heron");
        schemas.push(await sql(spec, describing[title]));
      }
      assert.match(JSON.stringify(schemas[0]), /turnlog_search_terms/);
      assert.deepEqual(schemas[0], schemas[1]);
    });

    test("first searches that race, or are killed, index each entry once", async () => {
      const spec = await create();
      const [one, other, doomed] = [programs.package(spec), hostStore(spec), hostStore(spec)];
      const { log, calls, hits } = searching(one);
      await fill(log, 7, { sessions: 12, turns: 4 });
      const killed = searching(doomed);
      const isThird = () => killed.calls.filter((name) => name === "addToIndex").length === 3;
      killed.hooks.before = () => void (isThird() && setImmediate(() => doomed.child.kill("SIGKILL")));
      await assert.rejects(killed.log.search(ACME, "heron"), { code: "store_failed" });
      await Promise.all([one, other, one, other].map((store) => searching(store).hits("heron wading")));
      calls.length = 0;
      await hits("deploy the database");
      assert.deepEqual(calls, WARM);
      const count = () => sql(spec, "SELECT count(*) FROM turnlog_search_rows");
      const rows = await count();
      await log.reindex(ACME);
      assert.deepEqual(await count(), rows);
    });
  });
}

describe("SQLite", sqlite.options, () => {
  test("very large entries are found by their last words, with any number of different ones", async () => {
    const { log, calls, threads } = searching(storeIn(sqlite.node, await sqlite.create()));
    await say(log, at("prose"), `${"Nothing to see here. ".repeat(100_000)}A heron.`);
    await say(log, at("word"), `${"x".repeat(100_000)} egret`);
    await say(log, at("numbers"), `${Array.from({ length: 210_000 }, (_, index) => index).join(" ")} ibis`, "A stork.");
    const expected = { heron: "prose", egret: "word", ibis: "numbers", 209_999: "numbers", stork: "numbers" };
    for (const [text, thread] of Object.entries(expected)) assert.deepEqual(await threads(text), [thread]);
    assert.equal(calls.filter((name) => name === "addToIndex").length, 4);
  });

  test("a phrase is found among a thousand entries that the index cannot tell from it", async () => {
    const { log, hits } = searching(storeIn(sqlite.node, await sqlite.create()));
    await say(log, at("one"), `Long ago and far away, ${"and so on, ".repeat(30)}there was a grey heron.`);
    await say(log, at("two"), ...Array(1000).fill("heron grey hen"));
    assert.deepEqual(
      (await hits('"grey heron"')).map((hit) => hit.address.thread),
      ["one"],
    );
    assert.equal((await hits('"heron grey"')).length, 50);
  });

  test("a client without FTS5 scans, with a warning, and can still delete and redact", async () => {
    const spec = await sqlite.create();
    const rename = (from, to) =>
      sql(spec, "PRAGMA writable_schema = ON", `UPDATE sqlite_schema SET sql = replace(sql, '${from}', '${to}')`);
    const first = searching(storeIn(sqlite.node, spec));
    for (const thread of ["one", "two", "three"])
      await say(first.log, at(thread), `A heron, in Quokkaville ${thread}.`);
    await first.hits("heron");
    await rename("fts5", "absent");
    const log = new Turnlog({ store: storeIn(sqlite.node, spec) });
    await log.delete(at("one"));
    await log.redact(ACME, { text: "Quokkaville" });
    assert.doesNotMatch(await stored(spec), /quokkaville/i);
    const { threads, warnings } = await warned(log, "heron");
    assert.deepEqual(threads, ["three", "two"]);
    assert.match(warnings.join("\n"), /^[^\n]*slower[^\n]*no such module[^\n]*$/);
    await rename("absent", "fts5");
    assert.deepEqual(await searching(storeIn(sqlite.node, spec)).threads("quokkaville"), []);
  });

  test("a read-only database is searched, with no index and with one that is behind", async () => {
    const spec = await sqlite.create();
    const { log, hits } = searching(storeIn(sqlite.node, spec));
    const source = `import { DatabaseSync } from "node:sqlite";
      import { Turnlog } from "turnlog";
      import { sqliteStore } from "turnlog/sqlite";
      const db = new DatabaseSync(${JSON.stringify(spec.slice("sqlite:".length))}, { readOnly: true });
      console.log(JSON.stringify(await new Turnlog({ store: sqliteStore(db) }).search({ tenant: "acme" }, "heron")));`;
    for (const thread of ["one", "two"]) {
      await say(log, at(thread), "A heron.");
      assert.deepEqual(JSON.parse(await runScript(source, { node: sqlite.node })).hits, await hits("heron"));
    }
  });
});

describe("Postgres", { ...pg.options, ...needsHostStores() }, () => {
  test("a role with no right on the index scans, with a warning, and its erasures reach the index", async () => {
    const spec = await pg.create();
    const { log, hits } = searching(hostStore(spec));
    for (const thread of ["one", "two"]) await say(log, at(thread), "A heron, in Quokkaville.");
    await sql(
      spec,
      "CREATE ROLE searcher LOGIN",
      "REVOKE CREATE ON SCHEMA public FROM PUBLIC",
      "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO searcher",
    );
    const url = spec.replace("turnlog@", "searcher@");
    const logs = [hostStore(url), storeIn(pg.node, url)].map((store) => new Turnlog({ store }));
    for (const limited of [...logs, ...logs]) {
      const { threads, warnings } = await warned(limited, "heron");
      assert.deepEqual(threads, ["one", "two"]);
      assert.match(warnings.join(), /slower.*permission denied/);
      if (limited === logs[1]) await hits("heron");
    }
    await logs[0].delete(at("one"));
    await logs[1].redact(ACME, { text: "Quokkaville" });
    assert.deepEqual(await sql(spec, "TABLE turnlog_search_rows"), []);
  });

  test("the index lies in the schema of the URL, also behind a pooler", needs("PgBouncer", pgbouncer), async () => {
    const spec = await pg.create();
    const { log, threads } = searching(hostStore(`${await startPgBouncer(spec)}?schema=My"App`));
    await say(log, at("one"), "A heron, in Quokkaville.");
    assert.deepEqual(await threads("quokkaville"), ["one"]);
    await log.redact(ACME, { text: "Quokkaville" });
    assert.deepEqual(await sql(spec, 'TABLE "My""App".turnlog_search_rows'), []);
  });
});
