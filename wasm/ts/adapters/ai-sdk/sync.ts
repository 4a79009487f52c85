// Turns the list that useChat resends into changes to the log. The log has the last word:
// a client adds its user's messages and answers open calls, but cannot change what the model said.
import { checkSession } from "../../command.js";
import type { Session } from "../../session.js";
import { type AnySession, type Change, find, transact, type Write } from "../commands.js";
import { closeUnapproved } from "./approvals.js";
import { agrees, hasGoneOn, refresh } from "./compare.js";
import { checkMessages, findAnswers, toChanges } from "./convert.js";
import { lastStep, lastStepForSdk } from "./last-step.js";
import { partsOf, toChange } from "./model-messages.js";
import { callsOf, type Group, groupsBackwards, type UIMessageLike } from "./ui-messages.js";

/** For `syncUIMessages`. The first two come in the body of `useChat`'s request. */
export interface SyncOptions {
  /** "submit-message" by default. */
  trigger?: "submit-message" | "regenerate-message" | (string & {}) | undefined;
  /** The message that is edited, regenerated or continued. */
  messageId?: string | null | undefined;
  /** As for the SDK's `convertToModelMessages`. */
  tools?: object | undefined;
  /** As for the SDK's `convertToModelMessages`. */
  convertDataPart?: ((part: any) => unknown) | undefined;
}

/** The outcome of `syncUIMessages`. */
export interface Synced {
  /** The last reply and what follows it, for the `messages` of `streamText`. `hooks` brings the rest. */
  messages: any[];
  /** What the list asked for. `answered` is an approval or a client tool's result. */
  change: "appended" | "edited" | "regenerated" | "answered" | "none";
  /** The log has gone on since the list was made, or an approved call is running. The client should load it again. */
  stale: boolean;
}

interface Plan extends Write, Omit<Synced, "messages"> {
  /** The ids of the approvals that this request has decided. */
  granted?: string[];
}

/**
 * Stores what is new in the list that `useChat` sent, as one write: a message, an edit, a regeneration, an approval
 * or a client tool's result. The list may be only the end of the chat. A stale one never rewinds.
 */
export async function syncUIMessages(
  session: Session<"ai-sdk">,
  messages: readonly UIMessageLike[],
  options?: SyncOptions,
): Promise<Synced> {
  checkSession(session);
  checkMessages(messages);
  const { change, stale, granted = [] } = await transact(session, () => plan(session, messages, options ?? {}));
  return { messages: await lastStepForSdk(session, granted), change, stale };
}

async function plan(session: AnySession, list: readonly UIMessageLike[], options: SyncOptions): Promise<Plan> {
  const last = (await groupsBackwards(session).next()).value ?? undefined;
  const { stored, given } = await align(session, list, last);
  let agreed = 0;
  while (agrees(stored[agreed], given[agreed])) agreed++;
  const rewinding = await planRewind(session, { stored, given, agreed }, options);
  if (rewinding) return rewinding;

  const hasDiverged = agreed < stored.length;
  const changes = hasDiverged ? [] : stored.flatMap((group, at) => refresh(group, given[at] as UIMessageLike));
  // Only an empty log trusts the client's replies. Otherwise an unknown reply is shown, but never sent to the model.
  const isNew = !last && (await session.entries({ type: "rewind", limit: 1 })).entries.length === 0;
  // If the list has diverged, only what follows its last reply is new. The rest was rewound, or never stored here.
  const lastReply = given.findLastIndex(({ role }) => role === "assistant");
  const start = isNew || (!hasDiverged && stored.length > 0) ? agreed : Math.max(agreed, lastReply + 1);
  const fresh = given.slice(start).filter(({ id }) => !stored.some(({ message }) => message.id === id));
  const movesOn = fresh.some(({ role }) => role === "user");
  const answers = last ? await findAnswers(callsOf(last), given[lastReply], movesOn, options) : [];
  const open = movesOn && last?.message.role === "assistant" ? (await lastStep(session)).flatMap(partsOf) : [];
  const content = [...answers, ...closeUnapproved([...open, ...answers], movesOn)];
  if (content.length > 0) changes.push(toChange({ role: "tool", content }));
  for (const message of fresh) changes.push(...(await toChanges(message, options, isNew || message.role === "user")));

  const change =
    movesOn || (fresh.length > 0 && answers.length === 0) ? "appended" : answers.length > 0 ? "answered" : "none";
  const stale = hasDiverged || start > agreed || (change === "none" && isOvertaken(last, list.at(-1), options));
  return { changes, change, stale, granted: answers.flatMap(({ approvalId }) => approvalId ?? []) };
}

/** A list with nothing new asks to continue its last reply. True if another request has already done so. */
function isOvertaken(last: Group | undefined, given: UIMessageLike | undefined, { messageId }: SyncOptions): boolean {
  if (!last || !given) return Boolean(last);
  if (given.role !== "assistant") return false;
  const isRunning = callsOf(last).some(
    ({ state, approval, providerExecuted }) => state === "approval-responded" && approval.approved && !providerExecuted,
  );
  return isRunning || hasGoneOn(last.message, given) || (messageId ?? given.id) !== given.id;
}

/** The log and the list from a common start: their newest shared user message, or else the log's last reply. */
async function align(session: AnySession, list: readonly UIMessageLike[], last: Group | undefined) {
  for (let at = list.length - 1; last && at >= 0; at--) {
    const { id, role } = list[at] as UIMessageLike;
    const { seq } = role === "assistant" ? { seq: null } : await find(session, id);
    if (!seq) continue;
    const stored: Group[] = [];
    for await (const group of groupsBackwards(session)) {
      if (group.seq >= seq) stored.unshift(group);
      if (group.seq <= seq) break;
    }
    return { stored, given: list.slice(at) };
  }
  const at = list.findLastIndex((message) => agrees(last, message));
  return last && at >= 0 ? { stored: [last], given: list.slice(at) } : { stored: [], given: list };
}

type Aligned = { stored: Group[]; given: readonly UIMessageLike[]; agreed: number };

async function planRewind(session: AnySession, aligned: Aligned, options: SyncOptions): Promise<Plan | undefined> {
  const { stored, given, agreed } = aligned;
  const { trigger, messageId } = options;
  const [anchor, own] = [stored[0], given[0]];
  const regenerates = trigger === "regenerate-message";
  const isLatest = stored.slice(agreed || 1).every(({ message }) => message.role === "assistant");
  const rewind = (seq: number, change: Plan["change"], changes: Change[] = []) => {
    return { rewindTo: seq - 1, changes, change, stale: false };
  };
  const isAsked = anchor && own?.role === "user" && given.length === 1;
  if (isAsked && !regenerates && messageId === own.id && (agreed === 0 || isLatest)) {
    return rewind(anchor.seq, "edited", await toChanges(own, options));
  }
  if (!regenerates || agreed < given.length) return undefined;
  if (given.length === 0) {
    // A transport may send no messages at all.
    let next: Group | undefined;
    for await (const group of groupsBackwards(session)) {
      const target = group.message.role === "assistant" ? group : next;
      if (!messageId || group.message.id === messageId) return target && rewind(target.seq, "regenerated");
      next = group;
    }
  }
  const next = stored[agreed];
  if (!next || next.message.role !== "assistant") return undefined;
  // A client makes up its own id for a reply that was sent without one.
  const isNamed = messageId === next.message.id || messageId === given.at(-1)?.id;
  return isNamed || (isLatest && !(messageId && next.saved?.id)) ? rewind(next.seq, "regenerated") : undefined;
}
