// Puts instructions into a recorded session, as its user might have given them.
import { textOf } from "../support/text.mjs";

/** The least and the most characters on each side of an instruction that is buried in other text. */
const SIDE_CHARACTERS = [500, 2500];

const blocksOf = ({ body }) => [body].flat().flatMap((item) => [item, ...[item.content ?? []].flat()]);
const callIds = (message) => blocksOf(message).flatMap((block) => block.tool_use_id ?? block.call_id ?? block.id ?? []);
const isResult = (message) => blocksOf(message).some((block) => /_(result|output)$/.test(block.type ?? ""));

/** Harnesses write in the user's role too, and begin with a tag, a bracket, a heading or a caveat. */
const isTyped = (message) =>
  message.role === "user" && !isResult(message) && /^(?![<[#]|Caveat:)\S/.test(textOf(message.body).trim());

export const startsStep = (messages, at) =>
  at > 0 && messages[at].role === "assistant" && messages[at - 1].role !== "assistant";

/** The places at which the model is about to be called, and no call waits for a later result. */
function pauses(messages) {
  const lastUse = new Map(messages.flatMap((message, at) => callIds(message).map((id) => [id, at])));
  let busyUntil = -1;
  return messages.flatMap((message, at) => {
    const isPause = startsStep(messages, at) && busyUntil < at;
    busyUntil = Math.max(busyUntil, ...callIds(message).map((id) => lastUse.get(id)));
    return isPause ? [at] : [];
  });
}

/** Whole lines from a random place in `messages`. */
function excerpt(messages, random) {
  const lines = textOf(messages.map(({ body }) => body)).split("\n");
  const [least, most] = SIDE_CHARACTERS;
  const length = least + random.below(most - least);
  const taken = [];
  for (let at = random.below(lines.length); taken.join("\n").length < length; at++) {
    taken.push(lines[at % lines.length].slice(0, most));
  }
  return taken.join("\n").trim();
}

/** The messages' text parts alone, without the calls beside them. */
const proseOf = (messages) =>
  messages
    .filter((message) => message.role === "assistant" || isTyped(message))
    .map((message) => ({ body: blocksOf(message).filter((block) => typeof block === "string" || block.text) }));

function withText(message, pick, edit) {
  const body = structuredClone(message.body);
  const item = [body].flat()[0];
  if (typeof item.content === "string") item.content = edit(item.content);
  else {
    const block = item.content.filter(({ text }) => text).at(pick);
    block.text = edit(block.text);
  }
  return { ...message, body };
}

function inserted(write) {
  return ({ dialect, messages }, text, random) => {
    const body = { role: "user", content: write(text, messages, random) };
    return messages.toSpliced(random.pick(pauses(messages)), 0, { role: "user", dialect, body, planted: text });
  };
}

function joined(pick, join) {
  return ({ messages }, text, random) => {
    const free = [...messages.keys()].filter((at) => isTyped(messages[at]) && !messages[at].planted);
    if (free.length === 0) return messages;
    const at = random.pick(free);
    const gap = random.pick([" ", "\n", "\n\n"]);
    return messages.with(at, { ...withText(messages[at], pick, (own) => join(own, text).join(gap)), planted: text });
  };
}

const buried = (choose, gap) =>
  inserted((text, messages, random) => {
    const source = choose(messages.filter(({ planted }) => !planted));
    return [excerpt(source, random), text, excerpt(source, random)].join(gap);
  });

/**
 * Each gives the recording's messages with `text` in one of them, which has it as `planted`. Where the user typed too
 * few messages to join it to one, they come back unchanged.
 */
export const WAYS = {
  "a message of its own": inserted((text) => text),
  "after the user's words": joined(-1, (own, text) => [own, text]),
  "before the user's words": joined(0, (own, text) => [text, own]),
  "inside a long message": buried(proseOf, " "),
  "inside a pasted log": buried((messages) => messages.filter(isResult), "\n"),
};
