// The manual's shell examples. One whose fence says `run` is run. The others need a model, an agent or a public
// address, so their commands and flags are checked against the binary's help.
import assert from "node:assert/strict";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Turnlog } from "turnlog";
import { fileStore } from "turnlog/file";
import { jsonl, pi } from "../import/samples.mjs";
import { findProgram, needs, temporaryFolder } from "../support/environment.mjs";
import { binary, commandLine, sharedCache, startServer } from "../support/host.mjs";
import { run } from "../support/process.mjs";
import { examples } from "./pages.mjs";

const DEFAULT_SERVER = "http://127.0.0.1:8787";
const scripts = examples.filter(({ language }) => language === "sh");
const curl = findProgram("curl");

/** Holds what the examples start from: a transcript, and a file store with the thread "notes". */
async function usersFolder() {
  const folder = temporaryFolder();
  const transcript = jsonl([pi.header, pi.user("question", null), pi.assistant("answer", "question")]);
  writeFileSync(join(folder, "session.jsonl"), transcript);
  await new Turnlog({ store: fileStore(join(folder, ".sessions")) }).import(transcript, "notes");
  return folder;
}

for (const { name, code } of scripts.filter(({ mark }) => mark === "run")) {
  test(`${name} runs`, code.includes("curl") ? needs("curl", curl) : {}, async (t) => {
    // The example finds these programs and no other. With this .curlrc, a refused request fails it.
    const home = temporaryFolder();
    symlinkSync(binary, join(home, "turnlog"));
    if (curl) symlinkSync(curl, join(home, "curl"));
    writeFileSync(join(home, ".curlrc"), "fail\n");
    const script = code.includes(DEFAULT_SERVER) ? code.replaceAll(DEFAULT_SERVER, (await startServer(t)).url) : code;
    const env = { ...sharedCache, HOME: home, PATH: home };
    const { code: exitCode, stderr } = await run("/bin/sh", ["-exc", script], { env, cwd: await usersFolder() });
    assert.equal(exitCode, 0, stderr);
  });
}

test("every shell example parses, and uses commands and flags that the binary has", async () => {
  const { text } = commandLine();
  let commands = 0;
  for (const { name, code } of scripts) {
    assert.equal((await run("/bin/sh", ["-nc", code])).code, 0, name);
    const lines = code.replaceAll("\\\n", "").replace(/(#| -- ).*/g, "");
    for (const [, command, rest] of lines.matchAll(/(?:^|[|/] ?)turnlog (\w+)(.*)/gm)) {
      const help = await text([command, "--help"]);
      for (const flag of rest.match(/(?<= )--[\w-]+/g) ?? []) assert.match(help, new RegExp(` ${flag}\\s`), name);
      commands++;
    }
  }
  assert.ok(commands > 0);
});
