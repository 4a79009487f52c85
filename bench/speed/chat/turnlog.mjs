// The useChat route of docs/frameworks.md, and a client that sends its whole list, as useChat does.
import { generateId, streamText } from "ai";
import { Turnlog } from "turnlog";
import { hooks, saveUIMessage, syncUIMessages } from "turnlog/ai-sdk";
import { postgresStore } from "turnlog/postgres";
import { instantModel } from "./model.mjs";

function replyIn(events) {
  const chunks = [...events.matchAll(/^data: (\{.*)$/gm)].map(([, json]) => JSON.parse(json));
  const text = chunks.map((chunk) => chunk.delta ?? "").join("");
  const parts = [{ type: "step-start" }, { type: "text", text, state: "done" }];
  return { text, message: { id: chunks[0].messageId, role: "assistant", parts } };
}

export function serve(pool, answer) {
  const log = new Turnlog({ store: postgresStore(pool) });
  const model = instantModel(answer);
  const lists = new Map();

  async function POST(request) {
    const { id, messages: list, trigger, messageId } = await request.json();
    const session = await log.open(id, { dialect: "ai-sdk" });
    const { messages, change, stale } = await syncUIMessages(session, list, { trigger, messageId });
    if (stale && change === "none") return new Response("The chat has changed. Load it again.", { status: 409 });

    return streamText({ model, messages, abortSignal: request.signal, ...hooks(session) }).toUIMessageStreamResponse({
      originalMessages: list,
      generateMessageId: generateId,
      onFinish: ({ responseMessage }) => saveUIMessage(session, responseMessage),
    });
  }

  return async (id, question) => {
    const asked = { id: generateId(), role: "user", parts: [{ type: "text", text: question }] };
    const messages = [...(lists.get(id) ?? []), asked];
    const body = JSON.stringify({ id, messages, trigger: "submit-message" });
    const response = await POST(new Request("http://127.0.0.1/api/chat", { method: "POST", body }));
    const { text, message } = replyIn(await response.text());
    lists.set(id, [...messages, message]);
    return text;
  };
}
