// A model provider on loopback that speaks five dialects, whole and streamed, and refuses what the real ones would.
import { once } from "node:events";
import { createServer } from "node:http";
import { anthropic } from "./anthropic.mjs";
import { bedrock } from "./bedrock.mjs";
import { chat } from "./chat.mjs";
import { countTokens } from "./common.mjs";
import { gemini } from "./gemini.mjs";
import { responses } from "./responses.mjs";
import { breachesOf } from "./rules.mjs";

export { breachesOf, messagesOf } from "./rules.mjs";

const APIS = [anthropic, chat, responses, gemini, bedrock];
export const HTTP_DIALECTS = APIS.map((api) => api.dialect);

/**
 * `script` is a list of replies, given in order, or a function, sync or async, from a request to its reply.
 *
 * A request is `{ dialect, path, headers, bytes, body, stream, tokens, messages, refused?, counted? }`, where each
 * message is `{ role, text, calls: [{ id, name, input }], results: [{ id, text }] }` whatever the dialect.
 *
 * A reply is text, `{ error: { status, message, headers? } }`, or `{ text?, reasoning?, calls?: [{ name, input }],
 * cutOff?, fault? }`. `cutOff` reports the output limit. `fault` spoils a stream after its text: "error" sends an
 * error event, "drop" breaks the connection, "hang" sends nothing more. With `hold`, a promise, a stream waits for it
 * before its last piece of text. With `linger`, it stays open for so many milliseconds after its last event.
 *
 * A prompt above `window` tokens, or a body above `bodyBytesMax`, is refused in the provider's own words, or in
 * `provider.overflowWords`.
 * `breaches` collects every other refusal: a test should find it empty. A `lenient` provider answers all the same.
 * A reply may also state its own `inputTokens`; in a Chat stream, `reasoningContent`; and on Responses,
 * `reasoningTokens`, a `compaction` to encrypt, its text's `phase`, and a call's `namespace` or `freeText`.
 */
export async function startProvider(script = () => "OK.", { window = Infinity, bodyBytesMax = 32e6, lenient } = {}) {
  const replies = typeof script === "function" ? undefined : [...script];
  const provider = { requests: [], breaches: [], openStreams: 0, window, bodyBytesMax, lenient };
  const server = createServer((incoming, outgoing) =>
    serve(provider, replies ? () => replies.shift() : script, incoming, outgoing).catch((error) => {
      provider.breaches.push(`the provider failed: ${error.stack}`);
      outgoing.destroy();
    }),
  );
  // On a busy machine, closing an idle connection races with the client's next request on it.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  provider.url = `http://127.0.0.1:${server.address().port}`;
  provider.close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  return provider;
}

async function serve(provider, script, incoming, outgoing) {
  const chunks = await incoming.toArray().catch(() => undefined);
  // The client died while it was sending.
  if (!chunks) return;
  const bytes = Buffer.concat(chunks);
  const { url: path, headers } = incoming;
  const api = APIS.find((candidate) => candidate.path.test(path));
  const request = { dialect: api?.dialect, path, headers, bytes };
  provider.requests.push(request);
  const refuse = ({ status, message, code, headers }) => {
    request.refused = message;
    sendJson(outgoing, status, (api ?? chat).error(status, message, code), {
      ...api?.errorHeaders?.(status),
      ...headers,
    });
  };

  if (bytes.length > provider.bodyBytesMax) return refuse({ status: 413, message: "Request exceeds the maximum size" });
  const breaches = api && incoming.method === "POST" ? judge(api, request, bytes) : [`no endpoint ${path}`];
  provider.breaches.push(...breaches);
  if (breaches.length > 0 && !(provider.lenient && request.body))
    return refuse({ status: 400, message: breaches.join("; ") });
  if (request.tokens > provider.window && request.stream && provider.overflowsInStream)
    return refuseInStream(outgoing, api, request, api.overflow(request.tokens, provider.window));
  if (request.tokens > provider.window && provider.overflowWords)
    return refuse({ status: 400, message: provider.overflowWords });
  if (request.tokens > provider.window)
    return refuse({ status: 400, ...api.overflow(request.tokens, provider.window) });

  const scripted = await script(request);
  if (scripted === undefined) throw new Error("the script has no more replies");
  if (scripted.error) return refuse(scripted.error);
  const reply = complete(scripted, request, provider.requests.indexOf(request) + 1);
  request.counted = { input: reply.inputTokens, output: reply.outputTokens };
  if (!request.stream) return sendJson(outgoing, 200, api.response(reply));
  provider.openStreams++;
  outgoing.on("close", () => provider.openStreams--);
  await sendEvents(outgoing, api, reply, request);
}

function judge(api, request, bytes) {
  try {
    request.body = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
    request.stream = request.body.stream === true || /:streamGenerateContent|converse-stream/.test(request.path);
    request.messages = api.messages(request.body);
    request.tokens = countTokens(request.body);
    return breachesOf(api.dialect, request.body);
  } catch (error) {
    return [`the body is malformed: ${error.message}`];
  }
}

function complete(scripted, request, serial) {
  const { text = "", reasoning, calls = [], ...rest } = typeof scripted === "string" ? { text: scripted } : scripted;
  return {
    ...rest,
    serial,
    model: request.body.model ?? /models?\/([^:/]+)/.exec(request.path)[1],
    text,
    reasoning,
    calls: calls.map((call, index) => ({ id: `call_${serial}_${index}`, input: {}, ...call })),
    inputTokens: rest.inputTokens ?? request.tokens,
    outputTokens: countTokens([text, reasoning, calls]),
  };
}

function sendJson(outgoing, status, body, headers) {
  outgoing.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

function frame(event) {
  const data = typeof event === "string" ? event : JSON.stringify(event);
  return `${event.type ? `event: ${event.type}\n` : ""}data: ${data}\n\n`;
}

/** With `provider.overflowsInStream`. The error comes too late for an SDK that waits a moment in order to throw it. */
async function refuseInStream(outgoing, api, request, { message, code }) {
  request.refused = message;
  const events = [...api.events(complete("", request, 0), request.body)];
  const opening = [events[0], ...(events[0].response ? [{ ...events[0], type: "response.in_progress" }] : [])];
  outgoing.writeHead(200, { "content-type": "text/event-stream" }).write(opening.map(frame).join(""));
  await new Promise((resolve) => setTimeout(resolve, 300));
  const error = api.error(400, message, code);
  outgoing.end(frame(events[0].response ? { type: "error", sequence_number: 2, ...error } : error));
}

async function sendEvents(outgoing, api, reply, request) {
  let events = [...api.events(reply, request.body)];
  if (reply.fault) events = events.slice(0, events.findLastIndex(api.isText) + 1);
  if (reply.fault === "error") events.push(api.streamError("Overloaded"));
  outgoing.writeHead(200, { "content-type": api.streamType ?? "text/event-stream" });
  const lastText = reply.hold && events.findLast(api.isText);
  for (const event of events) {
    if (event === lastText) await reply.hold;
    await new Promise((resolve) => outgoing.write((api.frame ?? frame)(event), resolve));
  }
  if (reply.linger) await new Promise((resolve) => setTimeout(resolve, reply.linger));
  if (reply.fault === "drop") outgoing.socket?.end();
  else if (reply.fault !== "hang") outgoing.end();
}
