// Writes the catalog of models and hosts from rules.mjs and LiteLLM's table (MIT licence).
//
//   node scripts/catalog/build.mjs                        after a change to rules.mjs
//   node scripts/catalog/build.mjs LITELLM_JSON VERSION   with newer figures too
//
// For those, run: pip download --no-deps litellm && unzip litellm-*.whl 'litellm/model_prices*'
import { readFileSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { modelsOf } from "./litellm.mjs";
import { corrections, rules } from "./rules.mjs";

const BUILT_IN = new URL("../../core/src/provider/catalog/catalog.json", import.meta.url);

const { values, positionals } = parseArgs({ options: { out: { type: "string" } }, allowPositionals: true });
const [table, version] = positionals;
if (table && !version) throw new Error("Usage: node scripts/catalog/build.mjs [LITELLM_JSON VERSION] [--out FILE]");

const read = (path) => JSON.parse(new TextDecoder().decode(readFileSync(path)));
// A model that LiteLLM has dropped stays, since sessions and transcripts still name it.
let { source, models } = read(BUILT_IN);
if (table) {
  source = `Figures from LiteLLM ${version} (https://github.com/BerriAI/litellm), MIT licence, copyright (c) 2023 Berri AI.`;
  models = { ...models, ...modelsOf(read(table)) };
}
for (const [name, entry] of Object.entries(corrections)) models[name] = { ...models[name], ...entry };

// The core finds a model by the start of its line, and reads no other.
const entries = Object.keys(models).toSorted();
const text = `{"version":1,"source":${JSON.stringify(source)},"rules":[
${rules.map((rule) => JSON.stringify(rule)).join(",\n")}
],"models":{
${entries.map((name) => `"${name}":${JSON.stringify(models[name])}`).join(",\n")}
}}
`;
writeFileSync(values.out ?? BUILT_IN, text);
console.log(`${entries.length} models, ${rules.length} rules`);
