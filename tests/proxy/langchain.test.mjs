// LangChain's agent, with nothing changed but the `fetch` of its model.
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { memoryStore, Turnlog } from "turnlog";
import { turnlogFetch } from "turnlog/fetch";
import { needsFrameworks } from "../adapters/support.mjs";
import { root } from "../support/environment.mjs";
import { assertSurvey, PAGES, QUESTIONS, surveyProvider, SYSTEM, WINDOW } from "./survey.mjs";

// LangChain runs in this process, and must find no key, tracing service or other endpoint.
for (const name of Object.keys(process.env)) {
  if (/^(LANGCHAIN|LANGSMITH|OPENAI|ANTHROPIC)_/.test(name)) delete process.env[name];
}
const send = globalThis.fetch;
globalThis.fetch = async (input, init) => {
  const { hostname } = new URL(input.url ?? input);
  if (hostname !== "127.0.0.1") throw new DOMException(`${hostname} is not loopback`, "AbortError");
  return send(input, init);
};
const framework = createRequire(join(root, "tests/adapters/frameworks/package.json"));

const openai = (url, fetch, options) =>
  new (framework("@langchain/openai").ChatOpenAI)({ ...options, configuration: { baseURL: `${url}/v1`, fetch } });
const anthropic = (url, fetch, options) =>
  new (framework("@langchain/anthropic").ChatAnthropic)({ ...options, anthropicApiUrl: url, clientOptions: { fetch } });

const MODELS = [
  ["ChatOpenAI", openai, { model: "gpt-4.1" }],
  ["ChatOpenAI on Responses", openai, { model: "gpt-5", useResponsesApi: true, zdrEnabled: true }],
  ["ChatAnthropic", anthropic, { model: "claude-sonnet-4-5" }],
];

/** A model's own `streaming: true` is not used, because ChatOpenAI would then download a tokenizer. */
async function finalState(agent, input, stream) {
  const config = { recursionLimit: 100 };
  if (!stream) return agent.invoke(input, config);
  let state;
  for await (const [mode, chunk] of await agent.stream(input, { ...config, streamMode: ["messages", "values"] })) {
    if (mode === "values") state = chunk;
  }
  return state;
}

async function survey(model, stream) {
  const { createAgent, tool } = framework("langchain");
  const schema = { type: "object", properties: { page: { type: "integer" } }, required: ["page"] };
  const read = tool(({ page }) => PAGES[page], { name: "read", description: "Reads a page of the log.", schema });
  const agent = createAgent({ model, tools: [read], systemPrompt: SYSTEM });
  const answers = [];
  let messages = [];
  for (const content of QUESTIONS) {
    ({ messages } = await finalState(agent, { messages: [...messages, { role: "user", content }] }, stream));
    answers.push(messages.at(-1).text);
  }
  return answers;
}

for (const [name, createModel, options] of MODELS) {
  for (const stream of [false, true]) {
    test(`${name}, ${stream ? "streamed" : "whole"}, works far beyond the window`, needsFrameworks, async (t) => {
      const [provider, log] = [await surveyProvider(t), new Turnlog({ store: memoryStore() })];
      const common = { apiKey: "test", maxRetries: 0, maxTokens: 400 };
      const fetch = turnlogFetch(log, { window: WINDOW });
      const answers = await survey(createModel(provider.url, fetch, { ...common, ...options }), stream);
      const { sessions } = await log.list();
      const { rows } = await (await log.open(sessions[0].address)).transcript({ limit: 1000 });
      assertSurvey({ provider, stream, answers, sessions, rows });
    });
  }
}
