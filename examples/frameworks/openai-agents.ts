import { Agent, run } from "@openai/agents";
import OpenAI from "openai";
import { Turnlog } from "turnlog";
import { fileStore } from "turnlog/file";
import { agentSession } from "turnlog/openai-agents";

const log = new Turnlog({ store: fileStore(".sessions") });
const session = await log.open("thread-1", {
  dialect: "openai-responses",
  model: "gpt-5",
  summarize: (request) => new OpenAI().responses.create(request.params),
});

const agent = new Agent({ name: "Birdwatcher", model: "gpt-5" });
const result = await run(agent, "What stands in the river?", { session: agentSession(session) });
console.log(result.finalOutput);
