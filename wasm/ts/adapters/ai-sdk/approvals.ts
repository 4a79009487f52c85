// The SDK's approvals are parts of its messages, and it runs whatever the last message of its input approves.
import { type ModelMessage, type Part, partsOf } from "./model-messages.js";

const [REQUEST, RESPONSE] = ["tool-approval-request", "tool-approval-response"];
const OVERTAKEN = "The call was not run: it needed approval, and the user sent a new message instead.";

/** The calls among `parts` that have no result, with the request for their approval and its response. */
function openCalls(parts: Part[]) {
  const find = (type: string, key: string, id: unknown) => parts.find((part) => part.type === type && part[key] === id);
  return parts
    .filter(({ type, toolCallId }) => type === "tool-call" && !find("tool-result", "toolCallId", toolCallId))
    .map((call) => {
      const request = find(REQUEST, "toolCallId", call.toolCallId);
      return { call, request, response: request && find(RESPONSE, "approvalId", request.approvalId) };
    });
}

/** Of `answers`, the results and approvals that `step` still waits for. */
export function awaited(step: Part[], answers: Part[]): Part[] {
  const open = openCalls(step);
  return answers.filter(({ type, toolCallId, approvalId }) =>
    open.some(({ call, request, response }) =>
      type === RESPONSE ? !response && request?.approvalId === approvalId : call.toolCallId === toolCallId,
    ),
  );
}

/** The calls that nobody has approved or denied. */
export const undecided = (step: Part[]): Part[] =>
  openCalls(step).flatMap(({ call, request, response }) =>
    request && !response && !call.providerExecuted ? call : [],
  );

/**
 * Results for the calls that certainly never ran: denied ones, and undecided ones if the user `movesOn`.
 * Left open, they would be reported to the model as calls that may have run.
 */
export function closeUnapproved(step: Part[], movesOn: boolean): Part[] {
  return openCalls(step).flatMap(({ call: { toolCallId, toolName, providerExecuted }, request, response }) => {
    if (!request || providerExecuted || (response ? response.approved : !movesOn)) return [];
    const output = { type: "execution-denied", reason: response ? response.reason : OVERTAKEN };
    return { type: "tool-result", toolCallId, toolName, output };
  });
}

export const isApprovalPart = ({ type }: Part) => type === REQUEST || type === RESPONSE;

/** Leaves out each approval that has been decided or closed, unless it is `granted`, so that no call runs twice. */
export function withoutSettledApprovals(step: ModelMessage[], granted: readonly string[]): ModelMessage[] {
  const open = openCalls(step.flatMap(partsOf)).flatMap(({ request, response }) =>
    response ? [] : request?.approvalId,
  );
  const isKept = (part: Part) => !isApprovalPart(part) || [...open, ...granted].includes(part.approvalId);
  return step.map((own) => (typeof own.content === "string" ? own : { ...own, content: own.content.filter(isKept) }));
}

/** The results of the calls that the SDK ran, because `input` approved them, before it called any hook. */
export function resultsOfApproved(input: ModelMessage[]): Part[] {
  const [approvals, results] = [input.at(-2), input.at(-1)];
  if (approvals?.role !== "tool" || results?.role !== "tool") return [];
  if (!partsOf(approvals).some(({ approved }) => approved)) return [];
  return partsOf(results).filter(({ output }) => output && output.type !== "execution-denied");
}
