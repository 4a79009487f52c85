// `turnlogFetch` in workerd, between Anthropic's SDK and the provider.
import { join } from "node:path";
import { test } from "node:test";
import Anthropic from "@anthropic-ai/sdk";
import { enginePackages, startWorker } from "../support/engines.mjs";
import { needs, root, temporaryFolder } from "../support/environment.mjs";
import { assertSurvey, PAGES, QUESTIONS, surveyProvider, SYSTEM, WINDOW } from "./survey.mjs";

const READ = { name: "read", input_schema: { type: "object", properties: { page: { type: "integer" } } } };
const PARAMS = { model: "claude-sonnet-4-5", max_tokens: 400, system: SYSTEM, tools: [READ] };

/** Adds a question and all its steps to `messages`, and gives the answer. */
async function ask(baseURL, messages, question) {
  const client = new Anthropic({ baseURL, apiKey: "test", authToken: null, maxRetries: 0 });
  messages.push({ role: "user", content: question });
  for (;;) {
    const { content } = await client.messages.stream({ ...PARAMS, messages }).finalMessage();
    messages.push({ role: "assistant", content });
    const results = content
      .filter(({ type }) => type === "tool_use")
      .map(({ id, input }) => ({ type: "tool_result", tool_use_id: id, content: PAGES[input.page] }));
    if (results.length === 0) return content.at(-1).text;
    messages.push({ role: "user", content: results });
  }
}

test(
  "a Durable Object relays streams far beyond the window, and is restarted between the turns",
  needs("miniflare", enginePackages),
  async (t) => {
    const provider = await surveyProvider(t);
    const options = {
      bindings: { UPSTREAM: provider.url, WINDOW },
      durableObjects: { RELAY: { className: "Relay", useSQLite: true } },
      durableObjectsPersist: temporaryFolder(),
    };
    const inNewWorker = async (work) => {
      const worker = startWorker(join(root, "tests/proxy/worker.mjs"), options);
      return worker.ready.then(({ origin }) => work(origin)).finally(() => worker.dispose());
    };
    const [messages, answers] = [[], []];
    for (const question of QUESTIONS) answers.push(await inNewWorker((url) => ask(url, messages, question)));
    const stored = await inNewWorker(async (url) => (await fetch(`${url}/log`)).json());
    assertSurvey({ provider, stream: true, answers, ...stored });
  },
);
