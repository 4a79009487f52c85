// The SDK's edits of its list of items, as rewinds and appends.
import { TurnlogError } from "../../error.js";
import { type AnySession, find, tail, type Write } from "../commands.js";
import { canonical } from "../json.js";
import { toChanges, toItems } from "./items.js";
import { sha256 } from "./sha256.js";

const OPERATION = "openai-agents-operation";
const CLEARING = "openai-agents-clearing";

export type Transaction =
  | { type: "append_items"; items: any[] }
  | { type: "replace_suffix"; expectedSuffix: any[]; replacement: any[] };

/** The write that takes the newest `count` items back, and those items. */
export async function withoutLast(session: AnySession, count: number) {
  const { messages } = await tail(session, count);
  // An entry may hold several items, so fewer entries may be enough, and the oldest may have some to put back.
  let first = messages.length;
  for (let itemCount = 0; first > 0 && itemCount < count;) itemCount += [messages[--first]?.message].flat().length;
  const items = toItems(messages.slice(first));
  const removed = items.splice(Math.max(items.length - count, 0));
  const oldest = messages[first];
  return { rewindTo: oldest && oldest.seq - 1, changes: toChanges(items), removed };
}

export async function decideClearing(session: AnySession): Promise<Write> {
  const id = `${CLEARING}:${await countClearings(session)}`;
  return { rewindTo: 0, changes: [{ name: CLEARING, data: null, id }] };
}

async function countClearings(session: AnySession): Promise<number> {
  let count = 0;
  while ((await find(session, `${CLEARING}:${count}`)).seq) count++;
  return count;
}

export async function decideTransaction(
  session: AnySession,
  { operationId, transaction }: { operationId: string; transaction: Transaction },
): Promise<Write> {
  if (typeof operationId !== "string" || !operationId.trim()) {
    throw new TurnlogError("invalid_argument", "`operationId` must be text that is not blank.");
  }
  const isSwap = transaction?.type === "replace_suffix" && Array.isArray(transaction.expectedSuffix);
  if (!isSwap && transaction?.type !== "append_items") {
    throw new TurnlogError("invalid_argument", "The transaction must be append_items or replace_suffix.");
  }
  const [expected, items] =
    "items" in transaction ? [[], transaction.items] : [transaction.expectedSuffix, transaction.replacement];
  const changes = toChanges(items);
  // Custom entries outlive a rewind, so an operation stays done after `popItem`. Only clearing frees its id.
  const id = `${OPERATION}:${await countClearings(session)}:${await sha256(operationId)}`;
  const digest = await sha256(canonical(transaction));
  const done = await find(session, id);
  if (done.data === digest) return { changes: [] };
  if (done.seq) {
    const message = `The operation ${JSON.stringify(operationId)} was applied with another transaction. Use a new id.`;
    throw new TurnlogError("id_conflict", message, { details: { id: operationId } });
  }
  const { rewindTo, changes: restored, removed } = await withoutLast(session, expected.length);
  if (canonical(removed) !== canonical(expected)) {
    throw new TurnlogError("write_conflict", "The history no longer ends with the expected suffix. Read it again.");
  }
  return { rewindTo, changes: [...restored, ...changes, { name: OPERATION, data: digest, id }] };
}
