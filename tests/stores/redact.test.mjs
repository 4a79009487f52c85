// Erasure on each store's real engine, judged by what the engine holds.
import assert from "node:assert/strict";
import { once } from "node:events";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Turnlog } from "turnlog";
import { enginesEnv } from "../support/engines.mjs";
import { root } from "../support/environment.mjs";
import { bytesIn, everythingOf, piecesIn, plant, PNG, SECRET } from "../support/erasure.mjs";
import { SHORT_LIVED, start } from "../support/process.mjs";
import { bodyTextOf, CLAUDE, response, textsOf, user } from "../support/sessions.mjs";
import { fixtureStores } from "./support/fixture-stores.mjs";
import { seeded } from "./support/logs.mjs";
import { hasHostStores, hostStore, needsHostStores, storeIn } from "./support/remote.mjs";
import { sharedStores } from "./support/shared-stores.mjs";

const KILL_ROUNDS = 100;

/** The bytes of a store's files, untouched, or else all of its rows. */
async function contentsOf({ spec = "", freeze }) {
  const [, kind, path] = /^(\w+):(.*)$/.exec(spec) ?? [];
  return kind === "file" ? bytesIn(path) : kind === "sqlite" ? bytesIn(dirname(path)) : freeze();
}

async function erasesEverywhere(engine, store) {
  const log = new Turnlog({ store: { ...store, limits: { valueBytes: 16_384 } } });
  const session = await plant(log);
  const idle = await log.open("thread");
  assert.notDeepEqual(piecesIn(bodyTextOf(await idle.prepare({ say: "Well?" }))), []);
  assert.ok((await log.search({}, "pL8rN5yB3hD6")).hits.length > 0);
  assert.notDeepEqual(piecesIn(await contentsOf(engine)), []);

  await session.redact({ text: SECRET });
  await log.redact({}, { text: SECRET });
  assert.deepEqual(piecesIn(await contentsOf(engine)), []);
  assert.deepEqual((await log.search({}, "pL8rN5yB3hD6")).hits, []);
  assert.deepEqual((await session.search("pL8rN5yB3hD6")).hits, []);
  for (const thread of ["thread", "fork"]) assert.deepEqual(piecesIn(await everythingOf(log, thread)), []);

  await idle.send((request) => (assert.deepEqual(piecesIn(bodyTextOf(request)), []), response("It goes on.")));
  assert.equal((await textsOf(session)).at(-1), "It goes on.");
  const exported = await log.export("thread");
  assert.ok(exported.includes(PNG) && exported.includes("A long paste. [redacted] and its end."));
  assert.deepEqual((await log.check("thread")).damage, []);

  await Promise.all([session.close(), idle.close()]);
  await log.delete("fork");
  await log.prune({}, { olderThan: Date.now() });
  assert.deepEqual(piecesIn(await contentsOf(engine), "Understood unusual"), []);
}

for (const { file, options, start: startEngine } of fixtureStores) {
  const name = file.split(".")[0];
  test(`${name}: a planted secret is in no stored byte, request, export or search`, options, async (t) => {
    const engine = await startEngine();
    t.after(() => engine.stop?.());
    await erasesEverywhere(engine, engine.store);
  });

  if (!["files", "sqlite", "postgres"].includes(name)) continue;
  test(`${name}: the same through the host's store`, hasHostStores ? options : needsHostStores(), async (t) => {
    const engine = await startEngine();
    t.after(() => engine.stop?.());
    await erasesEverywhere(engine, hostStore(engine.spec));
  });
}

function startRedactor(node, spec) {
  const script = join(root, "tests/stores/support/redactor.mjs");
  const child = start(node, [SHORT_LIVED, script, spec], { input: null, env: enginesEnv });
  return Object.assign(child, { ready: once(child.stdout, "data") });
}

for (const { title, options, node, create } of sharedStores) {
  test(
    `${title}: ${KILL_ROUNDS} rounds of kill -9 in a redaction leave the old session or the new`,
    options,
    async (t) => {
      const [spec, below, outcomes] = [await create(), seeded(18), { old: 0, new: 0 }];
      const log = new Turnlog({ store: storeIn(node, spec) });
      const spares = [0, 1].map(() => startRedactor(node, spec));
      t.after(() => spares.forEach((spare) => spare.kill("SIGKILL")));
      // It follows the time that a redaction takes here, so that kills land on both sides of its commit.
      let delayMs = 20;
      for (let round = 0; round < KILL_ROUNDS; round++) {
        const [thread, secret] = [`round-${round}`, `secret-${round}-of-the-test`];
        const old = Array.from({ length: 12 }, (_, at) => `${at}: ${secret} ${"word ".repeat(at * 200)}`);
        const session = await log.open(thread, CLAUDE);
        await session.append(old.map((text) => user(text)));
        await session.setTitle(secret);

        spares.push(startRedactor(node, spec));
        const redactor = spares.shift();
        await redactor.ready;
        redactor.stdin.write(`${thread} ${secret}\n`);
        await once(redactor.stdout, "data");
        const [{ seq }] = await Promise.all([
          setTimeout(below(delayMs + 1)).then(() => session.append(user("It raced."))),
          setTimeout(below(2 * delayMs + 1)).then(() => (redactor.kill("SIGKILL"), redactor.finished)),
        ]);

        const reopened = await log.open(thread);
        const { entries } = await reopened.entries();
        const isNew = entries.some(({ type }) => type === "redaction");
        const shown = (text) => (isNew ? text.replace(secret, "[redacted]") : text);
        assert.deepEqual(
          reopened.damage.filter((damage) => damage.seq),
          [],
        );
        assert.deepEqual(await textsOf(reopened), [...old.map(shown), "It raced."]);
        assert.equal(entries[seq - 1].body.content, "It raced.");
        assert.equal((await log.list({}, { limit: 1 })).sessions[0].title, shown(secret));
        outcomes[isNew ? "new" : "old"]++;
        delayMs = Math.max(1, delayMs + (isNew ? -1 : 1) * Math.ceil(delayMs / 5));

        // Running it again finishes what the killed one began.
        await reopened.redact({ text: secret });
        if (!spec.startsWith("postgres")) assert.ok(!(await contentsOf({ spec })).includes(secret), `round ${round}`);
        await Promise.all([session.close(), reopened.close()]);
        await log.delete(thread);
      }
      t.diagnostic(`${outcomes.old} rounds left the old session, and ${outcomes.new} the new`);
      assert.ok(outcomes.old > 0 && outcomes.new > 0);
    },
  );
}
