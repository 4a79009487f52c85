// What tests need from the machine: the repository, the shared material, other programs and temporary folders.
import { accessSync, constants, existsSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));

/** A path in ../shared, the corpus and referee that lie beside the repository. It may be absent. */
export const shared = (...parts) => resolve(root, "../shared", ...parts);

/** Options for `test`: skips it if `present` is falsy, except in CI, where that is a failure. */
export function needs(what, present) {
  if (present) return {};
  if (process.env.CI === "true") throw new Error(`CI needs ${what}`);
  return { skip: `needs ${what}` };
}

export const needsShared = () => needs("../shared", existsSync(shared("corpus")));

/** The full path of a program on PATH or in `folders`, if there is one. */
export function findProgram(name, folders = []) {
  const candidates = [...(process.env.PATH ?? "").split(delimiter), ...folders].map((folder) => join(folder, name));
  return candidates.find((path) => {
    try {
      accessSync(path, constants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}

let parent;

/** A new empty folder, which is removed when this process exits. */
export function temporaryFolder() {
  if (!parent) {
    parent = realpathSync(mkdtempSync(join(tmpdir(), "turnlog-")));
    process.on("exit", () => rmSync(parent, { recursive: true, force: true, maxRetries: 3 }));
  }
  return mkdtempSync(join(parent, "t"));
}
