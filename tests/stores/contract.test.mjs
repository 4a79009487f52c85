// Every store faces the one suite, on its real engine.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { memoryStore } from "turnlog";
import { fileStore } from "turnlog/file";
import { postgresStore } from "turnlog/postgres";
import { storeTests } from "turnlog/testing";
import * as engines from "../support/engines.mjs";
import { needs, root, temporaryFolder } from "../support/environment.mjs";
import { storeOf } from "../support/sessions.mjs";
import { neonOn } from "./support/neon.mjs";
import { openStore } from "./support/open.mjs";
import { hostStore, needsHostStores, storeIn } from "./support/remote.mjs";
import { postgres } from "./support/shared-stores.mjs";

const { bun, chromium, enginePackages, node22 } = engines;

const database = () => join(temporaryFolder(), "sessions.db");
const needsPostgres = needs("Postgres", postgres);
const needsPooler = needs("PgBouncer", engines.pgbouncer);
const needsNode22 = needs("Node 22", enginePackages && node22);

async function serializable() {
  const url = await postgres.database();
  await postgres.query(url, `ALTER DATABASE ${url.split("/").at(-1)} SET default_transaction_isolation = serializable`);
  return url;
}

const pooled = async () => engines.startPgBouncer(await postgres.database());

const stores = [
  ["memory", {}, memoryStore],
  ["only the six callbacks", {}, (store = memoryStore()) => storeOf((name, request) => store[name](request))],
  ["files", {}, () => fileStore(join(temporaryFolder(), "not/there/yet"))],
  ["files, not synced", {}, () => fileStore(temporaryFolder(), { sync: false })],
  ["files in Bun", needs("Bun", bun), () => storeIn(bun, `file:${temporaryFolder()}`)],
  ["node:sqlite", needsNode22, () => storeIn(node22, `sqlite:${database()}`)],
  ["better-sqlite3", needsNode22, () => storeIn(node22, `better-sqlite3:${database()}`)],
  ["bun:sqlite", needs("Bun", bun), () => storeIn(bun, `bun-sqlite:${database()}`)],
  ["pg", needsPostgres, async () => openStore(await postgres.database())],
  ["pg, serializable", needsPostgres, async () => openStore(await serializable())],
  ["the host's memory", needsHostStores(), () => hostStore("memory")],
  ["the host's files", needsHostStores(), () => hostStore(`file:${temporaryFolder()}/not/there/yet`)],
  ["the host's SQLite", needsHostStores(), () => hostStore(`sqlite:${database()}`)],
  ["the host's Postgres", { ...needsHostStores(), ...needsPostgres }, async () => hostStore(await serializable())],
  ["pg behind PgBouncer", needsPooler, async () => openStore(await pooled())],
  [
    "the host's Postgres behind PgBouncer, in a schema of its own",
    { ...needsHostStores(), ...needsPooler },
    async () => hostStore(`${await pooled()}?schema=chat&target_session_attrs=primary`),
  ],
  ["Neon's HTTP driver", needsPostgres, async () => postgresStore(await neonOn(await postgres.database()))],
];

for (const [title, options, open] of stores) {
  describe(title, options, () => {
    let store;
    for (const { name, run } of storeTests(() => (store ??= open()))) test(name, run);
  });
}

const names = storeTests(memoryStore).map(({ name }) => name);

describe("in workerd", needs("miniflare", enginePackages), () => {
  let worker;
  before(() => {
    const bindings = { d1Databases: ["DB"], durableObjects: { SUITE: { className: "Suite", useSQLite: true } } };
    worker = engines.startWorker(join(root, "tests/stores/support/suite-worker.mjs"), bindings);
  });
  after(() => worker.dispose());
  for (const store of ["durable-object", "d1"]) {
    for (const name of names) {
      test(`${store}: ${name}`, async () => {
        const response = await worker.dispatchFetch(`http://127.0.0.1/${store}`, { method: "POST", body: name });
        assert.equal(await response.text(), "passed");
      });
    }
  }
});

describe("IndexedDB in Chromium", needs("Chromium", chromium), () => {
  let browser, tab;
  before(async () => {
    browser = await engines.startChromium();
    tab = await browser.newTab();
  });
  after(() => browser.close());
  for (const [index, name] of names.entries()) {
    test(name, () =>
      tab.evaluate(async (index) => {
        const { storeTests } = await import("/dist/testing/index.js");
        const { indexedDbStore } = await import("/dist/stores/indexeddb.js");
        await storeTests(indexedDbStore)[index].run();
      }, index),
    );
  }
});
