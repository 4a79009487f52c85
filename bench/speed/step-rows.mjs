// A step is one append and then the request.
import { existsSync } from "node:fs";
import { shared, temporaryFolder } from "../../tests/support/environment.mjs";
import { PEERS, STORES, title } from "./contenders.mjs";
import { begun } from "./fills.mjs";
import { byName, medians, sampled, startWorker } from "./sample.mjs";
import { timeRow } from "./table.mjs";

const RECORDING = shared("corpus/pi/before-compaction.jsonl");

const sized = (text, { bodyBytes }) => `${text} (${Math.round(bodyBytes / 1000)} KB)`;

async function* againstPi(measure, options) {
  const workers = { ...(await byName(STORES, (store) => begun(store, options))), pi: await begun("pi") };
  const results = await sampled(9, workers, "steps");
  for (const store of STORES) yield timeRow(`${measure}, ${title(store)}`, results[store], title("pi"), results.pi);
}

export const params = () => againstPi("Step with `params`, then `JSON.stringify`", { read: "stringified" });

export async function* variants() {
  yield* againstPi("Step with `params` alone", { read: "params" });
  yield* againstPi("Step into another dialect", { dialect: "openai-chat" });
}

export async function* step() {
  const workers = await byName([...STORES, "pi"], begun);
  const { bodyBytes } = await workers[STORES[0]]("steps");
  for (const name of [...STORES.slice(1), "pi"]) await workers[name]("steps");
  for (const store of STORES) workers[`floor:${store}`] = await begun("floor", { store, bodyBytes });
  const results = await sampled(9, workers, "steps");
  for (const store of STORES) {
    const measure = `${sized("Step with `body`", results[store])}, ${title(store)}`;
    yield timeRow(measure, results[store], sized(title("pi"), results.pi), results.pi);
    yield timeRow(measure, results[store], title("floor"), results[`floor:${store}`]);
  }
}

export async function* replay() {
  if (!existsSync(RECORDING)) return yield ["Step in a real session", "skipped: needs ../shared"];
  const samplers = await byName([...STORES, ...PEERS], (name) => {
    const ask = startWorker();
    return async () => {
      await ask("open", name, temporaryFolder(), { live: true });
      return ask("replay", RECORDING);
    };
  });
  const results = await medians(3, samplers);
  for (const store of STORES) {
    const measure = `${sized("Step in a real session", results[store])}, ${title(store)}`;
    for (const peer of PEERS) yield timeRow(measure, results[store], sized(title(peer), results[peer]), results[peer]);
  }
}
