// Import: its time against JSON.parse of each line, and its peak memory on a large transcript.
// MEGABYTES sets the size of the large one. The argument `time` or `memory` runs only that part.
import { once } from "node:events";
import { createWriteStream, rmSync } from "node:fs";
import { join } from "node:path";
import { claude, jsonl, newLog, pi } from "../tests/import/samples.mjs";
import { temporaryFolder } from "../tests/support/environment.mjs";
import { runScript } from "../tests/support/process.mjs";

const LARGE_BYTES = Number(process.env.MEGABYTES ?? 1024) * 2 ** 20;
const TIMED_BYTES = 32 * 2 ** 20;
const ROUNDS = 5;

const code = (step) => `  const value${step} = read("src/file-${step}.ts");\n`.repeat(10 + ((step * 37) % 150));
const text = (step) => `Step ${step}: the next file may hold the cause, so I will read it. `.repeat(4);

/** One call and its result, in each format. */
const STEPS = {
  pi: (step) => [
    pi.assistant(`a${step}`, step ? `r${step - 1}` : null, [
      { type: "text", text: text(step) },
      { type: "toolCall", id: `c${step}`, name: "read", arguments: { step } },
    ]),
    pi.entry(`r${step}`, `a${step}`, {
      message: { role: "toolResult", toolCallId: `c${step}`, content: [{ type: "text", text: code(step) }] },
    }),
  ],
  "claude-code": (step) => [
    claude.block(`a${step}`, step ? `r${step - 1}` : null, `m${step}`, { type: "text", text: text(step) }),
    claude.calls(`c${step}`, `a${step}`, `m${step}`),
    claude.user(`r${step}`, `c${step}`, [{ type: "tool_result", tool_use_id: `c${step}`, content: code(step) }]),
  ],
  messages: (step) => [
    {
      role: "assistant",
      content: [
        { type: "text", text: text(step) },
        { type: "tool_use", id: `c${step}`, name: "read", input: { step } },
      ],
    },
    { role: "user", content: [{ type: "tool_result", tool_use_id: `c${step}`, content: code(step) }] },
  ],
};

function* pieces(format, bytes, write = jsonl) {
  for (let step = 0, written = 0; written < bytes; step++) {
    const piece = write(STEPS[format](step));
    written += piece.length;
    yield piece;
  }
}

async function fastestMs(work) {
  let fastest = Infinity;
  for (let round = 0; round < ROUNDS; round++) {
    globalThis.gc?.();
    const start = performance.now();
    await work();
    fastest = Math.min(fastest, performance.now() - start);
  }
  return fastest;
}

async function time(format) {
  const bytes = Buffer.from([...pieces(format, TIMED_BYTES)].join(""));
  const parseMs = await fastestMs(() =>
    bytes
      .toString()
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line)),
  );
  const importMs = await fastestMs(() => newLog().import(bytes, "t"));
  console.log(
    `${format}, 32 MB into memory: ${importMs.toFixed(0)} ms, ${(importMs / parseMs).toFixed(1)} times JSON.parse`,
  );
}

async function memory(name, content) {
  const folder = temporaryFolder();
  const [path, store] = [join(folder, "transcript"), join(folder, "store")];
  const file = createWriteStream(path);
  for (const piece of content) if (!file.write(piece)) await once(file, "drain");
  await once(file.end(), "close");
  const report = await runScript(`
    import { createReadStream } from "node:fs";
    import { Turnlog } from "turnlog";
    import { fileStore } from "turnlog/file";
    const log = new Turnlog({ store: fileStore(${JSON.stringify(store)}) });
    const { added, damaged } = await log.import(createReadStream(${JSON.stringify(path)}), "t");
    console.log(JSON.stringify({ added, damaged, peakKb: process.resourceUsage().maxRSS }));`);
  const { added, damaged, peakKb } = JSON.parse(report);
  if (damaged > 0) throw new Error(`${name}: ${damaged} lines were reported as damaged`);
  console.log(
    `${name}, ${LARGE_BYTES / 2 ** 20} MB into files: ${added} entries, ${(peakKb / 1024).toFixed(0)} MB at the peak`,
  );
  rmSync(folder, { recursive: true });
}

function* oneList() {
  yield "[";
  yield* pieces("messages", LARGE_BYTES, (messages) => `${JSON.stringify(messages).slice(1, -1)},`);
  yield '{"role":"assistant","content":"Done."}]';
}

const part = process.argv[2];
if (part !== "memory") for (const format of Object.keys(STEPS)) await time(format);
if (part !== "time") {
  await memory("claude-code", pieces("claude-code", LARGE_BYTES));
  await memory("one JSON list", oneList());
}
