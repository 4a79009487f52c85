import { crc32, deflateSync } from "node:zlib";

export const CLAUDE = { dialect: "anthropic", model: "claude-sonnet-4-5" };

export const user = (content) => ({ role: "user", content });

/** An Anthropic history of `rounds` tool calls, each about 250 tokens. */
export function toolLoop(rounds) {
  return Array.from({ length: rounds }, (_, round) => [
    user(`Look at module_${round}.rs, and say what it does.`),
    {
      role: "assistant",
      content: [{ type: "tool_use", id: `toolu_${round}`, name: "read", input: { path: `src/module_${round}.rs` } }],
    },
    user([
      { type: "tool_result", tool_use_id: `toolu_${round}`, content: `fn step_${round}() { run(); }\n`.repeat(20) },
    ]),
    { role: "assistant", content: `It runs step ${round}.` },
  ]).flat();
}

/** A grey PNG of 64 by 64 pixels, uncompressed, so that it is large enough to be stored apart from its message. */
export function pngBase64() {
  const uint32 = (value) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  const chunk = (type, data) => {
    const typed = Buffer.concat([Buffer.from(type), data]);
    return Buffer.concat([uint32(data.length), typed, uint32(crc32(typed))]);
  };
  return Buffer.concat([
    Buffer.from("89504e470d0a1a0a", "hex"),
    chunk("IHDR", Buffer.concat([uint32(64), uint32(64), Buffer.from([8, 0, 0, 0, 0])])),
    chunk("IDAT", deflateSync(Buffer.alloc(65 * 64), { level: 0 })),
    chunk("IEND", Buffer.alloc(0)),
  ]).toString("base64");
}

export const picture = () =>
  user([
    { type: "image", source: { type: "base64", media_type: "image/png", data: pngBase64() } },
    { type: "text", text: "What is this?" },
  ]);

/** An Anthropic response. */
export const response = (...content) => ({
  type: "message",
  role: "assistant",
  model: CLAUDE.model,
  content,
  stop_reason: content.some((block) => block.type === "tool_use") ? "tool_use" : "end_turn",
  usage: { input_tokens: 40, output_tokens: 10 },
});
