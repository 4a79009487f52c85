// Not run: the page shows what follows the declarations, and `make lint` checks its types.
import type Anthropic from "@anthropic-ai/sdk";
import { type Store, type Tool, Turnlog } from "turnlog/slim";

declare const anthropic: Anthropic, store: Store, tools: Tool[];

const session = await new Turnlog({ store }).open("thread-1", {
  dialect: "anthropic",
  model: "claude-sonnet-4-5",
  tools,
});
await session.append({ role: "user", content: "Fix the failing test." });
while (true) {
  const { calls } = await session.send(({ params }) => anthropic.messages.create(params));
  if (calls.length === 0) break;
  await session.runTools(calls);
}
