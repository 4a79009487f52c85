// A real agent reads a project step by step: agent → recording relay → proxy → strict provider.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer, request as httpRequest } from "node:http";
import { join } from "node:path";
import { commandLine, startProxy } from "../support/host.mjs";
import { setUp } from "../support/programs.mjs";
import { startProvider } from "../support/provider/index.mjs";
import { asksForSummary } from "./relays.mjs";

const BIRDS = "heron wren jackdaw robin swift curlew dunnock teal siskin rook plover linnet kestrel".split(" ");
const WORDS = "over under near the pond hedge roof barn at dawn dusk sang fed flew nested with two three".split(" ");
const NOTE_WORDS = 450;
const PAGE_LINES = 70;

export const range = (first, last) => Array.from({ length: last - first + 1 }, (_, index) => first + index);
export const RULES = range(1, 120).map((rule) => `Rule ${rule}: never ring a ${BIRDS[rule % BIRDS.length]}.`);
export const TASKS = ["Read every page of the survey and count the curlews.", "Now read the appendix for kestrels."];

/** The same for the same seed. It does not repeat itself, which Gemini CLI would take for a loop. */
function prose(seed, length) {
  const words = [...BIRDS, ...WORDS];
  let state = seed * 7919;
  return range(1, length)
    .map(() => words[(state = (state * 48_271) % 2_147_483_647) % words.length])
    .join(" ");
}

const pageName = (step) => `page-${step}.txt`;
const page = (step) =>
  [`Sightings-${step}.`, ...range(1, PAGE_LINES).map((line) => prose(step * 100 + line, 12))].join("\n");

/** The steps that a text names in a reply's words, in a call, and in a result. */
export const stepsIn = {
  note: (text) => numbers(text, /Note-(\d+)\./g),
  call: (text) => numbers(text, /page-(\d+)\.txt/g),
  result: (text) => numbers(text, /Sightings-(\d+)\./g),
};
const numbers = (text, pattern) => [...text.matchAll(pattern)].map((match) => Number(match[1]));

/** Whose request it is: the proxy's for a summary, the agent's on the side, or a step of the conversation. */
function kindOf(program, request) {
  if (asksForSummary(request)) return "summary";
  return program.asksForSummary(request) ? "side" : "step";
}

/** Gemini CLI's check for a loop wants JSON. Any other side request is for a title or a summary. */
function sideReply(program, { body }) {
  if (!body.generationConfig?.responseJsonSchema) return program.summary?.("A bird survey.") ?? "A bird survey.";
  return JSON.stringify({ unproductive_state_analysis: "It makes progress.", unproductive_state_confidence: 0 });
}

/**
 * Two steps in five are a bare call. Gemini CLI's check for a loop cuts the history at those steps, and is itself
 * malformed, with or without a proxy, if the reply at a cut has words too.
 */
export const hasNote = (step) => step % 5 !== 0 && step % 5 !== 4;

/** Masks cannot take out the reply's own words, so those are long enough to call for compactions too. */
function stepReply(step, call) {
  const reasoning = `**Plan**\nOn to number ${step}.`;
  const text = hasNote(step) ? `Note-${step}. ${prose(step, NOTE_WORDS)}` : "";
  return { reasoning, reasoningContent: reasoning, text, phase: "commentary", calls: [call] };
}

/** Keeps each request as the agent sent it. `before` is awaited before one is passed on. */
async function startRelay(t, target, before) {
  const requests = [];
  const server = createServer(async (incoming, outgoing) => {
    const { method, url: path, headers } = incoming;
    const request = { path, headers, bytes: Buffer.concat(await incoming.toArray()) };
    requests.push(request);
    await before();
    const options = { method, path, headers: { ...headers, host: new URL(target).host }, agent: false };
    const onward = httpRequest(target, options, (response) => {
      Object.assign(request, { status: response.statusCode, thread: response.headers["x-turnlog-thread"] });
      response.on("error", () => outgoing.destroy()).pipe(outgoing.writeHead(response.statusCode, response.headers));
    });
    onward.on("error", () => outgoing.destroy()).end(request.bytes);
    // Some agents hang up as soon as they have the last event, and the proxy must see that.
    outgoing.on("close", () => onward.destroy());
  });
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

/**
 * `turns` is the number of tool steps in each turn. `restarts` gives, for a step, the signal that ends the proxy
 * after it. At the step `fullAt` the provider reports a count of tokens that makes the agent itself compact.
 *
 * Gives what the agent `sent`, what the provider `received` (each with its `kind`), and the store's `sessions`.
 */
export async function runAgent(t, program, { window, turns, restarts = {}, fullAt }) {
  let [step, lastStep] = [0, 0];
  const provider = await startProvider(answer, { window });
  t.after(provider.close);
  function answer(request) {
    const kind = kindOf(program, request);
    if (kind === "summary") return `The survey is being read. ${prose(step, 80)}`;
    if (kind === "side") return sideReply(program, request);
    if (step === lastStep) return { text: `Finished-${step}.`, phase: "final_answer" };
    step++;
    const reply = stepReply(step, program.reads(pageName(step), agent.project));
    return { ...reply, inputTokens: step === fullAt ? program.usedUp : undefined };
  }

  const options = { upstream: provider.url, args: ["--window", String(window)] };
  const proxies = [await startProxy(t, options)];
  const { url, store } = proxies[0];
  const signals = new Map(Object.entries(restarts));
  const relay = await startRelay(t, url, async () => {
    const signal = signals.get(String(step));
    if (!signals.delete(String(step))) return;
    await proxies.at(-1).stop(signal);
    proxies.push(await startProxy(t, { ...options, store, listen: new URL(url).host }));
  });

  const steps = range(1, turns[0] + turns[1]);
  const files = Object.fromEntries(steps.map((each) => [pageName(each), page(each)]));
  files[program.rulesFile] = RULES.map((rule) => `- ${rule}\n`).join("");
  const agent = setUp(program, { url: relay.url, files });
  const log = () => proxies.map((proxy) => proxy.log()).join("");
  for (const [turn, count] of turns.entries()) {
    lastStep += count;
    await agent.ask(TASKS[turn], turn > 0 ? "resume" : undefined).catch((error) => {
      throw new Error(`${error.message}\n${provider.breaches.join("\n")}\n${log().slice(-2000)}`);
    });
    // Work changes the folder, whose listing Gemini CLI puts in the first message again when it resumes.
    writeFileSync(join(agent.project, `tally-${turn}.txt`), "Four curlews.");
  }
  await proxies.at(-1).stop("SIGTERM");

  return {
    steps,
    turns,
    fullAt,
    store,
    project: agent.project,
    log: log(),
    sent: relay.requests,
    received: provider.requests.map((request) => ({ ...request, kind: request.messages && kindOf(program, request) })),
    sessions: await sessionsIn(store),
  };
}

async function sessionsIn(store) {
  const turnlog = commandLine(store);
  const sessions = [];
  for (const { address } of (await turnlog.json(["ls"])).sessions) {
    const { thread } = address;
    const lines = (await turnlog.text(["export", thread])).trimEnd().split("\n");
    sessions.push({ thread, entries: lines.map((line) => JSON.parse(line)) });
  }
  return sessions;
}
