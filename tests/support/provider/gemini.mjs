import { breachIf, pieces, sign, textOf, unknownFields } from "./common.mjs";

const FIELDS = "contents systemInstruction tools toolConfig generationConfig safetySettings cachedContent";
const STATUSES = { 400: "INVALID_ARGUMENT", 413: "INVALID_ARGUMENT", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE" };
/** What Google tells callers to put on calls that another model made. */
const PLACEHOLDERS = ["skip_thought_signature_validator", "context_engineering_is_the_way_to_go"].flatMap((text) => [
  text,
  btoa(text),
]);

const error = (code, message) => ({ error: { code, message, status: STATUSES[code] ?? "INTERNAL" } });
const fieldOf = (content, key) => content.parts.flatMap((part) => part[key] ?? []);

function contentBreaches(content) {
  // The API reads both alphabets of base64.
  const isSigned = (name, signature) => Buffer.from(signature, "base64").toString("base64") === sign(name);
  const isForged = ({ functionCall, thoughtSignature: signature }) =>
    signature && functionCall && !PLACEHOLDERS.includes(signature) && !isSigned(functionCall.name, signature);
  return [
    ...unknownFields(content, "role parts"),
    ...breachIf(!["user", "model"].includes(content.role ?? "user"), `the role ${content.role}`),
    ...breachIf(content.parts.length === 0, "contents.parts must not be empty"),
    ...breachIf(content.parts.some(isForged), "Corrupted thought signature."),
  ];
}

/** As the real one does, it gives calls no id and signs only the first. */
function partsOf({ text, reasoning, calls }, cut = (whole) => (whole ? [whole] : [])) {
  return [
    ...cut(reasoning ?? "").map((thought) => ({ text: thought, thought: true })),
    ...cut(text).map((piece) => ({ text: piece })),
    ...calls.map(({ name, input }, index) => ({
      functionCall: { name, args: input },
      ...(index === 0 && { thoughtSignature: sign(name) }),
    })),
  ];
}

function envelope({ serial, model, cutOff, inputTokens, outputTokens }, parts, isLast) {
  const finishReason = cutOff ? "MAX_TOKENS" : "STOP";
  const output = isLast ? outputTokens : 0;
  return {
    candidates: [{ content: { role: "model", parts }, ...(isLast && { finishReason }), index: 0 }],
    usageMetadata: {
      promptTokenCount: inputTokens,
      candidatesTokenCount: output,
      totalTokenCount: inputTokens + output,
    },
    modelVersion: model,
    responseId: `response-${serial}`,
  };
}

export const gemini = {
  dialect: "gemini",
  path: /^\/v1(beta)?\/models\/[^:/]+:(generateContent$|streamGenerateContent\?alt=sse$)/,
  messages: (body) =>
    body.contents.map((content) => ({
      role: content.role === "model" ? "assistant" : "user",
      text: textOf(content.parts.filter((part) => !part.thought)),
      calls: fieldOf(content, "functionCall").map(({ name, args }) => ({ id: name, name, input: args })),
      results: fieldOf(content, "functionResponse").map(({ name, response }) => ({
        id: name,
        text: JSON.stringify(response),
      })),
    })),
  breaches: (body) => [...unknownFields(body, FIELDS), ...body.contents.flatMap(contentBreaches)],
  response: (reply) => envelope(reply, partsOf(reply), true),
  events: (reply) => [
    ...partsOf(reply, pieces).map((part) => envelope(reply, [part], false)),
    envelope(reply, [{ text: "" }], true),
  ],
  isText: (event) => Boolean(event.candidates[0].content.parts[0].text),
  error,
  streamError: (message) => error(503, message),
  overflow: (tokens, window) => ({
    message: `The input token count (${tokens}) exceeds the maximum number of tokens allowed (${window}).`,
  }),
};
