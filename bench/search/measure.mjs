// Fills the store that its argument names, and times searches with its index and without. It needs Node 22.
import { DatabaseSync } from "node:sqlite";
import { Turnlog } from "turnlog";
import { postgresStore } from "turnlog/postgres";
import { sqliteStore } from "turnlog/sqlite";
import { requireEngine } from "../../tests/support/engines.mjs";
import { timed } from "../speed/clock.mjs";
import { medians } from "../speed/sample.mjs";
import { conversation, names, words } from "./text.mjs";

const [spec, sessions, megabytes] = [process.argv[2], ...process.argv.slice(3).map(Number)];
const SCOPE = { tenant: "acme" };
const SETTINGS = { dialect: "anthropic", model: "claude-sonnet-4-5" };
const TEXTS = {
  "a word that no entry has": "heron",
  "a rare word": words[20_000],
  "a name from code": names[1000],
  "a question of three words": `What did we do about the ${words[300]} ${words[1500]} for ${words[5000]}?`,
  "three of the most frequent words": words.slice(25, 28).join(" "),
  "a quoted phrase": `"${words[400]} ${words[900]}"`,
};

function open() {
  if (spec.startsWith("sqlite:")) {
    const db = new DatabaseSync(spec.slice("sqlite:".length));
    const size = db.prepare("SELECT page_count * page_size AS bytes FROM pragma_page_count, pragma_page_size");
    return { store: sqliteStore(db, { sync: false }), bytes: async () => size.get().bytes };
  }
  const pool = new (requireEngine("pg").Pool)({ connectionString: spec, allowExitOnIdle: true });
  const bytes = async () => Number((await pool.query("SELECT pg_database_size(current_database()) AS n")).rows[0].n);
  return { store: postgresStore(pool), bytes };
}

const { store, bytes } = open();
const indexed = new Turnlog({ store });
const scanned = new Turnlog({ store: { ...store, indexedLogs: undefined } });
const search = (log, text) =>
  log.search(SCOPE, text, { limit: 10, onEvent: (event) => console.error(event.message) }).then(JSON.stringify);

let filled = 0;
async function fill() {
  while (filled < sessions) {
    const session = await indexed.open({ ...SCOPE, thread: `thread-${filled++}` }, SETTINGS);
    await session.append(conversation((megabytes * 1e6) / sessions));
    await session.close();
  }
}

const filling = await timed(() => Promise.all([fill(), fill(), fill()]));
const before = await bytes();
const building = await timed(() => search(indexed, "heron"));
const size = (count) => `${Math.round(count / 1e6)} MB`;
const seconds = ({ wall }) => `${(wall / 1000).toFixed(1)} s`;
console.log(`Filled in ${seconds(filling)}, to ${size(before)}.`);
console.log(`The first search took ${seconds(building)}, and its index ${size((await bytes()) - before)}.`);

const rows = {};
for (const [title, text] of Object.entries(TEXTS)) {
  const scan = await timed(() => search(scanned, text));
  const { index } = await medians(5, {
    index: async () => ({ wall: (await timed(() => search(indexed, text))).wall }),
  });
  rows[title] = {
    "scan, ms": Math.round(scan.wall),
    "index, ms": Math.round(index.wall),
    "times as fast": Math.round(scan.wall / index.wall),
    "same hits": scan.value === (await search(indexed, text)),
  };
}
console.table(rows);
console.log(
  `Deleting a session then took ${seconds(await timed(() => indexed.delete({ ...SCOPE, thread: "thread-0" })))}.`,
);
