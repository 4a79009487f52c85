import assert from "node:assert/strict";
import { test } from "node:test";
import { commandLine, fileWith, startServer } from "../support/host.mjs";

/** A session of Claude Code with three responses, the last of them after a break. */
const TRANSCRIPT = [
  ["10:00", 0, 100_000],
  ["10:01", 100_000, 1000],
  ["10:31", 0, 102_000],
]
  .flatMap(([time, read, written], at) => {
    const usage = {
      input_tokens: 0,
      cache_read_input_tokens: read,
      cache_creation_input_tokens: written,
      output_tokens: 1000,
    };
    const answer = { id: `m${at}`, role: "assistant", model: "claude-sonnet-4-5", content: "Done.", usage };
    const timestamp = `2026-03-01T${time}:00Z`;
    return [
      {
        type: "user",
        uuid: `u${at}`,
        parentUuid: at ? `a${at - 1}` : null,
        timestamp,
        message: { role: "user", content: "Go." },
      },
      { type: "assistant", uuid: `a${at}`, parentUuid: `u${at}`, timestamp, message: answer },
    ];
  })
  .map((line) => JSON.stringify(line))
  .join("\n");

test("usage prints a table of a file, a thread or a tenant, and with --cache each miss", async () => {
  const [turnlog, file] = [commandLine(), fileWith("work.jsonl", TRANSCRIPT)];
  const table = await turnlog.text(["usage", "--cache", file]);
  assert.match(table, /^claude-sonnet-4-5 +turn +3 +303,000 +100,000 +33% +203,000 +3,000 +\$0\.84$/m);
  assert.match(table, /^ *#\d+ +2026-03-01 10:31 +101,000 +\$0\.35 +idle +30 min 0 s since/m);
  assert.match(table, /^1 miss cost \$0\.35, 42% of the bill\.$/m);
  assert.equal((await turnlog.json(["usage"])).total.requests, 0);

  await turnlog.text(["import", file]);
  for (const subject of [["work"], []]) {
    assert.equal(await turnlog.text(["usage", "--cache", ...subject]), table);
    const requests = async (...args) => (await turnlog.json(["usage", ...subject, ...args])).total.requests;
    assert.equal(await requests("--since", "2026-03-01", "--until", "2026-03-01T11:31:00+01:00"), 2);
    assert.equal(await requests("--since", "1h"), 0);
    assert.equal((await turnlog.json(["usage", "--cache", ...subject])).misses[0].cause, "idle");
  }
  assert.equal((await turnlog.run(["usage", "--since", "soon"])).code, 2);
  assert.equal((await turnlog.run(["usage", "nothing"])).code, 3);
});

test("the server gives each tenant its own usage", async (t) => {
  const tokens = ["acme", "other"].map((name) => `${name}-0123456789abcdef`);
  const server = await startServer(t, {
    args: ["--tokens", fileWith("tokens", `${tokens[0]} acme\n${tokens[1]} other`)],
  });
  const [acme, other] = tokens.map(server.as);
  await acme.call("POST /v1/sessions/work/import?workspace=w", TRANSCRIPT);
  const usage = await acme.call("GET /v1/sessions/work/usage?workspace=w");
  assert.equal(usage.total.input, 303_000);
  assert.deepEqual(await acme.call("GET /v1/usage?since=1"), usage);
  assert.equal((await acme.call("GET /v1/usage?workspace=x")).total.requests, 0);
  assert.equal((await other.call("GET /v1/usage")).total.requests, 0);
  assert.equal((await acme.call("GET /v1/sessions/work/cache-report?workspace=w")).misses[0].tokens, 101_000);
  assert.equal((await acme.send("GET /v1/usage?since=2&until=1")).code, "invalid_argument");
});
