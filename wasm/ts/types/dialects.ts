// The envelopes are exact and their leaves are `any`, so that each official SDK takes them without a cast, in any
// version, and picks its overload by the `stream` key that the caller adds.

import type * as Core from "./generated.js";

/** A provider's wire format. */
export type AnyDialect = Core.Dialect;

/** The dialects of the first release. This type never grows, since programs may handle each of its members. */
export type Dialect = Exclude<AnyDialect, "bedrock-converse">;

/** A message in the dialect `D`. Fields that Turnlog does not know are kept. Bytes are stored as base64. */
export type Message<D extends AnyDialect = Dialect> = {
  anthropic: { role: "user" | "assistant" | "system"; content: string | readonly any[]; [field: string]: any };
  "openai-chat": { role: "user" | "assistant" | "tool" | "system" | "developer" | "function"; [field: string]: any };
  "openai-responses": { [field: string]: any };
  gemini: { role?: string | undefined; parts?: readonly any[] | undefined; [field: string]: any };
  "ai-sdk": { role: "user" | "assistant" | "tool" | "system"; content: string | readonly any[]; [field: string]: any };
  "bedrock-converse": {
    role: "user" | "assistant" | "system" | undefined;
    content: string | readonly any[] | undefined;
    [field: string]: any;
  };
}[D];

/** What the official SDK of the dialect `D` takes. The `extra` setting adds fields that are not listed here. */
export type Params<D extends AnyDialect = Dialect> = {
  anthropic: { model: string; max_tokens: number; messages: any[]; system?: string | any[]; tools?: any[] };
  "openai-chat": { model: string; messages: any[]; tools?: any[]; max_completion_tokens?: number };
  "openai-responses": { model: string; input: any[]; instructions?: string; tools?: any[]; max_output_tokens?: number };
  gemini: {
    model: string;
    contents: any[];
    config?: { systemInstruction?: any; tools?: any[]; maxOutputTokens?: number };
  };
  "ai-sdk": { messages: any[]; instructions?: any; tools?: Record<string, any>; maxOutputTokens?: number };
  "bedrock-converse": {
    modelId: string;
    messages: any[];
    system?: any[];
    toolConfig?: { tools: any[] };
    inferenceConfig?: { maxTokens?: number };
  };
}[D];
