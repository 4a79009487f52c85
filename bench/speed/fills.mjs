// Stores that hold the workload. Each message is appended by itself, so snapshots and compactions are the real ones.
import * as fs from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { temporaryFolder } from "../../tests/support/environment.mjs";
import { CONTENDERS } from "./contenders.mjs";
import { startWorker } from "./sample.mjs";
import { peerVersion } from "./versions.mjs";
import { COMPACT_EVERY } from "./workload.mjs";

export const SHORT = 1000;
const wanted = Number(process.env.LONGEST || 1_000_000);
/** Rounded up, so that every length ends as far after a compaction as the short one does. */
export const LONGEST = SHORT + Math.max(1, Math.ceil((wanted - SHORT) / COMPACT_EVERY)) * COMPACT_EVERY;
export const LONG = Math.min(100_000, LONGEST);

const cache = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "turnlog/bench");

/** A worker with a session open in `folder`, whose next message is the workload's `from`. */
export async function opened(name, folder, options = {}, from = 0) {
  const ask = startWorker();
  await ask("open", name, folder, options, from);
  return ask;
}

/** A worker whose session has the workload's first 1,000 messages. */
export async function begun(name, options) {
  const ask = await opened(name, temporaryFolder(), { live: true, ...options });
  await ask("advance", SHORT);
  return ask;
}

/** Gives the size of the store over the raw text. */
export async function fill(name, folder, length, options = {}) {
  const ask = await opened(name, folder, options);
  await ask("advance", SHORT);
  // A first search sets up the index of a store that has one. Appends add nothing to it, so an early one will do.
  if (options.searched) await ask("search");
  await ask("advance", length - SHORT);
  const { ratio } = await ask("disk", folder);
  await ask("close");
  return ratio;
}

/** The same, kept for later runs. Each of `options` is a flag. Gives `{ folder, ratio }`. */
export async function cachedFill(name, length, options = {}) {
  const { peer } = CONTENDERS[name];
  const home = join(cache, [name, ...(peer ? [peerVersion(peer)] : []), length, ...Object.keys(options)].join("-"));
  const [folder, ratio] = [join(home, "store"), join(home, "ratio.json")];
  if (!fs.existsSync(ratio)) {
    console.error(`Filling ${home}`);
    fs.rmSync(home, { recursive: true, force: true });
    fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(ratio, JSON.stringify(await fill(name, folder, length, options)));
  }
  return { folder, ratio: JSON.parse(fs.readFileSync(ratio, "utf8")) };
}

/**
 * The folder of a closed store with at least `length` messages. Whatever their length, Turnlog's end with the same
 * context, and with a compaction and a snapshot by the build under test.
 */
export async function filled(name, length, options) {
  if (CONTENDERS[name].peer) return (await cachedFill(name, length)).folder;
  if (length === SHORT) {
    const folder = temporaryFolder();
    await fill(name, folder, length, options);
    return folder;
  }
  const { folder } = await cachedFill(name, length, options);
  const ask = await opened(name, folder, options, SHORT - 200);
  await ask("advance", 200);
  await ask("close");
  return folder;
}
