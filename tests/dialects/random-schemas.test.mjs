// Seeded schemas, mended for each target and judged by Ajv.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { test } from "node:test";
import { Turnlog } from "turnlog";
import { needs } from "../support/environment.mjs";
import { randomOf } from "../support/random-sessions.mjs";

const AJV = new URL("../support/validator/node_modules/ajv/dist/2020.js", import.meta.url);
const SEEDS = Number(process.env.TURNLOG_SEEDS ?? 30);
const NAMES = ["a", "type", "items", "anyOf"];
const LEAVES = [
  { type: "string" },
  { type: "string", pattern: "^(?!x)", minLength: 1 },
  { type: "string", enum: ["x", "a/b", ""] },
  { const: "x" },
  { type: "integer", minimum: 1 },
  { type: "number", enum: [1, 2.5] },
  { type: "boolean" },
  { type: "object" },
];
const CHOICES = [{}, true, { type: "array" }, { type: ["string", "null"] }, { enum: ["x", 1, null] }];
const VALUES = ["x", "y", "a/b", "", 0, 1, 2.5, true, null, [], {}];

/** With `hasChoices`, a value may be of several types. */
function schemaOf({ below, chance, pick }, hasChoices) {
  const some = (make) => Array.from({ length: 1 + below(3) }, make);
  const object = (depth, more) => ({
    type: "object",
    properties: Object.fromEntries(some(() => [pick(NAMES), any(depth + 1)])),
    required: NAMES.filter(() => chance(12)),
    ...more,
  });
  // A folded union gives a property the schema of the branch that has it, so the other branches must not take it.
  const branch = (depth) => object(depth, { additionalProperties: false });
  const objects = [
    object,
    branch,
    (depth) => ({ [pick(["anyOf", "oneOf"])]: hasChoices ? some(() => branch(depth)) : [branch(depth)] }),
    (depth) => ({ allOf: some(() => object(depth)) }),
    (depth) => object(depth, { oneOf: some(() => ({ required: [pick(NAMES)] })) }),
    (depth) => object(depth, { not: object(depth) }),
    (depth) => object(depth, { if: object(depth), else: object(depth) }),
    (depth) => object(depth, { patternProperties: { "^i": any(depth + 1) }, unevaluatedProperties: false }),
  ];
  const plain = [
    (depth) => pick(objects)(depth),
    (depth) => ({ type: "array", items: any(depth + 1) }),
    () => ({
      $ref: pick(["#/$defs/one", "#/definitions/two", "#/$defs/one/allOf/0"]),
      ...pick([{}, { minLength: 1 }]),
    }),
  ];
  const choices = [
    () => pick(CHOICES),
    (depth) => ({ type: "array", prefixItems: some(() => any(depth + 1)), items: pick([false, true, LEAVES[0]]) }),
    () => ({
      [pick(["anyOf", "oneOf"])]: some(() => pick(LEAVES)),
      ...pick([{}, { type: "string" }, { minLength: 1 }]),
    }),
    () => ({ not: { $ref: "#/definitions/two" } }),
  ];
  const any = (depth) =>
    depth > 2 || chance(45) ? pick(LEAVES) : pick(hasChoices ? [...plain, ...choices] : plain)(depth);
  const list = { type: "object", properties: { a: pick(LEAVES), items: { $ref: "#/$defs/one" } } };
  return { ...pick(objects)(0), $defs: { one: { allOf: [list] } }, definitions: { two: pick(LEAVES) } };
}

/** A value that is likely to fit. */
function valueFor(schema, top, random, depth = 0) {
  const { chance, pick } = random;
  const next = (inner) => valueFor(inner, top, random, depth + 1);
  if (depth > 8 || (depth > 0 && chance(5))) return pick(VALUES);
  if (schema.$ref)
    return next(
      schema.$ref
        .split("/")
        .slice(1)
        .reduce((parent, key) => parent[key], top),
    );
  if (schema.allOf) return Object.assign({}, ...schema.allOf.map(next));
  if (schema.properties) {
    const members = Object.entries(schema.properties).filter(() => chance(70));
    const required = (schema.required ?? []).map((name) => [name, true]);
    return Object.fromEntries([...required, ...members].map(([name, member]) => [name, next(member)]));
  }
  if (schema.anyOf ?? schema.oneOf) return next(pick(schema.anyOf ?? schema.oneOf));
  if (schema.type === "array") return (schema.prefixItems ?? [schema.items ?? true]).map(next);
  return (
    schema.const ??
    pick(schema.enum ?? { string: ["x", "y"], integer: [0, 1], boolean: [true], object: [{}] }[schema.type] ?? VALUES)
  );
}

function assertBasic({ type, description = "", properties, required = [], items, enum: values = [], ...rest }) {
  assert.deepEqual([typeof type, typeof description, rest], ["string", "string", {}]);
  assert.deepEqual([Boolean(properties), Boolean(items)], [type === "object", type === "array"]);
  assert.ok(required.every((name) => name in properties) && values.every((value) => typeof value === "string"));
  [...Object.values(properties ?? {}), ...(items ? [items] : [])].forEach(assertBasic);
}

async function mended(parameters, toolSchemas) {
  const settings = { dialect: "openai-chat", model: "gpt-5", profile: { toolSchemas } };
  const session = await new Turnlog().ephemeral({ ...settings, tools: [{ name: "act", parameters }] });
  const { params } = await session.prepare({ say: "Go" });
  await session.close();
  return params.tools[0].function.parameters;
}

for (const rules of ["standard", "anthropic", "openai", "gemini", "moonshot", "xai", "basic"]) {
  test(
    `a schema mended for ${rules} is valid, stays so, and takes what the original took`,
    needs("Ajv", existsSync(AJV)),
    async () => {
      const Ajv = createRequire(import.meta.url)("../support/validator/node_modules/ajv/dist/2020.js");
      const ajv = new Ajv({ strict: false, code: { optimize: false } });
      let taken = 0;
      for (let seed = 0; seed < SEEDS; seed++) {
        const random = randomOf(`${rules} ${seed}`);
        // A basic schema declares one type for each value.
        if (rules === "basic") assertBasic(await mended(schemaOf(random, true), rules));
        const given = schemaOf(random, rules !== "basic");
        const sent = await mended(given, rules);
        const context = `seed ${seed}\n${JSON.stringify(given)}\n${JSON.stringify(sent)}`;
        assert.equal(sent.type, "object", context);
        if (rules !== "standard")
          assert.deepEqual(
            ["anyOf", "oneOf", "allOf", "not"].filter((key) => key in sent),
            [],
            context,
          );
        assert.deepEqual(await mended(sent, rules), sent, context);
        const [before, after] = [ajv.compile({ ...given, type: "object" }), ajv.compile(sent)];
        for (const input of Array.from({ length: 20 }, () => valueFor(given, given, random)).filter((own) =>
          before(own),
        )) {
          taken++;
          assert.ok(after(input), `${JSON.stringify(input)} ${ajv.errorsText(after.errors)}, ${context}`);
        }
      }
      assert.ok(taken > 3 * SEEDS, `only ${taken} inputs were valid`);
    },
  );
}
