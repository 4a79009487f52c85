// A real llama.cpp server, as scripts/setup-local-model.sh installs it, and a diary to tell it.
import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { freePort, localModel } from "./engines.mjs";
import { start } from "./process.mjs";

export const WINDOW = 2048;
const PLACES = "harbour orchard library bakery foundry museum vineyard station theatre quarry lighthouse market".split(
  " ",
);

/** About 110 tokens. */
export const message = (day) =>
  `Day ${day} of my journey. I walked ${day + 3} miles to the ${PLACES[day % PLACES.length]} and spent ${day * 7} coins ` +
  `there. The keeper told me that the road to the ${PLACES[(day * 5) % PLACES.length]} had been closed by rain, so I ` +
  "wrote to my sister, mended my boots, and went to bed early in a small room above the inn. I would like to set out " +
  "before dawn, but the bridge opens late and I have little bread left. What should I do tomorrow? Answer briefly.";

/** Starts llama.cpp for as long as the test `t` runs. `stop()` ends it sooner, and gives its log. */
export async function startLlama(t) {
  const port = String(await freePort());
  const flags = ["--host", "127.0.0.1", "--port", port, "-c", String(WINDOW), "-np", "1", "-t", "1", "--temp", "0"];
  const server = start(join(localModel, "llama/bin/llama-server"), ["-m", join(localModel, "model.gguf"), ...flags]);
  const stop = async () => (server.kill("SIGKILL"), (await server.finished).stderr);
  t.after(stop);
  const url = `http://127.0.0.1:${port}`;
  while (!(await fetch(`${url}/health`).catch(() => {}))?.ok) {
    if (server.exitCode !== null) assert.fail((await server.finished).stderr);
    await setTimeout(250);
  }
  return { url, stop };
}
