// Stores that live in another process, so that one test can drive the host's and those of any runtime.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { enginesEnv } from "../../support/engines.mjs";
import { needs, root } from "../../support/environment.mjs";
import { start } from "../../support/process.mjs";
import { storeOf } from "../../support/sessions.mjs";
import { onLines } from "./lines.mjs";

const OPTIONAL = ["replace", "purge", "tenants"];
const OF_THE_INDEX = ["indexedLogs", "addToIndex", "findInIndex", "readRecords", "clearIndex"];
const hostEffects = join(root, "target/release/examples/effects");
export const hasHostStores = existsSync(hostEffects);
export const needsHostStores = () => needs("`make engines`", hasHostStores);

/** `wrapper` is a program and its arguments, which runs the rest. */
function remoteStore(command, { wrapper = [], env } = {}) {
  const [program, ...args] = [...wrapper, ...command];
  const child = start(program, args, { input: null, env: { ...enginesEnv, ...env } });
  const waiting = new Map();
  let ids = 0;
  // An idle store must not keep the tests from ending.
  const hold = () =>
    [child, child.stdin, child.stdout, child.stderr].map((part) => part[waiting.size ? "ref" : "unref"]());
  hold();
  // Nothing needs all of the output afterwards, and it can be large.
  child.stdout.removeAllListeners("data");
  onLines(child.stdout, (line) => {
    const [id, reply] = JSON.parse(line);
    waiting.get(id)(reply);
    waiting.delete(id);
    if (waiting.size === 0) hold();
  });
  let ended;
  child.finished.then(({ stderr, code, signal }) => {
    ended = { failed: { message: `The store's process ended with ${signal ?? code}: ${stderr}` } };
    waiting.forEach((resolve) => resolve(ended));
  });
  const call = async (name, request) => {
    child.stdin.write(`${JSON.stringify([++ids, { [name]: { ...request, ...request.scope } }])}\n`);
    const reply = ended ?? (await new Promise((resolve) => waiting.set(ids, resolve).size === 1 && hold()));
    if (reply.failed) throw new Error(reply.failed.message);
    return reply === "done" ? undefined : Object.values(reply)[0];
  };
  // An optional callback travels as a `get` whose name is the call.
  const optional = (name) => async (request) => {
    const { scope, address = { ...scope, thread: "" }, ...fields } = request ?? {};
    return JSON.parse(await call("get", { address, name: JSON.stringify({ [name]: fields }) }));
  };
  const [kind] = command.at(-1).split(":");
  const names = { file: OPTIONAL, memory: [...OPTIONAL, "setCard"] }[kind] ?? [...OPTIONAL, "setCard", ...OF_THE_INDEX];
  return { child, ...storeOf(call), ...Object.fromEntries(names.map((name) => [name, optional(name)])) };
}

export const hostStore = (spec, options) => remoteStore([hostEffects, spec], options);

/** The package's store, in the runtime at the path `runtime`. */
export const storeIn = (runtime, spec, options) =>
  remoteStore([runtime, join(root, "tests/stores/support/effects.mjs"), spec], options);
