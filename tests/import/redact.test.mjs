// Redactions in real transcripts, which hold their texts in more places than a test would think of.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { memoryStore, Turnlog } from "turnlog";
import { seeded } from "../stores/support/logs.mjs";
import { needsShared, shared } from "../support/environment.mjs";
import { TARGETS } from "../support/random-messages.mjs";
import { referee } from "../support/referee.mjs";
import { bodyOf } from "../support/sessions.mjs";

const FILE_BYTES_MAX = 600_000;
const facts = shared("corpus/facts.json");
const files = existsSync(facts) ? Object.entries(JSON.parse(readFileSync(facts)).files) : [];

test("after redactions in the corpus, no export holds the text and every request is valid", needsShared(), async () => {
  const below = seeded(18);
  let redactions = 0;
  for (const [name] of files.filter(
    ([own, { bytes }]) => bytes < FILE_BYTES_MAX && !/^(api-pairs|bedrock|recall)/.test(own),
  )) {
    const [log, warnings] = [new Turnlog({ store: memoryStore() }), []];
    await log.import(readFileSync(shared("corpus", name)), "thread");
    const session = await log.open("thread", {
      onEvent: ({ type, message }) => type === "warning" && warnings.push(message),
    });
    const { rows } = await session.transcript({ limit: 10_000 });
    const phrases = rows.flatMap(({ text }) => text?.match(/[a-z]{4,} [a-z]{4,} [a-z]{4,}/g) ?? []);
    for (const text of phrases.length > 0 ? [0, 1].map(() => phrases[below(phrases.length)]) : []) {
      redactions += (await session.redact({ text })).entries.length;
      assert.ok(!(await log.export("thread")).includes(text), `${name}: ${text}`);
    }
    for (let count = 0; count < Math.min(4, rows.length); count++)
      await session.redact({ target: rows[below(rows.length)].seq });

    const { rows: after } = await session.transcript({ limit: 10_000 });
    const shape = (all) => all.map(({ seq, role, calls }) => [seq, role, calls?.map(({ id }) => id)]);
    assert.deepEqual(shape(after), shape(rows), name);
    assert.deepEqual(
      warnings.filter((message) => message.includes("still in")),
      [],
      name,
    );
    for (const target of TARGETS) {
      const request = await session.prepare({ ...target, window: 200_000, say: "Go on.", dryRun: true });
      assert.deepEqual(referee.breaches(target.dialect, bodyOf(request)), [], `${name} as ${target.dialect}`);
    }
  }
  assert.ok(redactions > 50);
});
