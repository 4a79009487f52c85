// Hands a reply to the core, through the function that takes its kind.
import * as wasm from "../generated/turnlog.js";
import type { Reply, Sink } from "./protocol.js";

export function deliver(sink: Sink, effect: number, reply: Reply): void {
  const now = Date.now();
  if (reply === "done") return wasm.reply_done(sink, effect, now);
  if (reply === "stream") return wasm.reply_stream(sink, effect, now);
  if ("flag" in reply) return wasm.reply_flag(sink, effect, now, reply.flag);
  if ("text" in reply) return wasm.reply_text(sink, effect, now, reply.text);
  if ("bytes" in reply) return wasm.reply_bytes(sink, effect, now, reply.bytes);
  if ("missing" in reply) return wasm.reply_missing(sink, effect, now, reply.missing);
  if ("page" in reply) {
    const { page } = reply;
    return wasm.reply_page(sink, effect, now, page?.logId, page?.head ?? 0, page?.records ?? [], page?.damage ?? []);
  }
  if ("cards" in reply) {
    const { cards, cursor } = reply.cards;
    const [texts, times] = [cards.map(({ card }) => card), Float64Array.from(cards, ({ time }) => time)];
    return wasm.reply_cards(sink, effect, now, texts, times, cursor);
  }
  const { kind, message, details } = reply.failed;
  wasm.reply_failed(sink, effect, now, kind, String(message), details);
}
