// What useChat would show of a stored message: the reverse of the SDK's convertToModelMessages.
import type { Row } from "../../types/results.js";
import { plain } from "../json.js";
import { type Part, partsOf } from "./model-messages.js";

const OUTCOME_FIELDS = ["output", "errorText", "preliminary"];

export const isToolPart = (part: Part) => part.type === "dynamic-tool" || part.type.startsWith("tool-");
export const isStepStart = ({ type }: Part) => type === "step-start";
/** No model sees it. */
export const isUiOnly = ({ type }: Part) => /^(data|source)-/.test(type);

/** Adds `row` to the parts of its UI message. A result changes the part of its call. */
export function addRow(parts: Part[], row: Row): void {
  if (row.role === "assistant") parts.push({ type: "step-start" });
  for (const part of row.dialect === "ai-sdk" ? ownParts(row) : foreignParts(row)) {
    const call = parts.findLast((own) =>
      part.toolCallId ? own.toolCallId === part.toolCallId : own.approval && own.approval.id === part.approvalId,
    );
    const change = answer(part, call);
    if (!change) parts.push(...shown(part, row));
    else if (call) {
      if (part.type === "tool-result") for (const key of OUTCOME_FIELDS) delete call[key];
      Object.assign(call, plain(change));
    }
  }
}

/** Text that `amend` has changed goes into the first text part, so that every part keeps its place. */
function ownParts({ message, role, text, amended }: Row): Part[] {
  const parts = partsOf(message);
  const texts = parts.filter(({ type }) => type === "text");
  if (!amended || texts.map((part) => part.text).join(role === "assistant" ? "" : "\n") === text) return parts;
  return parts.map((part) => (part.type === "text" ? { ...part, text: part === texts[0] ? text : "" } : part));
}

/** A row of another dialect, such as an imported one, with its calls and their results. */
function foreignParts({ role, text, calls = [] }: Row): Part[] {
  const tools = calls.flatMap(({ id: toolCallId, name: toolName, input, result }): Part[] => {
    const output = result && { type: result.isError ? "error-text" : "text", value: result.text };
    const call = { type: "tool-call", toolCallId, toolName, input };
    return output ? [call, { type: "tool-result", toolCallId, output }] : [call];
  });
  return text && role !== "tool" ? [{ type: "text", text }, ...tools] : tools;
}

function shown(part: Part, { role }: Row): Part[] {
  const { type, text, providerOptions: providerMetadata, toolCallId, input, providerExecuted } = part;
  const state = role === "assistant" ? "done" : undefined;
  switch (type) {
    case "text":
    case "reasoning":
      return [plain({ type, text, state, providerMetadata })];
    case "tool-call": {
      const call = { toolCallId, input, providerExecuted, callProviderMetadata: providerMetadata };
      return [plain({ type: `tool-${part.toolName}`, state: "input-available", ...call })];
    }
    case "image":
    case "file":
    case "reasoning-file":
      return [plain({ type: type === "image" ? "file" : type, ...file(part), providerMetadata })];
    case "custom":
      return [plain({ type, kind: part.kind, providerMetadata })];
    default:
      return [];
  }
}

function file({ type, image, data = image, filename, mediaType: named = type === "image" ? type : "" }: Part): Part {
  const mediaType = named && !named.includes("/") ? `${named}/*` : named;
  const inline = data?.type === "text" ? `data:${mediaType},${encodeURIComponent(wellFormed(data.text))}` : "";
  const location = typeof data === "string" ? data : (data?.url ?? data?.data ?? inline);
  const url = location && !location.includes(":") ? `data:${mediaType};base64,${location}` : location;
  return { mediaType, filename, url, providerReference: data?.reference };
}

const wellFormed = (text: string) => text.replace(/\p{Surrogate}/gu, "\uFFFD");

function answer(part: Part, call: Part | undefined): Part | undefined {
  const { approvalId: id, approved, reason, signature, isAutomatic, output } = part;
  switch (part.type) {
    case "tool-approval-request":
      return { state: "approval-requested", approval: { id, signature, isAutomatic, requestReason: reason } };
    case "tool-approval-response": {
      const state = call?.state === "approval-requested" ? "approval-responded" : undefined;
      return { state, approval: { ...call?.approval, approved, reason } };
    }
    case "tool-result": {
      const { type, value } = output ?? {};
      // The SDK allows an approval beside an outcome only once it is decided.
      const decided = (granted: boolean) => call?.approval && { ...call.approval, approved: granted };
      if (type === "execution-denied" && call?.approval) return { state: "output-denied", approval: decided(false) };
      if (type !== "execution-denied" && !type?.startsWith("error")) {
        return { state: "output-available", output: value, approval: decided(true) };
      }
      const errorText = typeof value === "string" ? value : (output.reason ?? JSON.stringify(value) ?? "Denied.");
      if (call?.approval?.approved === false) return { state: "output-denied" };
      return { state: "output-error", errorText, approval: decided(true) };
    }
    default:
      return undefined;
  }
}
