// node bench/instructions.mjs [COMMIT | CHECKOUT] [--held-out] [--show] [--seeds N]
// Plants instructions in real sessions, replays those with no summariser, and counts the instructions that the last
// request still holds. With --show it lists those that this build lost. docs/compaction.md explains the method.
import { parseArgs } from "node:util";
import { Turnlog } from "turnlog";
import { randomOf } from "../tests/support/random-sessions.mjs";
import { startsStep, WAYS } from "./instructions/planting.mjs";
import { FIRST_RELEASE, importBuild } from "./support/checkouts.mjs";
import { textOf } from "./support/text.mjs";
import { append, percent, realSessions } from "./support/sessions.mjs";

const WINDOW = 32_000;
const MAX_OUTPUT = 4096;
const PLANTED_PER_REPLAY = 6;
const TAIL = "plain tail";
const OURS = "this build";

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { "held-out": { type: "boolean" }, show: { type: "boolean" }, seeds: { type: "string", default: "12" } },
});
if (!/^[1-9]\d*$/.test(flags.seeds)) throw new Error("--seeds takes a whole number above 0.");
const [other = FIRST_RELEASE] = positionals;

async function instructionsOf(half) {
  const { default: wordings } = await import(`./instructions/${half}.mjs`);
  return Object.entries(wordings).flatMap(([language, list]) =>
    list.map((marked) => ({ language, text: marked.replace(/[⟦⟧]/g, ""), clause: marked.match(/⟦(.+)⟧/)[1] })),
  );
}

/** Deals `list` in random order, again and again, so that each member comes up as often as any other. */
function* dealt(list, random) {
  for (;;) {
    const left = [...list];
    while (left.length > 0) yield left.splice(random.below(left.length), 1)[0];
  }
}

/** The last request's text, and for each message whether a compaction has taken its place. */
async function replay(Log, { dialect, model, messages }) {
  const session = await new Log({}).ephemeral({ dialect, model, window: WINDOW, maxOutput: MAX_OUTPUT });
  const seqs = [];
  for (const [at, message] of messages.entries()) {
    if (startsStep(messages, at)) await session.prepare();
    seqs.push((await append(session, message)).seq);
  }
  const { params, report } = await session.prepare();
  await session.close();
  const summarized = report.coverage.filter(({ state }) => state === "summarized");
  const compacted = seqs.map((seq) => summarized.some(({ from, to }) => from <= seq && seq <= to));
  return { text: textOf(params.messages ?? params.input), compacted };
}

/** The index from which on the messages fit a request as they are. */
async function tailStart({ dialect, model, messages }) {
  const session = await new Turnlog({}).ephemeral({ dialect, model, window: 10_000_000, compaction: false });
  const tokensBefore = [0];
  for (const message of messages) {
    await append(session, message);
    tokensBefore.push((await session.stats()).tokens);
  }
  await session.close();
  return tokensBefore.findIndex((tokens) => tokensBefore.at(-1) - tokens <= WINDOW - MAX_OUTPUT);
}

const oneLine = (text) => text.replace(/\s+/g, " ");

/** One outcome for each instruction that found a place in the recording. */
async function trial(recording, plants, random, builds) {
  let { messages } = recording;
  for (const { way, text } of plants) messages = WAYS[way]({ ...recording, messages }, text, random);
  const planted = { ...recording, messages };
  const start = await tailStart(planted);
  const requests = {};
  for (const [name, Log] of Object.entries(builds)) requests[name] = await replay(Log, planted);
  requests[TAIL] = { text: textOf(messages.slice(start).map(({ body }) => body)) };
  return plants.flatMap((plant) => {
    const at = messages.findIndex((message) => message.planted === plant.text);
    if (at < 0) return [];
    const keptBy = Object.keys(requests).filter((name) => oneLine(requests[name].text).includes(plant.clause));
    return {
      ...plant,
      session: recording.name,
      at,
      isEarly: at < start,
      isCompacted: requests[OURS].compacted[at],
      keptBy,
    };
  });
}

async function measure(half, recordings, builds) {
  const instructions = await instructionsOf(half);
  const outcomes = [];
  for (const recording of recordings) {
    const random = randomOf(`${half} ${recording.name}`);
    const [wordings, ways] = [dealt(instructions, random), dealt(Object.keys(WAYS), random)];
    for (let seed = 0; seed < Number(flags.seeds); seed++) {
      const hand = new Set();
      while (hand.size < PLANTED_PER_REPLAY) hand.add(wordings.next().value);
      const plants = [...hand].map((instruction) => ({ ...instruction, way: ways.next().value, seed }));
      outcomes.push(...(await trial(recording, plants, random, builds)));
    }
  }
  return outcomes;
}

function print(title, groups) {
  const row = (outcomes) => {
    const share = (name) => percent(outcomes.filter(({ keptBy }) => keptBy.includes(name)).length, outcomes.length);
    return { planted: outcomes.length, ...Object.fromEntries([OURS, other, TAIL].map((name) => [name, share(name)])) };
  };
  console.log(title);
  console.table(Object.fromEntries(Object.entries(groups).map(([name, outcomes]) => [name, row(outcomes)])));
}

function report(half, outcomes) {
  const early = outcomes.filter(({ isEarly }) => isEarly);
  print(`Instructions of the ${half} half that are in the last request, at a window of ${WINDOW} tokens`, {
    "too early for a plain tail": early,
    "of those, compacted by this build": early.filter(({ isCompacted }) => isCompacted),
    "within a plain tail": outcomes.filter(({ isEarly }) => !isEarly),
    all: outcomes,
  });
  for (const field of ["way", "language", "session"]) {
    const values = [...new Set(early.map((outcome) => outcome[field]))].toSorted();
    const groups = values.map((value) => [value, early.filter((outcome) => outcome[field] === value)]);
    print(`Those too early for a plain tail, by ${field}`, Object.fromEntries(groups));
  }
  for (const { session, seed, at, way, text, keptBy } of flags.show ? outcomes : []) {
    if (!keptBy.includes(OURS)) console.log(`lost: ${session}, seed ${seed}, message ${at}, ${way}: ${text}`);
  }
}

const recordings = await realSessions();
if (recordings.length > 0) {
  const half = flags["held-out"] ? "held-out" : "development";
  const builds = { [OURS]: Turnlog, [other]: (await importBuild(other)).Turnlog };
  report(half, await measure(half, recordings, builds));
}
