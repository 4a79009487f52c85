// The client is the SDK's own chat class, which useChat wraps, and the server is the route of docs/frameworks.md.
import { setUp } from "./ai-sdk.mjs";
import { outline } from "./support.mjs";

export async function setUpChat(t, version, script, { saves = true, sendsLast = false, ...rest } = {}) {
  const app = await setUp(t, version, script, rest);
  const { ai } = app;
  const outcomes = [];
  const bodies = [];
  async function route(_, { body }) {
    bodies.push(body);
    const { messages: list, trigger, messageId } = JSON.parse(body);
    const session = await app.open();
    const sent = sendsLast ? list.slice(-1) : list;
    const { messages, change, stale } = await app.syncUIMessages(session, sent, { trigger, messageId });
    outcomes.push(stale ? `stale, ${change}` : change);
    if (change === "none" && stale) return new Response("Load the chat again.", { status: 409 });
    const result = ai.streamText(await app.options({ messages, onError() {}, ...app.hooks(session) }));
    const execute = ({ writer }) => {
      writer.write({ type: "data-note", id: "n", data: { seen: true } });
      writer.merge(result.toUIMessageStream({ messageMetadata: () => ({ by: "server" }) }));
    };
    const onFinish = ({ responseMessage }) => app.saveUIMessage(session, responseMessage);
    if (!saves) return result.toUIMessageStreamResponse({ messageMetadata: () => ({ by: "server" }) });
    const stream = ai.createUIMessageStream({ execute, originalMessages: list, onFinish });
    return ai.createUIMessageStreamResponse({ stream });
  }
  const load = async (options) => (await app.loadUIMessages(await app.open(), options)).messages;
  /** A browser tab that has just loaded the chat. */
  async function newTab() {
    const state = {
      status: "ready",
      messages: await load(),
      pushMessage: (message) => (state.messages = [...state.messages, message]),
      popMessage: () => (state.messages = state.messages.slice(0, -1)),
      replaceMessage: (at, message) => (state.messages = state.messages.with(at, structuredClone(message))),
      snapshot: structuredClone,
    };
    return new ai.AbstractChat({ state, transport: new ai.DefaultChatTransport({ fetch: route }) });
  }
  const texts = async () => (await load()).map(({ parts }) => parts.map(({ text }) => text ?? "").join(""));
  const sent = () => outline(app.provider.requests.findLast(({ body }) => body.tools));
  /** Sends the latest request again, or else `messages`. */
  const post = async (messages) =>
    (await route("", { body: messages ? JSON.stringify({ messages }) : bodies.at(-1) })).text();
  return { ...app, post, chat: await newTab(), newTab, outcomes, load, texts, sent };
}

export const toolParts = (chat) => chat.lastMessage.parts.filter(({ toolCallId }) => toolCallId);
