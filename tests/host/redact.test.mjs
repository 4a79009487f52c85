import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { test } from "node:test";
import { bytesIn } from "../support/erasure.mjs";
import { commandLine, fileWith, newStore, startServer } from "../support/host.mjs";
import { assistant, CLAUDE, user } from "../support/sessions.mjs";

const KEY = "pässwort-Kx9mQ2vL7pR4";
const HISTORY = [user(`Use ${KEY}.`), assistant("Noted.")];
const isStored = (store) => bytesIn(dirname(store.replace(/^\w+:/, ""))).includes("Kx9mQ2vL7pR4");

async function withHistory(kind, threads = ["work"]) {
  const cli = commandLine(newStore(kind));
  const file = fileWith("history.json", HISTORY);
  for (const thread of threads) await cli.text(["import", file, "--thread", thread, "--dialect", "anthropic"]);
  assert.ok(isStored(cli.store));
  return cli;
}

function fileOf(bytes) {
  const path = fileWith("secret.txt", "");
  writeFileSync(path, bytes);
  return path;
}

for (const [saved, bytes, kind] of [
  ["with a line feed", `${KEY}\n`, "sqlite"],
  ["by Notepad", `\ufeff${KEY}\r\n`, "file"],
  ["by PowerShell", Buffer.from(`\ufeff${KEY}\r\n`, "utf16le"), "sqlite"],
]) {
  test(`redact takes a text file that was saved ${saved}`, async () => {
    const cli = await withHistory(kind);
    assert.match(await cli.text(["redact", "work", "--text-file", fileOf(bytes)]), /^Redacted 1 entry: \d+\n$/);
    assert.match(await cli.text(["show", "work"]), /Use \[redacted\]\./);
    assert.ok(!isStored(cli.store));
  });
}

test("redact takes standard input for all sessions, and an entry", async () => {
  const cli = await withHistory("sqlite", ["one", "two"]);
  const { sessions } = await cli.json(["redact", "--all", "--text-file", "-", "--with", "***"], { input: KEY });
  assert.deepEqual(
    sessions.map(({ address }) => address.thread),
    ["one", "two"],
  );
  assert.ok(!isStored(cli.store));
  const seq = sessions[0].entries[0] + 1;
  assert.deepEqual(await cli.json(["redact", "one", "--entry", `${seq}`]), { entries: [seq] });
  assert.match(await cli.text(["show", "one"]), /Use \*\*\*\.[^]*\[redacted\]/);
});

test("redact refuses what it cannot mean, and changes nothing", async () => {
  const cli = await withHistory("sqlite");
  const before = await cli.text(["export", "work"]);
  for (const [args, code, words] of [
    [["work"], 2, /--text-file/],
    [["--text-file", fileOf(KEY)], 2, /THREAD/],
    [["--all", "--entry", "3"], 2, /cannot be used/],
    [["work", "--text-file", fileOf(Buffer.from(KEY, "latin1"))], 2, /Save it as UTF-8/],
    [["work", "--text-file", fileOf("Use\n")], 2, /under 6 bytes/],
    [["work", "--entry", "99"], 1, /unknown_entry/],
    [["absent", "--entry", "3"], 3, /session_not_found/],
  ]) {
    const outcome = await cli.run(["redact", ...args]);
    assert.equal(outcome.code, code, outcome.stderr);
    assert.match(outcome.stderr, words);
  }
  assert.equal(await cli.text(["export", "work"]), before);
});

test("a redaction on one server reaches another's next request and its followers, and no log line", async (t) => {
  const one = await startServer(t);
  const other = await startServer(t, { store: one.store });
  const { logId } = await one.call("PUT /v1/sessions/work", { settings: CLAUDE });
  const { seq } = await one.call("POST /v1/sessions/work/append", { messages: HISTORY });
  await one.call("POST /v1/sessions/work/fork", { address: "fork" });
  const sent = async (thread) =>
    JSON.stringify(await other.call(`POST /v1/sessions/${thread}/prepare`, { say: "Well?", dryRun: true }));
  assert.ok((await sent("work")).includes(KEY) && (await sent("fork")).includes(KEY));
  const events = await other.follow(`/v1/sessions/work/events?after=${seq}&logId=${logId}`);

  assert.deepEqual(await one.call("POST /v1/sessions/work/redact", { text: KEY }), { entries: [seq - 1] });
  assert.equal((await events.next()).value.data.type, "redaction");
  assert.equal((await one.call("POST /v1/redact", { text: KEY })).sessions.length, 1);
  assert.ok(!(await sent("work")).includes(KEY) && !(await sent("fork")).includes(KEY));
  assert.equal((await other.call("PUT /v1/sessions/work", {})).logId, logId);
  assert.ok(!isStored(one.store));
  assert.ok(!(await one.stop("SIGTERM")).stderr.includes("Kx9mQ2vL7pR4"));
});

test("redact fails if the text must stay, as in an address", async () => {
  const cli = await withHistory("sqlite", ["jane-doe"]);
  const { code, stdout } = await cli.run(["redact", "--all", "--text-file", fileOf("jane-doe")]);
  assert.equal(code, 1);
  assert.match(stdout, /The text is still in 1 entry: 1\nThe text was in 1 of 1 session\./);
});
