// Every write over HTTP, sent again under its Idempotency-Key: later, at once, and to another server.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { once } from "node:events";
import { join } from "node:path";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { initdb, startPostgres } from "../support/engines.mjs";
import { findProgram, needs, root } from "../support/environment.mjs";
import { startServer } from "../support/host.mjs";
import { run } from "../support/process.mjs";
import { CLAUDE, response, toolLoop, user } from "./conversations.mjs";

const args = ["--quiet", "--tenant", "acme"];
const first = await startServer(null, { args });
const second = await startServer(null, { store: first.store, args });
after(() => Promise.all([first, second].map((server) => server.stop("SIGKILL"))));

const TOOLS = [{ name: "read" }, { name: "pay", needsApproval: true }];
const SETTINGS = { ...CLAUDE, tools: TOOLS };
const TOO_LONG = { status: 400, message: "prompt is too long: 9000 tokens > 8000 maximum" };
const text = (words) => ({ type: "text", text: words });
const use = (name, id = "c1") => ({ type: "tool_use", id, name, input: { path: "a.rs" } });
const keyed = (key) => ({ "idempotency-key": key });

/** A session in a workspace of its own. Routes are written below its path, as "POST /append". */
function newSession(servers = [first, second]) {
  const workspace = randomUUID();
  const at = (path) => `${path}${path.includes("?") ? "&" : "?"}workspace=${workspace}`;
  const full = (route) => at(route.replace(" ", " /v1/sessions/work"));
  const session = {
    at,
    send: (route, body, key, server = servers[0]) => server.send(full(route), body, key && keyed(key)),
    call: (route, body, server = servers[0]) => server.call(full(route), body),
    post: (below, body) => session.call(`POST /${below}`, body),
    entries: async () => (await session.send("GET /entries?limit=1000")).json.entries ?? [],
    async open(messages = [user("Hello.")]) {
      await session.call("PUT ", { settings: SETTINGS });
      return session.post("append", { messages });
    },
    /** Leaves a call to `name` open. */
    async calls(name) {
      await session.open();
      await session.post("append-response", { response: response(use(name)) });
    },
  };
  return session;
}

/** Makes a session, and gives the body of a write to it. */
const following = (setUp, body) => async (session) => (await setUp(session), body);
const plain = (body) => following((session) => session.open(), body);
const onCall = (name, body) => following((session) => session.calls(name), { callId: "c1", ...body });
const answering = (body) => async (session) => {
  await session.open(toolLoop(8).slice(0, -3));
  return { ...body, basis: (await session.post("prepare")).basis };
};
const onMessage = (body) => async (session) => ({ target: (await session.open()).seq, ...body });
const RESULT = { subagent: "helper", text: "Found it." };

/** For each operation that writes, its cases. Those that are `idle` write nothing at first, but would later. */
const WRITES = {
  open: {
    creating: async () => ({ settings: SETTINGS }),
    changing: plain({ settings: { window: 50_000 } }),
    idle: plain({ settings: CLAUDE }),
  },
  configure: { changing: plain({ settings: { window: 50_000 } }), idle: plain({ settings: CLAUDE }) },
  append: {
    list: plain({ messages: [user("One."), user("Two.")] }),
    "over a duplicate": plain({ messages: user("Hello."), meta: 1, dropTrailingDuplicate: true }),
    idle: plain({ messages: user("Hello."), dropTrailingDuplicate: true }),
  },
  sync: {
    appending: plain({ messages: [user("Hello."), user("Two.")] }),
    rewinding: plain({ messages: [user("Goodbye.")] }),
    replacing: following((session) => session.open(toolLoop(3)), { messages: [user("A summary of three steps.")] }),
    idle: plain({ messages: [user("Hello.")] }),
  },
  prepare: {
    saying: plain({ say: "And now?", maxOutput: 500 }),
    compacting: following((session) => session.open(toolLoop(40)), { say: "And now?", window: 6000, maxOutput: 500 }),
    idle: plain({ context: "It is Monday." }),
  },
  appendResponse: {
    calling: answering({ response: response(text("I will look."), use("read", "c9")) }),
    "with no basis": plain({ response: response(text("Hi.")) }),
    "that ended in an unknown way": answering({ response: { ...response(text("Half")), stop_reason: "melted" } }),
  },
  recover: { remedying: answering({ error: TOO_LONG }), idle: answering({ error: { status: 429, message: "Wait." } }) },
  unlearn: {
    undoing: async (session) => (await session.post("recover", await answering({ error: TOO_LONG })(session)), {}),
    idle: plain({}),
  },
  compact: { compacting: following((session) => session.open(toolLoop(20)), {}), idle: plain({}) },
  endTurn: {
    ending: plain({ status: "cancelled" }),
    idle: following((session) => session.open(toolLoop(1)), {}),
  },
  admit: {
    allowing: onCall("read"),
    asking: onCall("pay"),
    refusing: onCall("invented"),
    idle: async (session) => (
      await session.calls("pay"),
      await session.post("admit", { callId: "c1" }),
      { callId: "c1" }
    ),
  },
  approve: { approving: onCall("pay") },
  deny: { denying: onCall("pay", { reason: "Too much." }) },
  appendToolResult: { answering: onCall("read", { content: "fn main() {}" }) },
  inboxPost: { posting: plain(RESULT) },
  inboxDeliver: {
    delivering: async (session) => (await session.open(), await session.post("inbox", RESULT), {}),
    idle: plain({}),
  },
  setTitle: { setting: plain({ title: "Work" }) },
  setMeta: { setting: plain({ meta: { team: "a" } }) },
  fork: { copying: plain({ address: "copy" }) },
  rewind: {
    undoing: async (session) => ({ to: (await session.open(toolLoop(2))).seq - 4 }),
    idle: async (session) => ({ to: (await session.open()).seq }),
  },
  switchTo: {
    async returning(session) {
      const { seq } = await session.open(toolLoop(1));
      await session.post("rewind", { to: seq - 1 });
      await session.post("append-response", { response: response(text("Another answer.")) });
      return { seq };
    },
  },
  pin: { pinning: onMessage() },
  unpin: {
    unpinning: async (session) => {
      const body = await onMessage()(session);
      return (await session.post("pin", body), body);
    },
    idle: onMessage(),
  },
  amend: { adding: onMessage({ append: " Again." }) },
  appendCustom: { storing: plain({ name: "note", data: 1 }) },
  import: { creating: async () => toolLoop(2) },
  redact: { erasing: plain({ text: "Hello." }), idle: plain({ text: "Something else." }) },
  redactAll: { erasing: plain({ text: "Hello." }), idle: plain({ text: "Something else." }) },
  prune: { deleting: async (session) => (await session.open(), await sleep(5), { olderThan: Date.now() }) },
  deleteAll: { deleting: plain({}) },
  delete: { deleting: plain(undefined) },
};

/** These leave no log, so only the server that answered knows their answer. */
const WITHOUT_RECEIPT = ["delete", "deleteAll", "prune", "redactAll"];

const { paths } = await first.call("GET /openapi.json");
const operations = Object.entries(paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({ ...operation, path, method: method.toUpperCase() })),
);
const writes = operations.filter(({ method }) => method !== "GET");

/** What the report says of the prefix is about the last request of the server that answers. */
function comparable({ status, text: whole, json }) {
  assert.equal(status, 200, whole);
  return json.report ? { ...json, report: { ...json.report, prefix: undefined } } : json;
}

/** Gives every kind of write something to act on again. */
async function goOn(session) {
  await session.call("PUT ", { settings: { ...SETTINGS, model: "claude-opus-4-1", window: 90_000 } }, second);
  const { seq } = await session.post("append", { messages: toolLoop(12) });
  const { basis } = await session.post("prepare", { say: "Something else." });
  await session.post("recover", { error: { ...TOO_LONG, message: TOO_LONG.message.replace("8000", "7000") }, basis });
  await session.post("append-response", { response: response(use("read", "c1")), basis });
  await session.post("inbox", { ...RESULT, text: "More." });
  await session.post("pin", { target: seq });
}

test("every route that writes takes a key, and has its cases here", () => {
  assert.deepEqual(writes.map(({ operationId }) => operationId).toSorted(), Object.keys(WRITES).toSorted());
  for (const { method, parameters } of operations) {
    assert.equal(
      parameters.some(({ name }) => name === "Idempotency-Key"),
      method !== "GET",
    );
  }
});

for (const { operationId, method, path } of writes) {
  const hasReceipt = !WITHOUT_RECEIPT.includes(operationId);
  const others = hasReceipt ? [first, second] : [first];
  for (const [name, setUp] of Object.entries(WRITES[operationId] ?? {})) {
    test(`${operationId}, ${name}: all attempts have one effect and one answer`, async () => {
      const attempts = async () => {
        const session = newSession();
        const [route, body] = [session.at(`${method} ${path.replace("{thread}", "work")}`), await setUp(session)];
        const given = body?.address ? { address: { thread: body.address, workspace: randomUUID() } } : body;
        return [session, (server) => server.send(route, given, keyed("the key"))];
      };
      const [session, attempt] = await attempts();
      const before = (await session.entries()).length;
      const answer = comparable(await attempt(first));
      const written = await session.entries();
      if (name === "idle" && hasReceipt)
        assert.deepEqual(
          written.slice(before).map(({ type }) => type),
          ["receipt"],
        );

      for (const step of [() => {}, goOn]) {
        await step(session);
        const entries = await session.entries();
        for (const server of others) assert.deepEqual(comparable(await attempt(server)), answer);
        assert.deepEqual(await session.entries(), entries);
      }
      if (hasReceipt) {
        const another = await session.send("POST /append-custom", { name: "other" }, "the key", second);
        assert.deepEqual([another.status, another.code], [409, "id_conflict"]);
      }

      // An import that meets another writer asks to be sent again.
      const [racing, race] = await attempts();
      const settled = (server) => race(server).then((sent) => (sent.status === 503 ? settled(server) : sent));
      const answers = (await Promise.all([...others, ...others].map(settled))).map(comparable);
      if (operationId !== "import") for (const other of answers) assert.deepEqual(other, answers[0]);
      const types = (entries) => entries.map(({ type }) => type);
      assert.deepEqual(types(await racing.entries()), types(written));
    });
  }
}

test("a key is for one request to one session, and a failed request has not used it", async () => {
  const [session, other] = [newSession(), newSession()];
  await Promise.all([session.open(), other.open()]);
  const say = (own, words) => own.send("POST /append", { messages: user(words) }, "k");
  assert.equal((await session.send("POST /append", { messages: 5 }, "k")).status, 400);
  assert.equal((await say(session, "One.")).status, 200);
  assert.equal((await say(session, "Two.")).code, "id_conflict");
  assert.equal((await session.send("DELETE ", undefined, "k")).code, "id_conflict");
  assert.equal((await session.send("PUT ", { settings: { window: 9000 } }, "k")).code, "id_conflict");
  assert.equal((await say(other, "Two.")).status, 200);

  const { address } = await session.post("fork", { address: randomUUID() });
  const inFork = await first.send(
    session.at(`POST /v1/sessions/${address.thread}/append`),
    { messages: user("Two.") },
    keyed("k"),
  );
  assert.equal(inFork.status, 200);
  assert.equal((await session.send("POST /fork", { address: address.thread }, "new")).code, "session_exists");

  const imported = newSession();
  assert.equal((await imported.send("POST /import", toolLoop(1), "k")).status, 200);
  assert.equal((await imported.send("POST /import", toolLoop(2), "k")).code, "id_conflict");
  assert.equal((await imported.call("GET /transcript")).total, 4);

  for (const key of ["", "x".repeat(256), "clé", ["a", "b"]]) {
    const { status } = await first.send(session.at("PUT /v1/sessions/work/title"), { title: "A" }, keyed(key));
    assert.equal(status, 400, JSON.stringify(key));
  }
});

test("a receipt holds neither the key nor any text, and an older release may pass over it", async () => {
  const session = newSession();
  await session.open();
  await session.send("POST /prepare", { say: "My PIN is swordfish." }, "a-private-key");
  await session.send("POST /configure", { settings: { system: "Never say swordfish." } }, "another-private-key");
  await session.send("POST /configure", { settings: { system: "Never say swordfish." } }, "a-third-private-key");
  const receipts = (await session.entries()).filter(({ type }) => type === "receipt");
  assert.equal(receipts.length, 3);
  assert.doesNotMatch(JSON.stringify(receipts), /swordfish|private/);
  assert.ok(receipts.every(({ ignorable, body }) => ignorable && body.request < 2 ** 16));
});

test("with no key, a response that is given again with its basis is stored and billed once", async () => {
  const session = newSession();
  await session.open();
  const { basis } = await session.post("prepare");
  const give = (id, words, server) =>
    session.call("POST /append-response", { response: { id, ...response(text(words), use("read")) }, basis }, server);
  const step = await give("msg_1", "Yes.");
  assert.deepEqual(await give("msg_1", "Yes.", second), step);
  // These were other requests to the provider.
  const late = [await give("msg_2", "Yes."), await give("msg_1", "No.")];
  assert.ok(late.every(({ leftOut }) => leftOut));
  assert.deepEqual(await give("msg_2", "Yes.", second), late[0]);
  assert.equal((await session.call("GET /usage")).total.requests, 3);
});

test("an admitted call is running on its server until the lease ends", async () => {
  const session = newSession();
  await session.calls("read");
  const state = async (query = "", server = first) =>
    (await session.call(`GET /pending${query}`, undefined, server))[0].state;
  await session.send("POST /admit", { callId: "c1" }, "k");
  assert.deepEqual([await state(), await state(), await state("", second)], ["running", "running", "interrupted"]);
  // Asking has not taken it over, so a second admission does not close it.
  assert.match((await session.post("admit", { callId: "c1" })).reason, /started already/);
  assert.equal(await state(), "running");

  assert.equal((await session.send("POST /admit", { callId: "c1" }, "k", second)).json.decision, "allow");
  assert.equal(await state("", second), "running");

  await sleep(5);
  assert.deepEqual([await state("?leaseMs=1"), await state()], ["interrupted", "interrupted"]);
  assert.match((await session.post("admit", { callId: "c1" })).reason, /interrupted/);
  assert.deepEqual(await session.call("GET /pending"), []);
});

test("servers on one Postgres are killed in mid-turn, and nothing is doubled", needs("Postgres", initdb), async (t) => {
  const postgres = await startPostgres();
  t.after(postgres.stop);
  const store = await postgres.database();
  const servers = await Promise.all([0, 1, 2, 3].map(() => startServer(t, { store, args: ["--quiet"] })));
  const [CLIENTS, TURNS] = [8, 5];
  let [sent, lost, current] = [0, 0, 0];
  const client = async () => {
    const session = newSession(servers.slice(-1));
    const write = async (route, body, key = randomUUID()) => {
      const attempt = session.send(route, body, key, servers[current]).catch(() => void lost++);
      if (++sent % 45 === 0 && current < servers.length - 1) servers[current++].stop("SIGKILL");
      return (await attempt) ? comparable(await attempt) : write(route, body, key);
    };
    await write("PUT ", { settings: SETTINGS });
    for (let turn = 0; turn < TURNS; turn++) {
      const [callId, { basis }] = [`c${turn}`, await write("POST /prepare", { say: `Question ${turn}.` })];
      await write("POST /append-response", { response: response(use("read", callId)), basis });
      assert.equal((await write("POST /admit", { callId })).decision, "allow");
      await write("POST /append-tool-result", { callId, content: "Done." });
    }
    const { rows } = await session.call("GET /transcript");
    assert.equal(rows.map(({ role }) => role).join(" "), "user assistant tool ".repeat(TURNS).trim());
    assert.equal((await session.call("GET /usage")).total.requests, TURNS);
  };
  await Promise.all(Array.from({ length: CLIENTS }, client));
  assert.ok(lost > 0);
});

const python = findProgram("python3");
test("the Python example goes on when the first answer to each write is lost", needs("python3", python), async (t) => {
  const seen = new Set();
  const relay = createServer(async (request, reply) => {
    const [body, key] = [Buffer.concat(await request.toArray()).toString(), request.headers["idempotency-key"]];
    if (request.url.endsWith("/chat/completions")) {
      const message = { role: "assistant", content: "Hi." };
      return reply.end(JSON.stringify({ choices: [{ message, finish_reason: "stop" }] }));
    }
    const answer = await first.send(`${request.method} ${request.url}`, body, keyed(key));
    if (seen.has(key)) return reply.writeHead(answer.status).end(answer.text);
    seen.add(key);
    reply.destroy();
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  t.after(() => relay.close());
  const url = `http://127.0.0.1:${relay.address().port}`;
  const options = ["lossy", "--turnlog", url, "--endpoint", url, "--model", "gpt-4.1"];
  const { stdout, stderr } = await run(python, [join(root, "examples/conversation.py"), ...options], {
    input: "One.\nTwo.\n",
  });
  assert.equal(stdout, "Hi.\nHi.\n", stderr);
  const { rows } = await first.call("GET /v1/sessions/lossy/transcript");
  assert.deepEqual(
    rows.map((row) => row.text),
    ["One.", "Hi.", "Two.", "Hi."],
  );
});
