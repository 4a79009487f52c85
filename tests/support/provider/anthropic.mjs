import { breachIf, pieces, sign, textOf, unknownFields } from "./common.mjs";

const FIELDS =
  "model max_tokens messages system tools tool_choice stream thinking temperature top_p top_k stop_sequences metadata " +
  "cache_control output_config context_management service_tier";
const ERROR_TYPES = {
  400: "invalid_request_error",
  413: "request_too_large",
  429: "rate_limit_error",
  529: "overloaded_error",
};

const blocksOf = ({ content }) => (typeof content === "string" ? [{ type: "text", text: content }] : content);
const ofType = (message, type) => blocksOf(message).filter((block) => block.type === type);
const error = (status, message) => ({ type: "error", error: { type: ERROR_TYPES[status] ?? "api_error", message } });

function messageBreaches(message) {
  return [
    ...unknownFields(message, "role content"),
    ...breachIf(!["user", "assistant"].includes(message.role), `the role ${message.role}`),
    ...breachIf(message.content.length === 0, "empty content"),
    ...ofType(message, "text").flatMap(({ text }) => breachIf(text === "", "text content blocks must be non-empty")),
    ...ofType(message, "tool_use").flatMap(({ id }) => breachIf(!/^[\w-]+$/.test(id), `the call id ${id}`)),
    ...ofType(message, "thinking").flatMap(({ thinking, signature }) =>
      breachIf(signature !== sign(thinking), "Invalid `signature` in `thinking` block"),
    ),
  ];
}

function response({ serial, model, text, reasoning, calls, cutOff, inputTokens, outputTokens }) {
  const content = [
    ...(reasoning ? [{ type: "thinking", thinking: reasoning, signature: sign(reasoning) }] : []),
    ...(text ? [{ type: "text", text }] : []),
    ...calls.map(({ id, name, input }) => ({ type: "tool_use", id, name, input })),
  ];
  const cached = inputTokens >> 1;
  return {
    id: `msg_${serial}`,
    type: "message",
    role: "assistant",
    model,
    content,
    stop_reason: cutOff ? "max_tokens" : calls.length > 0 ? "tool_use" : "end_turn",
    stop_sequence: null,
    usage: { input_tokens: inputTokens - cached, cache_read_input_tokens: cached, output_tokens: outputTokens },
  };
}

/** A block's empty start, then its deltas. */
function streamed(block) {
  if (block.type === "text")
    return [{ ...block, text: "" }, ...pieces(block.text).map((text) => ({ type: "text_delta", text }))];
  if (block.type === "tool_use") {
    const deltas = pieces(JSON.stringify(block.input)).map((json) => ({
      type: "input_json_delta",
      partial_json: json,
    }));
    return [{ ...block, input: {} }, ...deltas];
  }
  return [
    { ...block, thinking: "", signature: "" },
    ...pieces(block.thinking).map((thinking) => ({ type: "thinking_delta", thinking })),
    { type: "signature_delta", signature: block.signature },
  ];
}

function* events(reply) {
  const { content, stop_reason, usage, ...message } = response(reply);
  yield {
    type: "message_start",
    message: { ...message, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } },
  };
  yield { type: "ping" };
  for (const [index, block] of content.entries()) {
    const [start, ...deltas] = streamed(block);
    yield { type: "content_block_start", index, content_block: start };
    for (const delta of deltas) yield { type: "content_block_delta", index, delta };
    yield { type: "content_block_stop", index };
  }
  yield {
    type: "message_delta",
    delta: { stop_reason, stop_sequence: null },
    usage: { output_tokens: usage.output_tokens },
  };
  yield { type: "message_stop" };
}

export const anthropic = {
  dialect: "anthropic",
  path: /^\/v1\/messages(\?|$)/,
  messages: (body) =>
    body.messages.map((message) => ({
      role: message.role,
      text: textOf(message.content),
      calls: ofType(message, "tool_use").map(({ id, name, input }) => ({ id, name, input })),
      results: ofType(message, "tool_result").map((result) => ({
        id: result.tool_use_id,
        text: textOf(result.content),
      })),
    })),
  breaches: (body) => [
    ...unknownFields(body, FIELDS),
    ...breachIf(!body.model || !(body.max_tokens > 0), "model and max_tokens are required"),
    ...(body.tools ?? []).flatMap((tool) =>
      breachIf(!tool.type && tool.input_schema?.type !== "object", "a tool's input_schema"),
    ),
    ...body.messages.flatMap(messageBreaches),
  ],
  response,
  events,
  isText: (event) => event.delta?.type === "text_delta",
  error,
  streamError: (message) => error(529, message),
  overflow: (tokens, window) => ({ message: `prompt is too long: ${tokens} tokens > ${window} maximum` }),
};
