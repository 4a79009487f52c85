// Turnlog against itself, at the longest length and at the shortest, with the same live context.
import { STORES, title } from "./contenders.mjs";
import { filled, LONGEST, opened, SHORT } from "./fills.mjs";
import { byName, coldRun, medians } from "./sample.mjs";
import { count, timeRow } from "./table.mjs";

const LENGTHS = [SHORT, LONGEST];
/** Answers have their usage, some were regenerated, and the store has been searched. */
const USED = { exchanges: true, versions: true, searched: true };

export const usedLog = (store, length) => filled(store, length, USED);

/** Each of `measures` is `[rounds, sample]`, and `sample` is given `{ store, folder, ask }` for one length. */
async function* growthRows(measures) {
  for (const store of STORES) {
    const logs = await byName(LENGTHS, async (length) => {
      const folder = await usedLog(store, length);
      return { store, folder, ask: await opened(store, folder, {}, SHORT) };
    });
    for (const [measure, [rounds, sample]] of Object.entries(measures)) {
      const results = await medians(rounds, await byName(LENGTHS, (length) => () => sample(logs[length])));
      const name = `${measure} at ${count(LONGEST)}, ${title(store)}`;
      yield timeRow(name, results[LONGEST], `at ${count(SHORT)}`, results[SHORT], { growth: true });
    }
  }
}

export const million = () =>
  growthRows({
    Resume: [9, ({ store, folder }) => coldRun([store, folder, "context"])],
    "Newest page": [7, ({ ask }) => ask("pages", "newest")],
    "`usage()`": [9, ({ ask }) => ask("usage")],
    // Last, since it lengthens the logs.
    Step: [7, ({ ask }) => ask("steps")],
  });

export const depth = () =>
  growthRows({
    "Resume in a warm process": [9, ({ ask, store, folder }) => ask("reopen", store, folder)],
    "Oldest page": [5, ({ ask }) => ask("pages", "oldest")],
    "Any page": [5, ({ ask }) => ask("pages", "anywhere")],
  });
