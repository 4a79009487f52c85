// Hosts that refuse by a rule of their own, and the things that a history can hold to offend them.
// Messages are written as Chat Completions has them, whichever dialect the session speaks.
import assert from "node:assert/strict";
import { memoryStore, Turnlog } from "turnlog";
import { assistant, bodyOf, user } from "./sessions.mjs";

export const CHAT = { dialect: "openai-chat", model: "house-model", window: 100_000, maxOutput: 1000 };

const ANSWERS = {
  "openai-chat": { choices: [{ message: assistant("OK"), finish_reason: "stop" }] },
  anthropic: { type: "message", role: "assistant", content: [{ type: "text", text: "OK" }], stop_reason: "end_turn" },
  "openai-responses": {
    status: "completed",
    output: [{ type: "message", role: "assistant", content: [{ type: "output_text", text: "OK" }] }],
  },
  "bedrock-converse": { output: { message: { role: "assistant", content: [{ text: "OK" }] } }, stopReason: "end_turn" },
  gemini: { candidates: [{ content: { role: "model", parts: [{ text: "OK" }] }, finishReason: "STOP" }] },
};

/** The header of a PNG of 64 by 64 pixels. */
export const PNG = "iVBORw0KGgoAAAANSUhEUgAAAEAAAABA" + "AAAA".repeat(256);
export const picture = (url = `data:image/png;base64,${PNG}`) =>
  user([
    { type: "text", text: "Look." },
    { type: "image_url", image_url: { url } },
  ]);
export const exchange = (id, more) => [
  user("List them."),
  {
    ...assistant(null),
    tool_calls: [{ id, type: "function", function: { name: "list", arguments: "{}" } }],
    ...more,
  },
  { role: "tool", tool_call_id: id, content: "Two files." },
];
export const prose = (turns) =>
  Array.from({ length: turns }, (_, at) => [
    user(`Step ${at}. ${"The parser returns a wrong offset. ".repeat(4)}`),
    assistant(`Done ${at}. ${"It now ends where the input ends. ".repeat(16)}`),
  ]).flat();

/**
 * A model function whose `refuse(body, request)` gives `[status, error]` or nothing. `turns` lists the requests of the
 * conversation, and `refusals` counts those of any purpose that it refused.
 */
export function hostThat(refuse) {
  const host = (request) => {
    const [status, body] = refuse(bodyOf(request), request) || [200, ANSWERS[request.dialect]];
    if (request.purpose === "turn") host.turns.push(request);
    if (body !== ANSWERS[request.dialect]) host.refusals++;
    return typeof body === "string" ? new Response(body, { status }) : Response.json(body, { status });
  };
  return Object.assign(host, { turns: [], refusals: 0 });
}

/** A session that holds `history`, and `reopen()` for another handle on it. */
export async function sessionWith(history, settings) {
  const log = new Turnlog({ store: memoryStore() });
  const session = await log.open("thread", { ...CHAT, ...settings });
  if (history.length > 0) await session.append(history, { dialect: "openai-chat" });
  return { session, log, reopen: () => log.open("thread") };
}

/** What `send` does, by `prepare`, `appendResponse` and `recover`. Each call is made on the handle that `open` gives. */
export async function sendByHand(open, host, options) {
  for (let attempt = 0; attempt < 8; attempt++) {
    const request = await (await open()).prepare(attempt === 0 ? options : {});
    const response = host(request);
    const append = async () => (await open()).appendResponse(await response.json(), { request });
    const outcome = response.ok ? await append().catch((error) => error) : response;
    if ("stop" in outcome) return outcome;
    const { retry, kind } = await (await open()).recover(outcome, { request });
    if (!retry) throw Object.assign(new Error(`Refused: ${kind}`), { code: "provider_error" });
  }
  assert.fail("`recover` never gives up");
}

export const learntBy = async (session) => (await session.remedies()).remedies.map(({ body }) => body);

/** The entries that only a remedy that worked may add. */
export async function rewritesOf(session) {
  const { entries } = await session.entries({ limit: 10_000 });
  return entries.map(({ type }) => type).filter((type) => ["remedy", "compaction", "mask"].includes(type));
}
