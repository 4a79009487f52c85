// Makes requests for any target, and judges them by the referee and by the AI SDK's own schema.
import assert from "node:assert/strict";
import { modelMessageSchema } from "ai";
import { Turnlog } from "turnlog";
import { referee } from "../support/referee.mjs";
import { bodyOf } from "../support/sessions.mjs";

export const TARGETS = {
  anthropic: { dialect: "anthropic", model: "claude-sonnet-4-5" },
  "openai-chat": { dialect: "openai-chat", model: "gpt-5" },
  "openai-responses": { dialect: "openai-responses", model: "gpt-5" },
  gemini: { dialect: "gemini", model: "gemini-3-flash-preview" },
  "ai-sdk": { dialect: "ai-sdk", model: "gpt-5" },
  "bedrock-converse": { dialect: "bedrock-converse", model: "us.anthropic.claude-sonnet-4-5-20250929-v1:0" },
  "llama on bedrock": { dialect: "bedrock-converse", model: "us.meta.llama4-scout-17b-instruct-v1:0", window: 200_000 },
  mistral: { dialect: "openai-chat", model: "mistral-large-latest" },
  deepseek: { dialect: "openai-chat", model: "deepseek-v4-pro" },
  "llama.cpp": { dialect: "openai-chat", model: "qwen3.5.gguf", window: 200_000 },
  "bound thinking": { dialect: "anthropic", model: "claude-opus-5-5" },
};

export const messagesOf = (body) => body.messages ?? body.input ?? body.contents;
const unmarked = (own) => (Array.isArray(own) ? own.filter((block) => !block?.cachePoint) : own);
export const withoutMarkers = (value) =>
  JSON.parse(JSON.stringify(value, (key, own) => (key === "cache_control" ? undefined : unmarked(own))));
export const sent = (request) => withoutMarkers(messagesOf(bodyOf(request)));
export const kindsOf = (request) => request.report.repairs.map((repair) => repair.kind);

/** The request for `messages`, which are of `dialect`. */
export async function requestFor(target, messages, dialect = target.dialect) {
  const session = await new Turnlog({}).ephemeral(target);
  await session.append(messages, { dialect });
  const request = await session.prepare();
  await session.close();
  return request;
}

export function assertValid({ dialect, model }, request, context = "") {
  const body = bodyOf(request);
  const found = referee.breaches(dialect, body, { mistral: model.startsWith("mistral") });
  if (dialect === "ai-sdk") {
    const refused = body.messages.filter((message) => !modelMessageSchema.safeParse(message).success);
    found.push(...refused.map((message) => `the SDK's schema refuses ${JSON.stringify(message)}`));
  }
  if (found.length > 0) assert.fail(`${found.join("\n")}\n${context}\n${JSON.stringify(messagesOf(body))}`);
}
