import assert from "node:assert/strict";
import { test } from "node:test";
import { Turnlog } from "turnlog";
import { fileStore } from "turnlog/file";
import { modelCalls } from "../support/clients.mjs";
import { temporaryFolder } from "../support/environment.mjs";
import { runScript, SHORT_LIVED } from "../support/process.mjs";
import { startProvider } from "../support/provider/index.mjs";

const POSTERS = 8;
const RESULTS_EACH = 125;

const poster = (folder, name) => `
  import { setTimeout } from "node:timers/promises";
  import { Turnlog } from "turnlog";
  import { fileStore } from "turnlog/file";
  const log = new Turnlog({ store: fileStore(${JSON.stringify(folder)}, { sync: false }) });
  const parent = await log.open("parent", undefined, { create: false });
  for (let index = 0; index < ${RESULTS_EACH}; index++) {
    const result = { subagent: "${name}", task: "task " + index, status: "completed", text: "found-${name}-" + index };
    await parent.inbox.post(result);
    if (index % 10 === 0) await parent.inbox.post(result);
    await setTimeout(10);
  }`;

test("eight processes post 1,000 results while the parent works, and each is delivered once", async (t) => {
  const folder = temporaryFolder();
  const provider = await startProvider(({ messages, body }) =>
    body.tools && !messages.at(-1).results.length ? { calls: [{ name: "wait" }] } : "The sub-agents are at work.",
  );
  t.after(provider.close);
  const log = new Turnlog({ store: fileStore(folder, { sync: false }) });
  const tools = [{ name: "wait", run: () => "Waited." }];
  const session = await log.open("parent", { dialect: "anthropic", model: "claude-sonnet-4-5", window: 8000, tools });
  const call = modelCalls("anthropic", provider.url)["sdk stream"];

  let posting = true;
  const posters = Array.from({ length: POSTERS }, (_, index) =>
    runScript(poster(folder, `agent${index}`), { flags: [SHORT_LIVED] }),
  );
  const posted = Promise.all(posters).finally(() => (posting = false));
  const delivered = [];
  const deliver = async () => {
    const delivery = await session.inbox.deliver();
    for (const { text } of delivery.delivered) assert.ok(delivery.text.includes(text));
    delivered.push(...delivery.delivered.map(({ text }) => text));
    return delivery.delivered.length;
  };
  const work = async () => {
    for (let turn = 1; posting; turn++) {
      await deliver();
      const [{ calls }] = await Promise.all([
        session.send(call, { say: "Any news?" }),
        session.setTitle(`Turn ${turn}`),
      ]);
      await session.runTools(calls);
      await session.send(call);
      if (turn % 5 === 0) await session.compact();
    }
  };
  await Promise.all([posted, work()]);
  while ((await deliver()) > 0);

  assert.equal(delivered.length, POSTERS * RESULTS_EACH);
  assert.equal(new Set(delivered).size, POSTERS * RESULTS_EACH);
  assert.deepEqual(provider.breaches, []);
  assert.ok((await session.stats()).compactions > 0);
  await session.close();
  assert.deepEqual(await (await log.open("parent")).inbox.pending(), []);
});
