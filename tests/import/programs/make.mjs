// Runs the real programs against the loopback provider, and saves in recorded/ what each wrote and what it sent.
// `make program-files` starts it in a network namespace. Arguments choose recordings by a part of their name.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { root } from "../../support/environment.mjs";
import { codex, geminiCli, hasOnlyLoopback, opencode, pi, setUp } from "../../support/programs.mjs";
import { startProvider } from "../../support/provider/index.mjs";

const TEXT_LENGTH_MAX = 150;
const BIRDS = { "pond.txt": "a grey heron", "hedge.txt": "two wrens", "roof.txt": "a jackdaw" };
const SUMMARY = "Seen so far: a heron, two wrens and a jackdaw.";

/** Each turn is one run of the program. `isFull` reports a count of tokens that makes it compact. */
const TURNS = [
  {
    text: "What is at the pond and in the hedge?",
    replies: [
      { reasoning: "**Plan**\nRead both.", text: "I will look.", reads: ["pond.txt", "hedge.txt"] },
      { reasoning: "**Done**\nBoth are read.", text: "A heron and two wrens." },
    ],
  },
  {
    how: "resume",
    text: "And on the roof and the barn?",
    replies: [
      { reasoning: "**Plan**\nTwo more.", reads: ["roof.txt", "barn.txt"] },
      { text: "A jackdaw, and no barn." },
    ],
  },
  {
    how: "resume",
    text: "Look at the pond again.",
    replies: [
      { reasoning: "**Plan**\nThe pond.", reads: ["pond.txt"], isFull: true },
      { reads: ["hedge.txt"] },
      { text: "Still a heron." },
    ],
  },
  { how: "resume", text: "How many birds is that?", replies: [{ reads: ["roof.txt"] }, { text: "Four." }] },
];
const FORK = { how: "fork", text: "Which is the largest?", replies: [{ text: "The heron." }] };
const collaboration = (name, input) => ({ calls: [{ namespace: "collaboration", name, input }] });
const DELEGATION = {
  text: "Have an agent count the birds.",
  replies: [
    collaboration("spawn_agent", { task_name: "counter", message: "Count the birds.", fork_turns: "none" }),
    collaboration("wait_agent", {}),
    { text: "It counts four." },
  ],
};

const RECORDINGS = {
  "codex-tools": [codex("gpt-5.5"), TURNS],
  "codex-lite": [codex("gpt-6.2-sol"), TURNS],
  "codex-encrypted": [codex("gpt-6.2-sol", "OpenAI"), [TURNS[0], TURNS[2]]],
  "codex-fork": [codex("gpt-6.2-sol"), [TURNS[0], FORK, { ...FORK, text: "And the tallest?" }]],
  "codex-agents": [codex("gpt-6.2-sol"), [DELEGATION]],
  "pi-responses": [pi("openai-responses", "gpt-5.5"), TURNS],
  "pi-chat": [pi("openai-completions", "deepseek-reasoner"), TURNS],
  "pi-anthropic": [pi("anthropic-messages", "claude-sonnet-4-5"), TURNS],
  "gemini-cli": [geminiCli("gemini-3.1-pro-preview"), TURNS],
  "opencode-responses": [opencode("@ai-sdk/openai", "gpt-5.5"), TURNS],
  "opencode-chat": [opencode("@ai-sdk/openai-compatible", "gpt-4.1"), TURNS],
  "opencode-anthropic": [opencode("@ai-sdk/anthropic", "claude-sonnet-4-5", { tail_turns: 1 }), TURNS],
};

/** Takes out this machine's paths, and the vendors' long texts. Equal texts stay equal, and others differ. */
function scrubber(home) {
  return (key, value) => {
    if (key === "tools" && Array.isArray(value)) return value.map(({ type, name }) => ({ type, name }));
    if (key === "toolsAdded") return value.map(({ name }) => ({ name, parameters: { type: "object" } }));
    if (typeof value !== "string") return value;
    const text = value.replaceAll(home, "/home/user").replaceAll(home.slice(1), "home/user").replaceAll(root, "/opt/");
    // pi keeps a whole item in one string, and sends its summary inside another.
    const isOurs = key === "thinkingSignature" || (text.includes(SUMMARY) && text.length < 400);
    if (text.length <= TEXT_LENGTH_MAX || isOurs) return text;
    return `${text.slice(0, 40)}[cut ${createHash("sha256").update(text).digest("hex").slice(0, 8)}]${text.slice(-60)}`;
  };
}

function scripted({ reads = [], isFull, ...reply }, program, project) {
  return {
    calls: reads.map((path) => program.reads(path, project)),
    ...reply,
    reasoningContent: reply.reasoning,
    phase: reads.length > 0 ? "commentary" : "final_answer",
    reasoningTokens: reply.reasoning && 4,
    inputTokens: isFull ? program.usedUp : undefined,
  };
}

async function record(name, program, turns) {
  let [replies, request, files] = [[]];
  const answer = async (asked) => {
    // The wait lets the parent ask for the outcome first.
    if (program.isSubagent?.(asked)) return setTimeout(2000, "Four birds.");
    if (program.asksForSummary(asked)) return program.summary?.(SUMMARY) ?? SUMMARY;
    request = asked;
    return scripted(replies.shift(), program, project);
  };
  const provider = await startProvider(answer, { lenient: true });
  const { home, project, execute, ask } = setUp(program, { url: provider.url, files: BIRDS, isBrief: true });

  const sent = [];
  for (const turn of turns) {
    replies = [...turn.replies];
    await ask(turn.text, turn.how, files);
    assert.deepEqual(replies, [], `${name} stopped early`);
    files = await program.files({ home, execute, request });
    const [path, text] = Object.entries(files).at(-1);
    const records = path.endsWith(".json") ? JSON.parse(text).messages : text.trimEnd().split("\n");
    const { dialect, body } = request;
    const messages = body.input ?? body.contents ?? body.messages;
    sent.push({ file: basename(path), records: records.length, dialect, answer: turn.replies.at(-1).text, messages });
  }
  await provider.close();
  save(name, files, sent, scrubber(home));
}

function save(name, files, sent, scrub) {
  const folder = join(root, "tests/import/programs/recorded", name);
  const line = (value) => `${JSON.stringify(value, scrub)}\n`;
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  for (const [path, text] of Object.entries(files)) {
    const values = path.endsWith(".json") ? [text] : text.trimEnd().split("\n");
    writeFileSync(join(folder, basename(path)), values.map((value) => line(JSON.parse(value))).join(""));
  }
  writeFileSync(join(folder, "sent.jsonl"), sent.map(line).join(""));
}

assert(hasOnlyLoopback(), "Run `make program-files`, which leaves only loopback.");
const chosen = process.argv.slice(2);
for (const [name, [program, turns]] of Object.entries(RECORDINGS)) {
  if (chosen.length > 0 && !chosen.some((part) => name.includes(part))) continue;
  await record(name, program, turns);
  console.log(`Recorded ${name}`);
}
