// Writes wasm/ts/types/generated.ts from the core's Rust types. With --check it only fails if that file is stale.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { compile } from "json-schema-to-typescript";
import { format } from "oxfmt";

const FILE = "wasm/ts/types/generated.ts";
const BANNER = "// Generated from core/src/api by `make types`. Change the Rust types, not this file.\n";

const FIRST_DIALECTS = 'Exclude<Dialect, "bedrock-converse">';

/** Fields that the first release declared otherwise. Programs rely on that, so they keep their types. */
const AS_RELEASED = {
  Admission: { "reason?": "string | undefined" },
  Appended: { id: "string" },
  Checked: { counts: "Record<string, number>", "format?": "string" },
  CompactionSettings: { "background?": "number | false" },
  Entry: { id: "string", time: "number" },
  EntryEvent: { "dialect?": FIRST_DIALECTS },
  Imported: { counts: "Record<string, number>", format: "string" },
  LedgerSession: { "readOnly?": "boolean | undefined" },
  ProviderCheck: { dialect: FIRST_DIALECTS },
  Row: { dialect: `${FIRST_DIALECTS} | null`, "amended?": "true", "leftOut?": "true", "audience?": '"user"' },
  Usage: { "cached?": "number", "reasoning?": "number" },
  WrittenOnce: { id: "string" },
};

/** Options whose fields the first release declared without `| undefined`. */
const WITHOUT_UNDEFINED = ["CompactionSettings", "Summarizer", "ToolHint"];

function asReleased(name, schema) {
  for (const [key, tsType] of Object.entries(AS_RELEASED[name] ?? {})) {
    const field = key.replace("?", "");
    schema.properties[field] = { tsType, description: schema.properties[field].description };
    schema.required = (schema.required ?? []).filter((other) => other !== field).concat(key === field ? field : []);
  }
  return schema;
}

const nameOf = (reference) => reference.split("/").at(-1);

/** Says what JSON Schema cannot: an option may be `undefined`, its lists are only read, and a result's JSON is `any`. */
async function annotate(schema, isOption) {
  const { $ref, description, properties, items, anyOf, oneOf, additionalProperties: others, ...own } = schema;
  const child = (inner) => annotate(inner, isOption);
  if (properties) own.properties = {};
  for (const [name, field] of Object.entries(properties ?? {})) {
    const { description, ...type } = await child(field);
    const mayBeUndefined = isOption && !own.required?.includes(name) && type.tsType !== "unknown";
    own.properties[name] = { ...(mayBeUndefined ? { anyOf: [type, { tsType: "undefined" }] } : type), description };
  }
  if (anyOf ?? oneOf) own.anyOf = await Promise.all((anyOf ?? oneOf).map(child));
  if (others) own.additionalProperties = await child(others);
  if (items) own.items = await child(items);

  const named = (tsType) => ({ tsType, description });
  // The variant of an enum is its tag beside a named type.
  if ($ref && properties) return { allOf: [own, { tsType: nameOf($ref) }], description };
  if ($ref) return named(nameOf($ref));
  if (items && isOption) return named(`readonly (${await expression(own.items)})[]`);
  if (own.type === "object" && !properties && !others) return named("object");
  return own.type || own.anyOf || own.tsType ? { ...own, description } : named(isOption ? "unknown" : "any");
}

const declare = (name, schema) =>
  compile({ ...schema, title: name }, name, { bannerComment: "", additionalProperties: false, format: false });

const expression = async (schema) => (await declare("T", { anyOf: [schema] })).replace("export type T = ", "").trim();

const object = (properties) => ({ type: "object", properties, required: Object.keys(properties) });

async function declarations({ commands, options, results }) {
  const listed = Object.fromEntries(commands.map(({ name, options, result }) => [name, object({ options, result })]));
  const types = new Map([["Commands", { ...object(listed), description: "What each command takes and gives." }]]);
  for (const [name, schema] of Object.entries({ ...results, ...options })) types.set(name, schema);
  const texts = [BANNER];
  for (const [name, schema] of types) {
    const isOption = name in options && !WITHOUT_UNDEFINED.includes(name);
    texts.push(await declare(name, await annotate(asReleased(name, schema), isOption)));
  }
  // A comment that fits on one line takes one.
  return texts.join("\n").replace(/\/\*\*\n\s*\* (.{1,110})\n\s*\*\//g, "/** $1 */");
}

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const cargo = ["run", "--quiet", "-p", "turnlog-core", "--features", "schema", "--example", "schemas"];
const schemas = JSON.parse(execFileSync("cargo", cargo, { stdio: ["ignore", "pipe", "inherit"] }));
const style = JSON.parse(readFileSync(".oxfmtrc.json", "utf8"));
const { code, errors } = await format(FILE, await declarations(schemas), style);
if (errors.length > 0) throw new Error(errors[0].codeframe);

if (!process.argv.includes("--check")) writeFileSync(FILE, code);
else if (readFileSync(FILE, "utf8") !== code) {
  console.error(`${FILE} does not match the Rust types. Run \`make types\`.`);
  process.exitCode = 1;
}
