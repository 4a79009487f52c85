// A client that still has the old text must not bring it back.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setUpChat } from "./ai-sdk-chat.mjs";
import { setUp } from "./ai-sdk.mjs";
import { AI_VERSIONS, needsFrameworks } from "./support.mjs";

const CARD = "4111 1111 1111 1111";
const TEXTS = ["Hello.", "Hi.", `My card is ${CARD}, thanks.`, `I have charged ${CARD}.`, "And now?", "Done."];
const script = () => TEXTS.filter((_, at) => at % 2);

/** Each redacts the second exchange, and gives what is left of it. */
const REDACTIONS = {
  async text(session) {
    await session.redact({ text: CARD });
    await session.redact({ text: "charged" }, { with: "* * *" });
    return ["My card is [redacted], thanks.", "I have * * * [redacted]."];
  },
  async target(session) {
    for (const { seq } of (await session.transcript({ limit: 2 })).rows) await session.redact({ target: seq });
    return ["[redacted]", "[redacted]"];
  },
};

async function assertGone(app, left) {
  const session = await app.open();
  assert.deepEqual(
    (await app.rows()).map(({ text }) => text),
    TEXTS.toSpliced(2, 2, ...left),
  );
  assert.ok(!JSON.stringify([app.provider.requests.at(-1).body, await session.entries()]).includes(CARD));
}

for (const version of AI_VERSIONS) {
  describe(`after a redaction, on ai ${version}`, needsFrameworks, () => {
    for (const [by, redact] of Object.entries(REDACTIONS)) {
      test(`a caller's own history is recognised (${by})`, async (t) => {
        const app = await setUp(t, version, script());
        const list = TEXTS.map((content, at) => ({ role: at % 2 ? "assistant" : "user", content }));
        for (const end of [1, 3]) await app.generateText({ messages: list.slice(0, end) });
        const left = await redact(await app.open());
        await app.generateText({ messages: list.slice(0, 5) });
        await assertGone(app, left);
      });

      test(`a tab that was open goes on (${by})`, async (t) => {
        const app = await setUpChat(t, version, script());
        for (const at of [0, 2]) await app.chat.sendMessage({ text: TEXTS[at] });
        const left = await redact(await app.open());
        await app.chat.sendMessage({ text: TEXTS[4] });
        await assertGone(app, left);
        assert.deepEqual(await app.texts(), TEXTS.toSpliced(2, 2, ...left));
      });
    }
  });
}
