// `make tour`: puts a conversation into a small window, then reopens it in a second process and shows the outcome.
import { spawnSync } from "node:child_process";
import { createReadStream, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Turnlog, TurnlogError } from "turnlog";
import { fileStore } from "turnlog/file";
import * as sample from "./sample-conversation.mjs";

const SETTINGS = { dialect: "anthropic", model: "claude-sonnet-4-5", window: 8000, maxOutput: 1000 };
const THREAD = "tour";

const number = (value) => value.toLocaleString("en");
// A transcript may hold escape sequences, which must not reach the terminal.
const print = (text = "") => console.log(text.replace(/[^\P{Cc}\n\t]/gu, " "));

async function playSample(log) {
  const session = await log.open(THREAD, { ...SETTINGS, system: sample.system, tools: sample.tools });
  await session.append({ role: "user", content: sample.standingRule }, { pinned: true });
  const sizes = [];
  for (const message of sample.messages()) {
    // This is where a harness would call its model.
    if (message.role === "assistant") sizes.push((await session.prepare()).tokens);
    await session.append(message);
  }
  await session.close();
  print(
    `Played the sample conversation: ${sizes.length} requests, the largest of ${number(Math.max(...sizes))} tokens.`,
  );
}

async function importFile(log, path) {
  const { format, added, damage } = await log.import(createReadStream(path), THREAD);
  print(`Imported ${path} (${format}): ${number(added)} entries.`);
  for (const { message } of damage) print(`  Damage: ${message}`);
}

async function report(log) {
  const session = await log.open(THREAD, SETTINGS, { create: false });
  const { tokens, body, report } = await session.prepare({ say: "Where were we?" });
  const { entries, compactions } = await session.stats();
  const rows = [];
  for (let before; before !== null;) {
    const page = await session.transcript({ limit: 1000, before });
    rows.unshift(...page.rows);
    before = page.before;
  }
  const messagesThatAre = (...states) => {
    const ranges = report.coverage.filter(({ state }) => states.includes(state));
    return rows.filter(
      ({ kind, seq }) => kind === "message" && ranges.some(({ from, to }) => from <= seq && seq <= to),
    );
  };
  const kept = messagesThatAre("shown", "masked", "clipped");

  print(`Reopened it in a second process: ${number(entries)} entries, none deleted.\n`);
  print(`Compacted: ${number(messagesThatAre("summarized").length)} messages, in ${compactions} compactions.`);
  const digest = rows.findLast(({ kind }) => kind === "compaction");
  if (digest) print(`${digest.text.replace(/^/gm, "  | ")}\n`);
  print(`Kept: ${kept.length} messages.`);
  for (const { seq, role, text, calls = [] } of kept) {
    const gist = [text, ...calls.map(({ name }) => `[${name}]`)].join(" ").replace(/\s+/g, " ").trim();
    print(`  ${String(seq).padStart(5)} ${role.padEnd(9)} ${/^.{0,90}/u.exec(gist)[0]}`);
  }
  print(
    `\nNext request: ${number(tokens)} tokens of a window of ${number(SETTINGS.window)}, ${number(body.length)} bytes.`,
  );
}

async function main([file, reopen]) {
  if (file === "--reopen" && reopen) return report(new Turnlog({ store: fileStore(reopen) }));
  const folder = mkdtempSync(join(tmpdir(), "turnlog-tour-"));
  try {
    const log = new Turnlog({ store: fileStore(folder) });
    await (file ? importFile(log, file) : playSample(log));
    process.exitCode =
      spawnSync(process.execPath, [process.argv[1], "--reopen", folder], { stdio: "inherit" }).status ?? 1;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

await main(process.argv.slice(2)).catch((error) => {
  if (!(error instanceof TurnlogError)) throw error;
  console.error(`${error.code}: ${error.message}`);
  process.exitCode = 1;
});
