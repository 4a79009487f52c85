// Never run, only compiled: whole responses and the SDKs' own message types cross in both directions with no cast.
import type { Anthropic } from "@anthropic-ai/sdk";
import type { Content, GoogleGenAI } from "@google/genai";
import type { OpenAI } from "openai";
import type { Session, Turnlog } from "turnlog";

export async function anthropic(session: Session<"anthropic">, client: Anthropic, history: Anthropic.MessageParam[]) {
  await session.append(history);
  const response: Anthropic.Message = await client.messages.create((await session.prepare()).params);
  await session.appendResponse(response);
  await session.send(({ params }) => client.messages.stream(params));
  await session.send(({ params }) => client.beta.messages.create(params));
  // @ts-expect-error Anthropic has no such role.
  await session.append({ role: "model", content: "Hello" });
}

export async function chat(
  session: Session<"openai-chat">,
  client: OpenAI,
  history: OpenAI.ChatCompletionMessageParam[],
) {
  await session.append(history);
  await session.append({ role: "tool", tool_call_id: "call_1", content: "Done" });
  const response: OpenAI.ChatCompletion = await client.chat.completions.create((await session.prepare()).params);
  await session.appendResponse(response);
  await session.send(({ params }) => client.chat.completions.stream(params));
  await session.send(({ params }) => client.responses.create({ ...params, stream: true }), {
    dialect: "openai-responses",
  });
}

export async function responses(
  session: Session<"openai-responses">,
  client: OpenAI,
  history: OpenAI.Responses.ResponseInput,
) {
  await session.append(history);
  const response: OpenAI.Responses.Response = await client.responses.create((await session.prepare()).params);
  await session.appendResponse(response);
  await session.send(({ params }) => client.responses.stream(params));
}

export async function gemini(session: Session<"gemini">, client: GoogleGenAI, history: Content[]) {
  await session.append(history);
  await session.appendResponse(await client.models.generateContent((await session.prepare()).params));
  await session.send(({ path, headers, body }) => fetch(path, { method: "POST", headers, body }));
}

export async function inferred(log: Turnlog, anthropic: Anthropic, openai: OpenAI) {
  const session = await log.open("thread", {
    dialect: "anthropic",
    compaction: { summarizer: { dialect: "openai-chat", model: "gpt-4o-mini" } },
    summarize: ({ params }) => openai.chat.completions.create(params),
  });
  await session.send(({ params }) => anthropic.messages.create(params));
  await log.ephemeral({ dialect: "anthropic", summarize: ({ params }) => anthropic.messages.create(params) });
  await log.ephemeral({ onEvent: (event) => event.type === "compaction-end" && event.status });
  // @ts-expect-error One dialect's params do not suit another's SDK.
  await session.send(({ params }) => anthropic.messages.create(params), { dialect: "gemini" });
}
