// An ARN does not say which model it stands for, so its rules are learnt from Bedrock's refusals.
import assert from "node:assert/strict";
import { test } from "node:test";
import { bodyOf } from "../support/sessions.mjs";
import { POINT, assistant, call, open, result, user } from "./support.mjs";

const model = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc123";
const history = [
  user("Go.", POINT),
  assistant("So.", call("a")),
  user(result("a", ["ok"], { status: "success" })),
  user("And?"),
];

const has = (message, kind) => message?.content.some((block) => kind in block);
const anywhere = (word) => (messages) => JSON.stringify(messages).includes(word);

/** Each refusal, with its status and the histories that get it. */
const REFUSALS = {
  "A conversation must alternate between user and assistant roles.": [
    400,
    (all) => all.some(({ role }, at) => role === all[at + 1]?.role),
  ],
  "messages.2.content: Conversation blocks and tool result blocks cannot be provided in the same turn.": [
    400,
    (all) => all.some((own, at) => has(own, "toolResult") && has(all[at + 1], "text") && all[at + 1].role === "user"),
  ],
  "messages.1.content: Conversation blocks and tool use blocks cannot be provided in the same turn.": [
    400,
    (all) => all.some((own) => has(own, "toolUse") && has(own, "text")),
  ],
  "This model doesn't support the status field. Remove status and try again.": [400, anywhere('"status"')],
  "You invoked an unsupported model or your request did not allow prompt caching.": [403, anywhere("cachePoint")],
};

for (const [message, [status, isRefused]] of Object.entries(REFUSALS)) {
  test(`it costs one request: ${message}`, async () => {
    const session = await open({ model });
    await session.append(history);
    let refusals = 0;
    const bedrock = (request) => {
      if (!isRefused(bodyOf(request).messages))
        return { output: { message: assistant("OK.") }, stopReason: "end_turn" };
      refusals += 1;
      return Response.json({ message }, { status });
    };
    await session.send(bedrock);
    await session.send(bedrock, { say: "More." });
    assert.equal(refusals, 1);
  });
}
