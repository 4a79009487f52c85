// Finds what is new in the messages of a call to the SDK, which may also repeat any part of the history.
import { TurnlogError } from "../../error.js";
import { type AnySession, tail, transact } from "../commands.js";
import { canonical } from "../json.js";
import { awaited, closeUnapproved, resultsOfApproved, undecided } from "./approvals.js";
import { cameFrom, lastStep } from "./last-step.js";
import { fromStored, type ModelMessage, partsOf, toChange } from "./model-messages.js";

/** How far back a caller's copy of the history is looked for. */
const RECENT_MESSAGES = 256;

const isReply = ({ role }: ModelMessage) => role === "assistant";
const isUser = ({ role }: ModelMessage) => role === "user";
const isEmpty = (message: ModelMessage) => partsOf(message).length === 0;
const callIds = (message: ModelMessage) =>
  partsOf(message).flatMap(({ type, toolCallId }) => (type === "tool-call" ? toolCallId : []));

/** Stores what `given` adds to the conversation. Fails, after that, if a call still waits for its approval. */
export async function addInput(session: AnySession, given: ModelMessage[]): Promise<void> {
  const { waiting } = await transact(session, async () => {
    const step = await lastStep(session);
    const { rest: unshared, known } = await findRest(session, given, step);
    const rest = unshared.filter((message) => !cameFrom(session, message));
    if (step.length === 0) return { changes: rest.map(toChange), waiting: [] };
    const end = rest.findIndex(isReply);
    const [head, later] = end < 0 ? [rest, []] : [rest.slice(0, end), rest.slice(end)];
    const parts = step.flatMap(partsOf);
    const answers = awaited(parts, head.filter(({ role }) => role === "tool").flatMap(partsOf));
    // Another request may have closed a call while it ran. The core sends its result as a late one.
    const seen = new Set([...known.flatMap(partsOf), ...answers].filter(({ output }) => output).map(canonical));
    const late = later.length > 0 ? [] : resultsOfApproved(given).filter((part) => !seen.has(canonical(part)));
    let said = without(
      head.filter(({ role }) => role !== "tool"),
      isUnfinished(known) ? known : step,
    );
    const mayBePrepared = isUser(step.at(-1) as ModelMessage) || (given.length > 1 && !given.some(isReply));
    if (said.length > 0 && mayBePrepared) said = without(said, without(await preparedEnd(session), step));
    const movesOn = said.length + later.length > 0 || step.some(isUser);
    const content = [...answers, ...late, ...closeUnapproved([...parts, ...answers], movesOn)];
    const messages = [...(content.length > 0 ? [{ role: "tool", content }] : []), ...said, ...later];
    return { changes: messages.map(toChange), waiting: undecided([...parts, ...content]) };
  });
  const calls = waiting.map(({ toolCallId: id, toolName: name, input }) => ({ id, name, input }));
  if (!calls[0]) return;
  const message = `The call "${calls[0].id}" to "${calls[0].name}" waits for approval. Answer it, or add a message.`;
  throw new TurnlogError("approval_pending", message, { details: { calls } });
}

/** Finds the newest reply that both have. `rest` is what follows it in `given`, and `known` the log from that reply on. */
async function findRest(session: AnySession, given: ModelMessage[], step: ModelMessage[]) {
  const last = given.findLastIndex(isReply);
  if (last < 0 || step.length === 0) return { rest: given, known: step };
  const replies = given.filter(isReply);
  const isSure = replies.length === 1 || callIds(given[last] as ModelMessage).length > 0;
  if (isSure && isSameReply(given, last, step, 0)) return { rest: given.slice(last + 1), known: step };
  const recent = (await tail(session, RECENT_MESSAGES)).messages.map(fromStored);
  // Texts such as "Go on." and "Done." repeat, so first look for a reply whose question matches too.
  const latest = recent.findLastIndex(isReply);
  const words = latest < 0 ? undefined : gist(recent[latest] as ModelMessage);
  const exact = given.findLastIndex(
    (message, at) => isReply(message) && gist(message) === words && hasSameQuestion(given, at, recent, latest),
  );
  if (exact >= 0) return { rest: given.slice(exact + 1), known: step };
  for (let at = last; at >= 0; at--) {
    if (!isReply(given[at] as ModelMessage)) continue;
    const own = recent.findLastIndex((_, index) => isSameReply(given, at, recent, index));
    if (own >= 0) return { rest: given.slice(at + 1), known: recent.slice(own) };
  }
  return { rest: given, known: step };
}

function isSameReply(given: ModelMessage[], at: number, stored: ModelMessage[], own: number): boolean {
  const [theirs, ours] = [given[at], stored[own]] as [ModelMessage, ModelMessage];
  if (!isReply(ours)) return false;
  const [question, isSameQuestion] = [questionOf(given, at), hasSameQuestion(given, at, stored, own)];
  const isSame = gist(theirs) === gist(ours);
  // A caller may have reworded the latest question or its reply, so there one match is enough. Elsewhere both must
  // match, because a scripted reply, such as an example or a prefill, repeats after other questions.
  const isLatest = at < given.length - 1 && own === stored.findLastIndex(isReply);
  if (isLatest) return isSame || isSameQuestion || (isEmpty(ours) && !question);
  return isSame && (isSameQuestion || !question || callIds(ours).length > 0);
}

const questionOf = (messages: ModelMessage[], at: number) => messages.slice(0, at).findLast(isUser);

function hasSameQuestion(given: ModelMessage[], at: number, stored: ModelMessage[], own: number): boolean {
  const [theirs, ours] = [questionOf(given, at), questionOf(stored, own)];
  return theirs !== undefined && ours !== undefined && gist(theirs) === gist(ours);
}

/** What to compare a message by: its call ids, or else its text. A caller's copy may have lost the rest. */
function gist(message: ModelMessage): string {
  const texts = partsOf(message).map(({ type, text }) => (type === "text" ? text : ""));
  return callIds(message).join() || texts.join("").trim();
}

/** Whether no text reply follows the first of `known`. A list that repeats its user messages is then a retry. */
const isUnfinished = (known: ModelMessage[]) =>
  known.slice(1).every((own) => !isReply(own) || isEmpty(own) || callIds(own).length > 0);

/** What follows the last reply in the next request. A summary or a clipped message makes it differ from the log. */
async function preparedEnd(session: AnySession): Promise<ModelMessage[]> {
  const request = await session.prepare({ dialect: "ai-sdk", dryRun: true }).catch((error: TurnlogError) => {
    // If no request can be made, the caller cannot have copied messages from one.
    if (error.code !== "missing_settings" && error.code !== "context_overflow") throw error;
  });
  const messages: ModelMessage[] = request?.params.messages ?? [];
  return messages.slice(messages.findLastIndex(isReply) + 1);
}

const signature = (message: ModelMessage) => canonical([message.role, partsOf(message)]);

/** Removes one equal message for each of `known`. */
function without(messages: ModelMessage[], known: ModelMessage[]): ModelMessage[] {
  const signatures = known.map(signature);
  return messages.filter((message) => {
    const at = signatures.indexOf(signature(message));
    return at < 0 || !signatures.splice(at, 1);
  });
}
