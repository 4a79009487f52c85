// The SQL schema, and what goes wrong around a database.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { findProgram, needs, temporaryFolder } from "../support/environment.mjs";
import { startPostgres } from "../support/engines.mjs";
import { run } from "../support/process.mjs";
import { addressOf, logIn, record, records } from "./support/logs.mjs";
import { hostStore, needsHostStores, storeIn } from "./support/remote.mjs";
import { postgres, sharedStores } from "./support/shared-stores.mjs";

const [files, sqlite, pg] = sharedStores;
const [prlimit, openssl] = ["prlimit", "openssl"].map((name) => findProgram(name));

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

  test("serves a role that may not create tables", async () => {
    const spec = await postgres.database();
    await logIn(hostStore(spec)).add(1);
    await query(
      spec,
      "CREATE ROLE app LOGIN; GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO app",
    );
    const limited = spec.replace("turnlog@", "app@");
    await logIn(hostStore(limited)).add(2);
    await logIn(storeIn(process.execPath, limited), addressOf("new")).add(1);
  });

  test("is reached over TLS, and checked as sslmode says", needs("openssl", openssl), async (t) => {
    const folder = temporaryFolder();
    const certify = (name, ...rest) => {
      const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", `${name}.key`];
      const args = ["req", "-x509", ...key, "-out", `${name}.crt`, "-subj", `/CN=${name}`, ...rest];
      execFileSync(openssl, args, { cwd: folder, env: {}, stdio: "pipe" });
    };
    certify("ours");
    certify("stranger");
    const leaf = ["-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=DNS:localhost"];
    certify("server", "-CA", "ours.crt", "-CAkey", "ours.key", ...leaf);
    const keys = Object.fromEntries(
      ["server.crt", "server.key"].map((name) => [name, fs.readFileSync(join(folder, name))]),
    );
    const files = { ...keys, "pg_hba.conf": "hostssl all all 127.0.0.1/32 trust" };
    const server = await startPostgres({ settings: { ssl: "on" }, files });
    t.after(server.stop);
    const outcome = (host, mode, ca) => {
      const url = server.url("postgres").replace("@127.0.0.1", `@${host}`).replace("turnlog@", "turnlog:hunter2@");
      const store = hostStore(
        `${url}?hostaddr=127.0.0.1&sslmode=${mode}${ca ? `&sslrootcert=${folder}/${ca}.crt` : ""}`,
      );
      return logIn(store)
        .read()
        .then(
          () => "connected",
          ({ message }) => (assert.doesNotMatch(message, /hunter2/), message),
        );
    };
    assert.match(await outcome("localhost", "disable"), /no encryption/);
    assert.equal(await outcome("localhost", "prefer"), "connected");
    assert.equal(await outcome("localhost", "require"), "connected");
    assert.equal(await outcome("localhost", "verify-full", "ours"), "connected");
    assert.equal(await outcome("127.0.0.1", "verify-ca", "ours"), "connected");
    assert.match(await outcome("127.0.0.1", "verify-full", "ours"), /not valid for name/);
    assert.match(await outcome("localhost", "require", "stranger"), /UnknownIssuer/);
    assert.match(await outcome("localhost", "verify-full"), /UnknownIssuer|no root certificate/);
  });
});
