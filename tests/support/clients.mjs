// The ways in which a harness calls a model, as functions for `send`, aimed at the loopback provider.
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";

export const MODELS = {
  anthropic: "claude-sonnet-4-5",
  "openai-chat": "gpt-4o",
  "openai-responses": "gpt-5",
  gemini: "gemini-2.5-flash",
};

/** For one dialect, by name: the official SDK's calls, whole and streamed, and the same two with `fetch`. */
export function modelCalls(dialect, url) {
  const post = (path, headers, body, signal) => fetch(url + path, { method: "POST", headers, body, signal });
  return {
    ...sdkCalls(dialect, url),
    fetch: ({ path, headers, body }, { signal }) => post(path, headers, body, signal),
    "fetch stream": ({ path, headers, body, params }, { signal }) =>
      dialect === "gemini"
        ? post(path.replace("generateContent", "streamGenerateContent?alt=sse"), headers, body, signal)
        : post(path, headers, JSON.stringify({ ...params, stream: true }), signal),
  };
}

function sdkCalls(dialect, url) {
  const apiKey = "test";
  if (dialect === "gemini") {
    const { models } = new GoogleGenAI({ apiKey, vertexai: false, httpOptions: { baseUrl: url } });
    const abortable = ({ params }, { signal }) => ({ ...params, config: { ...params.config, abortSignal: signal } });
    return {
      sdk: (...args) => models.generateContent(abortable(...args)),
      "sdk stream": (...args) => models.generateContentStream(abortable(...args)),
    };
  }
  const openai = new OpenAI({ apiKey, baseURL: `${url}/v1`, maxRetries: 0 });
  const anthropic = new Anthropic({ apiKey, authToken: null, baseURL: url, maxRetries: 0 });
  const api = {
    anthropic: anthropic.messages,
    "openai-chat": openai.chat.completions,
    "openai-responses": openai.responses,
  }[dialect];
  return {
    sdk: ({ params }, { signal }) => api.create(params, { signal }),
    "sdk stream": ({ params }, { signal }) => api.create({ ...params, stream: true }, { signal }),
    "sdk stream helper": ({ params }, { signal }) => api.stream(params, { signal }),
  };
}
