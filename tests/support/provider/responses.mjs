import { openaiError } from "./chat.mjs";
import { breachIf, pieces, sign, textOf, unknownFields } from "./common.mjs";

const FIELDS =
  "model input instructions tools tool_choice parallel_tool_calls stream max_output_tokens temperature top_p " +
  "store include reasoning text metadata truncation prompt_cache_key context_management client_metadata";
const CALLS = ["function_call", "custom_tool_call"];
const RESULTS = CALLS.map((type) => `${type}_output`);

const itemsOf = ({ input }) => (typeof input === "string" ? [{ role: "user", content: input }] : input);

const toolBreaches = (tool) => [
  ...breachIf(["function", "custom", "namespace"].includes(tool.type) && !tool.name, "a tool has no name"),
  ...(tool.tools ?? []).flatMap(toolBreaches),
];

function itemBreaches(item, at, items) {
  if (item.type === "additional_tools") {
    return [
      ...unknownFields(item, "type id role tools"),
      ...breachIf(item.role !== "developer", `additional_tools from ${item.role}`),
      ...item.tools.flatMap(toolBreaches),
    ];
  }
  if (RESULTS.includes(item.type)) {
    const call = items.find(({ type, call_id: id }) => id === item.call_id && CALLS.includes(type));
    return breachIf(call && item.type !== `${call.type}_output`, `a ${item.type} answers a ${call?.type}`);
  }
  if (item.type !== "reasoning") {
    const wrongType = item.role === "assistant" ? "input_text" : "output_text";
    return breachIf(
      Array.isArray(item.content) && item.content.some(({ type }) => type === wrongType),
      `${wrongType} from ${item.role}`,
    );
  }
  const next = items[at + 1];
  return [
    ...breachIf(!CALLS.includes(next?.type) && next?.role !== "assistant", "reasoning without its following item"),
    ...breachIf(item.encrypted_content !== sign(textOf(item.summary)), "The encrypted content could not be verified."),
  ];
}

function response({
  serial,
  model,
  text,
  reasoning,
  phase,
  calls,
  cutOff,
  inputTokens,
  outputTokens,
  reasoningTokens,
  compaction,
}) {
  const status = cutOff ? "incomplete" : "completed";
  const output = compaction ? [{ id: `cmp_${serial}`, type: "compaction", encrypted_content: sign(compaction) }] : [];
  if (reasoning) {
    const summary = [{ type: "summary_text", text: reasoning }];
    output.push({ id: `rs_${serial}`, type: "reasoning", summary, encrypted_content: sign(reasoning) });
  }
  if (text) {
    const content = [{ type: "output_text", text, annotations: [] }];
    output.push({ id: `msg_${serial}`, type: "message", status, role: "assistant", content, ...(phase && { phase }) });
  }
  for (const { id, input, freeText, ...named } of calls) {
    const call = { status, call_id: id, ...named };
    if (freeText) output.push({ id: `ctc_${id}`, type: "custom_tool_call", ...call, input: freeText });
    else output.push({ id: `fc_${id}`, type: "function_call", ...call, arguments: JSON.stringify(input) });
  }
  return {
    id: `resp_${serial}`,
    object: "response",
    created_at: 1,
    status,
    error: null,
    incomplete_details: cutOff ? { reason: "max_output_tokens" } : null,
    model,
    output,
    usage: {
      input_tokens: inputTokens,
      output_tokens: outputTokens,
      total_tokens: inputTokens + outputTokens,
      ...(reasoningTokens && { output_tokens_details: { reasoning_tokens: reasoningTokens } }),
    },
  };
}

function* itemEvents(item) {
  const added = (empty) => ({ type: "response.output_item.added", item: { ...item, ...empty } });
  const deltas = (kind, text, place) =>
    pieces(text).map((delta) => ({ type: `response.${kind}.delta`, ...place, delta }));
  if (item.type === "reasoning") {
    yield added({ summary: [] });
    yield { type: "response.reasoning_summary_part.added", summary_index: 0, part: { ...item.summary[0], text: "" } };
    yield* deltas("reasoning_summary_text", item.summary[0].text, { summary_index: 0 });
  } else if (item.type === "message") {
    yield added({ status: "in_progress", content: [] });
    yield { type: "response.content_part.added", content_index: 0, part: { ...item.content[0], text: "" } };
    yield* deltas("output_text", item.content[0].text, { content_index: 0 });
  } else if (item.type === "custom_tool_call") {
    yield added({ status: "in_progress", input: "" });
    yield* deltas("custom_tool_call_input", item.input);
  } else if (item.type === "function_call") {
    yield added({ status: "in_progress", arguments: "" });
    yield* deltas("function_call_arguments", item.arguments);
  }
  yield { type: "response.output_item.done", item };
}

function events(reply) {
  const whole = response(reply);
  return [
    { type: "response.created", response: { ...whole, status: "in_progress", output: [], usage: null } },
    ...whole.output.flatMap((item, output_index) =>
      [...itemEvents(item)].map((event) => ({ ...event, output_index, item_id: item.id })),
    ),
    { type: `response.${whole.status}`, response: whole },
  ].map((event, sequence_number) => ({ ...event, sequence_number }));
}

export const responses = {
  dialect: "openai-responses",
  path: /^\/v1\/responses$/,
  messages: (body) =>
    itemsOf(body)
      .filter(({ role, type }) => role !== "system" && role !== "developer" && type !== "reasoning")
      .map(({ type, role, content, call_id: id, name, arguments: json, input, output }) => ({
        role: role ?? (RESULTS.includes(type) ? "user" : "assistant"),
        text: textOf(content),
        calls: CALLS.includes(type) ? [{ id, name, input: type === "function_call" ? JSON.parse(json) : input }] : [],
        results: RESULTS.includes(type) ? [{ id, text: textOf(output) }] : [],
      })),
  breaches: (body) => [
    ...unknownFields(body, FIELDS),
    ...breachIf(!body.model, "model is required"),
    ...Object.entries(body.client_metadata ?? {}).flatMap(([key, value]) =>
      breachIf(typeof value !== "string", `client_metadata.${key} is no string`),
    ),
    ...(body.tools ?? []).flatMap(toolBreaches),
    ...itemsOf(body).flatMap(itemBreaches),
  ],
  response,
  events,
  isText: (event) => event.type === "response.output_text.delta",
  error: openaiError,
  streamError: (message) => ({ type: "error", code: "server_error", message, param: null }),
  overflow: () => ({
    code: "context_length_exceeded",
    message: "Your input exceeds the context window of this model. Please adjust your input and try again.",
  }),
};
