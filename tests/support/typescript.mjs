import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "./environment.mjs";
import { runNode } from "./process.mjs";

/**
 * Compiles `sources`, a map from file name to text, as a user's strict project would, and gives the folder that
 * holds the result. It lies in the repository, where "turnlog" and the SDKs resolve. Throws on a type error.
 */
export async function compile(sources, options) {
  mkdirSync(join(root, "target"), { recursive: true });
  const folder = mkdtempSync(join(root, "target", "typescript-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  for (const [name, text] of Object.entries(sources)) writeFileSync(join(folder, name), text);
  const compilerOptions = { strict: true, target: "es2022", module: "nodenext", types: ["node"], skipLibCheck: true };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions: { ...compilerOptions, ...options } }));
  await runNode([join(root, "node_modules/typescript/bin/tsc"), "--project", folder]);
  return folder;
}
