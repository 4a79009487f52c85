// Runs the `turnlog` binary, as a command and as a server.
import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { join } from "node:path";
import { root, temporaryFolder } from "./environment.mjs";
import { start } from "./process.mjs";

export const binary = process.env.TURNLOG_BINARY ?? join(root, "target/release/turnlog");

/** Shared by all tests, which would otherwise each compile the guest. */
export const sharedCache = { XDG_CACHE_HOME: join(root, "target/test-cache") };

/** `ulimit` is the arguments of the shell's command, such as "-n 128". */
export function startTurnlog(args, { env, ulimit, ...options } = {}) {
  const limited = ulimit ? ["/bin/sh", "-c", `ulimit ${ulimit} && exec "$0" "$@"`] : [];
  const [program, ...rest] = [...limited, binary, ...args];
  return start(program, rest, { env: { ...sharedCache, ...env }, ...options });
}

/** A new store's address. `kind` is "sqlite" or "file". */
export const newStore = (kind = "sqlite") => `${kind}:${join(temporaryFolder(), "store")}`;

/** The command line on one store. `run` gives the whole outcome; `text` and `json` insist on success. */
export function commandLine(store = newStore()) {
  const run = (args, options) => startTurnlog(["--store", store, ...args], options).finished;
  const text = async (args, options) => {
    const { code, stdout, stderr } = await run(args, options);
    assert.equal(code, 0, `turnlog ${args.join(" ")}: ${stderr}`);
    return stdout;
  };
  return { store, run, text, json: async (args, options) => JSON.parse(await text([...args, "--json"], options)) };
}

/** Writes a file in a new folder, and gives its path. */
export function fileWith(name, content) {
  const path = join(temporaryFolder(), name);
  writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
  return path;
}

/** Starts a server on a free port. It is killed when the test `t` ends, if one is given. */
export const startServer = (t, options) => listen(t, ["serve"], options);

/** The same for a proxy. `listen` brings one back on the port that it had. */
export const startProxy = (t, { upstream, ...options }) => listen(t, ["proxy", "--upstream", upstream], options);

async function listen(t, command, { store = newStore(), listen: at = "127.0.0.1:0", args = [], env, ulimit } = {}) {
  const child = startTurnlog([...command, "--store", store, "--listen", at, ...args], { env, ulimit });
  let logged = "";
  child.stderr.on("data", (text) => (logged += text));
  const agent = new Agent({ keepAlive: true });
  const stop = (signal) => (child.kill(signal), child.finished.finally(() => agent.destroy()));
  t?.after(() => stop("SIGKILL"));
  const [line] = await Promise.race([once(child.stdout, "data"), child.finished.then(({ stderr }) => [stderr])]);
  const url = /^Listening on (\S+)/.exec(line)?.[1] ?? assert.fail(`the server did not start: ${line}`);
  const as = (token) => client(url, agent, token ? { authorization: `Bearer ${token}` } : {});
  return { url, store, pid: child.pid, stop, log: () => logged, as, ...as() };
}

/** Routes are written as "POST /v1/sessions/a/append". A body that is text goes as it is. */
function client(url, agent, credentials) {
  const open = (route, body, headers) =>
    new Promise((resolve, reject) => {
      const [method, path] = route.split(" ");
      const options = { method, path, agent, headers: { ...credentials, ...headers } };
      request(url, options, resolve)
        .on("error", reject)
        .end(typeof body === "object" ? JSON.stringify(body) : body);
    });
  const send = async (route, body, headers) => {
    const response = await open(route, body, headers);
    const text = Buffer.concat(await response.toArray()).toString();
    const json = response.headers["content-type"] === "application/json" ? JSON.parse(text) : undefined;
    return { status: response.statusCode, headers: response.headers, text, json, code: json?.error?.code };
  };
  const call = async (route, body) => {
    const { status, text, json } = await send(route, body);
    assert.equal(status, 200, `${route}: ${text}`);
    return json ?? text;
  };
  const follow = async (path, headers) => {
    const response = await open(`GET ${path}`, undefined, headers);
    assert.equal(response.statusCode, 200);
    return eventsOf(response.setEncoding("utf8"));
  };
  return { open, send, call, follow };
}

async function* eventsOf(response) {
  let rest = "";
  for await (const text of response) {
    const blocks = (rest + text).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks.filter((lines) => !lines.startsWith(":"))) {
      const { event, id, data } = Object.fromEntries(block.split("\n").map((line) => line.split(/: (.*)/s, 2)));
      yield { event, id: Number(id), data: JSON.parse(data) };
    }
  }
}
