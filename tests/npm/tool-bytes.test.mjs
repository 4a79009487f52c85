// Bytes that a tool returns.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { describe, test } from "node:test";
import { TARGETS } from "../dialects/support.mjs";
import { bodyTextOf, openSession, response, toolUse } from "../support/sessions.mjs";

const NOISE = createHash("shake256", { outputLength: 150_000 }).digest();
const PNG = Buffer.concat([Buffer.from("89504e470d0a1a0a0000000d49484452000000400000004008060000", "hex"), NOISE]);
const [PNG64, NOISE64] = [PNG.toString("base64"), NOISE.toString("base64")];
const image = { type: "image", source: { type: "base64", media_type: "image/png", data: PNG64 } };
const text = (words) => ({ type: "text", text: words });
const attachment = `[Attachment 1: ${PNG.length} bytes of image/png]`;
const unread = (what) => `[A file (${what}) is left out: this model cannot read it.]`;

const CASES = {
  "a Buffer": [PNG, [image]],
  "a view into a larger buffer": [Uint8Array.from([0, ...PNG]).subarray(1), [image]],
  "an ArrayBuffer": [Uint8Array.from(PNG).buffer, [image]],
  "a Blob": [new Blob([PNG]), [image]],
  "a data: URL": [`data:image/png;base64,${PNG64}`, [image]],
  "bytes within an object": [
    { page: 1, shots: [new Blob([PNG])] },
    [text(`{"page":1,"shots":["${attachment}"]}`), image],
  ],
  "a file's base64 within an object": [
    { note: 'a "b"', data: PNG64 },
    [text(`{"note":"a \\"b\\"","data":"${attachment}"}`), image],
  ],
  "bytes in the dialect's own part": [[{ ...image, source: { ...image.source, data: PNG } }], [image]],
  "bytes in MCP's part": [[{ type: "image", mimeType: "image/png", data: PNG }], [image]],
  "MCP's blob of text": [[{ type: "resource", resource: { uri: "file:///a", blob: btoa("Hello") } }], "Hello"],
  "MCP's result with further fields": [
    { content: [{ type: "image", data: PNG64 }], took: 3 },
    [text(`{"content":[{"type":"image","data":"${attachment}"}],"took":3}`), image],
  ],
  "UTF-8": [Buffer.from("\ufeffGrüße"), "Grüße"],
  "UTF-16": [Buffer.from("\ufeffGrüße", "utf16le"), "Grüße"],
  "UTF-8 that is cut in a character": [Buffer.from("log 日本語").subarray(0, -1), "log 日本\ufffd"],
  "UTF-8 that is cut in its only such character": [Buffer.from("log 日").subarray(0, -1), "log \ufffd"],
  "UTF-8 that starts in a character": [Buffer.from("日本語 log").subarray(1), "\ufffd\ufffd本語 log"],
  "UTF-16 that is cut": [Buffer.from("\ufeffGrüße", "utf16le").subarray(0, -1), "Grüß"],
  "Latin-1": [Buffer.from("city;name\nKöln;José", "latin1"), "city;name\nKöln;José"],
  "names with NUL between them": [Buffer.from("a.txt\0b.txt\0"), "a.txt\0b.txt\0"],
  "small numbers": [new Int32Array([65, 66, 67]), unread("12 bytes of application/octet-stream")],
  fractions: [new Float32Array([0.1, 0.2]), unread("8 bytes of application/octet-stream")],
  "text within an object": [
    { stdout: Buffer.from('"ok"\n'), stderr: Buffer.alloc(0) },
    '{"stdout":"\\"ok\\"\\n","stderr":""}',
  ],
  "bytes of no known type": [NOISE, unread("150000 bytes of application/octet-stream")],
  "an archive": [new Blob([NOISE], { type: "application/zip" }), unread("150000 bytes of application/zip")],
  "a short data: URL within data is no file": [
    { icon: "data:image/gif;base64,R0lG" },
    '{"icon":"data:image/gif;base64,R0lG"}',
  ],
};

const WAYS = {
  run: (session, calls) => session.runTools(calls),
  appendToolResult: (session, calls, value) => session.appendToolResult(calls[0], value),
};

for (const [way, answer] of Object.entries(WAYS)) {
  describe(`given to ${way}`, () => {
    for (const [name, [value, expected]] of Object.entries(CASES)) {
      test(name, async () => {
        const { session } = await openSession({ tools: [{ name: "fetch", run: () => value }] });
        await answer(
          session,
          (await session.send(() => response([toolUse("c1", "fetch")]), { say: "Go" })).calls,
          value,
        );
        const { params, tokens } = await session.prepare();
        assert.deepEqual(params.messages[2].content[0].content, expected);
        assert.ok(tokens < 2000, `${tokens} tokens`);
      });
    }
  });
}

const CALLS = {
  anthropic: { role: "assistant", content: [toolUse("c1", "fetch")] },
  "openai-chat": {
    role: "assistant",
    tool_calls: [{ id: "c1", type: "function", function: { name: "fetch", arguments: "{}" } }],
  },
  "openai-responses": { type: "function_call", call_id: "c1", name: "fetch", arguments: "{}" },
  gemini: { role: "model", parts: [{ functionCall: { id: "c1", name: "fetch", args: {} } }] },
  "bedrock-converse": { role: "assistant", content: [{ toolUse: { toolUseId: "c1", name: "fetch", input: {} } }] },
  "ai-sdk": { role: "assistant", content: [{ type: "tool-call", toolCallId: "c1", toolName: "fetch", input: {} }] },
};

for (const [dialect, call] of Object.entries(CALLS)) {
  test(`${dialect} is sent an image and no other bytes, and the log has both`, async () => {
    const { session } = await openSession(TARGETS[dialect]);
    await session.append({ role: "user", content: "Go" }, { dialect: "anthropic" });
    await session.append(call);
    const other = NOISE.subarray(1000);
    await session.appendToolResult("c1", { image: PNG, other });
    const request = await session.prepare();
    const has = (json) => [PNG64, other.toString("base64")].map((data) => json.includes(data));
    assert.deepEqual(has(bodyTextOf(request)), [true, false]);
    assert.ok(request.tokens < 3000, `${request.tokens} tokens`);
    assert.deepEqual(has(JSON.stringify((await session.transcript()).rows)), [true, true]);
  });

  test(`${dialect} is sent one note for binary data, with its size`, async () => {
    const { session } = await openSession(TARGETS[dialect]);
    await session.append({ role: "user", content: "Go" }, { dialect: "anthropic" });
    await session.append(call);
    await session.appendToolResult("c1", NOISE);
    const body = bodyTextOf(await session.prepare());
    assert.match(body, /\[A file \((about )?150000 bytes of [^)]+\) is left out/);
    assert.equal(body.split("bytes of").length, 2);
  });
}

test("bytes for display stay base64", async () => {
  const { session } = await openSession({
    tools: [{ name: "fetch", run: () => ({ content: "OK", display: { raw: NOISE } }) }],
  });
  await session.runTools((await session.send(() => response([toolUse("c1", "fetch")]), { say: "Go" })).calls);
  assert.deepEqual((await session.transcript()).rows.at(-1).display, { raw: NOISE64 });
});
