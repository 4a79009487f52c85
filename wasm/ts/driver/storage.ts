// Performs an effect with a store's callbacks, and checks the shape of what they return.
import type { Awaitable, Store, StoreAddress, StoreCards, StoreGet, StorePage } from "../stores/store.js";
import { after } from "./awaitable.js";
import type { Address, Reply, StorageEffect } from "./protocol.js";

export function storeAddress({ tenant, workspace, thread }: Address): StoreAddress {
  return { tenant, workspace, thread, key: JSON.stringify([tenant ?? null, workspace ?? null, thread]) };
}

export function performStorage(store: Store, authority: unknown, effect: StorageEffect): Awaitable<Reply> {
  // The effect is a fresh object, so it can be changed in place.
  const target = <T extends { address: Address }>(fields: T) =>
    Object.assign(fields, { address: storeAddress(fields.address), authority });
  if ("read" in effect) return after(store.read(target(effect.read)), pageReply);
  if ("append" in effect) return after(store.append(target(effect.append)), flagReply);
  if ("get" in effect) {
    const request = target(effect.get);
    return request.name.startsWith("{") ? callByName(store, request) : after(store.get(request), textReply);
  }
  if ("put" in effect) return after(store.put(target(effect.put)), () => "done");
  if ("delete" in effect) return after(store.delete(target(effect.delete)), flagReply);
  const { tenant, workspace, limit, cursor } = effect.list;
  return after(store.list({ scope: { tenant, workspace }, limit, cursor, authority }), cardsReply);
}

/** The name is a `StoreCall` of the core's, which also checks the result, or a call of core/src/log/combined.rs. */
function callByName(store: Store, { name, address, authority }: StoreGet): Awaitable<Reply> {
  const [callback, fields] = Object.entries<any>(JSON.parse(name))[0]!;
  if (callback === "read") return after(store.read({ ...fields, address, authority }), combinedReply);
  if (callback === "append") return after(store.append({ ...fields, address, authority }), flagReply);
  const method: unknown = Reflect.get(store, callback);
  if (typeof method !== "function") return { text: null };
  const { tenant, workspace, thread } = address;
  const subject = thread ? { address } : { scope: { tenant, workspace } };
  const result: Awaitable<unknown> = method.call(store, { ...fields, ...subject, authority });
  return after(result, (value) => ({ text: JSON.stringify(value ?? null) }));
}

const isText = (value: unknown) => typeof value === "string";
const isCount = (value: unknown) => Number.isSafeInteger(value) && (value as number) >= 0;
// Unlike `every`, this sees the holes of a sparse array.
const areTexts = (list: unknown) => Array.isArray(list) && list.findIndex((item) => !isText(item)) < 0;
// Database clients give a BIGINT column as a bigint.
const count = (value: number | bigint) => (typeof value === "bigint" ? Number(value) : value);

function expect(holds: boolean, shape: string): void {
  if (!holds) throw new TypeError(`it returned a value of the wrong shape (expected ${shape})`);
}

function flagReply(flag: boolean): Reply {
  expect(typeof flag === "boolean", "true or false");
  return { flag };
}

function textReply(text: string | null | undefined): Reply {
  expect(text == null || isText(text), "a string, or undefined");
  return { text };
}

function combinedReply(given: StorePage | null | undefined): Reply {
  const { page } = pageReply(given);
  return { page: page && { ...page, records: [JSON.stringify(given?.also ?? null), ...page.records] } };
}

function pageReply(given: StorePage | null | undefined) {
  if (!given) return { page: null };
  const page = { logId: given.logId, head: count(given.head), records: given.records, damage: given.damage ?? [] };
  expect(
    isText(page.logId) && isCount(page.head) && areTexts(page.records) && areTexts(page.damage),
    "{ logId: string, head: number, records: string[] }, or undefined",
  );
  return { page };
}

function cardsReply(given: StoreCards): Reply {
  const shape = "{ cards: { card: string, time: number }[], cursor?: string }";
  expect(Array.isArray(given?.cards) && (given.cursor == null || isText(given.cursor)), shape);
  const cards = Array.from(given.cards, (item) => ({ card: item?.card, time: count(item?.time) }));
  for (const { card, time } of cards) expect(isText(card) && isCount(time), shape);
  return { cards: { cards, cursor: given.cursor } };
}
