// A turn of a LangGraph graph with one node, which calls the model, and with the Postgres checkpointer.
import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessageChunk } from "@langchain/core/messages";
import { ChatGenerationChunk } from "@langchain/core/outputs";
import { MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { PostgresSaver } from "@langchain/langgraph-checkpoint-postgres";

const USAGE = { input_tokens: 4000, output_tokens: 150, total_tokens: 4150 };

// LangChain's own fake models set a timer for each chunk.
class InstantModel extends BaseChatModel {
  constructor(answer) {
    super({});
    this.answer = answer;
  }

  _llmType() {
    return "instant";
  }

  async *_streamResponseChunks(messages, _options, run) {
    const text = this.answer(messages.length);
    const message = new AIMessageChunk({ content: text, usage_metadata: USAGE });
    const chunk = new ChatGenerationChunk({ text, message });
    yield chunk;
    await run?.handleLLMNewToken(text, undefined, undefined, undefined, undefined, { chunk });
  }
}

/** With a `durability` of "exit", nothing is stored before the answer is complete, not even the question. */
export async function serve(pool, answer, { durability } = {}) {
  const checkpointer = new PostgresSaver(pool);
  await checkpointer.setup();
  const model = new InstantModel(answer);
  const graph = new StateGraph(MessagesAnnotation)
    .addNode("model", async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
    .addEdge(START, "model")
    .compile({ checkpointer });

  return async (thread, question) => {
    const options = { configurable: { thread_id: thread }, streamMode: "messages", durability };
    const stream = await graph.stream({ messages: [{ role: "user", content: question }] }, options);
    return (await Array.fromAsync(stream, ([chunk]) => chunk.text)).join("");
  };
}
