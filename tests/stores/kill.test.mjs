// TURNLOG_KILL_ROUNDS=200 runs the full count, here and in sharing.test.mjs.
import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Turnlog } from "turnlog";
import { enginesEnv } from "../support/engines.mjs";
import { root } from "../support/environment.mjs";
import { SHORT_LIVED, start } from "../support/process.mjs";
import { textsOf } from "../support/sessions.mjs";
import { onLines } from "./support/lines.mjs";
import { seeded } from "./support/logs.mjs";
import { storeIn } from "./support/remote.mjs";
import { sharedStores } from "./support/shared-stores.mjs";

const ROUNDS = Number(process.env.TURNLOG_KILL_ROUNDS ?? 8);

function startWriter(node, spec, acknowledged) {
  const child = start(node, [SHORT_LIVED, join(root, "tests/stores/support/writer.mjs"), spec], {
    input: null,
    env: enginesEnv,
  });
  const events = new EventEmitter();
  onLines(child.stdout, (line) =>
    line === "idle" ? events.emit("idle") : events.emit("acknowledged", acknowledged.push(line)),
  );
  child.finished.then(({ signal, stderr }) => signal || events.emit("error", new Error(stderr)));
  return {
    ready: once(events, "idle"),
    write: (name, count, until) => (child.stdin.write(`${name} ${count}\n`), once(events, until)),
    kill: () => (child.kill("SIGKILL"), child.finished),
  };
}

for (const { title, options, node, create } of sharedStores) {
  test(
    `${title}: ${ROUNDS} rounds of kill -9 with four writers lose no entry and duplicate none`,
    options,
    async (t) => {
      const [spec, below, acknowledged] = [await create(), seeded(7), []];
      const writers = [0, 1, 2, 3].map(() => startWriter(node, spec, acknowledged));
      // Starting a process is most of a round's cost, so it overlaps with the rounds before.
      const spares = [0, 1].map(() => startWriter(node, spec, acknowledged));
      t.after(() => Promise.all([...writers, ...spares].map((writer) => writer.kill())));
      for (let round = 0; round < ROUNDS; round++) {
        await Promise.all(writers.map((writer) => writer.ready));
        const victim = below(4);
        await Promise.all(
          writers.map(async (writer, index) => {
            if (index !== victim) return writer.write(`${round}.${index}`, 6, "idle");
            await writer.write(`${round}.${index}`, Infinity, "acknowledged");
            await setTimeout(below(10));
            await writer.kill();
          }),
        );
        spares.push(startWriter(node, spec, acknowledged));
        writers[victim] = spares.shift();
      }

      const session = await new Turnlog({ store: storeIn(node, spec) }).open("thread");
      const texts = (await textsOf(session)).map((text) => text.trimEnd());
      const batches = new Set(texts.map((text) => text.split(" ")[0]));
      assert.deepEqual(
        texts,
        [...batches].flatMap((name) => [`${name} first`, `${name} second`]),
      );
      assert.deepEqual(
        acknowledged.filter((name) => !batches.has(name)),
        [],
      );
      assert.ok(acknowledged.length >= ROUNDS * 19);
      t.diagnostic(`${acknowledged.length} batches were acknowledged, and ${batches.size} landed`);
    },
  );
}
