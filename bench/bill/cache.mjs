// A provider's prompt cache and its prices. It shares no code with the core, and counts tokens in its own way.
import { createHash } from "node:crypto";

export const LIFE_MS = 5 * 60_000;
const READ_PRICE = 0.1;
const WRITE_PRICE = 1.25;
const CACHED_TOKENS_MIN = 1024;
const CHARACTERS_PER_TOKEN = 4;
const IMAGE_TOKENS = 1500;
/** Markers move with every request, and providers leave them out of the comparison, as they do the limit on output. */
const UNCOMPARED = new Set(["cache_control", "max_tokens", "max_output_tokens"]);
const SEALS = new Set(["signature", "encrypted_content"]);

function tokensOf(value) {
  if (typeof value === "string") return value.length / CHARACTERS_PER_TOKEN;
  if (value === null || typeof value !== "object") return 0;
  if (value.type === "image" || value.type === "input_image") return IMAGE_TOKENS;
  const counted = Object.entries(value).filter(([key]) => !SEALS.has(key) && !UNCOMPARED.has(key));
  return counted.reduce((total, [, inner]) => total + tokensOf(inner), 0);
}

/** The hash and the size of the request up to its first message, and then up to the end of each. */
function prefixesOf({ messages, input, ...head }) {
  const hash = createHash("sha1");
  let tokens = 0;
  return [head, ...(messages ?? input)].map((piece) => {
    hash.update(JSON.stringify(piece, (key, value) => (UNCOMPARED.has(key) ? undefined : value)));
    tokens += tokensOf(piece);
    return { key: hash.copy().digest("hex"), tokens };
  });
}

export class Cache {
  /** When each request was last used, by its hash. */
  #usedAt = new Map();
  #last = [];

  /**
   * Bills a request. `shared` is what it has in common with the turn's request before it, and `answer()` puts it into
   * the cache. A request that nobody will extend pays no price for writing unless it has a marker or reads the cache.
   */
  bill({ params, purpose }, now) {
    const prefixes = prefixesOf(params);
    const { key, tokens } = prefixes.at(-1);
    const hit = prefixes.findLast((prefix) => now - this.#usedAt.get(prefix.key) < LIFE_MS);
    if (hit) this.#usedAt.set(hit.key, now);
    const read = hit?.tokens ?? 0;
    const isWanted = purpose === "turn" || read > 0 || JSON.stringify(params).includes('"cache_control":');
    const isWritten = isWanted && tokens >= CACHED_TOKENS_MIN;
    const shared = prefixes.findLast((prefix, at) => prefix.key === this.#last[at]?.key)?.tokens ?? 0;
    const isRewrite = shared < (this.#last.at(-1)?.tokens ?? 0);
    if (purpose === "turn") this.#last = prefixes;
    const billed = read * READ_PRICE + (tokens - read) * (isWritten ? WRITE_PRICE : 1);
    return { tokens, read, shared, isRewrite, billed, answer: () => isWritten && this.#usedAt.set(key, now) };
  }
}
