// Any number of these processes may serve one chat. All that they share is in Postgres.
import { anthropic } from "@ai-sdk/anthropic";
import { serve } from "@hono/node-server";
import { serveStatic } from "@hono/node-server/serve-static";
import { consumeStream, createUIMessageStreamResponse, generateId, streamText, type UIMessage } from "ai";
import { type Context, Hono } from "hono";
import { getCookie, setCookie } from "hono/cookie";
import pg from "pg";
import { Turnlog, TurnlogError } from "turnlog";
import { hooks, loadUIMessages, resumeUIStream, saveUIMessage, syncUIMessages } from "turnlog/ai-sdk";
import { postgresStore } from "turnlog/postgres";
import { retrieve } from "./articles.js";

const [MODEL, FALLBACK] = ["claude-sonnet-4-5", "claude-haiku-4-5"];
const instructions = "You are the support of Heron Bikes. Answer briefly, from the help articles that you are given.";

export type Message = UIMessage<{ model: string }>;
type Posted = { id: string; messages: Message[]; trigger: string; messageId?: string };
export type View = Awaited<ReturnType<typeof view>>;

const log = new Turnlog({ store: postgresStore(new pg.Pool({ connectionString: process.env.DATABASE_URL })) });

/** The cookie stands in for your sign-in. Whatever thread a request names, it is one of that customer's. */
function open(c: Context, thread: string) {
  const customer = getCookie(c, "customer") ?? crypto.randomUUID();
  setCookie(c, "customer", customer, { httpOnly: true, sameSite: "Strict" });
  return log.scope({ tenant: customer }).open(thread, { dialect: "ai-sdk", model: MODEL });
}

async function view(session: Awaited<ReturnType<typeof open>>) {
  const [page, usage] = await Promise.all([loadUIMessages<Message>(session), session.usage()]);
  return { ...page, total: usage.total };
}

/** Whether the model has begun to answer. */
async function begins(parts: AsyncIterable<{ type: string }>) {
  for await (const { type } of parts) if (type !== "start") return type !== "error";
  return false;
}

const app = new Hono();

app.post("/api/chat", async (c) => {
  const { id, messages: list, trigger, messageId } = await c.req.json<Posted>();
  const session = await open(c, id);
  const { messages, change, stale, answering } = await syncUIMessages(session, list, {
    trigger,
    messageId,
    live: true,
  });
  if (change === "none" && (stale || answering)) return c.text("The chat has changed. Load it again.", 409);

  const context = retrieve(list.at(-1));
  const ask = (model: string) => {
    const turnlog = hooks(session, { context, live: true, once: model === FALLBACK });
    // There is no `abortSignal`, so the answer outlives the page that asked for it.
    return {
      model,
      result: streamText({ model: anthropic(model), instructions, messages, maxRetries: 0, ...turnlog }),
    };
  };
  const first = ask(MODEL);
  const { model, result } = (await begins(first.result.fullStream)) ? first : ask(FALLBACK);
  return result.toUIMessageStreamResponse<Message>({
    originalMessages: list,
    generateMessageId: generateId,
    messageMetadata: () => ({ model }),
    onFinish: ({ responseMessage }) => saveUIMessage(session, responseMessage),
    consumeSseStream: consumeStream,
  });
});

app.get("/api/chat/:id", async (c) => c.json(await view(await open(c, c.req.param("id")))));

app.get("/api/chat/:id/stream", async (c) => {
  const stream = await resumeUIStream(await open(c, c.req.param("id")), { signal: c.req.raw.signal });
  return stream ? createUIMessageStreamResponse({ stream }) : c.body(null, 204);
});

app.post("/api/chat/:id/versions/:seq", async (c) => {
  const session = await open(c, c.req.param("id"));
  await session.switchTo(Number(c.req.param("seq")));
  return c.body(null, 204);
});

app.use(serveStatic({ root: "dist/page" }));

app.onError((error, c) => {
  if (error instanceof TurnlogError && /^(invalid|unknown)_/.test(error.code)) return c.text(error.message, 400);
  console.error(error);
  return c.text("Something went wrong. Try again.", 500);
});

serve({ fetch: app.fetch, hostname: "127.0.0.1", port: Number(process.env.PORT ?? 3000) }, ({ port }) =>
  console.log(`http://127.0.0.1:${port}`),
);
