// A clock that tests set, and stores that count their calls or behave as the first release's writer does.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { memoryStore, Turnlog } from "turnlog";
import { CLAUDE, user } from "../support/sessions.mjs";

export const DAY = 86_400_000;
export const START = Date.UTC(2026, 0, 1);

/** Stops the clock at START. The function that it gives moves it to so many milliseconds after that. */
export function stopClock(t) {
  let now = START;
  t.mock.method(Date, "now", () => now);
  return (offset) => (now = START + offset);
}

/** `store` with all its callbacks, each counted in `calls` and announced to `before`. */
export function counted(store = memoryStore(), before = () => {}) {
  const calls = {};
  const wrapped = Object.entries(store).map(([name, callback]) => {
    if (typeof callback !== "function") return [name, callback];
    const call = async (request) => {
      calls[name] = (calls[name] ?? 0) + 1;
      await before(name, request);
      return callback(request);
    };
    return [name, call];
  });
  const during = async (work) => {
    for (const name in calls) delete calls[name];
    return { result: await work(), calls: { ...calls } };
  };
  return { store: Object.fromEntries(wrapped), during };
}

/** Writes as version 0.1.0 does: a card only with a title or a parent and with no more, and no facts in a snapshot. */
export function firstRelease(store) {
  const append = ({ card, ...batch }) => {
    const isEdited = batch.seq === 1 || batch.records.some((record) => /"type":"title"|"parent":/.test(record));
    const { address, title, parent } = JSON.parse(card ?? "{}");
    return store.append({
      ...batch,
      time: Date.now(),
      card: isEdited ? JSON.stringify({ address, title, parent }) : undefined,
    });
  };
  const put = (value) => (value.name === "snapshot" ? undefined : store.put(value));
  return new Turnlog({ store: { ...store, append, put } });
}

/** A session with one message, which is its thread. */
export async function say(log, address, settings) {
  const session = await log.open(address, { ...CLAUDE, ...settings });
  await session.append(user(address.thread ?? address));
  return session;
}

export const threadsOf = (addresses) => addresses.map((item) => (item.address ?? item).thread);

export async function everyCard(log, scope, options) {
  const pages = [await log.list(scope, options)];
  while (pages.at(-1).cursor) pages.push(await log.list(scope, { ...options, cursor: pages.at(-1).cursor }));
  return pages.flatMap(({ sessions }) => sessions);
}

export const picture = (seed = "A") => ({
  type: "image",
  source: { type: "base64", media_type: "image/png", data: `iVBORw0KGgoA${seed.repeat(40_000)}` },
});

/** How many cards the one log of a file store holds. */
export function cardsIn(folder) {
  const path = readdirSync(folder, { recursive: true }).find((name) => name.endsWith(".jsonl"));
  return readFileSync(join(folder, path), "utf8").match(/^\{"card"/gm).length;
}
