// Bedrock's blocks, and sessions that speak them.
import assert from "node:assert/strict";
import { Turnlog } from "turnlog";
import { MODELS } from "../support/clients.mjs";
import { breachesOf } from "../support/provider/index.mjs";
import { bodyOf } from "../support/sessions.mjs";

export const dialect = "bedrock-converse";
export const CLAUDE = MODELS[dialect];
export const NOVA = "us.amazon.nova-pro-v1:0";
export const LLAMA = "us.meta.llama4-scout-17b-instruct-v1:0";

export const PNG = "iVBORw0KGgoAAAANSUhEUgAAAEAAAABA";
export const PDF = btoa("%PDF-1.4 <</Kids[]/Count 1>>");
export const POINT = { cachePoint: { type: "default" } };

export const blocks = (list) => list.map((block) => (typeof block === "string" ? { text: block } : block));
export const user = (...content) => ({ role: "user", content: blocks(content) });
export const assistant = (...content) => ({ role: "assistant", content: blocks(content) });
export const call = (toolUseId, more) => ({ toolUse: { toolUseId, name: "ls", input: {}, ...more } });
export const result = (toolUseId, content = ["ok"], more) => ({
  toolResult: { toolUseId, content: blocks(content), ...more },
});
export const image = (source = { bytes: PNG }, format = "png") => ({ image: { format, source } });
export const document = (name, format = "pdf", bytes = PDF) => ({ document: { format, name, source: { bytes } } });
export const inBucket = { s3Location: { uri: "s3://bucket/key" } };

export const open = (settings) =>
  new Turnlog().ephemeral({ dialect, model: CLAUDE, window: 200_000, tools: [{ name: "ls" }], ...settings });

/** The request for `messages`, which are of the dialect `from`, and its body. It must be one that Bedrock takes. */
export async function prepared(messages, { from = dialect, ...settings } = {}) {
  const session = await open(settings);
  await session.append(messages, { dialect: from });
  const request = await session.prepare();
  const body = bodyOf(request);
  if (request.dialect === dialect) assert.deepEqual(breachesOf(dialect, body), []);
  return { request, body, repairs: request.report.repairs.map(({ kind }) => kind) };
}

/** A `fetch` response whose body comes in pieces of `size` bytes. */
export function inPieces(bytes, size) {
  const count = Math.ceil(bytes.length / size);
  const pieces = Array.from({ length: count }, (_, at) => bytes.subarray(at * size, (at + 1) * size));
  return new Response(ReadableStream.from(pieces));
}

export const lastMessage = async (session) => (await session.transcript()).rows.at(-1).message;
