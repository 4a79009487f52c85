// Small builders that tests of the npm package share. Messages are in the Anthropic dialect.
import assert from "node:assert/strict";
import { memoryStore, Turnlog, TurnlogError } from "turnlog";

export const CLAUDE = { dialect: "anthropic", model: "claude-sonnet-4-5" };

export const user = (content) => ({ role: "user", content });
export const assistant = (content) => ({ role: "assistant", content });
export const toolUse = (id, name, input = {}) => ({ type: "tool_use", id, name, input });

/** A whole response, from text or from blocks. */
export function response(content) {
  const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
  const stop_reason = blocks.some(({ type }) => type === "tool_use") ? "tool_use" : "end_turn";
  return { type: "message", role: "assistant", model: CLAUDE.model, content: blocks, stop_reason };
}

/** Exchanges of about 100 tokens each. */
export const filler = (count, label = "note") =>
  Array.from({ length: count }, (_, index) => [
    user(`Here is ${label} ${index}. ${"Please look into this matter for me. ".repeat(6)}`),
    assistant(`I have read ${label} ${index}. ${"There is nothing unusual to report. ".repeat(6)}`),
  ]).flat();

/** A new session named "thread", on a store of its own unless one is given. */
export async function openSession(settings, { store = memoryStore(), ...options } = {}) {
  const log = new Turnlog({ store });
  return { log, store, session: await log.open("thread", { ...CLAUDE, ...settings }, options) };
}

/** A store whose every callback is `call(name, request)`. */
export function storeOf(call, optional = []) {
  const names = ["read", "append", "get", "put", "list", "delete", ...optional];
  return Object.fromEntries(names.map((name) => [name, (request) => call(name, request)]));
}

/** A store that calls `before(name, request)`, which may wait or throw, ahead of each of its callbacks. */
export function watchedStore(before, store = memoryStore()) {
  const watched = storeOf((name, request) => {
    const waiting = before(name, request);
    return waiting instanceof Promise ? waiting.then(() => store[name](request)) : store[name](request);
  });
  return { limits: store.limits, ...watched };
}

export const bodyTextOf = (request) => new TextDecoder().decode(request.body);
export const bodyOf = (request) => JSON.parse(bodyTextOf(request));

/** The text of every row of the transcript. */
export async function textsOf(session) {
  const pages = [];
  for (let before; before !== null; before = pages[0].before)
    pages.unshift(await session.transcript({ limit: 10_000, before }));
  return pages.flatMap(({ rows }) => rows.map((row) => row.text));
}

/** Gives the error. */
export async function failsWith(code, promise) {
  const error = await promise.then(
    (value) => assert.fail(`expected ${code}, but got ${JSON.stringify(value)}`),
    (thrown) => thrown,
  );
  assert.ok(error instanceof TurnlogError, error?.stack);
  assert.equal(error.code, code, error.message);
  return error;
}

/** A promise with its `resolve`. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return Object.assign(opened, { open });
}
