// Conversations with questions. Each is `{ messages: [{ dialect, body }], questions: [{ text, answers }] }`, where
// `answers` are places in `messages`.
import { readFileSync } from "node:fs";
import { shared } from "../../tests/support/environment.mjs";
import { textOf } from "../support/text.mjs";
import { MEMORY_BANK, SESSIONS } from "./labels.mjs";

const read = (name) => readFileSync(shared("corpus/recall", name), "utf8");
const lines = (name) =>
  read(name)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const inTurns = (texts) =>
  texts.map((content, place) => ({
    dialect: "openai-chat",
    body: { role: place % 2 ? "assistant" : "user", content },
  }));

export function memoryBank() {
  const people = JSON.parse(read("memorybank-zh.json"));
  const asked = Object.assign({}, ...lines("memorybank-zh-questions.jsonl"));
  return Object.entries(MEMORY_BANK).map(([name, labels]) => ({
    messages: inTurns(
      Object.values(people[name].history)
        .flat()
        .flatMap(({ query, response }) => [query, response]),
    ),
    questions: labels.map((answers, place) => ({ text: asked[name][place], answers })),
  }));
}

/** Each topic is asked for by its name. The answers are the assistant's turns on it, which often do not name it. */
export function longEval() {
  return lines("longeval-25-topics.jsonl").map(({ prompt }) => {
    const record = prompt.slice(prompt.indexOf("USER: I would"), prompt.lastIndexOf("Now the record ends"));
    const [, ...pieces] = record.split(/(USER|ASSISTANT): /);
    const [messages, questions] = [[], []];
    for (let at = 0; at < pieces.length; at += 2) {
      const [role, content] = [pieces[at].toLowerCase(), pieces[at + 1].trim()];
      const topic = role === "user" && /^I would like to discuss the topic of (.*?)\.?$/.exec(content)?.[1];
      if (topic) questions.push({ text: `What did you tell me about ${topic}?`, answers: [] });
      if (role === "assistant") questions.at(-1).answers.push(messages.length);
      messages.push({ dialect: "openai-chat", body: { role, content } });
    }
    return { messages, questions };
  });
}

export function codingSessions(recordings) {
  return Object.entries(SESSIONS).map(([name, labels]) => {
    const { messages } = recordings.find((recording) => recording.name === name);
    const said = messages.map(({ role, body }) => (role === "user" ? textOf([body]).replaceAll(/\s+/g, " ") : ""));
    const questions = labels.map(([text, words]) => {
      const place = said.findIndex((own) => own.includes(words));
      if (place < 0) throw new Error(`No message of ${name} says: ${words}`);
      return { text, answers: [place] };
    });
    return { messages, questions };
  });
}
