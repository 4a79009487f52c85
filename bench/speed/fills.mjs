// Stores that hold the workload. Each message is appended by itself, so snapshots and compactions are the real ones.
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { temporaryFolder } from "../../tests/support/environment.mjs";
import { startWorker } from "./sample.mjs";

export const SHORT = 1000;
const cache = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "turnlog/bench");
const isOurs = (name) => name === "file" || name === "sqlite";
const peersKey = createHash("sha256")
  .update(fs.readFileSync(new URL("../peers/package.json", import.meta.url)))
  .digest("hex")
  .slice(0, 8);

/** A worker with a session open in `folder`, whose next message is the workload's `from`. */
export async function opened(name, folder, options = {}, from = 0) {
  const ask = startWorker();
  await ask("open", name, folder, options, from);
  return ask;
}

/** Gives the size of each store over the raw text, by name. Turnlog's two are filled together, as `both`. */
export async function fill(name, folder, length, options) {
  const ask = await opened(name, folder, options);
  await ask("advance", length);
  const folders = name === "both" ? { file: join(folder, "file"), sqlite: join(folder, "sqlite") } : { [name]: folder };
  const ratios = await ask("disk", folders);
  await ask("close");
  return ratios;
}

/** The same, kept for later runs. Gives `{ folder, ratios }`. */
export async function cachedFill(name, length, { ids = false } = {}) {
  const home = join(cache, [name, length, ids && "ids", name !== "both" && peersKey].filter(Boolean).join("-"));
  const [folder, ratios] = [join(home, "store"), join(home, "ratios.json")];
  if (!fs.existsSync(ratios)) {
    console.error(`Filling ${home}`);
    fs.rmSync(home, { recursive: true, force: true });
    fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(ratios, JSON.stringify(await fill(name, folder, length, { ids })));
  }
  return { folder, ratios: JSON.parse(fs.readFileSync(ratios, "utf8")) };
}

/**
 * The folder of a closed store with at least `length` messages. Whatever their length, Turnlog's end with the same
 * context, and with a compaction and a snapshot by the build under test.
 */
export async function filled(name, length, options) {
  if (!isOurs(name)) return (await cachedFill(name, length)).folder;
  if (length === SHORT) {
    const folder = temporaryFolder();
    await fill(name, folder, length, options);
    return folder;
  }
  const folder = join((await cachedFill("both", length, options)).folder, name);
  const ask = await opened(name, folder, options, SHORT - 200);
  await ask("advance", 200);
  await ask("close");
  return folder;
}
