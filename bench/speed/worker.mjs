// One contender in a process of its own, so that it meets no other's garbage or compiled code. It does what its
// parent asks, and is idle in between.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { timed } from "./clock.mjs";
import { load } from "./contenders.mjs";
import { COMPACT_EVERY, itemAt, rawBytes, recordedItems, SUMMARY } from "./workload.mjs";

const PAGES = 40;

let session;
let position = 0;
let raw = 0;

/** Appends `items`, with the requests that they ask for if `withRequests`. Only that is timed. */
async function play(items, withRequests) {
  const shaped = items.map((item) => session.shape(item));
  const total = { requests: 0, bodyBytes: 0 };
  const { wall, cpu } = await timed(async () => {
    for (const [index, { asks, hasOpenCall }] of items.entries()) {
      await session.append(shaped[index]);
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
    if (position % COMPACT_EVERY === 0) await session.compact(SUMMARY);
  }
  return mean(parts, count);
}

function bytesIn(folder) {
  const entries = readdirSync(folder, { recursive: true }).map((name) => statSync(join(folder, name)));
  return entries.reduce((total, entry) => total + (entry.isFile() ? entry.size : 0), 0);
}

const commands = {
  async open(name, folder, options, from = 0) {
    session = await (await load(name)).open(folder, options);
    position = from;
  },
  close: () => session.close(),
  advance,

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
    const entries = await session.entries();
    const spread = (page) => 60 + Math.floor(((page * 0.618) % 1) * (entries - 60));
    const before = { newest: () => undefined, oldest: () => 60, anywhere: spread }[where];
    const { wall, cpu } = await timed(async () => {
      for (let page = 0; page < PAGES; page++) {
        if ((await session.page(before(page))).length !== 50) throw new Error("A page does not have 50 rows.");
      }
    });
    return { wall: wall / PAGES, cpu: cpu / PAGES };
  },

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
  disk: (folders) => Object.fromEntries(Object.entries(folders).map(([name, folder]) => [name, bytesIn(folder) / raw])),

  parseLines: (path) =>
    timed(() => {
      for (const line of readFileSync(path, "utf8").split("\n")) if (line) JSON.parse(line);
    }),
};

process.on("message", async ([command, ...args]) => process.send((await commands[command](...args)) ?? {}));
process.on("disconnect", () => process.exit());
