// The reply under way as a UI stream, for a client that has come back.
import { checkSession } from "../../command.js";
import { checkSignal, objectOf } from "../../driver/arguments.js";
import { looks } from "../../driver/follow.js";
import { TurnlogError } from "../../error.js";
import type { Session } from "../../session.js";
import type { FollowEvent } from "../../types/events.js";
import type { Row } from "../../types/results.js";
import { type AnySession, run } from "../commands.js";
import { plain } from "../json.js";
import type { Part } from "./model-messages.js";
import { ReplyChunks } from "./ui-chunks.js";
import { groupsBackwards, storedParts } from "./ui-messages.js";
import { addRow } from "./ui-parts.js";

/** As in core/src/session/reconcile/bubbles.rs. */
const STAND_IN_PREFIX = "turnlog-live-";
/** After an attempt that brought nothing, another may follow: the SDK retries, and an app may ask another model. */
const RETRY_WAIT_MS = 5000;
const BROKEN_OFF = { type: "error", errorText: "The answer broke off." };

/** For `resumeUIStream`. */
export interface ResumeOptions {
  /** Ends the stream. The answer goes on. */
  signal?: AbortSignal | undefined;
  /** The client's id for the reply, if it has kept a part of it from a stream that broke. */
  messageId?: string | null | undefined;
}

/**
 * The reply that `hooks(session, { live: true })` is giving in any process, from its start to its end. Null if none is
 * under way. Its chunks are the SDK's `UIMessageChunk`s, for `createUIMessageStreamResponse`.
 */
export async function resumeUIStream(
  session: Session<"ai-sdk">,
  options?: ResumeOptions,
): Promise<ReadableStream<any> | null> {
  checkSession(session);
  const { signal, messageId } = objectOf("options", options);
  checkSignal(signal);
  if (messageId != null && typeof messageId !== "string") {
    throw new TurnlogError("invalid_argument", "`messageId` must be a string.");
  }
  const { since, head } = await run(session, "findAnswer", {});
  if (since === null) return null;
  const cancelling = new AbortController();
  const stop = signal ? AbortSignal.any([signal, cancelling.signal]) : cancelling.signal;
  const batches = replay(session, { since, head, messageId }, stop);
  return new ReadableStream({
    async pull(controller) {
      // A pull that enqueues nothing is never repeated.
      let batch = await batches.next();
      while (batch.value?.length === 0) batch = await batches.next();
      if (cancelling.signal.aborted) return;
      if (batch.done) controller.close();
      else for (const chunk of batch.value) controller.enqueue(plain(chunk));
    },
    cancel: () => cancelling.abort(),
  });
}

interface Found {
  since: number;
  head: number;
  messageId: ResumeOptions["messageId"];
}

async function* replay(session: AnySession, { since, head, messageId }: Found, signal: AbortSignal) {
  const { value: newest } = await groupsBackwards(session, { before: head + 1, catchesUp: true }).next();
  const group = newest && newest.message.role === "assistant" ? newest : undefined;
  const [chunks, parts] = [new ReplyChunks(), group ? storedParts(group) : []];
  // A client replaces the message that has this id, which is the one that `loadUIMessages` gave it.
  const id = messageId || (group?.message.id ?? STAND_IN_PREFIX + since);
  chunks.addStored(parts);
  yield [{ type: "start", messageId: id, messageMetadata: group?.message.metadata }, ...chunks.take()] as Part[];

  let after = head;
  let isWhole = group !== undefined && group.rows.some(({ seq }) => seq > since);
  /** An earlier answer may still be running. */
  let isOurs = false;
  let hasEnded = false;
  let idleMs = 0;
  for await (const look of looks((options) => run(session, "follow", options), { after }, signal)) {
    const entries = look.events.filter((event) => event.type === "entry");
    hasEnded ||= entries.some(({ kind }) => kind === "rewind" || kind === "switch");
    // The stored form of a step takes the place of the pieces that came with it.
    const stored = look.events.findLastIndex((event) => event.type === "answer-end" && event.seq !== null);
    for (const row of await rowsOf(session, after, entries)) {
      hasEnded ||= row.role === "user";
      if (row.role === "user") break;
      addRow(parts, row);
      if (row.role !== "assistant") continue;
      isWhole = row.stop !== "error";
      hasEnded ||= !isWhole;
    }
    after = entries.at(-1)?.seq ?? after;
    chunks.addStored(parts);
    for (const [at, event] of look.events.entries()) {
      if (event.type === "answer-start") isOurs = event.after >= since;
      if (!isOurs || at < stored) continue;
      if (event.type === "answer-start") isWhole = false;
      else if (event.type === "answer-end") hasEnded ||= event.seq === null && chunks.isInStep;
      else if (event.type !== "entry") chunks.addLive(event);
    }
    yield chunks.take();
    if (hasEnded) break;
    if (!look.answering && look.waitMs > 0) {
      const found = await run(session, "findAnswer", {});
      idleMs = found.since === null && found.head === after ? idleMs + look.waitMs : 0;
      hasEnded = idleMs > (isWhole ? 0 : RETRY_WAIT_MS);
      if (hasEnded) break;
    } else idleMs = 0;
  }
  if (hasEnded) yield [isWhole && !chunks.isInStep ? { type: "finish" } : BROKEN_OFF];
}

/** The rows of the chat among `entries`, which follow the entry `after`. */
async function rowsOf(
  session: AnySession,
  after: number,
  entries: (FollowEvent & { type: "entry" })[],
): Promise<Row[]> {
  const last = entries.findLast(({ kind }) => kind === "message")?.seq ?? after;
  const rows: Row[] = [];
  for (let from: number | null = after; from !== null && from < last;) {
    const page = await session.transcript({ after: from, limit: last - from });
    rows.push(...page.rows);
    from = page.rows.at(-1)?.seq ?? null;
  }
  return rows.filter(({ seq, kind, leftOut }) => seq <= last && kind === "message" && !leftOut);
}
