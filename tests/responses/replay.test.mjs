import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { bodyOf, bodyTextOf, toolUse, user } from "../support/sessions.mjs";
import { chunk, next, open, outputText, sse } from "./support.mjs";

const completed = (...output) => ({ status: "completed", output });

describe("a container", () => {
  const code = { type: "server_tool_use", id: "srvtoolu_1", name: "code_execution", input: { code: "await wipe()" } };
  const paused = (expires_at = "2999-01-01T00:00:00Z") => ({
    role: "assistant",
    content: [code, toolUse("toolu_1", "wipe")],
    stop_reason: "tool_use",
    container: { id: "container_1", expires_at },
  });
  const continued = async (reply, settings, dialect = "anthropic") => {
    const { session, restart } = await open(dialect, settings);
    await session.runTools((await session.send(() => reply, { say: "Count." })).calls);
    return restart();
  };
  const containerOf = async (session, options) => bodyOf(await session.prepare(options)).container;

  test("is named until the turn ends, after a restart too, and to its own provider only", async () => {
    const session = await continued(paused());
    assert.equal(await containerOf(session), "container_1");
    const more = { role: "assistant", content: [toolUse("toolu_2", "wipe")], stop_reason: "tool_use" };
    await session.runTools((await session.send(() => more)).calls);
    assert.equal(await containerOf(session), "container_1");
    await session.send(() => ({ ...paused(), content: [{ type: "text", text: "7" }], stop_reason: "end_turn" }));
    assert.equal(await containerOf(session, { say: "Thanks." }), undefined);
    assert.equal(await containerOf(await continued(paused()), { dialect: "openai-chat", model: "gpt-5" }), undefined);
  });

  test("is read from a stream", async () => {
    const { container, stop_reason, ...message } = paused();
    const events = [
      { type: "message_start", message },
      { type: "message_delta", delta: { stop_reason, container } },
    ];
    assert.equal(await containerOf(await continued(sse(events))), "container_1");
  });

  test("is not named once it has expired", async () => {
    assert.equal(await containerOf(await continued(paused("2020-01-01T00:00:00Z"))), undefined);
  });

  test("gives way to the user's own, and joins the user's skills", async () => {
    const skills = [{ type: "anthropic", skill_id: "xlsx" }];
    for (const [container, expected] of [
      ["mine", "mine"],
      [{ id: "mine" }, { id: "mine" }],
      [null, undefined],
      [{ skills }, { skills, id: "container_1" }],
    ]) {
      assert.deepEqual(await containerOf(await continued(paused(), { extra: { container } })), expected);
    }
  });

  test("goes through the AI SDK as a provider's option", async () => {
    const step = {
      content: [{ type: "tool-call", toolCallId: "call_1", toolName: "wipe", input: {} }],
      finishReason: "tool-calls",
      providerMetadata: { anthropic: { container: { id: "container_1", expiresAt: "2999-01-01T00:00:00Z" } } },
    };
    const { params } = await (await continued(step, { model: "claude-sonnet-4-5" }, "ai-sdk")).prepare();
    assert.deepEqual(params.providerOptions.anthropic.container, { id: "container_1" });
  });
});

test("a response's text is its final answer, and its commentary is replayed as it was", async () => {
  const { session } = await open("openai-responses");
  const items = ["commentary", "final_answer"].map((phase) => outputText("Booked.", { phase }));
  assert.equal((await session.send(() => completed(...items), { say: "Book it." })).text, "Booked.");
  assert.equal((await session.aside("And?", () => completed(...items))).text, "Booked.");
  assert.deepEqual((await next(session)).params.input.slice(1, 3), items);
  assert.equal((await session.send(() => completed(items[0]))).text, "Booked.");
});

test("any item that the client must answer is a call", async () => {
  const patch = { type: "delete_file", path: "a" };
  for (const [item, name, input, output] of [
    [{ type: "apply_patch_call", status: "completed", operation: patch }, "apply_patch", patch, "Done."],
    [
      { type: "video_metadata_call", execution: "client", video_id: "clip" },
      "video_metadata",
      { video_id: "clip" },
      { seconds: 3 },
    ],
    [{ type: "teleport_call", status: "completed", action: { to: "Oslo" } }, "teleport", { to: "Oslo" }, "Done."],
  ]) {
    const { session } = await open("openai-responses");
    const call = { ...item, call_id: "call_1" };
    const step = await session.send(() => completed(call), { say: "Go." });
    assert.deepEqual([step.stop, step.calls], ["calls", [{ id: "call_1", name, input }]]);
    await session.appendToolResult(step.calls[0], output);
    assert.deepEqual(await session.pending(), []);
    const [, sent, result] = (await session.prepare()).params.input;
    assert.deepEqual(
      [sent, result.type, result.call_id, result.output],
      [call, `${item.type}_output`, "call_1", output],
    );
  }
});

test("an item that the provider runs is no call", async () => {
  for (const items of [
    [{ type: "video_metadata_call", execution: "server" }],
    [{ type: "x_search_call", name: "x_keyword_search", status: "completed" }],
    [{ type: "teleport_call" }, { type: "teleport_call_output", execution: "server", output: "There." }],
    [{ type: "teleport_call", result: "There." }],
  ]) {
    const { session } = await open("openai-responses");
    const output = [...items.map((item) => ({ ...item, call_id: "call_1" })), outputText("Done.")];
    const step = await session.send(() => completed(...output), { say: "Go." });
    assert.deepEqual([step.stop, step.calls], ["complete", []]);
    assert.deepEqual((await session.prepare({ say: "More." })).params.input.slice(1, -1), output);
  }
});

test("the answer of /responses/compact is the start of the next request, as it is", async () => {
  const { session } = await open("openai-responses");
  await session.append([user("First."), outputText("A long answer."), user("Second.")]);
  await session.prepare();
  const kept = ["First.", "Second."].map((text) => ({
    type: "message",
    role: "user",
    content: [{ type: "input_text", text }],
  }));
  const output = [...kept, { type: "compaction", id: "cmp_1", encrypted_content: "AAAA" }];
  const usage = { input_tokens: 250_000, output_tokens: 900 };
  assert.equal((await session.appendResponse({ object: "response.compaction", output, usage })).text, "");
  const request = await next(session);
  assert.deepEqual(request.params.input.slice(0, -1), output);
  assert.ok(request.tokens < 2000, `${request.tokens}`);
  const elsewhere = await next(session, { dialect: "anthropic", model: "claude-sonnet-4-5" });
  assert.deepEqual(bodyTextOf(elsewhere).match(/First|long answer|Second/g), ["First", "long answer", "Second"]);
});

test("what a delta says of the stream stays out of the replayed message", async () => {
  const block = { type: "thinking", thinking: "", signature: "" };
  const deltas = [
    { type: "thinking_delta", thinking: "Hm", estimated_tokens: 50 },
    { type: "progress_delta", phase: "late" },
    { type: "signature_delta", signature: "c2ln", sequence: 3 },
  ];
  const events = [
    { type: "content_block_start", index: 0, content_block: block },
    ...deltas.map((delta) => ({ type: "content_block_delta", index: 0, delta })),
    { type: "content_block_start", index: 1, content_block: { type: "text", text: "Hi." } },
    { type: "message_delta", delta: { stop_reason: "end_turn" } },
  ];
  const replayed = async (dialect, stream) => {
    const { session } = await open(dialect, dialect === "openai-chat" && { model: "local", window: 8000 });
    await session.send(() => sse(stream), { say: "Hello." });
    return (await next(session)).params.messages[1];
  };
  assert.deepEqual((await replayed("anthropic", events)).content[0], { ...block, thinking: "Hm", signature: "c2ln" });
  const said = chunk({ content: "Hi.", token_ids: [7], logprobs: { content: [] } }, "stop");
  assert.deepEqual(await replayed("openai-chat", [said]), { role: "assistant", content: "Hi." });
});
