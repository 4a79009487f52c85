// Sound, video and media in parts of unknown types are never taken for text.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { bodyOf, openSession, user, watchedStore } from "../support/sessions.mjs";
import { kindsOf, messagesOf, requestFor, TARGETS } from "./support.mjs";

const RESPONSES = { dialect: "openai-responses", model: "gpt-5" };
const ROUTER = { dialect: "openai-chat", model: "google/gemini-2.5-flash" };
const NOISE = createHash("shake256", { outputLength: 240_000 }).digest();
const bytes = (start) => Buffer.concat([Buffer.from(start, "latin1"), NOISE]).toString("base64");
const [WAV, MP3, MP4, PCM] = ["RIFF0000WAVE", "ID3", "\0\0\0 ftypmp42", ""].map(bytes);
const PNG = bytes("\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x01\0\0\0\x01\0");
const url = (mime, data) => `data:${mime};base64,${data}`;
/** As text, the noise would be over 200,000 tokens. */
const TOKENS_MAX = 3000;

const SOUND = { type: "input_audio", audio_url: url("audio/wav", WAV) };
const PARTS = {
  "sound by a data: URL": [RESPONSES, SOUND],
  "raw sound": [
    RESPONSES,
    { type: "input_audio", audio_url: url("audio/pcm", PCM), format: { type: "audio/pcm", sample_rate: 24_000 } },
  ],
  "sound in Chat's form": [RESPONSES, { type: "input_audio", input_audio: { data: MP3, format: "mp3" } }],
  "a video": [RESPONSES, { type: "input_video", video_url: url("video/mp4", MP4) }],
  "a gateway's video": [ROUTER, { type: "video_url", video_url: { url: url("video/mp4", MP4) } }],
  "a gateway's sound": [ROUTER, { type: "audio_url", audio_url: { url: url("audio/mpeg", MP3) } }],
};
const CALL = { type: "function_call", call_id: "call_1", name: "record", arguments: "{}" };

/** The request of a new handle on what `fill` has stored, whose records must be small. */
async function stored(target, fill) {
  let recorded = 0;
  const store = watchedStore((name, request) => void (recorded += name === "append" && JSON.stringify(request).length));
  await fill((await openSession(target, { store })).session);
  assert.ok(recorded > 0 && recorded < 5000, `${recorded} bytes of records`);
  const request = await (await openSession(target, { store })).session.prepare();
  assert.ok(request.tokens < TOKENS_MAX, `${request.tokens} tokens`);
  assert.deepEqual(kindsOf(request), []);
  return messagesOf(bodyOf(request));
}

for (const [name, [target, part]] of Object.entries(PARTS)) {
  test(`${name} in a message is stored and sized as media, and sent as it is`, async () => {
    assert.deepEqual(await stored(target, (session) => session.append(user([part]))), [user([part])]);
  });

  if (target !== RESPONSES || part.type !== "input_audio") continue;
  test(`${name} from a tool is too`, async () => {
    const items = await stored(target, async (session) => {
      await session.append([user("Listen."), CALL]);
      await session.appendToolResult("call_1", [part]);
    });
    assert.deepEqual(items.at(-1).output, [part]);
  });
}

test("a tool's video, which a result cannot hold, is a note and not its base64", async () => {
  const { session } = await openSession(RESPONSES);
  await session.append([user("Watch."), CALL]);
  await session.appendToolResult("call_1", [PARTS["a video"][1]]);
  const request = await session.prepare();
  assert.deepEqual([kindsOf(request), request.body.length < 1000], [["media"], true]);
});

test("an MCP tool's sound becomes input_audio", async () => {
  const items = await stored(RESPONSES, async (session) => {
    await session.append([user("Listen."), CALL]);
    await session.appendToolResult("call_1", [{ type: "audio", mimeType: "audio/wav", data: WAV }]);
  });
  assert.deepEqual(items.at(-1).output, [SOUND]);
});

test("sound crosses to Gemini, and is a note for Claude", async () => {
  const [gemini, claude] = await Promise.all(
    [TARGETS.gemini, TARGETS.anthropic].map((target) => requestFor(target, user([SOUND]), RESPONSES.dialect)),
  );
  assert.deepEqual(gemini.params.contents[0].parts, [{ inlineData: { mimeType: "audio/wav", data: WAV } }]);
  assert.deepEqual(kindsOf(claude), ["media"]);
});

const UNKNOWN = {
  "a data: URL": { type: "hologram", source: { uri: url("video/webm", PCM) } },
  "a data: URL in lines": { type: "hologram", uri: url("audio/ogg", PCM.replace(/.{76}/g, "$&\r\n")) },
  "base64 beside its type": { type: "hologram", source: { media_type: "audio/pcm", data: PCM } },
  "base64 in a part named for sound": { type: "future_audio", data: PCM },
  "base64 of a known container": { type: "hologram", data: MP4 },
  "a list of frames": { type: "hologram", frames: [PNG, url("image/png", PNG)] },
};

for (const [name, part] of Object.entries(UNKNOWN)) {
  test(`an unknown part that holds ${name} is sized as media`, async () => {
    for (const target of [RESPONSES, ROUTER, TARGETS.anthropic]) {
      const { tokens } = await requestFor(target, user([part]));
      assert.ok(tokens < TOKENS_MAX, `${target.dialect}: ${tokens} tokens`);
    }
  });
}
