// Answers in each dialect, whole and streamed, that end in any way and hold anything.
import { referee } from "../support/referee.mjs";
import { openSession } from "../support/sessions.mjs";
import { assertValid, TARGETS } from "../dialects/support.mjs";

export const body = (value) => new Response(typeof value === "string" ? value : JSON.stringify(value));
export const framed = (events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");
export const sse = (events) => body(framed(events));
export const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
export const outputText = (text, more) => ({
  type: "message",
  role: "assistant",
  content: [{ type: "output_text", text, annotations: [] }],
  ...more,
});

const when = (condition, value) => (condition ? [value] : []);
const incomplete = (reason) =>
  reason === "completed" ? { status: reason } : { status: "incomplete", incomplete_details: { reason } };

/**
 * For each dialect, its words for an ordinary end, a refusal and the output limit, and how it writes an answer.
 * An answer is `{ text?, pieces?, reason }`, where `pieces` are those of the arguments of one call of `wipe`.
 */
export const WIRE = {
  anthropic: {
    words: { end: "end_turn", refused: "refusal", length: "max_tokens" },
    whole: ({ text, pieces, reason }) => ({
      type: "message",
      role: "assistant",
      content: [
        ...when(text, { type: "text", text }),
        ...when(pieces, { type: "tool_use", id: "toolu_1", name: "wipe", input: {} }),
      ],
      stop_reason: reason,
    }),
    events: ({ text, pieces, reason }) => [
      { type: "message_start", message: { role: "assistant", content: [] } },
      ...when(text, { type: "content_block_start", index: 0, content_block: { type: "text", text } }),
      ...when(pieces, {
        type: "content_block_start",
        index: 1,
        content_block: { type: "tool_use", id: "toolu_1", name: "wipe", input: {} },
      }),
      ...(pieces ?? []).map((partial_json) => ({
        type: "content_block_delta",
        index: 1,
        delta: { type: "input_json_delta", partial_json },
      })),
      { type: "message_delta", delta: { stop_reason: reason } },
    ],
  },
  "openai-chat": {
    words: { end: "stop", refused: "content_filter", length: "length" },
    whole({ text, pieces, reason }) {
      const tool_calls = when(pieces, { id: "call_1", type: "function", function: { name: "wipe", arguments: "{}" } });
      return {
        choices: [{ message: { role: "assistant", content: text ?? null, tool_calls }, finish_reason: reason }],
      };
    },
    events: ({ text, pieces, reason }) => [
      chunk({ role: "assistant", content: text }, ""),
      ...when(pieces, chunk({ tool_calls: [{ index: 0, id: "call_1", function: { name: "wipe" } }] })),
      ...(pieces ?? []).map((piece) => chunk({ tool_calls: [{ index: 0, function: { arguments: piece } }] })),
      chunk({}, reason),
    ],
  },
  "openai-responses": {
    words: { end: "completed", refused: "content_filter", length: "max_output_tokens" },
    whole: ({ text, pieces, reason }) => ({
      ...incomplete(reason),
      output: [
        ...when(text, outputText(text)),
        ...when(pieces, { type: "function_call", call_id: "call_1", name: "wipe", arguments: "{}" }),
      ],
    }),
    events: ({ text, pieces, reason }) => [
      { type: "response.created", response: { status: "in_progress", output: [] } },
      ...when(text, { type: "response.output_text.delta", output_index: 0, delta: text }),
      ...when(pieces, {
        type: "response.output_item.added",
        output_index: 1,
        item: { type: "function_call", call_id: "call_1", name: "wipe", arguments: "" },
      }),
      ...(pieces ?? []).map((delta) => ({ type: "response.function_call_arguments.delta", output_index: 1, delta })),
      { type: `response.${incomplete(reason).status}`, response: { ...incomplete(reason), output: [] } },
    ],
  },
  gemini: {
    words: { end: "STOP", refused: "SAFETY", length: "MAX_TOKENS" },
    whole({ text, pieces, reason }) {
      const parts = [...when(text, { text }), ...when(pieces, { functionCall: { name: "wipe", args: {} } })];
      return { candidates: [{ content: { role: "model", parts }, finishReason: reason }] };
    },
    events: ({ reason, ...said }) => [
      WIRE.gemini.whole({ ...said, reason: "FINISH_REASON_UNSPECIFIED" }),
      WIRE.gemini.whole({ reason }),
    ],
  },
  "bedrock-converse": {
    words: { end: "end_turn", refused: "guardrail_intervened", length: "max_tokens" },
    whole({ text, pieces, reason }) {
      const content = [
        ...when(text, { text }),
        ...when(pieces, { toolUse: { toolUseId: "call_1", name: "wipe", input: {} } }),
      ];
      return { output: { message: { role: "assistant", content } }, stopReason: reason };
    },
    events: ({ text, pieces, reason }) => [
      { messageStart: { role: "assistant" } },
      ...when(text, { contentBlockDelta: { contentBlockIndex: 0, delta: { text } } }),
      ...when(pieces, {
        contentBlockStart: { contentBlockIndex: 1, start: { toolUse: { toolUseId: "call_1", name: "wipe" } } },
      }),
      ...(pieces ?? []).map((input) => ({
        contentBlockDelta: { contentBlockIndex: 1, delta: { toolUse: { input } } },
      })),
      { messageStop: { stopReason: reason } },
    ],
  },
  "ai-sdk": {
    words: { end: "stop", refused: "content-filter", length: "length" },
    whole: ({ text, pieces, reason }) => ({
      content: [
        ...when(text, { type: "text", text }),
        ...when(pieces, { type: "tool-call", toolCallId: "call_1", toolName: "wipe", input: {} }),
      ],
      finishReason: "other",
      rawFinishReason: reason,
    }),
    events: ({ text, pieces, reason }) => [
      ...when(text, { type: "text-delta", id: "0", text }),
      ...when(pieces, { type: "tool-call", toolCallId: "call_1", toolName: "wipe", input: {} }),
      { type: "finish", finishReason: "other", rawFinishReason: reason },
    ],
  },
};

/** The forms in which a model's function may give an answer. */
export const FORMS = {
  object: (dialect, answer) => WIRE[dialect].whole(answer),
  body: (dialect, answer) => body(WIRE[dialect].whole(answer)),
  stream: (dialect, answer) => sse(WIRE[dialect].events(answer)),
};

/** A session with the tool `wipe`, and the lists of its runs and of the warnings. */
export async function open(dialect, more) {
  const [runs, warnings] = [[], []];
  const settings = {
    ...TARGETS[dialect],
    tools: [{ name: "wipe", run: (input) => runs.push(input) }],
    onEvent: (event) => event.type === "warning" && warnings.push(event.message),
    ...more,
  };
  const { log, session, store } = await openSession(settings);
  const restart = async () => (await openSession(settings, { store })).session;
  return { log, session, runs, warnings, restart };
}

/** The next request, which the referee judges where it is at hand. */
export async function next(session, options = { say: "Go on." }) {
  const request = await session.prepare(options);
  if (referee) assertValid(request, request);
  return request;
}
