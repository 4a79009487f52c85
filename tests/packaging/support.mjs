// Packs the built package, and installs it into fresh projects.
import assert from "node:assert/strict";
import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { findProgram, needs, root, temporaryFolder } from "../support/environment.mjs";
import { run } from "../support/process.mjs";

export const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
export const tool = (...parts) => join(root, "tests/packaging/tools/node_modules", ...parts);
export const needsTools = needs("`make frameworks`", existsSync(tool()));

/** Gives the program's standard output. Throws unless it exits with 0. */
export async function succeed(program, args, options) {
  const { code, stdout, stderr } = await run(program, args, options);
  assert.equal(code, 0, `${program} ${args.join(" ")}:\n${stdout}${stderr}`);
  return stdout;
}

function npm(args, cwd) {
  const env = { PATH: dirname(process.execPath), npm_config_update_notifier: "false" };
  return succeed(findProgram("npm"), [...args, "--offline", "--no-audit", "--no-fund"], { cwd, env });
}

let packed;

/** What `npm pack` reports, and the tarball's `path`. */
export const pack = () => (packed ??= packCopy());

async function packCopy() {
  // In the repository npm would build again, whatever it is told, and remove dist/ from under the other tests.
  const folder = temporaryFolder();
  for (const name of [...manifest.files, "README.md"])
    cpSync(join(root, name), join(folder, name), { recursive: true });
  writeFileSync(join(folder, "package.json"), JSON.stringify({ ...manifest, scripts: undefined }));
  const [report] = Object.values(JSON.parse(await npm(["pack", "--json"], folder)));
  return { ...report, path: join(folder, report.filename) };
}

/** A new project with the tarball installed, job.mjs, and `files`, a map from name to text. Gives its folder. */
export async function createProject(files = {}) {
  const folder = temporaryFolder();
  writeFileSync(join(folder, "package.json"), '{ "name": "consumer", "type": "module" }');
  cpSync(join(root, "tests/packaging/job.mjs"), join(folder, "job.mjs"));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  await npm(["install", (await pack()).path], folder);
  return folder;
}

export function assertJob({ largest, compactions, messages, found }) {
  assert.ok(largest <= 4000 && compactions >= 2, `${largest} tokens at most, after ${compactions} compactions`);
  assert.deepEqual({ messages, found }, { messages: 80, found: 1 });
}
