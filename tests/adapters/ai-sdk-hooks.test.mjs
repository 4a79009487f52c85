import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setUp } from "./ai-sdk.mjs";
import { AI_VERSIONS, call, FAILURE, longText, needsFrameworks, outline, PIXEL } from "./support.mjs";

const user = (content) => ({ role: "user", content });
const reply = (content) => ({ role: "assistant", content });
const approval = ({ approvalId }) => ({
  role: "tool",
  content: [{ type: "tool-approval-response", approvalId, approved: true }],
});
const SMALL = { window: 4000, maxOutput: 500 };

/** Calls a tool for each question, and summarises when it is offered none. */
const busyModel = ({ body, messages }) =>
  body.tools ? (messages.at(-1).results.length > 0 ? longText("Answer") : call("weather")) : "They spoke of foxes.";

const SYSTEM = { role: "system", content: "Be brief." };

/** The `messages` of each call, and the texts that the log then holds. */
const INPUTS = {
  "a prefill, each time": {
    lists: [
      [user("1"), reply("{")],
      [user("2"), reply("{")],
    ],
    expected: "1 { A 2 { B",
  },
  "a scripted exchange, each time": {
    lists: [
      [user("doc1"), reply("Read."), user("1")],
      [user("doc2"), reply("Read."), user("2")],
    ],
    expected: "doc1 Read. 1 A doc2 Read. 2 B",
  },
  "the same example before each question": {
    lists: [
      [user("Q"), reply("R"), user("1")],
      [user("Q"), reply("R"), user("1")],
    ],
    expected: "Q R 1 A 1 B",
  },
  "the same system message, each time": {
    lists: [
      [SYSTEM, user("1")],
      [SYSTEM, user("2")],
    ],
    expected: "1 A 2 B",
  },
  "a history with the reply reworded": {
    lists: [[user("1")], [user("1"), reply("a!"), user("2")]],
    expected: "1 A 2 B",
  },
  "a history with the question reworded": {
    lists: [[user("1")], [user("one"), reply("A"), user("2")]],
    expected: "1 A 2 B",
  },
  "a history in which a reply comes twice": {
    lists: [[user("1")], [user("1"), reply("A"), user("2"), reply("A"), user("3")]],
    expected: "1 A 2 A 3 B",
  },
  "a history in which a question comes twice": {
    lists: [[user("1")], [user("1"), reply("A"), user("1"), reply("X"), user("2")]],
    expected: "1 A 1 X 2 B",
  },
  "a history that lacks an empty reply": {
    script: ["A", "", "B"],
    lists: [[user("1")], [user("1"), reply("A"), user("2")], [user("1"), reply("A"), user("2"), user("3")]],
    expected: "1 A 2 empty 3 B",
  },
  "a scripted exchange after an empty reply": {
    script: ["", "B"],
    lists: [[user("1")], [user("2"), reply("Note."), user("3")]],
    expected: "1 empty 2 Note. 3 B",
  },
  "a history that is sent again after a later step failed": {
    script: ["A", call("weather"), FAILURE, "B"],
    lists: [[user("1")], [user("1"), reply("A"), user("2")], [user("1"), reply("A"), user("2")]],
    expected: "1 A 2 call sunny B",
  },
};

for (const version of AI_VERSIONS) {
  for (const method of ["generateText", "streamText"]) {
    describe(`hooks in ai ${version}'s ${method}`, needsFrameworks, () => {
      test("each step is stored once, with its own usage", async (t) => {
        const app = await setUp(t, version, [call("weather"), call("weather"), "Sunny.", "Bye."]);
        await app[method]({ prompt: "Weather?" });
        await app[method]({ prompt: "Thanks." });
        const step = ["assistant: weather()", "result: sunny"];
        const expected = ["user: Weather?", ...step, ...step, "assistant: Sunny.", "user: Thanks."];
        assert.deepEqual(outline(app.provider.requests.at(-1)), expected);
        assert.deepEqual(
          (await app.rows()).flatMap(({ usage }) => usage?.input ?? []),
          app.provider.requests.map(({ tokens }) => tokens),
        );
      });

      test("a long conversation is summarised by the same model, fits, and stays whole in the log", async (t) => {
        const app = await setUp(t, version, busyModel, { settings: SMALL, window: SMALL.window });
        for (let turn = 0; turn < 14; turn++) await app[method]({ prompt: longText(`Question ${turn}`) });
        const rows = await app.rows();
        assert.ok(rows.filter(({ kind }) => kind === "compaction").length >= 2);
        assert.equal(rows.filter(({ kind }) => kind === "message").length, 14 * 4);
        assert.ok(app.provider.requests.every(({ refused }) => !refused));
        assert.match(outline(app.provider.requests.findLast(({ body }) => body.tools))[0], /They spoke of foxes/);
      });

      test("an approval that comes in a later call runs the tool once", async (t) => {
        const app = await setUp(t, version, [call("pay"), FAILURE, "Paid.", "Bye."]);
        const request = (await (await app[method]({ prompt: "Pay." })).content).at(-1);
        const approve = async () =>
          app[method]({ messages: [...(await app.loadLastStep(await app.open())), approval(request)] });
        await assert.rejects(approve(), /Down/);
        await assert.rejects(approve(), /approval/i);
        await app[method]({ messages: await app.loadLastStep(await app.open()) });
        await app[method]({ prompt: "Thanks." });
        assert.equal(app.runs.length, 1);
        const expected = ["user: Pay.", "assistant: pay()", "result: paid", "assistant: Paid.", "user: Thanks."];
        assert.deepEqual(outline(app.provider.requests.at(-1)), expected);
      });

      test("after the provider refuses a request as too long, the next one fits", async (t) => {
        const app = await setUp(t, version, busyModel, { settings: { maxOutput: 500 } });
        for (let turn = 0; turn < 8; turn++) await app[method]({ prompt: longText(`Question ${turn}`) });
        app.provider.window = 4000;
        await assert.rejects(app[method]({ prompt: "More." }), /too long/);
        await app[method]({ prompt: "More." });
        assert.equal((await app.rows()).filter(({ text }) => text === "More.").length, 1);
      });

      test("after a refusal in unknown words, the next call is a trial, and its answer teaches", async (t) => {
        const app = await setUp(t, version, () => "OK.", { settings: { maxOutput: 500, window: 50_000 } });
        const turn = ["user", "assistant"].map((role) => ({ role, content: longText(role) }));
        await (await app.open()).append(Array(8).fill(turn).flat());
        Object.assign(app.provider, { window: 4000, overflowWords: "Zu viel." });
        await assert.rejects(app[method]({ prompt: "More." }), /Zu viel/);
        await app[method]({ prompt: "More." });
        const { remedies } = await (await app.open()).remedies();
        assert.deepEqual(
          remedies.map(({ body }) => body.kind),
          ["tokens"],
        );
      });
    });
  }

  describe(`hooks in ai ${version}`, needsFrameworks, () => {
    test("a caller's own copy of the history is adopted once and never doubled", async (t) => {
      const app = await setUp(t, version, () => "OK.");
      const messages = [
        { role: "user", content: "Earlier." },
        { role: "assistant", content: "Yes." },
      ];
      for (let turn = 0; turn < 2; turn++) {
        messages.push({ role: "user", content: "Go on." });
        messages.push(...(await app.generateText({ messages })).response.messages);
      }
      const session = await app.open();
      await session.append({ role: "user", content: "Last." });
      await app.generateText({ messages: (await session.prepare()).params.messages });
      assert.deepEqual(
        (await app.rows()).map(({ text }) => text),
        ["Earlier.", "Yes.", "Go on.", "OK.", "Go on.", "OK.", "Last.", "OK."],
      );
    });

    for (const [name, { script = ["A", "B"], lists, expected }] of Object.entries(INPUTS)) {
      test(`the input may be ${name}`, async (t) => {
        const app = await setUp(t, version, script);
        for (const messages of lists) {
          await app
            .generateText({ messages, allowSystemInMessages: true })
            .catch(({ message }) => assert.equal(message, "Down."));
        }
        assert.equal(
          (await app.rows()).map(({ text, calls }) => text || (calls ? "call" : "empty")).join(" "),
          expected,
        );
      });
    }

    test("a list's leading system message is sent at every step, and the session's settings apply", async (t) => {
      const settings = { maxOutput: 300, extra: { temperature: 0.5 } };
      const app = await setUp(t, version, [call("weather"), "Sunny.", "Bye."], { settings });
      await app.generateText({ messages: [SYSTEM, user("Weather?")], allowSystemInMessages: true });
      await app.generateText({ prompt: "Thanks.", maxOutputTokens: 70 });
      assert.deepEqual(
        app.provider.requests.map(({ body }) => [body.system?.[0].text, body.max_tokens, body.temperature]),
        [
          ["Be brief.", 300, 0.5],
          ["Be brief.", 300, 0.5],
          [undefined, 70, 0.5],
        ],
      );
    });

    test("a step is stored before the next even if the caller's callback took the hook's place", async (t) => {
      const app = await setUp(t, version, [call("weather"), call("weather"), "Sunny."]);
      await app.generateText({ prompt: "Weather?", onStepEnd() {}, onStepFinish() {} });
      const step = ["assistant: weather()", "result: sunny"];
      assert.deepEqual(outline(app.provider.requests[2]), ["user: Weather?", ...step, ...step]);
    });

    test("a call whose tool an abort cut short is kept, and the model hears that it may have run", async (t) => {
      const app = await setUp(t, version, [{ reasoning: "Hmm.", text: "Paying.", ...call("slow") }, "Bye."]);
      const controller = new AbortController();
      const tools = app.slowTool(() => (controller.abort(), new Promise((resolve) => setTimeout(resolve, 20))));
      const providerOptions = { anthropic: { thinking: { type: "enabled", budgetTokens: 1024 } } };
      await app.streamText({ prompt: "Pay.", tools, providerOptions, abortSignal: controller.signal });
      await app.streamText({ prompt: "Again.", providerOptions });
      assert.match(
        outline(app.provider.requests[1]).join("\n"),
        /Paying.\nassistant: slow\(\)\nresult: .*may have taken effect/,
      );
      assert.ok(app.provider.requests[1].body.messages[1].content[0].signature);
    });

    test("the result of an approved call is kept even if the conversation went on while it ran", async (t) => {
      const app = await setUp(t, version, [call("slow"), "Waiting.", "Done."]);
      const meanwhile = () => app.generateText({ prompt: "Well?" }).then(() => "paid at last");
      const tools = app.slowTool(meanwhile, { needsApproval: true });
      const request = (await app.generateText({ prompt: "Pay.", tools })).content.at(-1);
      await app.generateText({ messages: [...(await app.loadLastStep(await app.open())), approval(request)], tools });
      assert.match(outline(app.provider.requests[2]).at(-1), /paid at last/);
    });

    test("the session's system prompt, signed reasoning and files reach the provider after reopening", async (t) => {
      const script = [{ reasoning: "Hmm.", ...call("weather") }, "Sunny.", "Bye."];
      const app = await setUp(t, version, script, { settings: { system: "Be brief." } });
      const providerOptions = { anthropic: { thinking: { type: "enabled", budgetTokens: 1024 } } };
      const image = { type: "image", image: Buffer.from(PIXEL, "base64") };
      await app.streamText({ providerOptions, messages: [{ role: "user", content: [image] }] });
      await app.streamText({ providerOptions, prompt: "Thanks." });
      const [, second, third] = app.provider.requests.map(({ body }) => body);
      assert.equal(third.system[0].text, "Be brief.");
      assert.equal(third.messages[0].content[0].source.data, PIXEL);
      assert.ok(third.messages[1].content[0].signature);
      assert.deepEqual(third.messages.slice(0, 3), second.messages);
    });

    test("a question in place of an approval tells the model that the call was not run", async (t) => {
      const app = await setUp(t, version, [call("pay"), "Fine."]);
      await app.generateText({ prompt: "Pay." });
      await app.generateText({ prompt: "Never mind." });
      assert.match(outline(app.provider.requests[1]).join("\n"), /result: The call was not run.*\nuser: Never mind/);
    });

    for (const [fault, stop] of [
      ["hang", "aborted"],
      ["drop", "error"],
      ["error", "error"],
    ]) {
      test(`a stream that ends by "${fault}" keeps its text`, async (t) => {
        const app = await setUp(t, version, [{ text: "Half an answer", fault }, "Bye."]);
        const controller = new AbortController();
        let text = "";
        const onChunk = ({ chunk }) =>
          (text += chunk.text ?? "") === "Half an answer" && fault === "hang" && controller.abort();
        await app.streamText({ prompt: "Hi.", abortSignal: controller.signal, onChunk }).catch(() => {});
        await app.streamText({ prompt: "Again." });
        assert.deepEqual(outline(app.provider.requests[1]), ["user: Hi.", "assistant: Half an answer", "user: Again."]);
        assert.equal((await app.rows())[1].stop, stop);
      });
    }

    test("an abort keeps the text even when nobody reads the stream any more", async (t) => {
      const app = await setUp(t, version, [{ text: longText("Half"), fault: "hang" }]);
      const controller = new AbortController();
      const session = await app.open();
      const options = await app.options({ prompt: "Hi.", abortSignal: controller.signal, ...app.hooks(session) });
      for await (const _ of app.ai.streamText(options).textStream) break;
      await new Promise((resolve) => setTimeout(resolve, 50));
      controller.abort();
      const { text, stop } = (await session.transcript()).rows.at(-1);
      assert.deepEqual([text.slice(0, 5), stop], ["Half.", "aborted"]);
    });

    if (version >= 7)
      test("a steering message is stored once, even if it makes the SDK redo a step", async (t) => {
        const script = [
          () => (steering.steer("One."), call("weather")),
          () => (steering.steer("Two.", { interrupt: true }), new Promise(() => {})),
          () => "Sunny.",
        ];
        const app = await setUp(t, version, () => script.shift()());
        const steering = app.ai.experimental_createSteering();
        await app.streamText({ prompt: "Weather?", experimental_steering: steering });
        assert.deepEqual(
          (await app.rows()).map(({ text }) => text),
          ["Weather?", "", "sunny", "One.", "Two.", "Sunny."],
        );
      });

    test("a step that the store refused is reported, and stored before the next one", async (t) => {
      const app = await setUp(t, version, [call("weather"), "Sunny."]);
      const { append } = app.store;
      const errors = [];
      app.store.append = (request) => {
        if (errors.length === 0 && request.records.join().includes("tool-call")) throw new Error("disk full");
        return append.call(app.store, request);
      };
      const hooks = app.hooks(await app.open(), { onError: (error) => errors.push(error.code) });
      await app.generateText({ prompt: "Weather?", ...hooks });
      assert.deepEqual(errors, ["store_failed"]);
      assert.deepEqual(outline(app.provider.requests[1]), ["user: Weather?", "assistant: weather()", "result: sunny"]);
    });

    test("one set of hooks serves a ToolLoopAgent call after call", async (t) => {
      const app = await setUp(t, version, [call("weather"), "Sunny.", call("weather"), "Still."]);
      const agent = new app.ai.ToolLoopAgent(await app.options());
      await agent.generate({ prompt: "Today?" });
      await (await agent.stream({ prompt: "Tomorrow?" })).consumeStream();
      assert.deepEqual(
        (await app.rows()).map(({ text }) => text),
        ["Today?", "", "sunny", "Sunny.", "Tomorrow?", "", "sunny", "Still."],
      );
    });
  });
}
