// Real calls of the Converse API, from pydantic-ai's recordings.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Readable } from "node:stream";
import { test } from "node:test";
import { ConverseCommand, ConverseStreamCommand } from "@aws-sdk/client-bedrock-runtime";
import { Turnlog, memoryStore } from "turnlog";
import { TARGETS, assertValid, requestFor, withoutMarkers } from "../dialects/support.mjs";
import { bedrockClient } from "../support/clients.mjs";
import { needsShared, shared } from "../support/environment.mjs";
import { bodyOf } from "../support/sessions.mjs";
import { dialect, inPieces, lastMessage, open } from "./support.mjs";

function recorded(status, count) {
  const lines = readFileSync(shared("corpus/bedrock-converse/pydantic-ai.jsonl"), "utf8").trim().split("\n");
  const calls = lines.map((line) => JSON.parse(line)).filter((call) => call.status === status);
  assert.equal(calls.length, count);
  return calls;
}

/** AWS's own SDK, to which the recorded bytes are handed in place of a connection. */
function replaying(bytes) {
  const handle = async () => ({ response: { statusCode: 200, headers: {}, body: Readable.from([bytes]) } });
  return bedrockClient("http://127.0.0.1", { handle });
}

test("an accepted request is imported and comes back unchanged", needsShared(), async () => {
  for (const { source, model, request } of recorded(200, 203)) {
    const log = new Turnlog({ store: memoryStore() });
    await log.import({ modelId: model, ...request }, "thread");
    const session = await log.open("thread", { window: 1_000_000 });
    assert.deepEqual(
      withoutMarkers(bodyOf(await session.prepare()).messages),
      withoutMarkers(request.messages),
      source,
    );
    await session.close();
    const plain = await (await log.open("thread", { profile: { cacheMarkers: false } })).prepare();
    const { messages, system = [], toolConfig } = bodyOf(plain);
    assert.equal(JSON.stringify(messages), JSON.stringify(request.messages), source);
    assert.deepEqual([system, toolConfig?.tools], [request.system, request.toolConfig?.tools], source);
    assert.deepEqual(plain.report.repairs, [], source);
  }
});

test("an accepted history is valid in every other dialect", needsShared(), async () => {
  const histories = new Map(
    recorded(200, 203).map(({ source, request }) => [JSON.stringify(request.messages), source]),
  );
  for (const [messages, source] of histories) {
    for (const target of Object.values(TARGETS).filter((other) => other.dialect !== dialect))
      assertValid(target, await requestFor(target, JSON.parse(messages), dialect), source);
  }
});

const STOPS = { end_turn: "complete", tool_use: "calls", max_tokens: "length" };
const isOwnCall = ({ toolUse }) => toolUse && toolUse.type !== "server_tool_use";
const untyped = (value) =>
  JSON.parse(JSON.stringify(value, (key, own) => (key === "type" && own === "tool_use" ? undefined : own)));

async function read(model, answer) {
  const session = await open({ model });
  const { text, stop, usage, calls } = await session.send(answer, { say: "Go." });
  const step = { text, stop, tokens: usage.input + usage.output, cached: usage.cached, ids: calls.map(({ id }) => id) };
  return { step, message: await lastMessage(session) };
}

const stepOf = (content, { stopReason, usage }) => ({
  text: content.map(({ text = "" }) => text).join(""),
  stop: STOPS[stopReason],
  tokens: usage.totalTokens,
  cached: usage.cacheReadInputTokens ?? 0,
  ids: content.filter(isOwnCall).map(({ toolUse }) => toolUse.toolUseId),
});

test("a response is read alike from its JSON and from the SDK", needsShared(), async () => {
  for (const { source, model, response } of recorded(200, 203).filter((call) => !call.eventStreamBase64)) {
    const [{ message }, bytes] = [response.output, Buffer.from(JSON.stringify(response))];
    const expected = { step: stepOf(message.content, response), message: untyped(message) };
    assert.deepEqual(await read(model, () => new Response(bytes)), expected, source);
    assert.deepEqual(
      await read(model, ({ params }) => replaying(bytes).send(new ConverseCommand(params))),
      expected,
      source,
    );
  }
});

test("a stream is read alike from its bytes and from the SDK's events", needsShared(), async () => {
  const streams = recorded(200, 203).filter((call) => call.eventStreamBase64);
  assert.equal(streams.length, 10);
  for (const { source, model, eventStreamBase64 } of streams) {
    const bytes = Buffer.from(eventStreamBase64, "base64");
    const bySdk = () => replaying(bytes).send(new ConverseStreamCommand({ modelId: model }));
    const events = await Readable.from((await bySdk()).stream).toArray();
    const pieces = events.flatMap((event) => event.contentBlockStart?.start ?? event.contentBlockDelta?.delta ?? []);
    const { messageStop, metadata } = Object.assign({}, ...events);
    const got = await read(model, bySdk);
    assert.deepEqual(
      got.step,
      stepOf(
        pieces.filter(({ toolUse }) => toolUse?.input === undefined),
        { ...messageStop, ...metadata },
      ),
      source,
    );
    const joined = (blocks, pick) => blocks.map(pick).join("");
    const ofReasoning = (own) =>
      [
        own?.text,
        own?.signature,
        own?.redactedContent && Buffer.from(own.redactedContent, "base64").toString("hex"),
      ].join("");
    assert.equal(
      joined(got.message.content, ({ reasoningContent }) =>
        ofReasoning(reasoningContent?.reasoningText ?? reasoningContent),
      ),
      joined(pieces, ({ reasoningContent }) => ofReasoning(reasoningContent)),
    );
    assert.deepEqual(
      got.message.content.flatMap(({ toolUse }) => toolUse?.input ?? []),
      pieces.flatMap(({ toolUse }) => (toolUse?.input ? JSON.parse(toolUse.input) : [])),
    );
    for (const size of [7, bytes.length]) assert.deepEqual(await read(model, () => inPieces(bytes, size)), got, source);
  }
});

test("a refused history is not sent as it was, and its refusal would leave the media out", needsShared(), async () => {
  for (const { source, model, request, response } of recorded(400, 10)) {
    const isOfModel = response.message.includes("model identifier");
    const ask = async (profile) => {
      const session = await open({ model, profile: { cacheMarkers: false, ...profile } });
      await session.append(request.messages);
      return { session, sent: bodyOf(await session.prepare()).messages };
    };
    if (!isOfModel) assert.notDeepEqual((await ask()).sent, request.messages, source);
    const { session, sent } = await ask({ bucketMedia: true, video: true, filesInResults: true });
    assert.deepEqual(sent, request.messages, source);
    const { kind, retry } = await session.recover(Response.json(response, { status: 400 }));
    assert.deepEqual([kind, retry], isOfModel ? ["other", false] : ["refused_item", true], source);
    assert.doesNotMatch(JSON.stringify(bodyOf(await session.prepare())), /s3Location/, source);
  }
});
