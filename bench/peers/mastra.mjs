// A turn of Mastra's Agent with Memory on Postgres. Its client sends only the new message, as its docs ask.
import { Mastra } from "@mastra/core";
import { Agent } from "@mastra/core/agent";
import { Memory } from "@mastra/memory";
import { PostgresStore } from "@mastra/pg";
import { instantModel } from "../speed/chat/model.mjs";

/** A `standalone` agent has no Mastra instance, which would also store a snapshot of each run while it lasts. */
export function serve(pool, answer, { standalone } = {}) {
  const storage = new PostgresStore({ id: "bench", pool });
  // By default the model would be sent only the last ten messages.
  const options = { lastMessages: 100, semanticRecall: false, generateTitle: false };
  const memory = new Memory(standalone ? { options, storage } : { options });
  const chat = new Agent({ id: "chat", name: "chat", instructions: "Help.", model: instantModel(answer), memory });
  const agent = standalone ? chat : new Mastra({ agents: { chat }, storage }).getAgent("chat");

  return async (thread, question) => {
    const { textStream } = await agent.stream(question, { memory: { thread, resource: "user" } });
    return (await Array.fromAsync(textStream)).join("");
  };
}
