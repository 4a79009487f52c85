// The npm package against the peers, and against itself at another length. Each group yields rows of the table.
import { existsSync } from "node:fs";
import { shared, temporaryFolder } from "../../tests/support/environment.mjs";
import { CONTENDERS, STORES } from "./contenders.mjs";
import { cachedFill, fill, filled, opened, SHORT } from "./fills.mjs";
import { coldRun, mapValues, medians, startWorker } from "./sample.mjs";
import { sizeRow, timeRow } from "./table.mjs";

const CONTEXT_MESSAGES = 140;
const DISK_LENGTH = 30_000;
const LONG = 100_000;
const LONGEST = Number(process.env.LONGEST || 1_000_000);
const RECORDING = shared("corpus/pi/before-compaction.jsonl");
const PEERS = ["pi", "durable"];

const title = (name) => CONTENDERS[name].title;
const best = (results) => PEERS.toSorted((left, right) => results[left].wall - results[right].wall)[0];
const kilobytes = ({ bodyBytes }) => `${Math.round(bodyBytes / 1000)} KB`;

async function byName(names, make) {
  const made = {};
  for (const name of names) made[name] = await make(name);
  return made;
}

/** A worker whose session has the workload's first 1,000 messages. */
async function begun(name, options) {
  const ask = await opened(name, temporaryFolder(), { live: true, ...options });
  await ask("advance", SHORT);
  return ask;
}

const sampled = (rounds, workers, ...command) =>
  medians(
    rounds,
    mapValues(workers, (ask) => () => ask(...command)),
  );

/** A worker for each store that does what no engine can avoid, by the name `floorOf(store)`. */
const floors = (start) => byName(STORES.map(floorOf), (name) => start(name.split(":")[1]));
const floorOf = (store) => `floor:${store}`;
const floorRow = (measure, results, store) => timeRow(measure, results[store], title("floor"), results[floorOf(store)]);

async function* step() {
  const workers = await byName([...STORES, ...PEERS], begun);
  const { bodyBytes } = await workers[STORES[0]]("steps");
  for (const name of [...STORES.slice(1), ...PEERS]) await workers[name]("steps");
  const least = await floors((store) => begun("floor", { store, bodyBytes }));
  const results = await sampled(9, { ...workers, ...least, copy: await begun("bare", { bodyBytes }) }, "steps");
  const peer = best(results);
  for (const store of STORES) {
    const measure = `Step (${kilobytes(results[store])}), ${title(store)}`;
    yield timeRow(measure, results[store], `${title(peer)} (${kilobytes(results[peer])})`, results[peer], {
      faster: 8,
    });
    yield timeRow(measure, results[store], "one copy of the body", results.copy);
    yield floorRow(measure, results, store);
  }
}

async function* variants() {
  const kinds = {
    "Step with `params`": [{ read: "params" }, { faster: 4 }],
    "Step with `params`, then `JSON.stringify`": [{ read: "stringified" }, {}],
    "Step into another dialect": [{ dialect: "openai-chat" }, { faster: 4 }],
  };
  const workers = await byName(PEERS, begun);
  const targets = {};
  for (const [kind, [options, target]] of Object.entries(kinds)) {
    for (const store of STORES) {
      workers[`${kind}, ${title(store)}`] = await begun(store, options);
      targets[`${kind}, ${title(store)}`] = target;
    }
  }
  const results = await sampled(5, workers, "steps");
  const peer = best(results);
  for (const [measure, target] of Object.entries(targets)) {
    yield timeRow(measure, results[measure], title(peer), results[peer], target);
  }
}

async function* replay() {
  if (!existsSync(RECORDING)) return yield ["Step in a real session", "skipped: needs ../shared"];
  const samplers = await byName([...STORES, ...PEERS], (name) => {
    const ask = startWorker();
    return async () => {
      await ask("open", name, temporaryFolder(), { live: true });
      return ask("replay", RECORDING);
    };
  });
  const results = await medians(3, samplers);
  const peer = best(results);
  for (const store of STORES) {
    const measure = `Step in a real session (${kilobytes(results[store])}), ${title(store)}`;
    yield timeRow(measure, results[store], `${title(peer)} (${kilobytes(results[peer])})`, results[peer], {
      faster: 8,
    });
  }
}

async function* appendRows(measure, ours) {
  // A sample is long enough to hold its share of snapshots, sealed index values and SQLite's checkpoints.
  const results = await sampled(
    7,
    { ...ours, ...(await byName(PEERS, (name) => begun(name, { live: false }))) },
    "advance",
    1200,
  );
  for (const store of STORES) {
    yield timeRow(`${measure}, ${title(store)}`, results[store], title("durable"), results.durable, { faster: 4 });
    yield timeRow(`${measure}, ${title(store)}`, results[store], title("pi"), results.pi, { within: 2 });
    if (results[floorOf(store)]) yield floorRow(`${measure}, ${title(store)}`, results, store);
  }
}

async function* append() {
  const least = await floors((store) => begun("floor", { store }));
  yield* appendRows("Append, not synced", { ...(await byName(STORES, begun)), ...least });
}

async function* ids() {
  const resumed = async (store) => opened(store, await filled(store, LONG, { ids: true }), { ids: true }, SHORT);
  yield* appendRows("Append with an id, after 100,000 ids", await byName(STORES, resumed));
}

async function* synced() {
  const workers = await byName([...STORES, "bare"], (name) => opened(name, temporaryFolder(), { sync: true }));
  const least = await floors((store) => opened("floor", temporaryFolder(), { store, sync: true }));
  const results = await sampled(21, { ...workers, ...least }, "advance", 50);
  for (const store of STORES) {
    const target = { within: 1.2, waits: true };
    yield timeRow(`Append, synced, ${title(store)}`, results[store], "write and fdatasync", results.bare, target);
    yield timeRow(`Append, synced, ${title(store)}`, results[store], title("floor"), results[floorOf(store)], {
      waits: true,
    });
  }
}

async function coldSampler(name, length, wanted) {
  const folder = await filled(name, length);
  return () => coldRun([name, folder, wanted]);
}

async function* cold() {
  const context = temporaryFolder();
  await (
    await opened("floor", context)
  )("advance", CONTEXT_MESSAGES);
  for (const [measure, wanted, faster] of [
    ["Cold start at 100,000", "request", 5],
    ["Resume at 100,000", "context", 2],
  ]) {
    const samplers = await byName([...STORES, "durable"], (name) => coldSampler(name, LONG, wanted));
    if (wanted === "context") samplers.floor = () => coldRun(["floor", context, wanted]);
    const results = await medians(11, samplers);
    for (const store of STORES) {
      yield timeRow(`${measure}, ${title(store)}`, results[store], title("durable"), results.durable, { faster });
    }
    if (!results.floor) continue;
    const alone = "Validating Turnlog's module and parsing 140 lines, and no more";
    yield timeRow(alone, results.floor, title("durable"), results.durable);
  }
}

async function* memory() {
  const samplers = { bare: () => coldRun([]), durable: await coldSampler("durable", LONG, "context") };
  for (const store of STORES) {
    for (const length of [SHORT, LONG, LONGEST]) samplers[store + length] = await coldSampler(store, length, "context");
  }
  const results = await medians(3, samplers);
  const above = (name) => results[name].peakMb - results.bare.peakMb;
  for (const store of STORES) {
    const most = Math.max(...[SHORT, LONG, LONGEST].map((length) => above(store + length)));
    const measure = `Peak memory above bare Node after resume, at the worst length, ${title(store)}`;
    yield sizeRow(measure, most, { [title("durable")]: above("durable") }, 15, (size) => `${size.toFixed(1)} MB`);
  }
}

async function* disk() {
  const peers = {};
  for (const peer of PEERS) peers[title(peer)] = (await cachedFill(peer, DISK_LENGTH)).ratios[peer];
  const fixed = (ratio) => ratio.toFixed(3);
  for (const [how, exchanges] of Object.entries({ "by `append`": false, "by `send`, with usage": true })) {
    const ratios = await fill("both", temporaryFolder(), DISK_LENGTH, { exchanges });
    for (const store of STORES) {
      yield sizeRow(`Disk ÷ raw text at 30,000, answers ${how}, ${title(store)}`, ratios[store], peers, 1.25, fixed);
    }
  }
}

async function* million() {
  for (const store of STORES) {
    const folders = await byName([SHORT, LONGEST], (length) => filled(store, length));
    const row = async (measure, rounds, sampler) => {
      const results = await medians(
        rounds,
        mapValues(folders, (folder, length) => () => sampler(folder, length)),
      );
      const name = `${measure} at ${LONGEST.toLocaleString("en")}, ${title(store)}`;
      return timeRow(name, results[LONGEST], "at 1,000", results[SHORT], { within: 1.5 });
    };
    yield await row("Resume", 9, (folder) => coldRun([store, folder, "context"]));
    const workers = await byName([SHORT, LONGEST], (length) => opened(store, folders[length], {}, SHORT));
    yield await row("Resume in a warm process", 9, (folder, length) => workers[length]("reopen", store, folder));
    for (const [where, measure] of Object.entries({
      newest: "Newest page",
      oldest: "Oldest page",
      anywhere: "Any page",
    })) {
      yield await row(measure, 5, (_, length) => workers[length]("pages", where));
    }
    yield await row("Step", 7, (_, length) => workers[length]("steps"));
  }
}

export const packageRows = { step, variants, replay, append, ids, synced, cold, memory, million, disk };
