// A long session that a new process opens, against Pi Durable. pi is left out, since it reads its whole file.
import { temporaryFolder } from "../../tests/support/environment.mjs";
import { STORES, title } from "./contenders.mjs";
import { filled, LONG, opened } from "./fills.mjs";
import { byName, coldRun, mapValues, medians, sampled, stopWorkers } from "./sample.mjs";
import { count, timeRow } from "./table.mjs";

const CONTEXT_MESSAGES = 140;

const longFolders = () => byName([...STORES, "durable"], (name) => filled(name, LONG));
const coldSamplers = (folders, wanted) => mapValues(folders, (folder, name) => () => coldRun([name, folder, wanted]));
const rows = (measure, results) =>
  STORES.map((store) => timeRow(`${measure}, ${title(store)}`, results[store], title("durable"), results.durable));

export async function* cold() {
  const results = await medians(11, coldSamplers(await longFolders(), "request"));
  yield* rows(`Import, open and first request at ${count(LONG)}`, results);
}

export async function* resume() {
  const context = temporaryFolder();
  const ask = await opened("floor", context);
  await ask("advance", CONTEXT_MESSAGES);
  const results = await medians(11, coldSamplers({ ...(await longFolders()), floor: context }, "context"));
  yield* rows(`Resume at ${count(LONG)}`, results);
  const alone = `Validating Turnlog's module and parsing ${CONTEXT_MESSAGES} lines, and no more`;
  yield timeRow(alone, results.floor, title("durable"), results.durable);
}

export async function* page() {
  const folders = await longFolders();
  const firstPages = (folder, name) => async () => {
    const ask = await opened(name, folder);
    const sample = await ask("firstPages");
    await ask("close");
    await stopWorkers();
    return sample;
  };
  yield* rows("Newest page in a new process", await medians(7, mapValues(folders, firstPages)));
  const workers = await byName(Object.keys(folders), (name) => opened(name, folders[name]));
  yield* rows("Newest page in a warm process", await sampled(9, workers, "pages", "newest"));
}
