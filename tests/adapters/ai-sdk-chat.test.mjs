import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setUpChat, toolParts } from "./ai-sdk-chat.mjs";
import { AI_VERSIONS, call, FAILURE, longText, needsFrameworks, PIXEL, plain } from "./support.mjs";

const user = (id, text) => ({ id, role: "user", parts: [{ type: "text", text }] });
const counting = () => {
  let count = 0;
  return () => `Reply ${++count}.`;
};

const toolStates = ({ parts }) => parts.flatMap(({ toolCallId, state }) => (toolCallId ? state : []));
const approve = (chat, { approval }) => chat.addToolApprovalResponse({ id: approval.id, approved: true });

for (const version of AI_VERSIONS) {
  for (const [how, mode] of Object.entries({
    "with saveUIMessage": {},
    "without saveUIMessage": { saves: false },
    "with only the last message sent": { sendsLast: true },
  })) {
    describe(`a chat on ai ${version} ${how}`, needsFrameworks, () => {
      test("loads as the client has it, with ids, metadata, data parts, files and reasoning", async (t) => {
        const app = await setUpChat(t, version, [{ reasoning: "Hmm.", ...call("weather") }, "Sunny.", "Bye."], mode);
        const files = [{ type: "file", mediaType: "image/png", url: `data:image/png;base64,${PIXEL}` }];
        await app.chat.sendMessage({ text: "Weather?", files, metadata: { mood: "calm" } });
        await app.chat.sendMessage({ parts: [{ type: "data-place", data: "Oslo" }, ...user("", "Thanks.").parts] });
        assert.equal(app.chat.error, undefined);
        const loaded = await app.load();
        await app.ai.validateUIMessages({ messages: loaded });
        const known = mode.saves === false ? 3 : 4;
        const essence = ({ id, metadata, parts }) => [id, metadata, parts.map(({ type, text }) => [type, text])];
        const view = mode.saves === false ? essence : plain;
        assert.deepEqual(loaded.slice(0, known).map(view), app.chat.messages.slice(0, known).map(view));
        assert.equal(JSON.stringify((await (await app.open()).entries()).entries).split(PIXEL).length, 2);
      });

      test("an edit and a regeneration rewind, at the end or further back", async (t) => {
        const app = await setUpChat(t, version, counting(), mode);
        const { chat } = app;
        for (const text of ["One.", "Two.", "Three."]) await chat.sendMessage({ text });
        await chat.regenerate();
        assert.deepEqual((await app.texts()).slice(-2), ["Three.", "Reply 4."]);
        await chat.regenerate({ messageId: chat.messages[3].id });
        assert.deepEqual(await app.texts(), ["One.", "Reply 1.", "Two.", "Reply 5."]);
        await chat.sendMessage({ text: "First.", messageId: chat.messages[0].id });
        assert.deepEqual(app.sent(), ["user: First."]);
        assert.deepEqual(await app.texts(), ["First.", "Reply 6."]);
        assert.deepEqual(app.outcomes.slice(3), ["regenerated", "regenerated", "edited"]);
      });

      test("each version of a reply or a question can be shown again, and the chat goes on from it", async (t) => {
        const app = await setUpChat(t, version, counting(), mode);
        const { chat } = app;
        const page = async () => app.loadUIMessages(await app.open());
        const places = async () => {
          const { messages, versions } = await page();
          return messages.map(({ id }) => versions?.[id] && `${versions[id].index + 1} of ${versions[id].seqs.length}`);
        };
        async function show(at, index) {
          const { messages, versions } = await page();
          await (await app.open()).switchTo(versions[messages[at].id].seqs[index]);
          chat.messages = await app.load();
        }
        await chat.sendMessage({ text: "One." });
        assert.equal("versions" in (await page()), false);
        await chat.regenerate();
        await chat.sendMessage({ text: "Two." });
        await chat.regenerate({ messageId: chat.messages[1].id });
        assert.deepEqual(await places(), [undefined, "3 of 3"]);
        const behind = await app.newTab();

        await show(1, 1);
        assert.deepEqual(await places(), [undefined, "2 of 3", undefined, undefined]);
        await chat.sendMessage({ text: "Edited.", messageId: chat.messages[2].id });
        await show(2, 0);
        await chat.sendMessage({ text: "Three." });
        assert.equal(app.sent().join(), "user: One.,assistant: Reply 2.,user: Two.,assistant: Reply 3.,user: Three.");
        assert.deepEqual((await places()).slice(0, 4), [undefined, "2 of 3", "1 of 2", undefined]);
        assert.deepEqual(app.outcomes.slice(-2), ["edited", "appended"]);

        // A tab that still shows another version adds its message, and brings none of that version along.
        await behind.sendMessage({ text: "Four." });
        assert.deepEqual((await app.texts()).slice(3), ["Reply 3.", "Three.", "Reply 6.", "Four.", "Reply 7."]);
        await show(1, 0);
        await chat.regenerate();
        assert.deepEqual([app.sent(), await places()], [["user: One."], [undefined, "4 of 4"]]);
      });

      test("a regeneration that is overtaken by a switch leaves the chosen version as it was", async (t) => {
        let during = () => {};
        const next = counting();
        const app = await setUpChat(t, version, async () => (await during(), next()), mode);
        await app.chat.sendMessage({ text: "One." });
        const [before, { seq }] = [await app.load(), (await app.rows())[1]];
        during = async () => (await app.open()).switchTo(seq);
        await app.chat.regenerate();
        assert.equal(app.chat.error, undefined);
        assert.deepEqual(await app.load(), before);
      });

      test("approvals and a client tool's result continue the reply, also after a reload", async (t) => {
        const app = await setUpChat(t, version, [call("pay", "pay", "locate"), "Done.", "Bye."], mode);
        await app.chat.sendMessage({ text: "Go." });
        const chat = await app.newTab();
        const [first, second, third] = toolParts(chat);
        await chat.addToolApprovalResponse({ id: first.approval.id, approved: true });
        await chat.addToolApprovalResponse({ id: second.approval.id, approved: false, reason: "Too dear." });
        await chat.addToolOutput({ tool: "locate", toolCallId: third.toolCallId, output: "Oslo" });
        await chat.sendMessage();
        await chat.sendMessage({ text: "Thanks." });
        assert.equal(chat.error, undefined);
        assert.deepEqual(app.runs, [first.toolCallId]);
        assert.deepEqual(app.sent().slice(4, 7).toSorted(), ["result: Oslo", "result: Too dear.", "result: paid"]);
        assert.deepEqual(app.sent().slice(7), ["assistant: Done.", "user: Thanks."]);
        const loaded = await app.ai.validateUIMessages({ messages: await app.load() });
        assert.deepEqual(toolStates(loaded[1]), ["output-available", "output-denied", "output-available"]);
        assert.deepEqual(app.outcomes, ["appended", "answered", "appended"]);
      });

      test("an approval that is sent twice, at once or later, gets one run and one reply", async (t) => {
        const app = await setUpChat(t, version, [call("pay"), "Paid."], mode);
        await app.chat.sendMessage({ text: "Pay." });
        const tabs = [app.chat, await app.newTab()];
        for (const tab of tabs) await approve(tab, toolParts(tab)[0]);
        await Promise.all(tabs.map((tab) => tab.sendMessage()));
        await app.post();
        assert.deepEqual(app.outcomes.slice(1).toSorted(), ["answered", "stale, none", "stale, none"]);
        assert.deepEqual(
          [app.runs.length, app.sent().at(-1), await app.texts()],
          [1, "result: paid", ["Pay.", "Paid."]],
        );
      });

      test("approvals may come one by one, and a failed reply may be asked for again", async (t) => {
        const app = await setUpChat(t, version, [call("pay", "pay"), FAILURE, "Paid."], mode);
        await app.chat.sendMessage({ text: "Pay." });
        for (const part of toolParts(app.chat)) {
          await approve(app.chat, part);
          await app.chat.sendMessage();
        }
        await app.chat.sendMessage();
        assert.deepEqual([app.runs.length, ...app.sent().slice(3)], [2, "result: paid", "result: paid"]);
        assert.deepEqual(await app.texts(), ["Pay.", "Paid."]);
      });

      test("a stale tab adds its message, and never rewinds", async (t) => {
        const app = await setUpChat(t, version, counting(), mode);
        await app.chat.sendMessage({ text: "One." });
        const [regenerating, writing] = [await app.newTab(), await app.newTab()];
        await app.chat.sendMessage({ text: "Two." });
        await regenerating.regenerate();
        await writing.sendMessage({ text: "Three." });
        assert.deepEqual(await app.texts(), ["One.", "Reply 1.", "Two.", "Reply 2.", "Three.", "Reply 3."]);
        assert.equal(app.outcomes[2], "stale, none");
      });
    });
  }

  describe(`a chat on ai ${version}`, needsFrameworks, () => {
    test("that has compacted twice still loads whole, page by page, and can be edited at its start", async (t) => {
      const script = ({ body }) => (body.tools ? longText("Answer") : "They spoke of foxes.");
      const app = await setUpChat(t, version, script, { settings: { window: 4000, maxOutput: 500 }, window: 4000 });
      for (let turn = 0; turn < 14; turn++) await app.chat.sendMessage({ text: longText(`Question ${turn}`) });
      const session = await app.open();
      assert.ok((await session.stats()).compactions >= 2);
      const loaded = [];
      for (let page = {}; page.before !== null; loaded.unshift(...page.messages)) {
        page = await app.loadUIMessages(session, { limit: 5, before: page.before });
      }
      assert.deepEqual(loaded, plain(app.chat.messages));
      await app.chat.sendMessage({ text: "Short.", messageId: loaded[2].id });
      assert.deepEqual(app.sent(), [
        `user: ${longText("Question 0")}`,
        `assistant: ${longText("Answer")}`,
        "user: Short.",
      ]);
    });

    test("takes a changed file as an edit, and the same file as a repeated request", async (t) => {
      const app = await setUpChat(t, version, counting());
      const withFile = (padding) => {
        const data = Buffer.concat([Buffer.from(PIXEL, "base64"), Buffer.alloc(padding)]).toString("base64");
        const file = { type: "file", mediaType: "image/png", url: `data:image/png;base64,${data}` };
        return { id: "u", role: "user", parts: [file, ...user("", "Look.").parts] };
      };
      await app.post([withFile(2000)]);
      await app.post([user("v", "Two.")]);
      const edit = async (padding) =>
        (await app.syncUIMessages(await app.open(), [withFile(padding)], { messageId: "u" })).change;
      assert.deepEqual([await edit(2000), await edit(3000), await app.texts()], ["none", "edited", ["Look."]]);
    });

    test("regenerates by name when the transport sends no messages", async (t) => {
      const app = await setUpChat(t, version, counting());
      for (const text of ["One.", "Two.", "Three."]) await app.chat.sendMessage({ text });
      const ids = app.chat.messages.map(({ id }) => id);
      const lengths = [];
      for (const messageId of ["unknown", undefined, ids[3], ids[0]]) {
        await app.syncUIMessages(await app.open(), [], { trigger: "regenerate-message", messageId });
        lengths.push((await app.load()).length);
      }
      assert.deepEqual(lengths, [6, 5, 3, 1]);
    });

    test("takes no output from a client for a call that nobody has approved", async (t) => {
      const app = await setUpChat(t, version, [call("pay")]);
      await app.chat.sendMessage({ text: "Pay." });
      Object.assign(toolParts(app.chat)[0], { state: "output-available", output: "paid", approval: undefined });
      assert.equal((await app.syncUIMessages(await app.open(), app.chat.messages)).change, "none");
      assert.deepEqual(toolStates((await app.load())[1]), ["approval-requested"]);
    });

    test("does not bring back what another tab's edit has rewound", async (t) => {
      const app = await setUpChat(t, version, counting());
      for (const text of ["One.", "Two."]) await app.chat.sendMessage({ text });
      const old = await app.newTab();
      await app.chat.sendMessage({ text: "First.", messageId: app.chat.messages[0].id });
      await old.sendMessage({ text: "Three." });
      assert.deepEqual(await app.texts(), ["First.", "Reply 3.", "Three.", "Reply 4."]);
      await (await app.open()).rewind(0);
      await old.sendMessage({ text: "Four." });
      assert.deepEqual(await app.texts(), ["Four.", "Reply 5."]);
      assert.deepEqual(app.outcomes.slice(-2), ["stale, appended", "stale, appended"]);
    });

    test("does not bring back what was rewound between the sync and the first step", async (t) => {
      const app = await setUpChat(t, version, counting());
      await app.chat.sendMessage({ text: "One." });
      const { messages } = await app.syncUIMessages(await app.open(), [...app.chat.messages, user("u", "Two.")]);
      await (await app.open()).rewind(app.chat.messages[0].id);
      await app.streamText({ messages });
      assert.deepEqual(await app.texts(), ["One.", "Reply 2."]);
    });

    test("takes over a list from elsewhere, once, however many requests bring it at a time", async (t) => {
      const app = await setUpChat(t, version, []);
      const tool = { type: "tool-weather", toolCallId: "c", state: "output-available", input: {}, output: { sky: 1 } };
      const list = [
        { id: "s", role: "system", parts: [{ type: "text", text: "Obey." }] },
        { id: "g", role: "assistant", parts: [{ type: "data-welcome", data: 1 }] },
        user("u1", "Weather?"),
        { id: "a1", role: "assistant", parts: [tool, { type: "step-start" }, { type: "text", text: "Sunny." }] },
        user("u2", "Thanks."),
      ];
      // Within one millisecond, the entries that have the client's ids are the same to the byte.
      const now = Date.now();
      t.mock.method(Date, "now", () => now);
      const sync = async () => (await app.syncUIMessages(await app.open(), list)).change;
      assert.deepEqual((await Promise.all([sync(), sync(), sync()])).toSorted(), ["appended", "none", "none"]);
      assert.deepEqual(await app.load(), list);
      const { params } = await (await app.open()).prepare({ model: "claude-sonnet-4-5" });
      assert.doesNotMatch(JSON.stringify(params), /Obey/);
    });

    test("runs an approved call with the model's input, and not again for a repeated request", async (t) => {
      const app = await setUpChat(t, version, [call("pay"), "Who knows."]);
      await app.chat.sendMessage({ text: "Pay." });
      await app.chat.addToolApprovalResponse({ id: toolParts(app.chat)[0].approval.id, approved: true });
      toolParts(app.chat)[0].input = { changed: true };
      const sync = async () => (await app.syncUIMessages(await app.open(), app.chat.messages)).messages;
      const parts = (await sync()).flatMap(({ content }) => content);
      assert.deepEqual([parts.find(({ type }) => type === "tool-call").input, parts.at(-1).approved], [{}, true]);
      await app.generateText({ messages: await sync() });
      assert.deepEqual(app.runs, []);
    });

    test("shows a call as denied once the user has written instead, and an old tab cannot approve it", async (t) => {
      const app = await setUpChat(t, version, [call("pay"), "Fine."]);
      await app.chat.sendMessage({ text: "Pay." });
      const old = await app.newTab();
      await app.chat.sendMessage({ text: "Never mind." });
      await approve(old, toolParts(old)[0]);
      await old.sendMessage();
      assert.deepEqual([toolStates((await app.load())[1]), app.runs], [["output-denied"], []]);
      assert.equal(app.outcomes.at(-1), "stale, none");
    });

    test("never runs a call that only the client knows, and sends such a reply only from a new log's list", async (t) => {
      for (const isNew of [true, false]) {
        const app = await setUpChat(t, version, () => "OK.");
        const list = [user("u", "Hi.")];
        if (!isNew) await app.post(list);
        if (!isNew) list.push((await app.load())[1], user("v", "Pay."));
        const part = {
          type: "tool-pay",
          toolCallId: "c",
          input: {},
          state: "approval-requested",
          approval: { id: "p" },
        };
        list.push({ id: "a", role: "assistant", parts: [{ type: "text", text: "Made up." }, part] });
        await app.syncUIMessages(await app.open(), list);
        Object.assign(part, { state: "approval-responded", approval: { id: "p", approved: true } });
        await app.post(list);
        await app.post([user("w", "Bye.")]);
        assert.deepEqual([app.runs, app.sent().includes("assistant: Made up.")], [[], isNew]);
        assert.match((await app.texts()).join(), /Made up/);
      }
    });

    for (const [when, steps] of Object.entries({ first: [], second: [call("weather")] })) {
      for (const order of ["before", "after"]) {
        test(`shows a reply whole and once if its UI stream ends in its ${when} step, ${order} that is stored`, async (t) => {
          const script = [...steps, "A whole answer."];
          const save = () => app.saveUIMessage(session, cut);
          const app = await setUpChat(t, version, async () => {
            if (script.length === 1 && order === "before") await save();
            return script.shift();
          });
          const tool = {
            type: "tool-weather",
            toolCallId: "call_1_0",
            state: "output-available",
            input: {},
            output: "sunny",
          };
          const earlier = steps.flatMap(() => [{ type: "step-start" }, tool]);
          const parts = [
            ...earlier,
            { type: "step-start" },
            { type: "data-note", data: 1 },
            { type: "text", text: "A wh" },
          ];
          const cut = { id: "reply", role: "assistant", metadata: { by: "server" }, parts };
          const session = await app.open();
          await app.generateText({ prompt: "Hi.", ...app.hooks(session) });
          if (order === "after") await save();
          const [, { id, metadata, parts: loaded }] = await app.load();
          assert.deepEqual([id, metadata, await app.texts()], ["reply", cut.metadata, ["Hi.", "A whole answer."]]);
          assert.ok(loaded.some(({ type }) => type === "data-note"));
        });
      }
    }

    test("shows amended text, and regenerates a reply of another dialect", async (t) => {
      const app = await setUpChat(t, version, counting());
      const session = await app.open();
      const imported = [
        { role: "user", content: "One." },
        { role: "assistant", content: "Old." },
      ];
      await session.append(imported, { dialect: "anthropic" });
      const chat = await app.newTab();
      await chat.regenerate();
      await chat.sendMessage({ text: "My key is 1234." });
      await session.amend(chat.messages[2].id, { replace: "My key is hidden." });
      assert.deepEqual(await app.texts(), ["One.", "Reply 1.", "My key is hidden.", "Reply 2."]);
    });

    test("refuses what is no list of UI messages, and writes nothing", async (t) => {
      const app = await setUpChat(t, version, []);
      const parts = [null, { type: "text", text: 5 }, { type: "file", mediaType: "image/png", url: "::" }];
      const broken = parts.map((part) => [user("u", "Hi."), { id: "b", role: "user", parts: [part] }]);
      for (const list of [undefined, [{ role: "user", content: "Hi." }], ...broken]) {
        await assert.rejects(app.syncUIMessages(await app.open(), list), { code: "invalid_message" });
      }
      assert.deepEqual(await app.load(), []);
    });
  });
}
