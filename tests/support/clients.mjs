// The ways in which a harness calls a model, as functions for `send`, aimed at the loopback provider.
import Anthropic from "@anthropic-ai/sdk";
import { BedrockRuntimeClient, ConverseCommand, ConverseStreamCommand } from "@aws-sdk/client-bedrock-runtime";
import { GoogleGenAI } from "@google/genai";
import { NodeHttpHandler } from "@smithy/node-http-handler";
import OpenAI from "openai";

export const MODELS = {
  anthropic: "claude-sonnet-4-5",
  "openai-chat": "gpt-4o",
  "openai-responses": "gpt-5",
  gemini: "gemini-2.5-flash",
  "bedrock-converse": "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
};

const STREAM_PATHS = {
  gemini: (path) => path.replace("generateContent", "streamGenerateContent?alt=sse"),
  "bedrock-converse": (path) => `${path}-stream`,
};

/** Everything that the SDK would otherwise look for on the machine is given. The provider speaks HTTP/1. */
export const bedrockClient = (endpoint, requestHandler = new NodeHttpHandler()) =>
  new BedrockRuntimeClient({
    endpoint,
    region: "us-east-1",
    credentials: { accessKeyId: "test", secretAccessKey: "test" },
    authSchemePreference: ["sigv4"],
    defaultsMode: "standard",
    retryMode: "standard",
    maxAttempts: 1,
    useDualstackEndpoint: false,
    useFipsEndpoint: false,
    userAgentAppId: "test",
    requestHandler,
  });

/** For one dialect, by name: the official SDK's calls, whole and streamed, and the same two with `fetch`. */
export function modelCalls(dialect, url) {
  const post = (path, headers, body, signal) => fetch(url + path, { method: "POST", headers, body, signal });
  return {
    ...sdkCalls(dialect, url),
    fetch: ({ path, headers, body }, { signal }) => post(path, headers, body, signal),
    "fetch stream": ({ path, headers, body, params }, { signal }) =>
      dialect in STREAM_PATHS
        ? post(STREAM_PATHS[dialect](path), headers, body, signal)
        : post(path, headers, JSON.stringify({ ...params, stream: true }), signal),
  };
}

/** The calls through an official SDK. `sdk` is the module of another version of it. */
export function sdkCalls(dialect, url, sdk) {
  const clients = { Anthropic, GoogleGenAI, OpenAI, ...sdk };
  const apiKey = "test";
  if (dialect === "bedrock-converse") {
    const client = bedrockClient(url);
    return {
      sdk: ({ params }, { signal }) => client.send(new ConverseCommand(params), { abortSignal: signal }),
      "sdk stream": ({ params }, { signal }) => client.send(new ConverseStreamCommand(params), { abortSignal: signal }),
    };
  }
  if (dialect === "gemini") {
    const { models } = new clients.GoogleGenAI({ apiKey, vertexai: false, httpOptions: { baseUrl: url } });
    const abortable = ({ params }, { signal }) => ({ ...params, config: { ...params.config, abortSignal: signal } });
    return {
      sdk: (...args) => models.generateContent(abortable(...args)),
      "sdk stream": (...args) => models.generateContentStream(abortable(...args)),
    };
  }
  const openai = new clients.OpenAI({ apiKey, baseURL: `${url}/v1`, maxRetries: 0 });
  const anthropic = new clients.Anthropic({ apiKey, authToken: null, baseURL: url, maxRetries: 0 });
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
