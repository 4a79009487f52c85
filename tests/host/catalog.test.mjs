import assert from "node:assert/strict";
import { test } from "node:test";
import { commandLine, fileWith } from "../support/host.mjs";

const PREPARE = ["prepare", "work", "--dialect", "openai-chat", "--model", "acme-2"];

test("--catalog makes a model known to that run alone, and a bad file is refused", async () => {
  const turnlog = commandLine();
  await turnlog.text(["import", fileWith("work.json", [{ role: "user", content: "Hello." }])]);
  const text = '\uFEFF{\r\n"version": 1, "moons": 2,\r\n"models": { "acme-2": { "window": 50000 } }\r\n}';
  const known = await turnlog.run([...PREPARE, "--catalog", fileWith("catalog.json", text)]);
  assert.equal(JSON.parse(known.stdout).model, "acme-2");
  assert.match(known.stderr, /does not know.*"moons"/);
  assert.match((await turnlog.run(PREPARE)).stderr, /unknown_model/);
  const bad = await turnlog.run([...PREPARE, "--catalog", fileWith("catalog.json", { version: 2 })]);
  assert.match(bad.stderr, /catalog is not valid.*invalid_argument/);
});
