// The SQL schema, and what goes wrong around a database.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { postgresStore } from "turnlog/postgres";
import { findProgram, needs, temporaryFolder } from "../support/environment.mjs";
import { pgbouncer, requireEngine, startPgBouncer } from "../support/engines.mjs";
import { run } from "../support/process.mjs";
import { addressOf, logIn, record, records } from "./support/logs.mjs";
import { neonOn } from "./support/neon.mjs";
import { hostStore, needsHostStores, storeIn } from "./support/remote.mjs";
import { postgres, sharedStores } from "./support/shared-stores.mjs";

const [files, sqlite, pg] = sharedStores;
const prlimit = findProgram("prlimit");

async function query(spec, sql) {
  if (spec.startsWith("postgres:")) return postgres.query(spec, sql);
  const source = `const [, path, sql] = process.argv, db = new (require("node:sqlite").DatabaseSync)(path);
    console.log(JSON.stringify(db.prepare(sql).all()))`;
  const { stdout, stderr, code } = await run(sqlite.node, ["--eval", source, spec.slice("sqlite:".length), sql]);
  assert.equal(code, 0, stderr);
  return JSON.parse(stdout);
}

const describeSchema = {
  SQLite: "SELECT sql FROM sqlite_schema ORDER BY name",
  Postgres: `SELECT concat_ws(' ', table_name, column_name, data_type, is_nullable) FROM information_schema.columns
    WHERE table_name LIKE 'turnlog%' UNION SELECT indexdef FROM pg_indexes WHERE tablename LIKE 'turnlog%'
    UNION SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE conname LIKE 'turnlog%' ORDER BY 1`,
};

for (const { title, options, node, create } of [sqlite, pg]) {
  const programs = [(spec) => storeIn(node, spec), hostStore];

  describe(title, { ...options, ...needsHostStores() }, () => {
    test("the package and the host create the same schema", async () => {
      const schemas = [];
      for (const open of programs) {
        const spec = await create();
        await logIn(open(spec)).add(1);
        schemas.push(await query(spec, describeSchema[title]));
      }
      assert.ok(schemas[0].length > 4);
      assert.deepEqual(schemas[0], schemas[1]);
    });

    test("a newer schema is refused by name", async () => {
      const spec = await create();
      await logIn(hostStore(spec)).add(1);
      await query(spec, "INSERT INTO turnlog_schema VALUES (2)");
      for (const open of programs) await assert.rejects(logIn(open(spec)).append(2), /schema version 2.*Upgrade/);
    });

    test("a missing row is an empty record, and a delete leaves no row", async () => {
      const spec = await create();
      const logs = programs.map((open) => logIn(open(spec)));
      for (const log of logs) {
        await log.add(1, records(1, 4));
        await log.put("blob-0", "data");
        await query(spec, "DELETE FROM turnlog_records WHERE seq IN (2, 4)");
        assert.deepEqual((await log.read()).records, [record(1), "", record(3), ""]);
        await log.delete();
        const rows =
          "SELECT log FROM turnlog_records UNION SELECT log FROM turnlog_values UNION SELECT id FROM turnlog_logs";
        assert.deepEqual(await query(spec, rows), []);
      }
    });

    test("a replace writes a row that was missing, and leaves no old value's", async () => {
      const spec = await create();
      for (const log of programs.map((open) => logIn(open(spec)))) {
        await log.add(1, records(1, 4));
        await log.put("snapshot", "old");
        await query(spec, "DELETE FROM turnlog_records WHERE seq IN (2, 4)");
        assert.equal(await log.replace(4, { records: [[2, record(2)]] }), true);
        assert.deepEqual((await log.read()).records, [...records(1, 3), ""]);
        assert.deepEqual(await query(spec, "SELECT name FROM turnlog_values"), []);
        await log.delete();
      }
    });
  });
}

test("the host's SQLite files are private", needsHostStores(), async () => {
  const folder = join(temporaryFolder(), "data");
  await logIn(hostStore(`sqlite:${folder}/a.db`)).add(1);
  const modes = ["", "a.db", "a.db-wal", "a.db-shm"].map((name) => fs.statSync(join(folder, name)).mode & 0o777);
  assert.deepEqual(modes, [0o700, 0o600, 0o600, 0o600]);
});

for (const { title, options, node, create } of [files, sqlite]) {
  const programs = { "the package": (spec, rest) => storeIn(node, spec, rest), "the host": hostStore };
  for (const [program, open] of Object.entries(programs)) {
    const required = { ...options, ...needsHostStores(), ...needs("prlimit", prlimit) };
    test(`${title} in ${program}: a batch with no room fails alone and whole, and lands later`, required, async () => {
      const wrapper = ["/bin/sh", "-c", 'trap "" XFSZ; exec "$@"', "sh", prlimit, "--fsize=1000000:unlimited"];
      const store = open(await create(), { wrapper });
      const [log, other, large] = [logIn(store), logIn(store, addressOf("other")), records(2, 4, "x".repeat(1e6))];
      await log.add(1);
      await Promise.all([assert.rejects(log.append(2, large), /disk|too large/), other.add(1)]);
      assert.deepEqual((await log.read()).records, [record(1)]);
      execFileSync(prlimit, [`--pid=${store.child.pid}`, "--fsize=unlimited"]);
      await log.add(2, large);
      assert.deepEqual((await log.read()).records, [record(1), ...large]);
    });
  }
}

describe("a Postgres server", { ...pg.options, ...needsHostStores() }, () => {
  test("that goes down gives errors, and serves the same stores when it is back", async () => {
    const spec = await postgres.database();
    const logs = [storeIn(process.execPath, spec), hostStore(spec)].map((store) => logIn(store));
    await logs[0].add(1);
    await logs[1].add(2);
    await postgres.stop();
    for (const log of logs) await assert.rejects(log.append(3), /connect|terminat|closed|reset/i);
    await postgres.start();
    await logs[0].add(3);
    await logs[1].add(4);
  });

  test("drops a value that is committed while a replace waits, as version 0.1.0 puts it", async () => {
    for (const open of [(spec) => storeIn(process.execPath, spec), hostStore]) {
      const spec = await postgres.database();
      const [log, client] = [logIn(open(spec)), new (requireEngine("pg").Client)(spec)];
      await log.add(1);
      await client.connect();
      await client.query("BEGIN; INSERT INTO turnlog_values SELECT id, 'late', 'old' FROM turnlog_logs FOR KEY SHARE");
      const replaced = log.replace(1);
      const isWaiting = async () => (await query(spec, "SELECT FROM pg_locks WHERE NOT granted")).length > 0;
      while (!(await Promise.race([replaced, isWaiting()])));
      await client.query("COMMIT").finally(() => client.end());
      assert.deepEqual([await replaced, await log.get("late")], [true, null]);
    }
  });

  test("serves a role that may not create tables", async () => {
    const spec = await postgres.database();
    await logIn(hostStore(spec)).add(1);
    await query(
      spec,
      "CREATE ROLE app LOGIN; GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO app",
    );
    const limited = spec.replace("turnlog@", "app@");
    await logIn(hostStore(limited)).add(2);
    assert.equal(await logIn(hostStore(limited)).replace(2), true);
    await logIn(storeIn(process.execPath, limited), addressOf("new")).add(1);
  });

  test("is shared by many hosts through PgBouncer in transaction mode", needs("PgBouncer", pgbouncer), async () => {
    const spec = await startPgBouncer(await postgres.database());
    const write = async (name) => {
      const log = logIn(hostStore(spec), addressOf(name));
      for (let seq = 1; seq <= 10; seq++) await log.add(seq);
      assert.deepEqual((await log.read()).records, records(1, 10));
    };
    await Promise.all(["a", "b", "c", "d"].map(write));
  });

  test("keeps the host's statements prepared, unless the URL is a pooler's", async () => {
    const spec = await postgres.database();
    await logIn(hostStore(spec)).add(1);
    // A trigger runs on the host's own connection, where it can count them.
    await query(
      spec,
      `CREATE TABLE seen (at SERIAL, prepared BIGINT);
      CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN INSERT INTO seen (prepared) SELECT count(*) FROM pg_prepared_statements; RETURN NULL; END';
      CREATE TRIGGER note AFTER INSERT ON turnlog_records EXECUTE FUNCTION note()`,
    );
    await logIn(hostStore(spec)).add(2);
    await logIn(hostStore(`${spec}?pgbouncer=true`)).add(3);
    const rows = await query(spec, "SELECT prepared > 0 AS any FROM seen ORDER BY at");
    assert.deepEqual(rows, [{ any: true }, { any: false }]);
  });

  test("is reached by the URLs that hosted providers give", async () => {
    const spec = await postgres.database();
    const outcome = (url) =>
      logIn(hostStore(url))
        .read()
        .then(
          () => "connected",
          ({ message }) => message,
        );
    for (const [options, expected] of [
      ["pgbouncer=true&connection_limit=1&pool_timeout=0&schema=public&statement_cache_size=0", /^connected/],
      ["sslmode=disable&supa=base-pooler.x&workaround=supabase-pooler.vercel", /^connected/],
      ["gssencmode=disable&client_encoding=utf-8&keepalives_count=3&application_name=a@b", /^connected/],
      ...["any", "read-write", "primary", "prefer-standby"].map((kind) => [
        `target_session_attrs=${kind}`,
        /^connected/,
      ]),
      ["target_session_attrs=standby", /not read only/],
      ["connection_limit=0", /connection_limit is 1 or more/],
      ["ssl=true", /does not support TLS/],
      ["sslmod=require", /unknown option `sslmod`/],
      ["pgbouncer", /has no `=`/],
    ]) {
      assert.match(await outcome(`${spec}?${options}`), expected, options);
    }
    assert.equal(await outcome(`${spec.replace("@", ":what?@")}?pgbouncer=true`), "connected");
  });

  test("keeps the tables in the URL's schema, whatever its name", async () => {
    const spec = await postgres.database();
    const names = ["Chat", 'turnlog_"; $1 --'];
    for (const name of names) {
      const url = `${spec}?schema=${encodeURIComponent(name)}`;
      await logIn(hostStore(url)).add(1);
      await logIn(hostStore(url)).add(2);
    }
    const tables = "SELECT schemaname FROM pg_tables WHERE tablename = 'turnlog_logs' ORDER BY 1";
    assert.deepEqual((await query(spec, tables)).map(Object.values).flat(), names);
  });
});

describe("Neon's HTTP driver", pg.options, () => {
  test("may give its rows as a list or in a full result, and is told if they are arrays", async () => {
    const spec = await postgres.database();
    const logWith = async (options) => logIn(postgresStore(await neonOn(spec, options)));
    await (await logWith({})).add(1);
    assert.deepEqual((await (await logWith({ fullResults: true })).read()).records, [record(1)]);
    await assert.rejects((await logWith({ arrayMode: true })).read(), /arrayMode/);
  });
});

test("a first query that never ends holds up no other", pg.options, async () => {
  const neon = await neonOn(await postgres.database());
  let queries = 0;
  const log = logIn(postgresStore({ query: (...args) => (queries++ ? neon.query(...args) : new Promise(() => {})) }));
  void log.read();
  await log.add(1);
});
