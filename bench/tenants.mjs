// One tenant puts a heavy but legal load on `turnlog serve` with its default options, while another makes small requests.
// LOADS=followers,appends runs only the loads with those words in their names. It needs Linux, for the peak of memory.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { setTimeout } from "node:timers/promises";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { fileWith, startServer } from "../tests/support/host.mjs";

const BUDGET_MB = 512;
const IDLE_MS = 4000;
/** The sockets take megabytes first, so stalled clients are watched until some wait for memory, or for this long. */
const STALLED_SECONDS_MAX = 20;
const PAUSE_MS = 2;
const [HEAVY, QUIET] = ["heavy-0123456789abcdef", "quiet-0123456789abcdef"];
const SETTINGS = { settings: { dialect: "anthropic", model: "claude-sonnet-4-5" } };

const path = (session) => `/v1/sessions/s${session}`;
const words = (bytes) => ({ role: "user", content: "word ".repeat(bytes / 5) });
const times = (count, each) => Promise.all(Array.from({ length: count }, (_, index) => each(index)));

/** Each has `sessions` sessions that hold `stored` messages of `bytes`, and gives the statuses that it got. */
const LOADS = {
  "150 stalled followers, 20 messages of 1 MB": { stored: 20, bytes: 1e6, run: stalled(150, "events") },
  "150 stalled followers, one message of 20 MB": { stored: 1, bytes: 20e6, run: stalled(150, "events") },
  "16 appends of one message of 30 MB": { sessions: 16, run: appends(1, 30e6) },
  "16 appends of 30 messages of 1 MB": { sessions: 16, run: appends(30, 1e6) },
  "32 transcripts of 32 MB": { sessions: 8, stored: 20, bytes: 1e6, run: reads(32, "transcript") },
  "64 stalled exports of 20 MB": { stored: 20, bytes: 1e6, run: stalled(64, "export") },
};

function stalled(count, route) {
  return async (open) => {
    const statuses = [];
    times(count, async () => statuses.push((await open("GET", `${path(0)}/${route}`)).statusCode));
    const metrics = async () => (await (await open("GET", "/metrics")).toArray()).join("");
    for (let seconds = 0, isFull = false; seconds < STALLED_SECONDS_MAX && !isFull; seconds++) {
      isFull = /^turnlog_requests_waiting [1-9]/m.test(await metrics());
      await setTimeout(1000);
    }
    return statuses;
  };
}

function appends(count, bytes) {
  return async (open, begin) => {
    const body = Buffer.from(JSON.stringify({ messages: Array(count).fill(words(bytes)) }));
    begin();
    return times(16, async (index) => drained(await open("POST", `${path(index)}/append`, body)));
  };
}

function reads(count, route) {
  return (open) => times(count, async (index) => drained(await open("GET", `${path(index % 8)}/${route}`)));
}

const drained = (response) => once(response.resume(), "end").then(() => response.statusCode);

/** The heavy tenant has a thread of its own, so that its client does not delay the quiet one's. */
async function runLoad({ url, name }) {
  let hasBegun = false;
  const begin = () => hasBegun || ((hasBegun = true), parentPort.postMessage("begun"));
  const open = (method, route, body) =>
    new Promise((resolve, reject) => {
      begin();
      const headers = { authorization: `Bearer ${HEAVY}` };
      request(url + route, { method, headers, agent: false }, resolve)
        .on("error", reject)
        .end(body);
    });
  parentPort.postMessage(await LOADS[name].run(open, begin));
}

/** The p99 of a durable append and of a read, made in turn until `ended` settles. */
async function quietly({ call }, ended) {
  const requests = [
    () => call(`POST ${path(0)}/append`, { messages: words(500) }),
    () => call(`GET ${path(0)}/transcript?limit=1`),
  ];
  const [latencies, state] = [[[], []], { isOver: false }];
  ended.finally(() => (state.isOver = true));
  while (!state.isOver) {
    for (const [index, send] of requests.entries()) {
      const sent = performance.now();
      await send();
      latencies[index].push(performance.now() - sent);
    }
    await setTimeout(PAUSE_MS);
  }
  return latencies.map((all) => all.toSorted((a, b) => a - b)[Math.floor(all.length * 0.99)]);
}

async function measure(name) {
  const { sessions = 1, stored = 0, bytes } = LOADS[name];
  const args = ["--quiet", "--tokens", fileWith("tokens", `${HEAVY} heavy\n${QUIET} quiet\n`)];
  const setUp = await startServer(undefined, { args });
  await setUp.as(QUIET).call(`PUT ${path(0)}`, SETTINGS);
  for (let session = 0; session < sessions; session++) {
    await setUp.as(HEAVY).call(`PUT ${path(session)}`, SETTINGS);
    for (let count = 0; count < stored; count++)
      await setUp.as(HEAVY).call(`POST ${path(session)}/append`, { messages: words(bytes) });
  }
  await setUp.stop("SIGTERM");

  const server = await startServer(undefined, { args, store: setUp.store });
  await quietly(server.as(QUIET), setTimeout(IDLE_MS / 4));
  const idle = await quietly(server.as(QUIET), setTimeout(IDLE_MS));
  const worker = new Worker(new URL(import.meta.url), { workerData: { url: server.url, name } });
  await once(worker, "message");
  const [began, done] = [performance.now(), once(worker, "message")];
  const loaded = await quietly(server.as(QUIET), done);
  const [[statuses], seconds] = [await done, (performance.now() - began) / 1000];
  const peak = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, "utf8"))[1] / 1024;
  await worker.terminate();
  await server.stop("SIGKILL");
  const beside = (index) =>
    `${(loaded[index] / idle[index]).toFixed(1)} (${loaded[index].toFixed(1)}/${idle[index].toFixed(1)} ms)`;
  const count = (status) => `${statuses.filter((other) => other === status).length}×${status}`;
  return {
    "memory/budget": Number((peak / BUDGET_MB).toFixed(2)),
    "append p99/idle": beside(0),
    "read p99/idle": beside(1),
    answers: [...new Set(statuses)].map(count).join(" "),
    seconds: Number(seconds.toFixed(1)),
  };
}

if (isMainThread) {
  const [wanted, rows] = [process.env.LOADS?.split(",") ?? [""], {}];
  for (const name of Object.keys(LOADS))
    if (wanted.some((word) => name.includes(word))) rows[name] = await measure(name);
  console.log("Peak resident memory (target: within 1.5), and the other tenant's latency (target: within 10)");
  console.table(rows);
} else {
  await runLoad(workerData);
}
