// Replays recorded sessions, and sets the size that Turnlog predicts for each request beside the provider's count.
import { readdirSync, readFileSync } from "node:fs";
import { memoryStore, Turnlog } from "turnlog";
import { shared } from "./environment.mjs";

const FOLDERS = ["claude-code", "codex", "gemini-cli", "pi"];
// These were written by hand, usage included.
const INVENTED = /v3-(branching|full-format)/;
const GROWTH_TOKENS_MIN = 500;

/** The response that the provider sent, from what an import kept of it. */
const responses = {
  anthropic: ({ body, usage }) => ({
    ...body,
    usage: {
      input_tokens: usage.input,
      output_tokens: usage.output,
      output_tokens_details: { thinking_tokens: usage.reasoning },
    },
  }),
  "openai-responses": ({ body, usage }) => ({
    output: [body].flat(),
    usage: {
      input_tokens: usage.input,
      output_tokens: usage.output,
      output_tokens_details: { reasoning_tokens: usage.reasoning },
    },
  }),
  "openai-chat": ({ body, usage }) => ({
    choices: [{ message: body }],
    usage: {
      prompt_tokens: usage.input,
      completion_tokens: usage.output,
      completion_tokens_details: { reasoning_tokens: usage.reasoning },
    },
  }),
  "ai-sdk": ({ body, usage }) => ({
    responseMessages: [body],
    usage: { inputTokens: usage.input, outputTokens: usage.output, reasoningTokens: usage.reasoning },
  }),
  gemini: ({ body, usage }) => ({
    candidates: [{ content: body }],
    usageMetadata: {
      promptTokenCount: usage.input,
      candidatesTokenCount: usage.output - usage.reasoning,
      thoughtsTokenCount: usage.reasoning,
    },
  }),
};

async function entriesOf(log, address) {
  const session = await log.open(address);
  const entries = [];
  for (let page; page === undefined || page.entries.length > 0; entries.push(...page.entries)) {
    page = await session.entries({ after: entries.at(-1)?.seq ?? 0 });
  }
  await session.close();
  return entries;
}

const isCounted = (entry) => entry.usage?.input > 0 && !["aborted", "error"].includes(entry.stop);

/** Cuts a log where its harness rewrote the context or changed the model: no growth is defined across those. */
function stretchesOf(entries) {
  const stretches = [{ messages: [] }];
  for (const entry of entries) {
    const { model } = stretches.at(-1);
    const isRewrite = ["compaction", "mask", "rewind"].includes(entry.type);
    if (isRewrite || (isCounted(entry) && model && model !== entry.model)) stretches.push({ messages: [] });
    if (entry.type !== "message" || entry.audience === "user") continue;
    stretches.at(-1).messages.push(entry);
    if (isCounted(entry)) Object.assign(stretches.at(-1), { model: entry.model, dialect: entry.dialect });
  }
  return stretches.filter(({ model }) => model);
}

async function replay({ model, dialect, messages }) {
  const session = await new Turnlog({}).ephemeral({ dialect, model, window: 10_000_000, compaction: false });
  const steps = [];
  let before;
  for (const entry of messages) {
    if (!isCounted(entry)) {
      await session.append(entry.body, { dialect: entry.dialect });
      continue;
    }
    // The first request of a stretch is no step: a transcript does not hold the system prompt and the tools.
    if (before) steps.push({ before, counted: entry.usage.input, predicted: (await session.stats()).tokens });
    await session.appendResponse(responses[dialect](entry));
    before = entry.usage.input;
  }
  await session.close();
  return steps;
}

/** Each step of each recorded session, as `{ file, before, counted, predicted }`. No session learns from another. */
export async function recordedSteps() {
  const files = FOLDERS.flatMap((folder) =>
    readdirSync(shared("corpus", folder), { recursive: true }).map((name) => `${folder}/${name}`),
  );
  const steps = [];
  for (const file of files.filter((name) => /\.jsonl?$/.test(name) && !INVENTED.test(name)).toSorted()) {
    const log = new Turnlog({ store: memoryStore() });
    await log.import(readFileSync(shared("corpus", file), "utf8"), "recorded");
    const addresses = (await log.list()).sessions.map(({ address }) => address);
    for (const address of addresses) {
      for (const stretch of stretchesOf(await entriesOf(log, address))) {
        for (const step of await replay(stretch)) steps.push({ file, ...step });
      }
    }
  }
  return steps;
}

/** The errors of predicted growth, as shares of the growth, and how many whole requests were sized over 5% too low. */
export function accuracy(steps) {
  const grown = steps.filter(({ before, counted }) => counted - before >= GROWTH_TOKENS_MIN);
  const errors = grown.map(({ before, counted, predicted }) => Math.abs(predicted - counted) / (counted - before));
  errors.sort((one, other) => one - other);
  return {
    steps: steps.length,
    grown: grown.length,
    median: errors[Math.floor(errors.length / 2)],
    p95: errors[Math.floor(errors.length * 0.95)],
    tooLow: steps.filter(({ counted, predicted }) => predicted < counted * 0.95).length,
    tooHigh: steps.filter(({ counted, predicted }) => predicted > counted * 1.05).length,
  };
}
