// What the tests of a tenant's search share: seeded sessions, and a store with its index and without.
import assert from "node:assert/strict";
import { Turnlog } from "turnlog";
import { run } from "../../support/process.mjs";
import { assistant, CLAUDE, toolUse, user } from "../../support/sessions.mjs";
import { postgres, sharedStores } from "./shared-stores.mjs";

export const ACME = { tenant: "acme" };

const WORDS = `the a of we heron herons wading wade went go deploy deployment deployed database port staging configure
  configuration résumé Résumé resume über straße данные данных 数据库 迁移 回答です 회의 회의를 ภาษาไทย 🙂 retryDelayMs
  retry_delay_ms retry-delay-ms parseHTTPHeader e-mail ECONNRESET 5433 v1.2.3 src/main.rs AND OR NOT NEAR don't
  550e8400-e29b-41d4-a716-446655440000 req_550e8400-e29b-41d4-a716-446655440000 => \\n \u001b[31mred`.split(/\s+/);

export const TEXTS = [
  ...WORDS,
  "Which port did the staging database go to?",
  "数据库的迁移",
  "re\u0301sume\u0301",
  '"staging database"',
  '"the heron" deploy',
  '"we went" "port 5433"',
  '"of the"',
  "port 5433",
  "heron AND NOT wade",
  "NEAR(heron wade, 2) OR port*",
  "terms:heron ^port -wade",
  "heron & !wade | port:* <-> 'go'",
  'an "unclosed quote',
  "'; DROP TABLE turnlog_logs; --",
  "call read",
  "nothing\0has\ud83dthis",
];

/** Sessions of `ACME` with calls, custom entries, amendments and rewinds. Called again, it adds to them. */
export async function fill(log, seed, { sessions = 8, turns = 12 } = {}) {
  const random = () => (seed = (seed * 48_271) % 0x7fffffff) / 0x7fffffff;
  const below = (count) => Math.floor(random() * count);
  const word = () => (random() < 0.5 ? WORDS[below(1 + below(WORDS.length))] : `filler${below(300)}`);
  const text = (most) => Array.from({ length: 1 + below(most) }, word).join(" ");
  for (let index = 0; index < sessions; index++) {
    const session = await log.open({ ...ACME, workspace: ["red", undefined][index % 2], thread: `t${index}` }, CLAUDE);
    const turn = () => {
      const id = `toolu_${below(1e9)}`;
      const call = [{ type: "text", text: text(9) }, toolUse(id, "read", { path: text(3) })];
      const result = [{ type: "tool_result", tool_use_id: id, content: text(200) }];
      return [user(text(20)), assistant(call), user(result), assistant(text(40))];
    };
    await session.append(Array.from({ length: turns }, turn).flat());
    await session.appendCustom("note", { text: text(9) });
    const { seq } = await session.append(user(text(20)));
    await session.amend(seq, { append: text(9) });
    await session.append([assistant(text(20)), user(text(20)), assistant(text(20))]);
    if (random() < 0.5) await session.rewind(seq);
    await session.close();
  }
}

export async function say(log, address, ...texts) {
  const session = await log.open(address, CLAUDE);
  const written = await session.append(texts.map((text, index) => (index % 2 ? assistant : user)(text)));
  await session.close();
  return written;
}

/**
 * `log` is on `store`, and calls `hooks.before(name, request)` ahead of each callback. `calls` has their names.
 * `hits` searches with the index and without, and insists on equal hits and no warning.
 */
export function searching(store) {
  const [calls, hooks] = [[], {}];
  const watch = (name) => async (request) => {
    calls.push(name);
    await hooks.before?.(name, request);
    return store[name](request);
  };
  const names = Object.keys(store).filter((name) => typeof store[name] === "function");
  const log = new Turnlog({ store: Object.fromEntries(names.map((name) => [name, watch(name)])) });
  const scanning = new Turnlog({ store: { ...store, indexedLogs: undefined } });
  const hits = async (text, scope = ACME, options = {}) => {
    const warnings = [];
    const found = await log.search(scope, text, { ...options, onEvent: (event) => warnings.push(event.message) });
    assert.deepEqual(warnings, []);
    assert.deepEqual(found, await scanning.search(scope, text, options), text);
    return found.hits;
  };
  const threads = async (...args) => (await hits(...args)).map((hit) => hit.address.thread);
  return { log, calls, hooks, hits, threads };
}

/** Runs statements in a client of its own, and gives the rows of the last. */
export async function sql(spec, ...statements) {
  if (spec.startsWith("postgres:")) {
    for (const statement of statements.slice(0, -1)) await postgres.query(spec, statement);
    return postgres.query(spec, statements.at(-1));
  }
  const source = `const [, path, ...all] = process.argv, db = new (require("node:sqlite").DatabaseSync)(path);
    db.enableDefensive?.(false);
    console.log(JSON.stringify(all.map((sql) => db.prepare(sql).all()).at(-1)))`;
  const args = ["--eval", source, spec.slice("sqlite:".length), ...statements];
  const { stdout, stderr, code } = await run(sharedStores[1].node, args);
  assert.equal(code, 0, stderr);
  return JSON.parse(stdout);
}
