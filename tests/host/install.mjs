// Installs the last commit as a user would. It compiles for minutes, so it is its own target: make test-install
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { root, temporaryFolder } from "../support/environment.mjs";
import { run } from "../support/process.mjs";
import { toolLoop } from "./conversations.mjs";

test("cargo install --git gives a binary that works outside the checkout", async () => {
  const [prefix, home] = [temporaryFolder(), temporaryFolder()];
  const revision = execFileSync("git", ["rev-parse", "HEAD"], { cwd: root, encoding: "utf8" }).trim();
  const source = ["--git", pathToFileURL(root).href, "--rev", revision];
  // Only third-party crates are reused from the checkout's target folder.
  const places = ["--root", prefix, "--target-dir", join(root, "target")];
  execFileSync("cargo", ["install", "--locked", ...source, ...places, "turnlog"], {
    cwd: home,
    stdio: ["ignore", 2, 2],
  });

  const turnlog = (args, input) => run(join(prefix, "bin/turnlog"), args, { cwd: home, env: { HOME: home }, input });
  await turnlog(["import", "-", "--thread", "work"], JSON.stringify(toolLoop(2)));
  const { code, stdout, stderr } = await turnlog([
    "prepare",
    "work",
    "--say",
    "Go on.",
    "--model",
    "claude-sonnet-4-5",
  ]);
  assert.equal(code, 0, stderr);
  assert.equal(JSON.parse(stdout).messages.length, 9);
});
