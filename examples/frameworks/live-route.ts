import { anthropic } from "@ai-sdk/anthropic";
import { createUIMessageStreamResponse, generateId, streamText } from "ai";
import { Turnlog } from "turnlog";
import { hooks, resumeUIStream, saveUIMessage, syncUIMessages } from "turnlog/ai-sdk";
import { fileStore } from "turnlog/file";

const log = new Turnlog({ store: fileStore(".sessions") });

export async function POST(request: Request) {
  const { id, messages: list, trigger, messageId } = await request.json();
  const session = await log.open(id, { dialect: "ai-sdk" });
  const synced = await syncUIMessages(session, list, { trigger, messageId, live: true });
  if (synced.answering) return resume(id, request.signal);
  if (synced.stale && synced.change === "none") return new Response("Load the chat again.", { status: 409 });

  const model = anthropic("claude-sonnet-4-5");
  const result = streamText({ model, messages: synced.messages, ...hooks(session, { live: true }) });
  // With this, and with no `abortSignal`, the answer outlives the page that asked for it.
  void result.consumeStream();
  return result.toUIMessageStreamResponse({
    originalMessages: list,
    generateMessageId: generateId,
    onFinish: ({ responseMessage }) => saveUIMessage(session, responseMessage),
  });
}

/** For GET /api/chat/:id/stream, which `useChat({ resume: true })` asks when it mounts. */
export async function resume(id: string, signal: AbortSignal) {
  const stream = await resumeUIStream(await log.open(id, { dialect: "ai-sdk" }), { signal });
  return stream ? createUIMessageStreamResponse({ stream }) : new Response(null, { status: 204 });
}
