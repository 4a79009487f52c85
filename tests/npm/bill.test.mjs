// Summary requests that extend the last request, and `idleMs`, through the driver and on the wire.
import assert from "node:assert/strict";
import { test } from "node:test";
import { pngBase64, toolLoop } from "../host/conversations.mjs";
import { HTTP_DIALECTS, startProvider } from "../support/provider/index.mjs";
import { bodyTextOf, failsWith, openSession, response, user } from "../support/sessions.mjs";

const SUMMARY = "The user had many modules read.";
const WORDS = "There is nothing unusual to report here. ".repeat(50);
const SETTINGS = { window: 12_000, maxOutput: 2000, tools: [{ name: "read" }], compaction: { background: false } };
const MODELS = {
  anthropic: "claude-sonnet-4-5",
  "openai-chat": "gpt-4o",
  "openai-responses": "gpt-5",
  gemini: "gemini-2.5-pro",
  "bedrock-converse": "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
};

for (const dialect of HTTP_DIALECTS) {
  test(`${dialect}: a provider takes an extension that follows a tool's result, and its count is kept`, async (t) => {
    const isAsked = ({ messages }) => messages.at(-1).text.includes("Write a summary");
    const provider = await startProvider((it) => (isAsked(it) ? SUMMARY : { text: WORDS, calls: [{ name: "read" }] }));
    t.after(provider.close);
    const ends = [];
    const onEvent = (event) => event.type === "compaction-end" && ends.push(event);
    const extra = { stream: true };
    const { session } = await openSession({ ...SETTINGS, dialect, model: MODELS[dialect], extra, onEvent });
    const call = ({ path, headers, body }) => fetch(provider.url + path, { method: "POST", headers, body });
    await session.append(user("Read every module."), { dialect: "anthropic" });
    for (let step = 0; ends.length === 0; step++) {
      assert.ok(step < 50);
      await session.appendToolResult((await session.send(call)).calls[0].id, "Read.");
    }
    const [last, asked] = provider.requests.slice(-3);
    assert.deepEqual(asked.messages.slice(0, -1), last.messages);
    const [{ summary, requests }] = ends;
    assert.deepEqual([summary, requests.length, requests[0].form], [SUMMARY, 1, "extension"]);
    assert.equal(requests[0].usage.input, asked.tokens);
    assert.deepEqual(provider.breaches, []);
  });
}

test("an extension holds the media of the request that it extends, after a reopen too", async () => {
  const [data, bodies] = [pngBase64(), []];
  const summarize = (request) => bodies.push(bodyTextOf(request)) && SUMMARY;
  const { session, log } = await openSession(SETTINGS);
  await session.append(user([{ type: "image", source: { type: "base64", media_type: "image/png", data } }]));
  for (let turn = 0; turn < 10; turn++) await session.send(() => response(WORDS), { say: "Go on." });
  await session.close();
  const { requests } = await (await log.open("thread", { summarize })).compact();
  assert.deepEqual([requests[0].form, bodies[0].includes(data)], ["extension", true]);
});

test("idleMs masks old output once the clock has passed it", async (t) => {
  t.mock.timers.enable({ apis: ["Date"], now: 1e12 });
  const { session } = await openSession({ ...SETTINGS, compaction: { idleMs: 60_000 } });
  await session.append(toolLoop(18));
  await session.send(() => response("Done."), { say: "Finish." });
  const reasons = [];
  for (const pause of [59_999, 60_000]) {
    t.mock.timers.tick(pause);
    await session.send(({ report }) => reasons.push(report.prefix.reason) && response("Yes."), { say: "There?" });
  }
  assert.deepEqual(reasons, [undefined, "idle"]);
  await failsWith("invalid_argument", openSession({ compaction: { idleMs: 0 } }));
});
