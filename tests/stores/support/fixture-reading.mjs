// What a store holds, as its user sees it. The script that makes a fixture records this, and the test compares it.
import { createHash } from "node:crypto";

export const sha256 = (text) => createHash("sha256").update(text).digest("hex");

const brief = (text) => (text.length > 100 ? `${text.slice(0, 40)}… sha256 ${sha256(text).slice(0, 16)}` : text);

export const entriesOf = async (session) => (await session.entries({ limit: 10_000 })).entries;

/** `views` is the same in every store. `records` is a hash of every entry, with its random id and its time. */
export async function readAll(log, tenant) {
  const [views, records] = [{}, []];
  const { sessions } = await log.list({ tenant });
  for (const { address, title, parent } of sessions.toSorted((a, b) =>
    a.address.thread < b.address.thread ? -1 : 1,
  )) {
    const session = await log.open(address, {}, { create: false });
    const [entries, { rows }, stats] = [await entriesOf(session), await session.transcript(), await session.stats()];
    const types = {};
    for (const { type } of entries) types[type] = (types[type] ?? 0) + 1;
    views[address.thread] = {
      address,
      title,
      parent: parent ?? null,
      types,
      settings: stats.settings,
      turn: stats.turn,
      pins: stats.pins,
      pending: (await session.pending()).map(({ id, state }) => `${id} ${state}`),
      inbox: (await session.inbox.pending()).map(({ text }) => text),
      rows: rows.map(({ seq, kind, role, text }) => `${seq} ${role ?? kind}: ${kind === "damaged" ? "" : brief(text)}`),
    };
    records.push(entries);
    await session.close();
  }
  return { views, records: sha256(JSON.stringify(records)) };
}
