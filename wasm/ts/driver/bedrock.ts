// What AWS's SDK wants in another form than JSON can hold.

/** The blocks that every version of the SDK knows. */
const OLDEST_BLOCKS = new Set(["text", "json", "image", "document", "toolUse", "toolResult"]);

/** Changes the parameters in place. */
export function toSdkInput(params: { system?: unknown; messages: any[] }): void {
  for (const blocks of [params.system, ...params.messages.map((message) => message.content)]) convertBlocks(blocks);
}

function convertBlocks(blocks: unknown): void {
  if (!Array.isArray(blocks)) return;
  for (const block of blocks) {
    const [kind, value] = Object.entries<any>(block ?? {})[0] ?? [];
    if (kind === undefined || kind === "json" || kind === "toolUse") continue;
    if (kind === "toolResult") convertBlocks(value?.content);
    decode(kind === "guardContent" ? value?.image?.source : value?.source, "bytes");
    decode(value, "redactedContent");
    // The SDK sends a block that is newer than itself only under this key. Callers do not see it.
    if (!OLDEST_BLOCKS.has(kind)) Object.defineProperty(block, "$unknown", { value: [kind, value] });
  }
}

function decode(holder: any, key: string): void {
  if (typeof holder?.[key] === "string") holder[key] = fromBase64(holder[key]);
}

function fromBase64(text: string): Uint8Array {
  const { Buffer } = globalThis;
  // A copy, since a short Buffer shares its memory with others.
  if (Buffer) return new Uint8Array(Buffer.from(text, "base64"));
  const binary = atob(text.replaceAll("-", "+").replaceAll("_", "/"));
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}
