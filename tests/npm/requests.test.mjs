import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";
import { memoryStore, Turnlog } from "turnlog";
import { MODELS } from "../support/clients.mjs";
import { breachesOf, HTTP_DIALECTS } from "../support/provider/index.mjs";
import {
  assistant,
  bodyOf,
  bodyTextOf,
  openSession,
  response,
  textsOf,
  toolUse,
  user,
  watchedStore,
} from "../support/sessions.mjs";

const PNG_START = Buffer.from("89504e470d0a1a0a0000000d49484452000000400000004008060000", "hex");
const picture = (bytes) => Buffer.concat([PNG_START, randomBytes(bytes)]);
const image = (data) => ({ type: "image", source: { type: "base64", media_type: "image/png", data } });

function vandalise(value) {
  if (typeof value !== "object" || value === null) return;
  for (const key of Object.keys(value)) {
    vandalise(value[key]);
    Reflect.set(value, key, "changed");
  }
}

test("params and body say the same at every step", async () => {
  const { session } = await openSession({ system: "Be brief.", extra: { temperature: 0 } });
  for (let step = 0; step < 5; step++) {
    await session.append([user(`Question ${step} ☃`), assistant([toolUse(`c${step}`, "look", { step })])]);
    await session.appendToolResult(`c${step}`, { found: step });
    const request = await session.prepare();
    assert.deepEqual(request.params, bodyOf(request));
    assert.equal(request.params.temperature, 0);
  }
});

test("nothing that a caller does to a returned object changes the session", async () => {
  const { session } = await openSession({ tools: [{ name: "look", parameters: { type: "object" } }] });
  const message = user([{ type: "text", text: "Hello" }]);
  await session.append(message);
  const first = await session.prepare();
  const expected = bodyOf(first);
  first.body.fill(32);
  assert.deepEqual(first.params, expected);

  [message, first.params, first.report, session.address, await session.transcript()].forEach(vandalise);
  assert.deepEqual((await session.prepare()).params, expected);
  assert.deepEqual(await textsOf(session), ["Hello"]);
});

test("a response from fetch keeps its key order and its large numbers", async () => {
  const input = '{"z":1,"10":0,"2":0,"n":9007199254740993,"__proto__":{"polluted":true}}';
  const text = JSON.stringify(response([toolUse("c1", "count", "INPUT")])).replace('"INPUT"', input);
  const { session } = await openSession();
  await session.send(() => new Response(text), { say: "Count" });
  await session.appendToolResult("c1", "a\0b");
  const request = await session.prepare();
  assert.ok(bodyTextOf(request).includes(input));
  assert.deepEqual(request.params, bodyOf(request));
});

test("half of a character crosses the boundary, and never reaches a provider", async () => {
  const half = "ninechars😀".slice(0, 10);
  const { session } = await openSession({ system: half });
  await session.append([user(half), assistant([toolUse("c1", "cut", { [half]: half })])]);
  await session.appendToolResult("c1", half);
  await session.setTitle(half);
  for (const dialect of HTTP_DIALECTS) {
    const request = await session.prepare({ dialect, model: MODELS[dialect], dryRun: true });
    assert.deepEqual(breachesOf(dialect, bodyOf(request)), []);
    assert.match(JSON.stringify(request.params), /ninechars\ufffd/);
  }
});

test("bytes in a message become base64", async () => {
  const session = await new Turnlog().ephemeral({ dialect: "ai-sdk", model: "gpt-4o" });
  const bytes = picture(50);
  const padded = Uint8Array.from([0, ...bytes, 0]);
  const forms = [bytes, padded.subarray(1, -1), Uint8Array.from(bytes).buffer];
  await session.append(user(forms.map((data) => ({ type: "file", mediaType: "image/png", data }))));
  const [{ content }] = (await session.prepare()).params.messages;
  assert.deepEqual(
    content.map(({ data }) => data),
    forms.map(() => bytes.toString("base64")),
  );
});

test("media is stored apart, in pieces, and comes back whole in every dialect and view", async () => {
  const data = picture(100_000).toString("base64");
  const reads = [];
  const small = { ...memoryStore(), limits: { valueBytes: 16_384 } };
  const store = watchedStore((name, request) => {
    if (name === "get" && request.name.startsWith("blob-")) reads.push(request.name);
    for (const text of request.records ?? [request.value ?? ""]) assert.ok(text.length <= 16_384);
  }, small);
  const { log, session } = await openSession({}, { store });
  await session.append(user([image(data), { type: "text", text: "What is this?" }]));

  const reopened = await log.open("thread");
  for (const dialect of HTTP_DIALECTS) {
    const request = await reopened.prepare({ dialect, model: MODELS[dialect] });
    const asBase64 = (_, value) => (value instanceof Uint8Array ? Buffer.from(value).toString("base64") : value);
    assert.ok(JSON.stringify(request.params, asBase64).includes(`${data}"`), dialect);
    assert.ok(JSON.stringify(bodyOf(request)).includes(`${data}"`), dialect);
  }
  assert.equal(new Set(reads).size, reads.length, "each piece is read once");
  assert.deepEqual((await reopened.transcript()).rows[0].message.content[0], image(data));
});

test("media that the store has lost or damaged is left out of a valid request", async () => {
  for (const spoil of [() => null, (text) => `"${text.slice(1)}`]) {
    const intact = memoryStore();
    const get = (request) => (request.name.startsWith("blob-") ? spoil(intact.get(request)) : intact.get(request));
    const { log, session } = await openSession({}, { store: intact });
    await session.append(user([image(picture(5000).toString("base64")), { type: "text", text: "What is this?" }]));
    assert.equal((await log.list()).sessions.length, 1);
    const request = await (await new Turnlog({ store: { ...intact, get } }).open("thread")).prepare();
    assert.deepEqual(breachesOf("anthropic", bodyOf(request)), []);
    assert.doesNotMatch(JSON.stringify(request.params), /base64/);
  }
});

test("a dry run writes nothing", async () => {
  let writes = 0;
  const store = watchedStore((name) => (writes += name === "append"));
  const { session } = await openSession({}, { store });
  await session.append(user("Hello"));
  const before = writes;
  const { params } = await session.prepare({ dryRun: true, dialect: "openai-chat", model: "gpt-4o", say: "Again" });
  assert.equal(params.model, "gpt-4o");
  assert.equal(writes, before);
  assert.equal((await session.prepare()).dialect, "anthropic");
});

test("a response goes after its own request, in any handle", async () => {
  const { log, session } = await openSession();
  await session.append(user("First"));
  const request = await session.prepare();
  await session.append(user("Meanwhile"));
  await (await log.open("thread")).appendResponse(response("Answer"), { request });
  assert.match(JSON.stringify((await session.prepare()).params.messages), /First.*Answer.*Meanwhile/);
});

test("a schema in Gemini's capitals is sent as JSON Schema", async () => {
  const schema = (object, string) => ({ type: object, properties: { type: { type: string, enum: ["STRING"] } } });
  const { session } = await openSession({ tools: [{ name: "a", parameters: schema("OBJECT", "STRING") }] });
  assert.deepEqual((await session.prepare({ say: "Go" })).params.tools[0].input_schema, schema("object", "string"));
});

test("a result with a `$ref` reaches Gemini as text", async () => {
  const { session } = await openSession({ dialect: "gemini", model: MODELS.gemini });
  await session.append([
    { role: "user", parts: [{ text: "Go" }] },
    { role: "model", parts: [{ functionCall: { id: "c1", name: "a", args: {} } }] },
  ]);
  await session.appendToolResult("c1", { $ref: "#/A" });
  const { functionResponse } = bodyOf(await session.prepare()).contents[2].parts[0];
  assert.deepEqual(functionResponse.response, { output: '{"$ref":"#/A"}' });
});

test("unsigned thinking goes back to a model that requires it, and to no other", async () => {
  for (const [model, isSent] of [
    ["deepseek-v4-pro", true],
    ["claude-sonnet-4-5", false],
  ]) {
    const { session } = await openSession({ model, window: 100_000 });
    const thought = { type: "thinking", thinking: "Pondering", signature: "" };
    await session.send(() => response([thought, toolUse("c1", "a")]), { say: "Go" });
    assert.equal(bodyTextOf(await session.prepare()).includes("Pondering"), isSent);
  }
});
