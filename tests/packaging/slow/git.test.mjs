// `make test-git`: installs the last commit, which compiles the WebAssembly from cold.
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { findProgram, root, temporaryFolder } from "../../support/environment.mjs";
import { assertJob, succeed } from "../support.mjs";

const MAIN = `
  import { memoryStore, Turnlog } from "turnlog";
  import { job } from "./job.mjs";
  const store = memoryStore();
  console.log(JSON.stringify(await job(() => new Turnlog({ store }))));`;

test("the main job runs after npm install git+file://…", async () => {
  const cwd = temporaryFolder();
  writeFileSync(join(cwd, "package.json"), '{ "type": "module" }');
  writeFileSync(join(cwd, "main.js"), MAIN);
  cpSync(join(root, "tests/packaging/job.mjs"), join(cwd, "job.mjs"));
  const commit = (await succeed(findProgram("git"), ["rev-parse", "HEAD"])).trim();
  // The build needs the user's toolchain and registries. What it installs runs without them.
  const install = ["install", "--no-audit", "--no-fund", `git+${pathToFileURL(join(root, "."))}#${commit}`];
  await succeed(findProgram("npm"), install, { cwd, env: process.env });
  assertJob(JSON.parse(await succeed(process.execPath, ["main.js"], { cwd })));
});
