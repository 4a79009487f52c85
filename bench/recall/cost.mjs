// The time and memory of a ranked search, as ratios to a literal one that finds nothing and so reads the whole log.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Turnlog, memoryStore } from "turnlog";
import { fileStore } from "turnlog/file";
import { shared, temporaryFolder } from "../../tests/support/environment.mjs";
import { itemAt } from "../speed/workload.mjs";
import { longEval, memoryBank } from "./sets.mjs";

const MESSAGES = 100_000;
const ROUNDS = 5;
const BATCH = 1000;

const repeating = (conversations) => {
  const bodies = conversations.flatMap(({ messages }) => messages.map(({ body }) => body));
  return (place) => bodies[place % bodies.length];
};

const WORDS = "the river runs past old mills and under stone bridges where herons wait for fish in cold water".split(
  " ",
);

/** The hardest case: half of all words are the question's, and their order cannot be predicted. */
function fewWords(place) {
  const words = [...createHash("sha256").update(String(place)).digest()].map((byte) => WORDS[byte % WORDS.length]);
  return { role: place % 2 ? "assistant" : "user", content: words.join(" ") };
}

/** Each gives a message for a place, and a question whose words are all over the log. */
const WORKLOADS = {
  "Coding agent": () => [(place) => itemAt(place).anthropic, "Which session entry returned an error for the path?"],
  "Few words": () => [fewWords, "Where do herons wait for fish in cold water under stone bridges?"],
  "English chat": () => [repeating(longEval()), "What did you tell me about the benefits of learning a new language?"],
  "Chinese chat": () => [repeating(memoryBank()), "我曾经和你推荐过一部科幻电影，它的名字是？"],
};

async function filled(store, messageAt, length) {
  const session = await new Turnlog({ store }).open("t", { dialect: "anthropic", window: 200_000 });
  for (let from = 0; from < length; from += BATCH)
    await session.append(Array.from({ length: BATCH }, (_, offset) => messageAt(from + offset)));
  return session;
}

const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

async function times(session, question) {
  const time = async (text, ranked) => {
    const start = performance.now();
    await session.search(text, { ranked });
    return performance.now() - start;
  };
  const rounds = [];
  // The first round warms the compiler up.
  for (let round = 0; round <= ROUNDS; round++) rounds.push([await time("zqxjkv"), await time(question, true)]);
  const of = (figure) => median(rounds.slice(1).map(figure));
  return {
    "literal, ms": Math.round(of(([literal]) => literal)),
    "ranked, ms": Math.round(of(([, ranked]) => ranked)),
    ratio: Number(of(([literal, ranked]) => ranked / literal).toFixed(2)),
  };
}

/** The engine's memory never shrinks, so its size after a search in a new process is that search's peak. */
function peakBytes(folder, text, options) {
  const program = `
    import { Turnlog } from "turnlog";
    import { fileStore } from "turnlog/file";
    import { memory_bytes } from "./dist/generated/turnlog.js";
    const [folder, text, options] = JSON.parse(process.argv[1]);
    await (await new Turnlog({ store: fileStore(folder) }).open("t")).search(text, options);
    console.log(memory_bytes());`;
  const args = ["--input-type=module", "-e", program, JSON.stringify([folder, text, options])];
  return Number(execFileSync(process.execPath, args, { cwd: fileURLToPath(new URL("../..", import.meta.url)) }));
}

export async function cost() {
  const [speed, memory] = [{}, {}];
  for (const [name, make] of Object.entries(WORKLOADS).slice(0, existsSync(shared("corpus")) ? undefined : 2)) {
    const [messageAt, question] = make();
    const [long, short] = [temporaryFolder(), temporaryFolder()];
    for (const [kind, store] of Object.entries({ memory: memoryStore(), files: fileStore(long) })) {
      const session = await filled(store, messageAt, MESSAGES);
      speed[`${name}, ${kind}`] = await times(session, question);
      await session.close();
    }
    await (await filled(fileStore(short), messageAt, MESSAGES / 10)).close();
    const peak = peakBytes(long, question, { ranked: true });
    memory[name] = {
      "ranked, MB": Number((peak / 1e6).toFixed(1)),
      "to literal": Number((peak / peakBytes(long, "zqxjkv", {})).toFixed(2)),
      "to a tenth of the messages": Number((peak / peakBytes(short, question, { ranked: true })).toFixed(2)),
    };
    for (const folder of [long, short]) rmSync(folder, { recursive: true });
  }
  console.log(`Time of a search of ${MESSAGES.toLocaleString("en")} messages`);
  console.table(speed);
  console.log("Peak memory of the engine");
  console.table(memory);
}
