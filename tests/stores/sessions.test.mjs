// Whole sessions on stores that are shared, small or failing.
import assert from "node:assert/strict";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { memoryStore, Turnlog } from "turnlog";
import { fileStore } from "turnlog/file";
import { needs, temporaryFolder } from "../support/environment.mjs";
import { runScript } from "../support/process.mjs";
import {
  assistant,
  bodyOf,
  bodyTextOf,
  CLAUDE,
  failsWith,
  filler,
  openSession,
  response,
  textsOf,
  toolUse,
  user,
  watchedStore,
} from "../support/sessions.mjs";
import { addressOf } from "./support/logs.mjs";
import { openStore } from "./support/open.mjs";
import { storeIn } from "./support/remote.mjs";
import { postgres, sharedStores } from "./support/shared-stores.mjs";

for (const { title, options, node, create } of sharedStores) {
  test(`${title}: two handles that append at one seq both reach the model`, options, async () => {
    const spec = await create();
    const open = async () => (await openSession({}, { store: storeIn(node, spec) })).session;
    const first = await open();
    await first.append(filler(4));
    const handles = [first, await open()];
    const landed = await Promise.all(handles.map((session, index) => session.append(user(`from writer ${index}`))));
    assert.equal(Math.abs(landed[0].seq - landed[1].seq), 1);
    const body = bodyTextOf(await (await open()).prepare());
    for (const index of [0, 1]) assert.ok(body.includes(`from writer ${index}`));
  });

  test(`${title}: key order, large numbers and NUL are the same after a reopen`, options, async () => {
    const store = storeIn(node, await create());
    const input = '{"z":1,"a":2,"10":0,"2":0,"n":9007199254740993}';
    const messages = [
      user("go"),
      assistant([toolUse("call", "run", "INPUT")]),
      user([{ type: "tool_result", tool_use_id: "call", content: "a\0b" }]),
    ];
    await new Turnlog({ store }).import(JSON.stringify(messages).replace('"INPUT"', input), "thread");
    const { session } = await openSession({ tools: [{ name: "run", parameters: { type: "object" } }] }, { store });
    const body = bodyTextOf(await session.prepare());
    assert.ok(body.includes(input) && body.includes("a\\u0000b"), body);
  });
}

test(
  "a lost connection gives store_failed, and the handle works when the server is back",
  needs("Postgres", postgres),
  async () => {
    const { session } = await openSession({}, { store: await openStore(await postgres.database()) });
    await session.append(user("before"));
    await postgres.stop();
    await failsWith("store_failed", session.append(user("during")));
    await postgres.start();
    await session.append(user("after"));
    assert.deepEqual(await textsOf(session), ["before", "after"]);
  },
);

test("a full disk gives store_failed, and the handle works when there is room", async (t) => {
  const { log, session } = await openSession({}, { store: fileStore(temporaryFolder()) });
  await session.append(user("before"));
  const { writeSync } = fs;
  t.mock.method(fs, "writeSync", (fd, text) => writeSync(fd, text.slice(0, 40)), { times: 1 });
  syncBuiltinESMExports();
  const error = await failsWith("store_failed", session.append(user("during"))).finally(syncBuiltinESMExports);
  assert.match(error.message, /disk space/);
  await session.append(user("after"));
  assert.deepEqual(await textsOf(await log.open("thread")), ["before", "after"]);
});

test("whichever callback throws, the error is typed, and a second try neither loses nor repeats", async () => {
  const image = { type: "image", source: { type: "base64", media_type: "image/png", data: "AAAA".repeat(1000) } };
  for (let failing = 1, calls = Infinity; failing <= calls; failing++) {
    calls = 0;
    const store = watchedStore(() => {
      if (++calls === failing) throw new Error("the store broke");
    });
    const twice = (work) => work().catch((error) => failsWith("store_failed", Promise.reject(error)).then(work));
    const log = new Turnlog({ store });
    const session = await twice(() => log.open("thread", CLAUDE));
    await twice(() => session.append(user([{ type: "text", text: "look" }, image])));
    await twice(() => session.appendResponse(response("a picture")));
    await twice(() => session.append(user("thanks")));
    const { messages } = bodyOf(await twice(() => session.prepare()));
    assert.deepEqual([messages.length, messages[0].content[1].source], [3, image.source], `call ${failing}`);
    assert.equal((await twice(() => log.list())).sessions.length, 1);
    await twice(() => log.delete("thread"));
  }
});

test("nothing exceeds a store's limit of 2 MB, and a half-written value is detected", async () => {
  const [valueBytes, inner, names] = [2_000_000, memoryStore(), []];
  const watched = watchedStore((_, { records = [], value = "", name }) => {
    if (value && name.startsWith("blob-")) names.push(name);
    if ([...records, value].some((text) => Buffer.byteLength(text) > valueBytes)) throw new Error("too big");
  }, inner);
  const { log, session } = await openSession({}, { store: { ...watched, limits: { valueBytes } } });
  const result = "é日🦀".repeat(560_000);
  await session.append(user("Read it."));
  await session.appendResponse(response([toolUse("call", "read")]));
  const { seq } = await session.appendToolResult("call", result);
  for (const message of filler(1500)) await session.append(message);
  await session.close();
  const entryOf = async (handle) => JSON.stringify((await handle.entries({ after: seq - 1, limit: 1 })).entries);
  const address = addressOf("thread");
  assert.ok(inner.get({ address, name: "snapshot" }));
  assert.ok((await entryOf(await log.open("thread"))).includes(result));

  const { logId } = inner.read({ address, from: 1, count: 1, maxBytes: 1 });
  inner.put({ address, logId, name: names.at(-2), value: "half" });
  assert.match(await entryOf(await log.open("thread")), /"damaged"/);
});

test("after 500 compactions a session resumes from a few reads, in 64 MB", async () => {
  const folder = temporaryFolder();
  const settings = { compaction: { keepTokens: 20_000 }, summarize: () => "The work goes on." };
  const { session } = await openSession(settings, { store: fileStore(folder, { sync: false }) });
  const exchange = (index) => [user(`Step ${index}.`), assistant(`${index}: ${"All is well here. ".repeat(1100)}`)];
  await session.append([1, 2, 3, 4, 5].flatMap(exchange));
  for (let round = 0; round < 500; round++) {
    await session.append([1, 2].flatMap((index) => exchange(round * 2 + index)));
    await session.compact();
  }
  await session.append(user("And now?"));
  const { body } = await session.prepare();
  assert.equal((await session.stats()).compactions, 500);
  await session.close();
  assert.ok(fs.statSync(join(folder, "thread.jsonl")).size < 1.5 * 1000 * 20_000, "compactions copy no entries");

  const source = `
    import { Turnlog } from "turnlog";
    import { fileStore } from "turnlog/file";
    const [store, sizes] = [fileStore(${JSON.stringify(folder)}), []];
    const read = async (request) => {
      const page = await store.read(request);
      sizes.push(page.records.join("").length);
      return page;
    };
    const { body } = await (await new Turnlog({ store: { ...store, read } }).open("thread")).prepare();
    console.log(JSON.stringify({ bodyBytes: body.length, readBytes: sizes.reduce((sum, size) => sum + size) }));`;
  // 32 MB of JavaScript heap, and 512 pages of 64 KB.
  const flags = ["--max-old-space-size=32", "--wasm-max-mem-pages=512"];
  const { bodyBytes, readBytes } = JSON.parse(await runScript(source, { flags }));
  assert.equal(bodyBytes, body.length);
  assert.ok(bodyBytes > 60_000 && readBytes < 2 * bodyBytes, `${readBytes} bytes read for ${bodyBytes}`);
});
