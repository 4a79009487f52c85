import { Turnlog } from "turnlog";

const TARGETS = {
  anthropic: { dialect: "anthropic", model: "claude-sonnet-4-5" },
  "openai-chat": { dialect: "openai-chat", model: "gpt-5" },
};
const READERS = {
  body: (request) => request.body,
  params: (request) => request.params,
  stringified: (request) => JSON.stringify(request.params),
};

/** Stores an answer as `send` does, with its model, its usage and the request that it answers. */
const exchange = (session, message) =>
  session.send(({ tokens }) => ({
    ...message,
    type: "message",
    stop_reason: message.content.length > 1 ? "tool_use" : "end_turn",
    usage: { input_tokens: tokens, output_tokens: 150 },
  }));

/** Messages are always Anthropic's. Requests are in `dialect`, and `read` names what is taken from each. */
export async function openOn(store, { dialect = "anthropic", read = "body", ids = false, exchanges = false } = {}) {
  let summary;
  const log = new Turnlog({ store });
  const session = await log.open("session", {
    ...TARGETS[dialect],
    // The workload says when to compact, as it does for the peers, and this keeps as many messages as they do.
    window: 100_000_000,
    compaction: { keepTokens: 25_000 },
    summarize: () => summary,
  });
  const idPrefix = ids && Math.random().toString(36).slice(2, 10);
  let count = 0;
  return {
    shape: ({ anthropic }) => anthropic,
    append: (message) =>
      exchanges && message.role === "assistant"
        ? exchange(session, message)
        : session.append(message, { dialect: "anthropic", id: ids ? `${idPrefix}-${count++}` : undefined }),
    /** Takes the last answer back and asks again, which leaves two versions of it. */
    async regenerate(message) {
      const [asked] = (await session.transcript({ limit: 2 })).rows;
      await session.rewind(asked.seq);
      await exchange(session, message);
    },
    context: async () => (await session.prepare()).params.messages,
    // The peers leave a call that has no result yet as it is. Only a dry run does so here.
    request: async (hasOpenCall) => READERS[read](await session.prepare({ dryRun: hasOpenCall })),
    async compact(text) {
      summary = text;
      const { status } = await session.compact();
      if (status === "skipped") throw new Error("Turnlog did not compact.");
    },
    entries: async () => (await session.stats()).entries,
    page: async (before) => (await session.transcript({ limit: 50, before })).rows,
    usage: () => session.usage(),
    search: () => log.search({}, "result", { limit: 1 }),
    close: () => session.close(),
  };
}
