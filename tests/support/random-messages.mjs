// What users, tools and models say in a random session, in each dialect.
import { MODELS } from "./clients.mjs";
import { anthropic } from "./provider/anthropic.mjs";
import { bedrock } from "./provider/bedrock.mjs";
import { chat } from "./provider/chat.mjs";
import { gemini } from "./provider/gemini.mjs";
import { responses } from "./provider/responses.mjs";

export const TARGETS = Object.entries({ ...MODELS, "ai-sdk": MODELS.anthropic }).map(([dialect, model]) => ({
  dialect,
  model,
}));

/** The header of a PNG of 64 by 64 pixels, and a PDF of one page. Each is long enough to be stored as a blob. */
const PNG = "iVBORw0KGgoAAAANSUhEUgAAAEAAAABA";
const FILES = [
  { type: "image", mimeType: "image/png", data: PNG + "AAAA".repeat(256) },
  { type: "image", mimeType: "image/png", data: PNG + "AB+/".repeat(256) },
  {
    type: "resource",
    resource: {
      uri: "file:///a.pdf",
      mimeType: "application/pdf",
      blob: btoa("%PDF-1.4 <</Kids[]/Count 1>>".padEnd(900)),
    },
  },
];

const textFor = (random) =>
  `Note ${random.below(1e6)}:${' a "naïve" 語\n'.repeat(random.below(random.chance(30) ? 150 : 4))} end.`;

/** MCP's content, which a tool may return in any dialect. */
export const contentFor = (random) => [
  { type: "text", text: textFor(random) },
  ...(random.chance(35) ? [random.pick(FILES)] : []),
];

export function userMessage(dialect, [{ text }, file]) {
  const { mimeType, data, blob } = file?.resource ?? file ?? {};
  const [base64, url] = [data ?? blob, `data:${mimeType};base64,${data ?? blob}`];
  const named = { filename: "a.pdf", file_data: url };
  const parts = {
    anthropic: [
      { type: "text", text },
      { type: data ? "image" : "document", source: { type: "base64", media_type: mimeType, data: base64 } },
    ],
    "openai-chat": [
      { type: "text", text },
      data ? { type: "image_url", image_url: { url } } : { type: "file", file: named },
    ],
    "openai-responses": [
      { type: "input_text", text },
      data ? { type: "input_image", image_url: url } : { type: "input_file", ...named },
    ],
    gemini: [{ text }, { inlineData: { mimeType, data: base64 } }],
    "ai-sdk": [
      { type: "text", text },
      { type: "file", mediaType: mimeType, data: base64 },
    ],
    "bedrock-converse": [
      { text },
      data
        ? { image: { format: "png", source: { bytes: base64 } } }
        : { document: { format: "pdf", name: "a.pdf", source: { bytes: base64 } } },
    ],
  }[dialect];
  return { role: "user", [dialect === "gemini" ? "parts" : "content"]: parts.slice(0, file ? 2 : 1) };
}

const callParts = (calls) =>
  calls.map(({ id, name, input }) => ({ type: "tool-call", toolCallId: id, toolName: name, input }));

const aiSdk = {
  dialect: "ai-sdk",
  response: ({ text, calls }) => ({ content: [{ type: "text", text }, ...callParts(calls)], finishReason: "stop" }),
  events: ({ text, calls }) => [
    { type: "start-step" },
    { type: "text-delta", id: "0", text },
    ...callParts(calls),
    { type: "finish-step", finishReason: "stop" },
    { type: "finish" },
  ],
};

/**
 * A response, both `whole` and as the `events` of a stream. `delivery` says how it is to arrive. Unless `ending` is
 * "whole", the events stop early.
 */
export function answerTo({ dialect, model, tokens }, random) {
  const api = [anthropic, chat, responses, gemini, aiSdk, bedrock].find((each) => each.dialect === dialect);
  const serial = random.below(1e9);
  const calls = Array.from({ length: random.below(3) }, (_, index) => ({
    id: `call_${serial}_${index}`,
    name: random.pick(["read", "read", "fetch", "write"]),
    input: { path: `src/${random.below(9)}.rs` },
  }));
  const [text, reasoning] = [textFor(random), random.chance(40) ? "Let me see." : undefined];
  const reply = { serial, model, text, reasoning, calls, inputTokens: tokens + random.below(40), outputTokens: 20 };
  const events = [...api.events(reply, {})].filter((event) => event !== "[DONE]");
  const delivery = random.pick(dialect === "ai-sdk" ? ["whole", "events"] : ["whole", "events", "body"]);
  const ending = random.pick(["whole", "whole", "whole", "cut", "abort", "throw"]);
  if (ending !== "whole") events.length = random.below(events.length - 1);
  return { whole: api.response(reply), events, frame: api.frame, delivery, ending };
}
