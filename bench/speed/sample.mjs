// Starts contenders' processes, and takes samples from them in turn.
import { once } from "node:events";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { node22 } from "../../tests/support/engines.mjs";
import { run, start } from "../../tests/support/process.mjs";

/** The folder of the scripts that contenders run. They import the package that lies around them. */
export const SCRIPTS = fileURLToPath(new URL(".", import.meta.url));
const env = {
  PI_OFFLINE: "1",
  PI_TELEMETRY: "0",
  MASTRA_OFFLINE: "1",
  MASTRA_TELEMETRY_DISABLED: "1",
  LANGSMITH_TRACING: "false",
  DO_NOT_TRACK: "1",
  NODE_NO_WARNINGS: "1",
};
const workers = new Set();

/** Gives `ask(command, ...args)`, for the commands of the script `worker`. */
export function startWorker(scripts = SCRIPTS, worker = "worker.mjs") {
  const profile = process.env.PROFILE ? ["--cpu-prof", `--cpu-prof-dir=${process.env.PROFILE}`] : [];
  const child = start(node22, [...profile, join(scripts, worker)], {
    env,
    stdio: ["ignore", "pipe", "pipe", "ipc"],
  });
  const ended = once(child, "exit").then(() => []);
  workers.add({ child, ended });
  return async (...command) => {
    child.send(command);
    const [answer] = await Promise.race([once(child, "message"), ended]);
    if (!answer) throw new Error(`${JSON.stringify(command)} failed:\n${(await child.finished).stderr}`);
    return answer;
  };
}

export async function stopWorkers() {
  for (const { child, ended } of workers) {
    if (child.connected) child.disconnect();
    await ended;
  }
  workers.clear();
}

export async function succeed(program, args, options) {
  const { code, stdout, stderr } = await run(program, args, options);
  if (code !== 0) throw new Error(`${[program, ...args].join(" ")} failed:\n${stderr}`);
  return stdout;
}

/** One run of cold.mjs. */
export const coldRun = async (args, scripts = SCRIPTS) =>
  JSON.parse(await succeed(node22, [join(scripts, "cold.mjs"), ...args], { env }));

export const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value, name)]));

/** An object with what `make` gives for each name, made one after the other. */
export async function byName(names, make) {
  const made = {};
  for (const name of names) made[name] = await make(name);
  return made;
}

const median = (numbers) => numbers.toSorted((left, right) => left - right)[numbers.length >> 1];

/**
 * Calls each sampler once a round, so that all meet the same load, and gives the median of each figure that they
 * return. Each round begins with another sampler. A first round warms up, and does not count.
 */
export async function medians(rounds, samplers) {
  const names = Object.keys(samplers);
  const samples = mapValues(samplers, () => []);
  for (let round = 0; round <= rounds; round++) {
    for (const index of names.keys()) {
      const name = names[(index + round) % names.length];
      const sample = await samplers[name]();
      if (round > 0) samples[name].push(sample);
    }
  }
  return mapValues(samples, (all) => mapValues(all[0], (_, figure) => median(all.map((sample) => sample[figure]))));
}

/** The medians of each worker's answers to one command. */
export const sampled = (rounds, workers, ...command) =>
  medians(
    rounds,
    mapValues(workers, (ask) => () => ask(...command)),
  );
