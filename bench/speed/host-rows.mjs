// The binary's import and search against JSON.parse of each line in Node, and its two engines against each other.
import { existsSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { findProgram, temporaryFolder } from "../../tests/support/environment.mjs";
import { binary, sharedCache } from "../../tests/support/host.mjs";
import { timed } from "./clock.mjs";
import { STORES, title } from "./contenders.mjs";
import { filled } from "./fills.mjs";
import { medians, startWorker, succeed } from "./sample.mjs";
import { timeRow } from "./table.mjs";

const MESSAGES = 30_000;
/** Its words are all over the log and the whole is nowhere, so every record must be looked at. */
const ABSENT = "session.entry index";

/** Times a whole process. Node cannot tell a child's processor time, and the shell's `times` can. */
async function turnlog(store, engine, ...args) {
  const command = [
    "--norc",
    "-c",
    '"$@" >/dev/null && times',
    "bash",
    binary,
    "--store",
    store,
    "--engine",
    engine,
    ...args,
  ];
  const { wall, value } = await timed(() => succeed(findProgram("bash"), command, { env: sharedCache }));
  const [user, system] = [...value.matchAll(/(\d+)m([\d.]+)s/g)].slice(2).map(([, m, s]) => m * 60_000 + s * 1000);
  return { wall, cpu: user + system };
}

export async function* host() {
  if (!existsSync(binary)) return yield ["The binary", "skipped: needs `make host`"];
  const transcript = join(await filled("pi", MESSAGES), "session.jsonl");
  const size = `${Math.round(statSync(transcript).size / 1e6)} MB`;
  const parser = startWorker();
  for (const kind of STORES) {
    const folder = temporaryFolder();
    const store = `${kind}:${join(folder, "store")}`;
    const importing = (engine) => {
      rmSync(folder, { recursive: true, force: true });
      return turnlog(store, engine, "import", transcript, "--thread", "session");
    };
    const tasks = [
      [`Import of ${size}`, 3, importing, true],
      [`Search of ${size}`, 5, (engine) => turnlog(store, engine, "search", "session", ABSENT), true],
      ["`prepare`", 9, (engine) => turnlog(store, engine, "prepare", "session", "--say", "Go on.", "--dry-run")],
    ];
    for (const [task, rounds, run, readsAll] of tasks) {
      const parse = readsAll && { parse: () => parser("parseLines", transcript) };
      const results = await medians(rounds, { wasm: () => run("wasm"), native: () => run("native"), ...parse });
      const measure = `${task} in the binary, ${title(kind)}`;
      if (readsAll) yield timeRow(measure, results.wasm, "`JSON.parse` of each line", results.parse);
      yield timeRow(measure, results.wasm, "`--engine native`", results.native);
    }
  }
}
