// Appends and compactions.
import { temporaryFolder } from "../../tests/support/environment.mjs";
import { PEERS, STORES, title } from "./contenders.mjs";
import { begun, filled, LONG, opened, SHORT } from "./fills.mjs";
import { byName, sampled } from "./sample.mjs";
import { count, timeRow } from "./table.mjs";

const idle = (name) => begun(name, { live: false });

async function* appendRows(measure, ours) {
  // A sample is long enough to hold its share of snapshots, sealed index values and SQLite's checkpoints.
  const results = await sampled(7, { ...ours, ...(await byName(PEERS, idle)) }, "advance", 1200);
  for (const store of STORES) {
    const others = { [title("durable")]: results.durable, [title("pi")]: results.pi };
    if (results[`floor:${store}`]) others[title("floor")] = results[`floor:${store}`];
    for (const [against, theirs] of Object.entries(others)) {
      yield timeRow(`${measure}, ${title(store)}`, results[store], against, theirs);
    }
  }
}

export async function* append() {
  const workers = await byName(STORES, begun);
  for (const store of STORES) workers[`floor:${store}`] = await begun("floor", { store });
  yield* appendRows("Append, not synced", workers);
}

export async function* ids() {
  const resumed = async (store) => opened(store, await filled(store, LONG, { ids: true }), { ids: true }, SHORT);
  yield* appendRows(`Append with an id, after ${count(LONG)} ids`, await byName(STORES, resumed));
}

export async function* synced() {
  const syncing = (name, store) => opened(name, temporaryFolder(), { store, sync: true });
  const workers = await byName([...STORES, "bare"], syncing);
  for (const store of STORES) workers[`floor:${store}`] = await syncing("floor", store);
  const results = await sampled(21, workers, "advance", 50);
  for (const store of STORES) {
    const measure = `Append, synced, ${title(store)}`;
    yield timeRow(measure, results[store], title("bare"), results.bare, { waits: true });
    yield timeRow(measure, results[store], title("floor"), results[`floor:${store}`], { waits: true });
  }
}

export async function* compaction() {
  const results = await sampled(15, await byName([...STORES, "durable"], idle), "compaction");
  for (const store of STORES) {
    yield timeRow(`Compaction, ${title(store)}`, results[store], title("durable"), results.durable);
  }
}
