// Plays a conversation into another session, with a request before each response, as a harness would have.
import type { Session } from "turnlog/slim";
import { isResponse, measuredAs, type Outline } from "./outline.js";
import { entriesUpTo } from "./pages.js";

/** Gives the size of each request as it goes. */
export async function* replay(from: Session, { head, standing }: Outline, into: Session): AsyncGenerator<number> {
  const wanted = new Set(standing);
  const { pins, pinnedParts = [] } = await from.stats();
  let canRespond = false;
  for await (const entry of entriesUpTo(from, head)) {
    if (!wanted.has(entry.seq)) continue;
    const tokens = canRespond && isResponse(entry) ? (await into.prepare()).tokens : undefined;
    canRespond = !isResponse(entry);
    if (entry.type === "delivery") {
      await into.append({ role: "user", content: entry.body }, { dialect: "anthropic" });
      continue;
    }
    const { dialect, audience, seq } = entry;
    const copy = await into.append(entry.body, {
      dialect,
      audience,
      pinned: pins.includes(seq),
      meta: tokens && measuredAs(tokens),
    });
    for (const { part, text } of pinnedParts.filter((pinned) => pinned.seq === seq)) {
      await into.pin(copy.seq, text === undefined ? { parts: [part] } : { text });
    }
    if (tokens) yield tokens;
  }
}
