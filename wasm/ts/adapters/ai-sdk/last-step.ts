// The end of the conversation, which is all that a call to the SDK needs of it: `hooks` brings the rest.
import { checkSession } from "../../command.js";
import type { Session } from "../../session.js";
import { type AnySession, tail } from "../commands.js";
import { canonical } from "../json.js";
import { withoutSettledApprovals } from "./approvals.js";
import { fromStored, type ModelMessage, reviveUrls } from "./model-messages.js";

/** For each message that was handed out, its session's address. */
const origins = new WeakMap<ModelMessage, string>();

/** The log's last assistant message, with all that follows it. Without one, all the messages. */
export async function lastStep(session: AnySession): Promise<ModelMessage[]> {
  for (let limit = 4; ; limit *= 8) {
    const { messages } = await tail(session, limit);
    const at = messages.findLastIndex(({ role }) => role === "assistant");
    if (at >= 0 || messages.length < limit) return messages.slice(Math.max(at, 0)).map(fromStored);
  }
}

/** The last step as the SDK's `messages`. It can act only on open approvals and on those in `granted`. */
export async function lastStepForSdk(session: AnySession, granted: readonly string[]): Promise<ModelMessage[]> {
  // Version 7 refuses instructions in this list.
  const step = (await lastStep(session)).filter(({ role }) => role !== "system");
  const messages = reviveUrls(withoutSettledApprovals(step, granted));
  for (const message of messages) origins.set(message, canonical(session.address));
  return messages;
}

/** Such a message is never new, even if a rewind has taken it out of the log since. */
export const cameFrom = (session: AnySession, message: ModelMessage) =>
  origins.has(message) && origins.get(message) === canonical(session.address);

/**
 * The model's last reply and what follows it, with open calls left open. Pass it as `messages`, beside `hooks`, to go
 * on where a call stopped or failed, or add a tool message with approvals first.
 */
export async function loadLastStep(session: Session<"ai-sdk">): Promise<any[]> {
  checkSession(session);
  return lastStepForSdk(session, []);
}
