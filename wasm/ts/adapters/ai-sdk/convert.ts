// What a client has sent, as messages for the model.
import { convertToModelMessages, modelMessageSchema } from "ai";
import { TurnlogError } from "../../error.js";
import type { Row } from "../../types/results.js";
import type { Change } from "../commands.js";
import { plain } from "../json.js";
import { isApprovalPart } from "./approvals.js";
import { type ModelMessage, type Part, partsOf, toChange } from "./model-messages.js";
import { metaFor, type UIMessageLike } from "./ui-messages.js";
import { isToolPart } from "./ui-parts.js";

type Conversion = { tools?: unknown; convertDataPart?: unknown };

export function checkMessages(messages: readonly UIMessageLike[], { needsIds = true } = {}): void {
  const isSound = (message: UIMessageLike) =>
    (!needsIds || (typeof message?.id === "string" && message.id !== "")) &&
    ["system", "user", "assistant"].includes(message?.role) &&
    Array.isArray(message.parts) &&
    message.parts.every((part) => typeof part?.type === "string");
  const at = Array.isArray(messages) ? messages.findIndex((message) => !isSound(message)) : undefined;
  if (at === -1) return;
  const what = at === undefined ? "The messages are no list" : `Message ${at} is no UIMessage`;
  throw new TurnlogError("invalid_message", `${what}. Pass what useChat sent: [{ id, role, parts }].`);
}

/** The approvals and results in the client's reply `given`, for those of the log's `calls` that are open. */
export async function findAnswers(
  calls: Part[],
  given: UIMessageLike | undefined,
  movesOn: boolean,
  options: Conversion,
) {
  const answers: Part[] = [];
  for (const stored of calls) {
    // Some providers use one id in every step, and the open calls are those of the last.
    const own: Part | undefined = given?.parts.findLast(
      (part) => isToolPart(part) && part.toolCallId === stored.toolCallId,
    );
    const isDecided = stored.state === "approval-requested" && typeof own?.approval?.approved === "boolean";
    const hasOutput = (own?.state === "output-available" && !own.preliminary) || own?.state === "output-error";
    const mayHaveOutput = stored.state === "input-available" || (isDecided ? own : stored)?.approval?.approved === true;
    const isOpen = stored.state === "input-available" || stored.state?.startsWith("approval-");
    const isAnswered = isOpen && hasOutput && mayHaveOutput && !stored.providerExecuted;
    // The SDK acts only on approvals in the last message, so one that a new message follows is left out.
    if (isDecided && own?.approval.id === stored.approval.id && (isAnswered || !movesOn)) {
      const { id: approvalId, approved, reason: why } = (own as Part).approval;
      const reason = typeof why === "string" ? why : undefined;
      const { providerExecuted } = stored;
      answers.push({ type: "tool-approval-response", approvalId, approved, reason, providerExecuted });
    }
    if (!isAnswered) continue;
    const { state, output, errorText } = own as Part;
    const parts = [{ ...stored, approval: undefined, state, output, errorText }];
    answers.push(...partsOf((await convert({ id: "", role: "assistant", parts }, options)).at(-1) as ModelMessage));
  }
  return answers;
}

async function convert(message: UIMessageLike, { tools, convertDataPart }: Conversion): Promise<ModelMessage[]> {
  try {
    const converted = await convertToModelMessages([message], { tools, convertDataPart });
    // Once stored, a message that the SDK cannot send would fail every later request.
    for (const own of converted) modelMessageSchema.parse(own);
    if (message.parts.some(({ type, url }) => type === "file" && !URL.canParse(url)))
      throw new TypeError("Invalid URL");
    return plain(converted);
  } catch (cause) {
    const text = `The AI SDK cannot read the message ${JSON.stringify(message.id)}. Mend what \`cause\` names.`;
    throw new TurnlogError("invalid_message", text, { cause });
  }
}

/** With `isSent` false the message is only shown. */
export async function toChanges(message: UIMessageLike, options: Conversion, isSent = true): Promise<Change[]> {
  // Only a call that the model has made here may be approved, and so run.
  const converted = (await convert(message, options))
    .map((own) =>
      own.role === "system" ? own : { ...own, content: partsOf(own).filter((part) => !isApprovalPart(part)) },
    )
    .filter(({ content }) => content.length > 0);
  const isBare = converted.length === 0;
  const messages = isBare ? [{ role: message.role, content: "" }] : converted;
  // A steering message is the user's within a reply, and begins a UI message of its own.
  const end = messages.findIndex(({ role }, at) => at > 0 && role === "user");
  const rows = messages.slice(0, end < 0 ? undefined : end).map((own) => ({ ...toChange(own), role: own.role }) as Row);
  const first = { id: message.role === "assistant" ? undefined : message.id, meta: metaFor(rows, message) };
  // Instructions are the server's to give.
  const isOnlyShown = !isSent || isBare || message.role === "system";
  return messages.map((own, at) => ({
    ...toChange(own),
    ...(at === 0 && first),
    ...(isOnlyShown && { audience: "user" as const }),
  }));
}
