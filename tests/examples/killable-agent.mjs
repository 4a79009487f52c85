// Runs the compiled agent on each job. A job's `killAt`th step, on either side of a write or in a stream, is fatal.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Turnlog } from "turnlog";
import { fileStore } from "turnlog/file";

const { compiled, task, jobs } = JSON.parse(process.argv[2]);
const { runAgent } = await import(pathToFileURL(join(compiled, "agent.js")));
const models = await import(pathToFileURL(join(compiled, "models.js")));

async function run({ model, origin, folder, killAt, denies }) {
  let steps = 0;
  const step = () => ++steps === killAt && process.kill(process.pid, "SIGKILL");
  const files = fileStore(join(folder, ".sessions"));
  async function append(batch) {
    step();
    const landed = await files.append(batch);
    step();
    return landed;
  }
  const asked = [];
  const shown = [];
  const harness = {
    log: new Turnlog({ store: { ...files, append } }),
    model: await models[model]({ apiKey: "test", origin }),
    folder,
    approves: (call) => asked.push(call.name) && !denies,
    show: (text) => shown.push(text) === 1 && step(),
  };
  return { answer: await runAgent(harness, "main", task), asked, shown, steps };
}

console.log(JSON.stringify(await Promise.all(jobs.map(run))));
