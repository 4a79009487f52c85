// `defineTool`, with the real validators.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, test } from "node:test";
import { toStandardJsonSchema } from "@valibot/to-json-schema";
import { type } from "arktype";
import { defineTool, memoryStore } from "turnlog";
import * as v from "valibot";
import { z } from "zod";
import { z as z3 } from "zod3";
import {
  assistant,
  bodyOf,
  failsWith,
  gate,
  openSession,
  textsOf,
  toolUse,
  user,
  watchedStore,
} from "../support/sessions.mjs";
import { compile } from "../support/typescript.mjs";

/**
 * A session in which the model has called the tool with each of `inputs`. `open` gives another handle, as after a
 * restart, and `runs` has what the tool got.
 */
async function called(definition, inputs, { id = (at) => `c${at}`, store = memoryStore(), ...settings } = {}) {
  const runs = [];
  const open = async (changes) => {
    const tool = defineTool({ name: "refund", run: (input) => runs.push(input), ...definition, ...changes });
    return (await openSession({ tools: [tool], ...settings }, { store })).session;
  };
  const session = await open();
  await session.append([user("Go"), assistant(inputs.map((input, at) => toolUse(id(at), "refund", input)))]);
  return { session, open, runs, store };
}

const outcomes = async (session) => (await session.runTools(await session.pending())).results.map((own) => own.outcome);
const lastText = async (session) => (await textsOf(session)).at(-1);

const jsonSchema = { type: "object", properties: { cents: { type: "number" } } };
const valibot = v.object({ cents: v.number(), currency: v.optional(v.string(), "USD") });
const LIBRARIES = {
  "Zod 4": { parameters: z.object({ cents: z.number(), currency: z.string().default("USD") }) },
  "Zod 3": { parameters: z3.object({ cents: z3.number(), currency: z3.string().default("USD") }), jsonSchema },
  Valibot: { parameters: toStandardJsonSchema(valibot) },
  "Valibot alone": { parameters: valibot, jsonSchema },
  "Valibot, async": { parameters: v.objectAsync(valibot.entries), jsonSchema },
  ArkType: { parameters: type({ cents: "number", currency: "string = 'USD'" }) },
};
const REFUND = LIBRARIES["Zod 4"];

for (const [library, schema] of Object.entries(LIBRARIES)) {
  test(`${library}: no gate sees input that is not valid, and each sees the defaults`, async () => {
    const seen = [];
    const needsApproval = (input) => seen.push(input) && input.cents > 5000;
    const policy = ({ input }) => void seen.push(input);
    const inputs = [{ cents: "9,900" }, { cents: 9900 }, { cents: 5 }];
    const { session, runs } = await called({ ...schema, needsApproval }, inputs, { policy });
    const { results, waiting } = await session.runTools(["c0", "c1", "c2"]);
    const [large, small] = [9900, 5].map((cents) => ({ cents, currency: "USD" }));
    assert.deepEqual(
      results.map(({ outcome }) => outcome),
      ["invalid-input", "success"],
    );
    assert.deepEqual([seen, waiting[0].input, runs], [[large, large, small, small], large, [small]]);
    await session.deny(waiting[0]);
    const { tools, messages } = bodyOf(await session.prepare());
    assert.equal(tools[0].input_schema.properties.cents.type, "number");
    assert.deepEqual(
      messages[1].content.map(({ input }) => input),
      inputs,
    );
    assert.match(JSON.stringify(messages[2].content[0]), /- cents: .*number.*make the call again.*"is_error":true/);
  });
}

test("the policy judges the value that would run, also where JSON cannot hold it", async () => {
  const parameters = z.object({
    limit: z
      .number()
      .optional()
      .transform((limit) => limit ?? Infinity),
  });
  const policy = ({ input }) => (input.limit > 100 ? "deny" : "allow");
  const { session } = await called({ parameters }, [{}, { limit: 5 }], { policy });
  assert.deepEqual(await outcomes(session), ["denied", "success"]);
});

describe("the model is told what to correct", () => {
  const lines = z.object({ lines: z.array(z.object({ cents: z.number() })) });
  const fail = () => assert.fail("no database");
  for (const [name, definition, input, words] of [
    ["a path", { parameters: lines }, { lines: [{ cents: 1 }, {}] }, /\n- lines\[1\]\.cents: Invalid/],
    ["ArkType's path", { parameters: type({ lines: "number[]" }) }, { lines: [1, "2"] }, /\n- lines\[1\]: /],
    ["the first of many", { parameters: lines }, { lines: Array(500).fill({}) }, /\[19\].*\n- and 480 more\n/],
    [
      "an async check",
      { parameters: z.object({}).refine(async () => false, "No such order") },
      {},
      /\n- No such order/,
    ],
    ["a check that throws", { parameters: z.object({}).refine(fail) }, {}, /could not be checked.*no database/],
    ["a check that hangs", { parameters: z.object({}).refine(gate), timeoutMs: 5 }, {}, /within 5 ms/],
  ]) {
    test(name, async () => {
      const { session, runs } = await called(definition, [input]);
      assert.deepEqual([await outcomes(session), runs], [["invalid-input"], []]);
      assert.match(await lastText(session), words);
    });
  }
});

describe("what runs is what was approved", () => {
  let count = 0;
  // Neither the same twice, nor the same when it is given its own output, nor all JSON.
  const parameters = z
    .object({ dollars: z.number(), key: z.string().default(randomUUID), tags: z.array(z.string()).default(["a"]) })
    .transform(({ dollars, key, tags }) => ({
      key,
      tags: new Set(tags),
      cents: BigInt(dollars * 100),
      at: new Date(++count),
    }));
  const ways = {
    "from runTools": [() => true, async (session) => (await session.runTools(["c0"])).waiting[0]],
    "from pending": [true, async (session) => (await session.pending())[0]],
    "from admit": [true, async (session) => ({ id: "c0", input: (await session.admit("c0")).input })],
  };
  for (const [name, [needsApproval, show]] of Object.entries(ways)) {
    test(`${name}, with a restart at each step`, async () => {
      const { session, open, runs, store } = await called({ parameters, needsApproval }, [{ dollars: 99 }]);
      const shown = await show(session);
      assert.equal(shown.input.cents, "9900");
      assert.deepEqual((await (await open()).pending())[0].input, shown.input);
      const { session: withoutTools } = await openSession({}, { store });
      await failsWith("stale_approval", withoutTools.approve({ ...shown, input: { ...shown.input, cents: "1" } }));
      await withoutTools.approve(shown);
      await withoutTools.rewind((await withoutTools.transcript()).rows.at(-1).seq);
      assert.deepEqual(await outcomes(await open()), ["success"]);
      assert.deepEqual(runs, [
        { key: shown.input.key, tags: new Set(["a"]), cents: 9900n, at: new Date(shown.input.at) },
      ]);
    });
  }

  const cents = z.number();
  for (const [name, shape, outcome, ran] of [
    ["another default", { cents, currency: z.string().default("EUR") }, "success", [{ cents: 9, currency: "USD" }]],
    ["a new field", { ...REFUND.parameters.shape, notify: z.boolean().default(true) }, "invalid-input", []],
    ["a tighter limit", { ...REFUND.parameters.shape, cents: cents.max(5) }, "invalid-input", []],
  ]) {
    test(`after a deployment with ${name}`, async () => {
      const { session, open, runs } = await called({ ...REFUND, needsApproval: true }, [{ cents: 9 }]);
      await session.approve((await session.pending())[0]);
      assert.deepEqual([await outcomes(await open({ parameters: z.object(shape) })), runs], [[outcome], ran]);
    });
  }

  test("a repeatable call runs again with the key of its first run", async () => {
    const started = gate();
    const run = (input) => started.open(input) ?? gate();
    const { session, open, runs } = await called({ parameters, repeatable: true, run }, [{ dollars: 1 }]);
    const controller = new AbortController();
    const first = session.runTools(["c0"], { signal: controller.signal });
    const input = await started;
    await outcomes(await open({ run: (own) => runs.push(own) }));
    assert.deepEqual(runs, [input]);
    controller.abort();
    await first;
  });

  test("a call that `admit` allowed runs with the input that it gave", async () => {
    const { session, runs } = await called({ parameters }, [{ dollars: 1 }, { dollars: "1" }]);
    const { decision, input } = await session.admit("c0");
    await session.runTools(["c0"]);
    assert.deepEqual([decision, runs[0].key, runs[0].cents], ["allow", input.key, 100n]);
    assert.match(JSON.stringify(await session.admit("c1")), /"deny".*dollars/);
  });

  test("of two calls with one id, the one that was shown is approved", async () => {
    const parameters = z.object({ n: z.number().transform((n) => n * 100) });
    const { session, runs } = await called({ parameters, needsApproval: true }, [{ n: 100 }, { n: 1 }], {
      id: () => "c",
    });
    await session.approve((await session.pending())[1]);
    await outcomes(session);
    assert.deepEqual(runs, [{ n: 100 }]);
  });
});

test("a listed call is not taken for an earlier one with its id", async () => {
  const { session, runs } = await called(REFUND, [{ cents: 1, currency: "USD" }]);
  await outcomes(session);
  await session.append(assistant([toolUse("c0", "refund", { cents: 1 })]));
  assert.deepEqual([await outcomes(session), runs.length], [["success"], 2]);
});

test("nobody is asked to approve input that is not valid, and an approval does not make it run", async () => {
  const { session, runs } = await called({ ...REFUND, needsApproval: true }, [{ cents: "9,900" }]);
  assert.equal((await session.pending())[0].state, "new");
  await session.approve("c0");
  assert.deepEqual([await outcomes(session), runs], [["invalid-input"], []]);
});

test("a message that arrives during the check still overtakes the call", async () => {
  const parameters = z.object({}).refine(() => session.append(user("Never mind.")));
  const { session } = await called({ parameters, needsApproval: true }, [{}]);
  assert.deepEqual(await session.pending(), []);
  await failsWith("stale_approval", session.approve("c0"));
});

test("checking adds no call to the store, and a plain tool stays unchecked", async () => {
  const play = async (make) => {
    const [calls, runs] = [[], []];
    const tools = [{ ...make({ name: "refund", ...REFUND, run: (input) => runs.push(input) }) }];
    const { session } = await openSession({ tools }, { store: watchedStore((name) => calls.push(name)) });
    await session.append([user("Go"), assistant([toolUse("c0", "refund", { cents: 1 })])]);
    await outcomes(session);
    return { calls, runs };
  };
  const [plain, typed] = [await play((tool) => tool), await play(defineTool)];
  assert.deepEqual([plain.runs, typed.runs], [[{ cents: 1 }], [{ cents: 1, currency: "USD" }]]);
  assert.deepEqual(typed.calls, plain.calls);
});

test("what cannot check a call, or be told to the model, is refused with its remedy", () => {
  for (const [parameters, message] of [
    [jsonSchema, /Standard Schema.*fromJSONSchema/],
    [undefined, /Standard Schema/],
    [valibot, /"refund".*`jsonSchema`/],
    [z3.object({}), /`jsonSchema`/],
    [z.object({ at: z.date() }), /Date.*`jsonSchema`/],
  ]) {
    assert.throws(() => defineTool({ name: "refund", parameters }), { code: "invalid_argument", message });
  }
});

test("a misspelt field of a tool's input does not compile", async () => {
  const schemas = [
    'z.object({ cents: z.string().transform(Number), currency: z.string().default("USD") })',
    'z3.object({ cents: z3.string().transform(Number), currency: z3.string().default("USD") })',
    'v.object({ cents: v.pipe(v.string(), v.transform(Number)), currency: v.optional(v.string(), "USD") })',
    `type({ cents: "string.numeric.parse", currency: "string = 'USD'" })`,
  ];
  const uses = schemas.map(
    (schema) => `{
      const parameters = ${schema};
      const run = (input: { cents: number; currency: string }) => input;
      const tool = defineTool({ name: "refund", parameters, needsApproval: ({ cents }) => cents > 5000, run });
      await new Turnlog().ephemeral({ tools: [tool] });
      // @ts-expect-error
      defineTool({ name: "refund", parameters, run: ({ cnets }) => cnets });
      // @ts-expect-error
      defineTool({ name: "refund", parameters, needsApproval: (input) => input.cent > 5000 });
      // @ts-expect-error
      defineTool({ name: "refund", parameters, run: ({ cents }: { cents: string }) => cents });
      // @ts-expect-error
      defineTool({ name: "refund", parameters, requiresApproval: true });
    }`,
  );
  const imports = `import { type } from "arktype"; import { defineTool, Turnlog } from "turnlog";
    import * as v from "valibot"; import { z } from "zod"; import { z as z3 } from "zod3";`;
  for (const exactOptionalPropertyTypes of [false, true]) {
    await compile({ "tools.ts": [imports, ...uses].join("\n") }, { exactOptionalPropertyTypes });
  }
});
