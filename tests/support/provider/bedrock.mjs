import { crc32 } from "node:zlib";
import { breachIf, pieces, sign, textOf, unknownFields } from "./common.mjs";

const FIELDS =
  "messages system inferenceConfig toolConfig guardrailConfig additionalModelRequestFields promptVariables " +
  "additionalModelResponseFieldPaths requestMetadata performanceConfig serviceTier outputConfig";
const BLOCKS =
  "text image document video audio toolUse toolResult guardContent cachePoint reasoningContent citationsContent searchResult";
const FORMATS = {
  image: /^(png|jpeg|gif|webp)$/,
  document: /^(pdf|csv|docx?|xlsx?|html|txt|md)$/,
  video: /^(mkv|mov|mp4|webm|flv|mpe?g|wmv|three_gp)$/,
};
const EXCEPTIONS = {
  400: "ValidationException",
  403: "AccessDeniedException",
  413: "ValidationException",
  429: "ThrottlingException",
  503: "ServiceUnavailableException",
};

const ofKind = (blocks, kind) => blocks.flatMap((block) => block[kind] ?? []);
/** Those of the tools that Bedrock runs itself have a type. */
const ownOfKind = (blocks, kind) => ofKind(blocks, kind).filter(({ type }) => !type);
const isObject = (value) => value?.constructor === Object;

function mediaBreaches(block) {
  return Object.entries(FORMATS).flatMap(([kind, formats]) => {
    if (!block[kind]) return [];
    const { format, source } = block[kind];
    const isReadable = /^[A-Za-z0-9+/]+={0,2}$/.test(source.bytes ?? "") || source.s3Location?.uri.startsWith("s3://");
    return [
      ...breachIf(!formats.test(format), `the ${kind} format ${format}`),
      ...breachIf(!isReadable && !source.text && !source.content, `the ${kind} source`),
    ];
  });
}

function resultBreaches({ content, status }) {
  return [
    ...breachIf(content.length === 0, "an empty result"),
    ...content.flatMap((block) => [
      ...unknownFields(block, "text json image document video searchResult"),
      ...breachIf("json" in block && !isObject(block.json), "Provide a json object"),
      ...breachIf(status === "error" && !block.text && !block.json, "an error that is not text"),
      ...mediaBreaches(block),
    ]),
  ];
}

function blockBreaches(block, before) {
  const { toolUse, toolResult, cachePoint, reasoningContent } = block;
  const thought = reasoningContent?.reasoningText;
  const bearsNoPoint =
    !before || before.reasoningContent || before.cachePoint || (before.document?.format ?? "pdf") !== "pdf";
  return [
    ...unknownFields(block, BLOCKS),
    ...breachIf(Object.keys(block).length !== 1, "a block has one field"),
    ...breachIf(block.text?.trim() === "", "The text field in the ContentBlock object is blank"),
    ...breachIf(toolUse && !/^[\w.:-]{1,64}$/.test(toolUse.toolUseId), "a call's id"),
    ...breachIf(toolUse && !isObject(toolUse.input), "a call's input"),
    ...breachIf(toolUse?.type && toolUse.type !== "server_tool_use", "a call's type"),
    ...breachIf(thought && thought.signature !== sign(thought.text), "Invalid `signature` in `thinking` block"),
    ...breachIf(cachePoint && bearsNoPoint, "a cache point cannot be inserted here"),
    ...(toolResult ? resultBreaches(toolResult) : []),
    ...mediaBreaches(block),
  ];
}

const listBreaches = (blocks) => blocks.flatMap((block, at) => blockBreaches(block, blocks[at - 1]));

function messageBreaches(message, at, messages) {
  const { role, content } = message;
  const has = (kind) => content.some((block) => kind in block);
  const answered = ofKind(messages.slice(at).find((later) => later.role === "user")?.content ?? [], "toolResult");
  const isAnswered = (call) => answered.some(({ toolUseId }) => toolUseId === call.toolUseId);
  return [
    ...unknownFields(message, "role content"),
    ...breachIf(role !== "user" && (role !== "assistant" || at === 0), `the role ${role} at ${at}`),
    ...breachIf(content.length === 0, "The content field in the Message object is empty"),
    ...breachIf(has("document") && !has("text"), "A text block must be included when using documents"),
    ...breachIf(!ownOfKind(content, "toolUse").every(isAnswered), "Expected toolResult blocks"),
    ...listBreaches(content),
  ];
}

function toolBreaches({ toolSpec: spec, ...others }) {
  const isValid = () =>
    /^[\w-]{1,64}$/.test(spec.name) && spec.inputSchema.json.type === "object" && spec.description !== "";
  return [...unknownFields(others, "systemTool cachePoint"), ...breachIf(spec && !isValid(), "a tool's specification")];
}

function breaches(body) {
  const { messages, system = [], toolConfig } = body;
  const blocks = messages.flatMap(({ content }) => content);
  const tools = toolConfig?.tools ?? [];
  const documents = ofKind([...blocks, ...ofKind(blocks, "toolResult").flatMap(({ content }) => content)], "document");
  const names = documents.map(({ name }) => name);
  const lifetimes = ofKind([...tools, ...system, ...blocks], "cachePoint").map(({ ttl = "5m" }) => ttl);
  return [
    ...unknownFields(body, FIELDS),
    ...unknownFields(body.inferenceConfig ?? {}, "maxTokens temperature topP stopSequences"),
    ...breachIf(
      tools.length === 0 && (toolConfig || blocks.some((block) => block.toolUse)),
      "toolConfig must have tools",
    ),
    ...breachIf(new Set(names).size < names.length, "Messages can't contain duplicate document names"),
    ...breachIf(!names.every((name) => /^[A-Za-z0-9()[\]-]+( [A-Za-z0-9()[\]-]+)*$/.test(name)), "a document's name"),
    ...breachIf(names.length > 5, "You can't include more than 5 documents in a request"),
    ...breachIf(lifetimes.length > 4 || lifetimes.join().includes("5m,1h"), "the cache points"),
    ...tools.flatMap(toolBreaches),
    ...listBreaches(system),
    ...messages.flatMap(messageBreaches),
  ];
}

function response({ text, reasoning, calls, cutOff, inputTokens, outputTokens }) {
  const content = [
    ...(reasoning ? [{ reasoningContent: { reasoningText: { text: reasoning, signature: sign(reasoning) } } }] : []),
    ...(text ? [{ text }] : []),
    ...calls.map(({ id, name, input }) => ({ toolUse: { toolUseId: id, name, input, type: "tool_use" } })),
  ];
  const [read, written] = [inputTokens >> 1, inputTokens >> 2];
  return {
    output: { message: { role: "assistant", content } },
    stopReason: cutOff ? "max_tokens" : calls.length > 0 ? "tool_use" : "end_turn",
    usage: {
      inputTokens: inputTokens - read - written,
      cacheReadInputTokens: read,
      cacheWriteInputTokens: written,
      outputTokens,
      totalTokens: inputTokens + outputTokens,
    },
    metrics: { latencyMs: 1 },
  };
}

function deltasOf({ text, toolUse, reasoningContent }) {
  if (text) return pieces(text).map((piece) => ({ text: piece }));
  if (toolUse) return pieces(JSON.stringify(toolUse.input)).map((input) => ({ toolUse: { input } }));
  const { text: thought, signature } = reasoningContent.reasoningText;
  return [...pieces(thought).map((piece) => ({ text: piece })), { signature }].map((own) => ({
    reasoningContent: own,
  }));
}

function* events(reply) {
  const { output, stopReason, ...metadata } = response(reply);
  yield { messageStart: { role: "assistant" } };
  for (const [contentBlockIndex, block] of output.message.content.entries()) {
    const { input, ...toolUse } = block.toolUse ?? {};
    if (input) yield { contentBlockStart: { contentBlockIndex, start: { toolUse } } };
    for (const delta of deltasOf(block)) yield { contentBlockDelta: { contentBlockIndex, delta } };
    yield { contentBlockStop: { contentBlockIndex } };
  }
  yield { messageStop: { stopReason } };
  yield { metadata };
}

const bigEndian = (number, bytes) => Buffer.from(number.toString(16).padStart(bytes * 2, "0"), "hex");
const withChecksum = (...parts) => Buffer.concat([...parts, bigEndian(crc32(Buffer.concat(parts)), 4)]);

/** The start of a frame of the binary event stream. */
export const prelude = (length, headersLength) => withChecksum(bigEndian(length, 4), bigEndian(headersLength, 4));

/** A header's value is a string, or the bytes of its type and value. */
export function rawFrame(headers, payload) {
  const encoded = Object.entries(headers).flatMap(([name, value]) => [
    Buffer.from([name.length, ...Buffer.from(name)]),
    ...(typeof value === "string" ? [Buffer.of(7), bigEndian(Buffer.byteLength(value), 2)] : []),
    Buffer.from(value),
  ]);
  const [head, body] = [Buffer.concat(encoded), Buffer.from(payload)];
  return withChecksum(prelude(head.length + body.length + 16, head.length), head, body);
}

function frame(event) {
  const [[name, payload]] = Object.entries(event);
  const kind = name.endsWith("Exception") ? "exception" : "event";
  const headers = { [`:${kind}-type`]: name, ":content-type": "application/json", ":message-type": kind };
  return rawFrame(headers, JSON.stringify(payload));
}

export const bedrock = {
  dialect: "bedrock-converse",
  path: /^\/model\/[\w.%-]+\/converse(-stream)?$/,
  messages: (body) =>
    body.messages.map(({ role, content }) => ({
      role,
      text: textOf(content),
      calls: ownOfKind(content, "toolUse").map(({ toolUseId, name, input }) => ({ id: toolUseId, name, input })),
      results: ownOfKind(content, "toolResult").map((result) => ({
        id: result.toolUseId,
        text: result.content.map(({ text, json }) => text ?? JSON.stringify(json)).join(""),
      })),
    })),
  breaches,
  response,
  events,
  frame,
  streamType: "application/vnd.amazon.eventstream",
  isText: (event) => event.contentBlockDelta?.delta.text !== undefined,
  error: (_, message) => ({ message }),
  errorHeaders: (status) => ({
    "x-amzn-errortype": `${EXCEPTIONS[status] ?? "InternalServerException"}:http://internal.amazon.com/coral/com.amazon.bedrock/`,
  }),
  streamError: (message) => ({ serviceUnavailableException: { message } }),
  overflow: () => ({ message: "The model returned the following errors: Input is too long for requested model." }),
};
