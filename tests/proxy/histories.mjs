// A conversation as data, and the many ways in which clients spell it.
//
// A history is a list of `{ user, context? }`, `{ text?, reasoning?, calls? }`, `{ results }` and `{ system }`. A call is
// `{ id, name, input }`, and a result `{ id, name, text }`.
import { sign } from "../support/provider/common.mjs";

export const DIALECTS = ["anthropic", "openai-chat", "openai-responses", "gemini"];

export const user = (text, context) => ({ user: text, context });
export const answer = (text) => ({ text, calls: [] });
export const reads = (...names) => ({
  reasoning: `I need ${names[0]}.`,
  text: `Reading ${names.join(" and ")}.`,
  calls: names.map((name) => ({ id: `call_${name}`, name: "read", input: { path: name, lines: [1, 20] } })),
});
export const resultsOf = ({ calls }, text = "") => ({
  results: calls.map(({ id, name, input }) => ({ id, name, text: `The file ${input.path} begins like this. ${text}` })),
});
/** A reply that reads these files, and its results. */
export const step = (name, text) => [reads(name), resultsOf(reads(name), text)];

const isReply = (said) => "calls" in said;
const reversed = (object) => Object.fromEntries(Object.entries(object).toReversed());
const MARKER = { cache_control: { type: "ephemeral" } };

/**
 * What a client may do to the messages that it resends. Each is from ../shared/reference/clients.md or proxy.md.
 * `spell` takes an object with any of these names as true.
 */
export const HABITS = [
  "blocks", // A string becomes one text block.
  "marks", // The last two messages bear a cache marker.
  "reorders", // Keys are in another order, and arguments are written anew.
  "decorates", // Fields such as `caller`, `annotations`, `id` and `status` are there.
  "forgetsReasoning", // Thoughts are dropped, and signatures become a stand-in.
  "pads", // The model's text keeps white space that others trim.
  "splitsText", // The model's text stays in the pieces that were streamed.
  "givesIds", // A call that came with no id gets one.
  "rewritesIds", // Call ids are rewritten for another provider.
  "changesFolder", // The command still has the `cd` that the model wrote.
  "cutsResults", // Older results are cut in place.
  "clearsResults", // Older results are replaced by a note.
  "remindsInResults", // A system reminder is merged into older results.
];

function withHabits(history, habits) {
  const lastReply = history.findLastIndex(isReply);
  const id = (own) => (habits.rewritesIds ? `other_${own}` : own);
  const older = (text) =>
    habits.clearsResults
      ? `[Cleared: ${text.slice(0, 16)}]`
      : (habits.cutsResults ? `${text.slice(0, 30)}…` : text) +
        (habits.remindsInResults ? "\n<system-reminder>Mind the rules.</system-reminder>" : "");
  const call = ({ input: { path, ...rest }, ...own }) => {
    const input = { path: habits.changesFolder ? `cd /work && ${path}` : path, ...rest };
    return { ...own, id: id(own.id), input: habits.reorders ? reversed(input) : input };
  };
  return history.map((said, at) => {
    const result = (own) => ({ ...own, id: id(own.id), text: at < lastReply ? older(own.text) : own.text });
    if (said.results) return { results: said.results.map(result) };
    if (!isReply(said)) return said;
    const text = said.text && habits.pads ? `\n${said.text}` : said.text;
    const texts = !text ? [] : habits.splitsText ? [text.slice(0, 4), text.slice(4)] : [text];
    return { texts, reasoning: habits.forgetsReasoning ? undefined : said.reasoning, calls: said.calls.map(call) };
  });
}

const textsOf = ({ user: text, context }) => [context, text].filter(Boolean);
const content = (texts, type, habits) =>
  texts.length === 1 && !habits.blocks ? texts[0] : texts.map((text) => ({ type, text }));
const argumentsOf = (input, habits) => JSON.stringify(input, null, habits.reorders ? 1 : 0);

const SPELLINGS = {
  anthropic(said, habits) {
    if (said.system) return { role: "system", content: said.system };
    if (said.results) {
      const block = ({ id, text }) => ({
        type: "tool_result",
        tool_use_id: id,
        content: content([text], "text", habits),
      });
      return { role: "user", content: said.results.map(block) };
    }
    if (!isReply(said)) return { role: "user", content: content(textsOf(said), "text", habits) };
    const { reasoning, texts, calls } = said;
    const blocks = [
      ...(reasoning ? [{ type: "thinking", thinking: reasoning, signature: sign(reasoning) }] : []),
      ...texts.map((text) => ({ type: "text", text })),
      ...calls.map((call) => ({ type: "tool_use", ...call, ...(habits.decorates && { caller: { type: "direct" } }) })),
    ];
    return { role: "assistant", content: blocks };
  },
  "openai-chat"(said, habits) {
    if (said.system) return { role: "system", content: said.system };
    if (said.results) return said.results.map(({ id, text }) => ({ role: "tool", tool_call_id: id, content: text }));
    if (!isReply(said)) return { role: "user", content: content(textsOf(said), "text", habits) };
    const calls = said.calls.map(({ id, name, input }) => ({
      id,
      type: "function",
      function: { name, arguments: argumentsOf(input, habits) },
    }));
    return {
      role: "assistant",
      content: said.texts.join("") || (habits.decorates ? null : ""),
      ...(calls.length > 0 && { tool_calls: calls }),
      ...(habits.decorates && { refusal: null }),
    };
  },
  "openai-responses"(said, habits) {
    if (said.system) return { role: "developer", content: said.system };
    if (said.results)
      return said.results.map(({ id, text }) => ({ type: "function_call_output", call_id: id, output: text }));
    if (!isReply(said)) return { role: "user", content: content(textsOf(said), "input_text", habits) };
    const { reasoning, texts, calls } = said;
    const own = (type) => habits.decorates && { type, status: "completed" };
    const summary = [{ type: "summary_text", text: reasoning }];
    const parts = texts.map((text) => ({ type: "output_text", text, ...(habits.decorates && { annotations: [] }) }));
    return [
      ...(reasoning ? [{ type: "reasoning", summary, encrypted_content: sign(reasoning) }] : []),
      ...(parts.length > 0 ? [{ ...own("message"), role: "assistant", content: parts }] : []),
      ...calls.map(({ id, name, input }) => ({
        ...own("function_call"),
        type: "function_call",
        call_id: id,
        name,
        arguments: argumentsOf(input, habits),
      })),
    ];
  },
  gemini(said, habits) {
    const named = ({ id, name }) => ({ ...(habits.givesIds && { id }), name });
    if (said.system) return [];
    if (said.results) {
      const part = (result) => ({ functionResponse: { ...named(result), response: { output: result.text } } });
      return { role: "user", parts: said.results.map(part) };
    }
    if (!isReply(said)) return { role: "user", parts: textsOf(said).map((text) => ({ text })) };
    const signature = ({ name }) => (habits.forgetsReasoning ? "skip_thought_signature_validator" : sign(name));
    const call = (own, at) => ({
      functionCall: { ...named(own), args: own.input },
      ...(at === 0 && { thoughtSignature: signature(own) }),
    });
    return { role: "model", parts: [...said.texts.map((text) => ({ text })), ...said.calls.map(call)] };
  },
};

function marked(message) {
  const blocks = typeof message.content === "string" ? [{ type: "text", text: message.content }] : message.content;
  return { ...message, content: blocks.with(-1, { ...blocks.at(-1), ...MARKER }) };
}

/** The messages of `history`, as a client with these habits sends them. */
export function spell(dialect, history, habits = {}) {
  const messages = withHabits(history, habits).flatMap((said) => SPELLINGS[dialect](said, habits));
  const isMarked = (at) => habits.marks && dialect === "anthropic" && at >= messages.length - 2;
  return messages
    .map((own, at) => (isMarked(at) ? marked(own) : own))
    .map((own) => (habits.reorders ? reversed(own) : own));
}

/** The words of each user's message and reply. They are the same however a history is spelt. */
export const wordsOf = (history) => history.flatMap((said) => said.user ?? said.text ?? []);
