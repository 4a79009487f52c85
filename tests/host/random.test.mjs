// Random sessions through the server: one that keeps its sessions in memory, and one that has no memory for any.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startServer } from "../support/host.mjs";
import { assertReached, compareHandles } from "../support/random-sessions.mjs";

const SEEDS = Number(process.env.TURNLOG_SEEDS ?? 8);
/** The server calls no model and runs no tool. */
const OPTIONS = { steps: 30, lacks: ["send", "runTools"] };
const ROUTES = {
  inboxPost: "POST /inbox",
  inboxDeliver: "POST /inbox/deliver",
  pending: "GET /pending",
  transcript: "GET /transcript",
  stats: "GET ",
};

function sessionOn(server, workspace, thread, onCall = () => {}) {
  const path = (below) => `/v1/sessions/${thread}${below}?workspace=${workspace}`;
  async function call(name, args) {
    const route = ROUTES[name] ?? `POST /${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
    const [method, below] = route.split(" ");
    const [query, body] = method === "GET" ? [`&${new URLSearchParams(args)}`] : ["", args];
    const { code, json, text } = await server.send(`${method} ${path(below)}${query}`, body);
    onCall();
    if (code) throw Object.assign(new Error(text), { code });
    // Only the server that admitted a call knows that it runs.
    if (name === "pending") for (const own of json) own.state = own.state.replace("running", "interrupted");
    return name === "prepare" ? { ...json, body: bodyIn(text, json) } : json;
  }
  return { call, create: (settings) => server.call(`PUT ${path("")}`, { settings }).then(() => ({ call })) };
}

/** The request's body as the server wrote it. Parsing loses nothing of these, which this makes sure of. */
function bodyIn(text, json) {
  const body = JSON.stringify(json.body);
  assert.ok(text.includes(body));
  return body;
}

async function evictions(server) {
  return Number(/^turnlog_sessions_evicted_total (\d+)/m.exec(await server.call("GET /metrics"))[1]);
}

test("a random session is the same in memory, evicted after each request, and on another server", async (t) => {
  const roomy = await startServer(t);
  const tight = await startServer(t, { store: roomy.store, args: ["--memory-budget-mb", "0"] });
  const seen = new Set();
  let calls = 0;
  for (let seed = 0; seed < SEEDS; seed++) {
    const drivers = {
      warm: sessionOn(roomy, "first", seed).create,
      evicted: sessionOn(tight, "second", seed, () => calls++).create,
      cold: () => sessionOn(tight, "first", seed, () => calls++),
    };
    await compareHandles(seed, OPTIONS, drivers, seen);
  }
  assertReached(seen);
  assert.equal(await evictions(roomy), 0);
  assert.ok((await evictions(tight)) >= calls, "a session has stayed in memory");
});
