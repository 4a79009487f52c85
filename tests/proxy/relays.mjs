// The two drivers of the relay behind one interface, with a scripted client and a strict provider.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { Turnlog } from "turnlog";
import { turnlogFetch } from "turnlog/fetch";
import { fileStore } from "turnlog/file";
import { MODELS } from "../support/clients.mjs";
import { temporaryFolder } from "../support/environment.mjs";
import { startProxy } from "../support/host.mjs";
import { startProvider } from "../support/provider/index.mjs";
import { spell } from "./histories.mjs";

export const KEY = "sk-test-0123456789-never-stored";
export const SUMMARY = "Several files were read, and all were in order.";
const SCHEMA = { type: "object", properties: { path: { type: "string" } } };
const READ = { name: "read", description: "Read a file" };

/** For each dialect: its path, and the body around `messages`. */
const REQUESTS = {
  anthropic: ({ messages, model, stream, tools, system }) => [
    "/v1/messages?beta=true",
    { model, max_tokens: 8000, system, messages, stream, tools: tools && [{ ...READ, input_schema: SCHEMA }] },
  ],
  "openai-chat": ({ messages, model, stream, tools, system }) => [
    "/v1/chat/completions",
    {
      model,
      messages: [{ role: "system", content: system }, ...messages],
      stream,
      stream_options: stream && { include_usage: true },
      tools: tools && [{ type: "function", function: { ...READ, parameters: SCHEMA } }],
    },
  ],
  "openai-responses": ({ messages, model, stream, tools, system }) => [
    "/v1/responses",
    {
      model,
      input: [{ role: "developer", content: system }, ...messages],
      store: false,
      stream,
      tools: tools && [{ type: "function", ...READ, parameters: SCHEMA }],
    },
  ],
  gemini: ({ messages, model, stream, tools, system }) => [
    `/v1beta/models/${model}:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`,
    {
      contents: messages,
      systemInstruction: { parts: [{ text: system }] },
      tools: tools && [{ functionDeclarations: [{ ...READ, parametersJsonSchema: SCHEMA }] }],
    },
  ],
};

export const asksForSummary = ({ messages }) => messages?.at(-1).text.includes("Reply with the summary alone.");

/** The client says in a header what the model is to reply. */
const scripted = (request) => (asksForSummary(request) ? SUMMARY : JSON.parse(request.headers["x-reply"]));

/** Each gives `{ fetch(path, init), warnings(), stop() }` for a relay on the store in `folder`. */
const DRIVERS = {
  async proxy(t, { upstream, folder, window, observe }) {
    const args = [...(window ? ["--window", String(window)] : []), ...(observe ? ["--observe"] : [])];
    const proxy = await startProxy(t, { upstream, store: `file:${folder}`, args });
    return {
      fetch: (path, init) => fetch(proxy.url + path, { redirect: "manual", ...init }),
      warnings: () =>
        proxy
          .log()
          .split("\n")
          .filter((line) => line.includes('"event":"relay_')),
      output: proxy.log,
      stop: () => proxy.stop("SIGKILL"),
    };
  },
  fetch(_, { upstream, folder, window, observe }) {
    const events = [];
    const own = turnlogFetch(new Turnlog({ store: fileStore(folder) }), {
      window,
      observe,
      onEvent: (event) => events.push(event),
    });
    return {
      fetch: (path, init) => own(upstream + path, init),
      warnings: () => events.filter(({ type }) => type === "warning").map(({ message }) => message),
      output: () => JSON.stringify(events),
      stop() {},
    };
  },
};

/**
 * Runs `check(world)` through the proxy and through `turnlogFetch`. `options` are the relay's `window` and `observe`,
 * the provider's `limit` in tokens and its `script`, and the client's `dialect`.
 */
export function throughBoth(name, options, check) {
  for (const [driver, start] of Object.entries(DRIVERS)) {
    test(`${driver}: ${name}`, async (t) => {
      const { limit, script = scripted, lenient, dialect = "anthropic", upstream, ...own } = options;
      const provider = await startProvider((request) => script(request, scripted), { window: limit, lenient });
      t.after(provider.close);
      const folder = join(temporaryFolder(), "store");
      const settings = { upstream: (await upstream?.(t)) ?? provider.url, folder, ...own };
      const world = {
        provider,
        folder,
        driver,
        log: new Turnlog({ store: fileStore(folder) }),
        relay: await start(t, settings),
      };
      world.restart = async (changes) => {
        await world.relay.stop();
        world.relay = await start(t, { ...settings, ...changes });
      };
      world.open = (history, reply, how = {}) => open(world.relay, dialect, history, reply, how);
      world.ask = async (...args) => {
        const { response, body } = await world.open(...args);
        const text = await response.text();
        const last = provider.requests.findLast((request) => !asksForSummary(request));
        const thread = response.headers.get("x-turnlog-thread");
        return { status: response.status, text, thread, sent: last, isUnchanged: last?.bytes.toString() === body };
      };
      world.session = (thread) => world.log.open(thread, {}, { create: false });
      world.entries = async (thread) => (await world.log.export(thread)).trim().split("\n").map(JSON.parse);
      world.threads = async () => (await world.log.list()).sessions.map(({ address }) => address.thread).toSorted();
      /** The words of the user and the model in the transcript. */
      world.words = async (thread) => {
        const { rows } = await (await world.session(thread)).transcript({ limit: 10_000 });
        return rows
          .filter(({ kind, role, text }) => kind === "message" && role !== "tool" && text)
          .map(({ text }) => text);
      };
      await check(world, t);
      if (!lenient) assert.deepEqual(provider.breaches, []);
    });
  }
}

async function open(relay, dialect, history, reply, how) {
  const {
    habits,
    headers,
    fields,
    signal,
    stream = true,
    tools = true,
    model = MODELS[dialect],
    system = "Be brief.",
  } = how;
  const messages = spell(dialect, history, habits);
  const [path, own] = REQUESTS[dialect]({
    messages,
    model,
    system,
    stream: stream || undefined,
    tools: tools || undefined,
  });
  // The white space shows whether these very bytes were sent on.
  const body = JSON.stringify({ ...own, ...fields }, null, 1);
  const all = {
    "content-type": "application/json",
    authorization: `Bearer ${KEY}`,
    "x-reply": JSON.stringify(reply),
    ...headers,
  };
  return { body, response: await relay.fetch(path, { method: "POST", headers: all, body, signal }) };
}

/** Asks for each reply of `history` from the index `from` on, with all that comes before it. Gives each outcome. */
export async function play(world, history, how, from = 0) {
  const outcomes = [];
  for (const [at, said] of history.entries()) {
    if (at < from || !said.calls) continue;
    outcomes.push(await world.ask(history.slice(0, at), said, how));
    assert.equal(outcomes.at(-1).status, 200, outcomes.at(-1).text);
  }
  return outcomes;
}
