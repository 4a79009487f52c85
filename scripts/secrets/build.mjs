// Writes the rules of the setting `secrets` from rules.mjs and gitleaks' rules (MIT licence).
//
//   node scripts/secrets/build.mjs GITLEAKS_TOML
//
// The file is config/gitleaks.toml of https://github.com/gitleaks/gitleaks at the version below. To move to a newer
// one, change the two lines, read what changes in the table, and run bench/secrets.mjs.
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { anchorOf, stepsOf, waysOf } from "./pattern.mjs";
import { assignment, ENTROPY_BITS_MAX, leftOut, own } from "./rules.mjs";

const VERSION = "8.30.1";
const SHA256 = "e163e53b9e7e8a8511e77271e2b323ed057759542a6d988258afe3a1fa329caf";
const TABLE = new URL("../../core/src/secrets/rules.json", import.meta.url);

const [path] = process.argv.slice(2);
if (!path) throw new Error("Usage: node scripts/secrets/build.mjs GITLEAKS_TOML");
const toml = new TextDecoder().decode(readFileSync(path)).replaceAll("\r\n", "\n");
const sha256 = createHash("sha256").update(toml).digest("hex");
if (sha256 !== SHA256) throw new Error(`${path} is not the file of gitleaks ${VERSION}. Its SHA-256 is ${sha256}.`);

const rules = new Map();
for (const block of toml.split("\n[[rules]]\n").slice(1)) {
  const [fields] = block.split("[[rules.allowlists]]");
  const field = (name) => new RegExp(`^${name} = (?:'''(.*)'''|"(.*)"|(.*))$`, "m").exec(fields)?.slice(1).join("");
  const id = field("id");
  if (field("path") || leftOut.some((pattern) => pattern.test(id))) continue;
  const group = Number(field("secretGroup") ?? 1);
  rules.set(id, { regex: field("regex"), group, entropy: Number(field("entropy") ?? 0) });
}
for (const [id, regex] of Object.entries(own)) {
  if (regex) rules.set(id, { regex, entropy: rules.get(id)?.entropy ?? ENTROPY_BITS_MAX });
  else rules.delete(id);
}

const lines = [...rules.keys()].toSorted().flatMap((id) => {
  const { regex, group, entropy } = rules.get(id);
  try {
    return waysOf(regex, group).map((way) => {
      const { at, triples } = anchorOf(way);
      return JSON.stringify([id, Math.floor(Math.min(entropy, ENTROPY_BITS_MAX)), at, triples.join(""), stepsOf(way)]);
    });
  } catch (cause) {
    throw new Error(`Cannot use the rule ${id}. Replace it or leave it out in rules.mjs.`, { cause });
  }
});
const source = `Made from the rules of gitleaks ${VERSION} (https://github.com/gitleaks/gitleaks), MIT licence, copyright (c) 2019 Zachary Rice.`;
const head = JSON.stringify({ source, assignment: stepsOf(waysOf(assignment)[0]) }).slice(0, -1);
writeFileSync(TABLE, `${head},"rules":[\n${[...new Set(lines)].join(",\n")}\n]}\n`);
console.log(`${rules.size} rules`);
