// Whether assembling a stream costs the same for each event, however long the stream. See docs/size.md.
import { Turnlog } from "turnlog";

const SHORT = 10_000;
const LONG = 100_000;
const text = "a few more words ";

/** For each dialect: the event that repeats, and those around it. */
const streams = {
  anthropic: {
    first: [{ type: "content_block_start", index: 0, content_block: { type: "text", text: "" } }],
    each: { type: "content_block_delta", index: 0, delta: { type: "text_delta", text } },
    last: { type: "message_delta", delta: { stop_reason: "end_turn" } },
  },
  "openai-chat": {
    each: { choices: [{ index: 0, delta: { content: text } }] },
    last: { choices: [{ index: 0, delta: {}, finish_reason: "stop" }] },
  },
  "openai-responses": {
    each: { type: "response.output_text.delta", output_index: 0, delta: text },
    last: { type: "response.completed", response: { output: [] } },
  },
  gemini: {
    each: { candidates: [{ content: { role: "model", parts: [{ text }] } }] },
    last: { candidates: [{ finishReason: "STOP" }] },
  },
  "ai-sdk": { each: { type: "text-delta", id: "0", text }, last: { type: "finish", finishReason: "stop" } },
};

const sseText = (event) => `data: ${JSON.stringify(event)}\n\n`;

/** Processor time for each event, in microseconds. */
async function cost(dialect, count) {
  const { first = [], each, last } = streams[dialect];
  const body = first.map(sseText).join("") + sseText(each).repeat(count) + sseText(last);
  const session = await new Turnlog({}).ephemeral({ dialect, model: "any", window: 10_000_000, compaction: false });
  await session.append(dialect === "gemini" ? { role: "user", parts: [{ text }] } : { role: "user", content: text });
  const start = process.cpuUsage();
  const response = await session.send(() => new Response(body));
  const { user, system } = process.cpuUsage(start);
  if (response.text !== text.repeat(count)) throw new Error(`${dialect} lost text`);
  await session.close();
  return (user + system) / count;
}

const rows = {};
for (const dialect of Object.keys(streams)) {
  await cost(dialect, SHORT);
  const ratio = (await cost(dialect, LONG)) / (await cost(dialect, SHORT));
  rows[dialect] = { [`cost of an event among ${LONG}, over that among ${SHORT}`]: Number(ratio.toFixed(2)) };
}
console.table(rows);
