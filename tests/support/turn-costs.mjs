// What one turn costs in round trips, in a session that is opened for it. Each measure gives the list of them.
import { memoryStore, Turnlog } from "turnlog";
import { postgresStore } from "turnlog/postgres";
import { importInProject } from "../adapters/support.mjs";
import { requireEngine, startPostgres } from "./engines.mjs";
import { startServer } from "./host.mjs";
import { startProvider } from "./provider/index.mjs";
import { CLAUDE, filler, response, toolUse, watchedStore } from "./sessions.mjs";

const EARLIER_TURNS = 20;
const TOOL = { name: "weather", description: "Tells the weather.", parameters: { type: "object" } };

/** The session has a pinned message and a compaction, so that not all that a request needs lies at the end of its log. */
export async function storeCalls({ tool = false, store = memoryStore() } = {}) {
  const calls = [];
  const log = new Turnlog({ store: watchedStore((name) => void calls.push(name), store) });
  const settings = { ...CLAUDE, tools: [{ ...TOOL, run: () => "Sunny." }], compaction: { keepTokens: 500 } };
  const first = await log.open("thread", { ...settings, summarize: () => "They talked." });
  await first.pin((await first.append({ role: "user", content: "Answer in verse." })).seq);
  await first.append(filler(EARLIER_TURNS));
  await first.compact();
  await first.close();

  for (const turn of [1, 2]) {
    calls.length = 0;
    const session = await log.open("thread", settings);
    const reply = response(tool ? [toolUse(`call-${turn}`, TOOL.name)] : "It is.");
    const step = await session.send(() => reply, { say: "Is it sunny?" });
    if (tool) {
      await session.runTools(step.calls);
      await session.send(() => response("It is."));
    }
    await session.close();
  }
  return calls;
}

/** The route of docs/frameworks.md, on Postgres. */
export async function chatQueries(earlierTurns = EARLIER_TURNS) {
  const modules = { ai: "ai", anthropic: "@ai-sdk/anthropic", turnlog: "turnlog", adapter: "turnlog/ai-sdk" };
  const { ai, anthropic, turnlog, adapter } = await importInProject(modules, 7);
  const [postgres, provider] = [await startPostgres(), await startProvider(() => ({ text: "A heron." }))];
  const [pool, queries] = [new (requireEngine("pg").Pool)({ connectionString: await postgres.database() }), []];
  const query = (sql, parameters) => queries.push(sql) && pool.query(sql, parameters);
  const log = new turnlog.Turnlog({ store: postgresStore({ query }) });
  const model = anthropic.createAnthropic({ apiKey: "test", baseURL: `${provider.url}/v1` })(CLAUDE.model);
  try {
    for (const list = []; list.length <= 2 * earlierTurns;) {
      queries.length = 0;
      list.push({ id: ai.generateId(), role: "user", parts: [{ type: "text", text: "What stands in the river?" }] });
      const session = await log.open("chat", { dialect: "ai-sdk" });
      const { messages } = await adapter.syncUIMessages(session, list, { trigger: "submit-message" });
      const onFinish = ({ responseMessage }) =>
        list.push(responseMessage) && adapter.saveUIMessage(session, responseMessage);
      await ai
        .streamText({ model, messages, ...adapter.hooks(session) })
        .toUIMessageStreamResponse({ originalMessages: [...list], generateMessageId: ai.generateId, onFinish })
        .text();
    }
    return queries;
  } finally {
    await pool.end();
    await Promise.all([provider.close(), postgres.stop()]);
  }
}

/** From one response of the model's to the next. The call is admitted before it runs. */
export async function httpRequests() {
  const [server, routes] = [await startServer(), []];
  const post = (route, body) => routes.push(route) && server.call(`POST /v1/sessions/thread/${route}`, body);
  try {
    await server.call("PUT /v1/sessions/thread", { settings: { ...CLAUDE, tools: [TOOL] } });
    const { basis } = await server.call("POST /v1/sessions/thread/prepare", { say: "Is it sunny?" });
    const step = await post("append-response", { response: response([toolUse("a", TOOL.name)]), basis, admit: true });
    const allowed = step.calls.filter((_, at) => step.admissions[at].decision === "allow");
    const { body } = await post("prepare", { results: allowed.map(({ id }) => ({ callId: id, content: "Sunny." })) });
    if (!JSON.stringify(body.messages.at(-1)).includes("Sunny.")) throw new Error("The next request lacks the result.");
    return routes;
  } finally {
    await server.stop("SIGTERM");
  }
}

export const TURN_COSTS = {
  "Store calls for a turn that opens, asks and closes": () => storeCalls(),
  "The same with one tool step": () => storeCalls({ tool: true }),
  "SQL queries for a turn of the `useChat` route": () => chatQueries(),
  "HTTP round trips for a step with one tool call": httpRequests,
};
