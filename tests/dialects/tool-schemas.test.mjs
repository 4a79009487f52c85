// What becomes of a tool's schema for each target.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Turnlog } from "turnlog";
import { bodyOf, bodyTextOf, failsWith } from "../support/sessions.mjs";
import { TARGETS } from "./support.mjs";

const { anthropic: CLAUDE, "openai-chat": GPT, "openai-responses": RESPONSES, gemini: GEMINI } = TARGETS;
const KIMI = { dialect: "openai-chat", model: "kimi-k2.5", window: 256_000 };
const GROK = { dialect: "openai-responses", model: "grok-4", window: 256_000 };
const BASIC = { ...GPT, profile: { toolSchemas: "basic" } };
const [string, number] = [{ type: "string" }, { type: "number" }];
const object = (properties, more) => ({ type: "object", properties, ...more });
const closed = (properties) => object(properties, { required: Object.keys(properties), additionalProperties: false });

const prepare = async (target, tools) => (await new Turnlog().ephemeral({ ...target, tools })).prepare({ say: "Go" });

async function declare(target, parameters, more) {
  const request = await prepare(target, [{ name: "act", parameters, ...more }]);
  const [first] = bodyOf(request).tools;
  const tool = first.function ?? first.functionDeclarations?.[0] ?? first;
  return { request, tool, schema: tool.input_schema ?? tool.parameters ?? tool.parametersJsonSchema };
}

/** A case about one parameter. */
const within = (given, sent) => [object({ a: given }), object({ a: sent })];

const MENDED = {
  "a choice of required parameters is told": [
    CLAUDE,
    object({ id: string, url: string }, { oneOf: [{ required: ["id"] }, { required: ["url"] }] }),
    object({ id: string, url: string }, { description: '(oneOf: [{"required":["id"]},{"required":["url"]}])' }),
  ],
  "a union at the top becomes one object": [
    CLAUDE,
    {
      anyOf: [closed({ kind: { const: "a" }, url: string }), { $ref: "#/$defs/b" }],
      $defs: { b: object({ kind: { const: "b" } }, { required: ["kind"] }) },
    },
    (schema) => {
      assert.deepEqual(schema.properties, { kind: { anyOf: [{ const: "a" }, { const: "b" }] }, url: string });
      assert.deepEqual([schema.type, schema.required, schema.anyOf], ["object", ["kind"], undefined]);
      assert.match(schema.description, /"required":\["kind","url"\]/);
    },
  ],
  "allOf at the top is merged": [
    GPT,
    { allOf: [object({ a: string }, { required: ["a"] }), object({ b: number }, { required: ["b"] })] },
    object({ a: string, b: number }, { required: ["a", "b"] }),
  ],
  "a reference into a folded union is inlined": [
    CLAUDE,
    { anyOf: [object({ a: string }), object({ b: { $ref: "#/anyOf/0/properties/a" } })] },
    ({ properties }) => assert.deepEqual(properties, { a: string, b: string }),
  ],
  "an object gets properties": [GPT, { type: "object" }, object({})],
  "an array gets items": [RESPONSES, ...within({ type: ["array", "null"] }, { type: ["array", "null"], items: {} })],
  "items that may be anything are an object": [
    GPT,
    ...within({ type: "array", items: true }, { type: "array", items: {} }),
  ],
  "a closed tuple has an object for its items": [
    GPT,
    ...within(
      { type: "array", items: [string, number], additionalItems: false },
      { type: "array", prefixItems: [string, number], items: {}, maxItems: 2 },
    ),
  ],
  "a lookahead is told": [
    GPT,
    ...within({ ...string, pattern: "^(?!x)" }, { ...string, description: '(pattern: "^(?!x)")' }),
  ],
  "draft 4's exclusive bound": [CLAUDE, ...within({ minimum: 0, exclusiveMinimum: true }, { exclusiveMinimum: 0 })],
  "draft 7's tuple": [
    CLAUDE,
    ...within({ items: [string], additionalItems: false }, { prefixItems: [string], items: false }),
  ],
  "draft 3's required": [
    CLAUDE,
    object({ a: { ...string, required: true } }),
    object({ a: string }, { required: ["a"] }),
  ],
  "nulls and PHP's empty object": [CLAUDE, object([], { required: null, description: null }), object({})],
  "a type in place of a schema, and another language's types": [
    CLAUDE,
    object({ a: "string", b: { type: "int" } }),
    object({ a: string, b: { type: "integer" } }),
  ],
  "a reference to nothing is told": [CLAUDE, ...within({ $ref: "#/$defs/x" }, { description: '($ref: "#/$defs/x")' })],
  "Gemini requires only what is listed": [
    GEMINI,
    object({ a: string }, { required: ["a", "b"] }),
    object({ a: string }, { required: ["a"], description: '(required: ["b"])' }),
  ],
  "Gemini takes references to $defs alone": [
    GEMINI,
    object({ a: { $ref: "#/definitions/a%20b" } }, { definitions: { "a b": string } }),
    object({ a: string }),
  ],
  "Kimi has no type beside anyOf": [
    KIMI,
    ...within({ ...string, anyOf: [string, number] }, { anyOf: [string, number] }),
  ],
  "Kimi has a type for an enum": [KIMI, ...within({ enum: ["x"] }, { enum: ["x"], ...string })],
  "Grok has no slash in an enum": [
    GROK,
    ...within({ ...string, enum: ["a/b"] }, { ...string, description: '(enum: ["a/b"])' }),
  ],
  "a strict object is closed": [
    GPT,
    object({ a: string }, { required: ["a"] }),
    closed({ a: string }),
    { strict: true },
  ],
  "Claude's strict mode has no bounds": [
    CLAUDE,
    closed({ a: { ...number, minimum: 1 } }),
    closed({ a: { ...number, description: "(minimum: 1)" } }),
    { strict: true },
  ],
  "basic inlines, and tells the rest": [
    BASIC,
    object(
      { a: { anyOf: [{ $ref: "#/$defs/a" }, { type: "null" }], title: "A" }, $top: number },
      { $defs: { a: { const: "x" } } },
    ),
    object(
      { a: { ...string, enum: ["x"], description: '(type: ["string","null"])' } },
      { description: '(further properties: {"$top":{"type":"number"}})' },
    ),
  ],
  "basic makes a list of a tuple": [
    BASIC,
    object({ a: { type: "array", items: [number, number] } }),
    ({ properties }) => assert.deepEqual(properties.a.items, number),
  ],
};

describe("a schema is mended and reported", () => {
  for (const [name, [target, given, expected, more]] of Object.entries(MENDED)) {
    test(name, async () => {
      const { request, schema } = await declare(target, given, more);
      if (typeof expected === "function") expected(schema);
      else assert.deepEqual(schema, expected);
      const [repair, ...others] = request.report.repairs;
      assert.deepEqual([repair.kind, repair.seq, others], ["tool-schema", 0, []]);
      assert.match(repair.message, /"act"/);
    });
  }
});

describe("a tool is refused by its name", () => {
  const strict = { strict: true };
  const cases = [
    [CLAUDE, object({ "filter[a]": string }), /filter\[a\].*Rename/],
    [GPT, { type: "array", items: string }, /must be an object/],
    [GPT, object({ a: string }), /does not require "a".*drop `strict`/, strict],
    [GPT, closed({ a: { type: "object", additionalProperties: string } }), /any keys/, strict],
    [CLAUDE, closed({ a: { type: "array", items: { $ref: "#" } } }), /refers to itself/, strict],
  ];
  for (const [target, parameters, cause, more] of cases) {
    test(cause.source, async () => {
      const { message } = await failsWith("invalid_argument", declare(target, parameters, more));
      assert.match(message, /^The tool "act"/);
      assert.match(message, cause);
      const { tool } = await declare(BASIC, parameters, more);
      assert.deepEqual([tool.parameters.type, tool.strict], ["object", undefined]);
    });
  }

  test("if there are too many", async () => {
    const tools = Array.from({ length: 129 }, (_, at) => ({ name: `t${at}` }));
    assert.match((await failsWith("invalid_argument", prepare(GPT, tools))).message, /"t128".*toolsMax/);
    assert.equal((await prepare({ ...GPT, profile: { toolsMax: 200 } }, tools)).params.tools.length, 129);
  });
});

test("an acceptable schema keeps its bytes, though names and data look like keywords", async () => {
  const data = { type: "ARRAY", anyOf: [], $ref: "#/nothing", required: true };
  const parameters = object(
    {
      type: string,
      anyOf: string,
      required: { ...string, default: data, examples: [data] },
      items: { $ref: "#/$defs/items" },
    },
    {
      $schema: "http://json-schema.org/draft-07/schema#",
      $defs: { items: { ...object({}), const: data } },
      "x-own": data,
    },
  );
  for (const target of [CLAUDE, GPT, RESPONSES, GEMINI, KIMI, GROK]) {
    const { request } = await declare(target, parameters);
    assert.ok(bodyTextOf(request).includes(JSON.stringify(parameters)), target.model);
    assert.deepEqual(request.report.repairs, []);
  }
});

describe("a native function is mended in its own form", () => {
  const [given, sent] = within({ type: "array", minItems: "1" }, { type: "array", minItems: 1, items: {} });
  const name = "act";
  const forms = {
    chat: [GPT, (parameters) => ({ type: "function", function: { name, parameters } })],
    responses: [RESPONSES, (parameters) => ({ type: "function", name, parameters, defer_loading: true })],
    namespace: [
      RESPONSES,
      (parameters) => ({
        type: "namespace",
        name: "crm",
        tools: [
          { type: "custom", name: "sql" },
          { type: "function", name, parameters },
        ],
      }),
    ],
    gemini: [GEMINI, (parametersJsonSchema) => ({ functionDeclarations: [{ name, parametersJsonSchema }] })],
    anthropic: [{ ...CLAUDE, profile: { toolSchemas: "openai" } }, (input_schema) => ({ name, input_schema })],
    bedrock: [
      { dialect: "bedrock-converse", model: "amazon.nova-pro-v1:0" },
      (json) => ({ toolSpec: { name, inputSchema: { json } } }),
    ],
  };
  for (const [form, [target, write]] of Object.entries(forms)) {
    test(form, async () => {
      for (const schema of [given, sent]) {
        const { params, report } = await prepare(target, [{ native: write(schema) }]);
        assert.deepEqual((params.config ?? params.toolConfig ?? params).tools, [write(sent)]);
        assert.deepEqual(
          report.repairs.map(({ kind }) => kind),
          schema === given ? ["tool-schema"] : [],
        );
      }
    });
  }

  test("but goes as it is if it cannot be mended, unless the rules are basic", async () => {
    const native = { type: "function", function: { name, parameters: object({ a: string }), strict: true } };
    assert.deepEqual((await prepare(GPT, [{ native }])).params.tools, [native]);
    assert.deepEqual((await prepare(BASIC, [{ native }])).params.tools[0].function, {
      name,
      parameters: object({ a: string }),
    });
  });
});

test("`any` sends a schema as it is", async () => {
  const parameters = { type: "object", oneOf: [] };
  assert.deepEqual((await declare({ ...CLAUDE, profile: { toolSchemas: "any" } }, parameters)).schema, parameters);
});

test("Gemini's own form of a schema is translated", async () => {
  const ids = { type: "ARRAY", minItems: "1", items: { type: "STRING" }, default: { type: "KEPT" } };
  const { schema, request } = await declare(CLAUDE, { type: "OBJECT", properties: { ids } });
  assert.deepEqual(schema, object({ ids: { ...ids, type: "array", minItems: 1, items: string } }));
  assert.deepEqual(request.report.repairs, []);
});

test("basic moves the end of a long description into the schema", async () => {
  const description = "Many words. ".repeat(200).trim();
  const { tool } = await declare(BASIC, object({}), { description });
  assert.ok(tool.description.length <= 1024);
  assert.equal(`${tool.description} ${tool.parameters.description}`, description);
});

test("references that multiply, loop or nest deeply give a bounded schema", async () => {
  const fan = (to) => object(Object.fromEntries([..."abcdefgh"].map((key) => [key, { $ref: `#/$defs/d${to}` }])));
  const $defs = Object.fromEntries(Array.from({ length: 30 }, (_, at) => [`d${at}`, fan((at + 1) % 30)]));
  const deep = (wrap) => Array.from({ length: 200 }).reduce(wrap, string);
  const schemas = [
    { ...fan(0), $defs },
    { $ref: "#" },
    { allOf: [{ $ref: "#" }, { $ref: "#" }], anyOf: [{ $ref: "#" }, { $ref: "#" }] },
    deep((inner) => object({ a: inner })),
    object({ a: deep((inner) => ({ anyOf: [inner, number] })) }),
  ];
  for (const target of [BASIC, KIMI, CLAUDE]) {
    for (const parameters of schemas) {
      const { schema } = await declare(target, parameters);
      assert.ok(JSON.stringify(schema).length < 200_000);
    }
  }
});

test("the limit on a name holds for declarations and history alike", async () => {
  const name = `mcp__${"a".repeat(70)}`;
  const history = [
    { role: "user", content: "Go" },
    { role: "assistant", content: [{ type: "tool_use", id: "c1", name, input: {} }] },
  ];
  const session = await new Turnlog().ephemeral({ ...CLAUDE, tools: [{ name }] });
  await session.append(history);
  const { params } = await session.prepare();
  assert.deepEqual([params.tools[0].name, params.messages[1].content[0].name], [name, name]);
  const short = { ...CLAUDE, profile: { toolNameLengthMax: 64 } };
  await failsWith("invalid_argument", prepare(short, [{ name }]));
  const other = await new Turnlog().ephemeral(short);
  await other.append(history);
  assert.equal((await other.prepare()).params.messages[1].content[0].name, name.slice(0, 64));
});
