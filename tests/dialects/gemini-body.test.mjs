// Gemini's `body` is what Google's SDK sends for the same `params`.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { after, before, test } from "node:test";
import { GoogleGenAI } from "@google/genai";
import { root } from "../support/environment.mjs";
import { bodyOf, user } from "../support/sessions.mjs";
import { requestFor } from "./support.mjs";

const NOTE = {
  type: "object",
  additionalProperties: false,
  properties: {
    type: { type: "string", enum: ["a", "b"] },
    additionalProperties: { type: ["string", "null"], description: "A property, not the keyword." },
    size: { type: ["string", "number", "null"] },
    tags: { anyOf: [{ type: "null" }, { type: "array", items: { type: "string" } }] },
    either: { anyOf: [{ type: "string" }, { type: "integer" }, { type: "null" }] },
  },
  required: ["type"],
};

/** Each field of the SDK's `GenerateContentConfig`, with a value of each form that it takes. */
const FIELDS = {
  httpOptions: [{ timeout: 60_000 }, { extraBody: { future: 1, generationConfig: { later: 2 } } }],
  abortSignal: [],
  serviceTier: ["flex"],
  systemInstruction: [
    "Be brief.",
    { text: "Be brief." },
    ["Be", { text: "brief." }],
    { parts: [{ text: "Be brief." }] },
  ],
  temperature: [0],
  topP: [0.5],
  topK: [3],
  candidateCount: [1],
  maxOutputTokens: [100],
  stopSequences: [["END"]],
  responseLogprobs: [true],
  logprobs: [2],
  presencePenalty: [0.5],
  frequencyPenalty: [0.5],
  seed: [7],
  responseMimeType: ["application/json"],
  responseSchema: [{ type: "STRING" }, NOTE, { $schema: "https://json-schema.org/draft/2020-12/schema", ...NOTE }],
  responseJsonSchema: [NOTE],
  routingConfig: [{ autoMode: { modelRoutingPreference: "BALANCED" } }],
  modelSelectionConfig: [{ featureSelectionPreference: "BALANCED" }],
  safetySettings: [[{ category: "HARM_CATEGORY_HARASSMENT", threshold: "OFF" }]],
  tools: [[{ googleSearch: {} }, { functionDeclarations: [{ name: "note", parametersJsonSchema: NOTE }] }]],
  toolConfig: [{ functionCallingConfig: { mode: "NONE" } }],
  labels: [{ team: "birds" }],
  cachedContent: ["cachedContents/abc", "abc"],
  responseModalities: [["TEXT"]],
  mediaResolution: ["MEDIA_RESOLUTION_LOW"],
  speechConfig: ["Kore", { languageCode: "de-CH" }],
  audioTimestamp: [true],
  automaticFunctionCalling: [{ disable: true }],
  thinkingConfig: [{ thinkingBudget: 0 }],
  audioTranscriptionConfig: [{ languageCodes: ["de-CH"] }],
  imageConfig: [{ aspectRatio: "1:1" }],
  enableEnhancedCivicAnswers: [true],
  modelArmorConfig: [{ promptTemplateName: "strict" }],
  continuationToken: ["YQ=="],
  automaticContinuation: [false],
  generationOutputConfig: [{ gcsUri: "gs://bucket/out" }],
  store: [false],
  cacheControl: [{ ttl: "600s" }],
};
/** The SDK sends these to Google Cloud alone. */
const CLOUD_FIELDS = "routingConfig modelSelectionConfig audioTimestamp modelArmorConfig generationOutputConfig".split(
  " ",
);

let received;
const server = createServer(async (incoming, outgoing) => {
  received = { path: incoming.url, body: await json(incoming) };
  outgoing.writeHead(200, { "content-type": "application/json", connection: "close" }).end("{}");
});
before(() => new Promise((resolve) => server.listen(0, "127.0.0.1", resolve)));
after(() => server.close());

async function sentBySdk(params, vertexai = false) {
  const httpOptions = { baseUrl: `http://127.0.0.1:${server.address().port}`, apiVersion: "v1beta" };
  await new GoogleGenAI({ apiKey: "test", vertexai, httpOptions }).models.generateContent(structuredClone(params));
  // An empty one means the same as none.
  if (Object.keys(received.body.generationConfig).length === 0) delete received.body.generationConfig;
  return received;
}

const requestWith = (settings) =>
  requestFor({ dialect: "gemini", model: "gemini-2.5-flash", ...settings }, user("Hello."), "anthropic");

test("every field of the SDK's config is tried", () => {
  const types = readFileSync(join(root, "node_modules/@google/genai/dist/genai.d.ts"), "utf8");
  const [declared] = /^export declare interface GenerateContentConfig \{[^]*?^\}/m.exec(types);
  const names = [...declared.matchAll(/^ {4}(\w+)\?:/gm)].map(([, name]) => name);
  assert.deepEqual(Object.keys(FIELDS).toSorted(), names.toSorted());
});

for (const [field, values] of Object.entries(FIELDS)) {
  for (const value of values) {
    test(`${field}: ${JSON.stringify(value).slice(0, 40)} lies where the SDK puts it`, async () => {
      for (const extra of [{ [field]: value }, { config: { [field]: value } }]) {
        const request = await requestWith({ extra });
        assert.deepEqual(bodyOf(request), (await sentBySdk(request.params, CLOUD_FIELDS.includes(field))).body);
      }
    });
  }
}

for (const model of ["gemini-2.5-flash", "models/gemini-2.5-flash", "tunedModels/birds-1"]) {
  test(`the path for ${model} is the SDK's`, async () => {
    const request = await requestWith({ model, window: 100_000 });
    assert.equal(request.path, (await sentBySdk(request.params)).path);
  });
}
