// Prints the table of docs/benchmarks.md, which explains the method and the variables that choose rows.
import * as os from "node:os";
import { node22 } from "../tests/support/engines.mjs";
import { chat } from "./speed/chat-rows.mjs";
import { CONTENDERS } from "./speed/contenders.mjs";
import { counts } from "./speed/count-rows.mjs";
import { depth, million } from "./speed/growth-rows.mjs";
import { host } from "./speed/host-rows.mjs";
import { cold, page, resume } from "./speed/open-rows.mjs";
import { stopWorkers, succeed } from "./speed/sample.mjs";
import { disk, memory } from "./speed/size-rows.mjs";
import { params, replay, step, variants } from "./speed/step-rows.mjs";
import { heading, line } from "./speed/table.mjs";
import { ourVersion, peerVersion } from "./speed/versions.mjs";
import { append, compaction, ids, synced } from "./speed/write-rows.mjs";

// Each group yields rows of the table.
const USUAL = { counts, chat, params, step, append, cold, compaction, page, million };
const GROUPS = { ...USUAL, variants, replay, ids, synced, resume, depth, memory, disk, host };
const PACKAGES = {
  pi: CONTENDERS.pi.peer,
  "Pi Durable": CONTENDERS.durable.peer,
  Mastra: "@mastra/core",
  LangGraph: "@langchain/langgraph",
};

const { ROWS } = process.env;
const chosen = ROWS && ROWS !== "all" ? ROWS.split(",") : Object.keys(ROWS ? GROUPS : USUAL);
if (!chosen.every((name) => Object.hasOwn(GROUPS, name))) throw new Error(`ROWS takes all, or ${Object.keys(GROUPS)}.`);
if (!node22) throw new Error("The peers need Node 22. Run scripts/setup-engines.sh.");

const peers = Object.entries(PACKAGES).map(([title, name]) => `${title} ${peerVersion(name)}`);
const runtime = await succeed(node22, ["-p", "`Node ${process.versions.node}, SQLite ${process.versions.sqlite}`"]);
const [began, loadBefore] = [Date.now(), os.loadavg()[0]];

console.log(heading);
for (const name of chosen) {
  for await (const row of GROUPS[name]()) console.log(line(row));
  await stopWorkers();
}
console.log(`
Turnlog ${ourVersion()}, ${peers.join(", ")}, ${runtime.trim()}.
${os.availableParallelism()} cores of ${os.cpus()[0]?.model.trim()}, ${Math.round(os.totalmem() / 2 ** 30)} GB, ${os.type()} on ${os.arch()}.
The load average was ${loadBefore.toFixed(1)} before the run, which took ${Math.round((Date.now() - began) / 1000)} s.`);
