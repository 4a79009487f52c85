// node cold.mjs [CONTENDER FOLDER request|context]
// A process that imports a contender, opens its session and asks for one thing. With no arguments it is bare Node.
import { timed } from "./clock.mjs";
import { load } from "./contenders.mjs";

const [name, folder, wanted] = process.argv.slice(2);
// An import of node:fs would load its streams and promises, which a contender that needs them should pay for.
const { existsSync, readFileSync, writeSync } = process.getBuiltinModule("node:fs");

const importing = await timed(() => name && load(name));
const resuming = await timed(async () => name && (await (await importing.value.open(folder))[wanted](false)).length);
if (name && !(resuming.value > 100)) throw new Error(`${name} resumed with a ${wanted} of length ${resuming.value}.`);

// On Linux, maxRSS can be that of the parent.
const peakKb = existsSync("/proc/self/status")
  ? Number(/VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1])
  : process.resourceUsage().maxRSS;
const times = (clock) => (wanted === "request" ? importing[clock] : 0) + resuming[clock];
writeSync(1, JSON.stringify({ wall: times("wall"), cpu: times("cpu"), peakMb: peakKb / 1024 }));
process.exit();
