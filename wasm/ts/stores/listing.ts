import { TurnlogError } from "../error.js";
import type { StoreCards, StoreList, StoreScope } from "./store.js";

export const foreignCursor = (): TurnlogError =>
  new TurnlogError("invalid_argument", "The cursor is not one that this store gave. List again without it.");

/** A place in a listing, which runs from the latest `time` down, and among equal times from the greatest `id`. */
export interface Place {
  readonly time: number;
  readonly id: string;
}

export interface Listed extends Place {
  readonly card: string;
}

export function inScope(address: StoreScope, scope: StoreScope): boolean {
  return (address.tenant ?? "") === (scope.tenant ?? "") && (!scope.workspace || scope.workspace === address.workspace);
}

export function parseCursor(cursor: string | undefined): Place | undefined {
  if (!cursor) return undefined;
  const [, time, id] = /^(\d{1,16})\.(.+)$/s.exec(cursor) ?? [];
  if (!time || !id) throw foreignCursor();
  return { time: Number(time), id };
}

/** The first `limit` of sessions that are already in order. One more than that shows that a page follows. */
export function firstPage(sessions: readonly Listed[], limit: number): StoreCards {
  const last = sessions.length > limit ? sessions[limit - 1] : undefined;
  const cards = sessions.slice(0, limit).map(({ card, time }) => ({ card, time }));
  return { cards, cursor: last && `${last.time}.${last.id}` };
}

/** The requested page of sessions that are in any order. */
export function pageOf(sessions: readonly Listed[], { cursor, limit }: StoreList): StoreCards {
  const after = parseCursor(cursor);
  return firstPage(sessions.filter((session) => !after || compare(after, session) < 0).sort(compare), limit);
}

function compare(left: Place, right: Place): number {
  return right.time - left.time || Number(left.id < right.id) - Number(left.id > right.id);
}
