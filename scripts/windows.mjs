// Writes the table of context windows from LiteLLM's (MIT licence).
//
//   pip download --no-deps litellm && unzip litellm-*.whl 'litellm/model_prices*'
//   node scripts/windows.mjs litellm/model_prices_and_context_window_backup.json VERSION
import { readFileSync, writeFileSync } from "node:fs";

// Only a model's maker is trusted for its window: that of an open model is whatever its host has configured.
const MAKERS = new Set([
  "anthropic",
  "openai",
  "gemini",
  "mistral",
  "codestral",
  "deepseek",
  "xai",
  "moonshot",
  "zai",
  "minimax",
]);
// Makers delist old models that clouds still serve, and that old transcripts still name.
const CLOUDS = /^(vertex_ai|bedrock|azure|vercel_ai_gateway|openrouter)/;
const CLOSED = /^(claude-|gemini-\d|gpt-\d|o\d)/;
const OPEN = /^(gemma|gpt-oss|deepseek-(r1|v3|coder))/;

/** The same steps as `canonical` in core/src/provider/profile/name.rs. */
function canonical(model) {
  const name = model.toLowerCase().split("/").at(-1).split("@")[0];
  return name
    .replace(/^(.*\.)?(anthropic|openai)\./, "")
    .replace(/-v\d:\d$/, "")
    .replaceAll(".", "-");
}

const undated = (name) => name.replace(/-(\d{8}|\d{4}-\d\d-\d\d|latest)$/, "");

/** The limits that most listings agree on; of equals, the smaller window. */
function commonest(listings) {
  const votes = (own) => listings.filter((other) => other.window === own.window).length;
  return listings.toSorted((a, b) => votes(b) - votes(a) || a.window - b.window || a.output - b.output)[0];
}

const [path, version] = process.argv.slice(2);
if (!version) throw new Error("Usage: node scripts/windows.mjs LITELLM_JSON VERSION");

const [ofMakers, ofClouds] = [new Map(), new Map()];
for (const [model, entry] of Object.entries(JSON.parse(readFileSync(path, "utf8")))) {
  const name = canonical(model);
  if (!["chat", "responses"].includes(entry.mode) || !Number.isInteger(entry.max_input_tokens)) continue;
  if (!/^[a-z0-9-]+$/.test(name) || OPEN.test(name)) continue;
  const add = (table, key) =>
    table.set(key, [
      ...(table.get(key) ?? []),
      { window: entry.max_input_tokens, output: entry.max_output_tokens ?? 0 },
    ]);
  if (MAKERS.has(entry.litellm_provider)) add(ofMakers, name);
  else if (CLOUDS.test(entry.litellm_provider) && CLOSED.test(name)) add(ofClouds, undated(name));
}

const limits = new Map([...ofClouds, ...ofMakers].map(([name, listings]) => [name, commonest(listings)]));
const line = (name) => limits.has(name) && `${limits.get(name).window} ${limits.get(name).output}`;
const names = [...limits.keys()].filter((name) => name === undated(name) || line(name) !== line(undated(name)));
const header = `# Model, input tokens, output tokens (0 if unknown). Written by scripts/windows.mjs.
# From LiteLLM ${version} (https://github.com/BerriAI/litellm), MIT licence, copyright (c) 2023 Berri AI.
`;
const table = names.toSorted().map((name) => `${name} ${line(name)}\n`);
writeFileSync(new URL("../core/src/provider/profile/windows.txt", import.meta.url), header + table.join(""));
console.log(`${table.length} models`);
