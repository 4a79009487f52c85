// The share of input tokens that extend the previous request, and so can come from a provider's prompt cache, when
// real sessions are replayed. docs/compaction.md explains the method.
import { Turnlog } from "turnlog";
import { append, percent, realSessions } from "./support/sessions.mjs";

const WINDOWS = [32_000, 64_000, 128_000];
const MAX_OUTPUT = 4096;

/** Cache markers move with every request, and providers leave them out of the comparison. */
const comparable = (params) =>
  (params.messages ?? params.input).map((message) => {
    const content = typeof message.content === "string" ? [{ type: "text", text: message.content }] : message.content;
    return JSON.stringify({ ...message, content }, (key, value) => (key === "cache_control" ? undefined : value));
  });

const length = (texts) => texts.reduce((total, text) => total + text.length, 0);

async function replay({ dialect, model, messages }, window) {
  const session = await new Turnlog({}).ephemeral({ dialect, model, window, maxOutput: MAX_OUTPUT });
  const totals = { requests: 0, rewrites: 0, tokens: 0, extending: 0 };
  let previous = { texts: [], tokens: 0 };
  for (const [index, message] of messages.entries()) {
    if (index > 0 && message.role === "assistant" && messages[index - 1].role !== "assistant") {
      const { params, tokens } = await session.prepare();
      const texts = comparable(params);
      const changed = previous.texts.findIndex((text, at) => text !== texts[at]);
      const same = changed < 0 ? 1 : length(texts.slice(0, changed)) / length(previous.texts);
      totals.requests += 1;
      totals.rewrites += changed < 0 ? 0 : 1;
      totals.tokens += tokens;
      totals.extending += Math.min(tokens, previous.tokens * same);
      previous = { texts, tokens };
    }
    await append(session, message);
  }
  await session.close();
  return totals;
}

const recordings = await realSessions();
for (const window of recordings.length > 0 ? WINDOWS : []) {
  const rows = {};
  for (const recording of recordings) rows[recording.name] = await replay(recording, window);
  const sum = (column) => Object.values(rows).reduce((total, row) => total + row[column], 0);
  rows.all = Object.fromEntries(["requests", "rewrites", "tokens", "extending"].map((column) => [column, sum(column)]));
  const shown = ({ requests, rewrites, tokens, extending }) => ({
    requests,
    rewrites,
    "input tokens": tokens,
    "extend the last request": percent(extending, tokens),
  });
  console.log(`Window of ${window} tokens`);
  console.table(Object.fromEntries(Object.entries(rows).map(([name, row]) => [name, shown(row)])));
}
