// The setting `secrets` over HTTP and on the command line.
import assert from "node:assert/strict";
import { test } from "node:test";
import { commandLine, fileWith, startServer } from "../support/host.mjs";
import { randomOf } from "../support/random-sessions.mjs";
import { wellKnown } from "../support/secrets.mjs";
import { startSteered } from "../support/steered.mjs";
import { CLAUDE, user } from "./conversations.mjs";

const SECRETS = wellKnown(randomOf("host"));
const TEXT = SECRETS.map(([, secret]) => secret).join(", ");
const STORED = SECRETS.map(([name]) => `[redacted ${name}]`).join(", ");
const REQUEST = { model: CLAUDE.model, messages: [user(TEXT)] };

test("a session and an import take it over HTTP", async (t) => {
  const { call } = await startServer(t);
  await call("PUT /v1/sessions/a", { settings: { ...CLAUDE, secrets: true } });
  await call("POST /v1/sessions/a/append", { messages: user(TEXT) });
  await call("POST /v1/sessions/b/import?secrets=true", REQUEST);
  for (const thread of ["a", "b"]) {
    assert.equal((await call(`GET /v1/sessions/${thread}/transcript`)).rows[0].text, STORED);
  }
});

test("import and chat take it as a flag, and the thread keeps it", async (t) => {
  const [cli, model] = [commandLine(), await startSteered(t)];
  await cli.text(["import", fileWith("a.json", REQUEST), "--secrets"]);
  const endpoint = ["--url", model.url, "--dialect", "anthropic", "--model", CLAUDE.model];
  const chat = cli.text(["chat", "b", ...endpoint, "--secrets"], { input: "Hello.\n" });
  (await model.answer(1)).say(TEXT).end();
  await chat;
  for (const thread of ["a", "b"]) {
    assert.ok((await cli.text(["export", thread])).includes(STORED));
    assert.equal((await cli.json(["stats", thread])).settings.secrets, true);
  }
});
