// Each official SDK takes `params` as it is, and its stream goes straight back.
import type { Dialect, Message, ModelCall } from "turnlog";

export interface Model<D extends Dialect> {
  dialect: D;
  name: string;
  call: ModelCall<D>;
  userMessage(text: string): Message<D>;
}

export interface Endpoint {
  apiKey: string;
  /** The provider's own by default. */
  origin?: string;
}

export async function claude({ apiKey, origin }: Endpoint): Promise<Model<"anthropic">> {
  const { Anthropic } = await import("@anthropic-ai/sdk");
  const { messages } = new Anthropic({ apiKey, baseURL: origin });
  return {
    dialect: "anthropic",
    name: "claude-sonnet-4-5",
    call: ({ params }, { signal }) => messages.create({ ...params, stream: true }, { signal }),
    userMessage: (content) => ({ role: "user", content }),
  };
}

export async function openaiChat({ apiKey, origin }: Endpoint): Promise<Model<"openai-chat">> {
  const { OpenAI } = await import("openai");
  const { completions } = new OpenAI({ apiKey, baseURL: origin && `${origin}/v1` }).chat;
  return {
    dialect: "openai-chat",
    name: "gpt-4o",
    call: ({ params }, { signal }) =>
      completions.create({ ...params, stream: true, stream_options: { include_usage: true } }, { signal }),
    userMessage: (content) => ({ role: "user", content }),
  };
}

export async function openaiResponses({ apiKey, origin }: Endpoint): Promise<Model<"openai-responses">> {
  const { OpenAI } = await import("openai");
  const { responses } = new OpenAI({ apiKey, baseURL: origin && `${origin}/v1` });
  return {
    dialect: "openai-responses",
    name: "gpt-5",
    call: ({ params }, { signal }) => responses.create({ ...params, stream: true }, { signal }),
    userMessage: (content) => ({ role: "user", content }),
  };
}

export async function gemini({ apiKey, origin }: Endpoint): Promise<Model<"gemini">> {
  const { GoogleGenAI } = await import("@google/genai");
  const { models } = new GoogleGenAI({ apiKey, httpOptions: { baseUrl: origin } });
  return {
    dialect: "gemini",
    name: "gemini-2.5-flash",
    call: ({ params }, { signal }) =>
      models.generateContentStream({ ...params, config: { ...params.config, abortSignal: signal } }),
    userMessage: (text) => ({ role: "user", parts: [{ text }] }),
  };
}
