// The routes of a live chat, as a process of its own. It runs in a project that has the AI SDK, and prints its port.
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { Readable } from "node:stream";
import { createAnthropic } from "@ai-sdk/anthropic";
import * as ai from "ai";
import { Turnlog } from "turnlog";
import { hooks, loadUIMessages, resumeUIStream, saveUIMessage, syncUIMessages } from "turnlog/ai-sdk";
import { fileStore } from "turnlog/file";
import { postgresStore } from "turnlog/postgres";
import { z } from "zod";

const { store: place, pg, skewMs = 0 } = JSON.parse(process.argv[2]);
const now = Date.now;
Date.now = () => now() + skewMs;
globalThis.AI_SDK_LOG_WARNINGS = false;
const store = pg
  ? postgresStore(new (createRequire(import.meta.url)(pg).Pool)({ connectionString: place }))
  : fileStore(place);
const log = new Turnlog({ store });

async function route(method, url, body) {
  const session = await log.open(url.searchParams.get("chat"), { dialect: "ai-sdk" });
  if (url.pathname === "/history") return Response.json((await loadUIMessages(session)).messages);
  if (method === "GET") {
    const stream = await resumeUIStream(session, { messageId: url.searchParams.get("messageId") });
    return stream ? ai.createUIMessageStreamResponse({ stream }) : new Response(null, { status: 204 });
  }
  const { messages: list, trigger, messageId, modelUrl, reserves = true, steps = 9, maxRetries = 0 } = JSON.parse(body);
  const { messages, answering } = await syncUIMessages(session, list, { trigger, messageId, live: reserves });
  if (answering) return new Response("answering", { status: 409 });
  const inputSchema = z.object({});
  // The test ends this tool as it does an answer.
  const execute = async () => (await fetch(modelUrl, { method: "POST" })).text().then(() => "sunny");
  const result = ai.streamText({
    model: createAnthropic({ apiKey: "test", baseURL: modelUrl })("claude-sonnet-4-5"),
    tools: {
      weather: ai.tool({ inputSchema, execute }),
      pay: ai.tool({ inputSchema, needsApproval: true, execute }),
    },
    messages,
    maxRetries,
    stopWhen: ai.stepCountIs(steps),
    onError() {},
    ...hooks(session, { live: true }),
  });
  void result.consumeStream();
  return result.toUIMessageStreamResponse({
    originalMessages: list,
    generateMessageId: ai.generateId,
    onFinish: ({ responseMessage }) => saveUIMessage(session, responseMessage),
  });
}

const server = createServer(async (incoming, outgoing) => {
  const body = Buffer.concat(await incoming.toArray()).toString();
  const response = await route(incoming.method, new URL(incoming.url, "http://127.0.0.1"), body);
  outgoing.writeHead(response.status, Object.fromEntries(response.headers)).flushHeaders();
  const source = response.body ? Readable.fromWeb(response.body) : Readable.from([]);
  source.pipe(outgoing).on("close", () => source.destroy());
}).listen(0, "127.0.0.1", () => console.log(server.address().port));
