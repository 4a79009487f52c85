import type { AnyDialect } from "turnlog/slim";

/** The model whose rules a request follows, unless the session or the visitor names another. */
export const USUAL_MODELS: Record<AnyDialect, string> = {
  anthropic: "claude-sonnet-4-5",
  "openai-chat": "gpt-5",
  "openai-responses": "gpt-5",
  gemini: "gemini-3-pro-preview",
  "ai-sdk": "claude-sonnet-4-5",
  "bedrock-converse": "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
};
