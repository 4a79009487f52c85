// One contender in a process of its own, so that it meets no other's garbage or compiled code.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { timed } from "./clock.mjs";
import { load } from "./contenders.mjs";
import { obey } from "./obey.mjs";
import { COMPACT_EVERY, itemAt, rawBytes, recordedItems, SUMMARY } from "./workload.mjs";

const PAGES = 40;
const FIRST_PAGES = 9;
const USAGE_CALLS = 200;

let session;
let position = 0;
let raw = 0;
let hasVersions;
let lastCompaction;

/** Appends `items`, with the requests that they ask for if `withRequests`. Only that is timed. */
async function play(items, withRequests) {
  const shaped = items.map((item) => session.shape(item));
  const total = { requests: 0, bodyBytes: 0 };
  const { wall, cpu } = await timed(async () => {
    for (const [index, { asks, hasOpenCall, regenerated }] of items.entries()) {
      await session.append(shaped[index]);
      if (hasVersions && regenerated) await session.regenerate(shaped[index]);
      if (!withRequests || !asks) continue;
      total.bodyBytes += (await session.request(hasOpenCall)).length ?? 0;
      total.requests++;
    }
  });
  return { wall, cpu, ...total };
}

const sum = (parts, name) => parts.reduce((total, part) => total + part[name], 0);

function mean(parts, count) {
  const bodyBytes = sum(parts, "bodyBytes") / (sum(parts, "requests") || 1);
  return { wall: sum(parts, "wall") / count, cpu: sum(parts, "cpu") / count, bodyBytes };
}

/** Plays the workload's next `count` messages, one append each, and compacts on the way. Gives the cost of one. */
async function advance(count, withRequests = false) {
  const parts = [];
  for (const end = position + count; position < end;) {
    const length = Math.min(end - position, COMPACT_EVERY - (position % COMPACT_EVERY));
    const items = Array.from({ length }, () => itemAt(position++));
    for (const item of items) raw += rawBytes(item);
    parts.push(await play(items, withRequests));
    if (position % COMPACT_EVERY === 0) lastCompaction = await timed(() => session.compact(SUMMARY));
  }
  return mean(parts, count);
}

function bytesIn(folder) {
  const entries = readdirSync(folder, { recursive: true }).map((name) => statSync(join(folder, name)));
  return entries.reduce((total, entry) => total + (entry.isFile() ? entry.size : 0), 0);
}

async function page(before) {
  if ((await session.page(before)).length !== 50) throw new Error("A page does not have 50 rows.");
}

/** The cost of one of `count` calls of `work`, which is given their index. */
async function meanOf(count, work) {
  const { wall, cpu } = await timed(async () => {
    for (let index = 0; index < count; index++) await work(index);
  });
  return { wall: wall / count, cpu: cpu / count };
}

obey({
  async open(name, folder, options, from = 0) {
    session = await (await load(name)).open(folder, options);
    position = from;
    hasVersions = options?.versions;
  },
  close: () => session.close(),
  search: () => session.search(),
  advance,

  /** The next compaction, without the appends that lead up to it. */
  async compaction() {
    await advance(COMPACT_EVERY - (position % COMPACT_EVERY));
    return { wall: lastCompaction.wall, cpu: lastCompaction.cpu };
  },

  /** The 100 steps around the point where the context has 140 messages. */
  async steps() {
    await advance((COMPACT_EVERY + 50 - (position % COMPACT_EVERY)) % COMPACT_EVERY);
    await session.request(false);
    return advance(100, true);
  },

  /** The cost of each request of a recorded session, with the appends before it. */
  async replay(path) {
    const items = recordedItems(path);
    const parts = [];
    for (let start = 0; start < items.length;) {
      const next = items.findIndex(({ message }, at) => at >= start + COMPACT_EVERY && message.role === "user");
      parts.push(await play(items.slice(start, next < 0 ? undefined : next), true));
      if (next < 0) break;
      await session.compact(SUMMARY);
      start = next;
    }
    return mean(parts, sum(parts, "requests"));
  },

  /** A transcript page: the newest, the oldest, or each of a number that are spread over the log. */
  async pages(where) {
    const entries = where === "anywhere" && (await session.entries());
    const spread = (index) => 60 + Math.floor(((index * 0.618) % 1) * (entries - 60));
    const before = { newest: () => undefined, oldest: () => 60, anywhere: spread }[where];
    return meanOf(PAGES, (index) => page(before(index)));
  },

  /** The median of the first few reads of the newest page, whose code V8 has not optimised yet. */
  async firstPages() {
    const reads = [];
    while (reads.length < FIRST_PAGES) reads.push(await timed(page));
    const median = (clock) =>
      reads.map((read) => read[clock]).toSorted((left, right) => left - right)[FIRST_PAGES >> 1];
    return { wall: median("wall"), cpu: median("cpu") };
  },

  usage: () =>
    meanOf(USAGE_CALLS, async () => {
      if (!(await session.usage()).total.output) throw new Error("The log has no usage.");
    }),

  /** Opening again, as far as the context, in a process that has done so before. */
  async reopen(name, folder) {
    const { open } = await load(name);
    const parts = [];
    while (parts.length < 10) {
      await session.close();
      parts.push(await timed(async () => void (await (session = await open(folder)).context())));
    }
    return { wall: sum(parts, "wall") / parts.length, cpu: sum(parts, "cpu") / parts.length };
  },

  /** Measured while the store is open, so that a write-ahead log counts. */
  disk: (folder) => ({ ratio: bytesIn(folder) / raw }),

  parseLines: (path) =>
    timed(() => {
      for (const line of readFileSync(path, "utf8").split("\n")) if (line) JSON.parse(line);
    }),
});
