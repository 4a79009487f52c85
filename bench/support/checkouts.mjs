// Other builds of the package, for benchmarks that put this one beside them.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { root } from "../../tests/support/environment.mjs";

export const FIRST_RELEASE = "b7dde22";

/** Builds a commit once, in the user's cache folder. */
function buildCommit(name) {
  const git = (...args) => execFileSync("git", args, { cwd: root, maxBuffer: Infinity });
  const commit = git("rev-parse", "--verify", `${name}^{commit}`).toString().trim();
  const checkout = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "turnlog/commits", commit);
  if (!fs.existsSync(join(checkout, "dist/index.js"))) {
    fs.mkdirSync(checkout, { recursive: true });
    execFileSync("tar", ["-x", "-C", checkout], { input: git("archive", commit) });
    execFileSync("make", ["package"], { cwd: checkout, stdio: ["ignore", process.stderr, process.stderr] });
  }
  return checkout;
}

/** The folder of `name`, which is a commit, or a checkout that is already built. */
export const builtCheckout = (name) => (fs.existsSync(join(name, "package.json")) ? resolve(name) : buildCommit(name));

/** What the package of that commit or checkout exports. */
export function importBuild(name) {
  const entry = join(builtCheckout(name), "dist/node.js");
  if (!fs.existsSync(entry)) throw new Error(`${name} is not built. Run \`make package\` there.`);
  return import(pathToFileURL(entry));
}
