// The corpus's long real sessions, as lists of messages, for benchmarks that replay them.
import { existsSync, readFileSync } from "node:fs";
import { Turnlog, memoryStore } from "turnlog";
import { shared } from "../../tests/support/environment.mjs";

const FILES = [
  "pi/before-compaction.jsonl",
  "codex/compacted-0.118.jsonl",
  "claude-code/compact-2.0.76.jsonl",
  "claude-code/compact-microcompact-2.1.14.jsonl",
  "claude-code/interrupted-2.1.12.jsonl",
  "claude-code/interrupted-2.1.129.jsonl",
  "codex/encrypted-reasoning.jsonl",
];

/** Each is `{ name, dialect, model, messages: [{ role, dialect, body }] }`. */
export async function realSessions() {
  if (!existsSync(shared("corpus"))) {
    console.log("skipped: needs ../shared");
    return [];
  }
  const sessions = [];
  for (const name of FILES) sessions.push(await load(name));
  return sessions;
}

async function load(name) {
  const log = new Turnlog({ store: memoryStore() });
  await log.import(readFileSync(shared("corpus", name), "utf8"), "recorded");
  const lines = (await log.export("recorded")).split("\n").filter(Boolean);
  const records = lines.map((line) => JSON.parse(line));
  const messages = records.filter((it) => it.type === "message" && it.audience !== "user" && !it.leftOut);
  const { dialect, model } = messages.findLast((message) => message.role === "assistant" && message.model);
  return { name, dialect, model, messages };
}

export const append = (session, { body, dialect }) => session.append(body, { dialect });

export const percent = (part, whole) => (whole === 0 ? "-" : `${((100 * part) / whole).toFixed(1)}%`);
