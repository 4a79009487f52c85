// The official Python SDKs through `turnlog proxy`, with nothing changed but their base URL.
import { test } from "node:test";
import { startProxy } from "../support/host.mjs";
import { converse, needsSdks } from "./python.mjs";
import { assertSurvey, PAGES, QUESTIONS, surveyProvider, SYSTEM, WINDOW } from "./survey.mjs";

const MODELS = {
  "openai-chat": "gpt-4.1",
  "openai-responses": "gpt-5",
  anthropic: "claude-sonnet-4-5",
  "google-genai": "gemini-2.5-pro",
};

for (const [sdk, model] of Object.entries(MODELS)) {
  for (const stream of [false, true]) {
    test(`${sdk}, ${stream ? "streamed" : "whole"}, works far beyond the window`, needsSdks, async (t) => {
      const provider = await surveyProvider(t);
      const proxy = await startProxy(t, { upstream: provider.url, args: ["--window", String(WINDOW)] });
      const job = { sdk, model, stream, system: SYSTEM, questions: QUESTIONS, pages: PAGES, maxOutput: 400 };
      assertSurvey({ provider, stream, ...(await converse(proxy, job)) });
    });
  }
}
