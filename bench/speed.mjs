// Prints the table of docs/benchmarks.md, which explains the method and the variables that choose rows.
import { readFileSync } from "node:fs";
import * as os from "node:os";
import { node22 } from "../tests/support/engines.mjs";
import { host } from "./speed/host-rows.mjs";
import { packageRows } from "./speed/package-rows.mjs";
import { stopWorkers, succeed } from "./speed/sample.mjs";
import { heading, line } from "./speed/table.mjs";

const groups = { ...packageRows, host };
const chosen = process.env.ROWS ? process.env.ROWS.split(",") : Object.keys(groups);
if (!chosen.every((name) => Object.hasOwn(groups, name))) throw new Error(`ROWS takes ${Object.keys(groups)}.`);
if (!node22) throw new Error("The peers need Node 22. Run scripts/setup-engines.sh.");

const versionOf = (folder) => JSON.parse(readFileSync(new URL(`${folder}/package.json`, import.meta.url))).version;
const peer = (name) => versionOf(`peers/node_modules/@earendil-works/${name}`);
const runtime = await succeed(node22, ["-p", "`Node ${process.versions.node}, SQLite ${process.versions.sqlite}`"]);
const [began, loadBefore] = [Date.now(), os.loadavg()[0]];

console.log(heading);
for (const name of chosen) {
  for await (const row of groups[name]()) console.log(line(row));
  await stopWorkers();
}
console.log(`
Turnlog ${versionOf("..")}, pi ${peer("pi-coding-agent")}, Pi Durable ${peer("pi-durable")}, ${runtime.trim()}.
${os.availableParallelism()} cores of ${os.cpus()[0]?.model.trim()}, ${Math.round(os.totalmem() / 2 ** 30)} GB, ${os.type()} on ${os.arch()}.
The load average was ${loadBefore.toFixed(1)} before the run, which took ${Math.round((Date.now() - began) / 1000)} s.`);
