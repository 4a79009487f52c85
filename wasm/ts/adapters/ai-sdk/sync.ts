// Turns the list that useChat resends into changes to the log. The core says which, and this converts them.
import { checkSession } from "../../command.js";
import type { Session } from "../../session.js";
import type { ChatPlan } from "../../types/generated.js";
import { type AnySession, type Change, runAsKnown, transact } from "../commands.js";
import { refresh } from "./compare.js";
import { checkMessages, toChanges, toResult } from "./convert.js";
import { lastStep } from "./last-step.js";
import { expectApprovedTools } from "./live.js";
import { type Part, toChange } from "./model-messages.js";
import { outline } from "./outline.js";
import { callsOf, type Group, groupsBackwards, type UIMessageLike } from "./ui-messages.js";

/** For `syncUIMessages`. The first two come in the body of `useChat`'s request. */
export interface SyncOptions {
  /** "submit-message" by default. */
  trigger?: "submit-message" | "regenerate-message" | (string & {}) | undefined;
  /** The message that is edited, regenerated or continued. */
  messageId?: string | null | undefined;
  /** This request will answer with `hooks(session, { live: true })`. The answer then counts as under way from here on. */
  live?: boolean | undefined;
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
  /** Another request is giving a live answer to this one. Nothing was stored: call no model, and resume that answer. */
  answering: boolean;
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
  const { trigger, messageId, live, ...conversion } = options ?? {};
  const list = await Promise.all(messages.map((message) => outline(message, message.id === messageId, conversion)));
  const asked = { list, regenerate: trigger === "regenerate-message", messageId: messageId ?? undefined, live };
  let hadNews = false;
  const { plan } = await transact(session, async () => {
    const plan = await runAsKnown(session, "planChat", { dialect: "ai-sdk", ...asked });
    hadNews ||= plan.change === "appended" || plan.change === "regenerated";
    const changes = await changesFor(session, plan, messages, conversion);
    if (plan.reservation) changes.push(plan.reservation as Change);
    return { plan, rewindTo: plan.rewindTo ?? undefined, changes };
  });
  const granted = plan.answers.flatMap(({ approvalId }) => approvalId ?? []);
  expectApprovedTools(session, granted.length > 0);
  // A request that has lost the race to store the same thing leaves the answer to the winner.
  const answering = plan.answering || (!live && hadNews && plan.change === "none" && !plan.stale);
  return { messages: await lastStep(session, granted, runAsKnown), change: plan.change, stale: plan.stale, answering };
}

async function changesFor(session: AnySession, plan: ChatPlan, list: readonly UIMessageLike[], options: SyncOptions) {
  const given = (index: number) => list[index] as UIMessageLike;
  const groups = await groupsFrom(session, plan.shared[0]?.seq ?? (plan.answers.length > 0 ? Infinity : undefined));
  const changes: Change[] = plan.shared.flatMap(({ index, seq }) => {
    const group = groups.find((own) => own.seq === seq);
    return group ? refresh(group, given(index)) : [];
  });
  const content: Part[] = [];
  for (const answer of plan.answers) {
    const reply = list.findLast(({ role }) => role === "assistant") as UIMessageLike;
    content.push(
      answer.output ? await toResult(answer.toolCallId, groups.slice(0, 1).flatMap(callsOf), reply, options) : answer,
    );
  }
  content.push(...plan.closings);
  if (content.length > 0) changes.push(toChange({ role: "tool", content }));
  for (const { index, sent } of plan.added) changes.push(...(await toChanges(given(index), options, sent)));
  return changes;
}

/** Newest first, down to the one at `seq`. None without it. */
async function groupsFrom(session: AnySession, seq: number | undefined): Promise<Group[]> {
  const groups: Group[] = [];
  if (seq === undefined) return groups;
  for await (const group of groupsBackwards(session)) {
    groups.push(group);
    if (group.seq <= seq) break;
  }
  return groups;
}
