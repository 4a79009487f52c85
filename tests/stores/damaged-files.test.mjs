// Whole sessions in log files that were cut or edited.
import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileStore } from "turnlog/file";
import { temporaryFolder } from "../support/environment.mjs";
import { assistant, bodyTextOf, CLAUDE, failsWith, openSession, textsOf, user } from "../support/sessions.mjs";

test("a log cut at any byte loses only the unfinished batch, reports it, and takes appends", async () => {
  const folder = temporaryFolder();
  const [path, texts] = [join(folder, "thread.jsonl"), ["é日本語", "a\u2028b", "🦀"]];
  const { log, session } = await openSession({}, { store: fileStore(folder, { sync: false }) });
  for (const text of texts) await session.append(user(text));
  await session.close();
  const whole = fs.readFileSync(path);
  const ends = [...whole.toString("latin1").matchAll(/^\{"commit".*$/gm)].map((line) => line.index + line[0].length);

  for (let size = 0; size <= whole.length; size++) {
    fs.writeFileSync(path, whole.subarray(0, size));
    if (size < ends[0]) {
      await failsWith("log_damaged", log.open("thread", CLAUDE));
      continue;
    }
    const kept = texts.slice(0, ends.slice(-3).filter((end) => end <= size).length);
    const reader = await log.open("thread");
    assert.deepEqual(
      [await textsOf(reader), reader.damage.length],
      [kept, ends.includes(size) ? 0 : 1],
      `cut at ${size}`,
    );
    await reader.close();
    assert.equal(fs.statSync(path).size, size);

    const writer = await log.open("thread", CLAUDE);
    await writer.append(user("next"));
    const reopened = await log.open("thread");
    assert.deepEqual(await textsOf(reopened), [...kept, "next"], `cut at ${size}`);
    await Promise.all([writer.close(), reopened.close()]);
  }
});

test("a file that is cut inside its first entry can be deleted and made again", async () => {
  const folder = temporaryFolder();
  const { log } = await openSession({}, { store: fileStore(folder) });
  fs.truncateSync(join(folder, "thread.jsonl"), 10);
  assert.deepEqual(await log.delete("thread"), { deleted: true, addresses: [{ thread: "thread" }] });
  assert.equal((await log.open("thread", CLAUDE)).created, true);
});

test("a message that is edited in the file is reported as damaged, and the session goes on", async () => {
  const folder = temporaryFolder();
  const path = join(folder, "thread.jsonl");
  const { log, session } = await openSession({}, { store: fileStore(folder) });
  for (const message of [user("one"), assistant("my password"), user("three")]) await session.append(message);
  await session.close();
  fs.writeFileSync(path, fs.readFileSync(path, "utf8").replace("my password", "x"));
  const reopened = await log.open("thread");
  await reopened.append(user("four"));
  assert.ok(reopened.damage.length > 0);
  assert.match(bodyTextOf(await reopened.prepare()), /one.*three.*four/);
});
