// node bench/compare.mjs [COMMIT | CHECKOUT]
// Puts the package in dist/ beside that of another commit, or of a checkout that is already built.
import * as fs from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { node22 } from "../tests/support/engines.mjs";
import { root, temporaryFolder } from "../tests/support/environment.mjs";
import { title } from "./speed/contenders.mjs";
import { SHORT } from "./speed/fills.mjs";
import { coldRun, SCRIPTS, startWorker, stopWorkers } from "./speed/sample.mjs";
import { clock, CLOCKS, duration } from "./speed/table.mjs";
import { builtCheckout, FIRST_RELEASE } from "./support/checkouts.mjs";

// V8 compiles the same code a little differently in each process, so each batch has processes of its own.
const BATCHES = Number(process.env.BATCHES || 8);
const STORES = (process.env.STORES || "file,sqlite").split(",");
const PAIRS_PER_BATCH = 8;
const ROWS = {
  step: { measure: "Step", samplerOf: stepSampler },
  cold: { measure: "Cold start", samplerOf: coldSampler },
};

const chosen = process.env.ROWS ? process.env.ROWS.split(",") : Object.keys(ROWS);
if (!chosen.every((name) => Object.hasOwn(ROWS, name))) throw new Error(`ROWS takes ${Object.keys(ROWS)}.`);
const other = process.argv[2] ?? FIRST_RELEASE;
if (!node22) throw new Error("The benchmarks need Node 22. Run scripts/setup-engines.sh.");

/** Copies a checkout's package around this checkout's scripts, so that both builds meet the same workload. */
function stage(checkout) {
  if (!fs.existsSync(join(checkout, "dist"))) throw new Error(`${checkout} is not built. Run \`make package\` there.`);
  const folder = temporaryFolder();
  const scripts = join(folder, "speed");
  for (const name of ["package.json", "dist"]) fs.cpSync(join(checkout, name), join(folder, name), { recursive: true });
  fs.cpSync(SCRIPTS, scripts, { recursive: true });
  return { scripts, wasm: fs.readFileSync(join(folder, "dist/generated/turnlog_bg.wasm")) };
}

async function filledSession({ scripts }, store) {
  const [ask, folder] = [startWorker(scripts), temporaryFolder()];
  await ask("open", store, folder, {});
  await ask("advance", SHORT);
  return { ask, folder };
}

async function stepSampler(build, store) {
  const { ask } = await filledSession(build, store);
  await ask("steps");
  return () => ask("steps");
}

async function coldSampler(build, store) {
  const { ask, folder } = await filledSession(build, store);
  await ask("close");
  return () => coldRun([store, folder, "request"], build.scripts);
}

/** Gives pairs of samples, `[ours, theirs]`. The two of a pair follow each other, and so meet the same load. */
async function samplePairs(builds, samplerOf) {
  const pairs = [];
  for (let batch = 0; batch < BATCHES; batch++) {
    const samplers = await Promise.all(builds.map(samplerOf));
    for (const warmUp of samplers) await warmUp();
    for (let round = 0; round < PAIRS_PER_BATCH; round++) {
      const pair = [];
      for (const side of (batch + round) % 2 ? [0, 1] : [1, 0]) pair[side] = await samplers[side]();
      pairs.push(pair);
    }
    await stopWorkers();
  }
  return pairs;
}

const sorted = (numbers) => numbers.toSorted((left, right) => left - right);

function row(measure, pairs) {
  const middle = pairs.length >> 1;
  const times = [0, 1].map((side) => duration(sorted(pairs.map((pair) => pair[side][clock]))[middle]));
  const ratios = sorted(pairs.map(([ours, theirs]) => ours[clock] / theirs[clock]));
  // The true median lies within this many ranks of the middle, 19 times in 20.
  const ranks = Math.floor(Math.sqrt(pairs.length));
  const [low, ratio, high] = [-ranks, 0, ranks].map((rank) => ratios[middle + rank].toFixed(2));
  return [measure, ...times, `${ratio}× (${low} to ${high})`];
}

const print = (cells) => console.log(`| ${cells.join(" | ")} |`);
const builds = [root, builtCheckout(other)].map(stage);

print(["Measure", "This build", other, `Ratio, ${CLOCKS[clock]} time`]);
print(Array(4).fill("---"));
for (const { measure, samplerOf } of chosen.map((name) => ROWS[name])) {
  for (const store of STORES) {
    const pairs = await samplePairs(builds, (build) => samplerOf(build, store));
    print(row(`${measure}, ${title(store)}`, pairs));
  }
}
const sizes = builds.map(({ wasm }) => `${Math.round(gzipSync(wasm, { level: 9 }).length / 1000)} KB`);
print(["WebAssembly, gzipped", ...sizes, ""]);
