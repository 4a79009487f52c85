// The same on the command line and over HTTP.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { Turnlog } from "turnlog";
import { fileStore } from "turnlog/file";
import { fixtureStores } from "../stores/support/fixture-stores.mjs";
import { root } from "../support/environment.mjs";
import { commandLine, fileWith, newStore, startServer, startTurnlog } from "../support/host.mjs";
import { CLAUDE, filler, response, toolUse, user } from "../support/sessions.mjs";
import { cardsIn, DAY, firstRelease, picture, say, START, stopClock, threadsOf } from "./support.mjs";

const FIXTURE = join(root, "tests/stores/fixtures/v1");
const [, sqlite, postgres] = fixtureStores;

/** Of the tenant acme: an old parent with an old child, and a new session. Of another: an old one. */
async function filledStore(t) {
  const [spec, now] = [newStore("file"), Date.now()];
  const [at, log] = [stopClock(t), new Turnlog({ store: fileStore(spec.slice("file:".length)) })];
  const acme = log.scope({ tenant: "acme" });
  at(now - START - 100 * DAY);
  await (await say(acme, "old")).setMeta({ user: "ada" });
  await say(acme, "child", { parent: "old" });
  await say(log, { tenant: "other", thread: "old" });
  t.mock.restoreAll();
  await say(acme, "new");
  return spec;
}

test("ls, tenants, prune and rm say what they find and what they remove", async (t) => {
  const { run, text, json } = commandLine(await filledStore(t));
  const acme = ["--tenant", "acme"];
  const listed = async (...args) => threadsOf((await json(["ls", ...acme, ...args])).sessions).toSorted();
  assert.equal(await text(["tenants"]), "acme\nother\n");
  assert.deepEqual(await listed("--meta", '{"user":"ada"}'), ["old"]);
  assert.deepEqual(await listed("--roots", "--older-than", "90d"), ["old"]);
  for (const args of [
    ["rm", "--all"],
    ["rm"],
    ["rm", "a", "--all", ...acme],
    ["prune"],
    ["prune", "--older-than", "90"],
    ["prune", "--older-than", "3m", ...acme],
    ["ls", "--meta", "ada"],
  ])
    assert.equal((await run(args)).code, 2, args.join(" "));

  const dry = await run(["prune", "--older-than", "90d", "--dry-run", ...acme]);
  assert.equal(dry.stdout, "child\nold\n");
  assert.match(dry.stderr, /^Would remove 2 sessions of the tenant "acme" whose last message is before 20/);
  assert.equal(await text(["rm", "-r", "old", "--dry-run", ...acme]), "child\nold\n");
  assert.equal((await json(["rm", "--all", "--dry-run", ...acme])).addresses.length, 3);
  assert.deepEqual(await listed(), ["child", "new", "old"]);

  const pruned = await run(["prune", "--older-than", "90d", ...acme]);
  assert.deepEqual([pruned.code, pruned.stdout, await listed()], [0, dry.stdout, ["new"]]);
  assert.match(pruned.stderr, /^Removing 2 sessions.*\nRemoved 2 sessions/);
  assert.equal(await text(["rm", "--all", ...acme]), "new\n");
  assert.deepEqual(await json(["tenants"]), { tenants: ["other"] });
});

test("ls --older-than shows the time that it went by", async (t) => {
  const store = await filledStore(t);
  const log = new Turnlog({ store: fileStore(store.slice("file:".length)) });
  await (await log.open({ tenant: "other", thread: "old" })).setTitle("Renamed today");
  const line = await commandLine(store).text(["ls", "--tenant", "other", "--older-than", "30min"]);
  assert.ok(Date.parse(line.split(/ +/)[1]) < Date.now() - 99 * DAY, line);
});

test("a store that is missing, a copy onto itself and a copy of nothing do not pass for success", async (t) => {
  const store = await filledStore(t);
  const [copy, missing] = [
    ["copy", "--to", newStore()],
    [newStore("file"), newStore("sqlite")],
  ];
  for (const [spec, args, code, words] of [
    [missing[0], copy, 2, /There is no store/],
    [missing[1], ["prune", "--older-than", "90d"], 2, /There is no store/],
    [missing[1], ["rm", "--all", "--tenant", "acme"], 2, /There is no store/],
    [store, ["copy", "--to", `${store}/../store`], 2, /Name another/],
    [store, [...copy, "--workspace", "w"], 2, /Add --tenant/],
    [store, [...copy, "--tenant", "acne"], 0, /Nothing was copied.*"acne"/],
  ]) {
    const outcome = await commandLine(spec).run(args);
    assert.equal(outcome.code, code, outcome.stderr);
    assert.match(outcome.stderr, words);
  }
  for (const spec of missing) assert.ok(!existsSync(spec.replace(/^\w+:/, "")));
});

test("over HTTP a tenant filters, prunes and deletes its own sessions alone", async (t) => {
  const [token, operator] = ["acme-0123456789abcdef", "operator-0123456789abcdef"];
  const store = await filledStore(t);
  const args = ["--quiet", "--tokens", fileWith("tokens", `${token} acme`)];
  const server = await startServer(t, { store, args });
  const { call, send } = server.as(token);
  const listed = async (query) => threadsOf((await call(`GET /v1/sessions?${new URLSearchParams(query)}`)).sessions);
  const olderThan = Date.now() - 90 * DAY;
  await call("PUT /v1/sessions/new/meta", { meta: { user: "bob" } });
  assert.deepEqual(await call("GET /v1/sessions/new/meta"), { meta: { user: "bob" } });
  assert.deepEqual(await listed({ meta: '{"user":"bob"}' }), ["new"]);
  assert.deepEqual(await listed({ roots: true, olderThan }), ["old"]);
  for (const query of ["meta=bob", "meta=1", "olderThan=90"])
    assert.equal((await send(`GET /v1/sessions?${query}`)).status, 400);
  const operated = await startServer(t, {
    store,
    args: [...args, "--operator-tokens", fileWith("operators", operator)],
  });
  for (const asker of [server.as(token), operated.as(token), await startServer(t, { store, args: ["--quiet"] })])
    assert.equal((await asker.send("GET /v1/tenants")).status, 403);
  assert.deepEqual(await operated.as(operator).call("GET /v1/tenants"), { tenants: ["acme", "other"] });

  assert.deepEqual(threadsOf((await call("POST /v1/prune", { olderThan, dryRun: true })).addresses), ["child", "old"]);
  assert.deepEqual(threadsOf((await call("DELETE /v1/sessions/old?children=true")).addresses), ["child", "old"]);
  assert.deepEqual(threadsOf((await call("POST /v1/delete-all", {})).addresses), ["new"]);
  assert.equal((await send("GET /v1/sessions/new")).status, 404);
  assert.equal(await commandLine(store).text(["tenants"]), "other\n");
});

test("a step whose writes have idempotency keys stores no card", async (t) => {
  const server = await startServer(t, { store: newStore("file"), args: ["--quiet"] });
  const tools = [{ name: "read", parameters: { type: "object" } }];
  await server.call("PUT /v1/sessions/a", { settings: { ...CLAUDE, tools } });
  const writes = [
    ["append", { messages: user("Read it.") }],
    ["prepare", {}],
    ["append-response", { response: response([toolUse("call", "read")]) }],
    ["admit", { callId: "call" }],
    ["append-tool-result", { callId: "call", content: "text" }],
  ];
  for (const [route, body] of writes) {
    const { status, text } = await server.send(`POST /v1/sessions/a/${route}`, body, { "idempotency-key": route });
    assert.equal(status, 200, text);
  }
  // One from its creation, and one from its first message.
  assert.equal(cardsIn(server.store.slice("file:".length)), 2);
});

/** Each tenant's listing, and the export of each session in it. */
async function contents(spec, store) {
  const [all, log] = [[], new Turnlog({ store })];
  for (const tenant of (await commandLine(spec).json(["tenants"])).tenants) {
    const { sessions } = await commandLine(spec).json(["ls", ...(tenant ? ["--tenant", tenant] : [])]);
    for (const card of sessions) all.push([card, await log.export(card.address)]);
  }
  return all;
}

test(
  "the first release's SQLite store is copied to Postgres with equal exports, times and order, though runs are killed",
  { ...sqlite.options, ...postgres.options },
  async (t) => {
    const from = await sqlite.start(gunzipSync(readFileSync(join(FIXTURE, "sqlite.db.gz"))));
    const to = await postgres.start();
    t.after(to.stop);
    // Sessions that tie in time, made in an order that is neither that of their names nor that of their last writes.
    const [at, old] = [stopClock(t), firstRelease(from.store)];
    const tied = [];
    for (let index = 0; index < 30; index++) tied.push(await say(old, `t${(index * 7) % 30}`));
    for (const [index, session] of tied.toReversed().entries()) {
      at((index % 3) * DAY);
      await session.append([...filler(20), { role: "user", content: [picture()] }]);
    }
    t.mock.restoreAll();

    const args = ["copy", "--store", from.spec, "--to", to.spec];
    const count = async () => (await to.store.list({ scope: {}, limit: 100 })).cards.length;
    for (const sessions of [1, 12]) {
      const child = startTurnlog(args);
      while (child.exitCode === null && (await count()) < sessions) await setTimeout(2);
      child.kill("SIGKILL");
      await child.finished;
    }
    const { code, stdout, stderr } = await startTurnlog(args).finished;
    assert.equal(code, 0, stderr);
    assert.match(stdout, /^Verified 34 sessions/);
    const copied = await contents(to.spec, to.store);
    assert.equal(copied.length, 34);
    assert.deepEqual(copied, await contents(from.spec, from.store));
    // Those listings have brought the old cards up to date.
    for (const { store } of [from, to])
      for (const { card } of (await store.list({ scope: {}, limit: 100 })).cards) assert.match(card, /"createdAt"/);

    await say(new Turnlog({ store: to.store }), "t0");
    const conflict = await startTurnlog(args).finished;
    assert.equal(conflict.code, 1);
    assert.match(conflict.stderr, /t0 was not copied/);
  },
);
