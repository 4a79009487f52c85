// What the adapters call in their frameworks, so that building the package needs none of them.
// tests/examples/frameworks.test.mjs checks the adapters against the real declarations.

declare module "ai" {
  export function convertToModelMessages(messages: object[], options?: object): Promise<any[]>;
  export function generateText(
    options: object,
  ): Promise<{ text: string; finishReason: string; rawFinishReason?: string; usage: unknown }>;
  export const modelMessageSchema: { parse(message: unknown): unknown };
  export function wrapLanguageModel(options: { model: unknown; middleware: object }): unknown;
}

declare module "@anthropic-ai/claude-agent-sdk" {
  export function foldSessionSummary(previous: object | undefined, key: object, entries: object[]): { data: object };
}
