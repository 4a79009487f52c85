// A framework's own copy of the conversation still has the secrets, and must match the log all the same.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { randomOf } from "../support/random-sessions.mjs";
import { cardNumber } from "../support/secrets.mjs";
import { setUpChat } from "./ai-sdk-chat.mjs";
import { setUp } from "./ai-sdk.mjs";
import { AI_VERSIONS, importInProject, needsFrameworks } from "./support.mjs";

const SECRET = cardNumber(randomOf("secret"));
const replace = (text) => text.replaceAll(SECRET, "[redacted card-number]");
const TEXTS = [`Pay with ${SECRET}.`, `I have paid with ${SECRET}.`, `Was ${SECRET} charged?`, "Yes."];
const version = AI_VERSIONS.at(-1);

for (const [kind, secrets] of Object.entries({ true: true, "an async function": async (text) => replace(text) })) {
  describe(`secrets with ${kind}`, needsFrameworks, () => {
    const assertNowhere = async ({ log, provider }) =>
      assert.ok(!JSON.stringify([await log.export("chat"), provider.requests]).includes(SECRET));

    test("a chat that is resent is not stale, and can regenerate", async (t) => {
      const app = await setUpChat(t, version, [TEXTS[1], "No.", TEXTS[3]], { settings: { secrets } });
      await app.chat.sendMessage({ text: TEXTS[0] });
      await app.chat.sendMessage({ text: TEXTS[2] });
      await app.chat.regenerate();
      assert.deepEqual(app.outcomes, ["appended", "appended", "regenerated"]);
      assert.deepEqual(await app.texts(), TEXTS.map(replace));
      await assertNowhere(app);
    });

    test("a list without ids adds only what is new", async (t) => {
      const app = await setUp(t, version, [TEXTS[1], TEXTS[3]], { settings: { secrets } });
      const messages = TEXTS.map((content, at) => ({ role: at % 2 ? "assistant" : "user", content }));
      await app.generateText({ messages: messages.slice(0, 1) });
      await app.streamText({ messages: messages.slice(0, 3) });
      assert.deepEqual(
        (await app.rows()).map(({ text }) => text),
        TEXTS.map(replace),
      );
      await assertNowhere(app);
    });

    test("the Agents SDK's items can be taken off as they were added", async () => {
      const { turnlog, adapter } = await importInProject({ turnlog: "turnlog", adapter: "turnlog/openai-agents" });
      const log = new turnlog.Turnlog({ store: turnlog.memoryStore() });
      const session = adapter.agentSession(
        await log.open("chat", { dialect: "openai-responses", model: "gpt-5", secrets }),
      );
      const [first, second] = [TEXTS[0], TEXTS[2]].map((content) => ({ role: "user", content }));
      await session.addItems([first]);
      const transaction = { type: "replace_suffix", expectedSuffix: [first], replacement: [second] };
      for (const _ of [1, 2]) await session.applyHistoryTransaction({ operationId: "one", transaction });
      assert.deepEqual(await session.getItems(), [{ role: "user", content: replace(TEXTS[2]) }]);
    });
  });
}
