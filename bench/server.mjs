// `turnlog serve` on SQLite: durable appends beside a bare loop of commits, and the cost of 10,000 sessions.
// The load comes from this process, on the same machine.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { temporaryFolder } from "../tests/support/environment.mjs";
import { startServer } from "../tests/support/host.mjs";

const CLIENTS = 64;
const APPENDS = 12_800;
const BARE_COMMITS = 3000;
const SESSIONS = 10_000;
const SETTINGS = { settings: { dialect: "anthropic", model: "claude-sonnet-4-5" } };
const MESSAGE = { role: "user", content: "The parcel left the depot at nine. ".repeat(14) };

// The store's own settings: a write-ahead log, synced at each commit.
const BARE_LOOP = `
import sqlite3, sys, time
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.executescript("pragma journal_mode = wal; pragma synchronous = full; create table log (seq integer primary key, record text)")
began = time.perf_counter()
for _ in range(${BARE_COMMITS}):
    db.execute("insert into log (record) values (?)", (sys.argv[2],))
print(${BARE_COMMITS} / (time.perf_counter() - began))
`;

const bareCommitsPerSecond = () =>
  Number(execFileSync("python3", ["-c", BARE_LOOP, join(temporaryFolder(), "bare.db"), JSON.stringify(MESSAGE)]));

/** One kept-alive connection. node:http would take more of the shared processor than the server does. */
async function connection(url) {
  const { hostname, port, host } = new URL(url);
  const socket = connect({ host: hostname, port, noDelay: true }).setEncoding("latin1");
  await once(socket, "connect");
  let [text, waiting] = ["", undefined];
  socket.on("data", (part) => {
    text += part;
    const bodyStart = text.indexOf("\r\n\r\n") + 4;
    if (bodyStart < 4 || text.length - bodyStart < Number(/content-length: (\d+)/.exec(text)[1])) return;
    if (!text.startsWith("HTTP/1.1 200")) throw new Error(text);
    text = "";
    waiting();
  });
  const send = (route, body) =>
    new Promise((resolve) => {
      waiting = resolve;
      socket.write(`${route} HTTP/1.1\r\nhost: ${host}\r\ncontent-length: ${body.length}\r\n\r\n${body}`);
    });
  return { send, close: () => socket.destroy() };
}

/** Sends `count` requests over all connections. `routeOf` gets the request's and the client's numbers. */
async function load(server, count, routeOf, body) {
  const connections = await Promise.all(Array.from({ length: CLIENTS }, () => connection(server.url)));
  const [json, latencies, began] = [JSON.stringify(body), [], performance.now()];
  let next = 0;
  const client = async ({ send, close }, number) => {
    while (next < count) {
      const sent = performance.now();
      await send(routeOf(next++, number), json);
      latencies.push(performance.now() - sent);
    }
    close();
  };
  await Promise.all(connections.map(client));
  const p99 = latencies.toSorted((a, b) => a - b)[Math.floor(count * 0.99)];
  return { "requests/s": Math.round((count * 1000) / (performance.now() - began)), "p99 ms": Number(p99.toFixed(1)) };
}

function peakMegabytes({ pid }) {
  const status = `/proc/${pid}/status`;
  return existsSync(status)
    ? Math.round(/VmHWM:\s*(\d+)/.exec(readFileSync(status, "utf8"))[1] / 1024)
    : "not measured";
}

const start = (engine) => startServer(undefined, { args: ["--quiet", "--rate-limit", "0", "--engine", engine] });
const append = (session) => `POST /v1/sessions/s${session}/append`;
const open = (session) => `PUT /v1/sessions/s${session}`;

const appends = {};
for (const engine of ["wasm", "native"]) {
  const server = await start(engine);
  await load(server, CLIENTS, open, SETTINGS);
  const bare = bareCommitsPerSecond();
  const served = await load(server, APPENDS, (_, client) => append(client), { messages: MESSAGE });
  const ratio = Number((served["requests/s"] / bare).toFixed(2));
  appends[engine] = { ...served, "bare commits/s": Math.round(bare), "times the bare loop": ratio };
  await server.stop("SIGTERM");
}
console.log(`Durable appends of 500 bytes, ${CLIENTS} clients with a session each`);
console.table(appends);

const server = await start("wasm");
const phases = {
  open: await load(server, SESSIONS, open, SETTINGS),
  append: await load(server, SESSIONS, append, { messages: Array(9).fill(MESSAGE) }),
  prepare: await load(server, SESSIONS, (session) => `POST /v1/sessions/s${session}/prepare`, {}),
};
console.log(`${SESSIONS} sessions in turn, so that each request opens an instance and evicts another`);
console.table(phases);
console.log(`Peak resident memory: ${peakMegabytes(server)} MB`);
await server.stop("SIGTERM");
