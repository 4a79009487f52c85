// What `turnlog proxy` on SQLite adds to a streamed request with a long history, beside a bare relay and
// CliffCompaction, and its memory under many clients. The load comes from this process, on the same machine.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { freePort } from "../tests/support/engines.mjs";
import { root } from "../tests/support/environment.mjs";
import { commandLine, startProxy } from "../tests/support/host.mjs";
import { start, startNode } from "../tests/support/process.mjs";
import { conversation } from "./proxy/history.mjs";

const HISTORY_BYTES = 300_000;
const WARM_ROUNDS = 20;
const ROUNDS = 120;
// What one contender does after its response must not be charged to the next.
const PAUSE_MS = 10;
const CLIENTS = 64;
const REQUESTS_EACH = 20;
const CLIFF = join(root, ".tools/cliffcompaction/bin/cliff");
const HEADERS = { "content-type": "application/json", "anthropic-version": "2023-06-01", "x-api-key": "test" };

const agent = new Agent({ keepAlive: true });
const served = (child, url) => ({ url, stop: (signal) => (child.kill(signal), child.finished) });

async function startScript(name, ...args) {
  const child = startNode([join(root, "bench/proxy", name), ...args]);
  return served(child, (await once(child.stdout, "data"))[0].trim());
}

async function startCliff(upstream) {
  const port = String(await freePort());
  const upstreams = ["--anthropic-upstream", upstream, "--openai-upstream", upstream];
  const child = start(CLIFF, ["serve", "--host", "127.0.0.1", "--port", port, ...upstreams]);
  const url = `http://127.0.0.1:${port}`;
  while (!(await fetch(url, { headers: { "x-step": "0" } }).catch(() => {}))) {
    if (child.exitCode !== null) assert.fail((await child.finished).stderr);
    await setTimeout(100);
  }
  return served(child, url);
}

/** Gives the milliseconds to the first byte of the response's body, and to its end. */
function send({ url }, { body, step }) {
  return new Promise((resolve, reject) => {
    const began = performance.now();
    const headers = { ...HEADERS, "content-length": body.length, "x-step": step };
    const sent = request(`${url}/v1/messages`, { method: "POST", agent, headers }, (response) => {
      let [first, text] = [undefined, ""];
      response.on("error", reject).on("data", (chunk) => {
        first ??= performance.now() - began;
        text += chunk;
      });
      response.on("end", () => {
        const end = performance.now() - began;
        const isWhole = Number(response.headers["x-bytes"]) === body.length && text.includes("message_stop");
        if (isWhole) resolve({ first, end });
        else reject(new Error(`${url} changed the request or the response: ${response.statusCode} ${text}`));
      });
    });
    sent.on("error", reject).end(body);
  });
}

/** A proxy that fails lets requests through, and would look fast. So its store must hold every message. */
async function stopAndCheck(proxy, conversations, { messages }) {
  await proxy.stop("SIGTERM");
  const turnlog = commandLine(proxy.store);
  const { sessions } = await turnlog.json(["ls"]);
  assert.equal(sessions.length, conversations);
  for (const { address } of sessions) assert.equal((await turnlog.json(["stats", address.thread])).rows, messages + 1);
}

const shuffled = (list) =>
  list
    .map((item) => [Math.random(), item])
    .sort(([a], [b]) => a - b)
    .map(([, item]) => item);
const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor(values.length * share)];
const rounded = (number) => Number(number.toFixed(2));
const kilobytes = ({ body }) => Math.round(body.length / 1000);

async function latency(upstream) {
  const contenders = {
    direct: upstream,
    "bare relay": await startScript("relay.mjs", upstream.url),
    "turnlog proxy": await startProxy(undefined, { upstream: upstream.url }),
  };
  if (existsSync(CLIFF)) contenders.CliffCompaction = await startCliff(upstream.url);
  else console.log("CliffCompaction is skipped: needs `sh scripts/setup-python.sh cliffcompaction`");

  const names = Object.keys(contenders);
  const samples = Object.fromEntries(names.map((name) => [name, []]));
  const requests = Array.from({ length: WARM_ROUNDS + ROUNDS }, conversation("one", HISTORY_BYTES));
  for (const next of requests) {
    for (const name of shuffled(names)) {
      samples[name].push(await send(contenders[name], next));
      await setTimeout(PAUSE_MS);
    }
  }
  await stopAndCheck(contenders["turnlog proxy"], 1, requests.at(-1));
  await Promise.all(["bare relay", "CliffCompaction"].map((name) => contenders[name]?.stop("SIGKILL")));

  const [from, to] = [requests[WARM_ROUNDS], requests.at(-1)];
  console.log(
    `${ROUNDS} requests each, in turn, as one history grows from ${kilobytes(from)} to ${kilobytes(to)} KB ` +
      `and from ${from.messages} to ${to.messages} messages`,
  );
  for (const [moment, title] of Object.entries({ first: "To the first byte", end: "To the end" })) {
    const times = (name) => samples[name].slice(WARM_ROUNDS).map((sample) => sample[moment]);
    const added = (name) => quantile(times(name), 0.5) - quantile(times("direct"), 0.5);
    const row = (name) => ({
      "median ms": rounded(quantile(times(name), 0.5)),
      "p95 ms": rounded(quantile(times(name), 0.95)),
      "first request ms": rounded(samples[name][0][moment]),
      ...(name !== "direct" && {
        "adds ms": rounded(added(name)),
        "times the relay's": rounded(added(name) / added("bare relay")),
        ...(contenders.CliffCompaction && { "times Cliff's": rounded(added(name) / added("CliffCompaction")) }),
      }),
    });
    console.log(title);
    console.table(Object.fromEntries(names.map((name) => [name, row(name)])));
  }
}

async function memory(upstream) {
  const proxy = await startProxy(undefined, { upstream: upstream.url });
  const status = `/proc/${proxy.pid}/status`;
  const peak = () =>
    existsSync(status)
      ? `${Math.round(/VmHWM:\s*(\d+)/.exec(readFileSync(status, "utf8"))[1] / 1024)} MB`
      : "not measured";
  const [atStart, began] = [peak(), performance.now()];
  let last;
  const client = async (next) => {
    for (let count = 0; count < REQUESTS_EACH; count++) await send(proxy, (last = next()));
  };
  // Names of one length give every conversation the same number of messages.
  await Promise.all(Array.from({ length: CLIENTS }, (_, at) => client(conversation(`${100 + at}`, HISTORY_BYTES))));
  const perSecond = Math.round((CLIENTS * REQUESTS_EACH * 1000) / (performance.now() - began));
  console.log(
    `${CLIENTS} clients at once, each with its own history and ${REQUESTS_EACH} requests: ${perSecond} requests/s`,
  );
  console.log(`Peak resident memory: ${peak()}, and ${atStart} before the first request`);
  await stopAndCheck(proxy, CLIENTS, last);
}

const upstream = await startScript("upstream.mjs");
await latency(upstream);
await memory(upstream);
await upstream.stop("SIGKILL");
agent.destroy();
