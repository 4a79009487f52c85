// Each durable store on its real engine, with a way to freeze its contents and to bring them back. Neither way goes
// through Turnlog, so a fixture holds the tables and files of the release that made it.
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileStore } from "turnlog/file";
import * as engines from "../../support/engines.mjs";
import { needs, root, temporaryFolder } from "../../support/environment.mjs";
import { runScript } from "../../support/process.mjs";
import { storeOf } from "../../support/sessions.mjs";
import { storeIn } from "./remote.mjs";

const needsWorkerd = needs("miniflare", engines.enginePackages);

/** `start(bytes?)` gives `{ store, spec?, freeze(), stop?() }`. `spec` is the host's `--store`, if it has this one. */
export const fixtureStores = [
  { file: "files.json", options: {}, start: startFiles },
  { file: "sqlite.db", options: needs("Node 22", engines.node22), start: startSqlite },
  { file: "postgres.sql", options: needs("Postgres", engines.initdb), start: startPostgres },
  { file: "durable-object.json", options: needsWorkerd, start: (bytes) => startWorkerd("durable-object", bytes) },
  { file: "d1.json", options: needsWorkerd, start: (bytes) => startWorkerd("d1", bytes) },
  { file: "indexeddb.json", options: needs("Chromium", engines.chromium), start: startIndexedDb },
];

/** Frozen as the text of each file, by its path. */
function startFiles(bytes = "{}") {
  const folder = temporaryFolder();
  for (const [path, text] of Object.entries(JSON.parse(bytes))) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  const freeze = () => {
    const paths = readdirSync(folder, { recursive: true }).filter((path) => statSync(join(folder, path)).isFile());
    return JSON.stringify(Object.fromEntries(paths.map((path) => [path, readFileSync(join(folder, path), "utf8")])));
  };
  return { store: fileStore(folder), spec: `file:${folder}`, freeze };
}

/** Frozen as the database's own file. */
function startSqlite(bytes) {
  const path = join(temporaryFolder(), "sessions.db");
  if (bytes) writeFileSync(path, bytes);
  const freeze = async () => {
    const source = `import { DatabaseSync } from "node:sqlite";
      new DatabaseSync(${JSON.stringify(path)}).exec("PRAGMA wal_checkpoint(TRUNCATE)");`;
    await runScript(source, { node: engines.node22 });
    return readFileSync(path);
  };
  return { store: storeIn(engines.node22, `sqlite:${path}`), spec: `sqlite:${path}`, freeze };
}

/** Frozen by pg_dump, without its comments and the commands that only psql knows. */
async function startPostgres(bytes) {
  const postgres = await engines.startPostgres();
  const spec = await postgres.database();
  if (bytes) await postgres.query(spec, bytes.toString());
  const freeze = () => {
    const program = join(dirname(realpathSync(engines.initdb)), "pg_dump");
    const dump = execFileSync(program, ["--inserts", "--no-owner", "--no-privileges", spec], { env: {} });
    return dump.toString().replace(/^(--.*|\\.*|)\n/gm, "");
  };
  return { store: storeIn(process.execPath, spec), spec, freeze, stop: postgres.stop };
}

/** Frozen as SQL statements with their parameters, since the files that workerd keeps are its own affair. */
async function startWorkerd(kind, bytes) {
  const bindings = { d1Databases: ["DB"], durableObjects: { FIXTURE: { className: "Fixture", useSQLite: true } } };
  const worker = engines.startWorker(join(root, "tests/stores/support/fixture-worker.mjs"), bindings);
  const call = async (...args) => {
    const body = JSON.stringify(args);
    const response = await worker.dispatchFetch(`http://127.0.0.1/${kind}`, { method: "POST", body });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  };
  if (bytes) await call("sql", JSON.parse(bytes));
  const freeze = async () => {
    const query = async (sql) => (await call("sql", [[sql]]))[0];
    const schema = await query("SELECT * FROM sqlite_master WHERE name LIKE 'turnlog%' ORDER BY rowid");
    const statements = schema.map(({ sql }) => [sql]);
    for (const { name } of schema.filter(({ type }) => type === "table")) {
      for (const values of (await query(`SELECT * FROM ${name}`)).map(Object.values))
        statements.push([`INSERT INTO ${name} VALUES (${values.map(() => "?")})`, ...values]);
    }
    return JSON.stringify(statements);
  };
  return { store: storeOf(call, ["replace"]), freeze, stop: () => worker.dispose() };
}

/** Frozen as the database's version, and each object store's keys, indexes and rows. */
async function startIndexedDb(bytes) {
  const browser = await engines.startChromium();
  const tab = await browser.newTab();
  if (bytes) await tab.evaluate(thawIndexedDb, bytes.toString());
  const call = (...args) =>
    tab.evaluate(async (json) => {
      const [name, request] = JSON.parse(json);
      globalThis.store ??= (await import("/dist/stores/indexeddb.js")).indexedDbStore();
      return JSON.stringify((await globalThis.store[name](request)) ?? null);
    }, JSON.stringify(args));
  const store = storeOf(async (...args) => JSON.parse(await call(...args)), ["replace"]);
  return { store, freeze: () => tab.evaluate(freezeIndexedDb), stop: browser.close };
}

async function freezeIndexedDb() {
  const result = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
  const db = await result(indexedDB.open("turnlog"));
  const tables = [...db.objectStoreNames].map(async (name) => {
    const table = db.transaction(name).objectStore(name);
    const indexes = [...table.indexNames].map((index) => [index, table.index(index).keyPath]);
    const [keys, rows] = await Promise.all([table.keyPath ? [] : result(table.getAllKeys()), result(table.getAll())]);
    return { name, keyPath: table.keyPath, indexes, keys, rows };
  });
  return JSON.stringify({ version: db.version, tables: await Promise.all(tables) });
}

function thawIndexedDb(json) {
  const { version, tables } = JSON.parse(json);
  const request = indexedDB.open("turnlog", version);
  request.onupgradeneeded = () => {
    for (const { name, keyPath, indexes, keys, rows } of tables) {
      const table = request.result.createObjectStore(name, { keyPath });
      for (const index of indexes) table.createIndex(...index);
      rows.forEach((row, at) => table.add(row, keys[at]));
    }
  };
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result.close());
    request.onerror = () => reject(request.error);
  });
}
