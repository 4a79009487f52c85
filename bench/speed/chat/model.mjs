// A model of the AI SDK that streams its whole answer at once.

// Turnlog corrects its estimates by the reported usage, so that has to be plausible.
const usageOf = (prompt) => ({ inputTokens: { total: prompt.length * 100 }, outputTokens: { total: 150 } });

/** `answer(count)` is told how many messages the model was sent, and gives its text. */
export const instantModel = (answer) => ({
  specificationVersion: "v3",
  provider: "anthropic.messages",
  modelId: "claude-sonnet-4-5",
  supportedUrls: {},
  doStream: async ({ prompt }) => ({
    stream: ReadableStream.from([
      { type: "stream-start", warnings: [] },
      { type: "text-start", id: "0" },
      { type: "text-delta", id: "0", delta: answer(prompt.filter(({ role }) => role !== "system").length) },
      { type: "text-end", id: "0" },
      { type: "finish", finishReason: { unified: "stop", raw: "end_turn" }, usage: usageOf(prompt) },
    ]),
  }),
});
