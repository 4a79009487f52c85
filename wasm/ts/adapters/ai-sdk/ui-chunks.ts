// Builds a reply in a client, chunk by chunk, from its stored parts and from the live pieces that run ahead of them.
import type { FollowEvent } from "../../types/events.js";
import type { Part } from "./model-messages.js";
import { isStepStart, isToolPart } from "./ui-parts.js";

/** A text or reasoning part that live pieces have begun. */
interface Begun {
  type: string;
  id: string;
  length: number;
}

export class ReplyChunks {
  #chunks: Part[] = [];
  /** The state in which the client has each stored part. */
  readonly #sent: unknown[] = [];
  /** Present while the client has a step that is not stored. */
  #begun: Begun[] | undefined;
  #open: Begun | undefined;
  #ids = 0;

  get isInStep(): boolean {
    return this.#begun !== undefined;
  }

  /** The chunks that have been made since the last call. */
  take(): Part[] {
    return this.#chunks.splice(0);
  }

  addLive(event: Extract<FollowEvent, { type: "text" | "reasoning" | "call" }>): void {
    if (!this.#begun) this.#chunks.push({ type: "start-step" });
    this.#begun ??= [];
    if (event.type === "call") {
      this.#open = undefined;
      this.#chunks.push({ type: "tool-input-start", toolCallId: event.id, toolName: event.name });
      return;
    }
    const { type, text } = event;
    if (this.#open?.type !== type) this.#begun.push((this.#open = this.#start(type)));
    this.#open.length += text.length;
    this.#chunks.push({ type: `${type}-delta`, id: this.#open.id, delta: text });
  }

  /** `parts` are all that the reply has so far. */
  addStored(parts: Part[]): void {
    let begun: Begun[] = [];
    for (const [at, part] of parts.entries()) {
      if (at < this.#sent.length) {
        if (this.#sent[at] !== part.state) this.#chunks.push(...outcome(part));
      } else if (isStepStart(part)) {
        if (!this.#begun) this.#chunks.push({ type: "start-step" });
        this.#close(begun);
        [begun, this.#begun, this.#open] = [this.#begun ?? [], undefined, undefined];
      } else if (part.type === "text" || part.type === "reasoning") this.#addWords(part, begun);
      else this.#chunks.push(...(isToolPart(part) ? [input(part), ...outcome(part)] : [part]));
      this.#sent[at] = part.state;
    }
    this.#close(begun);
  }

  /** Sends what live pieces have not brought of `part`. Neighbours of one type came as one begun part. */
  #addWords({ type, text, providerMetadata }: Part, begun: Begun[]): void {
    const own = begun.filter((other) => other.type === type && other.length > 0);
    let rest: string = text;
    for (const other of own) [rest, other.length] = [rest.slice(other.length), Math.max(0, other.length - rest.length)];
    if (own.length > 0 && !rest) return;
    const last = own.at(-1);
    const { id } = last ?? this.#start(type);
    this.#chunks.push({ type: `${type}-delta`, id, delta: rest, providerMetadata });
    if (!last) this.#chunks.push({ type: `${type}-end`, id });
  }

  #start(type: string): Begun {
    const id = `part-${++this.#ids}`;
    this.#chunks.push({ type: `${type}-start`, id });
    return { type, id, length: 0 };
  }

  #close(begun: Begun[]): void {
    for (const { type, id } of begun) this.#chunks.push({ type: `${type}-end`, id });
  }
}

function input({ type, toolName, toolCallId, input, providerExecuted, callProviderMetadata, title }: Part): Part {
  const named = type === "dynamic-tool" ? { toolName, dynamic: true } : { toolName: type.slice("tool-".length) };
  const call = { toolCallId, input: input ?? null, providerExecuted, providerMetadata: callProviderMetadata, title };
  return { type: "tool-input-available", ...named, ...call };
}

/** Version 6 has no chunk for a decision, so an approval is told of only while it is open. */
function outcome({ state, toolCallId, output, errorText, approval, providerExecuted }: Part): Part[] {
  switch (state) {
    case "approval-requested":
      return [{ type: "tool-approval-request", toolCallId, approvalId: approval.id, signature: approval.signature }];
    case "output-available":
      return [{ type: "tool-output-available", toolCallId, output: output ?? null, providerExecuted }];
    case "output-error":
      return [{ type: "tool-output-error", toolCallId, errorText, providerExecuted }];
    case "output-denied":
      return [{ type: "tool-output-denied", toolCallId }];
    default:
      return [];
  }
}
