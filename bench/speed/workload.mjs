// A coding agent's conversation, the same on every run. A turn is a request, four calls with their results, and an
// answer. An item is one message, in pi's form (`message`) and in Anthropic's.
import { readFileSync } from "node:fs";

export const COMPACT_EVERY = 300;
const TURN = 10;
const REGENERATE_EVERY = 5 * TURN;
const WORDS = String.raw`const return await session entry index = => { } (value); "path" error if result.length`
  .split(" ")
  .concat("\n ");
const NO_TOKENS = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
const RESPONSE = {
  api: "anthropic-messages",
  provider: "anthropic",
  model: "claude-sonnet-4-5",
  usage: { ...NO_TOKENS, totalTokens: 0, cost: { ...NO_TOKENS, total: 0 } },
};

/** Numbers from 0 to 1, by a linear congruential generator. */
function randomFrom(seed) {
  let state = Math.imul(seed + 1, 2654435761);
  return () => ((state = Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

const nextWord = randomFrom(0);
const CODE = Array.from({ length: 20_000 }, () => WORDS[Math.floor(nextWord() * WORDS.length)]).join(" ");

/** Text that looks like source code. */
export function code(length, seed) {
  const start = Math.floor(randomFrom(seed)() * 50_000);
  return CODE.slice(start, start + length);
}

export const SUMMARY = code(2000, 7);

function messageAt(position) {
  const place = position % TURN;
  const says = (length) => ({ type: "text", text: code(length, position) });
  const timestamp = Date.now();
  if (place === 0) return { role: "user", content: [says(200)], timestamp };
  if (place === TURN - 1)
    return { role: "assistant", content: [says(500)], ...RESPONSE, stopReason: "stop", timestamp };
  if (place % 2 === 1) {
    const call = {
      type: "toolCall",
      id: `call_${position}`,
      name: "bash",
      arguments: { command: code(186, -position) },
    };
    return { role: "assistant", content: [says(300), call], ...RESPONSE, stopReason: "toolUse", timestamp };
  }
  const share = Array.from({ length: place / 2 }, randomFrom(Math.floor(position / TURN))).at(-1);
  const content = [says(512 + Math.floor(share * 7680))];
  return {
    role: "toolResult",
    toolCallId: `call_${position - 1}`,
    toolName: "bash",
    content,
    isError: false,
    timestamp,
  };
}

const BLOCKS = {
  text: ({ text }) => ({ type: "text", text }),
  thinking: ({ thinking, thinkingSignature }) => ({ type: "thinking", thinking, signature: thinkingSignature }),
  toolCall: ({ id, name, arguments: input }) => ({ type: "tool_use", id, name, input }),
};

function toAnthropic({ role, content, toolCallId }) {
  if (role === "assistant") return { role, content: content.map((block) => BLOCKS[block.type](block)) };
  const text = content.map((block) => block.text).join("\n");
  if (role === "user") return { role, content: text };
  return { role: "user", content: [{ type: "tool_result", tool_use_id: toolCallId, content: text }] };
}

/** The text of a message and of its call's arguments, which is what disk use is measured against. */
export const rawBytes = ({ message }) =>
  message.content.reduce((sum, block) => sum + (block.text ?? JSON.stringify(block.arguments)).length, 0);

/** A request follows every message. `regenerated` marks the answers that a log with versions holds twice. */
export function itemAt(position) {
  const message = messageAt(position);
  const regenerated = (position + 1) % REGENERATE_EVERY === 0;
  return {
    message,
    anthropic: toAnthropic(message),
    asks: true,
    hasOpenCall: message.stopReason === "toolUse",
    regenerated,
  };
}

/** The messages of a session file of pi. A request is made wherever the recording has a response. */
export function recordedItems(path) {
  const lines = readFileSync(path, "utf8").trimEnd().split("\n");
  const messages = lines
    .map((line) => JSON.parse(line).message)
    .filter((message) => ["user", "assistant", "toolResult"].includes(message?.role) && message.content.length > 0);
  return messages.map((message, index) => {
    // It is for display. No provider is sent it, so the peers should not have to serialise it.
    delete message.details;
    const asks = message.role !== "assistant" && messages[index + 1]?.role === "assistant";
    return { message, anthropic: toAnthropic(message), asks, hasOpenCall: false };
  });
}
