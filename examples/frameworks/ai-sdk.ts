import { anthropic } from "@ai-sdk/anthropic";
import { generateText } from "ai";
import { Turnlog } from "turnlog";
import { hooks } from "turnlog/ai-sdk";
import { fileStore } from "turnlog/file";

const log = new Turnlog({ store: fileStore(".sessions") });
const session = await log.open("thread-1", { dialect: "ai-sdk", system: "You are a birdwatcher." });

const { text } = await generateText({
  model: anthropic("claude-sonnet-4-5"),
  prompt: "What stands in the river?",
  ...hooks(session),
});
console.log(text);
