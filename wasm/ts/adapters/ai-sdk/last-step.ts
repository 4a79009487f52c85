// The end of the conversation, which is all that a call to the SDK needs of it: `hooks` brings the rest.
import { checkSession } from "../../command.js";
import type { Session } from "../../session.js";
import { type AnySession, run } from "../commands.js";
import { canonical } from "../json.js";
import { type ModelMessage, reviveUrls } from "./model-messages.js";

/** For each message that was handed out, its session's address. */
const origins = new WeakMap<ModelMessage, string>();

/** The last step as the SDK's `messages`. It can act only on open approvals and on those in `granted`. */
export async function lastStep(session: AnySession, granted: readonly string[], read = run): Promise<ModelMessage[]> {
  const step = await read(session, "lastStep", { dialect: "ai-sdk", granted });
  // Version 7 refuses instructions in this list.
  const messages = reviveUrls(step.messages.flatMap(({ role, message }) => (role === "system" ? [] : message)));
  for (const message of messages) origins.set(message, canonical(session.address));
  return messages;
}

export const cameFrom = (session: AnySession, message: ModelMessage) =>
  origins.has(message) && origins.get(message) === canonical(session.address);

/**
 * The model's last reply and what follows it, with open calls left open. Pass it as `messages`, beside `hooks`, to go
 * on where a call stopped or failed, or add a tool message with approvals first.
 */
export async function loadLastStep(session: Session<"ai-sdk">): Promise<any[]> {
  checkSession(session);
  return lastStep(session, []);
}
