// `make test-local-model`: the Python SDKs talk through the proxy to a real llama.cpp server, beyond its window.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startProxy } from "../support/host.mjs";
import { message, startLlama, WINDOW } from "../support/llama.mjs";
import { converse, needsSdks } from "./python.mjs";

// Few long questions and short answers, because the model writes slowly.
const questions = Array.from({ length: 12 }, (_, at) => `${message(2 * at + 1)} ${message(2 * at + 2)}`);
const JOB = { model: "smollm2", system: "You advise a traveller.", questions, maxOutput: 6 };
const TOLD = ["--window", String(WINDOW)];

const CASES = [
  { sdk: "openai-chat", stream: true, args: TOLD },
  { sdk: "anthropic", stream: false, args: TOLD },
  { sdk: "openai-chat", stream: false, args: [] },
  { sdk: "anthropic", stream: true, args: [] },
];

for (const { sdk, stream, args } of CASES) {
  const window = args === TOLD ? "that the proxy is told" : "that the proxy learns from a refusal";
  test(`${sdk}, ${stream ? "streamed" : "whole"}, outlasts a window ${window}`, needsSdks, async (t) => {
    const llama = await startLlama(t);
    const proxy = await startProxy(t, { upstream: llama.url, args });
    const { answers, sessions, rows, remedies } = await converse(proxy, { ...JOB, sdk, stream });
    const messages = rows.filter(({ kind, role }) => kind === "message" && role !== "system");
    const compactions = rows.filter(({ kind }) => kind === "compaction");
    const usages = messages.flatMap(({ usage }) => usage ?? []);
    const refusals = (await llama.stop()).match(/send_error.*exceeds the available context size/g) ?? [];
    t.diagnostic(`input/cached: ${usages.map(({ input, cached }) => `${input}/${cached}`).join(" ")}`);
    t.diagnostic(`compactions: ${compactions.map(({ meta }) => meta.source)}, refusals: ${refusals.length}`);

    assert.equal(sessions.length, 1);
    assert.ok(answers.every(Boolean));
    assert.deepEqual(
      messages.map(({ text }) => text.trim()),
      questions.flatMap((question, index) => [question, answers[index].trim()]),
    );
    assert.equal(usages.filter(({ input, output }) => input + output <= WINDOW).length, questions.length);
    assert.ok(compactions.length > 0);
    assert.equal(refusals.length, args === TOLD ? 0 : 1);
    assert.deepEqual(
      remedies.map(({ body }) => body.window),
      args === TOLD ? [] : [WINDOW],
    );
  });
}
