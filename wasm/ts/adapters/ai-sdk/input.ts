// Hands the messages of a call to the core, which stores those that are new.
import { type AnySession, run, runAsKnown } from "../commands.js";
import { cameFrom } from "./last-step.js";
import { type ModelMessage, partsOf } from "./model-messages.js";

/** Stores what `given` adds to the conversation. Fails, after that, if a call still waits for its approval. */
export async function addInput(session: AnySession, given: ModelMessage[]): Promise<void> {
  // The end of a whole history is nearly always enough, and the media in the rest then stays out of WebAssembly.
  const reply = given.findLastIndex(({ role }) => role === "assistant");
  const question = given.findLastIndex(({ role }, at) => role === "user" && at < reply);
  const issued = given.flatMap((message, at) => (cameFrom(session, message) ? at : []));
  for (const start of question > 0 ? [question, 0] : [0]) {
    const messages = given.map((message, at) => (at < start ? outline(message) : message));
    const store = (by: typeof run) =>
      by(session, "reconcile", { dialect: "ai-sdk", messages, issued, onlyEnd: start > 0 });
    // Messages from the log add nothing to it, and the request that follows looks for other writers.
    const outcome = issued.length === given.length ? store(runAsKnown).catch(() => store(run)) : store(run);
    if ((await outcome).applied) return;
  }
}

/** Its words and its calls' ids, which are enough to tell whether the log has it. */
function outline(message: ModelMessage): ModelMessage {
  if (typeof message.content === "string") return message;
  const content = partsOf(message).flatMap((part) => {
    if (part.type === "tool-call") return { ...part, input: {} };
    return part.type === "text" ? part : [];
  });
  return { role: message.role, content };
}
