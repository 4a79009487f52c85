// Identifier retention of the local digest beside three baselines, all at the same length. With --show it prints
// each digest. docs/compaction.md explains the method.
import { Turnlog, memoryStore } from "turnlog";
import { bareList, needed, retained, tailOnly, textOf } from "./support/scorer.mjs";
import { append, percent, realSessions } from "./support/sessions.mjs";

const CHARACTERS = 4000;
const KEPT_MESSAGES = 10;
const CLOSING = [
  { role: "assistant", content: "Done." },
  { role: "user", content: "Go on." },
];
const COLUMNS = ["digest", "recorded", "tail only", "bare list", "search"];

/** The highest of `low` to `high`, to within `step`, for which `holds` is true. */
async function highest(low, high, step, holds) {
  while (high - low > step) {
    const middle = (low + high) >> 1;
    if (await holds(middle)) low = middle;
    else high = middle;
  }
  return low;
}

/** The longest digest of the first `kept` messages that fits `characters`, with the request if it holds that apart. */
async function compacted({ dialect, model, messages }, { kept, at }, characters) {
  const log = new Turnlog({ store: memoryStore() });
  const session = await log.open("replay", { dialect, model, window: 10_000_000 });
  const seqs = [];
  for (const message of messages.slice(0, at)) seqs.push((await append(session, message)).seq);
  // A compaction keeps the last step, even where the recording's did not.
  if (at === kept) await session.append(CLOSING, { dialect: "anthropic" });
  const { entries: head, tokens } = await session.stats();
  const attempt = async (keepTokens, payloadTokens) => {
    await (await log.open("replay", { compaction: { keepTokens, payloadTokens } })).close();
    const { status, to, text, payload } = await session.compact();
    if (status === "skipped") return { to: 0, text: "" };
    await session.rewind(head);
    const verbatim = payload.request.filter((seq) => seq <= to).map((seq) => messages[seqs.indexOf(seq)].body);
    return { to, text: `${text}\n${textOf(verbatim)}` };
  };
  const coversAll = async (keep) => (await attempt(keep, 0)).to >= seqs[kept - 1];
  const keep = at === kept ? 0 : await highest(0, Math.min(tokens, 64_000), 256, coversAll);
  const fits = async (payload) => (await attempt(keep, payload)).text.length <= characters;
  const { text } = await attempt(keep, await highest(0, characters >> 1, 32, fits));
  return { session, text: text.slice(0, characters) };
}

async function score(recording, { kept, at, end, text: recorded }) {
  const bodies = (from, to) => recording.messages.slice(from, to).map(({ body }) => body);
  const dropped = bodies(0, kept);
  const names = needed({ dropped, kept: bodies(kept, at), later: bodies(at, end) });
  if (names.length === 0) return [];
  const characters = recorded?.length ?? CHARACTERS;
  const { session, text } = await compacted(recording, { kept, at }, characters);
  if (process.argv.includes("--show")) console.log(`\n=== ${recording.name}, cut at message ${kept}\n${text}`);
  let found = 0;
  for (const name of names) {
    const { hits } = await session.search(name, { limit: 1 });
    if (hits[0]?.excerpt.toLowerCase().includes(name.toLowerCase())) found += 1;
  }
  await session.close();
  return [
    {
      cut: `${recording.name} @${kept}`,
      characters,
      needed: names.length,
      digest: retained(names, text),
      recorded: recorded && retained(names, recorded),
      "tail only": retained(names, tailOnly(dropped, characters)),
      "bare list": retained(names, bareList(dropped, bodies(kept, at), characters)),
      search: found,
    },
  ];
}

function print(title, rows) {
  const sum = (column) => rows.reduce((total, row) => total + row[column], 0);
  const total = Object.fromEntries(["needed", ...COLUMNS].map((column) => [column, sum(column)]));
  const columns = COLUMNS.filter((column) => !Number.isNaN(total[column]));
  const shares = (row) => Object.fromEntries(columns.map((column) => [column, percent(row[column], row.needed)]));
  const table = [...rows, { cut: "all", characters: "", ...total }];
  console.log(title);
  console.table(
    Object.fromEntries(
      table.map((row) => [row.cut, { characters: row.characters, needed: row.needed, ...shares(row) }]),
    ),
  );
}

const atRecordedCuts = [];
const atEvenCuts = [];
for (const recording of await realSessions()) {
  const { messages, summaries } = recording;
  for (const [index, summary] of summaries.entries()) {
    atRecordedCuts.push(...(await score(recording, { ...summary, end: summaries[index + 1]?.at })));
  }
  for (const share of [1 / 3, 2 / 3]) {
    const startsStep = (message, index) =>
      index >= messages.length * share && message.role === "assistant" && messages[index - 1].role !== "assistant";
    const kept = messages.findIndex(startsStep);
    atEvenCuts.push(...(await score(recording, { kept, at: kept + KEPT_MESSAGES })));
  }
}
if (atEvenCuts.length > 0) {
  print("Identifier retention where the recording itself compacted, at its summary's length", atRecordedCuts);
  print("Identifier retention at one and two thirds of each session", atEvenCuts);
}
